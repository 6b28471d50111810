//! Each portable op that the [profile](super::profile) has, as ONNX's.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{
    Binary, Combine, Comparison, Distribution, Node, Op, Unary, Value, Window,
};

use super::schema::{self, Attribute};
use super::writer::OnnxWriter;

/// One ONNX op that takes a portable node's operands in order.
pub(super) struct Twin {
    op: &'static str,
    /// Constants that follow the operands.
    more: Vec<Tensor>,
    attributes: Vec<Attribute>,
}

impl Twin {
    fn of(op: &'static str) -> Self {
        Self { op, more: Vec::new(), attributes: Vec::new() }
    }

    fn with(mut self, attribute: Attribute) -> Self {
        self.attributes.push(attribute);
        self
    }

    fn taking(mut self, integers: impl IntoIterator<Item = i64>) -> Self {
        self.more.push(Tensor::vector(&Vec::from_iter(integers)));
        self
    }

    fn taking_scalar(mut self, integer: usize) -> Self {
        self.more.push(Tensor::scalar(integer as i64));
        self
    }

    fn reducing(op: &'static str, axes: &[usize], keeps_axes: bool) -> Self {
        Self::of(op).taking(wide(axes)).with(Attribute::int("keepdims", keeps_axes))
    }
}

fn wide(axes: &[usize]) -> impl Iterator<Item = i64> {
    axes.iter().map(|&axis| axis as i64)
}

pub(super) fn axis_attribute(axis: usize) -> Attribute {
    Attribute::int("axis", axis as i64)
}

