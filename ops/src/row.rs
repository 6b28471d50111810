//! One row of the table of ops, and how to find an op's.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use graphfrost_base::HashMap;
use graphfrost_ir::Tensor;

use crate::eval::{Kernel, Operation};
use crate::geometry::Dims;
use crate::infer::{Fact, Inference, Inferred, ShapeRule};
use crate::{Attempt, Effect, NodeView, Outside, Passing, Trait, families};

/// What is known of one op, or of several that are alike in all of it.
#[derive(Clone, Copy)]
pub struct Row {
    /// With spaces between them.
    names: &'static str,
    traits: u64,
    pub passing: Option<Passing>,
    /// What it does to the resource behind a handle or a ref that it takes as such.
    pub effect: Effect,
    pub outside: &'static [Outside],
    /// For an op that finds its input by name, the ops that may provide that, with spaces between.
    pub filled_by: &'static str,
    lends: Option<fn(&NodeView, usize) -> bool>,
    spares: Option<fn(&NodeView, usize) -> bool>,
    weights: Option<fn(&NodeView) -> WeightLayout>,
    /// The ranks that it takes for some of its operands.
    pub(crate) ranks: &'static [(&'static str, RangeInclusive<usize>)],
    pub(crate) rule: Option<ShapeRule>,
    /// For a product, the sizes whose product is the number of its multiply-adds.
    pub(crate) work: Option<fn(&Inference) -> Inferred<Dims>>,
    /// Gives TensorFlow's bits.
    pub(crate) kernel: Option<Kernel>,
    /// May differ from TensorFlow in the last bit, and may make a result of any size.
    pub(crate) rough_kernel: Option<Kernel>,
}

/// Where the weights of a product, its second operand, have the channels of its result.
#[derive(Clone, Debug)]
pub struct WeightLayout {
    pub rank: usize,
    pub channel_axes: Range<usize>,
}

/// Passes ask for the row of nearly every node, many times over.
static BY_NAME: LazyLock<HashMap<&str, &Row>> =
    LazyLock::new(|| all_rows().flat_map(|row| row.names().map(move |name| (name, row))).collect());

/// The row of an op. That of an unknown op promises nothing.
pub fn row(op: &str) -> &'static Row {
    static BLANK: Row = Row::of("");
    BY_NAME.get(op).copied().unwrap_or(&BLANK)
}

/// A test of op names for a trait.
pub fn having(wanted: Trait) -> impl Fn(&str) -> bool + Copy {
    move |op| row(op).is(wanted)
}

pub fn all_rows() -> impl Iterator<Item = &'static Row> {
    families::ALL.iter().flat_map(|&(_, rows)| rows)
}

impl Row {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split_whitespace()
    }

    pub fn is(&self, wanted: Trait) -> bool {
        self.traits >> wanted as u32 & 1 == 1
    }

    /// Whether it only gives its operands other names: it passes them on, with no copy, and steers
    /// no control flow.
    pub fn is_identity(&self) -> bool {
        self.passing.is_some() && !self.is(Trait::Steers) && !self.is(Trait::CopiesBuffer)
    }

    /// Whether [`crate::eval::evaluate`] knows the op. It may still decline particular operands.
    pub fn has_kernel(&self) -> bool {
        self.kernel.is_some()
    }

    pub fn has_rough_kernel(&self) -> bool {
        self.rough_kernel.is_some()
    }

    pub fn counts_multiply_adds(&self) -> bool {
        self.work.is_some()
    }

    pub fn has_shape_rule(&self) -> bool {
        self.rule.is_some() || self.passing.is_some()
    }

    /// Whether the kernel may give out the buffer of the operand at `index`, or a part of it, in
    /// place of a copy. Many do so only when they would move no element.
    pub fn may_lend(&self, node: &NodeView, index: usize) -> bool {
        self.lends.is_some_and(|lends| lends(node, index))
    }

    /// Whether the kernel never takes over the buffer of the operand at `index` for its result, so
    /// that the buffer may be read-only.
    pub fn leaves_intact(&self, node: &NodeView, index: usize) -> bool {
        self.is(Trait::LeavesOperandsIntact)
            || self.spares.is_some_and(|spares| spares(node, index))
    }

    pub fn weight_layout(&self, node: &NodeView) -> Option<WeightLayout> {
        Some(self.weights?(node))
    }
}

