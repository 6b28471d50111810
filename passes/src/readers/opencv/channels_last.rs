//! Rewrites a channels-first network with its channels last, which is all that the other passes know.
//!
//! Takes the model's graph. A tensor is channels-first if ops that keep the order of the axes join it
//! to one whose `data_format` says so. Each such op is turned, and the transposes between two cancel.
//!
//! An input or output of that kind is in OpenCV's own layout already, and the caller passes it as it
//! is. So its `Transpose` must move nothing, which a 1x1 channels-first `MaxPool` beside it ensures.

use graphfrost_ir::{Attr, Builder, Function, NodeId, Shape, Table, Tensor, ValueId};
use graphfrost_ops::{Literal, NodeView, Trait, geometry};

use super::broadcasts::aligned;
use super::image_views::reshaped;
use super::pin_layouts::{interpose, label};
use crate::rewriter::{Rewriter, rewrite_functions};
use crate::{Bodies, Pass};

pub const PASS: Pass = Pass {
    name: "put-channels-last",
    tensorflow_name: None,
    summary: "Rewrite a channels-first network with its channels last",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| {
        let graph = module.graph.map(|id| &module[id]);
        if !graph.is_some_and(|graph| graph.nodes().any(|node| is_channels_first(graph, node))) {
            return Ok(crate::Changed::No);
        }
        rewrite_functions(module, context, |rewriter, order| {
            Ok((rewriter.is_graph && turn_all(rewriter, order)).into())
        })
    },
};

const TO_LAST: [i32; 4] = [0, 2, 3, 1];
const TO_FIRST: [i32; 4] = [0, 3, 1, 2];

fn is_channels_first(func: &Function, node: NodeId) -> bool {
    func[node].attrs.str("data_format") == Some("NCHW")
}

/// Whether the node is a `Transpose` or a `MaxPool` that this pass put at an input or an output.
pub(super) fn is_boundary(func: &Function, node: NodeId) -> bool {
    let is_label = |node| {
        let is_single = |key| func[node].attrs.get(key).and_then(Attr::as_ints) == Some(vec![1; 4]);
        func.op(node) == "MaxPool"
            && is_channels_first(func, node)
            && is_single("ksize")
            && is_single("strides")
    };
    match func.op(node) {
        "Transpose" => {
            is_label(func.producer(func.operand(node, 0))) || func.successors(node).any(is_label)
        }
        _ => is_label(node),
    }
}

/// How to run one node on images whose channels are last.
#[derive(Default)]
struct Turn {
    /// The operands that are images, or constants that are broadcast to one.
    images: Vec<usize>,
    /// How many of the first results are images.
    results: usize,
    /// New values for the operands that name axes. None if they are not known.
    parameters: Option<Vec<(usize, Tensor)>>,
}

fn turn_all(rewriter: &mut Rewriter, order: &[NodeId]) -> bool {
    let mut turns = Table::<NodeId, Option<Turn>>::default();
    for &node in order.iter().filter(|&&node| !rewriter.anchors[node]) {
        turns[node] = plan(rewriter, node);
    }
    let is_first = channels_first_values(rewriter.func, order, &turns);
    let is_turned = |&node: &NodeId| {
        let mut images = turns[node].iter().flat_map(|turn| &turn.images);
        images.any(|&index| is_first[rewriter.func.operand(node, index)])
    };
    let turned: Vec<_> = order.iter().copied().filter(is_turned).collect();
    let outputs = rewriter.func.returned().iter().map(|&value| is_first[value]).collect::<Vec<_>>();

    for param in rewriter.func.params().to_vec() {
        let input = rewriter.func.result(param, 0);
        if is_first[input] {
            interpose(rewriter.func, input, |builder, input| {
                let labelled = label(builder, input, "NCHW");
                let last = transpose(builder, labelled, TO_LAST);
                transpose(builder, last, TO_FIRST)
            });
        }
    }
    for &node in &turned {
        if let Some(turn) = turns[node].take() {
            apply(rewriter, node, turn);
        }
    }
    for &node in order {
        if let Some(first) = transposed(rewriter.func, node, TO_LAST)
            && let Some(last) = transposed(rewriter.func, rewriter.func.producer(first), TO_FIRST)
        {
            rewriter.func.make_op(node, "Identity", &[last]);
        }
    }
    for index in (0..outputs.len()).filter(|&index| outputs[index]) {
        let (output, place) = (rewriter.func.returned()[index], rewriter.func.end());
        let model = rewriter.func[rewriter.func.producer(output)].clone();
        let builder = &mut Builder::new(rewriter.func, place, model);
        let last = with_channels_last(builder, output);
        // Without this label, the next would spread back through the network.
        let last = label(builder, last, "NHWC");
        let first = transpose(builder, last, TO_FIRST);
        let first = label(builder, first, "NCHW");
        rewriter.func.set_operand(rewriter.func.ret(), index, first);
    }
    !turned.is_empty()
}

