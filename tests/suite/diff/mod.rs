//! `diff`, on every kind of input. Its matching is tested in its own crate.

mod coverage;
mod small_changes;
mod state;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::edited::with_text_replaced;
use crate::scratch::Scratch;
use crate::support::{CommandOutput, fixture, run, run_with_flags};

fn model(name: &str) -> PathBuf {
    fixture(name).join("model")
}

fn diff(a: &Path, b: &Path, flags: &[&str]) -> CommandOutput {
    run_with_flags(&[&"diff", &a, &b], flags)
}

/// The `[kind, a, b]` of each entry of each section, of two inputs that must differ.
fn entries(a: &Path, b: &Path) -> Value {
    let report = diff(a, b, &["--json"]).exits(1).json();
    let section = |name: &str| -> Value {
        let entries = report[name].as_array().unwrap().iter();
        entries.map(|entry| json!([entry["kind"], entry["a"], entry["b"]])).collect()
    };
    json!([section("interface"), section("structure"), section("weights")])
}

/// The entries for a file and a copy of it with `edits` made.
fn entries_after_edits(name: &str, text: &str, edits: &[(&str, &str)]) -> Value {
    let folder = Scratch::empty();
    let edited = edits.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
    let a = folder.write(&format!("a/{name}"), text);
    diff(&a, &a, &[]).exits(0);
    entries(&a, &folder.write(&format!("b/{name}"), edited))
}

fn frozen(name: &str, flags: &[&str], folder: &Scratch) -> PathBuf {
    let (model, out) = (model(name), folder.path(&format!("{name}.pb")));
    run_with_flags(&[&"freeze", &model, &"-o", &out], flags).exits(0);
    out
}

#[test]
fn how_a_checkpoint_is_laid_out_does_not_count() {
    let outcome = diff(&model("dense"), &model("sharded"), &[]).exits(0);
    assert!(outcome.stdout.starts_with("Same: ") && outcome.stderr.is_empty(), "{outcome:?}");
}

#[test]
fn another_activation_is_one_entry() {
    let expected = json!([[], [["changed", "hidden/Relu", "hidden/Tanh"]], []]);
    assert_eq!(entries(&model("dense"), &model("dense-tanh")), expected);
}

#[test]
fn retrained_weights_go_by_their_layer_names_in_models_and_checkpoints() {
    let changed = |name| json!(["changed", name, name]);
    for part in ["", "variables", "variables/variables", "variables/variables.index"] {
        let found = entries(&model("dense").join(part), &model("dense-retrained").join(part));
        let mut weights = found[2].as_array().unwrap().clone();
        weights.sort_by_key(Value::to_string);
        assert_eq!(weights, [changed("head/bias"), changed("head/kernel")], "{part}");
        assert_eq!((&found[0], &found[1]), (&json!([]), &json!([])));
    }
}

#[test]
fn a_tolerance_forgives_small_differences() {
    let (a, b) = (model("dense"), model("dense-retrained"));
    let report = diff(&a, &b, &["--json", "--atol", "0.1"]).exits(1).json();
    assert_eq!(report["verdict"], "retrained");
    assert_eq!(report["weights"].as_array().unwrap().len(), 1);
    assert_eq!(report["weights"][0]["elements"]["differing"], 1);
    diff(&a, &b, &["--atol", "0.3"]).exits(0);
    diff(&a, &b, &["--rtol", "-1"]).exits(2).says("tolerance");
}

#[test]
fn a_saved_model_is_the_same_as_its_frozen_graph() {
    let folder = Scratch::empty();
    for name in ["dense", "keras-conv", "control-flow", "dtypes", "vocabulary", "mutable-table"] {
        let graph = frozen(name, &[], &folder);
        diff(&model(name), &graph, &[]).exits(0);
        diff(&graph, &model(name), &["--strict"]).exits(0);
    }
    diff(&model("counter"), &frozen("counter", &["--mutable", "keep"], &folder), &[]).exits(0);
    let found = entries(&model("dense"), &frozen("dense-tanh", &[], &folder));
    assert_eq!(found, json!([[], [["changed", "hidden/Relu", "hidden/Tanh"]], []]));
}

