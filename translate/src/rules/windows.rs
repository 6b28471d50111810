//! Convolutions and pools, in two or three dimensions.

use graphfrost_base::{Result, err, quoted};
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Layout, Padding, Size, Span, Value, Window};

use super::Translation::{self, Many, One};
use super::segments::greatest;
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("Conv2D Conv3D", |b, op| on_images(b, op, op["input"], convolve)),
    One("DepthwiseConv2dNative", |b, op| on_images(b, op, op["input"], convolve_each_channel)),
    One("Conv2DBackpropInput Conv3DBackpropInputV2", |b, op| {
        on_images(b, op, op["out_backprop"], convolve_backwards)
    }),
    One("MaxPool MaxPool3D", |b, op| on_images(b, op, op["input"], max_pool)),
    One("AvgPool AvgPool3D", |b, op| {
        on_images(b, op, op.first(), |b, op, x| {
            b.average_pool(x, pool_window(op, "ksize", b.rank(x))?)
        })
    }),
    One("Dilation2D", |b, op| on_images(b, op, op["input"], dilate)),
    Many("MaxPoolWithArgmax", max_pool_with_indices),
    One("ExtractImagePatches", |b, op| {
        taps(b, op, op["images"], "ksizes", 0.0).and_then(|taps| b.concat(&taps, 3))
    }),
];

/// No real window is near this, and sums and products of such numbers cannot overflow.
const MOST_LEN: i64 = 1 << 24;

/// Gives `rule` the images with their channels last, and its result the op's own order.
fn on_images(
    b: &mut Builder,
    op: &TfNode,
    images: Value,
    rule: fn(&mut Builder, &TfNode, Value) -> Result<Value>,
) -> Result<Value> {
    op.ignore(&["use_cudnn_on_gpu"]);
    let rank = if op.op().contains("3D") { 5 } else { 4 };
    require(b.rank(images) == rank, "it needs one batch of images")?;
    op.with_channels_last(b, images, |b, images| rule(b, op, images))
}

/// Of a list with an entry for each axis of the op's images: the batch's and the channels', and the rest.
fn split_spatial<T: Copy>(op: &TfNode, listed: &[T], rank: usize) -> Result<([T; 2], Vec<T>)> {
    require(listed.len() == rank, "a list lacks an entry for each axis")?;
    Ok(if op.has_channels_first()? {
        ([listed[0], listed[1]], listed[2..].to_vec())
    } else {
        ([listed[0], listed[rank - 1]], listed[1..rank - 1].to_vec())
    })
}

fn spatial(op: &TfNode, key: &'static str, rank: usize) -> Result<Vec<i64>> {
    let (others, spatial) = split_spatial(op, &op.ints(key), rank)?;
    require(others == [1, 1], "it slides across channels or the batch")?;
    require(spatial.iter().all(|len| (1..MOST_LEN).contains(len)), "its window is malformed")?;
    Ok(spatial)
}

fn window(op: &TfNode, lens: Vec<i64>) -> Result<Window> {
    let rank = lens.len() + 2;
    require(lens.iter().all(|len| (1..MOST_LEN).contains(len)), "its window is malformed")?;
    let dilations = match ["dilations", "rates"].into_iter().find(|key| op.has_attr(key)) {
        Some(key) => spatial(op, key, rank)?,
        None => vec![1; lens.len()],
    };
    let padding = padding(op, lens.len())?;
    Ok(Window { lens, strides: spatial(op, "strides", rank)?, dilations, padding })
}

fn pool_window(op: &TfNode, key: &'static str, rank: usize) -> Result<Window> {
    let window = window(op, spatial(op, key, rank)?)?;
    // With `SAME` padding and a stride well past the window, TensorFlow's kernel in three dimensions
    // shifts its windows, against its own definition.
    let skips = window.lens.iter().zip(&window.strides).any(|(len, stride)| *stride >= len + 2);
    require(
        rank == 4 || window.padding != Padding::Same || !skips,
        "it pads, and strides past its window",
    )?;
    Ok(window)
}