fn channels_first_values(
    func: &Function,
    order: &[NodeId],
    turns: &Table<NodeId, Option<Turn>>,
) -> Table<ValueId, bool> {
    let images = |node: NodeId| -> Vec<ValueId> {
        let Some(turn) = &turns[node] else { return Vec::new() };
        let operands = turn.images.iter().map(|&index| func.operand(node, index));
        let computed = operands.filter(|&operand| Literal::behind(func, operand).is_none());
        computed.chain(func.results(node)[..turn.results].iter().copied()).collect()
    };
    let seeds = order.iter().filter(|&&node| is_channels_first(func, node));
    let mut pending: Vec<_> = seeds.flat_map(|&node| images(node)).collect();
    let (mut is_first, mut is_visited) =
        (Table::<ValueId, bool>::default(), Table::<NodeId, bool>::default());
    while let Some(value) = pending.pop() {
        if is_first.insert(value) {
            let users = func.uses(value).iter().map(|site| site.node);
            for node in users.chain([func.producer(value)]).filter(|&node| is_visited.insert(node))
            {
                let joined = images(node);
                if joined.contains(&value) {
                    pending.extend(joined);
                }
            }
        }
    }
    is_first
}

fn plan(rewriter: &Rewriter, node: NodeId) -> Option<Turn> {
    let (func, op) = (&*rewriter.func, rewriter.view(node));
    let count = op.operands().len();
    let rank = |value| rewriter.facts[value].shape.rank();
    let integers = |name| rewriter.integers(op[name]).ok();
    // An operand with an entry or a row for each axis, and an operand that names axes.
    let by_axis = |name| {
        let rows = integers(name).filter(|rows| matches!(rows.len(), 4 | 8))?;
        parameter(rewriter, node, name, &turned_rows(&rows))
    };
    let axes = |name| {
        let turned = |axis| Some(TO_FIRST[geometry::axis(axis, 4)?].into());
        parameter(
            rewriter,
            node,
            name,
            &integers(name)?.into_iter().map(turned).collect::<Option<Vec<_>>>()?,
        )
    };
    let is_image = |index| rank(func.operand(node, index)) == Some(4);
    let mut results = 1;
    let (images, parameters) = match func.op(node) {
        "Conv2DBackpropInput" if is_channels_first(func, node) => {
            (vec![op.position("out_backprop")], vec![by_axis("input_sizes")])
        }
        "AvgPool" | "Conv2D" | "DepthwiseConv2dNative" | "MaxPool"
            if is_channels_first(func, node) =>
        {
            (vec![0], vec![])
        }
        name if (name == "BiasAdd" || op.is(Trait::FusedBatchNorm))
            && is_channels_first(func, node)
            && is_image(0) =>
        {
            (vec![0], vec![])
        }
        "Add" | "AddN" | "AddV2" | "ClipByValue" | "Maximum" | "Minimum" | "Mul" | "Pow"
        | "RealDiv" | "SquaredDifference" | "Sub" => {
            let fits = |&it: &ValueId| {
                rank(it) == Some(4) || Literal::behind(func, it).is_some() && rank(it) < Some(4)
            };
            if !func.operands(node).iter().all(fits) {
                return None;
            }
            let is_scalar = |&index: &usize| rank(func.operand(node, index)) == Some(0);
            ((0..count).filter(|index| !is_scalar(index)).collect(), vec![])
        }
        "ConcatV2" => ((0..count - 1).collect(), vec![axes("axis")]),
        "MirrorPad" | "Pad" => (vec![0], vec![by_axis("paddings")]),
        "Slice" => (vec![0], vec![by_axis("begin"), by_axis("size")]),
        // It keeps the order of the axes, but is left between two transposes.
        "StridedSlice" if is_image(0) && rank(func.result(node, 0)) == Some(4) => {
            (vec![0], vec![None])
        }
        "Split" | "SplitV" => {
            results = func.results(node).len();
            (vec![op.position("value")], vec![axes("split_dim")])
        }
        "Max" | "Mean" | "Min" | "Sum" => {
            if !op.flag("keep_dims") {
                // The axes that remain must be in the same order either way.
                let gone = geometry::axis_mask(&integers("reduction_indices")?, 4)?;
                if !(gone[1] || gone[2] && gone[3]) {
                    return None;
                }
                results = 0;
            }
            (vec![0], vec![axes("reduction_indices")])
        }
        _ if op.is(Trait::Unary) => (vec![0], vec![]),
        _ => return None,
    };
    Some(Turn { images, results, parameters: parameters.into_iter().collect() })
}

