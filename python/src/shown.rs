//! A result in the forms that `graphfrost.Report` takes.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use serde::Serialize;

/// The JSON that the command would print, the text that it would, and the page if there is one.
#[derive(IntoPyObject)]
pub struct Shown(String, String, Option<Page>);

impl Shown {
    /// The `warnings` are those that the text lacks. Its colours are removed.
    pub fn new(report: &impl Serialize, text: &str, warnings: &[String]) -> Self {
        let mut text = anstream::adapter::strip_str(text).to_string();
        text.extend(warnings.iter().map(|warning| format!("warning: {warning}\n")));
        let json = serde_json::to_string(report).expect("a report's keys are strings");
        Self(json, text.trim_end().to_owned(), None)
    }

    pub fn with_page(self, draw: impl Fn() -> String + Send + 'static) -> Self {
        Self(self.0, self.1, Some(Page(Mutex::new(Box::new(draw)))))
    }
}

/// A page that is drawn only if a notebook asks for it.
#[pyclass(frozen, module = "graphfrost._native")]
pub struct Page(Mutex<Box<dyn Fn() -> String + Send>>);

#[pymethods]
impl Page {
    fn html(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.lock().unwrap_or_else(PoisonError::into_inner)())
    }
}
