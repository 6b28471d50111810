//! What some nodes do with each resource, and what stands in the way of lifting it.

use graphfrost_base::{Error, HashMap, HashSet, IndexMap, Result, err};
use graphfrost_ir::calls::{Call, Callee};
use graphfrost_ir::{
    BlockId, BodyKind, FuncId, Function, Module, NodeId, Table, ValueId, variable,
};
use graphfrost_ops::row;

use crate::analysis::aliases::{Aliases, CallerHandles};
use crate::analysis::effects::Effect;
use crate::analysis::regions::{self, Regions};
use crate::analysis::resources::{Resource, Resources, Site, passed_value};

/// The resources that the nodes meet, in order of first appearance.
pub type Survey = IndexMap<Resource, Usage>;

pub type Assigned<'a> = HashMap<&'a Resource, BlockId>;

#[derive(Clone, Default)]
pub struct Usage {
    pub read: bool,
    pub written: bool,
    /// A `VarIsInitializedOp`.
    pub asked: Option<Site>,
    /// An op that is no plain read or write, or that opens the variable in a callee.
    pub other_user: Option<Site>,
    /// Why the control flow around the accesses cannot carry a value instead.
    pub fault: Option<Error>,
}

impl Usage {
    pub fn is_accessed(&self) -> bool {
        self.read || self.written
    }

    pub fn include(&mut self, other: &Self) {
        self.read |= other.read;
        self.written |= other.written;
        self.asked = self.asked.or(other.asked);
        self.other_user = self.other_user.or(other.other_user);
        self.fault = self.fault.take().or_else(|| other.fault.clone());
    }
}

/// All that is known of a module before lifting edits it. Edits keep the ids that remain, and a
/// copy of a function has the ids of its original, so this stays of use for both.
pub struct Atlas {
    pub resources: Resources,
    pub aliases: Aliases,
    whole: Table<FuncId, Survey>,
}

impl Atlas {
    /// Fails on recursion.
    pub fn of(module: &Module) -> Result<Self> {
        let resources = Resources::of(module)?;
        let aliases = Aliases::of(module, &resources, CallerHandles::Distinct);
        let mut atlas = Self { resources, aliases, whole: Table::default() };
        for id in atlas.resources.callees_first.clone() {
            atlas.whole[id] = atlas.survey(module, id, module[id].nodes());
        }
        Ok(atlas)
    }

    pub fn whole(&self, id: FuncId) -> &Survey {
        &self.whole[id]
    }

    pub fn survey(
        &self,
        module: &Module,
        id: FuncId,
        nodes: impl IntoIterator<Item = NodeId>,
    ) -> Survey {
        let mut surveyor = Surveyor { atlas: self, module, id, survey: Survey::default() };
        for node in nodes {
            surveyor.visit(node);
        }
        surveyor.survey
    }

    /// The variables of a survey that may be another of them, where one of the two is written.
    pub fn entangled<'s>(&self, id: FuncId, survey: &'s Survey) -> HashSet<&'s Resource> {
        let accessed = || survey.iter().filter(|(_, usage)| usage.is_accessed());
        // A handle of unknown origin may be any variable's.
        let is_blurred = accessed().any(|(resource, _)| matches!(resource, Resource::Other(_)));
        let class =
            |resource| if is_blurred { None } else { Some(self.aliases.class(id, resource)) };
        let mut classes = HashMap::<_, (usize, bool)>::default();
        for (resource, usage) in survey {
            if usage.is_accessed() || !is_blurred || matches!(resource, Resource::Variable(_)) {
                let (members, written) = classes.entry(class(resource)).or_default();
                *members += 1;
                *written |= usage.written || usage.other_user.is_some();
            }
        }
        let is_shared = |it: &&'s Resource| matches!(classes.get(&class(it)), Some((2.., true)));
        survey.keys().filter(is_shared).collect()
    }

    /// The first node of a function that opens each variable.
    pub fn openers(&self, func: &Function, id: FuncId) -> IndexMap<&Resource, NodeId> {
        let mut openers = IndexMap::default();
        for node in func.nodes_where(|op| op == variable::HANDLE_OP) {
            for resource in self.resources[id].targets(func.result(node, 0)) {
                openers.entry(resource).or_insert(node);
            }
        }
        openers
    }

    /// The anonymous variables that a function opens and at once assigns, with their openers.
    pub fn temporaries(&self, func: &Function, id: FuncId) -> IndexMap<&Resource, NodeId> {
        let (mut openers, assigned) = (self.openers(func, id), self.assigned_first(func, id));
        let clusters = func.nodes().filter(|&it| regions::kind(func, it) == Some(Regions::Once));
        let results = clusters.flat_map(|cluster| func.results(cluster));
        let yielded: HashSet<_> = results.flat_map(|&it| self.resources[id].targets(it)).collect();
        openers.retain(|resource, &mut node| {
            matches!(resource, Resource::Variable(variable) if variable.is_anonymous())
                && assigned.get(resource) == Some(&func.block_of(node))
                && !yielded.contains(resource)
        });
        openers
    }

    /// The resources that a function assigns before it does anything else with them, each with
    /// the block of that assignment.
    pub fn assigned_first(&self, func: &Function, id: FuncId) -> Assigned<'_> {
        let mut position = Table::<NodeId, usize>::default();
        for (index, node) in func.nodes().enumerate() {
            position[node] = index;
        }
        let mut accesses: Vec<_> = self.resources[id].accesses.iter().collect();
        accesses.sort_by_key(|access| position[access.node]);
        let (mut seen, mut assigned) = (HashSet::default(), HashMap::default());
        for access in accesses {
            let is_assignment = func.op(access.node) == "AssignVariableOp";
            if seen.insert(&access.resource) && is_assignment {
                assigned.insert(&access.resource, func.block_of(access.node));
            } else if access.effect == Effect::Unknown {
                assigned.remove(&access.resource);
            }
        }
        assigned
    }
}