/// Reorders four entries, or four pairs.
fn turned_rows(rows: &[i64]) -> Vec<i64> {
    let width = rows.len() / 4;
    TO_LAST.iter().flat_map(|&axis| &rows[axis as usize * width..][..width]).copied().collect()
}

fn parameter(
    rewriter: &Rewriter,
    node: NodeId,
    name: &str,
    values: &[i64],
) -> Option<(usize, Tensor)> {
    let narrow: Result<Vec<i32>, _> = values.iter().map(|&value| value.try_into()).collect();
    let dims = rewriter.facts[rewriter.operand(node, name)].shape.dims()?;
    Some((rewriter.view(node).position(name), Tensor::from_values(dims, &narrow.ok()?).ok()?))
}

fn apply(rewriter: &mut Rewriter, node: NodeId, turn: Turn) {
    let Some(parameters) = turn.parameters else { return };
    for index in turn.images {
        let mut image = rewriter.func.operand(node, index);
        if let Some(dims) = rewriter.facts[image]
            .shape
            .dims()
            .filter(|dims| dims.len() < 4)
            .and_then(|it| aligned(it, 4))
        {
            image = reshaped(rewriter, node, image, &dims);
        }
        let last = with_channels_last(&mut Builder::before(rewriter.func, node), image);
        rewriter.func.set_operand(node, index, last);
    }
    for (index, tensor) in parameters {
        let constant = rewriter.constant(node, tensor);
        rewriter.set_operand_at(node, index, constant);
    }
    if is_channels_first(rewriter.func, node) {
        let attrs = &mut rewriter.func[node].attrs;
        attrs.set("data_format", Attr::string("NHWC"));
        for key in ["dilations", "explicit_paddings", "ksize", "strides"] {
            let rows = attrs.get(key).and_then(Attr::as_ints);
            if let Some(rows) = rows.filter(|rows| matches!(rows.len(), 4 | 8)) {
                attrs.set(key, Attr::ints(turned_rows(&rows)));
            }
        }
    }
    for index in 0..turn.results {
        let result = rewriter.func.result(node, index);
        rewriter.func.set_type(result, rewriter.func.ty(result).clone().with_shape(Shape::UNKNOWN));
        interpose(rewriter.func, result, |builder, last| transpose(builder, last, TO_FIRST));
    }
}

fn transpose(builder: &mut Builder, x: ValueId, order: [i32; 4]) -> ValueId {
    let order = builder.constant(Tensor::vector(&order));
    builder.op("Transpose", &[x, order], &[])
}

/// What the node transposes, if it is a `Transpose` by `order`.
fn transposed(func: &Function, node: NodeId, order: [i32; 4]) -> Option<ValueId> {
    if func.is_removed(node) || func.op(node) != "Transpose" {
        return None;
    }
    let actual = Literal::tensor_behind(func, NodeView::of(func, node)["perm"])?.integers().ok()?;
    if actual == order.map(i64::from) { Some(func.operand(node, 0)) } else { None }
}

fn with_channels_last(builder: &mut Builder, first: ValueId) -> ValueId {
    let last = transposed(builder.func, builder.func.producer(first), TO_FIRST);
    last.unwrap_or_else(|| transpose(builder, first, TO_LAST))
}
