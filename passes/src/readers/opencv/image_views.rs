//! Runs ops on matrices and upright images, between two reshapes, for a reader that knows only those.
//!
//! Ops on the last axis of a sequence or an image take a matrix. 1-D convolutions, pools and most
//! reductions take an image one pixel wide. An image is transposed with a fifth axis, so that it is
//! not taken for one. Axes are spelled one way: a matrix's last as -1, and any other from the
//! start. An op with too many unknown sizes stays.

use graphfrost_ir::{Attr, DType, NodeId, Place, Tensor, ValueId, key};
use graphfrost_ops::geometry::{self, product};
use graphfrost_ops::{Attempt, Declined, Literal, OrDecline, Trait, decline_unless, row};

use super::channels_last::is_boundary;
use crate::rewriter::{Rewriter, require_expressible, rewrite_nodes};
use crate::{Bodies, Pass};

pub const PASS: Pass = Pass {
    name: "view-as-images",
    tensorflow_name: None,
    summary: "Run ops on sequences as ops on matrices or on images one pixel wide",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| rewrite_nodes(module, context, view),
};

fn view(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    if rewriter.anchors[node] {
        return Err(Declined::NoMatch);
    }
    let result = rewriter.func.results(node).first();
    let result = rewriter.facts[*result.or_no_match()?].shape.dims().or_no_match()?;
    let is_unary = row(rewriter.func.op(node)).is(Trait::Unary);
    match rewriter.func.op(node) {
        "Softmax" if !matches!(result.len(), 2 | 3) => {
            as_rows(rewriter, node, 0, *result.last().or_no_match()?)
        }
        "BiasAdd" if result.len() == 3 => {
            decline_unless(
                rewriter.view(node).channel_axis(3) == Some(2),
                "its channels are first",
            )?;
            as_rows(rewriter, node, 0, result[2])
        }
        "Add" | "AddV2" | "Mul" | "RealDiv" | "Sub" | "ClipByValue" if result.len() == 1 => {
            as_column(rewriter, node)
        }
        "Pad" | "Slice" if result.len() == 1 => on_column(rewriter, node),
        _ if is_unary && result.len() == 1 => as_column(rewriter, node),
        "Transpose" if result.len() == 4 && !is_boundary(rewriter.func, node) => {
            transpose(rewriter, node)
        }
        "AvgPool" | "BiasAdd" | "Conv2D" | "DepthwiseConv2dNative" | "MaxPool" => {
            stand_up(rewriter, node)
        }
        "Max" | "Mean" | "Sum" => reduce(rewriter, node),
        "ConcatV2" => concat(rewriter, node),
        "Split" => respell_axis(rewriter, node, "split_dim", result.len()),
        _ if is_unary => stand_up(rewriter, node),
        _ => Err(Declined::NoMatch),
    }
}

/// Adds a `Reshape` as a part of `node`.
pub(super) fn reshaped(rewriter: &mut Rewriter, node: NodeId, x: ValueId, dims: &[i64]) -> ValueId {
    let shape = rewriter.sizes(node, dims);
    rewriter.op(node, "Reshape", &[x, shape])
}

/// Gives the node each `operands` under other dimensions, and its users the result as it was.
/// Changes nothing if some shape has too many unknown sizes.
fn between_reshapes(
    rewriter: &mut Rewriter,
    node: NodeId,
    operands: &[(usize, Vec<i64>)],
) -> Attempt<()> {
    let result = rewriter.func.result(node, 0);
    let dims = rewriter.expressible_dims(result)?;
    operands.iter().try_for_each(|(_, dims)| require_expressible(dims))?;
    let mut inner = rewriter.func.operands(node).to_vec();
    for (index, dims) in operands {
        inner[*index] = reshaped(rewriter, node, inner[*index], dims);
    }
    // The node itself becomes the last reshape, so that its value keeps its name and its facts.
    let mut copy = rewriter.func[node].part(rewriter.func.op(node));
    copy.attrs = rewriter.func[node].attrs.clone();
    copy.attrs.remove(key::OUTPUT_SHAPES);
    let ty = rewriter.func.ty(result).clone().with_shape(Default::default());
    let copy = rewriter.func.add_node(Place::Before(node), copy, &inner, [ty]);
    let operands = [rewriter.func.result(copy, 0), rewriter.sizes(node, dims)];
    rewriter.recast(node, "Reshape", &operands);
    Ok(())
}

