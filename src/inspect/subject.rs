//! Rehearses each of a graph's signatures once, and reports on the one that `freeze` would take.

use std::path::Path;

use graphfrost_base::{HashMap, HashSet, Result};
use graphfrost_ir::loaded::{Loaded, Signature};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{Shape, saved_model};
use graphfrost_passes::freeze::Settings;

use super::measured::{Measured, Shaped};
use super::rehearsal::Rehearsal;
use super::{GraphForm, GraphSummary, InspectOptions, Obstacle, Subject, TensorSummary};
use crate::freeze::signature_with;

pub struct Rehearsed {
    /// The graph of [`GraphSummary::subject`].
    pub measured: Measured,
    /// The variables that the subject or any signature needs.
    pub needed: HashSet<VariableId>,
}

/// Fills in the subject and the obstacles of `summary`, and the shapes of its inputs and outputs.
/// Fails only if the options choose outputs or shapes that the model cannot have.
pub fn rehearse(
    model: &Loaded,
    options: &InspectOptions,
    file: &Path,
    summary: &mut GraphSummary,
) -> Result<Rehearsed> {
    let mut settings = options.settings.clone();
    let signature = choose_signature(model, options);
    let is_likely = signature.is_none() && settings.outputs.is_empty();
    if is_likely {
        settings.outputs = summary.likely_outputs.iter().map(|it| it.key.clone()).collect();
    }
    let subject = Rehearsal::of(model, signature, &settings);
    let is_asked_for = !options.settings.outputs.is_empty() || !settings.input_shapes.is_empty();
    if is_asked_for
        && subject.form == GraphForm::AsSaved
        && let Some(error) = &subject.obstacle
    {
        return Err(error.clone().in_file(file));
    }

    let mut needed = HashSet::default();
    let mut obstacles = Vec::new();
    let mut record = |rehearsal: &Rehearsal, signature: Option<&Signature>| {
        needed.extend(rehearsal.variables.iter().cloned());
        obstacles.extend(rehearsal.obstacle.clone().map(|error| Obstacle {
            signature: signature.map(|signature| signature.key.clone()),
            error: error.in_file(file).into(),
        }));
    };
    let subject = Shaped::of(subject);
    // With outputs of the user's choice, the subject is none of the signatures.
    let whole = if options.settings.outputs.is_empty() { signature } else { None };
    if whole.is_none() {
        record(&subject.rehearsal, None);
    }
    for (signature, shown) in model.signatures.iter().zip(&mut summary.signatures) {
        let other;
        let shaped = if whole.is_some_and(|it| it.key == signature.key) {
            &subject
        } else if options.settings.outputs.is_empty() {
            other = Shaped::of(Rehearsal::of(model, Some(signature), &Settings::default()));
            &other
        } else {
            continue;
        };
        record(&shaped.rehearsal, Some(signature));
        refine(&mut shown.inputs, &shaped.tensors(&shaped.rehearsal.inputs));
        refine(&mut shown.outputs, &shaped.tensors(&shaped.rehearsal.outputs));
    }
    summary.obstacles = obstacles;

    summary.subject = Subject {
        signature: whole.map(|signature| signature.key.clone()),
        form: subject.rehearsal.form,
        inputs: subject.tensors(&subject.rehearsal.inputs),
        outputs: subject.tensors(&subject.rehearsal.outputs),
    };
    refine(&mut summary.likely_inputs, &summary.subject.inputs);
    refine(&mut summary.likely_outputs, &summary.subject.outputs);
    Ok(Rehearsed { measured: subject.measure(), needed })
}

/// Where `freeze` would ask which of several signatures is meant, this takes the first.
fn choose_signature<'a>(model: &'a Loaded, options: &InspectOptions) -> Option<&'a Signature> {
    if options.signature.is_none() && !options.settings.outputs.is_empty() {
        return signature_with(model, &options.settings.outputs);
    }
    model.signatures.iter().min_by_key(|it| it.key != saved_model::DEFAULT_SIGNATURE)
}

/// Adds what was inferred to what the model declares. Declared shapes can be stale, so where the
/// two contradict each other, the inferred one stands.
fn refine(declared: &mut [TensorSummary], inferred: &[TensorSummary]) {
    let inferred: HashMap<_, _> = inferred.iter().map(|it| (&it.key, &it.ty)).collect();
    let shape = |dims: &Option<Vec<i64>>| dims.clone().map_or(Shape::UNKNOWN, Shape::of);
    for TensorSummary { key, ty, .. } in declared {
        let Some(found) = inferred.get(key) else { continue };
        let both = shape(&ty.shape).refine(&shape(&found.shape)).unwrap_or(shape(&found.shape));
        ty.shape = both.dims().map(<[i64]>::to_vec);
    }
}
