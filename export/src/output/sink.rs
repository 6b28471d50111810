//! An open output file, whose errors name the path that the user gave.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use graphfrost_base::{Error, Interrupt, Result, err};
use graphfrost_ir::tensor::CHUNK_BYTES;

use super::system;

pub(super) struct Sink {
    file: File,
    path: PathBuf,
    seekable: bool,
    written: AtomicU64,
}

impl Sink {
    /// A new, empty, regular file.
    pub fn seekable(file: File, path: &Path) -> Self {
        Self { file, path: path.to_owned(), seekable: true, written: 0.into() }
    }

    /// A pipe or a device, which must be written in order.
    pub fn sequential(file: File, path: &Path) -> Self {
        Self { file, path: path.to_owned(), seekable: false, written: 0.into() }
    }

    pub fn is_seekable(&self) -> bool {
        self.seekable
    }

    /// The bytes so far, from all threads.
    pub fn written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    pub fn into_file(self) -> File {
        self.file
    }

    /// Claims the disk space, which speeds up writing and finds a full disk early.
    pub fn reserve(&self, len: u64) -> Result<()> {
        if !self.seekable || len <= CHUNK_BYTES as u64 {
            return Ok(());
        }
        system::allocate(&self.file, len).map_err(|cause| write_error(&self.path, &cause))
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        Interrupt::check()?;
        let written = if self.seekable {
            system::write_all_at(&self.file, offset, bytes)
        } else {
            (&self.file).write_all(bytes)
        };
        self.written.fetch_add(bytes.len() as u64, Relaxed);
        written.map_err(|cause| write_error(&self.path, &cause))
    }

    /// Replaces bytes that a seekable file already has.
    pub fn overwrite(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        system::write_all_at(&self.file, offset, bytes)
            .map_err(|cause| write_error(&self.path, &cause))
    }

    /// Lends the file out as a buffered stream. A failure of the file itself is the one reported,
    /// whatever `write` makes of it.
    pub fn stream<T>(&self, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        let watched = Watched { sink: self, failure: None };
        let mut buffered = BufWriter::with_capacity(CHUNK_BYTES, watched);
        let outcome = write(&mut buffered).and_then(|value| {
            buffered.flush().map(|()| value).map_err(|cause| write_error(&self.path, &cause))
        });
        buffered.into_parts().0.failure.map_or(outcome, Err)
    }
}

struct Watched<'a> {
    sink: &'a Sink,
    failure: Option<Error>,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Interrupt::check().map_err(io::Error::other)?;
        self.sink.written.fetch_add(bytes.len() as u64, Relaxed);
        (&self.sink.file).write_all(bytes).map(|()| bytes.len()).inspect_err(|cause| {
            self.failure.get_or_insert_with(|| write_error(&self.sink.path, cause));
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn write_error(path: &Path, cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            err!(Io, "cannot write it: the disk is full, with no space left")
                .in_file(path)
                .help("free some space, or write to another disk")
        }
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            Error::io("write", path, cause).help("choose a folder that you may write to")
        }
        _ => Error::io("write", path, cause),
    }
}
