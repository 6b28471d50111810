//! What a release job relies on: `diff --fail-on`, and reports and errors as JSON.

use serde_json::{Value, json};

use crate::scratch::Scratch;
use crate::support::{fixture, run, run_in};
use crate::text_models::{DTYPE_FLOAT, FLOAT, constant, node};

#[test]
fn diff_fails_on_a_section_or_an_earlier_one() {
    for (other, codes) in [
        ("dense", [0, 0, 0]),
        ("dense-retrained", [0, 0, 1]),
        ("dense-tanh", [0, 1, 1]),
        ("keras-conv", [1, 1, 1]),
    ] {
        let (old, new) = (fixture("dense/model"), fixture(other).join("model"));
        for (section, code) in ["interface", "structure", "weights"].into_iter().zip(codes) {
            let report = run(&[&"diff", &old, &new, &"--fail-on", &section, &"--json"]);
            let report = report.exits(code).json();
            assert_eq!(
                json!([report["same"], report["passes"]]),
                json!([other == "dense", code == 0])
            );
        }
    }
}

#[test]
fn a_retrained_model_does_not_pass_with_a_part_unread() {
    let (old, copy) = (fixture("dense/model"), Scratch::of("dense-retrained"));
    copy.edit("model/variables/variables.data-00000-of-00001", |bytes| bytes[2] ^= 4);
    run(&[&"diff", &old, &copy.path("model")]).exits(1);
    run(&[&"diff", &old, &copy.path("model"), &"--fail-on=structure"]).exits(2).says("checksum");
}

#[test]
fn every_subcommand_gives_its_errors_as_json() {
    let scratch = Scratch::empty();
    for words in
        ["freeze -o o", "export -o o.npz", "convert -o o", "inspect", "verify", "diff nowhere"]
    {
        let fail = |more: &str| {
            let done = run_in(&scratch, &format!("{words} {more}")).exits(2).says("error:");
            serde_json::from_str::<Value>(&done.stdout).ok().map(|json| json["error"].clone())
        };
        let (missing, misused) = (fail("nowhere --json").unwrap(), fail("--bad --json").unwrap());
        assert_eq!(json!([missing["kind"], missing["file"]]), json!(["NotFound", "nowhere"]));
        assert_eq!(json!([misused["kind"], misused["file"]]), json!(["Usage", null]));
        assert!(misused["message"].as_str().unwrap().contains("--bad"));
        assert_eq!((fail("nowhere"), fail("-- --json")), (None, None));
    }
    assert!(run(&[&"verify", &"--json", &"--help"]).exits(0).stdout.contains("--deny"));
}

#[test]
fn convert_reports_as_json() {
    let (model, scratch) = (fixture("dense/model"), Scratch::empty());
    let done = run(&[&"convert", &model, &"-o", &scratch.path("model.pbtxt"), &"--json"]);
    assert_eq!(done.exits(0).json(), json!({"notes": [], "warnings": []}));
}

#[test]
fn a_bare_graphs_output_type_is_part_of_its_interface() {
    let scratch = Scratch::empty();
    let [narrow, wide] = ["DT_INT32", "DT_INT64"].map(|dtype| {
        let types = [("SrcT", FLOAT), ("DstT", &format!("type: {dtype}"))];
        let graph = node("x Placeholder", &[DTYPE_FLOAT]) + &node("y Cast x", &types);
        scratch.write(&format!("{dtype}.pbtxt"), graph)
    });
    run(&[&"diff", &narrow, &wide, &"--fail-on=interface"]).exits(1);
}

#[test]
fn checkpoints_cannot_be_gated_on_structure() {
    let [a, b] = ["dense", "keras-conv"].map(|name| fixture(&format!("{name}/model/variables")));
    run(&[&"diff", &a, &b, &"--fail-on=structure"]).exits(2).says("only weights");
}

#[test]
fn a_tables_contents_are_weights_whatever_their_size() {
    let scratch = Scratch::empty();
    let graph = |name: &str, words: &[&str], first_id: usize| {
        let shape = format!("tensor_shape {{ dim {{ size: {} }} }}", words.len());
        let ids = Vec::from_iter(first_id..first_id + words.len());
        let (keys, values) = ("type: DT_STRING", "type: DT_INT64");
        let nodes = [
            node("vocabulary HashTableV2", &[("key_dtype", keys), ("value_dtype", values)]),
            constant("words", "DT_STRING", &format!("{shape} string_val: {words:?}")),
            constant("ids", "DT_INT64", &format!("{shape} int64_val: {ids:?}")),
            node(
                "fill LookupTableImportV2 vocabulary words ids",
                &[("Tin", keys), ("Tout", values)],
            ),
        ];
        scratch.write(name, nodes.concat())
    };
    let old = graph("old.pbtxt", &["a", "b"], 0);
    for (new, changed) in [
        (graph("grown.pbtxt", &["a", "b", "c"], 0), vec!["vocabulary/keys", "vocabulary/values"]),
        (graph("shifted.pbtxt", &["a", "b"], 1), vec!["vocabulary/values"]),
    ] {
        let report = run(&[&"diff", &old, &new, &"--fail-on=structure", &"--json"]).exits(0).json();
        let entries = report["weights"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(entries.iter().map(|entry| entry["b"].as_str().unwrap())),
            changed
        );
    }
}
