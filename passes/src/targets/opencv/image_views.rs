//! Runs ops on matrices and upright images, between two reshapes, for a reader that knows only those.
//!
//! Takes either kind of body. Ops on the last axis of a sequence or an image take a matrix. 1-D
//! convolutions, pools and most reductions take an image one pixel wide. An image is transposed with
//! a fifth axis, so that it is not taken for one. Axes are spelled one way: a matrix's last as -1,
//! and any other from the start. An op with too many unknown sizes stays.

use graphfrost_ir::{Attr, DType, NodeId, Place, Tensor, ValueId, key};

use super::channels_last::is_boundary;
use crate::optimize::body::{Body, Source, is_expressible, rewrite_nodes};
use crate::registry::Pass;
use crate::shapes;
use crate::shapes::geometry::{self, product};

pub const PASS: Pass = Pass {
    name: "view-as-images",
    tensorflow_name: None,
    summary: "Run ops on sequences as ops on matrices or on images one pixel wide",
    options: &[],
    run: |module, _, _| rewrite_nodes(module, view),
};

fn view(body: &mut Body, node: NodeId) -> Option<()> {
    let result = body.dims(*body.func.results(node).first()?).filter(|_| !body.anchors[node])?;
    match body.func.op(node) {
        "Softmax" if !matches!(result.len(), 2 | 3) => as_rows(body, node, 0, *result.last()?),
        "BiasAdd" if result.len() == 3 => {
            let is_last = shapes::channel_axis(&body.func[node].attrs, 3) == Some(2);
            if is_last { as_rows(body, node, 0, result[2]) } else { None }
        }
        "Add" | "AddV2" | "Mul" | "RealDiv" | "Sub" | "ClipByValue" if result.len() == 1 => {
            as_column(body, node)
        }
        "Pad" | "Slice" if result.len() == 1 => on_column(body, node),
        op if shapes::is_unary(op) && result.len() == 1 => as_column(body, node),
        "Transpose" if result.len() == 4 && !is_boundary(body.func, node) => transpose(body, node),
        "AvgPool" | "BiasAdd" | "Conv2D" | "DepthwiseConv2dNative" | "MaxPool" => {
            stand_up(body, node)
        }
        "Max" | "Mean" | "Sum" => reduce(body, node),
        "ConcatV2" => concat(body, node),
        "Split" => respell_axis(body, node, 0, result.len()),
        op if shapes::is_unary(op) => stand_up(body, node),
        _ => None,
    }
}

/// Adds a `Reshape` as a part of `node`.
pub(super) fn reshaped(body: &mut Body, node: NodeId, x: ValueId, dims: &[i64]) -> ValueId {
    let shape = body.sizes(node, dims);
    body.op(node, "Reshape", &[x, shape])
}

/// Gives the node each `operands` under other dimensions, and its users the result as it was.
/// Changes nothing if some shape has too many unknown sizes.
fn between_reshapes(body: &mut Body, node: NodeId, operands: &[(usize, Vec<i64>)]) -> Option<()> {
    let result = body.func.result(node, 0);
    let dims = body.dims(result).filter(|dims| is_expressible(dims))?;
    if !operands.iter().all(|(_, dims)| is_expressible(dims)) {
        return None;
    }
    let mut inner = body.func.operands(node).to_vec();
    for (index, dims) in operands {
        inner[*index] = reshaped(body, node, inner[*index], dims);
    }
    // The node itself becomes the last reshape, so that its value keeps its name and its facts.
    let mut copy = body.func[node].part(body.func.op(node));
    copy.attrs = body.func[node].attrs.clone();
    copy.attrs.remove(key::OUTPUT_SHAPES);
    let ty = body.func.ty(result).clone().with_shape(Default::default());
    let copy = body.func.add_node(Place::Before(node), copy, &inner, [ty]);
    let operands = [body.func.result(copy, 0), body.sizes(node, dims)];
    body.recast(node, "Reshape", &operands);
    Some(())
}

/// The op that [`between_reshapes`] moved out of `node`.
fn inner(body: &Body, node: NodeId) -> NodeId {
    body.func.producer(body.func.operand(node, 0))
}

/// Runs the node on a matrix with rows of `len`, in place of its operand `input`.
pub(super) fn as_rows(body: &mut Body, node: NodeId, input: usize, len: i64) -> Option<()> {
    between_reshapes(body, node, &[(input, vec![-1, len])])
}

/// Runs an op on the elements of vectors as one on matrices of one column.
fn as_column(body: &mut Body, node: NodeId) -> Option<()> {
    if body.func.ty(body.func.result(node, 0)).dtype != Some(DType::FLOAT) {
        return None;
    }
    let operands = body.func.operands(node).iter().enumerate();
    let computed = operands.filter(|&(_, &operand)| Source::of(body.func, operand).is_none());
    let columns: Vec<_> = computed.map(|(index, _)| (index, vec![-1, 1])).collect();
    between_reshapes(body, node, &columns)
}

/// Pads or slices a vector as a matrix of one column.
fn on_column(body: &mut Body, node: NodeId) -> Option<()> {
    let given = |index| body.integers(body.func.operand(node, index));
    let parameters = if body.func.op(node) == "Pad" {
        vec![Tensor::from_values(&[2, 2], &[given(1)?, vec![0, 0]].concat()).ok()?]
    } else {
        [(given(1)?, 0), (given(2)?, 1)]
            .map(|(rows, columns)| Tensor::vector(&[rows, vec![columns]].concat()))
            .into()
    };
    as_column(body, node)?;
    let node = inner(body, node);
    for (index, tensor) in (1..).zip(parameters) {
        let constant = body.constant(node, tensor);
        body.set_operand(node, index, constant);
    }
    Some(())
}

