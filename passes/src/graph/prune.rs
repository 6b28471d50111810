//! Removes the nodes and functions that nothing needs.
//!
//! In a public graph only the results and `control_ret` count, as when a session runs it. Anywhere
//! else an op that signals or writes counts too: TensorFlow runs those of a function even when
//! `control_ret` does not cover them, for some kinds of call.

use graphfrost_base::Result;
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{BodyKind, FuncId, Function, Initial, Module, NodeId, Table, calls};

use crate::analysis::effects::{Impact, Impacts};
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "prune",
    tensorflow_name: None,
    summary: "Remove the nodes and functions that nothing needs",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    // A bare GraphDef does not say which of its nodes will be fetched.
    let is_bare =
        |graph: &Function| !graph.is_exported() && graph.predecessors(graph.ret()).len() == 0;
    let spared = module.graph.filter(|&id| is_bare(&module[id]));
    let impacts = Impacts::of(module)?;
    let mut changed = false;
    for id in module.function_ids().into_iter().filter(|&id| Some(id) != spared) {
        let func = &module[id];
        let needed =
            needed_nodes(module, &impacts, func, !func.public || func.kind == BodyKind::Sequence);
        let unneeded: Vec<_> =
            func.block_nodes(func.body()).filter(|&node| !needed[node]).collect();
        if !unneeded.is_empty() {
            module[id].remove_nodes(&unneeded);
            changed = true;
        }
    }
    let computed = module.globals.values().filter_map(|global| match &global.value {
        Some(Initial::Computed(name)) => module.find(name),
        _ => None,
    });
    let mut reached = Table::<FuncId, bool>::default();
    for id in calls::callees_first(module, calls::entry_points(module).into_iter().chain(computed))?
    {
        reached[id] = true;
    }
    for id in module.function_ids().into_iter().filter(|&id| !reached[id]) {
        module.remove_function(id);
        changed = true;
    }
    Ok(changed.into())
}

/// What the return needs and, if `effects_count`, what the ops that signal or write need.
pub fn needed_nodes(
    module: &Module,
    impacts: &Impacts,
    func: &Function,
    effects_count: bool,
) -> NodeSet {
    let acts =
        |&node: &NodeId| effects_count && impacts.node(module, func, node) >= Impact::Signals;
    order::reach(func.block_nodes(func.body()).filter(acts).chain([func.ret()]), |node| {
        let inner = func
            .regions(node)
            .iter()
            .flat_map(|&region| func.block_nodes(region).chain([func.terminator(region)]));
        func.predecessors(node).chain(inner)
    })
}
