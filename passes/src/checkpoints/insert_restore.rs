//! Makes the `restore_op` initializer load variables from the checkpoint that a new argument names.
//!
//! The variables and their keys are those that `insert-save-op` saves. The old assignments stay: the
//! new ones come last, and so win. Each handle is named after its variable. The argument goes before
//! any bound ones, and an initializer that has it already is left alone.

use graphfrost_base::Result;
use graphfrost_ir::{Builder, Module, Naming, Node, signature};

use super::{FILE_PREFIX, Saved, add_prefix, find_prefix};
use crate::{Bodies, Changed, Context, Pass};

pub const PASS: Pass = Pass {
    name: "insert-restore-op",
    tensorflow_name: Some("quant-insert-restore-op"),
    summary: "Make the initializer load from a checkpoint the variables that it sets to constants",
    takes: Bodies::Sequences,
    options: &[],
    apply: |module, _, context| run(module, context),
};

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let Some(saved) = Saved::find(module, context)? else { return Ok(Changed::No) };
    let func = &mut module[saved.initializer];
    if find_prefix(func).is_some() {
        return Ok(Changed::No);
    }
    let end = func.end();
    let [keys, slices] = saved.add_keys(&mut Builder::new(func, end, Node::default()))?;
    // A `tf.entry_function` that names no input stays so.
    let names_inputs = func.params().iter().any(|&param| !func[param].name.is_empty());
    let name = if func.has_entry_names() && !names_inputs { "" } else { FILE_PREFIX };
    let prefix = add_prefix(func, name);

    let handles = Vec::from_iter(saved.handles.values().map(|&node| func.result(node, 0)));
    let types = Vec::from_iter(handles.iter().map(|&it| func.ty(it).stored().unwrap_or_default()));
    let node = Node::new("RestoreV2").named("restore", Naming::Suggested);
    let restore = func.add_node(end, node, &[func.result(prefix, 0), keys, slices], types);
    signature::derive_attrs(func, restore);
    for (index, (key, &node)) in saved.handles.iter().enumerate() {
        (func[node].name, func[node].naming) = (key.clone(), Naming::Suggested);
        let (write, value) = (Node::new("AssignVariableOp"), func.result(restore, index));
        Builder::new(func, end, Node::default()).add(write, &[handles[index], value]);
    }
    Ok(Changed::Yes)
}
