//! What a loader restores counts, and what it does not restore is no obstacle.

use std::fs;

use graphfrost_proto::tf;

use super::{diff, model};
use crate::edited::with_meta_graph_edited;
use crate::scratch::Scratch;
use crate::support::run;
use crate::text_models::*;

#[test]
fn a_variable_that_no_function_captures_counts() {
    let without_functions = |names: [&str; 2]| {
        with_meta_graph_edited("saved-functions", |meta| {
            let objects = meta.object_graph_def.as_mut().unwrap();
            let children = &mut objects.nodes[0].children;
            children.retain(|child| !child.local_name.ends_with("code"));
            let loose =
                children.iter_mut().filter(|it| ["gain", "shift"].contains(&&*it.local_name));
            for (child, name) in loose.zip(names) {
                child.local_name = name.into();
                objects
                    .concrete_functions
                    .retain(|_, it| !it.bound_inputs.contains(&child.node_id));
            }
        })
    };
    let [a, b] = [["p", "q"], ["q", "p"]].map(without_functions);
    diff(&a.path("model"), &a.path("model"), &[]).exits(0);
    assert_eq!(
        diff(&a.path("model"), &b.path("model"), &["--json"]).json()["verdict"],
        "retrained"
    );
}

#[test]
fn assets_that_swap_their_contents_differ() {
    let rest = signature("y", "")
        + "asset_file_def { tensor_info { name: 'p:0' } filename: 'p' }
           asset_file_def { tensor_info { name: 'q:0' } filename: 'q' }
           object_graph_def {
             nodes { children { node_id: 1 local_name: 'p' } children { node_id: 2 local_name: 'q' } }
             nodes { asset {} } nodes { asset { asset_file_def_index: 1 } } }";
    let paths = ["p", "q"].map(|name| constant(name, "DT_STRING", "")).concat();
    let nodes = placeholder("x", &[]) + &node("y Neg x", &[T_FLOAT]) + &paths;
    let folder = Scratch::empty();
    for (side, p, q) in [("a", "1", "2"), ("b", "2", "1")] {
        folder.write(&format!("{side}/saved_model.pbtxt"), meta_graph("serve", &nodes, &rest));
        folder.write(&format!("{side}/assets/p"), p);
        folder.write(&format!("{side}/assets/q"), q);
    }
    diff(&folder.path("a"), &folder.path("a"), &[]).exits(0);
    diff(&folder.path("a"), &folder.path("b"), &[]).exits(1);
}

#[test]
fn the_function_that_saves_a_table_counts() {
    let edit_saver = |change: fn(&mut tf::SavedConcreteFunction)| {
        with_meta_graph_edited("mutable-table", |meta| {
            let traces = &mut meta.object_graph_def.as_mut().unwrap().concrete_functions;
            change(traces.iter_mut().find(|(name, _)| name.contains("save_fn")).unwrap().1);
        })
    };
    let without_captures = edit_saver(|trace| trace.bound_inputs.clear());
    diff(&model("mutable-table"), &without_captures.path("model"), &[]).exits(1);
    let without_signature = edit_saver(|trace| trace.canonicalized_input_signature = None);
    run(&[&"verify", &without_signature.path("model")]).exits(1);
}

/// The bare graph of `v1-ref` with more nodes, beside its checkpoint.
fn training_graph(more: &str) -> Scratch {
    let copy = Scratch::of("v1-ref");
    copy.write("graph.pbtxt", fs::read_to_string(copy.path("graph.pbtxt")).unwrap() + more);
    copy
}

#[test]
fn a_variable_that_no_saver_covers_needs_no_value() {
    let copy = training_graph(&node("local VariableV2", &[DTYPE_FLOAT, ("shape", "shape {}")]));
    let graph = copy.path("graph.pbtxt");
    assert_eq!(diff(&graph, &graph, &["--json"]).exits(0).json()["compared"]["variables"], true);
}

#[test]
fn a_saved_iterator_is_compared_by_its_tensor() {
    let nodes = [
        string("key", "hidden/bias"),
        string("whole", ""),
        node("state RestoreV2 key key whole", &[("dtypes", "list { type: DT_FLOAT }")]),
        node("iterator IteratorV2", &[("shared_name", "s: 'it'")]),
        node("load DeserializeIterator iterator state", &[]),
    ];
    let weights = |more: &str| {
        let copy = training_graph(more);
        let graph = copy.path("graph.pbtxt");
        diff(&graph, &graph, &["--json"]).exits(0).json()["compared"]["weights"].as_u64().unwrap()
    };
    assert_eq!(weights(&nodes.concat()), weights(&nodes[..4].concat()) + 1);
}

/// A model whose init op is `start` and whose output is `y` must be the same as its frozen form.
fn assert_same_once_frozen(nodes: &[String], rest: &str) {
    let folder = Scratch::empty();
    let rest = signature("y", "") + &node_list("saved_model_main_op", "start") + rest;
    folder.write("model/saved_model.pbtxt", meta_graph("serve", &nodes.concat(), &rest));
    let (model, frozen) = (folder.path("model"), folder.path("frozen"));
    run(&[&"freeze", &model, &"--to", &"saved-model", &"-o", &frozen]).exits(0);
    diff(&model, &frozen, &["--signature", "y"]).exits(0);
}

#[test]
fn a_write_that_freezing_drops_is_no_difference_from_the_frozen_model() {
    let nodes = [
        placeholder("x", &[]),
        constant("one", "DT_FLOAT", "float_val: 1"),
        node("count VariableV2", &[DTYPE_FLOAT, ("shape", "shape {}")]),
        node("start Assign count one", &[T_FLOAT]),
        node("bump AssignAdd count one", &[T_FLOAT]),
        node("y Neg x ^bump", &[T_FLOAT]),
        node("restore NoOp", &[]),
    ];
    assert_same_once_frozen(&nodes, "saver_def { restore_op_name: 'restore' }");
}

#[test]
fn a_dense_table_is_the_same_once_frozen() {
    let (int, buckets) = ("type: DT_INT64", "tensor_shape { dim { size: 4 } dim { size: 1 } }");
    let types = [("Tin", int), ("Tout", FLOAT)];
    let nodes = [
        placeholder("x", &[]),
        constant("empty", "DT_INT64", "int64_val: -1"),
        constant("deleted", "DT_INT64", "int64_val: -2"),
        constant("keys", "DT_INT64", &format!("{buckets} int64_val: -1")),
        constant("values", "DT_FLOAT", buckets),
        node(
            "table MutableDenseHashTableV2 empty deleted",
            &[("key_dtype", int), ("value_dtype", FLOAT), ("shared_name", "s: 't'")],
        ),
        node(
            "hidden PlaceholderWithDefault keys",
            &[("dtype", int), ("shape", "shape { unknown_rank: true }")],
        ),
        node("start LookupTableImportV2 table hidden values", &types),
        node("key Cast x", &[("SrcT", FLOAT), ("DstT", int)]),
        node("y LookupTableFindV2 table key x", &types),
    ];
    assert_same_once_frozen(&nodes, "");
}
