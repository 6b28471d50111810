//! An inspection as one self-contained page.
//!
//! The page gets a flat list of nodes. `layers.js` folds them into layers by their names,
//! `canvas.js` draws those, and `panel.js` tells of what is selected or searched for.

mod nodes;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use graphfrost_page::Template;
use nodes::Drawing;

use super::Inspection;
use super::measured::Measured;
use crate::guard::OutputGuard;

const PAGE: Template = Template {
    title: "graphfrost inspect",
    style: include_str!("style.css"),
    body: include_str!("page.html"),
    scripts: &[include_str!("layers.js"), include_str!("canvas.js"), include_str!("panel.js")],
};

/// What an inspection keeps so that it can be drawn later.
#[derive(Clone)]
pub struct Page {
    /// The subject of each of the inspection's graphs.
    pub graphs: Vec<Arc<Measured>>,
    pub guard: OutputGuard,
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Inspection {
    /// A page that loads nothing else and draws the [`Subject`](crate::Subject), with its layers
    /// folded into boxes that open. Of several graphs it takes the one tagged `serve`, or else the
    /// first. For a checkpoint it draws the tensors.
    ///
    /// ```
    /// use graphfrost::{InspectOptions, inspect};
    ///
    /// let page = inspect("fixtures/dense/model", &InspectOptions::new())?.html();
    /// assert!(page.starts_with("<!doctype html>") && page.contains("hidden/kernel"));
    /// # Ok::<(), graphfrost::Error>(())
    /// ```
    pub fn html(&self) -> String {
        let graphs = self.graphs.iter().zip(&self.page.graphs);
        let graph = graphs.min_by_key(|(summary, _)| summary.tags != ["serve"]);
        let drawing = match (graph, &self.checkpoint) {
            (Some((_, measured)), _) => Drawing::of_graph(measured),
            (None, Some(checkpoint)) => Drawing::of_checkpoint(checkpoint),
            (None, None) => Drawing::default(),
        };
        let summary = graph.map(|(summary, _)| {
            let obstacle =
                summary.obstacles.iter().find(|it| it.signature == summary.subject.signature);
            serde_json::json!({
                "signature": summary.subject.signature,
                "form": summary.subject.form.to_string(),
                "parameters": summary.parameters,
                "macs": summary.macs,
                "obstacle": obstacle.map(|it| it.error.to_string()),
            })
        });
        PAGE.fill(&serde_json::json!({
            "path": self.path,
            "kind": self.kind.to_string(),
            "summary": summary,
            "nodes": drawing.nodes,
            "bodies": drawing.bodies,
        }))
    }

    /// Writes [`Self::html`] to a file. If this fails, an existing file stays as it was.
    ///
    /// It replaces no file that was inspected and no part of a model, unless
    /// [`InspectOptions::force`](crate::InspectOptions::force) was set. `-` is standard output.
    pub fn write_html(&self, path: impl AsRef<Path>) -> crate::Result<()> {
        Ok(self.page.guard.write_text(path.as_ref(), &self.html())?)
    }
}
