//! An encoded message with holes where its large tensors go.
//!
//! Every length is known before a weight is read, so a message that is too large is refused at
//! once, and the holes can be filled in any order, by any number of threads.

use std::cmp::Reverse;
use std::ops::Range;

use graphfrost_base::{Result, byte_size, err, limits, quoted};
use graphfrost_ir::Tensor;
use graphfrost_proto::wire;

#[derive(Clone, Debug, Default)]
pub struct Rope {
    bytes: Vec<u8>,
    holes: Vec<Hole>,
    hole_bytes: u64,
    /// In the order of what they cover, which does not overlap.
    crc32_fields: Vec<Crc32Field>,
}

/// A CRC-32 that a file holds of a stretch of itself, as a ZIP archive does of each member.
#[derive(Clone, Debug)]
pub(crate) struct Crc32Field {
    pub covers: Range<u64>,
    /// Where its four bytes go, outside anything that a field covers.
    pub places: [Mark; 2],
}

/// A place among a rope's encoded bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    index: usize,
    /// From the start of the file, holes included.
    pub offset: u64,
}

#[derive(Clone, Debug)]
struct Hole {
    /// The index in `bytes` before which the elements go.
    at: usize,
    tensor: Tensor,
    name: Option<Box<str>>,
}

/// A stretch of a rope.
#[derive(Clone, Copy)]
pub(crate) enum Strand<'a> {
    Bytes(&'a [u8]),
    Elements(&'a Tensor),
}

impl Rope {
    pub fn new() -> Self {
        Self::default()
    }

    /// The encoded bytes, to append to with `wire::put_*`.
    pub fn bytes(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    /// Appends a field that holds the message which `fields` appends.
    #[inline]
    pub fn message(
        &mut self,
        number: u32,
        fields: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        // Most lengths take one byte. A longer one moves its message up to make room.
        wire::put_header(&mut self.bytes, number, 0);
        let (start, first_hole, len_before) = (self.bytes.len(), self.holes.len(), self.len());
        fields(self)?;
        match self.len() - len_before {
            len @ ..0x80 => self.bytes[start - 1] = len as u8,
            len => self.put_long_length(start, first_hole, len),
        }
        Ok(())
    }

    fn put_long_length(&mut self, start: usize, first_hole: usize, len: u64) {
        let (end, growth) = (self.bytes.len(), wire::varint_len(len) - 1);
        wire::put_varint(&mut self.bytes, len);
        let mut varint = [0; 10];
        varint[..=growth].copy_from_slice(&self.bytes[end..]);
        self.bytes.pop();
        self.bytes.copy_within(start..end, start + growth);
        self.bytes[start - 1..start + growth].copy_from_slice(&varint[..=growth]);
        for hole in &mut self.holes[first_hole..] {
            hole.at += growth;
        }
    }

    /// Appends a hole for a tensor's raw elements. A refusal for size lists the tensor as `name`.
    pub fn elements(&mut self, tensor: &Tensor, name: Option<&str>) {
        let name = name.map(Box::from);
        self.holes.push(Hole { at: self.bytes.len(), tensor: tensor.clone(), name });
        // Far past any limit, but short of overflowing a sum.
        self.hole_bytes = (self.hole_bytes + tensor.byte_len()).min(u64::MAX / 2);
    }

    pub fn append(&mut self, other: Self) {
        let moved =
            other.holes.into_iter().map(|hole| Hole { at: hole.at + self.bytes.len(), ..hole });
        self.holes.extend(moved);
        self.bytes.extend(other.bytes);
        self.hole_bytes += other.hole_bytes;
    }

    /// The place of the next byte. It holds only in a rope that is a whole file.
    pub(crate) fn mark(&self) -> Mark {
        Mark { index: self.bytes.len(), offset: self.len() }
    }

    /// Has [`Outputs::rope`](crate::Outputs::rope) fill in a checksum.
    pub(crate) fn add_crc32(&mut self, field: Crc32Field) {
        self.crc32_fields.push(field);
    }

    pub(crate) fn crc32_fields(&self) -> &[Crc32Field] {
        &self.crc32_fields
    }

    /// The same rope, with these values in its checksums' places.
    pub(crate) fn with_crc32s(&self, values: &[u32]) -> Self {
        let mut rope = self.clone();
        for (field, value) in self.crc32_fields.iter().zip(values) {
            for place in field.places {
                rope.bytes[place.index..][..size_of::<u32>()].copy_from_slice(&value.to_le_bytes());
            }
        }
        rope
    }

    /// Appends zeros up to a multiple of `alignment`.
    pub fn align(&mut self, alignment: u64) {
        let padding = self.len().next_multiple_of(alignment) - self.len();
        self.bytes.resize(self.bytes.len() + padding as usize, 0);
    }

    /// The length of the whole message, holes included.
    pub fn len(&self) -> u64 {
        self.bytes.len() as u64 + self.hole_bytes
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The tensors in holes, largest first, with their names where known.
    pub fn largest_tensors(&self) -> Vec<(Option<&str>, &Tensor)> {
        let mut tensors: Vec<_> =
            self.holes.iter().map(|hole| (hole.name(), &hole.tensor)).collect();
        tensors.sort_by_key(|(_, tensor)| Reverse(tensor.byte_len()));
        tensors
    }

    /// Refuses a message that no protobuf reader would take.
    pub fn check_size(&self) -> Result<()> {
        self.check_size_advising(
            "freeze with --external-weights DIR to keep large tensors in their own files",
        )
    }

    pub fn check_size_advising(&self, advice: &str) -> Result<()> {
        const LISTED: usize = 5;
        if self.len() <= limits::MESSAGE_BYTES {
            return Ok(());
        }
        let (size, most) = (byte_size(self.len()), byte_size(limits::MESSAGE_BYTES));
        let mut error =
            err!(Limit, "the graph is too large: it takes {size}, and protobuf ends at {most}");
        if !self.holes.is_empty() {
            error = error.note("its largest tensors:");
        }
        for (name, tensor) in self.largest_tensors().into_iter().take(LISTED) {
            let name = name.map(|name| format!("{} ", quoted(name))).unwrap_or_default();
            error = error.note(format!("{:>12}  {name}{tensor}", byte_size(tensor.byte_len())));
        }
        Err(error.help(advice))
    }

    /// The whole message in memory.
    pub fn to_vec(&self) -> Result<Vec<u8>> {
        self.check_size()?;
        let mut message = Vec::with_capacity(self.len() as usize);
        for strand in self.strands() {
            match strand {
                Strand::Bytes(bytes) => message.extend_from_slice(bytes),
                Strand::Elements(tensor) => {
                    let start = message.len();
                    message.resize(start + tensor.byte_len() as usize, 0);
                    tensor.reader().read(&mut message[start..])?;
                    tensor.files().iter().try_for_each(|file| file.check_unchanged())?;
                }
            }
        }
        Ok(message)
    }

    pub(crate) fn strands(&self) -> Vec<Strand<'_>> {
        let mut strands = Vec::with_capacity(2 * self.holes.len() + 1);
        let mut start = 0;
        for hole in &self.holes {
            strands.push(Strand::Bytes(&self.bytes[start..hole.at]));
            strands.push(Strand::Elements(&hole.tensor));
            start = hole.at;
        }
        strands.push(Strand::Bytes(&self.bytes[start..]));
        strands
    }
}

impl From<Vec<u8>> for Rope {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }
}

impl Hole {
    fn name(&self) -> Option<&str> {
        self.name.as_deref().or_else(|| Some(self.tensor.file_range()?.name()))
    }
}

impl Strand<'_> {
    pub(crate) fn len(self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Elements(tensor) => tensor.byte_len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use graphfrost_base::ErrorKind;

    use super::*;

    #[test]
    fn nested_lengths_count_the_holes_inside_them() {
        for elements in [2, 100, 5_000, 20_000] {
            let inner = vec![7u8; elements];
            let tensor = Tensor::vector(&inner);
            let (mut outer, mut expected) = (Vec::new(), Vec::new());
            let hole = |rope: &mut Rope| {
                rope.elements(&tensor, None);
                Ok(())
            };
            let mut rope = Rope::new();
            for _ in 0..2 {
                wire::put_bytes_field(&mut outer, 8, &inner);
            }
            for _ in 0..2 {
                wire::put_bytes_field(&mut expected, 1, &outer);
                let twice = |rope: &mut Rope| (0..2).try_for_each(|_| rope.message(8, hole));
                rope.message(1, twice).unwrap();
            }
            assert_eq!(rope.len(), expected.len() as u64);
            assert_eq!(rope.to_vec().unwrap(), expected);
        }
    }

    #[test]
    fn a_message_past_the_limit_lists_its_largest_tensors() {
        let (mut rope, large) = (Rope::new(), Tensor::vector(&vec![0u8; 1 << 20]));
        rope.elements(&Tensor::vector(&vec![0u8; 2 << 20]), Some("embedding"));
        for _ in 0..2048 {
            rope.elements(&large, None);
        }
        let error = rope.to_vec().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert_eq!(error.notes()[1].trim(), "2.0 MiB  \"embedding\" uint8[2097152]");
        assert!(error.advice().unwrap().contains("--external-weights"));
    }
}
