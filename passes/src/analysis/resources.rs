//! The one analysis of where handles and refs lead, and of what is done through them.
//!
//! Each function is analysed once, callees first, in terms of its own parameters. A caller applies
//! that summary to what it passes, so two calls of one function do not blur into each other.

use std::rc::Rc;

use graphfrost_base::{HashMap, HashSet, IndexMap, IndexSet, Result};
use graphfrost_ir::calls::{self, Call, CallKind};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{FuncId, Function, Module, Name, NodeId, Table, Use, ValueId};
use smallvec::SmallVec;

use super::effects::{self, Effect};

/// What a handle or a ref may stand for, as seen from one function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    /// Whatever the caller passes as this parameter.
    Param(usize),
    Variable(Rc<VariableId>),
    /// What some other node gives: a table, a queue, or a handle that came out of a tensor.
    Other(Site),
}

/// A resource by the name that TensorFlow's resource manager has for it, which, unlike a
/// [`Resource`], means the same in every copy of a graph.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Opened {
    pub op: Name,
    pub id: VariableId,
}

impl Opened {
    /// What a node opens, if it is a variable, a table or the like. Without a `shared_name`, a
    /// table belongs to its node.
    pub fn by(func: &Function, id: NodeId) -> Option<Self> {
        let node = &func[id];
        if variable::is_variable_op(&node.op) {
            return Some(Self { op: node.op.clone(), id: VariableId::opened_by(func, id) });
        }
        let &[result] = func.results(id) else { return None };
        let takes_resource =
            || func.operands(id).iter().any(|&operand| effects::is_resource(func, operand));
        let is_opener = effects::is_resource(func, result)
            && !takes_resource()
            && calls::structure(&node.op).is_none();
        is_opener.then(|| {
            let name =
                node.attrs.str("shared_name").filter(|name| !name.is_empty()).unwrap_or(&node.name);
            Self {
                op: node.op.clone(),
                id: VariableId::new(node.attrs.str("container").unwrap_or_default(), name),
            }
        })
    }
}

/// A node of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub func: FuncId,
    pub node: NodeId,
}

#[derive(Clone, Debug)]
pub struct Access {
    /// The node of this function: the op itself, or a call that leads to it.
    pub node: NodeId,
    pub resource: Resource,
    pub effect: Effect,
    /// The op itself; for a call, the first that has this effect on this resource.
    pub origin: Site,
}

/// What is known of one function.
#[derive(Debug, Default)]
pub struct Facts {
    targets: Table<ValueId, SmallVec<[Resource; 1]>>,
    /// The values that have targets, in the order found.
    pub values: Vec<ValueId>,
    pub accesses: Vec<Access>,
    /// The resources that share a value with another, here or in a callee: which of them the value
    /// stands for is chosen at run time.
    pub mixed: IndexSet<Resource>,
    pub calls: IndexMap<NodeId, Call>,
    summary: Summary,
}

#[derive(Debug, Default)]
struct Summary {
    effects: IndexMap<Resource, SmallVec<[(Effect, Site); 1]>>,
    returned_at: IndexMap<Resource, SmallVec<[usize; 1]>>,
}

impl Facts {
    /// What a value may stand for; nothing, unless it is a handle or a ref.
    pub fn targets(&self, value: ValueId) -> &[Resource] {
        &self.targets[value]
    }

    /// The distinct effects on a resource, here or in a callee, each with an op that has it.
    pub fn effects_on(&self, resource: &Resource) -> &[(Effect, Site)] {
        self.summary.effects.get(resource).map_or(&[], |effects| effects)
    }

    /// An op that may write the resource.
    pub fn writer(&self, resource: &Resource) -> Option<Site> {
        self.effects_on(resource)
            .iter()
            .find(|(effect, _)| effect.may_write())
            .map(|&(_, site)| site)
    }

    /// The results through which the resource may be returned.
    pub fn returned_at(&self, resource: &Resource) -> &[usize] {
        self.summary.returned_at.get(resource).map_or(&[], |indices| indices)
    }

    /// Tells which resources keep their value when the function is run from outside the module, and
    /// can be told apart from all that do not.
    pub fn read_only(&self) -> impl Fn(&Resource) -> bool {
        let is_untouched = |resource: &Resource| {
            self.writer(resource).is_none() && self.returned_at(resource).is_empty()
        };
        let can_mix = self
            .mixed
            .iter()
            .all(|resource| matches!(resource, Resource::Other(_)) || is_untouched(resource));
        move |resource| is_untouched(resource) && (can_mix || !self.mixed.contains(resource))
    }
}

/// The [`Facts`] of every function.
#[derive(Debug)]
pub struct Resources {
    facts: Table<FuncId, Facts>,
    /// Each function after all that it calls.
    pub callees_first: Vec<FuncId>,
}

