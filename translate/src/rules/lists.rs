//! Lists of tensors, as their items stacked along a first axis.
//!
//! A list is often reserved before the shape of its items is known. It is then *unset*, and becomes
//! zeros of the right shape when its first item is set.

use graphfrost_base::Result;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Size, Value};

use super::Translation::{self, One};
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("TensorListReserve", |b, op| {
        let list = op.size(b, "num_elements").map(|len| b.unset_list(len))?;
        match declared_item(b, op)? {
            Some(item) => zeros(b, op, list, &item),
            None => Ok(list),
        }
    }),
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
        b.size_tensor(graphfrost_ir::DType::INT32, true, &[len])
    }),
    One("TensorListSetItem", set_item),
];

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
    Ok(Some(sizes).filter(|sizes| sizes.iter().all(|&size| b.is_natural(size))))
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
    let (index, item) = (b.reshape(op["index"], &[Known(1)])?, b.expand(op["item"], 0)?);
    let needed = if op.flag("resize_if_index_out_of_bounds") { Some(needed) } else { None };
    set_items(b, list(b, op)?, index, item, needed)
}

/// The list with a row of `items` at each of `indices`, once it has grown to any length that is `needed`.
pub fn set_items(
    b: &mut Builder,
    mut list: Value,
    indices: Value,
    items: Value,
    needed: Option<Size>,
) -> Result<Value> {
    if b.is_unset_list(list) {
        list = b.filled(b.dtype(items), 0.0, &[&b.sizes(list), &b.sizes(items)[1..]].concat())?;
    }
    if let Some(needed) = needed {
        let (mut margins, lacking) =
            (vec![[Known(0); 2]; b.rank(list)], b.minus(needed, b.sizes(list)[0]));
        margins[0][1] = b.larger(lacking, 0);
        list = b.pad_with(list, &margins, 0.0)?;
    }
    b.expand(indices, 1).and_then(|places| b.scatter_nd(list, places, items, None))
}
