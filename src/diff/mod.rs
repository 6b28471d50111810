//! Comparing two models: which of their parts are compared, and in what form.

mod frozen;
mod gradients;
mod meta_graph;
mod output_types;
mod report;
mod saved_functions;
mod side;
mod unfrozen;
mod values;

use std::path::Path;

use frozen::FrozenSide;
use graphfrost_base::{ErrorKind, IndexMap, IndexSet, Result, err, listing, quoted};
use graphfrost_diff::{CompareOptions, Comparison, Interface, Program, Tolerance, on_both};
use graphfrost_import::{Signatures, declared_variables};
use graphfrost_ir::Module;
use graphfrost_passes::Context;
use graphfrost_passes::freeze::saved_model_view;
use meta_graph::attempt;
use side::{ComparedModel, DiffSide, SideGraph};
use values::Mapped;

use crate::files;
use crate::guard::OutputGuard;

pub use graphfrost_diff::{DiffVerdict as Verdict, Section};
pub use report::{Diff, Difference};
pub(crate) use unfrozen::Unfrozen;

/// How to [`diff`]. By default floats must agree bit for bit, and inner names do not count.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DiffOptions {
    tags: Option<Vec<String>>,
    signature: Option<String>,
    comparing: CompareOptions,
    force: bool,
    trust_links: bool,
}

impl DiffOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The tags of the MetaGraph to take from a SavedModel. By default two SavedModels are compared
    /// on all of theirs; against any other model, it is the only one or else `serve`.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tags = Some(tags.into_iter().map(Into::into).collect());
        self
    }

    /// The one signature to compare: by default all, along with the saved functions and the init
    /// op, or against a bare graph the default one.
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

    /// Only a difference in this section or an earlier one keeps the models from
    /// [passing](Diff::passes). By default any does. All differences are listed all the same.
    ///
    /// ```
    /// use graphfrost::{DiffOptions, Section, Verdict, diff};
    ///
    /// let options = DiffOptions::new().fail_on(Section::Structure);
    /// let found = diff("fixtures/dense/model", "fixtures/dense-retrained/model", &options)?;
    /// assert_eq!(found.verdict(), Verdict::Retrained);
    /// assert!(found.passes());
    /// # Ok::<(), graphfrost::Error>(())
    /// ```
    pub fn fail_on(mut self, section: Section) -> Self {
        self.comparing.fail_on = section;
        self
    }

    /// Whether [`Diff::write_html`] may replace a file that was compared, or a part of a model.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Whether an asset may be a link to any file, and not only to one that lies with the model.
    pub fn trust_links(mut self, trust: bool) -> Self {
        self.trust_links = trust;
        self
    }
}

/// Compares two models, of any kinds, or two checkpoints.
///
/// If a part of either cannot be read, that is an error unless another part keeps the two from
/// [passing](Diff::passes).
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
    let sides = both(on_both(paths, |path| DiffSide::open(path, options)))?;
    match &sides {
        [DiffSide::Checkpoint(_), DiffSide::Checkpoint(_)]
            if options.comparing.fail_on != Section::Weights =>
        {
            let error = err!(Usage, "checkpoints have only weights, so any two would pass");
            return Err(error.help("give the models, or leave out --fail-on").into());
        }
        [DiffSide::Checkpoint(a), DiffSide::Checkpoint(b)] => comparison.tensors([a, b])?,
        [DiffSide::Model(a), DiffSide::Model(b)] => {
            compare_models([a, b], options, &mut comparison)?
        }
        [first, _] => {
            let path = paths[usize::from(matches!(first, DiffSide::Model(_)))];
            let error = err!(Usage, "this is a checkpoint, but the other side is a model");
            return Err(error.in_file(path).help("give two models or two checkpoints").into());
        }
    }
    let models = sides.iter().filter_map(DiffSide::model);
    let idle = [
        ("--tags", options.tags.is_some() && !models.clone().any(ComparedModel::is_saved_model)),
        ("--signature", options.signature.is_some() && models.clone().next().is_none()),
    ];
    for warning in files::without_effect(&idle, "unless a SavedModel is compared") {
        comparison.warn(warning);
    }
    models.clone().try_for_each(|model| model.opened.input.check_unchanged())?;
    let mut guard = OutputGuard::new(options.force);
    for model in models.clone() {
        guard = guard.reading(&model.opened.access.reads);
    }
    let notes = models.flat_map(|model| model.notes.clone()).collect();
    Ok(Diff { report: comparison.finish()?, notes, guard })
}

fn compare_models(
    models: [&ComparedModel; 2],
    options: &DiffOptions,
    out: &mut Comparison,
) -> Result<()> {
    let are_saved_models = models.iter().all(|model| model.is_saved_model());
    if are_saved_models && options.tags.is_none() && options.signature.is_none() {
        compare_meta_graphs(models, options, out);
        return Ok(());
    }
    let graphs = both(models.map(|model| model.tagged(options.tags.as_deref())))?;
    match both(graphs.map(SideGraph::signature_keys))?.map(|keys| !keys.is_empty()) {
        [true, true] => meta_graph::compare(graphs, options, out),
        [false, false] if options.signature.is_some() => {
            Err(err!(Usage, "neither model has signatures").help("leave out --signature"))
        }
        [false, false] if models.iter().all(|model| model.is_text()) => compare_texts(models, out),
        [false, false] if models.iter().any(|model| model.is_bare()) => {
            meta_graph::compare_whole(graphs, out)
        }
        [false, false] => meta_graph::compare(graphs, options, out),
        _ if are_saved_models => meta_graph::compare(graphs, options, out),
        [_, second] => compare_with_graph(graphs, usize::from(second), options, out),
    }
}

