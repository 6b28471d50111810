//! Which of a run of nodes must wait for which, for their effects to happen as they are listed.
//!
//! A write waits for the reads of its variable since the last write, or else for that write, and a
//! read waits for the last write. Any other effect is a barrier, in order with all of those.

use graphfrost_base::{IndexMap, Result};
use graphfrost_ir::{FuncId, Module, NodeId, Table};

use super::aliases::{Aliases, CallerHandles};
use super::effects::{self, Effect, Impact, Impacts};
use super::resources::{Opened, Resource, Resources};

pub(crate) struct Ordering {
    impacts: Impacts,
    aliases: Aliases,
    resources: Resources,
    /// For each node, where its accesses are in its function's list.
    accesses: Table<FuncId, Table<NodeId, Vec<usize>>>,
}

#[derive(Default)]
pub(crate) struct Order {
    /// Each edge, as the node that comes first and the node that waits for it.
    pub edges: Vec<(NodeId, NodeId)>,
    /// The last barrier and the last writes. When they have run, so has every effect that lasts.
    pub last: Vec<NodeId>,
}

/// The last accesses to one resource.
#[derive(Default)]
struct Tail {
    write: Option<NodeId>,
    reads: Vec<NodeId>,
}

impl Tail {
    /// The nodes that the next write must wait for. The reads have waited for the write.
    fn take_nearest(&mut self) -> Vec<NodeId> {
        if self.reads.is_empty() {
            Vec::from_iter(self.write)
        } else {
            std::mem::take(&mut self.reads)
        }
    }
}

impl Ordering {
    /// Fails on recursion.
    pub fn of(module: &Module, outside: CallerHandles) -> Result<Self> {
        let (resources, impacts) = (Resources::of(module)?, Impacts::of(module)?);
        let mut accesses = Table::<FuncId, Table<NodeId, Vec<_>>>::default();
        for id in module.function_ids() {
            for (index, access) in resources[id].accesses.iter().enumerate() {
                accesses[id][access.node].push(index);
            }
        }
        Ok(Self { aliases: Aliases::of(module, &resources, outside), impacts, resources, accesses })
    }

    /// The order of `nodes` of function `id`. Those that `is_barrier` picks are taken to do anything.
    pub fn among(
        &self,
        module: &Module,
        id: FuncId,
        nodes: impl IntoIterator<Item = NodeId>,
        is_barrier: impl Fn(NodeId) -> bool,
    ) -> Order {
        let (func, facts) = (&module[id], &self.resources[id]);
        let (mut edges, mut barrier) = (Vec::new(), None);
        let mut tails = IndexMap::<Option<&Resource>, Tail>::default();
        for node in nodes {
            let impact = self.impacts.node(module, func, node);
            let accesses = self.accesses[id][node].iter().map(|&index| &facts.accesses[index]);
            let is_understood = accesses.clone().all(|access| {
                access.effect != Effect::Unknown && !matches!(access.resource, Resource::Other(_))
            });
            // A call may do anything else besides its accesses.
            let is_call = facts.calls.contains_key(&node);
            let is_more_than_accesses = accesses.len() == 0 || is_call;
            let mut before = Vec::new();
            if !is_understood
                || impact >= Impact::Signals && is_more_than_accesses
                || is_barrier(node)
            {
                for (_, mut tail) in tails.drain(..) {
                    before.extend(tail.take_nearest());
                }
                let previous = barrier.replace(node);
                if before.is_empty() {
                    before.extend(previous);
                }
            } else {
                // Random streams, the clock and files count as one more resource, with no name.
                // Draws without a seed are alike in any order, and so only read it.
                let reads_outside = self.impacts.reads_outside(module, func, node);
                let observes = reads_outside
                    || impact == Impact::Observes
                        && is_more_than_accesses
                        && Opened::by(func, node).is_none();
                let advances = reads_outside || is_call || effects::is_seeded(&func[node]);
                let named = accesses
                    .map(|it| (Some(self.aliases.class(id, &it.resource)), it.effect.may_write()));
                for (resource, writes) in named.chain(observes.then_some((None, advances))) {
                    let tail = tails.entry(resource).or_default();
                    // A call may be among the reads itself, and has then waited already.
                    if tail.reads.is_empty() || !writes {
                        before.extend(tail.write.or(barrier));
                    }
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
        let last =
            barrier.into_iter().chain(tails.values().filter_map(|tail| tail.write)).collect();
        Order { edges, last }
    }
}
