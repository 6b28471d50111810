//! Changes of one word that alter what a model computes, in places that are easy to overlook.

use std::path::PathBuf;

use serde_json::json;

use super::{diff, entries, entries_after_edits};
use crate::scratch::Scratch;
use crate::support::run;
use crate::text_models::{self, signature};

const T: &str = "attr { key: 'T' value { type: DT_FLOAT } }";
const DTYPE: &str = "attr { key: 'dtype' value { type: DT_FLOAT } }";

fn constant(name: &str, value: u8) -> String {
    text_models::constant(name, "DT_FLOAT", &format!("float_val: {value}"))
}

fn saved_model(nodes: &str, rest: &str) -> String {
    text_models::meta_graph("serve", nodes, rest)
}

#[test]
fn which_output_of_an_unknown_op_is_returned() {
    let graph = "node { name: 'y' op: 'f' } library { function {
        signature { name: 'f' output_arg { name: 'r' type: DT_FLOAT } }
        node_def { name: 'c' op: 'MinMax' } ret { key: 'r' value: 'c:low:0' } } }";
    let expected = json!([[], [["changed", "f", "f"]], []]);
    assert_eq!(entries_after_edits("graph.pbtxt", graph, &[("low", "high")]), expected);
}

#[test]
fn a_custom_ops_number_under_the_key_of_a_name() {
    let graph = "node { name: 'n' op: 'Ship' attr { key: 'container' value { i: 1 } } }";
    let expected = json!([[], [["changed", "n", "n"]], []]);
    assert_eq!(entries_after_edits("graph.pbtxt", graph, &[("i: 1", "i: 2")]), expected);
}

#[test]
fn the_names_that_mlir_text_gives_its_inputs_and_outputs() {
    let text = r#"func.func @main(%0: tensor<f32>, %1: tensor<f32>) -> tensor<f32>
        attributes {tf.entry_function = {inputs = "a,b", outputs = "y"}} {
      %2 = "tf.Sub"(%0, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      func.return %2 : tensor<f32>
    }"#;
    for edit in [("a,b", "b,a"), ("\"y\"", "\"z\"")] {
        assert_ne!(entries_after_edits("graph.mlir", text, &[edit]), json!([[], [], []]));
    }
}

#[test]
fn the_default_that_a_signature_gives_an_input() {
    let nodes = format!(
        "node {{ name: 'x' op: 'Placeholder' {DTYPE} }} node {{ name: 'y' op: 'Neg' input: 'x' {T} }}"
    );
    let default = "defaults { key: 'x' value { dtype: DT_FLOAT float_val: 1 } }";
    let model = saved_model(&nodes, &signature("y", default));
    let expected = json!([[["changed", "y", "y"]], [], []]);
    assert_eq!(entries_after_edits("saved_model.pbtxt", &model, &[("val: 1", "val: 2")]), expected);
}

#[test]
fn the_default_that_the_graph_gives_an_input() {
    let nodes = format!(
        "{} node {{ name: 'x' op: 'PlaceholderWithDefault' input: 'one' {DTYPE} }}
         node {{ name: 'y' op: 'Neg' input: 'x' {T} }}",
        constant("one", 1)
    );
    let model = saved_model(&nodes, &signature("y", ""));
    let expected = json!([[], [], [["changed", "one", "one"]]]);
    assert_eq!(entries_after_edits("saved_model.pbtxt", &model, &[("val: 1", "val: 2")]), expected);
}

#[test]
fn state_that_two_signatures_no_longer_share_beside_a_new_weight() {
    let variable = |name| {
        format!(
            "node {{ name: '{name}' op: 'VariableV2' {DTYPE} attr {{ key: 'shape' value {{ shape {{}} }} }} }}
             node {{ name: 'start_{name}' op: 'Assign' input: ['{name}', 'zero'] {T} }}"
        )
    };
    let nodes = [constant("zero", 0), constant("k", 1), variable("a"), variable("b")].concat()
        + &format!(
            "node {{ name: 'x' op: 'Placeholder' {DTYPE} }}
             node {{ name: 'init' op: 'NoOp' input: ['^start_a', '^start_b'] }}
             node {{ name: 'write' op: 'Assign' input: ['a', 'x'] {T} }}
             node {{ name: 'set' op: 'Mul' input: ['write', 'k'] {T} }}
             node {{ name: 'get' op: 'Add' input: ['x', 'a'] {T} }}"
        );
    let init =
        "collection_def { key: 'saved_model_main_op' value { node_list { value: 'init' } } }";
    let model = saved_model(&nodes, &[&signature("get", ""), &signature("set", ""), init].concat());
    let found = entries_after_edits(
        "saved_model.pbtxt",
        &model,
        &[("'x', 'a'", "'x', 'b'"), ("val: 1", "val: 2")],
    );
    assert_eq!(
        found,
        json!([[], [["rewired", "get", "get"], ["added", null, "b"]], [["changed", "k", "k"]]])
    );
}

#[test]
fn the_assets_of_mlir_text() {
    let text = r#"module attributes {tf_saved_model.semantics} {
      "tf_saved_model.asset"() {filename = "words.txt", sym_name = "words"} : () -> ()
    }"#;
    let folder = Scratch::empty();
    let [a, b, lacking]: [PathBuf; 3] =
        ["a", "b", "c"].map(|side| folder.write(&format!("{side}/model.mlir"), text));
    folder.write("a/words.txt", "one");
    folder.write("b/words.txt", "two");
    let expected = json!([[], [], [["changed", "assets/words.txt", "assets/words.txt"]]]);
    assert_eq!(entries(&a, &b), expected);
    diff(&a, &lacking, &[]).exits(0).says("only the structure is compared");
    let verified = run(&[&"verify", &lacking]).exits(0);
    assert!((verified.stdout + &verified.stderr).contains("\"words.txt\" is missing"));
}
