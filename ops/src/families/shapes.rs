//! Ops that measure a tensor, or give its elements another shape.

use graphfrost_ir::{DType, Shape, Tensor};

use super::NO_SUCH_AXIS;
use crate::Trait::{LeavesOperandsIntact, MovesSizes, Reshapes};
use crate::eval::number::Number;
use crate::eval::{Operation, REJECTED};
use crate::geometry::{self, Dims};
use crate::infer::{Fact, GAP, Inference, Inferred, OrStop, Stop, VECTOR, require};
use crate::{Attempt, Declined, OrDecline, Row, decline_unless};

pub const ROWS: &[Row] = &[
    Row::of("Shape")
        .with(&[LeavesOperandsIntact])
        .facts(shape_facts)
        .kernel(|op| shape(op, &op["input"])),
    Row::of("ShapeN")
        .facts(shape_facts)
        .kernels(|op| op.list("input").iter().map(|input| shape(op, input)).collect()),
    Row::of("Size")
        .facts(|op| Ok(count_facts(op, geometry::product)))
        .kernel(|op| sizes(op, op.dtype("out_type"), &[], &[op["input"].len() as i64])),
    Row::of("Rank")
        .facts(|op| Ok(count_facts(op, |dims| dims.len() as i64)))
        .kernel(|op| sizes(op, Some(DType::INT32), &[], &[op["input"].dims().len() as i64])),
    Row::of("Reshape")
        .with(&[Reshapes, MovesSizes])
        .lends_first()
        .ranks(&[("shape", VECTOR)])
        .shape(reshape_dims)
        .kernel(reshape),
    Row::of("Squeeze")
        .with(&[Reshapes, MovesSizes])
        .lends_first()
        .shape(squeeze_dims)
        .kernel(squeeze),
    Row::of("ExpandDims")
        .with(&[Reshapes, MovesSizes])
        .lends_first()
        .shape(|op| {
            geometry::insert(op["input"].dims()?, op["dim"].integer()?, 1).or_clash(NO_SUCH_AXIS)
        })
        .kernel(expand_dims),
    Row::of("BroadcastArgs").ranks(&[("s0", VECTOR), ("s1", VECTOR)]).facts(|op| {
        let dims = geometry::broadcast(&op["s0"].sizes()?, &op["s1"].sizes()?);
        let sizes = Vec::from_iter(dims.or_clash("they do not broadcast")?.into_iter().map(or_gap));
        Ok(vec![integer_fact(op, &[sizes.len() as i64], &sizes)])
    }),
    Row::of("Bitcast").lends_first(),
];

fn or_gap(size: i64) -> i64 {
    if size < 0 { GAP } else { size }
}

fn integer_fact(op: &Inference, dims: &[i64], values: &[i64]) -> Fact {
    op.results.first_dtype.and_then(|it| Fact::of_integers(it, dims, values)).unwrap_or_default()
}

fn shape_facts(op: &Inference) -> Inferred<Vec<Fact>> {
    let measure = |operand: &&Fact| match operand.shape.dims() {
        Some(dims) => integer_fact(
            op,
            &[dims.len() as i64],
            &Vec::from_iter(dims.iter().copied().map(or_gap)),
        ),
        None => Fact::shaped(Shape::of([-1])),
    };
    Ok(op.operands().iter().map(measure).collect())
}

/// The fact of a scalar that `count` works out from the operand's dimensions.
fn count_facts(op: &Inference, count: fn(&[i64]) -> i64) -> Vec<Fact> {
    vec![match op["input"].shape.dims() {
        Some(dims) => integer_fact(op, &[], &[or_gap(count(dims))]),
        None => Fact::shaped(Shape::scalar()),
    }]
}

fn sizes(op: &Operation, dtype: Option<DType>, dims: &[i64], sizes: &[i64]) -> Attempt<Tensor> {
    let dtype = dtype.or_decline(REJECTED)?;
    let fits = |&size: &i64| dtype == DType::INT64 || i32::try_from(size).is_ok();
    decline_unless(sizes.iter().all(fits), REJECTED)?;
    op.compute(dtype, dims, |at| Some(Number::Int(sizes[at].into())))
}

fn shape(op: &Operation, input: &Tensor) -> Attempt<Tensor> {
    sizes(op, op.dtype("out_type"), &[input.dims().len() as i64], input.dims())
}

fn reshape_dims(op: &Inference) -> Inferred<Dims> {
    let negative: Dims = op["shape"].known_elements().filter(|&size| size < 0).collect();
    require(matches!(negative[..], [] | [-1]), "only one size may be left open, as -1")?;
    let count = op["tensor"].dims().map_or(-1, geometry::product);
    geometry::reshape(count, &op["shape"].open_sizes()?).or_clash("the number of elements differs")
}

fn reshape(op: &Operation) -> Attempt<Tensor> {
    let (input, wanted) = (&op["tensor"], op.vector("shape")?);
    decline_unless(wanted.iter().all(|&size| size >= -1), REJECTED)?;
    Ok(input.reshaped(&geometry::reshape(input.len() as i64, &wanted).or_decline(REJECTED)?)?)
}

fn squeeze_dims(op: &Inference) -> Inferred<Dims> {
    let (dims, axes) = (op["input"].dims()?, op.ints("squeeze_dims"));
    // With no axes, each size that turns out to be 1 goes.
    if axes.is_empty() && dims.contains(&-1) {
        return Err(Stop::Unknown);
    }
    geometry::squeeze(dims, &axes).or_clash("only an axis of size 1 can be squeezed")
}

fn squeeze(op: &Operation) -> Attempt<Tensor> {
    let dims = geometry::squeeze(op["input"].dims(), &op.ints("squeeze_dims"));
    Ok(op["input"].reshaped(&dims.or_decline(REJECTED)?)?)
}

fn expand_dims(op: &Operation) -> Attempt<Tensor> {
    let [axis] = op.integers("dim")?[..] else { return Err(Declined::because(REJECTED)) };
    Ok(op["input"]
        .reshaped(&geometry::insert(op["input"].dims(), axis, 1).or_decline(REJECTED)?)?)
}
