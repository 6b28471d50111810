//! Which TensorFlow 1 loop each node of a graph is in.

use graphfrost_base::Result;
use graphfrost_ir::{Function, NodeId, Table, op, order};

/// The frame of each node whose results are in a loop.
#[derive(Default)]
pub struct Frames(Table<NodeId, Option<Frame>>);

/// One `Enter` each of the innermost and the outermost loop.
#[derive(Clone, Copy)]
struct Frame {
    innermost: NodeId,
    outermost: NodeId,
}

impl Frames {
    pub fn of(func: &Function) -> Result<Self> {
        let mut frames = Self::default();
        if !func.nodes().any(|node| op::without_ref(func.op(node)) == "Enter") {
            return Ok(frames);
        }
        for node in order::topological(func)? {
            let around = frames.around(func, node);
            frames.0[node] = match op::without_ref(func.op(node)) {
                "Enter" => Some(Frame {
                    innermost: node,
                    outermost: around.map_or(node, |it| it.outermost),
                }),
                "Exit" => around.and_then(|frame| frames.around(func, frame.innermost)),
                _ => around,
            };
        }
        Ok(frames)
    }

    pub fn is_in_loop(&self, node: NodeId) -> bool {
        self.0[node].is_some()
    }

    /// An `Enter` of the outermost loop that a node is a part of, even if its results leave that.
    pub fn outermost(&self, func: &Function, node: NodeId) -> Option<NodeId> {
        Some(self.0[node].or_else(|| self.around(func, node))?.outermost)
    }

    /// An `Enter` of each loop that a node's results are in, from the outermost.
    pub fn entrances(&self, func: &Function, node: NodeId) -> Vec<NodeId> {
        let frames = std::iter::successors(self.0[node], |it| self.around(func, it.innermost));
        let mut enters: Vec<_> = frames.map(|frame| frame.innermost).collect();
        enters.reverse();
        enters
    }

    /// The loop that a node's inputs are in.
    fn around(&self, func: &Function, node: NodeId) -> Option<Frame> {
        let inputs = func.predecessors(node);
        inputs.filter(|&before| !order::is_back_edge_source(func, before)).find_map(|it| self.0[it])
    }
}
