//! Lifting through calls, `If`, `Case` and `While`: callees take values, and return what they wrote.

use std::rc::Rc;

use graphfrost_base::{HashMap, IndexMap, Result, err, limits, quoted};
use graphfrost_ir::calls::{Call, CallKind};
use graphfrost_ir::{Attr, Attrs, FuncId, Function, Module, NodeId, Table, Type, ValueId};

use super::survey::{Atlas, Usage};
use super::walk::{LiftWalk, Variable};
use crate::analysis::resources::Resource;
use crate::edit;
use crate::state::conform;

/// How one call changes. Calls with equal plans share their new callees.
#[derive(PartialEq, Eq, Hash)]
struct LiftPlan {
    callees: Vec<FuncId>,
    is_loop: bool,
    variables: Vec<Passed>,
    /// For each parameter, whether it stays, as it is or as a value.
    kept_params: Vec<bool>,
}

#[derive(PartialEq, Eq, Hash)]
struct Passed {
    /// The parameters that received its handle. The first receives its value, if that is needed.
    params: Vec<usize>,
    ty: Type,
    is_accessed: bool,
    is_written: bool,
}

/// A callee that has yet to follow its plan.
struct Job {
    func: FuncId,
    original: FuncId,
    plan: Rc<LiftPlan>,
    returns: bool,
}

/// Lifts variables out of nodes and all that they call, callers first.
pub struct Lifter<'m> {
    atlas: &'m Atlas,
    call_sites: Table<FuncId, usize>,
    lifted: HashMap<Rc<LiftPlan>, Vec<FuncId>>,
    jobs: Vec<Job>,
    copied_nodes: usize,
    /// The callees that the atlas no longer describes.
    pub edited: Table<FuncId, bool>,
}

impl<'m> Lifter<'m> {
    pub fn new(module: &Module, atlas: &'m Atlas) -> Self {
        let mut lifter = Self {
            atlas,
            call_sites: Table::default(),
            lifted: HashMap::default(),
            jobs: Vec::new(),
            copied_nodes: 0,
            edited: Table::default(),
        };
        for id in module.function_ids() {
            lifter.count_calls_in(id);
        }
        lifter
    }

    /// Takes every access to `variables` out of `scope`, a run of nodes of one block, and leaves
    /// their last values in them. Their survey must have shown nothing in the way.
    pub fn lift(
        &mut self,
        module: &mut Module,
        id: FuncId,
        scope: &[NodeId],
        variables: &mut [Variable],
    ) -> Result<()> {
        LiftWalk::run(self, module, (id, &self.atlas.resources[id]), scope, variables)?;
        while let Some(job) = self.jobs.pop() {
            self.lift_callee(module, &job)?;
        }
        Ok(())
    }

    /// What a call's functions do with one operand.
    pub(super) fn usage(&self, call: &Call, operand: usize) -> Usage {
        let mut usage = Usage::default();
        for callee in &call.callees {
            let param = operand.checked_sub(callee.operands.start).map(Resource::Param);
            if let Some(inner) = param.and_then(|it| self.atlas.whole(callee.func).get(&it)) {
                usage.read |= inner.read;
                usage.written |= inner.written;
            }
        }
        usage
    }

    fn count_calls_in(&mut self, id: FuncId) {
        for callee in self.atlas.resources[id].calls.values().flat_map(|call| &call.callees) {
            self.call_sites[callee.func] += 1;
        }
    }

    /// The functions that will follow `plan`. A branch or a loop's function that nothing else uses
    /// is edited where it is.
    fn callees(
        &mut self,
        module: &mut Module,
        call: &Call,
        plan: &Rc<LiftPlan>,
    ) -> Result<Vec<FuncId>> {
        if let Some(known) = self.lifted.get(plan) {
            return Ok(known.clone());
        }
        let mut funcs = Vec::new();
        for callee in &call.callees {
            let original = callee.func;
            let is_shared = self.call_sites[original] > 1 || module[original].public;
            let func = match call.kind {
                CallKind::Plain => self.copy(module, original, "resource_lifted")?,
                _ if is_shared => self.copy(module, original, "lifted")?,
                _ => original,
            };
            self.edited[func] = true;
            self.jobs.push(Job { func, original, plan: plan.clone(), returns: callee.returns });
            funcs.push(func);
        }
        self.lifted.insert(plan.clone(), funcs.clone());
        Ok(funcs)
    }

    fn copy(&mut self, module: &mut Module, id: FuncId, suffix: &str) -> Result<FuncId> {
        self.copied_nodes += module[id].nodes().count() + 1;
        if self.copied_nodes > limits::INLINED_NODES {
            let (name, limit) = (quoted(module[id].name()), limits::INLINED_NODES);
            return Err(err!(Limit, "copies of functions such as {name} exceed {limit} nodes"));
        }
        self.count_calls_in(id);
        Ok(module.clone_function(id, format!("{}_{suffix}", module[id].name())))
    }

