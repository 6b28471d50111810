//! The public face of a comparison's report.

use std::fmt;
use std::path::Path;

use graphfrost_diff::{Entry, Report};
use serde::{Serialize, Serializer};

use super::Verdict;
use crate::Result;
use crate::guard::OutputGuard;

/// What [`diff`](crate::diff()) found. It serialises as the command's JSON report.
///
/// It displays as a summary for people, or with `{:#}` as a list of every entry.
#[derive(Clone, Debug)]
pub struct Diff {
    pub(super) report: Report,
    pub(super) notes: Vec<String>,
    pub(super) guard: OutputGuard,
}

/// One entry of a [`Diff`].
#[derive(Clone, Copy, Debug)]
pub struct Difference<'a>(&'a Entry);

impl Diff {
    /// Whether all that was compared has a partner, and equals it.
    pub fn is_same(&self) -> bool {
        self.verdict() == Verdict::Same
    }

    /// Whether the second model is the same as the first, only retrained, or changed.
    pub fn verdict(&self) -> Verdict {
        self.report.verdict()
    }

    /// Whether nothing differs that [`DiffOptions::fail_on`](crate::DiffOptions::fail_on) covers.
    /// The command then exits with 0.
    pub fn passes(&self) -> bool {
        self.report.passes()
    }

    /// What differs in the signatures, inputs and outputs.
    pub fn interface(&self) -> impl Iterator<Item = Difference<'_>> {
        self.report.interface.iter().map(Difference)
    }

    /// The nodes and functions that differ.
    pub fn structure(&self) -> impl Iterator<Item = Difference<'_>> {
        self.report.structure.iter().map(Difference)
    }

    /// The variables, constants, tables and assets whose contents differ.
    pub fn weights(&self) -> impl Iterator<Item = Difference<'_>> {
        self.report.weights.iter().map(Difference)
    }

    /// What was chosen on the caller's behalf, such as a version under a Serving base path.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What could not be compared, or not in the usual way.
    pub fn warnings(&self) -> &[String] {
        &self.report.warnings
    }

    /// The text that it displays as, with ANSI colours.
    #[doc(hidden)]
    pub fn styled(&self, all: bool) -> String {
        self.report.text(all)
    }

    /// The report as one page that loads nothing else.
    pub fn html(&self) -> String {
        self.report.html()
    }

    /// Writes [`Self::html`] to a file. If this fails, an existing file stays as it was.
    ///
    /// It replaces no file that was compared and no part of a model, unless
    /// [`DiffOptions::force`](crate::DiffOptions::force) was set. `-` is standard output.
    pub fn write_html(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(self.guard.write_text(path.as_ref(), &self.html())?)
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&self.styled(f.alternate())).fmt(f)
    }
}

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.report.serialize(serializer)
    }
}

impl<'a> Difference<'a> {
    /// `added`, `removed`, `changed`, `rewired` or `renamed`, as in the JSON report.
    pub fn kind(self) -> &'static str {
        self.0.kind.word()
    }

    /// Its name in the first model, if it is there.
    pub fn a(self) -> Option<&'a str> {
        self.0.a.as_deref()
    }

    /// Its name in the second model, if it is there.
    pub fn b(self) -> Option<&'a str> {
        self.0.b.as_deref()
    }
}