impl OnnxWriter<'_> {
    /// Writes a node, and names its results or the result of what was fused into it.
    pub(super) fn lower(&mut self, node: &Node) -> Result<()> {
        let (graph, operands) = (self.graph, &node.operands[..]);
        let (dtype, result) = (graph.data_dtype(node), node.results[0]);
        let twin = match &node.op {
            &Op::Measure { axis } => return self.measure(node, axis),
            &Op::Sizes { dtype, is_scalar } => return self.sizes(node, dtype, is_scalar),
            Op::Iota => return self.iota(node),
            Op::Quotient | Op::Binary(Binary::Div) if self.may_be_integer_reciprocal(node) => {
                return self.unfused_quotient(node);
            }
            Op::Quotient => Twin::of("Div"),
            &Op::Draw { distribution, number } => {
                let op = match distribution {
                    Distribution::Uniform => "RandomUniformLike",
                    Distribution::Normal => "RandomNormalLike",
                };
                return self.draw(node, op, number);
            }

            &Op::Unary(op) => unary(op, dtype),
            &Op::Binary(op) => binary(op, dtype),
            Op::Compare(Comparison::Equal) => Twin::of("Equal"),
            Op::Compare(Comparison::Less) => Twin::of("Less"),
            Op::Compare(Comparison::LessOrEqual) => Twin::of("LessOrEqual"),
            Op::Select => Twin::of("Where"),
            Op::Clamp => Twin::of("Clip"),
            &Op::Cast(to) => Twin::of("Cast").with(Attribute::int("to", schema::data_type(to)?)),

            Op::Reshape | Op::Transpose { .. } if graph.is_plain_reshape(node) => {
                let sizes = graph.ty(result).partial_dims();
                return self.twin(Twin::of("Reshape").taking(sizes), &operands[..1], &[result]);
            }
            Op::Reshape => Twin::of("Reshape").with(Attribute::int("allowzero", 1)),
            Op::Broadcast => Twin::of("Expand"),
            Op::Transpose { order } => {
                Twin::of("Transpose").with(Attribute::ints("perm", wide(order)))
            }
            Op::Reverse { axes } => {
                let each = |number| vec![number; axes.len()];
                let twin = Twin::of("Slice").taking(each(-1)).taking(each(i64::MIN));
                twin.taking(wide(axes)).taking(each(-1))
            }
            &Op::Concat { axis } => Twin::of("Concat").with(axis_attribute(axis)),
            Op::Slice { axes, steps } => Twin::of("Slice").taking(wide(axes)).taking(steps.clone()),
            Op::Pad => Twin::of("Pad"),

            &Op::Gather { axis } => Twin::of("Gather").with(axis_attribute(axis)),
            &Op::GatherNd { batch_axes } => {
                Twin::of("GatherND").with(Attribute::int("batch_dims", batch_axes as i64))
            }
            Op::ScatterNd(combine) => {
                let reduction = match combine {
                    None => "none",
                    Some(Combine::Sum) => "add",
                    Some(Combine::Product) => "mul",
                    Some(Combine::Max) => "max",
                    Some(Combine::Min) => "min",
                };
                Twin::of("ScatterND").with(Attribute::string("reduction", reduction))
            }
            Op::Lookup => return self.lookup(node),
            Op::NonZero => return self.nonzero(node),
            Op::Unique => return self.unique(node),

            Op::Reduce { combine, axes, keeps_axes } => {
                let op = match combine {
                    Combine::Sum => "ReduceSum",
                    Combine::Product => "ReduceProd",
                    Combine::Max => "ReduceMax",
                    Combine::Min => "ReduceMin",
                };
                Twin::reducing(op, axes, *keeps_axes)
            }
            Op::Mean { axes, keeps_axes } if self.is_global_pool(node, axes, *keeps_axes) => {
                Twin::of("GlobalAveragePool")
            }
            Op::Mean { axes, keeps_axes } => Twin::reducing("ReduceMean", axes, *keeps_axes),
            &Op::ArgExtreme { axis, is_greatest } => {
                let twin = Twin::of(if is_greatest { "ArgMax" } else { "ArgMin" });
                twin.with(axis_attribute(axis)).with(Attribute::int("keepdims", 0))
            }
            &Op::CumulativeSum { axis, is_exclusive, is_reversed } => Twin::of("CumSum")
                .taking_scalar(axis)
                .with(Attribute::int("exclusive", is_exclusive))
                .with(Attribute::int("reverse", is_reversed)),
            Op::TopK => Twin::of("TopK"),
            Op::Softmax { is_log } => Twin::of(if *is_log { "LogSoftmax" } else { "Softmax" }),
            Op::LayerNorm { epsilon } => return self.layer_norm(node, epsilon.get()),

            Op::MatMul => Twin::of("MatMul"),
            Op::Conv { window, groups } => {
                let attributes = self.sliding(node, window).into_iter();
                return self.conv(
                    node,
                    "Conv",
                    attributes.chain([Attribute::int("group", *groups)]).collect(),
                );
            }
            Op::ConvTranspose { window } => {
                return self.conv(node, "ConvTranspose", self.sliding(node, window));
            }
            Op::MaxPool { window } => {
                Twin { attributes: self.sliding(node, window), ..Twin::of("MaxPool") }
            }
            Op::AveragePool { window } => {
                Twin { attributes: self.sliding(node, window), ..Twin::of("AveragePool") }
            }
            &Op::ResizeLinear(sampling) => return self.resize(node, sampling),

            &Op::Fourier { is_inverse } => {
                return self.fourier(node, Attribute::int("inverse", is_inverse));
            }
            Op::RealFourier => return self.fourier(node, Attribute::int("onesided", 1)),
            Op::Suppress { .. } => return self.suppress(node),
            &Op::Recurrent(cell) => return self.recurrent(node, cell),

            Op::If => return self.branch(node),
            Op::While => return self.repeat(node),
            Op::Scan => return self.scan(node),

            Op::Param
            | Op::Constant(_)
            | Op::UnsetList
            | Op::Table
            | Op::Bitcast(_)
            | Op::SetRow
            | Op::Magnitude
            | Op::Segments(_)
            | Op::SpaceToBatch { .. }
            | Op::BatchToSpace { .. } => unreachable!("the profile lacks it"),
        };
        self.twin(twin, operands, &node.results)
    }

    fn twin(&mut self, twin: Twin, operands: &[Value], results: &[Value]) -> Result<()> {
        let mut inputs = self.names(operands)?;
        inputs.extend(twin.more.into_iter().map(|tensor| self.constant(tensor)));
        self.define(twin.op, inputs, twin.attributes, results);
        Ok(())
    }

    fn sliding(&self, node: &Node, window: &Window) -> Vec<Attribute> {
        let mut attributes = vec![
            Attribute::ints("kernel_shape", window.lens.clone()),
            Attribute::ints("strides", window.strides.clone()),
            match window.margins(&self.graph.ty(node.operands[0]).sizes[2..]) {
                Some(margins) => {
                    let side = |side: usize| margins.iter().map(move |pair| pair[side]);
                    Attribute::ints("pads", side(0).chain(side(1)))
                }
                None => Attribute::string("auto_pad", "SAME_UPPER"),
            },
        ];
        if window.is_dilated() {
            attributes.push(Attribute::ints("dilations", window.dilations.clone()));
        }
        attributes
    }

    /// A runtime keeps such a mean in the blocked layout of the convolutions around it.
    fn is_global_pool(&self, node: &Node, axes: &[usize], keeps_axes: bool) -> bool {
        let ty = self.graph.ty(node.operands[0]);
        let is_filled = |&axis: &usize| ty.sizes[axis].known() > Some(0);
        keeps_axes
            && ty.dtype == DType::FLOAT
            && ty.sizes.len() == 4
            && axes == [2, 3]
            && axes.iter().all(is_filled)
    }
}

