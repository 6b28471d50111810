//! A hidden folder beside an output, in which its replacement waits.
//!
//! Every stage is on a list, so that an interrupted process can remove them all. The list's lock
//! is held while a stage gains an entry or is swapped in: an interruption waits for that to end.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::system;

static STAGES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Keeps [`discard_outputs_and_exit`] waiting. No stage may be made or dropped meanwhile.
pub(super) fn hold_off_exit() -> MutexGuard<'static, Vec<PathBuf>> {
    STAGES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes whatever is staged and ends the process, leaving every output whole.
///
/// This takes a lock: call it from a thread that waits for signals, never from a signal handler.
pub fn discard_outputs_and_exit(status: i32) -> ! {
    let stages = hold_off_exit();
    for stage in stages.iter() {
        let _ = fs::remove_dir_all(stage);
    }
    std::process::exit(status)
}

/// Removed, with all that it holds, when dropped.
pub(super) struct Stage(PathBuf);

/// Where the previous output went.
#[derive(Clone, Copy)]
pub(super) enum Previous {
    Absent,
    Exchanged,
    SetAside,
}

impl Stage {
    pub fn beside(target: &Path) -> io::Result<Self> {
        let mut stages = hold_off_exit();
        let parent = target.parent().unwrap_or(target);
        let folder = tempfile::Builder::new().prefix(".graphfrost-").tempdir_in(parent)?.keep();
        stages.push(folder.clone());
        Ok(Self(folder))
    }

    /// The path of the new file or folder.
    pub fn replacement(&self) -> PathBuf {
        self.0.join("new")
    }

    fn aside(&self) -> PathBuf {
        self.0.join("old")
    }

    /// Moves the replacement to `target` in a way that [`Self::undo`] can reverse.
    pub fn swap_in(&self, target: &Path) -> io::Result<Previous> {
        if !target.exists() {
            return fs::rename(self.replacement(), target).map(|()| Previous::Absent);
        }
        if system::exchange(&self.replacement(), target) {
            return Ok(Previous::Exchanged);
        }
        fs::rename(target, self.aside())?;
        fs::rename(self.replacement(), target).map(|()| Previous::SetAside).inspect_err(|_| {
            let _ = fs::rename(self.aside(), target);
        })
    }

    /// Does what it can: the error that called for this is the one to report.
    pub fn undo(&self, target: &Path, previous: Previous) {
        if let Previous::Exchanged = previous {
            system::exchange(&self.replacement(), target);
        } else if fs::rename(target, self.replacement()).is_ok() {
            // If the target was absent, so is this.
            let _ = fs::rename(self.aside(), target);
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let mut stages = hold_off_exit();
        let _ = fs::remove_dir_all(&self.0);
        stages.retain(|stage| *stage != self.0);
    }
}
