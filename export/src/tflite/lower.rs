//! Each portable op that the [profile](super::profile) has, as TensorFlow Lite's.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{Binary, Combine, Comparison, Distribution, Node, Op, Unary};

use super::flat::Field;
use super::model::{Options, Slot};
use super::schema::{self as lite, Builtin};
use super::writer::Writer;

impl Writer<'_, '_> {
    /// Writes a node, and binds its results or the result of what was fused into it.
    pub fn lower(&mut self, node: &Node) -> Result<()> {
        let (graph, operands, result) = (self.graph, &node.operands[..], node.results[0]);
        let axis_option = |axis: usize| vec![("axis", Field::Int(axis as i32))];
        let (builtin, inputs, options) = match &node.op {
            Op::Sizes { .. } => return Ok(()),
            &Op::Measure { axis } => {
                let size = self.slot(operands[0]).and_then(|x| self.measure(x, axis))?;
                self.bind_narrow(result, size);
                return Ok(());
            }
            Op::Quotient => {
                let inputs = [self.narrow(operands[0])?, self.narrow(operands[1])?];
                let quotient = self.op(lite::DIV, &inputs, Vec::new(), DType::INT32, Vec::new());
                self.bind_narrow(result, quotient);
                return Ok(());
            }
            Op::Iota => {
                let [start, step] = [0, 1].map(|number: i32| self.constant(Tensor::scalar(number)));
                let inputs = [start, self.narrow(operands[0])?, step];
                let numbers =
                    self.op(lite::RANGE, &inputs, Vec::new(), DType::INT32, self.dims(result));
                self.bind_narrow(result, numbers);
                return Ok(());
            }
            Op::Draw { distribution, .. } => {
                let builtin = match distribution {
                    Distribution::Uniform => lite::RANDOM_UNIFORM,
                    Distribution::Normal => lite::RANDOM_STANDARD_NORMAL,
                };
                (builtin, vec![self.narrow(operands[0])?], Vec::new())
            }

            &Op::Unary(op) => {
                let (builtin, options) = unary(op);
                if matches!(op, Unary::Exp | Unary::Log) && !graph.follows_product(result) {
                    return self.keeping_nan(node, builtin);
                }
                (builtin, self.slots(operands)?, options)
            }
            &Op::Binary(op) => return self.binary(node, op),
            Op::Compare(Comparison::Equal) => (lite::EQUAL, self.aligned(node, 4)?, Vec::new()),
            Op::Compare(Comparison::Less) => (lite::LESS, self.aligned(node, 4)?, Vec::new()),
            Op::Compare(Comparison::LessOrEqual) => {
                (lite::LESS_EQUAL, self.aligned(node, 4)?, Vec::new())
            }
            Op::Select => (lite::SELECT_V2, self.aligned(node, 5)?, Vec::new()),
            Op::Clamp => (lite::RELU6, self.slots(&operands[..1])?, Vec::new()),
            Op::Cast(DType::INT64) if graph.dtype(operands[0]) == DType::INT32 => {
                let narrow = self.slot(operands[0])?;
                self.bind_narrow(result, narrow);
                return Ok(());
            }
            Op::Cast(_) => (lite::CAST, self.slots(operands)?, Vec::new()),
            Op::Bitcast(_) => (lite::BITCAST, self.slots(operands)?, Vec::new()),

            Op::Reshape | Op::Transpose { .. } if graph.is_plain_reshape(node) => {
                let shape = self.constant(Tensor::vector(&super::to_int32(&self.dims(result))?));
                (lite::RESHAPE, vec![self.slot(operands[0])?, shape], Vec::new())
            }
            Op::Reshape => (
                lite::RESHAPE,
                vec![self.slot(operands[0])?, self.narrow(operands[1])?],
                Vec::new(),
            ),
            Op::Broadcast => {
                let (x, sizes) = (self.slot(operands[0])?, self.narrow(operands[1])?);
                if graph.rank(operands[0]) == 0 {
                    (lite::FILL, vec![sizes, x], Vec::new())
                } else {
                    (lite::BROADCAST_TO, vec![x, sizes], Vec::new())
                }
            }
            Op::Transpose { order } => {
                (lite::TRANSPOSE, vec![self.slot(operands[0])?, self.axes(order)], Vec::new())
            }
            Op::Reverse { axes } => return self.reverse(node, axes),
            &Op::Concat { axis } => (lite::CONCATENATION, self.slots(operands)?, axis_option(axis)),
            Op::Slice { axes, steps } => return self.slice(node, axes, steps),
            Op::Pad => return self.pad(node),

            &Op::Gather { axis } => (
                lite::GATHER,
                vec![self.slot(operands[0])?, self.narrow(operands[1])?],
                axis_option(axis),
            ),
            Op::SetRow => return self.set_row(node),
            Op::Segments(combine) => {
                let builtin = match combine {
                    Combine::Sum => lite::UNSORTED_SEGMENT_SUM,
                    Combine::Product => lite::UNSORTED_SEGMENT_PROD,
                    Combine::Max => lite::UNSORTED_SEGMENT_MAX,
                    Combine::Min => lite::UNSORTED_SEGMENT_MIN,
                };
                (
                    builtin,
                    vec![
                        self.slot(operands[0])?,
                        self.narrow(operands[1])?,
                        self.narrow(operands[2])?,
                    ],
                    Vec::new(),
                )
            }
            Op::NonZero => (lite::WHERE, self.slots(operands)?, Vec::new()),
            Op::Unique => return self.unique(node),

            Op::Reduce { axes, keeps_axes, .. } | Op::Mean { axes, keeps_axes } => {
                let builtin = match node.op {
                    Op::Reduce { combine: Combine::Sum, .. } => lite::SUM,
                    Op::Reduce { combine: Combine::Product, .. } => lite::REDUCE_PROD,
                    Op::Reduce { combine: Combine::Max, .. } => lite::REDUCE_MAX,
                    Op::Reduce { combine: Combine::Min, .. } => lite::REDUCE_MIN,
                    _ => lite::MEAN,
                };
                (
                    builtin,
                    vec![self.slot(operands[0])?, self.axes(axes)],
                    vec![("keep_dims", Field::flag(*keeps_axes))],
                )
            }
            &Op::ArgExtreme { axis, is_greatest } => {
                let builtin = if is_greatest { lite::ARG_MAX } else { lite::ARG_MIN };
                let options = vec![("output_type", Field::Byte(lite::tensor_type(DType::INT64)?))];
                (builtin, vec![self.slot(operands[0])?, self.axes(&[axis])], options)
            }
            &Op::CumulativeSum { axis, is_exclusive, is_reversed } => {
                let options = vec![
                    ("exclusive", Field::flag(is_exclusive)),
                    ("reverse", Field::flag(is_reversed)),
                ];
                (
                    lite::CUMSUM,
                    vec![self.slot(operands[0])?, self.constant(Tensor::scalar(axis as i32))],
                    options,
                )
            }
            Op::TopK => return self.top_k(node),
            Op::Softmax { is_log: true } => (lite::LOG_SOFTMAX, self.slots(operands)?, Vec::new()),
            Op::Softmax { is_log: false } => {
                (lite::SOFTMAX, self.slots(operands)?, vec![("beta", Field::Float(1.0))])
            }

            Op::MatMul => return self.matmul(node),
            Op::Conv { window, groups } => return self.conv(node, window, *groups),
            Op::ConvTranspose { window } => return self.conv_transpose(node, window),
            Op::MaxPool { window } => return self.pool(node, lite::MAX_POOL_2D, window),
            Op::AveragePool { window } => return self.pool(node, lite::AVERAGE_POOL_2D, window),
            &Op::ResizeLinear(sampling) => return self.resize(node, sampling),
            Op::RealFourier => return self.real_fourier(node),
            Op::Magnitude => return self.magnitude(node),

            Op::If => return self.branch(node),
            Op::While => return self.repeat(node),

            Op::Param
            | Op::Constant(_)
            | Op::UnsetList
            | Op::Table
            | Op::SpaceToBatch { .. }
            | Op::BatchToSpace { .. }
            | Op::GatherNd { .. }
            | Op::ScatterNd(_)
            | Op::Lookup
            | Op::LayerNorm { .. }
            | Op::Fourier { .. }
            | Op::Suppress { .. }
            | Op::Recurrent(_)
            | Op::Scan => unreachable!("the profile lacks it"),
        };
        self.define(builtin, &inputs, options, result);
        Ok(())
    }