/// The methods in which the families write their rows.
impl Row {
    pub(crate) const fn of(names: &'static str) -> Self {
        Self {
            names,
            traits: 0,
            passing: None,
            effect: Effect::Unknown,
            outside: &[],
            filled_by: "",
            lends: None,
            spares: None,
            weights: None,
            ranks: &[],
            rule: None,
            work: None,
            kernel: None,
            rough_kernel: None,
        }
    }

    pub(crate) const fn with(mut self, mut traits: &[Trait]) -> Self {
        while let [first, rest @ ..] = traits {
            self.traits |= 1 << *first as u32;
            traits = rest;
        }
        self
    }

    pub(crate) const fn passes(self, passing: Passing) -> Self {
        Self { passing: Some(passing), ..self }
    }

    pub(crate) const fn does(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    pub(crate) const fn reaches(self, outside: &'static [Outside]) -> Self {
        Self { outside, ..self }
    }

    pub(crate) const fn needs_one_of(self, filled_by: &'static str) -> Self {
        Self { filled_by, ..self }
    }

    pub(crate) const fn lends_first(self) -> Self {
        self.lends(|_, index| index == 0)
    }

    pub(crate) const fn lends_only_operand(self) -> Self {
        self.lends(|op, _| op.operands().len() == 1)
    }

    pub(crate) const fn lends(self, is_lent: fn(&NodeView, usize) -> bool) -> Self {
        Self { lends: Some(is_lent), ..self }
    }

    /// For an op that leaves only some of its operands intact.
    pub(crate) const fn spares(self, is_intact: fn(&NodeView, usize) -> bool) -> Self {
        Self { spares: Some(is_intact), ..self }
    }

    pub(crate) const fn weights(self, layout: fn(&NodeView) -> WeightLayout) -> Self {
        Self { weights: Some(layout), ..self }
    }

    pub(crate) const fn ranks(self, ranks: &'static [(&str, RangeInclusive<usize>)]) -> Self {
        Self { ranks, ..self }
    }

    /// The rule for the dimensions of the first result.
    pub(crate) const fn shape(self, rule: fn(&Inference) -> Inferred<Dims>) -> Self {
        Self { rule: Some(ShapeRule::First(rule)), ..self }
    }

    /// The rule for the dimensions of the leading results.
    pub(crate) const fn shapes(self, rule: fn(&Inference) -> Inferred<Vec<Dims>>) -> Self {
        Self { rule: Some(ShapeRule::Leading(rule)), ..self }
    }

    /// The rule for all that is known of the leading results, in place of the kernel's answer.
    pub(crate) const fn facts(self, rule: fn(&Inference) -> Inferred<Vec<Fact>>) -> Self {
        Self { rule: Some(ShapeRule::Facts(rule)), ..self }
    }

    /// The rule for the sizes whose product is the number of multiply-adds in one run.
    pub(crate) const fn multiply_adds(self, rule: fn(&Inference) -> Inferred<Dims>) -> Self {
        Self { work: Some(rule), ..self }
    }

    pub(crate) const fn kernel(self, kernel: fn(&Operation) -> Attempt<Tensor>) -> Self {
        Self { kernel: Some(Kernel::Single(kernel)), ..self }
    }

    /// The kernel of an op with several results.
    pub(crate) const fn kernels(self, kernel: fn(&Operation) -> Attempt<Vec<Tensor>>) -> Self {
        Self { kernel: Some(Kernel::Multiple(kernel)), ..self }
    }

    pub(crate) const fn rough_kernel(self, kernel: fn(&Operation) -> Attempt<Tensor>) -> Self {
        Self { rough_kernel: Some(Kernel::Single(kernel)), ..self }
    }
}
