//! Folds inference-time batch norm into the convolution or matrix product before it.
//!
//! Batch norm is a fused op, or any chain of sums and products with constants for each channel. The
//! scale goes into the weights, and the chain becomes one `BiasAdd`. Results change by rounding.
//! Only `float32` is folded, and only if nothing else uses the weights or a step of the chain. A
//! `BatchNormWithGlobalNormalization` first becomes a fused op.

use graphfrost_base::{Result, limits};
use graphfrost_ir::{Attr, Builder, DType, Module, NodeId, Tensor, Type, ValueId};
use graphfrost_ops::{Attempt, Declined, Literal, OrDecline, Trait, WeightLayout, decline_unless};

use super::affine::{Affine, ChannelConstants, Channels};
use crate::rewriter::{Rewriter, remove_unused, rewrite_functions};
use crate::{Bodies, Changed, Context, Pass};

pub const PASS: Pass = Pass {
    name: "fold-batch-norm",
    tensorflow_name: None,
    summary: "Fold batch norm into the convolution or matrix product before it",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

/// TensorFlow rejects the oldest batch norm in any graph from this version on.
const FIRST_PRODUCER_WITHOUT_GLOBAL_NORMALIZATION: i32 = 9;

const ONLY_FLOAT32: &str = "only float32 is folded";

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let is_old = module.producer() < FIRST_PRODUCER_WITHOUT_GLOBAL_NORMALIZATION;
    rewrite_functions(module, context, |rewriter, order| {
        let mut changed = if is_old { rewriter.try_each(order, renew)? } else { Changed::No };
        let constants = ChannelConstants::of(rewriter, order)?;
        changed |= rewriter.try_each(order, |rewriter, node| fold(rewriter, &constants, node))?;
        Ok(changed)
    })
}

/// Turns the oldest batch norm into a `FusedBatchNorm`, which can be folded and which readers know.
fn renew(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    if rewriter.func.op(node) != "BatchNormWithGlobalNormalization" {
        return Err(Declined::NoMatch);
    }
    let op = rewriter.view(node);
    decline_unless(op.dtype("T") == Some(DType::FLOAT), ONLY_FLOAT32)?;
    let [input, mean, variance, beta, mut gamma] =
        [op["t"], op["m"], op["v"], op["beta"], op["gamma"]];
    let epsilon = op.float("variance_epsilon").or_no_match()?;
    if !op.flag("scale_after_normalization") {
        gamma = rewriter.op(node, "OnesLike", &[gamma]);
    }
    for _ in ["batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2"] {
        rewriter.func.push_result(node, Type::unranked(DType::FLOAT));
    }
    rewriter.recast(node, "FusedBatchNorm", &[input, gamma, beta, mean, variance]);
    rewriter.func[node].attrs.set("epsilon", Attr::float(epsilon));
    rewriter.func[node].attrs.set("is_training", Attr::bool(false));
    Ok(())
}

/// A product of an input with constant weights.
struct Linear {
    weights: Literal,
    channels: Channels,
    /// How many consecutive weights belong to one channel.
    stretch: u64,
}

impl Linear {
    fn of(rewriter: &Rewriter, node: NodeId) -> Attempt<Self> {
        let op = rewriter.view(node);
        let WeightLayout { rank, channel_axes } = op.row().weight_layout(&op).or_no_match()?;
        let weights = Literal::behind(rewriter.func, op.operands()[1]).or_no_match()?;
        let dims = weights.tensor.dims();
        if dims.len() != rank || weights.tensor.is_empty() {
            return Err(Declined::NoMatch);
        }
        let stretch = dims[channel_axes.end..].iter().product::<i64>() as u64;
        let count = dims[channel_axes].iter().product::<i64>() as u64;
        decline_unless(weights.tensor.dtype() == DType::FLOAT, ONLY_FLOAT32)?;
        decline_unless(count <= limits::FOLDED_ELEMENTS, "it has too many channels")?;
        let axis = op.channel_axis(rank).or_decline("its data_format is not known")?;
        Ok(Self { weights, channels: Channels { rank, axis, count: count as usize }, stretch })
    }

    fn scaled_weights(&self, scale: Vec<f32>) -> Attempt<Tensor> {
        let Literal { tensor, is_exclusive, .. } = &self.weights;
        decline_unless(*is_exclusive, "other nodes need its weights as they are")?;
        let would_grow = tensor.is_splat() && tensor.byte_len() > limits::GROWN_CONSTANT_BYTES;
        decline_unless(!would_grow, "its weights are stored as one element, and would grow")?;
        Ok(tensor.scaled(scale, self.stretch)?)
    }
}

/// The affine ops after a product, each with the index of the operand that it passes on.
struct Chain {
    steps: Vec<(NodeId, usize)>,
    total: Affine,
    /// Where the result of the last step has its channels.
    channels: Channels,
}

fn follow(
    rewriter: &Rewriter,
    constants: &ChannelConstants,
    mut value: ValueId,
    mut channels: Channels,
) -> Result<Chain> {
    let func = &*rewriter.func;
    let mut chain = Chain { steps: Vec::new(), total: Affine::identity(channels.count), channels };
    while let &[site] = func.uses(value) {
        let (node, input) = (site.node, site.index());
        if func.has_control_edges(node) {
            break;
        }
        let Some(&result) = func.results(node).first() else { break };
        if let Some(step) = Declined::optional(constants.affine(rewriter, node, input, channels))? {
            chain.total.then(&step);
            chain.steps.push((node, input));
            chain.channels = channels;
        } else if input == 0
            && let Some(moved) = rearranged(rewriter, node, channels)
        {
            channels = moved;
        } else {
            break;
        }
        value = result;
    }
    Ok(chain)
}

/// The channels after an op that moves whole pixels, as those around a 1-D or dilated convolution do.
fn rearranged(rewriter: &Rewriter, node: NodeId, channels: Channels) -> Option<Channels> {
    let (op, dims_of) = (rewriter.view(node), |value| rewriter.facts[value].shape.dims());
    if op.op() == "Identity" {
        return Some(channels);
    }
    let dims = dims_of(rewriter.func.result(node, 0))?;
    let keeps_pixels = op.is(Trait::Reshapes)
        || op.op() == "BatchToSpaceND" && dims_of(op["block_shape"])? == [dims.len() as i64 - 2];
    let fits =
        channels.are_last() && dims.len() >= 2 && dims.last() == Some(&(channels.count as i64));
    (keeps_pixels && fits).then(|| Channels { rank: dims.len(), axis: dims.len() - 1, ..channels })
}

fn fold(rewriter: &mut Rewriter, constants: &ChannelConstants, node: NodeId) -> Attempt<()> {
    let linear = Linear::of(rewriter, node)?;
    let mut chain = follow(rewriter, constants, rewriter.func.result(node, 0), linear.channels)?;
    if !chain.total.normalizes {
        return Err(Declined::NoMatch);
    }
    let (last, input) = chain.steps.pop().or_no_match()?;
    let [scale, shift] = chain.total.narrowed()?;
    let weights = linear.scaled_weights(scale)?;

    let func = &mut *rewriter.func;
    func.make_constant(linear.weights.node, weights);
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
    Ok(())
}
