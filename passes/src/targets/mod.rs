//! `--target`: the passes that each reader of GraphDefs needs, and what it still cannot take.

mod dtypes;
pub mod expand;
mod gaps;
mod gelu;
pub mod list_shapes;
mod loops;
pub mod onnx;
pub mod opencv;
pub mod openvino;
mod outputs;
pub mod seed_draws;
pub mod spell_out;
pub mod strip_checks;
mod subject;
mod tflite;
pub mod unpin_calls;

use graphfrost_base::Result;
use graphfrost_ir::{Function, Module, NodeId};

use crate::graph::prune;
use crate::optimize::body::Body;
use crate::optimize::{self, fold_constants, remove_identities};
use crate::registry::Pass;
use crate::{Changed, Context, eval};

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

/// What one reader needs, in the order in which it is applied.
struct Profile {
    /// As `--target` spells it.
    flag: &'static str,
    reader: &'static str,
    /// What to run once the graph is optimized. If that changes it, it is optimized again.
    first: &'static [Pass],
    /// The ops to write in terms of others, with spaces between them.
    expanded: &'static str,
    /// The nodes of those ops that the reader is better off with as they are.
    is_spared: fn(&Body, NodeId) -> bool,
    /// The dtypes on which it gets an op wrong.
    dtypes: &'static dtypes::Failures,
    passes: &'static [Pass],
    outputs: outputs::Needs,
    /// What to run once nothing more will be simplified or pruned.
    last: &'static [Pass],
    /// Whether it computes this op itself as it loads, if the operands are constants.
    folds: fn(&Function, NodeId) -> bool,
    judge: gaps::Judge,
}

/// Optimizes the module and rewrites it for `target`, or says what the target lacks.
pub fn prepare(module: &mut Module, target: Target, context: &mut Context) -> Result<()> {
    let profile = match target {
        Target::TensorFlow => return Ok(()),
        Target::OpenCv => &opencv::PROFILE,
        Target::OpenVino => &openvino::PROFILE,
        Target::Onnx => &onnx::PROFILE,
        Target::TfLite => &tflite::PROFILE,
    };
    context.run_all(&[strip_checks::PASS, unpin_calls::PASS], module)?;
    optimize::shrink(module, context)?;
    if context.run_all(profile.first, module)? == Changed::Yes {
        optimize::shrink(module, context)?;
    }
    context.run_all(&[FOLD_APPROXIMATELY], module)?;
    context.run(expand::PASS.name, module, |module, _| {
        let ops = Vec::from_iter(profile.expanded.split_ascii_whitespace());
        expand::run(module, &ops, profile.is_spared)
    })?;
    context.run("widen-dtypes", module, |module, _| dtypes::widen(module, profile.dtypes))?;
    context.run_all(&[remove_identities::PASS], module)?;
    context.run_all(profile.passes, module)?;
    context.run_all(&[prune::PASS], module)?;
    context.run("separate-outputs", module, |module, _| {
        Ok(outputs::separate(module, &profile.outputs))
    })?;
    context.run_all(profile.last, module)?;
    context.run_all(&[spell_out::DEFAULTS], module)?;
    gaps::report(module, profile, context)?;
    optimize::name_outputs(module);
    Ok(())
}

const FOLD_APPROXIMATELY: Pass = Pass {
    run: |module, _, _| fold_constants::run(module, eval::approximate),
    ..fold_constants::PASS
};
