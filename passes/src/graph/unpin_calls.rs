//! Removes the marks that tell TensorFlow's runtime how to run functions. Every call can then be
//! inlined, even one for XLA, and a reader that loads the graph through TensorFlow, as tf2onnx
//! does, finds `If` and `While` whole instead of lowered to `Switch` and `Merge`.

use graphfrost_base::Result;
use graphfrost_ir::{Attrs, Module};

use crate::graph::inline::PINS;
use crate::graph::separate_draws;
use crate::{Bodies, Changed, Context, Pass, analysis};

pub const PASS: Pass = Pass {
    name: "unpin-calls",
    tensorflow_name: None,
    summary: "Remove the marks that keep a call from being inlined, or that lower If and While",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    // Calls that share a kernel share a stream of random numbers, which inlined copies would not.
    let mut changed = separate_draws::PASS.run(module, context)? == Changed::Yes;
    let untouchable = analysis::untouchable(module)?;
    let mut unpin = |attrs: &mut Attrs| {
        for pin in PINS.iter().chain(&["_lower_using_switch_merge"]) {
            changed |= attrs.remove(pin).is_some();
        }
    };
    for id in module.function_ids().into_iter().filter(|&id| !untouchable[id]) {
        let func = &mut module[id];
        unpin(&mut func.attrs);
        for node in func.nodes().collect::<Vec<_>>() {
            unpin(&mut func[node].attrs);
        }
    }
    Ok(changed.into())
}
