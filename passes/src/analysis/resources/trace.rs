//! Follows each resource of one function forwards from where it appears.

use std::rc::Rc;

use graphfrost_base::{HashSet, IndexMap, IndexSet};
use graphfrost_ir::calls::{self, Call, CallKind};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{FuncId, Function, Module, NodeId, Use, ValueId};
use smallvec::SmallVec;

use super::{Access, FunctionResources, Resource, Resources, Site};
use crate::analysis::buffers::Buffers;
use crate::analysis::effects::{self, Effect};
use crate::analysis::regions;

/// `known` has the facts of every function that `id` calls.
pub(super) fn facts_of(
    module: &Module,
    known: &Resources,
    buffers: &Buffers,
    id: FuncId,
) -> FunctionResources {
    Tracer {
        module,
        known,
        buffers,
        id,
        func: &module[id],
        facts: FunctionResources::default(),
        pending: Vec::new(),
        seen: HashSet::default(),
    }
    .run()
}

struct Tracer<'a> {
    module: &'a Module,
    known: &'a Resources,
    buffers: &'a Buffers,
    id: FuncId,
    func: &'a Function,
    facts: FunctionResources,
    pending: Vec<(ValueId, Resource)>,
    /// The targets of values that have several, which a list would be slow to search.
    seen: HashSet<(ValueId, Resource)>,
}

