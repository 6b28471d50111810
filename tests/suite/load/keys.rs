//! Each way in which a variable or a table finds its value, and each refusal.

use std::fs;

use graphfrost_base::{ErrorKind, Result};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::declared_variables;
use graphfrost_ir::Tensor;
use graphfrost_ir::loaded::{Loaded, SavedVariable};
use graphfrost_ir::variable::VariableId;
use graphfrost_proto::{Message, tf};

use super::{assign, loaded, refused, restore, variable, with_saver};
use crate::edited::with_meta_graph_edited;
use crate::scratch::Scratch;
use crate::support::fixture;
use crate::text_models::{FLOAT, node};

/// The variable `name` of a graph that lies beside the checkpoint of `v1-ref`.
fn saved(text: &str, name: &str) -> Result<SavedVariable> {
    let copy = Scratch::of("v1-ref");
    loaded(&copy.write("g.pbtxt", text)).saved.variable(&VariableId::new("", name))
}

fn stored(key: &str) -> Vec<f32> {
    floats(&Checkpoint::open(&fixture("v1-ref/model.ckpt")).unwrap().tensor(key).unwrap())
}

fn floats(tensor: &Tensor) -> Vec<f32> {
    tensor.values().unwrap()
}

fn table_of(model: &Loaded, name: &str) -> Result<Option<(Tensor, Tensor)>> {
    let mut nodes = model.module.functions().flat_map(|(_, f)| f.nodes().map(move |node| &f[node]));
    model.saved.table(nodes.find(|node| node.name == name).unwrap())
}

fn all_values(model: &Loaded) -> Vec<(String, Vec<f32>, bool)> {
    let variables = declared_variables(&model.module).into_keys();
    let saved = variables.map(|variable| model.saved.variable(&variable).unwrap());
    saved.map(|saved| (saved.label.into(), floats(&saved.value), saved.is_guess)).collect()
}

#[test]
fn the_restore_op_decides_the_key_whatever_the_variable_is_called() {
    for op in ["Restore", "RestoreSlice", "RestoreV2"] {
        let name = "renamed";
        let nodes = [
            variable(name, FLOAT, &[3]),
            restore("r", op, "hidden/bias", ""),
            assign("a", name, "r"),
        ];
        for text in [with_saver(&nodes, "a"), nodes.concat()] {
            let found = saved(&text, name).unwrap();
            assert_eq!((floats(&found.value), found.is_guess), (stored("hidden/bias"), false));
        }
    }
}

#[test]
fn a_slice_and_a_reshape_are_reproduced() {
    let shape = "tensor { dtype: DT_INT32 tensor_shape { dim { size: 1 } } int_val: 6 }";
    let nodes = [
        variable("v", FLOAT, &[6]),
        restore("r", "RestoreV2", "hidden/kernel", "4 3 1,2:-"),
        node("shape Const", &[("value", shape)]),
        node("flat Reshape r shape", &[]),
        assign("a", "v", "flat"),
    ];
    assert_eq!(
        floats(&saved(&with_saver(&nodes, "a"), "v").unwrap().value),
        stored("hidden/kernel")[3..9]
    );
}

#[test]
fn of_two_savers_the_models_own_counts() {
    let nodes = [
        variable("v", FLOAT, &[3]),
        restore("r", "RestoreV2", "hidden/kernel", "4 3 0,1:-"),
        assign("a", "v", "r"),
        restore("r2", "RestoreV2", "hidden/bias", ""),
        assign("a2", "v", "r2"),
    ];
    assert_eq!(
        floats(&saved(&with_saver(&nodes, "a2"), "v").unwrap().value),
        stored("hidden/bias")
    );
    refused(saved(&nodes.concat(), "v"), "savers disagree");
    let both = [nodes.concat(), node("all NoOp ^a ^a2", &[])];
    refused(saved(&with_saver(&both, "all"), "v"), "more than once");
}

#[test]
fn a_warm_start_says_nothing_of_the_models_own_checkpoint() {
    let nodes = [
        variable("hidden/bias", FLOAT, &[3]),
        restore("checkpoint_initializer_1", "RestoreV2", "hidden/kernel", "4 3 0,1:-"),
        assign("a", "hidden/bias", "checkpoint_initializer_1"),
    ];
    let found = saved(&nodes.concat(), "hidden/bias").unwrap();
    assert_eq!(floats(&found.value), stored("hidden/bias"));
}

