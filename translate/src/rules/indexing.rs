//! Ops that choose or place elements by index, and ops that search for indices.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Combine, Unary, Value};

use super::Translation::{self, Many, One};
use super::reductions::without_nan;
use crate::node::{TfNode, axis, require};

pub const RULES: &[Translation] = &[
    One("Gather", |b, op| {
        op.ignore(&["validate_indices"]);
        b.gather(op["params"], op["indices"], axis(0, b.rank(op["params"]))?)
    }),
    One("GatherV2", gather),
    One("GatherNd", |b, op| b.gather_nd(op["params"], op["indices"], 0)),
    One("ScatterNd", |b, op| {
        let zeros =
            b.elements(op["shape"]).and_then(|it| b.filled(b.dtype(op["updates"]), 0.0, &it))?;
        scatter(b, op, zeros, op["updates"], Some(Combine::Sum))
    }),
    One("TensorScatterUpdate", |b, op| scatter(b, op, op["tensor"], op["updates"], None)),
    One("TensorScatterAdd", |b, op| {
        scatter(b, op, op["tensor"], op["updates"], Some(Combine::Sum))
    }),
    One("TensorScatterMax", |b, op| {
        scatter(b, op, op["tensor"], op["updates"], Some(Combine::Max))
    }),
    One("TensorScatterMin", |b, op| {
        scatter(b, op, op["tensor"], op["updates"], Some(Combine::Min))
    }),
    One("TensorScatterSub", |b, op| {
        let opposites = b.unary(Unary::Neg, op["updates"])?;
        scatter(b, op, op["tensor"], opposites, Some(Combine::Sum))
    }),
    One("SparseToDense", sparse_to_dense),
    One("InvertPermutation", |b, op| {
        require(b.rank(op["x"]) == 1, "it needs a vector")?;
        let (places, numbers) = (b.insert_axis(op["x"], 1)?, b.iota(b.sizes(op["x"])[0]));
        b.cast(numbers, b.dtype(op["x"])).and_then(|it| b.scatter_nd(op["x"], places, it, None))
    }),
    One("Where", |b, op| b.nonzero(op["input"])),
    Many("Unique UniqueWithCounts", |b, op| {
        let mut results = unique(b, op["x"])?;
        for counted in &mut results[1..] {
            *counted = b.cast(*counted, op.dtype("out_idx")?)?;
        }
        Ok(results)
    }),
    One("Bucketize", bucketize),
    One("LowerBound UpperBound", search_sorted),
];

/// Each NaN is distinct from every element. The runtime would take it for equal to any, so floats
/// are first given integer keys.
fn unique(b: &mut Builder, x: Value) -> Result<Vec<Value>> {
    if !b.dtype(x).is_float() {
        return b.unique(x);
    }
    let is_nan = b.unary(Unary::IsNan, x)?;
    let numbers = b.select(is_nan, 0.0, x).and_then(|without| b.unique(without))?[1];
    let len = b.sizes(x)[0];
    let places = b.iota(len);
    let keys = b.sub(-1.0, places).and_then(|own| b.select(is_nan, own, numbers))?;
    let mut results = b.unique(keys)?;

    let (unseen, places) =
        (b.size_tensor(DType::INT32, true, &[len])?, b.cast(places, DType::INT32)?);
    let (unseen, slots) =
        (b.broadcast(unseen, &b.sizes(results[0]))?, b.insert_axis(results[1], 1)?);
    let first_places = b.scatter_nd(unseen, slots, places, Some(Combine::Min))?;
    results[0] = b.gather(x, first_places, 0)?;
    Ok(results)
}

fn gather(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (x, indices, mut batch_axes) = (op["params"], op["indices"], op.int("batch_dims")?);
    if batch_axes < 0 {
        batch_axes += b.rank(indices) as i64;
    }
    let axis = op.axis(b, "axis", x)?;
    require(
        (0..=axis.min(b.rank(indices)) as i64).contains(&batch_axes),
        "its batch does not fit",
    )?;
    gather_in_batches(b, x, indices, axis, batch_axes as usize)
}

