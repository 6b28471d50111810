//! The rules, a file for each family of ops. In all of them `b` is the builder and `op` the node.

mod activations;
mod arithmetic;
pub(crate) mod complex;
mod crops;
mod einsum;
mod fourier;
mod images;
mod indexing;
mod joining;
mod layers;
mod lists;
mod making;
mod quantization;
mod random;
mod reductions;
mod segments;
mod shapes;
mod slicing;
mod suppression;
mod tables;
mod windows;

use std::sync::LazyLock;

use graphfrost_base::{HashMap, Result};
use graphfrost_portable::{Builder, Value};

use crate::node::TfNode;

const FAMILIES: &[(&str, &[Translation])] = &[
    ("Arithmetic and logic", arithmetic::RULES),
    ("Activations and other functions", activations::RULES),
    ("Products and normalisation", layers::RULES),
    ("Convolution and pooling", windows::RULES),
    ("Images", images::RULES),
    ("Fourier transforms", complex::RULES),
    ("Quantisation", quantization::RULES),
    ("Making tensors", making::RULES),
    ("Shapes", shapes::RULES),
    ("Joining and splitting", joining::RULES),
    ("Slicing and padding", slicing::RULES),
    ("Indexing", indexing::RULES),
    ("Reductions", reductions::RULES),
    ("Segments", segments::RULES),
    ("Lists", lists::RULES),
    ("Tables", tables::RULES),
    ("Random numbers", random::RULES),
];

/// The rule of one op, or of several with spaces between their names.
pub(crate) enum Translation {
    One(&'static str, fn(&mut Builder, &TfNode) -> Result<Value>),
    /// It gives several results, which may be only the leading ones.
    Many(&'static str, fn(&mut Builder, &TfNode) -> Result<Vec<Value>>),
}

impl Translation {
    fn ops(&self) -> impl Iterator<Item = &'static str> + use<> {
        let (Self::One(names, _) | Self::Many(names, _)) = self;
        names.split_whitespace()
    }

    pub fn apply(&self, b: &mut Builder, op: &TfNode) -> Result<Vec<Value>> {
        match self {
            Self::One(_, rule) => Ok(vec![rule(b, op)?]),
            Self::Many(_, rule) => rule(b, op),
        }
    }
}

pub(crate) fn find(op: &str) -> Option<&'static Translation> {
    static BY_NAME: LazyLock<HashMap<&str, &Translation>> = LazyLock::new(|| {
        let rules = FAMILIES.iter().flat_map(|&(_, rules)| rules);
        rules.flat_map(|rule| rule.ops().map(move |op| (op, rule))).collect()
    });
    BY_NAME.get(op).copied()
}

/// The rule for a node that has complex numbers.
pub(crate) fn find_complex(op: &str) -> Option<&'static Translation> {
    complex::RULES.iter().chain(complex::OVERLOADS).find(|rule| rule.ops().any(|known| known == op))
}

/// Each family's title, and the ops that have a rule.
pub fn ops_by_family() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    FAMILIES
        .iter()
        .map(|&(title, rules)| (title, rules.iter().flat_map(Translation::ops).collect()))
}
