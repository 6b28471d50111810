//! Boxes within a tensor, and the three ways in which TensorFlow spells them.

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::Shape;
use graphfrost_proto::tf::TensorSliceProto;
use graphfrost_proto::tf::tensor_slice_proto::Extent;
use graphfrost_proto::tf::tensor_slice_proto::extent::HasLengthHack;
use smallvec::{SmallVec, smallvec};

use crate::record::Record;

/// The length that stands for a whole dimension.
const ALL: i64 = -1;

/// A box that lies within its tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorRegion {
    pub start: SmallVec<[i64; 4]>,
    pub dims: SmallVec<[i64; 4]>,
}

impl TensorRegion {
    pub fn whole(dims: &[i64]) -> Self {
        Self { start: smallvec![0; dims.len()], dims: dims.into() }
    }

    /// None if the slice does not lie within a tensor of `full` dimensions.
    pub fn of_slice(slice: &TensorSliceProto, full: &[i64]) -> Option<Self> {
        Self::within(full, slice.extent.iter().map(start_and_length).collect())
    }

    /// Reads one of `RestoreV2`'s `shape_and_slices`: the full shape, then the extents.
    pub fn parse(spec: &str, record: &Record) -> Result<Self> {
        let (key, stored) = (quoted(&record.key), &record.entry.shape);
        if spec.is_empty() {
            return Ok(Self::whole(record.entry.dims()));
        }
        let malformed = || err!(Invalid, "{} is not a slice of tensor {key}", quoted(spec));
        let (full, extents) = parse_spec(spec).ok_or_else(malformed)?;
        if full != record.entry.dims() {
            let full = Shape::of(full);
            return Err(err!(
                Invalid,
                "tensor {key} has shape {stored} in the checkpoint, but {full} in the graph"
            )
            .help("check that the checkpoint was saved from this model"));
        }
        Self::within(&full, extents).ok_or_else(malformed)
    }

    fn within(full: &[i64], extents: Vec<(i64, i64)>) -> Option<Self> {
        let resolve = |(&size, &(start, length)): (&i64, &(i64, i64))| {
            let length = if length == ALL { size } else { length };
            (start >= 0 && length >= 0 && start <= size - length).then_some((start, length))
        };
        let (start, dims) = full.iter().zip(&extents).map(resolve).collect::<Option<_>>()?;
        (extents.len() == full.len()).then_some(Self { start, dims })
    }

    /// The number of elements.
    pub fn volume(&self) -> u64 {
        self.dims.iter().fold(1, |volume, &size| volume.saturating_mul(size as u64))
    }

    /// None if the two share no element.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let overlap = |axis: usize| {
            let start = self.start[axis].max(other.start[axis]);
            let end =
                (self.start[axis] + self.dims[axis]).min(other.start[axis] + other.dims[axis]);
            (start < end).then_some((start, end - start))
        };
        let (start, dims) = (0..self.dims.len()).map(overlap).collect::<Option<_>>()?;
        Some(Self { start, dims })
    }

    /// Where the element at row-major `index` of `inner` stands in this region's own order.
    pub fn position_of(&self, inner: &Self, mut index: u64) -> u64 {
        let (mut position, mut stride) = (0, 1);
        for axis in (0..self.dims.len()).rev() {
            let size = inner.dims[axis] as u64;
            position += ((inner.start[axis] - self.start[axis]) as u64 + index % size) * stride;
            index /= size;
            stride *= self.dims[axis] as u64;
        }
        position
    }

    /// How many elements of `inner` at a time are neighbours in this region's order.
    pub fn run_length(&self, inner: &Self) -> u64 {
        let narrower = self.dims.iter().zip(&inner.dims).rposition(|(outer, inner)| outer != inner);
        inner.dims[narrower.unwrap_or(0)..].iter().product::<i64>() as u64
    }
}

fn start_and_length(extent: &Extent) -> (i64, i64) {
    (extent.start, extent.has_length_hack.map_or(ALL, |HasLengthHack::Length(length)| length))
}

type Spec = (Vec<i64>, Vec<(i64, i64)>);

fn parse_spec(spec: &str) -> Option<Spec> {
    let (full, extents) = spec.trim().rsplit_once(' ')?;
    let extent = |text: &str| match text.split_once(',') {
        Some((start, length)) => Some((start.parse().ok()?, length.parse().ok()?)),
        None => (text == "-").then_some((0, ALL)),
    };
    let full = full.split_whitespace().map(|size| size.parse().ok()).collect::<Option<_>>()?;
    Some((full, extents.split(':').map(extent).collect::<Option<_>>()?))
}

/// The key under which a slice of the tensor `name` is stored. Such keys start with a zero byte.
pub fn slice_key(name: &[u8], slice: &TensorSliceProto) -> Box<[u8]> {
    let mut key = vec![0];
    for &byte in name {
        key.push(byte);
        if matches!(byte, 0x00 | 0xff) {
            key.push(!byte);
        }
    }
    key.extend([0, 1]);
    let rank = slice.extent.len() as u64;
    let unused = rank.leading_zeros() as usize / 8;
    key.push(8 - unused as u8);
    key.extend(&rank.to_be_bytes()[unused..]);
    for (start, length) in slice.extent.iter().map(start_and_length) {
        put_signed(&mut key, start);
        put_signed(&mut key, length);
    }
    key.into()
}

/// Writes `value` in the fewest bytes, n, that leave its top n bits free to be inverted.
fn put_signed(key: &mut Vec<u8>, value: i64) {
    let bits_with_sign = 65 - (value ^ (value >> 63)).leading_zeros();
    let n = bits_with_sign.div_ceil(7) as usize;
    let marked = i128::from(value) ^ (((1 << n) - 1) << (7 * n));
    key.extend(&marked.to_be_bytes()[16 - n..]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::slice;

    #[test]
    fn signed_numbers_take_the_fewest_bytes() {
        let mut key = Vec::new();
        for value in [-1, 0, 63, 64, 300, 8192] {
            put_signed(&mut key, value);
        }
        assert_eq!(key, b"\x7f\x80\xbf\xc0\x40\xc1\x2c\xe0\x20\x00");
    }

    #[test]
    fn a_slice_key_holds_the_extents_as_stored() {
        let key = slice_key(b"w", &slice(&[(0, 2), (0, ALL)]));
        assert_eq!(*key, *b"\0w\0\x01\x01\x02\x80\x82\x80\x7f");
    }
}
