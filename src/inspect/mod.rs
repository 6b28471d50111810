//! `inspect`: what a model or a checkpoint holds.

pub(crate) mod held;
mod likely;
mod obstacles;
mod ops;
mod report;
mod search;
mod summary;
mod tensor;

use std::path::{Path, PathBuf};

use graphfrost_base::Result;
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::{Home, MetaGraph, Request, Signatures};

use crate::files::{ModelOrCheckpoint, OpenedModel, without_effect};
use search::TensorSearch;

pub use report::*;
pub use tensor::TensorValues;

/// How to inspect a model.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct InspectOptions {
    tags: Option<Vec<String>>,
    checkpoint: Option<PathBuf>,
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

    /// Whether an asset may be a link to any file, and not only to one that lies with the model.
    pub fn trust_links(mut self, trust: bool) -> Self {
        self.trust_links = trust;
        self
    }

    fn request(&self) -> Request {
        Request {
            tags: self.tags.clone(),
            signatures: Signatures::All,
            checkpoint: self.checkpoint.clone(),
            every_function: true,
            ..Request::default()
        }
    }
}

/// Describes a model or a checkpoint, without reading its weights.
///
/// Only a graph that cannot be read is an error. A checkpoint or an asset that is missing or
/// damaged shows in the report.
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
    };
    match ModelOrCheckpoint::open(path.as_ref())? {
        ModelOrCheckpoint::Checkpoint(checkpoint) => {
            let flags = [
                ("--tags", options.tags.is_some()),
                ("--checkpoint", options.checkpoint.is_some()),
            ];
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
    report.warnings.clone_from(&model.notes);
    model.for_each_graph(&options.request(), |loaded, meta| {
        let version = meta.map(MetaGraph::tensorflow_version).filter(|version| !version.is_empty());
        report.graphs.push(GraphSummary {
            tags: meta.map(|meta| meta.tags().to_vec()).unwrap_or_default(),
            tensorflow_version: version.map(str::to_owned),
            ..summary::graph(loaded, path, &mut report.warnings)
        });
    })?;
    // A checkpoint that cannot be opened has been reported for the variables that need it.
    if report.graphs.iter().any(|graph| !graph.variables.is_empty())
        && let Ok(checkpoint) = open_checkpoint(&model.home(), options)
    {
        report.checkpoint = Some(summary::checkpoint(&checkpoint, &mut report.warnings));
    }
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
