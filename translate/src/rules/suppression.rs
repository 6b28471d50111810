//! Non-maximum suppression: the best boxes that do not overlap a better one.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Value};

use crate::node::{TfNode, require};

/// Each later version of the op has more operands, and more results.
pub fn suppress(b: &mut Builder, op: &TfNode) -> Result<Vec<Value>> {
    let is_float32 = |x| b.dtype(x) == DType::FLOAT;
    require(is_float32(op["boxes"]) && is_float32(op["iou_threshold"]), "it is not of float32")?;
    if let Some(softness) = op.optional("soft_nms_sigma") {
        let softness = b.tensor(softness).map(|it| it.values::<f32>()).transpose()?;
        require(softness == Some(vec![0.0]), "it is soft")?;
    }
    let least_score = match op.optional("score_threshold") {
        Some(threshold) => threshold,
        None => b.number(DType::FLOAT, f32::MIN.into())?,
    };
    let most = op.size(b, "max_output_size")?;
    let kept =
        b.suppress_overlaps(op["boxes"], op["scores"], most, [op["iou_threshold"], least_score])?;
    let mut results = vec![b.cast(kept, DType::INT32)?];
    if op.op().ends_with("V5") {
        results.push(b.gather(op["scores"], kept, 0)?);
    }
    let count = b.sizes(kept)[0];
    if op.has_attr("pad_to_max_output_size") && op.flag("pad_to_max_output_size") {
        let margins = [[Known(0), b.minus(most, count)]];
        for result in &mut results {
            *result = b.pad_with(*result, &margins, 0.0)?;
        }
    }
    results.push(b.size_tensor(DType::INT32, true, &[count])?);
    Ok(results)
}
