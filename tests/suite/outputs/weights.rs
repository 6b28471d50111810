//! Weights alone: safetensors, `.npz`, and the library's `Weights`.

use std::collections::BTreeMap;
use std::fs;

use graphfrost::{ErrorKind, InspectOptions, Weights, inspect_tensor};
use serde_json::json;

use crate::scratch::Scratch;
use crate::support::{command_in, fixture, run_in};
use crate::text_models::{DTYPE_FLOAT, node, shape};

type Contents = BTreeMap<String, Vec<u8>>;

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn read_safetensors(file: &[u8]) -> Contents {
    let (header, data) = file[8..].split_at(little_endian(&file[..8]));
    let header: BTreeMap<String, serde_json::Value> = serde_json::from_slice(header).unwrap();
    let tensors = header.into_iter().map(|(name, entry)| {
        let [start, end] = [0, 1].map(|at| entry["data_offsets"][at].as_u64().unwrap() as usize);
        (name, data[start..end].to_vec())
    });
    tensors.collect()
}

/// Reads the ZIP's local headers and then its central directory, by the format's fixed offsets.
/// Both must hold each member's checksum.
fn read_npz(mut file: &[u8]) -> Contents {
    let (mut contents, mut checksums) = (Contents::new(), Vec::new());
    while file.starts_with(b"PK\x03\x04") {
        let (name, rest) = file[30..].split_at(little_endian(&file[26..28]));
        let (extra, rest) = rest.split_at(little_endian(&file[28..30]));
        let (member, rest) = rest.split_at(little_endian(&extra[4..12]));
        checksums.push(crc_fast::crc32_iso_hdlc(member).to_le_bytes());
        assert_eq!(file[14..18], checksums[contents.len()]);
        let name = str::from_utf8(name).unwrap().strip_suffix(".npy").unwrap();
        contents.insert(name.into(), member[10 + little_endian(&member[8..10])..].to_vec());
        file = rest;
    }
    for checksum in checksums {
        assert_eq!((&file[..4], &file[16..20]), (&b"PK\x01\x02"[..], &checksum[..]));
        file = &file[46 + little_endian(&file[28..30]) + little_endian(&file[30..32])..];
    }
    contents
}

fn exported(scratch: &Scratch, model: &str, out: &str) -> Contents {
    run_in(scratch, &format!("export {model} -o {out}")).exits(0);
    let file = fs::read(scratch.path(out)).unwrap();
    if out.ends_with(".npz") { read_npz(&file) } else { read_safetensors(&file) }
}

fn read(weights: &Weights, name: &str) -> graphfrost::Result<Vec<u8>> {
    let mut bytes = vec![0; weights.get(name).unwrap().byte_len() as usize];
    weights.read_into(name, &mut bytes).map(|()| bytes)
}

#[test]
fn safetensors_holds_each_tensor_as_saved_and_reports_the_rest() {
    let copy = Scratch::of("dtypes");
    let contents = exported(&copy, "model", "w.safetensors");
    assert_eq!(contents.len(), 14);
    for (name, bytes) in contents {
        let saved = inspect_tensor(copy.path("model"), &name, &InspectOptions::new()).unwrap();
        assert_eq!(saved.bytes(), Some(&bytes[..]), "{name}");
    }
    let done = run_in(&copy, "export model --to safetensors -o w --json").exits(0);
    let report = done.says("\"stored/complex128\", \"stored/string\"").json();
    assert_eq!(report["left_out"][2], json!({"name": "stored/string", "dtype": "string"}));
}

#[test]
fn the_library_reads_what_the_npz_holds_from_any_thread() {
    let copy = Scratch::of("dtypes");
    let (contents, weights) =
        (exported(&copy, "model", "w.npz"), Weights::open(copy.path("model")));
    let weights = weights.unwrap();
    let read_all =
        || weights.iter().map(|it| (it.name().into(), read(&weights, it.name()).unwrap()));
    let found = std::thread::scope(|scope| scope.spawn(|| read_all().collect::<Contents>()).join());
    assert_eq!((contents.len(), &contents), (15, &found.unwrap()));

    assert_eq!(weights.get("stored/bfloat16").unwrap().numpy_dtype(), "<f4");
    assert_eq!(contents["stored/bfloat16"], contents["stored/float32"]);
    for name in ["stored/string", "stored/int8"] {
        assert_eq!(weights.read_into(name, &mut []).unwrap_err().kind(), ErrorKind::Usage);
    }
}

