//! "Same" is said only of models in which all that a loader can run was compared.

use std::fs;

use serde_json::json;

use super::{diff, entries, entries_after_edits, model};
use crate::edited::with_text_replaced;
use crate::scratch::Scratch;
use crate::support::{fixture, run};
use crate::text_models::*;

const MODEL: &str = "saved_model.pbtxt";

fn served(tag: &str, op: &str) -> String {
    meta_graph(
        tag,
        &(placeholder("x", &[]) + &node(&format!("y {op} x"), &[T_FLOAT])),
        &signature("y", ""),
    )
}

#[test]
fn every_meta_graph_and_its_tags_count() {
    let (first, second) = (served("serve", "Neg"), served("gpu", "Sin"));
    let both = format!("{first}{second}");
    assert_eq!(
        entries_after_edits(MODEL, &both, &[("Sin", "Cos")]),
        json!([[], [["changed", "y", "y"]], []])
    );
    assert_eq!(
        entries_after_edits(MODEL, &both, &[(&second, "")]),
        json!([[["removed", "gpu", null]], [], []])
    );
    assert_eq!(
        entries_after_edits(MODEL, &first, &[("'serve'", "'train'")]),
        json!([[["renamed", "serve", "train"]], [], []])
    );

    let folder = Scratch::empty();
    let (a, b) =
        (folder.write("a.pbtxt", &both), folder.write("b.pbtxt", both.replace("Sin", "Cos")));
    assert_eq!(diff(&a, &b, &["--json"]).json()["structure"][0]["tags"], "gpu");
    diff(&a, &b, &["--tags", "serve"]).exits(0);
    diff(&a, &folder.write("c.pbtxt", format!("{second}{first}")), &[]).exits(0);
}

#[test]
fn what_the_init_restore_and_train_ops_do_counts() {
    let nodes = [
        placeholder("x", &[]),
        node("y Neg x", &[T_FLOAT]),
        string("path", "note.txt"),
        string("note", "hello"),
        node("write WriteFile path note", &[]),
        node("start NoOp ^write", &[]),
    ];
    for runner in [
        node_list("saved_model_main_op", "start"),
        node_list("saved_model_train_op", "start"),
        "saver_def { restore_op_name: 'start' }".to_owned(),
    ] {
        let model = meta_graph("serve", &nodes.concat(), &(signature("y", "") + &runner));
        assert_eq!(
            entries_after_edits(MODEL, &model, &[("hello", "bye")]),
            json!([[], [], [["changed", "note", "note"]]])
        );
    }
    let model = meta_graph("serve", &nodes.concat(), &node_list("saved_model_main_op", "start"));
    assert_ne!(
        entries_after_edits(MODEL, &model, &[("value: 'start'", "value: 'note'")])[1],
        json!([])
    );
}

#[test]
fn only_a_gradient_in_use_counts() {
    let functions = [("f", "Sin"), ("g", "Cos"), ("h", "Exp")].map(|(name, op)| {
        let function = function(name, &node(&format!("n {op} x"), &[T_FLOAT]), "n:y:0");
        if name == "f" {
            function
        } else {
            function.replace("output_arg", "input_arg { name: 'd' type: DT_FLOAT } output_arg")
        }
    });
    let library = format!(
        "library {{ {} gradient {{ function_name: 'f' gradient_func: 'g' }} }}",
        functions.concat()
    );
    let types = [
        ("Tin", "list { type: [DT_FLOAT, DT_FLOAT] }"),
        ("Tout", "list { type: DT_FLOAT }"),
        ("f", "func { name: 'f' }"),
    ];
    let graph = placeholder("x", &[]) + &node("y SymbolicGradient x x", &types) + &library;
    let (from, to) = ("gradient_func: 'g'", "gradient_func: 'h'");
    let edits = [(from, to)];
    assert_ne!(entries_after_edits("g.pbtxt", &graph, &edits)[1], json!([]));
    assert_ne!(
        entries_after_edits(MODEL, &meta_graph("serve", &graph, &signature("y", "")), &edits)[1],
        json!([])
    );

    let (folder, unused) =
        (Scratch::empty(), placeholder("x", &[]) + &node("y f x", &[]) + &library);
    diff(
        &folder.write("a.pbtxt", &unused),
        &folder.write("b.pbtxt", unused.replace(from, to)),
        &[],
    )
    .exits(0);
}

#[test]
fn saved_functions_count_with_what_they_capture() {
    let original = model("saved-functions");
    let found = |from, to| {
        entries(&original, &with_text_replaced("saved-functions", from, to).path("model"))
    };
    // Three traces of two functions have this node, and no signature does.
    assert_eq!(
        found("op: \"Relu\"", "op: \"Selu\""),
        json!([[], [["changed", "Relu", "Relu"]], []])
    );
    assert_eq!(found("op: \"Sin\"", "op: \"Cos\""), json!([[], [["changed", "Sin", "Sin"]], []]));
    let renamed = json!([[["removed", "decode", null], ["added", null, "other"]], [], []]);
    assert_eq!(found("local_name: \"decode\"", "local_name: \"other\""), renamed);
    assert_eq!(
        found("key: \"text\"", "key: \"word\""),
        json!([[["changed", "decode", "decode"]], [], []])
    );
    assert_ne!(found("bound_inputs: 2", "bound_inputs: 3"), json!([[], [], []]));

    let other = with_text_replaced("saved-functions", "op: \"Relu\"", "op: \"Selu\"");
    diff(&original, &other.path("model"), &["--signature", "serving_default"]).exits(0);
}

