//! Binds each argument that stands for a variable to a mutable global tensor with its saved value.
//!
//! Takes the exported functions of a SavedModel module, after `promote-var-handles-to-args`.
//! Arguments for one variable share one global.

use graphfrost_base::{IndexMap, Result};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{Attr, GlobalTensor, Initial, Module, Name, Type, key};

use crate::Step;

pub const STEP: Step = Step {
    name: "bind-global-tensors",
    summary: "Give each argument that stands for a variable its value from the checkpoint",
};

/// Gives a variable's symbol and value. It may add the function that computes the value.
pub type Lookup<'a> = &'a mut dyn FnMut(&mut Module, &VariableId) -> Result<(Name, Initial)>;

pub fn bind(module: &mut Module, lookup: Lookup) -> Result<()> {
    // The index of each variable's global.
    let mut bound = IndexMap::<VariableId, usize>::default();
    let exported: Vec<_> =
        module.functions().filter(|(_, func)| func.is_exported()).map(|(id, _)| id).collect();
    for id in exported {
        for param in module[id].params().to_vec() {
            let (attrs, handle) = (&module[id][param].attrs, module[id].result(param, 0));
            let is_unbound = module[id].ty(handle).is_handle() && !attrs.contains(key::BOUND_INPUT);
            if !is_unbound {
                continue;
            }
            let Some(variable) = VariableId::recorded_in(attrs) else { continue };
            let index = match bound.get(&variable) {
                Some(&index) => index,
                None => {
                    let ty = module[id].ty(handle).stored().unwrap_or_default();
                    let (wanted, value) = lookup(module, &variable)?;
                    bound.insert(variable, module.globals.len());
                    add_global(module, wanted, ty, value)
                }
            };
            let (symbol, global) = module.globals.get_index(index).expect("none is removed");
            let (symbol, ty) = (Attr::func(symbol), Type::handle_to(global.ty.clone()));
            module[id].set_type(handle, ty);
            module[id][param].attrs.set(key::BOUND_INPUT, symbol);
        }
    }
    Ok(())
}

fn add_global(module: &mut Module, wanted: Name, ty: Type, value: Initial) -> usize {
    let symbol = module.free_symbol(wanted);
    let global =
        GlobalTensor { ty, value: Some(value), is_mutable: true, exported_names: Vec::new() };
    module.globals.insert_full(symbol, global).0
}
