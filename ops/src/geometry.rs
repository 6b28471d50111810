//! How ops turn dimensions into dimensions, for both shape inference and the evaluator.
//!
//! A size of -1 is unknown. `None` means that TensorFlow would reject the operands.

use graphfrost_base::limits;
use graphfrost_ir::Shape;

use crate::NodeView;

pub type Dims = Vec<i64>;

/// An axis that may count from the end.
pub fn axis(axis: i64, rank: usize) -> Option<usize> {
    let from_start = if axis < 0 { axis.checked_add(rank as i64)? } else { axis };
    usize::try_from(from_start).ok().filter(|&axis| axis < rank)
}

/// Which of `rank` axes are among `axes`.
pub fn axis_mask(axes: &[i64], rank: usize) -> Option<Vec<bool>> {
    let mut mask = vec![false; rank];
    for &listed in axes {
        mask[axis(listed, rank)?] = true;
    }
    Some(mask)
}

/// Like [`axis_mask`], for ops that take no axis twice.
pub fn distinct_axis_mask(axes: &[i64], rank: usize) -> Option<Vec<bool>> {
    axis_mask(axes, rank).filter(|mask| mask.iter().filter(|&&is_set| is_set).count() == axes.len())
}

/// The size that two sizes, which must be equal, stand for.
pub fn unify(a: i64, b: i64) -> Option<i64> {
    (a == b || a < 0 || b < 0).then(|| a.max(b))
}

/// The number of elements, or -1.
pub fn product(dims: &[i64]) -> i64 {
    let count = Shape::of(dims.iter().copied()).element_count();
    count.and_then(|count| count.try_into().ok()).unwrap_or(-1)
}

/// The sum of sizes, or -1.
pub fn sum(sizes: impl IntoIterator<Item = i64>) -> i64 {
    let add = |total: i64, size| if size < 0 { None } else { total.checked_add(size) };
    sizes.into_iter().try_fold(0, add).unwrap_or(-1)
}

pub fn broadcast(a: &[i64], b: &[i64]) -> Option<Dims> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut dims = long.to_vec();
    for (size, &other) in dims.iter_mut().rev().zip(short.iter().rev()) {
        *size = match (*size, other) {
            (1, size) | (size, 1) => size,
            (a, b) => unify(a, b)?,
        };
    }
    Some(dims)
}

/// `wanted`, with its one unknown size worked out if the number of elements settles it.
pub fn reshape(count: i64, wanted: &[i64]) -> Option<Dims> {
    let known: Dims = wanted.iter().copied().filter(|&size| size >= 0).collect();
    let rest = match (wanted.len() - known.len(), product(&known)) {
        _ if count < 0 => -1,
        (0, held) => return (held == count).then_some(known),
        (1, held @ 1..) if count % held == 0 => count / held,
        (1, 1..) => return None,
        (_, 0) if count > 0 => return None,
        _ => -1,
    };
    Some(wanted.iter().map(|&size| if size < 0 { rest } else { size }).collect())
}

/// With no `axes`, every size must be known.
pub fn squeeze(dims: &[i64], axes: &[i64]) -> Option<Dims> {
    let mut kept = Dims::new();
    for (&size, listed) in dims.iter().zip(axis_mask(axes, dims.len())?) {
        if listed {
            unify(size, 1)?;
        } else if size != 1 || !axes.is_empty() {
            kept.push(size);
        }
    }
    Some(kept)
}

pub fn insert(dims: &[i64], at: i64, size: i64) -> Option<Dims> {
    let (before, after) = dims.split_at(axis(at, dims.len() + 1)?);
    Some([before, &[size], after].concat())
}

pub fn reduce(dims: &[i64], axes: &[i64], keep_dims: bool) -> Option<Dims> {
    let sizes = dims.iter().zip(axis_mask(axes, dims.len())?);
    let left = |(&size, reduced)| if reduced { keep_dims.then_some(1) } else { Some(size) };
    Some(sizes.filter_map(left).collect())
}

pub fn concat(parts: &[&[i64]], along: usize) -> Option<Dims> {
    let mut dims = parts.first()?.to_vec();
    for part in parts {
        if part.len() != dims.len() {
            return None;
        }
        for (index, size) in dims.iter_mut().enumerate().filter(|(index, _)| *index != along) {
            *size = unify(*size, part[index])?;
        }
    }
    dims[along] = sum(parts.iter().map(|part| part[along]));
    Some(dims)
}

/// `items` in the order of a permutation.
pub fn permute<T: Copy>(items: &[T], order: &[i64]) -> Option<Vec<T>> {
    if order.len() != items.len() || axis_mask(order, items.len())?.contains(&false) {
        return None;
    }
    order.iter().map(|&from| Some(items[axis(from, items.len())?])).collect()
}