/// The op that [`between_reshapes`] moved out of `node`.
fn inner(rewriter: &Rewriter, node: NodeId) -> NodeId {
    rewriter.func.producer(rewriter.operand(node, "tensor"))
}

/// Runs the node on a matrix with rows of `len`, in place of its operand `input`.
pub(super) fn as_rows(
    rewriter: &mut Rewriter,
    node: NodeId,
    input: usize,
    len: i64,
) -> Attempt<()> {
    between_reshapes(rewriter, node, &[(input, vec![-1, len])])
}

/// Runs an op on the elements of vectors as one on matrices of one column.
fn as_column(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    if rewriter.func.ty(rewriter.func.result(node, 0)).dtype != Some(DType::FLOAT) {
        return Err(Declined::NoMatch);
    }
    let operands = rewriter.func.operands(node).iter().enumerate();
    let computed =
        operands.filter(|&(_, &operand)| Literal::behind(rewriter.func, operand).is_none());
    let columns: Vec<_> = computed.map(|(index, _)| (index, vec![-1, 1])).collect();
    between_reshapes(rewriter, node, &columns)
}

/// Pads or slices a vector as a matrix of one column.
fn on_column(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let given = |name| rewriter.integers(rewriter.operand(node, name));
    let parameters = if rewriter.func.op(node) == "Pad" {
        vec![(
            "paddings",
            Tensor::from_values(&[2, 2], &[given("paddings")?, vec![0, 0]].concat())?,
        )]
    } else {
        let (begin, size) =
            ([given("begin")?, vec![0]].concat(), [given("size")?, vec![1]].concat());
        vec![("begin", Tensor::vector(&begin)), ("size", Tensor::vector(&size))]
    };
    as_column(rewriter, node)?;
    let node = inner(rewriter, node);
    for (name, tensor) in parameters {
        let constant = rewriter.constant(node, tensor);
        rewriter.set_operand(node, name, constant);
    }
    Ok(())
}

fn transpose(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let order = rewriter.integers(rewriter.operand(node, "perm"))?;
    let dims = [rewriter.dims(rewriter.operand(node, "x"))?, &[1]].concat();
    between_reshapes(rewriter, node, &[(0, dims)])?;
    let node = inner(rewriter, node);
    let order = rewriter.sizes(node, &[&order[..], &[4]].concat());
    rewriter.set_operand(node, "perm", order);
    Ok(())
}

/// Moves an op from an image one pixel high, which a `Reshape` made, to one that is one pixel wide.
fn stand_up(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let (func, op) = (&*rewriter.func, rewriter.view(node));
    let Some(&[batch, 1, width @ (2..), channels]) = rewriter.facts[*op.first()].shape.dims()
    else {
        return Err(Declined::NoMatch);
    };
    let is_plain = op.channel_axis(4) == Some(3) && op.attrs().str("padding") != Some("EXPLICIT");
    if !is_plain || func.op(func.producer(*op.first())) != "Reshape" {
        return Err(Declined::NoMatch);
    }
    let mut weights = None;
    if op.has_operand("filter") {
        let filter = rewriter.literal(op["filter"])?.tensor;
        let &[1, len, inputs, outputs] = filter.dims() else { return Err(Declined::NoMatch) };
        weights = Some(filter.reshaped(&[len, 1, inputs, outputs])?);
    }
    between_reshapes(rewriter, node, &[(0, vec![batch, width, 1, channels])])?;
    let node = inner(rewriter, node);
    for key in ["dilations", "ksize", "strides"] {
        if let Some(&[n, h, w, c]) =
            rewriter.func[node].attrs.get(key).and_then(Attr::as_ints).as_deref()
        {
            rewriter.func[node].attrs.set(key, Attr::ints([n, w, h, c]));
        }
    }
    if let Some(weights) = weights {
        let weights = rewriter.constant(node, weights);
        rewriter.set_operand(node, "filter", weights);
    }
    Ok(())
}

