//! `inspect`: what a model or a checkpoint holds.

pub(crate) mod held;
mod measured;
mod ops;
mod page;
mod rehearsal;
mod report;
mod search;
mod subject;
mod summary;
mod tensor;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphfrost_base::Result;
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::{Home, MetaGraph, Request, Signatures};
use graphfrost_ir::Shape;
use graphfrost_ir::loaded::Loaded;
use graphfrost_passes::freeze::Settings;
use page::Page;
use search::TensorSearch;

use crate::files::{Model, ModelOrCheckpoint, OpenedModel, without_effect};
use crate::guard::OutputGuard;

pub use report::*;
pub use tensor::TensorValues;

/// How to inspect a model.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct InspectOptions {
    tags: Option<Vec<String>>,
    checkpoint: Option<PathBuf>,
    signature: Option<String>,
    /// Has only outputs and input shapes.
    settings: Settings,
    lists_nodes: bool,
    force: bool,
    trust_links: bool,
}

impl InspectOptions {
    /// Describes every graph, with the checkpoint that lies beside it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Describes only the graph that has exactly these tags.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tags = Some(tags.into_iter().map(Into::into).collect());
        self
    }

    /// Takes the variables from this checkpoint: its prefix, any of its files, or its folder.
    pub fn checkpoint(mut self, path: impl Into<PathBuf>) -> Self {
        self.checkpoint = Some(path.into());
        self
    }

    /// Describes only this signature. By default each is listed, and the [`Subject`] is
    /// `serving_default`, or else the first.
    pub fn signature(mut self, key: impl Into<String>) -> Self {
        self.signature = Some(key.into());
        self
    }

    /// Makes the [`Subject`] what these tensors need, in place of a signature's outputs.
    pub fn outputs(mut self, outputs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.outputs = outputs.into_iter().map(Into::into).collect();
        self
    }

    /// Narrows the shape of one of the [`Subject`]'s inputs. A size of -1 stays as the model has it.
    pub fn input_shape(
        mut self,
        input: impl Into<String>,
        dims: impl IntoIterator<Item = i64>,
    ) -> Self {
        self.settings.input_shapes.push((input.into(), Shape::of(dims)));
        self
    }

    /// Whether to fill in [`GraphSummary::node_list`].
    ///
    /// ```
    /// use graphfrost::{InspectOptions, inspect};
    ///
    /// let options = InspectOptions::new().input_shape("x", [10, 4]).nodes(true);
    /// let graph = &inspect("fixtures/dense/model", &options)?.graphs[0];
    /// assert_eq!((graph.parameters, graph.macs), (67, Some(560)));
    /// let last = graph.node_list.iter().flatten().find(|node| node.name == "logits").unwrap();
    /// assert_eq!(last.outputs[0].to_string(), "float32[10,3]");
    /// # Ok::<(), graphfrost::Error>(())
    /// ```
    pub fn nodes(mut self, list: bool) -> Self {
        self.lists_nodes = list;
        self
    }

    /// Whether [`Inspection::write_html`] may replace a file that was read, or a part of a model.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Whether an asset may be a link to any file, and not only to one that lies with the model.
    pub fn trust_links(mut self, trust: bool) -> Self {
        self.trust_links = trust;
        self
    }

    /// Each flag that chooses a subject, and whether it was given.
    fn choices(&self) -> [(&'static str, bool); 3] {
        [
            ("--signature", self.signature.is_some()),
            ("--outputs", !self.settings.outputs.is_empty()),
            ("--input-shape", !self.settings.input_shapes.is_empty()),
        ]
    }

    fn request(&self) -> Request {
        Request {
            tags: self.tags.clone(),
            signatures: self.signature.clone().map_or(Signatures::All, Signatures::Named),
            outputs: self.settings.outputs.clone(),
            checkpoint: self.checkpoint.clone(),
            every_function: true,
            ..Request::default()
        }
    }
}

