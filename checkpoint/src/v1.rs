//! The V1 format: one table a shard, in which every slice of a tensor is a `TensorProto`.
//!
//! Only whole blocks have checksums. A large tensor ends its block, so the head of a block is
//! enough to find it, and floats, which are stored raw, are then streamed from the file.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use graphfrost_base::{InputFile, Result, err, quoted};
use graphfrost_ir::tensor::{Stream, TensorSource};
use graphfrost_ir::{DType, Name, Tensor};
use graphfrost_proto::wire::{self, FieldReader};
use graphfrost_proto::{Message, tf};

use crate::record::{
    Record, RecordLayout, ShardRange, StoredSlice, TensorHeader, check_version, damaged_tensor,
};
use crate::region::{TensorRegion, slice_key};
use crate::table::{Handle, SsTable, TableBlock, TableValue, damaged};

/// TensorFlow ends a block with the entry that takes it past a quarter of this.
const HEAD_BYTES: u64 = 1 << 20;

/// The fields that lead from `SavedTensorSlices` through `SavedSlice` to the `TensorProto`.
const TO_TENSOR: [u32; 2] = [2, 3];

pub struct Shards(Vec<Arc<Shard>>);

struct Shard {
    table: SsTable,
    /// Small tensors share a block, and are mostly read one after another.
    last_head: Mutex<Option<(Handle, Arc<TableBlock>)>>,
}

/// A slice that is read when asked for.
struct Slice {
    shard: Arc<Shard>,
    name: Name,
    key: Box<[u8]>,
    dtype: DType,
    dims: Vec<i64>,
}

impl Shards {
    pub fn open(files: Vec<Arc<InputFile>>) -> Result<(Self, Vec<Record>)> {
        let (mut shards, mut tensors) = (Vec::new(), BTreeMap::new());
        for (index, file) in (0..).zip(files) {
            let shard = Shard { table: SsTable::open(file.clone())?, last_head: Mutex::default() };
            shard.list(index, &mut tensors).map_err(|error| error.in_file(file.path()))?;
            shards.push(Arc::new(shard));
        }
        let record =
            |(key, (entry, pieces))| Record { key, entry, layout: RecordLayout::Sliced(pieces) };
        Ok((Self(shards), tensors.into_iter().map(record).collect()))
    }

    pub fn files(&self) -> impl Iterator<Item = &Arc<InputFile>> {
        self.0.iter().map(|shard| shard.table.file())
    }

    /// The tensor that one piece holds.
    pub fn read(&self, record: &Record, piece: &StoredSlice) -> Result<Tensor> {
        let (dtype, dims) = (record.entry.dtype, &piece.region.dims);
        let shard = self.0[piece.location.shard as usize].clone();
        let (name, key) = (record.key.clone(), piece.key.clone());
        let slice = Slice { shard, name, key, dtype, dims: dims.to_vec() };
        match dtype {
            DType::STRING => slice.load(),
            _ if dtype.width().is_some() => Tensor::from_source(dtype, dims, slice),
            _ => Err(err!(Unsupported, "cannot read tensor {} of {dtype}", quoted(&record.key))),
        }
    }
}

