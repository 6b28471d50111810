//! Works out, from the top down, what each function must become for each way it is called.
//! Everything that can fail is here.

use graphfrost_base::{Error, IndexMap, Result, err, limits, listing, quoted};
use graphfrost_ir::calls::{Call, CallKind};
use graphfrost_ir::{
    BodyKind, FuncId, Function, Initial, Module, Name, NodeId, Table, Type, ValueId,
};
use graphfrost_ops::{Trait, row};

use super::rewrite;
use crate::analysis::resources::{FunctionResources, Resource, Resources, passed_value};
use crate::variables::bound_inputs;

/// What a handle to frozen globals is to become.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub ty: Type,
    /// The one global that it always is, if the function is to make the constant itself.
    pub global: Option<Name>,
}

/// One way in which a function is called.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub func: FuncId,
    /// In order.
    pub params: Vec<(usize, Binding)>,
    /// The results that the caller has no more need for, in order.
    pub dropped_results: Vec<usize>,
}

#[derive(Default)]
pub struct Instance {
    pub bindings: IndexMap<ValueId, Binding>,
    /// The ops that read a frozen handle.
    pub readers: Vec<NodeId>,
    pub calls: Vec<CallPlan>,
}

pub struct CallPlan {
    pub node: NodeId,
    pub call: Call,
    /// The index of the instance that each callee is to be.
    pub instances: Vec<usize>,
    /// These two are in order.
    pub dropped_operands: Vec<usize>,
    pub dropped_results: Vec<usize>,
}

pub fn instances(module: &Module, resources: &Resources) -> Result<IndexMap<Key, Instance>> {
    let mut is_called = Table::<FuncId, bool>::default();
    for callee in module
        .functions()
        .flat_map(|(id, _)| resources[id].calls.values())
        .flat_map(|call| &call.callees)
    {
        is_called[callee.func] = true;
    }
    let mut instances = IndexMap::default();
    for (id, _) in module.functions().filter(|&(id, func)| func.public || !is_called[id]) {
        instances.insert(entry_key(module, &resources[id], id)?, Instance::default());
    }
    let (mut next, mut copied_nodes, mut seen) = (0, 0, Table::<FuncId, bool>::default());
    while let Some(key) = instances.get_index(next).map(|(key, _)| key.clone()) {
        let planner = Planner {
            module,
            func: &module[key.func],
            facts: &resources[key.func],
            params: &key.params,
        };
        instances[next] = planner.plan(key.func, &mut instances)?;
        next += 1;
        copied_nodes +=
            if seen.insert(key.func) { 0 } else { 1 + module[key.func].nodes().count() };
        if copied_nodes > limits::INLINED_NODES {
            return Err(err!(
                Limit,
                "the model is too large once each function is copied for each set of variables that it is given"
            ));
        }
    }
    Ok(instances)
}

fn entry_key(module: &Module, facts: &FunctionResources, id: FuncId) -> Result<Key> {
    let func = &module[id];
    let mut params = Vec::new();
    for (index, symbol) in bound_inputs(func) {
        let Some(global) = module.globals.get(&symbol).filter(|global| !global.is_mutable) else {
            continue;
        };
        let ty = match &global.value {
            Some(Initial::Tensor(value)) => Type::of(value),
            Some(Initial::Computed(_)) => global.ty.clone(),
            None => {
                return Err(err!(
                    Invalid,
                    "global tensor {} has no value to be frozen to",
                    quoted(&symbol)
                )
                .help("give it a value, or mark it is_mutable"));
            }
        };
        let resource = Resource::Param(index);
        if let Some(site) = facts.writer(&resource) {
            return Err(cannot_rewrite(
                &module[site.func],
                site.node,
                &format!("may write to {}", quoted(&symbol)),
            ));
        }
        if !facts.returned_at(&resource).is_empty() {
            return Err(cannot_rewrite(
                func,
                func.ret(),
                &format!("hands out the handle to {}", quoted(&symbol)),
            ));
        }
        params.push((index, Binding { ty, global: Some(symbol) }));
    }
    Ok(Key { func: id, params, dropped_results: Vec::new() })
}

fn cannot_rewrite(func: &Function, node: NodeId, cause: &str) -> Error {
    let error = err!(
        Refused,
        "could not rewrite use of immutable bound input: {} {cause}",
        func.describe(node)
    );
    func.blame(node, error)
        .help("only a variable that is just read can be frozen; this one must stay mutable")
}

struct Planner<'a> {
    module: &'a Module,
    func: &'a Function,
    facts: &'a FunctionResources,
    params: &'a [(usize, Binding)],
}

