//! Ops that compute with their elements.

use std::cmp::Ordering;

use graphfrost_ir::{DType, Tensor};

use super::Kernel::{self, Single};
use super::Operation;
use super::cells::{Cells, View};
use super::dequantize::dequantize;
use super::number::Number::{self, Float, Int};
use super::number::Numbers;
use crate::shapes::geometry;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(Single(match op {
        "Cast" => cast,
        "Dequantize" => |op| dequantize(op).filter(|it| op.admit(it.dtype(), it.dims()).is_some()),
        "Range" => range,
        "ZerosLike" => |op| filled(op, 0),
        "OnesLike" => |op| filled(op, 1),

        "LogicalNot" => |op| unary(op, |x| Some(x ^ 1), |_| None),
        "Neg" => |op| unary(op, |x| Some(-x), |x| Some(-x)),
        "Abs" => |op| unary(op, |x| Some(x.abs()), |x| Some(x.abs())),
        "Square" => |op| unary(op, |x| Some(x.wrapping_mul(x)), |x| Some(x * x)),
        "Floor" => |op| unary(op, |_| None, |x| Some(x.floor())),
        "Ceil" => |op| unary(op, |_| None, |x| Some(x.ceil())),

        "Add" | "AddV2" => |op| binary(op, add),
        "Sub" => |op| binary(op, |x, y| either(x, y, i128::checked_sub, |x, y| Some(x - y))),
        "Mul" => |op| binary(op, multiply),
        "Div" => |op| binary(op, |x, y| either(x, y, divide, |x, y| Some(x / y))),
        "RealDiv" => |op| {
            let quotient = binary(op, |x, y| either(x, y, divide, |x, y| Some(x / y)))?;
            Some(quotient).filter(|quotient| quotient.dtype().is_float())
        },
        "FloorDiv" => |op| binary(op, |x, y| whole(x, y, |x, y| divide(x - modulo(x, y)?, y))),
        "FloorMod" => |op| binary(op, |x, y| whole(x, y, modulo)),
        "Maximum" => |op| binary(op, maximum),
        "Minimum" => |op| binary(op, minimum),
        "LogicalAnd" => |op| binary(op, minimum),
        "LogicalOr" => |op| binary(op, maximum),

        "Equal" => |op| compare(op, |order| order == Some(Ordering::Equal)),
        "NotEqual" => |op| compare(op, |order| order != Some(Ordering::Equal)),
        "Less" => |op| compare(op, |order| order.is_some_and(Ordering::is_lt)),
        "LessEqual" => |op| compare(op, |order| order.is_some_and(Ordering::is_le)),
        "Greater" => |op| compare(op, |order| order.is_some_and(Ordering::is_gt)),
        "GreaterEqual" => |op| compare(op, |order| order.is_some_and(Ordering::is_ge)),

        "All" => |op| reduce(op, Some(Int(1)), minimum),
        "Any" => |op| reduce(op, Some(Int(0)), maximum),
        "Sum" => |op| reduce(op, Some(Int(0)), add),
        "Prod" => |op| reduce(op, Some(Int(1)), multiply),
        "Max" => |op| reduce(op, None, maximum),
        "Min" => |op| reduce(op, None, minimum),
        _ => return None,
    }))
}

/// Ops that TensorFlow computes only to within a bit or two, and one whose result may be large.
pub(super) fn rounded_kernel(op: &str) -> Option<Kernel> {
    Some(Single(match op {
        "Dequantize" => dequantize,
        "Sqrt" => |op| unary(op, |_| None, |x| Some(x.sqrt())),
        "Rsqrt" => |op| unary(op, |_| None, |x| Some(x.sqrt().recip())),
        "Reciprocal" => |op| unary(op, |_| None, |x| Some(x.recip())),
        _ => return None,
    }))
}

fn either(
    x: Number,
    y: Number,
    ints: fn(i128, i128) -> Option<i128>,
    floats: fn(f64, f64) -> Option<f64>,
) -> Option<Number> {
    match (x, y) {
        (Int(x), Int(y)) => ints(x, y).map(Int),
        (Float(x), Float(y)) => floats(x, y).map(Float),
        _ => None,
    }
}

fn whole(x: Number, y: Number, ints: fn(i128, i128) -> Option<i128>) -> Option<Number> {
    either(x, y, ints, |_, _| None)
}

fn add(x: Number, y: Number) -> Option<Number> {
    either(x, y, i128::checked_add, |x, y| Some(x + y))
}

fn multiply(x: Number, y: Number) -> Option<Number> {
    either(x, y, |x, y| Some(x.wrapping_mul(y)), |x, y| Some(x * y))
}

/// The least integer over -1 overflows, and kernels differ in what they make of that.
fn divide(x: i128, y: i128) -> Option<i128> {
    x.checked_div(y).filter(|_| y != -1 || x >= 0)
}

/// The remainder that has the sign of `y`.
fn modulo(x: i128, y: i128) -> Option<i128> {
    Some((x.checked_rem(y)? + y) % y)
}

/// Which operand wins between NaNs, or zeros of both signs, depends on the processor.
fn order(x: Number, y: Number) -> Option<Ordering> {
    match (x, y) {
        (Float(x), Float(y)) if x == y && x.to_bits() != y.to_bits() => None,
        _ => x.partial_cmp(&y),
    }
}

