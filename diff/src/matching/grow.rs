//! Extends a matching from each pair to the neighbours that only one another resemble.

use super::{GraphMatcher, Pair};
use crate::graph::{Edge, Slot, VertexId};
use crate::hash_of;

/// What two neighbours must have in common, beside the edge that leads to them.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// All that lies above them. This grows only upwards: below a pair, an inserted block looks
    /// like the one that it displaced.
    Cone,
    Label,
    Op,
    /// The number of their operands.
    Place,
}

impl Likeness {
    pub const COUNT: usize = 4;
}

impl GraphMatcher<'_> {
    /// Grows breadth first, by each likeness only when those before it give no more.
    pub(super) fn grow(&mut self, likenesses: &[Likeness]) {
        let mut keyed = Vec::new();
        while let Some(&by) =
            likenesses.iter().find(|&&by| self.grown[by as usize] < self.pairs.len())
        {
            let pair = self.pairs[self.grown[by as usize]];
            self.grown[by as usize] += 1;
            self.grow_from(pair, by, &mut keyed);
        }
    }

    fn grow_from(&mut self, pair: Pair, by: Likeness, keyed: &mut Vec<(u64, u8, VertexId)>) {
        keyed.clear();
        for (side, vertex) in pair.into_iter().enumerate() {
            let graph = self.graphs[side];
            let below = if by == Likeness::Cone { &[] } else { graph.outputs(vertex) };
            let above = graph.inputs(vertex).iter().map(|edge| (edge, edge.from, None));
            for (edge, id, port) in above.chain(below.iter().map(|e| (e, e.to, Some(e.port)))) {
                if self.is_free(side, id) && follows(edge, by) {
                    let likeness = match by {
                        Likeness::Cone => self.hashes[side].cones[id as usize],
                        Likeness::Label => self.hashes[side].labels[id as usize],
                        Likeness::Op => hash_of(&graph.label(id).op),
                        Likeness::Place => graph.operand_count(id) as u64,
                    };
                    keyed.push((hash_of((edge.slot, port, likeness)), side as u8, id));
                }
            }
            if keyed.is_empty() {
                return;
            }
        }
        self.pair_keyed(keyed);
    }
}

/// A parameter's users tell more than its position, which shifts when one is added before it.
fn follows(edge: &Edge, by: Likeness) -> bool {
    !matches!(edge.slot, Slot::Param(_)) || matches!(by, Likeness::Cone | Likeness::Place)
}
