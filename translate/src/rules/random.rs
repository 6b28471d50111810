//! Random numbers, which each runtime draws in its own way.

use graphfrost_base::Result;
use graphfrost_portable::{Builder, Distribution, Value};

use super::Translation::{self, One};
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("RandomUniform", |b, op| draw(b, op, Distribution::Uniform)),
    One("RandomStandardNormal", |b, op| draw(b, op, Distribution::Normal)),
];

/// A seed promises certain numbers. In a branch, where training keeps its dropout, they may be others.
fn draw(b: &mut Builder, op: &TfNode, distribution: Distribution) -> Result<Value> {
    let is_seeded = [op.int("seed")?, op.int("seed2")?] != [0, 0];
    require(
        !is_seeded || op.is_in_branch,
        "it has a seed, and no other runtime draws its numbers",
    )?;
    let sizes = b.elements(op["shape"])?;
    b.draw(distribution, op.dtype("dtype")?, &sizes)
}
