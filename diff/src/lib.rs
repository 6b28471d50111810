//! Tells what differs between two models: in their interface, their structure and their weights.
//!
//! Each model becomes one flat `graph`. `matching` pairs the vertices of the two by heuristics, and
//! `changes` then compares every pair exactly, so a poor match can lengthen a report but cannot
//! hide a change.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod changes;
mod comparison;
mod graph;
mod matching;
pub mod origin;
mod picture;
mod repeats;
mod report;
#[cfg(test)]
mod tests;
mod weights;

use graphfrost_base::Result;
use graphfrost_ir::loaded::Signature;
use graphfrost_ir::{FuncId, Module, NodeId};

pub use comparison::{Comparison, NamedTensor};
pub use report::{ChangeKind, Detail, DiffVerdict, Entry, Report, Section};
pub use weights::{ElementDiff, Tolerance};

#[derive(Clone, Copy, Debug, Default)]
pub struct CompareOptions {
    pub tolerance: Tolerance,
    /// Whether inner names and devices count.
    pub strict: bool,
    /// The last section in which a difference makes the comparison fail.
    pub fail_on: Section,
}

/// One side of a comparison.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub module: &'a Module,
    pub interface: Interface<'a>,
    pub values: Option<&'a dyn Values>,
}

/// The tensors that lie beside a graph: in its checkpoint, its assets and its external weights.
pub trait Values {
    /// The tensors of one node. Their keys tell them apart, and pair them with the other side's.
    fn of(&self, func: FuncId, node: NodeId) -> Result<Vec<NamedTensor>>;
}

/// What callers see of a module, and so how much of it is compared.
#[derive(Clone, Copy)]
pub enum Interface<'a> {
    /// All of it. Its inputs are its placeholders, and its outputs the nodes that nothing uses and
    /// those in `fetched`. Both go by their node's name.
    Whole { fetched: &'a [String] },
    /// What some signatures and the init ops reach. Inputs and outputs go by their keys. Both sides
    /// must list the same signatures, in the same order.
    Signatures { signatures: &'a [Signature], init_ops: &'a [String], kind: SignatureKind },
}

/// What the signatures of an [`Interface`] stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignatureKind {
    Serving,
    /// Each is a trace of a saved function. Its key is the function's path, its `method_name`
    /// spells its Python arguments and results, and its endpoints are only numbered.
    SavedFunction,
}

impl<'a> Program<'a> {
    /// A whole module, with no checkpoint.
    pub fn whole(module: &'a Module) -> Self {
        Self { module, interface: Interface::Whole { fetched: &[] }, values: None }
    }
}

/// Works on both sides at once.
pub fn on_both<T: Send, R: Send>([first, second]: [T; 2], work: impl Fn(T) -> R + Sync) -> [R; 2] {
    graphfrost_base::join(|| work(first), || work(second)).into()
}

/// A hash that is the same on every run, since it orders the work. Only the matching trusts it.
fn hash_of(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), value)
}
