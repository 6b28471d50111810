//! Lifts the reads and writes of variables out of device clusters and all that they call.
//!
//! Takes sequences, with compound updates decomposed. A cluster gets one read before it, if it
//! needs the incoming value, and one write after it. A variable that has another kind of user
//! there, or that may be another handle's too, stays and is reported.

mod calls;
mod survey;
mod temporaries;
mod walk;

use std::cell::OnceCell;

use graphfrost_base::{Error, HashSet, IndexMap, Result, err, quoted};
use graphfrost_ir::{
    Builder, FuncId, Function, Module, NodeId, Place, Table, Type, ValueId, key, variable,
};
use graphfrost_ops::through_identities;

use self::survey::Assigned;
use crate::analysis::regions;
use crate::analysis::resources::{Resource, Site};
use crate::graph::separate_draws;
use crate::{Bodies, Changed, Context, Pass};

pub(super) use self::calls::{Lifter, receive_value};
pub(super) use self::survey::{Atlas, Usage};
pub(super) use self::temporaries::remove_temporaries;
pub(super) use self::walk::Variable;

pub const PASS: Pass = Pass {
    name: "resource-op-lifting",
    tensorflow_name: Some("tf-resource-op-lifting"),
    summary: "Move reads and writes of variables out of device clusters",
    takes: Bodies::Sequences,
    options: &[],
    apply: |module, _, context| super::atomically(module, |module| from_clusters(module, context)),
};

pub const MAIN_PASS: Pass = Pass {
    name: "resource-op-lifting-for-main-function",
    tensorflow_name: Some("tf-resource-op-lifting-for-main-function"),
    summary: "Move reads and writes of variables out of the calls and control flow in main",
    takes: Bodies::Sequences,
    options: &[],
    apply: |module, _, context| super::atomically(module, |module| from_main(module, context)),
};

fn from_clusters(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let (mut changed, mut done) = (separate_draws::PASS.run(module, context)?, HashSet::default());
    // A cluster that lifting has edited, within another or in a callee, waits for a new atlas.
    loop {
        let (atlas, known) = (Atlas::of(module)?, done.len());
        let mut lifter = Lifter::new(module, &atlas);
        for &id in atlas.resources.callees_first.iter().rev() {
            let (mut waiting, assigned) = (Table::<NodeId, bool>::default(), OnceCell::new());
            for node in module[id].nodes_where(|op| op == "tf_device.cluster") {
                if !lifter.edited[id] && !waiting[node] && done.insert(Site { func: id, node }) {
                    for inner in regions::contents(&module[id], node) {
                        waiting[inner] = true;
                    }
                    let assigned = assigned.get_or_init(|| atlas.assigned_first(&module[id], id));
                    changed |= hoist(module, (id, node), (&atlas, assigned), &mut lifter, context)?;
                }
            }
        }
        if done.len() == known {
            return Ok(changed);
        }
    }
}

fn from_main(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let Some(id) = super::main_function(module) else { return Ok(Changed::No) };
    super::require_sequence(&module[id])?;
    let mut changed = separate_draws::PASS.run(module, context)?;
    let atlas = Atlas::of(module)?;
    let mut lifter = Lifter::new(module, &atlas);
    let assigned = atlas.assigned_first(&module[id], id);
    for node in module[id].block_nodes(module[id].body()).collect::<Vec<_>>() {
        if atlas.resources[id].calls.contains_key(&node) || !module[id].regions(node).is_empty() {
            changed |= hoist(module, (id, node), (&atlas, &assigned), &mut lifter, context)?;
        }
    }
    Ok(changed)
}

/// Replaces the accesses within one node by reads before it and writes after it.
fn hoist(
    module: &mut Module,
    (id, node): (FuncId, NodeId),
    (atlas, assigned): (&Atlas, &Assigned),
    lifter: &mut Lifter,
    context: &mut Context,
) -> Result<Changed> {
    let hoisted = choose(module, (id, node), (atlas, assigned), context)?;
    if hoisted.is_empty() {
        return Ok(Changed::No);
    }
    let func = &mut module[id];
    for result in func.results(node).to_vec() {
        let target = atlas.resources[id].targets(result).first();
        if let Some(&(handle, _)) = target.and_then(|resource| hoisted.get(resource)) {
            func.replace_all_uses(result, handle);
        }
    }
    let (mut reads, mut variables) = (Vec::new(), Vec::new());
    for (resource, (handle, ty)) in &hoisted {
        let value =
            Builder::before(func, node).typed("ReadVariableOp", &[*handle], &[], ty.clone());
        reads.push(value);
        let resources = vec![resource.clone()];
        variables.push(Variable { resources, ty: ty.clone(), value: Some(value) });
    }
    lifter.lift(module, id, &[node], &mut variables)?;

    let func = &mut module[id];
    let mut builder = Builder::new(func, Place::After(node), func[node].clone());
    for ((variable, &read), &(handle, _)) in variables.iter().zip(&reads).zip(hoisted.values()) {
        if let Some(value) = variable.value.filter(|&value| value != read) {
            builder.node("AssignVariableOp", &[handle, value], &[]);
        }
    }
    for read in reads {
        if func.uses(read).is_empty() {
            func.remove_node(func.producer(read));
        }
    }
    Ok(Changed::Yes)
}

