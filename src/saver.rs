//! Tells a model's own saver from other uses of a saver's ops.
//!
//! Names prove nothing. A saver's op is the saver's if using the model does not run it: no signature,
//! init op or saved function leads to it. Loading runs the restore op, so that may read but not write.

use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::names::{NodesByName, split_tensor};
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{DType, FuncId, Function, Module, NodeId, Table, ValueId, calls, op};
use graphfrost_ops::{Outside, Trait, row};

/// The ops with which savers work out the names of their shards.
const PATH_OPS: [&str; 6] =
    ["Identity", "Pack", "Select", "ShardedFilename", "StaticRegexFullMatch", "StringJoin"];

pub struct Saver<'a> {
    module: &'a Module,
    in_use: Reached,
    in_loading: Reached,
}

/// Some nodes of the graph, and some whole functions.
struct Reached {
    nodes: NodeSet,
    functions: Table<FuncId, bool>,
}

impl<'a> Saver<'a> {
    /// `traces` are the functions that `tf.saved_model.load` gives back, and `restore_op` the node
    /// that a loader runs to restore the checkpoint. MLIR text has only a module.
    pub fn of<'t>(
        module: &'a Module,
        loaded: Option<&Loaded>,
        traces: impl Iterator<Item = &'t String>,
        restore_op: Option<&str>,
    ) -> Self {
        let public = module.functions().filter(|&(id, it)| it.public && module.graph != Some(id));
        let entries = traces.filter_map(|name| module.find(name)).chain(public.map(|(id, _)| id));

        let (mut outputs, mut restore) = (Vec::new(), Vec::new());
        if let Some(graph) = module.graph.map(|id| &module[id]) {
            let by_name = NodesByName::of(graph);
            let find = |tensor: &str| by_name.get(graph, split_tensor(tensor).0);
            let signatures = loaded.map_or(&[][..], |loaded| &loaded.signatures);
            outputs.extend(
                signatures.iter().flat_map(|it| &it.outputs).flat_map(|it| find(&it.tensor)),
            );
            outputs.extend(loaded.iter().flat_map(|it| &it.init_ops).flat_map(|it| find(it)));
            if signatures.is_empty() {
                outputs.extend(possible_outputs(graph));
            }
            restore.extend(restore_op.and_then(find));
        }
        let in_use = Reached::from(module, outputs, entries.collect());
        Self { module, in_use, in_loading: Reached::from(module, restore, Vec::new()) }
    }

    /// Whether a node is a part of the saver, and so of no concern.
    pub fn owns(&self, func: FuncId, node: NodeId) -> bool {
        let is_in = |reached: &Reached| {
            if self.module.graph == Some(func) {
                reached.nodes[node]
            } else {
                reached.functions[func]
            }
        };
        let row = row(self.module[func].op(node));
        let writes_on_loading =
            row.outside.contains(&Outside::WritesFiles) && is_in(&self.in_loading);
        row.is(Trait::BelongsToSaver) && !is_in(&self.in_use) && !writes_on_loading
    }
}

/// What callers may fetch from a graph with no signature: whatever depends on an input. The only
/// input of a saver is its path: a scalar string from which nothing but other paths is computed.
fn possible_outputs(graph: &Function) -> Vec<NodeId> {
    let is_saver = |node: NodeId| row(graph.op(node)).is(Trait::BelongsToSaver);
    // A saver in a function is called with the path, and gives back at most a path.
    let may_call_saver = |node: NodeId| {
        let is_string = |&result: &ValueId| graph.ty(result).dtype == Some(DType::STRING);
        calls::structure(graph.op(node)).is_some() && graph.results(node).iter().all(is_string)
    };
    let makes_paths = |node: NodeId| {
        let op = graph.op(node);
        PATH_OPS.contains(&op) || op::is_placeholder(op) || is_saver(node) || may_call_saver(node)
    };
    let sources = |node: NodeId| graph.operands(node).iter().map(|&it| graph.producer(it));
    let computing = graph.nodes().filter(|&node| !makes_paths(node));
    let is_computed_with =
        order::reach(computing, |node| sources(node).filter(|&it| !is_saver(it)));
    let is_path = |node: NodeId| {
        let attrs = &graph[node].attrs;
        attrs.dtype("dtype") == Some(DType::STRING)
            && attrs.shape("shape").is_some_and(|shape| shape.rank() == Some(0))
            && !is_computed_with[node]
    };
    let inputs = graph.nodes_where(op::is_placeholder).into_iter().filter(|&node| !is_path(node));
    let fed = order::descendants(graph, inputs.chain(graph.params().iter().copied()));
    graph.nodes().chain([graph.ret()]).filter(|&node| fed[node]).collect()
}

impl Reached {
    /// All that running these nodes of the graph and these functions may run.
    fn from(module: &Module, roots: Vec<NodeId>, mut entries: Vec<FuncId>) -> Self {
        let mut nodes = NodeSet::default();
        if let Some(graph) = module.graph.map(|id| &module[id]) {
            nodes = order::ancestors(graph, roots);
            entries.extend(calls::callees_of(
                module,
                graph,
                graph.nodes().filter(|&node| nodes[node]),
            ));
        }
        Self { nodes, functions: calls::reachable(module, entries) }
    }
}
