//! Transposes, and how they are kept from standing between two windows.
//!
//! Images may come in another layout than windows take, and a window is then built between two
//! transposes. An op that is given such a transposed image is built on the image itself, and
//! transposed after. The transposes move down the graph until two of them cancel.

use graphfrost_base::Result;

use super::{Builder, ConstantKey, require};
use crate::Size::Known;
use crate::{Layout, Op, Size, Value};

/// The order that moves the last axis of an image to second place.
pub fn channels_first(rank: usize) -> Vec<usize> {
    [0, rank - 1].into_iter().chain(1..rank - 1).collect()
}

/// The order that undoes [`channels_first`].
pub fn channels_last(rank: usize) -> Vec<usize> {
    [0].into_iter().chain(2..rank).chain([1]).collect()
}

impl Builder {
    pub fn transpose(&mut self, x: Value, order: &[usize]) -> Result<Value> {
        let sizes = self.sizes(x);
        let names_each = (0..sizes.len()).all(|axis| order.contains(&axis));
        require(
            names_each && order.len() == sizes.len(),
            "its order does not name each axis once",
        )?;
        if order.is_sorted() {
            return Ok(x);
        }
        if let Some(tensor) = self.tensor(x).filter(|tensor| tensor.dtype().width().is_some()) {
            return self
                .view(ConstantKey::Transposed(x, order.to_vec()), tensor.transposed(order)?);
        }
        if let Some((source, first)) = self.transposition(x) {
            return self.transpose(source, &Vec::from_iter(order.iter().map(|&axis| first[axis])));
        }
        let sizes = order.iter().map(|&axis| sizes[axis]);
        Ok(self.add_node(Op::Transpose { order: order.to_vec() }, &[x], self.dtype(x), sizes))
    }

    pub fn to_channels_first(&mut self, x: Value) -> Result<Value> {
        require(self.rank(x) >= 3, "it needs a batch of images")?;
        self.transpose(x, &channels_first(self.rank(x)))
    }

    pub fn to_channels_last(&mut self, x: Value) -> Result<Value> {
        self.transpose(x, &channels_last(self.rank(x)))
    }

    /// The operand and the order, if `x` is the result of a transpose.
    pub(super) fn transposition(&self, x: Value) -> Option<(Value, Vec<usize>)> {
        let node = self.producer(x);
        let Op::Transpose { order } = &node.op else { return None };
        Some((node.operands[0], order.clone()))
    }

    /// The order that takes an image from the layout of windows to the other.
    pub(super) fn outward(&self, rank: usize) -> Vec<usize> {
        match self.layout {
            Layout::ChannelsFirst => channels_last(rank),
            Layout::ChannelsLast => channels_first(rank),
        }
    }

    /// The order that undoes [`Self::outward`].
    pub(super) fn inward(&self, rank: usize) -> Vec<usize> {
        match self.layout {
            Layout::ChannelsFirst => channels_first(rank),
            Layout::ChannelsLast => channels_last(rank),
        }
    }

    /// Transposes an image out of the layout of windows, in such a way that the transpose moves on.
    pub(super) fn turn_outward(&mut self, image: Value) -> Result<Value> {
        self.note_image(image);
        self.transpose(image, &self.outward(self.rank(image)))
    }

    pub(super) fn note_image(&mut self, image: Value) {
        if let Some(images) = &mut self.images {
            images.insert(image);
        }
    }

    /// The image in the layout of windows, if `x` is one that has been turned outward.
    pub(super) fn image_behind(&self, x: Value) -> Option<Value> {
        let (images, (source, order)) = (self.images.as_ref()?, self.transposition(x)?);
        let is_input = self.producer(source).op == Op::Param && order.len() >= 4;
        let is_turned =
            (is_input || images.contains(&source)) && order == self.outward(order.len());
        if is_turned { Some(source) } else { None }
    }

    /// The operands of an op whose result has `rank`, in the layout of windows, if one of them already
    /// has such a form.
    pub(super) fn turned_inward(
        &mut self,
        operands: &[Value],
        rank: usize,
    ) -> Result<Option<Vec<Value>>> {
        if !operands.iter().any(|&it| self.rank(it) == rank && self.image_behind(it).is_some()) {
            return Ok(None);
        }
        let mut turned = operands.to_vec();
        for operand in &mut turned {
            if self.rank(*operand) > 0 {
                let sizes = [vec![Known(1); rank - self.rank(*operand)], self.sizes(*operand)];
                let image = self.reshape(*operand, &sizes.concat())?;
                *operand = self.transpose(image, &self.inward(rank))?;
            }
        }
        Ok(Some(turned))
    }

    /// Reshapes the image behind `x`, if only its spatial axes change, as around a window of one axis.
    pub(super) fn reshape_behind(&mut self, x: Value, sizes: &[Size]) -> Result<Option<Value>> {
        let Some(image) = self.image_behind(x) else { return Ok(None) };
        if sizes.len() < 3 || self.layout == Layout::ChannelsLast {
            return Ok(None);
        }
        let turned = Vec::from_iter(self.inward(sizes.len()).into_iter().map(|axis| sizes[axis]));
        if turned[..2] != self.sizes(image)[..2] {
            return Ok(None);
        }
        let image = self.reshape(image, &turned)?;
        self.turn_outward(image).map(Some)
    }
}
