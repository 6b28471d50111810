//! Each portable op as ONNX's.

use std::ops::Range;

use graphfrost_base::{Result, err};
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{Binary, Combine, Comparison, Node, Op, Padding, Unary, Window};

use super::dtypes::{self, ALL, FLAGS, FLOAT32, FLOATS, INTEGERS, Kernels, NUMBERS};
use super::schema::Attribute;
use super::writer::OnnxWriter;

/// One ONNX op that takes a portable node's operands in order.
struct Twin {
    op: &'static str,
    kernels: Kernels,
    /// The operands that hold data. They have one dtype, and may be widened.
    data: Range<usize>,
    /// Constants that follow the operands.
    more: Vec<Tensor>,
    attributes: Vec<Attribute>,
}

impl Twin {
    /// An op whose operands all hold data.
    fn of(op: &'static str, kernels: Kernels) -> Self {
        Self { op, kernels, data: 0..usize::MAX, more: Vec::new(), attributes: Vec::new() }
    }

    fn on_first(op: &'static str, kernels: Kernels) -> Self {
        Self { data: 0..1, ..Self::of(op, kernels) }
    }

    fn with(mut self, attribute: Attribute) -> Self {
        self.attributes.push(attribute);
        self
    }

    fn taking(mut self, integers: impl IntoIterator<Item = i64>) -> Self {
        self.more.push(Tensor::vector(&Vec::from_iter(integers)));
        self
    }

    fn sliding(self, window: &Window) -> Self {
        let twin = self
            .with(Attribute::ints("kernel_shape", window.lens.clone()))
            .with(Attribute::ints("strides", window.strides.clone()));
        twin.with(match &window.padding {
            Padding::Same => Attribute::string("auto_pad", "SAME_UPPER"),
            Padding::Fixed(margins) => {
                let side = |side: usize| margins.iter().map(move |pair| pair[side]);
                Attribute::ints("pads", side(0).chain(side(1)))
            }
        })
    }
}

fn wide(axes: &[usize]) -> impl Iterator<Item = i64> {
    axes.iter().map(|&axis| axis as i64)
}

pub(super) fn axis_attribute(axis: usize) -> Attribute {
    Attribute::int("axis", axis as i64)
}

