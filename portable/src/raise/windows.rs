//! Takes padding, cropping and dealing out to the batch into a convolution's window.

use graphfrost_base::Result;

use crate::Size::Known;
use crate::{Builder, Graph, Op, Padding, Size, Value, Window};

/// A convolution. TensorFlow saves a one-dimensional one as two-dimensional, between reshapes that
/// insert and remove an axis of length 1.
struct Convolution {
    /// The images, without any such axis.
    x: Value,
    filter: Value,
    window: Window,
    groups: i64,
    /// How many axes were inserted.
    inserted: usize,
}

impl Convolution {
    fn giving(graph: &Graph, value: Value) -> Option<Self> {
        let without_second = |outer: Value, inner: Value| {
            let (mut sizes, inner) = (graph.ty(outer).sizes.clone(), &graph.ty(inner).sizes);
            sizes.insert(sizes.len().min(1), Known(1));
            sizes == *inner
        };
        let squeezed = graph.operands_of(value, &Op::Reshape).map(|operands| operands[0]);
        let node = graph.producer(squeezed.unwrap_or(value));
        let Op::Conv { window, groups } = &node.op else { return None };
        let mut x = node.operands[0];
        if let Some(result) = squeezed {
            x = graph.operands_of(x, &Op::Reshape)?[0];
            if !without_second(value, result) || !without_second(x, node.operands[0]) {
                return None;
            }
        }
        let (filter, inserted) = (node.operands[1], usize::from(squeezed.is_some()));
        Some(Self { x, filter, window: window.clone(), groups: *groups, inserted })
    }

    fn build(self, b: &mut Builder) -> Result<Value> {
        if self.inserted == 0 {
            return b.conv(self.x, self.filter, self.window, self.groups);
        }
        let images = b.insert_axis(self.x, 1)?;
        let result = b.conv(images, self.filter, self.window, self.groups)?;
        let mut sizes = b.sizes(result);
        sizes.remove(1);
        b.reshape(result, &sizes)
    }

    /// The window's fixed margins for the spatial axes of `x`, and so not for an inserted axis.
    fn margins(&mut self) -> Option<&mut [[i64; 2]]> {
        match &mut self.window.padding {
            Padding::Fixed(margins) => Some(&mut margins[self.inserted..]),
            Padding::Same => None,
        }
    }

    /// Moves zeros around the images into the window, and says whether it could.
    fn absorb_padding(&mut self, b: &mut Builder) -> Result<bool> {
        let Some(&[x, listed, fill]) = b.operands_of(self.x, &Op::Pad) else { return Ok(false) };
        let added = b.margins_in(listed)?;
        if b.number_in(fill) != Some(0.0) {
            return Ok(false);
        }
        let known = added.iter().map(|[before, after]| Some([before.known()?, after.known()?]));
        let known = known.collect::<Option<Vec<_>>>();
        let (Some([[0, 0], added @ .., [0, 0]]), Some(margins)) =
            (known.as_deref(), self.margins())
        else {
            return Ok(false);
        };
        for (margin, added) in margins.as_flattened_mut().iter_mut().zip(added.as_flattened()) {
            *margin += added;
        }
        self.x = x;
        Ok(true)
    }

    fn has_unit_strides(&self) -> bool {
        self.window.strides.iter().all(|&stride| stride == 1)
    }
}

pub fn padded_conv(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let Some(mut conv) = Convolution::giving(b, value) else { return Ok(None) };
    if conv.absorb_padding(b)? { conv.build(b).map(Some) } else { Ok(None) }
}

/// A plain convolution of images that were dealt out to the batch is a dilated one of the images.
pub fn dilated_conv(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let node = b.producer(value);
    let Op::BatchToSpace { block } = node.op.clone() else { return Ok(None) };
    let Some(mut conv) = Convolution::giving(b, node.operands[0]) else { return Ok(None) };
    let dealt = b.operands_of(conv.x, &Op::SpaceToBatch { block: block.clone() });
    let is_plain =
        conv.window.is_unpadded() && conv.has_unit_strides() && !conv.window.is_dilated();
    if !is_plain || block.len() + 2 > b.rank(value) {
        return Ok(None);
    }
    let Some(&[x]) = dealt else { return Ok(None) };
    conv.x = x;
    conv.window.dilations[conv.inserted..][..block.len()].copy_from_slice(&block);
    conv.absorb_padding(b)?;
    conv.build(b).map(Some)
}

/// Results that are cut off need not have been padded for.
pub fn cropped_conv(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let (op, operands) = (b.producer(value).op.clone(), b.producer(value).operands.clone());
    let Op::Slice { axes, steps } = op else { return Ok(None) };
    let Some(mut conv) = Convolution::giving(b, operands[0]) else { return Ok(None) };
    if !conv.has_unit_strides() || steps.iter().any(|&step| step != 1) {
        return Ok(None);
    }
    let (starts, whole, kept) = (b.elements(operands[1])?, b.sizes(operands[0]), b.sizes(value));
    for (axis, start) in axes.into_iter().zip(starts) {
        let pair = conv.margins().and_then(|margins| margins.get_mut(axis.checked_sub(1)?));
        let (Some([before, after]), [Some(start), Some(whole), Some(kept)]) =
            (pair, [start, whole[axis], kept[axis]].map(Size::known))
        else {
            return Ok(None);
        };
        (*before, *after) = (*before - start, *after - (whole - start - kept));
        if *before < 0 || *after < 0 || kept == 0 {
            return Ok(None);
        }
    }
    conv.build(b).map(Some)
}
