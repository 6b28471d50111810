//! Ops that make a tensor from sizes, scalars or a diagonal.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Size, Span, Unary, Value};

use super::Translation::{self, One};
use crate::node::{TfNode, axis, require};

pub const RULES: &[Translation] = &[
    One("Const", constant),
    One("ZerosLike", |b, op| b.filled(b.dtype(op["x"]), 0.0, &b.sizes(op["x"]))),
    One("OnesLike", |b, op| b.filled(b.dtype(op["x"]), 1.0, &b.sizes(op["x"]))),
    One("Fill", |b, op| {
        let (sizes, value) = (b.elements(op["dims"])?, b.reshape(op["value"], &[])?);
        b.broadcast(value, &sizes)
    }),
    One("BroadcastTo", |b, op| {
        b.elements(op["shape"]).and_then(|to| b.broadcast(op["input"], &to))
    }),
    One("Tile", tile),
    One("Range", range),
    One("OneHot", one_hot),
    One("MatrixBandPart", band_part),
    One("MatrixDiag MatrixDiagV2 MatrixDiagV3", diagonal_matrix),
    One("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", set_diagonal),
    One("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", diagonal_part),
];

fn constant(b: &mut Builder, op: &TfNode) -> Result<Value> {
    /// A larger tensor that is stored as one element stays so.
    const SPELLED_OUT: u64 = 1 << 14;
    let tensor = op.attr("value")?.to_tensor()?;
    if tensor.dtype() == DType::STRING {
        return b.constant(tensor);
    }
    require(tensor.dtype().width().is_some(), &format!("it holds {}", tensor.dtype()))?;
    if tensor.len() <= SPELLED_OUT {
        return b.constant(tensor);
    }
    let Some(element) = tensor.splat_element() else { return b.constant(tensor) };
    let element = b.constant(Tensor::from_bytes(tensor.dtype(), &[], element.to_vec())?)?;
    b.broadcast(element, &Vec::from_iter(tensor.dims().iter().copied().map(Known)))
}

fn tile(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (sizes, multiples) = (b.sizes(op["input"]), b.elements(op["multiples"])?);
    require(sizes.len() == multiples.len(), "it needs a multiple for each axis")?;
    let (mut split, mut repeated, mut joined) = (Vec::new(), Vec::new(), Vec::new());
    for (size, times) in sizes.into_iter().zip(multiples) {
        if times != Known(1) {
            split.push(Known(1));
            repeated.push(times);
        }
        split.push(size);
        repeated.push(size);
        joined.push(b.times(times, size));
    }
    let split = b.reshape(op["input"], &split)?;
    b.broadcast(split, &repeated).and_then(|repeated| b.reshape(repeated, &joined))
}

fn range(b: &mut Builder, op: &TfNode) -> Result<Value> {
    /// A range of such steps that fits in memory spans less than a size may be.
    const SMALL_STEP: f64 = 8.0;
    let dtype = b.dtype(op["start"]);
    let [start, limit, delta] =
        [b.reshape(op["start"], &[])?, b.reshape(op["limit"], &[])?, b.reshape(op["delta"], &[])?];
    let known = [start, limit, delta].map(|bound| b.number_in(bound));
    let len = if dtype.is_float()
        && let [Some(start), Some(limit), Some(delta)] = known
    {
        let rounded = |number| dtype.nearest(number).map(|raw| dtype.widen(&raw));
        let steps = rounded(rounded(limit - start)? / delta)?.ceil();
        require(
            (0.0..f64::from(i32::MAX)).contains(&steps),
            "its step does not lead to its limit",
        )?;
        Known(steps as i64)
    } else if dtype.is_float() {
        let steps = b.sub(limit, start).and_then(|distance| b.div(distance, delta))?;
        b.unary(Unary::Ceil, steps).and_then(|len| b.elements(len))?[0]
    } else if dtype == DType::INT64 && b.number_in(delta).is_none_or(|it| it.abs() > SMALL_STEP) {
        // The distance may be past what a size can be, and even past `int64`, so it is halved first.
        let mut half = |x| b.div(x, 2.0);
        let halves = [half(limit)?, half(start)?];
        let whole = b
            .sub(halves[0], halves[1])
            .and_then(|it| b.div(it, delta))
            .and_then(|it| b.mul(it, 2.0))?;
        let reached = b.mul(whole, delta).and_then(|it| b.add(start, it))?;
        let (left, sign) = (b.sub(limit, reached)?, b.unary(Unary::Sign, delta)?);
        let more = b.div(left, delta)?;
        let rest =
            b.mul(more, delta).and_then(|it| b.sub(left, it)).and_then(|it| b.mul(it, sign))?;
        let last = b.less(0.0, rest).and_then(|is_short| b.cast(is_short, dtype))?;
        Size::Dynamic(b.add(whole, more).and_then(|it| b.add(it, last))?)
    } else {
        let [start, limit, delta] =
            [op.size(b, "start")?, op.size(b, "limit")?, op.size(b, "delta")?];
        let [distance, stride] = [b.minus(limit, start), delta].map(|size| magnitude(b, size));
        let rounding = b.minus(stride, 1);
        let rounded_up = b.plus(distance, rounding);
        b.over(rounded_up, stride)
    };
    let steps = b.iota(len);
    let distances = b.cast(steps, dtype).and_then(|steps| b.mul(steps, delta))?;
    b.add(start, distances)
}

