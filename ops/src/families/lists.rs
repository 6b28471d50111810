//! Lists of tensors, as recurrent layers use them: `TensorList`, and TensorFlow 1's `TensorArray`.
//!
//! An item that was never set reads as zeros, shaped as is asked for or else as the other items are.
//! An array's scalar flow, which orders its reads after its writes, carries the facts of its items.

use graphfrost_ir::Shape;

use crate::Row;
use crate::Trait::{MakesNewResource, WritesArray};
use crate::infer::{Fact, GAP, Inference, Inferred, OrStop, Stop, at_least};

pub const ROWS: &[Row] = &[
    Row::of("TensorListReserve").facts(|op| {
        let items = Some(op["element_shape"].as_shape()).filter(Shape::is_static);
        Ok(vec![Fact::list(op["num_elements"].integer().unwrap_or(-1), items)])
    }),
    Row::of("TensorListFromTensor").ranks(&[("tensor", at_least(1))]).facts(|op| {
        let dims = op["tensor"].dims()?;
        Ok(vec![Fact::list(dims[0], Some(Shape::of(dims[1..].iter().copied())))])
    }),
    Row::of("TensorListSetItem").facts(|op| {
        let list = op["input_handle"];
        let len = if op.flag("resize_if_index_out_of_bounds") { -1 } else { list.as_list().0 };
        Ok(vec![with_item(list, len, &op["item"].shape)])
    }),
    Row::of("TensorListGetItem").facts(|op| Ok(vec![Fact::shaped(item_shape(op)?)])),
    Row::of("TensorListStack").facts(|op| {
        let len = op["input_handle"].as_list().0.max(op.int("num_elements").known()?);
        stacked(len, &item_shape(op)?)
    }),
    Row::of("TensorArrayV3").with(&[MakesNewResource]).facts(|op| {
        Ok(vec![Fact::UNKNOWN, Fact::list(-1, op.shape("element_shape").filter(Shape::is_static))])
    }),
    Row::of("TensorArraySplitV3").with(&[WritesArray]),
    Row::of("TensorArrayWriteV3")
        .with(&[WritesArray])
        .facts(|op| Ok(vec![with_item(op["flow_in"], -1, &op["value"].shape)])),
    Row::of("TensorArrayScatterV3").with(&[WritesArray]).facts(|op| {
        let each = op["value"].shape.dims().and_then(|dims| dims.get(1..));
        let item = each.map_or(Shape::UNKNOWN, |dims| Shape::of(dims.iter().copied()));
        Ok(vec![with_item(op["flow_in"], -1, &item)])
    }),
    Row::of("TensorArrayReadV3")
        .facts(|op| Ok(vec![Fact::shaped(op["flow_in"].as_list().1.known()?)])),
    Row::of("TensorArrayGatherV3").facts(|op| {
        let items = op["flow_in"].as_list().1.known()?;
        stacked(op["indices"].ranked(1)?[0], &items)
    }),
    Row::of("Stack StackV2 TensorArray TensorArrayV2").with(&[MakesNewResource]),
];

/// A list of `len` items: those of `list`, and one more of the shape `item`.
fn with_item(list: &Fact, len: i64, item: &Shape) -> Fact {
    Fact::list(len, Some(list.as_list().1.map_or(item.clone(), |items| items.join(item))))
}

fn stacked(len: i64, items: &Shape) -> Inferred<Vec<Fact>> {
    Ok(vec![Fact::shaped(Shape::of([&[len], items.dims().known()?].concat()))])
}

/// The shape of the items that an op reads from a `TensorList`.
fn item_shape(op: &Inference) -> Inferred<Shape> {
    let (asked, items) = (op["element_shape"], op["input_handle"].as_list().1.unwrap_or_default());
    let sizes = match asked.shape.rank() {
        // A scalar asks for nothing.
        Some(0) => return Ok(items),
        Some(1) => asked.with_gaps().known()?,
        _ => return Err(Stop::Unknown),
    };
    let agreed = asked.as_shape().refine(&items).known()?;
    // A size that is asked for at run time is that of an item that was never set.
    let dims = agreed.dims().known()?.iter().zip(sizes);
    Ok(Shape::of(dims.map(|(&size, asked)| if asked == GAP { -1 } else { size })))
}
