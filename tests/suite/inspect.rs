//! `inspect`, for people and as JSON.

use std::fs;
use std::path::Path;

use graphfrost::{InspectOptions, inspect_tensor};
use serde_json::{Value, json};

use crate::scratch::Scratch;
use crate::support::{fixture, run};
use crate::text_models::{T_FLOAT, constant, library, node, placeholder, string};

fn report(path: &Path) -> Value {
    run(&[&"inspect", &"--json", &path]).exits(0).json()
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn a_saved_model_shows_its_signature_and_layer_names() {
    let report = report(&fixture("dense/model"));
    let graph = &report["graphs"][0];
    assert_eq!((&report["kind"], &graph["tags"]), (&json!("saved_model"), &json!(["serve"])));
    assert_eq!(column(&graph["signatures"], "key"), json!(["serving_default"]));
    assert_eq!(
        graph["signatures"][0]["inputs"],
        json!([{"key": "x", "tensor": "serving_default_x:0", "dtype": "float32", "shape": [-1, 4]}])
    );
    let names = json!(["head/bias", "head/kernel", "hidden/bias", "hidden/kernel"]);
    assert_eq!(column(&graph["variables"], "name"), names);
    assert_eq!(column(&graph["variables"], "bytes"), json!([12, 96, 32, 128]));
    assert_eq!(graph["needed_op_counts"]["MatMul"], 2);
    assert_eq!(
        (&graph["op_counts"]["SaveV2"], &graph["needed_op_counts"]["SaveV2"]),
        (&json!(1), &Value::Null)
    );
}

#[test]
fn the_page_for_people_has_each_section() {
    let page = run(&[&"inspect", &fixture("vocabulary/model")]).exits(0).stdout;
    for line in [
        "  input   words    string[?]",
        "  embedding  float32[5,2]  40 B",
        "  words.txt  28 B",
        "  reads files  ",
    ] {
        assert!(page.contains(line), "{line:?} is not in:\n{page}");
    }
    assert!(!page.contains("SaveV2"), "{page}");
}

#[test]
fn a_bare_graph_shows_its_likely_inputs_and_outputs() {
    let cases = [
        ("v1-ref/graph.pbtxt", json!(["x"])),
        ("v1-loop/model.ckpt.meta", json!(["x", "steps"])),
        ("training-flag/model.ckpt.meta", json!(["x", "is_training"])),
    ];
    for (path, inputs) in cases {
        let graph = &report(&fixture(path))["graphs"][0];
        assert_eq!(column(&graph["likely_inputs"], "key"), inputs);
        assert_eq!(column(&graph["likely_outputs"], "key"), json!(["y"]));
    }
}

#[test]
fn the_likely_output_of_a_training_graph_is_not_its_loss() {
    let copy = Scratch::empty();
    let graph = r#"
        node { name: "x" op: "Placeholder" } node { name: "labels" op: "Placeholder" }
        node { name: "logits" op: "MatMul" input: ["x", "x"] }
        node { name: "error" op: "Sub" input: ["logits", "labels"] }
        node { name: "gradients/error" op: "Neg" input: "error" }"#;
    let graph = &report(&copy.write("g.pbtxt", graph))["graphs"][0];
    assert_eq!(column(&graph["likely_inputs"], "key"), json!(["x"]));
    assert_eq!(column(&graph["likely_outputs"], "key"), json!(["logits"]));
}

#[test]
fn unknown_ops_and_ops_that_run_code_are_listed_with_names_escaped() {
    let copy = Scratch::empty();
    let path = copy.write(
        "g.pbtxt",
        r#"node { name: "a\033[2J" op: "PyFunc" } node { name: "b" op: "Mine" }"#,
    );
    let graph = &report(&path)["graphs"][0];
    assert_eq!(graph["unknown_ops"], json!(["Mine"]));
    assert_eq!(column(&graph["external_ops"], "effect"), json!(["runs_code"]));
    let page = run(&[&"inspect", &path]).exits(0).stdout;
    assert!(page.contains("[2J") && !page.contains('\x1b'), "{page}");
}

#[test]
fn a_model_is_described_without_its_checkpoint() {
    let copy = Scratch::of("dense");
    fs::remove_dir_all(copy.path("model/variables")).unwrap();
    let outcome = run(&[&"inspect", &copy.path("model")]).exits(0).says("variables is missing");
    assert!(outcome.stdout.contains("Variables: 4, with no checkpoint"), "{}", outcome.stdout);
}

#[test]
fn a_checkpoint_shows_its_tensors_however_it_is_named() {
    for path in ["v1-ref/model.ckpt", "v1-ref/model.ckpt.index", "v1-ref/checkpoint", "v1-ref"] {
        let tensors = &report(&fixture(path))["checkpoint"]["tensors"];
        assert_eq!(column(tensors, "key"), json!(["hidden/bias", "hidden/kernel", "steps"]));
    }
    assert_eq!(report(&fixture("v1-checkpoint/model.ckpt"))["checkpoint"]["version"], 1);
}

#[test]
fn a_tensor_is_found_by_layer_name_or_key() {
    let values = |path: &str, name: &str| {
        run(&[&"inspect", &fixture(path), &"--json", &"--tensor", &name]).exits(0).json()["values"]
            .take()
    };
    let bias = values("dense/model", "head/bias");
    assert_eq!(bias.as_array().unwrap().len(), 3);
    assert_eq!(values("dense/model/variables", "head/bias"), bias);
    let tensors = report(&fixture("dense/model"))["checkpoint"]["tensors"].take();
    let entry = tensors.as_array().unwrap().iter().find(|entry| entry["name"] == "head/bias");
    assert_eq!(values("dense/model", entry.unwrap()["key"].as_str().unwrap()), bias);
    run(&[&"inspect", &fixture("dense/model"), &"--tensor", &"head/bais"])
        .exits(2)
        .says("did you mean \"head/bias\"");
}

#[test]
fn a_large_constant_is_cut_short_unless_all_is_asked_for() {
    let copy = Scratch::empty();
    let graph = r#"node { name: "c" op: "Const" attr { key: "value" value { tensor {
        dtype: DT_INT32 tensor_shape { dim { size: 2 } dim { size: 600 } } int_val: [1, 2, 7] } } } }"#;
    let path = copy.write("g.pbtxt", graph);
    let shown = run(&[&"inspect", &path, &"--tensor", &"c:0"]).exits(0).stdout;
    assert_eq!(shown, "c:0  int32[2,600]\n[[1, 2, 7, ..., 7, 7, 7],\n [7, 7, 7, ..., 7, 7, 7]]\n");
    let whole = run(&[&"inspect", &path, &"--tensor", &"c", &"--all"]).exits(0).stdout;
    assert_eq!(whole.matches('7').count(), 1198);
}