fn maximum(x: Number, y: Number) -> Option<Number> {
    Some(if order(x, y)?.is_ge() { x } else { y })
}

fn minimum(x: Number, y: Number) -> Option<Number> {
    Some(if order(x, y)?.is_le() { x } else { y })
}

fn unary(
    op: &Operation,
    ints: fn(i128) -> Option<i128>,
    floats: fn(f64) -> Option<f64>,
) -> Option<Tensor> {
    let input = op.operand(0)?;
    let values = Numbers::of(input)?;
    op.compute(input.dtype(), input.dims(), |position| match values.get(position) {
        Int(x) => ints(x).map(Int),
        Float(x) => floats(x).map(Float),
    })
}

/// The dimensions that two operands broadcast to, and the walk over each.
fn align(op: &Operation) -> Option<(Vec<i64>, View, View)> {
    let [x, y] = op.operands else { return None };
    let dims = geometry::broadcast(x.dims(), y.dims()).filter(|_| x.dtype() == y.dtype())?;
    let views = (View::broadcast(x, &dims)?, View::broadcast(y, &dims)?);
    Some((dims, views.0, views.1))
}

fn binary(op: &Operation, combine: fn(Number, Number) -> Option<Number>) -> Option<Tensor> {
    let ((dims, left, right), dtype) = (align(op)?, op.operand(0)?.dtype());
    op.admit(dtype, &dims)?;
    let (x, y) = (Numbers::of(op.operand(0)?)?, Numbers::of(op.operand(1)?)?);
    op.compute(dtype, &dims, |position| {
        combine(x.get(left.at(position)), y.get(right.at(position)))
    })
}

fn compare(op: &Operation, holds: fn(Option<Ordering>) -> bool) -> Option<Tensor> {
    let ((dims, left, right), x, y) = (align(op)?, op.operand(0)?, op.operand(1)?);
    let by = |order: &dyn Fn(usize, usize) -> Option<Ordering>| {
        op.compute(DType::BOOL, &dims, |at| Some(holds(order(left.at(at), right.at(at))).into()))
    };
    if x.dtype() == DType::STRING {
        let (x, y) = (Cells::of(x)?, Cells::of(y)?);
        by(&|i, j| x.get(i).partial_cmp(y.get(j)))
    } else {
        let (x, y) = (Numbers::of(x)?, Numbers::of(y)?);
        by(&|i, j| x.get(i).partial_cmp(&y.get(j)))
    }
}

/// A `start` that is an integer keeps floats out, since adding those depends on the order.
fn reduce(
    op: &Operation,
    start: Option<Number>,
    combine: fn(Number, Number) -> Option<Number>,
) -> Option<Tensor> {
    let (input, axes) = (op.operand(0)?, op.integers(1)?);
    if op.operand(1)?.dims().len() > 1 {
        return None;
    }
    let mask = geometry::axis_mask(&axes, input.dims().len())?;
    (mask.iter().filter(|&&reduced| reduced).count() == axes.len()).then_some(())?;
    let dims = geometry::reduce(input.dims(), &axes, op.attrs.flag("keep_dims"))?;
    let all = View::whole(input)?.axes;
    let [kept, reduced] = [false, true].map(|side| View {
        start: 0,
        axes: all.iter().zip(&mask).filter(|(_, on)| **on == side).map(|(&axis, _)| axis).collect(),
    });
    let count: i64 = reduced.axes.iter().map(|(len, _)| len).product();
    let values = Numbers::of(input)?;
    op.compute(input.dtype(), &dims, |position| {
        let mut group =
            (0..count as usize).map(|step| values.get(kept.at(position) + reduced.at(step)));
        let first = start.or_else(|| group.next())?;
        group.try_fold(first, combine)
    })
}

fn cast(op: &Operation) -> Option<Tensor> {
    let (input, to) = (op.operand(0)?, op.attrs.dtype("DstT")?);
    if input.dtype() == to {
        return Some(input.clone());
    }
    op.admit(to, input.dims()).filter(|_| !op.attrs.flag("Truncate"))?;
    let values = Numbers::of(input)?;
    op.compute(to, input.dims(), |position| match values.get(position) {
        value if to == DType::BOOL => Some((value != Int(0) && value != Float(0.0)).into()),
        Int(x) if to == DType::DOUBLE => Some(Float(x as f64)),
        Int(x) if to.is_float() => Some(Float((x as f32).into())),
        // C++ leaves a float that the integer type cannot hold undefined.
        Float(x) if to.is_integer() => {
            let held = to.integer(&(x as i128).to_le_bytes()[..to.width()?]);
            (x.is_finite() && held == x as i128).then_some(Int(held))
        }
        value => Some(value),
    })
}

fn filled(op: &Operation, value: i8) -> Option<Tensor> {
    let input = op.operand(0)?;
    let value = if input.dtype().is_float() { Float(value.into()) } else { Int(value.into()) };
    op.compute(input.dtype(), input.dims(), |_| Some(value))
}

fn range(op: &Operation) -> Option<Tensor> {
    let (start, step) = (op.integer(0)?, op.integer(2)?);
    let len = geometry::range_len(start, op.integer(1)?, step)?;
    op.compute(op.operand(0)?.dtype(), &[len], |at| Some(Int((start + at as i64 * step).into())))
}