#[test]
fn mlir_text_is_compared_with_itself_with_graphs_and_with_saved_models() {
    let folder = Scratch::empty();
    let graph = frozen("control-flow", &[], &folder);
    let text = graph.with_extension("mlir");
    run(&[&"convert", &graph, &"-o", &text]).exits(0);
    diff(&graph, &text, &[]).exits(0);
    diff(&text, &model("control-flow"), &[]).exits(0);

    let [dense, retrained] = ["dense", "dense-retrained"].map(|name| {
        let view = folder.path(name).with_extension("mlir");
        run(&[&"opt", &model(name), &"--pipeline", &"", &"-o", &view]).exits(0);
        view
    });
    diff(&model("dense"), &dense, &[]).exits(0);
    assert!(diff(&dense, &retrained, &[]).exits(1).stdout.starts_with("Retrained: 2 of 4"));
}

#[test]
fn in_mlir_text_the_order_of_effects_counts_and_no_other() {
    let folder = Scratch::empty();
    let handle = "tensor<!tf_type.resource<tensor<f32>>>";
    let lines = [
        format!(r#"%r = "tf.ReadVariableOp"(%v) : ({handle}) -> tensor<f32>"#),
        format!(r#""tf.AssignVariableOp"(%v, %x) : ({handle}, tensor<f32>) -> ()"#),
        r#"%n = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>"#.to_owned(),
    ];
    let [first, moved, swapped] = [[0, 1, 2], [2, 0, 1], [1, 0, 2]].map(|order| {
        let (path, body) =
            (folder.path(&format!("{}.mlir", order[0])), order.map(|at| &*lines[at]).join("\n"));
        let head = format!("func.func @main(%v: {handle}, %x: tensor<f32>) -> tensor<f32>");
        fs::write(&path, format!("{head} {{\n{body}\nreturn %r : tensor<f32>\n}}")).unwrap();
        path
    });
    diff(&first, &moved, &[]).exits(0);
    diff(&first, &swapped, &[]).exits(1);
}

#[test]
fn a_change_that_two_signatures_reach_is_one_entry() {
    let other = with_text_replaced("keras-conv", "op: \"Relu\"", "op: \"Selu\"");
    assert_eq!(entries(&model("keras-conv"), &other.path("model"))[1].as_array().unwrap().len(), 1);
}

#[test]
fn a_change_that_two_calls_reach_is_one_entry() {
    let folder = Scratch::empty();
    let float = "value { type: DT_FLOAT }";
    let call = |name, input| format!(r#"node {{ name: "{name}" op: "f" input: "{input}" }}"#);
    let [a, b] = ["Sin", "Cos"].map(|op| {
        let text = format!(
            r#"meta_graphs {{
              graph_def {{
                node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" {float} }} }} {} {}
                library {{ function {{
                  signature {{ name: "f" input_arg {{ name: "p" type: DT_FLOAT }}
                               output_arg {{ name: "r" type: DT_FLOAT }} }}
                  node_def {{ name: "wave" op: "{op}" input: "p" attr {{ key: "T" {float} }} }}
                  ret {{ key: "r" value: "wave:y:0" }} }} }} }}
              signature_def {{ key: "main" value {{
                inputs {{ key: "x" value {{ name: "x:0" }} }}
                outputs {{ key: "y" value {{ name: "second:0" }} }} }} }} }}"#,
            call("first", "x"),
            call("second", "first"),
        );
        folder.write(&format!("{op}/saved_model.pbtxt"), text)
    });
    assert_eq!(entries(&a, &b), json!([[], [["changed", "first/wave", "first/wave"]], []]));
}

#[test]
fn signatures_and_their_keys_are_the_interface() {
    let renamed = with_text_replaced("dense", "key: \"logits\"", "key: \"scores\"");
    let found = entries(&model("dense"), &renamed.path("model"));
    assert_eq!(found, json!([[["renamed", "logits", "scores"]], [], []]));

    let fewer = with_text_replaced("keras-conv", "key: \"serve\"", "key: \"other\"");
    let found = entries(&model("keras-conv"), &fewer.path("model"));
    assert_eq!(found[0], json!([["removed", "serve", null], ["added", null, "other"]]));
    diff(&model("keras-conv"), &fewer.path("model"), &["--signature", "serving_default"]).exits(0);
    diff(&model("dense"), &model("dense"), &["--signature", "serving"])
        .exits(2)
        .says("no signature");
}

#[test]
fn another_word_in_an_asset_counts() {
    let other = Scratch::of("vocabulary");
    other.edit("model/assets/words.txt", |words| words[0] = b'X');
    let report = diff(&model("vocabulary"), &other.path("model"), &["--json"]).exits(1).json();
    assert_eq!(report["verdict"], "retrained");
}

#[test]
fn a_meta_graph_is_compared_with_its_checkpoint_or_else_says_so() {
    let (meta, folder) = (fixture("v1-loop/model.ckpt.meta"), Scratch::empty());
    assert_eq!(diff(&meta, &meta, &["--json"]).exits(0).json()["compared"]["variables"], true);
    let graph = folder.path("graph.pbtxt");
    run(&[&"convert", &meta, &"--to", &"graphdef", &"-o", &graph]).exits(0);
    let outcome = diff(&meta, &graph, &[]).exits(0).says("only the structure is compared");
    assert!(outcome.stdout.starts_with("Same structure"), "{}", outcome.stdout);
}

#[test]
fn damaged_or_missing_weights_are_an_error_and_no_difference() {
    let other = Scratch::of("dense");
    other.edit("model/variables/variables.data-00000-of-00001", |bytes| bytes[0] ^= 1);
    diff(&model("dense"), &other.path("model"), &[]).exits(2).says("checksum");
    fs::remove_dir_all(other.path("model/variables")).unwrap();
    diff(&model("dense"), &other.path("model"), &[]).exits(2).says("missing");
    diff(&model("dense"), &model("dense").join("variables"), &[]).exits(2).says("is a checkpoint");
}

#[test]
fn the_page_is_written_beside_the_summary() {
    let folder = Scratch::empty();
    let page = folder.path("report.html");
    let outcome = diff(&model("dense"), &model("dense-tanh"), &["--html", page.to_str().unwrap()]);
    assert!(outcome.exits(1).stdout.starts_with("Changed: "));
    assert!(fs::read_to_string(page).unwrap().contains("hidden/Tanh"));
}

/// Runs the manual's own lines, in a repository whose model goes from `dense` to `dense-tanh`.
#[cfg(unix)]
#[test]
fn the_git_set_up_of_the_manual_works() {
    let manual = include_str!("../../../docs/diff.md").split("\n## Git\n").nth(1).unwrap();
    let blocks: Vec<_> = manual.split("```").filter_map(|text| text.strip_prefix("sh\n")).collect();
    let repository = Scratch::empty();
    let shell = |script: &str| {
        let tools = Path::new(env!("CARGO_BIN_EXE_graphfrost")).parent().unwrap().display();
        let output = std::process::Command::new("sh")
            .args(["-c", script])
            .current_dir(repository.path(""))
            .env_clear()
            .env("PATH", format!("{tools}:{}", std::env::var("PATH").unwrap()))
            .output()
            .unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    let put = |name| shell(&format!("cp -R '{}' .", model(name).display()));
    let commit = "git add . && git -c user.name=a -c user.email=a@example.com commit -qm model";
    put("dense");
    shell(&format!("git init -q\n{}\n{commit}", blocks[0]));
    assert!(shell("git show --ext-diff").contains("model/saved_model.pb\nAdded\n"));

    put("dense-tanh");
    let shown = shell("git diff && echo finished");
    assert!(shown.contains("op Relu -> Tanh") && shown.ends_with("finished\n"), "{shown}");

    put("dense-retrained");
    assert!(shell(blocks[1]).starts_with("Retrained: 2 of 4 weights"));
}
