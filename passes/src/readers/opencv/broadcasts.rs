//! Spells out the broadcasts that OpenCV does not have. It has those of a constant along the
//! channels, and of one value for each channel of each image.
//!
//! A computed operand is repeated to the shape of the result. With any other constant, the op runs
//! on a matrix whose rows are as long as the constant. An op stays if a size to repeat to is
//! unknown.

use graphfrost_ir::{Attr, Builder, DType, NodeId, Tensor, ValueId};
use graphfrost_ops::geometry::product;
use graphfrost_ops::{Attempt, Declined, Literal, OrDecline, decline_unless};

use super::image_views::{as_rows, reshaped};
use crate::rewriter::{Rewriter, is_expressible, rewrite_nodes};
use crate::{Bodies, Pass};

pub const PASS: Pass = Pass {
    name: "spell-out-broadcasts",
    tensorflow_name: None,
    summary: "Repeat the operands of arithmetic to the shape of its result",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| rewrite_nodes(module, context, spell_out),
};

/// Whether OpenCV itself spreads operand `index` of `op`, which has `dims`, over `result`.
pub(super) fn is_native(op: &str, index: usize, dims: &[i64], result: &[i64]) -> bool {
    match (dims, result) {
        _ if dims == result => true,
        (&[n, 1, 1, c], &[batch, _, _, channels]) => {
            (n, c) == (batch, channels) && (index == 1 || matches!(op, "Add" | "AddV2" | "Mul"))
        }
        _ => false,
    }
}

fn spell_out(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let op = ["Add", "AddV2", "Mul", "RealDiv", "Sub"]
        .into_iter()
        .find(|&op| op == rewriter.func.op(node))
        .or_no_match()?;
    let value = rewriter.func.result(node, 0);
    if rewriter.anchors[node] || rewriter.func.ty(value).dtype != Some(DType::FLOAT) {
        return Err(Declined::NoMatch);
    }
    let (result, operands) = (rewriter.dims(value)?, rewriter.func.operands(node).to_vec());
    let constant = operands.iter().position(|&it| Literal::behind(rewriter.func, it).is_some());
    let mut outcome = Err(Declined::NoMatch);
    for (index, &operand) in operands.iter().enumerate().filter(|&(it, _)| Some(it) != constant) {
        let (dims, other) = (rewriter.dims(operand)?, rewriter.dims(operands[1 - index])?);
        let is_spread = constant.is_none() && other == result && is_native(op, index, dims, result);
        if dims != result && !is_spread {
            let repeated = repeat(rewriter, node, operand, dims, result)?;
            rewriter.func.set_operand(node, index, repeated);
            outcome = Ok(());
        }
    }
    match constant {
        Some(index) => flatten_constant(rewriter, node, index, result).or(outcome),
        None => outcome,
    }
}

/// `dims`, with as many ones before them as it takes to have `rank`.
pub(super) fn aligned(dims: &[i64], rank: usize) -> Option<Vec<i64>> {
    Some([&vec![1; rank.checked_sub(dims.len())?], dims].concat())
}

fn repeat(
    rewriter: &mut Rewriter,
    node: NodeId,
    mut x: ValueId,
    from: &[i64],
    to: &[i64],
) -> Attempt<ValueId> {
    let mut dims = aligned(from, to.len()).or_no_match()?;
    if let (&[.., 1], &[_, _, _, channels @ (1..)]) = (from, to)
        && from.len() == 4
        && from[..3] == to[..3]
    {
        // A convolution repeats the channels, and unlike a resize needs no known height and width.
        let ones = Tensor::splat(DType::FLOAT, &[1, 1, 1, channels], 1f32.to_le_bytes())?;
        let operands = [x, rewriter.constant(node, ones)];
        let attrs = [("padding", Attr::string("VALID")), ("strides", Attr::ints([1; 4]))];
        return Ok(Builder::before(rewriter.func, node).op("Conv2D", &operands, &attrs));
    }
    let axes: Vec<_> = (0..to.len()).rev().filter(|&axis| dims[axis] != to[axis]).collect();
    let is_known = |&axis: &usize| dims[axis] == 1 && product(&to[axis..]) > 0;
    let is_sized = is_expressible(to) && axes.iter().all(is_known);
    decline_unless(is_sized, "a size to repeat an operand to is not known")?;
    for axis in axes {
        let pixel = reshaped(rewriter, node, x, &[-1, 1, 1, product(&dims[axis..])]);
        let size = rewriter.sizes(node, &[to[axis], 1]);
        x = rewriter.op(node, "ResizeNearestNeighbor", &[pixel, size]);
        dims[axis] = to[axis];
    }
    Ok(reshaped(rewriter, node, x, to))
}

fn flatten_constant(
    rewriter: &mut Rewriter,
    node: NodeId,
    index: usize,
    result: &[i64],
) -> Attempt<()> {
    let constant = rewriter.func.operand(node, index);
    let dims = aligned(rewriter.dims(constant)?, result.len()).or_no_match()?;
    let first = dims.iter().position(|&size| size != 1).or_no_match()?;
    let has_channels = matches!(result.len(), 2 | 4);
    let (row, len) = (&result[first..], product(&result[first..]));
    if (has_channels && row.len() == 1) || len <= 0 || !is_expressible(result) {
        return Err(Declined::NoMatch);
    }
    let mut flat = reshaped(rewriter, node, constant, &dims[first..]);
    if dims[first..] != *row {
        let shape = rewriter.sizes(node, row);
        flat = rewriter.op(node, "BroadcastTo", &[flat, shape]);
    }
    let flat = reshaped(rewriter, node, flat, &[len]);
    rewriter.func.set_operand(node, index, flat);
    as_rows(rewriter, node, 1 - index, len)
}
