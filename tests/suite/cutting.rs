//! Cutting at inner nodes, renaming, and freezing every signature.

use serde_json::{Value, json};

use crate::support::{CommandOutput, fixture, run, run_with_flags};

fn freeze(model: &str, flags: &str) -> CommandOutput {
    let folder = tempfile::tempdir().unwrap();
    let (model, out) = (fixture(model), folder.path().join("out"));
    let flags = Vec::from_iter(flags.split_whitespace());
    run_with_flags(&[&"freeze", &model, &"-o", &out, &"--json"], &flags)
}

/// The name of the frozen graph's first node of `op`.
fn inner_node(model: &str, op: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.pbtxt");
    run(&[&"freeze", &fixture(model), &"-o", &out]).exits(0);
    let text = std::fs::read_to_string(out).unwrap();
    let before = text.split(&format!("op: \"{op}\"")).next().unwrap();
    before.rsplit('"').nth(1).unwrap().to_owned()
}

#[test]
fn a_node_of_a_function_is_an_input_or_an_output() {
    let name = inner_node("dense/model", "MatMul");
    let tensor = Value::from(format!("{name}:0"));
    let head = freeze("dense/model", &format!("--outputs {name}")).exits(0).json();
    assert_eq!(head["outputs"], json!({ &name: tensor }));
    assert_eq!(head["frozen_variables"], 1);
    let tail = freeze("dense/model", &format!("--inputs {name}")).exits(0).json();
    assert_eq!(tail["inputs"], json!({ "x": "x:0", &name: tensor }));
}

#[test]
fn renaming_changes_keys_and_nodes() {
    let report = freeze("dense/model", "--rename x=image --rename logits=x").exits(0).json();
    assert_eq!(report["inputs"], json!({ "image": "image:0" }));
    assert_eq!(report["outputs"]["x"], "x:0");
    freeze("dense/model", "--rename z=y").exits(2).says("no input or output");
    freeze("dense/model", "--rename x=logits").exits(2).says("taken");
}

#[test]
fn a_question_mark_opens_no_fixed_size() {
    freeze("dense/model", "--input-shape x:0=1,?").exits(0).says("cannot open a size");
}

#[test]
fn every_signature_needs_a_saved_model() {
    let report = freeze("dense/model", "--all-signatures --to saved-model").exits(0).json();
    assert_eq!(report["signatures"]["serving_default"]["inputs"], report["inputs"]);
    freeze("dense/model", "--all-signatures").exits(2).says("--to saved-model");
    freeze("counter/model", "--all-signatures --to saved-model").exits(2).says("writes to it");
}