fn padding(op: &TfNode, axes: usize) -> Result<Padding> {
    match op.str("padding")? {
        "VALID" => Ok(Padding::Fixed(vec![[0; 2]; axes])),
        "SAME" => Ok(Padding::Same),
        "EXPLICIT" if op.has_attr("explicit_paddings") => {
            let listed = op.ints("explicit_paddings");
            let pairs = Vec::from_iter(listed.chunks_exact(2).map(|pair| [pair[0], pair[1]]));
            let (others, spatial) = split_spatial(op, &pairs, axes + 2)?;
            let is_sound = listed.iter().all(|margin| (0..MOST_LEN).contains(margin));
            require(is_sound && others == [[0; 2]; 2], "its padding is malformed")?;
            Ok(Padding::Fixed(spatial))
        }
        other => Err(err!(Invalid, "its padding is {}", quoted(other))),
    }
}

/// The spatial lengths of the op's filter, and its last two.
fn filter_dims(b: &Builder, op: &TfNode, rank: usize) -> Result<(Vec<i64>, [i64; 2])> {
    match b.ty(op["filter"]).dims().as_deref() {
        Some(&[ref lens @ .., inputs @ 1..=MOST_LEN, outputs @ 1..=MOST_LEN])
            if lens.len() + 2 == rank =>
        {
            Ok((lens.to_vec(), [inputs, outputs]))
        }
        _ => Err(err!(Unsupported, "the shape of its filter is not known, or is empty")),
    }
}

fn convolve(b: &mut Builder, op: &TfNode, x: Value) -> Result<Value> {
    let (lens, [inputs, outputs]) = filter_dims(b, op, b.rank(x))?;
    // An unknown number of channels is taken to be the filter's. Given more, the runtime fails.
    let channels = b.sizes(x)[b.rank(x) - 1].known().unwrap_or(inputs);
    let groups = channels / inputs;
    require(
        groups > 0 && channels % inputs == 0 && outputs % groups == 0,
        "its filter has other channels",
    )?;
    b.conv(x, op["filter"], window(op, lens)?, groups)
}

fn convolve_each_channel(b: &mut Builder, op: &TfNode, x: Value) -> Result<Value> {
    let (lens, [channels, multiplier]) = filter_dims(b, op, b.rank(x))?;
    b.agreed(b.sizes(x)[3], Known(channels))?;
    let dims = [&lens[..], &[1, channels * multiplier]].concat();
    let filter = b.reshape(op["filter"], &Vec::from_iter(dims.into_iter().map(Known)))?;
    b.conv(x, filter, window(op, lens)?, channels)
}

/// The windows reach over the margins that the convolution added, and may not reach the last pixels.
fn convolve_backwards(b: &mut Builder, op: &TfNode, x: Value) -> Result<Value> {
    let (lens, [channels, _]) = filter_dims(b, op, b.rank(x))?;
    let mut wanted = b.elements(op["input_sizes"])?;
    if wanted.len() != lens.len() {
        let ([_, asked], spatial) = split_spatial(op, &wanted, b.rank(x))?;
        require(asked.known().is_none_or(|asked| asked == channels), "it has groups")?;
        wanted = spatial;
    }
    let window = window(op, lens)?;
    let (sizes, margins) = (b.sizes(x), b.margins(&window, &wanted));
    let given = Layout::ChannelsLast.spatial(&sizes);
    let cuts = (0..given.len())
        .map(|axis| fixed_cut(b, &window, axis, [given[axis], wanted[axis]], margins[axis][0]));
    if let Some(cuts) = cuts.collect() {
        return b.conv_transpose(
            x,
            op["filter"],
            Window { padding: Padding::Fixed(cuts), ..window },
        );
    }
    let (mut spread, mut spans) =
        (b.conv_transpose(x, op["filter"], window.unpadded())?, Vec::new());
    for (axis, ([before, _], len)) in (1..).zip(margins.into_iter().zip(wanted)) {
        let end = b.plus(before, len);
        spread = b.pad_to(spread, axis, end, 0.0)?;
        spans.push(Span::new(axis, before, len));
    }
    b.slice(spread, &spans)
}

