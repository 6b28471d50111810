//! Makes runs take turns at outputs that need more than one rename.
//!
//! What is locked is the folder that holds each output. That leaves no file behind, and the system
//! frees it when a process dies.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use graphfrost_base::{Result, err};

use super::system;

/// A run holds its turn only while it renames, and deletes what it replaced.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(2);

/// Keeps other runs waiting until it is dropped.
#[derive(Default)]
pub struct Lock {
    _folders: Vec<File>,
}

impl Lock {
    /// Takes the folders in sorted order, so that two runs never wait for each other.
    pub(super) fn on(folders: BTreeSet<&Path>) -> Result<Self> {
        let (deadline, mut held) = (Instant::now() + LONGEST_WAIT, Vec::new());
        for folder in folders {
            held.extend(wait_for(folder, deadline)?);
        }
        Ok(Self { _folders: held })
    }
}

/// `None` on a file system that has no locks.
fn wait_for(folder: &Path, deadline: Instant) -> Result<Option<File>> {
    while Instant::now() < deadline {
        match system::try_lock_folder(folder) {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => std::thread::sleep(PAUSE),
            outcome => return Ok(outcome.ok()),
        }
    }
    Err(err!(Io, "cannot write here: another process has locked the folder")
        .in_file(folder)
        .help("wait until it has finished, or write to another folder"))
}
