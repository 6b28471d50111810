//! Expansions of plain arithmetic.

use graphfrost_ir::{Attr, Builder, NodeId, ValueId};
use graphfrost_ops::{Attempt, Declined, Literal, OrDecline};

use super::finish;
use super::formula::{float_type, scalar};
use crate::readers::dtypes::cast;
use crate::rewriter::Rewriter;

/// A constant of the type of the node's result, if that is a float.
fn number(rewriter: &mut Rewriter, node: NodeId, value: f64) -> Attempt<ValueId> {
    scalar(rewriter, node, float_type(rewriter, node)?, value)
}

/// The value of a real scalar. Widening a complex one would give its modulus.
fn known_scalar(rewriter: &Rewriter, value: ValueId) -> Option<f64> {
    let tensor = rewriter.facts[value].constant()?;
    if !tensor.dims().is_empty() || tensor.dtype().is_complex() {
        return None;
    }
    Some(tensor.dtype().widen(&tensor.bytes().ok()?))
}

/// The other operand and the scalar, if one of a node's two operands is a known scalar.
fn beside_scalar(rewriter: &Rewriter, node: NodeId) -> Option<(ValueId, ValueId)> {
    let &[a, b] = rewriter.func.operands(node) else { return None };
    [(a, b), (b, a)].into_iter().find(|&(_, scalar)| known_scalar(rewriter, scalar).is_some())
}

pub fn negate(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let minus_one = number(rewriter, node, -1.0)?;
    finish(rewriter, node, "Mul", &[x, minus_one])
}

pub fn reciprocal_root(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let root = rewriter.op(node, "Sqrt", &[x]);
    finish(rewriter, node, "Reciprocal", &[root])
}

pub fn squared_difference(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    float_type(rewriter, node)?;
    let difference = rewriter.op(node, "Sub", &[x, rewriter.operand(node, "y")]);
    finish(rewriter, node, "Square", &[difference])
}

/// A constant over a tensor is its product with the tensor's reciprocal.
pub fn divide_constant(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    float_type(rewriter, node)?;
    Literal::behind(rewriter.func, x).or_no_match()?;
    let reciprocal = rewriter.op(node, "Reciprocal", &[rewriter.operand(node, "y")]);
    finish(rewriter, node, "Mul", &[reciprocal, x])
}

pub fn clip(rewriter: &mut Rewriter, node: NodeId, _: ValueId) -> Attempt<()> {
    let Some((x, bound)) = beside_scalar(rewriter, node) else { return leaky_relu(rewriter, node) };
    let operands = match rewriter.func.op(node) {
        "Maximum" => [x, bound, number(rewriter, node, f64::INFINITY)?],
        _ => [x, number(rewriter, node, f64::NEG_INFINITY)?, bound],
    };
    finish(rewriter, node, "ClipByValue", &operands)
}

/// `Maximum(alpha * x, x)`, as TensorFlow 1 spelled it.
fn leaky_relu(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let (&[a, b], "Maximum") = (rewriter.func.operands(node), rewriter.func.op(node)) else {
        return Err(Declined::NoMatch);
    };
    let slope = |(x, scaled)| {
        let product = rewriter.func.producer(scaled);
        if rewriter.func.op(product) != "Mul" || rewriter.anchors[product] {
            return None;
        }
        let (_, alpha) = beside_scalar(rewriter, product).filter(|&(factor, _)| factor == x)?;
        let alpha = known_scalar(rewriter, alpha)?;
        let narrow = alpha as f32;
        if f64::from(narrow) == alpha && alpha <= 1.0 { Some((x, narrow)) } else { None }
    };
    let (x, alpha) = [(a, b), (b, a)].into_iter().find_map(slope).or_no_match()?;
    float_type(rewriter, node)?;
    finish(rewriter, node, "LeakyRelu", &[x])?;
    rewriter.func[node].attrs.set("alpha", Attr::float(alpha));
    Ok(())
}

pub fn unclip(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let lowered = rewriter.op(node, "Minimum", &[x, rewriter.operand(node, "clip_value_max")]);
    finish(rewriter, node, "Maximum", &[lowered, rewriter.operand(node, "clip_value_min")])
}

pub fn power(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let is_float = float_type(rewriter, node).is_ok();
    match known_scalar(rewriter, rewriter.operand(node, "y")).or_no_match()? {
        2.0 => finish(rewriter, node, "Mul", &[x, x]),
        3.0 => {
            let square = rewriter.op(node, "Square", &[x]);
            finish(rewriter, node, "Mul", &[square, x])
        }
        0.5 if is_float => finish(rewriter, node, "Sqrt", &[x]),
        -0.5 if is_float => reciprocal_root(rewriter, node, x),
        -1.0 if is_float => finish(rewriter, node, "Reciprocal", &[x]),
        _ => Err(Declined::NoMatch),
    }
}

/// The least element is the opposite of the greatest of the opposites.
pub fn least(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    float_type(rewriter, node)?;
    let operands = [rewriter.op(node, "Neg", &[x]), rewriter.operand(node, "reduction_indices")];
    let keep = [("keep_dims", Attr::bool(rewriter.view(node).flag("keep_dims")))];
    let greatest = Builder::before(rewriter.func, node).op("Max", &operands, &keep);
    rewriter.anchors[rewriter.func.producer(greatest)] = rewriter.anchors[node];
    finish(rewriter, node, "Neg", &[greatest])
}

/// For signed integers. The division that truncates is one too large where a remainder is left whose
/// sign is not the divisor's.
pub fn floor_division(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let y = rewriter.operand(node, "y");
    let dtype = rewriter.func.ty(x).dtype.filter(|dtype| dtype.is_integer() && dtype.is_signed());
    let dtype = dtype.or_no_match()?;
    let quotient = rewriter.op(node, "TruncateDiv", &[x, y]);
    let multiple = rewriter.op(node, "Mul", &[quotient, y]);
    let remainder = rewriter.op(node, "Sub", &[x, multiple]);
    let signs = [rewriter.op(node, "Sign", &[remainder]), rewriter.op(node, "Sign", &[y])];
    let (agreement, zero) =
        (rewriter.op(node, "Mul", &signs), rewriter.op(node, "ZerosLike", &[y]));
    let is_over = rewriter.op(node, "Less", &[agreement, zero]);
    let excess = cast(&mut Builder::before(rewriter.func, node), is_over, dtype);
    if rewriter.func.op(node) == "FloorDiv" {
        return finish(rewriter, node, "Sub", &[quotient, excess]);
    }
    let step = rewriter.op(node, "Mul", &[excess, y]);
    finish(rewriter, node, "AddV2", &[remainder, step])
}
