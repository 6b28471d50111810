//! What becomes of each file in a folder that an output replaces.
//!
//! Only the old output's own files are deleted: the parts of a SavedModel, and the weights that its
//! graph names. Any other file stops the run, or under `--force` is carried into the new folder.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use graphfrost_base::{Error, HashSet, Result, quoted};
use graphfrost_export::FileId;
use graphfrost_import::saved_model_file;
use graphfrost_passes::graph::externalize;
use walkdir::WalkDir;

use super::{Destination, ResolvedGuard, parts, refusal};
use crate::files;

#[derive(Clone, Copy, PartialEq)]
enum FolderRole {
    SavedModel,
    Weights,
}

enum Fate {
    Deleted,
    Kept,
}

/// Returns the files to keep.
pub fn check(judge: &ResolvedGuard<'_>, destination: Destination<'_>) -> Result<Vec<PathBuf>> {
    let Destination { out, is_saved_model, weights } = destination;
    let old_graph = if is_saved_model { saved_model_file(out) } else { Some(out.to_owned()) };
    let own_weights =
        LazyCell::new(|| old_graph.as_deref().map(OwnWeights::of).unwrap_or_default());

    let model = if is_saved_model { Some(out) } else { None };
    let weights = weights.filter(|weights| !model.is_some_and(|model| lies_in(weights, model)));
    let folders = [(model, FolderRole::SavedModel), (weights, FolderRole::Weights)];
    let mut kept = Vec::new();
    for (folder, role) in folders.into_iter().filter_map(|(path, role)| Some((path?, role))) {
        let old = OldFolder { judge, folder, role, out, own_weights: &|| &own_weights };
        for file in files_in(folder) {
            let file = file?;
            if let Fate::Kept = old.fate(&file)? {
                kept.push(file);
            }
        }
    }
    Ok(kept)
}

struct OldFolder<'a> {
    judge: &'a ResolvedGuard<'a>,
    folder: &'a Path,
    role: FolderRole,
    out: &'a Path,
    /// Reads the graph that is being replaced, the first time that it is called.
    own_weights: &'a dyn Fn() -> &'a OwnWeights,
}

impl OldFolder<'_> {
    fn fate(&self, file: &Path) -> Result<Fate> {
        let relative = file.strip_prefix(self.folder).unwrap_or(file);
        let is_saved_model =
            self.role == FolderRole::SavedModel && saved_model_file(self.folder).is_some();
        if externalize::is_weight_file(file) {
            return self.fate_of_weight(file, relative);
        }
        if self.role == FolderRole::Weights && is_same_entry(file, self.out) {
            return Ok(Fate::Deleted);
        }
        if !is_saved_model {
            let advice = "name a new folder, or an empty one: --force does not clear this one";
            return Err(self.holds(relative, "which would be lost").help(advice));
        }
        if !parts::is_saved_model_part(relative) {
            return self.keep_if_forced(relative, "which is no part of a SavedModel");
        }
        if self.judge.is_needed(file) {
            return Ok(Fate::Kept);
        }
        self.judge.check_file(file).map(|()| Fate::Deleted)
    }

    fn fate_of_weight(&self, file: &Path, relative: &Path) -> Result<Fate> {
        let own = (self.own_weights)();
        // A SavedModel that was renamed still holds its weights, though its paths lead elsewhere.
        let is_own = match self.role {
            FolderRole::SavedModel => file.file_name().is_some_and(|name| own.names.contains(name)),
            FolderRole::Weights => FileId::of(file).is_some_and(|id| own.files.contains(&id)),
        };
        if !is_own {
            return self.keep_if_forced(relative, "one of another graph's weights");
        }
        // An input that is not being replaced goes on needing the weights that it shares.
        let is_shared = self.judge.is_read(file) && !self.judge.is_read(&self.old_graph());
        Ok(if is_shared || self.judge.is_needed(file) { Fate::Kept } else { Fate::Deleted })
    }

    fn old_graph(&self) -> PathBuf {
        saved_model_file(self.out).unwrap_or_else(|| self.out.to_owned())
    }

    fn keep_if_forced(&self, relative: &Path, what: &str) -> Result<Fate> {
        if self.judge.force {
            return Ok(Fate::Kept);
        }
        let advice = "name another folder, or pass --force to write here and keep that file";
        Err(self.holds(relative, what).help(advice))
    }

    fn holds(&self, relative: &Path, what: &str) -> Error {
        refusal(self.folder, format!("it holds {}, {what}", quoted(&relative.to_string_lossy())))
    }
}

/// All that is not a folder, at any depth. Links are not followed.
fn files_in(folder: &Path) -> impl Iterator<Item = Result<PathBuf>> {
    let walk = folder.is_dir().then(|| WalkDir::new(folder).min_depth(1).sort_by_file_name());
    walk.into_iter().flatten().filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        Ok(entry) => Some(Ok(entry.into_path())),
        Err(cause) => Some(Err(refusal(folder, cause))),
    })
}

/// The weights that a graph maps.
#[derive(Default)]
struct OwnWeights {
    names: HashSet<OsString>,
    /// The weight files that the graph's paths lead to beyond doubt.
    files: HashSet<FileId>,
}

impl OwnWeights {
    /// A graph that cannot be read maps none.
    fn of(graph_file: &Path) -> Self {
        if FileId::of(graph_file).is_none() {
            return Self::default();
        }
        let paths = files::open(graph_file).and_then(|old| old.mapped_files()).unwrap_or_default();
        let paths = paths.iter().map(Path::new);
        // The working folder gives the first place, and the graph's surroundings the next.
        let only_meaning = |path: &Path| {
            let mut places = files::places_of(path, graph_file).map(|place| FileId::of(&place));
            match (places.next().flatten(), places.flatten().next()) {
                (Some(here), Some(near_graph)) if here != near_graph => None,
                (here, near_graph) => here.or(near_graph),
            }
        };
        Self {
            names: paths.clone().filter_map(Path::file_name).map(OsString::from).collect(),
            files: paths.filter_map(only_meaning).collect(),
        }
    }
}

fn lies_in(inner: &Path, outer: &Path) -> bool {
    let both = inner.canonicalize().ok().zip(outer.canonicalize().ok());
    both.is_some_and(|(inner, outer)| inner.starts_with(outer))
}

fn is_same_entry(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
