//! Finds the models and checkpoints that a path holds.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use graphfrost_base::{Error, Result, decode_text, err, foreign};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::saved_model_file;
use graphfrost_ir::saved_model;
use graphfrost_proto::text;
use walkdir::WalkDir;

pub enum Discovered {
    /// `base` is the Serving base path that it was found under.
    Model {
        path: PathBuf,
        file: PathBuf,
        base: Option<PathBuf>,
    },
    Checkpoint(PathBuf),
    Unreadable(PathBuf, Error),
}

impl Discovered {
    pub fn path(&self) -> &Path {
        let (Self::Model { path, .. } | Self::Checkpoint(path) | Self::Unreadable(path, _)) = self;
        path
    }

    fn graph(file: PathBuf) -> Self {
        Self::Model { path: file.clone(), file, base: None }
    }
}

/// Within a folder the graphs come first, so that a checkpoint is checked along with its graph.
pub fn targets(path: &Path) -> Result<Vec<Discovered>> {
    if Checkpoint::is_named_by(path) {
        let located = Checkpoint::locate(path).map(Discovered::Checkpoint);
        return Ok(vec![
            located.unwrap_or_else(|error| Discovered::Unreadable(path.to_owned(), error)),
        ]);
    }
    if !path.metadata().map_err(|cause| Error::io("read", path, &cause))?.is_dir() {
        return Ok(vec![Discovered::graph(path.to_owned())]);
    }
    let mut targets = Vec::new();
    let folders = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    for entry in folders.filter_entry(|entry| entry.depth() == 0 || is_searched(entry.path())) {
        let found = match entry {
            Ok(folder) => in_folder(folder.path(), folder.depth() > 0, &mut targets)
                .map_err(|error| (folder.into_path(), error)),
            Err(cause) => unreadable(cause),
        };
        targets.extend(found.err().map(|(path, error)| Discovered::Unreadable(path, error)));
    }
    if targets.is_empty() {
        return Err(
            err!(NotFound, "there is no model or checkpoint under this folder").in_file(path)
        );
    }
    Ok(targets)
}

/// A link that leads nowhere, or back up, hides no folder.
fn unreadable(cause: walkdir::Error) -> Result<(), (PathBuf, Error)> {
    match (cause.path(), cause.io_error()) {
        (Some(path), Some(cause)) if cause.kind() != io::ErrorKind::NotFound => {
            Err((path.to_owned(), Error::io("read", path, cause)))
        }
        _ => Ok(()),
    }
}

/// Not hidden folders, nor those that are part of a SavedModel.
fn is_searched(path: &Path) -> bool {
    let is_part = saved_model::FOLDERS.iter().any(|part| path.ends_with(part));
    path.is_dir()
        && !is_hidden(path)
        && !(is_part && path.parent().and_then(saved_model_file).is_some())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn in_folder(folder: &Path, is_found: bool, targets: &mut Vec<Discovered>) -> Result<()> {
    let own = saved_model_file(folder);
    let is_version =
        folder.file_name().and_then(|name| name.to_str()?.parse::<u64>().ok()).is_some();
    let base = if is_found && is_version { folder.parent().map(Path::to_owned) } else { None };
    targets.extend(own.clone().map(|file| Discovered::Model {
        path: folder.to_owned(),
        file,
        base,
    }));
    let entries = WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name();
    let files = entries.into_iter().flatten().map(walkdir::DirEntry::into_path);
    let graphs = files.filter(|file| Some(file) != own.as_ref() && is_graph(file));
    targets.extend(graphs.map(Discovered::graph));
    targets.extend(Checkpoint::all_in(folder)?.into_iter().map(Discovered::Checkpoint));
    Ok(())
}

/// Whether a file that nobody named is meant to be a graph.
fn is_graph(file: &Path) -> bool {
    const OTHER_MESSAGES: [&str; 4] =
        ["fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb", "saved_model_debug_info.pb"];
    // A saver whose prefix is a folder writes this.
    if file.ends_with(".meta") {
        return file.is_file();
    }
    if !file.is_file() || is_hidden(file) || OTHER_MESSAGES.iter().any(|name| file.ends_with(name))
    {
        return false;
    }
    match file.extension().and_then(|ending| ending.to_str()) {
        Some("pb" | "meta" | "mlir") => true,
        Some("pbtxt") => !is_other_text(file),
        _ => false,
    }
}

/// Label maps and many tools' settings are `.pbtxt` files too.
fn is_other_text(file: &Path) -> bool {
    const HEAD_BYTES: u64 = 64 << 10;
    let mut head = Vec::new();
    let read =
        std::fs::File::open(file).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    read.is_ok()
        && foreign::identify(&head).is_none()
        && text::guess_root(&decode_text(&head)).is_none()
}
