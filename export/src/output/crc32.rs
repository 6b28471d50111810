//! Works out a rope's [`Crc32Field`]s from its bytes as they pass, so that no weight is read twice.

use crc_fast::CrcAlgorithm::Crc32IsoHdlc;
use crc_fast::Digest;
use graphfrost_base::Result;

use crate::rope::{Crc32Field, Rope, Strand};

/// The checksums of the parts of fields that one thread has seen.
pub(super) struct Crc32Parts<'a> {
    fields: &'a [Crc32Field],
    parts: Vec<Part>,
}

pub(super) struct Part {
    field: usize,
    len: u64,
    crc: u32,
}

impl<'a> Crc32Parts<'a> {
    pub fn new(fields: &'a [Crc32Field]) -> Self {
        Self { fields, parts: Vec::new() }
    }

    /// Takes in the bytes at `offset`, which must follow those that came since [`Self::take`].
    pub fn update(&mut self, offset: u64, bytes: &[u8]) {
        let end = offset + bytes.len() as u64;
        let first = self.fields.partition_point(|field| field.covers.end <= offset);
        let touched = self.fields[first..].iter().take_while(|field| field.covers.start < end);
        for (field, Crc32Field { covers, .. }) in (first..).zip(touched) {
            let (from, to) = (covers.start.max(offset) - offset, covers.end.min(end) - offset);
            let before = self.parts.pop_if(|part| part.field == field);
            let (len, crc) = before.map_or((0, 0), |part| (part.len, part.crc));
            let mut digest = Digest::new_with_init_state(Crc32IsoHdlc, (!crc).into());
            digest.update(&bytes[from as usize..to as usize]);
            self.parts.push(Part { field, len: len + to - from, crc: digest.finalize() as u32 });
        }
    }

    pub fn take(&mut self) -> Vec<Part> {
        std::mem::take(&mut self.parts)
    }
}

/// The value of each of `count` fields, given all their parts in order.
pub(super) fn join(count: usize, parts: impl IntoIterator<Item = Part>) -> Vec<u32> {
    let mut values = vec![0u32; count];
    for Part { field, len, crc } in parts {
        values[field] = match values[field] {
            // Combining with zero changes nothing, and is slow.
            0 => crc,
            before => {
                crc_fast::checksum_combine(Crc32IsoHdlc, before.into(), crc.into(), len) as u32
            }
        };
    }
    values
}

/// The value of each field, from a pass of its own over the rope.
pub(super) fn read_ahead_of_writing(rope: &Rope) -> Result<Vec<u32>> {
    let (mut parts, mut offset) = (Crc32Parts::new(rope.crc32_fields()), 0);
    let mut update = |bytes: &[u8]| {
        parts.update(offset, bytes);
        offset += bytes.len() as u64;
        Ok(())
    };
    for strand in rope.strands() {
        match strand {
            Strand::Bytes(bytes) => update(bytes)?,
            Strand::Elements(tensor) => tensor.for_each_chunk(&mut update)?,
        }
    }
    Ok(join(rope.crc32_fields().len(), parts.take()))
}
