//! Rewrites a channels-first network with its channels last, which is all that the other passes know.
//!
//! Takes the model's graph. A tensor is channels-first if ops that keep the order of the axes join it
//! to one whose `data_format` says so. Each such op is turned, and the transposes between two cancel.
//!
//! An input or output of that kind is in OpenCV's own layout already, and the caller passes it as it
//! is. So its `Transpose` must move nothing, which a 1x1 channels-first `MaxPool` beside it ensures.

use graphfrost_ir::{Attr, Builder, Function, NodeId, Shape, Table, Tensor, ValueId};

use super::broadcasts::aligned;
use super::image_views::reshaped;
use super::pin_layouts::{interpose, label};
use crate::optimize::body::{Body, Source, rewrite_bodies};
use crate::registry::Pass;
use crate::shapes::{self, geometry};

pub const PASS: Pass = Pass {
    name: "put-channels-last",
    tensorflow_name: None,
    summary: "Rewrite a channels-first network with its channels last",
    options: &[],
    run: |module, _, _| {
        let graph = module.graph.map(|id| &module[id]);
        if !graph.is_some_and(|graph| graph.nodes().any(|node| is_channels_first(graph, node))) {
            return Ok(crate::Changed::No);
        }
        rewrite_bodies(module, |body, order| body.is_graph && turn_all(body, order))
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

fn turn_all(body: &mut Body, order: &[NodeId]) -> bool {
    let mut turns = Table::<NodeId, Option<Turn>>::default();
    for &node in order.iter().filter(|&&node| !body.anchors[node]) {
        turns[node] = plan(body, node);
    }
    let is_first = channels_first_values(body.func, order, &turns);
    let is_turned = |&node: &NodeId| {
        let mut images = turns[node].iter().flat_map(|turn| &turn.images);
        images.any(|&index| is_first[body.func.operand(node, index)])
    };
    let turned: Vec<_> = order.iter().copied().filter(is_turned).collect();
    let outputs = body.func.returned().iter().map(|&value| is_first[value]).collect::<Vec<_>>();

    for param in body.func.params().to_vec() {
        let input = body.func.result(param, 0);
        if is_first[input] {
            interpose(body.func, input, |builder, input| {
                let labelled = label(builder, input, "NCHW");
                let last = transpose(builder, labelled, TO_LAST);
                transpose(builder, last, TO_FIRST)
            });
        }
    }
    for &node in &turned {
        if let Some(turn) = turns[node].take() {
            apply(body, node, turn);
        }
    }
    for &node in order {
        if let Some(first) = transposed(body.func, node, TO_LAST)
            && let Some(last) = transposed(body.func, body.func.producer(first), TO_FIRST)
        {
            body.func.make_op(node, "Identity", &[last]);
        }
    }
    for index in (0..outputs.len()).filter(|&index| outputs[index]) {
        let (output, place) = (body.func.returned()[index], body.func.end());
        let model = body.func[body.func.producer(output)].clone();
        let builder = &mut Builder::new(body.func, place, model);
        let last = with_channels_last(builder, output);
        // Without this label, the next would spread back through the network.
        let last = label(builder, last, "NHWC");
        let first = transpose(builder, last, TO_FIRST);
        let first = label(builder, first, "NCHW");
        body.func.set_operand(body.func.ret(), index, first);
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
        let computed = operands.filter(|&operand| Source::of(func, operand).is_none());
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
                pending.extend(
                    Some(images(node)).filter(|all| all.contains(&value)).unwrap_or_default(),
                );
            }
        }
    }
    is_first
}

