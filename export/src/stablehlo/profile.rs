//! The ops that plain StableHLO has.

use graphfrost_ir::DType;
use graphfrost_portable::{Binary, Kernels, Layout, Op, Profile, Site, Unary};

use crate::kernels::{ALL_BUT_STRINGS, BITS, FLAGS, FLOATS, INTEGERS, NONE, NUMBERS, provided};

pub const PROFILE: Profile =
    Profile { runtime: "StableHLO", layout: Layout::ChannelsLast, has_scans: false, kernels };

const NUMBERS_AND_FLAGS: Kernels =
    &[DType::FLOAT, DType::DOUBLE, DType::INT32, DType::INT64, DType::BOOL];

fn kernels(site: &Site) -> Kernels {
    match &site.node.op {
        // What has a size that is not known is refused by name, once the graph fits.
        Op::Measure { .. } | Op::Unique => ALL_BUT_STRINGS,
        Op::If | Op::While | Op::NonZero => FLAGS,
        Op::Sizes { .. } | Op::Iota | Op::Quotient => INTEGERS,
        Op::Cast(to) | Op::Bitcast(to) => provided(ALL_BUT_STRINGS.contains(to), ALL_BUT_STRINGS),
        Op::Select | Op::Reshape | Op::Broadcast | Op::Transpose { .. } | Op::Reverse { .. } => {
            ALL_BUT_STRINGS
        }
        Op::Concat { .. } | Op::Slice { .. } | Op::Pad | Op::Gather { .. } | Op::SetRow => {
            ALL_BUT_STRINGS
        }

        &Op::Unary(op) => unary(op),
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div | Binary::Remainder) => {
            NUMBERS
        }
        // XLA has a setting to pass over a NaN in these, which TensorFlow turns on.
        Op::Binary(Binary::Max | Binary::Min) | Op::Clamp => {
            if site.may_lose_nan() {
                NUMBERS
            } else {
                INTEGERS
            }
        }
        Op::Binary(Binary::Pow | Binary::Atan2) => FLOATS,
        Op::Binary(Binary::And | Binary::Or | Binary::Xor) => BITS,
        Op::Compare(_) => NUMBERS_AND_FLAGS,

        Op::ScatterNd(_) | Op::Reduce { .. } | Op::TopK | Op::MatMul => NUMBERS,
        Op::Draw { .. } | Op::Conv { .. } | Op::ConvTranspose { .. } | Op::MaxPool { .. } => FLOATS,
        Op::AveragePool { window } => provided(window.is_unpadded(), FLOATS),
        Op::Fourier { .. } | Op::RealFourier => FLOATS,

        Op::Param | Op::Constant(_) | Op::UnsetList | Op::Table | Op::Scan | Op::Recurrent(_) => {
            NONE
        }
        Op::Binary(Binary::Modulo) | Op::SpaceToBatch { .. } | Op::BatchToSpace { .. } => NONE,
        Op::GatherNd { .. }
        | Op::Segments(_)
        | Op::Lookup
        | Op::Mean { .. }
        | Op::ArgExtreme { .. } => NONE,
        Op::CumulativeSum { .. } | Op::Softmax { .. } | Op::LayerNorm { .. } => NONE,
        Op::ResizeLinear(_) | Op::Magnitude | Op::Suppress { .. } => NONE,
    }
}

fn unary(op: Unary) -> Kernels {
    match op {
        Unary::Abs | Unary::Neg | Unary::Sign => NUMBERS,
        Unary::Not => BITS,
        _ => provided(super::lower::unary_name(op).is_some(), FLOATS),
    }
}
