//! What an output path leads to.

use std::fs;
use std::path::{Path, PathBuf};

use graphfrost_base::{Error, Result, err, quoted};

use super::sink::write_error;
use super::system;

/// Linux's own limit.
const MOST_SYMLINKS: usize = 40;

#[derive(Debug, PartialEq)]
pub(super) enum ResolvedPath {
    /// A regular file, a folder or nothing yet, by its absolute path with no symlinks.
    Entry(PathBuf),
    StandardOutput,
    /// A device, a pipe or another open descriptor, which cannot be replaced.
    Stream,
}

/// Follows symlinks, even one that leads to nothing yet. The path `-` is standard output.
pub(super) fn resolve(path: &Path) -> Result<ResolvedPath> {
    if path.as_os_str() == "-" {
        return Ok(ResolvedPath::StandardOutput);
    }
    if system::is_windows_device(path) {
        return Ok(ResolvedPath::Stream);
    }
    let mut current = path.to_owned();
    for _ in 0..MOST_SYMLINKS {
        let (Some(parent), Some(name)) = (current.parent(), current.file_name()) else {
            return current
                .canonicalize()
                .map(ResolvedPath::Entry)
                .map_err(|e| write_error(path, &e));
        };
        let parent = Path::new(".").join(parent).canonicalize().map_err(|cause| {
            if parent.exists() { write_error(path, &cause) } else { no_folder(path, parent) }
        })?;
        if parent == Path::new("/dev/fd") || parent.starts_with("/proc") && parent.ends_with("fd") {
            return Ok(if name == "1" {
                ResolvedPath::StandardOutput
            } else {
                ResolvedPath::Stream
            });
        }
        let entry = parent.join(name);
        match fs::read_link(&entry) {
            Ok(next) => current = parent.join(next),
            Err(_) if entry.exists() && !entry.is_file() && !entry.is_dir() => {
                return Ok(ResolvedPath::Stream);
            }
            // Where case does not count, as on macOS and Windows, this finds the entry's own spelling.
            Err(_) => return Ok(ResolvedPath::Entry(entry.canonicalize().unwrap_or(entry))),
        }
    }
    Err(err!(Io, "cannot write it: its symbolic links form a loop").in_file(path))
}

fn no_folder(path: &Path, folder: &Path) -> Error {
    if folder.as_os_str().is_empty() {
        return err!(NotFound, "cannot write it: the working directory no longer exists")
            .in_file(path);
    }
    err!(
        NotFound,
        "cannot write it: the folder {} does not exist",
        quoted(&folder.to_string_lossy())
    )
    .in_file(path)
    .help("create the folder first, or choose another")
}

/// Refuses a path at which no folder can be swapped in.
pub(super) fn check_takes_folder(target: &Path) -> Result<()> {
    let why = if target.exists() && !target.is_dir() {
        "it is a file, where a folder is to be written"
    } else if Path::new(".").canonicalize().is_ok_and(|working| working.starts_with(target)) {
        "it is or holds the working directory"
    } else {
        return Ok(());
    };
    Err(err!(Usage, "will not replace it: {why}")
        .help("name a new folder, or an empty one: --force does not lift this"))
}
