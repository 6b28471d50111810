//! Standing in for the moment at which a node of a graph can run.

use graphfrost_ir::{Function, NodeId};

use crate::edit;

/// Adds a `NoOp` that runs when, where and if `node` could: after all its inputs, in its loop frame
/// and on its side of a `Switch`. What is split off from `node` waits for it.
pub(super) fn before(func: &mut Function, node: NodeId) -> NodeId {
    let mut waits: Vec<_> = func.controls(node).collect();
    for operand in func.operands(node).to_vec() {
        waits.push(edit::anchor(func, operand));
    }
    waits.retain(|&before| !func.is_param(before));
    edit::barrier(func, node, waits)
}
