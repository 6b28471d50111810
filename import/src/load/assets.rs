//! A model's asset files: where they may lie, and which tensors take their paths.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use graphfrost_base::{Error, HashSet, InputFile, Result, err, foreign, quoted};
use graphfrost_ir::loaded::AssetFeed;
use graphfrost_ir::{Function, ValueId, names};
use graphfrost_ops::{Trait, row};

use super::Home;
use super::restore::constant;
use crate::saved_model_file;

/// Reads only within the model, so that a stranger's graph cannot have a private file embedded.
pub struct Assets<'a>(&'a Home);

impl<'a> Assets<'a> {
    pub fn of(home: &'a Home) -> Self {
        Self(home)
    }

    pub fn open(&self, name: &str) -> Result<Arc<InputFile>> {
        let file = self.0.access.reads.open(&self.find(name)?)?;
        foreign::check_not_pointer(&file)?;
        Ok(file)
    }

    fn find(&self, name: &str) -> Result<PathBuf> {
        if !stays_inside(name) {
            return Err(err!(Refused, "asset {} lies outside the model", quoted(name))
                .in_file(&self.0.graph)
                .help("export the model again with the file as an asset"));
        }
        let mut found =
            self.folders().into_iter().map(|it| it.join(name)).filter(|it| it.is_file());
        let Some(path) = found.next() else {
            let expected = self.folders().swap_remove(0).join(name);
            return Err(err!(NotFound, "asset {} is missing", quoted(name))
                .in_file(expected)
                .help("copy the file there"));
        };
        for other in found {
            if !have_same_bytes(&path, &other)? {
                let name = quoted(name);
                return Err(err!(Usage, "asset {name} differs from the file beside the graph")
                    .in_file(other)
                    .help("remove the one that is not the model's"));
            }
        }
        let target = path.canonicalize().map_err(|cause| Error::io("read", &path, &cause))?;
        if !self.0.access.trust_links && !self.admits(&target) {
            let (name, target) = (quoted(name), quoted(&target.to_string_lossy()).to_string());
            return Err(err!(Refused, "asset {name} is a link to {target}, outside the model")
                .in_file(&self.0.graph)
                .help("if that file may go into the output, pass --trust-links"));
        }
        Ok(path)
    }

    /// A graph that is not a SavedModel has no `assets` folder of its own, so files may lie beside it.
    fn folders(&self) -> Vec<PathBuf> {
        let folder = self.0.folder();
        let beside = (!self.0.is_saved_model).then(|| folder.to_owned());
        beside.into_iter().chain([folder.join("assets")]).collect()
    }

    /// Whether a link may lead to `target`, a path that has none.
    fn admits(&self, target: &Path) -> bool {
        let Ok(model) = self.0.folder().join(".").canonicalize() else { return false };
        // Hugging Face, Bazel and Nix link every file of a model, the graph included, into a store.
        let graph = self.0.graph.canonicalize().ok();
        let store = graph.as_deref().and_then(Path::parent).filter(|it| !model.starts_with(it));
        let base = self.0.access.base.as_ref().and_then(|base| base.canonicalize().ok());
        let mut folders = [Some(&*model), store, base.as_deref()].into_iter().flatten();
        folders.any(|folder| target.starts_with(folder)) || lies_in_other_version(target, &model)
    }

    /// Feeds for the files that tables read by a constant path which was never declared an asset,
    /// where that path leads to a file of the model.
    pub fn undeclared(&self, graph: &Function, declared: &[AssetFeed]) -> Result<Vec<AssetFeed>> {
        let mut fed: HashSet<_> =
            declared.iter().map(|feed| names::split_tensor(&feed.tensor).0).collect();
        let readers = graph
            .nodes_where(|op| row(op).is(Trait::FillsTable) && row(op).is(Trait::ReadsWholeFile));
        let mut found = Vec::new();
        for reader in readers {
            let Some(&operand) = graph.operands(reader).get(1) else { continue };
            let node = &graph[graph.producer(operand)].name;
            if let Some(path) = constant_path(graph, operand)
                && fed.insert(node)
                && let Some(file) = self.name_for(&path)?
            {
                found.push(AssetFeed { tensor: format!("{node}:0"), file });
            }
        }
        Ok(found)
    }

    /// The asset that TensorFlow would open for `path`, from the working folder or else from the
    /// graph's. No file stands in for another because their paths end alike.
    fn name_for(&self, path: &str) -> Result<Option<String>> {
        let (written, home) = (Path::new(path), self.folders().swap_remove(0));
        let real_path = || {
            let folder = Path::new(".").join(written.parent()?).canonicalize().ok()?;
            Some(folder.join(written.file_name()?))
        };
        if written.is_file()
            && let (Some(real), Ok(home)) = (real_path(), home.join(".").canonicalize())
            && let Ok(name) = real.strip_prefix(home)
        {
            return Ok(name.to_str().map(str::to_owned));
        }
        let beside = home.join(path);
        let is_beside = !self.0.is_saved_model && stays_inside(path) && beside.is_file();
        if is_beside && (!written.exists() || have_same_bytes(written, &beside)?) {
            return Ok(Some(path.to_owned()));
        }
        Ok(None)
    }
}

fn have_same_bytes(a: &Path, b: &Path) -> Result<bool> {
    Ok(a.is_file() && b.is_file() && InputFile::open(a)?.has_same_bytes(&*InputFile::open(b)?)?)
}

/// A folder that was not named as a Serving base path may be anyone's home, with a model called `1`
/// in it. So of its contents, only the other versions are taken to belong to the model.
fn lies_in_other_version(target: &Path, model: &Path) -> bool {
    let is_version = |folder: &Path| {
        let name = folder.file_name().and_then(|name| name.to_str());
        name.is_some_and(|name| name.parse::<u64>().is_ok()) && saved_model_file(folder).is_some()
    };
    let sibling = target.ancestors().find(|folder| folder.parent() == model.parent());
    is_version(model) && sibling.is_some_and(is_version)
}

fn constant_path(graph: &Function, value: ValueId) -> Option<String> {
    let tensor = constant(graph, value).filter(|tensor| tensor.len() == 1)?;
    String::from_utf8(tensor.strings().ok()?.first()?.clone()).ok()
}

/// Backslashes count as separators everywhere, so that a model means the same on every system.
fn stays_inside(name: &str) -> bool {
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    Path::new(&name.replace('\\', "/")).components().all(is_plain)
}
