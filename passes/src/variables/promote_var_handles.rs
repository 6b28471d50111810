//! Turns each variable that a function opens with `VarHandleOp` into a resource argument.
//!
//! Handles to one variable share one argument. New arguments follow the old ones in order of first
//! appearance, and callers pass them down. Handles stay if they are in a region, are marked
//! `_is_initialized = false`, or are anonymous in a function that others call, where each call must
//! get a fresh variable.

use graphfrost_base::{HashMap, IndexMap, Result, err, quoted};
use graphfrost_ir::calls::{self, Call, CallKind, Callee};
use graphfrost_ir::frames::Frames;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{
    Attr, Builder, FuncId, Function, Module, Naming, Node, NodeId, Table, Type, ValueId, key,
};

use crate::analysis::callers::{CallSite, callers};
use crate::graph::separate_draws;
use crate::{Bodies, Changed, Context, Options, Pass, edit};

pub const PASS: Pass = Pass {
    name: "promote-var-handles-to-args",
    tensorflow_name: Some("tf-promote-var-handles-to-args"),
    summary: "Turn each variable that a function opens into a resource argument",
    takes: Bodies::Either,
    options: &[],
    apply: |module, options, context| run(module, &options, context),
};

/// The variables that a function is to take, each with the first handle to it and that handle's type.
type TakenVariables = IndexMap<VariableId, (Node, Type)>;

#[derive(Default)]
struct ArgumentPlan {
    /// Each with the index of its variable in `arguments`.
    handles: Vec<(NodeId, usize)>,
    arguments: TakenVariables,
    /// The calls that are to pass some of them down.
    calls: Vec<(NodeId, Call)>,
}

fn run(module: &mut Module, options: &Options, context: &mut Context) -> Result<Changed> {
    let (order, callers) = (calls::callees_first(module, module.function_ids())?, callers(module));
    let mut plans = Table::<FuncId, ArgumentPlan>::default();
    for &id in &order {
        plans[id] = plan(module, id, &plans, !callers[id].is_empty(), options)?;
    }

    let passes_down = order.iter().any(|&id| !plans[id].calls.is_empty());
    if passes_down && separate_draws::PASS.run(module, context)? == Changed::Yes {
        // That left no stream shared, so the second run gets past this point.
        return run(module, options, context);
    }

    for &id in &order {
        let handles = take_arguments(&mut module[id], &plans[id], !callers[id].is_empty());
        replace_handles(&mut module[id], &plans[id], &handles)?;
        for (node, call) in &plans[id].calls {
            pass_down(module, id, *node, call, &plans, &callers, &handles);
        }
    }
    Ok(order.iter().any(|&id| !plans[id].arguments.is_empty()).into())
}

fn plan(
    module: &Module,
    id: FuncId,
    plans: &Table<FuncId, ArgumentPlan>,
    is_called: bool,
    options: &Options,
) -> Result<ArgumentPlan> {
    let func = &module[id];
    let mut calls: HashMap<_, _> = calls::calls_in(module, func).into_iter().collect();
    let mut plan = ArgumentPlan::default();
    for node in func.nodes() {
        if func.op(node) == variable::HANDLE_OP && func.block_of(node) == func.body() {
            let variable = VariableId::opened_by(func, node);
            if func[node].attrs.bool("_is_initialized") != Some(false)
                && !(is_called && variable.is_anonymous())
                && options.wants(&variable)
            {
                let index = add_argument(
                    &mut plan.arguments,
                    &variable,
                    &func[node],
                    func.ty(func.result(node, 0)),
                )
                .map_err(|error| func.blame(node, error))?;
                plan.handles.push((node, index));
            }
        } else if let Some(call) = calls.remove(&node).filter(|call| {
            call.callees.iter().any(|callee| !plans[callee.func].arguments.is_empty())
        }) {
            for callee in &call.callees {
                for (variable, (handle, ty)) in &plans[callee.func].arguments {
                    if matches!(call.kind, CallKind::Capturing | CallKind::Opaque) {
                        let (name, caller) =
                            (quoted(module[callee.func].name()), func.describe(node));
                        let error = err!(
                            Refused,
                            "function {name} opens variable {variable} itself, and {caller} cannot pass it one more argument"
                        );
                        return Err(func.blame(node, error).help(
                            "create the variable outside the function, so that it is captured",
                        ));
                    }
                    add_argument(&mut plan.arguments, variable, handle, ty)
                        .map_err(|error| func.blame(node, error))?;
                }
            }
            plan.calls.push((node, call));
        }
    }
    Ok(plan)
}

/// Returns the variable's index.
fn add_argument(
    arguments: &mut TakenVariables,
    variable: &VariableId,
    handle: &Node,
    ty: &Type,
) -> Result<usize> {
    let entry = arguments.entry(variable.clone());
    let index = entry.index();
    let (_, known) = entry.or_insert_with(|| (handle.recast(variable::HANDLE_OP), ty.clone()));
    match (known.subtype(), ty.subtype()) {
        (Some(first), Some(other))
            if first.dtype != other.dtype || !first.shape.is_compatible_with(&other.shape) =>
        {
            Err(err!(
                Invalid,
                "the handles to variable {variable} disagree on its type: {first} and {other}"
            )
            .help("give different variables different shared_names"))
        }
        _ => Ok(index),
    }
}

