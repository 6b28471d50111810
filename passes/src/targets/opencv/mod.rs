//! What OpenCV 4.14's TensorFlow importer needs.
//!
//! It holds every 4-D tensor channels-first, and every other as TensorFlow does. It guesses from a
//! node's neighbours which is which, ignores many attributes, and then computes something else
//! without a word. So these passes bring a graph to the few forms that `forms` allows.

pub mod broadcasts;
pub mod channel_ops;
pub mod channels_last;
pub mod constants;
mod forms;
pub mod image_views;
pub mod pin_layouts;

use super::{FOLD_APPROXIMATELY, Profile, dtypes, outputs, spell_out};
use crate::optimize::{remove_identities, simplify};

pub(super) static PROFILE: Profile = Profile {
    flag: "opencv",
    reader: "OpenCV",
    first: &[channels_last::PASS],
    expanded: "Concat Conv2D DepthwiseConv2dNative Erfc ExpandDims Expm1 FusedBatchNorm \
        FusedBatchNormV2 FusedBatchNormV3 FusedResizeAndPadConv2D Log1p MatMul Maximum Min \
        Minimum Neg Pack Pow RealDiv Rsqrt Softplus Split SplitV SquaredDifference Squeeze \
        StridedSlice Tile Unpack",
    is_spared: |_, _| false,
    dtypes: &DTYPES,
    passes: &[
        FOLD_APPROXIMATELY,
        broadcasts::PASS,
        FOLD_APPROXIMATELY,
        image_views::PASS,
        FOLD_APPROXIMATELY,
        // Once to merge the reshapes between two views, and once to remove those that cancel.
        simplify::PASS,
        remove_identities::PASS,
        simplify::PASS,
        remove_identities::PASS,
        channel_ops::PASS,
    ],
    outputs: outputs::Needs {
        // A layer may be overwritten by the next, and some nodes become no layer at all.
        keeps: |func, value| {
            let op = func.op(func.producer(value));
            op == "Const"
                || outputs::is_leaf(func, value) && !matches!(op, "BatchToSpaceND" | "Identity")
        },
        copy: pin_layouts::keep_apart,
        has_no_ports: true,
    },
    last: &[pin_layouts::PASS, constants::PASS, spell_out::CONSTANTS],
    folds: |_, _| false,
    judge: forms::judge,
};

/// It has `float32` alone, which `forms` checks.
static DTYPES: dtypes::Failures = dtypes::Failures::new("");