#[test]
fn a_frozen_saved_model_is_the_same_unless_it_lacks_a_saved_function() {
    let folder = Scratch::empty();
    for (name, status) in [("dense", 0), ("vocabulary", 0), ("saved-functions", 1)] {
        run(&[&"freeze", &model(name), &"--to", &"saved-model", &"-o", &folder.path(name)])
            .exits(0);
        diff(&model(name), &folder.path(name), &[]).exits(status);
    }
}

#[test]
fn a_signature_that_is_fed_in_mid_graph_hides_nothing_from_another() {
    let nodes =
        [placeholder("x", &[]), node("h Sin x", &[T_FLOAT]), node("y Neg h", &[T_FLOAT])].concat();
    let tail = signature("y", "")
        .replace("key: 'y' value { inputs", "key: 'tail' value { inputs")
        .replace("x:0", "h:0");
    let model = meta_graph("serve", &nodes, &(signature("y", "") + &tail));
    assert_eq!(
        entries_after_edits(MODEL, &model, &[("Sin", "Cos")]),
        json!([[], [["changed", "h", "h"]], []])
    );
}

#[test]
fn external_weights_are_compared_by_their_contents() {
    let ((a, _), (b, file)) = (with_external_weights(), with_external_weights());
    let (ours, theirs) = (a.path("graph.pb"), b.path("graph.pb"));
    diff(&ours, &theirs, &[]).exits(0);
    b.edit(&file, |bytes| bytes[0] ^= 1);
    assert_eq!(
        diff(&ours, &theirs, &["--json"]).exits(1).json()["weights"][0]["elements"]["differing"],
        1
    );
    fs::remove_file(b.path(&file)).unwrap();
    diff(&ours, &theirs, &[]).exits(2).says("are missing");
}

#[test]
fn an_asset_that_no_op_reads_counts() {
    let rest = "asset_file_def { tensor_info { name: 'path:0' } filename: 'notes.txt' }".to_owned()
        + &signature("y", "");
    let nodes =
        [placeholder("x", &[]), node("y Neg x", &[T_FLOAT]), constant("path", "DT_STRING", "")]
            .concat();
    let folder = Scratch::empty();
    for side in ["a", "b"] {
        folder.write(&format!("{side}/{MODEL}"), meta_graph("serve", &nodes, &rest));
        folder.write(&format!("{side}/assets/notes.txt"), side);
    }
    let name = "assets/notes.txt";
    assert_eq!(
        entries(&folder.path("a"), &folder.path("b")),
        json!([[], [], [["changed", name, name]]])
    );
}

#[test]
fn what_cannot_be_read_is_only_a_warning_beside_a_difference() {
    let other = Scratch::of("dense-tanh");
    other.edit("model/variables/variables.data-00000-of-00001", |bytes| bytes[0] ^= 1);
    diff(&model("dense"), &other.path("model"), &[]).exits(1).says("not all was compared");
    fs::remove_dir_all(other.path("model/variables")).unwrap();
    diff(&model("dense"), &other.path("model"), &[]).exits(1).says("not all was compared");
}

#[test]
fn a_step_that_has_lost_its_index_is_not_compared_by_structure_alone() {
    let copy = Scratch::of("v1-ref");
    fs::remove_file(copy.path("model.ckpt.index")).unwrap();
    let meta = copy.path("model.ckpt.meta");
    diff(&meta, &fixture("v1-ref/model.ckpt.meta"), &[]).exits(2).says("model.ckpt");
    run(&[&"verify", &meta]).exits(1);
}

#[test]
fn git_gets_a_text_diff_of_text_that_is_no_model() {
    let folder = Scratch::empty();
    // The second would parse as a GraphDef with no nodes.
    for field in ["max_batch_size", "version"] {
        let [old, new] =
            [8, 64].map(|n| folder.write(&format!("{n}.pbtxt"), format!("{field}: {n} # \x7f\n")));
        let outcome =
            run(&[&"diff", &"--git", &"c.pbtxt", &old, &"1", &"100644", &new, &"2", &"100644"]);
        let lines = format!("-{field}: 8 # \\u{{7f}}\n+{field}: 64 # \\u{{7f}}\n");
        assert!(outcome.stdout.ends_with(&lines) && outcome.stderr.is_empty(), "{outcome:?}");
    }
}

#[test]
fn the_page_replaces_a_compared_file_only_by_force() {
    let folder = Scratch::empty();
    let graph = folder.write("g.pbtxt", placeholder("x", &[]));
    let page = ["--html", graph.to_str().unwrap()];
    diff(&graph, &graph, &page).exits(2).says("--force");
    assert!(diff(&graph, &graph, &["--html", "-"]).exits(0).stdout.trim_end().ends_with("</html>"));
    diff(&graph, &graph, &[page[0], page[1], "--force"]).exits(0);
    assert!(fs::read_to_string(&graph).unwrap().contains("<html"));
}
