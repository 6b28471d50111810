//! Gives each change one entry, however many signatures, saved functions and calls reach it.
//!
//! Each signature or saved function may have its own trace of a layer, in which the same node is
//! `model/dense/Relu`, `dense/Relu` or just `Relu`. So a change repeats an entry of an earlier
//! signature if it is alike and one's name is the end of the other's. An entry accounts for only
//! one change of each later signature, since two layers may have changed in the same way.

use graphfrost_base::{HashMap, HashSet};
use graphfrost_ir::{Name, Tensor};

use crate::changes::{Change, Matched};
use crate::graph::{Graph, VertexId, VertexRole};
use crate::origin::Origin;
use crate::report::{ChangeKind, Detail};
use crate::{Interface, SignatureKind, hash_of};

#[derive(Default)]
pub struct Reported {
    /// The numbers of the entries so far.
    entries: HashMap<RepeatKey, Vec<usize>>,
    count: usize,
    /// The changes to constants and variables, by their tensors. A weight has another name and op
    /// in a frozen signature than in a saved function.
    parameters: HashSet<ParameterChange>,
}

/// What two changes must share to be one, apart from their names.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ChangeSummary {
    kind: ChangeKind,
    op: String,
    details: Vec<Detail>,
    elements: Option<(u64, Option<u64>)>,
}

type RepeatKey = (ChangeSummary, NameKey);
type ParameterChange = (ChangeKind, [Vec<u64>; 2]);

#[derive(Clone, PartialEq, Eq, Hash)]
enum NameKey {
    Is(Name),
    EndsWith(Name),
}

/// A change, and what is known of where it is.
struct LocatedChange {
    likeness: ChangeSummary,
    origins: [Option<Origin>; 2],
    name: Name,
    /// Whether another trace may know it by a longer or a shorter name.
    is_traced: bool,
}

/// The entries that changes of one signature have been found to repeat.
#[derive(Default)]
struct Claims {
    entries: HashSet<usize>,
    /// How many of each key's entries have been tried.
    tried: HashMap<RepeatKey, usize>,
}

impl Reported {
    /// The changes of each section that no other call site or signature has given, in order.
    pub fn news(
        &mut self,
        matched: &Matched,
        interface: Interface,
        sections: [Vec<Change>; 3],
    ) -> [Vec<Change>; 3] {
        if sections.iter().all(Vec::is_empty) {
            return sections;
        }
        let saved_functions = match interface {
            Interface::Signatures { signatures, kind: SignatureKind::SavedFunction, .. } => {
                signatures
            }
            _ => &[],
        };
        let owners = matched.graphs.map(Graph::owners);
        let place = |change: &Change| {
            let side = usize::from(change.vertices[0].is_none());
            let id = change.vertices[side].unwrap_or_default();
            (owners[side][id as usize], side, matched.graphs[side].position(id))
        };
        let mut parameters = Vec::new();
        let news = sections.map(|mut changes| {
            changes.sort_by_cached_key(place);
            changes.retain(|change| {
                let parameter = parameter_change(matched, change);
                let is_new = parameter.as_ref().is_none_or(|it| !self.parameters.contains(it));
                parameters.extend(parameter);
                is_new
            });
            let mut changes = self.first_of_each(
                matched,
                changes,
                |change| place(change).0,
                !saved_functions.is_empty(),
            );
            for change in &mut changes {
                if let Some(owner) = saved_functions.get(place(change).0) {
                    change.entry.function.get_or_insert_with(|| owner.key.clone());
                }
            }
            changes
        });
        self.parameters.extend(parameters);
        news
    }

    /// `changes` are sorted by their `owner`, the position of a signature.
    fn first_of_each(
        &mut self,
        matched: &Matched,
        mut changes: Vec<Change>,
        owner: impl Fn(&Change) -> usize,
        are_saved_functions: bool,
    ) -> Vec<Change> {
        let mut inlined = HashSet::default();
        let (mut current, mut claims) = (0, Claims::default());
        changes.retain(|change| {
            if owner(change) != current {
                (current, claims) = (owner(change), Claims::default());
            }
            let site = LocatedChange::of(matched, change, are_saved_functions);
            if site.is_inlined() && !inlined.insert((site.likeness.clone(), site.origins.clone())) {
                return false;
            }
            if self.claim(&site, &mut claims) {
                return false;
            }
            claims.entries.insert(self.record(&site));
            true
        });
        changes
    }

