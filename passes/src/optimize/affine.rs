//! Ops that scale and shift each channel of a tensor by constants, as batch norm does.

use graphfrost_base::{HashMap, Result};
use graphfrost_ir::{NodeId, Tensor, ValueId};
use graphfrost_ops::{
    Attempt, Declined, Literal, NodeView, OrDecline, Trait, decline_unless, eval, row,
};

use crate::rewriter::Rewriter;

const NOT_BY_CHANNEL: &str = "its constant does not hold one value for each channel";

/// Which axis of a tensor holds its channels.
#[derive(Clone, Copy)]
pub struct Channels {
    pub rank: usize,
    pub axis: usize,
    pub count: usize,
}

impl Channels {
    pub fn are_last(self) -> bool {
        self.axis + 1 == self.rank
    }

    /// One value for each channel, if `tensor` broadcasts along no other axis.
    pub fn spread(self, tensor: &Tensor) -> Attempt<Vec<f64>> {
        let missing = self.rank.checked_sub(tensor.dims().len()).or_decline(NOT_BY_CHANNEL)?;
        let fits = |(axis, &size)| size == 1 || (axis == self.axis && size == self.count as i64);
        decline_unless((missing..).zip(tensor.dims()).all(fits), NOT_BY_CHANNEL)?;
        let values = tensor.values::<f32>()?;
        Ok(values.iter().cycle().take(self.count).map(|&value| value.into()).collect())
    }
}

/// `x * scale + shift`, for each channel.
pub struct Affine {
    pub scale: Vec<f64>,
    pub shift: Vec<f64>,
    /// Whether it scales as batch norm does: each channel on its own.
    pub normalizes: bool,
}

impl Affine {
    pub fn identity(channels: usize) -> Self {
        Self { scale: vec![1.0; channels], shift: vec![0.0; channels], normalizes: false }
    }

    /// Makes this the map that applies `next` after it.
    pub fn then(&mut self, next: &Self) {
        for (index, (scale, shift)) in self.scale.iter_mut().zip(&mut self.shift).enumerate() {
            *scale *= next.scale[index];
            *shift = *shift * next.scale[index] + next.shift[index];
        }
        self.normalizes |= next.normalizes;
    }

    /// The scale and the shift as `float32`.
    pub fn narrowed(&self) -> Attempt<[Vec<f32>; 2]> {
        let narrow =
            [&self.scale, &self.shift].map(|wide| Vec::from_iter(wide.iter().map(|&x| x as f32)));
        let is_finite = narrow.iter().flatten().all(|value| value.is_finite());
        decline_unless(is_finite, "its scale or its shift is not finite")?;
        Ok(narrow)
    }
}

/// Values that constants settle. Keras 3 spells batch norm out, with a square root that constant
/// folding leaves alone.
#[derive(Default)]
pub struct ChannelConstants(HashMap<ValueId, Tensor>);

impl ChannelConstants {
    /// `order` has each node after those that it needs.
    pub fn of(rewriter: &Rewriter, order: &[NodeId]) -> Result<Self> {
        let mut constants = Self::default();
        for &node in order {
            constants.0.extend(Declined::optional(constants.work_out(rewriter, node))?);
        }
        Ok(constants)
    }

    fn work_out(&self, rewriter: &Rewriter, node: NodeId) -> Attempt<(ValueId, Tensor)> {
        let (func, row) = (&*rewriter.func, row(rewriter.func.op(node)));
        let &[result] = func.results(node) else { return Err(Declined::NoMatch) };
        if func.op(node) == "Identity" || !(row.has_kernel() || row.has_rough_kernel()) {
            return Err(Declined::NoMatch);
        }
        let operands = func.operands(node).iter().map(|&value| self.get(rewriter, value));
        let operands = operands.collect::<Attempt<Vec<_>>>()?;
        Ok((result, eval::approximate(&func[node], &operands)?.pop().or_no_match()?))
    }

    fn get(&self, rewriter: &Rewriter, value: ValueId) -> Attempt<Tensor> {
        let known = self.0.get(&value).cloned();
        let tensor =
            known.or_else(|| Literal::tensor_behind(rewriter.func, value)).or_no_match()?;
        let is_vector = tensor.dims().iter().filter(|&&size| size != 1).count() <= 1;
        decline_unless(is_vector, NOT_BY_CHANNEL)?;
        decline_unless(!rewriter.is_anchored(value), "its constant waits for an effect")?;
        Ok(tensor)
    }

    /// What `node` does to its operand at the index `input`, if it is affine.
    pub fn affine(
        &self,
        rewriter: &Rewriter,
        node: NodeId,
        input: usize,
        channels: Channels,
    ) -> Attempt<Affine> {
        let (op, identity) = (rewriter.view(node), Affine::identity(channels.count));
        let other = 1usize.checked_sub(input).and_then(|index| op.operands().get(index));
        let other = *other.or_no_match()?;
        let spread = || channels.spread(&self.get(rewriter, other)?);
        let negated = |values: Vec<f64>| values.into_iter().map(|value| -value).collect();
        let scaling = |scale| {
            let is_computed = self.0.contains_key(&other);
            let normalizes = is_computed || self.get(rewriter, other)?.len() > 1;
            Ok(Affine { scale, normalizes, ..Affine::identity(channels.count) })
        };
        match (op.op(), input) {
            ("Add" | "AddV2", _) => Ok(Affine { shift: spread()?, ..identity }),
            ("Sub", 0) => Ok(Affine { shift: negated(spread()?), ..identity }),
            ("Sub", _) => {
                Ok(Affine { scale: negated(identity.scale), shift: spread()?, ..identity })
            }
            ("Mul", _) => scaling(spread()?),
            ("RealDiv", 0) => scaling(spread()?.into_iter().map(f64::recip).collect()),
            ("BiasAdd", 0) => {
                Ok(Affine { shift: self.vector(rewriter, &op, "bias", channels)?, ..identity })
            }
            (_, 0) if op.is(Trait::FusedBatchNorm) => self.batch_norm(rewriter, node, channels),
            _ => Err(Declined::NoMatch),
        }
    }

    /// An operand of an op with a `data_format`, which has an element for each channel.
    fn vector(
        &self,
        rewriter: &Rewriter,
        op: &NodeView,
        name: &str,
        channels: Channels,
    ) -> Attempt<Vec<f64>> {
        let tensor = self.get(rewriter, op[name])?;
        let is_same_axis = op.channel_axis(channels.rank) == Some(channels.axis);
        decline_unless(is_same_axis && tensor.dims() == [channels.count as i64], NOT_BY_CHANNEL)?;
        Channels { rank: 1, axis: 0, ..channels }.spread(&tensor)
    }

    fn batch_norm(&self, rewriter: &Rewriter, node: NodeId, channels: Channels) -> Attempt<Affine> {
        let (func, op) = (&*rewriter.func, rewriter.view(node));
        let gives_statistics =
            func.results(node)[1..].iter().any(|&value| !func.uses(value).is_empty());
        decline_unless(!op.flag("is_training"), "its batch norm is in training")?;
        decline_unless(!gives_statistics, "the statistics of its batch norm are used")?;
        let epsilon = f64::from(op.float("epsilon").or_no_match()?);
        let vector = |name| self.vector(rewriter, &op, name, channels);
        let (mut scale, mut shift) = (vector("scale")?, vector("offset")?);
        for (index, (mean, variance)) in vector("mean")?.iter().zip(vector("variance")?).enumerate()
        {
            scale[index] /= (variance + epsilon).sqrt();
            shift[index] -= mean * scale[index];
        }
        Ok(Affine { scale, shift, normalizes: true })
    }
}
