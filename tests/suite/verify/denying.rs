//! `verify --deny`.

use graphfrost::{ErrorKind, Risk, VerifyOptions, verify_with};

use crate::scratch::Scratch;
use crate::support::{fixture, run};
use crate::text_models::{constant, node, string};

fn risks_in(path: &std::path::Path) -> Vec<Risk> {
    let options = VerifyOptions::new().deny(Risk::ALL.iter().copied());
    let model = verify_with(path, &options).unwrap().next().unwrap();
    assert!(model.faults.iter().all(|fault| fault.kind() == ErrorKind::Denied), "{model:?}");
    assert_eq!(model.is_sound(), model.denied.is_empty());
    model.denied
}

fn risks_of(nodes: &[&str]) -> Vec<Risk> {
    let scratch = Scratch::empty();
    risks_in(&scratch.write("model.pbtxt", nodes.concat()))
}

fn save() -> String {
    let keys = constant("keys", "DT_STRING", "tensor_shape { dim { size: 1 } } string_val: ''");
    let attrs = [("dtypes", "list { type: DT_STRING }")];
    string("path", "log") + &keys + &node("save SaveV2 path keys keys path", &attrs)
}

/// A SavedModel whose signature gives `y`.
fn served(nodes: &[&str], rest: &str) -> String {
    format!(
        r#"saved_model_schema_version: 1 meta_graphs {{ meta_info_def {{ tags: "serve" }}
        graph_def {{ {} }} {rest} signature_def {{ key: "serving_default"
        value {{ outputs {{ key: "y" value {{ name: "y:0" }} }} }} }} }}"#,
        nodes.concat()
    )
}

#[test]
fn savers_and_assets_do_not_count() {
    let options = VerifyOptions::new().deny(Risk::ALL.iter().copied());
    for model in verify_with(fixture(""), &options).unwrap() {
        let has_nans = model.path.contains("dtypes");
        let expected = if has_nans { vec![Risk::NonFinite] } else { Vec::new() };
        assert_eq!(model.denied, expected, "{model:?}");
    }
}

#[test]
fn a_variable_must_be_finite_in_every_float_dtype() {
    let checkpoint = fixture("dtypes/model/variables/variables");
    run(&[&"verify", &checkpoint, &"--deny=code,network"]).exits(0);
    let said = run(&[&"verify", &checkpoint, &"--deny=non-finite"]).exits(1).stdout;
    for dtype in ["bfloat16", "float16", "float32", "float64"] {
        assert!(said.contains(&format!("\"stored/{dtype}\" has 1 NaN and 1 infinite")), "{said}");
    }
    run(&[&"verify", &checkpoint, &"--deny=nan"]).exits(2).says("non-finite");
}

#[test]
fn a_constant_may_be_infinite_but_not_nan() {
    assert_eq!(risks_of(&[&constant("c", "DT_FLOAT", "float_val: -inf")]), []);
    assert_eq!(risks_of(&[&constant("c", "DT_FLOAT", "float_val: nan")]), [Risk::NonFinite]);
}

#[test]
fn each_kind_of_op_is_found_though_nothing_runs_it() {
    let path = string("path", "log");
    let callback = [("token", "s: 't'"), ("Tin", "list {}"), ("Tout", "list {}")];
    for (node, risk) in [
        (node("n WriteFile path path", &[]), Risk::FileWrites),
        (node("n ReadFile path", &[]), Risk::FileReads),
        (node("n WorkerHeartbeat path", &[]), Risk::Network),
        (node("n PyFunc", &callback), Risk::Code),
        (node("n Stranger", &[]), Risk::UnknownOps),
    ] {
        assert_eq!(risks_of(&[&served(&[&path, &string("y", ""), &node], "")]), [risk]);
    }
}

#[test]
fn printing_counts_only_if_it_goes_to_a_file() {
    let print = |stream| node("n PrintV2 text", &[("output_stream", stream)]);
    assert_eq!(risks_of(&[&string("text", "a"), &print("s: 'stderr'")]), []);
    assert_eq!(risks_of(&[&string("text", "a"), &print("s: 'file://log'")]), [Risk::FileWrites]);
}

#[test]
fn a_save_counts_if_using_or_loading_the_model_runs_it() {
    let y = |inputs| node(&format!("y Identity {inputs}"), &[("T", "type: DT_STRING")]);
    assert_eq!(risks_of(&[&served(&[&save(), &y("path")], "")]), []);
    assert_eq!(risks_of(&[&served(&[&save(), &y("path ^save")], "")]), [Risk::FileWrites]);

    let saver = "saver_def { filename_tensor_name: 'path:0' save_tensor_name: 'path:0' \
        restore_op_name: 'save' }";
    assert_eq!(risks_of(&[&served(&[&save(), &y("path")], saver)]), [Risk::FileWrites]);

    let x = node("x Placeholder", &[("dtype", "type: DT_STRING")]);
    assert_eq!(risks_of(&[&x, &save(), &y("x")]), []);
    assert_eq!(risks_of(&[&x, &save(), &y("x ^save")]), [Risk::FileWrites]);

    let text = node("x Placeholder", &[("dtype", "type: DT_STRING"), ("shape", "shape {}")]);
    let number = node("y StringToNumber x ^save", &[]);
    let versions = "versions { producer: 1000 }";
    assert_eq!(risks_of(&[&text, &save(), &number, versions]), [Risk::FileWrites]);
}

#[test]
fn a_model_with_an_asset_may_read_only_that() {
    let asset = "asset_file_def { tensor_info { name: 'asset:0' } filename: 'words' }";
    // A signature would read the path that the node holds, and not the one that a loader feeds.
    let cases = [
        ("unused", "asset", &[][..]),
        ("unused", "other", &[Risk::FileReads]),
        ("y", "asset", &[Risk::FileReads]),
    ];
    for (name, source, risks) in cases {
        let (scratch, mut read) =
            (Scratch::empty(), node(&format!("{name} ReadFile {source}"), &[]));
        if name != "y" {
            read += &string("y", "");
        }
        scratch.write("assets/words", "frost");
        let nodes = [&*string("asset", "words"), &string("other", "words"), &read];
        assert_eq!(risks_in(&scratch.write("saved_model.pbtxt", served(&nodes, asset))), risks);
    }
}

#[test]
fn reading_an_empty_path_counts() {
    let read = node("y ReadFile path", &[]);
    assert_eq!(risks_of(&[&served(&[&string("path", ""), &read], "")]), [Risk::FileReads]);
}

#[test]
fn weights_that_were_not_read_do_not_pass_for_finite() {
    let scratch = Scratch::empty();
    let attrs = [("dtype", "type: DT_FLOAT"), ("shape", "shape {}")];
    let graph = scratch.write("graph.pbtxt", node("w VariableV2", &attrs));
    for name in ["a", "b"] {
        let index = fixture("v1-loop").join("model.ckpt.index");
        std::fs::copy(index, scratch.path(&format!("{name}.index"))).unwrap();
    }
    let verified = |options| verify_with(&graph, &options).unwrap().next().unwrap();
    assert!(verified(VerifyOptions::new()).is_sound());
    let faults = verified(VerifyOptions::new().deny([Risk::NonFinite])).faults;
    assert!(faults[0].to_string().contains("several checkpoints"), "{faults:?}");
}
