//! Tells the ops that reserve and stack a list the shape of the items that a loop puts in it, if that
//! is static.
//!
//! Keras leaves the batch size of a recurrent layer's outputs open, and TensorFlow Lite can only
//! lower a list whose size it knows. Early releases of TensorFlow did not record the shape of what
//! an array gathers, without which OpenVINO cannot feed it to another.

use graphfrost_ir::calls::{self, CallKind};
use graphfrost_ir::{Attr, Function, NodeId, Shape, ValueId};
use graphfrost_ops::{Attempt, Declined, NodeView, OrDecline, decline_unless};

use crate::rewriter::{Rewriter, rewrite_nodes};
use crate::{Bodies, Pass};

pub const PASS: Pass = Pass {
    name: "fix-list-shapes",
    tensorflow_name: None,
    summary: "Give each list that a loop fills the static shape of its items",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| rewrite_nodes(module, context, fix),
};

fn fix(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let func = &*rewriter.func;
    let list = match func.op(node) {
        "TensorListReserve" => filled(func, func.result(node, 0)).or_no_match()?,
        "TensorListStack" => rewriter.operand(node, "input_handle"),
        "TensorArrayGatherV3" => return declare_items(rewriter, node),
        _ => return Err(Declined::NoMatch),
    };
    let declared = rewriter.facts[rewriter.operand(node, "element_shape")].as_shape();
    if declared.is_static() {
        return Err(Declined::NoMatch);
    }
    let items = rewriter.facts[list].items().filter(|items| items.is_static());
    let items = items.or_decline("the shape of its items is not static")?;
    decline_unless(items.is_compatible_with(&declared), "it declares another shape of items")?;
    let shape = rewriter.sizes(node, items.dims().unwrap_or_default());
    rewriter.set_operand(node, "element_shape", shape);
    Ok(())
}

fn declare_items(rewriter: &mut Rewriter, gather: NodeId) -> Attempt<()> {
    let lacks_rank = |op: NodeView| op.shape("element_shape").is_none_or(|it| it.rank().is_none());
    if !lacks_rank(rewriter.view(gather)) {
        return Err(Declined::NoMatch);
    }
    let (_, item) = rewriter.dims(rewriter.func.result(gather, 0))?.split_first().or_no_match()?;
    let shape = Attr::shape(&Shape::of(item.iter().copied()));
    rewriter.func[gather].attrs.set("element_shape", shape.clone());
    let array = rewriter.func.producer(rewriter.operand(gather, "handle"));
    if rewriter.func.op(array) == "TensorArrayV3" && lacks_rank(rewriter.view(array)) {
        rewriter.func[array].attrs.set("element_shape", shape);
    }
    Ok(())
}

/// The list after the loop that is its only user.
fn filled(func: &Function, list: ValueId) -> Option<ValueId> {
    let &[site] = func.uses(list) else { return None };
    calls::structure(func.op(site.node)).filter(|(kind, _)| *kind == CallKind::Loop)?;
    func.results(site.node).get(site.index()).copied()
}
