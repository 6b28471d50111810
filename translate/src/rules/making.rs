//! Ops that make a tensor from sizes, scalars or a diagonal.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Size, Unary, Value};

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
    require(tensor.dtype().width().is_some(), &format!("it holds {}", tensor.dtype()))?;
    let Some(element) = tensor.splat_element().filter(|_| tensor.len() > SPELLED_OUT) else {
        return b.constant(tensor);
    };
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
    let dtype = b.dtype(op["start"]);
    let [start, limit, delta] =
        [b.reshape(op["start"], &[])?, b.reshape(op["limit"], &[])?, b.reshape(op["delta"], &[])?];
    let len = if dtype.is_float() {
        let steps = b.sub(limit, start).and_then(|distance| b.div(distance, delta))?;
        b.unary(Unary::Ceil, steps).and_then(|len| b.elements(len))?[0]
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
    b.sum(start, distances)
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
    let (indices, classes) = (b.expand(indices, axis)?, b.extend(classes, rank - axis)?);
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
    b.expand(rows, 1).and_then(|rows| b.sub(columns, rows))
}

fn band_part(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let right = offsets(b, matrix_sizes(b, op["input"])?)?;
    let (left, mut x) = (b.sub(0.0, right)?, op["input"]);
    for (name, distance) in [("num_lower", left), ("num_upper", right)] {
        let most = op.size(b, name)?;
        // A negative count keeps the whole triangle.
        let (is_near, is_open) = (b.at_most(distance, most)?, b.less(most, 0.0)?);
        x = b.or(is_near, is_open).and_then(|is_kept| b.select(is_kept, x, 0.0))?;
    }
    Ok(x)
}

fn require_main_diagonal(b: &mut Builder, op: &TfNode) -> Result<()> {
    // It places only the diagonals that are shorter than the longest.
    op.ignore(&["align"]);
    let is_main = op.optional("k").is_none() || op.integers(b, "k")?.iter().all(|&k| k == 0);
    require(is_main, "it takes another diagonal than the main one")
}

fn diagonal_matrix(b: &mut Builder, op: &TfNode) -> Result<Value> {
    require_main_diagonal(b, op)?;
    for name in ["num_rows", "num_cols"] {
        require(op.optional(name).is_none() || op.integer(b, name)? == -1, "it is given a size")?;
    }
    let (x, last) = (op["diagonal"], axis(-1, b.rank(op["diagonal"]))?);
    let is_diagonal = offsets(b, [b.sizes(x)[last]; 2]).and_then(|it| b.equal(it, 0.0))?;
    let rows = b.expand(x, last)?;
    match op.optional("padding_value") {
        Some(fill) => b.select(is_diagonal, rows, fill),
        None => b.select(is_diagonal, rows, 0.0),
    }
}

fn set_diagonal(b: &mut Builder, op: &TfNode) -> Result<Value> {
    require_main_diagonal(b, op)?;
    let (sizes, x) = (matrix_sizes(b, op["input"])?, op["diagonal"]);
    require(b.rank(x) + 1 == b.rank(op["input"]), "it needs one diagonal for each matrix")?;
    let (is_diagonal, last) = (offsets(b, sizes).and_then(|it| b.equal(it, 0.0))?, b.rank(x) - 1);
    let mut margins = vec![[Known(0); 2]; b.rank(x)];
    margins[last][1] = b.minus(sizes[1], b.sizes(x)[last]);
    let rows = b.pad_with(x, &margins, 0.0).and_then(|padded| b.expand(padded, last))?;
    b.select(is_diagonal, rows, op["input"])
}

fn diagonal_part(b: &mut Builder, op: &TfNode) -> Result<Value> {
    require_main_diagonal(b, op)?;
    let ([rows, columns], mut sizes) = (matrix_sizes(b, op["input"])?, b.sizes(op["input"]));
    sizes.truncate(sizes.len() - 2);
    sizes.push(b.times(rows, columns));
    let (len, step) = (b.smaller(rows, columns), b.plus(columns, 1));
    let (flat, steps) = (b.reshape(op["input"], &sizes)?, b.iota(len));
    b.mul(steps, step).and_then(|places| b.gather(flat, places, sizes.len() - 1))
}
