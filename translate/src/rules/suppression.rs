//! Non-maximum suppression: the best boxes that do not overlap a better one.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;
use graphfrost_portable::Size::{Dynamic, Known};
use graphfrost_portable::{Builder, Combine, Size, Span, Value};

use crate::node::{TfNode, require};

/// Each later version of the op has more operands, and more results.
pub fn suppress(b: &mut Builder, op: &TfNode) -> Result<Vec<Value>> {
    require(b.dtype(op["boxes"]) == DType::FLOAT, "it is not of float32")?;
    require(
        b.rank(op["boxes"]) == 2 && b.rank(op["scores"]) == 1,
        "it needs a score for each box",
    )?;
    let softness = op.optional("soft_nms_sigma").map_or(Some(0.0), |sigma| b.number_in(sigma));
    let softness = softness.ok_or_else(|| err!(Unsupported, "its softness is not constant"))?;
    let least_score = match op.optional("score_threshold") {
        Some(threshold) => threshold,
        None => b.number(DType::FLOAT, f32::MIN.into())?,
    };
    let (most, len) = (op.size(b, "max_output_size")?, b.sizes(op["scores"])[0]);
    let batch =
        [b.insert_axis(op["boxes"], 0)?, b.reshape(op["scores"], &[Known(1), Known(1), len])?];
    let kept = b.suppress(batch, most, [op["iou_threshold"], least_score], softness as f32)?;
    let best = b.reshape(kept, &[len]).and_then(|kept| Best::of(b, kept, most))?;

    let mut results = vec![b.cast(best.places, DType::INT32)?];
    if op.op().ends_with("V5") {
        results.push(best.scores);
    }
    let is_padded = op.has_attr("pad_to_max_output_size") && op.flag("pad_to_max_output_size");
    let count = Dynamic(b.cast(best.count, DType::INT64)?);
    for result in &mut results {
        *result = if is_padded {
            b.select(best.is_kept, *result, 0.0)?
        } else {
            b.slice(*result, &[Span::new(0, 0, count)])?
        };
    }
    results.push(best.count);
    Ok(results)
}

/// The boxes, scores and classes of the best of all classes, and how many each image has.
pub fn suppress_by_class(b: &mut Builder, op: &TfNode) -> Result<Vec<Value>> {
    let (&[batch, len, kinds, _], &[_, _, classes]) =
        (&b.sizes(op["boxes"])[..], &b.sizes(op["scores"])[..])
    else {
        return Err(err!(Invalid, "it needs a batch of boxes, and a score for each class of each"));
    };
    let (each, mut most) =
        (op.size(b, "max_output_size_per_class")?, op.size(b, "max_total_size")?);
    if op.flag("pad_per_class") {
        let all = b.times(each, classes);
        most = b.smaller(most, all);
    }
    let (mut boxes, mut scores) =
        (b.transpose(op["boxes"], &[0, 2, 1, 3])?, b.transpose(op["scores"], &[0, 2, 1])?);
    let is_shared = kinds == Known(1);
    let groups = if is_shared { batch } else { b.times(batch, classes) };
    if !is_shared {
        boxes = b.broadcast(boxes, &[batch, classes, len, Known(4)])?;
        scores = b.reshape(scores, &[groups, Known(1), len])?;
    }
    let grouped = [b.reshape(boxes, &[groups, len, Known(4)])?, scores];
    let kept = b.suppress(grouped, each, [op["iou_threshold"], op["score_threshold"]], 0.0)?;
    let (candidates, divisor) = (b.times(classes, len), b.larger(len, 1));
    let best = b.reshape(kept, &[batch, candidates]).and_then(|kept| Best::of(b, kept, most))?;

    let places =
        b.select(best.is_kept, best.places, 0.0).and_then(|it| b.cast(it, DType::INT32))?;
    let labels = b.div(places, divisor)?;
    let own =
        if is_shared { b.mul(labels, divisor).and_then(|it| b.sub(places, it))? } else { places };
    let listed = b.reshape(boxes, &[batch, if is_shared { len } else { candidates }, Known(4)])?;
    let listed = b.pad_axis(listed, 1, [Known(0), Known(1)], 0.0)?;
    let mut corners = b.insert_axis(own, 2).and_then(|own| b.gather_nd(listed, own, 1))?;
    if op.flag("clip_boxes") {
        corners = b.clamp(corners, 0.0, 1.0)?;
    }
    let corners =
        b.insert_axis(best.is_kept, 2).and_then(|is_kept| b.select(is_kept, corners, 0.0))?;
    let scores = b.select(best.is_kept, best.scores, 0.0)?;
    Ok(vec![corners, scores, b.cast(labels, DType::FLOAT)?, best.count])
}

/// A fixed number of the highest scores along the last axis, of which the leading ones were kept.
struct Best {
    scores: Value,
    places: Value,
    is_kept: Value,
    /// As `int32`.
    count: Value,
}

impl Best {
    fn of(b: &mut Builder, kept: Value, most: Size) -> Result<Self> {
        let last = b.rank(kept) - 1;
        let top = b.pad_to(kept, last, most, f64::NEG_INFINITY).and_then(|it| b.top_k(it, most))?;
        let is_kept = b.less(f64::NEG_INFINITY, top[0])?;
        let count = b
            .cast(is_kept, DType::INT32)
            .and_then(|it| b.reduce(Combine::Sum, it, &[last], false))?;
        Ok(Self { scores: top[0], places: top[1], is_kept, count })
    }
}
