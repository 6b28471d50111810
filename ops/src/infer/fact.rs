//! What shape inference knows of one value.

use graphfrost_base::limits;
use graphfrost_ir::{DType, Shape, Tensor};

use super::{Inferred, OrStop, Stop, require};
use crate::geometry::Dims;

/// Stands for an unknown element of [`Contents::Partial`].
pub(crate) const GAP: i64 = i64::MIN;

#[derive(Clone, Debug, Default)]
pub struct Fact {
    pub shape: Shape,
    pub(crate) contents: Contents,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Contents {
    #[default]
    Unknown,
    /// Only small tensors are followed.
    Constant(Tensor),
    /// Integers of which some are a [`GAP`], as in the shape of a batch. They are held as `int64`.
    Partial(Tensor),
    /// A `TensorList` of `len` items (or -1), and a shape that covers those set so far, if any are.
    List { len: i64, items: Option<Shape> },
}

impl Fact {
    pub const UNKNOWN: Self = Self { shape: Shape::UNKNOWN, contents: Contents::Unknown };

    pub fn shaped(shape: Shape) -> Self {
        // Ranks could otherwise double at each of a chain of gathers.
        let shape = if shape.rank() > Some(limits::RANK) { Shape::UNKNOWN } else { shape };
        Self { shape, contents: Contents::Unknown }
    }

    pub(crate) fn of(tensor: Tensor) -> Self {
        let is_small = tensor.len() <= limits::RANK as u64 && tensor.dtype().width().is_some();
        let shape = tensor.shape();
        Self {
            shape,
            contents: if is_small { Contents::Constant(tensor) } else { Contents::Unknown },
        }
    }

    /// Integers of `dtype`, with a [`GAP`] for each that is unknown.
    pub(crate) fn of_integers(dtype: DType, dims: &[i64], values: &[i64]) -> Option<Self> {
        let narrow = |&value: &i64| i32::try_from(value).ok();
        let wide = Tensor::from_values(dims, values).ok()?;
        match dtype {
            _ if values.len() > limits::RANK => None,
            _ if values.contains(&GAP) => {
                Some(Self { shape: wide.shape(), contents: Contents::Partial(wide) })
            }
            DType::INT64 => Some(Self::of(wide)),
            DType::INT32 => {
                let values: Option<Vec<_>> = values.iter().map(narrow).collect();
                Tensor::from_values(dims, &values?).ok().map(Self::of)
            }
            _ => None,
        }
    }

    pub(crate) fn list(len: i64, items: Option<Shape>) -> Self {
        Self { shape: Shape::scalar(), contents: Contents::List { len, items } }
    }

    /// The handle of a variable whose value always has `shape`, which is like a list's one item.
    pub fn handle_to(shape: Shape) -> Self {
        Self::list(1, Some(shape))
    }

    /// If it is a scalar or holds integers, it has been read: a damaged one has ended the run.
    pub fn constant(&self) -> Option<&Tensor> {
        if let Contents::Constant(tensor) = &self.contents { Some(tensor) } else { None }
    }

    /// The shape of a `TensorList`'s items, or of the value behind a handle.
    pub fn items(&self) -> Option<&Shape> {
        if let Contents::List { items, .. } = &self.contents { items.as_ref() } else { None }
    }

    /// Each element of a small tensor of integers, or `None` for one that is unknown.
    pub fn elements(&self) -> Option<Vec<Option<i64>>> {
        Some(self.with_gaps()?.into_iter().map(|value| (value != GAP).then_some(value)).collect())
    }

    pub(crate) fn with_gaps(&self) -> Option<Vec<i64>> {
        match &self.contents {
            Contents::Constant(tensor) | Contents::Partial(tensor) => tensor.integers().ok(),
            _ => {
                let len = self.shape.element_count().filter(|&len| len <= limits::RANK as u64)?;
                Some(vec![GAP; len as usize])
            }
        }
    }

    /// The shape that this vector of sizes describes.
    pub fn as_shape(&self) -> Shape {
        if self.shape.rank() != Some(1) {
            return Shape::UNKNOWN;
        }
        self.with_gaps().map_or(Shape::UNKNOWN, Shape::of)
    }

    /// Forgets what `other` does not share, and says whether that was anything.
    pub fn widen(&mut self, other: &Self) -> bool {
        let shape = self.shape.join(&other.shape);
        let contents = self.contents.widened(&other.contents);
        let changed = shape != self.shape || contents.is_some();
        self.shape = shape;
        if let Some(contents) = contents {
            self.contents = contents;
        }
        changed
    }
}

/// What shape rules ask of their operands.
impl Fact {
    pub(crate) fn dims(&self) -> Inferred<&[i64]> {
        self.shape.dims().known()
    }

    /// The dimensions of an operand that must have `rank` of them.
    pub(crate) fn ranked(&self, rank: usize) -> Inferred<Dims> {
        match self.shape.dims() {
            Some(dims) if dims.len() == rank => Ok(dims.to_vec()),
            Some(_) => Err(Stop::Clash(format!("one must have rank {rank}"))),
            None => Ok(vec![-1; rank]),
        }
    }

    pub fn integers(&self) -> Inferred<Vec<i64>> {
        self.constant().and_then(|tensor| tensor.integers().ok()).known()
    }

    pub(crate) fn integer(&self) -> Inferred<i64> {
        if let [only] = self.integers()?[..] { Ok(only) } else { Err(Stop::Unknown) }
    }

    /// The dimensions that the operand lists, none of which may be negative.
    pub(crate) fn sizes(&self) -> Inferred<Dims> {
        require(self.known_elements().all(|size| size >= 0), "a size is negative")?;
        self.open_sizes()
    }

    /// The dimensions that the operand lists, with -1 for one that is unknown or left open.
    pub(crate) fn open_sizes(&self) -> Inferred<Dims> {
        Ok(self.as_shape().dims().known()?.to_vec())
    }

    pub(crate) fn known_elements(&self) -> impl Iterator<Item = i64> {
        self.elements().into_iter().flatten().flatten()
    }

    /// The length of the list that the operand is, and the shape of its items if any is set.
    pub(crate) fn as_list(&self) -> (i64, Option<Shape>) {
        match &self.contents {
            Contents::List { len, items } => (*len, items.clone()),
            _ => (-1, Some(Shape::UNKNOWN)),
        }
    }
}

impl Contents {
    /// `None` if these contents cover `other` already.
    fn widened(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Unknown, _) => None,
            (Self::Constant(a), Self::Constant(b)) | (Self::Partial(a), Self::Partial(b))
                if a.same_contents(b).unwrap_or(false) =>
            {
                None
            }
            (Self::List { len, items }, Self::List { len: other_len, items: other_items }) => {
                let new_len = if len == other_len { *len } else { -1 };
                let new_items = items.iter().chain(other_items).cloned().reduce(|a, b| a.join(&b));
                let changed = new_len != *len || new_items != *items;
                changed.then_some(Self::List { len: new_len, items: new_items })
            }
            _ => Some(Self::Unknown),
        }
    }
}
