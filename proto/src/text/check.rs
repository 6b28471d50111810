//! Checking that a protobuf reader would take an encoded message, without building it.

use graphfrost_base::{Position, Result, limits};

use super::Root;
use super::descriptor::{FieldKind, MessageType};
use super::parse::nested_too_deeply;
use crate::wire::{self, Field, FieldReader, Value};

/// Checks `fields`, which are some or all of those of a `root` message, to any depth.
pub fn check(fields: FieldReader<'_>, root: Root) -> Result<()> {
    check_fields(fields, root.descriptor(), 0)
}

fn check_fields(fields: FieldReader<'_>, message: &MessageType, depth: usize) -> Result<()> {
    if depth > limits::NESTING {
        return Err(nested_too_deeply().at(Position::Byte(fields.offset())));
    }
    for stored in fields {
        let stored = stored?;
        let (Value::Bytes(_), Some(index)) = (stored.value, message.index_of(&stored)) else {
            continue;
        };
        match message.fields[index].kind {
            FieldKind::Message(inner) => check_fields(stored.message(), inner, depth + 1)?,
            FieldKind::String => _ = stored.str()?,
            FieldKind::Bytes => {}
            packed => check_packed(&stored, packed)?,
        }
    }
    Ok(())
}

fn check_packed(stored: &Field<'_>, kind: FieldKind) -> Result<()> {
    let bytes = stored.bytes();
    let is_whole = match kind.wire_type() {
        wire::FIXED32 => bytes.len().is_multiple_of(4),
        wire::FIXED64 => bytes.len().is_multiple_of(8),
        _ => {
            let mut values = stored.message();
            while !values.is_empty() {
                values.varint()?;
            }
            true
        }
    };
    if is_whole { Ok(()) } else { Err(wire::truncated(stored.offset)) }
}
