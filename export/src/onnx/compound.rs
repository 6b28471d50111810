//! The portable ops that take several of ONNX's, or other operands.

use graphfrost_base::{Result, err};
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{Binary, Cell, Node, Op, Sampling, Value};

use super::lower::axis_attribute;
use super::schema::{self, Attribute};
use super::writer::OnnxWriter;

impl OnnxWriter<'_> {
    fn unsqueezed(&mut self, name: String, axis: i64) -> String {
        let axes = self.integers([axis]);
        self.op("Unsqueeze", vec![name, axes], Vec::new())
    }

    /// `value` with a first axis of length 1.
    fn as_batch(&mut self, value: Value) -> Result<String> {
        let dims = self.graph.tensor(value).map(|tensor| [&[1], tensor.dims()].concat());
        match dims {
            Some(dims) => self.weight(value, &dims),
            None => self.name(value).map(|name| self.unsqueezed(name, 0)),
        }
    }

    pub(super) fn measure(&mut self, node: &Node, axis: usize) -> Result<()> {
        let x = self.names(&node.operands)?;
        let inputs =
            vec![self.op("Shape", x, Vec::new()), self.constant(Tensor::scalar(axis as i64))];
        self.define("Gather", inputs, Vec::new(), &node.results);
        Ok(())
    }

    pub(super) fn sizes(&mut self, node: &Node, dtype: DType, is_scalar: bool) -> Result<()> {
        let mut joined = if is_scalar {
            self.name(node.operands[0])?
        } else {
            let parts =
                node.operands.iter().map(|&size| self.as_batch(size)).collect::<Result<_>>()?;
            self.op("Concat", parts, vec![axis_attribute(0)])
        };
        if dtype != DType::INT64 {
            joined = self.op(
                "Cast",
                vec![joined],
                vec![Attribute::int("to", schema::data_type(dtype)?)],
            );
        }
        self.bind(node.results[0], joined);
        Ok(())
    }

    pub(super) fn iota(&mut self, node: &Node) -> Result<()> {
        let [start, step] = [0i64, 1].map(|number| self.constant(Tensor::scalar(number)));
        let inputs = vec![start, self.name(node.operands[0])?, step];
        self.define("Range", inputs, Vec::new(), &node.results);
        Ok(())
    }

    /// Whether the dividend is an integer that a runtime may fold to a constant 1.
    pub(super) fn may_be_integer_reciprocal(&self, node: &Node) -> bool {
        let (graph, dividend) = (self.graph, node.operands[0]);
        let is_single = graph.ty(dividend).sizes.iter().all(|size| size.known() == Some(1));
        let is_size = node.op == Op::Quotient && graph.tensor(dividend).is_none();
        graph.dtype(dividend).is_integer()
            && is_single
            && !is_size
            && graph.number_in(dividend).is_none_or(|it| it == 1.0)
    }

    /// ONNX Runtime takes `(1 / x) · y` for `y / x`, even of integers. Two negations hide the pattern.
    pub(super) fn unfused_quotient(&mut self, node: &Node) -> Result<()> {
        let operands = self.names(&node.operands)?;
        let quotient = self.op("Div", operands, Vec::new());
        let opposite = self.op("Neg", vec![quotient], Vec::new());
        self.define("Neg", vec![opposite], Vec::new(), &node.results);
        Ok(())
    }

    /// Without seeds of their own, the draws of two branches may be the same numbers.
    pub(super) fn draw(&mut self, node: &Node, op: &str, number: usize) -> Result<()> {
        let (sizes, dtype) = (self.names(&node.operands)?, self.graph.dtype(node.results[0]));
        let like = self.op("ConstantOfShape", sizes, Vec::new());
        let attributes = vec![
            Attribute::int("dtype", schema::data_type(dtype)?),
            Attribute::float("seed", (number + 1) as f32),
        ];
        self.define(op, vec![like], attributes, &node.results);
        Ok(())
    }

    pub(super) fn lookup(&mut self, node: &Node) -> Result<()> {
        let x = self.name(node.operands[0])?;
        let keys = self.graph.tensor(node.operands[1]).expect("the keys are constant");
        let attributes = vec![
            match keys.dtype() {
                DType::STRING => Attribute::strings("keys_strings", text_of(keys)?),
                _ => Attribute::ints("keys_int64s", keys.integers()?),
            },
            Attribute::ints("values_int64s", 0..keys.len() as i64),
            Attribute::int("default_int64", keys.len() as i64),
        ];
        self.define(schema::LABEL_ENCODER, vec![x], attributes, &node.results);
        Ok(())
    }

    pub(super) fn nonzero(&mut self, node: &Node) -> Result<()> {
        let flags = self.names(&node.operands)?;
        let columns = self.op("NonZero", flags, Vec::new());
        self.define(
            "Transpose",
            vec![columns],
            vec![Attribute::ints("perm", [1, 0])],
            &node.results,
        );
        Ok(())
    }

    pub(super) fn unique(&mut self, node: &Node) -> Result<()> {
        let x = self.names(&node.operands)?;
        let mut results = self.with_results("Unique", x, vec![Attribute::int("sorted", 0)], 4);
        // ONNX's second result, the place where each element first appears, has no counterpart.
        results.remove(1);
        for (&result, name) in node.results.iter().zip(results) {
            self.bind(result, name);
        }
        Ok(())
    }

    /// The constant with which `result` is combined channel by channel, if the op can take that in.
    /// `result` then becomes the combination.
    fn fused(&mut self, result: &mut Value, op: Binary, axis: usize) -> Result<Option<String>> {
        let Some((constant, combined)) = self.uses.by_channel(*result, op, axis) else {
            return Ok(None);
        };
        self.skip(*result);
        *result = combined;
        let len = self.graph.tensor(constant).map_or(0, Tensor::len);
        self.weight(constant, &[len as i64]).map(Some)
    }

    pub(super) fn conv(&mut self, node: &Node, op: &str, attributes: Vec<Attribute>) -> Result<()> {
        let (mut inputs, mut result) = (self.names(&node.operands[..2])?, node.results[0]);
        inputs.extend(self.fused(&mut result, Binary::Add, 1)?);
        self.define(op, inputs, attributes, &[result]);
        Ok(())
    }

    pub(super) fn layer_norm(&mut self, node: &Node, epsilon: f32) -> Result<()> {
        let (mut inputs, mut result) = (self.names(&node.operands)?, node.results[0]);
        let last = self.graph.rank(result) - 1;
        let len = self.graph.ty(result).sizes[last].known().expect("the op requires it");
        inputs.push(match self.fused(&mut result, Binary::Mul, last)? {
            Some(scale) => scale,
            None => self.constant(Tensor::splat(DType::FLOAT, &[len], 1f32.to_le_bytes())?),
        });
        inputs.extend(self.fused(&mut result, Binary::Add, last)?);
        self.define(
            "LayerNormalization",
            inputs,
            vec![Attribute::float("epsilon", epsilon)],
            &[result],
        );
        Ok(())
    }

    pub(super) fn resize(&mut self, node: &Node, sampling: Sampling) -> Result<()> {
        let places = match sampling {
            Sampling::FromOrigin => "asymmetric",
            Sampling::AlignedCorners => "align_corners",
            Sampling::HalfPixel => "half_pixel",
        };
        let inputs = vec![
            self.name(node.operands[0])?,
            String::new(),
            String::new(),
            self.name(node.operands[1])?,
        ];
        let attributes = vec![
            Attribute::string("mode", "linear"),
            Attribute::string("coordinate_transformation_mode", places),
        ];
        self.define("Resize", inputs, attributes, &node.results);
        Ok(())
    }

    /// A real signal has one part for each number.
    pub(super) fn fourier(&mut self, node: &Node, mode: Attribute) -> Result<()> {
        let mut signals = self.name(node.operands[0])?;
        if self.graph.rank(node.operands[0]) == 2 {
            signals = self.unsqueezed(signals, 2);
        }
        let inputs = vec![signals, String::new(), self.constant(Tensor::scalar(1i64))];
        self.define("DFT", inputs, vec![mode], &node.results);
        Ok(())
    }

    /// ONNX's op gives the index of each score that it keeps.
    pub(super) fn suppress(&mut self, node: &Node) -> Result<()> {
        let mut inputs = self.names(&node.operands[..2])?;
        let scores = inputs[1].clone();
        for &limit in &node.operands[2..] {
            inputs.push(self.as_batch(limit)?);
        }
        let places = self.op("NonMaxSuppression", inputs, Vec::new());
        let kept = self.op("GatherND", vec![scores.clone(), places.clone()], Vec::new());
        let inputs = vec![
            self.constant(Tensor::scalar(f32::NEG_INFINITY)),
            self.op("Shape", vec![scores], Vec::new()),
        ];
        let dropped = self.op("Expand", inputs, Vec::new());
        self.define("ScatterND", vec![dropped, places, kept], Vec::new(), &node.results);
        Ok(())
    }

    /// ONNX's weights and states have an axis for the direction.
    pub(super) fn recurrent(&mut self, node: &Node, cell: Cell) -> Result<()> {
        let mut inputs = Vec::new();
        for (index, &operand) in node.operands.iter().enumerate() {
            inputs.push(if index == 0 || index == 4 {
                self.name(operand)?
            } else {
                self.as_batch(operand)?
            });
        }
        let units = self.graph.ty(node.results[0]).sizes[2].known().expect("the op requires it");
        let mut attributes = vec![Attribute::int("hidden_size", units)];
        let (op, count) = match cell {
            Cell::Lstm => ("LSTM", 3),
            Cell::Gru { resets_after } => {
                attributes.push(Attribute::int("linear_before_reset", resets_after));
                ("GRU", 1)
            }
        };
        let outputs = self.with_results(op, inputs, attributes, count);
        for (&result, (output, axis)) in node.results.iter().zip([(0, 1), (2, 0)]) {
            let inputs = vec![outputs[output].clone(), self.integers([axis])];
            self.define("Squeeze", inputs, Vec::new(), &[result]);
        }
        Ok(())
    }
}

/// ONNX's strings are UTF-8.
pub(super) fn text_of(tensor: &Tensor) -> Result<Vec<String>> {
    let text = tensor.strings()?.into_owned().into_iter().map(String::from_utf8);
    text.collect::<Result<_, _>>()
        .map_err(|_| err!(Unsupported, "a string of the model is not UTF-8, as ONNX's must be"))
}
