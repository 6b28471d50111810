//! One tensor's values, for people and as JSON.

use std::fmt;

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::{DType, Tensor, Type};
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::TensorType;

/// Past this many elements, only the ends of each axis are shown.
const SHOWN_WHOLE: u64 = 1000;
const EDGE: usize = 3;

/// A tensor whose values have been read and checked.
///
/// It displays as nested lists, with the middle of a large tensor left out unless the format is
/// `{:#}`. It serialises with all its values, in row-major order.
#[derive(Clone, Debug)]
pub struct TensorValues {
    name: String,
    tensor: Tensor,
    elements: ElementBuffer,
}

#[derive(Clone, Debug)]
enum ElementBuffer {
    Raw { bytes: Vec<u8>, width: usize },
    Strings(Vec<Vec<u8>>),
}

impl TensorValues {
    pub(super) fn read(name: &str, tensor: Tensor) -> Result<Self> {
        let elements = match tensor.dtype().width() {
            Some(width) => ElementBuffer::Raw { bytes: tensor.bytes()?.into_owned(), width },
            None if tensor.dtype() == DType::STRING => {
                ElementBuffer::Strings(tensor.strings()?.into_owned())
            }
            None => {
                return Err(err!(Unsupported, "cannot show {}, a {tensor} tensor", quoted(name)));
            }
        };
        Ok(Self { name: name.to_owned(), tensor, elements })
    }

    /// The name that it was asked for by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its dtype and shape.
    pub fn ty(&self) -> TensorType {
        TensorType::of(&Type::of(&self.tensor))
    }

    /// Its sizes, which are all known. A scalar has none.
    pub fn shape(&self) -> &[i64] {
        self.tensor.dims()
    }

    /// The elements of a tensor of any float dtype, exactly and in row-major order.
    ///
    /// ```
    /// use graphfrost::{InspectOptions, inspect_tensor};
    ///
    /// let bias = inspect_tensor("fixtures/dense/model", "head/bias", &InspectOptions::new())?;
    /// assert_eq!(bias.floats().unwrap().filter(|x| x.is_finite()).count(), 3);
    /// assert!(bias.integers().is_none());
    /// # Ok::<(), graphfrost::Error>(())
    /// ```
    pub fn floats(&self) -> Option<impl ExactSizeIterator<Item = f64>> {
        self.elements_if(DType::is_float, DType::widen)
    }

    /// The elements of an integer or quantized tensor. `i128` holds both `int64` and `uint64`.
    pub fn integers(&self) -> Option<impl ExactSizeIterator<Item = i128>> {
        self.elements_if(|dtype| dtype.is_integer() || dtype.is_quantized(), DType::integer)
    }

    /// The elements of a `bool` tensor.
    pub fn bools(&self) -> Option<impl ExactSizeIterator<Item = bool>> {
        self.elements_if(|dtype| dtype == DType::BOOL, |dtype, raw| dtype.integer(raw) != 0)
    }

    /// The real and the imaginary part of each element of a complex tensor.
    pub fn complex_numbers(&self) -> Option<impl ExactSizeIterator<Item = (f64, f64)>> {
        self.elements_if(DType::is_complex, |dtype, raw| {
            let (real, imaginary) = raw.split_at(raw.len() / 2);
            (dtype.component().widen(real), dtype.component().widen(imaginary))
        })
    }

    /// The elements of a `string` tensor, which need not be UTF-8.
    pub fn strings(&self) -> Option<impl ExactSizeIterator<Item = &[u8]>> {
        self.elements_if(|dtype| dtype == DType::STRING, |_, raw| raw)
    }

    /// All elements as TensorFlow stores them, in little-endian order. `None` for strings.
    pub fn bytes(&self) -> Option<&[u8]> {
        match &self.elements {
            ElementBuffer::Raw { bytes, .. } => Some(bytes),
            ElementBuffer::Strings(_) => None,
        }
    }

    fn elements_if<'a, T>(
        &'a self,
        takes: fn(DType) -> bool,
        decode: fn(DType, &'a [u8]) -> T,
    ) -> Option<impl ExactSizeIterator<Item = T>> {
        let (dtype, len) = (self.tensor.dtype(), self.tensor.len() as usize);
        takes(dtype).then(|| (0..len).map(move |index| decode(dtype, self.element(index))))
    }

    fn element(&self, index: usize) -> &[u8] {
        match &self.elements {
            ElementBuffer::Raw { bytes, width } => &bytes[index * width..][..*width],
            ElementBuffer::Strings(strings) => &strings[index],
        }
    }

    /// Writes the part that starts at element `start` and spans the axes from `axis` on. This
    /// recurses no deeper than the limit on rank.
    fn write_part(&self, f: &mut fmt::Formatter<'_>, axis: usize, start: usize) -> fmt::Result {
        let Some((&size, inner)) = self.tensor.dims()[axis..].split_first() else {
            return f.write_str(&self.tensor.dtype().format_element(self.element(start)));
        };
        let (size, stride) = (size as usize, inner.iter().product::<i64>() as usize);
        let is_cut = !f.alternate() && self.tensor.len() > SHOWN_WHOLE && size > 2 * EDGE;
        let gap = if is_cut { EDGE..size - EDGE } else { size..size };
        let separator = if inner.is_empty() { ", ".into() } else { format!(",\n {:axis$}", "") };
        f.write_str("[")?;
        for index in (0..gap.start).chain(gap.end..size) {
            if index > 0 {
                f.write_str(&separator)?;
            }
            if index == gap.end {
                write!(f, "...{separator}")?;
            }
            self.write_part(f, axis + 1, start + index * stride)?;
        }
        f.write_str("]")
    }
}

impl fmt::Display for TensorValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.tensor.is_empty() { f.write_str("[]") } else { self.write_part(f, 0, 0) }
    }
}

impl Serialize for TensorValues {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (ty, mut fields) = (self.ty(), serializer.serialize_struct("TensorValues", 4)?);
        fields.serialize_field("name", &self.name)?;
        fields.serialize_field("dtype", &ty.dtype)?;
        fields.serialize_field("shape", &ty.shape)?;
        fields.serialize_field("values", &JsonList(self))?;
        fields.end()
    }
}

struct JsonList<'a>(&'a TensorValues);

impl Serialize for JsonList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (dtype, len) = (self.0.tensor.dtype(), self.0.tensor.len() as usize);
        serializer.collect_seq((0..len).map(|index| JsonElement(dtype, self.0.element(index))))
    }
}

/// What JSON has no number for, such as a NaN or a complex value, becomes a string.
struct JsonElement<'a>(DType, &'a [u8]);

impl Serialize for JsonElement<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(dtype, raw) = self;
        match dtype {
            DType::STRING => serializer.serialize_str(&String::from_utf8_lossy(raw)),
            DType::BOOL => serializer.serialize_bool(dtype.integer(raw) != 0),
            _ if dtype.is_integral() => serializer.serialize_i128(dtype.integer(raw)),
            _ if dtype.is_float() && dtype.widen(raw).is_finite() => {
                serializer.serialize_f64(dtype.widen(raw))
            }
            _ => serializer.serialize_str(&dtype.format_element(raw)),
        }
    }
}
