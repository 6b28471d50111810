//! The ops and dtypes for which ONNX Runtime has a kernel, and gets it right.

use graphfrost_ir::DType;
use graphfrost_portable::{
    Binary, Combine, Comparison, Kernels, Layout, Op, Profile, Site, Unary, Window,
};

use crate::kernels::{
    ALL, ALL_BUT_STRINGS, BITS, FLAGS, FLOAT32, FLOATS, INTEGERS, NONE, NUMBERS, provided,
};

pub const PROFILE: Profile =
    Profile { runtime: "ONNX Runtime", layout: Layout::ChannelsFirst, has_scans: true, kernels };

const NUMBERS_AND_STRINGS: Kernels =
    &[DType::FLOAT, DType::DOUBLE, DType::INT32, DType::INT64, DType::STRING];

fn kernels(site: &Site) -> Kernels {
    let Site { graph, node, .. } = site;
    let sizes = |operand: usize| &graph.ty(node.operands[operand]).sizes[..];
    // `auto_pad` knows no dilation, and may make negative margins for a window shorter than its stride.
    let pads = |window: &Window| {
        let is_dense = window.lens.iter().zip(&window.strides).all(|(len, stride)| len >= stride);
        window.margins(Layout::ChannelsLast.spatial(sizes(0))).is_some()
            || is_dense && !window.is_dilated()
    };
    // A pool's margins must be shorter than its window.
    let pools = |window: &Window| {
        let margins = window.margins(Layout::ChannelsLast.spatial(sizes(0))).unwrap_or_default();
        pads(window)
            && margins.iter().zip(&window.lens).all(|(pair, len)| pair.iter().all(|it| it < len))
    };
    match &node.op {
        Op::Param | Op::Constant(_) | Op::UnsetList | Op::Table => NONE,
        Op::Measure { .. } | Op::Reshape | Op::Transpose { .. } | Op::Reverse { .. } => ALL,
        Op::Concat { .. } | Op::Slice { .. } | Op::GatherNd { .. } => ALL,
        // `Gather` copies only the first string of each row that it picks.
        &Op::Gather { axis } => {
            if axis + 1 == sizes(0).len() {
                ALL
            } else {
                ALL_BUT_STRINGS
            }
        }
        Op::Broadcast => provided(graph.dtype(node.operands[0]) != DType::BFLOAT16, ALL),
        Op::Sizes { .. } | Op::Iota | Op::Quotient | Op::Scan => INTEGERS,
        Op::If | Op::While | Op::NonZero => FLAGS,
        Op::Draw { .. } => FLOATS,

        &Op::Unary(op) => unary(op, site),
        // These get some large `int64` values wrong.
        Op::Binary(Binary::Max | Binary::Min | Binary::Pow) => FLOATS,
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div) => NUMBERS,
        // `Mod` takes integers with `fmod` by way of floats, and takes no floats without it.
        Op::Binary(Binary::Remainder) => FLOATS,
        Op::Binary(Binary::Modulo) => INTEGERS,
        Op::Binary(Binary::And | Binary::Or | Binary::Xor) => BITS,
        Op::Compare(Comparison::Equal) | Op::Select => NUMBERS_AND_STRINGS,
        Op::ScatterNd(None) => NUMBERS_AND_STRINGS,
        Op::Compare(_) | Op::Clamp | Op::Pad | Op::ScatterNd(_) => NUMBERS,
        Op::Cast(to) => provided(ALL_BUT_STRINGS.contains(to), ALL_BUT_STRINGS),

        Op::Lookup => &[DType::INT64, DType::STRING],
        Op::Unique => &[DType::FLOAT, DType::DOUBLE, DType::INT64, DType::STRING],
        // Integers are added and multiplied as doubles.
        Op::Reduce { combine: Combine::Sum | Combine::Product, .. } => FLOATS,
        Op::Reduce { .. } | Op::ArgExtreme { .. } | Op::CumulativeSum { .. } => NUMBERS,
        Op::TopK | Op::MatMul => NUMBERS,
        Op::Mean { .. } | Op::Softmax { .. } | Op::Fourier { .. } | Op::RealFourier => FLOATS,
        // Between two windows it would need their channels last.
        Op::LayerNorm { .. } => provided(!site.feeds_window, FLOAT32),

        Op::Conv { window, .. } => provided(pads(window), FLOAT32),
        Op::MaxPool { window } => provided(pools(window), FLOATS),
        Op::AveragePool { window } => provided(pools(window), FLOAT32),
        Op::ConvTranspose { .. } | Op::ResizeLinear(_) | Op::Recurrent(_) => FLOAT32,
        Op::Suppress { softness } => provided(softness.get() <= 0.0, FLOAT32),

        Op::Binary(Binary::Atan2) | Op::Bitcast(_) | Op::SetRow | Op::Segments(_) => NONE,
        Op::SpaceToBatch { .. } | Op::BatchToSpace { .. } | Op::Magnitude => NONE,
    }
}

fn unary(op: Unary, site: &Site) -> Kernels {
    use Unary::*;
    match op {
        Abs | Neg | Sign => NUMBERS,
        Not => BITS,
        Ceil | Exp | Floor | IsInf | IsNan | Log | Reciprocal | Relu | Round | Sin | Sqrt
        | Tanh => FLOATS,
        Acos | Acosh | Asin | Asinh | Atan | Atanh | Cos | Cosh | Erf | Sinh | Tan => FLOAT32,
        HardSigmoid | HardSwish | LeakyRelu(_) | GeluTanh => FLOAT32,
        // Their error is 1e-7 whatever the result, so their tails are lost.
        Elu | Gelu | Selu => provided(!site.is_magnified, FLOAT32),
        Sigmoid => provided(!site.is_magnified, FLOATS),
        Erfc | Expm1 | Log1p | Rsqrt | Softplus => NONE,
    }
}
