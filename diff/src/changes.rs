//! The exact comparison of two matched graphs. If it finds nothing, then every vertex has a partner
//! in the partner of its function, with the same label, edges and weights.

use graphfrost_base::{HashMap, HashSet, Result, escaped};
use graphfrost_ir::{DType, Name, Tensor, op};

use crate::graph::{
    Edge, EndpointKind, Graph, LabelValue, NamedVertex, Slot, VertexId, VertexRole, VertexWeight,
};
use crate::matching::{Matching, Pair};
use crate::report::{ChangeKind, Detail, Entry};

/// An entry, and the vertex on each side that it is about.
pub struct Change {
    pub entry: Entry,
    pub vertices: [Option<VertexId>; 2],
}

/// Weights that hold the same place. Their elements have yet to be compared.
pub struct WeightPair<'g> {
    pub vertices: Pair,
    pub weights: [Option<&'g VertexWeight>; 2],
}

#[derive(Default)]
pub struct Changes<'g> {
    pub interface: Vec<Change>,
    pub structure: Vec<Change>,
    pub weights: Vec<WeightPair<'g>>,
}

pub struct Matched<'g> {
    pub graphs: [&'g Graph<'g>; 2],
    pub matching: Matching,
    pub strict: bool,
}

impl<'g> Matched<'g> {
    pub fn changes(&self) -> Result<Changes<'g>> {
        let mut changes = Changes::default();
        let inputs = self.compare_interfaces(&mut changes.interface);
        let mut annotations = Vec::new();
        for a in self.graphs[0].ids() {
            let Some(b) = self.matching.partner(0, a) else {
                changes.structure.extend(self.unmatched(0, a, &inputs[0]));
                continue;
            };
            // The interface has told of what changed in an input itself.
            let is_input = inputs[0].contains(&a) && inputs[1].contains(&b);
            let mut details = if is_input { Vec::new() } else { self.label_details([a, b]) };
            self.pair_weights([a, b], &mut details, &mut changes.weights)?;
            match self.compare_pair([a, b], details) {
                Some(change) => changes.structure.push(change),
                None => annotations.extend(self.compare_annotations([a, b])),
            }
        }
        let added = self.graphs[1].ids().filter(|&b| self.matching.partner(1, b).is_none());
        changes.structure.extend(added.filter_map(|b| self.unmatched(1, b, &inputs[1])));
        // Beside another change, these are its echo down the rest of the graph.
        if changes.structure.is_empty() && changes.interface.is_empty() {
            changes.structure = annotations;
        }
        Ok(changes)
    }

    /// Returns the vertices of each side's inputs.
    fn compare_interfaces(&self, changes: &mut Vec<Change>) -> [HashSet<VertexId>; 2] {
        let ends: [HashMap<_, _>; 2] =
            self.graphs.map(|graph| graph.endpoints.iter().map(|end| (end.vertex, end)).collect());
        for side in 0..2 {
            for end in &self.graphs[side].endpoints {
                let partner = self.matching.partner(side, end.vertex);
                let theirs = partner.and_then(|partner| ends[1 - side].get(&partner));
                let is_alike = |theirs: &&&NamedVertex| {
                    (theirs.signature, theirs.kind) == (end.signature, end.kind)
                };
                match theirs.filter(is_alike) {
                    Some(theirs) if side == 0 => changes.extend(self.compare_ends([end, theirs])),
                    Some(_) => {}
                    // An output that has gained a user can still be fetched.
                    None if end.kind == EndpointKind::Output
                        && partner.is_some_and(|id| {
                            end.ty.is_none() && self.graphs[1 - side].vertex(id).name == end.key
                        }) => {}
                    None => {
                        let ty = end.ty.as_ref().map(ToString::to_string);
                        let mut entry = Entry::one_sided(side, &end.key, end.kind.noun());
                        entry.details.extend(ty.map(|ty| Detail::one_sided(side, "type", ty)));
                        changes.push(Change { entry, vertices: only(side, end.vertex) });
                    }
                }
            }
        }
        self.graphs.map(|graph| {
            let inputs = graph.endpoints.iter().filter(|end| end.kind == EndpointKind::Input);
            inputs.map(|end| end.vertex).collect()
        })
    }

    fn compare_ends(&self, [a, b]: [&NamedVertex; 2]) -> Option<Change> {
        let mut details = Vec::new();
        if a.ty != b.ty {
            details.push(Detail::new("type", a.ty.as_ref(), b.ty.as_ref()));
        }
        if a.kind == EndpointKind::Input {
            let mut own = self.label_details([a.vertex, b.vertex]);
            own.retain(|own| details.is_empty() || !matches!(&*own.what, "dtype" | "shape"));
            details.extend(own);
        }
        let kind = if details.is_empty() { ChangeKind::Renamed } else { ChangeKind::Changed };
        (a.key != b.key || kind == ChangeKind::Changed).then(|| Change {
            entry: Entry { details, ..Entry::paired(kind, [&a.key, &b.key], a.kind.noun()) },
            vertices: [Some(a.vertex), Some(b.vertex)],
        })
    }

    /// Endpoints are in the interface already, and a shared name shows in the edges of its users.
    fn unmatched(&self, side: usize, id: VertexId, inputs: &HashSet<VertexId>) -> Option<Change> {
        let graph = self.graphs[side];
        if matches!(graph.vertex(id).role, VertexRole::Shared | VertexRole::Endpoint)
            || inputs.contains(&id)
        {
            return None;
        }
        let mut entry = Entry::one_sided(side, name_of(graph, id), op_of(graph, id));
        entry.function = graph.function_of(id).map(Name::to_string);
        let types = graph.weights(id).iter().map(|w| Detail::one_sided(side, &w.key, &w.tensor));
        entry.details.extend(types);
        Some(Change { entry, vertices: only(side, id) })
    }

    fn compare_pair(&self, pair: Pair, mut details: Vec<Detail>) -> Option<Change> {
        let [a, b] = [0, 1].map(|side| self.graphs[side].vertex(pair[side]));
        if self.matching.partner(0, a.scope) != Some(b.scope) {
            let [a, b] = [0, 1].map(|side| self.graphs[side].function_of(pair[side]));
            details.push(Detail::new("function", a.map(|a| escaped(a)), b.map(|b| escaped(b))));
        }
        let is_changed = !details.is_empty();
        self.input_details(pair, &mut details);
        let is_named = matches!(a.role, VertexRole::Node | VertexRole::Function);
        let kind = if is_changed {
            ChangeKind::Changed
        } else if !details.is_empty() {
            ChangeKind::Rewired
        } else if self.strict && is_named && a.name != b.name {
            ChangeKind::Renamed
        } else {
            return None;
        };
        Some(self.change(kind, pair, details))
    }

    fn compare_annotations(&self, pair: Pair) -> Option<Change> {
        let [ours, theirs] = [0, 1].map(|side| &self.graphs[side].label(pair[side]).annotations);
        let mut details = attr_details(ours, theirs);
        details.retain(|detail| detail.a.is_some() && detail.b.is_some());
        (!details.is_empty()).then(|| self.change(ChangeKind::Changed, pair, details))
    }

    fn change(&self, kind: ChangeKind, pair: Pair, details: Vec<Detail>) -> Change {
        let names = [0, 1].map(|side| name_of(self.graphs[side], pair[side]));
        let function = self.graphs[1].function_of(pair[1]).map(Name::to_string);
        let entry = Entry::paired(kind, names, op_of(self.graphs[1], pair[1]));
        Change { entry: Entry { details, function, ..entry }, vertices: pair.map(Some) }
    }

    fn label_details(&self, pair: Pair) -> Vec<Detail> {
        let [a, b] = [0, 1].map(|side| self.graphs[side].label(pair[side]));
        let mut details = attr_details(&a.attrs, &b.attrs);
        if a.op != b.op {
            // Different ops have different attributes, so only those that both have are compared.
            details.retain(|detail| detail.a.is_some() && detail.b.is_some());
            let [a, b] = [0, 1].map(|side| escaped(op_of(self.graphs[side], pair[side])));
            details.insert(0, Detail::new("op", Some(a), Some(b)));
        }
        details
    }

    fn input_details(&self, pair: Pair, details: &mut Vec<Detail>) {
        let unshared = self.matching.unshared_inputs(self.graphs, pair);
        let mut slots: Vec<_> = unshared.iter().flatten().map(|edge| edge.slot).collect();
        slots.sort_unstable();
        slots.dedup();
        let is_function = self.graphs[0].vertex(pair[0]).role == VertexRole::Function;
        for slot in slots {
            let [a, b] = [0, 1].map(|side| {
                let edges = &unshared[side][unshared[side].partition_point(|e| e.slot < slot)..];
                let edges = edges.iter().take_while(|edge| edge.slot == slot);
                let sources: Vec<_> = edges.map(|edge| source(self.graphs[side], edge)).collect();
                (!sources.is_empty()).then(|| sources.join(", "))
            });
            let what = match slot {
                Slot::Operand(index) if is_function => format!("result {index}"),
                Slot::Operand(index) => format!("input {index}"),
                Slot::Param(index) => format!("argument {index}"),
                Slot::Symbol(_) => "refers to".to_owned(),
                Slot::Shared => "shares".to_owned(),
                Slot::Control | Slot::Member => "waits for".to_owned(),
            };
            details.push(Detail { what, a, b, is_edge: true });
        }
    }

    /// Compares the small constants that are a part of the structure, and sets the rest aside.
    fn pair_weights(
        &self,
        vertices: Pair,
        details: &mut Vec<Detail>,
        pairs: &mut Vec<WeightPair<'g>>,
    ) -> Result<()> {
        if (0..2).any(|side| self.graphs[side].unread.contains(&vertices[side])) {
            return Ok(());
        }
        let [ours, theirs] = [0, 1].map(|side| self.graphs[side].weights(vertices[side]));
        let find =
            |among: &'g [VertexWeight], key: &Name| among.iter().find(|weight| weight.key == *key);
        let from_ours = ours.iter().map(|a| [Some(a), find(theirs, &a.key)]);
        let added = theirs.iter().filter(|b| find(ours, &b.key).is_none());
        for weights in from_ours.chain(added.map(|b| [None, Some(b)])) {
            let is_saved = weights.iter().flatten().any(|weight| weight.saved_as.is_some());
            match weights {
                [Some(a), Some(b)] if same_type(&a.tensor, &b.tensor) => {
                    if is_saved || !(is_setting(&a.tensor) && is_setting(&b.tensor)) {
                        pairs.push(WeightPair { vertices, weights });
                    } else if !a.tensor.same_contents(&b.tensor)? {
                        let [ours, theirs] =
                            [a, b].map(|w| graphfrost_ir::spelling::elements(&w.tensor));
                        details.push(Detail::new(&a.key, Some(ours?), Some(theirs?)));
                    }
                }
                // The label holds the type of a tensor in the graph, and that of a variable.
                _ if is_saved && details.is_empty() => pairs.push(WeightPair { vertices, weights }),
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn same_type(a: &Tensor, b: &Tensor) -> bool {
    a.dtype() == b.dtype() && a.dims() == b.dims()
}

/// Whether a constant is an axis, a shape or the like, which training does not change.
fn is_setting(tensor: &Tensor) -> bool {
    const MOST_ELEMENTS: u64 = 16;
    matches!(tensor.dtype(), DType::INT32 | DType::INT64 | DType::BOOL)
        && tensor.len() <= MOST_ELEMENTS
        && tensor.files().is_empty()
}

/// What differs between two lists that are sorted by key.
fn attr_details(ours: &[(Name, LabelValue)], theirs: &[(Name, LabelValue)]) -> Vec<Detail> {
    if ours == theirs {
        return Vec::new();
    }
    let mut keys: Vec<_> = ours.iter().chain(theirs).map(|(key, _)| key).collect();
    keys.sort_unstable();
    keys.dedup();
    let details = keys.into_iter().filter_map(|key| {
        let [a, b] = [ours, theirs].map(|attrs| {
            attrs.binary_search_by_key(&key, |(key, _)| key).ok().map(|index| &attrs[index].1)
        });
        (a != b).then(|| Detail::new(key.trim_start_matches('$'), a, b))
    });
    details.collect()
}

fn source(graph: &Graph, edge: &Edge) -> String {
    let name = escaped(name_of(graph, edge.from));
    if edge.port == 0 { name.to_string() } else { format!("{name}:{}", edge.port) }
}

/// A variable goes by its layer's name, and a node of MLIR text that has no name by its op.
pub fn name_of<'g>(graph: &'g Graph, id: VertexId) -> &'g str {
    match (graph.weights(id), graph.vertex(id).name.as_str()) {
        ([VertexWeight { saved_as: Some(name), .. }], _) => name,
        (_, "") => op_of(graph, id),
        (_, name) => name,
    }
}

pub fn op_of<'g>(graph: &'g Graph, id: VertexId) -> &'g str {
    match graph.label(id).op.as_str() {
        op::PARAM => "argument",
        op::RETURN => "region",
        op::CALL => "call",
        op => op,
    }
}

fn only(side: usize, id: VertexId) -> [Option<VertexId>; 2] {
    [0, 1].map(|each| (each == side).then_some(id))
}

impl EndpointKind {
    fn noun(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
            Self::Function => "function",
        }
    }
}
