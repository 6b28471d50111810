//! Arithmetic on floats, written out before the node that it replaces.

use graphfrost_ir::{Attr, Builder, DType, NodeId, Tensor, ValueId};

use crate::optimize::body::Body;
use crate::targets::dtypes::cast;

pub fn float_type(body: &Body, node: NodeId) -> Option<DType> {
    body.func.ty(body.func.result(node, 0)).dtype.filter(|dtype| dtype.is_float())
}

pub fn scalar(body: &mut Body, node: NodeId, dtype: DType, value: f64) -> Option<ValueId> {
    Some(body.constant(node, Tensor::from_bytes(dtype, &[], dtype.narrow(value)?).ok()?))
}

/// It computes in `float64` if the node does, and otherwise in `float32`.
pub struct Formula<'f, 'b> {
    body: &'f mut Body<'b>,
    node: NodeId,
    pub dtype: DType,
}

impl Formula<'_, '_> {
    /// Replaces a node by what `write` makes of its operand `x`.
    pub fn replace(
        body: &mut Body,
        node: NodeId,
        x: ValueId,
        write: impl FnOnce(&mut Formula, ValueId) -> ValueId,
    ) -> Option<()> {
        let own = float_type(body, node)?;
        let dtype = if own == DType::DOUBLE { own } else { DType::FLOAT };
        let mut formula = Formula { body, node, dtype };
        let x = formula.convert(x, dtype);
        let y = write(&mut formula, x);
        let y = formula.convert(y, own);
        super::finish(body, node, "Identity", &[y])
    }

    fn convert(&mut self, value: ValueId, dtype: DType) -> ValueId {
        if self.body.func.ty(value).dtype == Some(dtype) {
            return value;
        }
        cast(&mut Builder::before(self.body.func, self.node), value, dtype)
    }

    pub fn op(&mut self, op: &str, operands: &[ValueId]) -> ValueId {
        self.body.op(self.node, op, operands)
    }

    /// An op on `x` and a number.
    pub fn with(&mut self, op: &str, x: ValueId, number: f64) -> ValueId {
        let number = scalar(self.body, self.node, self.dtype, number).expect("a full-width float");
        self.op(op, &[x, number])
    }

    /// It keeps the axes, with one element each.
    pub fn mean(&mut self, x: ValueId, axes: ValueId) -> ValueId {
        let mean = self.op("Mean", &[x, axes]);
        let node = self.body.func.producer(mean);
        self.body.func[node].attrs.set("keep_dims", Attr::bool(true));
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
