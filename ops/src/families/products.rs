//! Products of matrices and tensors, and the rest of linear algebra.

use graphfrost_base::HashMap;

use crate::Trait::{LeavesOperandsIntact, Product};
use crate::geometry::{self, Dims};
use crate::infer::{Fact, Inference, Inferred, MATRIX, OrStop, Stop, at_least, require};
use crate::{Row, WeightLayout};

pub const ROWS: &[Row] = &[
    Row::of("MatMul")
        .with(&[Product, LeavesOperandsIntact])
        .weights(|op| WeightLayout {
            rank: 2,
            channel_axes: if op.flag("transpose_b") { 0..1 } else { 1..2 },
        })
        .ranks(&[("a", MATRIX), ("b", MATRIX)])
        .shape(|op| {
            let left = Matrices::of(&op["a"].ranked(2)?, op.flag("transpose_a"))?;
            left.times(Matrices::of(&op["b"].ranked(2)?, op.flag("transpose_b"))?)
        }),
    Row::of("BatchMatMul BatchMatMulV2 BatchMatMulV3")
        .with(&[Product, LeavesOperandsIntact])
        .shape(|op| {
            let left = Matrices::of(op["x"].dims()?, op.flag("adj_x"))?;
            left.times(Matrices::of(op["y"].dims()?, op.flag("adj_y"))?)
        }),
    Row::of("Einsum")
        .with(&[Product])
        .lends_only_operand()
        .spares(|op, _| op.operands().len() == 2)
        .shape(einsum_dims),
    Row::of("QuantizedMatMul SparseMatMul SparseMatrixMatMul SparseTensorDenseMatMul _FusedMatMul")
        .with(&[Product]),
    Row::of("Cholesky MatrixDeterminant MatrixInverse")
        .ranks(&[("input", at_least(2))])
        .facts(require_square),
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

    fn times(self, right: Self) -> Inferred<Dims> {
        geometry::unify(self.columns, right.rows).or_clash(MISMATCH)?;
        let batch = geometry::broadcast(&self.batch, &right.batch).or_clash(BATCHES)?;
        Ok([batch, vec![self.rows, right.columns]].concat())
    }
}

fn einsum_dims(op: &Inference) -> Inferred<Dims> {
    let (inputs, output) = op.str("equation").and_then(|text| text.split_once("->")).known()?;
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
    if !batch.is_empty() && !output.contains("...") {
        return Err(Stop::Unknown);
    }
    let (before, after) = output.split_once("...").unwrap_or((output, ""));
    let sized = |labels: &str| {
        labels.bytes().map(|label| sizes.get(&label).copied()).collect::<Option<Dims>>().known()
    };
    Ok([sized(before)?, batch, sized(after)?].concat())
}

fn require_square(op: &Inference) -> Inferred<Vec<Fact>> {
    let Matrices { rows, columns, .. } = Matrices::of(op["input"].dims()?, false)?;
    require(geometry::unify(rows, columns).is_some(), "it needs square matrices")?;
    Ok(Vec::new())
}
