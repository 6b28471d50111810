//! Input files, read by position.
//!
//! Not by mmap: a mapped file counts towards resident memory, and one that is truncated under
//! its map kills the process.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::{Error, Interrupt, Position, Result, byte_size, err, limits, text};

/// An open file that any number of tensors and threads may share.
#[derive(Debug)]
pub struct InputFile {
    contents: Backing,
    path: PathBuf,
    len: u64,
}

#[derive(Debug)]
enum Backing {
    OnDisk { file: File, modified: Option<SystemTime> },
    InMemory(Vec<u8>),
}

impl InputFile {
    /// Opens `path`. A pipe is first spooled to a temporary file.
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let failed = |cause| Error::io("read", path, &cause);
        let mut file = File::open(path).map_err(failed)?;
        let mut metadata = file.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return Err(err!(Io, "this is a folder, where a file is needed").in_file(path));
        }
        if !metadata.is_file() {
            let mut spool = tempfile::tempfile().map_err(failed)?;
            let mut stream = io::Read::take(file, limits::MESSAGE_BYTES + 1);
            if io::copy(&mut stream, &mut spool).map_err(failed)? > limits::MESSAGE_BYTES {
                let most = byte_size(limits::MESSAGE_BYTES);
                return Err(
                    err!(Limit, "the stream is too large: it goes on past {most}").in_file(path)
                );
            }
            metadata = spool.metadata().map_err(failed)?;
            file = spool;
        }
        let contents = Backing::OnDisk { file, modified: metadata.modified().ok() };
        Ok(Arc::new(Self { contents, path: path.to_owned(), len: metadata.len() }))
    }

    /// Bytes that stand in for a file. Messages call them `path`.
    pub fn from_bytes(path: impl Into<PathBuf>, bytes: Vec<u8>) -> Arc<Self> {
        let len = bytes.len() as u64;
        Arc::new(Self { contents: Backing::InMemory(bytes), path: path.into(), len })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The length when the file was opened.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Fills `buffer` from `offset`.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        Interrupt::check()?;
        self.check_range(offset, buffer.len() as u64)?;
        let file = match &self.contents {
            Backing::OnDisk { file, .. } => file,
            Backing::InMemory(bytes) => {
                buffer.copy_from_slice(&bytes[offset as usize..][..buffer.len()]);
                return Ok(());
            }
        };
        read_exact_at(file, offset, buffer).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => self.changed(),
            _ => Error::io("read", &self.path, &cause),
        })
    }

    /// Reads a range, checking that the file holds it before allocating for it.
    pub fn read_range(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        self.check_range(offset, len)?;
        let mut bytes = self.reserve(len)?;
        bytes.resize(len as usize, 0);
        self.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_all(&self) -> Result<Vec<u8>> {
        self.read_range(0, self.len)
    }

    /// The whole file as [`text::decode_text`] gives it, without holding it in memory twice.
    pub fn read_text(&self) -> Result<Vec<u8>> {
        let mut text = self.reserve(self.len)?;
        text::decode_into(InputCursor { file: self, offset: 0 }, &mut text).map_err(|cause| {
            cause.downcast().unwrap_or_else(|cause| Error::io("read", &self.path, &cause))
        })?;
        Ok(text)
    }

    /// An empty vector with room for `len` bytes.
    fn reserve(&self, len: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if !usize::try_from(len).is_ok_and(|len| bytes.try_reserve_exact(len).is_ok()) {
            let error = err!(Limit, "{} is too large to hold in memory", byte_size(len));
            return Err(error.in_file(&self.path));
        }
        Ok(bytes)
    }

    pub fn has_same_bytes(&self, other: &Self) -> Result<bool> {
        const STEP: u64 = 1 << 20;
        if self.len != other.len {
            return Ok(false);
        }
        for offset in (0..self.len).step_by(STEP as usize) {
            let len = STEP.min(self.len - offset);
            if self.read_range(offset, len)? != other.read_range(offset, len)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fails if the file ends before `offset + len`.
    pub fn check_range(&self, offset: u64, len: u64) -> Result<()> {
        match offset.checked_add(len) {
            Some(end) if end <= self.len => Ok(()),
            _ => Err(err!(
                Damaged,
                "the file is truncated: it has {} bytes, and {len} are needed from here",
                self.len
            )
            .at(Position::Byte(offset))
            .in_file(&self.path)
            .help("copy or download the file again")),
        }
    }

    /// Fails if the file has been written to since it was opened.
    pub fn check_unchanged(&self) -> Result<()> {
        let Backing::OnDisk { file, modified } = &self.contents else { return Ok(()) };
        let now = file.metadata().map_err(|cause| Error::io("read", &self.path, &cause))?;
        if now.len() == self.len && now.modified().ok() == *modified {
            Ok(())
        } else {
            Err(self.changed())
        }
    }

    fn changed(&self) -> Error {
        err!(Io, "the file changed while it was being read")
            .in_file(&self.path)
            .help("wait until whatever writes it has finished, then try again")
    }
}

/// Reads an [`InputFile`] as a stream.
struct InputCursor<'a> {
    file: &'a InputFile,
    offset: u64,
}

impl io::Read for InputCursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (self.file.len - self.offset).min(buffer.len() as u64) as usize;
        self.file.read_at(self.offset, &mut buffer[..len]).map_err(io::Error::other)?;
        self.offset += len as u64;
        Ok(len)
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
    while !buffer.is_empty() {
        match std::os::windows::fs::FileExt::seek_read(file, buffer, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => (offset, buffer) = (offset + read as u64, &mut buffer[read..]),
        }
    }
    Ok(())
}
