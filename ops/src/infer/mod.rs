//! What follows for one node's results from what is known of its operands.

mod fact;

use std::ops::{Deref, RangeInclusive};

use graphfrost_base::Error;
use graphfrost_ir::{DType, Node, Shape, Tensor};

use crate::geometry::Dims;
use crate::{Declined, NodeView, Passing, Trait, eval, row};

pub use fact::Fact;
pub(crate) use fact::{Contents, GAP};

pub(crate) const SCALAR: RangeInclusive<usize> = 0..=0;
pub(crate) const VECTOR: RangeInclusive<usize> = 1..=1;
pub(crate) const MATRIX: RangeInclusive<usize> = 2..=2;

pub(crate) const fn at_least(rank: usize) -> RangeInclusive<usize> {
    rank..=usize::MAX
}

/// Why a rule gave no answer.
#[derive(Debug)]
pub enum Stop {
    /// Too little is known of the operands.
    Unknown,
    /// TensorFlow would reject them, for this reason.
    Clash(String),
    /// A constant could not be read.
    Failed(Error),
}

pub type Inferred<T> = Result<T, Stop>;

/// A condition that TensorFlow puts on the operands, and what it means if it does not hold.
pub(crate) fn require(holds: bool, otherwise: &str) -> Inferred<()> {
    if holds { Ok(()) } else { Err(Stop::Clash(otherwise.into())) }
}

/// Says what the lack of a value means to a rule.
pub(crate) trait OrStop<T> {
    fn known(self) -> Inferred<T>;
    fn or_clash(self, reason: &str) -> Inferred<T>;
}

impl<T> OrStop<T> for Option<T> {
    fn known(self) -> Inferred<T> {
        self.ok_or(Stop::Unknown)
    }

    fn or_clash(self, reason: &str) -> Inferred<T> {
        self.ok_or_else(|| Stop::Clash(reason.into()))
    }
}

/// The results of the node that is looked at, as far as its function states them.
#[derive(Clone, Copy)]
pub struct Results {
    pub count: usize,
    pub first_dtype: Option<DType>,
}

/// One node as a shape rule sees it.
pub struct Inference<'a> {
    node: NodeView<'a, &'a Fact>,
    pub(crate) results: Results,
    /// The version of TensorFlow's graph format that the node was written in.
    pub(crate) producer: i32,
}

impl<'a> Deref for Inference<'a> {
    type Target = NodeView<'a, &'a Fact>;

    fn deref(&self) -> &Self::Target {
        &self.node
    }
}

#[derive(Clone, Copy)]
pub(crate) enum ShapeRule {
    First(fn(&Inference) -> Inferred<Dims>),
    Leading(fn(&Inference) -> Inferred<Vec<Dims>>),
    Facts(fn(&Inference) -> Inferred<Vec<Fact>>),
}

/// The facts of a node's leading results.
pub fn facts(
    node: &Node,
    operands: &[&Fact],
    results: Results,
    producer: i32,
) -> Inferred<Vec<Fact>> {
    let row = row(&node.op);
    if node.is_generic() {
        return Err(Stop::Unknown);
    }
    let op = Inference { node: NodeView::new(node, operands).known()?, results, producer };
    check_ranks(&op, row.ranks)?;
    match (row.passing, row.rule) {
        (Some(Passing::First), _) => return Ok(vec![(*op.first()).clone(); results.count]),
        (Some(Passing::Each), _) => return Ok(operands.iter().map(|&it| it.clone()).collect()),
        (Some(Passing::Any), _) => return Ok(Vec::from_iter(join(operands))),
        (None, Some(ShapeRule::Facts(rule))) => return rule(&op),
        (None, _) => {}
    }
    if let Some(facts) = evaluated(&op)? {
        return Ok(facts);
    }
    if row.is(Trait::MovesSizes)
        && let Some(facts) = partly_evaluated(&op)
    {
        return Ok(facts);
    }
    let dims = match row.rule {
        Some(ShapeRule::First(rule)) => vec![rule(&op)?],
        Some(ShapeRule::Leading(rule)) => rule(&op)?,
        _ => return Err(Stop::Unknown),
    };
    Ok(dims.into_iter().map(|dims| Fact::shaped(Shape::of(dims))).collect())
}

/// The multiply-adds in one run of a [product](Trait::Product), if its row and its operands tell.
pub fn multiply_adds(node: &Node, operands: &[&Fact], producer: i32) -> Option<u64> {
    if node.is_generic() {
        return None;
    }
    let results = Results { count: 1, first_dtype: None };
    let op = Inference { node: NodeView::new(node, operands)?, results, producer };
    Shape::of(op.row().work?(&op).ok()?).element_count()
}

/// What all of several facts agree on.
pub fn join(facts: &[&Fact]) -> Option<Fact> {
    let (&first, others) = facts.split_first()?;
    let mut joined = first.clone();
    for fact in others {
        joined.widen(fact);
    }
    Some(joined)
}

fn check_ranks(op: &Inference, ranks: &[(&str, RangeInclusive<usize>)]) -> Inferred<()> {
    for (name, ranks) in ranks {
        if op[*name].shape.rank().is_some_and(|rank| !ranks.contains(&rank)) {
            let wanted = match (*ranks.start(), *ranks.end()) {
                (least, most) if least == most => format!("{least}"),
                (least, usize::MAX) => format!("{least} or more"),
                (least, most) => format!("{least} to {most}"),
            };
            return Err(Stop::Clash(format!("its operand {name} must have rank {wanted}")));
        }
    }
    Ok(())
}

/// The facts of the results, if all operands are constants that the op's kernel takes.
pub(crate) fn evaluated(op: &Inference) -> Inferred<Option<Vec<Fact>>> {
    let operands: Option<Vec<_>> = op.operands().iter().map(|it| it.constant().cloned()).collect();
    let Some(operands) = operands else { return Ok(None) };
    let results = Declined::optional(eval::evaluate(op.node(), &operands)).map_err(Stop::Failed)?;
    Ok(results.map(|results| results.into_iter().map(Fact::of).collect()))
}

/// An op that only moves integers about moves the gaps among them just the same.
fn partly_evaluated(op: &Inference) -> Option<Vec<Fact>> {
    let dtype = op.results.first_dtype.filter(|&it| it == DType::INT32 || it == DType::INT64)?;
    let moved = op.first_positions();
    let mut operands = Vec::new();
    for (index, fact) in op.operands().iter().enumerate() {
        operands.push(if moved.contains(&index) {
            Tensor::from_values(fact.shape.dims()?, &fact.with_gaps()?).ok()?
        } else {
            fact.constant()?.clone()
        });
    }
    let fact = |result: Tensor| Fact::of_integers(dtype, result.dims(), &result.integers().ok()?);
    eval::evaluate(op.node(), &operands).ok()?.into_iter().map(fact).collect()
}
