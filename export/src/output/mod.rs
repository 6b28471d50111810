//! Atomic output: files and folders are staged out of sight, and appear together or not at all.
//!
//! Until [`Outputs::commit`], whatever happens, the old outputs stay whole. Devices and pipes
//! cannot be staged, and are written in place. What may be replaced is not decided here: the root
//! crate's guard does that, and is the only maker of [`Outputs`].

mod copy;
mod crc32;
mod folder;
mod lock;
mod modes;
mod read_ahead;
mod sink;
mod stage;
mod system;
mod target;
#[cfg(test)]
mod tests;
mod text_limit;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use folder::Folder;
use graphfrost_base::{IndexMap, InputFile, Interrupt, Result, err, quoted};
use graphfrost_ir::Tensor;
use sink::{Sink, write_error};
use stage::Stage;
use target::ResolvedPath;
use walkdir::WalkDir;

use crate::rope::{Rope, Strand};

pub use lock::Lock;
pub use stage::{before_first_stage, discard_outputs_and_exit};
pub use system::FileId;
pub use text_limit::limit_text;

/// Is told, from any thread, how many bytes of a file are written, and how many it will have.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// Whether `path` leads to standard output, which then has no room for a summary.
pub fn is_standard_output(path: &Path) -> bool {
    target::resolve(path).is_ok_and(|target| target == ResolvedPath::StandardOutput)
}

/// The outputs of one run. Dropping this discards them.
#[derive(Default)]
pub struct Outputs {
    staged: Vec<Staged>,
    /// The files that the outputs are made from, by the address of each `InputFile`.
    inputs: IndexMap<usize, Arc<InputFile>>,
    last_file_bytes: u64,
}

struct Staged {
    /// The output's path as the user gave it.
    path: PathBuf,
    target: PathBuf,
    content: Content,
}

enum Content {
    /// A file that has no name yet, so that not even a killed process leaves it behind.
    Unnamed(File),
    File(Stage),
    Folder(Folder),
}

impl Outputs {
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares a file that the outputs were made from. If it has changed, nothing is committed;
    /// if an output replaces it, that output is synced first. Tensors declare their own files.
    pub fn made_from(&mut self, input: &Arc<InputFile>) {
        self.inputs.entry(Arc::as_ptr(input).addr()).or_insert_with(|| input.clone());
    }

    /// Stages an empty folder. Later outputs with paths inside it go into it.
    pub fn folder(&mut self, path: &Path) -> Result<()> {
        if let Some((folder, relative)) = self.inside_folder(path) {
            folder.add_folder(relative);
            return Ok(());
        }
        let ResolvedPath::Entry(target) = target::resolve(path)? else {
            return Err(err!(Usage, "a folder cannot be written to a device or pipe").in_file(path));
        };
        self.check_no_overlap(path, &target)?;
        target::check_takes_folder(&target).map_err(|error| error.in_file(path))?;
        let content = Content::Folder(Folder::new(&target));
        self.staged.push(Staged { path: path.to_owned(), target, content });
        Ok(())
    }

    /// Carries a file that lies in an old folder over into the staged one.
    pub fn keep(&mut self, file: &Path) {
        if let Some((folder, relative)) = self.inside_folder(file) {
            folder.keep(relative);
        }
    }

    /// Keeps other runs from committing where these outputs go. One file alone needs no lock, as
    /// one rename puts it in place.
    pub fn lock(&self) -> Result<Lock> {
        let has_folder =
            self.staged.iter().any(|staged| matches!(staged.content, Content::Folder(_)));
        if !has_folder && self.staged.len() < 2 {
            return Ok(Lock::default());
        }
        Lock::on(self.staged.iter().filter_map(|staged| staged.target.parent()).collect())
    }

    /// Stages a file that holds a protobuf message. One that is too large is refused at once.
    pub fn message(&mut self, path: &Path, rope: &Rope, progress: Progress<'_>) -> Result<()> {
        rope.check_size()?;
        self.rope(path, rope, progress)
    }

    /// Stages a file that holds a rope of any length.
    pub fn rope(&mut self, path: &Path, rope: &Rope, progress: Progress<'_>) -> Result<()> {
        let strands = rope.strands();
        self.made_from_all(&strands);
        self.file(path, |sink| {
            let fields = rope.crc32_fields();
            if sink.is_seekable() || fields.is_empty() {
                return copy::copy(&strands, fields, sink, progress);
            }
            // A pipe cannot go back to a checksum that stands before what it covers.
            let whole = rope.with_crc32s(&crc32::read_ahead_of_writing(rope)?);
            copy::copy(&whole.strands(), &[], sink, progress)
        })
    }

    /// Stages a file that holds a tensor's raw elements and nothing else.
    pub fn elements(&mut self, path: &Path, tensor: &Tensor, progress: Progress<'_>) -> Result<()> {
        let strands = [Strand::Elements(tensor)];
        self.made_from_all(&strands);
        self.file(path, |sink| copy::copy(&strands, &[], sink, progress))
    }

