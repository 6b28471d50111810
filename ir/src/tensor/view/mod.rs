//! Views: tensors whose elements are made from another's as they are read, so that a weight which
//! is transposed, scaled, cut or cast stays on disk. Views compose, and each verifies its source's checksums.

mod converted;
mod parts;
mod scaled;
mod tiles;
mod transposed;

use graphfrost_base::Result;

use super::Stream;

pub use transposed::Transposed;

/// A stream over raw elements that were all made at once.
pub struct Buffered {
    bytes: Vec<u8>,
    position: usize,
}

impl Buffered {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, position: 0 }
    }
}

impl Stream for Buffered {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        buffer.copy_from_slice(&self.bytes[self.position..][..buffer.len()]);
        self.position += buffer.len();
        Ok(())
    }
}
