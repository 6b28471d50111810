//! The report as one self-contained page.
//!
//! Whatever comes from a model is in one block of JSON, in which no `<` stands. The page's script
//! puts it into text nodes only, and its content policy lets it fetch nothing.

use super::{Report, tally};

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
        format!(
            include_str!("page/page.html"),
            style = include_str!("page/style.css"),
            layout = include_str!("page/layout.js"),
            script = include_str!("page/report.js"),
            data = data.to_string().replace('<', "\\u003c"),
        )
    }
}
