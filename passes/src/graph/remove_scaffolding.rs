//! Removes the control edges that order nothing, and the nodes that passes added only to hold an
//! order or to read a variable, once those have nothing left to do.
//!
//! Takes graphs, and leaves unused nodes for `prune`. An edge orders nothing if it comes from a
//! constant or a handle, by way of `Identity` and `NoOp` at most: so the read of a frozen variable
//! leaves `control_ret`. An edge into a scaffold may also go if all that is behind it is pure.

use graphfrost_base::Result;
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{BodyKind, FuncId, Function, Module, Naming, NodeId, op, variable};
use graphfrost_ops::{Trait, row};

use crate::analysis::effects::{Impact, Impacts};
use crate::{Bodies, Changed, Pass, analysis};

pub const PASS: Pass = Pass {
    name: "remove-scaffolding",
    tensorflow_name: None,
    summary: "Remove control edges that order nothing, and the nodes that only held them",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    let has_work = |func: &Function| {
        let mut nodes = func.nodes().chain([func.ret()]);
        func.kind == BodyKind::Graph
            && nodes
                .any(|node| func.controls(node).len() > 0 || func[node].naming == Naming::Scaffold)
    };
    let ids: Vec<_> =
        module.functions().filter(|(_, func)| has_work(func)).map(|(id, _)| id).collect();
    if ids.is_empty() {
        return Ok(Changed::No);
    }
    let (impacts, untouchable) = (Impacts::of(module)?, analysis::untouchable(module)?);
    let mut changed = Changed::No;
    for id in ids.into_iter().filter(|&id| !untouchable[id]) {
        changed |= sweep(module, &impacts, id)?;
    }
    Ok(changed)
}

fn sweep(module: &mut Module, impacts: &Impacts, id: FuncId) -> Result<Changed> {
    // An inert node is there from the start. A quiet one has only pure ops behind it.
    let (mut inert, mut quiet) = (NodeSet::default(), NodeSet::default());
    for &param in module[id].params() {
        (inert[param], quiet[param]) = (true, true);
    }
    let mut changed = false;
    for node in order::topological(&module[id])?.into_iter().chain([module[id].ret()]) {
        let func = &mut module[id];
        let is_barrier = func[node].naming == Naming::Scaffold && func.op(node) == "NoOp";
        let kept: Vec<_> = func
            .controls(node)
            .filter(|&before| !(inert[before] || is_barrier && quiet[before]))
            .collect();
        if kept.len() < func.controls(node).len() {
            func.set_controls(node, &kept);
            changed = true;
        }
        if bypass(func, node) {
            changed = true;
            continue;
        }
        let func = &module[id];
        let op = func.op(node);
        let opens = variable::is_variable_op(op) || row(op).is(Trait::MakesTable);
        let is_pure =
            || !op::is_v1_control_flow(op) && impacts.node(module, func, node) == Impact::Pure;
        let reads_ref = func.operands(node).iter().any(|&operand| func.ty(operand).is_ref);
        inert[node] = (opens || matches!(op, "Const" | "Identity" | "NoOp") && !reads_ref)
            && func.predecessors(node).all(|before| inert[before]);
        quiet[node] =
            inert[node] || func.predecessors(node).all(|before| quiet[before]) && is_pure();
    }
    Ok(changed.into())
}

/// Removes a scaffold that stands for just one other node.
fn bypass(func: &mut Function, node: NodeId) -> bool {
    if func[node].naming != Naming::Scaffold {
        return false;
    }
    let controls: Vec<_> = func.controls(node).take(2).collect();
    match (func.op(node), func.operands(node), controls.len()) {
        ("NoOp", [], 0 | 1) => {
            func.redirect_control_users(node, &controls);
            func.remove_node(node);
        }
        ("Identity", &[source], 0) if !func.ty(source).is_ref && !is_pivot(func, node) => {
            func.replace_node_keeping_order(node, &[source]);
        }
        _ => return false,
    }
    true
}

fn is_pivot(func: &Function, identity: NodeId) -> bool {
    let source = func.producer(func.operand(identity, 0));
    func.control_users(identity).len() > 0 && op::needs_pivot(func.op(source))
}
