//! Finds the global tensors that nothing can write, and removes those that nothing uses.
//!
//! Takes a SavedModel module with either kind of body, and leaves any other alone. An exported
//! global stays mutable, since code outside may assign it.

use graphfrost_base::{HashSet, IndexSet, Result};
use graphfrost_ir::{Initial, Module, Name, Type};

use super::bound_inputs;
use crate::analysis::resources::{Resource, Resources};
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "optimize-global-tensors",
    tensorflow_name: Some("tf-saved-model-optimize-global-tensors"),
    summary: "Make the global tensors that nothing writes immutable, and remove unused ones",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    if !module.is_saved_model {
        return Ok(Changed::No);
    }
    let written = written_globals(module)?;
    let mut changed = false;
    for (symbol, global) in &mut module.globals {
        // An immutable global has a static shape, which its value can supply.
        let ty = if let Some(Initial::Tensor(value)) = &global.value {
            Type::of(value)
        } else {
            global.ty.clone()
        };
        if global.is_mutable
            && global.exported_names.is_empty()
            && !written.contains(symbol)
            && (ty.shape.is_static() || global.value.is_some())
        {
            (global.is_mutable, global.ty) = (false, ty);
            changed = true;
        }
    }

    let mut bound = IndexSet::default();
    for id in module.function_ids() {
        let mut unused = HashSet::default();
        for (index, symbol) in bound_inputs(&module[id]).collect::<Vec<_>>() {
            if module[id].is_unused(module[id].params()[index]) {
                unused.insert(index);
                continue;
            }
            if let Some(ty) =
                module.globals.get(&symbol).map(|global| Type::handle_to(global.ty.clone()))
            {
                let handle = module[id].param(index);
                module[id].set_type(handle, ty);
            }
            bound.insert(symbol);
        }
        module[id].retain_params(|index| !unused.contains(&index));
        changed |= !unused.is_empty();
    }
    let count = module.globals.len();
    module
        .globals
        .retain(|symbol, global| bound.contains(symbol) || !global.exported_names.is_empty());
    Ok((changed || module.globals.len() < count).into())
}

/// One writer in any function is enough.
fn written_globals(module: &Module) -> Result<HashSet<Name>> {
    let resources = Resources::of(module)?;
    let mut written = HashSet::default();
    for (id, func) in module.functions() {
        let is_read_only = resources[id].read_only();
        written.extend(
            bound_inputs(func)
                .filter(|&(index, _)| !is_read_only(&Resource::Param(index)))
                .map(|(_, symbol)| symbol),
        );
    }
    Ok(written)
}
