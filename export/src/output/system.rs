//! What differs between operating systems.

use std::fs::File;
use std::io;
use std::path::Path;

#[cfg(target_os = "linux")]
pub use linux::{allocate, create_unnamed, exchange, link};
#[cfg(not(target_os = "linux"))]
pub use portable::{allocate, create_unnamed, exchange, link};

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::AsRawFd;
    use std::path::PathBuf;

    use rustix::fs::{self, AtFlags, CWD, FallocateFlags, Mode, OFlags, RenameFlags};
    use rustix::io::Errno;

    use super::*;

    /// A file in `folder` that vanishes with this process, even a killed one, unless it is linked.
    pub fn create_unnamed(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        descriptor_path(&file).exists().then_some(file)
    }

    /// Gives a name to a file from [`create_unnamed`].
    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(fs::linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn descriptor_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// Swaps two paths in one step. False if that cannot be done here.
    pub fn exchange(a: &Path, b: &Path) -> bool {
        fs::renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE).is_ok()
    }

    /// Fails only for want of space: a file system may well lack the call.
    pub fn allocate(file: &File, len: u64) -> io::Result<()> {
        match fs::fallocate(file, FallocateFlags::empty(), 0, len) {
            Err(cause @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(cause.into()),
            _ => Ok(()),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod portable {
    use super::*;

    pub fn create_unnamed(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn exchange(_a: &Path, _b: &Path) -> bool {
        false
    }

    pub fn allocate(file: &File, len: u64) -> io::Result<()> {
        file.set_len(len)
    }
}

#[cfg(unix)]
pub fn write_all_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(windows)]
pub fn write_all_at(file: &File, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match std::os::windows::fs::FileExt::seek_write(file, bytes, offset)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => (offset, bytes) = (offset + written as u64, &bytes[written..]),
        }
    }
    Ok(())
}

/// Standard output itself, which shares its position with the shell's, as reopening would not.
pub fn standard_output() -> io::Result<File> {
    #[cfg(unix)]
    let owned = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let owned = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    owned.map(File::from)
}
