//! Convolutions and pools, in two or three dimensions.

use graphfrost_base::{Result, err, quoted};
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Padding, Size, Span, Value, Window};

use super::Translation::{self, Many, One};
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("Conv2D Conv3D", |b, op| on_images(b, op, op["input"], convolve)),
    One("DepthwiseConv2dNative", |b, op| on_images(b, op, op["input"], convolve_each_channel)),
    One("Conv2DBackpropInput Conv3DBackpropInputV2", |b, op| {
        on_images(b, op, op["out_backprop"], convolve_backwards)
    }),
    One("MaxPool MaxPool3D", |b, op| on_images(b, op, op["input"], max_pool)),
    One("AvgPool AvgPool3D", |b, op| on_images(b, op, op.first(), average_pool)),
    Many("MaxPoolWithArgmax", max_pool_with_indices),
    One("ExtractImagePatches", |b, op| {
        taps(b, op, op["images"], "ksizes", 0.0).and_then(|taps| b.concat(&taps, 3))
    }),
];

/// No real window is near this, and sums and products of such numbers cannot overflow.
const MOST_LEN: i64 = 1 << 24;

/// Gives `rule` the images with their channels first, and its result the op's own order.
fn on_images(
    b: &mut Builder,
    op: &TfNode,
    images: Value,
    rule: fn(&mut Builder, &TfNode, Value) -> Result<Value>,
) -> Result<Value> {
    op.ignore(&["use_cudnn_on_gpu"]);
    let rank = if op.op().contains("3D") { 5 } else { 4 };
    require(b.rank(images) == rank, "it needs one batch of images")?;
    if op.has_channels_first()? {
        return rule(b, op, images);
    }
    let images = b.to_channels_first(images)?;
    rule(b, op, images).and_then(|result| b.to_channels_last(result))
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

/// A window with no padding yet.
fn window(op: &TfNode, lens: Vec<i64>) -> Result<Window> {
    let rank = lens.len() + 2;
    require(lens.iter().all(|len| (1..MOST_LEN).contains(len)), "its window is malformed")?;
    let dilations = match ["dilations", "rates"].into_iter().find(|key| op.has_attr(key)) {
        Some(key) => spatial(op, key, rank)?,
        None => vec![1; lens.len()],
    };
    let padding = Padding::Fixed(vec![[0, 0]; lens.len()]);
    Ok(Window { lens, strides: spatial(op, "strides", rank)?, dilations, padding })
}

/// The margins that the op puts around images of these spatial sizes.
fn margins(
    b: &mut Builder,
    op: &TfNode,
    window: &Window,
    sizes: &[Size],
) -> Result<Vec<[Size; 2]>> {
    match op.str("padding")? {
        "VALID" => Ok(vec![[Known(0); 2]; sizes.len()]),
        "SAME" => {
            Ok((0..sizes.len()).map(|axis| same_margins(b, window, axis, sizes[axis])).collect())
        }
        "EXPLICIT" if op.has_attr("explicit_paddings") => {
            let listed = op.ints("explicit_paddings");
            let pairs = Vec::from_iter(listed.chunks_exact(2).map(|pair| [pair[0], pair[1]]));
            let (others, spatial) = split_spatial(op, &pairs, sizes.len() + 2)?;
            let is_sound = listed.iter().all(|margin| (0..MOST_LEN).contains(margin));
            require(is_sound && others == [[0; 2]; 2], "its padding is malformed")?;
            Ok(spatial.into_iter().map(|pair| pair.map(Known)).collect())
        }
        other => Err(err!(Invalid, "its padding is {}", quoted(other))),
    }
}

/// Enough for one window at each stride, with the odd element at the end.
fn same_margins(b: &mut Builder, window: &Window, axis: usize, size: Size) -> [Size; 2] {
    let (stride, reach) = (window.strides[axis], window.reach(axis));
    let total = if stride == 1 || reach == 1 {
        Known(reach - 1)
    } else {
        let rounded_up = b.plus(size, stride - 1);
        let places = b.over(rounded_up, stride);
        let strided = b.times(places, stride);
        let covered = b.plus(strided, reach - stride);
        let lacking = b.minus(covered, size);
        b.larger(lacking, 0)
    };
    let before = b.over(total, 2);
    [before, b.minus(total, before)]
}

/// Gives `window` the op's padding. Margins that no window can state are returned, for all axes.
fn pad_window(
    b: &mut Builder,
    op: &TfNode,
    x: Value,
    window: &mut Window,
) -> Result<Option<Vec<[Size; 2]>>> {
    let margins = margins(b, op, window, &b.sizes(x)[2..])?;
    let known = margins.iter().map(|[before, after]| Some([before.known()?, after.known()?]));
    let is_dense =
        |axis: usize| window.dilations[axis] == 1 && window.lens[axis] >= window.strides[axis];
    window.padding = match known.collect() {
        Some(known) => Padding::Fixed(known),
        None if (0..margins.len()).all(is_dense) => Padding::Same,
        None => return Ok(Some([vec![[Known(0); 2]; 2], margins].concat())),
    };
    Ok(None)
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

/// Moves a filter's last two axes to the front, the last first.
fn turn_filter(b: &mut Builder, filter: Value) -> Result<Value> {
    let rank = b.rank(filter);
    b.transpose(filter, &Vec::from_iter([rank - 1, rank - 2].into_iter().chain(0..rank - 2)))
}

fn convolve(b: &mut Builder, op: &TfNode, x: Value) -> Result<Value> {
    let (lens, [inputs, outputs]) = filter_dims(b, op, b.rank(x))?;
    // With more channels than that, the runtime fails.
    let channels = b.sizes(x)[1].known().unwrap_or(inputs);
    let groups = channels / inputs;
    require(
        groups > 0 && channels % inputs == 0 && outputs % groups == 0,
        "its filter has other channels",
    )?;
    slide(b, op, x, (op["filter"], lens), groups)
}

fn convolve_each_channel(b: &mut Builder, op: &TfNode, x: Value) -> Result<Value> {
    let (lens, [channels, multiplier]) = filter_dims(b, op, b.rank(x))?;
    b.agreed(b.sizes(x)[1], Known(channels))?;
    let dims = [&lens[..], &[1, channels * multiplier]].concat();
    let filter = b.reshape(op["filter"], &Vec::from_iter(dims.into_iter().map(Known)))?;
    slide(b, op, x, (filter, lens), channels)
}

fn slide(
    b: &mut Builder,
    op: &TfNode,
    mut x: Value,
    (filter, lens): (Value, Vec<i64>),
    groups: i64,
) -> Result<Value> {
    let (mut window, filter) = (window(op, lens)?, turn_filter(b, filter)?);
    if let Some(margins) = pad_window(b, op, x, &mut window)? {
        x = b.pad_with(x, &margins, 0.0)?;
    }
    b.conv(x, filter, window, groups)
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
    let (window, filter) = (window(op, lens)?, turn_filter(b, op["filter"])?);
    let margins = margins(b, op, &window, &wanted)?;
    let spread = b.conv_transpose(x, filter, window)?;
    let (mut spare, mut spans) = (vec![[Known(0); 2]; 2], Vec::new());
    for (axis, ([before, _], len)) in (2..).zip(margins.into_iter().zip(wanted)) {
        let end = b.plus(before, len);
        let lacking = b.minus(end, b.sizes(spread)[axis]);
        spare.push([Known(0), b.larger(lacking, 0)]);
        spans.push(Span::new(axis, before, len));
    }
    b.pad_with(spread, &spare, 0.0).and_then(|padded| b.slice(padded, &spans))
}

fn max_pool(b: &mut Builder, op: &TfNode, mut x: Value) -> Result<Value> {
    let mut window = window(op, spatial(op, "ksize", b.rank(x))?)?;
    if let Some(margins) = pad_window(b, op, x, &mut window)? {
        x = b.pad_with(x, &margins, f64::NEG_INFINITY)?;
    }
    b.max_pool(x, window)
}

fn average_pool(b: &mut Builder, op: &TfNode, x: Value) -> Result<Value> {
    let mut window = window(op, spatial(op, "ksize", b.rank(x))?)?;
    let Some(margins) = pad_window(b, op, x, &mut window)? else {
        return b.average_pool(x, window);
    };
    // The average of an image of ones is the share of each window that lies within the image.
    let ones = b.filled(b.dtype(x), 1.0, &[&[Known(1); 2], &b.sizes(x)[2..]].concat())?;
    let mut average =
        |x| b.pad_with(x, &margins, 0.0).and_then(|x| b.average_pool(x, window.clone()));
    let (diluted, share) = (average(x)?, average(ones)?);
    b.div(diluted, share)
}

/// For each tap of the op's window in turn, what it sees at each place. `images` have their channels last.
fn taps(
    b: &mut Builder,
    op: &TfNode,
    images: Value,
    key: &'static str,
    fill: f64,
) -> Result<Vec<Value>> {
    const MOST_TAPS: i64 = 4096;
    require(b.rank(images) == 4, "it needs one batch of images")?;
    let window = window(op, spatial(op, key, 4)?)?;
    require(window.lens[0] * window.lens[1] <= MOST_TAPS, "its window is too large")?;
    let (margins, none) = (margins(b, op, &window, &b.sizes(images)[1..3])?, [Known(0); 2]);
    let padded = b.pad_with(images, &[none, margins[0], margins[1], none], fill)?;
    let tap = |index| {
        let spans =
            [(0, index / window.lens[1]), (1, index % window.lens[1])].map(|(axis, tap)| {
                let step = window.strides[axis];
                let room = b.plus(b.sizes(padded)[axis + 1], step - window.reach(axis));
                let (room, start) = (b.larger(room, 0), Known(tap * window.dilations[axis]));
                Span { axis: axis + 1, start, len: b.over(room, step), step }
            });
        b.slice(padded, &spans)
    };
    (0..window.lens[0] * window.lens[1]).map(tap).collect()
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
