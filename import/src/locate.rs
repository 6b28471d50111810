//! From the path that a user gives to the file that holds the graph.

use std::fs;
use std::path::{Path, PathBuf};

use graphfrost_base::{Error, Result, err, escaped, listing};
use graphfrost_checkpoint::with_suffix;
use graphfrost_ir::saved_model::GRAPH_FILES;
use walkdir::WalkDir;

/// The files of a SavedModel folder that can hold its graphs, in TensorFlow's order of preference.
/// The last is only ever refused, by its content.
const SAVED_MODEL_FILES: [&str; 3] = [GRAPH_FILES[0], GRAPH_FILES[1], "saved_model.cpb"];

#[derive(Clone, Debug)]
pub struct Located {
    pub file: PathBuf,
    /// The Serving base path, if that is what was given.
    pub base: Option<PathBuf>,
    /// What was chosen on the user's behalf.
    pub notes: Vec<String>,
}

pub fn locate(path: impl AsRef<Path>) -> Result<Located> {
    let path = path.as_ref();
    let found = |file| Ok(Located { file, base: None, notes: Vec::new() });
    match fs::metadata(path) {
        Err(_) if with_suffix(path, ".index").is_file() => return Err(checkpoint_as_model(path)),
        Err(cause) => return Err(Error::io("read", path, &cause)),
        Ok(metadata) if metadata.is_dir() => {}
        Ok(_) if is_checkpoint_data(path) => return Err(checkpoint_as_model(path)),
        Ok(_) => return found(path.to_owned()),
    }
    if let Some(file) = saved_model_file(path) {
        return found(file);
    }
    let (version, file) = highest_version(path)?.ok_or_else(|| no_model_in(path))?;
    let note =
        format!("using version {version}, the highest in {}", escaped(&path.to_string_lossy()));
    Ok(Located { file, base: Some(path.to_owned()), notes: vec![note] })
}

/// The file that makes `folder` a SavedModel. A broken link counts, so that it is what fails.
pub fn saved_model_file(folder: &Path) -> Option<PathBuf> {
    SAVED_MODEL_FILES
        .iter()
        .map(|name| folder.join(name))
        .find(|file| file.symlink_metadata().is_ok())
}

fn highest_version(base: &Path) -> Result<Option<(u64, PathBuf)>> {
    let entries = fs::read_dir(base).map_err(|cause| Error::io("read", base, &cause))?;
    let versions = entries.flatten().filter_map(|entry| {
        Some((entry.file_name().to_str()?.parse().ok()?, saved_model_file(&entry.path())?))
    });
    Ok(versions.max())
}

fn no_model_in(folder: &Path) -> Error {
    const DEPTH: usize = 3;
    const ENTRIES: usize = 10_000;
    let entries = WalkDir::new(folder).max_depth(DEPTH).sort_by_file_name().into_iter();
    let paths: Vec<_> = entries.flatten().take(ENTRIES).map(|entry| entry.into_path()).collect();
    let is_model = |path: &&PathBuf| match path.extension().and_then(|ending| ending.to_str()) {
        _ if path.is_dir() => saved_model_file(path).is_some(),
        Some("pb" | "pbtxt" | "meta" | "mlir") => {
            !path.ancestors().take(DEPTH).any(|outer| saved_model_file(outer).is_some())
        }
        _ => false,
    };
    let models: Vec<_> = paths.iter().filter(is_model).map(|path| path.to_string_lossy()).collect();
    if models.is_empty() && paths.iter().any(|path| is_checkpoint_data(path)) {
        return checkpoint_as_model(folder);
    }
    let error =
        err!(NotFound, "this folder is no SavedModel: it has no saved_model.pb").in_file(folder);
    if models.is_empty() {
        error.help("give a SavedModel folder, a MetaGraph (.meta) or a GraphDef (.pb or .pbtxt)")
    } else {
        error
            .note(format!("it holds {}", listing(models)))
            .help("give the path of the model itself")
    }
}

/// Weights have no header to tell them by.
fn is_checkpoint_data(path: &Path) -> bool {
    let shard = path.extension().and_then(|ending| ending.to_str()?.strip_prefix("data-"));
    let is_number = |digits: &str| digits.len() == 5 && digits.parse::<u32>().is_ok();
    shard
        .and_then(|shard| shard.split_once("-of-"))
        .is_some_and(|(a, b)| is_number(a) && is_number(b))
}

pub(crate) fn checkpoint_as_model(path: &Path) -> Error {
    let error = err!(Usage, "this is a checkpoint, which holds weights but no graph").in_file(path);
    match [with_suffix(path, ".meta"), path.with_extension("meta")]
        .iter()
        .find(|meta| meta.is_file())
    {
        Some(meta) => error.help(format!("give its graph, {}", escaped(&meta.to_string_lossy()))),
        None => error.help("give the SavedModel, .meta file or GraphDef that it belongs to"),
    }
}
