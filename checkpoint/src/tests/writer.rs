//! Just enough of TensorFlow's writers to build checkpoints, sound or not.

use std::collections::BTreeMap;

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_ir::tensor::Crc32c;
use graphfrost_proto::tf::tensor_slice_proto::Extent;
use graphfrost_proto::tf::tensor_slice_proto::extent::HasLengthHack;
use graphfrost_proto::wire::put_varint;
use graphfrost_proto::{Message, tf};

use crate::Checkpoint;
use crate::region::{TensorRegion, slice_key};
use crate::table::{FOOTER_BYTES, MAGIC, SNAPPY, UNCOMPRESSED};

pub type TableEntries = Vec<(Vec<u8>, Vec<u8>)>;

/// A length of -1 is left out.
pub fn slice(extents: &[(i64, i64)]) -> tf::TensorSliceProto {
    let extent = |&(start, length): &(i64, i64)| Extent {
        start,
        has_length_hack: (length >= 0).then_some(HasLengthHack::Length(length)),
    };
    tf::TensorSliceProto { extent: extents.iter().map(extent).collect() }
}

pub fn shape(dims: &[i64]) -> Option<tf::TensorShapeProto> {
    let dim = |&size| tf::tensor_shape_proto::Dim { size, ..Default::default() };
    Some(tf::TensorShapeProto { dim: dims.iter().map(dim).collect(), unknown_rank: false })
}

pub fn block(entries: &[(Vec<u8>, Vec<u8>)]) -> Vec<u8> {
    let (mut block, mut previous) = (Vec::new(), &[][..]);
    for (key, value) in entries {
        let shared = key.iter().zip(previous).take_while(|(a, b)| a == b).count();
        for len in [shared, key.len() - shared, value.len()] {
            put_varint(&mut block, len as u64);
        }
        block.extend([&key[shared..], value].concat());
        previous = key;
    }
    block.extend([0, 0, 0, 0, 1, 0, 0, 0]);
    block
}

/// A table of blocks that are stored as given, each under its last key.
pub fn raw_table(blocks: TableEntries, compression: u8) -> Vec<u8> {
    let mut file = Vec::new();
    let mut append = |stored: &[u8], compression| {
        let (start, mut handle) = (file.len(), Vec::new());
        for n in [start, stored.len()] {
            put_varint(&mut handle, n as u64);
        }
        file.extend([stored, &[compression]].concat());
        file.extend(Crc32c::of(&file[start..]).masked().to_le_bytes());
        handle
    };
    let index: TableEntries =
        blocks.into_iter().map(|(key, stored)| (key, append(&stored, compression))).collect();
    let mut footer = [block(&[]), block(&index)].map(|block| append(&block, UNCOMPRESSED)).concat();
    footer.resize(FOOTER_BYTES as usize - MAGIC.len(), 0);
    [&file[..], &footer, &MAGIC].concat()
}

/// A table with two entries a block.
pub fn table(entries: &[(Vec<u8>, Vec<u8>)], compression: u8) -> Vec<u8> {
    let stored = |block: Vec<u8>| match compression {
        SNAPPY => snap::raw::Encoder::new().compress_vec(&block).unwrap(),
        _ => block,
    };
    let blocks =
        entries.chunks(2).map(|pair| (pair[pair.len() - 1].0.clone(), stored(block(pair))));
    raw_table(blocks.collect(), compression)
}

/// A V2 checkpoint with one shard.
#[derive(Default)]
pub struct BundleWriter {
    pub header: tf::BundleHeaderProto,
    pub entries: BTreeMap<Vec<u8>, tf::BundleEntryProto>,
    pub data: Vec<u8>,
}

impl BundleWriter {
    /// Holds `w`, the int16 vector `[1, 2]`.
    pub fn small() -> Self {
        let mut bundle = Self::default();
        bundle.header.num_shards = 1;
        bundle.add(b"w", DType::INT16, &[2], &[1, 0, 2, 0]);
        bundle
    }

    pub fn entry(&mut self, key: &[u8]) -> &mut tf::BundleEntryProto {
        self.entries.entry(key.into()).or_default()
    }

    pub fn add(&mut self, key: &[u8], dtype: DType, dims: &[i64], stored: &[u8]) {
        *self.entry(key) = tf::BundleEntryProto {
            dtype: dtype.to_proto(),
            shape: shape(dims),
            offset: self.data.len() as i64,
            size: stored.len() as i64,
            crc32c: Crc32c::of(stored).masked(),
            ..Default::default()
        };
        self.data.extend(stored);
    }

    pub fn add_strings(&mut self, key: &[u8], dims: &[i64], strings: &[&[u8]]) {
        let fixed = if self.header.endianness == 1 { u32::to_be_bytes } else { u32::to_le_bytes };
        let lengths: Vec<u8> =
            strings.iter().flat_map(|string| fixed(string.len() as u32)).collect();
        let rest = [&fixed(Crc32c::of(&lengths).masked())[..], &strings.concat()].concat();
        let mut stored = Vec::new();
        for string in strings {
            put_varint(&mut stored, string.len() as u64);
        }
        self.add(key, DType::STRING, dims, &[&stored[..], &rest].concat());
        self.entry(key).crc32c = Crc32c::of(&[lengths, rest].concat()).masked();
    }

    /// Adds a box of the matrix `m`, whose every element is its own row-major index.
    pub fn add_box(&mut self, dtype: DType, full: [i64; 2], extents: [(i64, i64); 2]) {
        let (slice, whole) = (slice(&extents), TensorRegion::whole(&full));
        let (key, region) =
            (slice_key(b"m", &slice), TensorRegion::of_slice(&slice, &full).unwrap());
        let indices = (0..region.volume()).map(|index| whole.position_of(&region, index) as u8);
        let indices: Vec<u8> = indices.collect();
        match dtype {
            DType::STRING => {
                self.add_strings(&key, &region.dims, &Vec::from_iter(indices.chunks(1)))
            }
            _ => self.add(&key, dtype, &region.dims, &indices),
        }
        let entry = self.entry(b"m");
        (entry.dtype, entry.shape) = (dtype.to_proto(), shape(&full));
        entry.slices.push(slice);
    }

    pub fn index(&self, compression: u8) -> Vec<u8> {
        let mut entries = vec![(Vec::new(), self.header.encode_to_vec())];
        entries
            .extend(self.entries.iter().map(|(key, entry)| (key.clone(), entry.encode_to_vec())));
        table(&entries, compression)
    }

    pub fn open(&self) -> Result<Checkpoint> {
        Checkpoint::from_v2_bytes(self.index(UNCOMPRESSED), self.data.clone())
    }
}
