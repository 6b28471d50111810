//! Tensors to and from `TensorProto`.
//!
//! Decoding follows TensorFlow's runtime: surplus values and values in the wrong field are
//! dropped, integers wrap, and the last value repeats. Encoding follows TensorFlow's Python, which
//! is what other readers are written against: single elements, repeats and strings go in the
//! typed fields, and all else in `tensor_content`.

use graphfrost_base::{Result, err};
use graphfrost_proto::wire::{self, Field, FieldReader, Value};

use super::element::bit_pattern;
use super::{Data, Tensor, width};
use crate::{DType, Shape};

const DTYPE: u32 = 1;
const TENSOR_SHAPE: u32 = 2;
const TENSOR_CONTENT: u32 = 4;
const STRING_VAL: u32 = 8;

/// Elements in memory are copied into the head up to this size, and streamed beyond it.
const COPIED_BYTES: u64 = 4 << 10;

/// What [`Tensor::encode_head`] left for its caller to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Payload {
    /// Nothing: the message is complete.
    Written,
    /// The raw elements, all [`Tensor::byte_len`] bytes of them, which end the message.
    Pending,
}

/// How a typed field holds its values.
#[derive(Clone, Copy, PartialEq)]
enum Coding {
    /// The field holds each element as `tensor_content` would.
    Raw,
    Varint,
}

/// The typed field for a dtype that has a width.
fn typed_field(dtype: DType) -> (u32, Coding) {
    match dtype {
        DType::FLOAT => (5, Coding::Raw),
        DType::DOUBLE => (6, Coding::Raw),
        DType::COMPLEX64 => (9, Coding::Raw),
        DType::INT64 => (10, Coding::Varint),
        DType::BOOL => (11, Coding::Varint),
        DType::COMPLEX128 => (12, Coding::Raw),
        DType::HALF | DType::BFLOAT16 => (13, Coding::Varint),
        DType::UINT32 => (16, Coding::Varint),
        DType::UINT64 => (17, Coding::Varint),
        _ if dtype.is_float() => (18, Coding::Raw),
        _ => (7, Coding::Varint),
    }
}

impl Tensor {
    /// Reads a `TensorProto`.
    pub fn decode(proto: &[u8]) -> Result<Self> {
        let (mut number, mut shape) = (0, Vec::new());
        for field in FieldReader::new(proto) {
            let field = field?;
            match (field.number, field.value) {
                (DTYPE, Value::Varint(value)) => number = value as i32,
                // Repeats of a message field merge, which is what joining their bytes does.
                (TENSOR_SHAPE, Value::Bytes(bytes)) => shape.extend_from_slice(bytes),
                _ => {}
            }
        }
        let (dtype, _) =
            DType::from_proto(number).ok_or_else(|| err!(Invalid, "a tensor has no dtype"))?;
        // TensorFlow takes a tensor of unknown rank for a scalar.
        Self::decode_as(dtype, Shape::decode(&shape)?.dims().unwrap_or_default(), proto)
    }

    /// Reads the values of a `TensorProto` whose dtype and shape are recorded elsewhere.
    pub fn decode_as(dtype: DType, dims: &[i64], proto: &[u8]) -> Result<Self> {
        let len = Self::count_elements(dims)?;
        let fields = FieldReader::new(proto);
        if dtype != DType::STRING && dtype.width().is_none() {
            return Self::new(dtype, dims, Data::Opaque(value_fields(fields)?.into()));
        }
        let mut content: &[u8] = &[];
        let (mut strings, mut raw) = (Vec::new(), Vec::new());
        let typed = dtype.width().map(|_| typed_field(dtype).0);
        for field in fields {
            let field = field?;
            match (field.number, field.value) {
                (TENSOR_CONTENT, Value::Bytes(bytes)) => content = bytes,
                (STRING_VAL, Value::Bytes(bytes)) if typed.is_none() => strings.push(bytes.into()),
                (number, _) if Some(number) == typed => decode_typed(dtype, &field, &mut raw)?,
                _ => {}
            }
        }
        match (dtype, content.is_empty() || len == 0) {
            (DType::STRING, true) => Self::repeating_strings(dims, strings),
            (DType::STRING, false) => Self::from_strings(dims, split_strings(content, len)?),
            (_, true) => Self::repeating(dtype, dims, raw),
            (_, false) => Self::from_bytes(dtype, dims, content.to_vec()),
        }
    }

    /// The typed field of a `TensorProto` whose packed values are raw elements, if `dtype` has one.
    pub fn raw_values_field(dtype: DType) -> Option<u32> {
        let (number, coding) = typed_field(dtype);
        (coding == Coding::Raw).then_some(number)
    }

