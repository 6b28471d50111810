//! The one way to an output: it decides what may be replaced, and holds every run to that.
//!
//! An output never replaces a file that the run read, or a [part of a model](parts) that no run
//! could make again. `--force` lifts that. It never lets a run destroy what its own output needs,
//! nor write one format under [another's name](check_format).

mod folders;
mod parts;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use graphfrost_base::{Error, HashSet, Reads, Result, err};
use graphfrost_export::{FileId, Outputs};
use graphfrost_ir::saved_model::GRAPH_FILES;

/// The extensions that promise a format other than TensorFlow's.
const FOREIGN_FORMATS: [&str; 6] = ["onnx", "tflite", "safetensors", "npz", "h5", "keras"];

/// What a run may do to the files that are already there.
#[derive(Clone, Debug, Default)]
pub struct OutputGuard {
    force: bool,
    reads: Vec<Reads>,
    /// The files that the output will open when it runs, as it names them.
    needs: Vec<PathBuf>,
    /// A file that may be replaced, because the output holds all that it did.
    rewritten: Option<PathBuf>,
    /// The one of [`FOREIGN_FORMATS`] that the output does have.
    format: Option<&'static str>,
}

/// Where a run writes.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    /// A file, `-` for standard output, or a SavedModel's folder.
    pub out: &'a Path,
    pub is_saved_model: bool,
    /// The folder for external weights.
    pub weights: Option<&'a Path>,
}

impl<'a> Destination<'a> {
    pub fn file(out: &'a Path) -> Self {
        Self { out, is_saved_model: false, weights: None }
    }

    pub fn graph_file(&self) -> PathBuf {
        if self.is_saved_model { self.out.join(GRAPH_FILES[0]) } else { self.out.to_owned() }
    }

    fn folders(&self) -> impl Iterator<Item = &'a Path> {
        let model = if self.is_saved_model { Some(self.out) } else { None };
        model.into_iter().chain(self.weights)
    }
}

impl OutputGuard {
    pub fn new(force: bool) -> Self {
        Self { force, ..Self::default() }
    }

    /// Protects what has been read for one model, and whatever is read for it later.
    pub fn reading(mut self, reads: &Reads) -> Self {
        self.reads.push(reads.clone());
        self
    }

    /// Protects, even under `--force`, the files that the output will open when it runs.
    pub fn needing(mut self, files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.needs.extend(files.into_iter().map(Into::into));
        self
    }

    /// Lets the output replace `file`, of which it loses nothing.
    pub fn rewriting(mut self, file: &Path) -> Self {
        self.rewritten = Some(file.to_owned());
        self
    }

    pub fn writing(mut self, format: Option<&'static str>) -> Self {
        self.format = format;
        self
    }

    /// Has `stage` write the files of `destination`, and then puts them in place, all or none.
    ///
    /// The destination is judged first, so that a refusal is quick, and again at the end, when no
    /// other run can change it before the renames.
    pub fn write<T>(
        &self,
        destination: Destination<'_>,
        stage: impl FnOnce(&mut Outputs) -> Result<T>,
    ) -> Result<T> {
        let mut outputs = Outputs::new();
        destination.folders().try_for_each(|folder| outputs.folder(folder))?;
        let lock = outputs.lock()?;
        self.check(destination)?;
        drop(lock);

        let value = stage(&mut outputs)?;

        let _lock = outputs.lock()?;
        for file in &self.check(destination)? {
            outputs.keep(file);
        }
        outputs.commit()?;
        Ok(value)
    }

    /// Writes one file that is already in memory.
    pub fn write_text(&self, path: &Path, text: &str) -> Result<()> {
        self.write(Destination::file(path), |outputs| {
            outputs.stream(path, |out| {
                out.write_all(text.as_bytes()).map_err(|cause| Error::io("write", path, &cause))
            })
        })
    }

    /// Refuses a destination, or returns the files in its folders that must outlive them.
    pub fn check(&self, destination: Destination<'_>) -> Result<Vec<PathBuf>> {
        if destination.out == Path::new("-") && destination.weights.is_none() {
            return Ok(Vec::new());
        }
        check_format(destination.out, self.format)?;
        let judge = ResolvedGuard::new(self);
        if !destination.is_saved_model {
            judge.check_file(destination.out)?;
        }
        folders::check(&judge, destination)
    }
}

fn check_format(out: &Path, written: Option<&str>) -> Result<()> {
    for name in parts::names_of(out) {
        let extension = name.extension().unwrap_or_default();
        let promised = FOREIGN_FORMATS.into_iter().find(|it| extension.eq_ignore_ascii_case(it));
        if let Some(format) = promised
            && promised != written
        {
            return Err(err!(Usage, "the name promises a .{format} file, and this output is none")
                .in_file(out)
                .help("give another name; export writes .onnx, .tflite, .safetensors or .npz unless --to or --portable asks for something else"));
        }
    }
    Ok(())
}

/// A guard, with its paths looked up as they are at one moment.
struct ResolvedGuard<'a> {
    force: bool,
    reads: HashSet<FileId>,
    /// The files that the new graph needs, by name alone: a relative path starts wherever it is run.
    needs: HashSet<&'a std::ffi::OsStr>,
    rewritten: Option<FileId>,
}

impl<'a> ResolvedGuard<'a> {
    fn new(guard: &'a OutputGuard) -> Self {
        let reads = guard.reads.iter().flat_map(Reads::paths);
        Self {
            force: guard.force,
            reads: reads.filter_map(|path| FileId::of(&path)).collect(),
            needs: guard.needs.iter().filter_map(|path| path.file_name()).collect(),
            rewritten: guard.rewritten.as_deref().and_then(FileId::of),
        }
    }

    /// Refuses to let a new file take the place of the one at `path`.
    fn check_file(&self, path: &Path) -> Result<()> {
        let old = parts::displaced_by(path);
        let Some(id) = FileId::of(&old) else { return Ok(()) };
        if self.is_needed(&old) {
            return Err(refusal(path, "the new graph reads it").help("name another output"));
        }
        if self.force || self.rewritten.as_ref() == Some(&id) {
            return Ok(());
        }
        let why = match parts::describe(&old) {
            _ if self.reads.contains(&id) => "this run reads it".to_owned(),
            Some(part) => format!("it is {part}"),
            None => return Ok(()),
        };
        Err(refusal(&old, why).help("name another output, or pass --force to replace it"))
    }

    fn is_needed(&self, file: &Path) -> bool {
        let is_named = |name: &PathBuf| name.file_name().is_some_and(|it| self.needs.contains(it));
        parts::names_of(file).iter().any(is_named)
    }

    fn is_read(&self, file: &Path) -> bool {
        FileId::of(file).is_some_and(|id| self.reads.contains(&id))
    }
}

fn refusal(path: &Path, why: impl Display) -> Error {
    err!(Usage, "will not replace it: {why}").in_file(path)
}
