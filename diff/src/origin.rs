//! Which node of which function a node was before inlining, so that a change has one entry however
//! many calls reach it. The record rides in the node's location, which every pass carries along.

use std::sync::Arc;

use graphfrost_ir::{Frame, Id, Location, Module, Name, Node};

const MARK: &str = "$origin";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub node: Name,
    /// Zero for a node that has not been marked.
    pub function: u32,
}

/// Replaces the location of each node in the module's library. Call it before inlining.
pub fn mark(module: &mut Module) {
    let graph = module.graph;
    for id in module.function_ids().into_iter().filter(|&id| Some(id) != graph) {
        let func = &mut module[id];
        for node in func.nodes_where(|_| true) {
            let (function, line) = (func[node].name.clone(), id.index() as u32 + 1);
            let stack = vec![Frame { file: MARK.into(), function, line, column: 0 }];
            func[node].location = Some(Arc::new(Location { stack, ..Location::default() }));
        }
    }
}

impl Origin {
    pub fn of(node: &Node) -> Option<Self> {
        let frame = node.location.as_ref()?.stack.first().filter(|frame| frame.file == MARK)?;
        Some(Self { node: frame.function.clone(), function: frame.line })
    }
}
