//! Ops that choose elements, by index or by a condition.

use graphfrost_ir::Tensor;

use super::{NO_SUCH_AXIS, broadcast, common_shape};
use crate::Trait::{LeavesOperandsIntact, MovesSizes, Picks};
use crate::eval::cells::{Cells, Walk};
use crate::eval::{Operation, REJECTED};
use crate::geometry::{self, Dims};
use crate::infer::{Inference, Inferred, OrStop, SCALAR, Stop, VECTOR, at_least, require};
use crate::{Attempt, Declined, NodeView, OrDecline, Row, decline_unless};

pub const ROWS: &[Row] = &[
    Row::of("Gather")
        .with(&[Picks, MovesSizes, LeavesOperandsIntact])
        .shape(|op| gather_dims(op, 0, 0))
        .kernel(|op| gather(op, 0)),
    Row::of("GatherV2")
        .with(&[Picks, MovesSizes, LeavesOperandsIntact])
        .ranks(&[("axis", SCALAR)])
        .shape(|op| gather_dims(op, op["axis"].integer()?, op.int("batch_dims").known()?))
        .kernel(|op| {
            decline_unless(op.int("batch_dims") == Some(0), "it has batch dimensions")?;
            gather(op, op.scalar("axis")?)
        }),
    Row::of("GatherNd").with(&[LeavesOperandsIntact]),
    Row::of("Select").lends(is_a_choice).shape(select_dims).kernel(select),
    Row::of("SelectV2")
        .lends(is_a_choice)
        .shape(broadcast)
        .kernel(|op| choose(op, &op["condition"])),
    Row::of("TopKV2").ranks(&[("input", at_least(1)), ("k", SCALAR)]).shapes(top_k_dims),
    Row::of("Unique").ranks(&[("x", VECTOR)]),
];

fn gather_dims(op: &Inference, axis: i64, batch_dims: i64) -> Inferred<Dims> {
    let (dims, indices) = (op["params"].dims()?, op["indices"].dims()?);
    let axis = geometry::axis(axis, dims.len()).or_clash(NO_SUCH_AXIS)?;
    match usize::try_from(batch_dims) {
        Ok(batch) if batch <= axis && batch <= indices.len() => {
            Ok([&dims[..axis], &indices[batch..], &dims[axis + 1..]].concat())
        }
        _ => Err(Stop::Unknown),
    }
}

fn gather(op: &Operation, axis: i64) -> Attempt<Tensor> {
    let (input, indices) = (&op["params"], op.integers("indices")?);
    let axis = geometry::axis(axis, input.dims().len()).or_decline(REJECTED)?;
    let (before, size, after) =
        (&input.dims()[..axis], input.dims()[axis], &input.dims()[axis + 1..]);
    decline_unless(indices.iter().all(|index| (0..size).contains(index)), REJECTED)?;
    let dims = [before, op["indices"].dims(), after].concat();
    op.admit(input.dtype(), &dims)?;
    let (cells, inner) = (Cells::of(input)?, geometry::product(after) as usize);
    op.tabulate(input.dtype(), &dims, |position| {
        let (row, index) = (position / inner / indices.len(), position / inner % indices.len());
        cells.get((row * size as usize + indices[index] as usize) * inner + position % inner)
    })
}

/// The older op does not broadcast, but its condition may be a scalar, or a vector that chooses rows.
fn is_a_choice(op: &NodeView, index: usize) -> bool {
    index != op.position("condition")
}

fn select_dims(op: &Inference) -> Inferred<Dims> {
    let (shape, condition) = (common_shape(&[op["t"], op["e"]])?, &op["condition"].shape);
    let dims = shape.dims().known()?;
    let fits = match condition.dims() {
        Some([]) | None => true,
        Some(&[rows]) => dims.first().is_some_and(|&size| geometry::unify(size, rows).is_some()),
        Some(_) => shape.is_compatible_with(condition),
    };
    require(fits, "its condition has another shape")?;
    Ok(dims.to_vec())
}

fn select(op: &Operation) -> Attempt<Tensor> {
    let (condition, dims) = (&op["condition"], op["t"].dims());
    decline_unless(dims == op["e"].dims(), REJECTED)?;
    match *condition.dims() {
        [rows] if dims.first() == Some(&rows) => {
            let mut column = vec![1; dims.len()];
            column[0] = rows;
            choose(op, &condition.reshaped(&column)?)
        }
        ref own if own.is_empty() || own == dims => choose(op, condition),
        _ => Err(Declined::because(REJECTED)),
    }
}

fn choose(op: &Operation, condition: &Tensor) -> Attempt<Tensor> {
    let (then, otherwise) = (&op["t"], &op["e"]);
    decline_unless(then.dtype() == otherwise.dtype(), REJECTED)?;
    let dims = geometry::broadcast(then.dims(), otherwise.dims())
        .and_then(|dims| geometry::broadcast(condition.dims(), &dims))
        .or_decline(REJECTED)?;
    op.admit(then.dtype(), &dims)?;
    let spread = |tensor| Attempt::Ok((Walk::broadcast(tensor, &dims)?, Cells::of(tensor)?));
    let ((walk, flags), sides) = (spread(condition)?, [spread(otherwise)?, spread(then)?]);
    op.tabulate(then.dtype(), &dims, |position| {
        let (walk, cells) = &sides[usize::from(flags.get(walk.at(position)) != [0])];
        cells.get(walk.at(position))
    })
}

fn top_k_dims(op: &Inference) -> Inferred<Vec<Dims>> {
    let ((&len, outer), k) = (op["input"].dims()?.split_last().known()?, op["k"].integer().ok());
    require(
        k.is_none_or(|k| k >= 0 && (len < 0 || k <= len)),
        "a row has no such number of elements",
    )?;
    Ok(vec![[outer, &[k.unwrap_or(-1)]].concat(); 2])
}
