//! Gives each tensor that is changed in place a new buffer on every run, with a `DeepCopy`.
//!
//! TensorFlow folds whatever follows from constants as it loads a graph. Once the variables are
//! constants, a buffer that was computed on each run would be made once, and each run would find in
//! it the changes of the last. A buffer that follows from the model's own constants behaves so
//! already, and is left as it is.

use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{Builder, FuncId, Function, Module, Table};

use crate::analysis::buffers::Buffers;
use crate::analysis::effects::{self, Impact};
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "renew-buffers",
    tensorflow_name: None,
    summary: "Copy each tensor that is changed in place, so that it cannot become a constant",
    takes: Bodies::Either,
    options: &[("constants", "also copy those that follow from constants alone")],
    apply: |module, options, _| Ok(run(module, options.flag("constants")?)),
};

/// `copies_constants` is for a graph in which some constants stand for what callers used to feed.
fn run(module: &mut Module, copies_constants: bool) -> Changed {
    let (mut varying, mut changed) = (Table::<FuncId, Option<NodeSet>>::default(), Changed::No);
    for &(id, buffer) in Buffers::of(module).origins() {
        let (func, maker) = (&module[id], module[id].producer(buffer));
        let varies = varying[id].get_or_insert_with(|| after_inputs_or_state(func))[maker];
        let is_pure = effects::own_impact(module, func, maker) == Impact::Pure;
        if func.is_param(maker) || !is_pure || !(varies || copies_constants) {
            continue;
        }
        let func = &mut module[id];
        let (uses, ty) = (func.uses(buffer).to_vec(), func.ty(buffer).clone());
        let copy = Builder::after(func, maker).typed("DeepCopy", &[buffer], &[], ty);
        for site in uses {
            func.set_operand(site.node, site.index(), copy);
        }
        changed = Changed::Yes;
    }
    changed
}

fn after_inputs_or_state(func: &Function) -> NodeSet {
    let opens = |&node: &_| func.results(node).iter().any(|&it| effects::is_resource(func, it));
    order::descendants(func, func.nodes().filter(opens).chain(func.params().iter().copied()))
}
