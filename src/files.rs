//! From the paths that users give to models, and from models to the paths that users ask for.
//!
//! Every subcommand opens a MODEL and saves an OUT here, so each format is added in one place.

use std::path::Path;
use std::sync::Arc;

use graphfrost_base::{ErrorKind, InputFile, Result};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_export::{self as export, Outputs, Progress};
use graphfrost_import::{self as import, Home, Kind, MetaGraph, ModelFile};
use graphfrost_ir::container::Container;
use graphfrost_ir::loaded::Loaded;

use crate::{FileKind, text};

/// A model's file, of whichever format its content is in.
pub enum Model {
    /// A GraphDef, MetaGraph or SavedModel, in binary or text.
    Protobuf(ModelFile),
    Mlir(text::Source),
}

pub struct Opened {
    pub model: Model,
    /// Give this to [`Outputs::made_from`].
    pub input: Arc<InputFile>,
    /// What was chosen on the user's behalf.
    pub notes: Vec<String>,
}

pub fn open(path: &Path) -> Result<Opened> {
    let located = import::locate(path)?;
    // Opened once only, since it may be a pipe.
    let input = InputFile::open(&located.file)?;
    let model = match text::Source::read(&input)? {
        Some(source) => Model::Mlir(source),
        None => Model::Protobuf(ModelFile::from_input(input.clone())?),
    };
    Ok(Opened { model, input, notes: located.notes })
}

/// What `inspect` and `diff` take.
pub enum Subject {
    Model(Opened),
    Checkpoint(Checkpoint),
}

impl Subject {
    /// A folder stands for its checkpoint only if it is no model.
    pub fn open(path: &Path) -> Result<Self> {
        let prefix = if Checkpoint::is_named_by(path) {
            Checkpoint::locate(path)?
        } else if let Some(Err(no_model)) = path.is_dir().then(|| import::locate(path)) {
            Checkpoint::locate(path).map_err(|error| {
                if error.kind() == ErrorKind::NotFound { no_model } else { error }
            })?
        } else {
            return open(path).map(Self::Model);
        };
        Checkpoint::open(&prefix).map(Self::Checkpoint)
    }
}

impl Model {
    pub fn kind(&self) -> FileKind {
        match self {
            Self::Protobuf(file) => match file.kind() {
                Kind::SavedModel => FileKind::SavedModel,
                Kind::MetaGraph => FileKind::MetaGraph,
                Kind::GraphDef => FileKind::GraphDef,
            },
            Self::Mlir(_) => FileKind::Mlir,
        }
    }
}

impl Opened {
    pub fn home(&self) -> Home {
        match &self.model {
            Model::Protobuf(file) => Home::of(file),
            Model::Mlir(_) => Home::loose(self.input.path()),
        }
    }

    /// Loads the graph that has the request's tags or, if it has none, each graph in turn.
    pub fn for_each_graph(
        &self,
        request: &import::Request,
        mut visit: impl FnMut(Loaded, Option<&MetaGraph>),
    ) -> Result<()> {
        let file = match &self.model {
            Model::Protobuf(file) => file,
            Model::Mlir(source) => return source.load_each(request, |loaded| visit(loaded, None)),
        };
        let chosen =
            request.tags.as_deref().map(|tags| import::tagged(file, Some(tags))).transpose()?;
        for (index, meta) in file.meta_graphs().iter().enumerate() {
            if chosen.is_none_or(|chosen| chosen == index) {
                visit(import::load_graph(file, index, request)?, Some(meta));
            }
        }
        Ok(())
    }

    /// The graph with what a loader would give it. The notes become its first warnings.
    pub fn load(&self, request: &import::Request) -> Result<Loaded> {
        let mut loaded = match &self.model {
            Model::Protobuf(file) => import::load_file(file, request)?,
            Model::Mlir(source) => source.load(request)?,
        };
        loaded.warnings.splice(..0, self.notes.clone());
        Ok(loaded)
    }
}

/// A warning for each of `flags` that was given, but can do nothing under this `condition`.
pub fn without_effect(flags: &[(&str, bool)], condition: &str) -> impl Iterator<Item = String> {
    let given = flags.iter().filter(|(_, is_given)| *is_given);
    given.map(move |(flag, _)| format!("{flag} has no effect {condition}"))
}

/// Stages `container` at `path`, in the format that the name's ending asks for. Returns warnings.
/// A module becomes a container with `into()`.
pub fn save(
    outputs: &mut Outputs,
    path: &Path,
    container: &Container,
    progress: Progress<'_>,
) -> Result<Vec<String>> {
    if let (Container::GraphDef(module), true) = (container, text::is_asked_for(path)) {
        text::save(outputs, path, std::slice::from_ref(module), &Default::default())?;
        return Ok(Vec::new());
    }
    outputs.model(path, &export::container(container)?, container.kind(), progress)
}
