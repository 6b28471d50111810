//! The state file, `checkpoint`, which names a run's newest checkpoint by a path that may be stale.

use std::path::{Component, Path, PathBuf};

use graphfrost_base::{InputFile, Result, err, foreign, quoted};
use graphfrost_proto::text::{self, Root};
use graphfrost_proto::{Message, tf};

use crate::locate::{self, Files, existing, folder_of, openable, with_neighbours};

const ADVICE: &str = "name a checkpoint with --checkpoint";

/// The prefix of the checkpoint that a state file names.
pub fn newest(state: &Path) -> Result<PathBuf> {
    follow(state).map_err(|error| error.in_file(state).help(ADVICE))
}

/// Whether a state file lists a checkpoint of this name, as the newest or an earlier one.
pub fn lists(state: &Path, name: &str) -> bool {
    read(state).is_ok_and(|state| {
        let mut paths =
            state.all_model_checkpoint_paths.iter().chain([&state.model_checkpoint_path]);
        paths.any(|path| last_part(path) == name)
    })
}

fn follow(state: &Path) -> Result<PathBuf> {
    let (named, folder) = (read(state)?.model_checkpoint_path, folder_of(state));
    if named.is_empty() {
        return Err(err!(Damaged, "it names no checkpoint"));
    }
    let missing = || {
        let error = err!(NotFound, "the checkpoint that it names, {}, is missing", quoted(&named));
        with_neighbours(error, folder)
    };
    let written = on_this_system(&named).map(|path| folder.join(path));
    if let Some(inside) = written.as_deref().and_then(|path| within(path, folder)) {
        return existing(&folder.join(inside)).ok_or_else(missing);
    }
    // A folder that was moved or copied still names its original.
    let here = existing(&folder.join(last_part(&named)));
    match (here, written.as_deref().and_then(existing)) {
        (Some(here), Some(there)) if !are_same(&here, &there)? => Err(err!(
            Usage,
            "it names the checkpoint {}, and a different one of that name lies beside it",
            quoted(&named)
        )),
        (here, there) => here.or(there).ok_or_else(missing),
    }
}

fn read(state: &Path) -> Result<tf::CheckpointState> {
    let file = InputFile::open(state)?;
    foreign::check(&file)?;
    let encoded = text::parse(&file.read_text()?, Root::CheckpointState)?;
    Message::decode(&encoded[..]).map_err(|_| err!(Damaged, "its paths are not UTF-8"))
}

fn last_part(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// `None` for a URL, and for a path on a Windows drive if this system has none.
fn on_this_system(named: &str) -> Option<PathBuf> {
    let path = named.replace('\\', "/");
    let has_drive =
        matches!(path.as_bytes(), [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
    if path.contains("://") || has_drive && !cfg!(windows) { None } else { Some(path.into()) }
}

/// The way down from `folder` to `path`, which need not exist.
fn within(path: &Path, folder: &Path) -> Option<PathBuf> {
    let descend = |(ancestor, rest): (&Path, &Path)| {
        let is_folder =
            openable(ancestor).canonicalize().ok()? == openable(folder).canonicalize().ok()?;
        let descends = rest.components().all(|part| part != Component::ParentDir);
        if is_folder && descends { Some(rest.to_owned()) } else { None }
    };
    let splits = path.ancestors().filter_map(|outer| Some((outer, path.strip_prefix(outer).ok()?)));
    splits.filter_map(descend).next()
}

/// An index holds a checksum of each tensor, so two with the same bytes list the same values.
fn are_same(a: &Path, b: &Path) -> Result<bool> {
    let tables = |prefix| {
        locate::files(prefix).map(|files| match files {
            Files::Index(index) => vec![index],
            Files::Tables(tables) => tables,
        })
    };
    let (a, b) = (tables(a)?, tables(b)?);
    for (a, b) in a.iter().zip(&b) {
        if !InputFile::open(a)?.has_same_bytes(&*InputFile::open(b)?)? {
            return Ok(false);
        }
    }
    Ok(a.len() == b.len())
}
