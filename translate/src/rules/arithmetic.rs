//! Arithmetic, comparisons and logic, element by element.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::{Binary, Builder, Unary, Value};

use super::Translation::{self, One};
use super::reductions::any;
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("Add AddV2", |b, op| b.add(op["x"], op["y"])),
    One("AddN", |b, op| op.list("inputs")[1..].iter().try_fold(op.first(), |x, &y| b.add(x, y))),
    One("Sub", |b, op| b.sub(op["x"], op["y"])),
    One("Mul", |b, op| b.mul(op["x"], op["y"])),
    One("Div RealDiv", |b, op| b.div(op["x"], op["y"])),
    One("TruncateDiv", truncated_quotient),
    One("FloorDiv", floored_quotient),
    One("Mod TruncateMod", |b, op| b.binary(Binary::Remainder, op["x"], op["y"])),
    One("FloorMod", |b, op| b.binary(Binary::Modulo, op["x"], op["y"])),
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
    One("Cast", |b, op| {
        require(b.dtype(op["x"]) != DType::STRING, "it is of strings")?;
        b.cast(op["x"], op.dtype("DstT")?)
    }),
    One("Bitcast", |b, op| b.bitcast(op["input"], op.dtype("type")?)),
    One("IsNan", |b, op| b.unary(Unary::IsNan, op["x"])),
    One("IsInf", |b, op| b.unary(Unary::IsInf, op["x"])),
    One("IsFinite", |b, op| {
        let magnitude = b.unary(Unary::Abs, op["x"])?;
        b.less(magnitude, f64::INFINITY)
    }),
    One("Equal", equal),
    One("NotEqual", |b, op| equal(b, op).and_then(|is_equal| b.not(is_equal))),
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
        let condition = b.append_axes(op["condition"], b.rank(op["t"]))?;
        b.select(condition, op["t"], op["e"])
    }),
    One("SelectV2", |b, op| b.select(op["condition"], op["t"], op["e"])),
];

fn equal(b: &mut Builder, op: &TfNode) -> Result<Value> {
    // Python's `==` clears it, so that shapes that do not broadcast are unequal. Those are refused
    // here, or stop the runtime.
    op.ignore(&["incompatible_shape_error"]);
    b.equal(op["x"], op["y"])
}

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
    let remainder = b.binary(Binary::Remainder, x, y)?;
    let (is_over, lower) = (b.opposes(remainder, y)?, b.sub(quotient, 1.0)?);
    b.select(is_over, lower, quotient)
}

/// Runtimes take powers of integers by way of floats, which lose their low bits.
fn power(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (mut base, dtype) = (op["x"], b.dtype(op["x"]));
    if dtype.is_float() {
        let is_square = b.rank(op["y"]) == 0 && b.number_in(op["y"]) == Some(2.0);
        return if is_square { b.mul(base, base) } else { b.binary(Binary::Pow, base, op["y"]) };
    }
    if b.rank(op["y"]) > 0 || b.tensor(op["y"]).is_none() {
        return power_by_rounds(b, base, op["y"]);
    }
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

/// Each round takes in one bit of every exponent.
fn power_by_rounds(b: &mut Builder, base: Value, exponent: Value) -> Result<Value> {
    let goes_on = |b: &mut Builder, exponent| {
        b.less(0.0, exponent).and_then(|is_left| b.flatten(is_left)).and_then(|it| any(b, it))
    };
    let sizes = b.common_sizes(&[b.sizes(base), b.sizes(exponent)])?;
    let (starts, one) = (goes_on(b, exponent)?, b.filled(b.dtype(base), 1.0, &sizes)?);
    let last = b.repeat_while(starts, &[one, base, exponent], |b, carried| {
        let &[power, base, exponent] = carried else { unreachable!("three are carried") };
        let is_odd = b.binary(Binary::Modulo, exponent, 2.0).and_then(|bit| b.equal(bit, 1.0))?;
        let power = b.mul(power, base).and_then(|higher| b.select(is_odd, higher, power))?;
        let exponent = b.div(exponent, 2.0)?;
        Ok(vec![goes_on(b, exponent)?, power, b.mul(base, base)?, exponent])
    })?;
    Ok(last[0])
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
