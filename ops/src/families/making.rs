//! Ops that make a tensor from a shape, or by repeating another.

use graphfrost_base::limits;
use graphfrost_ir::Tensor;

use super::{NO_SUCH_AXIS, unchanged};
use crate::eval::cells::Walk;
use crate::eval::number::Number::{Float, Int};
use crate::eval::{Operation, REJECTED};
use crate::geometry::{self, Dims};
use crate::infer::{Fact, Inference, Inferred, OrStop, SCALAR, Stop, VECTOR, require};
use crate::{Attempt, OrDecline, Row, decline_unless};

pub const ROWS: &[Row] = &[
    Row::of("Const").facts(constant),
    Row::of("ZerosLike").shape(unchanged).kernel(|op| filled_like(op, 0)),
    Row::of("OnesLike").shape(unchanged).kernel(|op| filled_like(op, 1)),
    Row::of("Fill")
        .ranks(&[("dims", VECTOR), ("value", SCALAR)])
        .shape(|op| op["dims"].sizes())
        .kernel(fill),
    Row::of("Range")
        .ranks(&[("start", SCALAR), ("limit", SCALAR), ("delta", SCALAR)])
        .shape(|op| Ok(vec![range_len(op).unwrap_or(-1)]))
        .kernel(range),
    Row::of("BroadcastTo")
        .lends_first()
        .ranks(&[("shape", VECTOR)])
        .shape(broadcast_dims)
        .kernel(|op| broadcast(op, &op["input"], &op.vector("shape")?)),
    Row::of("Tile").lends_first().ranks(&[("multiples", VECTOR)]).shape(tile_dims).kernel(tile),
    Row::of("OneHot")
        .ranks(&[("depth", SCALAR), ("on_value", SCALAR), ("off_value", SCALAR)])
        .shape(one_hot_dims),
];

fn constant(op: &Inference) -> Inferred<Vec<Fact>> {
    let value = op.attr("value").known()?;
    let shape = value.tensor_shape().known()?;
    if shape.element_count().known()? > limits::RANK as u64 {
        return Ok(vec![Fact::shaped(shape)]);
    }
    let mut tensor = value.to_tensor().ok().known()?;
    // Rules read sizes and axes many times, and take a failure to mean that they are unknown.
    if tensor.dtype().is_integral() && !tensor.files().is_empty() {
        let loaded = tensor.bytes().map_err(Stop::Failed)?.into_owned();
        tensor = Tensor::from_bytes(tensor.dtype(), tensor.dims(), loaded).map_err(Stop::Failed)?;
    } else if tensor.len() == 1 && !tensor.files().is_empty() {
        // Patterns compare scalars, and take a failure to mean that they differ.
        tensor.bytes().map_err(Stop::Failed)?;
    }
    Ok(vec![Fact::of(tensor)])
}

fn filled_like(op: &Operation, value: i8) -> Attempt<Tensor> {
    let input = &op["x"];
    let value = if input.dtype().is_float() { Float(value.into()) } else { Int(value.into()) };
    op.compute(input.dtype(), input.dims(), |_| Some(value))
}

fn fill(op: &Operation) -> Attempt<Tensor> {
    decline_unless(op["value"].dims().is_empty(), REJECTED)?;
    broadcast(op, &op["value"], &op.vector("dims")?)
}

fn range_len(op: &Inference) -> Option<i64> {
    let [start, limit, step] = ["start", "limit", "delta"].map(|name| op[name].integer().ok());
    geometry::range_len(start?, limit?, step?)
}

fn range(op: &Operation) -> Attempt<Tensor> {
    let (start, step) = (op.scalar("start")?, op.scalar("delta")?);
    let len = geometry::range_len(start, op.scalar("limit")?, step).or_decline(REJECTED)?;
    op.compute(op["start"].dtype(), &[len], |at| Some(Int((start + at as i64 * step).into())))
}

fn broadcast_dims(op: &Inference) -> Inferred<Dims> {
    let (sizes, dims) = (op["shape"].sizes()?, op["input"].dims().unwrap_or_default());
    let fits = |(&from, &to)| from == 1 || geometry::unify(from, to).is_some();
    let all_fit = dims.len() <= sizes.len() && dims.iter().rev().zip(sizes.iter().rev()).all(fits);
    require(all_fit, "its input does not broadcast to that shape")?;
    Ok(sizes)
}

fn broadcast(op: &Operation, input: &Tensor, dims: &[i64]) -> Attempt<Tensor> {
    op.take(input, &Walk::broadcast(input, dims)?, dims)
}

fn tile_dims(op: &Inference) -> Inferred<Dims> {
    let multiples = op["multiples"].sizes()?;
    let dims = op["input"].ranked(multiples.len())?;
    Ok(dims
        .into_iter()
        .zip(multiples)
        .map(|(size, times)| geometry::product(&[size, times]))
        .collect())
}

fn tile(op: &Operation) -> Attempt<Tensor> {
    let (axes, multiples) = (Walk::whole(&op["input"])?.axes, op.vector("multiples")?);
    decline_unless(axes.len() == multiples.len() && multiples.iter().all(|&it| it >= 0), REJECTED)?;
    let dims: Option<Dims> =
        axes.iter().zip(&multiples).map(|(&(len, _), &times)| len.checked_mul(times)).collect();
    let axes = axes.into_iter().zip(multiples).flat_map(|(axis, times)| [(times, 0), axis]);
    op.take(&op["input"], &Walk { start: 0, axes: axes.collect() }, &dims.or_decline(REJECTED)?)
}

fn one_hot_dims(op: &Inference) -> Inferred<Dims> {
    let depth = op["depth"].integer().ok();
    require(depth.is_none_or(|depth| depth >= 0), "its depth is negative")?;
    let dims =
        geometry::insert(op["indices"].dims()?, op.int("axis").known()?, depth.unwrap_or(-1));
    dims.or_clash(NO_SUCH_AXIS)
}
