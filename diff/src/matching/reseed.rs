//! Finds new pairs where growth has stopped: in regions between two changes, and among vertices
//! that look alike from every pair.
//!
//! The leftovers are coloured by their labels and by the pairs that they touch, and the colours are
//! refined along their edges. Vertices that no refinement tells apart are interchangeable, so any
//! two may pair; but that choice binds the rest of their component, which must be coloured anew.

use graphfrost_base::{HashMap, HashSet};

use super::GraphMatcher;
use super::grow::Likeness::{Label, Op, Place};
use super::hash::{ValuedHashes, sum};
use crate::graph::{Edge, Slot, VertexId};
use crate::hash_of;

/// The unmatched vertices of both sides, and a colour for each.
struct Leftovers {
    members: [Vec<VertexId>; 2],
    /// Indexed by vertex, and meaningful for members only.
    colours: [Vec<u64>; 2],
    previous: [Vec<u64>; 2],
    /// How many vertices and edges one round visits.
    size: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// One edge each way.
    Step,
    /// All the way down, and then all the way up.
    Sweep,
}

impl GraphMatcher<'_> {
    pub(super) fn reseed_and_grow(&mut self, valued: &[ValuedHashes; 2]) {
        let valued = [&valued[0].labels[..], &valued[1].labels[..]];
        let plain = [&self.hashes[0].labels[..], &self.hashes[1].labels[..]];
        self.grow(&[Label, Op]);
        let blank = || plain.map(|labels| vec![0; labels.len()]);
        let members = self.unmatched();
        let mut left = Leftovers { members, colours: blank(), previous: blank(), size: 0 };
        while self.forget_matched(&mut left) {
            if self.budget == 0 {
                self.matching.ran_out = true;
                self.pair_hastily(&mut left, valued);
                return;
            }
            let found = self.pair_refined(&mut left, valued)
                || self.pair_locally(&mut left, valued)
                || self.pair_locally(&mut left, plain)
                || self.pair_refined(&mut left, plain)
                || self.pair_by_place(&mut left)
                || self.pair_guessing(&mut left, valued)
                || self.pair_guessing(&mut left, plain);
            if !found {
                return;
            }
            self.grow(&[Label, Op]);
        }
    }

    /// Says whether both sides still have leftovers.
    fn forget_matched(&self, left: &mut Leftovers) -> bool {
        left.size = 0;
        for (side, members) in left.members.iter_mut().enumerate() {
            members.retain(|&id| self.is_free(side, id));
            let edges = members.iter().map(|&id| self.graphs[side].neighbours(id).count());
            left.size += members.len() + edges.sum::<usize>();
        }
        left.members.iter().all(|members| !members.is_empty())
    }

    /// Pairs vertices whose whole components agree.
    fn pair_refined(&mut self, left: &mut Leftovers, labels: [&[u64]; 2]) -> bool {
        self.colour(left, |side, id| labels[side][id as usize]);
        let mut classes = 0;
        loop {
            self.refine(left, Reach::Sweep);
            let distinct: HashSet<_> = left.all_colours().collect();
            if std::mem::replace(&mut classes, distinct.len()) >= distinct.len() || self.budget == 0
            {
                return self.pair_unique_colours(left) || self.break_ties(left, true);
            }
        }
    }

    /// Pairs vertices that alone have their neighbourhood, the widest first.
    fn pair_locally(&mut self, left: &mut Leftovers, labels: [&[u64]; 2]) -> bool {
        (1..=3).rev().any(|radius| {
            self.colour(left, |side, id| labels[side][id as usize]);
            for _ in 0..radius {
                self.refine(left, Reach::Step);
            }
            self.pair_unique_colours(left)
        })
    }

    /// Pairs vertices of different ops that lie between the same pairs.
    fn pair_by_place(&mut self, left: &mut Leftovers) -> bool {
        let before = self.pairs.len();
        self.grow(&[Label, Op, Place]);
        if self.pairs.len() > before {
            return true;
        }
        let enclosed = [0, 1].map(|side| {
            let graph = self.graphs[side];
            let is_enclosed = |&id: &VertexId| {
                graph.inputs(id).iter().any(|edge| !self.is_free(side, edge.from))
                    && graph.outputs(id).iter().any(|edge| !self.is_free(side, edge.to))
            };
            left.members[side].iter().copied().filter(is_enclosed).collect::<Vec<_>>()
        });
        self.anchor(left, |_, _| 0);
        self.pair_unique(enclosed, |side, id| left.colours[side][id as usize])
    }

    /// Pairs vertices of one label that touch the same pairs, though more lies beyond them.
    fn pair_guessing(&mut self, left: &mut Leftovers, labels: [&[u64]; 2]) -> bool {
        let graphs = self.graphs;
        let is_anchored = [0, 1].map(|side| {
            let touches_pair = |&id: &VertexId| {
                graphs[side].neighbours(id).any(|neighbour| !self.is_free(side, neighbour))
            };
            left.members[side].iter().copied().filter(touches_pair).collect::<HashSet<_>>()
        });
        self.anchor(left, |side, id| {
            if is_anchored[side].contains(&id) {
                labels[side][id as usize]
            } else {
                hash_of((side, id))
            }
        });
        self.pair_unique_colours(left) || self.break_ties(left, true)
    }

    /// The last resort, in linear time.
    fn pair_hastily(&mut self, left: &mut Leftovers, labels: [&[u64]; 2]) {
        self.colour(left, |side, id| labels[side][id as usize]);
        self.refine(left, Reach::Sweep);
        self.break_ties(left, false);
        self.grow(&[Label, Op, Place]);
    }

    fn pair_unique_colours(&mut self, left: &Leftovers) -> bool {
        self.pair_unique([&left.members[0], &left.members[1]], |side, id| {
            left.colours[side][id as usize]
        })
    }

    /// Pairs vertices of one colour: those of one name first, and then in the order of their files.
    fn break_ties(&mut self, left: &Leftovers, once_per_component: bool) -> bool {
        let before = self.pairs.len();
        let mut bound = [HashSet::default(), HashSet::default()];
        for by_name in [true, false] {
            let graphs = self.graphs;
            let key = |side: usize, id: VertexId| {
                (left.colours[side][id as usize], by_name.then(|| &graphs[side].vertex(id).name))
            };
            let mut theirs = HashMap::<_, Vec<VertexId>>::default();
            for &id in left.members[1].iter().rev() {
                theirs.entry(key(1, id)).or_default().push(id);
            }
            for &a in &left.members[0] {
                let is_open = |side, id| self.is_free(side, id) && !bound[side].contains(&id);
                if is_open(0, a)
                    && let Some(class) = theirs.get_mut(&key(0, a))
                    && let Some(b) = std::iter::from_fn(|| class.pop()).find(|&b| is_open(1, b))
                    && self.pair([a, b])
                    && once_per_component
                {
                    self.bind_component(0, a, &mut bound[0]);
                    self.bind_component(1, b, &mut bound[1]);
                }
            }
        }
        self.pairs.len() > before
    }

    fn bind_component(&self, side: usize, start: VertexId, bound: &mut HashSet<VertexId>) {
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            let neighbours = self.graphs[side].neighbours(id);
            pending.extend(neighbours.filter(|&id| self.is_free(side, id) && bound.insert(id)));
        }
    }

    fn colour(&self, left: &mut Leftovers, colour: impl Fn(usize, VertexId) -> u64) {
        for side in 0..2 {
            for &id in &left.members[side] {
                left.colours[side][id as usize] = colour(side, id);
            }
        }
    }

    /// Colours each leftover by `base` and by the pairs that it touches, but by no other leftover.
    fn anchor(&mut self, left: &mut Leftovers, base: impl Fn(usize, VertexId) -> u64) {
        self.budget = self.budget.saturating_sub(left.size);
        self.colour(left, |side, id| {
            let anchor = |edge: &Edge, far| {
                if edge.slot == Slot::Member {
                    return 0;
                }
                let pair = self.pair_colour(side, far);
                pair.map_or(0, |pair| hash_of((edge.slot, edge.port, pair, far == edge.to)))
            };
            let above = self.graphs[side].inputs(id).iter().map(|edge| anchor(edge, edge.from));
            let below = self.graphs[side].outputs(id).iter().map(|edge| anchor(edge, edge.to));
            above.chain(below).fold(base(side, id), u64::wrapping_add)
        });
    }

    /// What a matched vertex and its partner both go by.
    fn pair_colour(&self, side: usize, id: VertexId) -> Option<u64> {
        let partner = self.matching.partner(side, id)?;
        Some(if side == 0 { id } else { partner }.into())
    }

    fn refine(&mut self, left: &mut Leftovers, reach: Reach) {
        self.budget = self.budget.saturating_sub(left.size);
        for side in 0..2 {
            let (graph, members) = (self.graphs[side], &left.members[side]);
            let (colours, previous) = (&mut left.colours[side], &mut left.previous[side]);
            for &id in members {
                previous[id as usize] = colours[id as usize];
            }
            let far_end = |colours: &[u64], edge: &Edge, far: VertexId| {
                let is_settled = reach == Reach::Sweep && !self.hashes[side].closes_cycle(edge);
                let own = || if is_settled { colours } else { &*previous }[far as usize];
                self.pair_colour(side, far).unwrap_or_else(own)
            };
            for &id in members {
                let above = sum(graph.inputs(id), |edge| far_end(colours, edge, edge.from));
                colours[id as usize] = hash_of((colours[id as usize], above));
            }
            for &id in members.iter().rev() {
                let below = sum(graph.outputs(id), |edge| far_end(colours, edge, edge.to));
                colours[id as usize] = hash_of((colours[id as usize], below));
            }
        }
    }
}

impl Leftovers {
    fn all_colours(&self) -> impl Iterator<Item = u64> {
        (0..2).flat_map(move |side| {
            self.members[side].iter().map(move |&id| self.colours[side][id as usize])
        })
    }
}
