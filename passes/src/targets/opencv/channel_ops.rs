//! Gives the ops that scale and shift channels by constants the two forms that OpenCV reads right:
//! a `BiasAdd` straight after a convolution or a matrix product, and otherwise a `Mul` and then an
//! `AddV2`, each with a scalar or a vector.
//!
//! Takes either kind of body, and `float32` tensors whose channels come last.

use graphfrost_base::limits;
use graphfrost_ir::{DType, Function, NodeId, Tensor, ValueId};

use crate::optimize::affine::{ChannelConstants, Channels};
use crate::optimize::body::{Body, Source, rewrite_nodes};
use crate::registry::Pass;

pub const PASS: Pass = Pass {
    name: "normalize-channel-ops",
    tensorflow_name: None,
    summary: "Write each scale and shift by constants as a BiasAdd, or as a Mul and an AddV2",
    options: &[],
    run: |module, _, _| {
        rewrite_nodes(module, |body, node| (0..2).find_map(|input| normalize(body, node, input)))
    },
};

/// The op that OpenCV merges into the layer that makes `value`, when it adds a vector.
pub(super) fn absorbed_op(func: &Function, value: ValueId) -> Option<&'static str> {
    let node = func.producer(value);
    match func.op(node) {
        "Conv2D" | "Conv2DBackpropInput" | "DepthwiseConv2dNative" | "MatMul" => Some("BiasAdd"),
        "Mul" if is_vector(func, func.operand(node, 1)) => Some("AddV2"),
        _ => None,
    }
}

/// Whether a value is a constant of several elements.
pub(super) fn is_vector(func: &Function, value: ValueId) -> bool {
    let shape = Source::of(func, value)
        .and_then(|source| func[source.node].attrs.get("value")?.tensor_shape());
    shape.is_some_and(|shape| shape.element_count() > Some(1))
}

fn normalize(body: &mut Body, node: NodeId, input: usize) -> Option<()> {
    let mut x = *body.func.operands(node).get(input).filter(|_| !body.anchors[node])?;
    // A batch norm of 16-bit floats has `float32` parameters too.
    (body.func.ty(x).dtype == Some(DType::FLOAT)).then_some(())?;
    let dims = body.dims(x).filter(|_| Source::of(body.func, x).is_none())?;
    // A scalar constant needs no known number of channels.
    let count = usize::try_from(*dims.last()?).unwrap_or(1);
    (1..=limits::FOLDED_ELEMENTS).contains(&(count as u64)).then_some(())?;
    let channels = Channels { rank: dims.len(), axis: dims.len() - 1, count };
    let [scale, shift] =
        ChannelConstants::default().affine(body, node, input, channels)?.narrowed()?;
    let is_uniform = |values: &[f32]| values.iter().all(|&value| value == values[0]);
    let compact = |values: &[f32]| {
        if is_uniform(values) { Tensor::scalar(values[0]) } else { Tensor::vector(values) }
    };
    let (scales, shifts) =
        (scale.iter().any(|&scale| scale != 1.0), shift.iter().any(|&shift| shift != 0.0));

    let absorbed = absorbed_op(body.func, x).filter(|_| !scales && body.func.uses(x).len() == 1);
    let (op, constant) = match absorbed {
        _ if !shifts => ("Mul", compact(&scale)),
        Some(op) if dims.last() == Some(&(count as i64)) => (op, Tensor::vector(&shift)),
        _ => {
            let factor = if is_uniform(&shift) { compact(&scale) } else { Tensor::vector(&scale) };
            let term = if factor.len() > 1 { Tensor::vector(&shift) } else { compact(&shift) };
            if scales || factor.len() > 1 {
                let factor = body.constant(node, factor);
                x = body.op(node, "Mul", &[x, factor]);
            }
            ("AddV2", term)
        }
    };
    let constant = body.constant(node, constant);
    body.func.retain_results(node, |index| index == 0);
    body.recast(node, op, &[x, constant]);
    Some(())
}
