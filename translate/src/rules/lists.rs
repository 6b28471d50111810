//! Lists of tensors, as their items stacked along a first axis.
//!
//! A list is often reserved before the shape of its items is known. It is then *unset*, and becomes
//! zeros of the right shape when its first item is set.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Size, Span, Value};

use super::Translation::{self, Many, One};
use super::segments;
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("TensorListReserve", |b, op| op.size(b, "num_elements").and_then(|it| reserve(b, op, it))),
    One("EmptyTensorList", |b, op| reserve(b, op, Known(0))),
    One("TensorListFromTensor", |b, op| {
        require(b.rank(op["tensor"]) > 0, "it needs at least a vector")?;
        Ok(op["tensor"])
    }),
    One("TensorListStack", |b, op| {
        op.ignore(&["num_elements"]);
        stacked(b, op)
    }),
    One("TensorListGetItem", |b, op| {
        let (items, index) = (stacked(b, op)?, b.reshape(op["index"], &[])?);
        b.gather(items, index, 0)
    }),
    One("TensorListGather", |b, op| stacked(b, op).and_then(|it| b.gather(it, op["indices"], 0))),
    One("TensorListLength", |b, op| {
        let len = b.sizes(list(b, op)?)[0];
        b.size_tensor(DType::INT32, true, &[len])
    }),
    One("TensorListSetItem", set_item),
    One("TensorListScatter", |b, op| scatter(b, op, None)),
    One("TensorListScatterV2", |b, op| {
        op.size(b, "num_elements").and_then(|it| scatter(b, op, Some(it)))
    }),
    One("TensorListScatterIntoExistingList", |b, op| {
        let (indices, items) = indexed_items(b, op)?;
        let needed = length_for(b, indices)?;
        set_items(b, list(b, op)?, indices, items, Some(needed))
    }),
    One("TensorListPushBack", |b, op| {
        let item = b.insert_axis(op["tensor"], 0)?;
        let list = shaped_like(b, list(b, op)?, item)?;
        b.concat(&[list, item], 0)
    }),
    Many("TensorListPopBack", |b, op| {
        let items = stacked(b, op)?;
        let sizes = b.sizes(items);
        let last = b.minus(sizes[0], 1);
        let (rest, index) = (b.larger(last, 0), b.size_value(last));
        Ok(vec![b.slice(items, &[Span::new(0, 0, rest)])?, b.gather(items, index, 0)?])
    }),
    One("TensorListResize", |b, op| {
        let (list, len) = (list(b, op)?, op.size(b, "size")?);
        if b.is_unset_list(list) {
            return Ok(b.unset_list(len));
        }
        let grown = grow(b, list, len)?;
        b.slice(grown, &[Span::new(0, 0, len)])
    }),
    Many("TensorListConcat", |b, op| {
        // It only says what the items must be like.
        op.ignore(&["element_shape"]);
        let items = list(b, op)?;
        require(!b.is_unset_list(items), "the shape of its items is not known")?;
        join(b, items)
    }),
    Many("TensorListConcatV2", |b, op| {
        let has_lengths = b.sizes(op["leading_dims"]) != [Known(0)];
        require(!has_lengths, "its leading_dims let its items differ in length")?;
        stacked(b, op).and_then(|items| join(b, items))
    }),
    One("TensorListSplit", |b, op| {
        let (lengths, sizes) = (b.elements(op["lengths"])?, b.sizes(op["tensor"]));
        require(!sizes.is_empty() && !lengths.is_empty(), "it needs a vector and its lengths")?;
        require(lengths.iter().all(|&it| it == lengths[0]), "its items may differ in length")?;
        b.reshape(op["tensor"], &[&[Known(lengths.len() as i64), lengths[0]], &sizes[1..]].concat())
    }),
];

fn reserve(b: &mut Builder, op: &TfNode, len: Size) -> Result<Value> {
    let list = b.unset_list(len);
    match declared_item(b, op)? {
        Some(item) => zeros(b, op, list, &item),
        None => Ok(list),
    }
}

fn list(b: &Builder, op: &TfNode) -> Result<Value> {
    require(b.rank(op["input_handle"]) > 0, "its list comes from outside the graph")?;
    Ok(op["input_handle"])
}

