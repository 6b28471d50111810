//! Recognises the files that hold someone's training, which no run could make again.

use std::fs;
use std::path::{Component, Path, PathBuf};

use graphfrost_base::InputFile;
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::{self as import, ContainerKind};
use graphfrost_ir::saved_model::{FOLDERS, GRAPH_FILES};
use graphfrost_passes::graph::externalize;

/// The other files at the top of a SavedModel's folder.
const METADATA_FILES: [&str; 3] = ["fingerprint.pb", "keras_metadata.pb", "saved_model.cpb"];

/// Linux's own limit.
const MOST_SYMLINKS: usize = 40;

/// What the regular file at `path` is, if it is such a file under any of its names.
pub fn describe(path: &Path) -> Option<&'static str> {
    let names = names_of(path);
    if names.iter().any(|name| is_in_trained_model(name)) {
        Some("part of a SavedModel that has variables or assets")
    } else if names.iter().any(|name| is_in_checkpoint(name)) {
        Some("part of a checkpoint")
    } else if names.iter().any(|name| externalize::is_weight_file(name)) {
        Some("one of a graph's external weights")
    } else {
        match import::kind_of(&InputFile::open(path).ok()?)? {
            ContainerKind::MetaGraph => Some("a MetaGraph"),
            // A store calls its files by their hashes, and nothing in it shows who links to them.
            ContainerKind::SavedModel if path.extension().is_none() => Some("a SavedModel's graph"),
            _ => None,
        }
    }
}

/// A step's `.meta` file counts even if it is too damaged to be told by its content.
fn is_in_checkpoint(file: &Path) -> bool {
    let is_meta = file.extension().is_some_and(|ending| ending == "meta");
    Checkpoint::is_named_by(file) || is_meta && Checkpoint::is_named_by(&file.with_extension(""))
}

/// The file that a new one at `path` would put out of use: that one, or else the text graph which
/// a loader passes over once there is a binary one.
pub fn displaced_by(path: &Path) -> PathBuf {
    if path.file_name().is_some_and(|name| name == GRAPH_FILES[0]) && !path.exists() {
        path.with_file_name(GRAPH_FILES[1])
    } else {
        path.to_owned()
    }
}

/// `path` and each path that its symbolic links lead through, as written and with real folders.
/// In a cache of links, such as Hugging Face's, only the first tells what the file is.
pub fn names_of(path: &Path) -> Vec<PathBuf> {
    let (mut names, mut next) = (Vec::new(), std::path::absolute(path).ok());
    for _ in 0..MOST_SYMLINKS {
        let Some(name) = next else { break };
        let folder = name.parent().and_then(|folder| folder.canonicalize().ok());
        let real = folder.as_ref().zip(name.file_name()).map(|(folder, file)| folder.join(file));
        next = folder.zip(fs::read_link(&name).ok()).map(|(folder, target)| folder.join(target));
        names.push(name);
        names.extend(real);
    }
    // Where case does not count, as on macOS and Windows, this is the file's own spelling.
    names.extend(path.canonicalize());
    names.dedup();
    names
}

/// Whether a loader looks at this path within a SavedModel's folder.
pub fn is_saved_model_part(relative: &Path) -> bool {
    let mut parts = GRAPH_FILES.iter().chain(&FOLDERS).chain(&METADATA_FILES);
    parts.any(|part| relative.starts_with(part))
        && relative.components().all(|part| matches!(part, Component::Normal(_)))
}

fn is_in_trained_model(file: &Path) -> bool {
    let mut folders = file.ancestors().skip(1);
    folders.any(|folder| {
        file.strip_prefix(folder).is_ok_and(is_saved_model_part) && is_trained(folder)
    })
}

fn is_trained(folder: &Path) -> bool {
    // External weights are guarded as such, wherever they lie.
    let is_weight = |entry: fs::DirEntry| externalize::is_weight_file(&entry.path());
    let has_files = |name| {
        fs::read_dir(folder.join(name))
            .is_ok_and(|mut it| !it.all(|entry| entry.is_ok_and(is_weight)))
    };
    import::saved_model_file(folder).is_some()
        && ["variables", "assets", "assets.extra"].into_iter().any(has_files)
}
