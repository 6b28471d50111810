//! The V2 format, a tensor bundle: an index, and data shards that hold nothing but tensors.

mod elements;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use graphfrost_base::{
    Error, ErrorKind, HashMap, HashSet, InputFile, Result, err, foreign, limits, quoted,
};
use graphfrost_ir::tensor::FileRange;
use graphfrost_ir::{DType, Shape, Tensor};
use graphfrost_proto::tf::bundle_header_proto::Endianness;
use graphfrost_proto::{Message, tf};

use crate::locate::with_suffix;
use crate::record::{
    Record, RecordLayout, ShardRange, StoredSlice, TensorHeader, check_version, damaged_tensor,
};
use crate::region::{TensorRegion, slice_key};
use crate::table::{SsTable, damaged};

pub struct Bundle {
    prefix: PathBuf,
    index: Arc<InputFile>,
    endianness: Endianness,
    /// Opened on first use.
    shards: Vec<OnceLock<Result<Arc<InputFile>>>>,
}

/// The state of one scan over an index.
#[derive(Default)]
struct IndexReader {
    header: Option<(u32, Endianness)>,
    records: Vec<Record>,
    /// Slices not yet claimed by their tensors, before whose keys theirs sort.
    slices: HashMap<Box<[u8]>, (TensorHeader, ShardRange)>,
    shapes: HashSet<Shape>,
}

impl Bundle {
    /// `data`, if given, stands in for every shard.
    pub fn open(
        prefix: &Path,
        index: Arc<InputFile>,
        data: Option<Arc<InputFile>>,
    ) -> Result<(Self, Vec<Record>)> {
        let mut reader = IndexReader::default();
        let (count, endianness) = SsTable::open(index.clone())?
            .scan(|key, value| reader.read(key, value))
            .and_then(|()| reader.header.ok_or_else(no_header))
            .map_err(|error| error.in_file(index.path()))?;
        let shard = data.map_or_else(OnceLock::new, |data| Ok(data).into());
        let shards = vec![shard; count as usize];
        Ok((Self { prefix: prefix.to_owned(), index, endianness, shards }, reader.records))
    }

    pub fn index(&self) -> &InputFile {
        &self.index
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        let shards = (0..self.shards.len() as u32).map(|shard| self.shard_path(shard));
        [self.index.path().to_owned()].into_iter().chain(shards).collect()
    }

    pub fn open_files(&self) -> Vec<Arc<InputFile>> {
        let shards = self.shards.iter().filter_map(|shard| shard.get()?.as_ref().ok());
        [&self.index].into_iter().chain(shards).cloned().collect()
    }

    /// The tensor that one piece holds.
    pub fn read(&self, record: &Record, piece: &StoredSlice) -> Result<Tensor> {
        let (dtype, dims, size) = (record.entry.dtype, &piece.region.dims, piece.location.size);
        let needed = dtype.width().map(|width| piece.region.volume() * width as u64);
        if let Some(needed) = needed.filter(|&needed| needed != size) {
            let fault = format!("has {size} bytes, where its shape needs {needed}");
            return Err(damaged_tensor(&record.key, &fault));
        }
        let range = self.range(&record.key, piece.location)?;
        match (dtype, self.endianness) {
            (DType::STRING, endianness) => elements::strings(&range, dims, endianness),
            (DType::VARIANT, Endianness::Little) => elements::variants(&range, dims),
            (_, endianness) if needed.is_some() => {
                elements::numbers(range, dtype, dims, endianness)
            }
            _ => Err(err!(Unsupported, "cannot read tensor {} of {dtype}", quoted(&record.key))),
        }
    }

    /// The shards that are missing, or too short for the tensors in them.
    pub fn bad_shards(&self, records: &[Record]) -> Vec<(u32, Error)> {
        let mut errors = BTreeMap::new();
        for record in records {
            for &location in record.locations() {
                if !errors.contains_key(&location.shard)
                    && let Err(error) = self.range(&record.key, location)
                {
                    errors.insert(location.shard, error);
                }
            }
        }
        errors.into_iter().collect()
    }