    /// Appends the fields of a `TensorProto`, in TensorFlow's order. The elements of a large or
    /// stored tensor are neither read nor written: the caller streams them after the head.
    pub fn encode_head(&self, out: &mut Vec<u8>) -> Result<Payload> {
        let dtype = self.dtype();
        let mut shape = Vec::new();
        self.0.shape.encode(&mut shape);
        wire::put_varint_field(out, DTYPE, i64::from(dtype.to_proto()) as u64);
        wire::put_bytes_field(out, TENSOR_SHAPE, &shape);
        match &self.0.data {
            Data::Opaque(fields) => out.extend_from_slice(fields),
            Data::Strings(strings) => {
                for string in strings.iter() {
                    wire::put_bytes_field(out, STRING_VAL, string);
                }
            }
            _ if self.is_empty() => {}
            _ if self.len() == 1 => encode_single(dtype, &self.bytes()?, out)?,
            Data::Inline(raw) if (raw.len() as u64) < self.byte_len() => {
                encode_typed(dtype, raw, out)?;
            }
            Data::Inline(raw) if self.byte_len() <= COPIED_BYTES => {
                wire::put_bytes_field(out, TENSOR_CONTENT, raw);
            }
            _ => {
                wire::put_header(out, TENSOR_CONTENT, self.byte_len());
                return Ok(Payload::Pending);
            }
        }
        Ok(Payload::Written)
    }

    /// Appends a whole `TensorProto`, loading the elements if need be.
    pub fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        if self.encode_head(out)? == Payload::Pending {
            out.extend_from_slice(&self.bytes()?);
        }
        Ok(())
    }
}

/// Every field but the dtype and the shape, as stored.
fn value_fields(fields: FieldReader<'_>) -> Result<Vec<u8>> {
    let mut kept = Vec::new();
    for field in fields {
        let field = field?;
        if !matches!(field.number, DTYPE | TENSOR_SHAPE) {
            kept.extend_from_slice(field.raw);
        }
    }
    Ok(kept)
}

/// Appends the values of one typed field, packed or not, as raw elements.
fn decode_typed(dtype: DType, field: &Field<'_>, raw: &mut Vec<u8>) -> Result<()> {
    let (coding, unit) = (typed_field(dtype).1, width(dtype.component())?);
    let put_varint = |value: u64, raw: &mut Vec<u8>| {
        dtype.put_bits(if dtype == DType::BOOL { (value != 0).into() } else { value }, raw);
    };
    match (coding, field.value) {
        // `float8_val` is not repeated, so a later one replaces an earlier.
        (Coding::Raw, Value::Bytes(bytes)) if unit == 1 => bytes.clone_into(raw),
        (Coding::Raw, Value::Bytes(bytes)) if bytes.len() % unit == 0 => raw.extend(bytes),
        (Coding::Raw, Value::Bytes(_)) => return Err(wire::truncated(field.offset)),
        (Coding::Raw, Value::Fixed32(bits)) if unit == 4 => raw.extend(bits.to_le_bytes()),
        (Coding::Raw, Value::Fixed64(bits)) if unit == 8 => raw.extend(bits.to_le_bytes()),
        (Coding::Varint, Value::Varint(value)) => put_varint(value, raw),
        (Coding::Varint, Value::Bytes(_)) => {
            let mut packed = field.message();
            while !packed.is_empty() {
                put_varint(packed.varint()?, raw);
            }
        }
        _ => {}
    }
    Ok(())
}

/// Splits the `tensor_content` of `count` strings: all their lengths, then all their bytes.
fn split_strings(content: &[u8], count: u64) -> Result<Vec<Vec<u8>>> {
    let misfit = || err!(Invalid, "a string tensor's content does not hold its {count} strings");
    let reader = &mut FieldReader::new(content);
    let lengths = (0..count).map(|_| reader.varint().ok()).collect::<Option<Vec<_>>>();
    let string = |len| Some(reader.take(len).ok()?.to_vec());
    let strings = lengths.and_then(|lengths| lengths.into_iter().map(string).collect());
    if !reader.is_empty() {
        return Err(misfit());
    }
    strings.ok_or_else(misfit)
}

fn encode_single(dtype: DType, raw: &[u8], out: &mut Vec<u8>) -> Result<()> {
    // Python reads a typed float through a double, which changes the bits of some NaNs. The
    // typed fields of the narrow types are little known, and respell a byte's unused bits.
    let part = dtype.component();
    let has_nan = raw.chunks(width(part)?).any(|raw| part.widen(raw).is_nan());
    let is_narrow = dtype.bits() < Some(8) || (dtype.is_float() && raw.len() == 1);
    if has_nan || is_narrow {
        wire::put_bytes_field(out, TENSOR_CONTENT, raw);
        return Ok(());
    }
    encode_typed(dtype, raw, out)
}

fn encode_typed(dtype: DType, raw: &[u8], out: &mut Vec<u8>) -> Result<()> {
    match typed_field(dtype) {
        (number, Coding::Raw) => wire::put_bytes_field(out, number, raw),
        (number, Coding::Varint) => {
            let mut packed = Vec::new();
            for raw in raw.chunks_exact(width(dtype)?) {
                let value =
                    if dtype.is_float() { bit_pattern(raw) } else { dtype.integer(raw) as u64 };
                wire::put_varint(&mut packed, value);
            }
            wire::put_bytes_field(out, number, &packed);
        }
    }
    Ok(())
}
