//! Expansions of the ops that only move elements about.

use graphfrost_ir::{Attr, Builder, DType, NodeId, Tensor, ValueId};

use super::finish;
use super::formula::float_type;
use crate::optimize::body::{Body, is_expressible};
use crate::shapes::geometry;

pub fn reshape(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let dims = body.dims(body.func.result(node, 0)).filter(|dims| is_expressible(dims))?;
    let shape = body.sizes(node, dims);
    finish(body, node, "Reshape", &[x, shape])
}

pub fn slice(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    constant_slice(body, node, x).or_else(|| computed_row(body, node, x))
}

/// `x[i]` is a gather, once a negative `i` is counted from the end.
fn computed_row(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let (begin, attrs) = (body.func.operand(node, 1), &body.func[node].attrs);
    let masks = ["shrink_axis_mask", "begin_mask", "ellipsis_mask", "new_axis_mask"];
    let is_row = masks.map(|mask| attrs.int(mask).unwrap_or(0)) == [1, 0, 0, 0]
        && body.dims(begin)? == [1]
        && body.func.ty(begin).dtype == Some(DType::INT32);
    if !is_row || body.integers(begin).is_some() {
        return None;
    }
    let (zero, scalar) = (body.constant(node, Tensor::scalar(0)), body.sizes(node, &[]));
    let (index, shape) = (body.op(node, "Reshape", &[begin, scalar]), body.op(node, "Shape", &[x]));
    let rows = body.op(node, "GatherV2", &[shape, zero, zero]);
    let index = body.op(node, "FloorMod", &[index, rows]);
    finish(body, node, "GatherV2", &[x, index, zero])
}

fn constant_slice(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let [begin, end, strides] =
        [1, 2, 3].map(|index| body.integers(body.func.operand(node, index)));
    let [begin, end] = [begin?, end?].map(|bounds| Vec::from_iter(bounds.into_iter().map(Some)));
    let (strides, dims, attrs) = (strides?, body.dims(x)?, &body.func[node].attrs);
    // With any size at all in place of an unknown one, only a whole axis keeps that size.
    const ANY: i64 = 1 << 40;
    let sized: Vec<_> = dims.iter().map(|&size| if size < 0 { ANY } else { size }).collect();
    let bounds = geometry::Bounds { begin: &begin, end: &end, strides: &strides };
    let (runs, _) = geometry::strided_slice(&sized, bounds, attrs)?;
    let size = |(run, &size): (&geometry::Run, &i64)| match size {
        _ if run.step < 1 => None,
        ..0 => (run.len == ANY).then_some(-1),
        _ => Some(run.len),
    };
    let sizes = runs.iter().zip(dims).map(size).collect::<Option<Vec<_>>>()?;
    let result = body
        .dims(body.func.result(node, 0))
        .filter(|&dims| dims == sizes || is_expressible(dims))?;
    let starts: Vec<_> = runs.iter().map(|run| if run.len == 0 { 0 } else { run.start }).collect();
    let sliced = if runs.iter().all(|run| run.step == 1) {
        let operands = [x, body.sizes(node, &starts), body.sizes(node, &sizes)];
        if result == sizes {
            return finish(body, node, "Slice", &operands);
        }
        body.op(node, "Slice", &operands)
    } else {
        plain_strided_slice(body, node, x, &runs, &sizes)?
    };
    if result == sizes {
        finish(body, node, "Identity", &[sliced])
    } else {
        reshape(body, node, sliced)
    }
}

/// A `StridedSlice` that spells out every axis, and masks only the ends that are unknown.
fn plain_strided_slice(
    body: &mut Body,
    node: NodeId,
    x: ValueId,
    runs: &[geometry::Run],
    sizes: &[i64],
) -> Option<ValueId> {
    if sizes.contains(&0) || sizes.len() > 31 {
        return None;
    }
    let end = |(run, &size): (&geometry::Run, &i64)| {
        if size < 0 { 0 } else { run.start + (size - 1) * run.step + 1 }
    };
    let open = sizes.iter().rev().fold(0, |mask, &size| mask << 1 | i64::from(size < 0));
    let bounds: [Vec<_>; 3] = [
        runs.iter().map(|run| run.start).collect(),
        runs.iter().zip(sizes).map(end).collect(),
        runs.iter().map(|run| if run.len > 1 { run.step } else { 1 }).collect(),
    ];
    // The three must have one type, and so must all fit `int32`.
    if bounds.iter().flatten().any(|&bound| i32::try_from(bound).is_err()) {
        return None;
    }
    let [begin, end, strides] = bounds.map(|bounds| body.sizes(node, &bounds));
    let sliced = body.op(node, "StridedSlice", &[x, begin, end, strides]);
    let slice = body.func.producer(sliced);
    body.func[slice].attrs.set("end_mask", Attr::int(open));
    Some(sliced)
}

