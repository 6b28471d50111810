//! Arithmetic, comparisons and logic, element by element.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::{Binary, Builder, Unary, Value};

use super::Translation::{self, One};
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("Add AddV2", |b, op| b.sum(op["x"], op["y"])),
    One("AddN", |b, op| op.list("inputs")[1..].iter().try_fold(op.first(), |x, &y| b.sum(x, y))),
    One("Sub", |b, op| b.sub(op["x"], op["y"])),
    One("Mul", |b, op| b.mul(op["x"], op["y"])),
    One("Div RealDiv", |b, op| b.div(op["x"], op["y"])),
    One("TruncateDiv", truncated_quotient),
    One("FloorDiv", floored_quotient),
    One("Mod TruncateMod", |b, op| remainder(b, op["x"], op["y"])),
    One("FloorMod", |b, op| modulo(b, op["x"], op["y"])),
    One("DivNoNan", |b, op| unless_zero(b, op["y"], |b| b.div(op["x"], op["y"]))),
    One("MulNoNan", |b, op| unless_zero(b, op["y"], |b| b.mul(op["x"], op["y"]))),
    One("Xdivy", |b, op| unless_zero(b, op["x"], |b| b.div(op["x"], op["y"]))),
    One("Pow", power),
    One("Square", |b, op| b.mul(op["x"], op["x"])),
    One("SquaredDifference", |b, op| {
        let difference = b.sub(op["x"], op["y"])?;
        b.mul(difference, difference)
    }),
    One("Maximum", |b, op| b.max(op["x"], op["y"])),
    One("Minimum", |b, op| b.min(op["x"], op["y"])),
    One("ClipByValue", |b, op| {
        let lowered = b.min(op["t"], op["clip_value_max"])?;
        b.max(lowered, op["clip_value_min"])
    }),
    One("Abs", |b, op| b.unary(Unary::Abs, op["x"])),
    One("Neg", |b, op| b.unary(Unary::Neg, op["x"])),
    One("Sign", |b, op| b.unary(Unary::Sign, op["x"])),
    One("Ceil", |b, op| b.unary(Unary::Ceil, op["x"])),
    One("Floor", |b, op| b.unary(Unary::Floor, op["x"])),
    One("Rint Round", |b, op| {
        if b.dtype(op["x"]).is_float() { b.unary(Unary::Round, op["x"]) } else { Ok(op["x"]) }
    }),
    One("Cast", |b, op| b.cast(op["x"], op.dtype("DstT")?)),
    One("IsNan", |b, op| b.unary(Unary::IsNan, op["x"])),
    One("IsInf", |b, op| b.unary(Unary::IsInf, op["x"])),
    One("IsFinite", |b, op| {
        let magnitude = b.unary(Unary::Abs, op["x"])?;
        b.less(magnitude, f64::INFINITY)
    }),
    One("Equal", |b, op| b.equal(op["x"], op["y"])),
    One("NotEqual", |b, op| b.equal(op["x"], op["y"]).and_then(|equal| b.not(equal))),
    One("Less", |b, op| b.less(op["x"], op["y"])),
    One("LessEqual", |b, op| b.at_most(op["x"], op["y"])),
    One("Greater", |b, op| b.less(op["y"], op["x"])),
    One("GreaterEqual", |b, op| b.at_most(op["y"], op["x"])),
    One("BitwiseAnd LogicalAnd", |b, op| b.and(op["x"], op["y"])),
    One("BitwiseOr LogicalOr", |b, op| b.or(op["x"], op["y"])),
    One("BitwiseXor", |b, op| b.binary(Binary::Xor, op["x"], op["y"])),
    One("Invert LogicalNot", |b, op| b.not(op["x"])),
    One("LeftShift", |b, op| shift_factor(b, op).and_then(|factor| b.mul(op["x"], factor))),
    One("RightShift", right_shift),
    // A vector as the condition of the older op chooses whole rows.
    One("Select", |b, op| {
        let condition = b.extend(op["condition"], b.rank(op["t"]))?;
        b.select(condition, op["t"], op["e"])
    }),
    One("SelectV2", |b, op| b.select(op["condition"], op["t"], op["e"])),
];

