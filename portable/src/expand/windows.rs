//! Windows. A padded one becomes padding and a plain one, and only that is taken further apart.

use graphfrost_base::Result;
use graphfrost_ir::DType;

use crate::Size::Known;
use crate::{Builder, Padding, Sampling, Span, Unary, Value, Window};

pub fn conv(
    b: &mut Builder,
    x: Value,
    filter: Value,
    window: &Window,
    groups: i64,
) -> Result<Option<Value>> {
    if window.is_unpadded() {
        return Ok(None);
    }
    let padded = b.padded_for(x, window, 0.0)?;
    b.conv(padded, filter, window.unpadded(), groups).map(Some)
}

/// Without padding, it is a convolution with the filter turned round, of the images spread out by zeros.
pub fn conv_transpose(b: &mut Builder, x: Value, filter: Value, window: &Window) -> Result<Value> {
    let (spatial, whole) = (window.lens.len(), b.conv_transpose(x, filter, window.clone())?);
    let (margins, sizes) = (b.margins(window, &[]), b.sizes(whole));
    if !window.is_unpadded() {
        let spans =
            (1..).zip(margins).map(|(axis, [before, _])| Span::new(axis, before, sizes[axis]));
        let uncut = b.conv_transpose(x, filter, window.unpadded())?;
        return b.slice(uncut, &Vec::from_iter(spans));
    }
    let mut spread = x;
    for (axis, &stride) in (1..).zip(&window.strides) {
        let mut joined = b.sizes(spread);
        joined[axis] = b.times(joined[axis], stride);
        let apart = b.insert_axis(spread, axis + 1)?;
        let apart = b.pad_axis(apart, axis + 1, [Known(0), Known(stride - 1)], 0.0)?;
        spread = b.reshape(apart, &joined)?;
    }
    let margins = (0..spatial).map(|axis| [window.reach(axis) - 1; 2]).collect();
    let plain =
        Window { strides: vec![1; spatial], padding: Padding::Fixed(margins), ..window.clone() };
    let turned = b.reverse(filter, &Vec::from_iter(0..spatial))?;
    let turned =
        b.transpose(turned, &Vec::from_iter((0..spatial).chain([spatial + 1, spatial])))?;
    let longer = b.conv(spread, turned, plain, 1)?;
    b.slice(longer, &Vec::from_iter((1..=spatial).map(|axis| Span::new(axis, 0, sizes[axis]))))
}

pub fn max_pool(b: &mut Builder, x: Value, window: &Window) -> Result<Value> {
    if !window.is_unpadded() {
        let padded = b.padded_for(x, window, f64::NEG_INFINITY)?;
        return b.max_pool(padded, window.unpadded());
    }
    let taps = b.taps(x, window, 0.0)?;
    taps[1..].iter().try_fold(taps[0], |most, &tap| b.max(most, tap))
}

pub fn average_pool(b: &mut Builder, x: Value, window: &Window) -> Result<Value> {
    if window.is_unpadded() {
        let taps = b.taps(x, window, 0.0)?;
        let sum = taps[1..].iter().try_fold(taps[0], |sum, &tap| b.add(sum, tap))?;
        return b.div(sum, taps.len() as f64);
    }
    // The average of an image of ones is the share of each window that lies within the image.
    let mut sizes = b.sizes(x);
    (sizes[0], sizes[window.lens.len() + 1]) = (Known(1), Known(1));
    let ones = b.filled(b.dtype(x), 1.0, &sizes)?;
    let mut average =
        |x| b.padded_for(x, window, 0.0).and_then(|x| b.average_pool(x, window.unpadded()));
    let (diluted, share) = (average(x)?, average(ones)?);
    b.div(diluted, share)
}

/// The width first, as in TensorFlow.
pub fn resize_linear(
    b: &mut Builder,
    mut x: Value,
    to: Value,
    sampling: Sampling,
) -> Result<Value> {
    let to = b.elements(to)?;
    for axis in [2, 1] {
        let from = b.sizes(x)[axis];
        let (mut places, last) = (b.sample_places(from, to[axis], sampling)?, b.minus(from, 1));
        if sampling == Sampling::HalfPixel {
            places = b.sub(places, 0.5)?;
        }
        let below = b.unary(Unary::Floor, places)?;
        let mut pair = [below, b.unary(Unary::Ceil, places)?];
        for side in &mut pair {
            let index = b.cast(*side, DType::INT64).and_then(|it| b.max(it, 0.0))?;
            *side = b.min(index, last).and_then(|index| b.gather(x, index, axis))?;
        }
        let fraction = b.sub(places, below).and_then(|it| b.append_axes(it, 4 - axis))?;
        x = b.between(pair, fraction)?;
    }
    Ok(x)
}
