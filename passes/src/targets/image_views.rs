//! Runs ops on matrices and upright images, between two reshapes, for a reader that knows only those.
//!
//! Takes either kind of body. Ops on the last axis of a sequence or an image take a matrix, and
//! 1-D convolutions, pools and means take an image one pixel wide. Axes are spelled one way: a
//! matrix's last as -1, and an image's from the start. An op with too many unknown sizes stays.

use graphfrost_ir::{Attr, NodeId, Place, Tensor, ValueId, key};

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
        "Softmax" if result.len() == 4 => as_matrix(body, node, 0),
        "Add" | "AddV2" | "BiasAdd" | "Mul" | "RealDiv" | "Sub" if result.len() == 3 => {
            let is_vector = |&value: &ValueId| {
                let is_constant = Source::of(body.func, value).is_some();
                is_constant
                    && body.dims(value).is_some_and(|dims| dims == &result[2..] && dims != [1])
            };
            let is_nhwc = shapes::channel_axis(&body.func[node].attrs, 3) == Some(2);
            as_matrix(
                body,
                node,
                1 - body.func.operands(node).iter().position(is_vector).filter(|_| is_nhwc)?,
            )
        }
        "AvgPool" | "BiasAdd" | "Conv2D" | "DepthwiseConv2dNative" | "MaxPool" => {
            stand_up(body, node)
        }
        "Max" | "Mean" | "Sum" => reduce(body, node),
        "ConcatV2" => concat(body, node),
        "Split" => respell_axis(body, node, 0),
        op if shapes::is_unary(op) => stand_up(body, node),
        _ => None,
    }
}

/// Gives the node each `operands` under other dimensions, and its users the result as it was.
/// Changes nothing if some shape has too many unknown sizes.
fn between_reshapes(body: &mut Body, node: NodeId, operands: &[(usize, Vec<i64>)]) -> Option<()> {
    let result = body.func.result(node, 0);
    let dims = body.dims(result).filter(|dims| is_expressible(dims))?;
    operands.iter().all(|(_, dims)| is_expressible(dims)).then_some(())?;
    let mut inner = body.func.operands(node).to_vec();
    for (index, dims) in operands {
        let shape = body.sizes(node, dims);
        inner[*index] = body.op(node, "Reshape", &[inner[*index], shape]);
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

fn as_matrix(body: &mut Body, node: NodeId, input: usize) -> Option<()> {
    let dims = body.dims(body.func.operand(node, input))?;
    (Some(dims) == body.dims(body.func.result(node, 0))).then_some(())?;
    between_reshapes(body, node, &[(input, vec![-1, *dims.last()?])])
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

fn reduce(body: &mut Body, node: NodeId) -> Option<()> {
    let dims = body.dims(body.func.operand(node, 0))?;
    let axes = body.integers(body.func.operand(node, 1))?;
    let node = match (dims, &geometry::axis_mask(&axes, dims.len())?[..]) {
        (_, [false, true, true, false]) if axes != [1, 2] => node,
        (&[batch, len, channels], [false, true, false]) => {
            between_reshapes(body, node, &[(0, vec![batch, len, 1, channels])])?;
            inner(body, node)
        }
        _ => return None,
    };
    let axes = body.sizes(node, &[1, 2]);
    body.set_operand(node, 1, axes);
    Some(())
}

/// Any concatenation is one of rows, each made of the axis and those after it.
fn concat(body: &mut Body, node: NodeId) -> Option<()> {
    let (&axis, parts) = body.func.operands(node).split_last()?;
    let (rank, last) = (body.dims(body.func.result(node, 0))?.len(), parts.len());
    if rank != 3 {
        return respell_axis(body, node, last);
    }
    let axis = geometry::axis(*body.integers(axis)?.first()?, rank)?;
    let rows = |(index, &part): (usize, &ValueId)| {
        Some((index, vec![-1, product(body.dims(part)?.get(axis..)?)]))
    };
    let parts = parts.iter().enumerate().map(rows).collect::<Option<Vec<_>>>()?;
    between_reshapes(body, node, &parts)?;
    set_last_axis(body, inner(body, node), last);
    Some(())
}

fn respell_axis(body: &mut Body, node: NodeId, index: usize) -> Option<()> {
    let is_matrix = body.dims(body.func.result(node, 0))?.len() == 2;
    (is_matrix && body.integers(body.func.operand(node, index))? == [1])
        .then(|| set_last_axis(body, node, index))
}

fn set_last_axis(body: &mut Body, node: NodeId, index: usize) {
    let axis = body.constant(node, Tensor::scalar(-1));
    body.set_operand(node, index, axis);
}