/// Compares each MetaGraph of a SavedModel with the other's that has the same tags.
fn compare_meta_graphs(models: [&ComparedModel; 2], options: &DiffOptions, out: &mut Comparison) {
    let mut by_tags = IndexMap::<String, [Option<SideGraph>; 2]>::default();
    for (side, model) in models.into_iter().enumerate() {
        for graph in model.graphs() {
            // Of two graphs with the same tags, a loader only ever finds the first.
            by_tags.entry(graph.tags()).or_default()[side].get_or_insert(graph);
        }
    }
    let (mut pairs, mut lone) = (Vec::new(), [Vec::new(), Vec::new()]);
    for sides in by_tags.into_values() {
        match sides {
            [Some(a), Some(b)] => pairs.push([a, b]),
            [a, b] => lone[usize::from(b.is_some())].extend(a.or(b)),
        }
    }
    if let [&[a], &[b]] = [&lone[0][..], &lone[1][..]] {
        out.interface_differs("tags", [Some(&a.tags()), Some(&b.tags())]);
        pairs.push([a, b]);
    } else {
        for graph in &lone[0] {
            out.interface_differs("tags", [Some(&graph.tags()), None]);
        }
        for graph in &lone[1] {
            out.interface_differs("tags", [None, Some(&graph.tags())]);
        }
    }
    for &graphs in &pairs {
        let compare =
            |out: &mut Comparison| attempt(meta_graph::compare(graphs, options, out), out);
        if pairs.len() == 1 { compare(out) } else { out.in_meta_graph(&graphs[1].tags(), compare) }
    }
}

/// Compares two modules of MLIR text as they are written, with what no GraphDef could hold.
fn compare_texts(models: [&ComparedModel; 2], out: &mut Comparison) -> Result<()> {
    let modules = both(on_both(models, |model| Ok(model.text()?.unwrap_or_default())))?;
    for (model, module) in models.into_iter().zip(&modules) {
        if !declared_variables(module).is_empty() {
            model.skip_values(side::NO_CHECKPOINT, out);
        }
    }
    compare_modules(models, modules.each_ref(), &[], out)?;
    attempt(compare_assets(models, modules.each_ref(), out), out);
    Ok(())
}

/// Compares every node and function, and the external weights. The `fetched` nodes are outputs.
fn compare_modules(
    models: [&ComparedModel; 2],
    modules: [&Module; 2],
    fetched: &[String],
    out: &mut Comparison,
) -> Result<()> {
    let values = [0, 1].map(|side| Mapped { model: models[side], module: modules[side] });
    let interface = Interface::Whole { fetched };
    out.programs([0, 1].map(|side| Program {
        module: modules[side],
        interface,
        values: Some(&values[side]),
    }))?;
    output_types::compare(modules, out)
}

/// Compares the files that both modules name. One that only one names shows in the structure.
fn compare_assets(
    models: [&ComparedModel; 2],
    modules: [&Module; 2],
    out: &mut Comparison,
) -> Result<()> {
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

/// Compares a signature of `graphs[served]`, as `freeze` would write it, with a bare graph.
fn compare_with_graph(
    graphs: [SideGraph; 2],
    served: usize,
    options: &DiffOptions,
    out: &mut Comparison,
) -> Result<()> {
    let models = graphs.map(|graph| graph.model);
    let (model, bare) = (graphs[served], graphs[1 - served]);
    if let Some(text) = bare.model.text()?.filter(|module| module.is_saved_model) {
        let wanted = options.signature.clone().map_or(Signatures::All, Signatures::Named);
        let view = saved_model_view(&model.load(wanted)?, &mut Context::default())?;
        let mut modules = [&text; 2];
        modules[served] = &view;
        compare_modules(models, modules, &[], out)?;
        attempt(compare_assets(models, modules, out), out);
        return Ok(());
    }
    let graph = bare.load(Signatures::None)?;
    let loaded = model
        .load_marked(options.signature.clone().map_or(Signatures::Default, Signatures::Named))?;
    let frozen = match FrozenSide::like(&graph.module, &loaded, options.comparing.strict) {
        Ok(frozen) => frozen,
        // Unfrozen, it would differ from its own frozen graph just for a file that is missing.
        Err(error)
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Io | ErrorKind::Damaged) =>
        {
            return Err(error);
        }
        Err(refusal) => {
            out.warn(frozen::refusal_warning(model.model, &refusal));
            return meta_graph::compare_whole(graphs, out);
        }
    };
    let (key, mut others) = (&frozen.signatures[0].key, model.signature_keys()?);
    others.retain(|other| other != key);
    if options.signature.is_none() && !others.is_empty() {
        let (key, others) = (quoted(key), listing(others));
        out.warn(format!("only signature {key} is compared with the bare graph, and not {others}"));
    }
    model.model.pass_on(&loaded.warnings, out);
    bare.model.pass_on(&graph.warnings, out);
    let mut modules = [&graph.module; 2];
    modules[served] = &frozen.module;
    compare_modules(models, modules, &frozen.fetched(), out)
}

fn both<T>([a, b]: [Result<T>; 2]) -> Result<[T; 2]> {
    Ok([a?, b?])
}
