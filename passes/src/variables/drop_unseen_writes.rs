//! Removes the writes to variables that no output can see, in this call or a later one.
//!
//! Takes graphs. What a write waited for still comes before what waited for it.

use graphfrost_base::{IndexMap, Result};
use graphfrost_ir::frames::Frames;
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{BodyKind, FuncId, Function, Module, Naming, NodeId};

use crate::analysis::effects::{Impact, Impacts};
use crate::analysis::liveness::Liveness;
use crate::analysis::resources::{Resources, Site};
use crate::findings::UnseenWrite;
use crate::{Bodies, Changed, Pass, edit};

pub const PASS: Pass = Pass {
    name: "drop-unseen-writes",
    tensorflow_name: None,
    summary: "Remove the writes to variables that no result can ever see",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, _, context| {
        context.findings.dropped_writes.clear();
        run(module, &mut context.findings.dropped_writes)
    },
};

fn run(module: &mut Module, dropped: &mut Vec<UnseenWrite>) -> Result<Changed> {
    if module.functions().any(|(_, func)| func.kind != BodyKind::Graph) {
        return Ok(Changed::No);
    }
    let unseen = Liveness::of(module, &Resources::of(module)?).unseen_writes;
    let impacts = Impacts::of(module)?;
    let mut by_function = IndexMap::<FuncId, Vec<NodeId>>::default();
    for (site, variables) in &unseen {
        let write = &module[site.func][site.node];
        dropped.extend(variables.iter().map(|variable| UnseenWrite {
            variable: variable.clone(),
            node: write.name.clone(),
            op: write.op.clone(),
        }));
        by_function.entry(site.func).or_default().push(site.node);
    }
    for (id, writes) in by_function {
        let func = &module[id];
        let acts = |&node: &NodeId| {
            !unseen.contains_key(&Site { func: id, node })
                && impacts.node(module, func, node) >= Impact::Signals
        };
        let after_effects = order::descendants(func, func.nodes().filter(acts));
        let frames = Frames::of(func)?;
        for write in writes {
            drop_write(&mut module[id], write, &after_effects, &frames);
        }
    }
    Ok((!unseen.is_empty()).into())
}

fn drop_write(func: &mut Function, write: NodeId, after_effects: &NodeSet, frames: &Frames) {
    let operands = func.operands(write).to_vec();
    if func.results(write).first().is_some_and(|&result| func.ty(result).is_ref) {
        func.make_op(write, "RefIdentity", &operands[..1]);
    } else {
        func.retain_results(write, |_| false);
        func.make_op(write, "NoOp", &[]);
        func[write].naming = Naming::Scaffold;
    }
    // The handle holds the node in its frame and branch, and the new value matters only for what it
    // ran. In a loop, though, a handle outlives the last round, and only the value may not.
    for (index, operand) in operands.into_iter().enumerate() {
        if index == 0 || frames.is_in_loop(write) || after_effects[func.producer(operand)] {
            let anchor = edit::anchor(func, operand);
            func.add_control(write, anchor);
        }
    }
}
