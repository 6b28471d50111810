//! From the paths that users give to models, and from models to the paths that users ask for.
//!
//! Every subcommand opens a MODEL and saves an OUT here, so each format is added in one place.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphfrost_base::{ErrorKind, InputFile, Result};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_export::{self as export, Outputs, Progress};
use graphfrost_import::{
    self as import, ContainerKind, FileAccess, Home, ImportScope, MetaGraph, ModelFile,
};
use graphfrost_ir::Module;
use graphfrost_ir::container::Container;
use graphfrost_ir::loaded::Loaded;
use graphfrost_passes::freeze;
use graphfrost_passes::graph::externalize;

use crate::{FileKind, mlir};

/// A model's file, of whichever format its content is in.
pub enum Model {
    /// A GraphDef, MetaGraph or SavedModel, in binary or text.
    Protobuf(ModelFile),
    Mlir(mlir::MlirFile),
}

pub struct OpenedModel {
    pub model: Model,
    /// Give this to [`Outputs::made_from`].
    pub input: Arc<InputFile>,
    /// What was chosen on the user's behalf.
    pub notes: Vec<String>,
    /// Holds for every load, whatever its request says. Give its `reads` to the guard.
    pub access: FileAccess,
}

pub fn open(path: &Path) -> Result<OpenedModel> {
    let located = import::locate(path)?;
    let access = FileAccess { base: located.base, ..FileAccess::default() };
    // Opened once only, since it may be a pipe.
    let input = access.reads.open(&located.file)?;
    let model = match mlir::MlirFile::read(&input)? {
        Some(source) => Model::Mlir(source),
        None => Model::Protobuf(ModelFile::from_input(input.clone())?),
    };
    Ok(OpenedModel { model, input, notes: located.notes, access })
}

/// What `inspect` and `diff` take.
pub enum ModelOrCheckpoint {
    Model(OpenedModel),
    Checkpoint(Checkpoint),
}

impl ModelOrCheckpoint {
    /// A folder stands for its checkpoint only if it is no model.
    pub fn open(path: &Path) -> Result<Self> {
        let prefix = if Checkpoint::is_named_by(path) {
            Checkpoint::locate(path)?
        } else if path.is_dir()
            && let Err(no_model) = import::locate(path)
        {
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
                ContainerKind::SavedModel => FileKind::SavedModel,
                ContainerKind::MetaGraph => FileKind::MetaGraph,
                ContainerKind::GraphDef => FileKind::GraphDef,
            },
            Self::Mlir(_) => FileKind::Mlir,
        }
    }
}

impl OpenedModel {
    /// Whether assets are read through links that lead anywhere.
    pub fn trusting_links(mut self, trust: bool) -> Self {
        self.access.trust_links = trust;
        self
    }

    pub fn home(&self) -> Home {
        let home = match &self.model {
            Model::Protobuf(file) => Home::of(file),
            Model::Mlir(_) => Home::loose(self.input.path()),
        };
        home.with(&self.access)
    }

    /// The paths of the external weights that any of its graphs maps.
    pub fn mapped_files(&self) -> Result<Vec<String>> {
        let modules = match &self.model {
            Model::Mlir(source) => source.modules()?,
            Model::Protobuf(file) => (0..file.meta_graphs().len())
                .map(|index| Ok(file.import(index, ImportScope::All)?.module))
                .collect::<Result<_>>()?,
        };
        Ok(modules.iter().flat_map(externalize::mapped_files).map(str::to_owned).collect())
    }

    fn own(&self, request: &import::Request) -> import::Request {
        import::Request { access: self.access.clone(), ..request.clone() }
    }

    /// Loads the graph that has the request's tags or, if it has none, each graph in turn.
    pub fn for_each_graph(
        &self,
        request: &import::Request,
        mut visit: impl FnMut(Loaded, Option<&MetaGraph>),
    ) -> Result<()> {
        let request = &self.own(request);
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
        let request = &self.own(request);
        let mut loaded = match &self.model {
            Model::Protobuf(file) => import::load_file(file, request)?,
            Model::Mlir(source) => source.load(request)?,
        };
        loaded.warnings.splice(..0, self.notes.clone());
        Ok(loaded)
    }
}

/// Where a file may lie that the graph in `graph_file` names as `path`. A relative path starts at
/// the folder that the graph is run from: the working one, or one of those that hold the graph.
pub fn places_of(path: &Path, graph_file: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let graph_file = graph_file.canonicalize().unwrap_or_default();
    let near_graph = graph_file.ancestors().skip(1).map(|folder| folder.join(path));
    Vec::from_iter([path.to_owned()].into_iter().chain(near_graph)).into_iter()
}

/// The files that a graph opens when it runs, as far as it spells them out.
pub fn needed_by(module: &Module) -> Vec<String> {
    let mapped = externalize::mapped_files(module).map(str::to_owned);
    mapped.chain(freeze::files_read(module).map(|file| file.path)).collect()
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
    if mlir::is_asked_for(path)
        && let Container::GraphDef(module) = container
    {
        mlir::save(outputs, path, std::slice::from_ref(module), &Default::default())?;
        return Ok(Vec::new());
    }
    export::stage_model(outputs, path, &export::container(container)?, container.kind(), progress)
}
