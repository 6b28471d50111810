//! Protobuf's rules for a field that is set more than once.
//!
//! The last scalar wins, the parts of a message merge, and a member of a oneof displaces the others.
//! Few messages need any of this, so both directions first check with a [`Seen`].

use graphfrost_base::Result;

use super::descriptor::{Cardinality, FieldKind, FieldType, MessageType};
use crate::wire::{self, Field, FieldReader, Value};

/// The fields that one message has set so far.
#[derive(Default)]
pub struct Seen {
    fields: u64,
    oneofs: u64,
}

impl Seen {
    /// Records the field at `index`, and returns whether it overrides an earlier one.
    #[inline]
    pub fn overrides(&mut self, index: usize, field: &FieldType) -> bool {
        let again = match field.label {
            Cardinality::Repeated | Cardinality::Packed => false,
            Cardinality::Implicit | Cardinality::Explicit => self.contains(index),
            Cardinality::Oneof(oneof) => {
                let before = self.oneofs;
                self.oneofs |= 1 << oneof;
                before == self.oneofs
            }
        };
        self.fields |= 1 << index;
        again
    }

    pub fn contains(&self, index: usize) -> bool {
        self.fields & 1 << index != 0
    }
}

/// A message with every override applied.
pub struct MergedMessage<'a> {
    /// For each field of the type, the occurrences that count.
    pub fields: Vec<Vec<Field<'a>>>,
    pub unknown_fields: usize,
}

/// Merges the `parts` of one message, to the depth of its own fields.
pub fn merge<'a>(parts: &[FieldReader<'a>], message: &MessageType) -> Result<MergedMessage<'a>> {
    let mut merged =
        MergedMessage { fields: vec![Vec::new(); message.fields.len()], unknown_fields: 0 };
    for stored in parts.iter().cloned().flatten() {
        let stored = stored?;
        let Some(index) = message.index_of(&stored) else {
            merged.unknown_fields += 1;
            continue;
        };
        let field = &message.fields[index];
        if let Cardinality::Oneof(_) = field.label {
            for (other, kept) in message.fields.iter().zip(&mut merged.fields) {
                if other.label == field.label && other.number != field.number {
                    kept.clear();
                }
            }
        }
        if !field.is_repeated() && !matches!(field.kind, FieldKind::Message(_)) {
            merged.fields[index].clear();
        }
        merged.fields[index].push(stored);
    }
    Ok(merged)
}

/// Encodes a message from the parser as a standard writer would: each field once, by number.
/// The elements of repeated fields are already in that form.
///
/// The parser has bounded the nesting, and written no unknown or unpacked field.
pub fn encode(parts: &[FieldReader<'_>], message: &MessageType) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for (field, kept) in message.fields.iter().zip(merge(parts, message)?.fields) {
        match (field.label, field.kind, kept.as_slice()) {
            (Cardinality::Implicit, _, [only]) if is_zero(only.value) => {}
            (Cardinality::Packed, _, [_, _, ..]) => {
                let runs: Vec<_> = kept.iter().map(Field::bytes).collect();
                wire::put_bytes_field(&mut out, field.number, &runs.concat());
            }
            (_, FieldKind::Message(inner), [_, ..]) if !field.is_repeated() => {
                let parts: Vec<_> = kept.iter().map(Field::message).collect();
                wire::put_bytes_field(&mut out, field.number, &encode(&parts, inner)?);
            }
            _ => {
                for stored in kept {
                    out.extend_from_slice(stored.raw);
                }
            }
        }
    }
    Ok(out)
}

fn is_zero(value: Value<'_>) -> bool {
    matches!(value, Value::Varint(0) | Value::Fixed32(0) | Value::Fixed64(0) | Value::Bytes([]))
}
