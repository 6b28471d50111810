//! Gives each unseeded random op a seed of its own, if there are several.
//!
//! tf2onnx gives all unseeded ops one seed, and both it and OpenVINO merge nodes that look alike.
//! Two draws would then be the same.

use graphfrost_ir::{Attr, Module, Node};

use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "seed-draws",
    tensorflow_name: None,
    summary: "Give each of several unseeded random ops a seed of its own",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, _| Ok(run(module)),
};

fn run(module: &mut Module) -> Changed {
    let mut draws = Vec::new();
    for (id, func) in module.functions() {
        draws.extend(func.nodes().filter(|&node| is_unseeded(&func[node])).map(|node| (id, node)));
    }
    if draws.len() < 2 {
        return Changed::No;
    }
    for (index, (id, node)) in (0..).zip(draws) {
        for key in ["seed", "seed2"] {
            module[id][node].attrs.set(key, Attr::int(seed(index)));
        }
    }
    Changed::Yes
}

fn is_unseeded(node: &Node) -> bool {
    let takes_seeds = graphfrost_proto::ops::builtin(&node.op)
        .is_some_and(|def| def.is_stateful && def.attr.iter().any(|attr| attr.name == "seed2"));
    takes_seeds && ["seed", "seed2"].iter().all(|key| node.attrs.int(key).unwrap_or(0) == 0)
}

/// ONNX holds a seed in a `float32`, and its generator gives related streams for seeds in a simple
/// ratio, such as 1 and 2. So these are scattered over 24 bits.
fn seed(index: i64) -> i64 {
    const STEP: i64 = 10_368_889;
    1 + (index * STEP + 5_234_567) % (1 << 24)
}
