//! Gives each op of a `tf_executor.graph` an island of its own, with only the edges that effects need.
//!
//! The parser has split the islands already, and made each op wait for the one before it. Only it can
//! tell those edges from the ones that were written, so [`loosen`] replaces them before any pass runs.
//! The pass itself refuses a function that is no graph, and makes each graph fetch its stateful `If`s,
//! `Case`s and `While`s, so that their effects cannot be pruned.

use graphfrost_base::{HashSet, Result, err, quoted};
use graphfrost_ir::{BodyKind, Function, Island, Module, NodeId, Place, calls, op};

use crate::analysis::aliases::CallerHandles;
use crate::analysis::ordering::Ordering;
use crate::{Bodies, Changed, Pass, edit};

pub const PASS: Pass = Pass {
    name: "break-up-islands",
    tensorflow_name: Some("tf-executor-break-up-islands"),
    summary: "Give each op an island of its own, with only the control edges that its effects need",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    for (_, func) in module.functions() {
        let first = func.nodes().next().unwrap_or(func.ret());
        if func.kind != BodyKind::Graph && func.op(first) != op::EXTERNAL {
            let error = err!(Refused, "function {} is not a graph", quoted(func.name()))
                .note("expected function to contain only a graph_op");
            return Err(func.blame(first, error).help("run the pass unsequence first"));
        }
    }
    let mut changed = Changed::No;
    for id in module.function_ids() {
        // There an op may be dead, or inside a loop's frame, and then cannot be fetched.
        if edit::has_v1_control_flow(&module[id]) {
            continue;
        }
        let fetched = HashSet::from_iter(module[id].predecessors(module[id].ret()));
        for node in module[id].nodes_where(is_stateful_control_flow) {
            if !fetched.contains(&node) {
                let func = &mut module[id];
                func.push_control(func.ret(), node);
                changed = Changed::Yes;
            }
        }
    }
    Ok(changed)
}

fn is_stateful_control_flow(op: &str) -> bool {
    matches!(op, "If" | "Case" | "While")
}

/// Replaces the chain through each island of a module that has just been parsed. As in TensorFlow,
/// the handles that a caller outside the module passes are taken to be different variables.
pub(crate) fn loosen(module: &mut Module) -> Result<()> {
    let mut islands = std::mem::take(&mut module.islands);
    for island in &mut islands {
        island.ops.retain(|&node| !module[island.func].is_removed(node));
    }
    islands.retain(|island| !island.ops.is_empty());
    if islands.is_empty() {
        return Ok(());
    }
    let ordering = Ordering::of(module, CallerHandles::Distinct)?;
    let edges = Vec::from_iter(islands.iter().map(|Island { func: id, ops, .. }| {
        let is_stateful_call = |node| {
            let op = module[*id].op(node);
            calls::structure(op).is_some() && module.op_def(op).is_some_and(|def| def.is_stateful)
        };
        ordering.among(module, *id, ops.iter().copied(), is_stateful_call).edges
    }));
    // An island adds edges to its users, which by then must have lost their chains.
    for (island, edges) in islands.iter().zip(edges).rev() {
        rewire(&mut module[island.func], island, &edges);
    }
    Ok(())
}

fn rewire(func: &mut Function, Island { ops, copies, .. }: &Island, edges: &[(NodeId, NodeId)]) {
    let (first, last) = (ops[0], ops[ops.len() - 1]);
    let members = HashSet::from_iter(ops.iter().copied());
    let mut inputs = Vec::from_iter(func.controls(first));
    // A value that the island only passes on is among the things that it waits for.
    let passed = copies.iter().map(|&copy| func.producer(func.operand(copy, 0)));
    inputs.extend(passed.filter(|node| !members.contains(node) && !func.is_param(*node)));
    for &node in ops.iter().chain(copies) {
        func.set_controls(node, &[]);
    }
    let mut waiting = func.take_control_users(last);
    let mut users = Vec::from_iter(func.successors(last).filter(|user| !copies.contains(user)));
    for &copy in copies {
        waiting.extend(func.take_control_users(copy));
        users.extend(func.successors(copy));
        func.replace_all_uses(func.result(copy, 0), func.operand(copy, 0));
        func.remove_node(copy);
    }

    for &(before, node) in edges {
        func.add_control(node, before);
    }
    // The data edges of a stateful `If` or `While` do not hold its effects in place, once it is inlined.
    let mut has_successor = HashSet::default();
    let mut starts = Vec::new();
    for &node in ops {
        let sources = func.operands(node).iter().map(|&value| func.producer(value));
        let sources = Vec::from_iter(sources.filter(|source| members.contains(source)));
        let is_free = sources.is_empty() || is_stateful_control_flow(func.op(node));
        if is_free && func.controls(node).len() == 0 {
            starts.push(node);
        }
        has_successor
            .extend(sources.into_iter().filter(|&it| !is_stateful_control_flow(func.op(it))));
        has_successor.extend(func.controls(node));
    }
    if let Some(start) = meet(func, Place::Before(first), first, &inputs) {
        for &node in &starts {
            func.add_control(node, start);
        }
    }
    let ends = Vec::from_iter(ops.iter().copied().filter(|node| !has_successor.contains(node)));
    let end = meet(func, Place::After(last), last, &ends).unwrap_or(last);

    // An island names its control inputs apart from its values, but a fetch or a `Switch` does not.
    let takers = HashSet::from_iter(func.successors(end));
    users.retain(|&user| {
        let is_island = user != func.ret() && !op::is_v1_control_flow(func.op(user));
        is_island || !takers.contains(&user)
    });
    for user in waiting.into_iter().chain(users) {
        func.add_control(user, end);
    }
}

/// The one node to wait for in place of `nodes`. For several it is a new `NoOp`, a part of `model`.
fn meet(func: &mut Function, place: Place, model: NodeId, nodes: &[NodeId]) -> Option<NodeId> {
    if nodes.len() < 2 {
        return nodes.first().copied();
    }
    let mut node = func[model].part("NoOp");
    node.device.clear();
    let node = func.add_node(place, node, &[], []);
    func.set_controls(node, nodes);
    Some(node)
}
