//! Resizing, and ops that trade an image's height and width for its channels or its batch.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Sampling, Size, Span, Unary, Value};

use super::Translation::{self, Many, One};
use super::crops::crop_and_resize;
use super::slicing::margins;
use super::suppression::{suppress, suppress_by_class};
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("ResizeBilinear", |b, op| {
        let (to, images) = (new_size(b, op)?, b.cast(op["images"], DType::FLOAT)?);
        b.resize_linear(images, to, sampling(op)?)
    }),
    One("ResizeNearestNeighbor", |b, op| {
        let (to, mut x) = (new_size(b, op)?, op["images"]);
        for (axis, to) in [(1, to[0]), (2, to[1])] {
            let sources = nearest(b, b.sizes(x)[axis], to, sampling(op)?)?;
            x = b.gather(x, sources, axis)?;
        }
        Ok(x)
    }),
    One("ResizeBicubic", |b, op| {
        let (to, images) = (new_size(b, op)?, b.cast(op["images"], DType::FLOAT)?);
        let columns = cubic(b, images, 1, to[0], sampling(op)?)?;
        cubic(b, columns, 2, to[1], sampling(op)?)
    }),
    One("CropAndResize", crop_and_resize),
    Many(
        "NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5",
        suppress,
    ),
    Many("CombinedNonMaxSuppression", suppress_by_class),
    One("SpaceToDepth", |b, op| in_blocks(b, op, space_to_depth)),
    One("DepthToSpace", |b, op| in_blocks(b, op, depth_to_space)),
    One("SpaceToBatchND", space_to_batch),
    One("BatchToSpaceND", batch_to_space),
];

fn new_size(b: &mut Builder, op: &TfNode) -> Result<[Size; 2]> {
    require(b.rank(op["images"]) == 4, "it needs one batch of images")?;
    b.elements(op["size"])?.try_into().map_err(|_| err!(Invalid, "it needs a height and a width"))
}

fn sampling(op: &TfNode) -> Result<Sampling> {
    match (op.flag("align_corners"), op.flag("half_pixel_centers")) {
        (false, false) => Ok(Sampling::FromOrigin),
        (true, false) => Ok(Sampling::AlignedCorners),
        (false, true) => Ok(Sampling::HalfPixel),
        (true, true) => Err(err!(Invalid, "it aligns both corners and pixels")),
    }
}

/// The source of each pixel along an axis. Runtimes' own kernels round otherwise at a tie, so this
/// repeats TensorFlow's arithmetic in `float32`.
fn nearest(b: &mut Builder, from: Size, to: Size, sampling: Sampling) -> Result<Value> {
    let (places, last) = (b.sample_places(from, to, sampling)?, b.minus(from, 1));
    let whole = if sampling == Sampling::AlignedCorners {
        b.rounded_half_up(places)?
    } else {
        b.unary(Unary::Floor, places)?
    };
    b.cast(whole, DType::INT64).and_then(|sources| b.min(sources, last))
}

/// Resizes one axis by four taps. TensorFlow takes their weights from a table, by a rounded place.
fn cubic(b: &mut Builder, x: Value, axis: usize, to: Size, sampling: Sampling) -> Result<Value> {
    const TABLE_STEPS: f64 = 1024.0;
    let (from, is_halved) = (b.sizes(x)[axis], sampling == Sampling::HalfPixel);
    let places = b
        .sample_places(from, to, sampling)
        .and_then(|it| b.sub(it, if is_halved { 0.5 } else { 0.0 }))?;
    let (whole, last) = (b.unary(Unary::Floor, places)?, b.minus(from, 1));
    let steps = b.sub(places, whole).and_then(|fraction| b.mul(fraction, TABLE_STEPS))?;
    let fraction = b.unary(Unary::Round, steps).and_then(|steps| b.div(steps, TABLE_STEPS))?;
    let (whole, a) = (b.cast(whole, DType::INT64)?, if is_halved { -0.5 } else { -0.75 });
    let (near, far) = ([a + 2.0, -a - 3.0, 0.0, 1.0], [a, -5.0 * a, 8.0 * a, -4.0 * a]);

    let (mut sum, mut total) = (b.number(DType::FLOAT, 0.0)?, b.number(DType::FLOAT, 0.0)?);
    for (offset, [highest, lower @ ..]) in [(-1.0, far), (0.0, near), (1.0, near), (2.0, far)] {
        let distance = b.sub(fraction, offset).and_then(|it| b.unary(Unary::Abs, it))?;
        let mut weight = b.number(DType::FLOAT, highest)?;
        for coefficient in lower {
            weight = b.mul(weight, distance).and_then(|it| b.add(it, coefficient))?;
        }
        let wanted = b.add(whole, offset)?;
        let taken = b.max(wanted, 0.0).and_then(|it| b.min(it, last))?;
        if is_halved {
            weight =
                b.equal(wanted, taken).and_then(|is_inside| b.select(is_inside, weight, 0.0))?;
        }
        let (weight, tap) = (b.append_axes(weight, 4 - axis)?, b.gather(x, taken, axis)?);
        (sum, total) = (b.mul(tap, weight).and_then(|it| b.add(sum, it))?, b.add(total, weight)?);
    }
    if is_halved { b.div(sum, total) } else { Ok(sum) }
}

