//! Shapes, of which any part may be unknown.

use std::fmt;
use std::sync::Arc;

use graphfrost_base::{Result, err, limits};
use graphfrost_proto::wire::{self, FieldReader, Value};
use graphfrost_proto::{Message, tf};
use smallvec::SmallVec;

// The fields of TensorShapeProto, and of its Dim.
const DIM: u32 = 2;
const UNKNOWN_RANK: u32 = 3;
const SIZE: u32 = 1;

/// A list of dimensions, in which -1 is an unknown size, or else an unknown rank.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Shape(Option<Arc<[i64]>>);

impl Shape {
    /// Not even the rank is known.
    pub const UNKNOWN: Self = Self(None);

    pub fn scalar() -> Self {
        Self(Some(Arc::default()))
    }

    /// Any negative size is an unknown one.
    pub fn of(dims: impl IntoIterator<Item = i64>) -> Self {
        let mut dims = dims.into_iter().map(|size| size.max(-1)).peekable();
        if dims.peek().is_none() { Self::scalar() } else { Self(Some(dims.collect())) }
    }

    pub fn dims(&self) -> Option<&[i64]> {
        self.0.as_deref()
    }

    pub fn rank(&self) -> Option<usize> {
        self.dims().map(<[i64]>::len)
    }

    pub fn is_static(&self) -> bool {
        self.dims().is_some_and(|dims| !dims.contains(&-1))
    }

    /// The sizes, if every one is known.
    pub fn static_dims(&self) -> Option<&[i64]> {
        if self.is_static() { self.dims() } else { None }
    }

    /// None unless the shape is static and its product fits.
    pub fn element_count(&self) -> Option<u64> {
        if !self.is_static() {
            return None;
        }
        let dims = self.dims()?;
        if dims.contains(&0) {
            return Some(0);
        }
        dims.iter().try_fold(1u64, |count, &size| count.checked_mul(size as u64))
    }

    /// Whether some tensor could have both shapes.
    pub fn is_compatible_with(&self, other: &Self) -> bool {
        self.dims().zip(other.dims()).is_none_or(|(a, b)| {
            a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| a == b || a < 0 || b < 0)
        })
    }

    /// All that either shape knows. None if they contradict each other.
    pub fn refine(&self, other: &Self) -> Option<Self> {
        self.is_compatible_with(other).then(|| match (self.dims(), other.dims()) {
            (None, _) => other.clone(),
            (Some(a), Some(b)) if a != b => Self::of(a.iter().zip(b).map(|(&a, &b)| a.max(b))),
            _ => self.clone(),
        })
    }

    /// The most specific shape that covers both.
    pub fn join(&self, other: &Self) -> Self {
        match self.dims().zip(other.dims()) {
            Some((a, b)) if a == b => self.clone(),
            Some((a, b)) if a.len() == b.len() => {
                Self::of(a.iter().zip(b).map(|(&a, &b)| if a == b { a } else { -1 }))
            }
            _ => Self::UNKNOWN,
        }
    }

    /// `None` unless [`Self::decode`] would take it.
    pub fn from_proto(proto: &tf::TensorShapeProto) -> Option<Self> {
        Self::decode(&proto.encode_to_vec()).ok()
    }

    pub fn to_proto(&self) -> tf::TensorShapeProto {
        let dim = |&size| tf::tensor_shape_proto::Dim { size, ..Default::default() };
        tf::TensorShapeProto {
            dim: self.dims().unwrap_or_default().iter().map(dim).collect(),
            unknown_rank: self.rank().is_none(),
        }
    }

    /// Reads a `TensorShapeProto`.
    pub fn decode(proto: &[u8]) -> Result<Self> {
        let mut dims = SmallVec::<[i64; 8]>::new();
        let mut unknown_rank = false;
        for field in FieldReader::new(proto) {
            let field = field?;
            match (field.number, field.value) {
                (DIM, Value::Bytes(_)) if dims.len() == limits::RANK => return Err(too_deep()),
                (DIM, Value::Bytes(dim)) => dims.push(decode_size(dim)?),
                (UNKNOWN_RANK, Value::Varint(flag)) => unknown_rank = flag != 0,
                _ => {}
            }
        }
        if unknown_rank && !dims.is_empty() {
            return Err(err!(Invalid, "a shape has both dimensions and an unknown rank"));
        }
        Ok(if unknown_rank { Self::UNKNOWN } else { Self::of(dims) })
    }

    /// Appends the fields of a `TensorShapeProto`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let Some(dims) = self.dims() else { return wire::put_varint_field(out, UNKNOWN_RANK, 1) };
        for &size in dims {
            if size == 0 {
                wire::put_header(out, DIM, 0);
            } else {
                wire::put_header(out, DIM, 1 + wire::varint_len(size as u64) as u64);
                wire::put_varint_field(out, SIZE, size as u64);
            }
        }
    }
}

pub(crate) fn too_deep() -> graphfrost_base::Error {
    err!(Limit, "a shape is too large: it has more than {} dimensions", limits::RANK)
}

fn decode_size(dim: &[u8]) -> Result<i64> {
    let mut size = 0;
    for field in FieldReader::new(dim) {
        let field = field?;
        if let (SIZE, Value::Varint(value)) = (field.number, field.value) {
            size = value as i64;
        }
    }
    if size < -1 { Err(err!(Invalid, "a shape has a dimension of {size}")) } else { Ok(size) }
}

/// `[?,224,3]`; `[]` for a scalar, and `?` for an unknown rank.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(dims) = self.dims() else { return f.pad("?") };
        let size = |&size: &i64| if size < 0 { "?".to_owned() } else { size.to_string() };
        f.pad(&format!("[{}]", dims.iter().map(size).collect::<Vec<_>>().join(",")))
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refining_and_joining_are_opposites() {
        let (a, b) = (Shape::of([-1, 3]), Shape::of([2, -1]));
        assert_eq!(a.refine(&b), Some(Shape::of([2, 3])));
        assert_eq!(a.join(&b), Shape::of([-1, -1]));
        assert_eq!(Shape::UNKNOWN.refine(&a), Some(a.clone()));
        assert_eq!(a.refine(&Shape::of([2, 4])), None);
        assert_eq!(a.join(&Shape::scalar()), Shape::UNKNOWN);
    }

    #[test]
    fn survives_encoding() {
        for shape in [Shape::UNKNOWN, Shape::scalar(), Shape::of([-1, 0, 300])] {
            let mut proto = Vec::new();
            shape.encode(&mut proto);
            assert_eq!(Shape::decode(&proto).unwrap(), shape);
        }
    }

    #[test]
    fn a_count_that_overflows_is_unknown() {
        assert_eq!(Shape::of([1 << 40, 1 << 40]).element_count(), None);
        assert_eq!(Shape::of([1 << 40, 1 << 40, 0]).element_count(), Some(0));
    }
}
