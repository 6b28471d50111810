//! `--target`: the passes that each reader of GraphDefs needs, and what it still cannot take.

pub mod channel_ops;
pub mod expand;
mod gaps;
pub mod image_views;
pub mod list_shapes;
mod op_lists;
mod opencv;
pub mod pin_layouts;
pub mod spell_out;
pub mod strip_checks;
pub mod unpin_calls;

use graphfrost_base::Result;
use graphfrost_ir::Module;

use crate::graph::prune;
use crate::optimize::{self, fold_constants, remove_identities, simplify};
use crate::registry::Pass;
use crate::{Context, eval};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    TensorFlow,
    OpenCv,
    OpenVino,
    /// tf2onnx, and through it any ONNX runtime.
    Onnx,
    TfLite,
}

/// What one reader needs.
struct Profile {
    /// As `--target` spells it.
    flag: &'static str,
    reader: &'static str,
    /// Whether it computes ops on constants itself as it loads, whichever ops they are.
    folds_constants: bool,
    /// The ops to write in terms of others.
    expanded: &'static [&'static str],
    /// What to run after that.
    passes: &'static [Pass],
    judge: gaps::Judge,
}

const OPENCV: Profile = Profile {
    flag: "opencv",
    reader: "OpenCV",
    folds_constants: false,
    expanded: &[
        "Erfc",
        "ExpandDims",
        "Expm1",
        "Log1p",
        "Maximum",
        "Minimum",
        "Neg",
        "Pow",
        "Rsqrt",
        "SplitV",
        "SquaredDifference",
        "Squeeze",
        "StridedSlice",
        "Tile",
    ],
    passes: &[
        image_views::PASS,
        // Once to merge the reshapes between two views, and once to remove those that cancel.
        simplify::PASS,
        simplify::PASS,
        remove_identities::PASS,
        channel_ops::PASS,
        pin_layouts::PASS,
        spell_out::CONSTANTS,
    ],
    judge: opencv::judge,
};

const OPENVINO: Profile = Profile {
    flag: "openvino",
    reader: "OpenVINO",
    folds_constants: false,
    expanded: &[],
    passes: &[],
    judge: op_lists::openvino,
};

const ONNX: Profile = Profile {
    flag: "onnx",
    reader: "tf2onnx",
    folds_constants: true,
    expanded: &["Erfc", "Expm1", "Log1p"],
    passes: &[],
    judge: op_lists::onnx,
};

const TFLITE: Profile = Profile {
    flag: "tflite",
    reader: "TensorFlow Lite",
    folds_constants: true,
    expanded: &[],
    passes: &[list_shapes::PASS],
    judge: op_lists::tflite,
};

/// Optimizes the module and rewrites it for `target`, or says what the target lacks.
pub fn prepare(module: &mut Module, target: Target, context: &mut Context) -> Result<()> {
    let profile = match target {
        Target::TensorFlow => return Ok(()),
        Target::OpenCv => &OPENCV,
        Target::OpenVino => &OPENVINO,
        Target::Onnx => &ONNX,
        Target::TfLite => &TFLITE,
    };
    context.run_all(&[strip_checks::PASS, unpin_calls::PASS], module)?;
    optimize::shrink(module, context)?;
    context.run(fold_constants::PASS.name, module, |module, _| {
        fold_constants::run(module, eval::approximate)
    })?;
    context.run(expand::PASS.name, module, |module, _| expand::run(module, profile.expanded))?;
    context.run_all(profile.passes, module)?;
    context.run_all(&[prune::PASS, spell_out::DEFAULTS], module)?;
    gaps::report(module, profile, context)?;
    optimize::name_outputs(module);
    Ok(())
}
