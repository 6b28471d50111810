//! Ops that choose and arrange elements without looking into them, and so take any dtype.

use graphfrost_base::limits;
use graphfrost_ir::{DType, Tensor};

use super::Kernel::{self, Multiple, Single};
use super::Operation;
use super::cells::{Cells, View};
use super::number::Number;
use crate::shapes::geometry;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Identity" | "StopGradient" | "PreventGradient" => Single(|op| op.operand(0).cloned()),
        "Snapshot" => Single(|op| op.operand(0).filter(|it| it.dtype() != DType::STRING).cloned()),
        "Shape" => Single(|op| shape(op, op.operand(0)?)),
        "ShapeN" => Multiple(|op| op.operands.iter().map(|operand| shape(op, operand)).collect()),
        "Size" => Single(|op| sizes(op, &[], &[op.operand(0)?.len() as i64])),
        "Rank" => Single(|op| sizes(op, &[], &[op.operand(0)?.dims().len() as i64])),
        "Reshape" => Single(reshape),
        "Squeeze" => Single(squeeze),
        "ExpandDims" => Single(|op| {
            let input = op.operand(0)?;
            let [axis] = op.integers(1)?[..] else { return None };
            input.reshaped(&geometry::insert(input.dims(), axis, 1)?).ok()
        }),
        "Fill" => Single(|op| {
            let value = op.operand(1).filter(|value| value.dims().is_empty())?;
            broadcast(op, value, &op.vector(0)?)
        }),
        "BroadcastTo" => Single(|op| broadcast(op, op.operand(0)?, &op.vector(1)?)),
        "Tile" => Single(tile),
        "Transpose" => Single(transpose),
        "ReverseV2" => Single(reverse),
        "Slice" => Single(slice),
        "StridedSlice" => Single(strided_slice),
        "Split" => Multiple(|op| {
            let count = op.attrs.int("num_split")?.try_into().ok()?;
            split(op, op.operand(1)?, op.integer(0)?, |whole| geometry::split_evenly(whole, count))
        }),
        "SplitV" => Multiple(|op| {
            let count = op.attrs.int("num_split")?;
            let sizes = op.vector(1).filter(|sizes| sizes.len() as i64 == count)?;
            split(op, op.operand(0)?, op.integer(2)?, |whole| geometry::split_by(whole, &sizes))
        }),
        "Unpack" => Multiple(unpack),
        "Concat" => Single(|op| concat(op, op.operands.get(1..)?, op.integer(0)?)),
        "ConcatV2" => Single(|op| {
            let (_, parts) = op.operands.split_last()?;
            concat(op, parts, op.integer(parts.len())?)
        }),
        "Pack" => Single(pack),
        "Gather" => Single(|op| gather(op, 0)),
        "GatherV2" => Single(|op| gather(op, op.integer(2)?)),
        "Select" => Single(select),
        "SelectV2" => Single(|op| choose(op, op.operand(0)?)),
        _ => return None,
    })
}

fn sizes(op: &Operation, dims: &[i64], sizes: &[i64]) -> Option<Tensor> {
    let dtype = op.attrs.dtype("out_type").unwrap_or(DType::INT32);
    let fits = |size: i64| dtype == DType::INT64 || i32::try_from(size).is_ok();
    op.compute(dtype, dims, |at| fits(sizes[at]).then(|| Number::Int(sizes[at].into())))
}

fn shape(op: &Operation, input: &Tensor) -> Option<Tensor> {
    sizes(op, &[input.dims().len() as i64], input.dims())
}

fn reshape(op: &Operation) -> Option<Tensor> {
    let (input, wanted) = (op.operand(0)?, op.vector(1)?);
    wanted.iter().all(|&size| size >= -1).then_some(())?;
    input.reshaped(&geometry::reshape(input.len() as i64, &wanted)?).ok()
}

fn squeeze(op: &Operation) -> Option<Tensor> {
    let axes = op.attrs.get("squeeze_dims").map_or(Some(Vec::new()), |axes| axes.as_ints())?;
    let input = op.operand(0)?;
    input.reshaped(&geometry::squeeze(input.dims(), &axes)?).ok()
}

