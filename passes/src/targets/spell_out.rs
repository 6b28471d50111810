//! Writes out what a reader without TensorFlow's op table and decoder would get wrong: attributes
//! that were left at their defaults, and constants whose last element repeats.
//!
//! Takes either kind of body. A constant past the limit on folding stays as it is.

use graphfrost_base::limits;
use graphfrost_ir::{Attr, Module, Node, signature};
use graphfrost_proto::ops;

use crate::Changed;
use crate::registry::Pass;

pub const DEFAULTS: Pass = Pass {
    name: "spell-out-defaults",
    tensorflow_name: None,
    summary: "Write out the attributes that were left at their defaults",
    options: &[],
    run: |module, _, _| Ok(edit_nodes(module, add_defaults)),
};

pub const CONSTANTS: Pass = Pass {
    name: "spell-out-constants",
    tensorflow_name: None,
    summary: "Write out every element of each constant",
    options: &[],
    run: |module, _, _| Ok(edit_nodes(module, |node| add_repeats(node).is_some())),
};

fn edit_nodes(module: &mut Module, edit: fn(&mut Node) -> bool) -> Changed {
    let mut changed = false;
    for id in module.function_ids() {
        let func = &mut module[id];
        for node in func.nodes().collect::<Vec<_>>() {
            changed |= edit(&mut func[node]);
        }
    }
    changed.into()
}

fn add_defaults(node: &mut Node) -> bool {
    ops::builtin(&node.op).is_some_and(|def| signature::add_defaults(def, &mut node.attrs))
}

fn add_repeats(node: &mut Node) -> Option<()> {
    let tensor = node.attrs.get("value").filter(|_| node.op == "Const")?.to_tensor().ok()?;
    // What comes from a file is written in full already.
    (tensor.files().is_empty() && tensor.len() <= limits::FOLDED_ELEMENTS).then_some(())?;
    node.attrs.set("value", Attr::Tensor(tensor.spelled_out().ok()?));
    Some(())
}
