//! A node as the judges of the readers look at it.

use graphfrost_ir::{DType, Function, Module, NodeId, ValueId};
use graphfrost_ops::{Literal, NodeView, through_identities};

use super::gaps::{Gap, Verdict, Verdicts};
use crate::shapes::Facts;

/// A function to be judged, and what is known of the module around it.
pub struct JudgedFunction<'a> {
    pub module: &'a Module,
    pub func: &'a Function,
    pub facts: &'a Facts,
    /// Whether it is the model's own graph.
    pub is_graph: bool,
}

impl<'a> JudgedFunction<'a> {
    /// Gives `judge` each node, and the parameters of the model's graph.
    pub fn judge_each(&self, judge: impl Fn(&JudgedNode<'a>) -> Verdict) -> Verdicts {
        let params = if self.is_graph { self.func.params() } else { &[] };
        let gap = |node| judge(&JudgedNode { func: self.func, facts: self.facts, node }).err();
        params.iter().copied().chain(self.func.nodes()).map(|node| (node, gap(node))).collect()
    }
}

#[derive(Clone, Copy)]
pub struct JudgedNode<'a> {
    pub func: &'a Function,
    pub facts: &'a Facts,
    pub node: NodeId,
}

impl<'a> JudgedNode<'a> {
    pub fn op(&self) -> &'a str {
        self.func.op(self.node)
    }

    pub fn view(&self) -> NodeView<'a> {
        NodeView::of(self.func, self.node)
    }

    pub fn operand(&self, name: &str) -> ValueId {
        self.view()[name]
    }

    /// The tensor that the op works on, which ops name in various ways.
    pub fn first(&self) -> ValueId {
        *self.view().first()
    }

    pub fn result(&self) -> ValueId {
        self.func.result(self.node, 0)
    }

    pub fn result_dtype(&self) -> Option<DType> {
        self.func.ty(*self.func.results(self.node).first()?).dtype
    }

    pub fn is_constant(&self, value: ValueId) -> bool {
        Literal::behind(self.func, value).is_some()
    }

    pub fn dims_of(&self, value: ValueId) -> Result<&'a [i64], Gap> {
        self.facts[value].shape.dims().ok_or(Gap::Shape)
    }

    pub fn dims(&self, operand: &str) -> Result<&'a [i64], Gap> {
        self.dims_of(self.operand(operand))
    }

    pub fn first_dims(&self) -> Result<&'a [i64], Gap> {
        self.dims_of(self.first())
    }

    /// The elements of an operand that is a small constant, and otherwise none.
    pub fn integers(&self, operand: &str) -> Vec<i64> {
        self.facts[self.operand(operand)].integers().unwrap_or_default()
    }

    /// The ops that use the first result.
    pub fn users(&self) -> impl Iterator<Item = &'a str> {
        let func = self.func;
        func.uses(self.result()).iter().map(|site| func.op(site.node))
    }

    /// The op that makes a value, seen through identities.
    pub fn source(&self, value: ValueId) -> &'a str {
        self.func.op(self.func.producer(through_identities(self.func, value)))
    }

    pub fn has_explicit_padding(&self) -> bool {
        self.view().str("padding") == Some("EXPLICIT")
    }

    /// No reader pools across channels or across the batch, and most ignore the request.
    pub fn pools_within_images(&self) -> Verdict {
        let op = self.view();
        let is_last = op.str("data_format").is_none_or(|format| format.ends_with('C'));
        let fits = |key| match op.ints(key)[..] {
            [batch, .., channels] if is_last => batch == 1 && channels == 1,
            [batch, channels, ..] => batch == 1 && channels == 1,
            _ => true,
        };
        let is_within = fits("strides") && (!op.has_attr("ksize") || fits("ksize"));
        super::gaps::require(is_within, "across channels")
    }
}
