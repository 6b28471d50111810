//! Ops that join tensors along an axis, or split one.

use graphfrost_ir::Tensor;

use super::{NO_SUCH_AXIS, common_shape};
use crate::Trait::MovesSizes;
use crate::eval::cells::{Cells, Walk};
use crate::eval::{Operation, REJECTED};
use crate::geometry::{self, Dims};
use crate::infer::{Inference, Inferred, OrStop, SCALAR, Stop, VECTOR, require};
use crate::{Attempt, OrDecline, Row, decline_unless};

pub const ROWS: &[Row] = &[
    Row::of("Concat")
        .ranks(&[("concat_dim", SCALAR)])
        .shape(|op| concat_dims(op, op["concat_dim"].integer()?))
        .kernel(|op| concat(op, op.list("values"), op.scalar("concat_dim")?)),
    Row::of("ConcatV2")
        .with(&[MovesSizes])
        .ranks(&[("axis", SCALAR)])
        .shape(|op| concat_dims(op, op["axis"].integer()?))
        .kernel(|op| concat(op, op.list("values"), op.scalar("axis")?)),
    Row::of("Pack").with(&[MovesSizes]).lends_only_operand().shape(pack_dims).kernel(pack),
    Row::of("Split")
        .lends(|op, index| index == op.position("value"))
        .ranks(&[("split_dim", SCALAR)])
        .shapes(|op| split_dims(op, |whole| geometry::split_evenly(whole, op.results.count)))
        .kernels(split_evenly),
    Row::of("SplitV")
        .lends_first()
        .ranks(&[("size_splits", VECTOR), ("split_dim", SCALAR)])
        .shapes(split_by_dims)
        .kernels(split_by),
    Row::of("Unpack").with(&[MovesSizes]).lends_first().shapes(unpack_dims).kernels(unpack),
];

fn concat_dims(op: &Inference, axis: i64) -> Inferred<Dims> {
    let parts = op.list("values");
    let rank = parts.iter().find_map(|part| part.shape.rank()).known()?;
    // Old graphs join scalars as if they were vectors.
    if rank == 0 {
        return Err(Stop::Unknown);
    }
    let axis = geometry::axis(axis, rank).or_clash(NO_SUCH_AXIS)?;
    let parts = parts.iter().map(|part| part.ranked(rank)).collect::<Inferred<Vec<_>>>()?;
    let joined = geometry::concat(&Vec::from_iter(parts.iter().map(Vec::as_slice)), axis);
    joined.or_clash("they differ along another axis")
}

fn concat(op: &Operation, parts: &[Tensor], axis: i64) -> Attempt<Tensor> {
    let first = parts.first().or_decline(REJECTED)?;
    let axis = geometry::axis(axis, first.dims().len()).or_decline(REJECTED)?;
    let dims = geometry::concat(&Vec::from_iter(parts.iter().map(Tensor::dims)), axis);
    let (dims, dtype) = (dims.or_decline(REJECTED)?, first.dtype());
    decline_unless(parts.iter().all(|part| part.dtype() == dtype), REJECTED)?;
    op.admit(dtype, &dims)?;
    let cells = parts.iter().map(Cells::of).collect::<Attempt<Vec<_>>>()?;
    // Each row of the result is a row of each part in turn.
    let mut starts = vec![0];
    for part in parts {
        starts.push(starts[starts.len() - 1] + geometry::product(&part.dims()[axis..]) as usize);
    }
    op.tabulate(dtype, &dims, |position| {
        let (row, column) = (position / starts[parts.len()], position % starts[parts.len()]);
        let part = starts.partition_point(|&start| start <= column) - 1;
        cells[part].get(row * (starts[part + 1] - starts[part]) + column - starts[part])
    })
}

fn pack_dims(op: &Inference) -> Inferred<Dims> {
    let (parts, axis) = (op.list("values"), op.int("axis").known()?);
    let each = common_shape(parts)?;
    geometry::insert(each.dims().known()?, axis, parts.len() as i64).or_clash(NO_SUCH_AXIS)
}

