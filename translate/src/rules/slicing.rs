//! Slices, padding, and ops that move elements along an axis.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;
use graphfrost_portable::Size::{Dynamic, Known};
use graphfrost_portable::{Binary, Builder, Size, Span, Value};

use super::Translation::{self, One};
use super::indexing::gather_in_batches;
use crate::node::{TfNode, axis, require};

pub const RULES: &[Translation] = &[
    One("Slice", slice),
    One("StridedSlice", strided_slice),
    One("Pad PadV2", |b, op| {
        let (x, margins) = (op["input"], margins(b, op["paddings"], b.rank(op["input"]))?);
        match op.optional("constant_values") {
            Some(fill) => b.pad(x, &margins, fill),
            None => b.pad_with(x, &margins, 0.0),
        }
    }),
    One("MirrorPad", mirror_pad),
    One("ReverseV2", |b, op| {
        op.axes(b, "axis", op["tensor"]).and_then(|axes| b.reverse(op["tensor"], &axes))
    }),
    One("ReverseSequence", reverse_sequence),
    One("Roll", roll),
];

/// The rows of a matrix that has a margin before and after each of `count` axes.
pub fn margins(b: &mut Builder, matrix: Value, count: usize) -> Result<Vec<[Size; 2]>> {
    let listed = b.elements(matrix)?;
    require(listed.len() == 2 * count, "it needs two margins for each axis")?;
    Ok(listed.chunks(2).map(|pair| [pair[0], pair[1]]).collect())
}

/// `size`, or `otherwise` if that is negative.
pub fn unless_negative(b: &mut Builder, size: Size, otherwise: Size) -> Result<Size> {
    match size {
        Known(..0) => Ok(otherwise),
        _ if b.is_natural(size) => Ok(size),
        _ => b
            .less(size, 0.0)
            .and_then(|is_negative| b.select(is_negative, otherwise, size))
            .map(Dynamic),
    }
}

fn slice(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (sizes, starts, lens) =
        (b.sizes(op["input"]), b.elements(op["begin"])?, b.elements(op["size"])?);
    require(
        starts.len() == sizes.len() && lens.len() == sizes.len(),
        "it needs bounds for each axis",
    )?;
    let mut spans = Vec::new();
    for (axis, (start, len)) in starts.into_iter().zip(lens).enumerate() {
        let rest = b.minus(sizes[axis], start);
        spans.push(Span::new(axis, start, unless_negative(b, len, rest)?));
    }
    b.slice(op["input"], &spans)
}

fn strided_slice(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (begin, end, steps) =
        (b.elements(op["begin"])?, b.elements(op["end"])?, op.integers(b, "strides")?);
    let (count, sizes) = (steps.len(), b.sizes(op["input"]));
    let mask = |key| op.int(key).map(|mask| move |index: usize| mask >> index & 1 == 1);
    let (is_open_begin, is_open_end) = (mask("begin_mask")?, mask("end_mask")?);
    let (is_ellipsis, is_new, is_index) =
        (mask("ellipsis_mask")?, mask("new_axis_mask")?, mask("shrink_axis_mask")?);
    require(
        begin.len() == count && end.len() == count && count < 32,
        "its bounds differ in number",
    )?;
    let indexed = (0..count).filter(|&it| !is_ellipsis(it) && !is_new(it)).count();
    let ellipses = (0..count).filter(|&it| is_ellipsis(it)).count();
    require(indexed <= sizes.len() && ellipses <= 1, "it has more bounds than axes")?;

    let (mut axis, mut spans, mut reversed, mut result) = (0, Vec::new(), Vec::new(), Vec::new());
    for (index, &step) in steps.iter().enumerate() {
        if is_ellipsis(index) {
            result.extend(&sizes[axis..][..sizes.len() - indexed]);
            axis += sizes.len() - indexed;
            continue;
        }
        if is_new(index) {
            result.push(Known(1));
            continue;
        }
        if is_index(index) {
            spans.push(Span::new(axis, from_start(b, begin[index], sizes[axis])?, 1));
        } else {
            let from = if is_open_begin(index) { None } else { Some(begin[index]) };
            let to = if is_open_end(index) { None } else { Some(end[index]) };
            let span = python_slice(b, axis, sizes[axis], [from, to], step)?;
            if step < 0 {
                reversed.push(axis);
            }
            spans.push(span);
            result.push(span.len);
        }
        axis += 1;
    }
    result.extend(&sizes[axis..]);
    let x = b.reverse(op["input"], &reversed)?;
    b.slice(x, &spans).and_then(|sliced| b.reshape(sliced, &result))
}

