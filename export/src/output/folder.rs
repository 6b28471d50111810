//! A folder on its way to an output path.
//!
//! While it has few files, they have no names and the folder does not exist, so that not even a
//! killed process leaves anything behind. Each such file costs a descriptor, hence the limit.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::stage::{self, Stage};
use super::{modes, system};

/// A quarter of the descriptors that Linux gives a process by default.
const MOST_UNNAMED_FILES: usize = 256;

pub(super) struct Folder {
    target: PathBuf,
    stage: Option<Stage>,
    subfolders: Vec<PathBuf>,
    unnamed: Vec<(PathBuf, File)>,
    kept: Vec<PathBuf>,
}

impl Folder {
    pub fn new(target: &Path) -> Self {
        Self {
            target: target.to_owned(),
            stage: None,
            subfolders: Vec::new(),
            unnamed: Vec::new(),
            kept: Vec::new(),
        }
    }

    pub fn add_folder(&mut self, relative: PathBuf) {
        self.subfolders.push(relative);
    }

    /// Carries a file of the old folder over, unless a new one has its name.
    pub fn keep(&mut self, relative: PathBuf) {
        self.kept.push(relative);
    }

    pub fn add_file(&mut self, relative: PathBuf) -> io::Result<File> {
        if self.unnamed.len() < MOST_UNNAMED_FILES
            && let Some(file) = self.target.parent().and_then(system::create_unnamed)
        {
            let handed_out = file.try_clone()?;
            self.unnamed.push((relative, file));
            return Ok(handed_out);
        }
        let stage = self.take_stage()?;
        create_in(self.stage.insert(stage), &relative, |path| File::create_new(path))
    }

    /// The whole folder, under a hidden name.
    pub fn finish(mut self) -> io::Result<Stage> {
        let stage = self.take_stage()?;
        for relative in &self.subfolders {
            create_in(&stage, relative, |path| fs::create_dir_all(path))?;
        }
        for (relative, file) in &self.unnamed {
            create_in(&stage, relative, |path| system::link(file, path))?;
        }
        modes::inherit(stage.path(), &self.target);
        for relative in self.kept.iter().filter(|relative| !stage.path().join(relative).exists()) {
            create_in(&stage, relative, |path| fs::hard_link(self.target.join(relative), path))?;
        }
        Ok(stage)
    }

    fn take_stage(&mut self) -> io::Result<Stage> {
        match self.stage.take() {
            Some(stage) => Ok(stage),
            None => Ok(Stage::beside(&self.target, |path| fs::create_dir(path))?.0),
        }
    }
}

/// Adds an entry to a stage, at a time when no interruption is emptying it.
fn create_in<T>(
    stage: &Stage,
    relative: &Path,
    create: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let (path, _guard) = (stage.path().join(relative), stage::hold_off_exit());
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    create(&path)
}
