//! The schema as static data: what the text format needs to know of each message.

use crate::wire::{self, Field, Value};

/// Made by `proto/codegen`.
pub mod schema {
    use super::{Cardinality, EnumType, FieldKind, FieldType, MessageType};

    const fn field(
        name: &'static str,
        number: u32,
        kind: FieldKind,
        label: Cardinality,
    ) -> FieldType {
        FieldType { name, number, kind, label }
    }

    include!("../generated/descriptors.rs");
}

pub struct MessageType {
    /// The message's name, with its package.
    pub name: &'static str,
    pub is_map_entry: bool,
    /// The names of fields that TensorFlow has removed, and skips in text.
    pub retired: &'static [&'static str],
    /// The message's fields by ascending number. There are at most 64.
    pub fields: &'static [FieldType],
}

pub struct FieldType {
    pub name: &'static str,
    pub number: u32,
    pub kind: FieldKind,
    pub label: Cardinality,
}

pub struct EnumType {
    pub name: &'static str,
    pub values: &'static [(&'static str, i32)],
}

#[derive(Clone, Copy)]
pub enum FieldKind {
    Bool,
    Int32,
    Int64,
    Sint64,
    Uint32,
    Uint64,
    Fixed32,
    Fixed64,
    Float,
    Double,
    String,
    Bytes,
    Enum(&'static EnumType),
    Message(&'static MessageType),
}

/// How often a field occurs, and how it is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cardinality {
    /// At most once, and left out when zero or empty.
    Implicit,
    /// At most once, and written even when zero or empty.
    Explicit,
    /// Like `Explicit`, and it displaces the other members of the oneof with this index.
    Oneof(u8),
    Repeated,
    /// Repeated, with all its values in one length-delimited field.
    Packed,
}

impl MessageType {
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        schema::MESSAGES.iter().copied().find(|message| message.name.as_bytes() == name)
    }

    pub fn index_of_name(&self, name: &[u8]) -> Option<usize> {
        self.fields.iter().position(|field| field.name.as_bytes() == name)
    }

    /// `None` for an unknown field. To protobuf, a known number with another wire type is one too.
    pub fn index_of(&self, stored: &Field<'_>) -> Option<usize> {
        let index = self.fields.iter().position(|field| field.number == stored.number)?;
        let field = &self.fields[index];
        let fits = match stored.value {
            Value::Varint(_) => field.kind.wire_type() == wire::VARINT,
            Value::Fixed32(_) => field.kind.wire_type() == wire::FIXED32,
            Value::Fixed64(_) => field.kind.wire_type() == wire::FIXED64,
            Value::Bytes(_) => field.kind.wire_type() == wire::DELIMITED || field.is_repeated(),
            Value::Group => false,
        };
        fits.then_some(index)
    }
}

impl FieldType {
    pub fn is_repeated(&self) -> bool {
        matches!(self.label, Cardinality::Repeated | Cardinality::Packed)
    }
}

impl FieldKind {
    pub fn wire_type(self) -> u8 {
        match self {
            Self::Fixed32 | Self::Float => wire::FIXED32,
            Self::Fixed64 | Self::Double => wire::FIXED64,
            Self::String | Self::Bytes | Self::Message(_) => wire::DELIMITED,
            _ => wire::VARINT,
        }
    }
}

/// A type's name as messages give it.
pub fn short_name(name: &'static str) -> &'static str {
    name.strip_prefix("tensorflow.").unwrap_or(name)
}
