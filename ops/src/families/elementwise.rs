//! Ops that compute each element from those in the same place of their operands.

use std::cmp::Ordering;

use graphfrost_ir::{DType, Shape, Tensor};

use super::{broadcast, common_shape, unchanged};
use crate::Trait::{Commutative, Elementwise, Unary};
use crate::eval::cells::{Cells, Walk};
use crate::eval::number::Number::{self, Float, Int};
use crate::eval::number::Numbers;
use crate::eval::{Operation, REJECTED};
use crate::geometry::{self, Dims};
use crate::infer::{self, Contents, Fact, GAP, Inference, Inferred, OrStop, Stop};
use crate::{Attempt, OrDecline, Row, decline_unless};

const fn unary(names: &'static str) -> Row {
    Row::of(names).with(&[Elementwise, Unary]).shape(unchanged)
}

const fn binary(names: &'static str) -> Row {
    Row::of(names).with(&[Elementwise]).shape(broadcast)
}

const fn commutative(names: &'static str) -> Row {
    binary(names).with(&[Commutative])
}

pub const ROWS: &[Row] = &[
    unary(
        "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Elu Erf Erfc Exp Expm1 Invert IsFinite IsInf \
         IsNan LeakyRelu Log Log1p Relu Relu6 Rint Round Selu Sigmoid Sign Sin Sinh Softplus \
         Softsign Tan Tanh",
    ),
    unary("LogicalNot").kernel(|op| map(op, |x| Some(x ^ 1), |_| None)),
    unary("Neg").kernel(|op| map(op, |x| Some(-x), |x| Some(-x))),
    unary("Abs").kernel(|op| map(op, |x| Some(x.abs()), |x| Some(x.abs()))),
    unary("Square").kernel(|op| map(op, |x| Some(x.wrapping_mul(x)), |x| Some(x * x))),
    unary("Floor").kernel(|op| map(op, |_| None, |x| Some(x.floor()))),
    unary("Ceil").kernel(|op| map(op, |_| None, |x| Some(x.ceil()))),
    unary("Sqrt").rough_kernel(|op| map(op, |_| None, |x| Some(x.sqrt()))),
    unary("Rsqrt").rough_kernel(|op| map(op, |_| None, |x| Some(x.sqrt().recip()))),
    unary("Reciprocal").rough_kernel(|op| map(op, |_| None, |x| Some(x.recip()))),
    unary("Cast")
        .lends(|op, _| op.dtype("SrcT") == op.dtype("DstT"))
        .facts(cast_facts)
        .kernel(cast),
    binary("Atan2 DivNoNan Mod MulNoNan Pow TruncateDiv"),
    commutative("BitwiseAnd BitwiseOr BitwiseXor SquaredDifference"),
    Row::of("ApproximateEqual").with(&[Commutative]),
    // It also joins strings.
    binary("Add").kernel(|op| zip(op, Number::sum)),
    commutative("AddV2").kernel(|op| zip(op, Number::sum)),
    binary("Sub").kernel(|op| zip(op, |x, y| x.combine(y, i128::checked_sub, |x, y| Some(x - y)))),
    commutative("Mul").kernel(|op| zip(op, Number::product)),
    binary("Div").kernel(|op| zip(op, quotient)),
    binary("RealDiv").kernel(|op| {
        decline_unless(
            op["x"].dtype().is_float(),
            "TensorFlow has few kernels of it for integers",
        )?;
        zip(op, quotient)
    }),
    binary("FloorDiv").kernel(|op| {
        zip(op, |x, y| x.combine(y, |x, y| divide(x - modulo(x, y)?, y), |_, _| None))
    }),
    binary("FloorMod").kernel(|op| zip(op, |x, y| x.combine(y, modulo, |_, _| None))),
    binary("Maximum").kernel(|op| zip(op, Number::maximum)),
    binary("Minimum").kernel(|op| zip(op, Number::minimum)),
    commutative("LogicalOr").kernel(|op| zip(op, Number::maximum)),
    commutative("LogicalAnd").kernel(|op| zip(op, Number::minimum)),
    commutative("Equal")
        .shape(equality_dims)
        .kernel(|op| compare(op, |it| it == Some(Ordering::Equal))),
    commutative("NotEqual")
        .shape(equality_dims)
        .kernel(|op| compare(op, |it| it != Some(Ordering::Equal))),
    binary("Less").kernel(|op| compare(op, |order| order.is_some_and(Ordering::is_lt))),
    binary("LessEqual").kernel(|op| compare(op, |order| order.is_some_and(Ordering::is_le))),
    binary("Greater").kernel(|op| compare(op, |order| order.is_some_and(Ordering::is_gt))),
    binary("GreaterEqual").kernel(|op| compare(op, |order| order.is_some_and(Ordering::is_ge))),
    Row::of("Bucketize ClipByValue ComplexAbs Imag Real").shape(unchanged),
    Row::of("AddN")
        .with(&[Commutative])
        .lends_only_operand()
        .shape(|op| Ok(common_shape(op.list("inputs"))?.dims().known()?.to_vec())),
];

