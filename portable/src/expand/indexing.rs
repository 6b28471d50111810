//! Ops that move, choose or place elements.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};

use crate::Size::Known;
use crate::{Builder, Combine, Op, Size, Value};

pub fn space_to_batch(b: &mut Builder, x: Value, block: &[i64]) -> Result<Value> {
    let joined = b.space_to_batch(x, block);
    let (joined, count) = (b.sizes(joined), block.len());
    let mut split = vec![b.sizes(x)[0]];
    split.extend((0..count).flat_map(|axis| [joined[axis + 1], Known(block[axis])]));
    split.extend(&joined[1 + count..]);
    let (within, across) = ((1..=count).map(|it| 2 * it), (1..=count).map(|it| 2 * it - 1));
    let order = Vec::from_iter(within.chain([0]).chain(across).chain(1 + 2 * count..split.len()));
    b.rearrange(x, &split, &order, &joined)
}

pub fn batch_to_space(b: &mut Builder, x: Value, block: &[i64]) -> Result<Value> {
    let joined = b.batch_to_space(x, block);
    let (joined, count) = (b.sizes(joined), block.len());
    let mut split = Vec::from_iter(block.iter().copied().map(Known).chain([joined[0]]));
    split.extend(&b.sizes(x)[1..]);
    let pairs = (0..count).flat_map(|axis| [count + 1 + axis, axis]);
    let order = Vec::from_iter([count].into_iter().chain(pairs).chain(1 + 2 * count..split.len()));
    b.rearrange(x, &split, &order, &joined)
}

/// `x` as a list of the slices that `indices` can name, and the place of each index in that list.
fn as_rows(b: &mut Builder, x: Value, indices: Value, batch_axes: usize) -> Result<[Value; 2]> {
    let (sizes, last) = (b.sizes(x), b.rank(indices) - 1);
    let depth = b.sizes(indices)[last].known().expect("the builder requires it") as usize;
    let mut places = b.number(DType::INT64, 0.0)?;
    for (axis, &size) in sizes[..batch_axes + depth].iter().enumerate() {
        let index = match axis.checked_sub(batch_axes) {
            Some(column) => {
                let column = b.size_value(Known(column as i64));
                b.gather(indices, column, last)?
            }
            None => {
                let numbers = b.iota(size);
                b.append_axes(numbers, last - axis)?
            }
        };
        places =
            if axis == 0 { index } else { b.mul(places, size).and_then(|it| b.add(it, index))? };
    }
    let (indexed, row) = sizes.split_at(batch_axes + depth);
    let listed = [&[b.product(indexed)], row].concat();
    Ok([b.reshape(x, &listed)?, b.broadcast(places, &b.sizes(indices)[..last])?])
}

/// Whole rows, element by element along one last axis.
pub fn gather(b: &mut Builder, x: Value, indices: Value, axis: usize) -> Result<Value> {
    let sizes = b.sizes(x);
    let (row, joined) = (b.product(&sizes[axis + 1..]), b.product(&sizes[axis..]));
    let (flat, within) = (b.reshape(x, &[&sizes[..axis], &[joined]].concat())?, b.iota(row));
    let starts = b.mul(indices, row).and_then(|starts| b.insert_axis(starts, b.rank(indices)))?;
    let picked = b.add(starts, within).and_then(|places| b.gather(flat, places, axis))?;
    b.reshape(picked, &[&sizes[..axis], &b.sizes(indices), &sizes[axis + 1..]].concat())
}

pub fn gather_nd(b: &mut Builder, x: Value, indices: Value, batch_axes: usize) -> Result<Value> {
    let [rows, places] = as_rows(b, x, indices, batch_axes)?;
    b.gather(rows, places, 0)
}

pub fn set_row(b: &mut Builder, operands: &[Value]) -> Result<Value> {
    let (x, index) = (operands[0], b.reshape(operands[1], &[Known(1); 2])?);
    Ok(b.add_node(Op::ScatterNd(None), &[x, index, operands[2]], b.dtype(x), b.sizes(x)))
}

/// The updates of each place are combined first, and then with what is there.
pub fn scatter_nd(
    b: &mut Builder,
    operands: &[Value],
    combine: Option<Combine>,
) -> Result<Option<Value>> {
    if b.dtype(operands[0]) == DType::STRING {
        return Ok(None);
    }
    let [rows, places] = as_rows(b, operands[0], operands[1], 0)?;
    let (ids, sizes) = (b.flatten(places)?, b.sizes(rows));
    let updates = b.reshape(operands[2], &[&b.sizes(ids), &sizes[1..]].concat())?;
    let by_place = |b: &mut Builder, combine, rows| segments(b, combine, rows, ids, sizes[0]);
    let result = match combine {
        Some(combine @ (Combine::Sum | Combine::Product)) => {
            let combined = by_place(b, combine, updates);
            b.binary(combine.op(), rows, combined)?
        }
        Some(combine) => {
            let counts = b.equal(updates, combine.neutral()).and_then(|is_idle| b.not(is_idle))?;
            let counts = b.cast(counts, DType::INT32).map(|it| by_place(b, Combine::Sum, it))?;
            let combined = by_place(b, combine, updates);
            let (is_met, met) = (b.less(0.0, counts)?, b.binary(combine.op(), rows, combined)?);
            b.select(is_met, met, rows)?
        }
        // Each place takes the last of its own row and its updates.
        None => {
            let (all, own) = (b.concat(&[rows, updates], 0)?, b.iota(sizes[0]));
            let (ids, numbers) = (b.concat(&[own, ids], 0)?, b.iota(b.sizes(all)[0]));
            let numbers = b.cast(numbers, DType::INT32)?;
            let last = segments(b, Combine::Max, numbers, ids, sizes[0]);
            b.gather(all, last, 0)?
        }
    };
    b.reshape(result, &b.sizes(operands[0])).map(Some)
}

fn segments(b: &mut Builder, combine: Combine, rows: Value, ids: Value, count: Size) -> Value {
    let sizes = [&[count], &b.sizes(rows)[1..]].concat();
    let operands = [rows, ids, b.size_value(count)];
    b.add_node(Op::Segments(combine), &operands, b.dtype(rows), sizes)
}

/// A binary search among the sorted keys, which must be integers.
pub fn lookup(b: &mut Builder, x: Value, keys: Value) -> Result<Option<Value>> {
    let Some(keys) = b.tensor(keys).filter(|keys| keys.dtype().is_integer()) else {
        return Ok(None);
    };
    let mut pairs = Vec::from_iter(keys.integers()?.into_iter().zip(0i64..));
    pairs.sort_unstable();
    let (count, (sorted, places)): (_, (Vec<_>, Vec<_>)) = (pairs.len(), pairs.into_iter().unzip());
    let (sorted, places) =
        (b.constant(Tensor::vector(&sorted))?, b.constant(Tensor::vector(&places))?);
    let (x, mut low) = (b.cast(x, DType::INT64)?, b.filled(DType::INT64, 0.0, &b.sizes(x))?);
    for step in (0..usize::BITS).rev().map(|bit| 1 << bit).filter(|&step| step < count) {
        let probe = b.add(low, step as f64).and_then(|it| b.min(it, (count - 1) as f64))?;
        let is_reached = b.gather(sorted, probe, 0).and_then(|key| b.at_most(key, x))?;
        low = b.select(is_reached, probe, low)?;
    }
    let is_found = b.gather(sorted, low, 0).and_then(|key| b.equal(key, x))?;
    b.gather(places, low, 0).and_then(|place| b.select(is_found, place, count as f64)).map(Some)
}