impl Tracer<'_> {
    fn run(mut self) -> FunctionResources {
        let calls: IndexMap<_, _> = calls::calls_in(self.module, self.func).into_iter().collect();
        for (index, &param) in self.func.params().iter().enumerate() {
            let value = self.func.result(param, 0);
            if effects::is_resource(self.func, value) || self.func.ty(value).dtype.is_none() {
                self.reach(value, Resource::Param(index));
            }
        }
        for node in self.func.nodes() {
            self.seed(node, calls.get(&node));
        }
        let mut next = 0;
        while let Some((value, resource)) = self.pending.get(next).cloned() {
            next += 1;
            self.enter_next_round(value, &resource, &calls);
            for &site in self.func.uses(value) {
                self.follow(site, &resource, calls.get(&site.node));
            }
        }
        FunctionResources { calls, ..self.facts }
    }

    /// Starts from the resources that a node opens, or that its callees do.
    fn seed(&mut self, node: NodeId, call: Option<&Call>) {
        let (func, known) = (self.func, self.known);
        for callee in call.iter().flat_map(|call| &call.callees) {
            let inner = &known[callee.func];
            for resource in own_resources(inner) {
                self.apply_summary(node, inner, callee.returns, resource, resource);
            }
        }
        if variable::is_variable_op(func.op(node)) {
            let variable = Rc::new(VariableId::opened_by(func, node));
            return self.reach(func.result(node, 0), Resource::Variable(variable));
        }
        for &result in func.results(node) {
            if effects::is_resource(func, result) && !self.hands_on(node, call) {
                self.reach(result, Resource::Other(Site { func: self.id, node }));
            }
        }
    }

    /// Whether the resources among a node's results come from elsewhere.
    fn hands_on(&self, node: NodeId, call: Option<&Call>) -> bool {
        let func = self.func;
        let is_followed = call.is_some_and(|call| call.callees.iter().any(|callee| callee.returns));
        let is_forwarder = !func.operands(node).is_empty()
            && effects::forwarded(func, Use::new(node, 0)).is_some();
        is_followed || is_forwarder || self.updates_ref(node) || regions::kind(func, node).is_some()
    }

    /// Whether the node's result is the ref that it was given, as `Assign`'s is.
    fn updates_ref(&self, node: NodeId) -> bool {
        let is_ref =
            |values: &[ValueId]| values.first().is_some_and(|&value| self.func.ty(value).is_ref);
        is_ref(self.func.operands(node)) && is_ref(self.func.results(node))
    }

    fn follow(&mut self, site: Use, resource: &Resource, call: Option<&Call>) {
        let (func, node) = (self.func, site.node);
        let is_ref = func.ty(func.operand(node, site.index())).is_ref;
        if let Some(results) = effects::passes_on(func, site) {
            for &result in &func.results(node)[results] {
                self.reach(result, resource.clone());
            }
        } else if node == func.ret() && (!is_ref || func.outputs()[site.index()].ty.is_ref) {
            self.facts.summary.returned_at.entry(resource.clone()).or_default().push(site.index());
        } else if let Some(call) = call.filter(|call| {
            !is_ref && call.callees.iter().any(|callee| callee.operands.contains(&site.index()))
        }) {
            match func.results(node).get(site.index()) {
                Some(&carried) if call.kind == CallKind::Loop => {
                    self.reach(carried, resource.clone())
                }
                _ => self.pass(node, call, site.index(), resource),
            }
        } else if !self.follow_region(site, resource) {
            self.access(
                node,
                resource,
                effects::effect(self.module, func, site),
                Site { func: self.id, node },
            );
            if let Some(changer) = self.buffers.changer_through(self.id, site) {
                self.access(node, resource, Effect::Unknown, changer);
            }
            if site.index() == 0 && self.updates_ref(node) {
                self.reach(func.result(node, 0), resource.clone());
            }
        }
    }

    /// What a loop may give as a result, its functions may also receive.
    fn enter_next_round(
        &mut self,
        value: ValueId,
        resource: &Resource,
        calls: &IndexMap<NodeId, Call>,
    ) {
        let (func, node) = (self.func, self.func.producer(value));
        let Some(index) = func.port_index(value) else { return };
        if let Some(call) = calls.get(&node).filter(|call| call.kind == CallKind::Loop) {
            self.pass(node, call, index, resource);
        } else if func.op(node) == "WhileRegion" {
            for &param in
                func.regions(node).iter().filter_map(|&region| func.block_params(region).get(index))
            {
                self.reach(func.result(param, 0), resource.clone());
            }
        }
    }

    /// Follows a value into a `WhileRegion` or out of a region, if the use is one of those.
    fn follow_region(&mut self, site: Use, resource: &Resource) -> bool {
        let (func, block) = (self.func, self.func.block_of(site.node));
        let owner = match func.owner(block) {
            Some(owner)
                if site.node == func.terminator(block) && regions::kind(func, owner).is_some() =>
            {
                owner
            }
            _ if func.op(site.node) == "WhileRegion" => site.node,
            _ => return false,
        };
        // A loop's condition may yield the carried values too, after its verdict.
        let is_condition = func.op(owner) == "WhileRegion"
            && owner != site.node
            && func.regions(owner)[0] == block;
        let result = site
            .index()
            .checked_sub(usize::from(is_condition))
            .and_then(|index| func.results(owner).get(index));
        result.map(|&result| self.reach(result, resource.clone())).is_some()
    }

    fn pass(&mut self, node: NodeId, call: &Call, operand: usize, resource: &Resource) {
        let known = self.known;
        for callee in &call.callees {
            if let Some(param) = callee.param_for(self.module, operand) {
                self.apply_summary(
                    node,
                    &known[callee.func],
                    callee.returns,
                    &Resource::Param(param),
                    resource,
                );
            }
        }
    }

    /// Does to `outer` what a callee does to what it knows as `inner`.
    fn apply_summary(
        &mut self,
        node: NodeId,
        callee: &FunctionResources,
        returns: bool,
        inner: &Resource,
        outer: &Resource,
    ) {
        for &(effect, origin) in callee.effects_on(inner) {
            self.access(node, outer, effect, origin);
        }
        if callee.mixed.contains(inner) {
            self.facts.mixed.insert(outer.clone());
        }
        for &index in callee.returned_at(inner) {
            match self.func.results(node).get(index) {
                Some(&result) if returns => self.reach(result, outer.clone()),
                _ => self.access(node, outer, Effect::Unknown, Site { func: self.id, node }),
            }
        }
    }

    fn access(&mut self, node: NodeId, resource: &Resource, effect: Effect, origin: Site) {
        self.facts.accesses.push(Access { node, resource: resource.clone(), effect, origin });
        let effects = self.facts.summary.effects.entry(resource.clone()).or_default();
        if effects.iter().all(|&(known, _)| known != effect) {
            effects.push((effect, origin));
        }
    }

    fn reach(&mut self, value: ValueId, resource: Resource) {
        let position = *self.facts.positions[value].get_or_insert_with(|| {
            self.facts.targets.push(SmallVec::new());
            self.facts.values.len() as u32
        });
        let targets = &mut self.facts.targets[position as usize];
        match targets.first() {
            None => self.facts.values.push(value),
            Some(first) if *first == resource || !self.seen.insert((value, resource.clone())) => {
                return;
            }
            Some(first) => self.facts.mixed.extend([first.clone(), resource.clone()]),
        }
        targets.push(resource.clone());
        self.pending.push((value, resource));
    }
}

/// The resources that a function opens itself, as far as its callers can tell.
fn own_resources(facts: &FunctionResources) -> IndexSet<&Resource> {
    let all = facts.summary.effects.keys().chain(facts.summary.returned_at.keys());
    all.chain(&facts.mixed).filter(|resource| !matches!(resource, Resource::Param(_))).collect()
}
