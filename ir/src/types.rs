//! The types of values.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::quantized::Quantized;
use crate::{DType, Shape, Tensor};

/// What is known of a value; any part may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type {
    pub dtype: Option<DType>,
    /// Ref-ness is a flag here, and no [`DType`], so that it cannot reach a type attribute.
    pub is_ref: bool,
    pub shape: Shape,
    detail: Option<Arc<TypeDetail>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum TypeDetail {
    Subtypes(SmallVec<[Type; 1]>),
    Quantized(Quantized),
    Foreign(String),
}

impl Type {
    pub const UNKNOWN: Self =
        Self { dtype: None, is_ref: false, shape: Shape::UNKNOWN, detail: None };

    pub fn new(dtype: DType, shape: Shape) -> Self {
        Self { dtype: Some(dtype), shape, ..Self::UNKNOWN }
    }

    pub fn unranked(dtype: DType) -> Self {
        Self::new(dtype, Shape::UNKNOWN)
    }

    pub fn of(tensor: &Tensor) -> Self {
        Self::new(tensor.dtype(), tensor.shape())
    }

    /// The type for a `DataType` number, which may be that of a ref type.
    pub fn from_proto(number: i32) -> Self {
        DType::from_proto(number)
            .map_or(Self::UNKNOWN, |(dtype, is_ref)| Self { is_ref, ..Self::unranked(dtype) })
    }

    /// A handle to a variable that holds `stored`.
    pub fn handle_to(stored: Self) -> Self {
        Self::new(DType::RESOURCE, Shape::scalar()).with_subtypes([stored])
    }

    /// A type of MLIR text that TensorFlow's graphs do not have, kept as it was spelled.
    pub fn foreign(spelling: impl Into<String>) -> Self {
        Self { detail: Some(Arc::new(TypeDetail::Foreign(spelling.into()))), ..Self::UNKNOWN }
    }

    pub fn foreign_spelling(&self) -> Option<&str> {
        match self.detail.as_deref()? {
            TypeDetail::Foreign(spelling) => Some(spelling),
            TypeDetail::Subtypes(_) | TypeDetail::Quantized(_) => None,
        }
    }

    /// An unranked tensor of quantized elements. It has no dtype, since no graph can hold it.
    pub fn of_quantized(element: Quantized) -> Self {
        Self { detail: Some(Arc::new(TypeDetail::Quantized(element))), ..Self::UNKNOWN }
    }

    pub fn quantized(&self) -> Option<&Quantized> {
        match self.detail.as_deref()? {
            TypeDetail::Quantized(element) => Some(element),
            TypeDetail::Subtypes(_) | TypeDetail::Foreign(_) => None,
        }
    }

    #[must_use]
    pub fn with_subtypes(self, subtypes: impl IntoIterator<Item = Self>) -> Self {
        let subtypes = SmallVec::from_iter(subtypes);
        Self {
            detail: (!subtypes.is_empty()).then(|| Arc::new(TypeDetail::Subtypes(subtypes))),
            ..self
        }
    }

    #[must_use]
    pub fn with_shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    #[must_use]
    pub fn with_ref(self, is_ref: bool) -> Self {
        Self { is_ref, ..self }
    }

    /// What a handle or a variant holds.
    pub fn subtypes(&self) -> &[Self] {
        match self.detail.as_deref() {
            Some(TypeDetail::Subtypes(subtypes)) => subtypes,
            _ => &[],
        }
    }

    /// The one subtype, if there is exactly one.
    pub fn subtype(&self) -> Option<&Self> {
        if let [only] = self.subtypes() { Some(only) } else { None }
    }

    pub fn is_handle(&self) -> bool {
        self.dtype == Some(DType::RESOURCE)
    }

    /// The type of the tensor behind a ref or a handle.
    pub fn stored(&self) -> Option<Self> {
        if self.is_ref { Some(self.clone().with_ref(false)) } else { self.subtype().cloned() }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.dtype, self.foreign_spelling()) {
            (_, Some(spelling)) => write!(f, "{}", graphfrost_base::escaped(spelling))?,
            (Some(dtype), _) => write!(f, "{dtype}")?,
            (None, _) => match self.quantized() {
                Some(element) => write!(f, "{element}")?,
                None => f.write_str("unknown")?,
            },
        }
        if self.shape.rank().is_some() { write!(f, "{}", self.shape) } else { Ok(()) }
    }
}
