//! Tensors: immutable, cheap to clone, and left on disk until someone asks for their elements.

mod element;
mod parse;
mod proto;
mod reader;
mod stored;
#[cfg(test)]
mod tests;
mod view;

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use graphfrost_base::{InputFile, Result, byte_size, err, limits};

use crate::{DType, Shape};

pub use element::Element;
pub use proto::Payload;
pub use reader::{CHUNK_BYTES, Cost, ElementReader, Stream, TensorSource};
pub use stored::{Crc32c, FileRange};
pub use view::{Buffered, Transposed};

/// A dtype, a static shape and elements in row-major order.
///
/// A *raw* element is little-endian and [`DType::width`] bytes long.
#[derive(Clone)]
pub struct Tensor(Arc<TensorInner>);

struct TensorInner {
    dtype: DType,
    shape: Shape,
    len: u64,
    data: Data,
}

#[derive(Clone)]
enum Data {
    /// The leading raw elements. If there are too few, the last one repeats.
    Inline(Arc<Vec<u8>>),
    /// The leading strings. If there are too few, the last one repeats.
    Strings(Arc<Vec<Vec<u8>>>),
    Stored(FileRange),
    Lazy(Arc<dyn TensorSource>),
    /// The `TensorProto` fields that follow the dtype and shape, for a type that we cannot read.
    Opaque(Arc<Vec<u8>>),
}

impl Tensor {
    /// A tensor of raw elements.
    pub fn from_bytes(dtype: DType, dims: &[i64], bytes: Vec<u8>) -> Result<Self> {
        let len = bytes.len() as u64;
        Self::new(dtype, dims, Data::Inline(bytes.into()))?.holding(len)
    }

    pub fn from_values<T: Element>(dims: &[i64], values: &[T]) -> Result<Self> {
        Self::from_bytes(T::DTYPE, dims, element::to_raw(values))
    }

    pub fn scalar<T: Element>(value: T) -> Self {
        Self::assemble(T::DTYPE, Shape::scalar(), 1, Data::Inline(element::to_raw(&[value]).into()))
    }

    pub fn vector<T: Element>(values: &[T]) -> Self {
        let (len, data) = (values.len() as u64, Data::Inline(element::to_raw(values).into()));
        Self::assemble(T::DTYPE, Shape::of([len as i64]), len, data)
    }

    /// A tensor filled with one raw element, or one string, which is stored once.
    pub fn splat(dtype: DType, dims: &[i64], element: impl AsRef<[u8]>) -> Result<Self> {
        let element = element.as_ref().to_vec();
        if dtype == DType::STRING {
            return Self::repeating_strings(dims, vec![element]);
        }
        if element.len() != width(dtype)? {
            return Err(err!(Invalid, "{} bytes are not one {dtype} element", element.len()));
        }
        Self::repeating(dtype, dims, element)
    }

    pub fn from_strings(dims: &[i64], strings: Vec<Vec<u8>>) -> Result<Self> {
        let given = strings.len() as u64;
        let tensor = Self::new(DType::STRING, dims, Data::Strings(strings.into()))?;
        if given != tensor.len() {
            return Err(err!(Invalid, "a {tensor} tensor cannot hold {given} strings"));
        }
        Ok(tensor)
    }

    /// A scalar string.
    pub fn string(value: impl Into<Vec<u8>>) -> Self {
        Self::assemble(DType::STRING, Shape::scalar(), 1, Data::Strings(vec![value.into()].into()))
    }

    /// Raw elements that stay in `file`. `checksum` is a masked CRC32C, as checkpoints store it.
    pub fn in_file(
        dtype: DType,
        dims: &[i64],
        file: Arc<InputFile>,
        offset: u64,
        len: u64,
        checksum: Option<u32>,
        name: &str,
    ) -> Result<Self> {
        Self::in_range(dtype, dims, FileRange::new(file, offset, len, checksum, name)?)
    }

    pub fn in_range(dtype: DType, dims: &[i64], range: FileRange) -> Result<Self> {
        let len = range.byte_len();
        Self::new(dtype, dims, Data::Stored(range))?.holding(len)
    }

    /// Raw elements that `source` produces each time they are read.
    pub fn from_source(
        dtype: DType,
        dims: &[i64],
        source: impl TensorSource + 'static,
    ) -> Result<Self> {
        width(dtype)?;
        Self::new(dtype, dims, Data::Lazy(Arc::new(source)))
    }

    /// `leading` raw elements, of which the last repeats. With none, the tensor is zero.
    fn repeating(dtype: DType, dims: &[i64], mut leading: Vec<u8>) -> Result<Self> {
        let (width, len) = (width(dtype)?, Self::count_elements(dims)?);
        let kept = (leading.len() / width).max(1).min(len.try_into().unwrap_or(usize::MAX));
        leading.truncate(leading.len() / width * width);
        leading.resize(kept * width, 0);
        Self::new(dtype, dims, Data::Inline(leading.into()))
    }

    pub fn repeating_strings(dims: &[i64], mut leading: Vec<Vec<u8>>) -> Result<Self> {
        let len = Self::count_elements(dims)?.try_into().unwrap_or(usize::MAX);
        leading.resize(leading.len().max(1).min(len), Vec::new());
        Self::new(DType::STRING, dims, Data::Strings(leading.into()))
    }