#[test]
fn what_would_stop_a_freeze_is_the_error_that_freeze_gives() {
    assert_eq!(report(&fixture("dense/model"))["graphs"][0]["obstacles"], json!([]));
    let obstacles = report(&fixture("counter/model"))["graphs"][0]["obstacles"].take();
    assert_eq!(column(&obstacles, "signature"), json!(["serving_default"]));
    assert_eq!(obstacles[0]["error"]["kind"], "WrittenVariable");
    let scratch = Scratch::empty();
    let freeze = run(&[&"freeze", &fixture("counter/model"), &"-o", &scratch.path("out.pb")]);
    freeze.exits(2).says(obstacles[0]["error"]["message"].as_str().unwrap());
}

#[test]
fn mlir_text_is_described_and_verified_like_its_graph() {
    let scratch = Scratch::empty();
    let path = scratch.path("frozen.mlir");
    run(&[&"freeze", &fixture("dense/model"), &"-o", &path]).exits(0);
    let report = report(&path);
    assert_eq!(report["kind"], "mlir");
    assert_eq!(column(&report["graphs"][0]["likely_outputs"], "key"), json!(["logits"]));
    assert!(run(&[&"verify", &path]).exits(0).stdout.contains("MLIR text"));
}

#[test]
fn an_empty_list_of_tags_is_the_empty_set() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved_model.pbtxt");
    let graph = r#"graph_def { node { name: "a" op: "NoOp" } }"#;
    let tagged = format!(r#"meta_graphs {{ meta_info_def {{ tags: "serve" }} {graph} }}"#);
    fs::write(&path, format!("{tagged} meta_graphs {{ {graph} }}")).unwrap();
    let report = run(&[&"inspect", &"--json", &"--tags", &"", &path]).exits(0).json();
    assert_eq!(column(&report["graphs"], "tags"), json!([[]]));
}

