//! From whatever names a checkpoint to its prefix, and from a prefix to its files.
//!
//! The prefix of a sharded V1 checkpoint is TensorFlow's pattern for it: `P-?????-of-00002`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use graphfrost_base::{Error, InputFile, Result, err, foreign, listing, quoted};
use graphfrost_proto::text::{self, Root};
use graphfrost_proto::{Message, tf};

use crate::bundle::missing_shard;
use crate::{Checkpoint, table};

const STATE_FILE: &str = "checkpoint";
const ANY_SHARD: &str = "?????";

pub enum Files {
    Index(PathBuf),
    Tables(Vec<PathBuf>),
}

impl Checkpoint {
    /// The prefix of the checkpoint that `path` names: by its prefix, any of its files, its
    /// `.meta` graph, its state file or its folder.
    pub fn locate(path: &Path) -> Result<PathBuf> {
        let prefix = if index_of(path).is_file() {
            Some(path.to_owned())
        } else if path.is_dir() {
            choose_in(path)?
        } else if is_state_file(path) {
            Some(newest(path)?)
        } else {
            existing(&stem(path).unwrap_or_else(|| path.to_owned()))
        };
        prefix.ok_or_else(|| not_found(path))
    }

    /// The prefix of the checkpoint that goes with a graph file, if there is one.
    pub fn beside(graph: &Path) -> Result<Option<PathBuf>> {
        let is_meta = |path: &PathBuf| path.extension().is_some_and(|suffix| suffix == "meta");
        let meta = [graph.to_owned(), graph.with_extension("")].into_iter().find(is_meta);
        match meta.and_then(|meta| existing(&meta.with_extension(""))) {
            Some(own) => Ok(Some(own)),
            None => choose_in(folder_of(graph)),
        }
    }

    /// Whether `path` is a checkpoint's prefix, one of its files or a state file. Not so a graph
    /// or a folder, even though [`Self::locate`] takes them.
    pub fn is_named_by(path: &Path) -> bool {
        let by_name = || stem(path).is_some() && path.extension().is_none_or(|end| end != "meta");
        match path.is_file() {
            true => by_name() || is_state_file(path) || is_table(path),
            false => existing(path).is_some(),
        }
    }

    /// The prefixes of all checkpoints whose files are directly in `folder`, sorted.
    pub fn all_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let mut prefixes = BTreeSet::new();
        for name in file_names(folder).map_err(|cause| Error::io("read", folder, &cause))? {
            let path = folder.join(&name);
            if let Some(prefix) = name.strip_suffix(".index") {
                prefixes.insert(folder.join(prefix));
            } else if is_table(&path) {
                prefixes.insert(stem(&path).unwrap_or(path));
            }
        }
        Ok(prefixes.into_iter().collect())
    }
}

/// The files that must be read to open the checkpoint with this prefix.
pub fn files(prefix: &Path) -> Result<Files> {
    let prefix = existing(prefix).ok_or_else(|| not_found(prefix))?;
    if index_of(&prefix).is_file() {
        return Ok(Files::Index(index_of(&prefix)));
    }
    let Some((base, count)) =
        file_name(&prefix).and_then(split_shard).filter(|_| !prefix.is_file())
    else {
        return Ok(Files::Tables(vec![prefix]));
    };
    let shard = |shard| {
        let path = prefix.with_file_name(format!("{base}-{shard:05}-of-{count:05}"));
        if path.is_file() { Ok(path) } else { Err(missing_shard(&path)) }
    };
    (0..count).map(shard).collect::<Result<_>>().map(Files::Tables)
}

/// The path of one of the files of the checkpoint with this prefix.
pub fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

fn index_of(prefix: &Path) -> PathBuf {
    with_suffix(prefix, ".index")
}

/// The prefix of one of a checkpoint's files, if its name shows it.
fn stem(path: &Path) -> Option<PathBuf> {
    let name = file_name(path)?;
    let stem = match name.strip_suffix(".index").or_else(|| name.strip_suffix(".meta")) {
        Some(stem) => stem.to_owned(),
        None => {
            let (base, count) = split_shard(name)?;
            base.strip_suffix(".data").map_or_else(|| shard_pattern(base, count), str::to_owned)
        }
    };
    Some(path.with_file_name(stem))
}

/// `prefix` in its canonical form, if some checkpoint has it.
fn existing(prefix: &Path) -> Option<PathBuf> {
    if index_of(prefix).is_file() || prefix.is_file() {
        return Some(prefix.to_owned());
    }
    let name = file_name(prefix)?;
    let patterns = file_names(folder_of(prefix)).ok()?.into_iter().filter_map(|file| {
        let (base, count) = split_shard(&file).filter(|(base, _)| !base.ends_with(".data"))?;
        let any_count = format!("{base}-{ANY_SHARD}-of-{ANY_SHARD}");
        let pattern = shard_pattern(base, count);
        [base, &pattern, &any_count].contains(&name).then_some(pattern)
    });
    let mut patterns: BTreeSet<_> = patterns.collect();
    patterns.pop_first().filter(|_| patterns.is_empty()).map(|only| prefix.with_file_name(only))
}