/// The variables that can be lifted out of a node, each with a handle from outside and its type.
fn choose(
    module: &Module,
    (id, node): (FuncId, NodeId),
    (atlas, assigned): (&Atlas, &Assigned),
    context: &mut Context,
) -> Result<IndexMap<Resource, (ValueId, Type)>> {
    let (func, facts) = (&module[id], &atlas.resources[id]);
    let inner = regions::contents(func, node);
    let survey = atlas.survey(module, id, inner.iter().copied().chain([node]));
    let entangled = atlas.entangled(id, &survey);
    let mut chosen = IndexMap::default();
    let outer = func.operands(node).iter().copied().chain(regions::captures(func, node));
    for handle in outer.filter(|&value| func.ty(value).is_handle()) {
        for resource in facts.targets(handle) {
            let usage = &survey[resource];
            let ty = func.ty(handle).stored();
            if !usage.is_accessed() && ty.is_none() {
                continue;
            }
            let unanswered = || {
                let asked = usage.asked?;
                if is_initialized(func, handle, facts.targets(handle), assigned) {
                    None
                } else {
                    Some(asked)
                }
            };
            let why = match (usage.other_user.or_else(unanswered), &usage.fault, ty) {
                (Some(user), ..) => format!("{} uses it", module[user.func].describe(user.node)),
                (_, Some(fault), _) => return Err(fault.clone()),
                _ if entangled.contains(resource) || facts.mixed.contains(resource) => {
                    "another handle may lead to it too".to_owned()
                }
                _ if is_marked_initialized(func, handle) == Some(false) => {
                    "it is marked as uninitialized".to_owned()
                }
                (.., None) => "its handle has no subtype".to_owned(),
                (.., Some(ty)) => {
                    chosen.entry(resource.clone()).or_insert((handle, ty));
                    continue;
                }
            };
            let (variable, what) = (super::describe(func, resource), func.describe(node));
            let name = quoted(func.name());
            context.warn(format!("{variable} was not lifted out of {what} in {name}: {why}"));
        }
    }
    // A callee may also hand out a variable that it opened itself.
    let given = inner.iter().chain([&node]).filter(|&it| facts.calls.contains_key(it));
    let given = given.flat_map(|&call| func.results(call)).flat_map(|&it| facts.targets(it));
    let mut faults = given.filter(|it| matches!(it, Resource::Variable(_))).map(|it| &survey[it]);
    faults.find_map(|usage| usage.fault.clone()).map_or(Ok(chosen), Err)
}

/// What the `VarHandleOp` behind a handle says of its variable.
pub(super) fn is_marked_initialized(func: &Function, handle: ValueId) -> Option<bool> {
    let source = &func[func.producer(through_identities(func, handle))];
    if source.op == variable::HANDLE_OP { source.attrs.bool("_is_initialized") } else { None }
}

/// Whether a variable is known to hold a value wherever the function asks.
pub(super) fn is_initialized(
    func: &Function,
    handle: ValueId,
    names: &[Resource],
    assigned: &Assigned,
) -> bool {
    is_marked_initialized(func, handle) == Some(true)
        || func[func.producer(through_identities(func, handle))].attrs.contains(key::BOUND_INPUT)
        || names.iter().all(|name| assigned.get(name) == Some(&func.body()))
}

/// The error for a variable that must be lifted, but has a user in the way.
pub(super) fn refuse_user(module: &Module, variable: &str, Site { func, node }: Site) -> Error {
    let func = &module[func];
    let error = err!(Refused, "cannot promote {variable}: {} uses it", func.describe(node))
        .note("promotion expects users to be 'tf.ReadVariableOp' or 'tf.AssignVariableOp'");
    func.blame(node, error)
}
