//! `--rename`: other keys for inputs and outputs, and the same names for their nodes.

use graphfrost_base::{Result, err, listing, quoted};
use graphfrost_ir::{Attr, Module, key, names};

use super::Input;

/// All renames happen at once, so two keys may trade places.
pub fn apply(
    module: &mut Module,
    inputs: &mut [Input],
    outputs: &mut [String],
    renames: &[(String, String)],
) -> Result<()> {
    check(&Vec::from_iter(inputs.iter().map(|input| &input.key).chain(&*outputs)), renames)?;
    let new_key = |key: &str| renames.iter().find(|(old, _)| old == key).map(|(_, new)| new);
    let id = module.graph_id();
    for input in inputs {
        let Some(new) = new_key(&input.key) else { continue };
        let param = &mut module[id][input.param];
        param.name = names::legal(new).into();
        param.attrs.set(key::INDEX_PATH, Attr::strings([new]));
        input.key.clone_from(new);
    }
    for (index, key) in outputs.iter_mut().enumerate() {
        let Some(new) = new_key(key) else { continue };
        let output = &mut module[id].outputs_mut()[index];
        output.name = names::legal(new).into();
        output.attrs.set(key::INDEX_PATH, Attr::strings([new]));
        key.clone_from(new);
    }
    Ok(())
}

fn check(keys: &[&String], renames: &[(String, String)]) -> Result<()> {
    for (index, (old, new)) in renames.iter().enumerate() {
        if !keys.contains(&old) {
            return Err(err!(Usage, "--rename names {}, which is no input or output", quoted(old))
                .help(format!("their keys are {}", listing(keys))));
        }
        let earlier = &renames[..index];
        if new.is_empty() || earlier.iter().any(|(other, _)| other == old) {
            return Err(err!(Usage, "--rename must give {} one new name", quoted(old)));
        }
        let stays = keys.contains(&new) && renames.iter().all(|(other, _)| other != new);
        if stays || earlier.iter().any(|(_, other)| other == new) {
            return Err(err!(
                Usage,
                "--rename gives {} the name {}, which is taken",
                quoted(old),
                quoted(new)
            )
            .help("choose a name that no other input or output has"));
        }
    }
    Ok(())
}