/// The operand `element_shape`, if it leaves no size open. A scalar leaves even the rank so.
fn declared_item(b: &mut Builder, op: &TfNode) -> Result<Option<Vec<Size>>> {
    if b.rank(op["element_shape"]) != 1 {
        return Ok(None);
    }
    let sizes = b.elements(op["element_shape"])?;
    if sizes.iter().all(|&size| b.is_natural(size)) { Ok(Some(sizes)) } else { Ok(None) }
}

fn zeros(b: &mut Builder, op: &TfNode, unset: Value, item: &[Size]) -> Result<Value> {
    b.filled(op.dtype("element_dtype")?, 0.0, &[&b.sizes(unset), item].concat())
}

fn stacked(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let list = list(b, op)?;
    if !b.is_unset_list(list) {
        return Ok(list);
    }
    let item = declared_item(b, op)?;
    require(item.is_some(), "the shape of its items is not known")?;
    zeros(b, op, list, &item.unwrap_or_default())
}

fn set_item(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let needed = op.size(b, "index").map(|index| b.plus(index, 1))?;
    let (index, item) = (b.reshape(op["index"], &[Known(1)])?, b.insert_axis(op["item"], 0)?);
    let needed = if op.flag("resize_if_index_out_of_bounds") { Some(needed) } else { None };
    set_items(b, list(b, op)?, index, item, needed)
}

fn indexed_items(b: &Builder, op: &TfNode) -> Result<(Value, Value)> {
    let (indices, items) = (op["indices"], op["tensor"]);
    require(b.rank(indices) == 1 && b.rank(items) > 0, "it needs an item for each index")?;
    Ok((indices, items))
}

/// Whether a vector is known to be 0, 1, 2, ...
fn counts_up(b: &mut Builder, indices: Value) -> Result<bool> {
    if let Some(known) = b.tensor(indices) {
        return Ok(known.integers()?.into_iter().zip(0..).all(|(index, place)| index == place));
    }
    let counting = b.iota(b.sizes(indices)[0]);
    Ok(b.cast(counting, b.dtype(indices))? == indices)
}

/// The length of the shortest list that has all of `indices`.
fn length_for(b: &mut Builder, indices: Value) -> Result<Size> {
    if counts_up(b, indices)? {
        return Ok(b.sizes(indices)[0]);
    }
    segments::length_for(b, indices)
}

/// A new list of `len` items. If that is missing or -1, the list ends at its last index.
fn scatter(b: &mut Builder, op: &TfNode, len: Option<Size>) -> Result<Value> {
    let (indices, items) = indexed_items(b, op)?;
    let len = match len {
        Some(len) if b.is_natural(len) => len,
        Some(len) => length_for(b, indices).map(|needed| b.larger(len, needed))?,
        None => length_for(b, indices)?,
    };
    if counts_up(b, indices)? {
        return grow(b, items, len);
    }
    let list = b.unset_list(len);
    set_items(b, list, indices, items, None)
}

/// The items joined along their first axis, and the length of each.
fn join(b: &mut Builder, items: Value) -> Result<Vec<Value>> {
    let sizes = b.sizes(items);
    require(sizes.len() > 1, "its items are scalars")?;
    let (total, each) = (b.times(sizes[0], sizes[1]), b.size_value(sizes[1]));
    let joined = b.reshape(items, &[&[total], &sizes[2..]].concat())?;
    Ok(vec![joined, b.broadcast(each, &sizes[..1])?])
}

/// The list itself or, if it is unset, zeros with the shape of the rows of `items`.
fn shaped_like(b: &mut Builder, list: Value, items: Value) -> Result<Value> {
    if !b.is_unset_list(list) {
        return Ok(list);
    }
    b.filled(b.dtype(items), 0.0, &[&b.sizes(list), &b.sizes(items)[1..]].concat())
}

/// The list with zeros added, if it is shorter than `len`.
fn grow(b: &mut Builder, list: Value, len: Size) -> Result<Value> {
    if len == b.sizes(list)[0] {
        return Ok(list);
    }
    b.pad_to(list, 0, len, 0.0)
}

/// The list with a row of `items` at each of `indices`, once it has grown to any length that is `needed`.
fn set_items(
    b: &mut Builder,
    list: Value,
    indices: Value,
    items: Value,
    needed: Option<Size>,
) -> Result<Value> {
    let mut list = shaped_like(b, list, items)?;
    if let Some(needed) = needed {
        list = grow(b, list, needed)?;
    }
    b.insert_axis(indices, 1).and_then(|places| b.scatter_nd(list, places, items, None))
}
