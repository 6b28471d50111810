//! Walks over the edges of one function. None recurses.

use graphfrost_base::{Result, err, listing};

use crate::{BodyKind, Function, NodeId, Table, op};

pub type NodeSet = Table<NodeId, bool>;

/// `roots` and all that they need, by data or control edges.
pub fn ancestors(func: &Function, roots: impl IntoIterator<Item = NodeId>) -> NodeSet {
    reach(roots, |node| func.predecessors(node))
}

/// `roots` and all that need them, by data or control edges.
pub fn descendants(func: &Function, roots: impl IntoIterator<Item = NodeId>) -> NodeSet {
    reach(roots, |node| func.successors(node))
}

/// The nodes that repeated `step`s lead to from `roots`, those included.
pub fn reach<I: IntoIterator<Item = NodeId>>(
    roots: impl IntoIterator<Item = NodeId>,
    mut step: impl FnMut(NodeId) -> I,
) -> NodeSet {
    let mut seen = NodeSet::default();
    let mut pending: Vec<_> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
    while let Some(node) = pending.pop() {
        pending.extend(step(node).into_iter().filter(|&next| seen.insert(next)));
    }
    seen
}

/// The nodes of either kind of body, each after those it needs but for a loop's way back.
pub fn of_body(func: &Function) -> Result<Vec<NodeId>> {
    match func.kind {
        BodyKind::Graph => topological(func),
        BodyKind::Sequence => Ok(func.nodes().collect()),
    }
}

/// The nodes of a graph body, each after its predecessors and otherwise as near to their listed
/// order as can be. Edges out of `NextIteration` do not count; any other cycle is an error.
pub fn topological(func: &Function) -> Result<Vec<NodeId>> {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum VisitState {
        #[default]
        Not,
        Open,
        Done,
    }
    let mut visits = Table::<NodeId, VisitState>::default();
    for &param in func.params() {
        visits[param] = VisitState::Done;
    }
    let (mut order, mut path) = (Vec::new(), Vec::new());
    for root in func.block_nodes(func.body()) {
        if visits[root] == VisitState::Not {
            visits[root] = VisitState::Open;
            path.push((root, func.predecessors(root)));
        }
        while let Some((node, predecessors)) = path.last_mut() {
            match predecessors
                .find(|&next| visits[next] != VisitState::Done && !is_back_edge_source(func, next))
            {
                Some(next) if visits[next] == VisitState::Open => {
                    let cycle: Vec<_> = path
                        .iter()
                        .map(|&(node, _)| node)
                        .skip_while(|&node| node != next)
                        .collect();
                    let names = listing(cycle.iter().map(|&node| &func[node].name));
                    let error = err!(Invalid, "the graph has a cycle, through {names}");
                    return Err(func
                        .blame(next, error)
                        .help("only a NextIteration node may lead back to an earlier node"));
                }
                Some(next) => {
                    visits[next] = VisitState::Open;
                    path.push((next, func.predecessors(next)));
                }
                None => {
                    visits[*node] = VisitState::Done;
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}

pub fn is_back_edge_source(func: &Function, node: NodeId) -> bool {
    op::without_ref(func.op(node)) == "NextIteration"
}
