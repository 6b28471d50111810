//! Freezing, from a model's path to a graph's.

mod options;
mod report;
mod save;
mod script;
mod serving;
mod table_files;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphfrost_base::{InputFile, Reads, Result};
use graphfrost_import::{Request, Signatures};
use graphfrost_ir::loaded::{Loaded, Signature};
use graphfrost_ir::{Module, saved_model, verify};
use graphfrost_passes::Context;
use graphfrost_passes::freeze::{self as pipeline, Frozen};
use graphfrost_passes::graph::{externalize, lower_entry};

use crate::files::{self, OpenedModel};
use crate::guard::OutputGuard;
use crate::mlir;

pub use options::{Format, FreezeOptions, Mutable, Target};
pub use report::{DroppedWrite, ExternalWeights, FreezeReport, SignatureTensors, StateTensors};
pub use script::Script;

/// Freezes a SavedModel, MetaGraph or GraphDef into one graph that needs no other file.
///
/// `out` is written as text if its name ends in `.pbtxt`, as MLIR if in `.mlir`, and otherwise in
/// binary; `-` is standard output. On any error it stays as it was.
///
/// ```
/// use graphfrost::{FreezeOptions, freeze};
///
/// # let folder = tempfile::tempdir()?;
/// # let out = folder.path().join("frozen.pb");
/// let report = freeze("fixtures/dense/model", &out, &FreezeOptions::new())?;
/// assert_eq!(report.outputs["logits"], "logits:0");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn freeze(
    model: impl AsRef<Path>,
    out: impl AsRef<Path>,
    options: &FreezeOptions,
) -> crate::Result<FreezeReport> {
    save::check_form(options)?;
    let graph = if options.request.signatures == Signatures::All {
        lower_together(model.as_ref(), options)?
    } else {
        prepare_one(model.as_ref(), options)?.lower()?
    };
    table_files::check_present(&graph.module).map_err(|error| error.in_file(model))?;
    Ok(save::save(graph, out.as_ref(), options)?)
}

/// A model that is frozen in memory. No weight has been read.
pub(crate) struct Prepared {
    pub frozen: Frozen,
    pub signature: Option<Signature>,
    pub warnings: Vec<String>,
    tags: Option<Vec<String>>,
    pub input: Arc<InputFile>,
    pub saved_files: Vec<Arc<InputFile>>,
    pub reads: Reads,
    checkpoint: Option<PathBuf>,
}

/// A frozen graph that has only to be written.
struct Standalone {
    module: Module,
    report: FreezeReport,
    signatures: Vec<Signature>,
    tags: Option<Vec<String>>,
    /// The files that must not change until the output is in place.
    inputs: Vec<Arc<InputFile>>,
    reads: Reads,
}

impl Standalone {
    fn guard(&self, force: bool) -> OutputGuard {
        OutputGuard::new(force).reading(&self.reads).needing(files::needed_by(&self.module))
    }
}

/// Freezes one signature for export.
pub(crate) fn prepare(model: &Path, options: &FreezeOptions) -> Result<Prepared> {
    prepare_one(model, &for_export(options))
}

/// Freezes each signature for export, from one load of the model. A variable that one writes is
/// state in each that touches it, under one name.
pub(crate) fn prepare_all(model: &Path, options: &FreezeOptions) -> Result<Vec<Prepared>> {
    let (opened, loaded, options) = load_all(model, &for_export(options))?;
    let (each, warnings) = run_passes(&loaded, &opened, &options, |context| {
        pipeline::run_each(&loaded, &options.settings, context)
    })?;
    let prepared = each.into_iter().zip(&loaded.signatures).map(|(frozen, signature)| {
        let signature = serving::renamed(signature, &options.settings.renames);
        Prepared::of(frozen, Some(signature), warnings.clone(), &loaded, &opened)
    });
    Ok(prepared.collect())
}

fn for_export(options: &FreezeOptions) -> FreezeOptions {
    let mut options = options.clone();
    options.settings.is_for_export = true;
    options
}

fn load_all(model: &Path, options: &FreezeOptions) -> Result<(OpenedModel, Loaded, FreezeOptions)> {
    let opened = files::open(model)?.trusting_links(options.trust_links);
    let mut loaded =
        opened.load(&Request { signatures: Signatures::All, ..options.request.clone() })?;
    let options = table_files::take_choices(&mut loaded, options.clone());
    Ok((opened, loaded, options))
}

/// One graph with every signature.
fn lower_together(model: &Path, options: &FreezeOptions) -> Result<Standalone> {
    let (opened, loaded, options) = load_all(model, options)?;
    let (frozen, warnings) = run_passes(&loaded, &opened, &options, |context| {
        pipeline::run_together(&loaded, &options.settings, context)
    })?;
    let signatures =
        loaded.signatures.iter().map(|it| serving::renamed(it, &options.settings.renames));
    Prepared::of(frozen, None, warnings, &loaded, &opened).lower_with(signatures.collect())
}

