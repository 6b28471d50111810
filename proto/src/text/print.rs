//! Wire format to text, in the layout that TensorFlow writes.
//!
//! The text is ASCII. An `Any` is left as its URL and bytes, which every reader takes and which
//! loses nothing.

use std::io::Write;

use graphfrost_base::{Position, Result, err, limits};

use super::descriptor::{FieldKind, FieldType, MessageType};
use super::merge::{self, Seen};
use super::parse::nested_too_deeply;
use super::{Root, number};
use crate::wire::{self, Field, FieldReader, Value};

/// How much text gathers before it is written.
const BUFFER_BYTES: usize = 64 << 10;

/// What the message held that text cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    /// Fields that the schema lacks, which were left out.
    pub unknown_fields: usize,
    /// NaNs that kept their sign but not their payload bits.
    pub nan_payloads: usize,
}

/// Writes the message in `wire` as text. `out` needs no buffer of its own.
pub fn print(wire: &[u8], root: Root, out: &mut impl Write) -> Result<Printed> {
    let mut printer =
        MessagePrinter { out, text: Vec::new(), depth: 0, printed: Printed::default() };
    printer.fields(&[FieldReader::new(wire)], root.descriptor())?;
    printer.flush()?;
    Ok(printer.printed)
}

struct MessagePrinter<'a> {
    out: &'a mut dyn Write,
    text: Vec<u8>,
    depth: usize,
    printed: Printed,
}

impl MessagePrinter<'_> {
    /// Prints the fields of a message that is stored in one or more `parts`.
    fn fields(&mut self, parts: &[FieldReader<'_>], message: &MessageType) -> Result<()> {
        if has_overrides(parts, message)? {
            return self.merged_fields(parts, message);
        }
        for stored in parts.iter().cloned().flatten() {
            let stored = stored?;
            match message.index_of(&stored) {
                Some(index) => self.field(&message.fields[index], &stored)?,
                None => self.printed.unknown_fields += 1,
            }
        }
        Ok(())
    }

    /// TensorFlow's C++ parser refuses a text that sets a field twice.
    #[cold]
    fn merged_fields(&mut self, parts: &[FieldReader<'_>], message: &MessageType) -> Result<()> {
        let merged = merge::merge(parts, message)?;
        self.printed.unknown_fields += merged.unknown_fields;
        for (field, kept) in message.fields.iter().zip(merged.fields) {
            match field.kind {
                FieldKind::Message(inner) if !field.is_repeated() && kept.len() > 1 => {
                    self.message(field, &Vec::from_iter(kept.iter().map(Field::message)), inner)?;
                }
                _ => kept.iter().try_for_each(|stored| self.field(field, stored))?,
            }
        }
        Ok(())
    }

    fn field(&mut self, field: &FieldType, stored: &Field<'_>) -> Result<()> {
        match (field.kind, stored.value) {
            (FieldKind::Message(inner), _) => self.message(field, &[stored.message()], inner),
            (FieldKind::String, _) => self.string(field, stored.str()?.as_bytes()),
            (FieldKind::Bytes, _) => self.string(field, stored.bytes()),
            (_, Value::Varint(bits) | Value::Fixed64(bits)) => self.number(field, bits),
            (_, Value::Fixed32(bits)) => self.number(field, bits.into()),
            (_, Value::Bytes(_) | Value::Group) => self.packed(field, stored.message()),
        }
    }

    fn message(
        &mut self,
        field: &FieldType,
        parts: &[FieldReader<'_>],
        message: &MessageType,
    ) -> Result<()> {
        if self.depth == limits::NESTING {
            return Err(nested_too_deeply().at(Position::Byte(parts[0].offset())));
        }
        self.start_line(field.name, " {\n")?;
        self.depth += 1;
        self.fields(parts, message)?;
        self.depth -= 1;
        self.start_line("}", "\n")
    }

    fn packed(&mut self, field: &FieldType, mut values: FieldReader<'_>) -> Result<()> {
        while !values.is_empty() {
            let bits = match field.kind.wire_type() {
                wire::FIXED32 => u32::from_le_bytes(values.fixed()?).into(),
                wire::FIXED64 => u64::from_le_bytes(values.fixed()?),
                _ => values.varint()?,
            };
            self.number(field, bits)?;
        }
        Ok(())
    }

    fn number(&mut self, field: &FieldType, bits: u64) -> Result<()> {
        self.start_line(field.name, ": ")?;
        self.printed.nan_payloads += usize::from(number::has_nan_payload(field.kind, bits));
        number::print(field.kind, bits, &mut self.text);
        self.text.push(b'\n');
        Ok(())
    }

    fn string(&mut self, field: &FieldType, bytes: &[u8]) -> Result<()> {
        self.start_line(field.name, ": \"")?;
        for chunk in bytes.chunks(BUFFER_BYTES) {
            escape(chunk, &mut self.text);
            self.flush_if_full()?;
        }
        self.text.extend_from_slice(b"\"\n");
        Ok(())
    }

    fn start_line(&mut self, name: &str, then: &str) -> Result<()> {
        self.flush_if_full()?;
        self.text.resize(self.text.len() + 2 * self.depth, b' ');
        self.text.extend_from_slice(name.as_bytes());
        self.text.extend_from_slice(then.as_bytes());
        Ok(())
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.text.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        self.out.write_all(&self.text).map_err(|cause| err!(Io, "cannot write it: {cause}"))?;
        self.text.clear();
        Ok(())
    }
}

fn has_overrides(parts: &[FieldReader<'_>], message: &MessageType) -> Result<bool> {
    let mut seen = Seen::default();
    for stored in parts.iter().cloned().flatten() {
        let index = message.index_of(&stored?);
        if index.is_some_and(|index| seen.overrides(index, &message.fields[index])) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// How each byte is spelt in a string, padded to four bytes, and the length without the padding.
static SPELLINGS: [([u8; 4], u8); 256] = {
    let mut table = [([0; 4], 0); 256];
    let mut index = 0;
    while index < table.len() {
        table[index] = match index as u8 {
            b'\n' => (*b"\\n  ", 2),
            b'\r' => (*b"\\r  ", 2),
            b'\t' => (*b"\\t  ", 2),
            byte @ (b'"' | b'\'' | b'\\') => ([b'\\', byte, 0, 0], 2),
            byte @ b' '..=b'~' => ([byte, 0, 0, 0], 1),
            byte => ([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)], 4),
        };
        index += 1;
    }
    table
};

/// Weights are random bytes, on which a branch for each would be mispredicted half of the time.
fn escape(bytes: &[u8], out: &mut Vec<u8>) {
    let mut end = out.len();
    out.resize(end + 4 * bytes.len(), 0);
    for &byte in bytes {
        let (spelling, len) = SPELLINGS[usize::from(byte)];
        out[end..end + 4].copy_from_slice(&spelling);
        end += usize::from(len);
    }
    out.truncate(end);
}
