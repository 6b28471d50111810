//! Pairs the vertices of two graphs. Nothing here can make different graphs seem the same.
//!
//! The surest evidence goes first:
//!
//! 1. Inputs and outputs pair by name, and from there all that computes alike, weights aside.
//!    That settles most models that are the same or only retrained.
//! 2. Vertices pair whose cone, weights included, occurs once on each side.
//! 3. Pairs [grow] to neighbours that are alike, and what is left is [reseeded](reseed).
//! 4. Vertices pair that hold the same place, whatever their ops.
//!
//! An inner name only breaks ties, since inserting a layer renumbers those after it. But in a
//! retrained model of repeated blocks, names are all there is. So unless step 1 has settled all, a
//! second matching starts from equal names, and the one that needs fewer changes wins.

mod grow;
mod hash;
mod reseed;

use graphfrost_base::HashMap;
use grow::Likeness;
use hash::{Hashes, ValuedHashes};

use crate::graph::{Edge, Graph, ROOT, Slot, VertexId, VertexRole};
use crate::{hash_of, on_both};

pub type Pair = [VertexId; 2];

#[derive(Clone)]
pub struct Matching {
    partners: [Vec<Option<VertexId>>; 2],
    /// Whether the search was cut short, so that a better matching may exist.
    pub ran_out: bool,
}

impl Matching {
    #[inline]
    pub fn partner(&self, side: usize, vertex: VertexId) -> Option<VertexId> {
        self.partners[side][vertex as usize]
    }

    /// The inputs of each of a pair that the other lacks.
    pub fn unshared_inputs(&self, graphs: [&Graph; 2], pair: Pair) -> [Vec<Edge>; 2] {
        [0, 1].map(|side| {
            let (to, theirs) = (pair[1 - side], graphs[1 - side].inputs(pair[1 - side]));
            let mut ours = Vec::new();
            for (index, &edge) in graphs[side].inputs(pair[side]).iter().enumerate() {
                // A twin is nearly always in the same place, which spares a long list the search.
                let is_theirs =
                    |twin| theirs.get(index) == Some(&twin) || theirs.binary_search(&twin).is_ok();
                let twin =
                    self.partner(side, edge.from).map(|from| is_theirs(Edge { to, from, ..edge }));
                if twin != Some(true) && edge.slot != Slot::Member {
                    ours.push(edge);
                }
            }
            ours
        })
    }
}

pub fn find(graphs: [&Graph; 2], strict: bool) -> Matching {
    let hashes = on_both(graphs, Hashes::of);
    let mut by_shape = GraphMatcher::new(graphs, &hashes);
    by_shape.grow(&[Likeness::Cone]);
    let is_complete = by_shape.pairs.len() == graphs[0].ids().len().max(graphs[1].ids().len());
    if is_complete && by_shape.cost(None, strict) == (0, 0) {
        return by_shape.matching;
    }

    let valued = on_both([0, 1], |side| ValuedHashes::of(graphs[side], &hashes[side]));
    let by_name = GraphMatcher::new(graphs, &hashes);
    let [by_shape, by_name] =
        on_both([(by_shape, false), (by_name, true)], |(mut matcher, trusts_names)| {
            if trusts_names {
                matcher.pair_unique(matcher.unmatched(), |side, id| {
                    hash_of((&graphs[side].vertex(id).name, &graphs[side].label(id).op))
                });
            }
            matcher.finish(&valued);
            (matcher.cost(Some(&valued), strict), matcher.matching)
        });
    if by_name.0 <= by_shape.0 { by_name.1 } else { by_shape.1 }
}

struct GraphMatcher<'a> {
    graphs: [&'a Graph<'a>; 2],
    hashes: &'a [Hashes; 2],
    matching: Matching,
    /// The pairs in the order they were made, which is the order they grow in.
    pairs: Vec<Pair>,
    /// For each [`Likeness`], how many of the pairs have grown by it.
    grown: [usize; Likeness::COUNT],
    /// How many more vertices and edges reseeding may visit.
    budget: usize,
}

impl<'a> GraphMatcher<'a> {
    const VISITS_PER_ELEMENT: usize = 40;
    const VISITS_AT_LEAST: usize = 20_000_000;

