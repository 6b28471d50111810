//! Ops that scale and shift each channel of a tensor by constants, as batch norm does.

use graphfrost_base::HashMap;
use graphfrost_ir::{NodeId, Tensor, ValueId};

use super::body::{Body, Source};
use crate::{eval, shapes};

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
    pub fn spread(self, tensor: &Tensor) -> Option<Vec<f64>> {
        let missing = self.rank.checked_sub(tensor.dims().len())?;
        let fits = |(axis, &size)| size == 1 || (axis == self.axis && size == self.count as i64);
        (missing..).zip(tensor.dims()).all(fits).then_some(())?;
        let values = tensor.values::<f32>().ok()?;
        Some(values.iter().cycle().take(self.count).map(|&value| value.into()).collect())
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

    /// The scale and the shift as `float32`, if all are finite.
    pub fn narrowed(&self) -> Option<[Vec<f32>; 2]> {
        let narrow =
            [&self.scale, &self.shift].map(|wide| Vec::from_iter(wide.iter().map(|&x| x as f32)));
        narrow.iter().flatten().all(|value| value.is_finite()).then_some(narrow)
    }
}

/// Values that constants settle. Keras 3 spells batch norm out, with a square root that constant
/// folding leaves alone.
#[derive(Default)]
pub struct ChannelConstants(HashMap<ValueId, Tensor>);

impl ChannelConstants {
    /// Works out the result of `node`, if its operands have been.
    pub fn note(&mut self, body: &Body, node: NodeId) -> Option<()> {
        let (&[result], operands) = (body.func.results(node), body.func.operands(node)) else {
            return None;
        };
        let is_known =
            |&value| self.0.contains_key(&value) || Source::of(body.func, value).is_some();
        (body.func.op(node) != "Identity" && operands.iter().all(is_known)).then_some(())?;
        let operands =
            operands.iter().map(|&value| self.get(body, value)).collect::<Option<Vec<_>>>()?;
        self.0.insert(result, eval::approximate(&body.func[node], &operands)?.pop()?);
        Some(())
    }

    fn get(&self, body: &Body, value: ValueId) -> Option<Tensor> {
        let tensor = self
            .0
            .get(&value)
            .cloned()
            .or_else(|| Source::of(body.func, value)?.tensor(body.func))?;
        let is_vector = tensor.dims().iter().filter(|&&size| size != 1).count() <= 1;
        (is_vector && !body.is_anchored(value)).then_some(tensor)
    }

    /// What `node` does to its operand `input`, if it is affine.
    pub fn affine(
        &self,
        body: &Body,
        node: NodeId,
        input: usize,
        channels: Channels,
    ) -> Option<Affine> {
        let (func, identity) = (&*body.func, Affine::identity(channels.count));
        let other = *func.operands(node).get(1usize.checked_sub(input)?)?;
        let spread = || channels.spread(&self.get(body, other)?);
        let negated = |values: Vec<f64>| values.into_iter().map(|value| -value).collect();
        let scaling = |scale| {
            let is_computed = self.0.contains_key(&other);
            let normalizes = is_computed || self.get(body, other)?.len() > 1;
            Some(Affine { scale, normalizes, ..Affine::identity(channels.count) })
        };
        match (func.op(node), input) {
            ("Add" | "AddV2", _) => Some(Affine { shift: spread()?, ..identity }),
            ("Sub", 0) => Some(Affine { shift: negated(spread()?), ..identity }),
            ("Sub", _) => {
                Some(Affine { scale: negated(identity.scale), shift: spread()?, ..identity })
            }
            ("Mul", _) => scaling(spread()?),
            ("RealDiv", 0) => scaling(spread()?.into_iter().map(f64::recip).collect()),
            ("BiasAdd", 0) => {
                Some(Affine { shift: self.vector(body, node, 1, channels)?, ..identity })
            }
            ("FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3", 0) => {
                self.batch_norm(body, node, channels)
            }
            _ => None,
        }
    }

    /// An operand of an op with a `data_format`, which has an element for each channel.
    fn vector(
        &self,
        body: &Body,
        node: NodeId,
        index: usize,
        channels: Channels,
    ) -> Option<Vec<f64>> {
        let axis = shapes::channel_axis(&body.func[node].attrs, channels.rank)?;
        let tensor = self.get(body, body.func.operand(node, index))?;
        (axis == channels.axis && tensor.dims() == [channels.count as i64]).then_some(())?;
        Channels { rank: 1, axis: 0, ..channels }.spread(&tensor)
    }

    fn batch_norm(&self, body: &Body, node: NodeId, channels: Channels) -> Option<Affine> {
        const DEFAULT_EPSILON: f32 = 0.0001;
        let (func, attrs) = (&*body.func, &body.func[node].attrs);
        let gives_statistics =
            func.results(node)[1..].iter().any(|&value| !func.uses(value).is_empty());
        (attrs.bool("is_training") == Some(false) && !gives_statistics).then_some(())?;
        let epsilon = f64::from(attrs.float("epsilon").unwrap_or(DEFAULT_EPSILON));
        let [gamma, beta, mean, variance] =
            [1, 2, 3, 4].map(|index| self.vector(body, node, index, channels));
        let scale: Vec<_> = gamma?
            .iter()
            .zip(variance?)
            .map(|(gamma, variance)| gamma / (variance + epsilon).sqrt())
            .collect();
        let shift = beta?
            .iter()
            .zip(mean?)
            .zip(&scale)
            .map(|((beta, mean), scale)| beta - mean * scale)
            .collect();
        Some(Affine { scale, shift, normalizes: true })
    }
}
