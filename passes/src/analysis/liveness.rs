//! Which values can make a difference to a caller, in this call or a later one.
//!
//! A value matters if it is returned from the module, decides a branch, or goes into an op that
//! signals or writes. The exception is a write to a variable: that matters only once the variable's
//! own handle does, which is when a read of it does.

use graphfrost_base::{HashMap, HashSet, IndexMap};
use graphfrost_ir::calls::{self, CallKind};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{FuncId, Module, NodeId, Table, ValueId, op};
use graphfrost_ops::{Passing, Trait, row};

use super::callers::{CallSite, callers};
use super::effects::{self, Effect, Impact};
use super::resources::{Resource, Resources, Site};

pub struct Liveness {
    live: HashSet<(FuncId, ValueId)>,
    /// The writes that do not matter, each with the variables that it may write.
    pub unseen_writes: IndexMap<Site, Vec<VariableId>>,
}

impl Liveness {
    /// For a module of graph bodies.
    pub fn of(module: &Module, resources: &Resources) -> Self {
        let unseen_writes = droppable_writes(module, resources);
        let mut writers = HashMap::<_, Vec<_>>::default();
        for (&site, variables) in &unseen_writes {
            for variable in variables {
                writers.entry(variable.clone()).or_default().push(site);
            }
        }
        let found = Self { live: HashSet::default(), unseen_writes };
        let mut search = Search {
            module,
            resources,
            callers: callers(module),
            writers,
            seen: HashSet::default(),
            expanded: HashSet::default(),
            pending: Vec::new(),
            found,
        };
        search.seed();
        while let Some((id, value)) = search.pending.pop() {
            search.trace(id, value);
        }
        search.found.unseen_writes.retain(|site, _| !search.seen.contains(site));
        search.found
    }

    pub fn matters(&self, func: FuncId, value: ValueId) -> bool {
        self.live.contains(&(func, value))
    }
}

/// The ops that do nothing but write variables.
fn droppable_writes(module: &Module, resources: &Resources) -> IndexMap<Site, Vec<VariableId>> {
    let arguments = resources.arguments(module);
    let (mut writes, mut kept) = (IndexMap::<_, Vec<_>>::default(), HashSet::default());
    for (id, func) in module.functions() {
        for access in resources[id]
            .accesses
            .iter()
            .filter(|access| access.origin.func == id && access.effect.may_write())
        {
            let gives_values = func
                .results(access.node)
                .iter()
                .any(|&result| !func.ty(result).is_ref && !func.uses(result).is_empty());
            for resource in arguments.resolve(module, id, &access.resource) {
                match resource {
                    Resource::Variable(variable)
                        if access.effect != Effect::Unknown && !gives_values =>
                    {
                        writes.entry(access.origin).or_default().push(VariableId::clone(&variable));
                    }
                    _ => _ = kept.insert(access.origin),
                }
            }
        }
    }
    writes.retain(|site, _| !kept.contains(site));
    writes
}

struct Search<'a> {
    module: &'a Module,
    resources: &'a Resources,
    callers: Table<FuncId, Vec<CallSite>>,
    /// The writes to each variable that does not matter so far.
    writers: HashMap<VariableId, Vec<Site>>,
    /// The writes that do.
    seen: HashSet<Site>,
    expanded: HashSet<Site>,
    pending: Vec<(FuncId, ValueId)>,
    found: Liveness,
}

impl Search<'_> {
    fn mark<'v>(&mut self, id: FuncId, values: impl IntoIterator<Item = &'v ValueId>) {
        self.pending.extend(
            values.into_iter().map(|&value| (id, value)).filter(|&key| self.found.live.insert(key)),
        );
    }

    fn seed(&mut self) {
        let module = self.module;
        for id in calls::entry_points(module) {
            self.mark(id, module[id].returned());
        }
        for (id, func) in module.functions() {
            for node in func.nodes() {
                self.seed_node(id, node);
            }
        }
    }

    fn seed_node(&mut self, id: FuncId, node: NodeId) {
        let (module, resources) = (self.module, self.resources);
        let (func, call) = (&module[id], resources[id].calls.get(&node));
        match call.map(|call| call.kind) {
            Some(CallKind::Plain) => {}
            Some(CallKind::Branch) => self.mark(id, func.operands(node).first()),
            None if op::is_switch(func.op(node)) => self.mark(id, func.operands(node).get(1)),
            None if row(func.op(node)).is(Trait::ChangesInPlace) => {
                self.mark(id, func.operands(node))
            }
            _ if self.found.unseen_writes.contains_key(&Site { func: id, node }) => {}
            kind if kind != Some(CallKind::Loop)
                && effects::own_impact(module, func, node) >= Impact::Signals =>
            {
                self.mark(id, func.operands(node))
            }
            _ => {}
        }
        for callee in call.iter().flat_map(|call| &call.callees).filter(|callee| !callee.returns) {
            self.mark(callee.func, module[callee.func].returned());
        }
    }

    /// Marks what a value that matters is made from.
    fn trace(&mut self, id: FuncId, value: ValueId) {
        let (module, resources) = (self.module, self.resources);
        let func = &module[id];
        let (node, port) = (func.producer(value), func.port_index(value));
        let call = resources[id]
            .calls
            .get(&node)
            .filter(|call| call.callees.iter().any(|callee| callee.returns));
        match (func.op(node), call, port) {
            (op::PARAM, ..) => self.trace_param(id, node),
            (op, ..) if variable::is_variable_op(op) => {
                for site in
                    self.writers.remove(&VariableId::opened_by(func, node)).unwrap_or_default()
                {
                    self.seen.insert(site);
                    self.mark(site.func, module[site.func].operands(site.node));
                }
            }
            (_, Some(call), Some(port)) => {
                for callee in call.callees.iter().filter(|callee| callee.returns) {
                    self.mark(callee.func, module[callee.func].returned().get(port));
                }
                if call.kind == CallKind::Loop {
                    self.mark(id, func.operands(node).get(port));
                }
            }
            (op, _, Some(port)) if row(op).passing == Some(Passing::Each) => {
                self.mark(id, func.operands(node).get(port))
            }
            // Each result needs the same, so a node with many is looked at once.
            _ if func.results(node).len() > 1 && !self.expanded.insert(Site { func: id, node }) => {
            }
            _ => {
                self.mark(id, func.operands(node));
                for callee in call.iter().flat_map(|call| &call.callees) {
                    self.mark(callee.func, module[callee.func].returned());
                }
            }
        }
    }

    fn trace_param(&mut self, id: FuncId, param: NodeId) {
        let module = self.module;
        let Some(index) = module[id].param_index(param) else {
            return;
        };
        for caller in self.callers[id].clone() {
            let Site { func, node } = caller.site;
            let operand = caller.callee().operand_for(module, index);
            match caller.call.kind {
                // What a loop's function receives is what the loop would give, had it stopped.
                CallKind::Loop => self.mark(func, module[func].results(node).get(index)),
                _ => self.mark(func, operand.map(|operand| &module[func].operands(node)[operand])),
            }
        }
    }
}
