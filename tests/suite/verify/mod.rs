//! `verify`, on sound fixtures and on damaged copies of them.

mod denying;
mod loading;

use std::fs;

use crate::scratch::Scratch;
use crate::support::{fixture, run};

const INDEX: &str = "model/variables/variables.index";
const DATA: &str = "model/variables/variables.data-00000-of-00001";

/// What `verify` says of a model that must have a fault.
fn faults_of(copy: &Scratch, model: &str) -> String {
    run(&[&"verify", &copy.path(model)]).exits(1).stdout
}

#[track_caller]
fn assert_fault(copy: &Scratch, model: &str, fault: &str) {
    let said = faults_of(copy, model);
    assert!(said.contains(fault), "{fault:?} is not in:\n{said}");
}

#[test]
fn every_fixture_is_sound() {
    let report = run(&[&"verify", &"--json", &fixture("")]).exits(0).json();
    let models = report["models"].as_array().unwrap();
    let folders = fs::read_dir(fixture("")).unwrap().flatten();
    for folder in folders.map(|entry| entry.path()).filter(|path| path.join("case.json").exists()) {
        let is_within = |model: &serde_json::Value| {
            std::path::Path::new(model["path"].as_str().unwrap()).starts_with(&folder)
        };
        assert!(models.iter().any(is_within), "{} was not checked", folder.display());
    }
    assert!(models.iter().all(|model| model["warnings"] == serde_json::json!([])), "{report}");
}

#[test]
fn a_flipped_bit_names_the_tensor() {
    let copy = Scratch::of("v1-ref");
    copy.edit("model.ckpt.data-00000-of-00001", |bytes| bytes[20] ^= 4);
    for path in ["model.ckpt.meta", "model.ckpt"] {
        let said = faults_of(&copy, path);
        assert!(said.contains("\"hidden/kernel\"") && said.contains("checksum"), "{said}");
        assert!(!said.contains("hidden/bias"), "{said}");
    }
}

#[test]
fn a_missing_shard_names_the_file() {
    let copy = Scratch::of("sharded");
    fs::remove_file(copy.path("model/variables/variables.data-00002-of-00004")).unwrap();
    let said = faults_of(&copy, "model");
    assert!(said.contains("variables.data-00002-of-00004"), "{said}");
    assert_eq!(said.matches("fault:").count(), 1, "{said}");
}

#[test]
fn a_checkpoint_from_another_run_names_the_file() {
    let copy = Scratch::of("dense");
    for file in [INDEX, DATA] {
        fs::copy(fixture("dense-retrained").join(file), copy.path(file)).unwrap();
    }
    let said = faults_of(&copy, "model");
    assert!(said.contains("variables.index: this checkpoint is from another run"), "{said}");
    fs::remove_file(copy.path("model/fingerprint.pb")).unwrap();
    run(&[&"verify", &copy.path("model")]).exits(0);
}

#[test]
fn another_models_checkpoint_is_a_fault_without_a_fingerprint() {
    let copy = Scratch::of("dense");
    fs::remove_file(copy.path("model/fingerprint.pb")).unwrap();
    for file in [INDEX, DATA] {
        fs::copy(fixture("counter").join(file), copy.path(file)).unwrap();
    }
    assert_fault(&copy, "model", "the checkpoint is not this model's");
}

#[test]
fn a_table_that_the_checkpoint_lacks_is_a_fault() {
    let copy = Scratch::of("mutable-table");
    for file in [INDEX, DATA] {
        fs::copy(fixture("dense").join(file), copy.path(file)).unwrap();
    }
    assert_fault(&copy, "model", "no value for resource \"MutableHashTable\"");
}

#[test]
fn a_missing_asset_or_variables_folder_is_a_fault() {
    let copy = Scratch::of("vocabulary");
    fs::remove_file(copy.path("model/assets/words.txt")).unwrap();
    fs::remove_dir_all(copy.path("model/variables")).unwrap();
    let said = faults_of(&copy, "model");
    assert!(
        said.contains("\"words.txt\" is missing") && said.contains("variables is missing"),
        "{said}"
    );
}

#[test]
fn a_bare_graph_without_a_checkpoint_only_gets_a_warning() {
    let copy = Scratch::of("v1-ref");
    fs::create_dir(copy.path("alone")).unwrap();
    fs::rename(copy.path("graph.pbtxt"), copy.path("alone/graph.pbtxt")).unwrap();
    assert!(run(&[&"verify", &copy.path("alone")]).exits(0).stdout.contains("no checkpoint"));
}

#[test]
fn each_fault_of_structure_is_named() {
    let meta = r#"graph_def { node { name: "a" op: "NoOp" } }
        signature_def { key: "s" value { outputs { key: "y" value { name: "ghost:0" } } } }"#;
    let call = r#"node { name: "c" op: "PartitionedCall" attr { key: "f" value { func { name: "lost" } } } }"#;
    let cases = [
        (r#"node { name: "a" op: "NoOp" input: "^a" }"#, "cycle"),
        (r#"node { name: "a" op: "Neg" }"#, "needs 1"),
        (call, "\"lost\", which is not in the library"),
        (meta, "signature \"s\" names \"ghost:0\""),
    ];
    let copy = Scratch::empty();
    for (text, fault) in cases {
        copy.write("g.pbtxt", text);
        assert_fault(&copy, "g.pbtxt", fault);
    }
}

#[test]
fn a_folder_is_checked_past_a_bad_model_and_unrelated_text() {
    let copy = Scratch::of("dense");
    copy.write("a/saved_model.pb", "<!DOCTYPE html><html></html>");
    copy.write("labels.pbtxt", "item { id: 1 name: 'cat' }");
    let report = run(&[&"verify", &"--json", &copy.path("")]).exits(1).json();
    let [bad, good] = &report["models"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(bad["faults"][0]["message"].as_str().unwrap().contains("HTML"));
    assert_eq!((&good["faults"], &good["tensors"]), (&serde_json::json!([]), &5.into()));
    assert_eq!(report["sound"], false);
}

#[test]
fn a_path_that_does_not_exist_is_an_error() {
    let outcome = run(&[&"verify", &fixture("dense/model"), &"nowhere"]).exits(2).says("nowhere");
    assert_eq!(outcome.stdout, "");
}
