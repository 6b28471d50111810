//! Gives the ops that scale and shift channels by constants the two forms that OpenCV reads right:
//! a `BiasAdd` straight after a convolution or a matrix product, and otherwise a `Mul` and then an
//! `AddV2`, each with a scalar or a vector.
//!
//! Takes either kind of body, and `float32` tensors whose channels come last.

use graphfrost_base::limits;
use graphfrost_ir::{DType, Function, NodeId, Tensor, ValueId};
use graphfrost_ops::{Attempt, Declined, Literal, NodeView, OrDecline};

use crate::optimize::affine::{ChannelConstants, Channels};
use crate::rewriter::{Rewriter, rewrite_nodes};
use crate::{Bodies, Pass};

pub const PASS: Pass = Pass {
    name: "normalize-channel-ops",
    tensorflow_name: None,
    summary: "Write each scale and shift by constants as a BiasAdd, or as a Mul and an AddV2",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| {
        rewrite_nodes(module, context, |rewriter, node| {
            match Declined::optional(normalize(rewriter, node, 0))? {
                Some(()) => Ok(()),
                None => normalize(rewriter, node, 1),
            }
        })
    },
};

/// The op that OpenCV merges into the layer that makes `value`, when it adds a vector.
pub(super) fn absorbed_op(func: &Function, value: ValueId) -> Option<&'static str> {
    let node = func.producer(value);
    match func.op(node) {
        "Conv2D" | "Conv2DBackpropInput" | "DepthwiseConv2dNative" | "MatMul" => Some("BiasAdd"),
        "Mul" if is_vector(func, NodeView::of(func, node)["y"]) => Some("AddV2"),
        _ => None,
    }
}

/// Whether a value is a constant of several elements.
pub(super) fn is_vector(func: &Function, value: ValueId) -> bool {
    Literal::tensor_behind(func, value).is_some_and(|tensor| tensor.len() > 1)
}

fn normalize(rewriter: &mut Rewriter, node: NodeId, input: usize) -> Attempt<()> {
    let mut x = *rewriter.func.operands(node).get(input).or_no_match()?;
    // A batch norm of 16-bit floats has `float32` parameters too, so the operand's dtype decides.
    let is_float32 = rewriter.func.ty(x).dtype == Some(DType::FLOAT);
    if !is_float32 || rewriter.anchors[node] || Literal::behind(rewriter.func, x).is_some() {
        return Err(Declined::NoMatch);
    }
    let dims = rewriter.facts[x].shape.dims().or_no_match()?;
    // A scalar constant needs no known number of channels.
    let count = usize::try_from(*dims.last().or_no_match()?).unwrap_or(1);
    if !(1..=limits::FOLDED_ELEMENTS).contains(&(count as u64)) {
        return Err(Declined::NoMatch);
    }
    let channels = Channels { rank: dims.len(), axis: dims.len() - 1, count };
    let [scale, shift] =
        ChannelConstants::default().affine(rewriter, node, input, channels)?.narrowed()?;
    let is_uniform = |values: &[f32]| values.iter().all(|&value| value == values[0]);
    let compact = |values: &[f32]| {
        if is_uniform(values) { Tensor::scalar(values[0]) } else { Tensor::vector(values) }
    };
    let (scales, shifts) =
        (scale.iter().any(|&scale| scale != 1.0), shift.iter().any(|&shift| shift != 0.0));

    let may_absorb = !scales && rewriter.func.uses(x).len() == 1;
    let absorbed = if may_absorb { absorbed_op(rewriter.func, x) } else { None };
    let (op, constant) = match absorbed {
        _ if !shifts => ("Mul", compact(&scale)),
        Some(op) if dims.last() == Some(&(count as i64)) => (op, Tensor::vector(&shift)),
        _ => {
            let factor = if is_uniform(&shift) { compact(&scale) } else { Tensor::vector(&scale) };
            let term = if factor.len() > 1 { Tensor::vector(&shift) } else { compact(&shift) };
            if scales || factor.len() > 1 {
                let factor = rewriter.constant(node, factor);
                x = rewriter.op(node, "Mul", &[x, factor]);
            }
            ("AddV2", term)
        }
    };
    let constant = rewriter.constant(node, constant);
    rewriter.func.retain_results(node, |index| index == 0);
    rewriter.recast(node, op, &[x, constant]);
    Ok(())
}
