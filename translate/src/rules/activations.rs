//! Functions of one float.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::{Binary, Builder, Real, Unary, Value};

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
    One("Rsqrt", |b, op| b.unary(Unary::Rsqrt, op["x"])),
    One("Softsign", |b, op| in_full_precision(b, op["features"], softsign)),
    One("Softplus", |b, op| b.unary(Unary::Softplus, op["features"])),
    One("Log1p", |b, op| b.unary(Unary::Log1p, op["x"])),
    One("Expm1", |b, op| b.unary(Unary::Expm1, op["x"])),
    One("Erfc", |b, op| b.unary(Unary::Erfc, op["x"])),
    One("Atan2", |b, op| b.binary(Binary::Atan2, op["y"], op["x"])),
    One("Xlogy", |b, op| {
        let log = b.unary(Unary::Log, op["y"])?;
        unless_zero(b, op["x"], |b| b.mul(op["x"], log))
    }),
    One("Xlog1py", |b, op| {
        let log = b.unary(Unary::Log1p, op["y"])?;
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

fn softsign(b: &mut Builder, x: Value) -> Result<Value> {
    let magnitude = b.unary(Unary::Abs, x)?;
    let divisor = b.add(magnitude, 1.0)?;
    b.div(x, divisor)
}
