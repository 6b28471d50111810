//! Finds what would stop `freeze` by running its pipeline, short of reading and writing weights.

use std::path::Path;

use graphfrost_base::{Result, err};
use graphfrost_ir::loaded::{Loaded, Signature};
use graphfrost_passes::Context;
use graphfrost_passes::freeze::{self, Settings};
use graphfrost_passes::graph::lower_entry;

use super::{Obstacle, TensorSummary};

/// Tries each signature or, if there is none, the likely outputs.
pub fn find(model: &Loaded, likely_outputs: &[TensorSummary], file: &Path) -> Vec<Obstacle> {
    let attempt = |signature: Option<&Signature>| {
        let error = rehearse(model, signature, likely_outputs).err()?.in_file(file).into();
        Some(Obstacle { signature: signature.map(|signature| signature.key.clone()), error })
    };
    match &model.signatures[..] {
        [] => attempt(None).into_iter().collect(),
        signatures => signatures.iter().map(Some).filter_map(attempt).collect(),
    }
}

fn rehearse(
    model: &Loaded,
    signature: Option<&Signature>,
    outputs: &[TensorSummary],
) -> Result<()> {
    if signature.is_none() && outputs.is_empty() {
        graphfrost_ir::verify::check(&model.module)?;
        return Err(err!(Usage, "nothing in the graph looks like an output")
            .help("name one with --outputs"));
    }
    let outputs = outputs.iter().map(|output| output.tensor.clone()).collect();
    let settings = Settings { outputs, ..Settings::default() };
    let mut module = freeze::run(model, signature, &settings, &mut Context::default())?.module;
    lower_entry::lower(&mut module, &mut Context::default())?;
    graphfrost_export::container(&module.into())?.check_size()
}