/// Gives `rule` the images with their channels last, and the side of a block.
fn in_blocks(
    b: &mut Builder,
    op: &TfNode,
    rule: fn(&mut Builder, Value, Size) -> Result<Value>,
) -> Result<Value> {
    let (x, block) = (op["input"], Known(op.int("block_size")?));
    require(b.rank(x) == 4, "it needs one batch of images")?;
    op.with_channels_last(b, x, |b, x| rule(b, x, block))
}

fn space_to_depth(b: &mut Builder, x: Value, block: Size) -> Result<Value> {
    let sizes = b.sizes(x);
    let (rows, columns) = (b.over(sizes[1], block), b.over(sizes[2], block));
    let (split, depth) =
        ([sizes[0], rows, block, columns, block, sizes[3]], b.product(&[block, block, sizes[3]]));
    b.rearrange(x, &split, &[0, 1, 3, 2, 4, 5], &[sizes[0], rows, columns, depth])
}

fn depth_to_space(b: &mut Builder, x: Value, block: Size) -> Result<Value> {
    let sizes = b.sizes(x);
    let depth = b.quotient(&[sizes[3]], &[block, block]);
    let joined = [sizes[0], b.times(sizes[1], block), b.times(sizes[2], block), depth];
    b.rearrange(
        x,
        &[sizes[0], sizes[1], sizes[2], block, block, depth],
        &[0, 1, 3, 2, 4, 5],
        &joined,
    )
}

/// The sides of a block, and the margins of the axes that it spans.
fn block_and_margins(
    b: &mut Builder,
    op: &TfNode,
    name: &str,
) -> Result<(Vec<i64>, Vec<[Size; 2]>)> {
    let block = op.integers(b, "block_shape")?;
    let fits = block.len() < b.rank(op["input"]) && block.iter().all(|&side| side > 0);
    require(fits, "its block does not fit")?;
    let margins = margins(b, op[name], block.len())?;
    Ok((block, margins))
}

fn space_to_batch(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (block, mut margins) = block_and_margins(b, op, "paddings")?;
    margins.insert(0, [Known(0); 2]);
    margins.resize(b.rank(op["input"]), [Known(0); 2]);
    let padded = b.pad_with(op["input"], &margins, 0.0)?;
    for (size, &side) in b.sizes(padded)[1..].iter().zip(&block) {
        require(size.known().is_none_or(|size| size % side == 0), "its block does not fit")?;
    }
    Ok(b.space_to_batch(padded, &block))
}

fn batch_to_space(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (block, crops) = block_and_margins(b, op, "crops")?;
    let (whole, mut spans) = (b.batch_to_space(op["input"], &block), Vec::new());
    let counts = [op["input"], whole].map(|x| b.product(&b.sizes(x)));
    b.agreed(counts[0], counts[1])?;
    for (axis, [before, after]) in (1..).zip(crops) {
        let cropped = b.plus(before, after);
        spans.push(Span::new(axis, before, b.minus(b.sizes(whole)[axis], cropped)));
    }
    b.slice(whole, &spans)
}