pub(crate) fn push_argument(
    func: &mut Function,
    variable: &VariableId,
    (handle, ty): &(Node, Type),
) -> ValueId {
    let is_named = func.params().first().is_some_and(|&first| !func[first].name.is_empty())
        || func.outputs().iter().any(|output| !output.name.is_empty());
    let param = func.push_param(
        if handle.name.is_empty() && is_named { &variable.name } else { &handle.name }.clone(),
        ty.clone(),
    );
    func[param].location = handle.location.clone();
    variable.record_in(&mut func[param].attrs);
    if !handle.device.is_empty() {
        func[param].attrs.set(key::DEVICE, Attr::string(&handle.device));
    }
    edit::forget_input_shapes(func);
    func.result(param, 0)
}

/// Returns the value for each of the plan's arguments.
fn take_arguments(func: &mut Function, plan: &ArgumentPlan, is_called: bool) -> Vec<ValueId> {
    // Callers rely on a callee's having one new argument for each variable.
    let existing = func
        .params()
        .iter()
        .filter(|&&param| !is_called && func.ty(func.result(param, 0)).is_handle());
    let existing: HashMap<_, _> = existing
        .filter_map(|&param| {
            Some((VariableId::recorded_in(&func[param].attrs)?, func.result(param, 0)))
        })
        .collect();
    let take = |(variable, handle)| {
        existing.get(variable).copied().unwrap_or_else(|| push_argument(func, variable, handle))
    };
    plan.arguments.iter().map(take).collect()
}

/// An argument has no inputs, so something else must wait for whatever a handle waited for.
fn replace_handles(func: &mut Function, plan: &ArgumentPlan, arguments: &[ValueId]) -> Result<()> {
    let waits = |func: &Function, handle: NodeId| func.controls(handle).len() > 0;
    let is_framed = plan.handles.iter().any(|&(handle, _)| waits(func, handle))
        && edit::has_v1_control_flow(func);
    let frames = if is_framed { Frames::of(func)? } else { Frames::default() };
    let loops: Vec<_> =
        plan.handles.iter().map(|&(handle, _)| frames.entrances(func, handle)).collect();
    for (&(handle, variable), entrances) in plan.handles.iter().zip(loops) {
        if is_framed && waits(func, handle) {
            stand_in(func, handle, arguments[variable], &entrances);
        } else {
            func.replace_node_keeping_order(handle, &[arguments[variable]]);
        }
    }
    Ok(())
}

/// Makes a handle a copy of the argument that stays in the handle's branch and loops.
fn stand_in(func: &mut Function, handle: NodeId, mut argument: ValueId, entrances: &[NodeId]) {
    for &enter in entrances {
        let mut attrs = vec![("is_constant", Attr::bool(true))];
        for key in ["frame_name", "parallel_iterations"] {
            attrs.extend(func[enter].attrs.get(key).map(|attr| (key, attr.clone())));
        }
        let ty = func.ty(argument).clone();
        argument = Builder::before(func, handle).typed("Enter", &[argument], &attrs, ty);
    }
    func.make_op(handle, "Identity", &[argument]);
    func[handle].naming = Naming::Scaffold;
}

fn pass_down(
    module: &mut Module,
    id: FuncId,
    node: NodeId,
    call: &Call,
    plans: &Table<FuncId, ArgumentPlan>,
    callers: &Table<FuncId, Vec<CallSite>>,
    handles: &[ValueId],
) {
    let passed: TakenVariables =
        call.callees.iter().flat_map(|callee| plans[callee.func].arguments.clone()).collect();
    for callee in &call.callees {
        let (own, carries) =
            (&plans[callee.func].arguments, call.kind == CallKind::Loop && callee.returns);
        if carries || !own.keys().eq(passed.keys()) {
            let fitted = own_copy(module, id, node, callee, callers[callee.func].len() > 1);
            fit(&mut module[fitted], own, &passed, carries);
        }
    }
    let func = &mut module[id];
    for variable in passed.keys() {
        let index = plans[id].arguments.get_index_of(variable);
        let handle = handles[index.expect("a caller takes all that it passes down")];
        func.push_operand(node, handle);
        if call.kind == CallKind::Loop {
            let ty = func.ty(handle).clone();
            edit::edit_output_shapes(func, node, |shapes| shapes.push(ty.shape.clone()));
            func.push_result(node, ty);
        }
    }
    edit::refresh_attrs(func, node);
}

/// The callee, or a copy for this call alone if others depend on its signature.
fn own_copy(
    module: &mut Module,
    id: FuncId,
    node: NodeId,
    callee: &Callee,
    is_shared: bool,
) -> FuncId {
    if !is_shared && !module[callee.func].public {
        return callee.func;
    }
    let copy = module.clone_function(callee.func, module[callee.func].name().clone());
    let name = module[copy].name().clone();
    callee.retarget(&mut module[id], node, &name);
    copy
}

/// Gives a branch or a loop's function, whose last arguments are its `own`, all those that its
/// call passes. A loop's body also `carries` them to the next round.
fn fit(func: &mut Function, own: &TakenVariables, passed: &TakenVariables, carries: bool) {
    let old = func.params().len() - own.len()..func.params().len();
    for (variable, handle) in passed {
        let argument = push_argument(func, variable, handle);
        if let Some(index) = own.get_index_of(variable) {
            func.replace_all_uses(func.param(old.start + index), argument);
        }
        if carries {
            func.push_output("", argument);
        }
    }
    func.retain_params(|index| !old.contains(&index));
}
