//! Folds inference-time batch norm into the convolution or matrix product before it.
//!
//! Takes either kind of body. Batch norm is a fused op, or any chain of sums and products with
//! constants for each channel. The scale goes into the weights, and the chain becomes one `BiasAdd`.
//! Results change by rounding. Only `float32` is folded, and only if nothing else uses the weights
//! or a step of the chain. A `BatchNormWithGlobalNormalization` first becomes a fused op.

use graphfrost_base::{Result, limits};
use graphfrost_ir::{Attr, Builder, DType, Function, Module, NodeId, Tensor, Type, ValueId};

use super::affine::{Affine, ChannelConstants, Channels};
use super::body::{Body, Source, remove_unused, rewrite_bodies};
use crate::registry::Pass;
use crate::{Changed, shapes};

pub const PASS: Pass = Pass {
    name: "fold-batch-norm",
    tensorflow_name: None,
    summary: "Fold batch norm into the convolution or matrix product before it",
    options: &[],
    run: |module, _, _| run(module),
};

pub fn run(module: &mut Module) -> Result<Changed> {
    /// TensorFlow rejects the oldest batch norm in any graph from this version on.
    const FIRST_PRODUCER_WITHOUT_GLOBAL_NORMALIZATION: i32 = 9;
    let is_old = module.producer() < FIRST_PRODUCER_WITHOUT_GLOBAL_NORMALIZATION;
    rewrite_bodies(module, |body, order| {
        let renewed = order.iter().filter(|&&node| is_old && renew(body, node).is_some()).count();
        let mut constants = ChannelConstants::default();
        for &node in order {
            constants.note(body, node);
        }
        let folded = order.iter().filter_map(|&node| fold(body, &constants, node));
        renewed + folded.count() > 0
    })
}

/// Turns the oldest batch norm into a `FusedBatchNorm`, which can be folded and which readers know.
fn renew(body: &mut Body, node: NodeId) -> Option<()> {
    let (func, attrs) = (&*body.func, &body.func[node].attrs);
    let &[input, mean, variance, beta, mut gamma] = func.operands(node) else { return None };
    if func.op(node) != "BatchNormWithGlobalNormalization" || attrs.dtype("T")? != DType::FLOAT {
        return None;
    }
    let epsilon = attrs.float("variance_epsilon")?;
    if !attrs.bool("scale_after_normalization")? {
        gamma = body.op(node, "OnesLike", &[gamma]);
    }
    for _ in ["batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2"] {
        body.func.push_result(node, Type::unranked(DType::FLOAT));
    }
    body.recast(node, "FusedBatchNorm", &[input, gamma, beta, mean, variance]);
    body.func[node].attrs.set("epsilon", Attr::float(epsilon));
    body.func[node].attrs.set("is_training", Attr::bool(false));
    Some(())
}

/// A product of an input with constant weights.
struct Linear {
    weights: Tensor,
    source: NodeId,
    channels: Channels,
    /// How many consecutive weights belong to one channel.
    run: u64,
}

impl Linear {
    fn of(func: &Function, node: NodeId) -> Option<Self> {
        let attrs = &func[node].attrs;
        // The rank of the weights, and those of their axes that make the result's channels.
        let (rank, axes) = match func.op(node) {
            "MatMul" if attrs.flag("transpose_b") => (2, 0..1),
            "MatMul" => (2, 1..2),
            "Conv2D" => (4, 3..4),
            "Conv3D" => (5, 4..5),
            "DepthwiseConv2dNative" => (4, 2..4),
            "Conv2DBackpropInput" => (4, 2..3),
            _ => return None,
        };
        let source =
            Source::of(func, func.operand(node, 1)).filter(|source| source.is_exclusive)?;
        let weights = source.tensor(func)?;
        let dims = Some(weights.dims()).filter(|dims| dims.len() == rank && !weights.is_empty())?;
        let (count, run) =
            (dims[axes.clone()].iter().product::<i64>(), dims[axes.end..].iter().product::<i64>());
        // Weights that are stored as one element would grow to their full size.
        let would_grow = weights.is_splat() && weights.byte_len() > limits::GROWN_CONSTANT_BYTES;
        (weights.dtype() == DType::FLOAT && !would_grow && count as u64 <= limits::FOLDED_ELEMENTS)
            .then_some(())?;
        let channels =
            Channels { rank, axis: shapes::channel_axis(attrs, rank)?, count: count as usize };
        Some(Self { weights, source: source.node, channels, run: run as u64 })
    }
}

/// The affine ops after a product, each with the index of the operand that it passes on.
struct Chain {
    steps: Vec<(NodeId, usize)>,
    total: Affine,
    /// Where the last step has them.
    channels: Channels,
}

fn follow(
    body: &Body,
    constants: &ChannelConstants,
    mut value: ValueId,
    mut channels: Channels,
) -> Chain {
    let func = &*body.func;
    let mut chain = Chain { steps: Vec::new(), total: Affine::identity(channels.count), channels };
    while let &[site] = func.uses(value) {
        let (node, input) = (site.node, site.index());
        let is_ordered = func.controls(node).len() + func.control_users(node).len() > 0;
        let Some(&result) = func.results(node).first().filter(|_| !is_ordered) else { break };
        if let Some(step) = constants.affine(body, node, input, channels) {
            chain.total.then(&step);
            chain.steps.push((node, input));
            chain.channels = channels;
        } else if let Some(moved) = rearranged(body, node, channels).filter(|_| input == 0) {
            channels = moved;
        } else {
            break;
        }
        value = result;
    }
    chain
}

/// The channels after an op that moves whole pixels, as those around a 1-D or dilated convolution do.
fn rearranged(body: &Body, node: NodeId, channels: Channels) -> Option<Channels> {
    if body.func.op(node) == "Identity" {
        return Some(channels);
    }
    let dims = body.dims(body.func.result(node, 0))?;
    let keeps_pixels = match body.func.op(node) {
        "ExpandDims" | "Reshape" | "Squeeze" => true,
        "BatchToSpaceND" => body.dims(body.func.operand(node, 1))? == [dims.len() as i64 - 2],
        _ => false,
    };
    let fits =
        channels.are_last() && dims.len() >= 2 && dims.last() == Some(&(channels.count as i64));
    (keeps_pixels && fits).then(|| Channels { rank: dims.len(), axis: dims.len() - 1, ..channels })
}

fn fold(body: &mut Body, constants: &ChannelConstants, node: NodeId) -> Option<()> {
    let linear = Linear::of(body.func, node)?;
    let mut chain = follow(body, constants, body.func.result(node, 0), linear.channels);
    let [scale, shift] = chain.total.narrowed().filter(|_| chain.total.normalizes)?;
    let weights = linear.weights.scaled(scale, linear.run).ok()?;
    let (last, input) = chain.steps.pop()?;

    let func = &mut *body.func;
    func.make_constant(linear.source, weights);
    let mut operands = func.operands(last).to_vec();
    for (step, input) in chain.steps {
        operands.extend(func.operands(step));
        func.replace_node_keeping_order(step, &[func.operand(step, input)]);
    }
    let bias = Builder::before(func, last).constant(Tensor::vector(&shift));
    func.retain_results(last, |index| index == 0);
    func.make_op(last, "BiasAdd", &[func.operand(last, input), bias]);
    if !chain.channels.are_last() {
        func[last].attrs.set("data_format", Attr::string("NCHW"));
    }
    remove_unused(func, operands);
    Some(())
}
