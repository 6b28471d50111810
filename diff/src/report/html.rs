//! The report as one self-contained page.

use graphfrost_page::Template;

use super::{Report, tally};

const PAGE: Template = Template {
    title: "graphfrost diff",
    style: include_str!("page/style.css"),
    body: include_str!("page/page.html"),
    scripts: &[include_str!("page/report.js")],
};

impl Report {
    pub fn html(&self) -> String {
        let (word, reason) = self.headline();
        let data = serde_json::json!({
            "names": self.names,
            "headline": {"word": word, "reason": reason},
            "tallies": self.sections().map(|(_, entries)| tally(entries)),
            "report": self,
            "regions": self.regions,
        });
        PAGE.fill(&data)
    }
}
