//! The transcoder against prost's encoding, and against itself on generated messages.

use graphfrost_base::{ErrorKind, limits};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::descriptor::{Cardinality, FieldKind};
use super::*;
use crate::{Message, tf, wire};

fn encoded(source: &str, root: Root) -> Vec<u8> {
    parse(source.as_bytes(), root).unwrap()
}

fn tensor(source: &str) -> tf::TensorProto {
    tf::TensorProto::decode(&*encoded(source, Root::TensorProto)).unwrap()
}

fn printed(wire: &[u8], root: Root) -> (String, Printed) {
    let mut text = Vec::new();
    let losses = print(wire, root, &mut text).unwrap();
    (String::from_utf8(text).unwrap(), losses)
}

fn failure(source: &str, root: Root) -> String {
    parse(source.as_bytes(), root).unwrap_err().to_string()
}

#[test]
fn every_spelling_of_a_graph_gives_prosts_bytes() {
    let node = |name: &str, input: &[&str]| tf::NodeDef {
        name: name.into(),
        input: input.iter().map(|&input| input.into()).collect(),
        ..Default::default()
    };
    let versions = Some(tf::VersionDef { producer: 7, min_consumer: 0, bad_consumers: vec![1, 2] });
    let nodes = vec![node("ab", &[]), node("c", &["ab", ""])];
    let expected = tf::GraphDef { node: nodes, versions, ..Default::default() }.encode_to_vec();
    for source in [
        r#"node { name: "ab" } node { name: "c" input: "ab" input: "" }
           versions { producer: 7 bad_consumers: 1 bad_consumers: 2 }"#,
        "node:[<name:'a' # note\n \"b\" input:[]>,{input:['ab',''];name:'c',device:''}],\r\n\
         \tversions:\u{a0}<producer:+7 min_consumer:0 bad_consumers:[1,2]>;# end",
        "versions { bad_consumers: 1 producer: 7 bad_consumers: [2] } node []
         node { name: 'ab' } version: 0 node { input: 'ab' name: 'c' input: '' }",
        "versions { min_consumer: 3 bad_consumers: 1 } node { name: 'x' name: 'ab' }
         versions { producer: 7 min_consumer: 0 bad_consumers: 2 } node { name: 'c' input: ['ab', ''] }",
    ] {
        assert_eq!(encoded(source, Root::GraphDef), expected, "{source}");
    }
}

#[test]
fn reads_every_escape() {
    let strings = tensor(
        r#"string_val: ["\a\b\f\n\r\t\v\\\?\'\"", "\0\18\1011\777", "\x4\x414\X41", '\q"',
                        "\u00e9\U0001F9CA\ud83e\uddca", "\ud83e\u0041"]"#,
    );
    let expected: [&[u8]; 6] = [
        b"\x07\x08\x0c\n\r\t\x0b\\?'\"",
        b"\0\x018A1\xff",
        b"\x04A4A",
        b"\\q\"",
        "é🧊🧊".as_bytes(),
        b"\xed\xa0\xbeA",
    ];
    assert_eq!(strings.string_val, expected);
    assert_eq!(parse(b"s: '\xff\x01'", Root::AttrValue).unwrap(), b"\x12\x02\xff\x01");
}

#[test]
fn reads_every_kind_of_number() {
    let numbers = tensor(
        "dtype: 77 int_val: [0x1F, 017, 0b11, 1_000, - 2147483648, -0]
         uint64_val: 18446744073709551615 int64_val: -9223372036854775808
         bool_val: [t, True, true, 1, f, False, false, 0]
         float_val: [1f, .5, 2., 1e+2F, -0, -Infinity, inff, 1e39, 3.4028235e38, NaN, -nan]",
    );
    assert_eq!(numbers.dtype, 77);
    assert_eq!(numbers.int_val, [31, 15, 3, 1000, i32::MIN, 0]);
    assert_eq!((numbers.uint64_val[0], numbers.int64_val[0]), (u64::MAX, i64::MIN));
    assert_eq!(numbers.bool_val, [true, true, true, true, false, false, false, false]);
    let (inf, nan) = (f32::INFINITY, f32::from_bits(0x7fc0_0000));
    let floats = [1.0, 0.5, 2.0, 100.0, -0.0, -inf, inf, inf, f32::MAX, nan, -nan];
    let bits = Vec::from_iter(numbers.float_val.iter().map(|value| value.to_bits()));
    assert_eq!(bits, floats.map(f32::to_bits));
}

#[test]
fn refuses_what_is_not_a_value_of_the_field() {
    for source in [
        "int_val: 2147483648",
        "int_val: 1.0",
        "int_val: 08",
        "int_val: 0x",
        "int_val: [1,]",
        "int_val: [1 2]",
        "int_val 1",
        "uint32_val: -1",
        "uint64_val: 18446744073709551616",
        "bool_val: 2",
        "float_val: 010",
        "float_val: --1",
        "float_val: 0x10",
        "dtype: -DT_FLOAT",
        "dtype: [DT_FLOAT]",
        "string_val: abc",
        "string_val: 'a\nb'",
        r"string_val: '\xg'",
        r"string_val: '\u12'",
        r"string_val: '\U00110000'",
        r"resource_handle_val { name: '\377' }",
        "tensor_shape { >",
        "}",
    ] {
        let kind = parse(source.as_bytes(), Root::TensorProto).map_err(|error| error.kind());
        assert_eq!(kind, Err(ErrorKind::Damaged), "{source}");
    }
}