impl OnnxWriter<'_> {
    /// The names of the node's results.
    pub(super) fn lower(&mut self, node: &Node) -> Result<Vec<String>> {
        let (graph, operands) = (self.graph, &node.operands[..]);
        let (dtype, result) = (graph.dtype(operands[0]), node.results[0]);
        let twin = match &node.op {
            Op::Param | Op::Constant(_) => unreachable!("no region lists these"),
            &Op::Measure { axis } => return Ok(vec![self.measure(operands[0], axis)]),
            &Op::Sizes { dtype, is_scalar } => {
                return Ok(vec![self.sizes(operands, dtype, is_scalar)?]);
            }
            Op::UnsetList => return Err(err!(Unsupported, "a list that is never filled")),
            Op::Iota => {
                let [start, step] = [0i64, 1].map(|number| self.constant(Tensor::scalar(number)));
                let inputs = vec![start, self.name(operands[0]), step];
                return Ok(vec![self.op("Range", inputs, Vec::new())]);
            }
            Op::Unary(Unary::Sigmoid) if self.magnified.contains(&result) => {
                return Ok(vec![self.exact_sigmoid(operands[0])?]);
            }
            &Op::Unary(op) => unary(op, dtype),
            &Op::Binary(op @ (Binary::Max | Binary::Min)) if dtype.is_integer() => {
                return Ok(vec![self.extreme_of_integers(operands, op == Binary::Max)?]);
            }
            &Op::Binary(op) => binary(op, dtype),
            Op::Compare(Comparison::Equal) => Twin::of("Equal", NUMBERS),
            Op::Compare(Comparison::Less) => Twin::of("Less", NUMBERS),
            Op::Compare(Comparison::LessOrEqual) => Twin::of("LessOrEqual", NUMBERS),
            Op::Select => Twin { data: 1..3, ..Twin::of("Where", NUMBERS) },
            Op::Clamp => Twin::of("Clip", NUMBERS),
            &Op::Cast(to) => {
                let name = self.name(operands[0]);
                return Ok(vec![self.cast(name, dtype, to)?]);
            }

            Op::Reshape | Op::Transpose { .. } if self.is_plain_reshape(node) => {
                let sizes = graph.ty(result).sizes.iter().map(|size| size.known().unwrap_or(-1));
                let inputs = vec![self.name(operands[0]), self.integers(sizes)];
                return Ok(vec![self.op("Reshape", inputs, Vec::new())]);
            }
            Op::Reshape => Twin::on_first("Reshape", ALL).with(Attribute::int("allowzero", 1)),
            Op::Broadcast => Twin::on_first("Expand", ALL),
            Op::Transpose { order } => {
                Twin::of("Transpose", ALL).with(Attribute::ints("perm", wide(order)))
            }
            Op::Reverse { axes } => {
                let each = |number| vec![number; axes.len()];
                let twin = Twin::of("Slice", ALL).taking(each(-1)).taking(each(i64::MIN));
                twin.taking(wide(axes)).taking(each(-1))
            }
            &Op::Concat { axis } => Twin::of("Concat", ALL).with(axis_attribute(axis)),
            Op::Slice { axes, steps } => {
                Twin::on_first("Slice", ALL).taking(wide(axes)).taking(steps.clone())
            }
            Op::Pad => return Ok(vec![self.around_indices("Pad", operands, Vec::new())?]),

            &Op::Gather { axis } => Twin::on_first("Gather", ALL).with(axis_attribute(axis)),
            &Op::GatherNd { batch_axes } => Twin::on_first("GatherND", ALL)
                .with(Attribute::int("batch_dims", batch_axes as i64)),
            Op::ScatterNd(combine) => {
                let reduction = match combine {
                    None => "none",
                    Some(Combine::Sum) => "add",
                    Some(Combine::Product) => "mul",
                    Some(Combine::Max) => "max",
                    Some(Combine::Min) => "min",
                };
                let attributes = vec![Attribute::string("reduction", reduction)];
                return Ok(vec![self.around_indices("ScatterND", operands, attributes)?]);
            }
            Op::NonZero => {
                let columns = self.twin(node, Twin::of("NonZero", FLAGS))?;
                return Ok(vec![self.op(
                    "Transpose",
                    columns,
                    vec![Attribute::ints("perm", [1, 0])],
                )]);
            }
            Op::Unique => return self.unique(operands[0]),

            Op::Reduce { combine: Combine::Sum, axes, keeps_axes } if dtype.is_integer() => {
                return Ok(vec![self.sum_of_integers(operands[0], axes, *keeps_axes)?]);
            }
            Op::Reduce { combine, axes, keeps_axes } => {
                let op = match combine {
                    Combine::Sum => "ReduceSum",
                    Combine::Product => "ReduceProd",
                    Combine::Max => "ReduceMax",
                    Combine::Min => "ReduceMin",
                };
                if dtype.is_float() && matches!(combine, Combine::Max | Combine::Min) {
                    return Ok(vec![self.extreme_of_floats(op, operands[0], axes, *keeps_axes)?]);
                }
                Twin::of(op, NUMBERS)
                    .taking(wide(axes))
                    .with(Attribute::int("keepdims", *keeps_axes))
            }
            Op::Mean { axes, keeps_axes } => Twin::of("ReduceMean", FLOATS)
                .taking(wide(axes))
                .with(Attribute::int("keepdims", *keeps_axes)),
            &Op::ArgExtreme { axis, is_greatest } => {
                let twin = Twin::of(if is_greatest { "ArgMax" } else { "ArgMin" }, NUMBERS);
                twin.with(axis_attribute(axis)).with(Attribute::int("keepdims", 0))
            }
            &Op::CumulativeSum { axis, is_exclusive, is_reversed } => {
                Twin { more: vec![Tensor::scalar(axis as i64)], ..Twin::of("CumSum", NUMBERS) }
                    .with(Attribute::int("exclusive", is_exclusive))
                    .with(Attribute::int("reverse", is_reversed))
            }
            Op::TopK => Twin::on_first("TopK", NUMBERS),
            Op::Softmax { is_log } => {
                Twin::of(if *is_log { "LogSoftmax" } else { "Softmax" }, FLOATS)
            }

            Op::MatMul => Twin::of("MatMul", NUMBERS),
            Op::Einsum { equation } => {
                Twin::of("Einsum", NUMBERS).with(Attribute::string("equation", equation))
            }
            Op::Conv { window, groups } => Twin::of("Conv", FLOAT32)
                .sliding(window)
                .with(Attribute::ints("dilations", window.dilations.clone()))
                .with(Attribute::int("group", *groups)),
            Op::ConvTranspose { window } => Twin::of("ConvTranspose", FLOAT32)
                .sliding(window)
                .with(Attribute::ints("dilations", window.dilations.clone())),
            Op::MaxPool { window } => Twin::of("MaxPool", FLOATS).sliding(window),
            Op::AveragePool { window } => Twin::of("AveragePool", FLOAT32).sliding(window),
            &Op::ResizeLinear(sampling) => return Ok(vec![self.resize(operands, sampling)]),

            &Op::Fourier { axis, is_inverse } => Twin::of("DFT", FLOATS)
                .with(axis_attribute(axis))
                .with(Attribute::int("inverse", is_inverse)),
            Op::SuppressOverlaps => return Ok(vec![self.suppress_overlaps(operands)]),

            Op::If => return self.branch(node),
            Op::While => return self.repeat(node),
        };
        self.twin(node, twin)
    }

    fn twin(&mut self, node: &Node, twin: Twin) -> Result<Vec<String>> {
        let dtype = self.graph.dtype(node.operands[twin.data.start]);
        let name_op =
            |error: graphfrost_base::Error| err!(Unsupported, "{}: {}", twin.op, error.message());
        let (wide, mut inputs) =
            (dtypes::computed_as(dtype, twin.kernels).map_err(name_op)?, Vec::new());
        for (index, &operand) in node.operands.iter().enumerate() {
            let name = self.name(operand);
            inputs.push(if twin.data.contains(&index) {
                self.cast(name, dtype, wide)?
            } else {
                name
            });
        }
        inputs.extend(twin.more.into_iter().map(|tensor| self.constant(tensor)));
        let mut results = self.with_results(twin.op, inputs, twin.attributes, node.results.len());
        // A test of flags gives flags, whatever it is computed on.
        if self.graph.dtype(node.results[0]) == dtype && !matches!(node.op, Op::Compare(_)) {
            results[0] = self.cast(results[0].clone(), wide, dtype)?;
        }
        Ok(results)
    }
}

