//! Cuts the changed regions out of two matched graphs, laid over one another, for the HTML report.

use graphfrost_base::{HashMap, HashSet, IndexMap, IndexSet};
use serde::Serialize;

use crate::changes::{Change, Matched, name_of, op_of};
use crate::graph::{Edge, ROOT, Slot, VertexId, VertexRole};
use crate::report::{ChangeKind, Report};

const MOST_REGIONS: usize = 200;
const MOST_CHANGES_PER_REGION: usize = 60;
/// How many unchanged users of a changed node are shown, and how many of its inputs.
const MOST_NEIGHBOURS: usize = 6;

#[derive(Clone, Debug, Serialize)]
pub struct PictureRegion {
    nodes: Vec<PictureNode>,
    edges: Vec<Arrow>,
}

#[derive(Clone, Debug, Serialize)]
struct PictureNode {
    name: String,
    op: String,
    /// The type of its weight.
    #[serde(rename = "type")]
    ty: Option<String>,
    /// The section of the report that tells of it, and its position there.
    entry: Option<(&'static str, usize)>,
}

#[derive(Clone, Debug, Serialize)]
struct Arrow {
    from: usize,
    to: usize,
    is_control: bool,
    /// Whether only one side has it.
    kind: Option<ChangeKind>,
}

/// A vertex of the overlay: the second side's if it has one, and else the first's.
type Spot = (usize, VertexId);

struct Overlay<'a> {
    matched: &'a Matched<'a>,
    entries: HashMap<Spot, (&'static str, usize)>,
}

/// Adds the regions around `changes`, which are about to join the report's three sections.
pub fn draw(matched: &Matched, changes: [&[Change]; 3], report: &mut Report) {
    let spot = |change: &Change| (0..2).rev().find_map(|s| Some((s, change.vertices[s]?)));
    let mut overlay = Overlay { matched, entries: HashMap::default() };
    for section in [2, 0, 1] {
        let (name, earlier) = report.sections()[section];
        let numbered = changes[section].iter().zip(earlier.len()..);
        overlay.entries.extend(numbered.filter_map(|(c, index)| Some((spot(c)?, (name, index)))));
    }
    let seeds = changes[1].iter().chain(changes[0]).filter_map(spot);
    let seeds: IndexSet<_> = seeds.filter(|&spot| overlay.is_drawn(spot)).collect();
    let mut taken = HashSet::default();
    for &seed in &seeds {
        if report.regions.len() < MOST_REGIONS && taken.insert(seed) {
            let spots = overlay.gather(seed, &seeds, &mut taken);
            report.regions.push(overlay.region(&spots));
        }
    }
}

impl Overlay<'_> {
    fn spot(&self, side: usize, id: VertexId) -> Spot {
        let partner = if side == 0 { self.matched.matching.partner(0, id) } else { None };
        partner.map_or((side, id), |partner| (1, partner))
    }

    fn is_drawn(&self, (side, id): Spot) -> bool {
        id != ROOT && self.matched.graphs[side].vertex(id).role != VertexRole::Shared
    }

    /// The edges into or out of a spot on either side, each with its side and its far end.
    fn edges(&self, (side, id): Spot, inward: bool) -> impl Iterator<Item = (usize, &Edge, Spot)> {
        let partner = self.matched.matching.partner(side, id).map(|partner| (1 - side, partner));
        [(side, id)].into_iter().chain(partner).flat_map(move |(side, id)| {
            let graph = self.matched.graphs[side];
            let edges = if inward { graph.inputs(id) } else { graph.outputs(id) };
            let shown = edges.iter().filter(|e| !matches!(e.slot, Slot::Member | Slot::Param(_)));
            shown
                .map(move |e| (side, e, self.spot(side, if inward { e.from } else { e.to })))
                .filter(|&(.., far)| self.is_drawn(far))
        })
    }

    /// The changes that at most two unchanged nodes part from `seed` or from one another, with
    /// their neighbours.
    fn gather(&self, seed: Spot, seeds: &IndexSet<Spot>, taken: &mut HashSet<Spot>) -> Vec<Spot> {
        let (mut changed, mut shown) = (vec![seed], IndexSet::from_iter([seed]));
        let mut next = 0;
        while let Some(&spot) = changed.get(next) {
            next += 1;
            let (mut near, beside) = self.surroundings(spot, seeds);
            for &neighbour in &beside {
                let (changes, further) = self.surroundings(neighbour, seeds);
                near.extend(changes);
                near.extend(further.into_iter().flat_map(|far| self.surroundings(far, seeds).0));
            }
            shown.extend(beside);
            for far in near {
                if changed.len() < MOST_CHANGES_PER_REGION && taken.insert(far) {
                    changed.push(far);
                    shown.insert(far);
                }
            }
        }
        shown.into_iter().collect()
    }

    /// A spot's changed neighbours, and the first few of the others.
    fn surroundings(&self, spot: Spot, seeds: &IndexSet<Spot>) -> (Vec<Spot>, Vec<Spot>) {
        // Bounds the work at a node that the whole graph uses.
        const MOST_EDGES: usize = 64;
        let (mut changed, mut plain) = (Vec::new(), Vec::new());
        for inward in [true, false] {
            let mut ends = IndexMap::<Spot, [bool; 2]>::default();
            for (side, _, far) in self.edges(spot, inward).take(MOST_EDGES) {
                ends.entry(far).or_default()[side] = true;
            }
            changed.extend(ends.keys().filter(|far| seeds.contains(*far)));
            // The weights that a node has kept would crowd out the path that runs through it.
            ends.retain(|far, sides| {
                let is_kept_weight =
                    *sides == [true; 2] && self.matched.graphs[far.0].is_parameter(far.1);
                !is_kept_weight && !seeds.contains(far)
            });
            plain.extend(ends.into_keys().take(MOST_NEIGHBOURS));
        }
        (changed, plain)
    }

    fn region(&self, spots: &[Spot]) -> PictureRegion {
        let positions: HashMap<_, _> = spots.iter().copied().zip(0..).collect();
        let mut arrows = IndexMap::<_, [bool; 2]>::default();
        for (to, &spot) in spots.iter().enumerate() {
            for (side, edge, far) in self.edges(spot, true) {
                if let Some(&from) = positions.get(&far) {
                    arrows.entry((from, to, edge.slot, edge.port)).or_default()[side] = true;
                }
            }
        }
        let edges = arrows.into_iter().map(|((from, to, slot, _), sides)| {
            let kind = match sides {
                [true, false] => Some(ChangeKind::Removed),
                [false, true] => Some(ChangeKind::Added),
                _ => None,
            };
            Arrow { from, to, is_control: slot == Slot::Control, kind }
        });
        let nodes = spots.iter().map(|&(side, id)| {
            let graph = self.matched.graphs[side];
            PictureNode {
                name: name_of(graph, id).to_owned(),
                op: op_of(graph, id).to_owned(),
                ty: graph.weights(id).first().map(|weight| weight.tensor.to_string()),
                entry: self.entries.get(&(side, id)).copied(),
            }
        });
        PictureRegion { nodes: nodes.collect(), edges: edges.collect() }
    }
}
