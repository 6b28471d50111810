//! What TensorFlow would fail to load, and what only looks so. `oracle/verify.py` asks TensorFlow.

use std::fs;

use super::assert_fault;
use crate::edited::with_text_replaced;
use crate::scratch::Scratch;
use crate::support::{fixture, run};
use crate::text_models::*;

fn neg(attrs: &[(&str, &str)]) -> String {
    node("y Neg x", &[&[T_FLOAT], attrs].concat())
}

fn on_device(device: &str) -> String {
    neg(&[]).replace("op:", &format!("device: '{device}' op:"))
}

/// Each text follows a `float32[2,3]` called `x`, and must have the fault that it is paired with.
fn assert_faults(cases: &[(String, &str)]) {
    let folder = Scratch::empty();
    for (text, fault) in cases {
        folder.write("g.pbtxt", placeholder("x", &[2, 3]) + text);
        assert_fault(&folder, "g.pbtxt", fault);
    }
}

#[test]
fn attributes_are_held_to_their_op() {
    let pool = |strides: &str, padding: &str| {
        let window = ("ksize", "list { i: [1, 1, 1, 1] }");
        placeholder("z", &[1, 2, 2, 1])
            + &node("y MaxPool z", &[window, ("strides", strides), ("padding", padding)])
    };
    assert_faults(&[
        (node("y Neg x", &[]), "\"T\" is missing"),
        (pool("i: 1", "s: 'SAME'"), "must be of kind list(int), not int"),
        (pool("list { f: [1, 1, 1, 1] }", "s: 'SAME'"), "not list(float)"),
        (pool("list { i: 1 }", "s: 'SAME'"), "has 1 item, but needs at least 4"),
        (pool("list { i: [1, 0, 1, 1] }", "s: 'SAME'"), "strides must be 4 positive numbers"),
        (pool("list { i: [1, 1, 1, 1] }", "s: 'same'"), "is \"same\", but must be one of"),
        (node("y AddN", &[T_FLOAT, ("N", "i: 0")]), "must be at least 1"),
        (node("y Invert x", &[T_FLOAT]), "is \"float32\", but must be one of"),
        (node("y Neg x", &[("T", "type: DT_FLOAT_REF")]), "holds a ref type"),
        (node("y Neg x", &[("T", "placeholder: 'T'")]), "only a function can have"),
        (placeholder("y", &[-2]), "no valid shape"),
    ]);
}

#[test]
fn names_calls_devices_and_versions_are_checked() {
    assert_faults(&[
        (node("_y NoOp", &[]), "a name that TensorFlow does not allow"),
        (node("y neg x", &[]), "neither an op nor a function"),
        (node("y __inference_f_12 x", &[]), "neither an op nor a function"),
        (library("Neg", ""), "has the name of an op"),
        (node("y f x", &[]) + &library("f", &node("c f x", &[])), "recursive"),
        (node("n NextIteration y", &[T_FLOAT]) + &node("y Neg n", &[T_FLOAT]), "has no Merge"),
        (on_device("gpu0"), "no device name"),
        (on_device("/cpu:0/gpu:0"), "no device name"),
        (neg(&[("_class", "list { s: 'loc:@gone' }")]), "colocated with \"gone\""),
        (node("y Assign x x", &[T_FLOAT]), "must be a ref"),
        ("versions { min_consumer: 99999 }".into(), "needs a reader of version 99999"),
        (
            node("y TopK x", &[T_FLOAT, ("k", "i: 1")]) + "versions { producer: 7 }",
            "removed in version 7",
        ),
    ]);
}

#[test]
fn shapes_that_cannot_fit_are_faults() {
    let variable = |op: &str| node(&format!("v {op}"), &[DTYPE_FLOAT, ("shape", &shape(&[4, 4]))]);
    let recorded = format!("list {{ {} }}", shape(&[5]));
    let axis = constant("axis", "DT_INT32", "int_val: 2");
    assert_faults(&[
        (node("y MatMul x x", &[T_FLOAT]), "MatMul \"y\""),
        (variable("VariableV2") + &node("y MatMul x v", &[T_FLOAT]), "MatMul \"y\""),
        (
            variable("VarHandleOp")
                + &node("r ReadVariableOp v", &[DTYPE_FLOAT])
                + &node("y MatMul x r", &[T_FLOAT]),
            "MatMul \"y\"",
        ),
        (
            variable("VariableV2") + &node("y Assign v x", &[T_FLOAT]),
            "to a variable of shape [4,4]",
        ),
        (placeholder("z", &[4]) + &node("y AddN x z", &[T_FLOAT, ("N", "i: 2")]), "AddN \"y\""),
        (axis + &node("y ArgMax x axis", &[T_FLOAT]), "ArgMax \"y\""),
        (node("y LRN x", &[]), "must have rank 4"),
        (neg(&[("_output_shapes", &recorded)]), "its _output_shapes has [5]"),
        (neg(&[("_output_shapes", "list {}")]), "its _output_shapes has 0 shapes"),
    ]);
}

#[test]
fn what_tensorflow_loads_is_sound() {
    let folder = Scratch::empty();
    for text in [
        on_device("/job:worker/task:1/device:FPGA:*"),
        on_device("gpu:0"),
        neg(&[("colour", "i: 1")]),
        node("y Squeeze x", &[T_FLOAT, ("squeeze_dims", "")]),
        node("y TopK x", &[T_FLOAT, ("k", "i: 1")]),
        node("y MyOp x", &[]) + "versions { producer: 99999 }",
        library("f", &node("unused Neg", &[])),
        node("y f x", &[("_disable_call_shape_inference", "b: true")])
            + &library("f", &node("again f x", &[])),
    ] {
        run(&[&"verify", &folder.write("g.pbtxt", placeholder("x", &[2, 3]) + &text)]).exits(0);
    }
}

