//! The names of an exported file's inputs and outputs.

use graphfrost_base::{HashMap, HashSet, IndexSet, Result, err, listing, quoted};
use graphfrost_ir::{FuncId, Module, NodeId};
use graphfrost_ops::{Trait, having};
use graphfrost_passes::analysis::resources::Opened;
use graphfrost_passes::freeze::Frozen;
use graphfrost_translate::{Interface, StateForm, StateSlots};

use super::{ExportOptions, GraphFormat};

/// Each takes its key, and state its variable's name. Inputs come first, and then the inputs of
/// state; so do outputs. A name that is taken gets a number, since formats have one space of names.
pub fn interface(
    frozen: &mut Frozen,
    format: GraphFormat,
    options: &ExportOptions,
) -> Result<Interface> {
    let (images, state_form) = (&options.channels_first, options.state_form(format));
    // StableHLO has no names, so its order must be the report's.
    let is_sorted = format == GraphFormat::StableHlo;
    if is_sorted {
        frozen.inputs.sort_by(|x, y| x.key.cmp(&y.key));
    }
    let mut taken = HashSet::default();
    let mut free = |wanted: &str| {
        let wanted = if wanted.is_empty() { "unnamed" } else { wanted };
        let numbered = (1..).map(|number| format!("{wanted}_{number}"));
        let mut names = [wanted.to_owned()].into_iter().chain(numbered);
        names.find(|name| taken.insert(name.clone())).expect("the numbers do not end")
    };
    let mut inputs =
        Vec::from_iter(frozen.inputs.iter().map(|input| (input.param, free(&input.key))));
    let mut outputs = Vec::from_iter(frozen.outputs.iter().map(|key| free(key)).enumerate());
    if is_sorted {
        outputs.sort_by_key(|&(index, _)| &frozen.outputs[index]);
    }
    let input_keys =
        frozen.inputs.iter().map(|input| &input.key).zip(inputs.iter().map(|(_, name)| name));
    let named = Vec::from_iter(
        input_keys.chain(outputs.iter().map(|(index, name)| (&frozen.outputs[*index], name))),
    );
    if let Some(unknown) = images.iter().find(|&key| named.iter().all(|(known, _)| *known != key)) {
        return Err(err!(
            Usage,
            "--channels-first names {}, which is no input or output",
            quoted(unknown)
        )
        .help(format!("they are {}", listing(named.iter().map(|(key, _)| key)))));
    }
    let turned = named.into_iter().filter(|(key, _)| images.contains(key));
    let channels_first = turned.map(|(_, name)| name.clone()).collect();

    let mut slots = Vec::new();
    for state in &frozen.state {
        let variable = state.variable.to_string();
        slots.push(StateSlots {
            variable,
            input: inputs.len(),
            next: state.next,
            first: state.initial,
        });
        inputs.push((state.param, free(&state.variable)));
        outputs.push((state.next, free(&format!("{}/next", state.variable))));
    }
    if state_form == StateForm::Input {
        outputs.extend(
            frozen.state.iter().map(|it| (it.initial, free(&format!("{}/initial", it.variable)))),
        );
    }
    Ok(Interface {
        inputs,
        outputs,
        state: slots,
        state_form,
        channels_first,
        tables: tables(&frozen.module),
    })
}

fn tables(module: &Module) -> HashMap<(FuncId, NodeId), usize> {
    let (mut numbers, mut seen) = (HashMap::default(), IndexSet::default());
    for (id, func) in module.functions() {
        for node in func.nodes_where(having(Trait::MakesTable)) {
            numbers.extend(Opened::by(func, node).map(|it| ((id, node), seen.insert_full(it).0)));
        }
    }
    numbers
}
