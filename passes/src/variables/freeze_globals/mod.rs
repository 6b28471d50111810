//! Replaces each immutable global tensor by a constant.
//!
//! Takes a SavedModel module with either kind of body, and leaves any other alone.
//!
//! In a graph the *handle* becomes one `Const`, its path is retyped, and reads become `Identity`.
//! Swapping a read for a `Const` would take it out of its loop frame or its branch. In a sequence the
//! reads go, the handle leaves operands and signatures, and each function that read it gets one `Const`.
//! A function whose callers pass different things is copied for each.

mod plan;
mod rewrite;

use graphfrost_base::{IndexSet, Result, err, quoted};
use graphfrost_ir::{FuncId, Module, Table};

use super::bound_inputs;
use crate::analysis::resources::{Resource, Resources};
use crate::graph::separate_draws;
use crate::{Bodies, Changed, Context, Pass};

pub use rewrite::materialize;

pub const PASS: Pass = Pass {
    name: "freeze-global-tensors",
    tensorflow_name: Some("tf-saved-model-freeze-global-tensors"),
    summary: "Replace each immutable global tensor by a constant",
    takes: Bodies::Either,
    options: &[("allow-mutable-tensors", "keep mutable and unbound globals, instead of refusing")],
    apply: |module, options, context| run(module, options.flag("allow-mutable-tensors")?, context),
};

fn run(module: &mut Module, allow_mutable: bool, context: &mut Context) -> Result<Changed> {
    if !module.is_saved_model || module.globals.is_empty() {
        return Ok(Changed::No);
    }
    let resources = Resources::of(module)?;
    let bound: IndexSet<_> = module
        .functions()
        .flat_map(|(_, func)| bound_inputs(func))
        .map(|(_, symbol)| symbol)
        .collect();
    if !allow_mutable {
        for (symbol, global) in &module.globals {
            if global.is_mutable {
                return Err(mutable(module, &resources, symbol));
            }
            if !bound.contains(symbol) {
                let error = err!(
                    Refused,
                    "could not freeze all global tensors in the module: no function binds {}",
                    quoted(symbol)
                );
                return Err(error.help("run optimize-global-tensors first, which removes it, or set allow-mutable-tensors=true"));
            }
        }
    }
    let mut instances = plan::instances(module, &resources)?;
    // Where this pass makes no copy, TensorFlow makes one for each set of constant arguments.
    if separate_draws::PASS.run(module, context)? == Changed::Yes {
        instances = plan::instances(module, &Resources::of(module)?)?;
    }

    // The first instance of a function is the function itself, so all copies are made before any edit.
    let mut taken = Table::<FuncId, bool>::default();
    let copy = |&id: &FuncId| {
        if taken.insert(id) { id } else { module.clone_function(id, module[id].name().clone()) }
    };
    let homes: Vec<_> = instances.keys().map(|key| &key.func).map(copy).collect();
    let names: Vec<_> = homes.iter().map(|&id| module[id].name().clone()).collect();
    let globals = std::mem::take(&mut module.globals);
    for ((key, instance), &id) in instances.iter().zip(&homes) {
        rewrite::apply(&mut module[id], key, instance, &globals, &names);
    }
    let count = globals.len();
    module.globals = globals;
    module.globals.retain(|symbol, global| global.is_mutable || !bound.contains(symbol));
    Ok((module.globals.len() < count).into())
}

fn mutable(module: &Module, resources: &Resources, symbol: &str) -> graphfrost_base::Error {
    let error = err!(WrittenVariable, "global tensor {} is not immutable", quoted(symbol));
    let writer = module.functions().find_map(|(id, func)| {
        bound_inputs(func)
            .filter(|(_, bound)| bound == symbol)
            .find_map(|(index, _)| resources[id].writer(&Resource::Param(index)))
    });
    match writer {
        Some(site) => {
            let func = &module[site.func];
            func.blame(site.node, error.note(format!("written by {}", func.describe(site.node))))
                .help("set allow-mutable-tensors=true to keep it")
        }
        None => error.help(
            "run optimize-global-tensors first, or set allow-mutable-tensors=true to keep it",
        ),
    }
}
