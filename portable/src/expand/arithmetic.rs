//! Arithmetic on integers and flags, and functions of two numbers.

use std::f64::consts::PI;

use graphfrost_base::Result;
use graphfrost_ir::DType;

use super::special::sign;
use crate::{Binary, Builder, Unary, Value};

pub fn unary_of_integers(b: &mut Builder, op: Unary, x: Value) -> Result<Option<Value>> {
    let result = match op {
        _ if !b.dtype(x).is_integer() => return Ok(None),
        Unary::Abs => b.unary(Unary::Neg, x).and_then(|opposite| b.max(x, opposite)),
        Unary::Neg => b.sub(0.0, x),
        Unary::Not => b.unary(Unary::Neg, x).and_then(|opposite| b.sub(opposite, 1.0)),
        Unary::Sign => sign(b, x),
        _ => return Ok(None),
    };
    result.map(Some)
}

pub fn binary(b: &mut Builder, op: Binary, x: Value, y: Value) -> Result<Option<Value>> {
    let dtype = b.dtype(x);
    let result = match op {
        Binary::Atan2 => atan2(b, x, y),
        Binary::Max | Binary::Min => extreme(b, op, x, y),
        Binary::Div if dtype == DType::INT64 => long_division(b, x, y),
        Binary::Remainder if dtype.is_float() => {
            let magnitudes = [b.unary(Unary::Abs, x)?, b.unary(Unary::Abs, y)?];
            let rest = b.binary(Binary::Modulo, magnitudes[0], magnitudes[1])?;
            b.unary(Unary::Sign, x).and_then(|sign| b.mul(sign, rest))
        }
        Binary::Remainder => {
            let multiple = b.div(x, y).and_then(|quotient| b.mul(quotient, y))?;
            b.sub(x, multiple)
        }
        Binary::Modulo => {
            let remainder = b.binary(Binary::Remainder, x, y)?;
            let (is_opposed, moved) = (b.opposes(remainder, y)?, b.add(remainder, y)?);
            b.select(is_opposed, moved, remainder)
        }
        Binary::Xor if dtype == DType::BOOL => b.equal(x, y).and_then(|is_same| b.not(is_same)),
        Binary::And if dtype.is_integer() => common_bits(b, x, y),
        Binary::Or if dtype.is_integer() => {
            let (common, others) = (b.and(x, y)?, b.binary(Binary::Xor, x, y)?);
            b.add(common, others)
        }
        _ => return Ok(None),
    };
    result.map(Some)
}

/// Between integers of one width, a cast keeps the bits.
pub fn bitcast(b: &mut Builder, x: Value, to: DType) -> Result<Option<Value>> {
    let from = b.dtype(x);
    if from.is_integer() && to.is_integer() && from.bits() == to.bits() {
        return b.cast(x, to).map(Some);
    }
    Ok(None)
}

/// A NaN on either side wins.
fn extreme(b: &mut Builder, op: Binary, x: Value, y: Value) -> Result<Value> {
    let mut takes_y = if op == Binary::Max { b.less(x, y)? } else { b.less(y, x)? };
    if b.dtype(y).is_float() {
        takes_y = b.unary(Unary::IsNan, y).and_then(|is_nan| b.or(takes_y, is_nan))?;
    }
    b.select(takes_y, y, x)
}

/// A sum is the differing bits and twice the common ones. Halves are added so that none is lost.
fn common_bits(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    let mut split = |x: Value| {
        let lowest = b.binary(Binary::Modulo, x, 2.0)?;
        Result::Ok((b.sub(x, lowest).and_then(|even| b.div(even, 2.0))?, lowest))
    };
    let ((x, x_lowest), (y, y_lowest)) = (split(x)?, split(y)?);
    let (sum, differing) = (b.add(x, y)?, b.binary(Binary::Xor, x, y)?);
    let (higher, lowest) = (b.sub(sum, differing)?, b.mul(x_lowest, y_lowest)?);
    b.add(higher, lowest)
}

/// Each round takes away a multiple that a `float32` estimates, a little low, and so gains 20 bits.
/// It works on the negative magnitudes, since every `int64` has one.
fn long_division(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    const JUST_BELOW_ONE: f64 = 1.0 - 1.0 / (1 << 21) as f64;
    let mut negative = |x: Value| b.unary(Unary::Neg, x).and_then(|opposite| b.min(x, opposite));
    let (mut rest, divisor) = (negative(x)?, negative(y)?);
    let (rough, mut quotient) = (b.cast(divisor, DType::FLOAT)?, b.number(DType::INT64, 0.0)?);
    for _ in 0..4 {
        let ratio = b.cast(rest, DType::FLOAT).and_then(|rest| b.div(rest, rough))?;
        let times = b.mul(ratio, JUST_BELOW_ONE).and_then(|low| b.cast(low, DType::INT64))?;
        rest = b.mul(times, divisor).and_then(|taken| b.sub(rest, taken))?;
        quotient = b.add(quotient, times)?;
    }
    let last = b.at_most(rest, divisor).and_then(|fits| b.cast(fits, DType::INT64))?;
    let signs = [b.unary(Unary::Sign, x)?, b.unary(Unary::Sign, y)?];
    let (quotient, sign) = (b.add(quotient, last)?, b.mul(signs[0], signs[1])?);
    b.mul(quotient, sign)
}

fn atan2(b: &mut Builder, y: Value, x: Value) -> Result<Value> {
    let [rise, run] = [b.unary(Unary::Abs, y)?, b.unary(Unary::Abs, x)?];
    // Two zeros give 0 and two infinities 1, where their quotient would be NaN.
    let (slope, is_diagonal) = (b.div(rise, run)?, b.equal(rise, run)?);
    let diagonal = b.unary(Unary::Sign, rise)?;
    let acute = b.select(is_diagonal, diagonal, slope).and_then(|it| b.unary(Unary::Atan, it))?;
    let (is_left, obtuse) = (has_sign(b, x)?, b.sub(PI, acute)?);
    let angle = b.select(is_left, obtuse, acute)?;
    let (is_below, opposite) = (has_sign(b, y)?, b.unary(Unary::Neg, angle)?);
    b.select(is_below, opposite, angle)
}

/// Whether a float is negative, or is a negative zero.
fn has_sign(b: &mut Builder, x: Value) -> Result<Value> {
    let sum = b.unary(Unary::Reciprocal, x).and_then(|reciprocal| b.add(x, reciprocal))?;
    b.less(sum, 0.0)
}
