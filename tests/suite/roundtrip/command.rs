//! `graphfrost convert`, and the paths that it takes.

use std::fs;
use std::path::Path;

use super::case;
use crate::support::{CommandOutput, fixture, run, run_with_flags};

/// Converts `model` to text, and returns that too.
fn convert(model: &Path, flags: &[&str]) -> (CommandOutput, String) {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.pbtxt");
    let output = run_with_flags(&[&"convert", &model, &"-o", &out], flags);
    (output, fs::read_to_string(&out).unwrap_or_default())
}

#[test]
fn to_graphdef_takes_the_graph_with_the_tags() {
    let model = case("two-meta-graphs.pbtxt");
    let extract = |tags: &[&str]| convert(&model, &[&["--to", "graphdef"], tags].concat());
    assert!(extract(&[]).1.starts_with("node {\n  name: \"serving\""));
    assert!(extract(&["--tags", "gpu,train"]).1.starts_with("node {\n  name: \"training\""));
    extract(&["--tags", "eval"]).0.exits(2).says("serve");
    convert(&model, &["--tags", "serve"]).0.exits(2).says("--to graphdef");
}

#[test]
fn losing_an_unknown_field_to_text_is_a_warning() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, b"\n\t\n\x01a\x12\x04NoOp\xa0\x06\x07").unwrap();
    convert(file.path(), &[]).0.exits(0).says("warning: dropped 1 unknown field");
}

#[test]
fn a_serving_base_path_gives_its_highest_version() {
    let base = tempfile::tempdir().unwrap();
    for (version, model) in [("9", "counter"), ("10", "dense")] {
        let folder = base.path().join(version);
        fs::create_dir(&folder).unwrap();
        fs::copy(fixture(model).join("model/saved_model.pb"), folder.join("saved_model.pb"))
            .unwrap();
    }
    let (outcome, text) = convert(base.path(), &[]);
    outcome.exits(0).says("version 10");
    assert!(text == convert(&fixture("dense/model"), &[]).1);
}

#[test]
fn a_path_that_is_no_model_says_what_it_is() {
    for (path, fragment) in [
        ("dense", "model\""),
        ("v1-ref/model.ckpt", "model.ckpt.meta"),
        ("v1-ref/model.ckpt.index", "model.ckpt.meta"),
        ("v1-ref/model.ckpt.data-00000-of-00001", "model.ckpt.meta"),
        ("v1-checkpoint/model.ckpt", "model.ckpt.meta"),
        ("v1-ref/checkpoint", "is a checkpoint"),
        ("dense/model/variables", "is a checkpoint"),
        ("nowhere", "no such file"),
    ] {
        convert(&fixture(path), &[]).0.exits(2).says(fragment);
    }
}

#[test]
fn a_file_can_be_converted_in_place() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let wire = fs::read(fixture("keras-conv/model/saved_model.pb")).unwrap();
    fs::write(&file, &wire).unwrap();
    run(&[&"convert", &file.path(), &"-o", &file.path()]).exits(0);
    assert!(fs::read(&file).unwrap() == wire);
}
