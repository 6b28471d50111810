//! Ops that measure a tensor, or give it another shape or order of axes.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;
use graphfrost_portable::Size::{Dynamic, Known};
use graphfrost_portable::{Builder, Size, Value};

use super::Translation::{self, Many, One};
use super::reductions::any;
use crate::node::{TfNode, axis, require};

pub const RULES: &[Translation] = &[
    One("Shape", |b, op| shape(b, op, op["input"])),
    Many("ShapeN", |b, op| op.list("input").iter().map(|&x| shape(b, op, x)).collect()),
    One("Size", |b, op| {
        let count = b.product(&b.sizes(op["input"]));
        b.size_tensor(op.dtype("out_type")?, true, &[count])
    }),
    One("Rank", |b, op| b.number(DType::INT32, b.rank(op["input"]) as f64)),
    One("BroadcastArgs", |b, op| {
        let shapes = [b.elements(op["s0"])?, b.elements(op["s1"])?];
        b.common_sizes(&shapes).and_then(|sizes| b.size_tensor(op.dtype("T")?, false, &sizes))
    }),
    Many("BroadcastGradientArgs", stretched_axes),
    One("Reshape", reshape),
    One("ExpandDims", |b, op| {
        let axis = axis(op.integer(b, "dim")?, b.rank(op["input"]) + 1)?;
        b.insert_axis(op["input"], axis)
    }),
    One("Squeeze", squeeze),
    One("Transpose", |b, op| {
        let order = op.integers(b, "perm")?.into_iter().map(|it| axis(it, b.rank(op["x"])));
        b.transpose(op["x"], &order.collect::<Result<Vec<_>>>()?)
    }),
    // The check goes, as assertions do. What it says of sizes stays.
    One("EnsureShape", |b, op| {
        let (mut sizes, shape) =
            (b.sizes(op["input"]), op.attr("shape")?.as_shape().unwrap_or_default());
        for (size, &declared) in sizes.iter_mut().zip(shape.dims().unwrap_or_default()) {
            if declared >= 0 {
                *size = b.agreed(*size, Known(declared))?;
            }
        }
        b.reshape(op["input"], &sizes)
    }),
    // It has no caller left to feed it.
    One("PlaceholderWithDefault", |_, op| {
        op.ignore(&["shape"]);
        Ok(op["input"])
    }),
];

fn shape(b: &mut Builder, op: &TfNode, x: Value) -> Result<Value> {
    b.size_tensor(op.dtype("out_type")?, false, &b.sizes(x))
}

/// The axes along which each operand of a broadcasting op is stretched, so that its gradient is
/// summed. TensorFlow names an axis of length 1 unless the two shapes are equal.
fn stretched_axes(b: &mut Builder, op: &TfNode) -> Result<Vec<Value>> {
    let mut shapes = [b.elements(op["s0"])?, b.elements(op["s1"])?];
    let (rank, dtype) = (shapes[0].len().max(shapes[1].len()), op.dtype("T")?);
    if shapes[0] == shapes[1] {
        return Ok(vec![b.size_tensor(dtype, false, &[])?; 2]);
    }
    let may_be_same = shapes[0].len() == shapes[1].len();
    for shape in &mut shapes {
        shape.splice(0..0, vec![Known(1); rank - shape.len()]);
    }
    let mut results = Vec::new();
    for own in &shapes {
        if shapes.iter().flatten().all(|size| size.known().is_some()) {
            let axes = (0..).zip(own).filter(|&(_, &size)| size == Known(1));
            results.push(b.size_tensor(
                dtype,
                false,
                &Vec::from_iter(axes.map(|it| Known(it.0))),
            )?);
            continue;
        }
        let mut is_named = b.size_vector(own).and_then(|own| b.equal(own, 1.0))?;
        if may_be_same {
            let [x, y] = [b.size_vector(&shapes[0])?, b.size_vector(&shapes[1])?];
            let differs = b.equal(x, y).and_then(|it| b.not(it)).and_then(|it| any(b, it))?;
            is_named = b.and(is_named, differs)?;
        }
        let axes = b.nonzero(is_named).and_then(|rows| b.flatten(rows))?;
        results.push(b.cast(axes, dtype)?);
    }
    Ok(results)
}

fn reshape(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (old, mut sizes) = (b.sizes(op["tensor"]), b.elements(op["shape"])?);
    if let Some(open) = sizes.iter().position(|&size| size == Known(-1)) {
        sizes.remove(open);
        let rest = rest(b, &old, &sizes)?;
        sizes.insert(open, rest);
        return b.reshape(op["tensor"], &sizes);
    }
    // A size that is computed may turn out to be -1.
    for (index, size) in sizes.clone().into_iter().enumerate() {
        if !b.is_natural(size) {
            let rest = rest(b, &old, &[&sizes[..index], &sizes[index + 1..]].concat())?;
            sizes[index] =
                Dynamic(b.less(size, 0.0).and_then(|is_open| b.select(is_open, rest, size))?);
        }
    }
    b.reshape(op["tensor"], &sizes)
}

/// The size that a tensor of `sizes` leaves beside `others`.
fn rest(b: &mut Builder, sizes: &[Size], others: &[Size]) -> Result<Size> {
    let (usual, count) = (b.quotient(sizes, others), b.product(others));
    // Sizes that follow from shapes cancel out, even if they are zero.
    if count != Known(0) && b.is_natural(count) {
        return Ok(usual);
    }
    // Of an empty tensor, TensorFlow counts only the axes that are not empty.
    let [sizes, others] =
        [sizes, others].map(|all| Vec::from_iter(all.iter().map(|&it| b.larger(it, 1))));
    let of_empty = b.quotient(&sizes, &others);
    if count == Known(0) {
        return Ok(of_empty);
    }
    Ok(Dynamic(b.equal(count, 0.0).and_then(|is_empty| b.select(is_empty, of_empty, usual))?))
}

fn squeeze(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (sizes, named) = (b.sizes(op["input"]), op.ints("squeeze_dims"));
    let mut gone = named.into_iter().map(|it| axis(it, sizes.len())).collect::<Result<Vec<_>>>()?;
    if gone.is_empty() {
        let dims = b.ty(op["input"]).dims();
        let dims =
            dims.ok_or_else(|| err!(Unsupported, "its rank depends on a size that is not known"))?;
        gone.extend((0..dims.len()).filter(|&axis| dims[axis] == 1));
    }
    require(
        gone.iter().all(|&axis| sizes[axis].known().is_none_or(|it| it == 1)),
        "an axis is too long",
    )?;
    let kept = (0..sizes.len()).filter(|axis| !gone.contains(axis)).map(|axis| sizes[axis]);
    b.reshape(op["input"], &Vec::from_iter(kept))
}
