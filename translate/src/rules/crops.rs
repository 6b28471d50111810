//! `CropAndResize`: each box of an image, sampled on a grid of one size.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Size, Span, Unary, Value};

use crate::node::{TfNode, require};

/// Where the samples of all boxes lie along one axis of the images.
struct Samples {
    /// The pixels on either side of each, as `int64`, kept within the image.
    neighbours: [Value; 2],
    /// How far each lies from the first of those to the second.
    fraction: Value,
    is_inside: Value,
}

pub fn crop_and_resize(b: &mut Builder, op: &TfNode) -> Result<Value> {
    require(matches!(op.str("method")?, "bilinear" | "nearest"), "its method is not known")?;
    let ranks = [op["image"], op["boxes"], op["box_ind"]].map(|x| b.rank(x));
    require(ranks == [4, 2, 1], "it needs images, rows of corners and their images' indices")?;
    let [height, width] = b.elements(op["crop_size"])?[..] else {
        return Err(err!(Invalid, "it needs a height and a width"));
    };
    let (rows, columns) = (samples(b, op, 0, height)?, samples(b, op, 1, width)?);

    // With all pixels in one list, a sample's neighbour is one index.
    let (sizes, images) = (b.sizes(op["image"]), b.cast(op["image"], DType::FLOAT)?);
    let count = b.product(&sizes[..3]);
    let pixels = b.reshape(images, &[count, sizes[3]])?;
    let image = b.cast(op["box_ind"], DType::INT64).and_then(|it| b.append_axes(it, 3))?;
    let (first_row, mut lines) = (b.mul(image, sizes[1])?, Vec::new());
    for row in rows.neighbours {
        let start = b.add(first_row, row).and_then(|row| b.mul(row, sizes[2]))?;
        let mut pixel = |column| b.add(start, column).and_then(|place| b.gather(pixels, place, 0));
        let pair = [pixel(columns.neighbours[0])?, pixel(columns.neighbours[1])?];
        lines.push(between(b, pair, columns.fraction)?);
    }
    let sampled = between(b, [lines[0], lines[1]], rows.fraction)?;
    let is_inside = b.and(rows.is_inside, columns.is_inside).and_then(|it| b.append_axes(it, 4))?;
    b.select(is_inside, sampled, f64::from(op.float("extrapolation_value")?))
}

fn between(b: &mut Builder, pair: [Value; 2], fraction: Value) -> Result<Value> {
    b.append_axes(fraction, 4).and_then(|fraction| b.between(pair, fraction))
}

/// `[boxes, count, 1]` for the first `axis`, and `[boxes, 1, count]` for the second.
fn samples(b: &mut Builder, op: &TfNode, axis: usize, count: Size) -> Result<Samples> {
    let mut corner = |column: usize| {
        let edge = b.slice(op["boxes"], &[Span::new(1, column as i64, 1)])?;
        b.append_axes(edge, 3)
    };
    let (from, to) = (corner(axis)?, corner(axis + 2)?);
    let (last, gaps) = (b.minus(b.sizes(op["image"])[1 + axis], 1), b.minus(count, 1));
    let steps = b.iota(count);
    let steps = b.cast(steps, DType::FLOAT).and_then(|steps| b.append_axes(steps, 2 - axis))?;
    let stride = b.sub(to, from).and_then(|it| b.mul(it, last)).and_then(|it| b.div(it, gaps))?;
    let (start, moved) = (b.mul(from, last)?, b.mul(steps, stride)?);
    let mut places = b.add(start, moved)?;
    if gaps.known().is_none_or(|gaps| gaps == 0) {
        let middle =
            b.add(from, to).and_then(|it| b.mul(it, 0.5)).and_then(|it| b.mul(it, last))?;
        places = b.equal(gaps, Known(0)).and_then(|is_alone| b.select(is_alone, middle, places))?;
    }
    let bounds = [b.at_most(0.0, places)?, b.at_most(places, last)?];
    let is_inside = b.and(bounds[0], bounds[1])?;
    let mut places = b.select(is_inside, places, 0.0)?;
    if op.str("method")? == "nearest" {
        places = b.rounded_half_up(places)?;
    }
    let (below, above) = (b.unary(Unary::Floor, places)?, b.unary(Unary::Ceil, places)?);
    let neighbours = [b.cast(below, DType::INT64)?, b.cast(above, DType::INT64)?];
    Ok(Samples { neighbours, fraction: b.sub(places, below)?, is_inside })
}
