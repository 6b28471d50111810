//! The functions that exist for their tails, where the schoolbook formula cancels or overflows.
//!
//! None of these needs a `Select`, which OpenCV lacks, and none relies on the rounding of a sum, which
//! a reader that simplifies algebra would undo.

use graphfrost_base::ERFC_FIT;
use graphfrost_ir::{DType, NodeId, ValueId};
use graphfrost_ops::{Attempt, decline_unless};

use super::finish;
use super::formula::{Formula, float_type, scalar};
use crate::rewriter::Rewriter;

/// `atanh(erf(x)) / x` in powers of `x²`, fitted for `x` up to 4, past which `erf` is 1 in `float32`.
/// It leaves `erf` off by 1e-7 of itself at most.
const ERF: [f64; 7] = [
    1.128379273,
    0.1027690639,
    -1.918451279e-4,
    -6.197759369e-4,
    8.763547656e-5,
    -5.668423218e-6,
    1.418650848e-7,
];

const FITTED: &str = "its expansion is only as exact as float32";

/// `tanh(x/2) · (exp(x) + 1)`
pub fn expm1(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    Formula::replace(rewriter, node, x, |f, x| {
        let (half, exp) = (f.with("Mul", x, 0.5), f.op("Exp", &[x]));
        let factors = [f.op("Tanh", &[half]), f.with("AddV2", exp, 1.0)];
        f.op("Mul", &factors)
    })
}

/// `log1p(c) + log(1 + (x - c) / (1 + c))`, where `c` is `x` clipped to ±1/2. The second term is
/// exactly zero for a small `x`.
pub fn log1p(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    Formula::replace(rewriter, node, x, |f, x| {
        let near = f.clip(x, 0.5);
        let fraction = [f.op("Sub", &[x, near]), f.with("AddV2", near, 1.0)];
        let excess = f.op("RealDiv", &fraction);
        let ratio = f.with("AddV2", excess, 1.0);
        let terms = [log1p_series(f, near), f.op("Log", &[ratio])];
        f.op("AddV2", &terms)
    })
}

/// For `x` from -1/2 to 1: `2 · atanh(s)` with `s = x / (2 + x)`, each of whose terms is at most a
/// ninth of the one before.
fn log1p_series(f: &mut Formula, x: ValueId) -> ValueId {
    let terms = if f.dtype == DType::DOUBLE { 16 } else { 7 };
    let coefficients: Vec<_> = (0..terms).map(|power| 2.0 / f64::from(2 * power + 1)).collect();
    let denominator = f.with("AddV2", x, 2.0);
    let s = f.op("RealDiv", &[x, denominator]);
    let square = f.op("Square", &[s]);
    let series = f.polynomial(square, &coefficients);
    f.op("Mul", &[series, s])
}

/// `max(x, 0) + log1p(exp(-|x|))`
pub fn softplus(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    Formula::replace(rewriter, node, x, |f, x| {
        let magnitude = f.op("Abs", &[x]);
        let exponent = f.with("Mul", magnitude, -1.0);
        let exp = f.op("Exp", &[exponent]);
        let terms = [f.with("Maximum", x, 0.0), log1p_series(f, exp)];
        f.op("AddV2", &terms)
    })
}

/// `x · log1p(y)`, and zero where `x` is.
pub fn xlog1py(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let zero = scalar(rewriter, node, float_type(rewriter, node)?, 0.0)?;
    let log = rewriter.op(node, "Log1p", &[rewriter.operand(node, "y")]);
    let (is_zero, product) =
        (rewriter.op(node, "Equal", &[x, zero]), rewriter.op(node, "Mul", &[x, log]));
    finish(rewriter, node, "SelectV2", &[is_zero, zero, product])
}

pub fn erf(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    decline_unless(float_type(rewriter, node)? != DType::DOUBLE, FITTED)?;
    Formula::replace(rewriter, node, x, |f, x| {
        let x = f.clip(x, 4.0);
        let square = f.op("Square", &[x]);
        let slope = f.polynomial(square, &ERF);
        let argument = f.op("Mul", &[slope, x]);
        f.op("Tanh", &[argument])
    })
}

/// `(1 - sign(x)) + sign(x) · erfc(|x|)`, whose first term is exactly zero in the tail.
pub fn erfc(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    decline_unless(float_type(rewriter, node)? != DType::DOUBLE, FITTED)?;
    Formula::replace(rewriter, node, x, |f, x| {
        let (magnitude, sign) = (f.op("Abs", &[x]), f.op("Sign", &[x]));
        let denominator = f.polynomial(magnitude, &[1.0, 0.5]);
        let t = f.op("Reciprocal", &[denominator]);
        let parts = [f.polynomial(t, &ERFC_FIT), f.op("Square", &[x])];
        let exponent = f.op("Sub", &parts);
        let factors = [f.op("Exp", &[exponent]), f.op("Mul", &[t, sign])];
        // `Abs` changes nothing, but keeps a reader from adding the 1 last.
        let offset = f.with("Sub", sign, 1.0);
        let terms = [f.op("Mul", &factors), f.op("Abs", &[offset])];
        f.op("AddV2", &terms)
    })
}
