use std::fs;

use graphfrost_ir::DType;
use graphfrost_proto::{Message, tf};

use super::assert_says;
use super::writer::{shape, slice, table};
use crate::region::slice_key;
use crate::table::{SNAPPY, UNCOMPRESSED};
use crate::{Checkpoint, CheckpointFormat};

/// A shard that holds `values` as one `extent` of `w`, a float vector of `len` elements.
fn shard(len: i64, extent: (i64, i64), values: &[f32], compression: u8) -> Vec<u8> {
    let (name, slice) = (String::from("w"), slice(&[extent]));
    let key = slice_key(b"w", &slice).into_vec();
    let listed = tf::SavedSliceMeta {
        name: name.clone(),
        shape: shape(&[len]),
        r#type: DType::FLOAT.to_proto(),
        slice: vec![slice.clone()],
    };
    let meta = Some(tf::SavedTensorSliceMeta { tensor: vec![listed], versions: None });
    let data = Some(tf::TensorProto { float_val: values.into(), ..Default::default() });
    let data = Some(tf::SavedSlice { name, slice: Some(slice), data });
    let [meta, data] =
        [tf::SavedTensorSlices { meta, data: None }, tf::SavedTensorSlices { meta: None, data }];
    table(&[(Vec::new(), meta.encode_to_vec()), (key, data.encode_to_vec())], compression)
}

fn values(table: Vec<u8>) -> graphfrost_base::Result<Vec<f32>> {
    Checkpoint::from_v1_bytes(table)?.tensor("w")?.values()
}

#[test]
fn small_and_large_tensors_compressed_or_not() {
    for (len, compression) in
        [(3, SNAPPY), (3, UNCOMPRESSED), (300_000, SNAPPY), (300_000, UNCOMPRESSED)]
    {
        let expected: Vec<_> = (0..len).map(|index| index as f32).collect();
        assert!(values(shard(len, (0, -1), &expected, compression)).unwrap() == expected);
    }
}

#[test]
fn a_flipped_bit_deep_in_a_large_tensor() {
    let mut table = shard(300_000, (0, -1), &vec![1.0; 300_000], UNCOMPRESSED);
    table[1_100_000] ^= 1;
    assert_says(values(table), &["checksum"]);
}

#[test]
fn too_few_values() {
    assert_says(values(shard(3, (0, -1), &[1.0, 2.0], UNCOMPRESSED)), &["too few", "\"w\""]);
    assert_says(values(shard(1, (0, -1), &[], UNCOMPRESSED)), &["too few"]);
}

#[test]
fn a_slice_outside_its_tensor() {
    assert_says(values(shard(3, (2, 2), &[1.0, 2.0], UNCOMPRESSED)), &["does not fit"]);
}

#[test]
fn shards_are_merged_and_must_agree() {
    let folder = tempfile::tempdir().unwrap();
    let [prefix, first, second] =
        ["m", "m-00000-of-00002", "m-00001-of-00002"].map(|name| folder.path().join(name));
    fs::write(&first, shard(3, (1, 2), &[2.0, 3.0], UNCOMPRESSED)).unwrap();
    assert_says(Checkpoint::open(&prefix), &["m-00001-of-00002", "missing"]);

    fs::write(&second, shard(3, (0, 1), &[1.0], UNCOMPRESSED)).unwrap();
    for path in [&prefix, &second, folder.path()] {
        let checkpoint = Checkpoint::open(&Checkpoint::locate(path).unwrap()).unwrap();
        assert_eq!((checkpoint.format(), checkpoint.files().len()), (CheckpointFormat::V1, 2));
        assert_eq!(checkpoint.tensor("w").unwrap().values::<f32>().unwrap(), [1.0, 2.0, 3.0]);
    }

    fs::write(&second, shard(4, (0, 1), &[1.0], UNCOMPRESSED)).unwrap();
    assert_says(Checkpoint::open(&prefix), &["another dtype or shape"]);
}
