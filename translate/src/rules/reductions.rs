//! Ops that combine or rank the elements along axes.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::{Builder, Combine, Value};

use super::Translation::{self, Many, One};
use crate::node::TfNode;

pub const RULES: &[Translation] = &[
    One("Sum", |b, op| reduce(b, op, Combine::Sum, op["input"])),
    One("Prod", |b, op| reduce(b, op, Combine::Product, op["input"])),
    One("Max", |b, op| reduce(b, op, Combine::Max, op["input"])),
    One("Min", |b, op| reduce(b, op, Combine::Min, op["input"])),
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
        let places = b.arg_extreme(op["input"], axis, op.op() == "ArgMax");
        b.cast(places, op.dtype("output_type")?)
    }),
    One("Cumsum", |b, op| {
        let axis = op.axis(b, "axis", op["x"])?;
        Ok(b.cumulative_sum(op["x"], axis, op.flag("exclusive"), op.flag("reverse")))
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

fn count(b: &mut Builder, op: &TfNode, flags: Value) -> Result<Value> {
    b.cast(flags, DType::INT32).and_then(|ones| reduce(b, op, Combine::Sum, ones))
}
