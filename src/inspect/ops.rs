//! Counts a module's ops, and picks out those that are unknown or that reach outside the graph.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use graphfrost_base::{HashMap, HashSet};
use graphfrost_import::MetaGraph;
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Function, NodeId, calls, op, order};
use graphfrost_ops::{Outside, Trait, row};
use graphfrost_proto::ops;

use super::held::{self, HeldNode};
use super::{ExternalEffect, ExternalOp, FunctionSummary, GraphSummary};
use crate::saver::Saver;

/// How much a node matters to someone who audits the model, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    InSaver,
    Unneeded,
    Needed,
}

#[derive(Default)]
struct Tally {
    all: usize,
    needed: usize,
    in_saver: usize,
    /// The name of the first node of the highest standing.
    example: String,
    highest: Option<Standing>,
}

impl Tally {
    fn add(&mut self, standing: Standing, name: impl FnOnce() -> String) {
        if Some(standing) > self.highest {
            (self.highest, self.example) = (Some(standing), name());
        }
        self.all += 1;
        self.needed += usize::from(standing == Standing::Needed);
        self.in_saver += usize::from(standing == Standing::InSaver);
    }
}

/// Fills in what `summary` says of ops and functions. `roots` are the graph's nodes that are needed.
pub fn count(
    model: &Loaded,
    meta: Option<&MetaGraph>,
    roots: Vec<NodeId>,
    summary: &mut GraphSummary,
) {
    let (module, graph) = (&model.module, model.module.graph_id());
    let saver = LazyCell::new(|| saver_of(model, meta));
    let needed_in_graph = order::ancestors(&module[graph], roots);
    let run = module[graph].nodes().filter(|&node| needed_in_graph[node]);
    let called = calls::reachable(module, calls::callees_of(module, &module[graph], run));
    let mut tallies = HashMap::<&str, Tally>::default();
    // The nodes of graphs in strings: who holds them, whether that is needed, and the nodes.
    let mut holders = Vec::<(String, bool, Vec<HeldNode>)>::new();
    let mut searched = HashSet::default();
    for (id, func) in module.functions() {
        let mut nodes = 0;
        for node in func.nodes() {
            let is_needed = if id == graph { needed_in_graph[node] } else { called[id] };
            let (name, attrs) = (&func[node].name, func[node].attrs.as_slice());
            let standing = if is_needed {
                Standing::Needed
            } else if row(func.op(node)).is(Trait::BelongsToSaver)
                && saver.as_ref().is_some_and(|saver| saver.owns(id, node))
            {
                Standing::InSaver
            } else {
                Standing::Unneeded
            };
            tallies.entry(shown_op(func, node)).or_default().add(standing, || name.to_string());
            nodes += 1;
            // Most nodes share their list of attributes with many others.
            if searched.insert((attrs.as_ptr(), is_needed)) {
                let found = attrs.iter().map(|(_, attr)| held::in_attr(attr));
                holders.extend(
                    found.filter(|it| !it.is_empty()).map(|it| (name.to_string(), is_needed, it)),
                );
            }
        }
        summary.nodes += nodes;
        if id != graph {
            summary.functions.push(FunctionSummary { name: func.name().to_string(), nodes });
        }
    }
    // Saved values are read only if an op could run what is in them.
    if let Some(runner) = tallies.get("DatasetFromGraph") {
        let saved = held::in_saved_values(model).into_iter();
        holders.extend(saved.map(|(name, nodes)| (name, runner.needed > 0, nodes)));
    }

    for (&op, tally) in &tallies {
        summary.op_counts.insert(op.to_owned(), tally.all);
        if tally.needed > 0 {
            summary.needed_op_counts.insert(op.to_owned(), tally.needed);
        }
    }
    for (holder, is_needed, nodes) in &holders {
        let standing = if *is_needed { Standing::Needed } else { Standing::Unneeded };
        for HeldNode { name, op } in nodes {
            tallies.entry(op).or_default().add(standing, || format!("{name}, held in {holder}"));
        }
    }
    for (op, tally) in tallies.into_iter().collect::<BTreeMap<_, _>>() {
        record(op, &tally, summary);
    }
}

/// `None` if the file's account of its saver or its objects cannot be read.
fn saver_of<'a>(model: &'a Loaded, meta: Option<&MetaGraph>) -> Option<Saver<'a>> {
    let (def, objects) = match meta {
        Some(meta) => (meta.saver().ok()?, meta.object_graph_outline().ok()?),
        None => (None, None),
    };
    let traces = objects.iter().flat_map(|objects| objects.concrete_functions.keys());
    let restore_op = def.as_ref().map(|def| def.restore_op_name.as_str());
    Some(Saver::of(&model.module, Some(model), traces, restore_op))
}

const DIRECT_CALL: &str = "(call)";

fn shown_op(func: &Function, node: NodeId) -> &str {
    match func.op(node) {
        op::CALL | op::FUNC_CALL => DIRECT_CALL,
        op => op,
    }
}

fn record(op: &str, tally: &Tally, summary: &mut GraphSummary) {
    if op != DIRECT_CALL && ops::builtin(op).is_none() {
        summary.unknown_ops.push(op.to_owned());
    }
    summary.external_ops.extend(row(op).outside.iter().map(|&outside| ExternalOp {
        op: op.to_owned(),
        effect: external_effect(outside),
        count: tally.all,
        needed: tally.needed > 0,
        in_saver: tally.in_saver,
        example: tally.example.clone(),
    }));
}

fn external_effect(outside: Outside) -> ExternalEffect {
    match outside {
        Outside::ReadsFiles => ExternalEffect::ReadsFiles,
        Outside::WritesFiles => ExternalEffect::WritesFiles,
        Outside::UsesNetwork => ExternalEffect::UsesNetwork,
        Outside::RunsCode => ExternalEffect::RunsCode,
    }
}