/// An index, of which a negative one counts from the end.
fn from_start(b: &mut Builder, index: Size, size: Size) -> Result<Size> {
    let from_end = b.plus(size, index);
    unless_negative(b, index, from_end)
}

/// Python's `[from:to:step]`. With a negative step, the span is of the axis once it is reversed.
fn python_slice(
    b: &mut Builder,
    axis: usize,
    size: Size,
    bounds: [Option<Size>; 2],
    step: i64,
) -> Result<Span> {
    let stride = step.checked_abs().filter(|stride| (1..=i32::MAX.into()).contains(stride));
    let stride = stride.ok_or_else(|| err!(Invalid, "its stride is {step}"))?;
    let mut place = |bound: Option<Size>, open: Size| -> Result<Size> {
        let Some(bound) = bound else { return Ok(open) };
        let mut place = from_start(b, bound, size)?;
        if step < 0 {
            let last = b.minus(size, 1);
            place = b.minus(last, place);
        }
        let place = b.larger(place, 0);
        Ok(b.smaller(place, size))
    };
    let (start, end) = (place(bounds[0], Known(0))?, place(bounds[1], size)?);
    let distance = b.minus(end, start);
    let distance = b.larger(distance, 0);
    let rounded_up = b.plus(distance, stride - 1);
    Ok(Span { axis, start, len: b.over(rounded_up, stride), step: stride })
}

/// Gathers along each axis from places that turn back at both ends.
fn mirror_pad(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (mut x, repeats_edge) = (op["input"], op.str("mode")? == "SYMMETRIC");
    // A mirror stands on the edge's element, or half an element outside it. Places are doubled.
    let mirror = -i64::from(repeats_edge);
    for (axis, [before, after]) in margins(b, op["paddings"], b.rank(x))?.into_iter().enumerate() {
        if [before, after] == [Known(0); 2] {
            continue;
        }
        let (size, added) = (b.sizes(x)[axis], b.plus(before, after));
        let (len, doubled) = (b.plus(size, added), b.times(size, 2));
        let (places, far_mirror) = (b.iota(len), b.plus(doubled, -2 - mirror));
        let places = b.sub(places, before)?;
        let places = b.sub(Known(mirror), places).and_then(|reflected| b.max(places, reflected))?;
        let places = b.sub(far_mirror, places).and_then(|reflected| b.min(places, reflected))?;
        x = b.gather(x, places, axis)?;
    }
    Ok(x)
}

fn reverse_sequence(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let rank = b.rank(op["input"]);
    let (batch, time) = (axis(op.int("batch_dim")?, rank)?, axis(op.int("seq_dim")?, rank)?);
    require(
        batch != time && b.rank(op["seq_lengths"]) == 1,
        "it needs a length for each sequence",
    )?;
    let others = (0..rank).filter(|&axis| axis != batch && axis != time);
    let order = Vec::from_iter([batch, time].into_iter().chain(others));
    let x = b.transpose(op["input"], &order)?;
    let (steps, lens) = (b.iota(b.sizes(x)[1]), b.cast(op["seq_lengths"], DType::INT64)?);
    let lens = b.insert_axis(lens, 1)?;
    let mirrored = b.sub(lens, 1.0).and_then(|last| b.sub(last, steps))?;
    let places = b.less(steps, lens).and_then(|is_within| b.select(is_within, mirrored, steps))?;
    let reversed = gather_in_batches(b, x, places, 1, 1)?;
    let back = (0..rank).filter_map(|axis| order.iter().position(|&it| it == axis));
    b.transpose(reversed, &Vec::from_iter(back))
}

fn roll(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (mut x, shifts, axes) = (op["input"], b.elements(op["shift"])?, op.integers(b, "axis")?);
    require(shifts.len() == axes.len(), "it needs a shift for each axis")?;
    for (shift, named) in shifts.into_iter().zip(axes) {
        let axis = axis(named, b.rank(x))?;
        let size = b.sizes(x)[axis];
        let (places, period) = (b.iota(size), b.larger(size, 1));
        let (places, period) = (b.sub(places, shift)?, b.size_value(period));
        x = b
            .binary(Binary::Modulo, places, period)
            .and_then(|places| b.gather(x, places, axis))?;
    }
    Ok(x)
}
