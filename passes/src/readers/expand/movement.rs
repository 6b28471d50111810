//! Expansions of the ops that only move elements about.

use graphfrost_ir::{Attr, Builder, DType, NodeId, Tensor, ValueId};
use graphfrost_ops::{Attempt, Declined, OrDecline, decline_unless, geometry};

use super::finish;
use super::formula::float_type;
use crate::rewriter::{Rewriter, require_expressible};

pub fn reshape(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let dims = rewriter.expressible_dims(rewriter.func.result(node, 0))?;
    let shape = rewriter.sizes(node, dims);
    finish(rewriter, node, "Reshape", &[x, shape])
}

pub fn slice(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    if rewriter.facts[rewriter.operand(node, "begin")].constant().is_some() {
        constant_slice(rewriter, node, x)
    } else {
        computed_row(rewriter, node, x)
    }
}

/// `x[i]` is a gather, once a negative `i` is counted from the end.
fn computed_row(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let (begin, op) = (rewriter.operand(node, "begin"), rewriter.view(node));
    let masks = ["shrink_axis_mask", "begin_mask", "ellipsis_mask", "new_axis_mask"];
    let is_row = masks.map(|mask| op.int(mask).unwrap_or_default()) == [1, 0, 0, 0]
        && rewriter.dims(begin)? == [1]
        && rewriter.func.ty(begin).dtype == Some(DType::INT32);
    decline_unless(is_row, "its bounds are computed")?;
    let (zero, scalar) = (rewriter.constant(node, Tensor::scalar(0)), rewriter.sizes(node, &[]));
    let (index, shape) =
        (rewriter.op(node, "Reshape", &[begin, scalar]), rewriter.op(node, "Shape", &[x]));
    let rows = rewriter.op(node, "GatherV2", &[shape, zero, zero]);
    let index = rewriter.op(node, "FloorMod", &[index, rows]);
    finish(rewriter, node, "GatherV2", &[x, index, zero])
}

fn constant_slice(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let op = rewriter.view(node);
    let [begin, end, strides] =
        [op["begin"], op["end"], op["strides"]].map(|it| rewriter.integers(it));
    let [begin, end] = [begin?, end?].map(|bounds| Vec::from_iter(bounds.into_iter().map(Some)));
    let (strides, dims) = (strides?, rewriter.dims(x)?);
    // With any size at all in place of an unknown one, only a whole axis keeps that size.
    const ANY: i64 = 1 << 40;
    let sized: Vec<_> = dims.iter().map(|&size| if size < 0 { ANY } else { size }).collect();
    let bounds = geometry::Bounds { begin: &begin, end: &end, strides: &strides };
    let (runs, _) = geometry::strided_slice(&sized, bounds, &op).or_no_match()?;
    let size = |(run, &size): (&geometry::AxisSlice, &i64)| match size {
        _ if run.step < 1 => None,
        ..0 => (run.len == ANY).then_some(-1),
        _ => Some(run.len),
    };
    let sizes = runs.iter().zip(dims).map(size).collect::<Option<Vec<_>>>();
    let sizes =
        sizes.or_decline("it goes backwards, or takes a part of an axis of unknown size")?;
    let result = rewriter.dims(rewriter.func.result(node, 0))?;
    if result != sizes {
        require_expressible(result)?;
    }
    let starts: Vec<_> = runs.iter().map(|run| if run.len == 0 { 0 } else { run.start }).collect();
    let sliced = if runs.iter().all(|run| run.step == 1) {
        let operands = [x, rewriter.sizes(node, &starts), rewriter.sizes(node, &sizes)];
        if result == sizes {
            return finish(rewriter, node, "Slice", &operands);
        }
        rewriter.op(node, "Slice", &operands)
    } else {
        plain_strided_slice(rewriter, node, x, &runs, &sizes)?
    };
    if result == sizes {
        finish(rewriter, node, "Identity", &[sliced])
    } else {
        reshape(rewriter, node, sliced)
    }
}

/// A `StridedSlice` that spells out every axis, and masks only the ends that are unknown.
fn plain_strided_slice(
    rewriter: &mut Rewriter,
    node: NodeId,
    x: ValueId,
    runs: &[geometry::AxisSlice],
    sizes: &[i64],
) -> Attempt<ValueId> {
    if sizes.contains(&0) || sizes.len() > 31 {
        return Err(Declined::NoMatch);
    }
    let end = |(run, &size): (&geometry::AxisSlice, &i64)| {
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
        return Err(Declined::NoMatch);
    }
    let [begin, end, strides] = bounds.map(|bounds| rewriter.sizes(node, &bounds));
    let sliced = rewriter.op(node, "StridedSlice", &[x, begin, end, strides]);
    let slice = rewriter.func.producer(sliced);
    rewriter.func[slice].attrs.set("end_mask", Attr::int(open));
    Ok(sliced)
}

