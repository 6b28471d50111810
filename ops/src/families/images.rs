//! Ops on images: convolutions, pooling, resizing, and moving blocks of pixels.

use crate::Trait::{LeavesOperandsIntact, Product};
use crate::geometry::{self, Dims};
use crate::infer::{Inference, Inferred, MATRIX, OrStop, SCALAR, Stop, VECTOR, require};
use crate::{Row, WeightLayout};

const fn convolution(names: &'static str) -> Row {
    Row::of(names).with(&[Product, LeavesOperandsIntact])
}

pub const ROWS: &[Row] = &[
    convolution("Conv2D")
        .weights(|_| WeightLayout { rank: 4, channel_axes: 3..4 })
        .shape(|op| convolution_dims(op, 4, grouped_channels))
        .multiply_adds(|op| work(op, convolution_dims(op, 4, grouped_channels)?, 3)),
    convolution("Conv3D")
        .weights(|_| WeightLayout { rank: 5, channel_axes: 4..5 })
        .shape(|op| convolution_dims(op, 5, grouped_channels))
        .multiply_adds(|op| work(op, convolution_dims(op, 5, grouped_channels)?, 4)),
    convolution("DepthwiseConv2dNative")
        .weights(|_| WeightLayout { rank: 4, channel_axes: 2..4 })
        .shape(|op| convolution_dims(op, 4, multiplied_channels))
        .multiply_adds(|op| work(op, convolution_dims(op, 4, multiplied_channels)?, 2)),
    convolution("Conv2DBackpropInput")
        .weights(|_| WeightLayout { rank: 4, channel_axes: 2..3 })
        .shape(transposed_convolution_dims)
        .multiply_adds(|op| work(op, op["out_backprop"].ranked(4)?, 3)),
    Row::of("Conv3DBackpropInputV2")
        .with(&[Product])
        .shape(transposed_convolution_dims)
        .multiply_adds(|op| work(op, op["out_backprop"].ranked(5)?, 4)),
    Row::of(
        "Conv Conv2DBackpropFilter Conv3DBackpropFilterV2 Conv3DBackpropInput \
         DepthwiseConv2dNativeBackpropFilter DepthwiseConv2dNativeBackpropInput FusedPadConv2D \
         FusedResizeAndPadConv2D QuantizedConv2D XlaConv XlaConvV2 _FusedConv2D",
    )
    .with(&[Product]),
    Row::of("AvgPool MaxPool").shape(|op| pool_dims(op, 4)),
    Row::of("AvgPool3D MaxPool3D").shape(|op| pool_dims(op, 5)),
    Row::of("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor")
        .ranks(&[("size", VECTOR)])
        .shape(resize_dims),
    Row::of("SpaceToBatchND")
        .lends_first()
        .ranks(&[("block_shape", VECTOR), ("paddings", MATRIX)])
        .shape(space_to_batch_dims),
    Row::of("BatchToSpaceND")
        .lends_first()
        .ranks(&[("block_shape", VECTOR), ("crops", MATRIX)])
        .shape(batch_to_space_dims),
    Row::of("SpaceToDepth").shape(|op| move_blocks(op, |pixels, channels| (pixels, channels))),
    Row::of("DepthToSpace").shape(|op| move_blocks(op, |pixels, channels| (channels, pixels))),
    Row::of("DecodeBmp DecodeGif DecodeJpeg DecodePng DecodeWav").ranks(&[("contents", SCALAR)]),
];

const CHANNELS: &str = "the filter is for another number of channels";

/// The channels of the result, from those of the input and the last two sizes of the filter.
type OutputChannels = fn(i64, i64, i64) -> Inferred<i64>;

fn grouped_channels(given: i64, per_group: i64, outputs: i64) -> Inferred<i64> {
    require(given < 0 || per_group <= 0 || given % per_group == 0, CHANNELS)?;
    Ok(outputs)
}

fn multiplied_channels(given: i64, taken: i64, multiplier: i64) -> Inferred<i64> {
    Ok(geometry::product(&[geometry::unify(given, taken).or_clash(CHANNELS)?, multiplier]))
}

fn convolution_dims(op: &Inference, rank: usize, channels: OutputChannels) -> Inferred<Dims> {
    let axis = op.channel_axis(rank).known()?;
    let (mut dims, filter) = (op["input"].ranked(rank)?, op["filter"].ranked(rank)?);
    dims[axis] = channels(dims[axis], filter[rank - 2], filter[rank - 1])?;
    let mut window = [&[1], &filter[..rank - 2]].concat();
    window.insert(axis, 1);
    slide(op, dims, &window, &per_axis(op, "dilations", rank)?)
}

/// The multiply-adds of a convolution in which each element of `image` meets as many weights as
/// the first `axes` of the filter hold. That image is the result or, if transposed, the input.
fn work(op: &Inference, mut image: Dims, axes: usize) -> Inferred<Dims> {
    let filter = op["filter"].ranked(image.len())?;
    image.extend(&filter[..axes]);
    Ok(image)
}

