//! Ops that take a part of a tensor, pad it, or rearrange it.

use graphfrost_base::limits;
use graphfrost_ir::{DType, Tensor};

use super::unchanged;
use crate::Trait::{MovesSizes, Picks};
use crate::eval::cells::Walk;
use crate::eval::{Operation, REJECTED};
use crate::geometry::{self, Bounds, Dims};
use crate::infer::{Inference, Inferred, MATRIX, OrStop, SCALAR, VECTOR, require};
use crate::{Attempt, Declined, OrDecline, Row};

pub const ROWS: &[Row] = &[
    Row::of("Slice")
        .with(&[MovesSizes])
        .lends_first()
        .ranks(&[("begin", VECTOR), ("size", VECTOR)])
        .shape(slice_dims)
        .kernel(slice),
    Row::of("StridedSlice")
        .with(&[Picks, MovesSizes])
        .lends_first()
        .ranks(&[("begin", VECTOR), ("end", VECTOR), ("strides", VECTOR)])
        .shape(strided_slice_dims)
        .kernel(strided_slice),
    Row::of("MirrorPad Pad").lends_first().ranks(&[("paddings", MATRIX)]).shape(pad_dims),
    Row::of("PadV2")
        .lends_first()
        .ranks(&[("paddings", MATRIX), ("constant_values", SCALAR)])
        .shape(pad_dims),
    Row::of("Transpose")
        .lends_first()
        .ranks(&[("perm", VECTOR)])
        .shape(transpose_dims)
        .kernel(transpose),
    Row::of("ReverseV2")
        .lends_first()
        .ranks(&[("axis", VECTOR)])
        .shape(reverse_dims)
        .kernel(reverse),
    Row::of("ReverseSequence").shape(unchanged),
    Row::of("MatrixBandPart").lends_first().shape(unchanged),
    Row::of("ConjugateTranspose Reverse").lends_first(),
    Row::of("InvertPermutation").ranks(&[("x", VECTOR)]),
];

const OUT_OF_RANGE: &str = "the slice does not lie within its input";

fn slice_dims(op: &Inference) -> Inferred<Dims> {
    let (Ok(begin), Ok(sizes)) = (op["begin"].integers(), op["size"].integers()) else {
        return op["size"].open_sizes();
    };
    geometry::slice(&op["input"].ranked(begin.len())?, &begin, &sizes).or_clash(OUT_OF_RANGE)
}

fn slice(op: &Operation) -> Attempt<Tensor> {
    let (input, begin) = (&op["input"], op.vector("begin")?);
    let dims = geometry::slice(input.dims(), &begin, &op.vector("size")?).or_decline(REJECTED)?;
    let mut walk = Walk::whole(input)?;
    for (axis, (&start, &len)) in begin.iter().zip(&dims).enumerate() {
        walk.narrow(axis, start, 1, len);
    }
    op.take(input, &walk, &dims)
}

/// Unknown bounds, as in `x[i]`, still leave the rank and the other axes known.
fn strided_slice_dims(op: &Inference) -> Inferred<Dims> {
    let (begin, end) = (op["begin"].elements().known()?, op["end"].elements().known()?);
    let bounds = Bounds { begin: &begin, end: &end, strides: &op["strides"].integers()? };
    Ok(geometry::strided_slice(op["input"].dims()?, bounds, op).or_clash(OUT_OF_RANGE)?.1)
}

fn strided_slice(op: &Operation) -> Attempt<Tensor> {
    let [begin, end] = [op.vector("begin")?, op.vector("end")?]
        .map(|bound| Vec::from_iter(bound.into_iter().map(Some)));
    let bounds = Bounds { begin: &begin, end: &end, strides: &op.vector("strides")? };
    let input = &op["input"];
    let (slices, dims) = geometry::strided_slice(input.dims(), bounds, op).or_decline(REJECTED)?;
    let mut walk = Walk::whole(input)?;
    for (axis, slice) in slices.into_iter().enumerate() {
        walk.narrow(axis, slice.start, slice.step, slice.len);
    }
    op.take(input, &walk, &dims)
}

fn pad_dims(op: &Inference) -> Inferred<Dims> {
    let dims = op["input"].dims()?;
    let Ok(pads) = op["paddings"].integers() else { return Ok(vec![-1; dims.len()]) };
    require(pads.len() == 2 * dims.len(), "it needs two paddings for each axis")?;
    require(pads.iter().all(|&pad| pad >= 0), "a padding is negative")?;
    let padded = |(&size, pad): (&i64, &[i64])| geometry::sum([size, pad[0], pad[1]]);
    Ok(dims.iter().zip(pads.chunks(2)).map(padded).collect())
}

fn transpose_dims(op: &Inference) -> Inferred<Dims> {
    let order = op["perm"].integers()?;
    geometry::permute(&op["x"].ranked(order.len())?, &order)
        .or_clash("perm is no order of the axes")
}

fn transpose(op: &Operation) -> Attempt<Tensor> {
    let (input, order) = (&op["x"], op.vector("perm")?);
    let axes = Vec::from_iter(0..input.dims().len());
    let axes = geometry::permute(&axes, &order).or_decline(REJECTED)?;
    if input.dtype() == DType::STRING {
        let whole = Walk::whole(input)?.axes;
        let walk = Walk { start: 0, axes: axes.iter().map(|&axis| whole[axis]).collect() };
        return op.take(input, &walk, &Vec::from_iter(walk.axes.iter().map(|&(len, _)| len)));
    }
    let is_abridged = input.stored_len() < input.len() && !input.is_splat();
    if is_abridged && input.byte_len() > limits::GROWN_CONSTANT_BYTES {
        return Err(Declined::because("its operand is stored as a few elements, and would grow"));
    }
    Ok(input.transposed(&axes)?)
}

fn reverse_dims(op: &Inference) -> Inferred<Dims> {
    let (dims, axes) = (op["tensor"].dims()?, op["axis"].integers().unwrap_or_default());
    geometry::distinct_axis_mask(&axes, dims.len())
        .or_clash("an axis is repeated or out of range")?;
    Ok(dims.to_vec())
}

fn reverse(op: &Operation) -> Attempt<Tensor> {
    let (input, axes) = (&op["tensor"], op.vector("axis")?);
    let (dims, mut walk) = (input.dims(), Walk::whole(input)?);
    let mask = geometry::distinct_axis_mask(&axes, dims.len()).or_decline(REJECTED)?;
    for axis in (0..dims.len()).filter(|&axis| mask[axis]) {
        walk.narrow(axis, dims[axis] - 1, -1, dims[axis]);
    }
    op.take(input, &walk, dims)
}
