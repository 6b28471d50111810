//! The step behind `freeze --mutable promote`: the state passes in order, from graphs to graphs.

use graphfrost_base::{Error, ErrorKind, HashMap, HashSet, IndexSet, Result, err};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{FuncId, Module, NodeId, Type, calls, key};

use super::{convert_refs, decompose, lifting, loops, promote_resources, sequence, unsequence};
use crate::analysis::buffers::Buffers;
use crate::analysis::resources::{Resource, Resources};
use crate::findings::Promotion;
use crate::graph::{inline, prune, raise_loops, separate_draws};
use crate::variables::promote_var_handles;
use crate::{Context, Options, Step};

pub const ENCLOSE_LOOPS: Step = Step {
    name: "enclose-loops",
    summary: "Put each TensorFlow 1 loop into a function, so that the rest can be put in sequence",
};

pub const REMOVE_TEMPORARIES: Step = Step {
    name: "remove-temporaries",
    summary: "Turn the variables that last for one call into plain values",
};

pub const CARRY_STATE: Step = Step {
    name: "carry-state",
    summary: "Leave an input and an output for each variable that carries state between calls",
};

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
/// that value. It gains them too for each of the `carried` that it touches. A refusal leaves the
/// module half edited.
pub fn promote(
    module: &mut Module,
    entry: FuncId,
    carried: &IndexSet<VariableId>,
    context: &mut Context,
) -> Result<Vec<Promoted>> {
    run_passes(module, entry, carried, context).map_err(suggest_keep)
}

fn run_passes(
    module: &mut Module,
    entry: FuncId,
    carried: &IndexSet<VariableId>,
    context: &mut Context,
) -> Result<Vec<Promoted>> {
    Buffers::of(module).check_empty(module)?;
    separate_draws::PASS.run(module, context)?;
    convert_refs::PASS.run(module, context)?;
    let opened_below = opened_below(module, entry);
    let options = Options { variables: Some(&opened_below), ..Options::default() };
    promote_var_handles::PASS.run_with(module, options, context)?;

    let mut stateful = type_handles(module)?;
    if stateful.iter().any(|&id| loops::takes_variable(&module[id])) {
        raise_loops::PASS.run(module, context)?;
        stateful = type_handles(module)?;
    }
    stateful.insert(entry);
    let stateful = Vec::from_iter(stateful);
    let has_loops =
        ENCLOSE_LOOPS.run(module, context, |module, _| enclose_loops(module, &stateful))?;
    let options = Options { functions: Some(&stateful), ..Options::default() };
    sequence::PASS.run_with(module, options, context)?;

    // The warnings of `decompose` do not apply: promoted state needs no lock, and what the pass
    // leaves is refused next.
    let warnings = context.warnings.len();
    decompose::PASS.run(module, context)?;
    context.warnings.truncate(warnings);

    REMOVE_TEMPORARIES.run(module, context, |module, _| lifting::remove_temporaries(module))?;
    let options = Options {
        functions: Some(&[entry]),
        are_initialized: true,
        carried: Some(carried),
        ..Options::default()
    };
    promote_resources::PASS.run_with(module, options, context)?;
    let promotions = std::mem::take(&mut context.findings.promotions);
    let promoted =
        CARRY_STATE.run(module, context, |module, _| Ok(carry(module, entry, promotions)))?;

    unsequence::PASS.run(module, context)?;
    if has_loops {
        inline::PASS.run(module, context)?;
    }
    prune::PASS.run(module, context)?;
    check_no_variables(module, entry)?;
    Ok(promoted)
}

/// Says whether there was a loop.
fn enclose_loops(module: &mut Module, functions: &[FuncId]) -> Result<bool> {
    let mut has_loops = false;
    for &id in functions {
        has_loops |= loops::enclose(module, id)?;
        // Colocation is by name, with variables that go and nodes that move into functions.
        for node in module[id].nodes().collect::<Vec<_>>() {
            module[id][node].attrs.remove("_class");
        }
    }
    Ok(has_loops)
}

fn suggest_keep(error: Error) -> Error {
    match (error.kind(), error.advice()) {
        (ErrorKind::Refused, None) => {
            error.help("freeze with --mutable keep, which leaves variables as they are")
        }
        (ErrorKind::Refused, Some(advice)) if !advice.contains("--mutable") => {
            error.note("freezing with --mutable keep would leave the variables as they are")
        }
        _ => error,
    }
}

/// The named variables that functions other than `entry` open.
fn opened_below(module: &Module, entry: FuncId) -> IndexSet<VariableId> {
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
fn carry(module: &mut Module, entry: FuncId, promotions: Vec<Promotion>) -> Vec<Promoted> {
    let func = &mut module[entry];
    let added = promotions.iter().filter(|it| it.output.is_some()).count();
    let (own, returned) = (func.outputs().len() - added, func.returned().to_vec());
    func.retain_outputs(|index| index < own);
    let (mut promoted, mut spare) = (Vec::new(), HashSet::default());
    for Promotion { variable, param, output, is_needed } in promotions {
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
