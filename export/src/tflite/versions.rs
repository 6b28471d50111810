//! The lowest version of each op that has the form in which it is used.

use graphfrost_ir::DType;

use super::flat::Field;
use super::model::{Operator, TensorInfo};
use super::schema::*;

pub fn version(op: &Operator, tensors: &[TensorInfo]) -> i32 {
    let input = |index: usize| op.inputs.get(index).copied().flatten().map(|slot| &tensors[slot.0]);
    let Some(first) = input(0) else { return 1 };
    let (dtype, rank) = (first.dtype, first.dims.len());
    let is_set = |name: &str| {
        op.options.iter().any(|(key, field)| *key == name && !matches!(field, Field::Byte(0)))
    };
    let is_dilated = op
        .options
        .iter()
        .any(|(key, it)| key.starts_with("dilation") && !matches!(it, Field::Int(1)));
    let stretches_past_four =
        input(1).is_some_and(|it| it.dims != first.dims && rank.max(it.dims.len()) > 4);
    let casts = |other: DType| dtype == other || tensors[op.outputs[0].0].dtype == other;
    match op.builtin {
        ADD | SUB if dtype == DType::INT64 => 4,
        MUL if dtype == DType::INT64 => 5,
        SUB | MAXIMUM | MINIMUM if stretches_past_four => 3,
        DIV if stretches_past_four => 2,
        CAST if casts(DType::DOUBLE) || casts(DType::HALF) => 5,
        CAST if casts(DType::UINT16) => 4,
        CAST if casts(DType::INT8) => 3,
        CAST if casts(DType::UINT32) => 2,

        CONV_2D if input(1).is_some_and(|filter| first.dims[3] > filter.dims[3]) => 6,
        DEPTHWISE_CONV_2D if is_dilated => 2,
        TRANSPOSE_CONV if is_set("fused_activation_function") => 4,
        TRANSPOSE_CONV if input(3).is_some() => 3,
        FULLY_CONNECTED if is_set("keep_num_dims") => 5,
        RESIZE_BILINEAR if is_set("half_pixel_centers") => 3,
        DEQUANTIZE if dtype == DType::HALF => 3,
        DEQUANTIZE => 5,

        TRANSPOSE if rank > 6 => 8,
        TRANSPOSE if rank > 5 => 6,
        SLICE if rank > 4 => 5,
        TRANSPOSE | STRIDED_SLICE | PAD | PADV2 if rank > 4 => 4,
        TRANSPOSE | STRIDED_SLICE | GATHER if dtype == DType::BOOL => 3,
        REVERSE_V2 if dtype == DType::BOOL => 2,
        FILL if input(1).is_some_and(|value| value.dtype == DType::BOOL) => 2,
        RANGE if dtype == DType::INT64 => 2,
        // Its first version was withdrawn.
        BROADCAST_TO => 2,
        _ => 1,
    }
}