fn quotient(x: Number, y: Number) -> Option<Number> {
    x.combine(y, divide, |x, y| Some(x / y))
}

/// The least integer over -1 overflows, and kernels differ in what they make of that.
fn divide(x: i128, y: i128) -> Option<i128> {
    if y == -1 && x < 0 { None } else { x.checked_div(y) }
}

/// The remainder that has the sign of `y`.
fn modulo(x: i128, y: i128) -> Option<i128> {
    Some((x.checked_rem(y)? + y) % y)
}

fn map(
    op: &Operation,
    ints: fn(i128) -> Option<i128>,
    floats: fn(f64) -> Option<f64>,
) -> Attempt<Tensor> {
    let (input, values) = (&op["x"], Numbers::of(&op["x"])?);
    op.compute(input.dtype(), input.dims(), |position| match values.get(position) {
        Int(x) => ints(x).map(Int),
        Float(x) => floats(x).map(Float),
    })
}

/// The dimensions that two operands broadcast to, and the walk over each.
fn align(op: &Operation) -> Attempt<(Dims, Walk, Walk)> {
    let (x, y) = (&op["x"], &op["y"]);
    decline_unless(x.dtype() == y.dtype(), REJECTED)?;
    let dims = geometry::broadcast(x.dims(), y.dims()).or_decline(REJECTED)?;
    let (left, right) = (Walk::broadcast(x, &dims)?, Walk::broadcast(y, &dims)?);
    Ok((dims, left, right))
}

fn zip(op: &Operation, combine: fn(Number, Number) -> Option<Number>) -> Attempt<Tensor> {
    let ((dims, left, right), dtype) = (align(op)?, op["x"].dtype());
    op.admit(dtype, &dims)?;
    let (x, y) = (Numbers::of(&op["x"])?, Numbers::of(&op["y"])?);
    op.compute(dtype, &dims, |at| combine(x.get(left.at(at)), y.get(right.at(at))))
}

fn equality_dims(op: &Inference) -> Inferred<Dims> {
    if op.flag("incompatible_shape_error") {
        return broadcast(op);
    }
    // Operands that turn out not to fit give a scalar.
    let is_static = op.operands().iter().all(|operand| operand.shape.is_static());
    let has_scalar = op.operands().iter().any(|operand| operand.shape.rank() == Some(0));
    if is_static || has_scalar { broadcast(op).ok().known() } else { Err(Stop::Unknown) }
}

fn compare(op: &Operation, holds: fn(Option<Ordering>) -> bool) -> Attempt<Tensor> {
    let ((dims, left, right), x, y) = (align(op)?, &op["x"], &op["y"]);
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

/// Sizes of which some are unknown stay what they are from one integer type to the other.
fn cast_facts(op: &Inference) -> Inferred<Vec<Fact>> {
    let input = op["x"];
    if let Some(facts) = infer::evaluated(op)? {
        return Ok(facts);
    }
    let gives_sizes = matches!(op.results.first_dtype, Some(DType::INT32 | DType::INT64));
    let fits = |size: i64| size == GAP || i32::try_from(size).is_ok();
    if gives_sizes
        && matches!(input.contents, Contents::Partial(_))
        && input.with_gaps().is_some_and(|sizes| sizes.into_iter().all(fits))
    {
        return Ok(vec![input.clone()]);
    }
    Ok(vec![Fact::shaped(Shape::of(unchanged(op)?))])
}

fn cast(op: &Operation) -> Attempt<Tensor> {
    let (input, to) = (&op["x"], op.dtype("DstT").or_decline(REJECTED)?);
    if input.dtype() == to {
        return Ok(input.clone());
    }
    decline_unless(!op.flag("Truncate"), "it truncates")?;
    op.admit(to, input.dims())?;
    let values = Numbers::of(input)?;
    op.compute(to, input.dims(), |position| match values.get(position) {
        value if to == DType::BOOL => Some((!value.is_zero()).into()),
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
