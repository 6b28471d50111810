//! Gives each `TensorListReserve` the shape of the items that a loop puts in it, if that is static.
//!
//! Takes either kind of body. Keras leaves the batch size of a recurrent layer's outputs open, and
//! TensorFlow Lite can only lower a list whose size it knows.

use graphfrost_ir::NodeId;
use graphfrost_ir::calls::{self, CallKind};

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
    (func.op(node) == "TensorListReserve").then_some(())?;
    let &[site] = func.uses(func.result(node, 0)) else { return None };
    calls::structure(func.op(site.node)).filter(|(kind, _)| *kind == CallKind::Loop)?;
    let items = body.facts[*func.results(site.node).get(site.index())?].items()?;
    let declared = body.facts[func.operand(node, 0)].as_shape();
    let dims = items.dims().filter(|_| items.is_static() && !declared.is_static())?;
    items.is_compatible_with(&declared).then_some(())?;
    let shape = body.sizes(node, dims);
    body.set_operand(node, 0, shape);
    Some(())
}
