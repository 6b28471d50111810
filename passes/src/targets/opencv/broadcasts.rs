//! Spells out the broadcasts that OpenCV does not have. It has those of a constant along the
//! channels, and of one value for each channel of each image.
//!
//! Takes either kind of body. A computed operand is repeated to the shape of the result. With any
//! other constant, the op runs on a matrix whose rows are as long as the constant. An op stays if a
//! size to repeat to is unknown.

use graphfrost_ir::{Attr, Builder, DType, NodeId, Tensor, ValueId};

use super::image_views::{as_rows, reshaped};
use crate::optimize::body::{Body, Source, is_expressible, rewrite_nodes};
use crate::registry::Pass;
use crate::shapes::geometry::product;

pub const PASS: Pass = Pass {
    name: "spell-out-broadcasts",
    tensorflow_name: None,
    summary: "Repeat the operands of arithmetic to the shape of its result",
    options: &[],
    run: |module, _, _| rewrite_nodes(module, spell_out),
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

fn spell_out(body: &mut Body, node: NodeId) -> Option<()> {
    let op = ["Add", "AddV2", "Mul", "RealDiv", "Sub"]
        .into_iter()
        .find(|&op| op == body.func.op(node))?;
    let value = body.func.result(node, 0);
    if body.anchors[node] || body.func.ty(value).dtype != Some(DType::FLOAT) {
        return None;
    }
    let (result, operands) = (body.dims(value)?, body.func.operands(node).to_vec());
    let constant = operands.iter().position(|&it| Source::of(body.func, it).is_some());
    let mut changed = None;
    for (index, &operand) in operands.iter().enumerate().filter(|&(it, _)| Some(it) != constant) {
        let (dims, other) = (body.dims(operand)?, body.dims(operands[1 - index])?);
        let is_spread = constant.is_none() && other == result && is_native(op, index, dims, result);
        if dims != result && !is_spread {
            let repeated = repeat(body, node, operand, dims, result)?;
            body.func.set_operand(node, index, repeated);
            changed = Some(());
        }
    }
    constant.and_then(|index| flatten_constant(body, node, index, result)).or(changed)
}

/// `dims`, with as many ones before them as it takes to have `rank`.
pub(super) fn aligned(dims: &[i64], rank: usize) -> Option<Vec<i64>> {
    Some([&vec![1; rank.checked_sub(dims.len())?], dims].concat())
}

fn repeat(
    body: &mut Body,
    node: NodeId,
    mut x: ValueId,
    from: &[i64],
    to: &[i64],
) -> Option<ValueId> {
    let mut dims = aligned(from, to.len())?;
    if let (&[.., 1], &[_, _, _, channels @ (1..)]) = (from, to)
        && from.len() == 4
        && from[..3] == to[..3]
    {
        // This alone needs no known height and width.
        let ones = Tensor::splat(DType::FLOAT, &[1, 1, 1, channels], 1f32.to_le_bytes()).ok()?;
        let operands = [x, body.constant(node, ones)];
        let attrs = [("padding", Attr::string("VALID")), ("strides", Attr::ints([1; 4]))];
        return Some(Builder::before(body.func, node).op("Conv2D", &operands, &attrs));
    }
    let axes: Vec<_> = (0..to.len()).rev().filter(|&axis| dims[axis] != to[axis]).collect();
    let is_known = |&axis: &usize| dims[axis] == 1 && product(&to[axis..]) > 0;
    if !is_expressible(to) || !axes.iter().all(is_known) {
        return None;
    }
    for axis in axes {
        let pixel = reshaped(body, node, x, &[-1, 1, 1, product(&dims[axis..])]);
        let size = body.sizes(node, &[to[axis], 1]);
        x = body.op(node, "ResizeNearestNeighbor", &[pixel, size]);
        dims[axis] = to[axis];
    }
    Some(reshaped(body, node, x, to))
}

fn flatten_constant(body: &mut Body, node: NodeId, index: usize, result: &[i64]) -> Option<()> {
    let constant = body.func.operand(node, index);
    let dims = aligned(body.dims(constant)?, result.len())?;
    let first = dims.iter().position(|&size| size != 1)?;
    let has_channels = matches!(result.len(), 2 | 4);
    let (row, len) = (&result[first..], product(&result[first..]));
    if (has_channels && row.len() == 1) || len <= 0 || !is_expressible(result) {
        return None;
    }
    let mut flat = reshaped(body, node, constant, &dims[first..]);
    if dims[first..] != *row {
        let shape = body.sizes(node, row);
        flat = body.op(node, "BroadcastTo", &[flat, shape]);
    }
    let flat = reshaped(body, node, flat, &[len]);
    body.func.set_operand(node, index, flat);
    as_rows(body, node, 1 - index, len)
}
