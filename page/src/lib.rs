//! What the pages of `diff` and `inspect` share: a frame that loads nothing else, a style, and the
//! scripts that lay a graph out and draw it.
//!
//! Whatever comes from a model is in one block of JSON, in which no `<` stands. Scripts put it into
//! text nodes only, and the content policy lets them fetch nothing.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

/// The parts that are one page's own. None may come from a model.
pub struct Template {
    pub title: &'static str,
    pub style: &'static str,
    pub body: &'static str,
    /// They run in order, in the scope of `layout.js` and `draw.js`.
    pub scripts: &'static [&'static str],
}

impl Template {
    /// The page, whose scripts see `data` as the constant `DATA`.
    pub fn fill(&self, data: &serde_json::Value) -> String {
        format!(
            include_str!("frame.html"),
            title = self.title,
            style = [include_str!("style.css"), self.style].join("\n"),
            body = self.body,
            data = data.to_string().replace('<', "\\u003c"),
            shared_scripts = [include_str!("layout.js"), include_str!("draw.js")].join("\n"),
            scripts = self.scripts.join("\n"),
        )
    }
}
