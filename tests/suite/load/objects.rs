//! Object-based checkpoints, and the tables of TensorFlow 2 models.

use graphfrost::{FreezeOptions, freeze};
use graphfrost_base::Result;
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::Request;
use graphfrost_ir::variable::VariableId;
use graphfrost_proto::{Message, tf};

use super::{assign, load, refused, restore, variable, with_saver};
use crate::edited::with_meta_graph_edited;
use crate::scratch::Scratch;
use crate::support::fixture;
use crate::text_models::{FLOAT, node};

/// It holds the layers `hidden`, whose bias has 8 elements, and `head`, whose bias has 3.
const CHECKPOINT: &str = "dense/model/variables/variables";

fn stored_bias(layer: &str) -> Vec<f32> {
    let key = format!("{layer}/bias/.ATTRIBUTES/VARIABLE_VALUE");
    Checkpoint::open(&fixture(CHECKPOINT)).unwrap().tensor(&key).unwrap().values().unwrap()
}

/// The value of a variable that a MetaGraph's saver restores from `key`.
fn restored(name: &str, size: i64, key: &str, rest: &str) -> Result<Vec<f32>> {
    let nodes = [
        variable(name, FLOAT, &[size]),
        restore("r", "RestoreV2", key, ""),
        assign("a", name, "r"),
    ];
    let scratch = Scratch::empty();
    let path = scratch.write("g.meta", with_saver(&nodes, "a") + rest);
    let request = Request { checkpoint: Some(fixture(CHECKPOINT)), ..Request::default() };
    load(&path, &request)?.saved.variable(&VariableId::new("", name))?.value.values()
}

#[test]
fn a_model_is_found_under_the_one_key_that_fits_it() {
    let layer = |size: i64| {
        let objects = format!(
            "object_graph_def {{ nodes {{ children {{ node_id: 1 local_name: 'bias' }} }}
               nodes {{ variable {{ shape {{ dim {{ size: {size} }} }} }} }} }}"
        );
        restored("v", size, "bias/.ATTRIBUTES/VARIABLE_VALUE", &objects)
    };
    assert_eq!(layer(3).unwrap(), stored_bias("head"));
    assert_eq!(layer(8).unwrap(), stored_bias("hidden"));
    refused(layer(-1), "several objects");
    refused(layer(5), "no value");
}

#[test]
fn values_that_nothing_needs_do_not_outvote_the_checkpoints_root() {
    // At the root, `v` is `head.bias`. The layer `hidden` has a `bias` and a `kernel` to offer.
    let objects = "
        nodes { children { node_id: 1 local_name: 'head' } children { node_id: 2 local_name: 'bias' }
                children { node_id: 3 local_name: 'kernel' } }
        nodes { children { node_id: 2 local_name: 'bias' } }
        nodes { variable { shape { unknown_rank: true } } }
        nodes { variable { shape { dim { size: -1 } dim { size: 8 } } } }";
    let value = |captures: &str| {
        let nodes = variable("v", FLOAT, &[-1]) + &variable("w", FLOAT, &[-1, 8]);
        let text = format!(
            "graph_def {{ {nodes} {} }} object_graph_def {{ {objects}
               concrete_functions {{ key: 'f' value {{ bound_inputs: {captures} }} }} }}",
            node("y f w v", &[])
        );
        let scratch = Scratch::empty();
        let request = Request { checkpoint: Some(fixture(CHECKPOINT)), ..Request::default() };
        let model = load(&scratch.write("g.meta", text), &request)?;
        model.saved.variable(&VariableId::new("", "v"))?.value.values::<f32>()
    };
    assert_eq!(value("[2]").unwrap(), stored_bias("head"));
    refused(value("[3, 2]"), "several objects");
}

#[test]
fn a_keras_export_says_why_no_other_checkpoint_fits_it() {
    let copy = with_meta_graph_edited("dense", |meta| {
        let root = &mut meta.object_graph_def.as_mut().unwrap().nodes[0];
        root.children[0].local_name = "_all_variables".into();
    });
    let options = FreezeOptions::new().checkpoint(fixture("counter/model"));
    let error = freeze(copy.path("model"), copy.path("o.pb"), &options).unwrap_err();
    assert!(error.to_string().contains("export the model again"), "{error}");
}

