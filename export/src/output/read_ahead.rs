//! Small tensors that lie side by side share one read, since a system call costs more than a page.

use std::sync::Arc;

use graphfrost_base::{InputFile, Result};

const PAGE_BYTES: u64 = 4 << 10;
const SMALL_BYTES: usize = 256;

/// The last stretch of a file that was read for a small tensor.
#[derive(Default)]
pub(super) struct ReadAhead {
    file: Option<Arc<InputFile>>,
    start: u64,
    bytes: Vec<u8>,
}

impl ReadAhead {
    /// Like [`InputFile::read_at`], for a range that the file is known to hold.
    pub fn read_at(&mut self, file: &Arc<InputFile>, offset: u64, room: &mut [u8]) -> Result<()> {
        if room.len() > SMALL_BYTES {
            return file.read_at(offset, room);
        }
        let is_held = self.file.as_ref().is_some_and(|held| Arc::ptr_eq(held, file))
            && self.start <= offset
            && offset + room.len() as u64 <= self.start + self.bytes.len() as u64;
        if !is_held {
            self.file = None;
            self.bytes.resize(PAGE_BYTES.min(file.len() - offset) as usize, 0);
            file.read_at(offset, &mut self.bytes)?;
            (self.file, self.start) = (Some(file.clone()), offset);
        }
        room.copy_from_slice(&self.bytes[(offset - self.start) as usize..][..room.len()]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_each_files_own_bytes_in_any_order() {
        let contents =
            [3, 7].map(|step| Vec::from_iter((0..9000).map(|at| (at * step % 251) as u8)));
        let files = contents.clone().map(|bytes| InputFile::from_bytes("file", bytes));
        let mut ahead = ReadAhead::default();
        for (file, offset, len) in [
            (0, 10, 8),
            (0, 18, 8),
            (1, 26, 8),
            (1, 2, 8),
            (1, 4094, 8),
            (1, 8992, 8),
            (0, 0, 5000),
        ] {
            let mut room = vec![0; len];
            ahead.read_at(&files[file], offset as u64, &mut room).unwrap();
            assert_eq!(room, contents[file][offset..][..len]);
        }
    }
}
