//! From whatever names a checkpoint to its prefix, and from a prefix to its files.
//!
//! The prefix of a sharded V1 checkpoint is TensorFlow's pattern for it: `P-?????-of-00002`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use graphfrost_base::{Error, InputFile, Result, err, listing, quoted};

use crate::bundle::missing_shard;
use crate::{Checkpoint, state, table};

const STATE_FILE: &str = "checkpoint";
const ANY_SHARD: &str = "?????";

/// The words by which a name stands for one moment of a training run.
const STEP_WORDS: [&str; 8] =
    ["ckpt", "checkpoint", "best", "last", "final", "epoch", "step", "iter"];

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
            Some(state::newest(path)?)
        } else {
            existing(&stem(path).unwrap_or_else(|| path.to_owned()))
        };
        prefix.ok_or_else(|| not_found(path))
    }

    /// The prefix of the checkpoint that goes with a graph file, if there is one.
    ///
    /// `STEP.meta` takes `STEP`. Where the folder shows that such a checkpoint was saved, that is so
    /// even if it is gone, and opening it then fails: no other step may take its place.
    pub fn beside(graph: &Path) -> Result<Option<PathBuf>> {
        // A link such as `latest.meta` stands for the step that it leads to.
        let target = if graph.is_symlink() { graph.canonicalize().ok() } else { None };
        let own: Vec<_> =
            [graph].into_iter().chain(target.as_deref()).filter_map(step_of).collect();
        if let Some(prefix) = own.iter().find_map(|prefix| existing(prefix)) {
            return Ok(Some(prefix));
        }
        for prefix in own {
            if was_saved(&prefix)? {
                return Ok(Some(prefix));
            }
        }
        choose_in(folder_of(graph))
    }

    /// Whether `path` is a checkpoint's prefix, one of its files or a state file. Not so a graph
    /// or a folder, even though [`Self::locate`] takes them.
    pub fn is_named_by(path: &Path) -> bool {
        let by_name = || stem(path).is_some() && path.extension().is_none_or(|end| end != "meta");
        if path.is_file() {
            by_name() || is_state_file(path) || is_table(path)
        } else {
            existing(path).is_some()
        }
    }

    /// The prefixes of all checkpoints with files directly in `folder`, whole or not, sorted.
    pub fn all_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let mut prefixes = BTreeSet::new();
        for name in file_names(folder).map_err(|cause| Error::io("read", folder, &cause))? {
            let path = folder.join(&name);
            if let Some(prefix) = name.strip_suffix(".index") {
                prefixes.insert(folder.join(prefix));
            } else if split_shard(&name).is_some_and(|(base, _)| base.ends_with(".data"))
                || is_table(&path)
            {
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
    let (base, count) = match file_name(&prefix).and_then(split_shard) {
        Some(sharded) if !prefix.is_file() => sharded,
        _ => return Ok(Files::Tables(vec![prefix])),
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

/// `STEP`, for a graph called `STEP.meta`, or `STEP.meta.pbtxt` and the like.
fn step_of(graph: &Path) -> Option<PathBuf> {
    let name = file_name(graph)?;
    let step = name.strip_suffix(".meta").or(name.rsplit_once('.')?.0.strip_suffix(".meta"))?;
    Some(graph.with_file_name(step))
}

/// Whether a missing checkpoint was a step of a run that has left files beside it. A name such as
/// `eval` need not have been any checkpoint's.
fn was_saved(prefix: &Path) -> Result<bool> {
    let (folder, name) = (folder_of(prefix), file_name(prefix).unwrap_or_default());
    let state = folder.join(STATE_FILE);
    let mut others = Checkpoint::all_in(folder)?;
    if is_state_file(&state) {
        others.extend(state::newest(&state).ok());
    }
    let is_step = words(name).any(|word| STEP_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it)))
        || run_of(name).ends_with("ckpt");
    let is_of_same_run = |other: &str| {
        let other = split_shard(other).map_or(other, |(base, _)| base);
        let is_shared = |word| words(name).any(|own| own == word);
        run_of(other) == run_of(name)
            || words(other).next().is_some() && words(other).all(is_shared)
    };
    Ok(others.iter().filter_map(|other| file_name(other)).any(is_of_same_run)
        || !others.is_empty() && (is_step || state::lists(&state, name)))
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

/// What the names of a run's checkpoints have in common: all but their numbers.
fn run_of(name: &str) -> String {
    let name = split_shard(name).map_or(name, |(base, _)| base);
    name.replace(|c: char| c.is_ascii_digit() || matches!(c, '-' | '_' | '.'), "")
}

/// `prefix` in its canonical form, if some checkpoint has it.
pub fn existing(prefix: &Path) -> Option<PathBuf> {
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
    if patterns.len() > 1 {
        return None;
    }
    patterns.pop_first().map(|only| prefix.with_file_name(only))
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
        return state::newest(&state).map(Some);
    }
    let mut prefixes = Checkpoint::all_in(folder)?;
    // A V1 checkpoint that is cut short has only its name left to tell it by.
    let names_here = file_names(folder).map_err(|cause| Error::io("read", folder, &cause))?;
    let is_v1_name = |name: &&String| name.contains(".ckpt") && run_of(name).ends_with("ckpt");
    prefixes.extend(
        names_here
            .iter()
            .filter(is_v1_name)
            .map(|name| folder.join(name))
            .map(|path| stem(&path).unwrap_or(path)),
    );
    prefixes.sort();
    prefixes.dedup();
    if index_of(&variables).is_file() {
        prefixes.push(variables);
    }
    if prefixes.is_empty() && is_state_file(&state.join(STATE_FILE)) {
        return state::newest(&state.join(STATE_FILE)).map(Some);
    }
    if prefixes.len() > 1 {
        let error = err!(Usage, "there are several checkpoints here: {}", names(&prefixes));
        return Err(error.in_file(openable(folder)).help("choose one with --checkpoint"));
    }
    Ok(prefixes.pop())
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

pub fn with_neighbours(error: Error, folder: &Path) -> Error {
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
pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn openable(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}