/// Zero where `guard` is, whatever `compute` gives there.
pub fn unless_zero(
    b: &mut Builder,
    guard: Value,
    compute: impl FnOnce(&mut Builder) -> Result<Value>,
) -> Result<Value> {
    let (is_zero, result) = (b.equal(guard, 0.0)?, compute(b)?);
    b.select(is_zero, 0.0, result)
}

fn truncated_quotient(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let quotient = b.div(op["x"], op["y"])?;
    if !b.dtype(quotient).is_float() {
        return Ok(quotient);
    }
    let (up, down) = (b.unary(Unary::Ceil, quotient)?, b.unary(Unary::Floor, quotient)?);
    let is_negative = b.less(quotient, 0.0)?;
    b.select(is_negative, up, down)
}

fn floored_quotient(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (x, y) = (op["x"], op["y"]);
    let quotient = b.div(x, y)?;
    if b.dtype(x).is_float() {
        return b.unary(Unary::Floor, quotient);
    }
    if b.has_natural_elements(x)? && b.has_natural_elements(y)? {
        return Ok(quotient);
    }
    let remainder = remainder(b, x, y)?;
    let (is_over, lower) = (opposes(b, remainder, y)?, b.sub(quotient, 1.0)?);
    b.select(is_over, lower, quotient)
}

/// It has the sign of `x`.
fn remainder(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    if b.dtype(x).is_float() {
        return b.binary(Binary::Remainder, x, y);
    }
    let quotient = b.div(x, y)?;
    let multiple = b.mul(quotient, y)?;
    b.sub(x, multiple)
}

/// It has the sign of `y`.
pub fn modulo(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    let remainder = remainder(b, x, y)?;
    if b.has_natural_elements(x)? && b.has_natural_elements(y)? {
        return Ok(remainder);
    }
    let (is_opposed, moved) = (opposes(b, remainder, y)?, b.sum(remainder, y)?);
    b.select(is_opposed, moved, remainder)
}

/// Whether a remainder is not zero, and has another sign than its divisor.
fn opposes(b: &mut Builder, remainder: Value, divisor: Value) -> Result<Value> {
    let (is_below, is_above) = (b.less(remainder, 0.0)?, b.less(0.0, remainder)?);
    let (falls, rises) = (b.less(divisor, 0.0)?, b.less(0.0, divisor)?);
    let cases = [b.and(is_below, rises)?, b.and(is_above, falls)?];
    b.or(cases[0], cases[1])
}

/// Runtimes take powers of integers by way of floats, which lose their low bits.
fn power(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (mut base, dtype) = (op["x"], b.dtype(op["x"]));
    if dtype.is_float() {
        return b.binary(Binary::Pow, base, op["y"]);
    }
    require(b.rank(op["y"]) == 0, "it raises integers to several powers")?;
    let mut exponent = op.integer(b, "y")?;
    require(exponent >= 0, "it raises integers to a negative power")?;
    let mut power = b.filled(dtype, 1.0, &b.sizes(base))?;
    while exponent > 0 {
        if exponent % 2 == 1 {
            power = b.mul(power, base)?;
        }
        (base, exponent) = (b.mul(base, base)?, exponent / 2);
    }
    Ok(power)
}

/// 2 to the power of the shift, which TensorFlow keeps within the dtype's bits.
fn shift_factor(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let dtype = b.dtype(op["x"]);
    let bits = dtype.bits().unwrap_or(0);
    let raw =
        (0..bits).flat_map(|bit| (1u64 << bit).to_le_bytes().into_iter().take(bits as usize / 8));
    let powers =
        b.constant(graphfrost_ir::Tensor::from_bytes(dtype, &[bits.into()], raw.collect())?)?;
    let shift = b.max(op["y"], 0.0)?;
    let shift = b.min(shift, f64::from(bits - 1))?;
    b.gather(powers, shift, 0)
}

/// A negative number is the inverse of one that is not, and shifts as that does.
fn right_shift(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (x, factor) = (op["x"], shift_factor(b, op)?);
    if !b.dtype(x).is_signed() {
        return b.div(x, factor);
    }
    let is_negative = b.less(x, 0.0)?;
    let flag = b.cast(is_negative, DType::INT32).and_then(|flag| b.cast(flag, b.dtype(x)))?;
    let mask = b.sub(0.0, flag)?;
    let natural = b.binary(Binary::Xor, x, mask)?;
    let shifted = b.div(natural, factor)?;
    b.binary(Binary::Xor, shifted, mask)
}