    /// Whether there is an unclaimed entry that `site` repeats. If so, it is now claimed.
    fn claim(&self, site: &LocatedChange, claims: &mut Claims) -> bool {
        let mut names = vec![NameKey::Is(site.name.clone())];
        if site.is_traced {
            names.push(NameKey::EndsWith(site.name.clone()));
            names.extend(site.endings().map(NameKey::Is));
        }
        names.into_iter().any(|name| {
            let key = (site.likeness.clone(), name);
            let Some(entries) = self.entries.get(&key) else { return false };
            let tried = claims.tried.entry(key).or_default();
            entries[*tried..].iter().any(|&entry| {
                *tried += 1;
                claims.entries.insert(entry)
            })
        })
    }

    fn record(&mut self, site: &LocatedChange) -> usize {
        self.count += 1;
        for name in site.endings().map(NameKey::EndsWith).chain([NameKey::Is(site.name.clone())]) {
            self.entries.entry((site.likeness.clone(), name)).or_default().push(self.count);
        }
        self.count
    }
}

impl LocatedChange {
    fn of(matched: &Matched, Change { entry, vertices }: &Change, is_saved_function: bool) -> Self {
        // The names of a node's inputs depend on the call that it was inlined at.
        let details = entry.details.iter().map(|detail| {
            if detail.is_edge {
                Detail { a: None, b: None, ..detail.clone() }
            } else {
                detail.clone()
            }
        });
        let likeness = ChangeSummary {
            kind: entry.kind,
            op: entry.op.clone(),
            details: details.collect(),
            elements: entry.elements.map(|e| (e.differing, e.max_difference.map(f64::to_bits))),
        };
        let origins = [0, 1].map(|side| Some(matched.graphs[side].origin(vertices[side]?)));
        let side = usize::from(vertices[1].is_some());
        let role = vertices[side].map(|id| matched.graphs[side].vertex(id).role);
        let origin = origins[side].clone().unwrap_or_default();
        let is_endpoint = matches!(entry.op.as_str(), "input" | "output");
        let (name, is_traced) = if is_endpoint && is_saved_function {
            // It has a number, where a signature has a key.
            (Name::new(), true)
        } else if is_endpoint {
            (entry.name().into(), false)
        } else if role == Some(VertexRole::Function) {
            // Each trace of a function has a serial number of its own.
            (origin.node.trim_end_matches(|c: char| c.is_ascii_digit()).into(), false)
        } else {
            (origin.node, origin.function != 0)
        };
        Self { likeness, origins, name, is_traced }
    }

    fn is_inlined(&self) -> bool {
        self.origins.iter().flatten().all(|origin| origin.function != 0)
    }

    /// Its name without the outermost scope, without the next too, and so on to the empty name.
    fn endings(&self) -> impl Iterator<Item = Name> {
        const MOST_SCOPES: usize = 16;
        let starts = self.name.rmatch_indices('/').take(MOST_SCOPES);
        starts.map(|(at, _)| self.name[at + 1..].into()).chain([Name::new()])
    }
}

/// The tensors that a change is about, if it is about those of a constant, variable or asset.
fn parameter_change(matched: &Matched, change: &Change) -> Option<ParameterChange> {
    let tensors = |graph: &Graph, id: VertexId, name: Option<&str>| {
        let holder = if graph.weights(id).is_empty() { graph.parameter(id)? } else { id };
        // A table has two weights, and a change may be about just one.
        let all = graph.weights(holder);
        let named = all.iter().find(|weight| name.is_some() && weight.saved_as.as_deref() == name);
        let weights = named.map_or(all, std::slice::from_ref).iter();
        weights.map(|weight| fingerprint(&weight.tensor)).collect::<Option<Vec<_>>>()
    };
    let names = [change.entry.a.as_deref(), change.entry.b.as_deref()];
    let [a, b] = [0, 1].map(|side| match change.vertices[side] {
        Some(id) => {
            tensors(matched.graphs[side], id, names[side]).filter(|found| !found.is_empty())
        }
        None => Some(Vec::new()),
    });
    Some((change.entry.kind, [a?, b?]))
}

/// A hash of where a tensor lies in its file or, if it is in memory, of its contents.
/// `None` if it cannot be read, in which case its change is reported wherever it is found.
fn fingerprint(tensor: &Tensor) -> Option<u64> {
    if let Some(range) = tensor.file_range() {
        return Some(hash_of((range.file().path(), range.offset(), range.byte_len())));
    }
    let mut hash = hash_of((tensor.dtype(), tensor.dims()));
    let stored = tensor.leading();
    if tensor.dtype().width().is_none() {
        return Some(hash_of((hash, stored.strings().ok()?)));
    }
    let hashed = stored.for_each_chunk(|chunk| {
        hash = hash_of((hash, chunk));
        Ok(())
    });
    hashed.ok().map(|()| hash)
}
