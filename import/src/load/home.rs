//! Where a model lies, which tells where its checkpoint and assets are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphfrost_base::{InputFile, Reads, Result, err};
use graphfrost_checkpoint::Checkpoint;

use super::assets::Assets;
use crate::{ContainerKind, ModelFile};

/// How far a run may reach for a model's files, and which it has read.
#[derive(Clone, Debug, Default)]
pub struct FileAccess {
    pub reads: Reads,
    /// Whether an asset may be a link to any file at all.
    pub trust_links: bool,
    /// The Serving base path by which the model was named, if it was.
    pub base: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Home {
    pub(super) graph: PathBuf,
    pub(super) is_saved_model: bool,
    pub(super) access: FileAccess,
}

impl Home {
    pub fn of(file: &ModelFile) -> Self {
        Self {
            is_saved_model: file.kind() == ContainerKind::SavedModel,
            ..Self::loose(file.path())
        }
    }

    /// A graph that is not a SavedModel's.
    pub fn loose(graph: &Path) -> Self {
        Self { graph: graph.to_owned(), is_saved_model: false, access: FileAccess::default() }
    }

    #[must_use]
    pub fn with(self, access: &FileAccess) -> Self {
        Self { access: access.clone(), ..self }
    }

    /// Empty for a bare file name, so that joining it adds nothing.
    pub fn folder(&self) -> &Path {
        self.graph.parent().unwrap_or(&self.graph)
    }

    /// Opens an asset, which must lie within the model.
    pub fn open_asset(&self, name: &str) -> Result<Arc<InputFile>> {
        Assets::of(self).open(name)
    }

    /// The checkpoint that lies beside a graph which is not a SavedModel's.
    pub(super) fn checkpoint_beside(&self) -> Result<Option<PathBuf>> {
        Checkpoint::beside(&self.graph)
    }

    /// Opens the checkpoint with the `chosen` prefix, or else the model's own.
    pub fn open_checkpoint(&self, chosen: Option<&Path>) -> Result<Checkpoint> {
        let checkpoint = self.find_checkpoint(chosen)?;
        for file in &checkpoint.files() {
            self.access.reads.add(file);
        }
        Ok(checkpoint)
    }

    fn find_checkpoint(&self, chosen: Option<&Path>) -> Result<Checkpoint> {
        if let Some(prefix) = chosen {
            return Checkpoint::open(prefix);
        }
        if !self.is_saved_model {
            return Checkpoint::open(&self.checkpoint_beside()?.ok_or_else(|| {
                err!(NotFound, "the graph has variables, but no checkpoint was found beside it")
                    .in_file(&self.graph)
                    .help("name one with --checkpoint")
            })?);
        }
        let variables = self.folder().join("variables");
        if !variables.is_dir() {
            return Err(err!(NotFound, "the folder with the model's variables is missing")
                .in_file(variables)
                .help("copy the whole model folder, or name a checkpoint with --checkpoint"));
        }
        Checkpoint::open(&variables.join("variables"))
    }
}