pub fn slice(dims: &[i64], begin: &[i64], sizes: &[i64]) -> Option<Dims> {
    if begin.len() != dims.len() || sizes.len() != dims.len() {
        return None;
    }
    let size = |((&whole, &begin), &size): ((&i64, &i64), &i64)| match size {
        _ if begin < 0 || size < -1 => None,
        _ if whole < 0 => Some(size),
        -1 => (begin <= whole).then(|| whole - begin),
        _ => (size <= whole - begin).then_some(size),
    };
    dims.iter().zip(begin).zip(sizes).map(size).collect()
}

/// The sizes of `count` equal parts.
pub fn split_evenly(whole: i64, count: usize) -> Option<Dims> {
    if !(1..=limits::NODE_OUTPUTS).contains(&count) {
        return None;
    }
    let parts = i64::try_from(count).ok()?;
    (whole < 0 || whole % parts == 0).then(|| vec![whole.div_euclid(parts); count])
}

/// `sizes`, in which one -1 takes what is left of `whole`.
pub fn split_by(whole: i64, sizes: &[i64]) -> Option<Dims> {
    let given = sum(sizes.iter().copied().filter(|&size| size != -1));
    let rest = match sizes.iter().filter(|&&size| size == -1).count() {
        _ if given < 0 => return None,
        0 => unify(whole, given)?,
        1 if whole < 0 => -1,
        1 if given <= whole => whole - given,
        _ => return None,
    };
    Some(sizes.iter().map(|&size| if size < 0 { rest } else { size }).collect())
}

/// The elements that a slice takes along one axis.
#[derive(Clone, Copy, Debug)]
pub struct AxisSlice {
    pub start: i64,
    pub step: i64,
    pub len: i64,
}

/// The operands of a `StridedSlice`, with `None` for a bound that is unknown.
pub struct Bounds<'a> {
    pub begin: &'a [Option<i64>],
    pub end: &'a [Option<i64>],
    pub strides: &'a [i64],
}

/// What a `StridedSlice` takes along each axis of its operand, and the dimensions of its result.
pub fn strided_slice<T>(
    dims: &[i64],
    Bounds { begin, end, strides }: Bounds,
    node: &NodeView<T>,
) -> Option<(Vec<AxisSlice>, Dims)> {
    let count = strides.len();
    if begin.len() != count || end.len() != count || count >= 32 {
        return None;
    }
    let [open_begin, open_end, ellipsis, new_axis, shrink] =
        ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"]
            .map(|key| node.int(key).unwrap_or_default())
            .map(|mask| move |index: usize| mask >> index & 1 == 1);
    let ellipses = (0..count).filter(|&index| ellipsis(index)).count();
    let indexed = (0..count).filter(|&index| !ellipsis(index) && !new_axis(index)).count();
    if ellipses > 1 {
        return None;
    }
    let skipped = dims.len().checked_sub(indexed)?;

    let (mut runs, mut result) = (Vec::new(), Dims::new());
    for index in 0..count + 1 - ellipses {
        if index == count || ellipsis(index) {
            let whole = &dims[runs.len()..][..skipped];
            runs.extend(whole.iter().map(|&len| AxisSlice { start: 0, step: 1, len }));
            result.extend(whole);
        } else if new_axis(index) {
            result.push(1);
        } else if shrink(index) {
            let size = dims[runs.len()];
            let start = match begin[index] {
                Some(at) if size >= 0 => axis(at, size as usize)? as i64,
                _ => 0,
            };
            if strides[index] <= 0 {
                return None;
            }
            runs.push(AxisSlice { start, step: 1, len: 1 });
        } else {
            let from = if open_begin(index) { None } else { Some(begin[index]) };
            let to = if open_end(index) { None } else { Some(end[index]) };
            let size = if from == Some(None) || to == Some(None) { -1 } else { dims[runs.len()] };
            let run = run(size, from.flatten(), to.flatten(), strides[index])?;
            runs.push(run);
            result.push(run.len);
        }
    }
    Some((runs, result))
}

/// Python's `[from:to:step]` of `size` elements.
fn run(size: i64, from: Option<i64>, to: Option<i64>, step: i64) -> Option<AxisSlice> {
    let stride = step.checked_abs().filter(|&stride| stride > 0)?;
    if size < 0 {
        return Some(AxisSlice { start: 0, step, len: -1 });
    }
    let (first, last) = if step > 0 { (0, size) } else { (size - 1, -1) };
    let place =
        |at: i64| (at + if at < 0 { size } else { 0 }).clamp(first.min(last), first.max(last));
    let start = from.map_or(first, place);
    let distance = (to.map_or(last, place) - start) * step.signum();
    let len = if distance > 0 { (distance - 1) / stride + 1 } else { 0 };
    Some(AxisSlice { start, step: if len > 1 { step } else { 1 }, len })
}

/// The length of a `Range`. Kernels overflow on a distance past `int32`.
pub fn range_len(start: i64, limit: i64, step: i64) -> Option<i64> {
    if step == 0 {
        return None;
    }
    let distance = i32::try_from(limit.checked_sub(start)?.checked_mul(step.signum())?).ok()?;
    let distance = u64::try_from(distance).ok()?;
    Some(distance.div_ceil(step.unsigned_abs()) as i64)
}
