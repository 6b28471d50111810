use graphfrost_ir::tensor::Crc32c;
use graphfrost_ir::{DType, Tensor};
use graphfrost_proto::tf::trackable_object_graph::TrackableObject;
use graphfrost_proto::tf::trackable_object_graph::trackable_object::SerializedTensor;
use graphfrost_proto::{Message, tf};

use super::assert_says;
use super::writer::{BundleWriter, shape};
use crate::OBJECT_GRAPH_KEY;

fn read(bundle: &BundleWriter, key: &str, spec: &str) -> graphfrost_base::Result<Tensor> {
    let tensor = bundle.open()?.slice(key, spec)?;
    tensor.check().map(|()| tensor)
}

#[track_caller]
fn assert_edit_says(edit: impl FnOnce(&mut BundleWriter), words: &[&str]) {
    let mut bundle = BundleWriter::small();
    edit(&mut bundle);
    assert_says(read(&bundle, "w", ""), words);
}

/// A 3 by 3 matrix, cut like a pinwheel so that no cut runs through it.
fn pinwheel(dtype: DType) -> BundleWriter {
    let mut bundle = BundleWriter::small();
    let boxes =
        [[(0, 1), (0, 2)], [(0, 2), (2, 1)], [(2, 1), (1, 2)], [(1, 2), (0, 1)], [(1, 1); 2]];
    for extents in boxes {
        bundle.add_box(dtype, [3, 3], extents);
    }
    bundle
}

#[test]
fn a_flipped_bit_names_the_tensor_and_its_file() {
    let mut bundle = BundleWriter::small();
    bundle.data[1] ^= 4;
    let checkpoint = bundle.open().unwrap();
    assert!(checkpoint.tensor("w").is_ok(), "numbers are not read until they are needed");
    assert_says(Err::<(), _>(checkpoint.verify().remove(0)), &["\"w\"", "checksum", "memory.data"]);
}

#[test]
fn a_short_shard_is_one_fault() {
    let mut bundle = pinwheel(DType::UINT8);
    bundle.data.truncate(1);
    assert_says(read(&bundle, "w", ""), &["memory.data", "truncated"]);
    assert_eq!(bundle.open().unwrap().verify().len(), 1);
}

#[test]
fn entries_that_contradict_themselves() {
    assert_edit_says(|bundle| bundle.entry(b"w").size = 2, &["\"w\"", "needs 4"]);
    assert_edit_says(|bundle| bundle.entry(b"w").shard_id = 1, &["outside"]);
    assert_edit_says(|bundle| bundle.entry(b"w").offset = -1, &["outside"]);
    assert_edit_says(|bundle| bundle.entry(b"w").dtype = 0, &["no dtype"]);
    assert_edit_says(|bundle| bundle.entry(b"w").shape = shape(&[1 << 62, 8]), &["too large"]);
}

#[test]
fn headers_that_cannot_be_followed() {
    let version = Some(tf::VersionDef { min_consumer: 2, ..Default::default() });
    assert_edit_says(|bundle| bundle.header.version = version, &["newer format"]);
    assert_edit_says(|bundle| bundle.header.num_shards = i32::MAX, &["too many shards"]);
    assert_edit_says(|bundle| bundle.header.endianness = 2, &["malformed header"]);
}

#[test]
fn a_missing_key_offers_the_nearest() {
    assert_says(read(&BundleWriter::small(), "W", ""), &["no tensor \"W\"", "did you mean \"w\""]);
}

#[test]
fn big_endian_numbers_and_strings() {
    let mut bundle = BundleWriter::small();
    bundle.header.endianness = 1;
    bundle.add(b"c", DType::COMPLEX64, &[], &[1, 2, 3, 4, 5, 6, 7, 8]);
    bundle.add_strings(b"s", &[2], &[b"ab", b""]);
    assert_eq!(read(&bundle, "w", "").unwrap().integers().unwrap(), [256, 512]);
    assert_eq!(*read(&bundle, "c", "").unwrap().bytes().unwrap(), [4, 3, 2, 1, 8, 7, 6, 5]);
    assert_eq!(*read(&bundle, "s", "").unwrap().strings().unwrap(), [&b"ab"[..], b""]);
}

#[test]
fn every_byte_of_a_string_tensor_is_guarded() {
    for at in 4..13 {
        let mut bundle = BundleWriter::small();
        bundle.add_strings(b"s", &[2], &[b"ab", b"c"]);
        bundle.data[at] ^= 1;
        assert_says(read(&bundle, "s", ""), &["\"s\"", "checksum"]);
    }
}

#[test]
fn a_claimed_string_count_is_not_allocated() {
    let mut bundle = BundleWriter::small();
    bundle.add_strings(b"s", &[1 << 39], &[b"a"]);
    assert_says(read(&bundle, "s", ""), &["damaged"]);
}

