//! Gives each change one entry, however many signatures and calls reach it.

use graphfrost_base::{HashMap, HashSet};

use crate::changes::{Change, Matched};
use crate::origin::Origin;
use crate::report::{Detail, Kind};

/// How often each change has been reported, with the functions left out of its origins: every
/// signature has its own trace of a layer.
#[derive(Default)]
pub struct Reported(HashMap<Identity, usize>);

/// What makes two entries one change.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Identity {
    kind: Kind,
    op: String,
    origins: [Option<Origin>; 2],
    details: Vec<Detail>,
    elements: Option<(u64, Option<u64>)>,
}

impl Reported {
    /// The changes that neither another call site nor an earlier signature has given, in order.
    pub fn news(&mut self, matched: &Matched, mut changes: Vec<Change>) -> Vec<Change> {
        changes.sort_by_cached_key(|change| {
            let side = usize::from(change.vertices[0].is_none());
            (side, change.vertices[side].map(|id| matched.graphs[side].position(id)))
        });
        let mut inlined = HashSet::default();
        let mut counts = HashMap::<Identity, usize>::default();
        changes.retain(|change| {
            let mut identity = Identity::of(matched, change);
            let is_inlined = identity.origins.iter().flatten().all(|origin| origin.function != 0);
            if is_inlined && !inlined.insert(identity.clone()) {
                return false;
            }
            identity.origins.iter_mut().flatten().for_each(|origin| origin.function = 0);
            let reported = self.0.entry(identity.clone()).or_default();
            let count = counts.entry(identity).or_default();
            *count += 1;
            let is_new = *count > *reported;
            *reported += usize::from(is_new);
            is_new
        });
        changes
    }
}

impl Identity {
    fn of(matched: &Matched, Change { entry, vertices }: &Change) -> Self {
        // The names of a node's inputs depend on the call that it was inlined at.
        let details = entry.details.iter().map(|detail| match detail.is_edge {
            true => Detail { a: None, b: None, ..detail.clone() },
            false => detail.clone(),
        });
        let origins = [0, 1].map(|side| match vertices[side] {
            Some(id) => Some(matched.graphs[side].origin(id)),
            None => [&entry.a, &entry.b][side]
                .as_ref()
                .map(|name| Origin { node: name.into(), function: 0 }),
        });
        Self {
            kind: entry.kind,
            op: entry.op.clone(),
            origins,
            details: details.collect(),
            elements: entry.elements.map(|e| (e.differing, e.max_difference.map(f64::to_bits))),
        }
    }
}
