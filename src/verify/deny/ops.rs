//! Finds the nodes that reach outside the graph, or whose ops are unknown.
//!
//! Every node counts, whether or not a signature runs it, unless it is shown to be harmless.

use graphfrost_base::{Error, HashSet, quoted};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Function, Module, NodeId, ValueId, calls};
use graphfrost_ops::{Literal, Outside, row};
use graphfrost_proto::{ops, tf};

use super::Risk;
use super::assets::AssetTracer;
use crate::inspect::held::{self, HeldNode};
use crate::saver::Saver;

/// A graph, with what its files say beside it. MLIR text has only a module.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub module: &'a Module,
    pub loaded: Option<&'a Loaded>,
    pub objects: Option<&'a tf::SavedObjectGraph>,
    /// The node that a loader runs to restore the checkpoint.
    pub restore_op: Option<&'a str>,
}

/// A fault for each node and each of the `denied` risks that it has.
pub fn check_ops(subject: Subject, denied: &[Risk]) -> Vec<(Risk, Error)> {
    let module = subject.module;
    let traces = subject.objects.iter().flat_map(|objects| objects.concrete_functions.keys());
    let saver = Saver::of(module, subject.loaded, traces, subject.restore_op);
    let mut assets = AssetTracer::new(subject);
    let mut faults = Vec::new();
    for (id, func) in module.functions() {
        for node in func.nodes() {
            for (risk, deed) in risks_of(func.op(node)).filter(|(risk, _)| denied.contains(risk)) {
                let path = path_operand(module, func, node);
                let is_harmless = saver.owns(id, node)
                    || prints_to_console(func, node)
                    || path.is_some_and(|it| {
                        caches_in_memory(func, node, it) && !assets.can_be_fed(id, it)
                    })
                    || risk == Risk::FileReads && path.is_some_and(|it| assets.is_asset(id, it));
                if !is_harmless {
                    let fault = risk.found(format!("{} {deed}", func.describe(node)));
                    faults.push((risk, func.blame(node, fault)));
                }
            }
        }
    }
    for (holder, nodes) in held_graphs(subject) {
        for HeldNode { name, op } in &nodes {
            for (risk, deed) in risks_of(op).filter(|(risk, _)| denied.contains(risk)) {
                let (op, name, holder) = (quoted(op), quoted(name), quoted(&holder));
                let what = format!("node {name} of op {op}, in a graph held in {holder}, {deed}");
                faults.push((risk, risk.found(what)));
            }
        }
    }
    faults
}

/// Each risk of an op, and the words for it.
fn risks_of(op: &str) -> impl Iterator<Item = (Risk, &'static str)> + use<> {
    let is_unknown = calls::structure(op).is_none() && ops::builtin(op).is_none();
    let unknown = is_unknown.then_some((Risk::UnknownOps, "is of an op that TensorFlow lacks"));
    let known = row(op).outside.iter().map(|outside| match outside {
        Outside::ReadsFiles => (Risk::FileReads, "reads files"),
        Outside::WritesFiles => (Risk::FileWrites, "writes files"),
        Outside::UsesNetwork => (Risk::Network, "uses the network"),
        Outside::RunsCode => (Risk::Code, "runs code"),
    });
    known.chain(unknown)
}

/// The operand that names the files of a node, if its op has one.
fn path_operand(module: &Module, func: &Function, node: NodeId) -> Option<ValueId> {
    let mut args = module.op_def(func.op(node))?.input_arg.iter();
    let index = args.position(|arg| matches!(&*arg.name, "filename" | "filenames"))?;
    func.operands(node).get(index).copied()
}

fn prints_to_console(func: &Function, node: NodeId) -> bool {
    let stream = func[node].attrs.get("output_stream");
    func.op(node) == "PrintV2"
        && stream.is_none_or(|it| it.as_str().is_some_and(|it| !it.contains("://")))
}

/// A dataset's cache with an empty path stays in memory.
fn caches_in_memory(func: &Function, node: NodeId, path: ValueId) -> bool {
    let path = Literal::tensor_behind(func, path);
    matches!(func.op(node), "CacheDataset" | "CacheDatasetV2")
        && path.is_some_and(|path| path.splat_element().is_some_and(<[u8]>::is_empty))
}

/// The graphs that a model holds in strings, by their holders' names, if it could run them.
fn held_graphs(Subject { module, loaded, .. }: Subject) -> Vec<(String, Vec<HeldNode>)> {
    if !module.has_op(|op| row(op).outside.contains(&Outside::RunsCode)) {
        return Vec::new();
    }
    let mut graphs = loaded.map(held::in_saved_values).unwrap_or_default();
    // Most nodes share their list of attributes with many others.
    let mut searched = HashSet::default();
    for node in module.nodes().filter(|node| searched.insert(node.attrs.as_slice().as_ptr())) {
        let found = node.attrs.iter().flat_map(|(_, attr)| held::in_attr(attr));
        graphs.push((node.name.to_string(), found.collect()));
    }
    graphs
}
