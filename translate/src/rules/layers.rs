//! Products of matrices, and ops that shift or normalise channels or rows.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Binary, Builder, Combine, Span, Unary, Value};

use super::Translation::{self, Many, One};
use super::activations::in_full_precision;
use super::einsum::einsum;
use crate::node::{TfNode, axis, require};

pub const RULES: &[Translation] = &[
    One("MatMul", |b, op| {
        op.ignore(&["grad_a", "grad_b"]);
        product(b, (op["a"], op.flag("transpose_a")), (op["b"], op.flag("transpose_b")))
    }),
    One("BatchMatMul BatchMatMulV2 BatchMatMulV3", |b, op| {
        op.ignore(&["grad_x", "grad_y"]);
        let dtype = op.dtype(if op.has_attr("Tout") { "Tout" } else { "T" })?;
        let [x, y] = [b.cast(op["x"], dtype)?, b.cast(op["y"], dtype)?];
        product(b, (x, op.flag("adj_x")), (y, op.flag("adj_y")))
    }),
    One("Einsum", einsum),
    One("BiasAdd BiasAddV1", |b, op| {
        let bias = by_channel(b, op, op["bias"])?;
        b.add(op["value"], bias)
    }),
    One("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", batch_norm),
    One("LRN", local_response),
    One("Softmax", |b, op| b.softmax(op["logits"], false)),
    One("LogSoftmax", |b, op| b.softmax(op["logits"], true)),
    One("L2Loss", |b, op| {
        let squares = b.mul(op["t"], op["t"]).and_then(|squares| b.flatten(squares))?;
        b.reduce(Combine::Sum, squares, &[0], false).and_then(|sum| b.mul(sum, 0.5))
    }),
    Many("SoftmaxCrossEntropyWithLogits", |b, op| {
        require(b.rank(op["features"]) == 2, "it needs a batch of rows")?;
        let terms = b.softmax(op["features"], true).and_then(|logs| b.mul(logs, op["labels"]))?;
        let loss =
            b.reduce(Combine::Sum, terms, &[1], false).and_then(|it| b.unary(Unary::Neg, it))?;
        let chances = b.softmax(op["features"], false)?;
        Ok(vec![loss, b.sub(chances, op["labels"])?])
    }),
    One("SparseTensorDenseMatMul", sparse_product),
    Many("SparseSoftmaxCrossEntropyWithLogits", |b, op| {
        require(
            b.rank(op["features"]) == 2 && b.rank(op["labels"]) == 1,
            "it needs a batch of rows",
        )?;
        let (logs, labels) = (b.softmax(op["features"], true)?, b.insert_axis(op["labels"], 1)?);
        let picked = b.gather_nd(logs, labels, 1)?;
        let classes = b.iota(b.sizes(logs)[1]);
        let is_label = b.cast(labels, DType::INT64).and_then(|labels| b.equal(labels, classes))?;
        let (chances, wanted) =
            (b.softmax(op["features"], false)?, b.cast(is_label, b.dtype(logs))?);
        Ok(vec![b.unary(Unary::Neg, picked)?, b.sub(chances, wanted)?])
    }),
];

/// Each factor comes with whether it is to be transposed.
fn product(b: &mut Builder, left: (Value, bool), right: (Value, bool)) -> Result<Value> {
    let mut factor = |(x, is_transposed): (Value, bool)| {
        let mut order = Vec::from_iter(0..b.rank(x));
        if is_transposed && let [.., rows, columns] = &mut order[..] {
            std::mem::swap(rows, columns);
        }
        b.transpose(x, &order)
    };
    let (left, right) = (factor(left)?, factor(right)?);
    b.matmul(left, right)
}

