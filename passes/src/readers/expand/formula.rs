//! Arithmetic on floats, written out before the node that it replaces.

use graphfrost_ir::{Attr, Builder, DType, NodeId, Tensor, ValueId};
use graphfrost_ops::{Attempt, OrDecline};

use crate::readers::dtypes::cast;
use crate::rewriter::Rewriter;

pub fn float_type(rewriter: &Rewriter, node: NodeId) -> Attempt<DType> {
    let dtype = rewriter.func.ty(rewriter.func.result(node, 0)).dtype;
    dtype.filter(|dtype| dtype.is_float()).or_decline("it does not compute floats")
}

pub fn scalar(rewriter: &mut Rewriter, node: NodeId, dtype: DType, value: f64) -> Attempt<ValueId> {
    let element =
        dtype.narrow(value).or_decline("its dtype cannot hold a constant that it needs")?;
    Ok(rewriter.constant(node, Tensor::from_bytes(dtype, &[], element)?))
}

/// Writes the ops that replace a node, in `float64` if the node has it, and otherwise in `float32`.
pub struct Formula<'f, 'b> {
    rewriter: &'f mut Rewriter<'b>,
    node: NodeId,
    pub dtype: DType,
}

impl Formula<'_, '_> {
    /// Replaces a node by what `write` makes of its operand `x`.
    pub fn replace(
        rewriter: &mut Rewriter,
        node: NodeId,
        x: ValueId,
        write: impl FnOnce(&mut Formula, ValueId) -> ValueId,
    ) -> Attempt<()> {
        let own = float_type(rewriter, node)?;
        let dtype = if own == DType::DOUBLE { own } else { DType::FLOAT };
        let mut formula = Formula { rewriter, node, dtype };
        let x = formula.convert(x, dtype);
        let y = write(&mut formula, x);
        let y = formula.convert(y, own);
        super::finish(rewriter, node, "Identity", &[y])
    }

    fn convert(&mut self, value: ValueId, dtype: DType) -> ValueId {
        if self.rewriter.func.ty(value).dtype == Some(dtype) {
            return value;
        }
        cast(&mut Builder::before(self.rewriter.func, self.node), value, dtype)
    }

    pub fn op(&mut self, op: &str, operands: &[ValueId]) -> ValueId {
        self.rewriter.op(self.node, op, operands)
    }

    /// An op on `x` and a number.
    pub fn with(&mut self, op: &str, x: ValueId, number: f64) -> ValueId {
        let number =
            scalar(self.rewriter, self.node, self.dtype, number).expect("a full-width float");
        self.op(op, &[x, number])
    }

    /// The mean along `axes`, which stay with one element each.
    pub fn mean(&mut self, x: ValueId, axes: ValueId) -> ValueId {
        let mean = self.op("Mean", &[x, axes]);
        let node = self.rewriter.func.producer(mean);
        self.rewriter.func[node].attrs.set("keep_dims", Attr::bool(true));
        mean
    }

    pub fn clip(&mut self, x: ValueId, bound: f64) -> ValueId {
        let raised = self.with("Maximum", x, -bound);
        self.with("Minimum", raised, bound)
    }

    /// By Horner's rule. There are at least two coefficients, and the constant one is first.
    pub fn polynomial(&mut self, x: ValueId, coefficients: &[f64]) -> ValueId {
        let [lower @ .., second, highest] = coefficients else { unreachable!("two coefficients") };
        let scaled = self.with("Mul", x, *highest);
        let mut sum = self.with("AddV2", scaled, *second);
        for &coefficient in lower.iter().rev() {
            let product = self.op("Mul", &[sum, x]);
            sum = self.with("AddV2", product, coefficient);
        }
        sum
    }
}