#[test]
fn a_variant_becomes_a_tensor_proto() {
    let (mut bundle, message) = (BundleWriter::small(), b"\x0a\x01T");
    let mut crc = Crc32c::of(&[&3u64.to_le_bytes()[..], message].concat());
    let running = crc.masked().to_le_bytes();
    crc.update(&running);
    bundle.add(b"v", DType::VARIANT, &[], &[&[3][..], message, &running].concat());
    bundle.entry(b"v").crc32c = crc.masked();
    let mut proto = Vec::new();
    read(&bundle, "v", "").unwrap().encode(&mut proto).unwrap();
    assert_eq!(proto, b"\x08\x15\x12\x00\x7a\x03\x0a\x01T");
    bundle.data[7] ^= 1;
    assert_says(read(&bundle, "v", ""), &["checksum"]);
}

#[test]
fn irregular_boxes_go_into_place() {
    let (numbers, strings) = (pinwheel(DType::UINT8), pinwheel(DType::STRING));
    assert!(numbers.open().unwrap().keys().eq(["m", "w"]));
    let all = [0, 1, 2, 3, 4, 5, 6, 7, 8];
    for (spec, expected) in
        [("", &all[..]), ("3 3 1,2:1,2", &[4, 5, 7, 8]), ("3 3 -:1,1", &[1, 4, 7])]
    {
        assert_eq!(*read(&numbers, "m", spec).unwrap().bytes().unwrap(), *expected);
        assert_eq!(read(&strings, "m", spec).unwrap().strings().unwrap().concat(), expected);
    }
}

#[test]
fn a_slice_stored_as_asked_is_a_plain_range() {
    assert!(read(&pinwheel(DType::UINT8), "m", "3 3 0,2:2,1").unwrap().file_range().is_some());
}

#[test]
fn a_slice_checks_the_bytes_that_it_leaves_out() {
    let mut bundle = BundleWriter::small();
    bundle.add_box(DType::UINT8, [2, 1 << 18], [(0, -1), (0, -1)]);
    *bundle.data.last_mut().unwrap() ^= 1;
    assert_says(read(&bundle, "m", "2 262144 0,1:0,2"), &["checksum"]);
}

#[test]
fn gaps_and_overlaps() {
    for rows in [&[(0, 1)][..], &[(0, 3), (2, 2)], &[(0, 2), (1, 2)]] {
        let mut bundle = BundleWriter::small();
        for &rows in rows {
            bundle.add_box(DType::UINT8, [4, 2], [rows, (0, -1)]);
        }
        assert_says(read(&bundle, "m", ""), &["\"m\"", "overlap or leave a gap"]);
    }
}

#[test]
fn a_slice_that_is_listed_but_not_stored() {
    let mut bundle = pinwheel(DType::UINT8);
    bundle.entries.pop_first();
    assert_says(bundle.open(), &["\"m\"", "missing"]);
}

#[test]
fn a_spec_that_does_not_fit() {
    assert_says(read(&BundleWriter::small(), "w", "3 0,1"), &["[2] in the checkpoint", "[3]"]);
    for spec in ["2 1,2", "2 -:-", "2", "2 -1,1"] {
        assert_says(read(&BundleWriter::small(), "w", spec), &["is not a slice"]);
    }
}

#[test]
fn layer_names_are_readable_and_distinct() {
    let (mut bundle, mut attributes) = (BundleWriter::small(), Vec::new());
    for (path, name) in [("a", "dense/bias"), ("b", "twin"), ("c", "twin"), ("d.Se..f", "Variable")]
    {
        let checkpoint_key = format!("{path}/.ATTRIBUTES/VARIABLE_VALUE");
        bundle.add(checkpoint_key.as_bytes(), DType::UINT8, &[], &[0]);
        let full_name = name.into();
        attributes.push(SerializedTensor { full_name, checkpoint_key, ..Default::default() });
    }
    let nodes = vec![TrackableObject { attributes, ..Default::default() }];
    let graph = tf::TrackableObjectGraph { nodes }.encode_to_vec();
    bundle.add_strings(OBJECT_GRAPH_KEY.as_bytes(), &[], &[&graph]);
    let names: Vec<_> = bundle.open().unwrap().layer_names().unwrap().into_values().collect();
    assert_eq!(names, [OBJECT_GRAPH_KEY, "dense/bias", "b", "c", "d/e.f", "w"]);
}

#[test]
fn the_fingerprint_of_whole_blocks_is_tensorflows() {
    // From tf.fingerprint. One port of FarmHash goes wrong when no partial block is left.
    assert_eq!(farmhash2::fingerprint64(&Vec::from_iter(0..128)), 2037963038260878803);
}
