//! Readers for TensorFlow's checkpoints: V2 tensor bundles, and the V1 tables before them.
//!
//! Opening a checkpoint reads only its list of tensors. A numeric tensor is read when its
//! elements are asked for, and its checksums are verified then.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod assemble;
mod bundle;
mod locate;
mod names;
mod record;
mod region;
mod state;
mod table;
#[cfg(test)]
mod tests;
mod v1;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bundle::Bundle;
use graphfrost_base::{Error, HashSet, InputFile, Result, did_you_mean, err, quoted};
use graphfrost_ir::Tensor;
use graphfrost_proto::{Message, tf};
use record::{Record, RecordLayout, StoredSlice};
use region::TensorRegion;

pub use locate::with_suffix;
pub use record::TensorHeader;
pub use table::has_magic as is_table;

/// The key under which TensorFlow 2 saves how its objects refer to one another.
pub const OBJECT_GRAPH_KEY: &str = "_CHECKPOINTABLE_OBJECT_GRAPH";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckpointFormat {
    V1,
    V2,
}

pub struct Checkpoint {
    prefix: PathBuf,
    /// Sorted by key.
    records: Vec<Record>,
    storage: Storage,
}

enum Storage {
    V1(v1::Shards),
    V2(Bundle),
}

impl Checkpoint {
    /// Opens the checkpoint with this prefix. [`Self::locate`] finds one from what people type.
    pub fn open(prefix: &Path) -> Result<Self> {
        match locate::files(prefix)? {
            locate::Files::Index(index) => Self::v2(prefix, InputFile::open(&index)?, None),
            locate::Files::Tables(paths) => {
                let tables = paths.iter().map(|path| InputFile::open(path));
                Self::v1(prefix, tables.collect::<Result<_>>()?)
            }
        }
    }

    /// A V2 checkpoint in memory, with `data` as each of its shards.
    pub fn from_v2_bytes(index: Vec<u8>, data: Vec<u8>) -> Result<Self> {
        let data = InputFile::from_bytes("memory.data", data);
        Self::v2(Path::new("memory"), InputFile::from_bytes("memory.index", index), Some(data))
    }

    /// A V1 checkpoint in memory.
    pub fn from_v1_bytes(table: Vec<u8>) -> Result<Self> {
        Self::v1(Path::new("memory"), vec![InputFile::from_bytes("memory", table)])
    }

    fn v2(prefix: &Path, index: Arc<InputFile>, data: Option<Arc<InputFile>>) -> Result<Self> {
        let (bundle, records) = Bundle::open(prefix, index, data)?;
        Self::new(prefix, records, Storage::V2(bundle))
    }

    fn v1(prefix: &Path, tables: Vec<Arc<InputFile>>) -> Result<Self> {
        let (shards, records) = v1::Shards::open(tables)?;
        Self::new(prefix, records, Storage::V1(shards))
    }

    fn new(prefix: &Path, mut records: Vec<Record>, storage: Storage) -> Result<Self> {
        records.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        let checkpoint = Self { prefix: prefix.to_owned(), records, storage };
        // Keys that are not UTF-8 can become alike when they are made so.
        if let Some(twins) = checkpoint.records.windows(2).find(|pair| pair[0].key == pair[1].key) {
            let error = err!(Unsupported, "two tensors have the key {}", quoted(&twins[0].key));
            return Err(error.in_file(checkpoint.index_path()));
        }
        Ok(checkpoint)
    }

    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    pub fn format(&self) -> CheckpointFormat {
        match self.storage {
            Storage::V1(_) => CheckpointFormat::V1,
            Storage::V2(_) => CheckpointFormat::V2,
        }
    }

    /// The paths of all its files, the index first. A data shard need not exist.
    pub fn files(&self) -> Vec<PathBuf> {
        match &self.storage {
            Storage::V1(shards) => shards.files().map(|file| file.path().to_owned()).collect(),
            Storage::V2(bundle) => bundle.paths(),
        }
    }

    /// The files that have been opened so far.
    pub fn open_files(&self) -> Vec<Arc<InputFile>> {
        match &self.storage {
            Storage::V1(shards) => shards.files().cloned().collect(),
            Storage::V2(bundle) => bundle.open_files(),
        }
    }

