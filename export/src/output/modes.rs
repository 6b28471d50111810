//! Gives a new output the permissions of the one that it replaces.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::path::{Path, PathBuf};

use graphfrost_base::HashMap;
use walkdir::WalkDir;

/// In a folder, an entry takes the mode of its namesake. A weights file has a new name whenever it
/// has new contents, so a file with no namesake takes the mode of an old one with its extension.
pub(super) fn inherit(new: &Path, old: &Path) {
    if !old.exists() {
        return;
    }
    let kind =
        |path: &Path| (path.parent().map(PathBuf::from), path.extension().map(OsString::from));
    let (mut by_name, mut by_kind) = (HashMap::default(), HashMap::default());
    for relative in entries(old) {
        let Ok(metadata) = fs::metadata(inside(old, &relative)) else { continue };
        if metadata.is_file() {
            by_kind.entry(kind(&relative)).or_insert(metadata.permissions());
        }
        by_name.insert(relative, metadata.permissions());
    }
    for relative in entries(new) {
        let path = inside(new, &relative);
        let alike = || if path.is_file() { by_kind.get(&kind(&relative)) } else { None };
        if let Some(mode) = by_name.get(&relative).or_else(alike) {
            // Some file systems have no permissions to set.
            let _ = fs::set_permissions(path, Permissions::clone(mode));
        }
    }
}

/// The relative paths of `root` and all in it, each folder after its contents.
fn entries(root: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(root).contents_first(true).sort_by_file_name().into_iter().flatten();
    walk.filter_map(move |entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()))
}

/// Joining an empty path would add a slash, which a file cannot take.
fn inside(root: &Path, relative: &Path) -> PathBuf {
    root.components().chain(relative.components()).collect()
}
