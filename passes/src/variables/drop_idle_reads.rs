//! Removes the reads of variables and tables that only control edges hold, with all that feeds them.
//!
//! TensorFlow 2 makes each result of a function wait for all of its reads, so one output would keep
//! the weights and tables of every other. Takes graphs with no TensorFlow 1 control flow, and leaves
//! the unused nodes for `prune`. Whatever a removed node ordered stays in order, through a scaffold.

use graphfrost_base::Result;
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{BodyKind, FuncId, Function, Module, Naming, NodeId, Table};

use crate::analysis::effects::{Impact, Impacts};
use crate::{Bodies, Changed, Pass, analysis, edit};

pub const PASS: Pass = Pass {
    name: "drop-idle-reads",
    tensorflow_name: None,
    summary: "Remove the reads of variables and tables that only control edges hold",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    let has_work = |func: &Function| {
        func.kind == BodyKind::Graph
            && func.nodes().any(|node| func.control_users(node).len() > 0)
            && !edit::has_v1_control_flow(func)
    };
    let ids: Vec<_> =
        module.functions().filter(|(_, func)| has_work(func)).map(|(id, _)| id).collect();
    if ids.is_empty() {
        return Ok(Changed::No);
    }
    let (impacts, mut changed) = (Impacts::of(module)?, Changed::No);
    let untouchable = analysis::untouchable(module)?;
    for id in ids.into_iter().filter(|&id| !untouchable[id]) {
        if let Some(needed) = needed_nodes(module, &impacts, id) {
            bypass_others(&mut module[id], &needed)?;
            changed = Changed::Yes;
        }
    }
    Ok(changed)
}

/// The nodes that must run. `None` if no read is idle.
fn needed_nodes(module: &Module, impacts: &Impacts, id: FuncId) -> Option<NodeSet> {
    let func = &module[id];
    let (mut reads, mut acting) = (NodeSet::default(), Vec::new());
    let mut has_reads = false;
    for node in func.nodes() {
        match impacts.node(module, func, node) {
            Impact::Pure => {}
            Impact::Observes if func.operands(node).is_empty() => {}
            Impact::Observes => (reads[node], has_reads) = (true, true),
            _ => acting.push(node),
        }
    }
    if !has_reads {
        return None;
    }
    let is_scaffold = |node: NodeId| func[node].naming == Naming::Scaffold;
    // Any other edge is the model's own wish, perhaps that a check be made.
    let only_orders = |before: NodeId, after: NodeId| {
        let has_scaffold = is_scaffold(before) || is_scaffold(after);
        reads[before] || has_scaffold && func.op(before) != "NoOp"
    };
    let roots = acting.into_iter().chain(func.params().iter().copied()).chain([func.ret()]);
    let needed = order::reach(roots, |node| {
        let producers = func.operands(node).iter().map(|&operand| func.producer(operand));
        producers.chain(func.controls(node).filter(move |&before| !only_orders(before, node)))
    });
    let has_idle_read = func.nodes().any(|node| !needed[node] && reads[node]);
    if has_idle_read { Some(needed) } else { None }
}

/// Makes each needed node wait for the needed nodes before it by way of scaffolds alone.
fn bypass_others(func: &mut Function, needed: &NodeSet) -> Result<()> {
    let mut stand_ins = Table::<NodeId, Option<NodeId>>::default();
    for node in order::topological(func)?.into_iter().chain([func.ret()]) {
        let stand_in = |before| if needed[before] { Some(before) } else { stand_ins[before] };
        if needed[node] {
            let controls: Vec<_> = func.controls(node).filter_map(stand_in).collect();
            func.set_controls(node, &controls);
        } else {
            let mut before: Vec<_> = func.controls(node).filter_map(stand_in).collect();
            for operand in func.operands(node).to_vec() {
                let source = func.producer(operand);
                before.extend(if needed[source] {
                    Some(edit::anchor(func, operand))
                } else {
                    stand_ins[source]
                });
            }
            if !before.is_empty() {
                stand_ins[node] = Some(edit::barrier(func, node, before));
            }
        }
    }
    Ok(())
}
