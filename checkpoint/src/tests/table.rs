use super::assert_says;
use super::writer::{BundleWriter, block, raw_table, table};
use crate::Checkpoint;
use crate::table::{SNAPPY, UNCOMPRESSED};

#[track_caller]
fn assert_index_says(index: &[u8], words: &str) {
    assert_says(Checkpoint::from_v2_bytes(index.into(), Vec::new()), &["memory.index", words]);
}

#[test]
fn snappy_blocks_are_read() {
    let bundle = BundleWriter::small();
    let checkpoint = Checkpoint::from_v2_bytes(bundle.index(SNAPPY), bundle.data).unwrap();
    assert_eq!(checkpoint.tensor("w").unwrap().integers().unwrap(), [1, 2]);
}

#[test]
fn an_empty_a_short_and_a_foreign_index() {
    assert_index_says(b"", "empty");
    assert_index_says(&BundleWriter::small().index(UNCOMPRESSED)[..60], "truncated");
    assert_index_says(b"<html></html>", "HTML");
}

#[test]
fn no_flipped_bit_changes_a_tensor_unnoticed() {
    let bundle = BundleWriter::small();
    let sound = bundle.index(UNCOMPRESSED);
    for bit in 0..sound.len() * 8 {
        let mut index = sound.clone();
        index[bit / 8] ^= 1 << (bit % 8);
        match Checkpoint::from_v2_bytes(index, bundle.data.clone()) {
            Ok(read) => assert_eq!(read.tensor("w").unwrap().integers().unwrap(), [1, 2]),
            Err(error) => assert!(bit / 8 > 20 || error.message().contains("checksum")),
        }
    }
}

#[test]
fn a_block_past_the_end() {
    let index = BundleWriter::small().index(UNCOMPRESSED);
    assert_index_says(&index[index.len() - 50..], "out of place");
}

#[test]
fn entries_that_do_not_fit_their_block() {
    for stored in [&b"\xff\xff\xff\xff"[..], b"\0\0\x7f\0\0\0\0", b"\x05\0\0\0\0\0\0", b"\0"] {
        assert_index_says(&raw_table(vec![(vec![], stored.into())], UNCOMPRESSED), "do not fit");
    }
}

#[test]
fn keys_out_of_order() {
    let entries = [b"b", b"a"].map(|key| (key.to_vec(), Vec::new()));
    assert_index_says(&table(&entries, UNCOMPRESSED), "out of order");
}

#[test]
fn a_block_that_claims_to_grow_to_gigabytes() {
    let blocks = vec![(vec![], b"\xff\xff\xff\xff\x0f\0a".to_vec())];
    assert_index_says(&raw_table(blocks, SNAPPY), "cannot be decompressed");
}

#[test]
fn an_unknown_compression() {
    assert_index_says(&raw_table(vec![(vec![], block(&[]))], 7), "unknown compression");
}

#[test]
fn no_header() {
    assert_index_says(&table(&[], UNCOMPRESSED), "no header");
}