struct Surveyor<'a> {
    atlas: &'a Atlas,
    module: &'a Module,
    id: FuncId,
    survey: Survey,
}

impl Surveyor<'_> {
    fn visit(&mut self, node: NodeId) {
        let (func, facts) = (&self.module[self.id], &self.atlas.resources[self.id]);
        let fits = |callee: &Callee| {
            let target = &self.module[callee.func];
            target.kind == BodyKind::Sequence
                && target.params().len() == callee.operands.len()
                && (!callee.returns || target.returned().len() == func.results(node).len())
        };
        let is_liftable = |call: &&Call| call.kind.is_lined_up() && call.callees.iter().all(fits);
        let call = facts.calls.get(&node);
        for (index, &operand) in func.operands(node).iter().enumerate() {
            if facts.targets(operand).is_empty() {
                continue;
            }
            match call.filter(is_liftable) {
                Some(call) => self.pass(node, call, index),
                None => self.record(node, operand, &self.direct_use(node, index)),
            }
        }
        for callee in call.iter().flat_map(|call| &call.callees) {
            self.inherit(node, callee.func);
        }
        for &result in func.results(node) {
            let fault = (facts.targets(result).len() > 1).then(|| untied(func, node));
            self.record(node, result, &Usage { fault, ..Usage::default() });
        }
        // Nothing is known of when, or how often, the regions of another kind of op run.
        if regions::kind(func, node).is_none() && !func.regions(node).is_empty() {
            let user = Usage { other_user: Some(Site { func: self.id, node }), ..Usage::default() };
            for inner in regions::contents(func, node) {
                for &value in func.operands(inner) {
                    self.record(node, value, &user);
                }
            }
        }
    }

    fn direct_use(&self, node: NodeId, index: usize) -> Usage {
        let (func, site) = (&self.module[self.id], Some(Site { func: self.id, node }));
        let mut usage = Usage::default();
        match (func.op(node), index) {
            ("ReadVariableOp", 0) => usage.read = true,
            ("AssignVariableOp", 0) => usage.written = true,
            ("VarIsInitializedOp", 0) => usage.asked = site,
            (op, _) if row(op).is_identity() => {}
            ("DisableCopyOnRead" | "WhileRegion", _) => {}
            _ if node == func.terminator(func.block_of(node)) => {}
            _ => usage.other_user = site,
        }
        usage
    }

    fn pass(&mut self, node: NodeId, call: &Call, operand: usize) {
        let func = &self.module[self.id];
        for callee in &call.callees {
            let param = callee.param_for(self.module, operand).map(Resource::Param);
            let inner = param.and_then(|param| self.atlas.whole[callee.func].get(&param));
            let mut usage = inner.cloned().unwrap_or_default();
            if usage.written && !callee.returns {
                usage.fault = Some(written_in_condition(func, node));
            }
            self.record(node, passed_value(func, node, call, operand), &usage);
        }
    }

    /// Takes note of the variables that a callee opens for itself.
    fn inherit(&mut self, node: NodeId, callee: FuncId) {
        let func = &self.module[self.id];
        for (resource, inner) in &self.atlas.whole[callee] {
            if matches!(resource, Resource::Variable(_)) {
                let usage = self.survey.entry(resource.clone()).or_default();
                usage.include(inner);
                usage.other_user = usage.other_user.or(Some(Site { func: self.id, node }));
                if !self.atlas.resources[callee].returned_at(resource).is_empty() {
                    let what = func.describe(node);
                    let error =
                        err!(Refused, "{what} returns a handle that does not alias an input")
                            .help("open the variable in the caller, and pass it in");
                    usage.fault = Some(func.blame(node, error));
                }
            }
        }
    }

    fn record(&mut self, node: NodeId, handle: ValueId, usage: &Usage) {
        let func = &self.module[self.id];
        for resource in self.atlas.resources[self.id].targets(handle) {
            let known = self.survey.entry(resource.clone()).or_default();
            known.include(usage);
            if let Some(owner) = usage.written.then(|| condition_around(func, node)).flatten() {
                known.fault = Some(written_in_condition(func, owner));
            }
        }
    }
}

/// The `WhileRegion` whose condition holds `node`.
fn condition_around(func: &Function, mut node: NodeId) -> Option<NodeId> {
    loop {
        let block = func.block_of(node);
        node = func.owner(block)?;
        if regions::kind(func, node) == Some(Regions::Loop) && func.regions(node)[0] == block {
            return Some(node);
        }
    }
}

fn written_in_condition(func: &Function, node: NodeId) -> Error {
    let error = err!(Refused, "found resource write in loop condition of {}", func.describe(node));
    func.blame(node, error).help("move the write into the loop's body")
}

fn untied(func: &Function, node: NodeId) -> Error {
    let what = func.describe(node);
    let error = if func.op(node).contains("While") {
        err!(
            Refused,
            "the body of {what} returns a handle that is tied to argument of another position"
        )
    } else {
        err!(
            Refused,
            "{what} gives one of several handles, which are not tied to the same argument"
        )
    };
    func.blame(node, error).help("choose between the variables' values instead of their handles")
}
