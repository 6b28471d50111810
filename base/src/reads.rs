//! The record of which files a run has read, so that no output takes the place of one.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{IndexSet, InputFile, Result};

/// Clones share one record.
#[derive(Clone, Debug, Default)]
pub struct Reads(Arc<Mutex<IndexSet<PathBuf>>>);

impl Reads {
    /// Opens a file, and records it.
    pub fn open(&self, path: &Path) -> Result<Arc<InputFile>> {
        self.add(path);
        InputFile::open(path)
    }

    pub fn add(&self, path: &Path) {
        self.locked().insert(path.to_owned());
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.locked().iter().cloned().collect()
    }

    fn locked(&self) -> MutexGuard<'_, IndexSet<PathBuf>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