impl Planner<'_> {
    fn plan(&self, id: FuncId, instances: &mut IndexMap<Key, Instance>) -> Result<Instance> {
        let mut instance = Instance::default();
        instance.bindings.reserve(self.params.len());
        for &value in &self.facts.values {
            instance.bindings.extend(self.binding(value)?.map(|binding| (value, binding)));
        }
        for access in
            self.facts.accesses.iter().filter(|access| {
                access.origin.func == id && self.frozen(&access.resource).is_some()
            })
        {
            self.check_reader(access.node, &instance)?;
            instance.readers.push(access.node);
        }
        instance.readers.sort_unstable();
        instance.readers.dedup();
        for (&node, call) in &self.facts.calls {
            instance.calls.push(self.plan_call(node, call, &instance.bindings, instances));
        }
        Ok(instance)
    }

    fn frozen(&self, resource: &Resource) -> Option<&Binding> {
        let Resource::Param(index) = resource else { return None };
        Some(&self.params[self.params.binary_search_by_key(index, |&(index, _)| index).ok()?].1)
    }

    fn binding(&self, value: ValueId) -> Result<Option<Binding>> {
        let (targets, node) = (self.facts.targets(value), self.func.producer(value));
        let Some(mut binding) = targets.iter().find_map(|target| self.frozen(target)).cloned()
        else {
            return Ok(None);
        };
        for target in targets {
            let other = self.frozen(target).ok_or_else(|| {
                cannot_rewrite(
                    self.func,
                    node,
                    "chooses between it and a resource that is not frozen",
                )
            })?;
            if other.ty.dtype != binding.ty.dtype {
                let types = listing([binding.ty.to_string(), other.ty.to_string()]);
                return Err(cannot_rewrite(
                    self.func,
                    node,
                    &format!("chooses between variables of different dtypes, {types}"),
                ));
            }
            binding.ty.shape = binding.ty.shape.join(&other.ty.shape);
            binding.global.take_if(|global| other.global.as_ref() != Some(global));
        }
        Ok(Some(binding))
    }

    fn check_reader(&self, node: NodeId, instance: &Instance) -> Result<()> {
        let func = self.func;
        let handles = func.operands(node).iter().filter(|&&operand| func.ty(operand).is_handle());
        if !rewrite::can_read_constant(func.op(node))
            || !handles.clone().all(|handle| instance.bindings.contains_key(handle))
        {
            return Err(cannot_rewrite(func, node, "needs a handle"));
        }
        if !row(func.op(node)).is(Trait::ReadsElements) {
            return Ok(());
        }
        for (handle, &result) in handles.zip(func.results(node)) {
            let stored = &instance.bindings[handle].ty;
            if let Some(read) = func.ty(result).dtype.filter(|&read| Some(read) != stored.dtype) {
                return Err(func.blame(
                    node,
                    err!(
                        Invalid,
                        "{} reads {read} from a variable of {stored}",
                        func.describe(node)
                    ),
                ));
            }
        }
        Ok(())
    }

    fn plan_call(
        &self,
        node: NodeId,
        call: &Call,
        bindings: &IndexMap<ValueId, Binding>,
        instances: &mut IndexMap<Key, Instance>,
    ) -> CallPlan {
        let (module, func) = (self.module, self.func);
        let all_sequences = call
            .callees
            .iter()
            .map(|callee| &module[callee.func])
            .chain([func])
            .all(|func| func.kind == BodyKind::Sequence);
        let callees_make_constants = all_sequences && call.kind != CallKind::Capturing;
        let passed = |operand| {
            let Binding { ty, global } =
                bindings.get(&passed_value(func, node, call, operand))?.clone();
            Some(Binding { ty, global: if callees_make_constants { global } else { None } })
        };
        let is_dropped = |result: &ValueId| {
            callees_make_constants
                && bindings.get(result).is_some_and(|binding| binding.global.is_some())
        };
        let dropped_results: Vec<_> = func
            .results(node)
            .iter()
            .enumerate()
            .filter(|(_, result)| is_dropped(result))
            .map(|(index, _)| index)
            .collect();
        let dropped_operands = (0..func.operands(node).len())
            .filter(|&operand| passed(operand).is_some_and(|binding| binding.global.is_some()))
            .collect();
        let instances = call.callees.iter().map(|callee| {
            let params = callee
                .operands
                .clone()
                .filter_map(|operand| Some((callee.param_for(module, operand)?, passed(operand)?)))
                .collect();
            let dropped_results = if callee.returns { dropped_results.clone() } else { Vec::new() };
            let entry = instances.entry(Key { func: callee.func, params, dropped_results });
            let index = entry.index();
            entry.or_default();
            index
        });
        CallPlan {
            node,
            call: call.clone(),
            instances: instances.collect(),
            dropped_operands,
            dropped_results,
        }
    }
}