fn transpose(body: &mut Body, node: NodeId) -> Option<()> {
    let order = body.integers(body.func.operand(node, 1))?;
    let dims = [body.dims(body.func.operand(node, 0))?, &[1]].concat();
    between_reshapes(body, node, &[(0, dims)])?;
    let node = inner(body, node);
    let order = body.sizes(node, &[&order[..], &[4]].concat());
    body.set_operand(node, 1, order);
    Some(())
}

/// Moves an op from an image one pixel high, which a `Reshape` made, to one that is one pixel wide.
fn stand_up(body: &mut Body, node: NodeId) -> Option<()> {
    let (func, attrs) = (&*body.func, &body.func[node].attrs);
    let &[batch, 1, width @ (2..), channels] = body.dims(func.operand(node, 0))? else {
        return None;
    };
    let is_plain =
        shapes::channel_axis(attrs, 4) == Some(3) && attrs.str("padding") != Some("EXPLICIT");
    (is_plain && func.op(func.producer(func.operand(node, 0))) == "Reshape").then_some(())?;
    let weights = match func.operands(node).get(1).filter(|_| func.op(node) != "BiasAdd") {
        Some(&weights) => {
            let weights = Source::of(func, weights)?.tensor(func)?;
            let &[1, len, inputs, outputs] = weights.dims() else { return None };
            Some(weights.reshaped(&[len, 1, inputs, outputs]).ok()?)
        }
        None => None,
    };
    between_reshapes(body, node, &[(0, vec![batch, width, 1, channels])])?;
    let node = inner(body, node);
    for key in ["dilations", "ksize", "strides"] {
        if let Some(&[n, h, w, c]) =
            body.func[node].attrs.get(key).and_then(Attr::as_ints).as_deref()
        {
            body.func[node].attrs.set(key, Attr::ints([n, w, h, c]));
        }
    }
    if let Some(weights) = weights {
        let weights = body.constant(node, weights);
        body.set_operand(node, 1, weights);
    }
    Some(())
}

/// OpenCV reduces one axis of an image, or its height and width. Anything else is done a run of
/// neighbouring axes at a time, as the height of an image.
fn reduce(body: &mut Body, node: NodeId) -> Option<()> {
    let (mut x, given) = (body.func.operand(node, 0), body.integers(body.func.operand(node, 1))?);
    let mut dims = body.dims(x)?.to_vec();
    let mask = geometry::axis_mask(&given, dims.len())?;
    let axes: Vec<_> =
        (0..).zip(&mask).filter(|&(_, &is_set)| is_set).map(|(axis, _)| axis).collect();
    if dims.len() == 4 && matches!(axes[..], [1, 2] | [1..=3]) {
        if axes == given {
            return None;
        }
        let axes = body.sizes(node, &axes);
        body.set_operand(node, 1, axes);
        return Some(());
    }
    let result = body.dims(body.func.result(node, 0)).filter(|dims| is_expressible(dims))?;
    if axes.first().is_some_and(|&first| product(&dims[first as usize..]) <= 0) {
        return None;
    }
    let op = body.func[node].op.clone();
    for run in axes.chunk_by(|a, b| a + 1 == *b) {
        let (start, end) = (run[0] as usize, run[0] as usize + run.len());
        let column = [-1, product(&dims[start..end]), 1, product(&dims[end..])];
        let operands = [reshaped(body, node, x, &column), body.sizes(node, &[1, 2])];
        x = body.op(node, &op, &operands);
        dims[start..end].fill(1);
    }
    let shape = body.sizes(node, result);
    body.recast(node, "Reshape", &[x, shape]);
    Some(())
}

/// Any concatenation is one of rows, each made of the axis and those after it.
fn concat(body: &mut Body, node: NodeId) -> Option<()> {
    let (&axis, parts) = body.func.operands(node).split_last()?;
    let (rank, last) = (body.dims(body.func.result(node, 0))?.len(), parts.len());
    let axis = geometry::axis(*body.integers(axis)?.first()?, rank)?;
    if matches!(rank, 2 | 4) || (axis == 0 && rank > 1) {
        return respell_axis(body, node, last, rank);
    }
    let rows = |(index, &part): (usize, &ValueId)| {
        Some((index, vec![-1, product(body.dims(part)?.get(axis..)?)]))
    };
    let parts = parts.iter().enumerate().map(rows).collect::<Option<Vec<_>>>()?;
    between_reshapes(body, node, &parts)?;
    set_axis(body, inner(body, node), last, -1);
    Some(())
}

fn respell_axis(body: &mut Body, node: NodeId, index: usize, rank: usize) -> Option<()> {
    let given = *body.integers(body.func.operand(node, index))?.first()?;
    let axis = match (rank, geometry::axis(given, rank)?) {
        (2, 1) => -1,
        (_, axis) => axis as i32,
    };
    if given == i64::from(axis) {
        return None;
    }
    set_axis(body, node, index, axis);
    Some(())
}

fn set_axis(body: &mut Body, node: NodeId, index: usize, axis: i32) {
    let axis = body.constant(node, Tensor::scalar(axis));
    body.set_operand(node, index, axis);
}