/// Each element of the sparse matrix adds a multiple of one row of the dense one.
fn sparse_product(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let ranks = [op["a_indices"], op["a_values"], op["b"]].map(|x| b.rank(x));
    let sizes = b.elements(op["a_shape"])?;
    require(ranks == [2, 1, 2] && sizes.len() == 2, "it needs matrices")?;
    let dense = b.transpose(op["b"], if op.flag("adjoint_b") { &[1, 0] } else { &[0, 1] })?;
    let outer = i64::from(op.flag("adjoint_a"));
    let (rows, inner) =
        (b.slice(op["a_indices"], &[Span::new(1, outer, 1)])?, b.size_value(Known(1 - outer)));
    let picked = b.gather(op["a_indices"], inner, 1).and_then(|it| b.gather(dense, it, 0))?;
    let terms = b.insert_axis(op["a_values"], 1).and_then(|factors| b.mul(picked, factors))?;
    let zeros = b.filled(b.dtype(dense), 0.0, &[sizes[outer as usize], b.sizes(dense)[1]])?;
    b.scatter_nd(zeros, rows, terms, Some(Combine::Sum))
}

/// A vector, shaped so that it broadcasts along the channels of the op's first operand.
fn by_channel(b: &mut Builder, op: &TfNode, vector: Value) -> Result<Value> {
    require(b.rank(op.first()) >= 2 && b.rank(vector) == 1, "it needs a vector for the channels")?;
    if op.has_channels_first()? {
        b.append_axes(vector, b.rank(op.first()) - 1)
    } else {
        Ok(vector)
    }
}

fn batch_norm(b: &mut Builder, op: &TfNode) -> Result<Value> {
    // It changes only the running statistics, which are other results.
    op.ignore(&["exponential_avg_factor"]);
    in_full_precision(b, op["x"], |b, x| {
        let (scale, offset) = (by_channel(b, op, op["scale"])?, by_channel(b, op, op["offset"])?);
        let (mean, variance) = if op.flag("is_training") {
            let channels = if op.has_channels_first()? { 1 } else { b.rank(x) - 1 };
            let axes = Vec::from_iter((0..b.rank(x)).filter(|&axis| axis != channels));
            let mean = b.mean(x, &axes, true)?;
            let deviation = b.sub(x, mean)?;
            (mean, b.mul(deviation, deviation).and_then(|squares| b.mean(squares, &axes, true))?)
        } else {
            (by_channel(b, op, op["mean"])?, by_channel(b, op, op["variance"])?)
        };
        let variance = b.add(variance, f64::from(op.float("epsilon")?))?;
        let factor = b.unary(Unary::Rsqrt, variance).and_then(|factor| b.mul(factor, scale))?;
        let scaled = b.sub(x, mean).and_then(|deviation| b.mul(deviation, factor))?;
        b.add(scaled, offset)
    })
}

/// `x · (bias + alpha · s)^-beta`, where `s` sums the squares of the neighbouring channels.
fn local_response(b: &mut Builder, op: &TfNode) -> Result<Value> {
    const MOST_RADIUS: i64 = 256;
    let (radius, last) = (op.int("depth_radius")?, axis(-1, b.rank(op["input"]))?);
    require((0..=MOST_RADIUS).contains(&radius), "its radius is negative or too large")?;
    in_full_precision(b, op["input"], |b, x| {
        let mut margins = vec![[Known(0); 2]; b.rank(x)];
        margins[last] = [Known(radius); 2];
        let squares = b.mul(x, x).and_then(|squares| b.pad_with(squares, &margins, 0.0))?;
        let (mut sum, channels) = (b.number(DType::FLOAT, 0.0)?, b.sizes(x)[last]);
        for start in 0..=2 * radius {
            sum = b
                .slice(squares, &[Span::new(last, start, channels)])
                .and_then(|it| b.add(sum, it))?;
        }
        let scaled = b.mul(sum, f64::from(op.float("alpha")?))?;
        let base = b.add(scaled, f64::from(op.float("bias")?))?;
        let factor = b.binary(Binary::Pow, base, -f64::from(op.float("beta")?))?;
        b.mul(x, factor)
    })
}
