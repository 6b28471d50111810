//! The ops with regions that the passes understand, and what lies within them.

use graphfrost_base::IndexSet;
use graphfrost_ir::{Function, NodeId, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regions {
    /// One region, which runs once.
    Once,
    /// Operand 0 picks the region to run.
    Choice,
    /// A condition and a body, whose parameters are the carried values.
    Loop,
}

/// How a node runs its regions; `None` unless it is a well-formed op of a known kind.
pub fn kind(func: &Function, node: NodeId) -> Option<Regions> {
    let (regions, results) = (func.regions(node), func.results(node).len());
    let (kind, operands, params) = match (func.op(node), regions.len()) {
        ("tf_device.cluster" | "tf_device.launch", 1) => (Regions::Once, 0, 0),
        ("IfRegion", 2) | ("CaseRegion", 1..) => (Regions::Choice, 1, 0),
        ("WhileRegion", 2) => (Regions::Loop, results, results),
        _ => return None,
    };
    let fits = regions.iter().enumerate().all(|(index, &region)| {
        let (own, yielded) = (func.block_params(region), func.operands(func.terminator(region)));
        // A condition may yield its parameters again, after its verdict.
        let is_verdict = |rest: &[_]| {
            rest.is_empty()
                || rest.iter().map(|&value| func.producer(value)).eq(own.iter().copied())
        };
        own.len() == params
            && match (kind, index) {
                (Regions::Loop, 0) => yielded.get(1..).is_some_and(is_verdict),
                _ => yielded.len() == results,
            }
    });
    (fits && func.operands(node).len() == operands).then_some(kind)
}

/// Every node within a node's regions, however deep, with the terminators.
pub fn contents(func: &Function, node: NodeId) -> IndexSet<NodeId> {
    let regions = func.regions(node).iter();
    let mut inner: IndexSet<_> = regions.flat_map(|&region| func.nodes_within(region)).collect();
    let regions = inner.iter().chain([&node]).flat_map(|&owner| func.regions(owner));
    let terminators: Vec<_> = regions.map(|&region| func.terminator(region)).collect();
    inner.extend(terminators);
    inner
}

/// The values that a node's regions take from around it, in order of first use.
pub fn captures(func: &Function, node: NodeId) -> IndexSet<ValueId> {
    let inner = contents(func, node);
    let is_outer = |value: &ValueId| {
        let owner = func.owner(func.block_of(func.producer(*value)));
        owner.is_none_or(|owner| owner != node && !inner.contains(&owner))
    };
    inner.iter().flat_map(|&user| func.operands(user)).copied().filter(is_outer).collect()
}
