//! Writes out what a reader without TensorFlow's op table and decoder would get wrong: attributes
//! that were left at their defaults, and constants whose last element repeats.
//!
//! A constant past the limit on folding stays as it is.

use graphfrost_base::{Result, limits};
use graphfrost_ir::{Attr, Module, Node, signature};
use graphfrost_ops::{Attempt, Declined, OrDecline, decline_unless};
use graphfrost_proto::ops;

use crate::{Bodies, Changed, Pass};

pub const DEFAULTS: Pass = Pass {
    name: "spell-out-defaults",
    tensorflow_name: None,
    summary: "Write out the attributes that were left at their defaults",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, _| edit_nodes(module, add_defaults),
};

pub const CONSTANTS: Pass = Pass {
    name: "spell-out-constants",
    tensorflow_name: None,
    summary: "Write out every element of each constant",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, _| edit_nodes(module, add_repeats),
};

fn edit_nodes(module: &mut Module, edit: fn(&mut Node) -> Attempt<()>) -> Result<Changed> {
    let mut changed = Changed::No;
    for id in module.function_ids() {
        let func = &mut module[id];
        for node in func.nodes().collect::<Vec<_>>() {
            changed |= Declined::optional(edit(&mut func[node]))?.is_some().into();
        }
    }
    Ok(changed)
}

fn add_defaults(node: &mut Node) -> Attempt<()> {
    let def = ops::builtin(&node.op).or_no_match()?;
    decline_unless(signature::add_defaults(def, &mut node.attrs), "it states all its attributes")
}

fn add_repeats(node: &mut Node) -> Attempt<()> {
    if node.op != "Const" {
        return Err(Declined::NoMatch);
    }
    let tensor = node.attrs.get("value").or_no_match()?.to_tensor()?;
    decline_unless(tensor.files().is_empty(), "what comes from a file is written in full")?;
    decline_unless(tensor.len() <= limits::FOLDED_ELEMENTS, "it has too many elements")?;
    node.attrs.set("value", Attr::Tensor(tensor.spelled_out()?));
    Ok(())
}
