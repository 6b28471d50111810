//! Functions of one float. Those that exist for their tails keep their relative precision there.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2};

use graphfrost_base::{ERFC_FIT, Result};
use graphfrost_ir::DType;

use crate::raise::GELU_TANH;
use crate::{Binary, Builder, Unary, Value};

/// Beyond this, the square of a number swallows a one in any float, and may overflow.
const HUGE: f64 = 1e9;

pub fn unary(b: &mut Builder, op: Unary, x: Value) -> Result<Option<Value>> {
    let result = match op {
        // The fit is only as exact as a `float32`.
        Unary::Erf | Unary::Erfc if b.dtype(x) == DType::DOUBLE => return Ok(None),
        Unary::Acos => other_leg(b, x).and_then(|leg| b.binary(Binary::Atan2, leg, x)),
        Unary::Asin => other_leg(b, x).and_then(|leg| b.binary(Binary::Atan2, x, leg)),
        Unary::Atan => b.binary(Binary::Atan2, x, 1.0),
        Unary::Acosh => acosh(b, x),
        Unary::Asinh => odd(b, x, asinh),
        Unary::Atanh => atanh(b, x),
        Unary::Cosh => cosh(b, x),
        Unary::Sinh => odd(b, x, sinh),
        Unary::Tan => {
            let (sine, cosine) = (b.unary(Unary::Sin, x)?, b.unary(Unary::Cos, x)?);
            b.div(sine, cosine)
        }
        Unary::Erf => erf(b, x),
        Unary::Erfc => erfc(b, x),
        Unary::Expm1 => expm1(b, x),
        Unary::Log1p => log1p(b, x),
        Unary::Reciprocal => b.div(1.0, x),
        Unary::Rsqrt => b.unary(Unary::Sqrt, x).and_then(|root| b.unary(Unary::Reciprocal, root)),
        Unary::IsInf => b.unary(Unary::Abs, x).and_then(|it| b.equal(it, f64::INFINITY)),
        Unary::IsNan => b.equal(x, x).and_then(|is_number| b.not(is_number)),
        Unary::Sign => sign(b, x),
        Unary::Relu => b.max(x, 0.0),
        Unary::LeakyRelu(slope) => {
            b.mul(x, f64::from(slope.get())).and_then(|leak| rectified(b, x, x, leak))
        }
        Unary::Elu => b.unary(Unary::Expm1, x).and_then(|below| rectified(b, x, x, below)),
        Unary::Selu => selu(b, x),
        Unary::Sigmoid => {
            let exp = b.unary(Unary::Neg, x).and_then(|it| b.unary(Unary::Exp, it))?;
            b.add(exp, 1.0).and_then(|sum| b.unary(Unary::Reciprocal, sum))
        }
        Unary::Softplus => softplus(b, x),
        Unary::Gelu => {
            let tail = b.mul(x, -FRAC_1_SQRT_2).and_then(|it| b.unary(Unary::Erfc, it))?;
            b.mul(x, 0.5).and_then(|half| b.mul(half, tail))
        }
        Unary::GeluTanh => gelu_tanh(b, x),
        Unary::HardSigmoid => {
            let clamped = b.add(x, 3.0).and_then(|raised| b.clamp(raised, 0.0, 6.0))?;
            b.mul(clamped, 1.0 / 6.0)
        }
        Unary::HardSwish => b.unary(Unary::HardSigmoid, x).and_then(|gate| b.mul(x, gate)),
        _ => return Ok(None),
    };
    result.map(Some)
}

/// `above` where `x` is positive, and else `below`.
fn rectified(b: &mut Builder, x: Value, above: Value, below: Value) -> Result<Value> {
    b.less(0.0, x).and_then(|is_positive| b.select(is_positive, above, below))
}

/// A zero and a NaN are their own signs.
pub fn sign(b: &mut Builder, x: Value) -> Result<Value> {
    let lowered = b.less(x, 0.0).and_then(|is_negative| b.select(is_negative, -1.0, x))?;
    b.less(0.0, x).and_then(|is_positive| b.select(is_positive, 1.0, lowered))
}