pub fn gather_in_batches(
    b: &mut Builder,
    x: Value,
    indices: Value,
    axis: usize,
    batch_axes: usize,
) -> Result<Value> {
    if batch_axes == 0 {
        return b.gather(x, indices, axis);
    }
    // The axis moves to just after the batch's, and what is gathered moves back to its place.
    let (between, picked) = (axis - batch_axes, b.rank(indices) - batch_axes);
    let order = (0..batch_axes).chain([axis]).chain(batch_axes..axis).chain(axis + 1..b.rank(x));
    let (x, indices) =
        (b.transpose(x, &Vec::from_iter(order))?, b.insert_axis(indices, b.rank(indices))?);
    let (gathered, rest) = (b.gather_nd(x, indices, batch_axes)?, batch_axes + picked);
    let back = (0..batch_axes).chain(rest..rest + between).chain(batch_axes..rest);
    b.transpose(gathered, &Vec::from_iter(back.chain(rest + between..b.rank(gathered))))
}

fn scatter(
    b: &mut Builder,
    op: &TfNode,
    x: Value,
    updates: Value,
    combine: Option<Combine>,
) -> Result<Value> {
    require(b.rank(op["indices"]) >= 2, "its indices are no rows")?;
    let updates = match combine {
        Some(Combine::Max) => without_nan(b, updates, f64::NEG_INFINITY)?,
        Some(Combine::Min) => without_nan(b, updates, f64::INFINITY)?,
        _ => updates,
    };
    b.scatter_nd(x, op["indices"], updates, combine)
}

fn sparse_to_dense(b: &mut Builder, op: &TfNode) -> Result<Value> {
    op.ignore(&["validate_indices"]);
    let (sizes, indices) =
        (b.elements(op["output_shape"])?, b.append_axes(op["sparse_indices"], 2)?);
    let count = b.sizes(indices)[0];
    let indices = b.reshape(indices, &[count, Known(sizes.len() as i64)])?;
    let (dense, values) =
        (b.broadcast(op["default_value"], &sizes)?, b.broadcast(op["sparse_values"], &[count])?);
    b.scatter_nd(dense, indices, values, None)
}

/// How many of the flags along the last axis are set.
fn count(b: &mut Builder, flags: Value, dtype: DType) -> Result<Value> {
    b.cast(flags, dtype).and_then(|ones| b.reduce(Combine::Sum, ones, &[b.rank(ones) - 1], false))
}

/// A NaN is below no boundary, and so falls in the last bucket.
fn bucketize(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let boundaries = op.attr("boundaries")?.as_list().unwrap_or_default().f;
    let dtype = if b.dtype(op["input"]) == DType::DOUBLE { DType::DOUBLE } else { DType::FLOAT };
    let boundaries = b.constant(Tensor::vector(&boundaries)).and_then(|it| b.cast(it, dtype))?;
    let x = b.cast(op["input"], dtype).and_then(|x| b.insert_axis(x, b.rank(x)))?;
    let is_passed = b.less(x, boundaries).and_then(|is_below| b.not(is_below))?;
    count(b, is_passed, DType::INT32)
}

fn search_sorted(b: &mut Builder, op: &TfNode) -> Result<Value> {
    require(b.rank(op["sorted_inputs"]) == 2 && b.rank(op["values"]) == 2, "it needs matrices")?;
    let (sorted, values) =
        (b.insert_axis(op["sorted_inputs"], 1)?, b.insert_axis(op["values"], 2)?);
    let is_passed = if op.op() == "LowerBound" {
        b.less(sorted, values)?
    } else {
        b.less(values, sorted).and_then(|is_below| b.not(is_below))?
    };
    count(b, is_passed, op.dtype("out_type")?)
}