#[test]
fn a_folder_of_several_checkpoints_lists_them() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["first.index", "second.index"] {
        fs::copy(fixture("v1-ref/model.ckpt.index"), folder.path().join(name)).unwrap();
    }
    run(&[&"inspect", &folder.path()]).exits(2).says("second");
    run(&[&"diff", &folder.path(), &fixture("v1-ref")]).exits(2).says("second");
}

#[test]
fn an_op_that_names_a_file_in_an_attribute_has_each_of_its_effects() {
    let nodes = [node("debug DebugIdentityV3", &[]), node("decode DecodeProtoV2", &[])];
    let folder = Scratch::empty();
    let listed = &report(&folder.write("g.pbtxt", nodes.concat()))["graphs"][0]["external_ops"];
    assert_eq!(
        column(listed, "op"),
        json!(["DebugIdentityV3", "DebugIdentityV3", "DecodeProtoV2"])
    );
    assert_eq!(column(listed, "effect"), json!(["writes_files", "uses_network", "reads_files"]));
}

#[test]
fn a_save_op_is_hidden_only_if_it_is_the_savers() {
    let saved = run(&[&"inspect", &fixture("dense/model"), &"--json"]).exits(0).json();
    let listed = &saved["graphs"][0]["external_ops"];
    assert!(column(listed, "op").as_array().unwrap().contains(&json!("SaveV2")));
    assert_eq!(column(listed, "in_saver"), column(listed, "count"));

    let nodes = [
        placeholder("x", &[2]),
        node("y Neg x", &[T_FLOAT]),
        string("path", "log"),
        node("leak SaveV2 path path path x", &[("dtypes", "list { type: DT_FLOAT }")]),
    ];
    let folder = Scratch::empty();
    let graph = folder.write("g.pbtxt", nodes.concat());
    let shown = run(&[&"inspect", &graph]).exits(0).stdout;
    assert!(shown.contains("\"leak\", not needed by the outputs"), "{shown}");
}

#[test]
fn the_ops_of_graphs_in_strings_are_listed() {
    let folder = Scratch::empty();
    let held_in = |name: &str, graph: String| {
        let (text, binary) = (folder.write("held.pbtxt", graph), folder.path("held.pb"));
        run(&[&"convert", &text, &"-o", &binary]).exits(0);
        let bytes = fs::read(binary).unwrap();
        constant(name, "DT_STRING", &format!("string_val: '{}'", bytes.escape_ascii()))
    };
    let inner = library("f", &(node("w WriteFile", &[]) + &node("m MyOp", &[])));
    let outer =
        held_in("outer", held_in("inner", inner)) + &node("dataset DatasetFromGraph outer", &[]);
    let graph = &report(&folder.write("g.pbtxt", outer))["graphs"][0];
    assert_eq!(column(&graph["external_ops"], "op"), json!(["DatasetFromGraph", "WriteFile"]));
    assert_eq!(graph["external_ops"][1]["example"], "w, held in outer");
    assert_eq!((&graph["unknown_ops"], &graph["nodes"]), (&json!(["MyOp"]), &json!(2)));
}

#[test]
fn a_tensor_gives_its_elements_in_their_own_kind() {
    let tensor = |dtype: &str| {
        let name = format!("stored/{dtype}");
        inspect_tensor(fixture("dtypes/model"), &name, &InspectOptions::new()).unwrap()
    };
    assert_eq!(tensor("bfloat16").floats().unwrap().nth(1), Some(1.5));
    assert_eq!(tensor("uint64").integers().unwrap().last(), Some(u64::MAX.into()));
    assert_eq!(Vec::from_iter(tensor("bool").bools().unwrap()), [true, false, false, true]);
    assert_eq!(tensor("complex64").complex_numbers().unwrap().nth(2), Some((1.5, -2.0)));
    assert_eq!(tensor("string").strings().unwrap().nth(1), Some(&b"frost"[..]));
    assert!(tensor("string").bytes().is_none() && tensor("int8").floats().is_none());
}