fn plan(body: &Body, node: NodeId) -> Option<Turn> {
    let (func, count) = (&*body.func, body.func.operands(node).len());
    let rank = |value| body.dims(value).map(<[i64]>::len);
    let integers = |index| body.integers(func.operand(node, index));
    // An operand with an entry or a row for each axis, and an operand that names axes.
    let by_axis = |index| {
        let rows = integers(index).filter(|rows| matches!(rows.len(), 4 | 8))?;
        parameter(body, node, index, &turned_rows(&rows))
    };
    let axes = |index| {
        let turned = |axis| Some(TO_FIRST[geometry::axis(axis, 4)?].into());
        parameter(
            body,
            node,
            index,
            &integers(index)?.into_iter().map(turned).collect::<Option<Vec<_>>>()?,
        )
    };
    let is_image = |index| rank(func.operand(node, index)) == Some(4);
    let mut results = 1;
    let (images, parameters) = match func.op(node) {
        "Conv2DBackpropInput" if is_channels_first(func, node) => (vec![2], vec![by_axis(0)]),
        "AvgPool" | "Conv2D" | "DepthwiseConv2dNative" | "MaxPool"
            if is_channels_first(func, node) =>
        {
            (vec![0], vec![])
        }
        "BiasAdd" | "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3"
            if is_channels_first(func, node) && is_image(0) =>
        {
            (vec![0], vec![])
        }
        "Add" | "AddN" | "AddV2" | "ClipByValue" | "Maximum" | "Minimum" | "Mul" | "Pow"
        | "RealDiv" | "SquaredDifference" | "Sub" => {
            let fits = |&it: &ValueId| {
                rank(it) == Some(4) || Source::of(func, it).is_some() && rank(it) < Some(4)
            };
            if !func.operands(node).iter().all(fits) {
                return None;
            }
            let is_scalar = |&index: &usize| rank(func.operand(node, index)) == Some(0);
            ((0..count).filter(|index| !is_scalar(index)).collect(), vec![])
        }
        "ConcatV2" => ((0..count - 1).collect(), vec![axes(count - 1)]),
        "MirrorPad" | "Pad" => (vec![0], vec![by_axis(1)]),
        "Slice" => (vec![0], vec![by_axis(1), by_axis(2)]),
        // It keeps the order of the axes, but is left between two transposes.
        "StridedSlice" if is_image(0) && rank(func.result(node, 0)) == Some(4) => {
            (vec![0], vec![None])
        }
        "Split" | "SplitV" => {
            results = func.results(node).len();
            if count == 2 { (vec![1], vec![axes(0)]) } else { (vec![0], vec![axes(2)]) }
        }
        "Max" | "Mean" | "Min" | "Sum" => {
            if !func[node].attrs.flag("keep_dims") {
                // The axes that remain must be in the same order either way.
                let gone = geometry::axis_mask(&integers(1)?, 4)?;
                if !(gone[1] || gone[2] && gone[3]) {
                    return None;
                }
                results = 0;
            }
            (vec![0], vec![axes(1)])
        }
        op if shapes::is_unary(op) => (vec![0], vec![]),
        _ => return None,
    };
    Some(Turn { images, results, parameters: parameters.into_iter().collect() })
}

/// Reorders four entries, or four pairs.
fn turned_rows(rows: &[i64]) -> Vec<i64> {
    let width = rows.len() / 4;
    TO_LAST.iter().flat_map(|&axis| &rows[axis as usize * width..][..width]).copied().collect()
}

fn parameter(body: &Body, node: NodeId, index: usize, values: &[i64]) -> Option<(usize, Tensor)> {
    let narrow: Result<Vec<i32>, _> = values.iter().map(|&value| value.try_into()).collect();
    let dims = body.dims(body.func.operand(node, index))?;
    Some((index, Tensor::from_values(dims, &narrow.ok()?).ok()?))
}

fn apply(body: &mut Body, node: NodeId, turn: Turn) {
    let Some(parameters) = turn.parameters else { return };
    for index in turn.images {
        let mut image = body.func.operand(node, index);
        if let Some(dims) =
            body.dims(image).filter(|dims| dims.len() < 4).and_then(|it| aligned(it, 4))
        {
            image = reshaped(body, node, image, &dims);
        }
        let last = with_channels_last(&mut Builder::before(body.func, node), image);
        body.func.set_operand(node, index, last);
    }
    for (index, tensor) in parameters {
        let constant = body.constant(node, tensor);
        body.set_operand(node, index, constant);
    }
    if is_channels_first(body.func, node) {
        let attrs = &mut body.func[node].attrs;
        attrs.set("data_format", Attr::string("NHWC"));
        for key in ["dilations", "explicit_paddings", "ksize", "strides"] {
            let rows = attrs.get(key).and_then(Attr::as_ints);
            if let Some(rows) = rows.filter(|rows| matches!(rows.len(), 4 | 8)) {
                attrs.set(key, Attr::ints(turned_rows(&rows)));
            }
        }
    }
    for index in 0..turn.results {
        let result = body.func.result(node, index);
        body.func.set_type(result, body.func.ty(result).clone().with_shape(Shape::UNKNOWN));
        interpose(body.func, result, |builder, last| transpose(builder, last, TO_FIRST));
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
    let actual = func.constant(func.operand(node, 1))?.integers().ok()?;
    if actual == order.map(i64::from) { Some(func.operand(node, 0)) } else { None }
}

fn with_channels_last(builder: &mut Builder, first: ValueId) -> ValueId {
    let last = transposed(builder.func, builder.func.producer(first), TO_FIRST);
    last.unwrap_or_else(|| transpose(builder, first, TO_LAST))
}
