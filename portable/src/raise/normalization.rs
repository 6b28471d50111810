//! Layer norm. Its scale and its offset stay ops of their own, which a writer may fuse.

use graphfrost_base::Result;
use graphfrost_ir::DType;

use crate::Size::Known;
use crate::{Binary, Builder, Graph, Op, Real, Unary, Value};

/// What is normalised, and how.
#[derive(Clone, Copy)]
struct Moments {
    x: Value,
    mean: Value,
    epsilon: f64,
}

/// `(x - mean) · rsqrt(variance + ε)`, perhaps with a scale on the second factor, or as a quotient.
pub fn layer_norm(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let centres =
        |deviation, it: &Moments| b.pair_of(deviation, Binary::Sub) == Some([it.x, it.mean]);
    let as_product = b.either_way(value, Binary::Mul, |deviation, factor| {
        scaled_factor(b, factor).filter(|(moments, _)| centres(deviation, moments))
    });
    let found = as_product.or_else(|| {
        let [deviation, root] = b.pair_of(value, Binary::Div)?;
        let moments = moments(b, b.argument_of(root, Unary::Sqrt)?)?;
        if centres(deviation, &moments) { Some((moments, None)) } else { None }
    });
    found.map_or(Ok(None), |(moments, scale)| normalized(b, moments, scale))
}

/// `x · f + (offset - mean · f)` with `f = rsqrt(variance + ε) · scale`, as
/// `tf.nn.batch_normalization` has it. The scale and the offset may be missing.
pub fn layer_norm_with_folded_mean(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let found = b.either_way(value, Binary::Add, |scaled, shift| {
        b.either_way(scaled, Binary::Mul, |x, factor| {
            let (moments, scale) = scaled_factor(b, factor).filter(|(it, _)| it.x == x)?;
            let is_moved = |term, sign| b.is_product(term, sign, &[moments.mean, factor]);
            let offset = match b.pair_of(shift, Binary::Sub) {
                Some([offset, moved]) if is_moved(moved, 1.0) => Some(offset),
                _ if is_moved(shift, -1.0) => None,
                _ => Some(b.either_way(shift, Binary::Add, |moved, offset| {
                    if is_moved(moved, -1.0) { Some(offset) } else { None }
                })?),
            };
            Some((moments, scale, offset))
        })
    });
    let Some((moments, scale, offset)) = found else { return Ok(None) };
    match (normalized(b, moments, scale)?, offset) {
        (Some(scaled), Some(offset)) => b.add(scaled, offset).map(Some),
        (scaled, _) => Ok(scaled),
    }
}

/// `rsqrt(variance + ε)`, perhaps times a scale.
fn scaled_factor(graph: &Graph, factor: Value) -> Option<(Moments, Option<Value>)> {
    let plain = |factor| moments(graph, graph.argument_of(factor, Unary::Rsqrt)?);
    match plain(factor) {
        Some(moments) => Some((moments, None)),
        None => graph.either_way(factor, Binary::Mul, |it, scale| Some((plain(it)?, Some(scale)))),
    }
}

/// The moments, if `raised` is `mean((x - mean(x))²) + ε`.
fn moments(graph: &Graph, raised: Value) -> Option<Moments> {
    let (variance, epsilon) = graph
        .either_way(raised, Binary::Add, |it, epsilon| Some((it, graph.scalar_in(epsilon)?)))?;
    let variance = without_correction(graph, variance).unwrap_or(variance);
    let op @ Op::Mean { keeps_axes: true, .. } = &graph.producer(variance).op else { return None };
    let deviation = squared(graph, graph.producer(variance).operands[0])?;
    let [x, mean] = graph.pair_of(deviation, Binary::Sub)?;
    if graph.operands_of(mean, op) == Some(&[x]) {
        Some(Moments { x, mean, epsilon })
    } else {
        None
    }
}

/// Keras 3 has `max(mean(d²) - mean(d)², 0)` for the variance, in which `mean(d)` is only rounding.
fn without_correction(graph: &Graph, variance: Value) -> Option<Value> {
    let [difference, least] = graph.pair_of(variance, Binary::Max)?;
    let [plain, correction] = graph.pair_of(difference, Binary::Sub)?;
    let (mean, of_squares) = (squared(graph, correction)?, graph.producer(plain));
    let deviation = squared(graph, *of_squares.operands.first()?)?;
    let is_correction = graph.scalar_in(least) == Some(0.0)
        && graph.operands_of(mean, &of_squares.op) == Some(&[deviation]);
    if is_correction { Some(plain) } else { None }
}

fn squared(graph: &Graph, square: Value) -> Option<Value> {
    graph.pair_of(square, Binary::Mul).filter(|[x, y]| x == y).map(|[x, _]| x)
}

/// `None` unless the mean is over the last axes, leaving aside those of length 1.
fn normalized(b: &mut Builder, moments: Moments, scale: Option<Value>) -> Result<Option<Value>> {
    let (Op::Mean { axes, .. }, sizes) = (&b.producer(moments.mean).op, b.sizes(moments.x)) else {
        return Ok(None);
    };
    let is_within = |axis: &usize| axes.contains(axis) || sizes[*axis] == Known(1);
    let outer = (0..sizes.len()).rev().find(|axis| !is_within(axis)).map_or(0, |last| last + 1);
    // The op's epsilon is a `float32`.
    let is_too_wide = b.dtype(moments.x) == DType::DOUBLE;
    if is_too_wide || axes.iter().any(|&axis| axis < outer && sizes[axis] != Known(1)) {
        return Ok(None);
    }
    let len @ Known(1..) = b.product(&sizes[outer..]) else { return Ok(None) };
    let is_last = sizes[sizes.len() - 1] == len;
    let rows = if is_last {
        moments.x
    } else {
        b.reshape(moments.x, &[&sizes[..outer], &[len]].concat())?
    };
    let rows = b.layer_norm(rows, Real::new(moments.epsilon as f32));
    let result = b.reshape(rows, &sizes)?;
    scale.map_or(Ok(result), |scale| b.mul(result, scale)).map(Some)
}
