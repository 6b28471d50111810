//! Writes out what a reader without TensorFlow's op table and decoder would get wrong: attributes
//! that were left at their defaults, and constants whose last element repeats.
//!
//! Takes either kind of body. A constant past the limit on folding stays as it is.

use graphfrost_base::limits;
use graphfrost_ir::{Attr, Module, Node, Tensor};
use graphfrost_proto::ops;

use crate::Changed;
use crate::registry::Pass;

pub const PASS: Pass = Pass {
    name: "spell-out",
    tensorflow_name: None,
    summary: "Write out default attributes and every element of each constant",
    options: &[],
    run: |module, _, _| Ok(run(module)),
};

fn run(module: &mut Module) -> Changed {
    let mut changed = false;
    for id in module.function_ids() {
        let func = &mut module[id];
        for node in func.nodes().collect::<Vec<_>>() {
            changed |= add_defaults(&mut func[node]);
            if let Some(tensor) = expanded(&func[node]) {
                func[node].attrs.set("value", Attr::Tensor(tensor));
                changed = true;
            }
        }
    }
    changed.into()
}

fn add_defaults(node: &mut Node) -> bool {
    let before = node.attrs.as_slice().len();
    for attr in ops::builtin(&node.op).map_or(&[][..], |def| &def.attr) {
        if let Some(default) =
            attr.default_value.as_ref().filter(|_| !node.attrs.contains(&attr.name))
        {
            node.attrs.set(&attr.name, default.into());
        }
    }
    node.attrs.as_slice().len() > before
}

fn expanded(node: &Node) -> Option<Tensor> {
    let tensor = node.attrs.get("value").filter(|_| node.op == "Const")?.to_tensor().ok()?;
    // What comes from a file is written in full already.
    (tensor.files().is_empty() && tensor.len() <= limits::FOLDED_ELEMENTS).then_some(())?;
    Tensor::from_bytes(tensor.dtype(), tensor.dims(), tensor.bytes().ok()?.into_owned()).ok()
}
