//! TensorFlow 1's `TensorArray`, as a [list](super::lists).
//!
//! Each op takes the *flow* that the last write gave, only to run after that write. Here the flow
//! is the list itself. The handle is a constant that says whether the array grows.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Combine, Size, Value};

use super::Translation::{self, Many, One};
use super::lists::set_items;
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    Many("TensorArrayV3", |b, op| {
        // These only make more uses of the array fail, or name it.
        op.ignore(&["clear_after_read", "identical_element_shapes", "tensor_array_name"]);
        let grows = b.constant(Tensor::scalar(op.flag("dynamic_size")))?;
        let list = op.size(b, "size").map(|len| b.unset_list(len))?;
        Ok(vec![grows, with_declared_items(b, op, list)?])
    }),
    One("TensorArrayWriteV3", |b, op| {
        let (index, item) = (b.reshape(op["index"], &[Known(1)])?, b.expand(op["value"], 0)?);
        write(b, op, index, item)
    }),
    One("TensorArrayScatterV3", |b, op| write(b, op, op["indices"], op["value"])),
    One("TensorArrayReadV3", |b, op| {
        let index = b.reshape(op["index"], &[])?;
        read(b, op["flow_in"], index)
    }),
    One("TensorArrayGatherV3", |b, op| {
        let items = with_declared_items(b, op, op["flow_in"])?;
        read(b, items, op["indices"])
    }),
    One("TensorArraySizeV3", |b, op| {
        let len = b.sizes(list(b, op["flow_in"])?)[0];
        b.size_tensor(DType::INT32, true, &[len])
    }),
];

fn list(b: &Builder, flow: Value) -> Result<Value> {
    require(b.rank(flow) > 0, "its flow comes from no op on the array")?;
    Ok(flow)
}

/// An unset list as zeros, if the op says what shape its items have.
fn with_declared_items(b: &mut Builder, op: &TfNode, list: Value) -> Result<Value> {
    let shape = op.attr("element_shape")?.as_shape().unwrap_or_default();
    match shape.dims().filter(|_| shape.is_static() && b.is_unset_list(list)) {
        Some(dims) => {
            let sizes =
                Vec::from_iter(b.sizes(list).into_iter().chain(dims.iter().copied().map(Known)));
            b.filled(op.dtype("dtype")?, 0.0, &sizes)
        }
        None => Ok(list),
    }
}

fn read(b: &mut Builder, flow: Value, indices: Value) -> Result<Value> {
    require(!b.is_unset_list(flow), "the shape of its items is not known")?;
    b.gather(list(b, flow)?, indices, 0)
}

fn write(b: &mut Builder, op: &TfNode, indices: Value, items: Value) -> Result<Value> {
    require(b.rank(indices) == 1 && b.rank(items) > 0, "it needs an item for each index")?;
    let stays =
        b.tensor(op["handle"]).map(Tensor::values::<bool>).transpose()? == Some(vec![false]);
    let mut needed = None;
    if !stays {
        let listed = b
            .cast(indices, DType::INT64)
            .and_then(|it| b.pad_with(it, &[[Known(1), Known(0)]], -1.0))?;
        let last = b.reduce(Combine::Max, listed, &[0], false)?;
        needed = Some(b.plus(Size::Dynamic(last), 1));
    }
    set_items(b, list(b, op["flow_in"])?, indices, items, needed)
}
