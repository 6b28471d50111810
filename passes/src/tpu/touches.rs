//! Which nodes of a function may touch a variable, by where they stand in its text.
//!
//! A node touches what its handles stand for, and what the functions that it calls open. Separate
//! arguments of a function that only outside code calls are taken to be different variables, and a
//! function with no body to touch only what it is passed.

use std::collections::BTreeSet;
use std::ops::Range;

use graphfrost_base::{HashMap, HashSet, Result};
use graphfrost_ir::{DType, FuncId, Function, Id, Module, NodeId, Table, Use, ValueId};
use graphfrost_ops::{Trait, row};

use super::device_ops::Replicate;
use crate::analysis::aliases::{Aliases, CallerHandles};
use crate::analysis::effects;
use crate::analysis::resources::{Resource, Resources};

/// One name for each resource. `None` is a handle of unknown origin, which may be any.
type Origin = Option<Resource>;

pub struct Touches {
    origins: HashMap<ValueId, Vec<Origin>>,
    /// The positions that each node takes up, with its regions.
    spans: Table<NodeId, Range<usize>>,
    by_origin: HashMap<Origin, BTreeSet<(usize, NodeId)>>,
    /// The nodes that touch anything.
    all: BTreeSet<(usize, NodeId)>,
}

impl Touches {
    /// For each function that has a node of `op`.
    pub fn where_found(module: &Module, op: &str) -> Result<Vec<(FuncId, Self)>> {
        let mut ids = module.function_ids();
        ids.retain(|&id| module[id].nodes().any(|node| module[id].op(node) == op));
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let resources = Resources::of(module)?;
        let aliases = Aliases::of(module, &resources, CallerHandles::Distinct);
        Ok(ids.into_iter().map(|id| (id, Self::of(module, id, &resources, &aliases))).collect())
    }

    fn of(module: &Module, id: FuncId, resources: &Resources, aliases: &Aliases) -> Self {
        let (func, facts) = (&module[id], &resources[id]);
        let origin = |resource: &Resource| match resource {
            Resource::Other(site) if !makes_own_resource(module[site.func].op(site.node)) => None,
            _ => Some(aliases.class(id, resource).clone()),
        };
        let mut touches = Self {
            origins: HashMap::default(),
            spans: Table::default(),
            by_origin: HashMap::default(),
            all: BTreeSet::new(),
        };
        for &value in &facts.values {
            touches.origins.insert(value, facts.targets(value).iter().map(origin).collect());
        }
        let nodes = Vec::from_iter(func.nodes());
        for (position, &node) in nodes.iter().enumerate() {
            touches.spans[node] = position..position + 1;
            touches.follow_replicated(func, node);
            for &operand in func.operands(node) {
                touches.add(func, node, operand);
            }
        }
        for &node in nodes.iter().rev() {
            if let Some(owner) = func.owner(func.block_of(node)) {
                touches.spans[owner].end = touches.spans[owner].end.max(touches.spans[node].end);
            }
        }
        for access in facts.accesses.iter().filter(|it| facts.calls.contains_key(&it.node)) {
            touches.insert(origin(&access.resource), access.node);
        }
        touches.add_datasets(func, &nodes);
        touches
    }

    /// A dataset that has captured a variable touches it whenever an element is drawn.
    fn add_datasets(&mut self, func: &Function, nodes: &[NodeId]) {
        let is_variant = |&value: &ValueId| func.ty(value).dtype == Some(DType::VARIANT);
        let makers = nodes.iter().filter(|&&node| func.results(node).iter().any(is_variant));
        let makers = makers.filter(|&&node| func.op(node).contains("Dataset"));
        let handles =
            makers.flat_map(|&node| func.operands(node)).filter(|&&it| func.ty(it).is_handle());
        let captured = HashSet::from_iter(handles.flat_map(|&it| self.origins(it)).cloned());
        for &node in nodes {
            if func.op(node).contains("Iterator") || func.operands(node).iter().any(is_variant) {
                for origin in &captured {
                    self.insert(origin.clone(), node);
                }
            }
        }
    }

