//! What a checkpoint of either format says about one tensor.

use graphfrost_base::{Error, Result, err, quoted};
use graphfrost_ir::{DType, Name, Shape, Tensor};
use graphfrost_proto::tf;

use crate::region::TensorRegion;
use crate::table;

/// A tensor's dtype and static shape, which are known without reading it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorHeader {
    pub dtype: DType,
    pub shape: Shape,
}

pub(crate) struct Record {
    pub key: Name,
    pub entry: TensorHeader,
    pub layout: RecordLayout,
}

pub(crate) enum RecordLayout {
    Whole(ShardRange),
    Sliced(Vec<StoredSlice>),
}

/// One box of a tensor, stored as a tensor of its own.
pub(crate) struct StoredSlice {
    pub region: TensorRegion,
    /// The slice's own key in the table.
    pub key: Box<[u8]>,
    pub location: ShardRange,
}

/// In V2, a range of a data shard. V1 needs only the shard, whose table knows the rest.
#[derive(Clone, Copy, Default)]
pub(crate) struct ShardRange {
    pub shard: u32,
    pub checksum: u32,
    pub offset: u64,
    pub size: u64,
}

impl TensorHeader {
    pub(crate) fn new(dtype: i32, shape: Option<&tf::TensorShapeProto>) -> Result<Self> {
        let (dtype, _) =
            DType::from_proto(dtype).ok_or_else(|| table::damaged("a tensor has no dtype"))?;
        let shape = Shape::of(shape.iter().flat_map(|shape| &shape.dim).map(|dim| dim.size));
        let entry = Self { dtype, shape };
        Tensor::count_elements(entry.dims())?;
        Ok(entry)
    }

    pub fn dims(&self) -> &[i64] {
        self.shape.dims().unwrap_or_default()
    }

    /// The size of the elements. None for strings and variants.
    pub fn byte_len(&self) -> Option<u64> {
        Some(self.shape.element_count()? * self.dtype.width()? as u64)
    }
}

impl Record {
    pub fn locations(&self) -> impl Iterator<Item = &ShardRange> {
        let (whole, pieces) = match &self.layout {
            RecordLayout::Whole(location) => (Some(location), &[][..]),
            RecordLayout::Sliced(pieces) => (None, &pieces[..]),
        };
        whole.into_iter().chain(pieces.iter().map(|piece| &piece.location))
    }
}

/// The error for a tensor that the checkpoint describes with some `fault`.
pub(crate) fn damaged_tensor(key: &str, fault: &str) -> Error {
    table::damaged(&format!("tensor {} {fault}", quoted(key)))
}

/// Refuses a checkpoint that says it needs a newer reader than TensorFlow's own.
pub(crate) fn check_version(version: Option<&tf::VersionDef>) -> Result<()> {
    const READER: i32 = 1;
    match version {
        Some(version)
            if version.min_consumer > READER || version.bad_consumers.contains(&READER) =>
        {
            Err(err!(Unsupported, "the checkpoint is in a newer format: {}", version.producer))
        }
        _ => Ok(()),
    }
}