#[test]
fn partitions_are_joined() {
    let whole = exported(&Scratch::of("dense"), "model", "w.npz");
    assert_eq!(exported(&Scratch::of("sharded"), "model", "w.npz"), whole);
    let copy = Scratch::of("partitioned");
    assert_eq!(exported(&copy, "model.ckpt.meta", "w.npz"), exported(&copy, "model.ckpt", "w.npz"));
}

#[test]
fn a_frozen_model_gives_its_float_constants_in_each_form() {
    let copy = Scratch::of("dense");
    let saved = exported(&copy, "model", "w.npz");
    for (out, flags) in [("f.pb", ""), ("f.mlir", ""), ("frozen", " --to saved-model")] {
        run_in(&copy, &format!("freeze model -o {out}{flags}")).exits(0);
        assert_eq!(exported(&copy, out, "w.safetensors"), saved, "{out}");
    }
}

#[test]
fn a_graph_frozen_with_its_state_needs_no_checkpoint() {
    let copy = Scratch::of("debug-info");
    run_in(&copy, "freeze model --mutable keep -o kept.pb").exits(0);
    run_in(&copy, "freeze model --mutable keep --to saved-model -o kept").exits(0);
    assert_eq!(exported(&copy, "kept", "w.npz"), exported(&copy, "kept.pb", "w.npz"));
    assert_eq!(
        exported(&copy, "kept.pb", "w.npz")["total/initial"],
        exported(&copy, "model", "w.npz")["total"]
    );
}

#[test]
fn another_models_checkpoint_is_not_taken() {
    let copy = Scratch::of("partitioned");
    copy.write("g.pbtxt", fs::read(fixture("v1-ref/graph.pbtxt")).unwrap());
    run_in(&copy, "export g.pbtxt -o w.npz").exits(2).says("checkpoint");
}

#[test]
fn a_member_that_threads_share_has_one_checksum_in_a_file_and_in_a_pipe() {
    const LEN: usize = 9 << 18;
    let scratch = Scratch::empty();
    let elements = Vec::from_iter((0..4 * LEN).map(|at| (at % 251) as u8));
    scratch.write("large", &elements);
    let dims = shape(&[LEN as i64]);
    let attrs = [DTYPE_FLOAT, ("shape", &dims), ("memory_region_name", "s: 'large'")];
    scratch.write("g.pbtxt", node("w ImmutableConst", &attrs));
    assert!(exported(&scratch, "g.pbtxt", "w.npz")["w"] == elements);
    let piped = command_in(&scratch, "export g.pbtxt --to npz -o -").output().unwrap();
    assert!(piped.stdout == fs::read(scratch.path("w.npz")).unwrap());
    run_in(&scratch, "export g.pbtxt --to npz -o large").exits(2).says("this run reads it");
}

#[test]
fn a_damaged_tensor_stops_the_export_but_spoils_no_other() {
    let copy = Scratch::of("v1-ref");
    copy.edit("model.ckpt.data-00000-of-00001", |bytes| bytes[20] ^= 4);
    run_in(&copy, "export model.ckpt -o w.npz").exits(2).says("checksum");
    assert!(!copy.path("w.npz").exists());
    let weights = Weights::open(copy.path("model.ckpt")).unwrap();
    assert_eq!(read(&weights, "hidden/kernel").unwrap_err().kind(), ErrorKind::Damaged);
    let whole = Weights::open(fixture("v1-ref/model.ckpt")).unwrap();
    assert_eq!(read(&weights, "hidden/bias").unwrap(), read(&whole, "hidden/bias").unwrap());
}

#[test]
fn a_graph_that_lacks_its_checkpoint_does_not_give_its_initializers() {
    let scratch = Scratch::empty();
    scratch.write("g.pbtxt", fs::read(fixture("v1-ref/graph.pbtxt")).unwrap());
    run_in(&scratch, "export g.pbtxt -o w.npz").exits(2).says("--checkpoint");
    let copy = Scratch::of("dense");
    fs::remove_dir_all(copy.path("model/variables")).unwrap();
    run_in(&copy, "export model -o w.npz").exits(2).says("variables is missing");
}

#[test]
fn what_only_a_graph_could_follow_is_refused() {
    let copy = Scratch::of("dense");
    let flags = "--signature=s --all-signatures --inputs=x --outputs=y --set=x=1 --input-shape=x=1 \
        --rename=x=y --mutable=keep --print-after-all --channels-first=x --quantize=int8 --portable";
    for flag in flags.split(' ') {
        let name = flag.split('=').next().unwrap();
        run_in(&copy, &format!("export model -o w.npz {flag}")).exits(2).says(name);
    }
    run_in(&copy, "export model/variables/variables --tags=serve -o w.npz").exits(2).says("--tags");
    run_in(&copy, "export model --to npz -o w.safetensors").exits(2);
}
