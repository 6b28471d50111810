//! Expansions of plain arithmetic.

use graphfrost_ir::{Attr, Builder, NodeId, ValueId};

use super::finish;
use super::formula::{float_type, scalar};
use crate::optimize::body::{Body, Source};
use crate::targets::dtypes::cast;

/// A constant of the type of the node's result, if that is a float.
fn number(body: &mut Body, node: NodeId, value: f64) -> Option<ValueId> {
    scalar(body, node, float_type(body, node)?, value)
}

/// The value of a real scalar. Widening a complex one would give its modulus.
fn known_scalar(body: &Body, value: ValueId) -> Option<f64> {
    let tensor = body.facts[value].constant()?;
    if !tensor.dims().is_empty() || tensor.dtype().is_complex() {
        return None;
    }
    Some(tensor.dtype().widen(&tensor.bytes().ok()?))
}

/// The other operand and the scalar, if one of a node's two operands is a known scalar.
fn beside_scalar(body: &Body, node: NodeId) -> Option<(ValueId, ValueId)> {
    let &[a, b] = body.func.operands(node) else { return None };
    [(a, b), (b, a)].into_iter().find(|&(_, scalar)| known_scalar(body, scalar).is_some())
}

pub fn negate(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let minus_one = number(body, node, -1.0)?;
    finish(body, node, "Mul", &[x, minus_one])
}

pub fn reciprocal_root(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let root = body.op(node, "Sqrt", &[x]);
    finish(body, node, "Reciprocal", &[root])
}

pub fn squared_difference(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    float_type(body, node)?;
    let difference = body.op(node, "Sub", &[x, body.func.operand(node, 1)]);
    finish(body, node, "Square", &[difference])
}

/// A constant over a tensor is its product with the tensor's reciprocal.
pub fn divide_constant(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    float_type(body, node)?;
    Source::of(body.func, x)?;
    let reciprocal = body.op(node, "Reciprocal", &[body.func.operand(node, 1)]);
    finish(body, node, "Mul", &[reciprocal, x])
}

pub fn clip(body: &mut Body, node: NodeId, _: ValueId) -> Option<()> {
    let Some((x, bound)) = beside_scalar(body, node) else { return leaky_relu(body, node) };
    let operands = match body.func.op(node) {
        "Maximum" => [x, bound, number(body, node, f64::INFINITY)?],
        _ => [x, number(body, node, f64::NEG_INFINITY)?, bound],
    };
    finish(body, node, "ClipByValue", &operands)
}

/// `Maximum(alpha * x, x)`, as TensorFlow 1 spelled it.
fn leaky_relu(body: &mut Body, node: NodeId) -> Option<()> {
    let (&[a, b], "Maximum") = (body.func.operands(node), body.func.op(node)) else { return None };
    let slope = |(x, scaled)| {
        let product = Some(body.func.producer(scaled)).filter(|&it| body.func.op(it) == "Mul")?;
        let (_, alpha) = beside_scalar(body, product).filter(|&(factor, _)| factor == x)?;
        let alpha = known_scalar(body, alpha).filter(|_| !body.anchors[product])?;
        Some((x, alpha as f32)).filter(|&(_, narrow)| f64::from(narrow) == alpha && alpha <= 1.0)
    };
    let (x, alpha) = [(a, b), (b, a)].into_iter().find_map(slope)?;
    float_type(body, node)?;
    finish(body, node, "LeakyRelu", &[x])?;
    body.func[node].attrs.set("alpha", Attr::float(alpha));
    Some(())
}

pub fn unclip(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let lowered = body.op(node, "Minimum", &[x, body.func.operand(node, 2)]);
    finish(body, node, "Maximum", &[lowered, body.func.operand(node, 1)])
}

pub fn power(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let is_float = float_type(body, node).is_some();
    match known_scalar(body, body.func.operand(node, 1))? {
        2.0 => finish(body, node, "Mul", &[x, x]),
        3.0 => {
            let square = body.op(node, "Square", &[x]);
            finish(body, node, "Mul", &[square, x])
        }
        0.5 if is_float => finish(body, node, "Sqrt", &[x]),
        -0.5 if is_float => reciprocal_root(body, node, x),
        -1.0 if is_float => finish(body, node, "Reciprocal", &[x]),
        _ => None,
    }
}

/// The least element is the opposite of the greatest of the opposites.
pub fn least(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    float_type(body, node)?;
    let operands = [body.op(node, "Neg", &[x]), body.func.operand(node, 1)];
    let keep = [("keep_dims", Attr::bool(body.func[node].attrs.flag("keep_dims")))];
    let greatest = Builder::before(body.func, node).op("Max", &operands, &keep);
    body.anchors[body.func.producer(greatest)] = body.anchors[node];
    finish(body, node, "Neg", &[greatest])
}

/// For signed integers. The division that truncates is one too large where a remainder is left whose
/// sign is not the divisor's.
pub fn floor_division(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let y = body.func.operand(node, 1);
    let dtype = body.func.ty(x).dtype.filter(|dtype| dtype.is_integer() && dtype.is_signed())?;
    let quotient = body.op(node, "TruncateDiv", &[x, y]);
    let multiple = body.op(node, "Mul", &[quotient, y]);
    let remainder = body.op(node, "Sub", &[x, multiple]);
    let signs = [body.op(node, "Sign", &[remainder]), body.op(node, "Sign", &[y])];
    let (agreement, zero) = (body.op(node, "Mul", &signs), body.op(node, "ZerosLike", &[y]));
    let is_over = body.op(node, "Less", &[agreement, zero]);
    let excess = cast(&mut Builder::before(body.func, node), is_over, dtype);
    if body.func.op(node) == "FloorDiv" {
        return finish(body, node, "Sub", &[quotient, excess]);
    }
    let step = body.op(node, "Mul", &[excess, y]);
    finish(body, node, "AddV2", &[remainder, step])
}
