//! Running passes by name, and showing the result as MLIR text.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphfrost_base::err;
use graphfrost_import::{self as import, FileAccess, ModelFile, Request, Signatures};
use graphfrost_ir::Module;
use graphfrost_mlir::PrintOptions;
use graphfrost_passes::Context;
use graphfrost_passes::freeze::saved_model_view;
use graphfrost_passes::pipeline::Pipeline;

use crate::callback::Callback;
use crate::files::{self, Model, OpenedModel};
use crate::guard::{Destination, OutputGuard};
use crate::{Result, mlir};

/// How to run [`opt`]. By default the result is returned as MLIR text.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OptOptions {
    output: Option<PathBuf>,
    tags: Option<Vec<String>>,
    signature: Option<String>,
    checkpoint: Option<PathBuf>,
    print: PrintOptions,
    force: bool,
    trust_links: bool,
    after_each_pass: Option<Callback<mlir::ShowText>>,
}

impl OptOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes the result to a file: MLIR text if the name ends in `.mlir`, and otherwise a GraphDef.
    pub fn output(mut self, path: impl Into<PathBuf>) -> Self {
        self.output = Some(path.into());
        self
    }

    /// The tags of the MetaGraph to take: by default the only one, or else `serve`.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tags = Some(tags.into_iter().map(Into::into).collect());
        self
    }

    /// The one signature to take. By default each becomes an exported function.
    pub fn signature(mut self, key: impl Into<String>) -> Self {
        self.signature = Some(key.into());
        self
    }

    /// The checkpoint that gives global tensors their values: by default the one beside the graph.
    pub fn checkpoint(mut self, path: impl Into<PathBuf>) -> Self {
        self.checkpoint = Some(path.into());
        self
    }

    /// Whether the text has locations, which hold the nodes' names and Python stacks. It has by default.
    pub fn locations(mut self, locations: bool) -> Self {
        self.print.locations = locations;
        self
    }

    /// Whether the text leaves out large tensors, which makes it fit for reading only.
    pub fn elide_tensors(mut self, elide: bool) -> Self {
        self.print.elide_tensors = elide;
        self
    }

    /// Whether the output may replace an input, a checkpoint, a MetaGraph or a trained SavedModel.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Whether an asset may be a link to any file, and not only to one that lies with the model.
    pub fn trust_links(mut self, trust: bool) -> Self {
        self.trust_links = trust;
        self
    }

    /// Is given the module as text after each pass, without its large tensors.
    pub fn after_each_pass(mut self, show: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.after_each_pass = Some(Callback(Arc::new(show)));
        self
    }
}

/// What [`opt`] made and has to say.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OptReport {
    /// The result as MLIR text. Empty if it went to a file.
    pub text: String,
    /// What was chosen on the caller's behalf, and why a pass decided as it did.
    pub notes: Vec<String>,
    /// What the passes left undone, and what the output lacks.
    pub warnings: Vec<String>,
}

/// Runs `pipeline` on `model`. The pipeline is in TensorFlow's syntax, and may be empty.
///
/// ```
/// use graphfrost::{OptOptions, opt};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("input.mlir");
/// let handle = r#""tf.VarHandleOp"() {container = "", shared_name = "w"}"#;
/// let ty = "tensor<!tf_type.resource<tensor<f32>>>";
/// std::fs::write(&path, format!("func.func @main() {{ %w = {handle} : () -> {ty} return }}"))?;
/// let report = opt(&path, "promote-var-handles-to-args", &OptOptions::new())?;
/// assert!(report.text.contains(r#"{tf.resource_name = "w"}"#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn opt(model: impl AsRef<Path>, pipeline: &str, options: &OptOptions) -> Result<OptReport> {
    let pipeline = Pipeline::parse(pipeline)?;
    let opened = files::open(model.as_ref())?.trusting_links(options.trust_links);
    let notes = opened.notes.clone();
    let mut report = OptReport { text: String::new(), notes, warnings: Vec::new() };
    let show = options.after_each_pass.as_ref().map(mlir::observer);
    let mut context = Context::observed_by(show.as_deref());
    let run = || {
        let mut modules = match &opened.model {
            Model::Protobuf(file) => vec![load(file, &opened.access, options, &mut context)?],
            Model::Mlir(source) => {
                let flags = [
                    ("--tags", options.tags.is_some()),
                    ("--signature", options.signature.is_some()),
                    ("--checkpoint", options.checkpoint.is_some()),
                ];
                context.warnings.extend(files::without_effect(&flags, mlir::ON_TEXT));
                source.modules()?
            }
        };
        modules.iter_mut().try_for_each(|module| pipeline.run(module, &mut context))?;
        report.notes.extend(context.notes);
        report.warnings.extend(context.warnings);
        deliver(modules, &opened, options, &mut report)
    };
    run().map_err(|error| error.in_file(opened.input.path()))?;
    Ok(report)
}

fn load(
    file: &ModelFile,
    access: &FileAccess,
    options: &OptOptions,
    context: &mut Context,
) -> graphfrost_base::Result<Module> {
    let request = Request {
        tags: options.tags.clone(),
        signatures: options.signature.clone().map_or(Signatures::All, Signatures::Named),
        checkpoint: options.checkpoint.clone(),
        access: access.clone(),
        ..Request::default()
    };
    let loaded = import::load_file(file, &request)?;
    context.warnings.extend(loaded.warnings.iter().cloned());
    if loaded.signatures.is_empty() {
        Ok(loaded.module)
    } else {
        saved_model_view(&loaded, context)
    }
}

fn deliver(
    modules: Vec<Module>,
    opened: &OpenedModel,
    options: &OptOptions,
    report: &mut OptReport,
) -> graphfrost_base::Result<()> {
    let Some(path) = &options.output else {
        let mut bytes = Vec::new();
        mlir::write(&modules, &options.print, &mut bytes)?;
        report.text = String::from_utf8(bytes).expect("the printer writes ASCII");
        return Ok(());
    };
    let guard = OutputGuard::new(options.force)
        .reading(&opened.access.reads)
        .needing(modules.iter().flat_map(files::needed_by));
    guard.write(Destination::file(path), |outputs| {
        outputs.made_from(&opened.input);
        if mlir::is_asked_for(path) {
            return mlir::save(outputs, path, &modules, &options.print);
        }
        let [mut module] = <[_; 1]>::try_from(modules).map_err(|modules| {
            err!(Usage, "a GraphDef cannot hold the file's {} modules", modules.len())
                .help("write to a name that ends in .mlir")
        })?;
        let PrintOptions { locations, elide_tensors, .. } = options.print;
        let flags = [("--no-locations", !locations), ("--elide-tensors", elide_tensors)];
        report.warnings.extend(files::without_effect(&flags, "on a GraphDef"));
        report.warnings.extend(mlir::lower(&mut module)?.1);
        report.warnings.extend(files::save(outputs, path, &module.into(), &|_, _| {})?);
        Ok(())
    })
}