    /// Follows handles into a replicate and on through identities, where [`Resources`] does not.
    fn follow_replicated(&mut self, func: &Function, node: NodeId) {
        if let Some(replicate) = Replicate::of(func, node) {
            for (input, &param) in func.block_params(replicate.region).iter().enumerate() {
                let values = &func.operands(node)[replicate.operands(input)];
                let origins = values.iter().flat_map(|&value| self.origins(value)).cloned();
                self.origins.insert(func.result(param, 0), origins.collect());
            }
        }
        for (index, &operand) in func.operands(node).iter().enumerate() {
            for result in effects::forwarded(func, Use::new(node, index)).unwrap_or_default() {
                if let Some(origins) = self.origins.get(&operand).cloned() {
                    self.origins.entry(func.result(node, result)).or_insert(origins);
                }
            }
        }
    }

    fn origins(&self, handle: ValueId) -> &[Origin] {
        self.origins.get(&handle).map_or(&[None], Vec::as_slice)
    }

    pub fn span(&self, node: NodeId) -> Range<usize> {
        self.spans[node].clone()
    }

    /// Records that `node` takes `value`.
    pub fn add(&mut self, func: &Function, node: NodeId, value: ValueId) {
        if func.ty(value).is_handle() {
            for origin in self.origins(value).to_vec() {
                self.insert(origin, node);
            }
        }
    }

    fn insert(&mut self, origin: Origin, node: NodeId) {
        let entry = (self.spans[node].start, node);
        self.by_origin.entry(origin).or_default().insert(entry);
        self.all.insert(entry);
    }

    /// Forgets a read or a write through `handle`.
    pub fn remove(&mut self, node: NodeId, handle: ValueId) {
        let entry = (self.spans[node].start, node);
        for origin in self.origins(handle).to_vec() {
            self.by_origin.entry(origin).or_default().remove(&entry);
        }
        self.all.remove(&entry);
    }

    /// The nodes within `span` that can be traced to a variable that `handle` may stand for.
    pub fn traced(&self, handle: ValueId, span: Range<usize>) -> impl Iterator<Item = NodeId> {
        let sets = self.origins(handle).iter().filter(|origin| origin.is_some());
        sets.filter_map(|origin| self.by_origin.get(origin)).flat_map(move |set| within(set, &span))
    }

    /// Like [`Self::traced`], with those that cannot be ruled out since an origin is not known.
    pub fn possible(&self, handle: ValueId, span: Range<usize>) -> impl Iterator<Item = NodeId> {
        let is_unknown = self.origins(handle).contains(&None);
        let untraced = if is_unknown { Some(&self.all) } else { self.by_origin.get(&None) };
        let untraced = untraced.map(|set| within(set, &span)).into_iter().flatten();
        self.traced(handle, span).chain(untraced)
    }

    pub fn may_alias(&self, a: ValueId, b: ValueId) -> bool {
        let (a, b) = (self.origins(a), self.origins(b));
        b.contains(&None) || a.iter().any(|origin| origin.is_none() || b.contains(origin))
    }
}

fn within<'a>(
    set: &'a BTreeSet<(usize, NodeId)>,
    span: &Range<usize>,
) -> impl Iterator<Item = NodeId> + use<'a> {
    let (first, end) = ((span.start, NodeId::from_index(0)), span.end);
    set.range(first..).take_while(move |entry| entry.0 < end).map(|entry| entry.1)
}

/// Whether the op opens a table, an iterator or the like, and so no variable.
fn makes_own_resource(op: &str) -> bool {
    [Trait::MakesTable, Trait::StartsEmpty, Trait::MakesNewResource]
        .into_iter()
        .any(|it| row(op).is(it))
}