/// Keras 3 upsamples an image by tiling a new axis after its height, and one after its width.
pub fn upsample(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let multiples = body.integers(body.func.operand(node, 1))?;
    let (image, [down, across]) = match (body.dims(x)?, &multiples[..]) {
        (&[n, h @ (1..), 1, w @ (1..), c], &[1, 1, times, 1, 1]) => ([n, h, w, c], [times, 1]),
        (&[n, h @ (1..), w @ (1..), 1, c], &[1, 1, 1, times, 1]) => ([n, h, w, c], [1, times]),
        _ => return None,
    };
    // The resize finds each source pixel in float32.
    let size = [image[1].checked_mul(down)?, image[2].checked_mul(across)?];
    let is_exact = size.iter().all(|size| (1..1 << 16).contains(size));
    (is_exact && is_expressible(&image) && float_type(body, node)? == DType::FLOAT).then_some(())?;
    let (shape, size) = (body.sizes(node, &image), body.sizes(node, &size));
    let image = body.op(node, "Reshape", &[x, shape]);
    let centred = [("half_pixel_centers", Attr::bool(true))];
    let resized =
        Builder::before(body.func, node).op("ResizeNearestNeighbor", &[image, size], &centred);
    reshape(body, node, resized)
}

pub fn split(body: &mut Body, node: NodeId, _: ValueId) -> Option<()> {
    let (x, axis) = match *body.func.operands(node) {
        [axis, x] | [x, _, axis] => (x, axis),
        _ => return None,
    };
    // `x` may be the new slice of an earlier split, of which no shape is known yet.
    let rank = body.dims(*body.func.results(node).first()?)?.len();
    let axis = geometry::axis(*body.integers(axis)?.first()?, rank)?;
    let parts = body.func.results(node).iter().map(|&part| body.dims(part)?.get(axis).copied());
    let lens = parts.collect::<Option<Vec<_>>>()?;
    cut(body, node, x, (axis, rank), &lens, None)
}

pub fn unpack(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let part = body.dims(*body.func.results(node).first()?).filter(|dims| is_expressible(dims))?;
    let rank = part.len() + 1;
    let axis = geometry::axis(body.func[node].attrs.int("axis").unwrap_or(0), rank)?;
    cut(body, node, x, (axis, rank), &vec![1; body.func.results(node).len()], Some(part))
}

/// Replaces each result of `node` by the next slice of `x`, which is given the dimensions `part`.
fn cut(
    body: &mut Body,
    node: NodeId,
    x: ValueId,
    (axis, rank): (usize, usize),
    lens: &[i64],
    part: Option<&[i64]>,
) -> Option<()> {
    let func = &*body.func;
    if lens.contains(&-1) || func.controls(node).len() + func.control_users(node).len() > 0 {
        return None;
    }
    let (mut starts, mut sizes) = (vec![0; rank], vec![-1; rank]);
    for (result, &len) in func.results(node).to_vec().into_iter().zip(lens) {
        sizes[axis] = len;
        let operands = [x, body.sizes(node, &starts), body.sizes(node, &sizes)];
        let mut slice = body.op(node, "Slice", &operands);
        if let Some(dims) = part {
            let shape = body.sizes(node, dims);
            slice = body.op(node, "Reshape", &[slice, shape]);
        }
        body.func.replace_all_uses(result, slice);
        starts[axis] = starts[axis].saturating_add(len);
    }
    body.rewire(node, |func| func.remove_node(node));
    Some(())
}

pub fn concat(body: &mut Body, node: NodeId, axis: ValueId) -> Option<()> {
    let operands = [&body.func.operands(node)[1..], &[axis]].concat();
    finish(body, node, "ConcatV2", &operands)
}

/// Only floats are joined: integers are packed into shapes, and a shape must stay recognisable.
pub fn pack(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    float_type(body, node)?;
    let axis = body.func[node].attrs.int("axis").unwrap_or(0);
    let part = geometry::insert(body.dims(x)?, axis, 1).filter(|dims| is_expressible(dims))?;
    let (shape, parts) = (body.sizes(node, &part), body.func.operands(node).to_vec());
    if let [only] = parts[..] {
        return finish(body, node, "Reshape", &[only, shape]);
    }
    let mut operands: Vec<_> =
        parts.into_iter().map(|part| body.op(node, "Reshape", &[part, shape])).collect();
    operands.push(body.constant(node, Tensor::scalar(axis as i32)));
    finish(body, node, "ConcatV2", &operands)
}

/// `ScatterNd` sums the updates that share an index, which only an adding scatter is sure to do.
pub fn scatter(body: &mut Body, node: NodeId, indices: ValueId) -> Option<()> {
    let (updates, shape) = (body.func.operand(node, 1), body.func.operand(node, 2));
    let dtype =
        body.func.ty(updates).dtype.filter(|dtype| dtype.is_float() || dtype.is_integer())?;
    let zero = body.constant(node, Tensor::from_bytes(dtype, &[], vec![0; dtype.width()?]).ok()?);
    let zeros = body.op(node, "Fill", &[shape, zero]);
    finish(body, node, "TensorScatterAdd", &[zeros, indices, updates])
}