fn unary(op: Unary, dtype: DType) -> Twin {
    let (name, kernels) = match op {
        Unary::Abs => ("Abs", NUMBERS),
        Unary::Acos => ("Acos", FLOAT32),
        Unary::Acosh => ("Acosh", FLOAT32),
        Unary::Asin => ("Asin", FLOAT32),
        Unary::Asinh => ("Asinh", FLOAT32),
        Unary::Atan => ("Atan", FLOAT32),
        Unary::Atanh => ("Atanh", FLOAT32),
        Unary::Ceil => ("Ceil", FLOATS),
        Unary::Cos => ("Cos", FLOAT32),
        Unary::Cosh => ("Cosh", FLOAT32),
        Unary::Elu => ("Elu", FLOAT32),
        Unary::Erf => ("Erf", FLOAT32),
        Unary::Exp => ("Exp", FLOATS),
        Unary::Floor => ("Floor", FLOATS),
        Unary::IsInf => ("IsInf", FLOATS),
        Unary::IsNan => ("IsNaN", FLOATS),
        Unary::LeakyRelu(slope) => {
            return Twin::of("LeakyRelu", FLOAT32).with(Attribute::float("alpha", slope.get()));
        }
        Unary::Log => ("Log", FLOATS),
        Unary::Neg => ("Neg", NUMBERS),
        Unary::Not if dtype == DType::BOOL => ("Not", FLAGS),
        Unary::Not => ("BitwiseNot", INTEGERS),
        Unary::Reciprocal => ("Reciprocal", FLOATS),
        Unary::Relu => ("Relu", FLOATS),
        Unary::Round => ("Round", FLOATS),
        Unary::Selu => ("Selu", FLOAT32),
        Unary::Sigmoid => ("Sigmoid", FLOATS),
        Unary::Sign => ("Sign", NUMBERS),
        Unary::Sin => ("Sin", FLOATS),
        Unary::Sinh => ("Sinh", FLOAT32),
        Unary::Sqrt => ("Sqrt", FLOATS),
        Unary::Tan => ("Tan", FLOAT32),
        Unary::Tanh => ("Tanh", FLOATS),
    };
    Twin::of(name, kernels)
}

fn binary(op: Binary, dtype: DType) -> Twin {
    let logic = |of_flags, of_bits| {
        if dtype == DType::BOOL { Twin::of(of_flags, FLAGS) } else { Twin::of(of_bits, INTEGERS) }
    };
    match op {
        Binary::Add => Twin::of("Add", NUMBERS),
        Binary::Sub => Twin::of("Sub", NUMBERS),
        Binary::Mul => Twin::of("Mul", NUMBERS),
        Binary::Div => Twin::of("Div", NUMBERS),
        Binary::Remainder => Twin::of("Mod", FLOATS).with(Attribute::int("fmod", 1)),
        Binary::Pow => Twin::of("Pow", FLOATS),
        Binary::Max => Twin::of("Max", FLOATS),
        Binary::Min => Twin::of("Min", FLOATS),
        Binary::And => logic("And", "BitwiseAnd"),
        Binary::Or => logic("Or", "BitwiseOr"),
        Binary::Xor => logic("Xor", "BitwiseXor"),
    }
}