fn take(op: &Operation, input: &Tensor, view: &View, dims: &[i64]) -> Option<Tensor> {
    op.admit(input.dtype(), dims)?;
    let cells = Cells::of(input)?;
    op.tabulate(input.dtype(), dims, |position| cells.get(view.at(position)))
}

fn broadcast(op: &Operation, input: &Tensor, dims: &[i64]) -> Option<Tensor> {
    take(op, input, &View::broadcast(input, dims)?, dims)
}

fn tile(op: &Operation) -> Option<Tensor> {
    let (input, multiples) = (op.operand(0)?, op.vector(1)?);
    let axes = Some(View::whole(input)?.axes).filter(|axes| axes.len() == multiples.len())?;
    let size =
        |(&(len, _), &times): (&(i64, i64), &i64)| len.checked_mul(times).filter(|_| times >= 0);
    let dims = axes.iter().zip(&multiples).map(size).collect::<Option<Vec<_>>>()?;
    let axes =
        axes.into_iter().zip(multiples).flat_map(|(axis, times)| [(times, 0), axis]).collect();
    take(op, input, &View { start: 0, axes }, &dims)
}

fn transpose(op: &Operation) -> Option<Tensor> {
    let (input, order) = (op.operand(0)?, op.vector(1)?);
    let dims = geometry::permute(input.dims(), &order)?;
    if input.dtype() == DType::STRING {
        let axes = geometry::permute(&View::whole(input)?.axes, &order)?;
        return take(op, input, &View { start: 0, axes }, &dims);
    }
    let axes = geometry::permute(&Vec::from_iter(0..dims.len()), &order)?;
    // A constant that is stored as a few elements would be spelled out in full.
    let is_abridged = input.stored_len() < input.len() && !input.is_splat();
    if is_abridged && input.byte_len() > limits::GROWN_CONSTANT_BYTES {
        return None;
    }
    input.transposed(&axes).ok()
}

fn reverse(op: &Operation) -> Option<Tensor> {
    let (input, axes) = (op.operand(0)?, op.vector(1)?);
    let (dims, mut view) = (input.dims(), View::whole(input)?);
    let mask = geometry::axis_mask(&axes, dims.len())?;
    let reversed: Vec<_> = (0..dims.len()).filter(|&axis| mask[axis]).collect();
    (reversed.len() == axes.len()).then_some(())?;
    for axis in reversed {
        view.narrow(axis, dims[axis] - 1, -1, dims[axis]);
    }
    take(op, input, &view, dims)
}

fn slice(op: &Operation) -> Option<Tensor> {
    let (input, begin) = (op.operand(0)?, op.vector(1)?);
    let dims = geometry::slice(input.dims(), &begin, &op.vector(2)?)?;
    let mut view = View::whole(input)?;
    for (axis, (&start, &len)) in begin.iter().zip(&dims).enumerate() {
        view.narrow(axis, start, 1, len);
    }
    take(op, input, &view, &dims)
}

fn strided_slice(op: &Operation) -> Option<Tensor> {
    let known = |index| Some(op.vector(index)?.into_iter().map(Some).collect::<Vec<_>>());
    let bounds = geometry::Bounds { begin: &known(1)?, end: &known(2)?, strides: &op.vector(3)? };
    let input = op.operand(0)?;
    let (runs, dims) = geometry::strided_slice(input.dims(), bounds, op.attrs)?;
    let mut view = View::whole(input)?;
    for (axis, run) in runs.into_iter().enumerate() {
        view.narrow(axis, run.start, run.step, run.len);
    }
    take(op, input, &view, &dims)
}

fn split(
    op: &Operation,
    input: &Tensor,
    axis: i64,
    sizes: impl FnOnce(i64) -> Option<Vec<i64>>,
) -> Option<Vec<Tensor>> {
    let axis = geometry::axis(axis, input.dims().len())?;
    op.admit(input.dtype(), input.dims())?;
    let (cells, mut dims, mut start) = (Cells::of(input)?, input.dims().to_vec(), 0);
    let sizes = sizes(dims[axis])?;
    let part = |len| {
        let mut view = View::whole(input)?;
        view.narrow(axis, start, 1, len);
        (dims[axis], start) = (len, start + len);
        op.tabulate(input.dtype(), &dims, |position| cells.get(view.at(position)))
    };
    sizes.into_iter().map(part).collect()
}

