//! `--target`: the passes that each reader of GraphDefs needs, and what it still cannot take.

pub(crate) mod dtypes;
pub mod expand;
mod gaps;
mod gelu;
pub mod list_shapes;
mod loops;
pub mod onnx;
pub mod opencv;
pub mod openvino;
pub(crate) mod outputs;
pub mod seed_draws;
pub mod spell_out;

mod judged;
mod tflite;

use graphfrost_base::Result;
use graphfrost_ir::{Function, Module, NodeId};

use crate::graph::{prune, strip_checks, unpin_calls};
use crate::optimize::{self, fold_constants, remove_identities};
use crate::pass::run_all;
use crate::rewriter::Rewriter;
use crate::{Changed, Context, Options, Pass};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reader {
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
    name: &'static str,
    /// What to run once the graph is optimized. If that changes it, it is optimized again.
    first: &'static [Pass],
    /// The ops to write in terms of others, with spaces between them.
    expanded: &'static str,
    /// The nodes of those ops that the reader is better off with as they are.
    is_spared: fn(&Rewriter, NodeId) -> bool,
    /// The dtypes on which it gets an op wrong.
    dtypes: &'static dtypes::Failures,
    /// Runs the passes that bring the graph to the forms that it reads right.
    adapt: fn(&mut Module, &mut Context) -> Result<Changed>,
    outputs: outputs::Needs,
    /// What to run once nothing more will be simplified or pruned.
    last: &'static [Pass],
    /// Whether it computes this op itself as it loads, if the operands are constants.
    folds: fn(&Function, NodeId) -> bool,
    judge: gaps::Judge,
}

/// Optimizes the module and rewrites it for `reader`, or says what the reader lacks.
pub fn prepare(module: &mut Module, reader: Reader, context: &mut Context) -> Result<()> {
    let profile = match reader {
        Reader::TensorFlow => return Ok(()),
        Reader::OpenCv => &opencv::PROFILE,
        Reader::OpenVino => &openvino::PROFILE,
        Reader::Onnx => &onnx::PROFILE,
        Reader::TfLite => &tflite::PROFILE,
    };
    run_all(&[strip_checks::PASS, unpin_calls::PASS], module, context)?;
    optimize::shrink(module, context)?;
    if run_all(profile.first, module, context)? == Changed::Yes {
        optimize::shrink(module, context)?;
    }
    fold_approximately(module, context)?;
    let ops = Vec::from_iter(profile.expanded.split_ascii_whitespace()).join(",");
    let options = Options { spares: Some(profile.is_spared), ..Options::one("ops", ops) };
    expand::PASS.run_with(module, options, context)?;
    dtypes::STEP
        .run(module, context, |module, context| dtypes::widen(module, profile.dtypes, context))?;
    remove_identities::PASS.run(module, context)?;
    (profile.adapt)(module, context)?;
    prune::PASS.run(module, context)?;
    outputs::STEP
        .run(module, context, |module, _| Ok(outputs::separate(module, &profile.outputs)))?;
    run_all(profile.last, module, context)?;
    spell_out::DEFAULTS.run(module, context)?;
    gaps::report(module, profile, context)?;
    optimize::name_outputs(module);
    Ok(())
}

fn fold_approximately(module: &mut Module, context: &mut Context) -> Result<Changed> {
    fold_constants::PASS.run_with(module, Options::one("approximate", true), context)
}
