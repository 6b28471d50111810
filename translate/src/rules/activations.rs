//! Functions of one float. Those that exist for their tails keep their relative precision there.

use std::f64::consts::PI;

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_ops::ERFC_FIT;
use graphfrost_portable::{Builder, Real, Unary, Value};

use super::Translation::{self, One};
use super::arithmetic::unless_zero;
use crate::node::require;

pub const RULES: &[Translation] = &[
    One("Acos", |b, op| b.unary(Unary::Acos, op["x"])),
    One("Acosh", |b, op| b.unary(Unary::Acosh, op["x"])),
    One("Asin", |b, op| b.unary(Unary::Asin, op["x"])),
    One("Asinh", |b, op| b.unary(Unary::Asinh, op["x"])),
    One("Atan", |b, op| b.unary(Unary::Atan, op["x"])),
    One("Atanh", |b, op| b.unary(Unary::Atanh, op["x"])),
    One("Cos", |b, op| b.unary(Unary::Cos, op["x"])),
    One("Cosh", |b, op| b.unary(Unary::Cosh, op["x"])),
    One("Erf", |b, op| b.unary(Unary::Erf, op["x"])),
    One("Exp", |b, op| b.unary(Unary::Exp, op["x"])),
    One("Log", |b, op| b.unary(Unary::Log, op["x"])),
    One("Inv Reciprocal", |b, op| b.unary(Unary::Reciprocal, op["x"])),
    One("Sigmoid", |b, op| b.unary(Unary::Sigmoid, op["x"])),
    One("Sin", |b, op| b.unary(Unary::Sin, op["x"])),
    One("Sinh", |b, op| b.unary(Unary::Sinh, op["x"])),
    One("Sqrt", |b, op| b.unary(Unary::Sqrt, op["x"])),
    One("Tan", |b, op| b.unary(Unary::Tan, op["x"])),
    One("Tanh", |b, op| b.unary(Unary::Tanh, op["x"])),
    One("Elu", |b, op| b.unary(Unary::Elu, op["features"])),
    One("Selu", |b, op| b.unary(Unary::Selu, op["features"])),
    One("Relu", |b, op| match op["features"] {
        x if b.dtype(x).is_float() => b.unary(Unary::Relu, x),
        x => b.max(x, 0.0),
    }),
    One("Relu6", |b, op| b.clamp(op["features"], 0.0, 6.0)),
    One("LeakyRelu", |b, op| {
        b.unary(Unary::LeakyRelu(Real::new(op.float("alpha")?)), op["features"])
    }),
    One("Rsqrt", |b, op| in_full_precision(b, op["x"], reciprocal_root)),
    One("Softsign", |b, op| in_full_precision(b, op["features"], softsign)),
    One("Softplus", |b, op| in_full_precision(b, op["features"], softplus)),
    One("Log1p", |b, op| in_full_precision(b, op["x"], log1p)),
    One("Expm1", |b, op| in_full_precision(b, op["x"], expm1)),
    One("Erfc", |b, op| in_full_precision(b, op["x"], erfc)),
    One("Atan2", |b, op| atan2(b, op["y"], op["x"])),
    One("Xlogy", |b, op| {
        let log = b.unary(Unary::Log, op["y"])?;
        unless_zero(b, op["x"], |b| b.mul(op["x"], log))
    }),
    One("Xlog1py", |b, op| {
        let log = in_full_precision(b, op["y"], log1p)?;
        unless_zero(b, op["x"], |b| b.mul(op["x"], log))
    }),
];

/// Computes a formula in at least `float32`, so that its result is rounded once, as the op's is.
pub fn in_full_precision(
    b: &mut Builder,
    x: Value,
    formula: impl FnOnce(&mut Builder, Value) -> Result<Value>,
) -> Result<Value> {
    let dtype = b.dtype(x);
    require(dtype.is_float(), "it is not of real floats")?;
    let wide = if dtype == DType::DOUBLE { x } else { b.cast(x, DType::FLOAT)? };
    let result = formula(b, wide)?;
    b.cast(result, dtype)
}

pub fn reciprocal_root(b: &mut Builder, x: Value) -> Result<Value> {
    let root = b.unary(Unary::Sqrt, x)?;
    b.unary(Unary::Reciprocal, root)
}

fn softsign(b: &mut Builder, x: Value) -> Result<Value> {
    let magnitude = b.unary(Unary::Abs, x)?;
    let divisor = b.sum(magnitude, 1.0)?;
    b.div(x, divisor)
}

/// `max(x, 0) + log1p(exp(-|x|))`
fn softplus(b: &mut Builder, x: Value) -> Result<Value> {
    let magnitude = b.unary(Unary::Abs, x)?;
    let opposite = b.unary(Unary::Neg, magnitude)?;
    let small = b.unary(Unary::Exp, opposite)?;
    let terms = [b.unary(Unary::Relu, x)?, log1p(b, small)?];
    b.sum(terms[0], terms[1])
}

/// `log(u) · x / (u - 1)` with `u = 1 + x`, in which the rounding of `u` cancels.
fn log1p(b: &mut Builder, x: Value) -> Result<Value> {
    let u = b.sum(x, 1.0)?;
    let (log, rounded) = (b.unary(Unary::Log, u)?, b.sub(u, 1.0)?);
    let ratio = b.div(x, rounded)?;
    let corrected = b.mul(log, ratio)?;
    let (is_tiny, is_infinite) = (b.equal(u, 1.0)?, b.equal(x, f64::INFINITY)?);
    let is_itself = b.or(is_tiny, is_infinite)?;
    b.select(is_itself, x, corrected)
}

/// Near zero, `(u - 1) · x / log(u)` with `u = exp(x)`, in which the rounding of `u` cancels.
fn expm1(b: &mut Builder, x: Value) -> Result<Value> {
    let u = b.unary(Unary::Exp, x)?;
    let (plain, log) = (b.sub(u, 1.0)?, b.unary(Unary::Log, u)?);
    let ratio = b.div(x, log)?;
    let (corrected, is_tiny) = (b.mul(plain, ratio)?, b.equal(u, 1.0)?);
    let (near, magnitude) = (b.select(is_tiny, x, corrected)?, b.unary(Unary::Abs, x)?);
    let is_near = b.less(magnitude, 1.0)?;
    b.select(is_near, near, plain)
}

fn erfc(b: &mut Builder, x: Value) -> Result<Value> {
    require(b.dtype(x) != DType::DOUBLE, "it is of float64")?;
    let magnitude = b.unary(Unary::Abs, x)?;
    let half = b.mul(magnitude, 0.5)?;
    let t = b.sum(half, 1.0).and_then(|divisor| b.unary(Unary::Reciprocal, divisor))?;
    let [lower @ .., highest] = ERFC_FIT;
    let mut fit = b.number(DType::FLOAT, highest)?;
    for coefficient in lower.into_iter().rev() {
        fit = b.mul(fit, t).and_then(|product| b.sum(product, coefficient))?;
    }
    let exponent = b.mul(x, x).and_then(|square| b.sub(fit, square))?;
    let tail = b.unary(Unary::Exp, exponent).and_then(|exp| b.mul(exp, t))?;
    let (is_negative, mirrored) = (b.less(x, 0.0)?, b.sub(2.0, tail)?);
    b.select(is_negative, mirrored, tail)
}

pub fn atan2(b: &mut Builder, y: Value, x: Value) -> Result<Value> {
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
    let sum = b.unary(Unary::Reciprocal, x).and_then(|reciprocal| b.sum(x, reciprocal))?;
    b.less(sum, 0.0)
}
