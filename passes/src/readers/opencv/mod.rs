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

use graphfrost_base::Result;
use graphfrost_ir::Module;

use super::{Profile, dtypes, fold_approximately, outputs, spell_out};
use crate::optimize::{remove_identities, simplify};
use crate::pass::run_all;
use crate::{Changed, Context};

pub(super) static PROFILE: Profile = Profile {
    flag: "opencv",
    name: "OpenCV",
    first: &[channels_last::PASS],
    expanded: "Concat Conv2D DepthwiseConv2dNative Erfc ExpandDims Expm1 FusedBatchNorm \
        FusedBatchNormV2 FusedBatchNormV3 FusedResizeAndPadConv2D Log1p MatMul Maximum Min \
        Minimum Neg Pack Pow RealDiv Rsqrt Softplus Split SplitV SquaredDifference Squeeze \
        StridedSlice Tile Unpack",
    is_spared: |_, _| false,
    dtypes: &DTYPES,
    adapt,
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

/// OpenCV has `float32` alone, which `forms` checks.
static DTYPES: dtypes::Failures = dtypes::Failures::new("");

fn adapt(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let mut changed = fold_approximately(module, context)?;
    for pass in [broadcasts::PASS, image_views::PASS] {
        changed |= pass.run(module, context)?;
        changed |= fold_approximately(module, context)?;
    }
    // Once to merge the reshapes between two views, and once to remove those that cancel.
    for _ in 0..2 {
        changed |= run_all(&[simplify::PASS, remove_identities::PASS], module, context)?;
    }
    changed |= channel_ops::PASS.run(module, context)?;
    Ok(changed)
}
