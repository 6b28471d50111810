//! Ops that combine or rank the elements along axes.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::Size::Dynamic;
use graphfrost_portable::{Binary, Builder, Combine, Span, Unary, Value};

use super::Translation::{self, Many, One};
use crate::node::TfNode;

pub const RULES: &[Translation] = &[
    One("Sum", |b, op| {
        let is_computed = b.tensor(op["reduction_indices"]).is_none();
        if is_computed && op.flag("keep_dims") {
            return sum_along_computed_axes(b, op["input"], op["reduction_indices"]);
        }
        reduce(b, op, Combine::Sum, op["input"])
    }),
    One("Prod", |b, op| reduce(b, op, Combine::Product, op["input"])),
    One("Max", |b, op| extreme(b, op, Combine::Max)),
    One("Min", |b, op| extreme(b, op, Combine::Min)),
    One("Mean", |b, op| {
        let axes = op.axes(b, "reduction_indices", op["input"])?;
        b.mean(op["input"], &axes, op.flag("keep_dims"))
    }),
    One("Any", |b, op| count(b, op, op["input"]).and_then(|set| b.less(0.0, set))),
    One("All", |b, op| {
        let unset = b.not(op["input"]).and_then(|is_unset| count(b, op, is_unset))?;
        b.equal(unset, 0.0)
    }),
    One("ArgMax ArgMin", |b, op| {
        let axis = op.axis(b, "dimension", op["input"])?;
        let is_greatest = op.op() == "ArgMax";
        let x = without_nan(
            b,
            op["input"],
            if is_greatest { f64::NEG_INFINITY } else { f64::INFINITY },
        )?;
        let places = b.arg_extreme(x, axis, is_greatest);
        b.cast(places, op.dtype("output_type")?)
    }),
    One("Cumsum", |b, op| {
        let axis = op.axis(b, "axis", op["x"])?;
        Ok(b.cumulative_sum(op["x"], axis, op.flag("exclusive"), op.flag("reverse")))
    }),
    One("Cumprod", |b, op| {
        let axis = op.axis(b, "axis", op["x"])?;
        b.running_from(Binary::Mul, op["x"], axis, [op.flag("exclusive"), op.flag("reverse")])
    }),
    Many("TopKV2", |b, op| {
        // Any order will do if none is asked for.
        op.ignore(&["sorted"]);
        let top = op.size(b, "k").and_then(|k| b.top_k(op["input"], k))?;
        Ok(vec![top[0], b.cast(top[1], op.dtype("index_type")?)?])
    }),
];

fn reduce(b: &mut Builder, op: &TfNode, combine: Combine, x: Value) -> Result<Value> {
    let axes = op.axes(b, "reduction_indices", x)?;
    b.reduce(combine, x, &axes, op.flag("keep_dims"))
}

/// For the ops in which TensorFlow passes over a NaN: `x` with `worst` in the place of each.
pub fn without_nan(b: &mut Builder, x: Value, worst: f64) -> Result<Value> {
    if !b.dtype(x).is_float() {
        return Ok(x);
    }
    b.unary(Unary::IsNan, x).and_then(|is_nan| b.select(is_nan, worst, x))
}

/// Whether any of a vector of flags is set.
pub fn any(b: &mut Builder, flags: Value) -> Result<Value> {
    let count =
        b.cast(flags, DType::FLOAT).and_then(|it| b.reduce(Combine::Sum, it, &[0], false))?;
    b.less(0.0, count)
}

/// As in the gradient of a broadcast. Each axis is put after its sum, and one of the two is cut out.
fn sum_along_computed_axes(b: &mut Builder, mut x: Value, axes: Value) -> Result<Value> {
    let (axes, rank) = (b.flatten(axes)?, b.rank(x));
    for axis in 0..rank {
        let tests = [b.equal(axes, axis as f64)?, b.equal(axes, axis as f64 - rank as f64)?];
        let is_named = b.or(tests[0], tests[1]).and_then(|flags| any(b, flags))?;
        let (start, len) =
            (b.select(is_named, 0.0, 1.0)?, b.select(is_named, 1.0, b.sizes(x)[axis])?);
        let both =
            b.reduce(Combine::Sum, x, &[axis], true).and_then(|it| b.concat(&[it, x], axis))?;
        x = b.slice(both, &[Span::new(axis, Dynamic(start), Dynamic(len))])?;
    }
    Ok(x)
}

/// Only whether this is zero matters, so it need not be exact.
fn count(b: &mut Builder, op: &TfNode, flags: Value) -> Result<Value> {
    b.cast(flags, DType::FLOAT).and_then(|ones| reduce(b, op, Combine::Sum, ones))
}

/// A NaN wins. A sum of squares is NaN only if an element is.
fn extreme(b: &mut Builder, op: &TfNode, combine: Combine) -> Result<Value> {
    let x = op["input"];
    let extreme = reduce(b, op, combine, x)?;
    if !b.dtype(x).is_float() {
        return Ok(extreme);
    }
    let squares = b.mul(x, x).and_then(|squares| reduce(b, op, Combine::Sum, squares))?;
    b.unary(Unary::IsNan, squares).and_then(|has_nan| b.select(has_nan, squares, extreme))
}