#[test]
fn zero_is_written_where_presence_counts() {
    assert_eq!(encoded("i: 0", Root::AttrValue), b"\x18\0");
    assert_eq!(encoded("attr {}", Root::NodeDef), b"\x2a\x04\x0a\0\x12\0");
    assert_eq!(encoded("last_preserved_timestamp: 0", Root::CheckpointState), b"");
    assert_eq!(encoded("last_preserved_timestamp: -0", Root::CheckpointState).len(), 9);
}

#[test]
fn the_last_member_of_a_oneof_wins() {
    let last = encoded("list { i: 2 }", Root::AttrValue);
    assert_eq!(encoded("list { i: 1 } b: true list { i: 2 }", Root::AttrValue), last);
}

#[test]
fn an_expanded_any_is_packed() {
    let meta = |any: &str| format!("meta_info_def {{ any_info {{ {any} }} }}");
    let url = "type.googleapis.com/tensorflow.AssetFileDef";
    assert_eq!(
        encoded(&meta(&format!("[{url}] {{ filename: 'v' }}")), Root::MetaGraphDef),
        encoded(&meta(&format!("type_url: '{url}' value: '\\022\\001v'")), Root::MetaGraphDef),
    );
    let unknown = failure(&meta("[a/b.C] {}"), Root::MetaGraphDef);
    assert!(unknown.starts_with("1:29: unknown message type \"a/b.C\""), "{unknown}");
}

#[test]
fn a_retired_field_is_skipped() {
    let meta = |object: &str| format!("object_graph_def {{ nodes {{ {object} asset {{}} }} }}");
    assert_eq!(
        encoded(&meta("attributes { name: '}' x: [1, -2] }"), Root::MetaGraphDef),
        encoded(&meta(""), Root::MetaGraphDef),
    );
}

#[test]
fn a_misspelt_name_gets_its_line_and_the_nearest() {
    assert_eq!(
        failure("node {\n  nmae: 'x'\n}\n", Root::GraphDef),
        "2:3: NodeDef has no field \"nmae\"\n  2 |   nmae: 'x'\n    |   ^\n\
         help: did you mean \"name\"?"
    );
    assert!(failure("type: DT_STRNG", Root::AttrValue).contains("did you mean \"DT_STRING\""));
}

#[test]
fn a_text_cut_anywhere_inside_a_message_is_called_truncated() {
    let source = r#"node { name: "a\001" attr { value { list { type: [DT_BOOL] f: -1e5 } } } }"#;
    for end in "node {".len()..source.len() {
        let message = failure(&source[..end], Root::GraphDef);
        assert!(message.starts_with("1:") && message.contains("truncated"), "{message}");
    }
}

