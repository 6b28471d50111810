//! A hidden name beside an output, under which its replacement waits.
//!
//! Every stage is on a list, so that an interrupted process can remove them all. The list's lock
//! is held while a stage gains an entry or is swapped in: an interruption waits for that to end.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use super::system;

static STAGES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static FIRST_STAGE_HOOK: Mutex<Option<fn()>> = Mutex::new(None);

/// Keeps [`discard_outputs_and_exit`] waiting. No stage may be made or dropped meanwhile.
pub(super) fn hold_off_exit() -> MutexGuard<'static, Vec<PathBuf>> {
    STAGES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has `hook` called once, just before anything is made that a dying process would leave behind.
pub fn before_first_stage(hook: fn()) {
    *FIRST_STAGE_HOOK.lock().unwrap_or_else(PoisonError::into_inner) = Some(hook);
}

/// Removes whatever is staged and ends the process, leaving every output whole. `end` may do that
/// itself, or else returns the exit status.
///
/// This takes a lock: call it from a thread that waits for signals, never from a signal handler.
pub fn discard_outputs_and_exit(end: impl FnOnce() -> i32) -> ! {
    let stages = hold_off_exit();
    for stage in stages.iter() {
        remove(stage);
    }
    std::process::exit(end())
}

/// Does what it can, since nobody is left to hear of a failure.
fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// The new file or folder, and after a swap the old one. Removed when dropped.
pub(super) struct Stage(PathBuf);

impl Stage {
    /// Has `create` make the replacement for `target`, at a path that is free.
    pub fn beside<T>(
        target: &Path,
        create: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(Self, T)> {
        let mut stages = hold_off_exit();
        if let Some(hook) = FIRST_STAGE_HOOK.lock().ok().and_then(|mut hook| hook.take()) {
            hook();
        }
        let mut names = tempfile::Builder::new();
        names.prefix(".graphfrost-").disable_cleanup(true);
        let (created, path) =
            names.make_in(target.parent().unwrap_or(target), create)?.into_parts();
        stages.push(path.to_path_buf());
        Ok((Self(path.to_path_buf()), created))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Moves the replacement to `target`, and what was there to the stage.
    pub fn swap(&self, target: &Path) -> io::Result<()> {
        let (stage, aside) = (self.path(), self.0.with_extension("old"));
        if !target.exists() {
            return fs::rename(stage, target);
        }
        if system::exchange(stage, target) {
            return Ok(());
        }
        fs::rename(target, &aside)?;
        match fs::rename(stage, target) {
            Ok(()) => fs::rename(&aside, stage),
            Err(cause) => fs::rename(&aside, target).and(Err(cause)),
        }
    }

    /// Takes back a [`Self::swap`], as far as it can: the failure that called for this is the
    /// one to report.
    pub fn undo(&self, target: &Path) {
        let _ = if self.0.exists() { self.swap(target) } else { fs::rename(target, &self.0) };
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let mut stages = hold_off_exit();
        remove(&self.0);
        stages.retain(|stage| *stage != self.0);
    }
}