impl Resources {
    /// Fails on recursion.
    pub fn of(module: &Module) -> Result<Self> {
        let mut known = Self {
            facts: Table::default(),
            callees_first: calls::callees_first(module, module.function_ids())?,
        };
        for id in known.callees_first.clone() {
            let tracer = Tracer {
                module,
                known: &known,
                id,
                func: &module[id],
                facts: Facts::default(),
                pending: Vec::new(),
                seen: HashSet::default(),
            };
            known.facts[id] = tracer.run();
        }
        Ok(known)
    }

    /// For each parameter of a called function, what any caller may pass, traced up to the functions
    /// that nothing calls. A parameter of one of those is given as [`Resource::Other`].
    pub fn arguments(&self, module: &Module) -> Arguments {
        let mut arguments = Arguments::default();
        for &id in self.callees_first.iter().rev() {
            for (&node, call) in &self[id].calls {
                for callee in &call.callees {
                    for index in callee.operands.clone() {
                        let targets =
                            self[id].targets(passed_value(&module[id], node, call, index));
                        if let (Some(param), false) =
                            (callee.param_for(module, index), targets.is_empty())
                        {
                            let passed: Vec<_> = targets
                                .iter()
                                .flat_map(|target| arguments.resolve(module, id, target))
                                .collect();
                            arguments.0.entry((callee.func, param)).or_default().extend(passed);
                        }
                    }
                }
            }
        }
        arguments
    }
}

/// The value that covers all that a callee may receive as an operand. A loop's result does: it
/// is the operand of whichever round comes last.
pub fn passed_value(func: &Function, node: NodeId, call: &Call, operand: usize) -> ValueId {
    let carried = func.results(node).get(operand).filter(|_| call.kind == CallKind::Loop);
    carried.copied().unwrap_or_else(|| func.operand(node, operand))
}

impl std::ops::Index<FuncId> for Resources {
    type Output = Facts;

    fn index(&self, id: FuncId) -> &Facts {
        &self.facts[id]
    }
}

#[derive(Debug, Default)]
pub struct Arguments(HashMap<(FuncId, usize), IndexSet<Resource>>);

impl Arguments {
    /// A resource of function `func`, with a parameter replaced by what may be passed.
    pub fn resolve(&self, module: &Module, func: FuncId, resource: &Resource) -> Vec<Resource> {
        let &Resource::Param(index) = resource else { return vec![resource.clone()] };
        match self.0.get(&(func, index)) {
            Some(passed) => passed.iter().cloned().collect(),
            None => vec![Resource::Other(Site { func, node: module[func].params()[index] })],
        }
    }
}

/// Follows each resource of one function forwards from where it appears.
struct Tracer<'a> {
    module: &'a Module,
    known: &'a Resources,
    id: FuncId,
    func: &'a Function,
    facts: Facts,
    pending: Vec<(ValueId, Resource)>,
    /// The targets of values that have several, which a list would be slow to search.
    seen: HashSet<(ValueId, Resource)>,
}

impl Tracer<'_> {
    fn run(mut self) -> Facts {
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
        Facts { calls, ..self.facts }
    }

    /// Starts from the resources that a node opens, or that its callees do.
    fn seed(&mut self, node: NodeId, call: Option<&Call>) {
        let (func, known) = (self.func, self.known);
        for callee in call.iter().flat_map(|call| &call.callees) {
            let inner = &known[callee.func];
            let own = inner
                .summary
                .effects
                .keys()
                .chain(inner.summary.returned_at.keys())
                .chain(&inner.mixed);
            for resource in own
                .filter(|resource| !matches!(resource, Resource::Param(_)))
                .collect::<IndexSet<_>>()
            {
                self.apply_summary(node, inner, callee.returns, resource, resource);
            }
        }
        if variable::is_variable_op(func.op(node)) {
            return self.reach(
                func.result(node, 0),
                Resource::Variable(Rc::new(VariableId::opened_by(func, node))),
            );
        }
        let hands_on = || {
            let is_followed =
                call.is_some_and(|call| call.callees.iter().any(|callee| callee.returns));
            let is_forwarder = !func.operands(node).is_empty()
                && effects::forwarded(func, Use::new(node, 0)).is_some();
            is_followed
                || is_forwarder
                || self.updates_ref(node)
                || has_known_regions(func.op(node))
        };
        if func.results(node).iter().any(|&result| effects::is_resource(func, result))
            && !hands_on()
        {
            for &result in
                func.results(node).iter().filter(|&&result| effects::is_resource(func, result))
            {
                self.reach(result, Resource::Other(Site { func: self.id, node }));
            }
        }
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
                if site.node == func.terminator(block) && has_known_regions(func.op(owner)) =>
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
        callee: &Facts,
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
            match self.func.results(node).get(index).filter(|_| returns) {
                Some(&result) => self.reach(result, outer.clone()),
                None => self.access(node, outer, Effect::Unknown, Site { func: self.id, node }),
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
        let targets = &mut self.facts.targets[value];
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

/// Whether the op's results are what its regions yield.
fn has_known_regions(op: &str) -> bool {
    matches!(
        op,
        "IfRegion" | "CaseRegion" | "WhileRegion" | "tf_device.cluster" | "tf_device.launch"
    )
}
