//! The protobuf wire format, field by field.
//!
//! prost drops unknown fields, reorders maps and reports no offsets, so the spine of a model
//! (graphs, functions, nodes) is read and written with this instead.

use graphfrost_base::{Error, Position, Result, err, limits};

pub const VARINT: u8 = 0;
pub const FIXED64: u8 = 1;
pub const DELIMITED: u8 = 2;
pub const START_GROUP: u8 = 3;
pub const END_GROUP: u8 = 4;
pub const FIXED32: u8 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Bytes(&'a [u8]),
    /// An obsolete group, which can only be an unknown field.
    Group,
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub number: u32,
    pub value: Value<'a>,
    /// The whole field as stored, tag included.
    pub raw: &'a [u8],
    /// Where `raw` starts in the file.
    pub offset: u64,
}

impl<'a> Field<'a> {
    /// The payload of a length-delimited field; empty for any other.
    pub fn bytes(&self) -> &'a [u8] {
        match self.value {
            Value::Bytes(bytes) => bytes,
            _ => &[],
        }
    }

    /// Reads the payload as a message, keeping track of file offsets.
    pub fn message(&self) -> FieldReader<'a> {
        let payload = self.bytes();
        FieldReader::at(payload, self.offset + (self.raw.len() - payload.len()) as u64)
    }

    /// Reads the payload as a `string`, which TensorFlow too requires to be UTF-8.
    pub fn str(&self) -> Result<&'a str> {
        str::from_utf8(self.bytes()).map_err(|_| {
            err!(Damaged, "a string is not valid UTF-8").at(Position::Byte(self.offset))
        })
    }
}

/// Iterates over the fields of one message. Ends after the first error.
#[derive(Clone, Debug)]
pub struct FieldReader<'a> {
    rest: &'a [u8],
    /// The file offset of the end of `rest`.
    end: u64,
}

impl<'a> FieldReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::at(bytes, 0)
    }

    /// A reader for `bytes` that stand at `offset` in their file.
    pub fn at(bytes: &'a [u8], offset: u64) -> Self {
        Self { rest: bytes, end: offset + bytes.len() as u64 }
    }

    pub fn offset(&self) -> u64 {
        self.end - self.rest.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn varint(&mut self) -> Result<u64> {
        if let [first @ 0..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(u64::from(*first));
        }
        let mut value = 0;
        for (index, &byte) in self.rest.iter().take(10).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.rest = &self.rest[index + 1..];
                return Ok(value);
            }
        }
        Err(if self.rest.len() < 10 {
            truncated(self.offset())
        } else {
            self.damaged("a number is too long")
        })
    }

    /// A field number and a wire type.
    #[inline]
    pub fn tag(&mut self) -> Result<(u32, u8)> {
        match u32::try_from(self.varint()?) {
            Ok(tag) if tag >> 3 != 0 => Ok((tag >> 3, (tag & 7) as u8)),
            _ => Err(self.damaged("a field has no valid number")),
        }
    }

    #[inline]
    pub fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let parts = usize::try_from(len).ok().and_then(|len| self.rest.split_at_checked(len));
        let (taken, rest) = parts.ok_or_else(|| truncated(self.offset()))?;
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    pub fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) =
            self.rest.split_first_chunk().ok_or_else(|| truncated(self.offset()))?;
        self.rest = rest;
        Ok(*taken)
    }

    #[inline(always)]
    fn field(&mut self) -> Result<Field<'a>> {
        let (start, offset) = (self.rest, self.offset());
        let (number, wire_type) = self.tag()?;
        let value = match wire_type {
            START_GROUP => self.skip_group(number)?,
            _ => self.value(wire_type)?,
        };
        Ok(Field { number, value, raw: &start[..start.len() - self.rest.len()], offset })
    }

    #[inline(always)]
    fn value(&mut self, wire_type: u8) -> Result<Value<'a>> {
        Ok(match wire_type {
            DELIMITED => {
                let len = self.varint()?;
                Value::Bytes(self.take(len)?)
            }
            VARINT => Value::Varint(self.varint()?),
            FIXED64 => Value::Fixed64(u64::from_le_bytes(self.fixed()?)),
            FIXED32 => Value::Fixed32(u32::from_le_bytes(self.fixed()?)),
            _ => return Err(self.damaged("a field has no valid wire type")),
        })
    }

    #[cold]
    fn skip_group(&mut self, number: u32) -> Result<Value<'a>> {
        let mut open = vec![number];
        while !open.is_empty() {
            match self.tag()? {
                (_, START_GROUP) if open.len() == limits::NESTING => {
                    return Err(self.damaged("groups are nested too deeply"));
                }
                (number, START_GROUP) => open.push(number),
                (number, END_GROUP) if open.last() == Some(&number) => drop(open.pop()),
                (_, wire_type) => drop(self.value(wire_type)?),
            }
        }
        Ok(Value::Group)
    }

    #[cold]
    fn damaged(&self, cause: &str) -> Error {
        err!(Damaged, "the file is damaged: {cause}").at(Position::Byte(self.offset()))
    }
}

impl<'a> Iterator for FieldReader<'a> {
    type Item = Result<Field<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        (!self.rest.is_empty()).then(|| self.field().inspect_err(|_| self.rest = &[]))
    }
}

/// The error for a field at `offset` that claims more bytes than its message has.
#[cold]
pub fn truncated(offset: u64) -> Error {
    err!(Damaged, "the file is truncated or damaged: a field runs past the end of its message")
        .at(Position::Byte(offset))
        .help("copy or download the file again")
}

pub fn varint_len(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

#[inline]
pub fn put_varint(out: &mut impl Extend<u8>, mut value: u64) {
    while value >= 0x80 {
        out.extend([value as u8 | 0x80]);
        value >>= 7;
    }
    out.extend([value as u8]);
}

#[inline]
pub fn put_tag(out: &mut Vec<u8>, number: u32, wire_type: u8) {
    put_varint(out, u64::from(number) << 3 | u64::from(wire_type));
}

#[inline]
pub fn put_varint_field(out: &mut Vec<u8>, number: u32, value: u64) {
    put_tag(out, number, VARINT);
    put_varint(out, value);
}

/// The tag and length of a length-delimited field whose payload follows.
#[inline]
pub fn put_header(out: &mut Vec<u8>, number: u32, len: u64) {
    put_tag(out, number, DELIMITED);
    put_varint(out, len);
}

#[inline]
pub fn put_bytes_field(out: &mut Vec<u8>, number: u32, bytes: &[u8]) {
    put_header(out, number, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_it_writes() {
        for value in [0, 127, 128, 1 << 35, u64::MAX] {
            let mut bytes = Vec::new();
            put_varint_field(&mut bytes, 3, value);
            assert_eq!(bytes.len(), 1 + varint_len(value));
            let field = FieldReader::new(&bytes).next().unwrap().unwrap();
            assert_eq!((field.number, field.value), (3, Value::Varint(value)));
        }
    }

    #[test]
    fn a_short_field_is_truncation_at_its_file_offset() {
        let error = FieldReader::at(b"\x0a\x05ab", 100).next().unwrap().unwrap_err();
        assert_eq!(error.position(), Some(Position::Byte(102)));
    }

    #[test]
    fn a_group_is_one_field() {
        let fields: Vec<_> = FieldReader::new(b"\x0b\x13\x08\x01\x14\x0c\x10\x02")
            .map(|f| f.unwrap().raw.len())
            .collect();
        assert_eq!(fields, [6, 2]);
    }
}
