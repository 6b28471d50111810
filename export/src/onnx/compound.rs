//! The portable ops that take several of ONNX's, or that own graphs.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{Node, Op, Sampling, Size, Value};

use super::dtypes::{self, NUMBERS};
use super::lower::axis_attribute;
use super::schema::{Attribute, ValueInfo};
use super::writer::OnnxWriter;

impl OnnxWriter<'_> {
    /// An op whose first and last operands hold data, and whose second holds indices or sizes.
    pub(super) fn around_indices(
        &mut self,
        op: &str,
        operands: &[Value],
        attributes: Vec<Attribute>,
    ) -> Result<String> {
        let ((x, wide), (last, _)) =
            (self.widened(operands[0], NUMBERS)?, self.widened(operands[2], NUMBERS)?);
        let inputs = vec![x, self.name(operands[1]), last];
        let result = self.op(op, inputs, attributes);
        self.cast(result, wide, self.graph.dtype(operands[0]))
    }

    pub(super) fn measure(&mut self, x: Value, axis: usize) -> String {
        let x = self.name(x);
        let inputs =
            vec![self.op("Shape", vec![x], Vec::new()), self.constant(Tensor::scalar(axis as i64))];
        self.op("Gather", inputs, Vec::new())
    }

    pub(super) fn sizes(
        &mut self,
        sizes: &[Value],
        dtype: DType,
        is_scalar: bool,
    ) -> Result<String> {
        let mut parts = Vec::from_iter(sizes.iter().map(|&size| self.name(size)));
        if is_scalar {
            return self.cast(parts.remove(0), DType::INT64, dtype);
        }
        let first_axis = self.integers([0]);
        for part in &mut parts {
            *part = self.op("Unsqueeze", vec![part.clone(), first_axis.clone()], Vec::new());
        }
        let joined = self.op("Concat", parts, vec![axis_attribute(0)]);
        self.cast(joined, DType::INT64, dtype)
    }

    /// Whether the node moves no element, and a constant with one -1 can name its result's shape.
    pub(super) fn is_plain_reshape(&self, node: &Node) -> bool {
        let sizes = &self.graph.ty(node.results[0]).sizes;
        (node.op == Op::Reshape || self.graph.is_idle_transpose(node.results[0]))
            && sizes.iter().filter(|size| size.known().is_none()).count() <= 1
            && !sizes.contains(&Size::Known(0))
    }

    pub(super) fn unique(&mut self, x: Value) -> Result<Vec<String>> {
        let (name, wide) = self.widened(x, &[DType::FLOAT, DType::DOUBLE, DType::INT64])?;
        let mut results =
            self.with_results("Unique", vec![name], vec![Attribute::int("sorted", 0)], 4);
        // The second says where each element first appears.
        results.remove(1);
        results[0] = self.cast(results[0].clone(), wide, self.graph.dtype(x))?;
        Ok(results)
    }

    pub(super) fn resize(&mut self, operands: &[Value], sampling: Sampling) -> String {
        let places = match sampling {
            Sampling::FromOrigin => "asymmetric",
            Sampling::AlignedCorners => "align_corners",
            Sampling::HalfPixel => "half_pixel",
        };
        let inputs =
            vec![self.name(operands[0]), String::new(), String::new(), self.name(operands[1])];
        let mode = Attribute::string("mode", "linear");
        self.op(
            "Resize",
            inputs,
            vec![mode, Attribute::string("coordinate_transformation_mode", places)],
        )
    }

    pub(super) fn branch(&mut self, node: &Node) -> Result<Vec<String>> {
        let attributes = vec![
            Attribute::graph("then_branch", self.region(&node.regions[0], None)?),
            Attribute::graph("else_branch", self.region(&node.regions[1], None)?),
        ];
        let condition = self.name(node.operands[0]);
        Ok(self.with_results("If", vec![condition], attributes, node.results.len()))
    }

    /// ONNX's loop also takes a limit, and hands its body the count and the condition.
    pub(super) fn repeat(&mut self, node: &Node) -> Result<Vec<String>> {
        let mut body = self.region(&node.regions[0], None)?;
        for dtype in [DType::BOOL, DType::INT64] {
            body.input
                .insert(0, ValueInfo::new(self.new_name(), dtypes::number(dtype)?, Vec::new()));
        }
        let mut inputs = vec![String::new()];
        inputs.extend(node.operands.iter().map(|&operand| self.name(operand)));
        Ok(self.with_results(
            "Loop",
            inputs,
            vec![Attribute::graph("body", body)],
            node.results.len(),
        ))
    }

    /// ONNX's op takes batches of classes, and names each box by all three.
    pub(super) fn suppress_overlaps(&mut self, operands: &[Value]) -> String {
        let mut inputs = Vec::new();
        for (&operand, added) in operands.iter().zip([1, 2, 1, 1, 1]) {
            let unsqueezed = vec![self.name(operand), self.integers(0..added)];
            inputs.push(self.op("Unsqueeze", unsqueezed, Vec::new()));
        }
        let rows = self.op("NonMaxSuppression", inputs, Vec::new());
        let column = self.constant(Tensor::scalar(2i64));
        self.op("Gather", vec![rows, column], vec![axis_attribute(1)])
    }
}
