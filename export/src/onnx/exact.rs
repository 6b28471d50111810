//! Longer spellings for the ops whose kernel in ONNX Runtime is less exact than TensorFlow's.

use graphfrost_base::{HashSet, Result};
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{Binary, Graph, Op, Region, Unary, Value};

use super::dtypes::{FLOATS, INTEGERS};
use super::schema::Attribute;
use super::writer::OnnxWriter;

/// The values in which an error that is tiny, but large beside the value, would show: what reaches
/// a logarithm, a root or a divisor other than through a product of tensors.
pub(super) fn magnified_values(graph: &Graph) -> HashSet<Value> {
    fn visit(graph: &Graph, region: &Region, found: &mut HashSet<Value>) {
        for node in region.nodes.iter().rev().map(|&node| &graph[node]) {
            let is_magnified = node.results.iter().any(|result| found.contains(result));
            match node.op {
                Op::Unary(Unary::Log | Unary::Reciprocal | Unary::Sqrt)
                | Op::Binary(Binary::Pow) => found.extend([node.operands[0]]),
                Op::Binary(Binary::Div) if !is_magnified => found.extend([node.operands[1]]),
                Op::Conv { .. } | Op::ConvTranspose { .. } | Op::MatMul | Op::Einsum { .. } => {}
                Op::Measure { .. } => {}
                _ if is_magnified => found.extend(&node.operands),
                _ => {}
            }
            for inner in &node.regions {
                if is_magnified {
                    found.extend(&inner.results);
                }
                visit(graph, inner, found);
            }
        }
    }
    let mut found = HashSet::default();
    visit(graph, &graph.body, &mut found);
    found
}

impl OnnxWriter<'_> {
    /// `Sigmoid` has an absolute error of 1e-7, and gives 0 below -18.
    pub(super) fn exact_sigmoid(&mut self, x: Value) -> Result<String> {
        let (mut name, wide) = self.widened(x, FLOATS)?;
        for op in ["Neg", "Exp"] {
            name = self.op(op, vec![name], Vec::new());
        }
        let one = self.constant(Tensor::scalar(1f32));
        let one = self.cast(one, DType::FLOAT, wide)?;
        let sum = self.op("Add", vec![name, one], Vec::new());
        let result = self.op("Reciprocal", vec![sum], Vec::new());
        self.cast(result, wide, self.graph.dtype(x))
    }

    /// `Max` and `Min` get some large `int64` values wrong.
    pub(super) fn extreme_of_integers(
        &mut self,
        operands: &[Value],
        is_max: bool,
    ) -> Result<String> {
        let ((x, wide), (y, _)) =
            (self.widened(operands[0], INTEGERS)?, self.widened(operands[1], INTEGERS)?);
        let is_less = self.op("Less", vec![x.clone(), y.clone()], Vec::new());
        let inputs = if is_max { vec![is_less, y, x] } else { vec![is_less, x, y] };
        let result = self.op("Where", inputs, Vec::new());
        self.cast(result, wide, self.graph.dtype(operands[0]))
    }

    /// `ReduceSum` adds integers as doubles. The last of the running sums from zero is exact.
    pub(super) fn sum_of_integers(
        &mut self,
        x: Value,
        axes: &[usize],
        keeps_axes: bool,
    ) -> Result<String> {
        let (mut sums, wide) = self.widened(x, INTEGERS)?;
        let axes = Vec::from_iter(axes.iter().map(|&axis| axis as i64));
        for &axis in &axes {
            let inputs = vec![sums, self.integers([1, 0]), String::new(), self.integers([axis])];
            let inputs =
                vec![self.op("Pad", inputs, Vec::new()), self.constant(Tensor::scalar(axis))];
            let mut inputs = vec![self.op("CumSum", inputs, Vec::new())];
            inputs.extend([-1, i64::MAX, axis].map(|number| self.integers([number])));
            sums = self.op("Slice", inputs, Vec::new());
        }
        if !keeps_axes {
            let inputs = vec![sums, self.integers(axes)];
            sums = self.op("Squeeze", inputs, Vec::new());
        }
        self.cast(sums, wide, self.graph.dtype(x))
    }

    /// `ReduceMax` and `ReduceMin` pass over a NaN. A sum of squares is NaN only if an element is.
    pub(super) fn extreme_of_floats(
        &mut self,
        op: &str,
        x: Value,
        axes: &[usize],
        keeps_axes: bool,
    ) -> Result<String> {
        let (name, wide) = self.widened(x, FLOATS)?;
        let inputs = vec![name, self.integers(axes.iter().map(|&axis| axis as i64))];
        let [extreme, squares] = [op, "ReduceSumSquare"]
            .map(|op| self.op(op, inputs.clone(), vec![Attribute::int("keepdims", keeps_axes)]));
        let has_nan = self.op("IsNaN", vec![squares.clone()], Vec::new());
        let result = self.op("Where", vec![has_nan, squares, extreme], Vec::new());
        self.cast(result, wide, self.graph.dtype(x))
    }
}