#[test]
fn what_a_loader_looks_up_or_runs_is_checked() {
    let model =
        |nodes: &str, rest: &str| meta_graph("serve", &(placeholder("x", &[]) + nodes), rest);
    let init = node_list("saved_model_main_op", "init");
    let (key, value) = ("type: DT_INT64", "type: DT_FLOAT");
    let table = [
        node("table HashTableV2", &[("key_dtype", key), ("value_dtype", value)]),
        constant("keys", "DT_INT64", "tensor_shape { dim { size: 2 } } int64_val: 7"),
        constant("values", "DT_FLOAT", "tensor_shape { dim { size: 2 } } float_val: [1, 2]"),
        node("init LookupTableImportV2 table keys values", &[("Tin", key), ("Tout", value)]),
    ];
    let variables =
        r"collection_def { key: 'variables' value { bytes_list { value: '\n\003v:0' } } }";
    let saver =
        "saver_def { filename_tensor_name: 'x:0' save_tensor_name: 'x:0' restore_op_name: 'gone' }";
    let folder = Scratch::empty();
    for (text, fault) in [
        (model("", &node_list("losses", "gone")), "collection \"losses\" names \"gone\""),
        (model("", variables), "collection \"variables\" names \"v:0\""),
        (model("", saver), "the saver names \"gone\""),
        (model(&node("init Neg x", &[T_FLOAT]), &init), "which no loader feeds"),
        (model(&table.concat(), &init), "a second value"),
    ] {
        folder.write("saved_model.pbtxt", text);
        assert_fault(&folder, "", fault);
    }
}

#[test]
fn saved_objects_must_be_whole() {
    for (name, from, to, fault) in [
        (
            "dense",
            "concrete_function_name: \"",
            "concrete_function_name: \"gone",
            "is not in the library",
        ),
        ("dense", "bound_inputs: ", "bound_inputs: 99", "which it lacks"),
        ("dense", "local_name: \"head\"", "local_name: \"tail\"", "the checkpoint has no value"),
        ("mutable-table", "\"_create_resource\"", "\"other\"", "no function that makes it"),
        ("mutable-table", "bound_inputs: 1\n", "\n", "takes more than it is given"),
        ("vocabulary", "operation: \"", "operation: \"gone", "the saved constant"),
        ("vocabulary", "asset {", "asset { asset_file_def_index: 7", "no entry 7"),
    ] {
        assert_fault(&with_text_replaced(name, from, to), "model", fault);
    }
}

#[test]
fn a_vocabulary_that_cannot_fill_its_table_is_a_fault() {
    let copy = Scratch::of("vocabulary");
    for (words, fault) in
        [("a\n\nb\n", "the line is empty"), ("a\nb\na\n", "another value"), ("", "empty")]
    {
        copy.write("model/assets/words.txt", words);
        assert_fault(&copy, "model", fault);
    }
}

#[test]
fn external_weights_must_be_there_and_unchanged() {
    let (folder, file) = with_external_weights();
    run(&[&"verify", &folder.path("graph.pb")]).exits(0);
    folder.edit(&file, |bytes| bytes[100] ^= 1);
    assert_fault(&folder, "graph.pb", "checksum");
    folder.edit(&file, |bytes| bytes.truncate(100));
    assert_fault(&folder, "graph.pb", "the file has 100 B");
    fs::remove_file(folder.path(&file)).unwrap();
    assert_fault(&folder, "graph.pb", "are missing");
}

#[test]
fn a_file_must_hold_what_its_name_says() {
    let graph = fs::read(fixture("v1-ref/graph.pbtxt")).unwrap();
    let model = fs::read(fixture("dense/model/saved_model.pb")).unwrap();
    let meta = fs::read(fixture("v1-ref/model.ckpt.meta")).unwrap();
    for (name, contents, fault) in [
        ("saved_model.pbtxt", &graph[..], "not a SavedModel"),
        ("saved_model.pbtxt", &model, "must be called saved_model.pb"),
        ("model.meta", &graph, "not a MetaGraph"),
        (".meta", &meta[..meta.len() / 2], ".meta"),
    ] {
        let folder = Scratch::empty();
        folder.write(name, contents);
        assert_fault(&folder, "", fault);
    }
}

#[test]
fn damaged_debug_information_is_a_fault() {
    let copy = Scratch::of("debug-info");
    copy.edit("model/debug/saved_model_debug_info.pb", |bytes| bytes.truncate(5));
    assert_fault(&copy, "model", "saved_model_debug_info.pb");
}

#[cfg(unix)]
#[test]
fn an_asset_that_links_outside_is_read_only_if_trusted() {
    let copy = Scratch::of("vocabulary");
    let (asset, outside) = (copy.path("model/assets/words.txt"), copy.path("words.txt"));
    fs::rename(&asset, &outside).unwrap();
    std::os::unix::fs::symlink(&outside, &asset).unwrap();
    let (model, original) = (copy.path("model"), fixture("vocabulary/model"));
    assert_fault(&copy, "model", "--trust-links");
    run(&[&"verify", &model, &"--trust-links"]).exits(0);
    run(&[&"diff", &model, &original]).exits(2).says("--trust-links");
    run(&[&"diff", &model, &original, &"--trust-links"]).exits(0);
    run(&[&"inspect", &model]).exits(0).says("--trust-links");
    assert_eq!(run(&[&"inspect", &model, &"--trust-links"]).exits(0).stderr, "");
}
