//! The invariants of each kind of body.

use graphfrost_base::{Result, err};

use crate::order::{self, NodeSet};
use crate::{BlockId, BodyKind, Function, NodeId};

pub(super) fn check(func: &Function) -> Result<()> {
    match func.kind {
        BodyKind::Graph => check_graph(func),
        BodyKind::Sequence => check_block(func, func.body(), &mut NodeSet::default()),
    }
}

fn check_graph(func: &Function) -> Result<()> {
    if let Some(node) = func.nodes().find(|&node| !func.regions(node).is_empty()) {
        return Err(func.blame(
            node,
            err!(Invalid, "{} has a region, which a graph cannot hold", func.describe(node)),
        ));
    }
    order::topological(func).map(drop)
}

/// Recurses as deep as regions nest, which the parser limits.
fn check_block(func: &Function, block: BlockId, visible: &mut NodeSet) -> Result<()> {
    for &param in func.block_params(block) {
        visible[param] = true;
    }
    for node in func.block_nodes(block).chain([func.terminator(block)]) {
        check_edges(func, node, visible)?;
        for &region in func.regions(node) {
            check_block(func, region, visible)?;
        }
        visible[node] = true;
    }
    for node in func.block_nodes(block).chain(func.block_params(block).iter().copied()) {
        visible[node] = false;
    }
    Ok(())
}

fn check_edges(func: &Function, node: NodeId, visible: &NodeSet) -> Result<()> {
    let error = if func.controls(node).len() > 0 {
        err!(Invalid, "{} has a control input, which only a graph can hold", func.describe(node))
    } else if let Some(source) = func.predecessors(node).find(|&source| !visible[source]) {
        err!(
            Invalid,
            "{} uses {}, which does not dominate this use",
            func.describe(node),
            func.describe(source)
        )
    } else {
        return Ok(());
    };
    Err(func.blame(node, error))
}
