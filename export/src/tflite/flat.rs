//! A flatbuffer from a tree of tables. Weights are left out of it, and follow it in a rope.
//!
//! Each weight stands after its length, as a vector would, and the field that refers to it is patched
//! to reach it. An offset cannot reach past 2 GiB, so in a larger file a buffer holds its place and
//! its size instead.

use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset, field_index_to_field_offset};
use graphfrost_base::{Result, err};
use graphfrost_ir::Tensor;

use super::schema::{BUFFER, TableType};
use crate::Rope;

/// Kernels load weights in vectors of this size, and may read one past the last.
const ALIGNMENT: u64 = 16;
const MOST_BYTES: u64 = (1 << 31) - 1;

pub struct Table {
    ty: &'static TableType,
    fields: Vec<(&'static str, Field)>,
}

pub enum Field {
    Byte(i8),
    Int(i32),
    Float(f32),
    Text(String),
    Ints(Vec<i32>),
    Longs(Vec<i64>),
    Floats(Vec<f32>),
    Table(Table),
    Tables(Vec<Table>),
    /// The contents of a buffer.
    Weight(Tensor),
}

impl Table {
    pub fn new(ty: &'static TableType, fields: impl Into<Vec<(&'static str, Field)>>) -> Self {
        Self { ty, fields: fields.into() }
    }
}

impl Field {
    pub fn flag(flag: bool) -> Self {
        Self::Byte(flag.into())
    }
}

/// Whether a file with these weights is too large for offsets.
pub fn is_large<'a>(weights: impl Iterator<Item = &'a Tensor>) -> bool {
    /// Left for the flatbuffer itself.
    const ROOM: u64 = 1 << 27;
    weights.map(|tensor| tensor.byte_len() + 2 * ALIGNMENT).sum::<u64>() + ROOM > MOST_BYTES
}

pub fn encode(root: &Table, identifier: &str, is_large: bool) -> Result<Rope> {
    let mut encoder = Encoder { builder: FlatBufferBuilder::new(), is_large, weights: Vec::new() };
    let root = encoder.table(root);
    encoder.builder.finish(root, Some(identifier));
    let mut rope = Rope::from(encoder.builder.finished_data().to_vec());
    let end = rope.bytes().len();
    for (distance, tensor) in encoder.weights {
        let length = u32::try_from(tensor.byte_len()).unwrap_or(0).to_le_bytes();
        let start = (rope.len() + length.len() as u64).next_multiple_of(ALIGNMENT);
        let (field, padding) = (end - distance, start - rope.len() - length.len() as u64);
        rope.bytes().extend(std::iter::repeat_n(0, padding as usize).chain(length));
        rope.elements(&tensor, None);
        if is_large {
            rope.bytes()[field..][..8].copy_from_slice(&start.to_le_bytes());
        } else {
            let offset = (start - (field + length.len()) as u64) as u32;
            rope.bytes()[field..][..4].copy_from_slice(&offset.to_le_bytes());
        }
    }
    rope.bytes().extend([0; ALIGNMENT as usize]);
    if !is_large && rope.len() > MOST_BYTES {
        return Err(err!(Limit, "the graph is too large for a flatbuffer"));
    }
    Ok(rope)
}

struct Encoder {
    builder: FlatBufferBuilder<'static>,
    is_large: bool,
    /// Each with the distance from the flatbuffer's end to the field that is to refer to it.
    weights: Vec<(usize, Tensor)>,
}

impl Encoder {
    fn table(&mut self, table: &Table) -> WIPOffset<UnionWIPOffset> {
        let children = Vec::from_iter(table.fields.iter().map(|(_, field)| self.child(field)));
        let start = self.builder.start_table();
        for ((name, field), child) in table.fields.iter().zip(children) {
            let slot = field_index_to_field_offset(table.ty.slot(name));
            match (field, child) {
                (_, Some(child)) => self.builder.push_slot_always(slot, child),
                (&Field::Byte(byte), _) => self.builder.push_slot_always(slot, byte),
                (&Field::Int(int), _) => self.builder.push_slot_always(slot, int),
                (&Field::Float(float), _) => self.builder.push_slot_always(slot, float),
                (Field::Weight(tensor), _) => self.weight(slot, tensor),
                _ => unreachable!("any other field is a child"),
            }
        }
        self.builder.end_table(start).as_union_value()
    }

    /// What must be written before the table that refers to it.
    fn child(&mut self, field: &Field) -> Option<WIPOffset<UnionWIPOffset>> {
        Some(match field {
            Field::Byte(_) | Field::Int(_) | Field::Float(_) | Field::Weight(_) => return None,
            Field::Text(text) => self.builder.create_string(text).as_union_value(),
            Field::Ints(ints) => self.builder.create_vector(ints).as_union_value(),
            Field::Longs(longs) => self.builder.create_vector(longs).as_union_value(),
            Field::Floats(floats) => self.builder.create_vector(floats).as_union_value(),
            Field::Table(table) => self.table(table),
            Field::Tables(tables) => {
                let tables = Vec::from_iter(tables.iter().map(|table| self.table(table)));
                self.builder.create_vector(&tables).as_union_value()
            }
        })
    }

    fn weight(&mut self, slot: u16, tensor: &Tensor) {
        if self.is_large {
            let [size, offset] =
                ["size", "offset"].map(|it| field_index_to_field_offset(BUFFER.slot(it)));
            self.builder.push_slot_always(size, tensor.byte_len());
            self.builder.push_slot_always(offset, 0u64);
        } else {
            self.builder.push_slot_always(slot, 0u32);
        }
        self.weights.push((self.builder.unfinished_data().len(), tensor.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number<const N: usize>(file: &[u8], at: usize) -> usize {
        file[at..][..N].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
    }

    /// Where a field of the root table lies.
    fn field(file: &[u8], name: &str) -> usize {
        let table = number::<4>(file, 0);
        let slots = table - number::<4>(file, table);
        table
            + number::<2>(file, slots + usize::from(field_index_to_field_offset(BUFFER.slot(name))))
    }

    fn file(is_large: bool) -> Vec<u8> {
        let buffer = Table::new(BUFFER, [("data", Field::Weight(Tensor::vector(&[7u8, 8, 9])))]);
        encode(&buffer, "TFL3", is_large).unwrap().to_vec().unwrap()
    }

    #[test]
    fn a_weight_is_an_aligned_vector_after_the_flatbuffer() {
        let file = file(false);
        let vector = field(&file, "data") + number::<4>(&file, field(&file, "data"));
        assert_eq!((number::<4>(&file, vector), (vector + 4) % 16), (3, 0));
        assert_eq!(file[vector + 4..][..3], [7, 8, 9]);
    }

    #[test]
    fn in_a_large_file_a_buffer_has_the_place_and_the_size_of_its_weight() {
        let file = file(true);
        let [offset, size] = ["offset", "size"].map(|name| number::<8>(&file, field(&file, name)));
        assert_eq!((&file[offset..][..size], offset % 16), (&[7, 8, 9][..], 0));
    }
}