    fn range(&self, key: &str, location: ShardRange) -> Result<FileRange> {
        let ShardRange { shard, offset, size, checksum } = location;
        let file = self.shards[shard as usize].get_or_init(|| self.open_shard(shard)).clone()?;
        FileRange::new(file.clone(), offset, size, Some(checksum), key)
            .map_err(|error| foreign::explain(&file, error))
    }

    fn open_shard(&self, shard: u32) -> Result<Arc<InputFile>> {
        let path = self.shard_path(shard);
        let file = InputFile::open(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => missing_shard(&path),
            _ => error,
        })?;
        foreign::check_not_pointer(&file)?;
        Ok(file)
    }

    fn shard_path(&self, shard: u32) -> PathBuf {
        with_suffix(&self.prefix, &format!(".data-{shard:05}-of-{:05}", self.shards.len()))
    }
}

pub fn missing_shard(path: &Path) -> Error {
    err!(NotFound, "this shard of the checkpoint is missing")
        .in_file(path)
        .help("copy or download all of the checkpoint's files")
}

fn no_header() -> Error {
    damaged("its index has no header")
}

impl IndexReader {
    fn read(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if key.is_empty() {
            self.header = Some(read_header(value)?);
            return Ok(());
        }
        let (shard_count, _) = self.header.ok_or_else(no_header)?;
        let name = String::from_utf8_lossy(key);
        let proto = tf::BundleEntryProto::decode(value)
            .map_err(|_| damaged_tensor(&name, "has an entry that cannot be parsed"))?;
        let mut entry = TensorHeader::new(proto.dtype, proto.shape.as_ref())
            .map_err(|error| error.note(format!("in tensor {}", quoted(&name))))?;
        entry.shape = self.shared(entry.shape);
        let location = read_location(&proto, shard_count)
            .ok_or_else(|| damaged_tensor(&name, "lies outside the checkpoint's shards"))?;
        if key[0] == 0 {
            self.slices.insert(key.into(), (entry, location));
            return Ok(());
        }
        let layout = if proto.slices.is_empty() {
            RecordLayout::Whole(location)
        } else {
            let pieces = proto.slices.iter().map(|slice| self.claim(key, &entry, slice));
            let missing = || damaged_tensor(&name, "has a slice that is missing or does not fit");
            RecordLayout::Sliced(pieces.collect::<Option<_>>().ok_or_else(missing)?)
        };
        self.records.push(Record { key: name.into(), entry, layout });
        Ok(())
    }

    /// A model has few distinct shapes, so equal ones share their memory.
    fn shared(&mut self, shape: Shape) -> Shape {
        self.shapes.get(&shape).cloned().unwrap_or_else(|| {
            self.shapes.insert(shape.clone());
            shape
        })
    }

    fn claim(
        &mut self,
        name: &[u8],
        full: &TensorHeader,
        slice: &tf::TensorSliceProto,
    ) -> Option<StoredSlice> {
        let region = TensorRegion::of_slice(slice, full.dims())?;
        let (key, (entry, location)) = self.slices.remove_entry(&slice_key(name, slice))?;
        (entry.dtype == full.dtype && entry.dims() == &region.dims[..]).then_some(StoredSlice {
            region,
            key,
            location,
        })
    }
}

/// The number of shards, and their byte order.
fn read_header(value: &[u8]) -> Result<(u32, Endianness)> {
    let malformed = || damaged("its index has a malformed header");
    let header = tf::BundleHeaderProto::decode(value).map_err(|_| malformed())?;
    check_version(header.version.as_ref())?;
    let endianness = Endianness::try_from(header.endianness).map_err(|_| malformed())?;
    match u32::try_from(header.num_shards).map_err(|_| malformed())? {
        count @ ..=limits::CHECKPOINT_SHARDS => Ok((count, endianness)),
        count => Err(err!(Limit, "the checkpoint has too many shards: {count}")),
    }
}

fn read_location(proto: &tf::BundleEntryProto, shard_count: u32) -> Option<ShardRange> {
    Some(ShardRange {
        shard: u32::try_from(proto.shard_id).ok().filter(|&shard| shard < shard_count)?,
        checksum: proto.crc32c,
        offset: proto.offset.try_into().ok()?,
        size: proto.size.try_into().ok()?,
    })
}
