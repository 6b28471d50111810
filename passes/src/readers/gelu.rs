//! The spellings of GELU that readers replace by a kernel of their own.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use graphfrost_ir::{Function, NodeId, ValueId};
use graphfrost_ops::{Literal, NodeView};

/// Whether the node is the error function of `(x * 0.5) * (1 + erf(x / √2))` or of
/// `(x * 0.5) * erfc(-x / √2)`.
pub fn holds(func: &Function, node: NodeId) -> bool {
    matches!(func.op(node), "Erf" | "Erfc") && matches(func, node) == Some(true)
}

fn matches(func: &Function, node: NodeId) -> Option<bool> {
    let argument = NodeView::of(func, node)["x"];
    let scaled = operand_beside(func, argument, &["Mul"], FRAC_1_SQRT_2)
        .or_else(|| operand_beside(func, argument, &["RealDiv"], SQRT_2))?;
    let (x, gate) = if func.op(node) == "Erf" {
        let sum = *func.results(func.only_user(func.result(node, 0))?).first()?;
        operand_beside(func, sum, &["Add", "AddV2"], 1.0)?;
        (scaled, sum)
    } else {
        let negation = Some(func.producer(scaled)).filter(|&node| func.op(node) == "Neg")?;
        (NodeView::of(func, negation)["x"], func.result(node, 0))
    };
    let product = func.only_user(gate).filter(|&user| func.op(user) == "Mul")?;
    Some(operand_beside(func, NodeView::of(func, product)["x"], &["Mul"], 0.5)? == x)
}

/// The other operand, if one of `ops` makes `value` from it and `number`.
fn operand_beside(func: &Function, value: ValueId, ops: &[&str], number: f64) -> Option<ValueId> {
    let node = Some(func.producer(value)).filter(|&node| ops.contains(&func.op(node)))?;
    let is_number = |value| {
        let scalar = Literal::tensor_behind(func, value).filter(|tensor| tensor.dims().is_empty());
        scalar.and_then(|tensor| tensor.values::<f32>().ok()) == Some(vec![number as f32])
    };
    match *func.operands(node) {
        [x, constant] if is_number(constant) => Some(x),
        [constant, x] if is_number(constant) && func.op(node) != "RealDiv" => Some(x),
        _ => None,
    }
}
