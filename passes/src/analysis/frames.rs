//! Which TensorFlow 1 loop each node of a graph is in.

use graphfrost_base::Result;
use graphfrost_ir::{Function, NodeId, Table, op, order};

/// For each node whose results are in a loop, one `Enter` of the innermost.
#[derive(Default)]
pub struct Frames(Table<NodeId, Option<NodeId>>);

impl Frames {
    pub fn of(func: &Function) -> Result<Self> {
        let mut frames = Self::default();
        if !func.nodes().any(|node| op::without_ref(func.op(node)) == "Enter") {
            return Ok(frames);
        }
        for node in order::topological(func)? {
            frames.0[node] = match op::without_ref(func.op(node)) {
                "Enter" => Some(node),
                "Exit" => frames.around(func, node).and_then(|enter| frames.around(func, enter)),
                _ => frames.around(func, node),
            };
        }
        Ok(frames)
    }

    pub fn is_in_loop(&self, node: NodeId) -> bool {
        self.0[node].is_some()
    }

    /// An `Enter` of each loop that a node's results are in, from the outermost.
    pub fn entrances(&self, func: &Function, node: NodeId) -> Vec<NodeId> {
        let mut enters: Vec<_> =
            std::iter::successors(self.0[node], |&enter| self.around(func, enter)).collect();
        enters.reverse();
        enters
    }

    /// The loop that a node's inputs are in.
    fn around(&self, func: &Function, node: NodeId) -> Option<NodeId> {
        let mut inputs = func.predecessors(node);
        inputs.find(|&before| !order::is_back_edge_source(func, before)).and_then(|it| self.0[it])
    }
}
