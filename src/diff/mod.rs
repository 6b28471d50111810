//! Comparing two models: which of their parts are compared, and in what form.

mod frozen;
mod report;
mod side;
mod unfrozen;

use std::path::Path;

use graphfrost_base::{ErrorKind, IndexSet, Result, err, listing, quoted};
use graphfrost_diff::{Comparison, Interface, Options, Program, Tolerance, Verdict, on_both};
use graphfrost_import::{Signatures, declared_variables};
use graphfrost_ir::Module;
use graphfrost_passes::Context;
use graphfrost_passes::freeze::saved_model_view;

pub use report::{Diff, Difference};

use crate::files;
use frozen::Frozen;
use side::{Model, Side};
use unfrozen::Unfrozen;

/// How to [`diff`]. By default floats must agree bit for bit, and inner names do not count.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DiffOptions {
    tags: Option<Vec<String>>,
    signature: Option<String>,
    comparing: Options,
}

impl DiffOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The tags of the MetaGraph to take from a SavedModel: by default the only one, or else `serve`.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tags = Some(tags.into_iter().map(Into::into).collect());
        self
    }

    /// The one signature to compare: by default all, or against a bare graph the default one.
    pub fn signature(mut self, key: impl Into<String>) -> Self {
        self.signature = Some(key.into());
        self
    }

    /// Takes two floats of a weight for equal if `|a - b| <= absolute + relative * |a|`.
    pub fn tolerance(mut self, absolute: f64, relative: f64) -> Self {
        self.comparing.tolerance = Tolerance { absolute, relative };
        self
    }

    /// Whether inner names and devices count.
    pub fn strict(mut self, strict: bool) -> Self {
        self.comparing.strict = strict;
        self
    }
}

/// Compares two models, of any kinds, or two checkpoints.
///
/// ```
/// use graphfrost::{DiffOptions, diff};
///
/// # std::env::set_current_dir(env!("CARGO_MANIFEST_DIR"))?;
/// let found = diff("fixtures/dense/model", "fixtures/dense-tanh/model", &DiffOptions::new())?;
/// assert!(!found.is_same());
/// assert_eq!(found.structure().count(), 1);
/// assert_eq!(found.weights().count(), 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn diff(
    a: impl AsRef<Path>,
    b: impl AsRef<Path>,
    options: &DiffOptions,
) -> crate::Result<Diff> {
    let Tolerance { absolute, relative } = options.comparing.tolerance;
    if let Some(wrong) = [absolute, relative].iter().find(|x| !(0.0..f64::INFINITY).contains(*x)) {
        return Err(
            err!(Usage, "a tolerance must be a finite number from 0 up, not {wrong}").into()
        );
    }
    let paths = [a.as_ref(), b.as_ref()];
    let names = paths.map(|path| path.to_string_lossy().into_owned());
    let mut comparison = Comparison::new(names, options.comparing);
    let sides = both(on_both(paths, |path| Side::open(path, options)))?;
    match &sides {
        [Side::Checkpoint(a), Side::Checkpoint(b)] => comparison.tensors([a, b])?,
        [Side::Model(a), Side::Model(b)] => compare_models([a, b], options, &mut comparison)?,
        [first, _] => {
            let path = paths[usize::from(matches!(first, Side::Model(_)))];
            let error = err!(Usage, "this is a checkpoint, but the other side is a model");
            return Err(error.in_file(path).help("give two models or two checkpoints").into());
        }
    }
    let models = sides.iter().filter_map(Side::model);
    let idle = [
        ("--tags", options.tags.is_some() && !models.clone().any(Model::has_tags)),
        ("--signature", options.signature.is_some() && models.clone().next().is_none()),
    ];
    files::without_effect(&idle, "unless a SavedModel is compared")
        .for_each(|it| comparison.warn(it));
    models.clone().try_for_each(|model| model.opened.input.check_unchanged())?;
    let notes = models.flat_map(|model| model.notes.clone()).collect();
    Ok(Diff { report: comparison.finish(), notes })
}

fn compare_models(models: [&Model; 2], options: &DiffOptions, out: &mut Comparison) -> Result<()> {
    match models.map(|model| !model.signatures.is_empty()) {
        [true, true] => compare_signatures(models, options, out),
        [false, false] if options.signature.is_some() => {
            Err(err!(Usage, "neither model has signatures").help("leave out --signature"))
        }
        [false, false] if models.iter().all(|model| model.is_text()) => compare_texts(models, out),
        [false, false] => compare_whole(models, out),
        [_, second] => compare_with_graph(models, usize::from(second), options, out),
    }
}

/// Compares two bare graphs as they are.
fn compare_whole(models: [&Model; 2], out: &mut Comparison) -> Result<()> {
    let loaded = both(on_both(models, |model| model.load(Signatures::None)))?;
    let with_values = side::have_values(&[(models[0], &loaded[0]), (models[1], &loaded[1])], out)?;
    let whole = Interface::Whole { fetched: &[] };
    out.programs(loaded.each_ref().map(|loaded| side::program(loaded, whole, with_values)))
}

/// Compares two modules of MLIR text as they are written, with what no GraphDef could hold.
fn compare_texts(models: [&Model; 2], out: &mut Comparison) -> Result<()> {
    let modules = both(on_both(models, |model| Ok(model.text()?.unwrap_or_default())))?;
    for (model, module) in models.into_iter().zip(&modules) {
        if !declared_variables(module).is_empty() {
            model.skip_values(side::NO_CHECKPOINT, out);
        }
    }
    out.programs(modules.each_ref().map(Program::whole))?;
    compare_assets(models, modules.each_ref(), out)
}

