//! The verifier. It holds every function to these invariants, on which the passes rely:
//!
//! - A node of a known op has as many operands and results as its attributes call for, and its
//!   operands have the dtypes that they call for.
//! - A call passes as many operands as its functions take, and has as many results as they give.
//! - A `Const` holds a sound tensor of its dtype.
//! - A `VarHandleOp` has exactly one subtype, and an assignment has its variable's dtype.
//! - A graph has no regions, and no cycle but through `NextIteration`.
//! - All inputs of a node are in one loop frame, each frame has one parent, and no result is in any.
//! - A sequence has no control edges, and defines each value before its uses and within their sight.
//! - In a SavedModel module, exported names are unique, exactly the exported functions are public and
//!   nothing calls them, and each bound input fits its symbol and follows the caller's arguments.

pub mod attributes;
mod frames;
mod node;
mod saved_model;
mod structure;

use graphfrost_base::{Error, Result};

use crate::{Function, Module};

/// Every fault of the module, in order.
pub fn faults(module: &Module) -> impl Iterator<Item = Error> {
    faults_with(module, frames::check)
}

/// Fails with the first fault.
pub fn check(module: &Module) -> Result<()> {
    faults(module).next().map_or(Ok(()), Err)
}

/// Like [`check`], but for loop frames. A graph with a broken loop can be read, printed and so mended.
pub fn check_form(module: &Module) -> Result<()> {
    faults_with(module, |_| Ok(())).next().map_or(Ok(()), Err)
}

fn faults_with(
    module: &Module,
    check_frames: fn(&Function) -> Result<()>,
) -> impl Iterator<Item = Error> {
    let in_functions = module.functions().flat_map(move |(_, func)| {
        let nodes = func.nodes().filter_map(move |id| {
            node::check(module, func, id).err().map(|error| func.blame(id, error))
        });
        structure::check(func).and_then(|()| check_frames(func)).err().into_iter().chain(nodes)
    });
    in_functions.chain(saved_model::faults(module))
}
