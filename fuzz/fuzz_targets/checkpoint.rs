//! A checkpoint that passes verification gives every tensor that it lists, as it lists it.
//!
//! An input is a table, and for V2 then [`SEPARATOR`] and the data.

#![no_main]

use graphfrost_checkpoint::Checkpoint;
use graphfrost_ir::tensor::Crc32c;
use graphfrost_proto::wire::FieldReader;

const SEPARATOR: &[u8] = b"=DATA=";
const FOOTER_BYTES: usize = 48;
const TRAILER_BYTES: usize = 5;

/// Mends the checksum of the block at `handle`, and returns the block.
fn mend_block(table: &mut [u8], handle: &mut FieldReader<'_>) -> Option<Vec<u8>> {
    let (start, len) = (handle.varint().ok()? as usize, handle.varint().ok()? as usize);
    let block = table.get_mut(start..)?.get_mut(..len.checked_add(TRAILER_BYTES)?)?;
    let (covered, checksum) = block.split_at_mut(len + 1);
    checksum.copy_from_slice(&Crc32c::of(covered).masked().to_le_bytes());
    Some(covered[..len].to_vec())
}

/// Without this, nearly every mutation would end at a checksum, short of the parsers behind it.
fn mend_checksums(table: &mut [u8]) -> Option<()> {
    let footer = table[table.len().checked_sub(FOOTER_BYTES)?..].to_vec();
    let handles = &mut FieldReader::new(&footer);
    mend_block(table, handles);
    let index = mend_block(table, handles)?;
    let mut entries = FieldReader::new(&index);
    loop {
        let [_shared, key, value] = [(); 3].map(|()| entries.varint().ok());
        FieldReader::take(&mut entries, key?).ok()?;
        mend_block(table, &mut FieldReader::new(FieldReader::take(&mut entries, value?).ok()?))?;
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let split = input.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
    let mut table = input[..split.unwrap_or(input.len())].to_vec();
    mend_checksums(&mut table);
    let opened = match split {
        Some(split) => Checkpoint::from_v2_bytes(table, input[split + SEPARATOR.len()..].to_vec()),
        None => Checkpoint::from_v1_bytes(table),
    };
    let Ok(checkpoint) = opened else { return };
    let _ = checkpoint.object_graph();
    if checkpoint.verify().is_empty() {
        for (key, entry) in checkpoint.entries() {
            let tensor = checkpoint.tensor(key).expect("a verified tensor can be read");
            assert_eq!(tensor.dims(), entry.dims());
            assert!(tensor.same_contents(&checkpoint.tensor(key).unwrap()).unwrap());
        }
    }
});
