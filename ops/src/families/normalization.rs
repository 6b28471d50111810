//! Ops that shift or normalise each channel or each row.

use super::{common_shape, unchanged};
use crate::Row;
use crate::Trait::FusedBatchNorm;
use crate::geometry::{self, Dims};
use crate::infer::{Fact, Inference, Inferred, MATRIX, OrStop, VECTOR, at_least};

pub const ROWS: &[Row] = &[
    Row::of("BiasAdd")
        .spares(|op, index| index == op.position("bias"))
        .ranks(&[("value", at_least(2)), ("bias", VECTOR)])
        .shape(|op| with_channels(op, op["bias"])),
    Row::of("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
        .with(&[FusedBatchNorm])
        .ranks(&[("x", at_least(4)), ("scale", VECTOR), ("offset", VECTOR)])
        .shapes(batch_norm_dims),
    Row::of("LRN").ranks(&[("input", 4..=4)]).shape(unchanged),
    Row::of("LogSoftmax Softmax").ranks(&[("logits", at_least(1))]).shape(unchanged),
    Row::of("SparseSoftmaxCrossEntropyWithLogits")
        .ranks(&[("features", MATRIX), ("labels", VECTOR)]),
];

/// The dimensions of the first operand, which has a channel for each element of `vector`.
fn with_channels(op: &Inference, vector: &Fact) -> Inferred<Dims> {
    let mut dims = op.first().dims()?.to_vec();
    let axis = op.channel_axis(dims.len()).known()?;
    let count = geometry::unify(dims[axis], vector.ranked(1)?[0]);
    dims[axis] = count.or_clash("they have different numbers of channels")?;
    Ok(dims)
}

/// The result, and four statistics of each channel. The shape of a sixth result depends on the device.
fn batch_norm_dims(op: &Inference) -> Inferred<Vec<Dims>> {
    let is_volume = matches!(op.str("data_format"), Some("NDHWC" | "NCDHW"));
    op["x"].ranked(if is_volume { 5 } else { 4 })?;
    // In training, the mean and the variance may be empty.
    let mut vectors = vec![op["scale"], op["offset"]];
    if !op.flag("is_training") {
        vectors.extend([op["mean"], op["variance"]]);
    }
    common_shape(&vectors)?;
    let mut results = vec![op["scale"].ranked(1)?; 5];
    results[0] = with_channels(op, op["scale"])?;
    Ok(results)
}
