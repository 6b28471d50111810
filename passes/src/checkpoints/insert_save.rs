//! Adds the function `tf_quant__save`, which writes variables to the checkpoint that its argument names.
//!
//! The variables are those to which the `restore_op` initializer directly assigns a constant, each
//! once, under its `shared_name`. Others get a warning. Without any, nothing changes. Refuses two
//! variables with one name, and a module that has the function already.

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::{BodyKind, Builder, Function, Module, Naming, Node};

use super::{SAVE_FUNCTION, Saved, prefix_type};
use crate::{Bodies, Changed, Context, Pass};

pub const PASS: Pass = Pass {
    name: "insert-save-op",
    tensorflow_name: Some("quant-insert-save-op"),
    summary: "Add a function that saves the variables which the initializer sets to constants",
    takes: Bodies::Sequences,
    options: &[],
    apply: |module, _, context| run(module, context),
};

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let Some(saved) = Saved::find(module, context)? else { return Ok(Changed::No) };
    let initializer = &module[saved.initializer];
    if module.has_symbol(SAVE_FUNCTION) {
        let holder = module.find(SAVE_FUNCTION).map(|id| &module[id]);
        let holder = holder.filter(|func| func.is_from_text()).unwrap_or(initializer);
        let error = err!(Refused, "redefinition of symbol named {}", quoted(SAVE_FUNCTION))
            .help("the pass has run already: remove that function to run it again");
        return Err(holder.blame(holder.ret(), error));
    }

    let mut func = Function::new(SAVE_FUNCTION, BodyKind::Sequence);
    func.push_param("file_prefix", prefix_type());
    let (prefix, end) = (func.param(0), func.end());
    let mut builder = Builder::new(&mut func, end, Node::default());
    let mut values = Vec::new();
    for &original in saved.handles.values() {
        let copy = builder.add(initializer[original].clone(), &[]);
        let handle = builder.func.result(copy, 0);
        builder.func.set_type(handle, initializer.ty(initializer.result(original, 0)).clone());
        values.push(builder.read(handle, None));
    }
    let operands = [&[prefix][..], &saved.add_keys(&mut builder)?, &values].concat();
    builder.add(Node::new("SaveV2").named("tf_quant__save_save_v2", Naming::Suggested), &operands);
    module.add_function(func);
    Ok(Changed::Yes)
}
