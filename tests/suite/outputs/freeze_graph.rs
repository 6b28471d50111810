//! The `freeze_graph` subcommand. `oracle/freeze_graph.py` compares it with TensorFlow's script.

use super::*;
use crate::text_models::{constant, node};

const BARE: &str = "--input_graph=graph.pbtxt --input_checkpoint=model.ckpt";

fn attempt(scratch: &Scratch, flags: &str) -> CommandOutput {
    run_in(scratch, &format!("freeze_graph --output_graph=out.pb {flags}"))
}

fn frozen(scratch: &Scratch, flags: &str) -> tf::GraphDef {
    attempt(scratch, flags).exits(0);
    decode(&scratch.path("out.pb"))
}

#[test]
fn every_spelling_and_input_form_gives_one_graph() {
    let scratch = Scratch::of("v1-ref");
    let expected = frozen(&scratch, &format!("{BARE} --output_node_names=y"));
    assert_eq!(ops(&expected)["hidden/kernel"], "Const");
    for flags in [
        "--input_binary --clear_devices",
        "--input_binary True --clear_devices=true --checkpoint_version 2",
        "--input_binary=false --input_saver= --initializer_nodes= --variable_names_whitelist=",
        "--restore_op_name=save/restore_all --filename_tensor_name save/Const:0",
        "--input_meta model.ckpt.meta --input_graph=",
    ] {
        let graph = frozen(&scratch, &format!("{BARE} {flags} --output_node_names y"));
        assert_eq!(ops(&graph), ops(&expected), "{flags}");
    }
}

#[test]
fn the_lists_spare_variables() {
    let scratch = Scratch::of("v1-ref");
    for list in ["denylist=steps", "blacklist=steps", "whitelist=hidden/kernel,hidden/bias"] {
        let graph =
            frozen(&scratch, &format!("{BARE} --output_node_names=y --variable_names_{list}"));
        assert_eq!([ops(&graph)["steps"], ops(&graph)["hidden/bias"]], ["VariableV2", "Const"]);
    }
    attempt(&scratch, &format!("{BARE} --output_node_names=y --variable_names_denylist=step"))
        .exits(0)
        .says("no variable node called \"step\"");
}

/// `w` is in no checkpoint, and `reset` assigns it.
fn with_local_variable() -> Scratch {
    let scratch = Scratch::of("v1-ref");
    let nodes = r#"
        node { name: "w" op: "VariableV2" attr { key: "dtype" value { type: DT_FLOAT } }
               attr { key: "shape" value { shape { dim { size: 32 } dim { size: 32 } } } } }
        node { name: "gain" op: "PlaceholderWithDefault" input: "one"
               attr { key: "dtype" value { type: DT_FLOAT } }
               attr { key: "shape" value { shape { unknown_rank: true } } } }
        node { name: "reset" op: "NoOp" input: "^assign" }
        node { name: "idle" op: "NoOp" }"#;
    let operations = float_op("assign", "Assign", "w", "one") + &float_op("y", "Mul", "w", "gain");
    scratch.write("graph.pbtxt", weight("one", "a") + nodes + &operations);
    scratch
}

#[test]
fn initializer_nodes_give_values_and_defaults_stay_feedable() {
    let (scratch, flags) = (with_local_variable(), format!("{BARE} --output_node_names=y"));
    attempt(&scratch, &flags).exits(2).says("no value for variable \"w\"");
    let graph = frozen(&scratch, &format!("{flags} --initializer_nodes=reset"));
    let expected =
        [("gain", "PlaceholderWithDefault"), ("one", "Const"), ("w", "Const"), ("y", "Mul")];
    assert_eq!(ops(&graph), expected.into());
}

#[test]
fn an_output_need_not_have_a_tensor() {
    let flags = format!("{BARE} --output_node_names=reset,idle --variable_names_denylist=w");
    let graph = frozen(&with_local_variable(), &flags);
    assert_eq!(Vec::from_iter(ops(&graph).into_keys()), ["assign", "idle", "one", "reset", "w"]);
    let reset = graph.node.iter().find(|node| node.name == "reset").unwrap();
    assert_eq!(reset.input, ["^assign"]);
}

#[test]
fn a_call_keeps_its_name_in_a_tensorflow_2_model() {
    let flags = "--input_saved_model_dir=model --output_node_names=StatefulPartitionedCall";
    let graph = frozen(&Scratch::of("dense"), flags);
    assert_eq!(ops(&graph)["serving_default_x"], "Placeholder");
    assert!(ops(&graph).contains_key("StatefulPartitionedCall"));
}

#[test]
fn what_is_missing_or_wrong_is_named() {
    let scratch = Scratch::of("v1-ref");
    attempt(&scratch, BARE).exits(2).says("--output_node_names");
    attempt(&scratch, "--output_node_names=y").exits(2).says("--input_graph");
    attempt(&scratch, "--output_node_names=y --input_graph=graph.pbtxt")
        .exits(2)
        .says("--input_checkpoint");
    attempt(&scratch, &format!("{BARE} --output_node_names=squard")).exits(2).says("squared");
    attempt(&scratch, &format!("{BARE} --output_node_names=y --input_saver=checkpoint"))
        .exits(2)
        .says("checkpoint");
    assert!(!scratch.path("out.pb").exists());
}

#[test]
fn a_branch_stays_since_callers_may_feed_its_constant() {
    let scratch = Scratch::of("v1-ref");
    let t_bool = ("T", "type: DT_BOOL");
    let nodes = [
        constant("flip", "DT_BOOL", ""),
        node("fork Switch flip flip", &[t_bool]),
        node("yes Identity fork:1", &[t_bool]),
        node("y Merge fork yes", &[t_bool, ("N", "i: 2")]),
    ];
    scratch.write("g.pbtxt", nodes.concat());
    let flags = "--input_checkpoint=model.ckpt --output_node_names=y --output_graph=o.pb";
    run_in(&scratch, &format!("freeze_graph --input_graph=g.pbtxt {flags}")).exits(0);
    let graph = decode(&scratch.path("o.pb"));
    assert_eq!([ops(&graph)["fork"], ops(&graph)["yes"]], ["Switch", "Identity"]);
}