/// What to cut off both ends of all that the windows reach, if that is known and leaves `wanted`.
fn fixed_cut(
    b: &mut Builder,
    window: &Window,
    axis: usize,
    [given, wanted]: [Size; 2],
    before: Size,
) -> Option<[i64; 2]> {
    let spread = b.times(given, window.strides[axis]);
    let excess = b.minus(spread, wanted).known()? + window.reach(axis) - window.strides[axis];
    let is_exact = window.padding == Padding::Same && spread == wanted;
    let before = if is_exact { excess / 2 } else { before.known()? };
    if (0..=excess).contains(&before) { Some([before, excess - before]) } else { None }
}

/// TensorFlow passes over a NaN, and starts from the least finite number. That matters where a NaN
/// marks a missing pixel. One that a product has spread is left to the runtime, which saves a pass.
fn max_pool(b: &mut Builder, op: &TfNode, mut x: Value) -> Result<Value> {
    if b.dtype(x).is_float() && !b.follows_product(x) {
        let least = -greatest(b.dtype(x));
        x = b.less(least, x).and_then(|is_above| b.select(is_above, x, least))?;
    }
    b.max_pool(x, pool_window(op, "ksize", b.rank(x))?)
}

/// The greatest sum of an element and the filter's, in each window.
fn dilate(b: &mut Builder, op: &TfNode, x: Value) -> Result<Value> {
    let Some(&[height, width, channels]) = b.ty(op["filter"]).dims().as_deref() else {
        return Err(err!(Unsupported, "the shape of its filter is not known"));
    };
    require(b.dtype(x).is_float(), "it is not of floats")?;
    let taps = b.taps(x, &window(op, vec![height, width])?, f64::NEG_INFINITY)?;
    let offsets = b.reshape(op["filter"], &[Known(height * width), Known(channels)])?;
    let mut most = b.number(b.dtype(x), -greatest(b.dtype(x)))?;
    for (index, tap) in (0..).zip(taps) {
        let raised = b.slice(offsets, &[Span::new(0, index, 1)]).and_then(|it| b.add(tap, it))?;
        most = b.less(most, raised).and_then(|is_more| b.select(is_more, raised, most))?;
    }
    Ok(most)
}

/// For each tap of the op's window in turn, what it sees at each place.
fn taps(
    b: &mut Builder,
    op: &TfNode,
    images: Value,
    key: &'static str,
    fill: f64,
) -> Result<Vec<Value>> {
    require(b.rank(images) == 4, "it needs one batch of images")?;
    b.taps(images, &pool_window(op, key, 4)?, fill)
}

/// The first greatest element of each window, and its index among all of its image's or its batch's.
fn max_pool_with_indices(b: &mut Builder, op: &TfNode) -> Result<Vec<Value>> {
    let (values, mut sizes) = (taps(b, op, op["input"], "ksize", 0.0)?, b.sizes(op["input"]));
    if !op.flag("include_batch_in_index") {
        sizes[0] = Known(1);
    }
    let count = b.product(&sizes);
    let numbers = b.iota(count);
    let indices = b.reshape(numbers, &sizes).and_then(|it| taps(b, op, it, "ksize", -1.0))?;
    let (mut best, mut place) = (values[0], b.broadcast(indices[0], &b.sizes(values[0]))?);
    for (value, index) in values.into_iter().zip(indices).skip(1) {
        let (is_greater, is_first) = (b.less(best, value)?, b.less(place, 0.0)?);
        let (is_better, is_inside) = (b.or(is_greater, is_first)?, b.at_most(0.0, index)?);
        let wins = b.and(is_better, is_inside)?;
        (best, place) = (b.select(wins, value, best)?, b.select(wins, index, place)?);
    }
    Ok(vec![best, b.cast(place, op.dtype("Targmax")?)?])
}