    fn binary(&mut self, node: &Node, op: Binary) -> Result<()> {
        let (builtin, most_rank) = match op {
            Binary::Add => (lite::ADD, 6),
            Binary::Sub => (lite::SUB, 5),
            Binary::Mul => (lite::MUL, 6),
            Binary::Div => (lite::DIV, 5),
            Binary::Modulo => (lite::FLOOR_MOD, 4),
            Binary::Pow => (lite::POW, 4),
            Binary::Atan2 => (lite::ATAN2, 0),
            Binary::Max => (lite::MAXIMUM, 5),
            Binary::Min => (lite::MINIMUM, 5),
            Binary::And => (lite::LOGICAL_AND, 4),
            Binary::Or => (lite::LOGICAL_OR, 4),
            Binary::Xor => (lite::BITWISE_XOR, 4),
            Binary::Remainder => unreachable!("the profile lacks it"),
        };
        let (inputs, mut result, mut options) =
            (self.aligned(node, most_rank)?, node.results[0], Vec::new());
        if matches!(op, Binary::Add | Binary::Sub | Binary::Mul) {
            self.narrow_arithmetic(builtin, node)?;
            options.push(self.fused_activation(&mut result));
        }
        self.define(builtin, &inputs, options, result);
        Ok(())
    }

    /// The operands of a kernel that broadcasts up to some rank. Past that they are given one shape.
    fn aligned(&mut self, node: &Node, most_rank: usize) -> Result<Vec<Slot>> {
        let (mut slots, result) = (self.slots(&node.operands)?, node.results[0]);
        let is_whole = |operand| self.graph.ty(operand).sizes == self.graph.ty(result).sizes;
        let are_whole = Vec::from_iter(node.operands.iter().copied().map(is_whole));
        if self.graph.rank(result) <= most_rank || !are_whole.contains(&false) {
            return Ok(slots);
        }
        let (dims, mut shape) = (self.dims(result), self.shape_of(slots[0])?);
        if dims.contains(&-1) {
            for &slot in &slots[1..] {
                let (shapes, len) =
                    ([shape, self.shape_of(slot)?], self.info(slot).dims.len() as i64);
                let len = len.max(self.info(shape).dims[0]);
                shape = self.op(lite::BROADCAST_ARGS, &shapes, Vec::new(), DType::INT32, vec![len]);
            }
        } else {
            shape = self.constant(Tensor::vector(&super::to_int32(&dims)?));
        }
        for (slot, _) in slots.iter_mut().zip(are_whole).filter(|(_, is_whole)| !is_whole) {
            *slot = self.op(
                lite::BROADCAST_TO,
                &[*slot, shape],
                Vec::new(),
                self.info(*slot).dtype,
                dims.clone(),
            );
        }
        Ok(slots)
    }
}

