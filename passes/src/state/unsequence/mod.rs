//! Turns sequences into graphs.
//!
//! Regions become functions, or are spliced in. Control edges keep each write in order with every
//! other access to its variable, and each other effect in order with all of those. The return
//! waits for the last effects, so that they run.

mod outline;

use graphfrost_base::{IndexMap, Result};
use graphfrost_ir::{BodyKind, FuncId, Module, NodeId, Table};
use graphfrost_ops::{Trait, row};

use super::aliases::{Aliases, CallerHandles};
use crate::Changed;
use crate::analysis::effects::{Effect, Impact, Impacts};
use crate::analysis::resources::{Opened, Resource, Resources};
use crate::{Bodies, Pass};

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

    let (resources, impacts) = (Resources::of(module)?, Impacts::of(module)?);
    let aliases = Aliases::of(module, &resources, CallerHandles::MayAlias);
    for id in sequences(module) {
        let edges = control_edges(module, id, &resources, &impacts, &aliases);
        let func = &mut module[id];
        func.kind = BodyKind::Graph;
        for (before, node) in edges {
            func.add_control(node, before);
        }
    }
    Ok(Changed::Yes)
}

/// The last accesses to one resource.
#[derive(Default)]
struct Tail {
    write: Option<NodeId>,
    reads: Vec<NodeId>,
}

/// Each edge, as the node that comes first and the node that waits for it.
fn control_edges(
    module: &Module,
    id: FuncId,
    resources: &Resources,
    impacts: &Impacts,
    aliases: &Aliases,
) -> Vec<(NodeId, NodeId)> {
    let func = &module[id];
    let mut accesses = Table::<NodeId, Vec<_>>::default();
    for access in &resources[id].accesses {
        accesses[access.node].push(access);
    }
    let (mut edges, mut barrier) = (Vec::new(), None);
    let mut tails = IndexMap::<Option<&Resource>, Tail>::default();
    for node in func.nodes() {
        let impact = impacts.node(module, func, node);
        let is_understood = accesses[node].iter().all(|access| {
            access.effect != Effect::Unknown && !matches!(access.resource, Resource::Other(_))
        });
        // A call may do anything else besides its accesses.
        let is_more_than_accesses =
            accesses[node].is_empty() || resources[id].calls.contains_key(&node);
        let opens = || Opened::by(func, node).is_some();
        let mut before = Vec::new();
        if !is_understood || impact >= Impact::Signals && is_more_than_accesses {
            for (_, tail) in tails.drain(..) {
                before.extend(tail.write.into_iter().chain(tail.reads));
            }
            let previous = barrier.replace(node);
            if before.is_empty() {
                before.extend(previous);
            }
        } else {
            // Random streams, the clock and files count as one more resource, with no name.
            let observes = impact == Impact::Observes && is_more_than_accesses && !opens()
                || row(func.op(node)).is(Trait::ReadsOutside);
            let named = (accesses[node].iter())
                .map(|it| (Some(aliases.class(id, &it.resource)), it.effect.may_write()));
            for (resource, writes) in named.chain(observes.then_some((None, true))) {
                let tail = tails.entry(resource).or_default();
                before.extend(tail.write.or(barrier));
                if writes {
                    before.append(&mut tail.reads);
                    tail.write = Some(node);
                } else {
                    tail.reads.push(node);
                }
            }
        }
        edges.extend(before.into_iter().filter(|&it| it != node).map(|before| (before, node)));
    }
    tails.swap_remove(&None);
    let last = barrier.into_iter().chain(tails.values().filter_map(|tail| tail.write));
    edges.extend(last.map(|node| (node, func.ret())));
    edges
}
