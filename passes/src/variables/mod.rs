//! The passes that take a variable, step by step, from a node to a constant.

pub mod bind_globals;
pub mod drop_idle_reads;
pub mod drop_unseen_writes;
pub mod freeze_globals;
pub mod optimize_globals;
pub mod promote_var_handles;
pub mod readonly_references;
pub mod unstack_handles;

use graphfrost_ir::{Function, Name, key};

/// The index of each parameter that is bound to a global tensor or an asset, with its symbol.
fn bound_inputs(func: &Function) -> impl Iterator<Item = (usize, Name)> {
    func.params().iter().enumerate().filter_map(|(index, &param)| {
        Some((index, func[param].attrs.func(key::BOUND_INPUT)?.into()))
    })
}