fn pack(op: &Operation) -> Attempt<Tensor> {
    let (parts, axis) = (op.list("values"), op.int_attr("axis")?);
    let each = parts.first().or_decline(REJECTED)?.dims();
    decline_unless(parts.iter().all(|part| part.dims() == each), REJECTED)?;
    let dims = geometry::insert(each, axis, 1).or_decline(REJECTED)?;
    let expanded = parts.iter().map(|part| part.reshaped(&dims)).collect::<Result<Vec<_>, _>>()?;
    concat(op, &expanded, axis)
}

/// The dimensions of each part, given the sizes that `divide` makes of the axis.
fn split_dims(op: &Inference, divide: impl FnOnce(i64) -> Option<Dims>) -> Inferred<Vec<Dims>> {
    let dims = op["value"].dims()?;
    let axis = geometry::axis(op["split_dim"].integer()?, dims.len()).or_clash(NO_SUCH_AXIS)?;
    let sizes = divide(dims[axis]).or_clash("the parts do not add up to the whole")?;
    require(sizes.len() == op.results.count, "it needs one size for each part")?;
    Ok(sizes.into_iter().map(|size| [&dims[..axis], &[size], &dims[axis + 1..]].concat()).collect())
}

fn split_by_dims(op: &Inference) -> Inferred<Vec<Dims>> {
    split_dims(op, |whole| match op["size_splits"].integers() {
        Ok(sizes) => geometry::split_by(whole, &sizes),
        Err(_) => Some(vec![-1; op.results.count]),
    })
}

fn split_evenly(op: &Operation) -> Attempt<Vec<Tensor>> {
    let count = op.int_attr("num_split")? as usize;
    split(op, op.scalar("split_dim")?, |whole| geometry::split_evenly(whole, count))
}

fn split_by(op: &Operation) -> Attempt<Vec<Tensor>> {
    let sizes = op.vector("size_splits")?;
    decline_unless(sizes.len() as i64 == op.int_attr("num_split")?, REJECTED)?;
    split(op, op.scalar("split_dim")?, |whole| geometry::split_by(whole, &sizes))
}

fn split(
    op: &Operation,
    axis: i64,
    divide: impl FnOnce(i64) -> Option<Dims>,
) -> Attempt<Vec<Tensor>> {
    let input = &op["value"];
    let axis = geometry::axis(axis, input.dims().len()).or_decline(REJECTED)?;
    op.admit(input.dtype(), input.dims())?;
    let (cells, mut dims) = (Cells::of(input)?, input.dims().to_vec());
    let (mut parts, mut start) = (Vec::new(), 0);
    for len in divide(dims[axis]).or_decline(REJECTED)? {
        let mut walk = Walk::whole(input)?;
        walk.narrow(axis, start, 1, len);
        (dims[axis], start) = (len, start + len);
        parts.push(op.tabulate(input.dtype(), &dims, |position| cells.get(walk.at(position)))?);
    }
    Ok(parts)
}

fn unpack_dims(op: &Inference) -> Inferred<Vec<Dims>> {
    let mut dims = op["value"].dims()?.to_vec();
    let axis = geometry::axis(op.int("axis").known()?, dims.len()).or_clash(NO_SUCH_AXIS)?;
    let count = geometry::unify(dims.remove(axis), op.results.count as i64);
    count.or_clash("its axis has another size than it has results")?;
    Ok(vec![dims; op.results.count])
}

fn unpack(op: &Operation) -> Attempt<Vec<Tensor>> {
    let (axis, count) = (op.int_attr("axis")?, op.int_attr("num")?);
    let parts = split(op, axis, |whole| (whole == count).then(|| vec![1; count as usize]))?;
    let dims = geometry::reduce(op["value"].dims(), &[axis], false).or_decline(REJECTED)?;
    Ok(parts.iter().map(|part| part.reshaped(&dims)).collect::<Result<_, _>>()?)
}