#[test]
fn a_saver_that_merely_stands_in_the_graph_gives_no_variable_anothers_value() {
    let graph = |student| {
        let nodes = [
            variable("hidden/kernel", FLOAT, &[4, 3]) + &variable(student, FLOAT, &[3]),
            restore("r", "RestoreV2", "hidden/kernel", "4 3 0,1:-"),
            assign("a", student, "r"),
        ];
        nodes.concat()
    };
    let found = saved(&graph("hidden/bias"), "hidden/bias").unwrap();
    assert_eq!(floats(&found.value), stored("hidden/bias"));
    refused(saved(&graph("student"), "student"), "no value");

    let listed = r#"collection_def { key: "variables" value { bytes_list { value: "\n\rhidden/bias:0" } } }"#;
    let meta = format!("graph_def {{ {} }}", graph("hidden/bias"));
    let found = saved(&(meta.clone() + listed), "hidden/bias").unwrap();
    assert_eq!(floats(&found.value), stored("hidden/bias"));
    refused(saved(&meta, "hidden/bias"), "does not restore it");
}

#[test]
fn a_value_that_is_computed_on_the_way_is_refused() {
    let start =
        variable("hidden/bias", FLOAT, &[3]) + &restore("r", "RestoreV2", "hidden/bias", "");
    let ends = [
        (node("c Cast r", &[]) + &assign("a", "hidden/bias", "c"), "Cast \"c\""),
        (node("a AssignAdd hidden/bias r", &[]), "AssignAdd \"a\""),
    ];
    for (end, culprit) in ends {
        let nodes = [start.clone(), end];
        refused(saved(&with_saver(&nodes, "a"), "hidden/bias"), culprit);
    }
}

#[test]
fn a_broken_restore_graph_is_refused() {
    let cycle = node("i Identity j", &[]) + &node("j Identity i", &[]);
    let ends = [
        (cycle + &assign("a", "v", "i"), "Identity"),
        (node("a Assign v", &[]), "Assign \"a\""),
        (node("r Restore", &[]) + &assign("a", "v", "r"), "Restore \"r\""),
        (String::new(), "\"a\" is not in the graph"),
        (
            node("a f", &[])
                + r#"library { function { signature { name: "f" } node_def { name: "c" op: "f" } } }"#,
            "recursive",
        ),
    ];
    for (end, fault) in ends {
        refused(saved(&with_saver(&[variable("v", FLOAT, &[3]), end], "a"), "v"), fault);
    }
}

#[test]
fn a_variable_that_the_saver_leaves_out_is_not_matched_by_name() {
    let text = with_saver(&[variable("hidden/bias", FLOAT, &[3]), node("a NoOp", &[])], "a");
    refused(saved(&text, "hidden/bias"), "does not restore it");
}

#[test]
fn a_bare_graph_goes_by_names_which_must_fit() {
    let name = "hidden/bias";
    let found = saved(&variable(name, FLOAT, &[3]), name).unwrap();
    assert_eq!((floats(&found.value), found.is_guess), (stored(name), true));
    for misfit in [variable(name, FLOAT, &[4]), variable(name, "type: DT_INT32", &[3])] {
        assert_eq!(refused(saved(&misfit, name), "not this model's").kind(), ErrorKind::Invalid);
    }
    refused(saved(&variable("other", FLOAT, &[3]), "other"), "no value for variable \"other\"");
}

#[test]
fn parts_are_found_by_their_variable_defs_without_restore_ops() {
    let expected = all_values(&loaded(&fixture("partitioned/model.ckpt.meta")));
    let copy = Scratch::of("partitioned");
    copy.edit("model.ckpt.meta", |bytes| {
        let mut meta = tf::MetaGraphDef::decode(&bytes[..]).unwrap();
        meta.saver_def = None;
        meta.graph_def.as_mut().unwrap().node.retain(|node| !node.name.starts_with("save/"));
        *bytes = meta.encode_to_vec();
    });
    assert_eq!(expected.len(), 3);
    assert_eq!(all_values(&loaded(&copy.path("model.ckpt.meta"))), expected);
}

#[test]
fn the_object_graph_agrees_with_the_restore_function() {
    let expected = all_values(&loaded(&fixture("dense/model")));
    let labels: Vec<_> = expected.iter().map(|(label, ..)| label).collect();
    assert_eq!(labels, ["head/bias", "head/kernel", "hidden/bias", "hidden/kernel"]);
    let copy = with_meta_graph_edited("dense", |meta| meta.saver_def = None);
    assert_eq!(all_values(&loaded(&copy.path("model"))), expected);
}

