//! Which TensorFlow 1 loop each node of a graph is in.

use graphfrost_base::Result;

use crate::{Function, NodeId, Table, op, order};

#[derive(Default)]
pub struct Frames {
    /// The frame of each node whose results are in a loop.
    of_node: Table<NodeId, Option<LoopNest>>,
    has_loops: bool,
}

/// One `Enter` each of the innermost and the outermost loop.
#[derive(Clone, Copy)]
struct LoopNest {
    innermost: NodeId,
    outermost: NodeId,
}

impl Frames {
    pub fn of(func: &Function) -> Result<Self> {
        let mut frames = Self::default();
        if !func.nodes().any(|node| op::without_ref(func.op(node)) == "Enter") {
            return Ok(frames);
        }
        frames.has_loops = true;
        for node in order::topological(func)? {
            let around = frames.around(func, node);
            frames.of_node[node] = match op::without_ref(func.op(node)) {
                "Enter" => Some(LoopNest {
                    innermost: node,
                    outermost: around.map_or(node, |it| it.outermost),
                }),
                "Exit" => around.and_then(|frame| frames.around(func, frame.innermost)),
                _ => around,
            };
        }
        Ok(frames)
    }

    pub fn has_loops(&self) -> bool {
        self.has_loops
    }

    pub fn is_in_loop(&self, node: NodeId) -> bool {
        self.of_node[node].is_some()
    }

    /// An `Enter` of the innermost loop that a node's results are in.
    pub fn innermost(&self, node: NodeId) -> Option<NodeId> {
        Some(self.of_node[node]?.innermost)
    }

    /// An `Enter` of the outermost loop that a node is a part of, even if its results leave that.
    pub fn outermost(&self, func: &Function, node: NodeId) -> Option<NodeId> {
        Some(self.of_node[node].or_else(|| self.around(func, node))?.outermost)
    }

    /// An `Enter` of each loop that a node's results are in, from the outermost.
    pub fn entrances(&self, func: &Function, node: NodeId) -> Vec<NodeId> {
        let frames =
            std::iter::successors(self.of_node[node], |it| self.around(func, it.innermost));
        let mut enters: Vec<_> = frames.map(|frame| frame.innermost).collect();
        enters.reverse();
        enters
    }

    /// The loop that a node's inputs are in.
    fn around(&self, func: &Function, node: NodeId) -> Option<LoopNest> {
        let inputs = func.predecessors(node);
        inputs
            .filter(|&before| !order::is_back_edge_source(func, before))
            .find_map(|it| self.of_node[it])
    }
}