impl Shard {
    /// Adds the slices that this shard holds to those of the shards before it.
    fn list(
        &self,
        shard: u32,
        tensors: &mut BTreeMap<Name, (TensorHeader, Vec<StoredSlice>)>,
    ) -> Result<()> {
        let decode = |value: &TableValue<'_>| Ok(tf::SavedTensorSlices::decode(value.head).ok());
        let meta = self.read(b"", |_| None, decode)?.flatten().and_then(|slices| slices.meta);
        let meta = meta.ok_or_else(|| damaged("it has no list of tensors"))?;
        check_version(meta.versions.as_ref())?;
        for tensor in meta.tensor {
            let (name, entry) =
                (&*tensor.name, TensorHeader::new(tensor.r#type, tensor.shape.as_ref())?);
            let (listed, pieces) =
                tensors.entry(name.into()).or_insert((entry.clone(), Vec::new()));
            if *listed != entry {
                return Err(damaged_tensor(name, "has another dtype or shape in another shard"));
            }
            for slice in &tensor.slice {
                let region = TensorRegion::of_slice(slice, entry.dims())
                    .ok_or_else(|| damaged_tensor(name, "has a slice that does not fit"))?;
                let location = ShardRange { shard, ..ShardRange::default() };
                pieces.push(StoredSlice {
                    region,
                    key: slice_key(name.as_bytes(), slice),
                    location,
                });
            }
        }
        Ok(())
    }

    /// Reads the value under `key`, if there is one. `from_head` may spare loading a large one.
    fn read<T>(
        &self,
        key: &[u8],
        from_head: impl FnOnce(&TableValue<'_>) -> Option<T>,
        from_whole: impl FnOnce(&TableValue<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(handle) = self.table.block_for(key) else { return Ok(None) };
        match self.head(handle)?.find(handle, key) {
            Some(value) if value.is_whole() => return from_whole(&value).map(Some),
            Some(value) => {
                if let Some(read) = from_head(&value) {
                    return Ok(Some(read));
                }
            }
            None => {}
        }
        self.table.block(handle, u64::MAX)?.find(handle, key).as_ref().map(from_whole).transpose()
    }

    fn head(&self, handle: Handle) -> Result<Arc<TableBlock>> {
        let mut last = self.last_head.lock().unwrap_or_else(PoisonError::into_inner);
        match &*last {
            Some((held, block)) if *held == handle => Ok(block.clone()),
            _ => {
                let block = Arc::new(self.table.block(handle, HEAD_BYTES)?);
                // A compressed block comes whole, and may be too large to keep.
                *last = (block.held_bytes() <= HEAD_BYTES).then(|| (handle, block.clone()));
                Ok(block)
            }
        }
    }
}

impl Slice {
    /// A range of the file, whose block has been verified, or else the elements in memory.
    fn load(&self) -> Result<Tensor> {
        let missing = || damaged_tensor(&self.name, "is listed, but not stored");
        self.shard
            .read(&self.key, |value| self.raw_range(value), |value| self.decode(value))
            .map_err(|error| error.note(format!("in tensor {}", quoted(&self.name))))
            .and_then(|tensor| tensor.ok_or_else(missing))
            .map_err(|error| error.in_file(self.shard.table.file().path()))
    }

    fn raw_range(&self, value: &TableValue<'_>) -> Option<Tensor> {
        let reader = &mut FieldReader::at(value.head, value.offset);
        let values = Tensor::raw_values_field(self.dtype)?;
        let len =
            TO_TENSOR.iter().chain([&values]).try_fold(0, |_, &field| enter(reader, field))?;
        let (file, offset) = (self.shard.table.file().clone(), reader.offset());
        offset.checked_add(len).filter(|&end| end == value.offset + value.len)?;
        Tensor::in_file(self.dtype, &self.dims, file, offset, len, None, &self.name).ok()
    }

    fn decode(&self, value: &TableValue<'_>) -> Result<Tensor> {
        let reader = &mut FieldReader::new(value.head);
        let len = TO_TENSOR.iter().try_fold(0, |_, &field| enter(reader, field));
        let proto = reader.take(len.unwrap_or(0))?;
        let tensor = Tensor::decode_as(self.dtype, &self.dims, proto)?;
        // In a graph the last value would repeat. Here it is a fault.
        if tensor.stored_len() < tensor.len() || (proto.is_empty() && !tensor.is_empty()) {
            return Err(damaged("a tensor has too few values"));
        }
        Ok(tensor)
    }
}

/// Moves to the payload of the field `number`, which may run past the reader, and gives its length.
fn enter(reader: &mut FieldReader<'_>, number: u32) -> Option<u64> {
    loop {
        let mut inside = reader.clone();
        if inside.tag().ok()? == (number, wire::DELIMITED) {
            *reader = inside;
            return reader.varint().ok();
        }
        reader.next()?.ok()?;
    }
}

impl TensorSource for Slice {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        Ok(Box::new(LoadedSlice { tensor: self.load()?, position: 0 }))
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        vec![self.shard.table.file().clone()]
    }
}

struct LoadedSlice {
    tensor: Tensor,
    position: u64,
}

impl Stream for LoadedSlice {
    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        let (start, len) = (self.position, buffer.len());
        self.position += len as u64;
        match self.tensor.file_range() {
            Some(range) => range.file().read_at(range.offset() + start, buffer)?,
            None => buffer.copy_from_slice(&self.tensor.bytes()?[start as usize..][..len]),
        }
        Ok(())
    }
}