/// Returns what `run` does, and the warnings so far.
fn run_passes<T>(
    loaded: &Loaded,
    opened: &OpenedModel,
    options: &FreezeOptions,
    run: impl FnOnce(&mut Context) -> Result<T>,
) -> Result<(T, Vec<String>)> {
    let (input, reads) = (&opened.input, &opened.access.reads);
    for file in externalize::mapped_files(&loaded.module) {
        for place in files::places_of(file.as_ref(), input.path()) {
            reads.add(&place);
        }
    }
    let show = options.after_each_pass.as_ref().map(mlir::observer);
    let mut context = Context::observed_by(show.as_deref());
    let outcome = run(&mut context).map_err(|error| error.in_file(input.path()))?;
    Ok((outcome, loaded.warnings.iter().cloned().chain(context.warnings).collect()))
}

fn prepare_one(model: &Path, options: &FreezeOptions) -> Result<Prepared> {
    let outputs = &options.settings.outputs;
    let is_implicit = options.request.signatures == Signatures::Default && !outputs.is_empty();
    let signatures = if is_implicit { Signatures::All } else { options.request.signatures.clone() };
    let opened = files::open(model)?.trusting_links(options.trust_links);
    let mut loaded = opened.load(&Request {
        signatures,
        outputs: outputs.clone(),
        ..options.request.clone()
    })?;
    let options = &table_files::take_choices(&mut loaded, options.clone());
    let signature =
        if is_implicit { signature_with(&loaded, outputs) } else { loaded.signatures.first() };
    let prepared = Prepared::new(&loaded, signature, &opened, options);
    drop_aside(loaded.module);
    prepared
}

/// Freeing a large graph node by node takes a tenth as long as freezing it, so another thread does.
fn drop_aside(graph: impl Send + 'static) {
    // If there is no thread to be had, the closure is dropped here, and the graph with it.
    let _ = std::thread::Builder::new().spawn(move || drop(graph));
}

/// With `--outputs` and no `--signature`, a signature counts only if the outputs are keys of it,
/// or if it is the default and they lie within its functions.
pub(crate) fn signature_with<'a>(loaded: &'a Loaded, outputs: &[String]) -> Option<&'a Signature> {
    let has_all = |signature: &&Signature| {
        outputs.iter().all(|key| signature.outputs.iter().any(|output| output.key == *key))
    };
    let is_named_default = |signature: &&Signature| signature.key == saved_model::DEFAULT_SIGNATURE;
    let by_keys = loaded.signatures.iter().filter(has_all).min_by_key(|it| !is_named_default(it));
    by_keys.or_else(|| {
        let default = loaded
            .signatures
            .iter()
            .find(|it| is_named_default(it) || loaded.signatures.len() == 1);
        default.filter(|signature| pipeline::has_inner_output(loaded, signature, outputs))
    })
}

impl Prepared {
    fn new(
        loaded: &Loaded,
        signature: Option<&Signature>,
        opened: &OpenedModel,
        options: &FreezeOptions,
    ) -> Result<Self> {
        let (frozen, warnings) = run_passes(loaded, opened, options, |context| {
            pipeline::run(loaded, signature, &options.settings, context)
        })?;
        let signature = signature.map(|it| serving::renamed(it, &options.settings.renames));
        Ok(Self::of(frozen, signature, warnings, loaded, opened))
    }

    fn of(
        frozen: Frozen,
        signature: Option<Signature>,
        warnings: Vec<String>,
        loaded: &Loaded,
        opened: &OpenedModel,
    ) -> Self {
        Self {
            frozen,
            signature,
            warnings,
            tags: loaded.tags.clone(),
            input: opened.input.clone(),
            saved_files: loaded.saved.files(),
            reads: opened.access.reads.clone(),
            checkpoint: loaded.saved.checkpoint_used(),
        }
    }

    fn lower(self) -> Result<Standalone> {
        self.lower_with(Vec::new())
    }

    /// `together` has the signatures of a graph that holds them all, and is otherwise empty.
    fn lower_with(self, together: Vec<Signature>) -> Result<Standalone> {
        let Self { mut frozen, signature, warnings, tags, input, saved_files, reads, checkpoint } =
            self;
        let lowered = lower_entry::lower(&mut frozen.module, &mut Context::default())
            .map_err(|error| error.in_file(input.path()))?;
        verify::check(&frozen.module)?;
        let tensors = |(index, it): (usize, &Signature)| {
            (it.key.clone(), SignatureTensors::of(&frozen, &lowered, index))
        };
        let report = FreezeReport {
            signatures: together.iter().enumerate().map(tensors).collect(),
            signature: signature.as_ref().map(|signature| signature.key.clone()),
            warnings,
            checkpoint,
            ..FreezeReport::new(&frozen, lowered)
        };
        let inputs = saved_files.into_iter().chain([input]).collect();
        let signatures = together.into_iter().chain(signature).collect();
        Ok(Standalone { module: frozen.module, report, signatures, tags, inputs, reads })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIGNATURES: &str = "tests/freeze/one-signature-writes-what-another-reads.pbtxt";

    #[test]
    fn a_variable_that_one_signature_assigns_is_state_in_all() {
        let model = Path::new(env!("CARGO_MANIFEST_DIR")).join(SIGNATURES);
        let refusal = prepare_all(&model, &FreezeOptions::new()).err().unwrap();
        assert_eq!(refusal.kind(), crate::ErrorKind::WrittenVariable);

        let each = prepare_all(&model, &FreezeOptions::new().mutable(Mutable::Promote)).unwrap();
        let state = each.iter().flat_map(|it| &it.frozen.state).map(|it| it.variable.as_str());
        assert_eq!(Vec::from_iter(state), ["v", "v"]);
    }
}
