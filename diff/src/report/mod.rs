//! What a comparison found. It serialises as the JSON report.

mod html;
mod text;

use std::fmt::Display;

use graphfrost_base::count;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::ElementDiff;
use crate::picture::PictureRegion;

#[derive(Clone, Debug)]
pub struct Report {
    pub interface: Vec<Entry>,
    pub structure: Vec<Entry>,
    pub weights: Vec<Entry>,
    pub warnings: Vec<String>,
    pub(crate) fail_on: Section,
    pub(crate) names: [String; 2],
    pub(crate) compared: Compared,
    pub(crate) regions: Vec<PictureRegion>,
}

/// The size of the largest part compared.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Compared {
    pub nodes: usize,
    pub weights: usize,
    /// False if a checkpoint was missing, or something could not be read.
    pub variables: bool,
}

/// How two models stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DiffVerdict {
    /// Nothing differs.
    Same,
    /// Only weights differ.
    Retrained,
    /// The interface or the structure differs.
    Changed,
}

/// A section of a comparison's report. The first is the gravest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Section {
    /// The signatures, inputs and outputs.
    Interface,
    /// The nodes and functions.
    Structure,
    /// The contents of variables, constants, tables and assets.
    #[default]
    Weights,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    pub kind: ChangeKind,
    pub a: Option<String>,
    pub b: Option<String>,
    /// The node's op, or else what the entry is about: `input`, `signature`, `function`, ...
    pub op: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// The tags of its MetaGraph, if several were compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<String>,
    /// A weight's dtype and shape.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elements: Option<ElementDiff>,
    pub details: Vec<Detail>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Removed,
    /// Its op, attributes or values differ, and perhaps its inputs too.
    Changed,
    /// Only its inputs differ.
    Rewired,
    Renamed,
}

/// One thing that differs in an entry. Its values are text for people, with names escaped.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Detail {
    pub what: String,
    pub a: Option<String>,
    pub b: Option<String>,
    #[serde(skip)]
    pub(crate) is_edge: bool,
}

impl Report {
    pub(crate) fn new(names: [String; 2], fail_on: Section) -> Self {
        let compared = Compared { nodes: 0, weights: 0, variables: true };
        Self {
            interface: Vec::new(),
            structure: Vec::new(),
            weights: Vec::new(),
            warnings: Vec::new(),
            fail_on,
            names,
            compared,
            regions: Vec::new(),
        }
    }

    /// Whether nothing differs in the section to fail on, or in one before it.
    pub fn passes(&self) -> bool {
        self.sections()[..=self.fail_on as usize].iter().all(|(_, entries)| entries.is_empty())
    }

    pub fn verdict(&self) -> DiffVerdict {
        if !self.interface.is_empty() || !self.structure.is_empty() {
            DiffVerdict::Changed
        } else if !self.weights.is_empty() {
            DiffVerdict::Retrained
        } else {
            DiffVerdict::Same
        }
    }

    pub(crate) fn sections(&self) -> [(&'static str, &[Entry]); 3] {
        [("interface", &self.interface), ("structure", &self.structure), ("weights", &self.weights)]
    }

    /// The verdict in a word or two, and what it rests on.
    fn headline(&self) -> (&'static str, String) {
        let Compared { nodes, weights, variables } = self.compared;
        let differing = format!("{} of {}", self.weights.len(), count(weights, "weight"));
        let differ = if self.weights.len() == 1 { "differs" } else { "differ" };
        let (word, mut reason) = match self.verdict() {
            DiffVerdict::Same if nodes == 0 => {
                ("Same", format!("{} compared", count(weights, "weight")))
            }
            DiffVerdict::Same => {
                let word = if variables { "Same" } else { "Same structure" };
                (
                    word,
                    format!("{} and {} compared", count(nodes, "node"), count(weights, "weight")),
                )
            }
            DiffVerdict::Retrained if nodes == 0 => ("Changed", format!("{differing} {differ}")),
            DiffVerdict::Retrained => {
                ("Retrained", format!("{differing} {differ}; same interface and structure"))
            }
            DiffVerdict::Changed => {
                let parts = self.sections().map(|(name, entries)| match entries.len() {
                    0 => format!("same {name}"),
                    len => format!("{} in the {name}", count(len, "difference")),
                });
                ("Changed", parts.join(", "))
            }
        };
        let new_nans = self.weights.iter().filter_map(|entry| entry.elements).map(|e| e.new_nans);
        match new_nans.fold(0, u64::saturating_add) {
            0 => {}
            nans => reason += &format!("; {}", count(nans as usize, "new NaN")),
        }
        if !variables {
            reason += "; not all saved values were compared";
        }
        (word, reason)
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut report = serializer.serialize_struct("Report", 8)?;
        report.serialize_field("same", &(self.verdict() == DiffVerdict::Same))?;
        report.serialize_field("verdict", &self.verdict())?;
        report.serialize_field("passes", &self.passes())?;
        for (name, entries) in self.sections() {
            report.serialize_field(name, entries)?;
        }
        report.serialize_field("compared", &self.compared)?;
        report.serialize_field("warnings", &self.warnings)?;
        report.end()
    }
}

impl Entry {
    pub(crate) fn paired(kind: ChangeKind, [a, b]: [&str; 2], op: &str) -> Self {
        Self { kind, a: Some(a.to_owned()), ..Self::one_sided(1, b, op) }
    }

    pub(crate) fn one_sided(side: usize, name: &str, op: &str) -> Self {
        let [a, b] = [0, 1].map(|each| (each == side).then(|| name.to_owned()));
        let kind = if side == 0 { ChangeKind::Removed } else { ChangeKind::Added };
        Self {
            kind,
            a,
            b,
            op: op.to_owned(),
            function: None,
            tags: None,
            ty: None,
            elements: None,
            details: Vec::new(),
        }
    }

    /// The entry's name on the second side, or else on the first.
    pub fn name(&self) -> &str {
        self.b.as_deref().or(self.a.as_deref()).unwrap_or_default()
    }
}

impl ChangeKind {
    const ALL: [Self; 5] =
        [Self::Added, Self::Removed, Self::Changed, Self::Rewired, Self::Renamed];

    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
            Self::Rewired => "rewired",
            Self::Renamed => "renamed",
        }
    }
}

impl Detail {
    pub(crate) fn new(what: &str, a: Option<impl Display>, b: Option<impl Display>) -> Self {
        let (a, b) = (a.map(|a| a.to_string()), b.map(|b| b.to_string()));
        Self { what: what.to_owned(), a, b, is_edge: false }
    }

    pub(crate) fn one_sided(side: usize, what: &str, value: impl Display) -> Self {
        let [a, b] = [0, 1].map(|each| (each == side).then_some(&value));
        Self::new(what, a, b)
    }
}

/// "2 added, 1 rewired".
fn tally<'a>(entries: impl IntoIterator<Item = &'a Entry> + Clone) -> String {
    let counts = ChangeKind::ALL.into_iter().filter_map(|kind| {
        let count = entries.clone().into_iter().filter(|entry| entry.kind == kind).count();
        (count > 0).then(|| format!("{count} {}", kind.word()))
    });
    counts.collect::<Vec<_>>().join(", ")
}
