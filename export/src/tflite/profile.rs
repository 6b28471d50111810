//! The ops and dtypes for which TensorFlow Lite has a built-in kernel, and gets it right.

use graphfrost_ir::DType;
use graphfrost_portable::{
    Binary, Comparison, Kernels, Layout, Op, Profile, Site, Size, Unary, Window,
};

use crate::kernels::{ALL_IN_LITE, FLAGS, FLOAT32, INTEGERS, NONE, provided};

pub const PROFILE: Profile =
    Profile { runtime: "TensorFlow Lite", layout: Layout::ChannelsLast, has_scans: false, kernels };

// TensorFlow Lite does no arithmetic on doubles.
const NARROW_NUMBERS: Kernels = &[DType::FLOAT, DType::INT32];
const LITE_NUMBERS: Kernels = &[DType::FLOAT, DType::INT32, DType::INT64];
const LITE_NUMBERS_AND_FLAGS: Kernels = &[DType::FLOAT, DType::INT32, DType::INT64, DType::BOOL];

fn kernels(site: &Site) -> Kernels {
    let Site { graph, node, .. } = site;
    let sizes = |operand: usize| &graph.ty(node.operands[operand]).sizes[..];
    let up_to = |rank: usize, kernels| provided(sizes(0).len() <= rank, kernels);
    let pads = |window: &Window| {
        window.is_unpadded() || window.pads_same(Layout::ChannelsLast.spatial(sizes(0)))
    };
    match &node.op {
        Op::Measure { .. } | Op::Reshape => ALL_IN_LITE,
        Op::Sizes { .. } | Op::Iota | Op::Quotient => INTEGERS,
        Op::If | Op::While | Op::NonZero => FLAGS,
        Op::Draw { .. } => FLOAT32,

        &Op::Unary(op) => unary(op, site),
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Modulo) => LITE_NUMBERS,
        Op::Binary(Binary::Max | Binary::Min) => {
            if site.may_lose_nan() {
                LITE_NUMBERS
            } else {
                INTEGERS
            }
        }
        Op::Binary(Binary::Div) => NARROW_NUMBERS,
        Op::Binary(Binary::Pow | Binary::Atan2) => FLOAT32,
        Op::Binary(Binary::And | Binary::Or) => FLAGS,
        Op::Binary(Binary::Xor) => provided(graph.data_dtype(node) != DType::BOOL, &[DType::INT32]),
        Op::Compare(Comparison::Equal) | Op::Select => LITE_NUMBERS_AND_FLAGS,
        Op::Compare(_) => LITE_NUMBERS,
        Op::Clamp => provided(graph.activation(node).is_some() && site.may_lose_nan(), FLOAT32),
        Op::Cast(to) | Op::Bitcast(to) => provided(ALL_IN_LITE.contains(to), ALL_IN_LITE),

        Op::Concat { .. } | Op::Gather { .. } | Op::SetRow => LITE_NUMBERS_AND_FLAGS,
        Op::Broadcast | Op::Transpose { .. } | Op::Reverse { .. } => {
            provided(graph.rank(node.results[0]) <= 8, LITE_NUMBERS_AND_FLAGS)
        }
        Op::Slice { .. } => up_to(5, LITE_NUMBERS_AND_FLAGS),
        Op::Pad => up_to(5, LITE_NUMBERS),
        Op::Segments(_) | Op::ArgExtreme { .. } => NARROW_NUMBERS,
        Op::Unique | Op::Reduce { .. } | Op::CumulativeSum { .. } | Op::TopK => LITE_NUMBERS,
        Op::Mean { .. } | Op::Softmax { .. } | Op::ResizeLinear(_) => FLOAT32,

        Op::MatMul => provided(sizes(1).len() <= 5, up_to(5, FLOAT32)),
        Op::Conv { window, groups } => {
            provided(pads(window) && (*groups == 1 || window.lens.len() == 2), FLOAT32)
        }
        Op::ConvTranspose { window } => provided(
            !window.is_dilated() && super::windows::transposed_padding(window).is_some(),
            FLOAT32,
        ),
        Op::MaxPool { window } | Op::AveragePool { window } => {
            provided(pads(window) && window.lens.len() == 2, FLOAT32)
        }
        Op::RealFourier => provided(
            matches!(sizes(0)[1], Size::Known(len @ 2..) if len.count_ones() == 1),
            FLOAT32,
        ),

        // Only the transform itself makes complex numbers, and no subgraph is passed any.
        Op::Magnitude => {
            let source = graph.producer(node.operands[0]);
            let is_in_body = graph.body.nodes.iter().any(|&id| graph[id].results == node.results);
            provided(source.op == Op::RealFourier && is_in_body, FLOAT32)
        }

        Op::Param | Op::Constant(_) | Op::UnsetList | Op::Table | Op::Scan | Op::Recurrent(_) => {
            NONE
        }
        Op::Binary(Binary::Remainder) | Op::SpaceToBatch { .. } | Op::BatchToSpace { .. } => NONE,
        Op::GatherNd { .. } | Op::ScatterNd(_) | Op::Lookup | Op::LayerNorm { .. } => NONE,
        Op::Fourier { .. } | Op::Suppress { .. } => NONE,
    }
}

fn unary(op: Unary, site: &Site) -> Kernels {
    use Unary::*;
    match op {
        Neg => LITE_NUMBERS,
        Not => FLAGS,
        Abs | Ceil | Cos | Exp | Floor | Log | Round | Sigmoid | Sin | Sqrt | Tanh => FLOAT32,
        Elu | GeluTanh | HardSwish | LeakyRelu(_) => FLOAT32,
        Gelu => provided(!site.is_magnified, FLOAT32),
        // XNNPACK gives NaN at zero.
        Rsqrt => NONE,
        Relu => provided(site.may_lose_nan(), FLOAT32),
        Acos | Acosh | Asin | Asinh | Atan | Atanh | Cosh | Erf | Erfc | Expm1 | HardSigmoid => {
            NONE
        }
        IsInf | IsNan | Log1p | Reciprocal | Selu | Sign | Sinh | Softplus | Tan => NONE,
    }
}
