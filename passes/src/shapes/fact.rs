//! What shape inference knows of one value.

use graphfrost_base::limits;
use graphfrost_ir::{DType, Shape, Tensor};

/// Stands for an unknown element of [`Contents::Partial`].
pub(super) const GAP: i64 = i64::MIN;

#[derive(Clone, Debug, Default)]
pub struct Fact {
    pub shape: Shape,
    pub(super) contents: Contents,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Contents {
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

    pub(super) fn shaped(shape: Shape) -> Self {
        // Ranks could otherwise double at each of a chain of gathers.
        let shape = if shape.rank() > Some(limits::RANK) { Shape::UNKNOWN } else { shape };
        Self { shape, contents: Contents::Unknown }
    }

    pub(super) fn of(tensor: Tensor) -> Self {
        let is_small = tensor.len() <= limits::RANK as u64 && tensor.dtype().width().is_some();
        let shape = tensor.shape();
        Self {
            shape,
            contents: if is_small { Contents::Constant(tensor) } else { Contents::Unknown },
        }
    }

    /// Integers of `dtype`, with a [`GAP`] for each that is unknown.
    pub(super) fn of_integers(dtype: DType, dims: &[i64], values: &[i64]) -> Option<Self> {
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

    pub(super) fn list(len: i64, items: Option<Shape>) -> Self {
        Self { shape: Shape::scalar(), contents: Contents::List { len, items } }
    }

    pub fn constant(&self) -> Option<&Tensor> {
        if let Contents::Constant(tensor) = &self.contents { Some(tensor) } else { None }
    }

    /// The shape of a `TensorList`'s items.
    pub fn items(&self) -> Option<&Shape> {
        if let Contents::List { items, .. } = &self.contents { items.as_ref() } else { None }
    }

    /// Each element of a small tensor of integers, or `None` for one that is unknown.
    pub fn elements(&self) -> Option<Vec<Option<i64>>> {
        Some(self.with_gaps()?.into_iter().map(|value| (value != GAP).then_some(value)).collect())
    }

    pub(super) fn with_gaps(&self) -> Option<Vec<i64>> {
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
        self.with_gaps().filter(|_| self.shape.rank() == Some(1)).map_or(Shape::UNKNOWN, Shape::of)
    }

    /// Forgets what `other` does not share, and says whether that was anything.
    pub(super) fn widen(&mut self, other: &Self) -> bool {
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