fn magnitude(b: &mut Builder, size: Size) -> Size {
    if b.is_natural(size) {
        return size;
    }
    let opposite = b.minus(0, size);
    b.larger(size, opposite)
}

fn one_hot(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (indices, depth) = (b.cast(op["indices"], DType::INT64)?, op.size(b, "depth")?);
    let (rank, classes) = (b.rank(indices) + 1, b.iota(depth));
    let axis = axis(op.int("axis")?, rank)?;
    let (indices, classes) = (b.insert_axis(indices, axis)?, b.append_axes(classes, rank - axis)?);
    b.equal(indices, classes).and_then(|is_on| b.select(is_on, op["on_value"], op["off_value"]))
}

/// The rows and columns of each matrix of a batch.
fn matrix_sizes(b: &Builder, x: Value) -> Result<[Size; 2]> {
    require(b.rank(x) >= 2, "it needs matrices")?;
    let sizes = b.sizes(x);
    Ok([sizes[sizes.len() - 2], sizes[sizes.len() - 1]])
}

/// How far each element of a matrix lies to the right of the diagonal.
fn offsets(b: &mut Builder, [rows, columns]: [Size; 2]) -> Result<Value> {
    let (rows, columns) = (b.iota(rows), b.iota(columns));
    b.insert_axis(rows, 1).and_then(|rows| b.sub(columns, rows))
}

fn band_part(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let right = offsets(b, matrix_sizes(b, op["input"])?)?;
    let (left, mut x) = (b.sub(0.0, right)?, op["input"]);
    for (name, distance) in [("num_lower", left), ("num_upper", right)] {
        let most = op.size(b, name)?;
        // A negative count keeps the whole triangle.
        if let Known(..0) = most {
            continue;
        }
        let (is_near, is_open) = (b.at_most(distance, most)?, b.less(most, 0.0)?);
        x = b.or(is_near, is_open).and_then(|is_kept| b.select(is_kept, x, 0.0))?;
    }
    Ok(x)
}

/// How far to the right of the main diagonal the op's own lies.
fn diagonal_offset(b: &mut Builder, op: &TfNode) -> Result<i64> {
    // It places only the diagonals that are shorter than the longest.
    op.ignore(&["align"]);
    let listed = if op.optional("k").is_some() { op.integers(b, "k")? } else { vec![0] };
    require(
        !listed.is_empty() && listed.iter().all(|&k| k == listed[0]),
        "it takes several diagonals",
    )?;
    Ok(listed[0])
}

/// Matrices of these sizes that have `diagonal` at an offset, and elsewhere what `rest` has.
fn with_diagonal(
    b: &mut Builder,
    diagonal: Value,
    offset: i64,
    sizes: [Size; 2],
    rest: Value,
) -> Result<Value> {
    let (last, before) = (axis(-1, b.rank(diagonal))?, offset.max(0));
    let taken = b.plus(b.sizes(diagonal)[last], before);
    let margin = [Known(before), b.minus(sizes[1], taken)];
    let by_column =
        b.pad_axis(diagonal, last, margin, 0.0).and_then(|it| b.insert_axis(it, last))?;
    let is_diagonal = offsets(b, sizes).and_then(|it| b.equal(it, Known(offset)))?;
    b.select(is_diagonal, by_column, rest)
}

fn diagonal_matrix(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (x, offset) = (op["diagonal"], diagonal_offset(b, op)?);
    for name in ["num_rows", "num_cols"] {
        require(op.optional(name).is_none() || op.integer(b, name)? == -1, "it is given a size")?;
    }
    let side = b.plus(b.sizes(x)[axis(-1, b.rank(x))?], offset.abs());
    let rest = op.optional("padding_value").map_or_else(|| b.number(b.dtype(x), 0.0), Ok)?;
    with_diagonal(b, x, offset, [side; 2], rest)
}

fn set_diagonal(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (offset, sizes) = (diagonal_offset(b, op)?, matrix_sizes(b, op["input"])?);
    require(
        b.rank(op["diagonal"]) + 1 == b.rank(op["input"]),
        "it needs one diagonal for each matrix",
    )?;
    with_diagonal(b, op["diagonal"], offset, sizes, op["input"])
}

fn diagonal_part(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (offset, sizes) = (diagonal_offset(b, op)?, matrix_sizes(b, op["input"])?);
    let side = usize::from(offset > 0);
    let rest =
        Span::new(b.rank(op["input"]) - 2 + side, offset.abs(), b.minus(sizes[side], offset.abs()));
    b.slice(op["input"], &[rest]).and_then(|corner| b.diagonal(corner))
}