fn unpack(op: &Operation) -> Option<Vec<Tensor>> {
    let (input, axis) = (op.operand(0)?, op.attrs.int("axis").unwrap_or(0));
    let count = op.attrs.int("num")?;
    let parts = split(op, input, axis, |whole| (whole == count).then(|| vec![1; count as usize]))?;
    let dims = geometry::reduce(input.dims(), &[axis], false)?;
    parts.iter().map(|part| part.reshaped(&dims).ok()).collect()
}

fn concat(op: &Operation, parts: &[Tensor], axis: i64) -> Option<Tensor> {
    let (dtype, rank) = parts.first().map(|part| (part.dtype(), part.dims().len()))?;
    let axis = geometry::axis(axis, rank)?;
    let dims = geometry::concat(&parts.iter().map(Tensor::dims).collect::<Vec<_>>(), axis)?;
    op.admit(dtype, &dims).filter(|_| parts.iter().all(|part| part.dtype() == dtype))?;
    let cells = parts.iter().map(Cells::of).collect::<Option<Vec<_>>>()?;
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

fn pack(op: &Operation) -> Option<Tensor> {
    let (each, axis) = (op.operand(0)?.dims(), op.attrs.int("axis").unwrap_or(0));
    let dims = geometry::insert(each, axis, 1)?;
    let expanded = |part: &Tensor| part.reshaped(&dims).ok().filter(|_| part.dims() == each);
    concat(op, &op.operands.iter().map(expanded).collect::<Option<Vec<_>>>()?, axis)
}

fn gather(op: &Operation, axis: i64) -> Option<Tensor> {
    (op.attrs.int("batch_dims").unwrap_or(0) == 0).then_some(())?;
    let (input, indices) = (op.operand(0)?, op.integers(1)?);
    let (before, rest) = input.dims().split_at(geometry::axis(axis, input.dims().len())?);
    let (&size, after) = rest.split_first()?;
    indices.iter().all(|index| (0..size).contains(index)).then_some(())?;
    let dims = [before, op.operand(1)?.dims(), after].concat();
    op.admit(input.dtype(), &dims)?;
    let (cells, inner) = (Cells::of(input)?, geometry::product(after) as usize);
    op.tabulate(input.dtype(), &dims, |position| {
        let (row, index) = (position / inner / indices.len(), position / inner % indices.len());
        cells.get((row * size as usize + indices[index] as usize) * inner + position % inner)
    })
}

/// The older op does not broadcast, except that a vector chooses whole rows.
fn select(op: &Operation) -> Option<Tensor> {
    let [condition, then, otherwise] = op.operands else { return None };
    let dims = Some(then.dims()).filter(|&dims| dims == otherwise.dims())?;
    match *condition.dims() {
        [rows] if dims.first() == Some(&rows) => {
            let mut column = vec![1; dims.len()];
            column[0] = rows;
            choose(op, &condition.reshaped(&column).ok()?)
        }
        ref own if own.is_empty() || own == dims => choose(op, condition),
        _ => None,
    }
}

fn choose(op: &Operation, condition: &Tensor) -> Option<Tensor> {
    let [_, then, otherwise] = op.operands else { return None };
    let dims = geometry::broadcast(
        condition.dims(),
        &geometry::broadcast(then.dims(), otherwise.dims())?,
    )?;
    op.admit(then.dtype(), &dims).filter(|_| then.dtype() == otherwise.dtype())?;
    let spread = |tensor| Some((View::broadcast(tensor, &dims)?, Cells::of(tensor)?));
    let ((view, flags), sides) = (spread(condition)?, [spread(otherwise)?, spread(then)?]);
    op.tabulate(then.dtype(), &dims, |position| {
        let (view, cells) = &sides[usize::from(flags.get(view.at(position)) != [0])];
        cells.get(view.at(position))
    })
}