/// An odd function, from its values on numbers that are not negative.
fn odd(b: &mut Builder, x: Value, half: fn(&mut Builder, Value) -> Result<Value>) -> Result<Value> {
    let y = b.unary(Unary::Abs, x).and_then(|magnitude| half(b, magnitude))?;
    let (is_negative, opposite) = (b.less(x, 0.0)?, b.unary(Unary::Neg, y)?);
    b.select(is_negative, opposite, y)
}

/// `√(1 - x²)`
fn other_leg(b: &mut Builder, x: Value) -> Result<Value> {
    let (below, above) = (b.sub(1.0, x)?, b.add(x, 1.0)?);
    b.mul(below, above).and_then(|square| b.unary(Unary::Sqrt, square))
}

/// `log1p(term)`, or `log(2x)` where `x` is huge.
fn log1p_unless_huge(b: &mut Builder, x: Value, term: Value) -> Result<Value> {
    let far = b.unary(Unary::Log, x).and_then(|log| b.add(log, LN_2))?;
    let (near, is_huge) = (b.unary(Unary::Log1p, term)?, b.less(HUGE, x)?);
    b.select(is_huge, far, near)
}

/// `log1p(t + √t · √(t + 2))` with `t = x - 1`
fn acosh(b: &mut Builder, x: Value) -> Result<Value> {
    let (below, above) = (b.sub(x, 1.0)?, b.add(x, 1.0)?);
    let roots = [b.unary(Unary::Sqrt, below)?, b.unary(Unary::Sqrt, above)?];
    let term = b.mul(roots[0], roots[1]).and_then(|root| b.add(below, root))?;
    log1p_unless_huge(b, x, term)
}

/// `log1p(x + x² / (1 + √(1 + x²)))`
fn asinh(b: &mut Builder, x: Value) -> Result<Value> {
    let square = b.mul(x, x)?;
    let root = b.add(square, 1.0).and_then(|sum| b.unary(Unary::Sqrt, sum))?;
    let excess = b.add(root, 1.0).and_then(|divisor| b.div(square, divisor))?;
    b.add(x, excess).and_then(|term| log1p_unless_huge(b, x, term))
}

fn atanh(b: &mut Builder, x: Value) -> Result<Value> {
    let below = b.unary(Unary::Neg, x).and_then(|it| b.unary(Unary::Log1p, it))?;
    let doubled = b.unary(Unary::Log1p, x).and_then(|above| b.sub(above, below))?;
    b.mul(doubled, 0.5)
}

/// `exp(x) / 2`, which is finite a little further than `exp(x)`.
fn half_exp(b: &mut Builder, x: Value) -> Result<Value> {
    let root = b.mul(x, 0.5).and_then(|half| b.unary(Unary::Exp, half))?;
    b.mul(root, 0.5).and_then(|half| b.mul(half, root))
}

fn cosh(b: &mut Builder, x: Value) -> Result<Value> {
    let larger = b.unary(Unary::Abs, x).and_then(|magnitude| half_exp(b, magnitude))?;
    b.div(0.25, larger).and_then(|smaller| b.add(larger, smaller))
}

/// `(t + t / (t + 1)) / 2` with `t = expm1(x)`, until the second term no longer counts.
fn sinh(b: &mut Builder, x: Value) -> Result<Value> {
    let t = b.unary(Unary::Expm1, x)?;
    let doubled = b.add(t, 1.0).and_then(|exp| b.div(t, exp)).and_then(|it| b.add(t, it))?;
    let (near, far, is_far) = (b.mul(doubled, 0.5)?, half_exp(b, x)?, b.less(22.0, x)?);
    b.select(is_far, far, near)
}

fn selu(b: &mut Builder, x: Value) -> Result<Value> {
    const SCALE: f64 = 1.050_700_987_355_480_5;
    const ALPHA: f64 = 1.673_263_242_354_377_2;
    let below = b.unary(Unary::Expm1, x).and_then(|it| b.mul(it, ALPHA))?;
    rectified(b, x, x, below).and_then(|unscaled| b.mul(unscaled, SCALE))
}

/// `max(x, 0) + log1p(exp(-|x|))`
fn softplus(b: &mut Builder, x: Value) -> Result<Value> {
    let opposite = b.unary(Unary::Abs, x).and_then(|magnitude| b.unary(Unary::Neg, magnitude))?;
    let small = b.unary(Unary::Exp, opposite)?;
    let terms = [b.unary(Unary::Relu, x)?, b.unary(Unary::Log1p, small)?];
    b.add(terms[0], terms[1])
}