fn unary(op: Unary, dtype: DType) -> Twin {
    use Unary::*;
    Twin::of(match op {
        Abs => "Abs",
        Acos => "Acos",
        Acosh => "Acosh",
        Asin => "Asin",
        Asinh => "Asinh",
        Atan => "Atan",
        Atanh => "Atanh",
        Ceil => "Ceil",
        Cos => "Cos",
        Cosh => "Cosh",
        Elu => "Elu",
        Erf => "Erf",
        Exp => "Exp",
        Floor => "Floor",
        Gelu => "Gelu",
        GeluTanh => return Twin::of("Gelu").with(Attribute::string("approximate", "tanh")),
        HardSigmoid => return Twin::of("HardSigmoid").with(Attribute::float("alpha", 1.0 / 6.0)),
        HardSwish => "HardSwish",
        IsInf => "IsInf",
        IsNan => "IsNaN",
        LeakyRelu(slope) => {
            return Twin::of("LeakyRelu").with(Attribute::float("alpha", slope.get()));
        }
        Log => "Log",
        Neg => "Neg",
        Not if dtype == DType::BOOL => "Not",
        Not => "BitwiseNot",
        Reciprocal => "Reciprocal",
        Relu => "Relu",
        Round => "Round",
        Selu => "Selu",
        Sigmoid => "Sigmoid",
        Sign => "Sign",
        Sin => "Sin",
        Sinh => "Sinh",
        Sqrt => "Sqrt",
        Tan => "Tan",
        Tanh => "Tanh",
        Erfc | Expm1 | Log1p | Rsqrt | Softplus => unreachable!("the profile lacks it"),
    })
}

fn binary(op: Binary, dtype: DType) -> Twin {
    let logic = |of_flags, of_bits| if dtype == DType::BOOL { of_flags } else { of_bits };
    Twin::of(match op {
        Binary::Add => "Add",
        Binary::Sub => "Sub",
        Binary::Mul => "Mul",
        Binary::Div => "Div",
        Binary::Remainder => return Twin::of("Mod").with(Attribute::int("fmod", 1)),
        Binary::Modulo => "Mod",
        Binary::Pow => "Pow",
        Binary::Max => "Max",
        Binary::Min => "Min",
        Binary::And => logic("And", "BitwiseAnd"),
        Binary::Or => logic("Or", "BitwiseOr"),
        Binary::Xor => logic("Xor", "BitwiseXor"),
        Binary::Atan2 => unreachable!("the profile lacks it"),
    })
}