    /// Every tensor's key, sorted.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.records.iter().map(|record| &*record.key)
    }

    /// Every key with its entry, sorted.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&str, &TensorHeader)> + Clone {
        self.records.iter().map(|record| (&*record.key, &record.entry))
    }

    pub fn entry(&self, key: &str) -> Option<&TensorHeader> {
        self.find(key).map(|record| &record.entry)
    }

    /// A whole tensor. Only strings and variants are read here and now.
    pub fn tensor(&self, key: &str) -> Result<Tensor> {
        self.slice(key, "")
    }

    /// The part of a tensor that one of `RestoreV2`'s `shape_and_slices` names, such as
    /// `5 2 3,2:0,2`. An empty one names the whole.
    pub fn slice(&self, key: &str, spec: &str) -> Result<Tensor> {
        let read = || {
            let record = self.find(key).ok_or_else(|| self.no_such_key(key))?;
            self.read(record, &TensorRegion::parse(spec, record)?)
        };
        read().map_err(|error| error.in_file(self.index_path()))
    }

    /// What a TensorFlow 2 checkpoint knows of the objects that it saved.
    pub fn object_graph(&self) -> Result<Option<tf::TrackableObjectGraph>> {
        if self.find(OBJECT_GRAPH_KEY).is_none() {
            return Ok(None);
        }
        let tensor = self.tensor(OBJECT_GRAPH_KEY)?;
        let encoded = tensor.strings().ok().filter(|strings| strings.len() == 1);
        let graph = encoded.and_then(|strings| Message::decode(&strings[0][..]).ok());
        let damaged = || table::damaged("its object graph cannot be parsed");
        graph.map(Some).ok_or_else(|| damaged().in_file(self.index_path()))
    }

    /// The `checkpoint_hash` that a SavedModel's `fingerprint.pb` should hold. None for V1.
    pub fn index_fingerprint(&self) -> Result<Option<u64>> {
        match &self.storage {
            Storage::V1(_) => Ok(None),
            Storage::V2(bundle) => Ok(Some(farmhash2::fingerprint64(&bundle.index().read_all()?))),
        }
    }

    /// Reads everything, and returns one error for each damaged tensor or unreadable file.
    pub fn verify(&self) -> Vec<Error> {
        let (bad_shards, mut errors): (HashSet<_>, Vec<_>) = match &self.storage {
            Storage::V1(_) => Default::default(),
            Storage::V2(bundle) => bundle.bad_shards(&self.records).into_iter().unzip(),
        };
        for record in &self.records {
            if record.locations().all(|location| !bad_shards.contains(&location.shard)) {
                errors.extend(self.tensor(&record.key).and_then(|tensor| tensor.check()).err());
            }
        }
        errors
    }

    fn find(&self, key: &str) -> Option<&Record> {
        let index = self.records.binary_search_by(|record| (*record.key).cmp(key)).ok()?;
        Some(&self.records[index])
    }

    fn read(&self, record: &Record, wanted: &TensorRegion) -> Result<Tensor> {
        let whole;
        let pieces = match &record.layout {
            RecordLayout::Sliced(pieces) => &pieces[..],
            RecordLayout::Whole(location) => {
                let region = TensorRegion::whole(record.entry.dims());
                whole = [StoredSlice { region, key: Box::default(), location: *location }];
                &whole
            }
        };
        assemble::assemble(record, wanted, pieces, |piece| match &self.storage {
            Storage::V1(shards) => shards.read(record, piece),
            Storage::V2(bundle) => bundle.read(record, piece),
        })
    }

    /// The file that lists the tensors.
    fn index_path(&self) -> &Path {
        match &self.storage {
            Storage::V1(_) => &self.prefix,
            Storage::V2(bundle) => bundle.index().path(),
        }
    }

    fn no_such_key(&self, key: &str) -> Error {
        let advice = did_you_mean(key, self.keys());
        err!(Invalid, "the checkpoint has no tensor {}", quoted(key))
            .help(advice.unwrap_or_else(|| "check that it was saved from this model".into()))
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Checkpoint").field(&self.prefix).finish()
    }
}
