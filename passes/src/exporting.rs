//! The passes between freezing and translation into another format.

use graphfrost_base::Result;
use graphfrost_ir::{Function, Module, op};

use crate::graph::{
    inline, lower_entry, prune, raise_loops, strip_checks, tensor_arrays, unpin_calls,
};
use crate::optimize::{self, fold_constants};
use crate::pass::run_all;
use crate::state::sequence;
use crate::{Changed, Context, Options};

pub use crate::examples::advise_on_examples;

/// Leaves a frozen module with no checks, few calls, and no TensorFlow 1 control flow or arrays.
pub fn prepare(module: &mut Module, context: &mut Context) -> Result<()> {
    // A refusal must name nodes as --inputs and --outputs take them.
    lower_entry::take_final_names(module);
    run_all(&[strip_checks::PASS, raise_loops::PASS, unpin_calls::PASS], module, context)?;
    // A function that is called with two arrays has a copy for each once it is inlined.
    if inline::PASS.run(module, context)? == Changed::Yes {
        lower_entry::take_final_names(module);
    }
    run_all(&[prune::PASS, tensor_arrays::PASS], module, context)?;
    optimize::shrink(module, context)?;
    fold_constants::PASS.run_with(module, Options::one("approximate", true), context)?;
    let has_cond = |func: &Function| !func.nodes_where(op::is_switch).is_empty();
    let functions = module.functions().filter(|(_, func)| has_cond(func));
    let functions = Vec::from_iter(functions.map(|(id, _)| id));
    if !functions.is_empty() {
        let options = Options { functions: Some(&functions), ..Options::default() };
        sequence::PASS.run_with(module, options, context)?;
    }
    Ok(())
}
