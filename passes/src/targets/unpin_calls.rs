//! Lets every call be inlined, even one that is marked for XLA or `_noinline`.

use graphfrost_ir::{Attrs, Module};

use crate::Changed;
use crate::graph::inline::PINS;
use crate::registry::Pass;

pub const PASS: Pass = Pass {
    name: "unpin-calls",
    tensorflow_name: None,
    summary: "Remove the XLA and _noinline marks that keep a call from being inlined",
    options: &[],
    run: |module, _, _| Ok(run(module)),
};

fn run(module: &mut Module) -> Changed {
    let mut changed = false;
    let mut unpin = |attrs: &mut Attrs| {
        for pin in PINS {
            changed |= attrs.remove(pin).is_some();
        }
    };
    for id in module.function_ids() {
        let func = &mut module[id];
        unpin(&mut func.attrs);
        for node in func.nodes().collect::<Vec<_>>() {
            unpin(&mut func[node].attrs);
        }
    }
    changed.into()
}
