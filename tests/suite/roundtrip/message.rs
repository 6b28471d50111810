//! A protobuf message as a tree, which can be encoded in the standard way or in odd ones.

use fastrand::Rng;
use graphfrost_proto::wire;

#[derive(Clone, Default)]
pub struct Message(Vec<(u32, OwnedValue)>);

#[derive(Clone)]
enum OwnedValue {
    Varint(u64),
    Fixed32(u32),
    Bytes(Vec<u8>),
    /// A field that is set once, and so may be written in parts.
    Single(Message),
    Element(Message),
    /// An entry of a map, which an earlier one with its key does not affect.
    Entry(Message),
    /// Whole fields that no schema has.
    Unknown(Vec<u8>),
}

impl Message {
    fn with(mut self, number: u32, value: OwnedValue) -> Self {
        self.0.push((number, value));
        self
    }

    pub fn varint(self, number: u32, value: u64) -> Self {
        self.with(number, OwnedValue::Varint(value))
    }

    pub fn fixed32(self, number: u32, bits: u32) -> Self {
        self.with(number, OwnedValue::Fixed32(bits))
    }

    pub fn bytes(self, number: u32, bytes: impl AsRef<[u8]>) -> Self {
        self.with(number, OwnedValue::Bytes(bytes.as_ref().to_vec()))
    }

    pub fn strings(self, number: u32, strings: &[String]) -> Self {
        strings.iter().fold(self, |message, string| message.bytes(number, string))
    }

    pub fn single(self, number: u32, inner: Self) -> Self {
        self.with(number, OwnedValue::Single(inner))
    }

    pub fn elements(self, number: u32, inner: impl IntoIterator<Item = Self>) -> Self {
        inner
            .into_iter()
            .fold(self, |message, inner| message.with(number, OwnedValue::Element(inner)))
    }

    /// A map, in any order.
    pub fn entries(self, number: u32, mut entries: Vec<Self>, rng: &mut Rng) -> Self {
        rng.shuffle(&mut entries);
        entries
            .into_iter()
            .fold(self, |message, entry| message.with(number, OwnedValue::Entry(entry)))
    }

    /// Adds unknown fields of every wire type to some messages, at every depth.
    pub fn add_unknown_fields(&mut self, rng: &mut Rng) {
        self.add_unknown_fields_within(rng);
        let unknown: [&[u8]; 5] = [
            b"\xa0\x06\x07",
            b"\xa9\x0612345678",
            b"\xb2\x06\x02\xff\x00",
            b"\xbb\x06\x08\x01\xbc\x06",
            b"\xc5\x061234",
        ];
        while rng.u8(..4) == 0 {
            self.0.push((0, OwnedValue::Unknown(rng.choice(unknown).unwrap().to_vec())));
        }
    }

    fn add_unknown_fields_within(&mut self, rng: &mut Rng) {
        for (_, value) in &mut self.0 {
            match value {
                OwnedValue::Single(inner) | OwnedValue::Element(inner) => {
                    inner.add_unknown_fields(rng)
                }
                OwnedValue::Entry(entry) => entry.add_unknown_fields_within(rng),
                _ => {}
            }
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        self.encode_with(&mut None)
    }

    /// With padded varints, fields in descending order, split messages and overridden map entries.
    pub fn encode_oddly(&self, rng: &mut Rng) -> Vec<u8> {
        self.encode_with(&mut Some(rng.fork()))
    }

    fn encode_with(&self, odd: &mut Option<Rng>) -> Vec<u8> {
        let mut fields: Vec<_> = self.0.iter().collect();
        if by_chance(odd) {
            fields.sort_by_key(|(number, _)| std::cmp::Reverse(*number));
        }
        let mut out = Vec::new();
        for &(number, ref value) in fields {
            match value {
                OwnedValue::Varint(value) => {
                    wire::put_tag(&mut out, number, wire::VARINT);
                    put_varint(&mut out, *value, odd);
                }
                OwnedValue::Fixed32(bits) => {
                    wire::put_tag(&mut out, number, wire::FIXED32);
                    out.extend(bits.to_le_bytes());
                }
                OwnedValue::Bytes(bytes) => put_bytes(&mut out, number, bytes, odd),
                OwnedValue::Unknown(fields) => out.extend(fields),
                OwnedValue::Single(inner)
                | OwnedValue::Element(inner)
                | OwnedValue::Entry(inner) => {
                    let (head, tail) = inner.0.split_at(inner.0.len() / 2);
                    let parts = match value {
                        OwnedValue::Single(_) if by_chance(odd) => vec![head, tail],
                        OwnedValue::Entry(_) if by_chance(odd) => vec![head, &inner.0],
                        _ => vec![&inner.0[..]],
                    };
                    for part in parts {
                        put_bytes(&mut out, number, &Self(part.to_vec()).encode_with(odd), odd);
                    }
                }
            }
        }
        out
    }
}

fn by_chance(odd: &mut Option<Rng>) -> bool {
    odd.as_mut().is_some_and(|rng| rng.u8(..5) == 0)
}

fn put_varint(out: &mut Vec<u8>, value: u64, odd: &mut Option<Rng>) {
    wire::put_varint(out, value);
    if value < 1 << 28 && by_chance(odd) {
        *out.last_mut().unwrap() |= 0x80;
        out.push(0);
    }
}

fn put_bytes(out: &mut Vec<u8>, number: u32, bytes: &[u8], odd: &mut Option<Rng>) {
    wire::put_tag(out, number, wire::DELIMITED);
    put_varint(out, bytes.len() as u64, odd);
    out.extend(bytes);
}
