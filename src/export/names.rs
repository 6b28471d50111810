//! The names of an exported file's inputs and outputs.

use graphfrost_base::HashSet;
use graphfrost_passes::freeze::Frozen;
use graphfrost_translate::{Interface, StateSlots};

/// Each takes its key, and state its variable's name. Inputs come first, and then the inputs of
/// state; so do outputs. A name that is taken gets a number, since formats have one space of names.
pub fn interface(frozen: &Frozen) -> Interface {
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
    let mut slots = Vec::new();
    for state in &frozen.state {
        slots.push(StateSlots { input: inputs.len(), next: state.next, first: state.initial });
        inputs.push((state.param, free(&state.variable)));
        outputs.push((state.next, free(&format!("{}/next", state.variable))));
    }
    Interface { inputs, outputs, state: slots }
}