#[test]
fn a_mutable_table_gets_its_contents_either_way() {
    let copy = with_meta_graph_edited("mutable-table", |meta| meta.saver_def = None);
    for path in [fixture("mutable-table/model"), copy.path("model")] {
        let (keys, values) = table_of(&loaded(&path), "MutableHashTable").unwrap().unwrap();
        assert_eq!([keys.to_string(), values.to_string()], ["int64[3]", "float32[3]"]);
    }
}

#[test]
fn with_no_saver_a_mutable_table_is_found_by_name() {
    let copy = Scratch::of("mutable-table");
    let table = |name| node(&format!("{name} MutableHashTableV2"), &[]);
    let text = table("table/.ATTRIBUTES/table") + &table("other");
    let model = loaded(&copy.write("model/variables/g.pbtxt", text));
    assert_eq!(table_of(&model, "table/.ATTRIBUTES/table").unwrap().unwrap().0.len(), 3);
    assert!(table_of(&model, "other").unwrap().is_none());
}

#[test]
fn a_table_is_empty_only_if_no_checkpoint_could_fill_it() {
    let (copy, folder) = (Scratch::of("mutable-table"), "model/variables");
    let graph = copy.write(&format!("{folder}/g.pbtxt"), node("t MutableHashTableV2", &[]));
    let table = || table_of(&loaded(&graph), "t");
    refused(table(), "cannot tell whether");
    let other = copy.write(&format!("{folder}/other.index"), "");
    refused(table(), "several checkpoints");
    fs::remove_file(other).unwrap();
    copy.edit(&format!("{folder}/variables.index"), |bytes| bytes.truncate(60));
    refused(table(), "variables.index");
    fs::remove_file(copy.path(&format!("{folder}/variables.index"))).unwrap();
    refused(table(), "variables.index\" is missing");
    fs::remove_file(copy.path(&format!("{folder}/variables.data-00000-of-00001"))).unwrap();
    assert!(table().unwrap().is_none());
}

#[test]
fn a_table_is_shared_by_name_and_another_kind_of_restoring_is_refused() {
    let table = |name, shared: &str| {
        node(&format!("{name} MutableHashTable"), &[("shared_name", &format!("s: {shared:?}"))])
    };
    let nodes = [
        table("t", "one") + &table("alias", "one") + &table("odd", "two") + &table("empty", ""),
        restore("r", "RestoreV2", "hidden/bias", ""),
        node("import LookupTableImport t r r", &[]),
        node("insert LookupTableInsert odd r r", &[]),
        node("all NoOp ^import ^insert", &[]),
    ];
    let copy = Scratch::of("v1-ref");
    let model = loaded(&copy.write("g.pbtxt", with_saver(&nodes, "all")));
    assert_eq!(floats(&table_of(&model, "alias").unwrap().unwrap().1), stored("hidden/bias"));
    assert!(table_of(&model, "empty").unwrap().is_none());
    refused(table_of(&model, "odd"), "LookupTableInsert \"insert\"");
}

/// A model that was loaded and saved again makes its tables in functions.
#[test]
fn a_table_that_a_function_makes_is_found_by_its_shared_name_or_refused() {
    let copy = Scratch::of("v1-ref");
    let made_as = |shared: &str| {
        let table = node("t MutableHashTableV2", &[("shared_name", &format!("s: {shared:?}"))]);
        let library = format!(
            r#"library {{ function {{
                signature {{ name: "make" output_arg {{ name: "r" type: DT_RESOURCE }} }}
                {} ret {{ key: "r" value: "t:table_handle:0" }} }} }}"#,
            table.replacen("node", "node_def", 1)
        );
        let nodes = [
            library + &node("handle make", &[]),
            restore("r", "RestoreV2", "hidden/bias", ""),
            node("import LookupTableImportV2 handle r r", &[]),
        ];
        table_of(&loaded(&copy.write("g.pbtxt", with_saver(&nodes, "import"))), "t")
    };
    assert_eq!(floats(&made_as("table_1").unwrap().unwrap().1), stored("hidden/bias"));
    refused(made_as(""), "without a name");
}

#[test]
fn a_missing_checkpoint_is_an_error_only_when_it_is_needed() {
    let (copy, alone) = (Scratch::of("dense"), Scratch::empty());
    fs::remove_dir_all(copy.path("model/variables")).unwrap();
    for path in [copy.path("model"), alone.write("g.pbtxt", variable("v", FLOAT, &[]))] {
        let model = loaded(&path);
        let first = declared_variables(&model.module).into_keys().next().unwrap();
        assert!(model.saved.restores(&first));
        assert_eq!(
            refused(model.saved.variable(&first), "--checkpoint").kind(),
            ErrorKind::NotFound
        );
    }
}
