//! A node as the judges of the readers look at it.

use graphfrost_ir::{Attr, Attrs, DType, Function, Module, NodeId, ValueId};

use super::gaps::{Gap, Verdict, Verdicts};
use crate::optimize::body::Source;
use crate::shapes::Facts;

/// A function to be judged, and what is known of the module around it.
pub struct Scope<'a> {
    pub module: &'a Module,
    pub func: &'a Function,
    pub facts: &'a Facts,
    /// Whether it is the model's own graph.
    pub is_graph: bool,
}

impl<'a> Scope<'a> {
    /// Gives `judge` each node, and the parameters of the model's graph.
    pub fn judge_each(&self, judge: impl Fn(&Subject<'a>) -> Verdict) -> Verdicts {
        let params = self.func.params().iter().copied().filter(|_| self.is_graph);
        let gap = |node| judge(&Subject { func: self.func, facts: self.facts, node }).err();
        params.chain(self.func.nodes()).map(|node| (node, gap(node))).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub func: &'a Function,
    pub facts: &'a Facts,
    pub node: NodeId,
}

impl<'a> Subject<'a> {
    pub fn op(&self) -> &'a str {
        self.func.op(self.node)
    }

    pub fn attrs(&self) -> &'a Attrs {
        &self.func[self.node].attrs
    }

    /// An attribute that lists integers. It is empty if it is missing.
    pub fn list(&self, key: &str) -> Vec<i64> {
        self.attrs().get(key).and_then(Attr::as_ints).unwrap_or_default()
    }

    pub fn operand(&self, index: usize) -> ValueId {
        self.func.operand(self.node, index)
    }

    pub fn result(&self) -> ValueId {
        self.func.result(self.node, 0)
    }

    pub fn result_dtype(&self) -> Option<DType> {
        self.func.ty(*self.func.results(self.node).first()?).dtype
    }

    pub fn is_constant(&self, value: ValueId) -> bool {
        Source::of(self.func, value).is_some()
    }

    pub fn dims_of(&self, value: ValueId) -> Result<&'a [i64], Gap> {
        self.facts[value].shape.dims().ok_or(Gap::Shape)
    }

    pub fn dims(&self, operand: usize) -> Result<&'a [i64], Gap> {
        self.dims_of(self.operand(operand))
    }

    /// The elements of an operand that is a small constant, and otherwise none.
    pub fn integers(&self, operand: usize) -> Vec<i64> {
        let tensor = self.facts[self.operand(operand)].constant();
        tensor.and_then(|tensor| tensor.integers().ok()).unwrap_or_default()
    }

    /// The ops that use the first result.
    pub fn users(&self) -> impl Iterator<Item = &'a str> {
        let func = self.func;
        func.uses(self.result()).iter().map(|site| func.op(site.node))
    }

    /// The op that makes an operand, seen through identities.
    pub fn source(&self, operand: usize) -> &'a str {
        self.func.op(self.func.producer(self.func.through_identities(self.operand(operand))))
    }

    pub fn has_explicit_padding(&self) -> bool {
        self.attrs().str("padding") == Some("EXPLICIT")
    }

    /// No reader pools across channels or across the batch, and most ignore the request.
    pub fn pools_within_images(&self) -> Verdict {
        let is_last = self.attrs().str("data_format").is_none_or(|format| format.ends_with('C'));
        let fits = |key| match self.list(key)[..] {
            [batch, .., channels] if is_last => batch == 1 && channels == 1,
            [batch, channels, ..] => batch == 1 && channels == 1,
            _ => true,
        };
        super::gaps::require(fits("ksize") && fits("strides"), "across channels")
    }
}
