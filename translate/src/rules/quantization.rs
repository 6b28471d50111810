//! Fake quantization: rounding floats to the levels that integers would have, as TensorFlow does.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::{Builder, Unary, Value};

use super::Translation::{self, One};
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("FakeQuantWithMinMaxArgs", |b, op| {
        let least = b.number(DType::FLOAT, op.float("min")?.into())?;
        let most = b.number(DType::FLOAT, op.float("max")?.into())?;
        quantize(b, op, least, most)
    }),
    One("FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", |b, op| {
        let levels = quantize(b, op, op["min"], op["max"])?;
        // A range that has not been trained yet gives zeros.
        let untrained = [b.equal(op["min"], 0.0)?, b.equal(op["max"], 0.0)?];
        b.and(untrained[0], untrained[1]).and_then(|untrained| b.select(untrained, 0.0, levels))
    }),
];

fn quantize(b: &mut Builder, op: &TfNode, least: Value, most: Value) -> Result<Value> {
    let bits = op.int("num_bits")?;
    require((2..=16).contains(&bits), "its number of bits is out of range")?;
    let (lowest, highest) =
        (f64::from(u8::from(op.flag("narrow_range"))), f64::from((1 << bits) - 1));
    let range = b.sub(most, least)?;
    let (step, levels_per_unit) =
        (b.div(range, highest - lowest)?, b.div(highest - lowest, range)?);
    // The range moves until zero is one of its levels.
    let zero = b.div(least, step).and_then(|below| b.sub(lowest, below))?;
    let zero = b.clamp(zero, lowest, highest).and_then(|zero| nearest_level(b, zero))?;
    let least = b.sub(lowest, zero).and_then(|levels| b.mul(levels, step))?;
    let most = b.sub(highest, zero).and_then(|levels| b.mul(levels, step))?;

    let clamped = b.min(op["inputs"], most).and_then(|lowered| b.max(lowered, least))?;
    let level = b.sub(clamped, least).and_then(|above| b.mul(above, levels_per_unit))?;
    let level = b.add(zero, -lowest).and_then(|below| b.sub(level, below))?;
    nearest_level(b, level).and_then(|level| b.mul(level, step))
}

/// `floor(x + 1/2)`, as TensorFlow's kernel has it. Unlike in [`Builder::rounded_half_up`], the sum
/// is rounded to the dtype first.
fn nearest_level(b: &mut Builder, x: Value) -> Result<Value> {
    b.add(x, 0.5).and_then(|raised| b.unary(Unary::Floor, raised))
}