#[test]
fn a_tensorflow_1_saver_finds_its_variables_by_the_names_that_they_had() {
    assert_eq!(restored("head/bias", 3, "head/bias", "").unwrap(), stored_bias("head"));
    refused(restored("bias", 3, "bias", ""), "no value");
}

fn frozen(scratch: &Scratch, options: &FreezeOptions) -> tf::GraphDef {
    freeze(scratch.path("model"), scratch.path("o.pb"), options).unwrap();
    Message::decode(&std::fs::read(scratch.path("o.pb")).unwrap()[..]).unwrap()
}

#[test]
fn an_anonymous_table_becomes_one_that_outlasts_its_init_op() {
    let copy = with_meta_graph_edited("mutable-table", |meta| {
        let mut nodes = meta.graph_def.as_mut().unwrap().node.iter_mut();
        let table = nodes.find(|node| node.op == "MutableHashTableV2").unwrap();
        table.op = "AnonymousMutableHashTable".into();
        table.attr.retain(|key, _| key.ends_with("dtype"));
    });
    let graph = frozen(&copy, &FreezeOptions::new());
    let mut ops = Vec::from_iter(graph.node.iter().map(|node| node.op.as_str()));
    ops.retain(|op| op.contains("Table"));
    ops.sort_unstable();
    assert_eq!(ops, ["LookupTableFindV2", "LookupTableImportV2", "MutableHashTableV2"]);
}

#[test]
fn an_embedded_file_leaves_no_path_in_its_tables_name() {
    let copy = with_meta_graph_edited("vocabulary", |meta| {
        let mut nodes = meta.graph_def.as_mut().unwrap().node.iter_mut();
        let table = nodes.find(|node| node.op == "HashTableV2").unwrap();
        let name =
            tf::attr_value::Value::S(b"hash_table_/home/me/words.txt_-2_-1".as_slice().into());
        table.attr.insert("shared_name".into(), tf::AttrValue { value: Some(name) });
    });
    let graph = frozen(&copy, &FreezeOptions::new());
    assert!(!String::from_utf8_lossy(&graph.encode_to_vec()).contains("/home/me"));
}

#[test]
fn the_report_names_the_checkpoint_if_one_was_used() {
    let scratch = Scratch::of("dense");
    let used = |model| {
        freeze(scratch.path(model), scratch.path("next"), &FreezeOptions::new().outputs(["logits"]))
    };
    assert_eq!(used("model").unwrap().checkpoint, Some(scratch.path("model/variables/variables")));
    frozen(&scratch, &FreezeOptions::new());
    assert_eq!(used("o.pb").unwrap().checkpoint, None);
}

/// Keras 3 does this to a model that is given to `tf.saved_model.save`.
#[test]
fn objects_outrank_a_saver_that_restores_other_variables() {
    let copy = with_meta_graph_edited("dense", |meta| {
        let restore_op = meta.saver_def.as_ref().unwrap().restore_op_name.replace(":0", "");
        let mut nodes = meta.graph_def.as_mut().unwrap().node.iter_mut();
        nodes.find(|node| node.name == restore_op).unwrap().input[1..].reverse();
    });
    let options = FreezeOptions::new();
    assert!(frozen(&copy, &options) == frozen(&Scratch::of("dense"), &options));
}

#[test]
fn static_tables_of_one_shared_name_stay_apart() {
    let copy = with_meta_graph_edited("vocabulary", |meta| {
        let nodes = &mut meta.graph_def.as_mut().unwrap().node;
        let table = nodes.iter().find(|node| node.op == "HashTableV2").unwrap();
        let twin = tf::NodeDef { name: "twin".into(), ..table.clone() };
        let (name, op) = ("size".into(), "LookupTableSizeV2".into());
        nodes.extend([
            twin,
            tf::NodeDef { name, op, input: vec!["twin".into()], ..Default::default() },
        ]);
    });
    let options = FreezeOptions::new().outputs(["size"]);
    let error = freeze(copy.path("model"), copy.path("o.pb"), &options).unwrap_err();
    assert!(error.to_string().contains("fills the table \"twin\""), "{error}");
}
