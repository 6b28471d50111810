//! Removes `Identity` nodes and their kin, and the control edges that order nothing.
//!
//! An identity stays if it does work: it reads a ref, moves a tensor between devices, waits for an
//! effect, or lets a control edge follow one result of a `Switch`, a branch or a call.

use graphfrost_base::Result;
use graphfrost_ir::order::NodeSet;
use graphfrost_ir::{BodyKind, Function, Module, Naming, NodeId, op, order};
use graphfrost_ops::row;

use crate::{Bodies, Changed, Pass, analysis, edit};

pub const PASS: Pass = Pass {
    name: "remove-identities",
    tensorflow_name: None,
    summary: "Remove Identity nodes, and control edges that order nothing",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    let (anchors, mut changed) = (analysis::anchors(module)?, false);
    let untouchable = analysis::untouchable(module)?;
    for id in module.function_ids().into_iter().filter(|&id| !untouchable[id]) {
        let is_graph = module.graph == Some(id);
        let (func, anchors) = (&mut module[id], &anchors[id]);
        let order = order::of_body(func)?;
        for node in func.params().to_vec().into_iter().chain(order.iter().copied()) {
            if !anchors[node] && !func.take_control_users(node).is_empty() {
                changed = true;
                if func.op(node) == "NoOp" {
                    func.remove_node(node);
                }
            }
        }
        for node in order {
            if !func.is_removed(node) && is_removable(func, node, anchors, is_graph) {
                let operands = func.operands(node).to_vec();
                func.replace_node_keeping_order(node, &operands);
                changed = true;
            }
        }
        edit::forget_missing_colocations(func);
    }
    Ok(changed.into())
}

fn is_removable(func: &Function, node: NodeId, anchors: &NodeSet, is_graph: bool) -> bool {
    // Each result of an `IdentityN` waits for all its operands.
    let is_identity =
        row(func.op(node)).is_identity() && (func.operands(node).len() == 1 || !anchors[node]);
    // In a bare graph, a node that nothing uses is what callers fetch.
    if !is_identity
        || func.operands(node).len() != func.results(node).len()
        || func.controls(node).len() > 0
        || func[node].naming == Naming::Interface
        || func.is_unused(node)
    {
        return false;
    }
    func.operands(node).iter().zip(func.results(node)).all(|(&operand, &result)| {
        let source = func.producer(operand);
        let moves = !func[node].device.is_empty() && func[node].device != func[source].device;
        let is_pivot = op::needs_pivot(func.op(source)) && func.control_users(node).len() > 0;
        // Readers of functions expect each result to come from a node.
        let returns_param = !is_graph
            && func.is_param(source)
            && func.kind == BodyKind::Graph
            && func.is_returned(result);
        !(func.ty(operand).is_ref || moves || is_pivot || returns_param)
    })
}
