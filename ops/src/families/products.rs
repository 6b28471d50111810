//! Products of matrices and tensors, and the rest of linear algebra.

use graphfrost_base::HashMap;

use crate::Trait::{LeavesOperandsIntact, Product};
use crate::geometry::{self, Dims};
use crate::infer::{Fact, Inference, Inferred, MATRIX, OrStop, Stop, VECTOR, at_least, require};
use crate::{Row, WeightLayout};

pub const ROWS: &[Row] = &[
    Row::of("MatMul")
        .with(&[Product, LeavesOperandsIntact])
        .weights(|op| WeightLayout {
            rank: 2,
            channel_axes: if op.flag("transpose_b") { 0..1 } else { 1..2 },
        })
        .ranks(&[("a", MATRIX), ("b", MATRIX)])
        .shape(|op| Factors::plain(op)?.product())
        .multiply_adds(|op| Factors::plain(op)?.work()),
    Row::of("BatchMatMul BatchMatMulV2 BatchMatMulV3")
        .with(&[Product, LeavesOperandsIntact])
        .shape(|op| Factors::batched(op)?.product())
        .multiply_adds(|op| Factors::batched(op)?.work()),
    Row::of("Einsum")
        .with(&[Product])
        .lends_only_operand()
        .spares(|op, _| op.operands().len() == 2)
        .shape(einsum_dims)
        .multiply_adds(einsum_work),
    Row::of("QuantizedMatMul SparseMatMul _FusedMatMul")
        .with(&[Product])
        .multiply_adds(|op| Factors::plain(op)?.work()),
    Row::of(
        "SparseMatrixMatMul SparseTensorDenseMatMul XlaDot XlaDotV2 XlaEinsum BlockLSTM \
         BlockLSTMV2 CudnnRNN CudnnRNNV2 CudnnRNNV3 GRUBlockCell LSTMBlockCell",
    )
    .with(&[Product]),
    Row::of("Cholesky MatrixDeterminant MatrixInverse")
        .ranks(&[("input", at_least(2))])
        .facts(require_square),
    Row::of("RFFT").ranks(&[("input", at_least(1)), ("fft_length", VECTOR)]).shape(spectrum_dims),
    Row::of("Qr Svd").ranks(&[("input", at_least(2))]),
];

const MISMATCH: &str = "the sizes that are summed over differ";
const BATCHES: &str = "their batches do not broadcast";

/// A batch of matrices, as one side of a product.
struct Matrices {
    batch: Dims,
    rows: i64,
    columns: i64,
}

impl Matrices {
    fn of(dims: &[i64], is_transposed: bool) -> Inferred<Self> {
        let &[ref batch @ .., rows, columns] = dims else {
            return Err(Stop::Clash("each must have rank 2 or more".into()));
        };
        let (rows, columns) = if is_transposed { (columns, rows) } else { (rows, columns) };
        Ok(Self { batch: batch.to_vec(), rows, columns })
    }
}

/// The two sides of a product.
struct Factors(Matrices, Matrices);

impl Factors {
    fn plain(op: &Inference) -> Inferred<Self> {
        let left = Matrices::of(&op["a"].ranked(2)?, op.flag("transpose_a"))?;
        Ok(Self(left, Matrices::of(&op["b"].ranked(2)?, op.flag("transpose_b"))?))
    }

    fn batched(op: &Inference) -> Inferred<Self> {
        let left = Matrices::of(op["x"].dims()?, op.flag("adj_x"))?;
        Ok(Self(left, Matrices::of(op["y"].dims()?, op.flag("adj_y"))?))
    }

    /// The dimensions of the result, and then the size that is summed over.
    fn work(&self) -> Inferred<Dims> {
        let Self(left, right) = self;
        let summed = geometry::unify(left.columns, right.rows).or_clash(MISMATCH)?;
        let batch = geometry::broadcast(&left.batch, &right.batch).or_clash(BATCHES)?;
        Ok([batch, vec![left.rows, right.columns, summed]].concat())
    }

    fn product(&self) -> Inferred<Dims> {
        let mut dims = self.work()?;
        dims.pop();
        Ok(dims)
    }
}

/// The labels of an `Einsum`'s operands, and those of its result.
fn equation<'a>(op: &Inference<'a>) -> Inferred<(&'a str, &'a str)> {
    op.str("equation").and_then(|text| text.split_once("->")).known()
}

/// The size of each label of an `Einsum`, and the dimensions that `...` stands for.
fn einsum_sizes(op: &Inference) -> Inferred<(HashMap<u8, i64>, Dims)> {
    let (inputs, _) = equation(op)?;
    let (mut sizes, mut batch) = (HashMap::<u8, i64>::default(), Dims::new());
    for (index, labels) in inputs.split(',').enumerate() {
        let (before, after) = labels.split_once("...").unwrap_or((labels, ""));
        let dims = op.list("inputs").get(index).known()?.dims()?;
        let unlabelled = dims.len().checked_sub(before.len() + after.len());
        let unlabelled = unlabelled.or_clash("one has fewer axes than labels")?;
        let (head, rest) = dims.split_at(before.len());
        let (middle, tail) = rest.split_at(unlabelled);
        batch = geometry::broadcast(&batch, middle).or_clash(BATCHES)?;
        for (label, &size) in before.bytes().chain(after.bytes()).zip(head.iter().chain(tail)) {
            let known = sizes.entry(label).or_insert(size);
            *known = geometry::unify(*known, size).or_clash("one label has two sizes")?;
        }
    }
    Ok((sizes, batch))
}

/// One operand alone is only transposed or summed.
fn einsum_work(op: &Inference) -> Inferred<Dims> {
    if op.operands().len() == 1 {
        return Ok(vec![0]);
    }
    let (sizes, batch) = einsum_sizes(op)?;
    Ok(sizes.into_values().chain(batch).collect())
}

fn einsum_dims(op: &Inference) -> Inferred<Dims> {
    let ((_, output), (sizes, batch)) = (equation(op)?, einsum_sizes(op)?);
    if !batch.is_empty() && !output.contains("...") {
        return Err(Stop::Unknown);
    }
    let (before, after) = output.split_once("...").unwrap_or((output, ""));
    let sized = |labels: &str| {
        labels.bytes().map(|label| sizes.get(&label).copied()).collect::<Option<Dims>>().known()
    };
    Ok([sized(before)?, batch, sized(after)?].concat())
}

/// The transform of a real signal is symmetric, so only half of it is given.
fn spectrum_dims(op: &Inference) -> Inferred<Dims> {
    let (_, batch) = op["input"].dims()?.split_last().known()?;
    let length = op["fft_length"].integer().ok().filter(|&length| length > 0);
    Ok([batch, &[length.map_or(-1, |length| length / 2 + 1)]].concat())
}

fn require_square(op: &Inference) -> Inferred<Vec<Fact>> {
    let Matrices { rows, columns, .. } = Matrices::of(op["input"].dims()?, false)?;
    require(geometry::unify(rows, columns).is_some(), "it needs square matrices")?;
    Ok(Vec::new())
}