fn transposed_convolution_dims(op: &Inference) -> Inferred<Dims> {
    // Two sizes are a height and a width alone.
    Some(op["input_sizes"].sizes()?).filter(|sizes| sizes.len() > 2).known()
}

fn pool_dims(op: &Inference, rank: usize) -> Inferred<Dims> {
    // One format splits the channels, and so has an axis more.
    op.channel_axis(rank).known()?;
    slide(op, op.first().ranked(rank)?, &per_axis(op, "ksize", rank)?, &vec![1; rank])
}

/// An attribute that has a positive number for each axis.
fn per_axis(op: &Inference, key: &str, rank: usize) -> Inferred<Dims> {
    let numbers = op.ints(key);
    if numbers.len() != rank || numbers.iter().any(|&number| number <= 0) {
        return Err(Stop::Clash(format!("{key} must be {rank} positive numbers, not {numbers:?}")));
    }
    Ok(numbers)
}

/// How many times a window fits along each axis.
fn slide(op: &Inference, dims: Dims, window: &[i64], dilations: &[i64]) -> Inferred<Dims> {
    let (strides, padding) = (per_axis(op, "strides", dims.len())?, op.str("padding").known()?);
    let pads = if op.has_attr("explicit_paddings") { op.ints("explicit_paddings") } else { vec![] };
    let count = |(axis, size): (usize, i64)| {
        if size < 0 || window[axis] < 0 {
            return Ok(-1);
        }
        let (size, stride) = (i128::from(size), i128::from(strides[axis]));
        let span = (i128::from(window[axis]) - 1) * i128::from(dilations[axis]) + 1;
        let padded =
            size + pads.iter().skip(2 * axis).take(2).map(|&it| i128::from(it)).sum::<i128>();
        let count = match padding {
            "SAME" => (size + stride - 1) / stride,
            "VALID" | "EXPLICIT" => {
                require(padded >= span, "its window is larger than the image")?;
                (padded - span) / stride + 1
            }
            _ => return Err(Stop::Unknown),
        };
        i64::try_from(count).ok().known()
    };
    dims.into_iter().enumerate().map(count).collect()
}

fn resize_dims(op: &Inference) -> Inferred<Dims> {
    let dims = op["images"].ranked(4)?;
    let size = match op["size"].sizes() {
        Err(Stop::Unknown) => vec![-1; 2],
        size => size?,
    };
    require(size.len() == 2, "its size must be a height and a width")?;
    Ok(vec![dims[0], size[0], size[1], dims[3]])
}

/// For each axis after the batch, the block size and the sum of the two `margins`.
fn blocks(op: &Inference, margins: &str) -> Inferred<Vec<(i64, i64)>> {
    let (rank, sizes) = (op["input"].dims()?.len(), op["block_shape"].integers()?);
    let margins = op[margins].integers().unwrap_or(vec![-1; 2 * sizes.len()]);
    require(sizes.len() < rank && margins.len() == 2 * sizes.len(), "their axes do not pair off")?;
    require(sizes.iter().all(|&size| size > 0), "a block has no size")?;
    let margins = margins.chunks(2).map(|pair| geometry::sum(pair.iter().copied()));
    Ok(sizes.into_iter().zip(margins).collect())
}

fn divide(size: i64, by: i64) -> Inferred<i64> {
    require(size < 0 || size % by == 0, "a size is no multiple of the block's")?;
    Ok(size.div_euclid(by))
}

fn space_to_batch_dims(op: &Inference) -> Inferred<Dims> {
    let mut dims = op["input"].dims()?.to_vec();
    for (axis, (block, padding)) in (1..).zip(blocks(op, "paddings")?) {
        dims[0] = geometry::product(&[dims[0], block]);
        dims[axis] = divide(geometry::sum([dims[axis], padding]), block)?;
    }
    Ok(dims)
}

fn batch_to_space_dims(op: &Inference) -> Inferred<Dims> {
    let mut dims = op["input"].dims()?.to_vec();
    for (axis, (block, cropped)) in (1..).zip(blocks(op, "crops")?) {
        dims[0] = divide(dims[0], block)?;
        let whole = geometry::product(&[dims[axis], block]);
        dims[axis] = if whole < 0 || cropped < 0 { -1 } else { whole - cropped };
    }
    Ok(dims)
}

/// `direction` orders an axis of pixels and that of the channels as the one that shrinks and the one
/// that grows.
fn move_blocks(op: &Inference, direction: fn(usize, usize) -> (usize, usize)) -> Inferred<Dims> {
    let (channels, mut dims) = (op.channel_axis(4).known()?, op["input"].ranked(4)?);
    let block = op.int("block_size").filter(|&block| block > 0).known()?;
    for axis in (1..4).filter(|&axis| axis != channels) {
        let (from, to) = direction(axis, channels);
        dims[from] = divide(dims[from], block)?;
        dims[to] = geometry::product(&[dims[to], block]);
    }
    Ok(dims)
}
