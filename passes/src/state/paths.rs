//! Asking of many pairs of a graph's nodes whether a path leads from one to the other.

use graphfrost_ir::{Function, NodeId, Table};

pub(super) struct Paths<'a> {
    func: &'a Function,
    order: &'a [NodeId],
    positions: Table<NodeId, Option<usize>>,
}

impl<'a> Paths<'a> {
    /// `order` is topological.
    pub fn new(func: &'a Function, order: &'a [NodeId]) -> Self {
        let mut positions = Table::default();
        for (index, &node) in order.iter().enumerate() {
            positions[node] = Some(index);
        }
        Self { func, order, positions }
    }

    /// The return comes after every node.
    pub fn position(&self, node: NodeId) -> usize {
        self.positions[node].unwrap_or(self.order.len())
    }

    /// For each pair of listed nodes, whether the second is or needs the first. Back edges do not
    /// count. One sweep, over the stretch that they span, answers for 64 pairs.
    pub fn connect(&self, pairs: &[(NodeId, NodeId)]) -> Vec<bool> {
        let span = |pair: usize| (self.position(pairs[pair].0), self.position(pairs[pair].1));
        let mut asked: Vec<_> = (0..pairs.len()).filter(|&it| span(it).0 <= span(it).1).collect();
        asked.sort_by_key(|&pair| span(pair));
        let mut answers = vec![false; pairs.len()];
        for batch in asked.chunks(u64::BITS as usize) {
            let start = span(batch[0]).0;
            let end = batch.iter().fold(start, |end, &pair| end.max(span(pair).1));
            let mut follows = vec![0u64; end - start + 1];
            for (bit, &pair) in batch.iter().enumerate() {
                follows[span(pair).0 - start] |= 1 << bit;
            }
            for (at, &node) in self.order.iter().enumerate().take(end + 1).skip(start) {
                let sources = self.func.predecessors(node).map(|before| self.position(before));
                for source in sources.filter(|source| (start..at).contains(source)) {
                    follows[at - start] |= follows[source - start];
                }
            }
            for (bit, &pair) in batch.iter().enumerate() {
                answers[pair] = follows[span(pair).1 - start] & (1 << bit) != 0;
            }
        }
        answers
    }
}
