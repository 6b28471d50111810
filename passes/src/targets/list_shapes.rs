//! Tells the ops that reserve and stack a list the shape of the items that a loop puts in it, if that
//! is static.
//!
//! Takes either kind of body. Keras leaves the batch size of a recurrent layer's outputs open, and
//! TensorFlow Lite can only lower a list whose size it knows. Early releases of TensorFlow did not
//! record the shape of what an array gathers, without which OpenVINO cannot feed it to another.

use graphfrost_ir::calls::{self, CallKind};
use graphfrost_ir::{Attr, Function, NodeId, Shape, ValueId};

use crate::optimize::body::{Body, rewrite_nodes};
use crate::registry::Pass;

pub const PASS: Pass = Pass {
    name: "fix-list-shapes",
    tensorflow_name: None,
    summary: "Give each list that a loop fills the static shape of its items",
    options: &[],
    run: |module, _, _| rewrite_nodes(module, fix),
};

fn fix(body: &mut Body, node: NodeId) -> Option<()> {
    let func = &*body.func;
    let (list, index) = match func.op(node) {
        "TensorListReserve" => (filled(func, func.result(node, 0))?, 0),
        "TensorListStack" => (func.operand(node, 0), 1),
        "TensorArrayGatherV3" => return declare_items(body, node),
        _ => return None,
    };
    let (items, declared) =
        (body.facts[list].items()?, body.facts[func.operand(node, index)].as_shape());
    let dims = items.dims().filter(|_| items.is_static() && !declared.is_static())?;
    items.is_compatible_with(&declared).then_some(())?;
    let shape = body.sizes(node, dims);
    body.set_operand(node, index, shape);
    Some(())
}

fn declare_items(body: &mut Body, gather: NodeId) -> Option<()> {
    let (_, item) = body.dims(body.func.result(gather, 0))?.split_first()?;
    let attrs = &mut body.func[gather].attrs;
    if attrs.shape("element_shape").is_some_and(|shape| shape.rank().is_some()) {
        return None;
    }
    let shape = Attr::shape(&Shape::of(item.iter().copied()));
    attrs.set("element_shape", shape.clone());
    let array = body.func.producer(body.func.operand(gather, 0));
    let declared = body.func[array].attrs.shape("element_shape");
    if body.func.op(array) == "TensorArrayV3" && declared.is_none_or(|it| it.rank().is_none()) {
        body.func[array].attrs.set("element_shape", shape);
    }
    Some(())
}

/// The list after the loop that is its only user.
fn filled(func: &Function, list: ValueId) -> Option<ValueId> {
    let &[site] = func.uses(list) else { return None };
    calls::structure(func.op(site.node)).filter(|(kind, _)| *kind == CallKind::Loop)?;
    func.results(site.node).get(site.index()).copied()
}
