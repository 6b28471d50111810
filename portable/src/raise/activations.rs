//! Activations that are saved as formulas.

use std::f64::consts::FRAC_1_SQRT_2;

use graphfrost_base::Result;

use crate::{Activation, Binary, Builder, Graph, Unary, Value};

/// `a` and `c` in `tanh(a · (x + c · x³))`.
pub(crate) const GELU_TANH: [f64; 2] = [0.797_884_560_802_865_4, 0.044_715];

/// The factors of a product of floats that might be its gate.
fn factors(graph: &Graph, value: Value) -> Vec<Value> {
    if graph.dtype(value).is_float() { graph.as_product(value, &[]).1 } else { Vec::new() }
}

/// `x / 2 · gate(x)`
pub fn gelu(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let found = factors(b, value)
        .into_iter()
        .find_map(|gate| gelu_gate(b, gate).filter(|&(_, x)| b.is_product(value, 0.5, &[x, gate])));
    found.map(|(op, x)| b.unary(op, x)).transpose()
}

/// `erfc(-x / √2)`, `1 + erf(x / √2)`, or one plus the hyperbolic tangent that is near that.
fn gelu_gate(graph: &Graph, gate: Value) -> Option<(Unary, Value)> {
    if let Some(scaled) = graph.argument_of(gate, Unary::Erfc) {
        return Some((Unary::Gelu, graph.beside_factor(scaled, -FRAC_1_SQRT_2)?));
    }
    let odd = graph.beside_term(gate, 1.0)?;
    if let Some(scaled) = graph.argument_of(odd, Unary::Erf) {
        return Some((Unary::Gelu, graph.beside_factor(scaled, FRAC_1_SQRT_2)?));
    }
    let bent = graph.beside_factor(graph.argument_of(odd, Unary::Tanh)?, GELU_TANH[0])?;
    graph.either_way(bent, Binary::Add, |x, cube| {
        if graph.is_product(cube, GELU_TANH[1], &[x; 3]) {
            Some((Unary::GeluTanh, x))
        } else {
            None
        }
    })
}

/// `x`, if `gate` is `relu6(x + 3)`.
fn hard_gate(graph: &Graph, gate: Value) -> Option<Value> {
    let node = graph.producer(gate);
    match graph.activation(node)? {
        Activation::Relu6 => graph.beside_term(node.operands[0], 3.0),
        Activation::Relu => None,
    }
}

/// `relu6(x + 3) / 6`
pub fn hard_sigmoid(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let mut gates =
        factors(b, value).into_iter().filter(|&it| b.is_product(value, 1.0 / 6.0, &[it]));
    let found = gates.find_map(|gate| hard_gate(b, gate));
    found.map(|x| b.unary(Unary::HardSigmoid, x)).transpose()
}

/// `x · relu6(x + 3) / 6`
pub fn hard_swish(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let found = factors(b, value).into_iter().find_map(|gate| {
        match b.argument_of(gate, Unary::HardSigmoid) {
            Some(x) => Some((x, 1.0)),
            None => Some((hard_gate(b, gate)?, 1.0 / 6.0)),
        }
        .filter(|&(x, number)| b.is_product(value, number, &[x, gate]))
    });
    found.map(|(x, _)| b.unary(Unary::HardSwish, x)).transpose()
}
