//! The step behind `freeze --mutable promote`: the state passes in order, from graphs to graphs.

use graphfrost_base::{Error, ErrorKind, HashMap, HashSet, IndexSet, Result, err};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{FuncId, Module, NodeId, Type, calls, key};

use super::promote_resources::{self, Initialized, State};
use super::{convert_refs, decompose, lifting, loops, sequence, unsequence};
use crate::analysis::buffers::Buffers;
use crate::analysis::resources::{Resource, Resources};
use crate::graph::{inline, prune, separate_draws};
use crate::variables::promote_var_handles;
use crate::{Changed, Context};

/// A variable whose value now goes in and out of the entry function.
#[derive(Clone, Debug)]
pub struct Promoted {
    pub variable: VariableId,
    /// The parameter that takes its value.
    pub param: NodeId,
    /// The index of the output that is its new value.
    pub output: usize,
}

/// Leaves a module of graphs with no variable in it. `entry`, which nothing calls, gains a
/// parameter and an output for each variable whose starting value matters; the caller must have
/// that value. A refusal leaves the module half edited.
pub fn promote(module: &mut Module, entry: FuncId, context: &mut Context) -> Result<Vec<Promoted>> {
    run_passes(module, entry, context).map_err(suggest_keep)
}

fn run_passes(module: &mut Module, entry: FuncId, context: &mut Context) -> Result<Vec<Promoted>> {
    Buffers::of(module).check_empty(module)?;
    context.run_all(&[separate_draws::PASS], module)?;
    let mut promoted = Vec::new();
    context.run(convert_refs::PASS.name, module, |module, _| convert_refs::run(module))?;
    context.run(promote_var_handles::PASS.name, module, |module, _| {
        let opened_below = opened_below(module, entry);
        promote_var_handles::run(module, &|variable| opened_below.contains(variable))
    })?;
    let (mut stateful, mut has_loops) = (type_handles(module)?, false);
    stateful.insert(entry);
    context.run(sequence::PASS.name, module, |module, _| {
        for &id in &stateful {
            has_loops |= loops::enclose(module, id)?;
            // Colocation is by name, with variables that go and nodes that move into functions.
            for node in module[id].nodes().collect::<Vec<_>>() {
                module[id][node].attrs.remove("_class");
            }
        }
        sequence::run(module, &Vec::from_iter(stateful))
    })?;
    context.run(decompose::PASS.name, module, |module, _| {
        Ok(decompose::decompose(module).changed.into())
    })?;
    context.run(promote_resources::PASS.name, module, |module, _| {
        lifting::remove_temporaries(module)?;
        let states = promote_resources::promote(module, entry, Initialized::Vouched)?;
        promoted = carry(module, entry, states);
        Ok(Changed::Yes)
    })?;
    context.run(unsequence::PASS.name, module, |module, _| unsequence::run(module))?;
    if has_loops {
        context.run(inline::PASS.name, module, inline::run)?;
    }
    context.run(prune::PASS.name, module, |module, _| prune::run(module))?;
    check_no_variables(module, entry)?;
    Ok(promoted)
}

fn suggest_keep(error: Error) -> Error {
    match (error.kind(), error.advice()) {
        (ErrorKind::Refused, None) => {
            error.help("pass --mutable keep, which leaves variables as they are")
        }
        (ErrorKind::Refused, Some(advice)) if !advice.contains("--mutable") => {
            error.note("--mutable keep would leave the variables as they are")
        }
        _ => error,
    }
}

/// The named variables that functions other than `entry` open.
fn opened_below(module: &Module, entry: FuncId) -> HashSet<VariableId> {
    let others = module.functions().filter(|&(id, func)| id != entry && !func.public);
    let opened = others.flat_map(|(_, func)| variable::opened_in(func)).map(|(_, it)| it);
    opened.filter(|variable| !variable.is_anonymous()).collect()
}

/// Gives each handle to a variable its subtype, which a GraphDef states only where the variable is
/// opened. Returns the functions that have such handles.
fn type_handles(module: &mut Module) -> Result<IndexSet<FuncId>> {
    let resources = Resources::of(module)?;
    let arguments = resources.arguments(module);
    let mut types = HashMap::<Resource, Type>::default();
    for (id, func) in module.functions() {
        let promoted =
            func.params().iter().filter(|&&it| func[it].attrs.contains(key::RESOURCE_NAME));
        for node in promoted.copied().chain(func.nodes_where(variable::is_variable_op)) {
            let handle = func.result(node, 0);
            for target in resources[id].targets(handle) {
                for resource in arguments.resolve(module, id, target) {
                    types.entry(resource).or_insert_with(|| func.ty(handle).clone());
                }
            }
        }
    }
    let mut stateful = IndexSet::default();
    for id in module.function_ids() {
        for &value in &resources[id].values {
            let targets = resources[id].targets(value).iter();
            let resolved = targets.flat_map(|target| arguments.resolve(module, id, target));
            let stored = resolved.filter_map(|resource| types.get(&resource)?.stored());
            let Some(joined) = stored.reduce(|a, b| b.clone().with_shape(a.shape.join(&b.shape)))
            else {
                // Only a variable's handle is to have a subtype, and a `TensorArray`'s may.
                let ty = module[id].ty(value).clone();
                module[id].set_type(value, ty.with_subtypes(Vec::new()));
                continue;
            };
            module[id].set_type(value, Type::handle_to(joined));
            stateful.insert(id);
        }
    }
    Ok(stateful)
}

/// Leaves a parameter and an output for each variable that carries state, and neither for the rest.
fn carry(module: &mut Module, entry: FuncId, states: Vec<State>) -> Vec<Promoted> {
    let func = &mut module[entry];
    let added = states.iter().filter(|state| state.output.is_some()).count();
    let (own, returned) = (func.outputs().len() - added, func.returned().to_vec());
    func.retain_outputs(|index| index < own);
    let (mut promoted, mut spare) = (Vec::new(), HashSet::default());
    for State { variable, param, output, is_needed } in states {
        match (variable, param) {
            (Some(variable), Some(param)) if is_needed => {
                let last = output.map_or(func.result(param, 0), |index| returned[index]);
                let output = promote_resources::give_value(func, param, last);
                promoted.push(Promoted { variable, param, output });
            }
            _ => spare.extend(param),
        }
    }
    let params = func.params().to_vec();
    func.retain_params(|index| !spare.contains(&params[index]));
    promoted
}

fn check_no_variables(module: &Module, entry: FuncId) -> Result<()> {
    for id in calls::callees_first(module, [entry])? {
        let func = &module[id];
        if let Some((node, variable)) = variable::opened_in(func).next() {
            let error = err!(Refused, "cannot promote variable {variable}")
                .note(format!("{} opens it where no value can be passed in", func.describe(node)));
            return Err(func.blame(node, error));
        }
    }
    Ok(())
}