    fn lift_callee(&mut self, module: &mut Module, job: &Job) -> Result<()> {
        let (func, plan) = (&mut module[job.func], &*job.plan);
        let mut variables = Vec::new();
        for Passed { params, ty, is_accessed, .. } in &plan.variables {
            variables.push(Variable {
                resources: params.iter().copied().map(Resource::Param).collect(),
                ty: ty.clone(),
                value: is_accessed.then(|| receive_value(func, params[0], ty)),
            });
        }
        // A loop's body returns each value where it returned the handle.
        let mut scope: Vec<_> = func.block_nodes(func.body()).collect();
        let is_body = plan.is_loop && job.returns;
        if is_body {
            for &index in plan.variables.iter().flat_map(|passed| &passed.params) {
                func.set_operand(func.ret(), index, func.param(index));
            }
        } else {
            scope.push(func.ret());
        }
        let facts = &self.atlas.resources[job.original];
        LiftWalk::run(self, module, (job.func, facts), &scope, &mut variables)?;

        let func = &mut module[job.func];
        let ret = func.ret();
        for (passed, variable) in plan.variables.iter().zip(variables) {
            let value = match variable.value {
                Some(value) if job.returns => value,
                _ => continue,
            };
            if is_body {
                let value = conform(func, value, &passed.ty, ret);
                func.set_operand(ret, passed.params[0], value);
                let output = &mut func.outputs_mut()[passed.params[0]];
                (output.ty, output.attrs) = (passed.ty.clone(), Attrs::default());
            } else if passed.is_written {
                let value = conform(func, value, &passed.ty, ret);
                func.push_output("", value);
            }
        }
        if is_body {
            func.retain_outputs(|index| plan.kept_params[index]);
        }
        func.retain_params(|index| plan.kept_params[index]);
        edit::forget_input_shapes(func);
        Ok(())
    }
}

/// Makes a parameter take a variable's value in place of its handle.
pub fn receive_value(func: &mut Function, index: usize, ty: &Type) -> ValueId {
    let (param, value) = (func.params()[index], func.param(index));
    func.set_type(value, ty.clone());
    func[param].attrs.retain(|key| !key.starts_with('_'));
    value
}

impl LiftWalk<'_, '_> {
    pub(super) fn visit_call(
        &mut self,
        node: NodeId,
        call: &Call,
        passed: &[Option<usize>],
    ) -> Result<()> {
        let first = call.callees[0].operands.start;
        let (plan, variables) = self.plan(call, &passed[first..]);
        let callees = self.lifter.callees(self.module, call, &plan)?;
        for (callee, id) in call.callees.iter().zip(callees) {
            let name = self.module[id].name().clone();
            callee.retarget(self.func(), node, &name);
        }

        let results = self.func().results(node).to_vec();
        let mut kept: Vec<_> = results.iter().map(|&it| self.variable_of(it).is_none()).collect();
        let mut carriers = Vec::new();
        for (passed, &variable) in plan.variables.iter().zip(&variables) {
            let position = passed.params[0];
            if passed.is_accessed {
                let value = self.carried(variable, node);
                self.func().set_operand(node, first + position, value);
            }
            let result = if plan.is_loop && passed.is_accessed {
                kept[position] = true;
                self.func().set_type(results[position], passed.ty.clone());
                results[position]
            } else if passed.is_written {
                kept.push(true);
                self.func().push_result(node, passed.ty.clone())
            } else {
                continue;
            };
            carriers.push(result);
            if passed.is_written {
                self.variables[variable].value = Some(result);
            }
        }
        let func = self.func();
        update_output_shapes(func, node, plan.is_loop, &carriers, &kept);
        func.retain_operands(node, |index| index < first || plan.kept_params[index - first]);
        func.retain_results(node, |index| kept[index]);
        edit::refresh_attrs(func, node);
        Ok(())
    }

    /// The plan for a call that passes `arguments`, and the variable behind each of its entries.
    fn plan(&self, call: &Call, arguments: &[Option<usize>]) -> (Rc<LiftPlan>, Vec<usize>) {
        let mut by_variable = IndexMap::default();
        for (param, &variable) in arguments.iter().enumerate() {
            let Some(variable) = variable else { continue };
            let passed = by_variable.entry(variable).or_insert_with(|| Passed {
                params: Vec::new(),
                ty: self.variables[variable].ty.clone(),
                is_accessed: false,
                is_written: false,
            });
            let usage = self.lifter.usage(call, call.callees[0].operands.start + param);
            passed.params.push(param);
            passed.is_accessed |= usage.is_accessed();
            passed.is_written |= usage.written;
        }
        let mut kept_params: Vec<_> = arguments.iter().map(Option::is_none).collect();
        for passed in by_variable.values() {
            kept_params[passed.params[0]] = passed.is_accessed;
        }
        let (indices, variables) = by_variable.into_iter().unzip();
        let callees = call.callees.iter().map(|callee| callee.func).collect();
        let is_loop = call.kind == CallKind::Loop;
        (Rc::new(LiftPlan { callees, is_loop, variables, kept_params }), indices)
    }
}

/// Keeps `output_shapes` true of the results that are `kept`, of which `carriers` are new.
fn update_output_shapes(
    func: &mut Function,
    node: NodeId,
    is_loop: bool,
    carriers: &[ValueId],
    kept: &[bool],
) {
    let stated = func[node].attrs.get("output_shapes").and_then(Attr::as_shapes);
    let stated = stated.unwrap_or_default();
    // A loop that states no shapes is taken to keep those of its operands.
    let may_grow = || is_loop && carriers.iter().any(|&it| !func.ty(it).shape.is_static());
    if stated.is_empty() && !may_grow() {
        return;
    }
    let mut shapes: Vec<_> = func.results(node).iter().map(|&it| &func.ty(it).shape).collect();
    for (shape, stated) in shapes.iter_mut().zip(&stated) {
        *shape = stated;
    }
    for &carrier in carriers {
        shapes[func.port_index(carrier).unwrap_or_default()] = &func.ty(carrier).shape;
    }
    let shapes = shapes.into_iter().zip(kept).filter_map(|(shape, &kept)| kept.then_some(shape));
    let shapes = Attr::shapes(shapes);
    func[node].attrs.set("output_shapes", shapes);
}
