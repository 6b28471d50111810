//! `inspect`: what a model or a checkpoint holds.

mod likely;
mod obstacles;
mod ops;
mod report;
mod summary;
mod tensor;

use std::path::{Path, PathBuf};

use graphfrost_base::{Error, ErrorKind, Result, did_you_mean, err, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::{Home, ModelFile, Request, Signatures, declared_variables};
use graphfrost_import::{load_file, load_graph, locate, tagged};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Tensor, names};

use crate::files::{self, Model, Opened};

pub use report::*;
pub use tensor::TensorValues;

/// How to inspect a model.
#[derive(Clone, Debug, Default)]
pub struct InspectOptions {
    tags: Option<Vec<String>>,
    checkpoint: Option<PathBuf>,
}

impl InspectOptions {
    /// Describes every graph, with the checkpoint that lies beside it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Describes only the graph that has exactly these tags.
    #[must_use]
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tags = Some(tags.into_iter().map(Into::into).collect());
        self
    }

    /// Takes the variables from this checkpoint: its prefix, any of its files, or its folder.
    #[must_use]
    pub fn checkpoint(mut self, path: impl Into<PathBuf>) -> Self {
        self.checkpoint = Some(path.into());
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
    let (subject, warnings) = Subject::at(path.as_ref())?;
    let mut report = Inspection {
        path: String::new(),
        kind: FileKind::Checkpoint,
        graphs: Vec::new(),
        checkpoint: None,
        warnings,
    };
    match subject {
        Subject::Checkpoint(checkpoint) => {
            report.path = checkpoint.prefix().to_string_lossy().into_owned();
            report.checkpoint = Some(summary::checkpoint(&checkpoint, &mut report.warnings));
        }
        Subject::Model(file) => describe_model(&file, options, &mut report)?,
    }
    Ok(report)
}

fn describe_model(
    file: &ModelFile,
    options: &InspectOptions,
    report: &mut Inspection,
) -> Result<()> {
    report.path = file.path().to_string_lossy().into_owned();
    report.kind = FileKind::of(file.kind());
    let (request, metas) = (options.request(), file.meta_graphs());
    let chosen = options.tags.as_deref().map(|tags| tagged(file, Some(tags)));
    for index in chosen.transpose()?.map_or(0..metas.len(), |index| index..index + 1) {
        let mut graph =
            summary::graph(load_graph(file, index, &request)?, file.path(), &mut report.warnings);
        graph.tags = metas[index].tags().to_vec();
        let version = metas[index].tensorflow_version();
        graph.tensorflow_version = (!version.is_empty()).then(|| version.to_owned());
        report.graphs.push(graph);
    }
    // A checkpoint that cannot be opened has been reported for the variables that need it.
    if report.graphs.iter().any(|graph| !graph.variables.is_empty())
        && let Ok(checkpoint) = open_checkpoint(file, options)
    {
        report.checkpoint = Some(summary::checkpoint(&checkpoint, &mut report.warnings));
    }
    Ok(())
}

fn open_checkpoint(file: &ModelFile, options: &InspectOptions) -> Result<Checkpoint> {
    let chosen = options.checkpoint.as_deref().map(Checkpoint::locate).transpose()?;
    Home::of(file).open_checkpoint(chosen.as_deref())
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
    let mut search = Search { name, passed: Vec::new(), failure: None };
    let found = match Subject::at(path.as_ref())?.0 {
        Subject::Checkpoint(checkpoint) => search.in_checkpoint(&checkpoint)?,
        Subject::Model(file) => match search.in_graph(&load_file(&file, &options.request())?)? {
            Some(found) => Some(found),
            None => match open_checkpoint(&file, options) {
                Ok(checkpoint) => search.in_checkpoint(&checkpoint)?,
                Err(_) => None,
            },
        },
    };
    let tensor = found.ok_or_else(|| search.into_error().in_file(path))?;
    Ok(TensorValues::read(name, tensor)?)
}

enum Subject {
    Model(ModelFile),
    Checkpoint(Checkpoint),
}

impl Subject {
    /// What `path` names, and notes on how that was chosen.
    fn at(path: &Path) -> Result<(Self, Vec<String>)> {
        let checkpoint = || Checkpoint::open(&Checkpoint::locate(path)?);
        if Checkpoint::is_named_by(path) {
            return Ok((Self::Checkpoint(checkpoint()?), Vec::new()));
        }
        match files::open(path) {
            Ok(Opened { model: Model::Protobuf(file), notes, .. }) => {
                Ok((Self::Model(file), notes))
            }
            Err(error) if !path.is_dir() || locate(path).is_ok() => Err(error),
            Err(no_model) => match checkpoint() {
                Ok(checkpoint) => Ok((Self::Checkpoint(checkpoint), Vec::new())),
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                Err(_) => Err(no_model),
            },
        }
    }
}

/// A search for a tensor by name, which remembers what it passed in order to offer near names.
struct Search<'a> {
    name: &'a str,
    passed: Vec<String>,
    /// Why a variable that might be the one could not be read.
    failure: Option<Error>,
}

impl Search<'_> {
    fn is(&mut self, candidate: &str) -> bool {
        self.passed.push(candidate.to_owned());
        candidate == self.name || (candidate, 0) == names::split_tensor(self.name)
    }

    fn in_graph(&mut self, model: &Loaded) -> Result<Option<Tensor>> {
        let mut by_node = None;
        for (variable, declared) in declared_variables(&model.module) {
            let saved = model.saved.variable(&variable);
            match &saved {
                Ok(saved) if self.is(&saved.label) => return Ok(Some(saved.value.clone())),
                Err(error) if error.kind() != ErrorKind::Invalid => {
                    self.failure = Some(error.clone())
                }
                _ => {}
            }
            if self.is(&declared.node) || self.is(declared.name(&variable)) {
                by_node.get_or_insert(saved.map(|saved| saved.value));
            }
        }
        let Some(graph) = model.module.graph.map(|graph| &model.module[graph]) else {
            return Ok(None);
        };
        let mut constants =
            graph.nodes().map(|node| &graph[node]).filter(|node| node.op == "Const");
        let constant =
            || Some(constants.find(|node| self.is(&node.name))?.attrs.get("value")?.to_tensor());
        by_node.or_else(constant).transpose()
    }

    fn in_checkpoint(&mut self, checkpoint: &Checkpoint) -> Result<Option<Tensor>> {
        if checkpoint.entry(self.name).is_some() {
            return checkpoint.tensor(self.name).map(Some);
        }
        let names = checkpoint.layer_names()?;
        let found = names.iter().find(|(_, name)| self.is(name));
        found.map(|(key, _)| checkpoint.tensor(key)).transpose()
    }

    fn into_error(self) -> Error {
        self.failure.unwrap_or_else(|| {
            let near = did_you_mean(self.name, self.passed.iter().map(String::as_str));
            err!(Usage, "there is no tensor {}", quoted(self.name))
                .help(near.unwrap_or_else(|| "inspect without --tensor lists them".into()))
        })
    }
}
