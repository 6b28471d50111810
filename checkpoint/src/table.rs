//! The sorted table that holds a V2 index or a V1 checkpoint.
//!
//! A footer leads to an index block, whose values locate the data blocks. Each block has a
//! checksum, may be compressed, and holds entries whose keys share prefixes.

use std::ops::Range;
use std::sync::Arc;

use graphfrost_base::{Error, InputFile, Position, Result, byte_size, err, foreign, limits};
use graphfrost_ir::tensor::{CHUNK_BYTES, Crc32c};
use graphfrost_proto::wire::FieldReader;

pub const MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57_u64.to_le_bytes();
pub const FOOTER_BYTES: u64 = 48;
/// A compression byte and a checksum follow each block.
const TRAILER_BYTES: u64 = 5;
pub const UNCOMPRESSED: u8 = 0;
pub const SNAPPY: u8 = 1;
/// Snappy's best is 64 bytes from 3.
const SNAPPY_GROWTH: usize = 22;

pub struct SsTable {
    file: Arc<InputFile>,
    index: TableBlock,
    /// Where the block lies that each entry of `index` points to.
    handles: Vec<Handle>,
}

/// Where a block is in its file.
#[derive(Clone, Copy, PartialEq)]
pub struct Handle {
    offset: u64,
    len: u64,
}

pub struct TableBlock {
    bytes: Vec<u8>,
    keys: Vec<u8>,
    /// Ranges of `keys` and of `bytes`, sorted by key. The last value may run past `bytes`.
    entries: Vec<(Range<usize>, Range<u64>)>,
}

/// As much of an entry's value as was read.
pub struct TableValue<'a> {
    pub head: &'a [u8],
    pub len: u64,
    /// Where it starts in the file, if its block is not compressed.
    pub offset: u64,
}

pub fn damaged(cause: &str) -> Error {
    err!(Damaged, "the checkpoint is damaged: {cause}").help("copy or download it again")
}

/// Whether the file ends as an index or a V1 checkpoint does.
pub fn has_magic(file: &InputFile) -> bool {
    let mut end = [0; MAGIC.len()];
    file.len() >= FOOTER_BYTES
        && file.read_at(file.len() - MAGIC.len() as u64, &mut end).is_ok()
        && end == MAGIC
}

impl SsTable {
    pub fn open(file: Arc<InputFile>) -> Result<Self> {
        if !has_magic(&file) {
            foreign::check(&file)?;
            let error = err!(Damaged, "the file is truncated, or no checkpoint: it has no footer");
            return Err(error.in_file(file.path()).help("copy or download the file again"));
        }
        let bad_handle = || damaged("a block is out of place").in_file(file.path());
        let blocks_end = file.len() - FOOTER_BYTES;
        let footer = file.read_range(blocks_end, FOOTER_BYTES)?;
        let footer = &mut FieldReader::new(&footer);
        let (_metaindex, index) =
            (Handle::read(footer, 0..u64::MAX), Handle::read(footer, 0..blocks_end));
        let index = TableBlock::read(&file, index.ok_or_else(bad_handle)?, u64::MAX)?;

        // Blocks that do not overlap keep the work in proportion to the file.
        let mut handles: Vec<Handle> = Vec::new();
        for (_, value) in index.iter() {
            let room = handles.last().map_or(0, |last| last.end())..blocks_end;
            handles.push(Handle::read(&mut FieldReader::new(value), room).ok_or_else(bad_handle)?);
        }
        Ok(Self { file, index, handles })
    }

    pub fn file(&self) -> &Arc<InputFile> {
        &self.file
    }

    /// Visits every key and value, in order.
    pub fn scan(&self, mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        let (mut last_key, mut total) = (None::<Vec<u8>>, 0);
        for &handle in &self.handles {
            let block = self.block(handle, u64::MAX)?;
            total += block.keys.len() + block.bytes.len();
            check_index_size(total)?;
            let mut keys = block.iter().map(|(key, _)| key);
            if let Some(first) = keys.next() {
                if last_key.is_some_and(|last| *last >= *first) {
                    return Err(damaged("its keys are out of order"));
                }
                last_key = Some(keys.next_back().unwrap_or(first).to_vec());
            }
            block.iter().try_for_each(|(key, value)| visit(key, value))?;
        }
        Ok(())
    }

    /// The only block that could hold `key`.
    pub fn block_for(&self, key: &[u8]) -> Option<Handle> {
        self.handles.get(self.index.first_from(key)).copied()
    }

    /// Verifies a whole block, but keeps only its first `most` bytes if it is not compressed.
    pub fn block(&self, handle: Handle, most: u64) -> Result<TableBlock> {
        TableBlock::read(&self.file, handle, most)
    }
}

impl Handle {
    /// None unless the block and its trailer lie within `room`.
    fn read(reader: &mut FieldReader<'_>, room: Range<u64>) -> Option<Self> {
        let (offset, len) = (reader.varint().ok()?, reader.varint().ok()?);
        let end = offset.checked_add(len)?.checked_add(TRAILER_BYTES)?;
        (room.start <= offset && end <= room.end).then_some(Self { offset, len })
    }

    fn end(self) -> u64 {
        self.offset + self.len + TRAILER_BYTES
    }
}

impl TableBlock {
    fn read(file: &InputFile, handle: Handle, most: u64) -> Result<Self> {
        Self::read_unplaced(file, handle, most)
            .map_err(|error| error.at(Position::Byte(handle.offset)).in_file(file.path()))
    }

