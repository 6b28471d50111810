//! Choosing graphs and signatures, and finding init ops, assets and source locations.

use graphfrost::FreezeOptions;
use graphfrost_import::{Request, Signatures};
use graphfrost_ir::loaded::Loaded;

use super::{load, loaded, refused};
use crate::edited::with_meta_graph_edited;
use crate::scratch::Scratch;
use crate::support::fixture;
use crate::text_models::{node, node_list, string};

fn signature(key: &str, body: &str) -> String {
    format!("signature_def {{ key: {key:?} value {{ {body} }} }}")
}

fn keys(model: Loaded) -> Vec<String> {
    model.signatures.into_iter().map(|signature| signature.key).collect()
}

#[test]
fn tags_match_as_a_set_and_default_to_serve() {
    let graph = |tags: &[&str], key| {
        format!("meta_graphs {{ meta_info_def {{ tags: {tags:?} }} {} }}", signature(key, ""))
    };
    let text = graph(&["serve", "gpu"], "a") + &graph(&["serve"], "b") + &graph(&[], "c");
    let scratch = Scratch::empty();
    let path = scratch.write("saved_model.pbtxt", text);
    let tagged = |tags: &[&str]| {
        let tags = Some(tags.iter().map(|&tag| tag.to_owned()).collect());
        load(&path, &Request { tags, ..Request::default() }).map(keys)
    };
    assert_eq!(keys(loaded(&path)), ["b"]);
    assert_eq!(tagged(&["gpu", "serve"]).unwrap(), ["a"]);
    assert_eq!(tagged(&[]).unwrap(), ["c"]);
    refused(tagged(&["gpu"]), r#"the choices are "gpu,serve", "serve", """#);
}

#[test]
fn a_signature_is_chosen_or_the_choices_are_listed() {
    let scratch = Scratch::empty();
    let choose = |present: &[&str], signatures| {
        let text: String = present.iter().map(|key| signature(key, "")).collect();
        let path = scratch.write("g.meta", text + "graph_def {}");
        load(&path, &Request { signatures, ..Request::default() }).map(keys)
    };
    assert_eq!(choose(&["__saved_model_train_op", "only"], Signatures::Default).unwrap(), ["only"]);
    assert_eq!(
        choose(&["a", "serving_default"], Signatures::Default).unwrap(),
        ["serving_default"]
    );
    assert!(choose(&[], Signatures::Default).unwrap().is_empty());
    refused(choose(&["a", "b"], Signatures::Default), r#"the choices are "a", "b""#);
    refused(choose(&["predict"], Signatures::Named("predikt".into())), "did you mean \"predict\"");
}

#[test]
fn composite_tensors_are_flattened() {
    let inputs = r#"
        inputs { key: "s" value { coo_sparse {
            values_tensor_name: "v" indices_tensor_name: "i" dense_shape_tensor_name: "d" } } }
        inputs { key: "r" value { composite_tensor { components [{ name: "a" }, { name: "b" }] } } }"#;
    let model = loaded(&Scratch::empty().write("g.meta", signature("s", inputs)));
    let flat: Vec<_> = model.signatures[0]
        .inputs
        .iter()
        .map(|one| format!("{}={}", one.key, one.tensor))
        .collect();
    assert_eq!(flat, ["r/0=a", "r/1=b", "s/dense_shape=d", "s/indices=i", "s/values=v"]);
}

#[test]
fn the_first_spelling_of_the_init_op_counts_in_a_saved_model_and_none_in_a_meta_graph() {
    let listed = |key| node_list(key, &format!("{key}:0"));
    let by_signature = r#"outputs { key: "__saved_model_init_op" value { name: "signature" } }"#;
    let names = ["table_initializer", "legacy_init_op", "saved_model_main_op"];
    let spellings = names.map(|name| (name, listed(name))).into_iter();
    let (scratch, mut text) = (Scratch::empty(), String::new());
    for (name, spelling) in
        spellings.chain([("signature", signature("__saved_model_init_op", by_signature))])
    {
        text += &spelling;
        let model = scratch.write("saved_model.pbtxt", format!("meta_graphs {{ {text} }}"));
        assert_eq!(loaded(&model).init_ops, [name]);
        assert_eq!(loaded(&scratch.write("g.meta", &text)).init_ops, ["table_initializer"]);
    }
}

#[test]
fn a_bare_graph_is_initialised_by_init_all_tables_alone() {
    let names = [
        "init_all_tables",
        "init_all_tables_1",
        "init_all_tables_for_tests",
        "test/init_all_tables",
    ];
    let nodes = [
        node("t HashTableV2", &[]) + &string("k", ""),
        node("stray LookupTableImportV2 t k k", &[]),
        names.map(|name| node(&format!("{name} NoOp"), &[])).concat(),
    ];
    assert_eq!(loaded(&Scratch::empty().write("g.pbtxt", nodes.concat())).init_ops, names[..2]);
}

#[test]
fn an_asset_must_be_a_real_file_within_the_model() {
    let copy = Scratch::of("vocabulary");
    let secret = copy.write("secret.txt", "salt");
    copy.write(
        "model/assets/big.txt",
        "version https://git-lfs.github.com/spec/v1\noid sha256:a1\nsize 9\n",
    );
    let model = loaded(&copy.path("model"));
    assert_eq!(model.saved.asset(&model.assets[0].file).unwrap().len(), 28);
    for name in ["../../secret.txt", "..\\..\\secret.txt", secret.to_str().unwrap()] {
        refused(model.saved.asset(name), "outside the model");
    }
    refused(model.saved.asset("gone.txt"), "\"gone.txt\" is missing");
    refused(model.saved.asset("big.txt"), "LFS");
}

#[test]
fn older_models_list_their_assets_in_a_collection() {
    use graphfrost_proto::tf::collection_def::{AnyList, Kind};
    use graphfrost_proto::{Message, google, tf};
    let copy = with_meta_graph_edited("vocabulary", |meta| {
        let value = meta.asset_file_def.remove(0).encode_to_vec();
        let list = AnyList { value: vec![google::protobuf::Any { value, ..Default::default() }] };
        let collection = tf::CollectionDef { kind: Some(Kind::AnyList(list)) };
        meta.collection_def.insert("saved_model_assets".into(), collection);
    });
    assert_eq!(loaded(&copy.path("model")).assets[0].file, "words.txt");
}

#[test]
fn a_tables_file_is_found_by_its_whole_path_or_as_it_is_named() {
    let scratch = Scratch::empty();
    let words = scratch.write("en/words.txt", "salt");
    scratch.write("words.txt", "pepper");
    let freeze = |path: &str, options: FreezeOptions| {
        let dtypes = [("key_dtype", "type: DT_STRING"), ("value_dtype", "type: DT_INT64")];
        let columns = [("key_index", "i: -2"), ("value_index", "i: -1")];
        let nodes = [
            node("t HashTableV2", &dtypes) + &string("path", path),
            node("init_all_tables InitializeTableFromTextFileV2 t path", &columns),
            node("y LookupTableSizeV2 t", &[]),
        ];
        let graph = scratch.write("g.pbtxt", nodes.concat());
        graphfrost::freeze(graph, scratch.path("o.pb"), &options.outputs(["y"])).map(|it| it.assets)
    };
    for path in ["en/words.txt", words.to_str().unwrap()] {
        assert_eq!(freeze(path, FreezeOptions::new()).unwrap(), ["en/words.txt"]);
    }
    let error = freeze("/train/de/words.txt", FreezeOptions::new()).unwrap_err();
    assert!(error.to_string().contains("--set path=NAME"), "{error}");
    let named = FreezeOptions::new().set("path", "words.txt");
    assert_eq!(freeze("/train/de/words.txt", named).unwrap(), ["words.txt"]);
}

/// The stack of the first node of an op, as `function` names.
fn stack_of(model: &Loaded, op: &str) -> Vec<String> {
    let mut nodes = model.module.nodes();
    let location = nodes.find(|node| node.op == op).unwrap().location.clone().unwrap_or_default();
    location.stack.iter().map(|frame| frame.function.to_string()).collect()
}

#[test]
fn both_layouts_of_debug_info_give_the_innermost_frame_first() {
    let graph = r#"node { name: "new" op: "NoOp" } node { name: "old" op: "Placeholder" }
        debug_info {
          files: "a.py"
          frames_by_id [{ key: 1 value { func: "outer" } }, { key: 2 value { func: "inner" } }]
          traces_by_id { key: 7 value { frame_id: [1, 2, 99] } }
          name_to_trace_id { key: "new@" value: 7 }
          traces { key: "old" value { file_line_cols [{ func: "inner" }, { func: "outer" }] } }
        }"#;
    let model = loaded(&Scratch::empty().write("g.pbtxt", graph));
    assert_eq!(
        [stack_of(&model, "NoOp"), stack_of(&model, "Placeholder")],
        [["inner", "outer"]; 2]
    );
}

#[test]
fn a_saved_models_debug_info_is_used_unless_it_is_damaged() {
    assert!(!stack_of(&loaded(&fixture("debug-info/model")), "AssignAddVariableOp").is_empty());
    let copy = Scratch::of("debug-info");
    copy.write("model/debug/saved_model_debug_info.pb", [0xff; 9]);
    assert!(stack_of(&loaded(&copy.path("model")), "AssignAddVariableOp").is_empty());
}
