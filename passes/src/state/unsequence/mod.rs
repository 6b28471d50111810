//! Turns sequences into graphs.
//!
//! Regions become functions, or are spliced in. Control edges keep each write in order with every
//! other access to its variable, and each other effect in order with all of those. The return
//! waits for the last effects, so that they run.

mod outline;

use graphfrost_base::Result;
use graphfrost_ir::{BodyKind, Module};

use crate::analysis::aliases::CallerHandles;
use crate::analysis::ordering::Ordering;
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "unsequence",
    tensorflow_name: Some("tf-functional-to-executor-conversion"),
    summary: "Turn functional form into graphs, with control edges for the order of effects",
    takes: Bodies::Sequences,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    let sequences = |module: &Module| {
        let mut ids = module.function_ids();
        ids.retain(|&id| module[id].kind == BodyKind::Sequence);
        ids
    };
    if sequences(module).is_empty() {
        return Ok(Changed::No);
    }
    graphfrost_ir::calls::callees_first(module, module.function_ids())?;
    for id in sequences(module) {
        outline::check(&module[id])?;
    }
    for id in sequences(module) {
        outline::remove_regions(module, id);
    }

    let ordering = Ordering::of(module, CallerHandles::MayAlias)?;
    for id in sequences(module) {
        let order = ordering.among(module, id, module[id].nodes(), |_| false);
        let func = &mut module[id];
        func.kind = BodyKind::Graph;
        for (before, node) in order.edges {
            func.add_control(node, before);
        }
        for last in order.last {
            func.add_control(func.ret(), last);
        }
    }
    Ok(Changed::Yes)
}