/// Compares the files that both modules name. One that only one names shows in the structure.
fn compare_assets(models: [&Model; 2], modules: [&Module; 2], out: &mut Comparison) -> Result<()> {
    let [ours, theirs] = modules.map(|module| IndexSet::from_iter(module.assets.values()));
    let mut contents = Vec::new();
    for model in models {
        match model.assets(ours.intersection(&theirs).copied()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                model.skip_values(side::NO_ASSETS, out)
            }
            found => contents.push(found?),
        }
    }
    if let [a, b] = &contents[..] { out.tensors([a, b]) } else { Ok(()) }
}

/// Compares a signature of `models[served]`, as `freeze` would write it, with a bare graph.
fn compare_with_graph(
    models: [&Model; 2],
    served: usize,
    options: &DiffOptions,
    out: &mut Comparison,
) -> Result<()> {
    let (model, bare) = (models[served], models[1 - served]);
    if let Some(text) = bare.text()?.filter(|module| module.is_saved_model) {
        let wanted = options.signature.clone().map_or(Signatures::All, Signatures::Named);
        let view = saved_model_view(&model.load(wanted)?, &mut Context::default())?;
        let mut programs = [Program::whole(&text); 2];
        programs[served] = Program::whole(&view);
        out.programs(programs)?;
        return compare_assets(models, programs.map(|program| program.module), out);
    }
    let graph = bare.load(Signatures::None)?;
    let wanted = options.signature.clone().map_or(Signatures::Default, Signatures::Named);
    let frozen = match Frozen::like(&graph.module, model, wanted, options.comparing.strict)? {
        Ok(frozen) => frozen,
        Err(refusal) => {
            out.warn(frozen::refusal_warning(model, &refusal));
            return compare_whole(models, out);
        }
    };
    let others = model.signatures.iter().filter(|&key| *key != frozen.signature.key);
    if options.signature.is_none() && model.signatures.len() > 1 {
        let (key, others) = (quoted(&frozen.signature.key), listing(others));
        out.warn(format!("only signature {key} is compared with the bare graph, and not {others}"));
    }
    let whole = Interface::Whole { fetched: &frozen.fetched() };
    model.pass_on(&frozen.warnings, out);
    bare.pass_on(&graph.warnings, out);
    let mut programs = [side::program(&graph, whole, false); 2];
    programs[served] = Program { interface: whole, ..Program::whole(&frozen.module) };
    out.programs(programs)
}

/// Compares what each signature reaches, frozen if both sides can be.
fn compare_signatures(
    models: [&Model; 2],
    options: &DiffOptions,
    out: &mut Comparison,
) -> Result<()> {
    let keys = shared_signatures(models, options, out)?;
    if keys.is_empty() {
        return Ok(());
    }
    let (mut unfrozen, mut has_state) = (Vec::new(), false);
    let wanted = options.signature.clone().map_or(Signatures::All, Signatures::Named);
    let mut loaded = both(on_both(models, |model| model.load_marked(wanted.clone())))?;
    for key in &keys {
        match on_both(loaded.each_mut(), |it| Frozen::of(it, key, options.comparing.strict)) {
            [Ok(a), Ok(b)] => {
                models[0].pass_on(&a.warnings, out);
                models[1].pass_on(&b.warnings, out);
                has_state |= a.has_state() || b.has_state();
                out.programs([a.program(), b.program()])?;
            }
            attempts => {
                for (model, attempt) in models.into_iter().zip(attempts) {
                    if let Err(refusal) = attempt
                        && !model.is_lone_file()
                    {
                        out.warn(frozen::refusal_warning(model, &refusal));
                    }
                }
                unfrozen.push(key.clone());
            }
        }
    }
    drop(loaded);
    if !unfrozen.is_empty() {
        compare_unfrozen(models, &unfrozen, out)?;
    }
    // One signature may write what another reads, which shows only with all in one graph.
    let may_share_state = keys.len() > 1 && (has_state || !unfrozen.is_empty());
    if may_share_state && unfrozen.len() < keys.len() && out.verdict() != Verdict::Changed {
        if out.verdict() == Verdict::Retrained {
            // They have been listed, under the names of the frozen form.
            out.stop_comparing_weights();
        }
        compare_unfrozen(models, &keys, out)?;
    }
    Ok(())
}

/// The keys to compare. A signature that only one side has is a difference.
fn shared_signatures(
    models: [&Model; 2],
    options: &DiffOptions,
    out: &mut Comparison,
) -> Result<Vec<String>> {
    let is_wanted = |key: &&String| options.signature.as_ref().is_none_or(|only| only == *key);
    let [ours, theirs] =
        models.map(|model| Vec::from_iter(model.signatures.iter().filter(is_wanted)));
    if let Some(key) = options.signature.clone().filter(|_| ours.is_empty() && theirs.is_empty()) {
        // Loading it fails, and offers the choices.
        models[0].load(Signatures::Named(key))?;
    }
    for (side, (own, other)) in [(&ours, &theirs), (&theirs, &ours)].into_iter().enumerate() {
        let lone = own.iter().filter(|key| other.binary_search(key).is_err());
        lone.for_each(|key| out.lone_signature(side, key));
    }
    Ok(ours.into_iter().filter(|key| theirs.binary_search(key).is_ok()).cloned().collect())
}

fn compare_unfrozen(models: [&Model; 2], keys: &[String], out: &mut Comparison) -> Result<()> {
    let sides = Unfrozen::pair(models, keys)?;
    let loaded = [0, 1].map(|side| (models[side], &sides[side].loaded));
    let with_values = side::have_values(&loaded, out)?;
    out.programs(sides.each_ref().map(|side| side.program(with_values)))
}

fn both<T>([a, b]: [Result<T>; 2]) -> Result<[T; 2]> {
    Ok([a?, b?])
}