/// Describes a model or a checkpoint, without reading its weights.
///
/// Only a graph that cannot be read, or a choice that it cannot meet, is an error. A checkpoint or
/// an asset that is missing or damaged shows in the report. If the options choose a signature,
/// outputs or shapes, only the graph that [`freeze`](crate::freeze()) would take is described.
///
/// ```
/// use graphfrost::{InspectOptions, inspect};
///
/// let model = inspect("fixtures/dense/model", &InspectOptions::new())?;
/// let signature = &model.graphs[0].signatures[0];
/// assert_eq!(signature.outputs[0].key, "logits");
/// # Ok::<(), graphfrost::Error>(())
/// ```
pub fn inspect(path: impl AsRef<Path>, options: &InspectOptions) -> crate::Result<Inspection> {
    let mut report = Inspection {
        path: String::new(),
        kind: FileKind::Checkpoint,
        graphs: Vec::new(),
        checkpoint: None,
        warnings: Vec::new(),
        page: Page { graphs: Vec::new(), guard: OutputGuard::new(options.force) },
    };
    match ModelOrCheckpoint::open(path.as_ref())? {
        ModelOrCheckpoint::Checkpoint(checkpoint) => {
            let flags = [
                ("--tags", options.tags.is_some()),
                ("--checkpoint", options.checkpoint.is_some()),
                ("--nodes", options.lists_nodes),
            ];
            let flags = [flags, options.choices()].concat();
            report.warnings.extend(without_effect(&flags, "on a checkpoint"));
            report.path = checkpoint.prefix().to_string_lossy().into_owned();
            report.checkpoint = Some(summary::checkpoint(&checkpoint, &mut report.warnings));
        }
        ModelOrCheckpoint::Model(model) => {
            describe_model(&model.trusting_links(options.trust_links), options, &mut report)?
        }
    }
    Ok(report)
}

fn describe_model(
    model: &OpenedModel,
    options: &InspectOptions,
    report: &mut Inspection,
) -> Result<()> {
    let path = model.input.path();
    report.path = path.to_string_lossy().into_owned();
    report.kind = model.model.kind();
    report.page.guard = OutputGuard::new(options.force).reading(&model.access.reads);
    let mut outcome = Ok(());
    if options.choices().iter().any(|&(_, is_given)| is_given) {
        let loaded = model.load(&options.request())?;
        let meta = match &model.model {
            Model::Protobuf(file) => {
                Some(&file.meta_graphs()[graphfrost_import::tagged(file, options.tags.as_deref())?])
            }
            Model::Mlir(_) => None,
        };
        outcome = describe_graph(loaded, meta, options, path, report);
    } else {
        report.warnings.clone_from(&model.notes);
        model.for_each_graph(&options.request(), |loaded, meta| {
            if outcome.is_ok() {
                outcome = describe_graph(loaded, meta, options, path, report);
            }
        })?;
    }
    outcome?;
    // A checkpoint that cannot be opened has been reported for the variables that need it.
    if report.graphs.iter().any(|graph| !graph.variables.is_empty())
        && let Ok(checkpoint) = open_checkpoint(&model.home(), options)
    {
        report.checkpoint = Some(summary::checkpoint(&checkpoint, &mut report.warnings));
    }
    Ok(())
}

fn describe_graph(
    loaded: Loaded,
    meta: Option<&MetaGraph>,
    options: &InspectOptions,
    file: &Path,
    report: &mut Inspection,
) -> Result<()> {
    let (summary, measured) = summary::graph(loaded, meta, options, file, &mut report.warnings)?;
    let version = meta.map(MetaGraph::tensorflow_version).filter(|version| !version.is_empty());
    report.graphs.push(GraphSummary {
        tags: meta.map(|meta| meta.tags().to_vec()).unwrap_or_default(),
        tensorflow_version: version.map(str::to_owned),
        ..summary
    });
    report.page.graphs.push(Arc::new(measured));
    Ok(())
}

fn open_checkpoint(home: &Home, options: &InspectOptions) -> Result<Checkpoint> {
    let chosen = options.checkpoint.as_deref().map(Checkpoint::locate).transpose()?;
    home.open_checkpoint(chosen.as_deref())
}

/// Reads one tensor, by any name that [`inspect`] shows for it: a variable's, a checkpoint's key,
/// or that of a `Const` node in the graph.
///
/// ```
/// use graphfrost::{InspectOptions, inspect_tensor};
///
/// let bias = inspect_tensor("fixtures/dense/model", "head/bias", &InspectOptions::new())?;
/// println!("{} = {bias}", bias.ty());
/// # Ok::<(), graphfrost::Error>(())
/// ```
pub fn inspect_tensor(
    path: impl AsRef<Path>,
    name: &str,
    options: &InspectOptions,
) -> crate::Result<TensorValues> {
    let mut search = TensorSearch::new(name);
    let found = match ModelOrCheckpoint::open(path.as_ref())? {
        ModelOrCheckpoint::Checkpoint(checkpoint) => search.in_checkpoint(&checkpoint)?,
        ModelOrCheckpoint::Model(model) => {
            let checkpoint = open_checkpoint(&model.home(), options);
            match (search.in_graph(&model.load(&options.request())?)?, checkpoint) {
                (None, Ok(checkpoint)) => search.in_checkpoint(&checkpoint)?,
                (found, _) => found,
            }
        }
    };
    let tensor = found.ok_or_else(|| search.into_error().in_file(path))?;
    Ok(TensorValues::read(name, tensor)?)
}