    fn new(dtype: DType, dims: &[i64], data: Data) -> Result<Self> {
        let len = Self::count_elements(dims)?;
        Ok(Self::assemble(dtype, Shape::of(dims.iter().copied()), len, data))
    }

    fn assemble(dtype: DType, shape: Shape, len: u64, data: Data) -> Self {
        Self(Arc::new(TensorInner { dtype, shape, len, data }))
    }

    /// Checks that the elements take exactly `bytes`.
    fn holding(self, bytes: u64) -> Result<Self> {
        let needed = self.len() * width(self.dtype())? as u64;
        if needed != bytes {
            return Err(err!(Invalid, "a {self} tensor needs {needed} bytes, but has {bytes}"));
        }
        Ok(self)
    }

    /// How many elements a tensor with `dims` has, if such a tensor is within the limits.
    pub fn count_elements(dims: &[i64]) -> Result<u64> {
        let shape = || Shape::of(dims.iter().copied());
        if dims.len() > limits::RANK {
            return Err(crate::shape::too_deep());
        }
        if dims.iter().any(|&size| size < 0) {
            return Err(err!(Invalid, "a tensor's shape must be fully known, but is {}", shape()));
        }
        match dims.iter().fold(1u64, |count, &size| count.saturating_mul(size as u64)) {
            count if count <= limits::TENSOR_ELEMENTS => Ok(count),
            _ => Err(err!(
                Limit,
                "a tensor of shape {} is too large: the limit is {} elements",
                shape(),
                limits::TENSOR_ELEMENTS
            )),
        }
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn dims(&self) -> &[i64] {
        self.0.shape.dims().unwrap_or_default()
    }

    pub fn shape(&self) -> Shape {
        self.0.shape.clone()
    }

    /// The number of elements.
    pub fn len(&self) -> u64 {
        self.0.len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of all elements, with repeats counted.
    pub fn byte_len(&self) -> u64 {
        match &self.0.data {
            Data::Strings(leading) => {
                let repeats = self.len() - leading.len() as u64;
                let last = leading.last().map_or(0, |string| string.len() as u64);
                let stored = leading.iter().map(|string| string.len() as u64).sum();
                repeats.saturating_mul(last).saturating_add(stored)
            }
            Data::Opaque(fields) => fields.len() as u64,
            _ => self.len() * self.dtype().width().unwrap_or(0) as u64,
        }
    }

    /// The number of elements that are spelt out. The rest repeat the last of them.
    pub fn stored_len(&self) -> u64 {
        match &self.0.data {
            Data::Inline(raw) => (raw.len() / self.dtype().width().unwrap_or(1)) as u64,
            Data::Strings(leading) => leading.len() as u64,
            _ => self.len(),
        }
    }

    /// Whether one element is stored for all. Equal elements that are each stored do not count.
    pub fn is_splat(&self) -> bool {
        self.splat_element().is_some()
    }

    /// The one raw element, or string, that is stored for all.
    pub fn splat_element(&self) -> Option<&[u8]> {
        match &self.0.data {
            Data::Inline(raw) if Some(raw.len()) == self.dtype().width() => Some(raw),
            Data::Strings(strings) if strings.len() == 1 => Some(&strings[0]),
            _ => None,
        }
    }

    /// The stored elements as a vector. If the tensor has more, they repeat the last of these.
    #[must_use]
    pub fn leading(&self) -> Self {
        let len = match &self.0.data {
            Data::Inline(raw) => (raw.len() / self.dtype().width().unwrap_or(1)) as u64,
            Data::Strings(strings) => strings.len() as u64,
            _ => self.len(),
        };
        Self::assemble(self.dtype(), Shape::of([len as i64]), len, self.0.data.clone())
    }

    /// Whether the elements are of a type, such as `variant`, that is only carried along.
    pub fn is_opaque(&self) -> bool {
        matches!(self.0.data, Data::Opaque(_))
    }

    /// Where the raw elements are, if they are one plain range of a file.
    pub fn file_range(&self) -> Option<&FileRange> {
        match &self.0.data {
            Data::Stored(range) => Some(range),
            _ => None,
        }
    }

    /// Every file that reading the elements touches.
    pub fn files(&self) -> Vec<Arc<InputFile>> {
        match &self.0.data {
            Data::Stored(range) => vec![range.file().clone()],
            Data::Lazy(source) => source.files(),
            _ => Vec::new(),
        }
    }

    /// What it takes to read the elements, beyond the caller's buffer.
    pub fn cost(&self) -> Cost {
        match &self.0.data {
            Data::Lazy(source) => source.cost(),
            _ => Cost::default(),
        }
    }

    /// The source of the elements, if it is a `T`.
    fn view<T: TensorSource>(&self) -> Option<&T> {
        let Data::Lazy(source) = &self.0.data else { return None };
        (&**source as &dyn Any).downcast_ref()
    }

    /// All raw elements. Prefer [`Self::reader`] for weights.
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        width(self.dtype())?;
        match &self.0.data {
            Data::Inline(raw) if raw.len() as u64 == self.byte_len() => Ok(raw[..].into()),
            _ => {
                let mut raw = vec![0; self.loadable(self.byte_len())?];
                self.reader().read(&mut raw)?;
                Ok(raw.into())
            }
        }
    }

    /// Like [`Self::bytes`], with no copy if nothing else holds them.
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        let len = self.byte_len();
        if let Some(TensorInner { data: Data::Inline(raw), .. }) = Arc::get_mut(&mut self.0)
            && let Some(raw) = Arc::get_mut(raw).filter(|raw| raw.len() as u64 == len)
        {
            return Ok(std::mem::take(raw));
        }
        Ok(self.bytes()?.into_owned())
    }