/// OpenCV reduces one axis of an image, or its height and width. Anything else is done a run of
/// neighbouring axes at a time, as the height of an image.
fn reduce(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let (mut x, given) = (
        rewriter.operand(node, "input"),
        rewriter.integers(rewriter.operand(node, "reduction_indices"))?,
    );
    let mut dims = rewriter.dims(x)?.to_vec();
    let mask = geometry::axis_mask(&given, dims.len()).or_no_match()?;
    let axes: Vec<_> =
        (0..).zip(&mask).filter(|&(_, &is_set)| is_set).map(|(axis, _)| axis).collect();
    if dims.len() == 4 && matches!(axes[..], [1, 2] | [1..=3]) {
        if axes == given {
            return Err(Declined::NoMatch);
        }
        let axes = rewriter.sizes(node, &axes);
        rewriter.set_operand(node, "reduction_indices", axes);
        return Ok(());
    }
    let result = rewriter.expressible_dims(rewriter.func.result(node, 0))?;
    if axes.first().is_some_and(|&first| product(&dims[first as usize..]) <= 0) {
        return Err(Declined::NoMatch);
    }
    let op = rewriter.func[node].op.clone();
    for run in axes.chunk_by(|a, b| a + 1 == *b) {
        let (start, end) = (run[0] as usize, run[0] as usize + run.len());
        let column = [-1, product(&dims[start..end]), 1, product(&dims[end..])];
        let operands = [reshaped(rewriter, node, x, &column), rewriter.sizes(node, &[1, 2])];
        x = rewriter.op(node, &op, &operands);
        dims[start..end].fill(1);
    }
    let shape = rewriter.sizes(node, result);
    rewriter.recast(node, "Reshape", &[x, shape]);
    Ok(())
}

/// Any concatenation is one of rows, each made of the axis and those after it.
fn concat(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let rank = rewriter.dims(rewriter.func.result(node, 0))?.len();
    let axis = rewriter.axis(rewriter.operand(node, "axis"), rank)?;
    if matches!(rank, 2 | 4) || (axis == 0 && rank > 1) {
        return respell_axis(rewriter, node, "axis", rank);
    }
    let rows = |(index, &part): (usize, &ValueId)| {
        Ok((index, vec![-1, product(rewriter.dims(part)?.get(axis..).or_no_match()?)]))
    };
    let parts = rewriter
        .view(node)
        .list("values")
        .iter()
        .enumerate()
        .map(rows)
        .collect::<Attempt<Vec<_>>>()?;
    between_reshapes(rewriter, node, &parts)?;
    set_axis(rewriter, inner(rewriter, node), "axis", -1);
    Ok(())
}

fn respell_axis(rewriter: &mut Rewriter, node: NodeId, name: &str, rank: usize) -> Attempt<()> {
    let given = rewriter.operand(node, name);
    let axis = match (rank, rewriter.axis(given, rank)?) {
        (2, 1) => -1,
        (_, axis) => axis as i32,
    };
    if rewriter.integers(given)?[0] == i64::from(axis) {
        return Err(Declined::NoMatch);
    }
    set_axis(rewriter, node, name, axis);
    Ok(())
}

fn set_axis(rewriter: &mut Rewriter, node: NodeId, name: &str, axis: i32) {
    let axis = rewriter.constant(node, Tensor::scalar(axis));
    rewriter.set_operand(node, name, axis);
}
