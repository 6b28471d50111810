//! `--to saved-model`. `oracle/saved_model.py` has TensorFlow serve the results.

use graphfrost_proto::tf::collection_def::Kind;
use graphfrost_proto::tf::tensor_info::Encoding;

use super::*;

fn meta_graph(scratch: &Scratch, folder: &str) -> tf::MetaGraphDef {
    decode::<tf::SavedModel>(&scratch.path(folder).join("saved_model.pb")).meta_graphs.remove(0)
}

fn keys(infos: &BTreeMap<String, tf::TensorInfo>) -> Vec<&str> {
    infos.keys().map(String::as_str).collect()
}

#[test]
fn it_keeps_the_signature_and_the_init_op_and_we_read_it_back() {
    let scratch = Scratch::of("vocabulary");
    let report = run_in(&scratch, "freeze model --to saved-model -o out --json").exits(0).json();
    assert_eq!(Vec::from_iter(contents(&scratch.path("out")).keys()), ["saved_model.pb"]);
    let (old, new) = (meta_graph(&scratch, "model"), meta_graph(&scratch, "out"));
    let [old_def, new_def] = [&old, &new].map(|meta| &meta.signature_def["serving_default"]);
    assert_eq!(new.meta_info_def.as_ref().unwrap().tags, ["serve"]);
    assert_eq!(new_def.method_name, old_def.method_name);
    assert_eq!(keys(&new_def.outputs), keys(&old_def.outputs));
    let encoding = Some(Encoding::Name("words:0".into()));
    assert_eq!(
        new_def.inputs["words"],
        tf::TensorInfo { encoding, ..old_def.inputs["words"].clone() }
    );
    let Some(Kind::NodeList(init)) = &new.collection_def["saved_model_main_op"].kind else {
        panic!("the init op is not a node")
    };
    assert_eq!(report["init_ops"], serde_json::json!(init.value));

    run_in(&scratch, "verify out").exits(0);
    run_in(&scratch, "diff model out").exits(0);
    assert!(run_in(&scratch, "inspect out").exits(0).stdout.contains("serving_default"));
    let again = run_in(&scratch, "freeze out -o again.pb --json").exits(0).json();
    assert_eq!((&again["outputs"], &again["tables"]), (&report["outputs"], &report["tables"]));
}

#[test]
fn a_bare_graph_gets_the_usual_tag_and_signature() {
    let scratch = Scratch::of("v1-ref");
    let words = "freeze graph.pbtxt --outputs y:0 --to saved-model -o out --json";
    assert_eq!(run_in(&scratch, words).exits(0).json()["inputs"]["x"], "x:0");
    let meta = meta_graph(&scratch, "out");
    let def = &meta.signature_def["serving_default"];
    assert_eq!((keys(&def.inputs), keys(&def.outputs)), (vec!["x"], vec!["y"]));
    assert_eq!(meta.meta_info_def.unwrap().tags, ["serve"]);
}

#[test]
fn promoted_state_joins_the_signature_and_has_one_for_its_first_value() {
    let scratch = Scratch::of("counter");
    let words = "freeze model --mutable promote --to saved-model -o out --json";
    assert_eq!(run_in(&scratch, words).exits(0).json()["state"][0]["key"], "count");
    let defs = meta_graph(&scratch, "out").signature_def;
    assert_eq!(keys(&defs["serving_default"].inputs), ["count", "x"]);
    assert!(defs["serving_default"].outputs.contains_key("count/next"));
    assert_eq!(keys(&defs["initial_state"].outputs), ["count"]);
    assert!(defs["initial_state"].inputs.is_empty());
}

#[test]
fn a_kept_variable_survives_being_frozen_again() {
    let scratch = Scratch::of("counter");
    run_in(&scratch, "freeze model --mutable keep --to saved-model -o out").exits(0);
    run_in(&scratch, "verify out").exits(0);
    run_in(&scratch, "diff model out").exits(0);
    let again = run_in(&scratch, "freeze out --mutable keep -o again.pb --json").exits(0).json();
    assert_eq!(again["kept_variables"], serde_json::json!(["count"]));
}

#[test]
fn an_output_is_never_a_ref() {
    let scratch = Scratch::of("v1-ref");
    let words = "freeze model.ckpt.meta --outputs steps/Assign --mutable keep --to saved-model";
    let report = run_in(&scratch, &format!("{words} -o out --json")).exits(0).json();
    assert_eq!(report["outputs"]["steps/Assign"], "steps/Assign/read:0");
    assert_eq!(
        ops(&meta_graph(&scratch, "out").graph_def.unwrap())["steps/Assign/read"],
        "Identity"
    );
}

#[test]
fn it_replaces_only_a_saved_model() {
    let (scratch, words) = (Scratch::of("dense"), "freeze model --to saved-model -o out");
    scratch.write("out/assets/logo.png", "mine");
    run_in(&scratch, words).exits(2).says("logo.png");
    fs::remove_file(scratch.path("out/assets/logo.png")).unwrap();
    scratch.write("out/saved_model.pb", "old");
    scratch.write("out/notes.txt", "mine");
    run_in(&scratch, words).exits(2).says("notes.txt");
    fs::remove_file(scratch.path("out/notes.txt")).unwrap();
    run_in(&scratch, words).exits(0);
    assert_eq!(contents(&scratch.path("out")).len(), 1);
}