    /// The elements of a tensor whose dtype is exactly `T`'s.
    pub fn values<T: Element>(&self) -> Result<Vec<T>> {
        if self.dtype() != T::DTYPE {
            return Err(err!(Invalid, "expected a {} tensor, but found {self}", T::DTYPE));
        }
        Ok(self.bytes()?.chunks_exact(size_of::<T>()).map(T::from_raw).collect())
    }

    /// The elements of a tensor of any integer or quantized dtype, or of `bool`.
    pub fn integers(&self) -> Result<Vec<i64>> {
        let dtype = self.dtype();
        if !dtype.is_integral() {
            return Err(err!(Invalid, "expected a tensor of integers, but found {self}"));
        }
        self.loadable(self.len() * size_of::<i64>() as u64)?;
        let narrow = |wide| {
            i64::try_from(wide).map_err(|_| err!(Invalid, "{wide} does not fit in an int64"))
        };
        self.bytes()?.chunks_exact(width(dtype)?).map(|raw| narrow(dtype.integer(raw))).collect()
    }

    pub fn strings(&self) -> Result<Cow<'_, [Vec<u8>]>> {
        let Data::Strings(leading) = &self.0.data else {
            return Err(err!(Invalid, "expected a string tensor, but found {self}"));
        };
        match leading.last() {
            Some(last) if (leading.len() as u64) < self.len() => {
                let headers = self.len() * size_of::<Vec<u8>>() as u64;
                self.loadable(self.byte_len().saturating_add(headers))?;
                let mut strings = leading.to_vec();
                strings.resize(self.len() as usize, last.clone());
                Ok(strings.into())
            }
            _ => Ok(leading[..].into()),
        }
    }

    fn loadable(&self, bytes: u64) -> Result<usize> {
        if bytes <= limits::LOADED_TENSOR_BYTES
            && let Ok(bytes) = usize::try_from(bytes)
        {
            return Ok(bytes);
        }
        let most = byte_size(limits::LOADED_TENSOR_BYTES);
        Err(err!(Limit, "a {self} tensor is too large to hold in memory: the limit is {most}"))
    }

    /// The same elements under another shape. Nothing is read or copied.
    pub fn reshaped(&self, dims: &[i64]) -> Result<Self> {
        let reshaped = Self::new(self.dtype(), dims, self.0.data.clone())?;
        if reshaped.len() != self.len() {
            return Err(err!(Invalid, "cannot reshape a {self} tensor to {}", reshaped.0.shape));
        }
        Ok(reshaped)
    }

    /// A number that clones of a tensor share, and that no other living tensor has.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Whether one is a clone of the other.
    pub fn is_same_object(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether dtype, shape and every element's bits agree, however each tensor is stored.
    pub fn same_contents(&self, other: &Self) -> Result<bool> {
        let dtype = self.dtype();
        if dtype != other.dtype() || self.dims() != other.dims() {
            return Ok(false);
        }
        Ok(match (&self.0.data, &other.0.data) {
            _ if self.is_same_object(other) => true,
            (Data::Opaque(a), Data::Opaque(b)) => a == b,
            (Data::Strings(a), Data::Strings(b)) => same_with_repeats(a, b, 1, |a, b| a == b),
            (Data::Inline(a), Data::Inline(b)) => {
                same_with_repeats(a, b, width(dtype)?, |a, b| dtype.same_elements(a, b))
            }
            _ => reader::same_elements(self, other)?,
        })
    }

    /// Reads every stored element, in flat memory, to verify its checksums.
    pub fn check(&self) -> Result<()> {
        match self.0.data {
            Data::Stored(_) | Data::Lazy(_) => self.for_each_chunk(|_| Ok(())),
            _ => Ok(()),
        }
    }
}

/// Compares two lists of elements, `width` items each, whose last elements repeat for ever.
fn same_with_repeats<T>(a: &[T], b: &[T], width: usize, same: impl Fn(&[T], &[T]) -> bool) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let (head, rest) = long.split_at(short.len());
    let last = &short[short.len().saturating_sub(width)..];
    same(short, head) && rest.chunks(width).all(|element| same(element, last))
}

fn width(dtype: DType) -> Result<usize> {
    dtype.width().ok_or_else(|| err!(Unsupported, "{dtype} elements cannot be read as numbers"))
}

/// `float32[2,3]`.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.dtype(), self.0.shape)
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({self})")
    }
}
