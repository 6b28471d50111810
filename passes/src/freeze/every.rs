//! Freezing every signature of a model. A variable that one writes is frozen in none.

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::loaded::{Loaded, Signature};

use super::{Frozen, Scope, Settings, WritePolicy, freeze, written};
use crate::Context;
use crate::readers::Reader;

/// One graph for all of [`Loaded::signatures`], which share what depends on no input.
pub fn run_together(loaded: &Loaded, settings: &Settings, context: &mut Context) -> Result<Frozen> {
    if loaded.signatures.is_empty() {
        return Err(err!(Usage, "the model has no signatures")
            .help("leave out --all-signatures, and name the outputs with --outputs"));
    }
    if !settings.inputs.is_empty() || !settings.outputs.is_empty() {
        return Err(err!(Usage, "--inputs and --outputs cut one signature")
            .help("leave them out, or --all-signatures"));
    }
    let keys = || loaded.signatures.iter().flat_map(|it| &it.inputs).map(|end| &end.key);
    if let Some(name) = settings.named_inputs().find(|&name| !keys().any(|key| key == name)) {
        return Err(err!(Usage, "no signature has an input {}", quoted(name))
            .help("with --all-signatures, name each input by its key"));
    }
    freeze(loaded, Scope::All, settings, context)
}

/// A graph for each of [`Loaded::signatures`]. Each that touches a written variable holds it as state.
pub fn run_each(
    loaded: &Loaded,
    settings: &Settings,
    context: &mut Context,
) -> Result<Vec<Frozen>> {
    // Promotion would put the signatures in one order, and they have none.
    let mutable =
        if settings.mutable == WritePolicy::Promote { WritePolicy::Keep } else { settings.mutable };
    let plain =
        Settings { mutable, optimize: false, target: Reader::TensorFlow, ..settings.clone() };
    let together = run_together(loaded, &plain, &mut Context::default())?;
    let state = written::remaining(&together.module).into_keys();
    let spared = state.filter(|variable| !variable.is_anonymous()).collect();
    let settings = Settings { spared, ..settings.clone() };
    let each = |it| freeze(loaded, Scope::One(Some(it)), &settings.for_signature(it), context);
    loaded.signatures.iter().map(each).collect()
}

impl Settings {
    /// Without the choices for the keys of other signatures.
    pub(super) fn for_signature(&self, signature: &Signature) -> Self {
        let is_input = |key: &String| signature.inputs.iter().any(|end| end.key == *key);
        let is_output = |key: &String| signature.outputs.iter().any(|end| end.key == *key);
        let mut own = self.clone();
        own.constants.retain(|(key, _)| is_input(key));
        own.input_shapes.retain(|(key, _)| is_input(key));
        own.renames.retain(|(key, _)| is_input(key) || is_output(key));
        own
    }
}