#[test]
fn nesting_is_limited_in_both_directions() {
    let nested = |depth: usize| "args {".repeat(depth) + &"}".repeat(depth);
    let deepest = encoded(&nested(limits::NESTING), Root::FullTypeDef);
    assert_eq!(printed(&deepest, Root::FullTypeDef).0.lines().count(), 2 * limits::NESTING);
    assert!(failure(&nested(limits::NESTING + 1), Root::FullTypeDef).contains("nested too deeply"));

    let mut deeper = Vec::new();
    wire::put_bytes_field(&mut deeper, 2, &deepest);
    let error = print(&deeper, Root::FullTypeDef, &mut Vec::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn prints_in_tensorflows_layout() {
    let text = r#"list {
  s: "a\"\n\000\303\251"
  i: -1
  f: -0.0
  f: 1e-7
  f: -inf
  f: -nan
  b: true
  type: DT_HALF
  type: 99
  shape {
  }
}
"#;
    let wire = encoded(text, Root::AttrValue);
    assert_eq!(printed(&wire, Root::AttrValue), (text.to_owned(), Printed::default()));
}

#[test]
fn the_float_whose_shortest_spelling_rounds_twice_comes_back() {
    let wire = [[0x25].as_slice(), &7.038531e-26_f32.to_le_bytes()].concat();
    assert_ne!(encoded("f: 7.038531e-26", Root::AttrValue), wire);
    assert_eq!(encoded(&printed(&wire, Root::AttrValue).0, Root::AttrValue), wire);
}

#[test]
fn printing_counts_what_text_cannot_hold() {
    // Field 100, the name with a wrong wire type, and an attribute whose value is a signalling NaN.
    let wire = b"\xa0\x06\x01\x08\x01\x2a\x07\x12\x05\x25\x01\0\x80\x7f";
    let (text, losses) = printed(wire, Root::NodeDef);
    assert_eq!(text, "attr {\n  value {\n    f: nan\n  }\n}\n");
    assert_eq!(losses, Printed { unknown_fields: 2, nan_payloads: 1 });
}

#[test]
fn printing_merges_a_field_that_is_stored_twice() {
    let parts = ["version: 1 versions { producer: 1 }", "version: 2 versions { min_consumer: 3 }"];
    let wire = parts.map(|part| encoded(part, Root::GraphDef)).concat();
    let expected = "version: 2\nversions {\n  producer: 1\n  min_consumer: 3\n}\n";
    assert_eq!(printed(&wire, Root::GraphDef).0, expected);
}

/// A message as a standard writer would encode it, with fields and values drawn from `rng`.
fn generate(message: &MessageType, budget: &mut usize, rng: &mut impl Rng) -> Vec<u8> {
    let (mut out, mut seen) = (Vec::new(), merge::Seen::default());
    for (index, field) in message.fields.iter().enumerate() {
        let wanted = message.is_map_entry || (*budget > 0 && rng.next_u32().is_multiple_of(3));
        if !wanted || seen.overrides(index, field) {
            continue;
        }
        *budget = budget.saturating_sub(1);
        let count = if field.is_repeated() { 1 + rng.next_u32() % 3 } else { 1 };
        let values: Vec<_> = (0..count).map(|_| generate_value(field.kind, budget, rng)).collect();
        match field.label {
            Cardinality::Packed => wire::put_bytes_field(&mut out, field.number, &values.concat()),
            Cardinality::Implicit if values[0].iter().all(|&byte| byte == 0) => {}
            _ => values.iter().for_each(|value| {
                wire::put_tag(&mut out, field.number, field.kind.wire_type());
                out.extend(value);
            }),
        }
    }
    out
}

/// One value, without its tag.
fn generate_value(kind: FieldKind, budget: &mut usize, rng: &mut impl Rng) -> Vec<u8> {
    let mut bits = rng.next_u64() >> [0, 0, 32, 58, 63][rng.next_u32() as usize % 5];
    if number::has_nan_payload(kind, bits) {
        bits = 0;
    }
    let varint = |value: u64| {
        let mut out = Vec::new();
        wire::put_varint(&mut out, value);
        out
    };
    let delimited = |bytes: &[u8]| [&varint(bytes.len() as u64), bytes].concat();
    let noise = bits.to_le_bytes().repeat(bits as usize % 20);
    match kind {
        FieldKind::Message(inner) => delimited(&generate(inner, budget, rng)),
        FieldKind::Bytes => delimited(&noise),
        FieldKind::String => delimited(String::from_utf8_lossy(&noise).as_bytes()),
        FieldKind::Float | FieldKind::Fixed32 => (bits as u32).to_le_bytes().into(),
        FieldKind::Double | FieldKind::Fixed64 => bits.to_le_bytes().into(),
        FieldKind::Bool => varint(bits & 1),
        FieldKind::Int32 | FieldKind::Enum(_) => varint(bits as i32 as u64),
        FieldKind::Uint32 => varint(bits & 0xffff_ffff),
        FieldKind::Int64 | FieldKind::Sint64 | FieldKind::Uint64 => varint(bits),
    }
}

/// Few enough fields that no message is nested past the limit.
fn meta_graph() -> impl Strategy<Value = Vec<u8>> {
    let descriptor = Root::MetaGraphDef.descriptor();
    Just(()).prop_perturb(move |(), mut rng| generate(descriptor, &mut 50, &mut rng))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_message_comes_back_from_text_byte_for_byte(wire in meta_graph()) {
        let (text, losses) = printed(&wire, Root::MetaGraphDef);
        prop_assert_eq!(losses, Printed::default());
        prop_assert_eq!(encoded(&text, Root::MetaGraphDef), wire);
    }

    #[test]
    fn two_texts_merge_as_their_encodings_do(a in meta_graph(), b in meta_graph()) {
        let text = |wire: &[u8]| printed(wire, Root::MetaGraphDef).0;
        let joined_as_text = encoded(&(text(&a) + &text(&b)), Root::MetaGraphDef);
        let joined_as_wire = [a, b].concat();
        prop_assert_eq!(&encoded(&text(&joined_as_wire), Root::MetaGraphDef), &joined_as_text);
        let by_prost = |wire: &[u8]| tf::MetaGraphDef::decode(wire).unwrap().encode_to_vec();
        prop_assert_eq!(by_prost(&joined_as_text), by_prost(&joined_as_wire));
    }

    #[test]
    fn a_damaged_text_is_located_or_stable(
        wire in meta_graph(),
        place: prop::sample::Index,
        byte: u8,
    ) {
        let mut text = printed(&wire, Root::MetaGraphDef).0.into_bytes();
        text.insert(place.index(text.len() + 1), byte);
        match parse(&text, Root::MetaGraphDef) {
            Ok(wire) => {
                let text = printed(&wire, Root::MetaGraphDef).0;
                prop_assert_eq!(encoded(&text, Root::MetaGraphDef), wire);
            }
            Err(error) => prop_assert!(error.position().is_some()),
        }
    }
}
