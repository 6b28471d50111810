//! Ranges of input files, and the checksum that guards them.

use std::sync::Arc;

use crc_fast::{CrcAlgorithm, Digest};
use graphfrost_base::{Error, InputFile, Position, Result, err, foreign, quoted};

use super::Stream;
use crate::Name;

/// A running CRC32C, in hardware where there is any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Crc32c(u32);

impl Crc32c {
    pub fn of(bytes: &[u8]) -> Self {
        Self(crc_fast::crc32_iscsi(bytes))
    }

    pub fn update(&mut self, bytes: &[u8]) {
        let mut digest = Digest::new_with_init_state(CrcAlgorithm::Crc32Iscsi, (!self.0).into());
        digest.update(bytes);
        self.0 = digest.finalize() as u32;
    }

    /// Continues with `len` bytes whose own checksum is `next`.
    pub fn append(&mut self, next: Self, len: u64) {
        let (first, next) = (self.0.into(), next.0.into());
        self.0 = crc_fast::checksum_combine(CrcAlgorithm::Crc32Iscsi, first, next, len) as u32;
    }

    /// The form in which checkpoints store a checksum.
    pub fn masked(self) -> u32 {
        self.0.rotate_right(15).wrapping_add(0xa282_ead8)
    }
}

/// The bytes of one tensor, which its file is known to hold.
#[derive(Clone, Debug)]
pub struct FileRange {
    file: Arc<InputFile>,
    offset: u64,
    len: u64,
    checksum: Option<u32>,
    name: Name,
}

impl FileRange {
    /// `checksum` is masked. `name` is the tensor's, for messages.
    pub fn new(
        file: Arc<InputFile>,
        offset: u64,
        len: u64,
        checksum: Option<u32>,
        name: &str,
    ) -> Result<Self> {
        file.check_range(offset, len)
            .map_err(|error| error.note(format!("they belong to tensor {}", quoted(name))))?;
        Ok(Self { file, offset, len, checksum, name: name.into() })
    }

    pub fn file(&self) -> &Arc<InputFile> {
        &self.file
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn byte_len(&self) -> u64 {
        self.len
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A masked CRC32C.
    pub fn checksum(&self) -> Option<u32> {
        self.checksum
    }

    pub fn has_checksum(&self) -> bool {
        self.checksum.is_some()
    }

    /// Compares the checksum of what was read with the expected one, if there is one.
    pub fn verify(&self, found: Crc32c) -> Result<()> {
        if self.checksum.is_none_or(|expected| expected == found.masked()) {
            return Ok(());
        }
        Err(self.checksum_error())
    }

    /// The error for bytes that are not what was saved.
    pub fn checksum_error(&self) -> Error {
        if let Err(changed) = self.file.check_unchanged() {
            return changed;
        }
        let error = err!(
            Damaged,
            "tensor {} fails its checksum: the file is damaged",
            quoted(&self.name)
        )
        .at(Position::Byte(self.offset))
        .in_file(self.file.path())
        .help("copy or download the checkpoint again, taking all its files from the same save");
        foreign::explain(&self.file, error)
    }

    pub(super) fn stream(&self) -> impl Stream + '_ {
        RangeStream { range: self, position: 0, crc: Crc32c::default() }
    }
}

struct RangeStream<'a> {
    range: &'a FileRange,
    position: u64,
    crc: Crc32c,
}

impl Stream for RangeStream<'_> {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        let range = self.range;
        range.file.read_at(range.offset + self.position, buffer)?;
        self.position += buffer.len() as u64;
        if range.has_checksum() {
            self.crc.update(buffer);
        }
        if self.position == range.len { range.verify(self.crc) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_is_the_same_whole_in_steps_and_combined() {
        let (mut stepped, mut combined) = (Crc32c::default(), Crc32c::of(b"1234"));
        stepped.update(b"1234");
        stepped.update(b"56789");
        combined.append(Crc32c::of(b"56789"), 5);
        let all = [Crc32c::of(b"123456789"), stepped, combined];
        assert_eq!(all.map(Crc32c::masked), [0xc78a_b0e5; 3]);
    }
}
