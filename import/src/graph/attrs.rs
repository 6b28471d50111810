//! Attribute maps, with their keys and values interned.

use std::borrow::Cow;

use graphfrost_base::{HashSet, IndexMap, Result, err, quoted};
use graphfrost_ir::attr::field;
use graphfrost_ir::{Attr, Attrs, Name, key};
use graphfrost_proto::spine::entry;
use graphfrost_proto::text::{self, Root};
use graphfrost_proto::wire::{self, Field, FieldReader, Value};

use super::memo::Memo;

#[derive(Default)]
pub(super) struct Interner {
    names: HashSet<Name>,
    /// Attributes seen before, by their encoded map entry.
    known: Memo<(Name, Attr)>,
    entries: Vec<(Name, Attr)>,
    /// The first key that held a ref type, and its owner.
    pub ref_type: Option<(Name, Name)>,
    internal_key: Option<Name>,
}

/// The two halves of a map entry. Either may be absent.
pub(super) struct MapEntry<'a> {
    key: Option<Field<'a>>,
    values: smallvec::SmallVec<[Field<'a>; 1]>,
}

impl<'a> MapEntry<'a> {
    pub fn read(field: &Field<'a>) -> Result<Self> {
        let mut entry = Self { key: None, values: smallvec::SmallVec::new() };
        for half in field.message() {
            let half = half?;
            match half.number {
                entry::KEY => entry.key = Some(half),
                entry::VALUE => entry.values.push(half),
                _ => {}
            }
        }
        Ok(entry)
    }

    pub fn key(&self) -> Result<&'a str> {
        self.key.map_or(Ok(""), |key| key.str())
    }

    pub fn numeric_key(&self) -> u64 {
        varint(self.key.as_ref())
    }

    pub fn string(&self) -> Result<&'a str> {
        self.values.last().map_or(Ok(""), Field::str)
    }

    pub fn number(&self) -> u64 {
        varint(self.values.last())
    }

    /// The value as a message, whose parts merge.
    pub fn message(&self) -> Cow<'a, [u8]> {
        match self.values.as_slice() {
            [only] => only.bytes().into(),
            parts => parts.iter().flat_map(Field::bytes).copied().collect(),
        }
    }
}

fn varint(field: Option<&Field<'_>>) -> u64 {
    if let Some(Field { value: Value::Varint(value), .. }) = field { *value } else { 0 }
}

impl Interner {
    pub fn name(&mut self, name: &str) -> Name {
        if name.len() <= Name::INLINE_LIMIT {
            return name.into();
        }
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name = Name::from(name);
            self.names.insert(name.clone());
            name
        })
    }

    /// The attributes in `entries`, which are the fields of one map. Of two with one key, the later
    /// counts.
    pub fn attrs(&mut self, owner: &Name, entries: FieldReader<'_>) -> Result<Attrs> {
        const COMPARED_IN_PAIRS: usize = 16;
        self.entries.clear();
        for field in entries {
            let field = field?;
            let entry = self.known.get(field.raw).map_or_else(|| self.entry(owner, &field), Ok)?;
            self.entries.push(entry);
        }
        let is_repeat = |(index, (key, _)): (usize, &(Name, Attr))| {
            self.entries[..index].iter().any(|(earlier, _)| earlier == key)
        };
        if self.entries.len() > COMPARED_IN_PAIRS || self.entries.iter().enumerate().any(is_repeat)
        {
            return Ok(IndexMap::from_iter(self.entries.drain(..)).into_iter().collect());
        }
        Ok(self.entries.drain(..).collect())
    }

    fn entry(&mut self, owner: &Name, field: &Field<'_>) -> Result<(Name, Attr)> {
        let entry = MapEntry::read(field)?;
        let (key, encoded) = (self.key(entry.key()?)?, entry.message());
        let offset = entry.values.first().map_or(0, |value| value.message().offset());
        text::check(FieldReader::at(&encoded, offset), Root::AttrValue).map_err(|error| {
            error.note(format!("in attribute {} of {}", quoted(&key), quoted(owner)))
        })?;
        let mut value = Attr::Encoded((*with_one_member(&encoded)).into());
        if let Some(stripped) = value.without_ref_types() {
            self.ref_type.get_or_insert_with(|| (key.clone(), owner.clone()));
            value = stripped;
        }
        let decoded = (key, value);
        self.known.insert(field.raw, &decoded);
        Ok(decoded)
    }

    /// Takes over what another, which read later nodes, has to warn of.
    pub fn absorb(&mut self, later: &mut Self) {
        self.ref_type = self.ref_type.take().or(later.ref_type.take());
        self.internal_key = self.internal_key.take().or(later.internal_key.take());
    }

    pub fn warnings(self) -> impl Iterator<Item = String> {
        let ref_type = self.ref_type.map(|(key, owner)| {
            let (key, owner) = (quoted(&key), quoted(&owner));
            format!("ref types in attributes, which TensorFlow refuses, became their base types: first in {key} of {owner}")
        });
        let internal = (self.internal_key).map(|key| {
            format!(
                "attributes that only MLIR uses, such as {}, are not written back",
                quoted(&key)
            )
        });
        ref_type.into_iter().chain(internal)
    }

    fn key(&mut self, key: &str) -> Result<Name> {
        if key.starts_with('$') {
            return Err(err!(Invalid, "{} is no valid name for an attribute", quoted(key)));
        }
        if key::is_internal(key) {
            self.internal_key.get_or_insert_with(|| key.into());
        }
        Ok(self.name(key))
    }
}

/// The same `AttrValue` with the parts of its member joined, since [`Attr`] reads only the last.
fn with_one_member(encoded: &[u8]) -> Cow<'_, [u8]> {
    let fields = || FieldReader::new(encoded).map_while(Result::ok);
    let is_member = |field: &Field<'_>| field.number <= field::FUNC;
    if fields().filter(is_member).nth(1).is_none() {
        return encoded.into();
    }
    let members: Vec<_> = fields().filter(is_member).collect();
    let number = members[members.len() - 1].number;
    if ![field::LIST, field::SHAPE, field::TENSOR, field::FUNC].contains(&number) {
        return encoded.into();
    }
    let parts = members.rsplit(|member| member.number != number).next().unwrap_or_default();
    let mut joined = Vec::new();
    wire::put_bytes_field(
        &mut joined,
        number,
        &parts.iter().map(Field::bytes).collect::<Vec<_>>().concat(),
    );
    joined.extend(fields().filter(|field| !is_member(field)).flat_map(|field| field.raw));
    joined.into()
}