    /// Starts with the endpoints paired.
    fn new(graphs: [&'a Graph<'a>; 2], hashes: &'a [Hashes; 2]) -> Self {
        let partners = graphs.map(|graph| vec![None; graph.ids().len()]);
        let size = graphs[0].size() + graphs[1].size();
        let mut matcher = Self {
            graphs,
            hashes,
            matching: Matching { partners, ran_out: false },
            pairs: Vec::new(),
            grown: Default::default(),
            budget: (size * Self::VISITS_PER_ELEMENT).max(Self::VISITS_AT_LEAST),
        };
        matcher.pair([ROOT, ROOT]);
        let theirs: HashMap<_, _> =
            graphs[1].endpoints.iter().map(|end| (end.identity(), end.vertex)).collect();
        for end in &graphs[0].endpoints {
            if let Some(&partner) = theirs.get(&end.identity()) {
                matcher.pair([end.vertex, partner]);
            }
        }
        matcher
    }

    fn finish(&mut self, valued: &[ValuedHashes; 2]) {
        // A weight knows its user better than an activation does, where a layer was inserted.
        let seeded_from = self.pairs.len();
        self.pair_unique(self.unmatched(), |side, id| valued[side].cones[id as usize]);
        let is_computed = &self.hashes[0].is_computed;
        self.pairs[seeded_from..].sort_by_key(|&[id, _]| is_computed[id as usize]);
        self.pairs.rotate_left(seeded_from);
        self.grown = Default::default();
        self.reseed_and_grow(valued);
    }

    #[inline]
    fn is_free(&self, side: usize, vertex: VertexId) -> bool {
        self.matching.partner(side, vertex).is_none()
    }

    /// The vertices with no partner, each after its inputs.
    fn unmatched(&self) -> [Vec<VertexId>; 2] {
        [0, 1].map(|side| {
            self.hashes[side].order.iter().copied().filter(|&id| self.is_free(side, id)).collect()
        })
    }

    /// Pairs two vertices, unless one is taken or they are in functions that are not partners.
    fn pair(&mut self, pair: Pair) -> bool {
        let [a, b] = [0, 1].map(|side| self.graphs[side].vertex(pair[side]));
        let scopes_agree = match self.matching.partner(0, a.scope) {
            Some(scope) => scope == b.scope,
            None => self.is_free(1, b.scope),
        };
        let fits =
            a.role == b.role && scopes_agree && (0..2).all(|side| self.is_free(side, pair[side]));
        if fits {
            self.matching.partners[0][pair[0] as usize] = Some(pair[1]);
            self.matching.partners[1][pair[1] as usize] = Some(pair[0]);
            self.pairs.push(pair);
        }
        fits
    }

    /// Pairs the candidates whose key occurs once on each side, and says whether there were any.
    fn pair_unique(
        &mut self,
        candidates: [impl AsRef<[VertexId]>; 2],
        key: impl Fn(usize, VertexId) -> u64,
    ) -> bool {
        let mut keyed = Vec::new();
        for (side, candidates) in candidates.iter().enumerate() {
            keyed.extend(candidates.as_ref().iter().map(|&id| (key(side, id), side as u8, id)));
        }
        let before = self.pairs.len();
        self.pair_keyed(&mut keyed);
        // By position, so that what grows from them does not depend on the hashes.
        self.pairs[before..].sort_unstable();
        self.pairs.len() > before
    }

    fn pair_keyed(&mut self, keyed: &mut Vec<(u64, u8, VertexId)>) {
        keyed.sort_unstable();
        keyed.dedup();
        for class in keyed.chunk_by(|a, b| a.0 == b.0) {
            if let &[(_, 0, a), (_, 1, b)] = class {
                self.pair([a, b]);
            }
        }
    }

    /// About how many entries the matching gives: for the structure, and then for the weights.
    fn cost(&self, valued: Option<&[ValuedHashes; 2]>, strict: bool) -> (usize, usize) {
        let [ours, theirs] = self.graphs;
        let mut cost = (ours.ids().len() + theirs.ids().len() - 2 * self.pairs.len(), 0);
        for &[a, b] in &self.pairs {
            let is_named = ours.vertex(a).role != VertexRole::Endpoint;
            let differs = ours.label(a).hash != theirs.label(b).hash
                || strict && is_named && ours.vertex(a).name != theirs.vertex(b).name
                || self.matching.unshared_inputs(self.graphs, [a, b]).iter().any(|e| !e.is_empty());
            cost.0 += usize::from(differs);
            cost.1 += usize::from(valued.is_some_and(|[ours, theirs]| {
                ours.labels[a as usize] != theirs.labels[b as usize]
            }));
        }
        cost
    }
}
