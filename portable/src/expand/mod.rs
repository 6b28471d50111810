//! Ops in terms of simpler ones, for any back end that lacks them. An op has at most one expansion,
//! which keeps its precision. Windows have their channels last here.

mod arithmetic;
mod indexing;
mod reductions;
mod signals;
mod special;
mod suppression;
mod windows;

use graphfrost_base::Result;

use crate::{Builder, Op, Value};

/// The op's one result, or `None` if it has no expansion in this form.
pub(crate) fn expand(b: &mut Builder, op: &Op, operands: &[Value]) -> Result<Option<Value>> {
    let x = operands[0];
    if b.dtype(x) == graphfrost_ir::DType::BFLOAT16 {
        return Ok(None);
    }
    let result = match op {
        &Op::Unary(op) if b.dtype(x).is_float() => return special::unary(b, op, x),
        &Op::Unary(op) => return arithmetic::unary_of_integers(b, op, x),
        &Op::Binary(op) => return arithmetic::binary(b, op, x, operands[1]),
        Op::Clamp => b.min(x, operands[2]).and_then(|lowered| b.max(lowered, operands[1])),
        &Op::Bitcast(to) => return arithmetic::bitcast(b, x, to),
        Op::SpaceToBatch { block } => indexing::space_to_batch(b, x, block),
        Op::BatchToSpace { block } => indexing::batch_to_space(b, x, block),
        &Op::GatherNd { batch_axes } => indexing::gather_nd(b, x, operands[1], batch_axes),
        &Op::ScatterNd(combine) => return indexing::scatter_nd(b, operands, combine),
        &Op::Gather { axis } if axis + 1 < b.rank(x) => indexing::gather(b, x, operands[1], axis),
        Op::SetRow => indexing::set_row(b, operands),
        Op::Lookup => return indexing::lookup(b, x, operands[1]),
        Op::Reduce { combine, axes, keeps_axes } => {
            return reductions::reduce_integers(b, *combine, x, axes, *keeps_axes);
        }
        Op::Mean { axes, keeps_axes } => reductions::mean(b, x, axes, *keeps_axes),
        &Op::ArgExtreme { axis, is_greatest } => reductions::arg_extreme(b, x, axis, is_greatest),
        &Op::CumulativeSum { axis, is_exclusive, is_reversed } => {
            b.running_from(crate::Binary::Add, x, axis, [is_exclusive, is_reversed])
        }
        &Op::Softmax { is_log } => reductions::softmax(b, x, is_log),
        Op::LayerNorm { epsilon } => reductions::layer_norm(b, x, epsilon.get()),
        Op::MatMul => return reductions::matmul_of_integers(b, x, operands[1]),
        Op::Conv { window, groups } => return windows::conv(b, x, operands[1], window, *groups),
        Op::ConvTranspose { window } => windows::conv_transpose(b, x, operands[1], window),
        Op::MaxPool { window } => windows::max_pool(b, x, window),
        Op::AveragePool { window } => windows::average_pool(b, x, window),
        &Op::ResizeLinear(sampling) => windows::resize_linear(b, x, operands[1], sampling),
        &Op::Fourier { is_inverse } => return signals::fourier(b, x, is_inverse),
        Op::Magnitude => signals::magnitude(b, x),
        Op::RealFourier => signals::real_fourier(b, x),
        Op::Suppress { softness } => suppression::suppress(b, operands, softness.get()),
        _ => return Ok(None),
    };
    result.map(Some)
}
