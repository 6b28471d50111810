//! Ops that combine the elements along some axes.

use graphfrost_ir::Tensor;

use super::{NO_SUCH_AXIS, unchanged};
use crate::eval::cells::Walk;
use crate::eval::number::Number::{self, Int};
use crate::eval::number::Numbers;
use crate::eval::{Operation, REJECTED};
use crate::geometry::{self, Dims};
use crate::infer::{Inference, Inferred, OrStop, SCALAR, Stop};
use crate::{Attempt, OrDecline, Row, decline_unless};

const fn reduction(names: &'static str) -> Row {
    Row::of(names).ranks(&[("reduction_indices", 0..=1)]).shape(reduced_dims)
}

pub const ROWS: &[Row] = &[
    reduction("All").lends_first().kernel(|op| reduce(op, Some(Int(1)), Number::minimum)),
    reduction("Any").lends_first().kernel(|op| reduce(op, Some(Int(0)), Number::maximum)),
    reduction("Sum").lends_first().kernel(|op| reduce(op, Some(Int(0)), Number::sum)),
    reduction("Prod").lends_first().kernel(|op| reduce(op, Some(Int(1)), Number::product)),
    reduction("Max").lends_first().kernel(|op| reduce(op, None, Number::maximum)),
    reduction("Min").lends_first().kernel(|op| reduce(op, None, Number::minimum)),
    reduction("Mean").lends_first(),
    reduction("EuclideanNorm"),
    Row::of("ArgMax ArgMin").ranks(&[("dimension", SCALAR)]).shape(position_dims),
    Row::of("Cumprod Cumsum").ranks(&[("axis", SCALAR)]).shape(unchanged),
];

fn reduced_dims(op: &Inference) -> Inferred<Dims> {
    let (dims, axes) = (op["input"].dims()?, op["reduction_indices"].integers()?);
    geometry::reduce(dims, &axes, op.flag("keep_dims")).or_clash(NO_SUCH_AXIS)
}

fn position_dims(op: &Inference) -> Inferred<Dims> {
    let dims = op["input"].dims()?;
    // TensorFlow loads such a node, whatever its axis.
    if dims.is_empty() {
        return Err(Stop::Unknown);
    }
    geometry::reduce(dims, &[op["dimension"].integer()?], false).or_clash(NO_SUCH_AXIS)
}

/// A `start` that is an integer keeps floats out, since adding those depends on the order.
fn reduce(
    op: &Operation,
    start: Option<Number>,
    combine: fn(Number, Number) -> Option<Number>,
) -> Attempt<Tensor> {
    let (input, axes) = (&op["input"], op.integers("reduction_indices")?);
    decline_unless(op["reduction_indices"].dims().len() <= 1, REJECTED)?;
    let mask = geometry::distinct_axis_mask(&axes, input.dims().len()).or_decline(REJECTED)?;
    let dims = geometry::reduce(input.dims(), &axes, op.flag("keep_dims")).or_decline(REJECTED)?;
    let (mut kept, mut reduced) =
        (Walk { start: 0, axes: vec![] }, Walk { start: 0, axes: vec![] });
    for (axis, is_reduced) in Walk::whole(input)?.axes.into_iter().zip(mask) {
        let side = if is_reduced { &mut reduced } else { &mut kept };
        side.axes.push(axis);
    }
    let count: i64 = reduced.axes.iter().map(|(len, _)| len).product();
    let values = Numbers::of(input)?;
    op.compute(input.dtype(), &dims, |position| {
        let mut group =
            (0..count as usize).map(|at| values.get(kept.at(position) + reduced.at(at)));
        let first = start.or_else(|| group.next())?;
        group.try_fold(first, combine)
    })
}
