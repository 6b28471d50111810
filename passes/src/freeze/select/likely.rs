//! Guesses the inputs and outputs of a graph that has no signature.
//!
//! An output is a result that nothing uses, leaving aside what only trains, saves or reports on
//! the model.

use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{FuncId, Function, Module, NodeId, Table, ValueId, calls, op, variable};
use graphfrost_ops::{Effect, Trait, having, row};

/// The graph of a TensorFlow 2 model has none: beside its signatures, it only saves and loads.
pub fn outputs(model: &Loaded) -> Vec<ValueId> {
    let graph = model.module.graph_body();
    if model.has_object_graph {
        return Vec::new();
    }
    if !graph.returned().is_empty() {
        return graph.returned().to_vec();
    }
    let layers = graph.nodes_where(having(Trait::Product));
    let is_aside = asides(graph, &layers, &saver(&model.module));
    let is_end =
        |node| data_users(graph, node).all(|user| is_aside[user] || writes(graph.op(user)));
    let candidates = graph.nodes().filter(|&node| !is_aside[node] && may_be_output(graph, node));
    let mut ends: Vec<_> = candidates.filter(|&node| is_end(node)).collect();

    let (is_computed, is_fed) = (downstream(graph, layers), downstream(graph, placeholders(graph)));
    prefer(&mut ends, |node| is_fed[node]);
    prefer(&mut ends, |node| graph.successors(node).all(|user| is_aside[user]));
    // A v1 loop leaves an unused `Exit` for each value that only it needs.
    prefer(&mut ends, |node| op::without_ref(graph.op(node)) != "Exit");
    prefer(&mut ends, |node| graph.op(node) != "Const");
    if graph.nodes().any(|node| is_gradient(graph, node)) {
        prefer(&mut ends, |node| is_computed[node]);
    }
    ends.into_iter().map(|node| graph.result(node, 0)).collect()
}

/// The placeholders that `outputs` need, and those that nothing uses, as a frozen graph may have.
pub fn inputs(graph: &Function, outputs: &[ValueId]) -> Vec<ValueId> {
    let is_needed = order::ancestors(graph, outputs.iter().map(|&output| graph.producer(output)));
    let inputs = placeholders(graph).into_iter().filter(|&n| is_needed[n] || graph.is_unused(n));
    let nodes = graph.params().iter().copied().chain(inputs);
    nodes.filter_map(|node| graph.results(node).first().copied()).collect()
}

/// The nodes of the graph that save or restore, by themselves or in a function, with those that
/// only wait for them and those that only they use.
fn saver(module: &Module) -> NodeSet {
    let graph = module.graph_body();
    let mut saves = Table::<FuncId, bool>::default();
    let savers_in = |func: &Function, saves: &Table<FuncId, bool>| {
        let mut nodes = func.nodes_where(having(Trait::BelongsToSaver));
        for (node, call) in calls::calls_in(module, func) {
            if call.callees.iter().any(|callee| saves[callee.func]) {
                nodes.push(node);
            }
        }
        nodes
    };
    // No saver is recursive.
    for id in calls::callees_first(module, module.graph).unwrap_or_default() {
        saves[id] = !savers_in(&module[id], &saves).is_empty();
    }
    let only_waits = |&node: &NodeId| matches!(graph.op(node), "Identity" | "NoOp");
    let mut is_saver =
        order::reach(savers_in(graph, &saves), |node| graph.successors(node).filter(only_waits));
    for node in order::of_body(graph).unwrap_or_default().into_iter().rev() {
        let is_in_saver = !graph.is_unused(node) && graph.successors(node).all(|it| is_saver[it]);
        is_saver[node] |= is_in_saver;
    }
    is_saver
}

/// The nodes that train the model, save it or report on it. In a graph with gradients, that includes
/// all that needs a label: an input that passes through no layer.
fn asides(graph: &Function, layers: &[NodeId], is_saver: &NodeSet) -> NodeSet {
    let mut is_aside = NodeSet::default();
    for node in graph.nodes() {
        is_aside[node] = is_saver[node] || is_gradient(graph, node) || reports(graph, node);
    }
    if graph.nodes().any(|node| is_gradient(graph, node)) {
        let forward = layers.iter().copied().filter(|&layer| !is_aside[layer]);
        let is_feature = order::ancestors(graph, forward);
        let (features, labels): (Vec<_>, _) =
            placeholders(graph).into_iter().partition(|&n| is_feature[n]);
        let needs_label = downstream(graph, if features.is_empty() { Vec::new() } else { labels });
        for node in graph.nodes() {
            is_aside[node] |= needs_label[node] || in_scope(graph, node, is_loss_scope);
        }
        // A cross-entropy written by hand starts with one.
        for log in graph.nodes_where(|op| op == "Log") {
            is_aside[log] |= data_users(graph, log).any(|user| needs_label[user]);
        }
    }
    is_aside
}

/// Keeps the nodes that pass `test`, unless none does.
fn prefer(nodes: &mut Vec<NodeId>, test: impl Fn(NodeId) -> bool) {
    if nodes.iter().any(|&node| test(node)) {
        nodes.retain(|&node| test(node));
    }
}

fn placeholders(graph: &Function) -> Vec<NodeId> {
    graph.nodes_where(op::is_placeholder)
}

fn data_users(graph: &Function, node: NodeId) -> impl Iterator<Item = NodeId> {
    graph.results(node).iter().flat_map(|&value| graph.uses(value)).map(|site| site.node)
}

fn downstream(graph: &Function, sources: Vec<NodeId>) -> NodeSet {
    order::reach(sources, |node| data_users(graph, node))
}

fn may_be_output(graph: &Function, node: NodeId) -> bool {
    let is_plumbing = |op| {
        variable::is_variable_op(op)
            || row(op).is(Trait::BelongsToSaver)
            || matches!(op::without_ref(op), "Switch" | "ReadVariableOp")
            || row(op).is(Trait::AsksIfInitialized)
    };
    let (kind, mut sources) = (graph.op(node), graph.predecessors(node).map(|from| graph.op(from)));
    let is_tap =
        kind == "Identity" && (sources.any(is_plumbing) || graph[node].name.ends_with("/pred_id"));
    !(graph.results(node).is_empty()
        || op::is_placeholder(kind)
        || writes(kind)
        || is_plumbing(kind)
        || is_tap)
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

/// Whether the op changes a variable, and gives no more than the variable back.
fn writes(op: &str) -> bool {
    let row = row(op);
    matches!(row.effect, Effect::Write | Effect::Update) && !row.is(Trait::UsesGenerator)
}

fn is_gradient(graph: &Function, node: NodeId) -> bool {
    in_scope(graph, node, |scope| scope == "gradients")
}

fn reports(graph: &Function, node: NodeId) -> bool {
    let scopes = ["zero_fraction", "report_uninitialized_", "Initializer"];
    graph.op(node).contains("Summary")
        || in_scope(graph, node, |scope| starts_with_any(scope, &scopes))
}

fn is_loss_scope(scope: &str) -> bool {
    scope.ends_with("loss") || scope.contains("cross_entropy") || scope.contains("CrossEntropy")
}

/// Whether any of a node's name scopes passes `test`, once the `_1` of a repeat is taken off.
fn in_scope(graph: &Function, node: NodeId, test: impl Fn(&str) -> bool) -> bool {
    let scopes = graph[node].name.split('/').rev().skip(1);
    scopes.map(|scope| scope.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')).any(test)
}