    fn read_unplaced(file: &InputFile, handle: Handle, most: u64) -> Result<Self> {
        let end = handle.offset + handle.len;
        let mut trailer = [0; TRAILER_BYTES as usize];
        file.read_at(end, &mut trailer)?;
        let [compression, checksum @ ..] = trailer;
        let kept = if compression == UNCOMPRESSED { handle.len.min(most) } else { handle.len };
        let stored = file.read_range(handle.offset, kept)?;

        let mut crc = Crc32c::of(&stored);
        for offset in (handle.offset + kept..end).step_by(CHUNK_BYTES) {
            crc.update(&file.read_range(offset, (end - offset).min(CHUNK_BYTES as u64))?);
        }
        crc.update(&[compression]);
        if crc.masked() != u32::from_le_bytes(checksum) {
            file.check_unchanged()?;
            return Err(damaged("a block fails its checksum"));
        }
        match compression {
            UNCOMPRESSED if kept < handle.len => Self::parse(stored, handle.len),
            UNCOMPRESSED => Self::parse_whole(stored),
            SNAPPY => Self::parse_whole(decompress(&stored)?),
            other => Err(err!(Unsupported, "a block has the unknown compression {other}")),
        }
    }

    /// A block ends with restart offsets, and their count. A scan needs only to leave them out.
    fn parse_whole(mut bytes: Vec<u8>) -> Result<Self> {
        let restarts = bytes.last_chunk().map(|&count| u64::from(u32::from_le_bytes(count)));
        let len = restarts.and_then(|count| (bytes.len() as u64).checked_sub(4 * (count + 1)));
        let len = len.ok_or_else(malformed)?;
        bytes.truncate(len as usize);
        Self::parse(bytes, len)
    }

    /// Reads the entries that start in `bytes`, which are the head of `len` bytes.
    fn parse(bytes: Vec<u8>, len: u64) -> Result<Self> {
        let (mut keys, mut entries) = (Vec::new(), Vec::new());
        let reader = &mut FieldReader::new(&bytes);
        let mut previous = 0..0;
        while !reader.is_empty() {
            let Some((shared, fresh, value_len)) = read_entry_head(reader) else {
                if bytes.len() as u64 == len {
                    return Err(malformed());
                }
                break;
            };
            if shared > previous.len() as u64 || value_len > len - reader.offset() {
                return Err(malformed());
            }
            keys.extend_from_within(previous.start..previous.start + shared as usize);
            keys.extend_from_slice(fresh);
            check_index_size(keys.len())?;
            let key = previous.end..keys.len();
            if !entries.is_empty() && keys[previous] >= keys[key.clone()] {
                return Err(damaged("its keys are out of order"));
            }
            previous = key.clone();
            entries.push((key, reader.offset()..reader.offset() + value_len));
            if reader.take(value_len).is_err() {
                break;
            }
        }
        Ok(Self { bytes, keys, entries })
    }

    pub fn held_bytes(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn iter(&self) -> impl DoubleEndedIterator<Item = (&[u8], &[u8])> {
        self.entries.iter().map(|(key, value)| (&self.keys[key.clone()], self.head_of(value)))
    }

    fn head_of(&self, value: &Range<u64>) -> &[u8] {
        &self.bytes[value.start as usize..value.end.min(self.bytes.len() as u64) as usize]
    }

    /// The index of the first entry whose key is not below `wanted`.
    fn first_from(&self, wanted: &[u8]) -> usize {
        self.entries.partition_point(|(key, _)| self.keys[key.clone()] < *wanted)
    }

    /// The value under `wanted`, in the block that `handle` locates.
    pub fn find(&self, handle: Handle, wanted: &[u8]) -> Option<TableValue<'_>> {
        let (key, value) = self.entries.get(self.first_from(wanted))?;
        (self.keys[key.clone()] == *wanted).then(|| TableValue {
            head: self.head_of(value),
            len: value.end - value.start,
            offset: handle.offset + value.start,
        })
    }
}

impl TableValue<'_> {
    pub fn is_whole(&self) -> bool {
        self.head.len() as u64 == self.len
    }
}

/// How much of the previous key is reused, the rest of the key, and the length of the value.
fn read_entry_head<'a>(reader: &mut FieldReader<'a>) -> Option<(u64, &'a [u8], u64)> {
    let [shared, fresh, value] = [(); 3].map(|()| reader.varint().ok());
    Some((shared?, reader.take(fresh?).ok()?, value?))
}

fn decompress(stored: &[u8]) -> Result<Vec<u8>> {
    snap::raw::decompress_len(stored)
        .ok()
        .filter(|&len| len / SNAPPY_GROWTH <= stored.len())
        .and_then(|_| snap::raw::Decoder::new().decompress_vec(stored).ok())
        .ok_or_else(|| damaged("a block cannot be decompressed"))
}

fn check_index_size(bytes: usize) -> Result<()> {
    if bytes as u64 <= limits::CHECKPOINT_INDEX_BYTES {
        return Ok(());
    }
    let most = byte_size(limits::CHECKPOINT_INDEX_BYTES);
    Err(err!(Limit, "the checkpoint's index is too large: the limit is {most}"))
}

fn malformed() -> Error {
    damaged("a block's entries do not fit it")
}