/// Splits `BASE-SSSSS-of-NNNNN`, or the pattern for it, into the base and the count.
fn split_shard(name: &str) -> Option<(&str, u32)> {
    let is_number = |text: &str| text.len() == 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    let (rest, count) = name.rsplit_once("-of-").filter(|(_, count)| is_number(count))?;
    let (base, shard) = rest.rsplit_once('-')?;
    let count = count.parse().ok().filter(|&count| count > 0)?;
    (is_number(shard) || shard == ANY_SHARD).then_some((base, count))
}

fn shard_pattern(base: &str, count: u32) -> String {
    format!("{base}-{ANY_SHARD}-of-{count:05}")
}

/// The checkpoint that a folder stands for: a SavedModel's, the state file's, or the only one.
fn choose_in(folder: &Path) -> Result<Option<PathBuf>> {
    let (state, variables) = (folder.join(STATE_FILE), folder.join("variables").join("variables"));
    if is_state_file(&state) {
        return newest(&state).map(Some);
    }
    let mut prefixes = Checkpoint::all_in(folder)?;
    if index_of(&variables).is_file() {
        prefixes.push(variables);
    }
    if prefixes.is_empty() && is_state_file(&state.join(STATE_FILE)) {
        return newest(&state.join(STATE_FILE)).map(Some);
    }
    if prefixes.len() > 1 {
        let error = err!(Usage, "there are several checkpoints here: {}", names(&prefixes));
        return Err(error.in_file(openable(folder)).help("choose one with --checkpoint"));
    }
    Ok(prefixes.pop())
}

/// The checkpoint that a state file names. Its path may be another machine's.
fn newest(state: &Path) -> Result<PathBuf> {
    let advice = "name a checkpoint with --checkpoint";
    let named = read_state(state).map_err(|error| error.in_file(state).help(advice))?;
    let folder = folder_of(state);
    let as_written = folder.join(named.replace('\\', "/"));
    let moved_here = folder.join(named.rsplit(['/', '\\']).next().unwrap_or_default());
    // A copied folder still names its original, but means its own files.
    let candidates = match Path::new(&named).is_absolute() {
        true => [moved_here, as_written],
        false => [as_written, moved_here],
    };
    candidates.iter().find_map(|prefix| existing(prefix)).ok_or_else(|| {
        let error = err!(NotFound, "the checkpoint that it names, {}, is missing", quoted(&named));
        with_neighbours(error, folder).in_file(state).help(advice)
    })
}

fn read_state(state: &Path) -> Result<String> {
    let file = InputFile::open(state)?;
    foreign::check(&file)?;
    let encoded = text::parse(&text::decode_source(file.read_all()?)?, Root::CheckpointState)?;
    let named = tf::CheckpointState::decode(&encoded[..]).map(|state| state.model_checkpoint_path);
    named
        .ok()
        .filter(|named| !named.is_empty())
        .ok_or_else(|| err!(Damaged, "it names no checkpoint"))
}

fn not_found(path: &Path) -> Error {
    if path.is_dir() {
        return err!(NotFound, "no checkpoint was found in this folder")
            .in_file(path)
            .help("give a checkpoint's prefix, one of its files, or the folder that holds them");
    }
    let index = index_of(&stem(path).unwrap_or_else(|| path.to_owned()));
    let error =
        err!(NotFound, "checkpoint not found: {} is missing", quoted(&index.to_string_lossy()));
    with_neighbours(error, folder_of(path))
        .in_file(path)
        .help("check the path, and that all of the checkpoint's files were copied")
}

fn with_neighbours(error: Error, folder: &Path) -> Error {
    match Checkpoint::all_in(folder).unwrap_or_default() {
        prefixes if prefixes.is_empty() => error,
        prefixes => error.note(format!("the folder holds {}", names(&prefixes))),
    }
}

fn names(prefixes: &[PathBuf]) -> String {
    listing(prefixes.iter().filter_map(|prefix| file_name(prefix)))
}

fn is_state_file(path: &Path) -> bool {
    file_name(path) == Some(STATE_FILE) && path.is_file() && !is_table(path)
}

fn is_table(path: &Path) -> bool {
    InputFile::open(path).is_ok_and(|file| table::has_magic(&file))
}

/// The names of a folder's regular files, but not of those that macOS leaves beside them.
fn file_names(folder: &Path) -> std::io::Result<Vec<String>> {
    let names = fs::read_dir(openable(folder))?.filter_map(|entry| {
        let entry = entry.ok().filter(|entry| entry.path().is_file())?;
        entry.file_name().into_string().ok().filter(|name| !name.starts_with("._"))
    });
    Ok(names.collect())
}

fn file_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

/// Empty for a bare name, so that joining it adds nothing.
fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn openable(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}
