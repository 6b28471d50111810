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
pub use report::{DroppedWrite, ExternalWeights, FreezeReport, StateTensors};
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
    let graph = prepare(model.as_ref(), options)?.lower()?;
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
    signature: Option<Signature>,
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

pub(crate) fn prepare(model: &Path, options: &FreezeOptions) -> Result<Prepared> {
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

/// With `--outputs` and no `--signature`, a signature counts only if the outputs are keys of it.
fn signature_with<'a>(loaded: &'a Loaded, outputs: &[String]) -> Option<&'a Signature> {
    let has_all = |signature: &&Signature| {
        outputs.iter().all(|key| signature.outputs.iter().any(|output| output.key == *key))
    };
    loaded
        .signatures
        .iter()
        .filter(has_all)
        .min_by_key(|signature| signature.key != saved_model::DEFAULT_SIGNATURE)
}

impl Prepared {
    fn new(
        loaded: &Loaded,
        signature: Option<&Signature>,
        opened: &OpenedModel,
        options: &FreezeOptions,
    ) -> Result<Self> {
        let (input, reads) = (&opened.input, &opened.access.reads);
        for file in externalize::mapped_files(&loaded.module) {
            files::places_of(file.as_ref(), input.path()).for_each(|place| reads.add(&place));
        }
        let show = options.after_each_pass.as_ref().map(mlir::observer);
        let mut context = Context::observed_by(show.as_deref());
        let frozen = pipeline::run(loaded, signature, &options.settings, &mut context)
            .map_err(|error| error.in_file(input.path()))?;
        Ok(Self {
            frozen,
            signature: signature.cloned(),
            warnings: loaded.warnings.iter().cloned().chain(context.warnings).collect(),
            tags: loaded.tags.clone(),
            input: input.clone(),
            saved_files: loaded.saved.files(),
            reads: reads.clone(),
            checkpoint: loaded.saved.checkpoint_used(),
        })
    }

    fn lower(self) -> Result<Standalone> {
        let Self { mut frozen, signature, warnings, tags, input, saved_files, reads, checkpoint } =
            self;
        let lowered = lower_entry::lower(&mut frozen.module, &mut Context::default())
            .map_err(|error| error.in_file(input.path()))?;
        verify::check(&frozen.module)?;
        let report = FreezeReport {
            signature: signature.as_ref().map(|signature| signature.key.clone()),
            warnings,
            checkpoint,
            ..FreezeReport::new(&frozen, lowered)
        };
        let inputs = saved_files.into_iter().chain([input]).collect();
        Ok(Standalone { module: frozen.module, report, signature, tags, inputs, reads })
    }
}