/// Keras 3 upsamples an image by tiling a new axis after its height, and one after its width.
pub fn upsample(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let multiples = rewriter.integers(rewriter.operand(node, "multiples"))?;
    let (image, [down, across]) = match (rewriter.dims(x)?, &multiples[..]) {
        (&[n, h @ (1..), 1, w @ (1..), c], &[1, 1, times, 1, 1]) => ([n, h, w, c], [times, 1]),
        (&[n, h @ (1..), w @ (1..), 1, c], &[1, 1, 1, times, 1]) => ([n, h, w, c], [1, times]),
        _ => return Err(Declined::NoMatch),
    };
    // The resize finds each source pixel in float32.
    let size = [image[1].saturating_mul(down), image[2].saturating_mul(across)];
    let is_exact = size.iter().all(|size| (1..1 << 16).contains(size));
    let is_float32 = float_type(rewriter, node)? == DType::FLOAT;
    decline_unless(is_exact && is_float32, "no resize of float32 does the same")?;
    require_expressible(&image)?;
    let (shape, size) = (rewriter.sizes(node, &image), rewriter.sizes(node, &size));
    let image = rewriter.op(node, "Reshape", &[x, shape]);
    let centred = [("half_pixel_centers", Attr::bool(true))];
    let resized =
        Builder::before(rewriter.func, node).op("ResizeNearestNeighbor", &[image, size], &centred);
    reshape(rewriter, node, resized)
}

pub fn split(rewriter: &mut Rewriter, node: NodeId, _: ValueId) -> Attempt<()> {
    let (x, axis) = (rewriter.operand(node, "value"), rewriter.operand(node, "split_dim"));
    // `x` may be the new slice of an earlier split, of which no shape is known yet.
    let rank = rewriter.dims(*rewriter.func.results(node).first().or_no_match()?)?.len();
    let axis = rewriter.axis(axis, rank)?;
    let parts = rewriter
        .func
        .results(node)
        .iter()
        .map(|&part| rewriter.dims(part)?.get(axis).copied().or_no_match());
    let lens = parts.collect::<Attempt<Vec<_>>>()?;
    cut(rewriter, node, x, (axis, rank), &lens, None)
}

pub fn unpack(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let part = rewriter.expressible_dims(*rewriter.func.results(node).first().or_no_match()?)?;
    let rank = part.len() + 1;
    let axis = rewriter
        .view(node)
        .int("axis")
        .and_then(|axis| geometry::axis(axis, rank))
        .or_no_match()?;
    cut(rewriter, node, x, (axis, rank), &vec![1; rewriter.func.results(node).len()], Some(part))
}

/// Replaces each result of `node` by the next slice of `x`, which is given the dimensions `part`.
fn cut(
    rewriter: &mut Rewriter,
    node: NodeId,
    x: ValueId,
    (axis, rank): (usize, usize),
    lens: &[i64],
    part: Option<&[i64]>,
) -> Attempt<()> {
    let func = &*rewriter.func;
    decline_unless(!lens.contains(&-1), "the size of a part is not known")?;
    decline_unless(!func.has_control_edges(node), "it has control edges")?;
    let (mut starts, mut sizes) = (vec![0; rank], vec![-1; rank]);
    for (result, &len) in func.results(node).to_vec().into_iter().zip(lens) {
        sizes[axis] = len;
        let operands = [x, rewriter.sizes(node, &starts), rewriter.sizes(node, &sizes)];
        let mut slice = rewriter.op(node, "Slice", &operands);
        if let Some(dims) = part {
            let shape = rewriter.sizes(node, dims);
            slice = rewriter.op(node, "Reshape", &[slice, shape]);
        }
        rewriter.func.replace_all_uses(result, slice);
        starts[axis] = starts[axis].saturating_add(len);
    }
    rewriter.rewire(node, |func| func.remove_node(node));
    Ok(())
}

pub fn concat(rewriter: &mut Rewriter, node: NodeId, axis: ValueId) -> Attempt<()> {
    let operands = [rewriter.view(node).list("values"), &[axis]].concat();
    finish(rewriter, node, "ConcatV2", &operands)
}

/// Only floats are joined: integers are packed into shapes, and a shape must stay recognisable.
pub fn pack(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    float_type(rewriter, node)?;
    let axis = rewriter.view(node).int("axis").or_no_match()?;
    let part = geometry::insert(rewriter.dims(x)?, axis, 1).or_no_match()?;
    require_expressible(&part)?;
    let (shape, parts) = (rewriter.sizes(node, &part), rewriter.func.operands(node).to_vec());
    if let [only] = parts[..] {
        return finish(rewriter, node, "Reshape", &[only, shape]);
    }
    let mut operands: Vec<_> =
        parts.into_iter().map(|part| rewriter.op(node, "Reshape", &[part, shape])).collect();
    operands.push(rewriter.constant(node, Tensor::scalar(axis as i32)));
    finish(rewriter, node, "ConcatV2", &operands)
}

/// `ScatterNd` sums the updates that share an index, which only an adding scatter is sure to do.
pub fn scatter(rewriter: &mut Rewriter, node: NodeId, indices: ValueId) -> Attempt<()> {
    let (updates, shape) = (rewriter.operand(node, "updates"), rewriter.operand(node, "shape"));
    let dtype =
        rewriter.func.ty(updates).dtype.filter(|dtype| dtype.is_float() || dtype.is_integer());
    let (dtype, width) = dtype.zip(dtype.and_then(DType::width)).or_no_match()?;
    let zero = rewriter.constant(node, Tensor::from_bytes(dtype, &[], vec![0; width])?);
    let zeros = rewriter.op(node, "Fill", &[shape, zero]);
    finish(rewriter, node, "TensorScatterAdd", &[zeros, indices, updates])
}
