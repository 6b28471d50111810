//! Transposes, and how they are kept from standing between two windows.
//!
//! A window takes images with their channels first, and TensorFlow has them last. So a window is
//! built between two transposes. An op that is then given such a transposed image is built on the
//! image itself, and transposed after. The transposes move down the graph until two of them cancel.

use graphfrost_base::Result;

use super::{Builder, require};
use crate::Size::Known;
use crate::{Op, Value};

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
        if let Some(tensor) = self.tensor(x) {
            return self.constant(tensor.transposed(order)?);
        }
        if let Some((source, first)) = self.transposition(x) {
            return self.transpose(source, &Vec::from_iter(order.iter().map(|&axis| first[axis])));
        }
        let sizes = order.iter().map(|&axis| sizes[axis]);
        Ok(self.add(Op::Transpose { order: order.to_vec() }, &[x], self.dtype(x), sizes))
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

    /// The image with its channels first, if `x` is one that has been given them last.
    pub(super) fn image_behind(&self, x: Value) -> Option<Value> {
        let (source, order) = self.transposition(x)?;
        if order.len() >= 3 && order == channels_last(order.len()) { Some(source) } else { None }
    }

    /// The operands of an op whose result has `rank`, with their channels first, if one of them
    /// already has such a form.
    pub(super) fn with_channels_first(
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
                *operand = self.to_channels_first(image)?;
            }
        }
        Ok(Some(turned))
    }
}