fn unary(op: Unary) -> (Builtin, Options) {
    use Unary::*;
    let builtin = match op {
        Abs => lite::ABS,
        Ceil => lite::CEIL,
        Cos => lite::COS,
        Elu => lite::ELU,
        Exp => lite::EXP,
        Floor => lite::FLOOR,
        Gelu | GeluTanh => return (lite::GELU, vec![("approximate", Field::flag(op == GeluTanh))]),
        HardSwish => lite::HARD_SWISH,
        LeakyRelu(slope) => return (lite::LEAKY_RELU, vec![("alpha", Field::Float(slope.get()))]),
        Log => lite::LOG,
        Neg => lite::NEG,
        Not => lite::LOGICAL_NOT,
        Relu => lite::RELU,
        Round => lite::ROUND,

        Sigmoid => lite::LOGISTIC,
        Sin => lite::SIN,
        Sqrt => lite::SQRT,
        Tanh => lite::TANH,
        Acos | Acosh | Asin | Asinh | Atan | Atanh | Cosh | Erf | Erfc | Expm1 | HardSigmoid
        | IsInf | IsNan | Log1p | Reciprocal | Rsqrt | Selu | Sign | Sinh | Softplus | Tan => {
            unreachable!("the profile lacks it")
        }
    };
    (builtin, Vec::new())
}