    /// Stages a file that holds whatever `write` writes. The stream is buffered.
    pub fn stream<T>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        self.file(path, |sink| sink.stream(write))
    }

    /// The size of the file that was staged last, which a pipe could not tell.
    pub fn last_file_bytes(&self) -> u64 {
        self.last_file_bytes
    }

    /// Puts every output in its place, or none.
    pub fn commit(self) -> Result<()> {
        self.inputs.values().try_for_each(|input| input.check_unchanged())?;
        let inputs = self.inputs.values().filter_map(|input| input.path().canonicalize().ok());
        let inputs: Vec<_> = inputs.collect();
        let ready = self.staged.into_iter().map(|staged| staged.prepare(&inputs));
        let ready = ready.collect::<Result<Vec<_>>>()?;
        Interrupt::check()?;
        swap_in(&ready)
    }

    fn made_from_all(&mut self, strands: &[Strand<'_>]) {
        for strand in strands {
            if let Strand::Elements(tensor) = strand {
                for file in &tensor.files() {
                    self.made_from(file);
                }
            }
        }
    }

    fn file<T>(&mut self, path: &Path, write: impl FnOnce(&Sink) -> Result<T>) -> Result<T> {
        let (value, bytes) = self.with_sink(path, |sink| Ok((write(sink)?, sink.written())))?;
        self.last_file_bytes = bytes;
        Ok(value)
    }

    fn with_sink<T>(&mut self, path: &Path, write: impl FnOnce(&Sink) -> Result<T>) -> Result<T> {
        let failed = |cause| write_error(path, &cause);
        if let Some((folder, relative)) = self.inside_folder(path) {
            return write(&Sink::seekable(folder.add_file(relative).map_err(failed)?, path));
        }
        let stream = match target::resolve(path)? {
            ResolvedPath::Entry(target) => return self.stage_file(path, target, write),
            ResolvedPath::StandardOutput => system::standard_output(),
            ResolvedPath::Stream => File::options().append(true).open(path),
        };
        write(&Sink::sequential(stream.map_err(failed)?, path))
    }

    fn stage_file<T>(
        &mut self,
        path: &Path,
        target: PathBuf,
        write: impl FnOnce(&Sink) -> Result<T>,
    ) -> Result<T> {
        let failed = |cause| write_error(path, &cause);
        if target.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            let error = err!(Usage, "this is a folder, where a file is to be written");
            return Err(error.in_file(path).help("add a file name to the path"));
        }
        self.check_no_overlap(path, &target)?;
        let (file, stage) = match target.parent().and_then(system::create_unnamed) {
            Some(file) => (file, None),
            None => {
                let (stage, file) =
                    Stage::beside(&target, |path| File::create_new(path)).map_err(failed)?;
                (file, Some(stage))
            }
        };
        let sink = Sink::seekable(file, path);
        let value = write(&sink)?;
        let content = stage.map_or_else(|| Content::Unnamed(sink.into_file()), Content::File);
        self.staged.push(Staged { path: path.to_owned(), target, content });
        Ok(value)
    }

    /// The staged folder in which `path` lies, and the way down from there.
    fn inside_folder(&mut self, path: &Path) -> Option<(&mut Folder, PathBuf)> {
        self.staged.iter_mut().find_map(|staged| {
            let Content::Folder(folder) = &mut staged.content else { return None };
            let relative = match path.strip_prefix(&staged.path) {
                Ok(relative) => relative,
                // The folder may be spelled another way, and need not exist yet.
                Err(_) => {
                    let is_folder = |ancestor: &&Path| {
                        matches!(target::resolve(ancestor), Ok(ResolvedPath::Entry(entry)) if entry == staged.target)
                    };
                    path.strip_prefix(path.ancestors().find(is_folder)?).ok()?
                }
            };
            let descends = relative.components().all(|part| matches!(part, Component::Normal(_)));
            descends.then(|| (folder, relative.to_owned()))
        })
    }

    fn check_no_overlap(&self, path: &Path, target: &Path) -> Result<()> {
        let overlaps =
            |other: &&Staged| other.target.starts_with(target) || target.starts_with(&other.target);
        self.staged.iter().find(overlaps).map_or(Ok(()), |other| {
            let other = other.path.to_string_lossy();
            let error = err!(Usage, "this output overlaps the output {}", quoted(&other));
            Err(error.in_file(path).help("give each a path of its own"))
        })
    }
}

/// An output that needs only to be renamed.
struct Ready {
    path: PathBuf,
    target: PathBuf,
    stage: Stage,
}

impl Staged {
    fn prepare(self, inputs: &[PathBuf]) -> Result<Ready> {
        let Self { path, target, content } = self;
        let failed = |cause| write_error(&path, &cause);
        let stage = match content {
            Content::File(stage) => stage,
            Content::Unnamed(file) => {
                Stage::beside(&target, |path| system::link(&file, path)).map_err(failed)?.0
            }
            Content::Folder(folder) => folder.finish().map_err(failed)?,
        };
        // Any other output can be made again after a power cut, so it is not worth the wait.
        if inputs.iter().any(|input| input.starts_with(&target)) {
            sync(stage.path()).map_err(failed)?;
        }
        if stage.path().is_file() {
            modes::inherit(stage.path(), &target);
        }
        Ok(Ready { path, target, stage })
    }
}

fn sync(path: &Path) -> io::Result<()> {
    for entry in WalkDir::new(path) {
        let entry = entry?;
        if entry.file_type().is_file() {
            // Only Windows needs write access to sync, and a file may have inherited none.
            File::options().read(true).write(cfg!(windows)).open(entry.path())?.sync_all()?;
        }
    }
    Ok(())
}

fn swap_in(outputs: &[Ready]) -> Result<()> {
    let _guard = stage::hold_off_exit();
    for (index, Ready { path, target, stage }) in outputs.iter().enumerate() {
        // Nothing can fail after the last output, so a file there needs no way back.
        let outcome = if index + 1 == outputs.len() && stage.path().is_file() {
            fs::rename(stage.path(), target)
        } else {
            stage.swap(target)
        };
        if let Err(cause) = outcome {
            for done in outputs[..index].iter().rev() {
                done.stage.undo(&done.target);
            }
            let mut error = write_error(path, &cause);
            if cfg!(windows) && target.exists() {
                error = error.note(
                    "Windows may not replace a file that is open, or a folder that holds one",
                );
            }
            return Err(error);
        }
    }
    Ok(())
}