fn gelu_tanh(b: &mut Builder, x: Value) -> Result<Value> {
    let [slope, cubic] = GELU_TANH;
    let square = b.mul(x, x)?;
    let bent = polynomial(b, square, &[slope, slope * cubic]).and_then(|it| b.mul(it, x))?;
    let gate = b.unary(Unary::Tanh, bent).and_then(|tanh| b.add(tanh, 1.0))?;
    b.mul(x, 0.5).and_then(|half| b.mul(half, gate))
}

/// How many terms of a series below give a float all its digits.
fn terms(b: &Builder, x: Value) -> i32 {
    if b.dtype(x) == DType::DOUBLE { 14 } else { 7 }
}

/// `near` where `x` is within a quarter of zero, and else `far`. A runtime's `exp` and `log` have too
/// few digits there.
fn unless_far(b: &mut Builder, x: Value, near: Value, far: Value) -> Result<Value> {
    let is_near = b.unary(Unary::Abs, x).and_then(|magnitude| b.less(magnitude, 0.25))?;
    b.select(is_near, near, far)
}

/// Near zero, the series of `2 · atanh(s)` with `s = x / (2 + x)`.
fn log1p(b: &mut Builder, x: Value) -> Result<Value> {
    let s = b.add(x, 2.0).and_then(|divisor| b.div(x, divisor))?;
    let coefficients = Vec::from_iter((0..terms(b, x)).map(|power| 2.0 / f64::from(2 * power + 1)));
    let series = b.mul(s, s).and_then(|square| polynomial(b, square, &coefficients))?;
    let (near, far) = (b.mul(series, s)?, b.add(x, 1.0).and_then(|it| b.unary(Unary::Log, it))?);
    unless_far(b, x, near, far)
}

/// The Taylor series near zero, where `exp(x) - 1` would cancel.
fn expm1(b: &mut Builder, x: Value) -> Result<Value> {
    let reciprocal_factorial = |power| (1..=power).map(|it| 1.0 / f64::from(it)).product();
    let series = polynomial(b, x, &Vec::from_iter((1..=terms(b, x)).map(reciprocal_factorial)))?;
    let (near, far) = (b.mul(series, x)?, b.unary(Unary::Exp, x).and_then(|it| b.sub(it, 1.0))?);
    unless_far(b, x, near, far)
}

/// The lowest power's coefficient comes first.
fn polynomial(b: &mut Builder, x: Value, coefficients: &[f64]) -> Result<Value> {
    let mut coefficients = coefficients.iter().rev();
    let highest = b.number(b.dtype(x), *coefficients.next().unwrap_or(&0.0))?;
    coefficients.try_fold(highest, |sum, &next| b.mul(sum, x).and_then(|it| b.add(it, next)))
}

/// The Taylor series near zero, where `1 - erfc(x)` would cancel.
fn erf(b: &mut Builder, x: Value) -> Result<Value> {
    let divisors = [1.0, -3.0, 10.0, -42.0, 216.0, -1320.0, 9360.0];
    let square = b.mul(x, x)?;
    let series = polynomial(b, square, &divisors.map(|divisor| FRAC_2_SQRT_PI / divisor))?;
    let far = b.unary(Unary::Erfc, x).and_then(|rest| b.sub(1.0, rest))?;
    let (near, is_near) = (b.mul(series, x)?, b.less(square, 0.25)?);
    b.select(is_near, near, far)
}

fn erfc(b: &mut Builder, x: Value) -> Result<Value> {
    let half = b.unary(Unary::Abs, x).and_then(|magnitude| b.mul(magnitude, 0.5))?;
    let t = b.add(half, 1.0).and_then(|divisor| b.unary(Unary::Reciprocal, divisor))?;
    let fit = polynomial(b, t, &ERFC_FIT)?;
    let exponent = b.mul(x, x).and_then(|square| b.sub(fit, square))?;
    let tail = b.unary(Unary::Exp, exponent).and_then(|exp| b.mul(exp, t))?;
    let (is_negative, mirrored) = (b.less(x, 0.0)?, b.sub(2.0, tail)?);
    b.select(is_negative, mirrored, tail)
}
