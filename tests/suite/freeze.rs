//! `freeze`, from the outside. Whether the graphs compute the right numbers is for the oracles.

use std::fs;
use std::path::Path;

use graphfrost::{ErrorKind, FreezeOptions, FreezeReport, Mutable, freeze};
use graphfrost_ir::{Attr, Tensor};
use graphfrost_proto::{Message, tf};

use crate::support::{fixture, run};

struct FrozenGraphDef(tf::GraphDef);

impl FrozenGraphDef {
    fn node(&self, name: &str) -> &tf::NodeDef {
        self.0
            .node
            .iter()
            .find(|node| node.name == name)
            .unwrap_or_else(|| panic!("no node {name}"))
    }

    fn all_nodes(&self) -> impl Iterator<Item = &tf::NodeDef> {
        let functions = self.0.library.iter().flat_map(|library| &library.function);
        self.0.node.iter().chain(functions.flat_map(|function| &function.node_def))
    }

    fn with_op(&self, op: &str) -> Vec<&tf::NodeDef> {
        self.all_nodes().filter(|node| node.op == op).collect()
    }

    fn constant(&self, name: &str) -> Tensor {
        Attr::from(&self.node(name).attr["value"]).to_tensor().unwrap()
    }

    fn has_variables(&self) -> bool {
        self.all_nodes().any(|node| {
            ["Var", "Assign", "Resource", "Restore"].iter().any(|part| node.op.contains(part))
        })
    }
}

fn try_freeze(
    model: &Path,
    options: FreezeOptions,
) -> graphfrost::Result<(FrozenGraphDef, FreezeReport)> {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("frozen.pb");
    let report = freeze(model, &out, &options)?;
    Ok((FrozenGraphDef(tf::GraphDef::decode(&*fs::read(out).unwrap()).unwrap()), report))
}

fn frozen(model: &str, options: FreezeOptions) -> (FrozenGraphDef, FreezeReport) {
    try_freeze(&fixture(model), options).unwrap()
}

fn to_y() -> FreezeOptions {
    FreezeOptions::new().outputs(["y"])
}

/// Freezes `c = a * steps`, where `variable` defines `steps` and leads from it to `read`.
fn product(variable: &str, read: &str) -> FrozenGraphDef {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("graph.pbtxt");
    let text = format!(
        "node {{ name: 'a' op: 'Const' DTYPE attr {{ key: 'value' value {{ tensor {{ dtype: DT_INT32 int_val: 5 }} }} }} }}
         {variable}
         node {{ name: 'c' op: 'Mul' input: ['a', '{read}'] attr {{ key: 'T' value {{ type: DT_INT32 }} }} }}"
    );
    let text = text.replace("DTYPE", "attr { key: 'dtype' value { type: DT_INT32 } }");
    fs::write(&path, text.replace("SHAPE", "attr { key: 'shape' value { shape {} } }")).unwrap();
    try_freeze(&path, FreezeOptions::new().outputs(["c"]).checkpoint(fixture("v1-ref/model.ckpt")))
        .unwrap()
        .0
}

const HANDLE: &str = "node { name: 'steps' op: 'VarHandleOp' DTYPE SHAPE attr { key: 'shared_name' value { s: 'steps' } } }";

#[test]
fn a_ref_variable_wired_straight_to_its_user_gives_three_nodes() {
    let graph = product("node { name: 'steps' op: 'VariableV2' DTYPE SHAPE }", "steps");
    assert_eq!((graph.0.node.len(), &graph.node("c").input[1][..]), (3, "steps"));
    assert_eq!(graph.constant("steps").integers().unwrap(), [3]);
}

#[test]
fn a_resource_variable_gives_four_nodes() {
    let graph = product(
        &format!("{HANDLE} node {{ name: 'read' op: 'ReadVariableOp' input: 'steps' DTYPE }}"),
        "read",
    );
    assert_eq!((graph.0.node.len(), &graph.node("read").op[..]), (4, "Identity"));
}

#[test]
fn a_resource_variable_behind_an_identity_gives_five_nodes() {
    let nodes = "node { name: 'same' op: 'Identity' input: 'steps' attr { key: 'T' value { type: DT_RESOURCE } } }
                 node { name: 'read' op: 'ReadVariableOp' input: 'same' DTYPE }";
    let graph = product(&format!("{HANDLE} {nodes}"), "read");
    assert_eq!(graph.0.node.len(), 5);
    assert_eq!(
        graph.node("same").attr["T"].value,
        Some(tf::attr_value::Value::Type(tf::DataType::DtInt32.into()))
    );
}

#[test]
fn a_node_fed_by_an_int32_ref_variable_has_a_plain_type() {
    let (graph, _) = frozen("v1-ref/model.ckpt.meta", to_y());
    assert_eq!(graph.node("squared").input, ["steps"]);
    assert_eq!(
        graph.node("squared").attr["T"].value,
        Some(tf::attr_value::Value::Type(tf::DataType::DtInt32.into()))
    );
}

#[test]
fn no_variable_is_left_in_any_kind_of_model() {
    let saved =
        ["dense", "sharded", "keras-conv", "control-flow", "dtypes", "vocabulary", "mutable-table"];
    let loose = ["v1-ref", "v1-loop", "v1-checkpoint", "partitioned"];
    let saved = saved.map(|name| (format!("{name}/model"), FreezeOptions::new()));
    for (model, options) in
        saved.into_iter().chain(loose.map(|name| (format!("{name}/model.ckpt.meta"), to_y())))
    {
        let (graph, report) = frozen(&model, options);
        assert!(!graph.has_variables() && report.frozen_variables > 0, "{model}");
    }
}

#[test]
fn a_tensorflow_2_model_is_named_after_its_keys_and_variables() {
    let (graph, report) = frozen("dense/model", FreezeOptions::new());
    assert_eq!((&report.inputs["x"][..], &report.outputs["logits"][..]), ("x:0", "logits:0"));
    assert_eq!(
        (&graph.node("x").op[..], &graph.node("hidden/kernel").op[..]),
        ("Placeholder", "Const")
    );
    assert_eq!(report.functions, 0);
}

#[test]
fn slices_and_shards_give_the_same_weights() {
    let [whole, sliced] = ["dense/model", "sharded/model"]
        .map(|model| frozen(model, FreezeOptions::new()).0.constant("hidden/kernel"));
    assert!(whole.same_contents(&sliced).unwrap());
}

#[test]
fn an_input_in_mid_graph_cuts_it() {
    let (graph, report) = frozen("v1-ref/model.ckpt.meta", to_y().inputs(["squared"]));
    assert_eq!(graph.node("squared").op, "Placeholder");
    assert!(graph.all_nodes().all(|node| node.name != "steps"));
    assert_eq!(report.inputs.keys().collect::<Vec<_>>(), ["squared", "x:0"]);
}

#[test]
fn an_input_shape_narrows_and_may_not_contradict() {
    let (graph, _) = frozen("dense/model", FreezeOptions::new().input_shape("x", [7, -1]));
    assert_eq!(
        Attr::from(&graph.node("x").attr["shape"]).as_shape().unwrap().dims().unwrap()[0],
        7
    );
    let refused =
        try_freeze(&fixture("dense/model"), FreezeOptions::new().input_shape("x", [7, 999]));
    assert_eq!(refused.err().unwrap().kind(), ErrorKind::Usage);
}

#[test]
fn a_vocabulary_becomes_constants_that_an_init_op_loads() {
    let (graph, report) = frozen("vocabulary/model", FreezeOptions::new());
    assert_eq!(
        (report.init_ops, report.assets),
        (vec!["init_all_tables".to_owned()], vec!["words.txt".to_owned()])
    );
    let fill = graph.with_op("InitializeTableV2")[0];
    assert_eq!(graph.constant(&fill.input[1]).strings().unwrap()[3], b"black ice");
    assert_eq!(graph.with_op("HashTableV2").len(), 1);
}

#[test]
fn a_mutable_table_keeps_its_contents() {
    let (graph, _) = frozen("mutable-table/model", FreezeOptions::new());
    let mut keys =
        graph.constant(&graph.with_op("LookupTableImportV2")[0].input[1]).integers().unwrap();
    keys.sort_unstable();
    assert_eq!(keys, [7, 11, 1 << 40]);
}

#[test]
fn a_write_that_hangs_on_a_flag_suggests_the_flag() {
    let model = "training-flag/model.ckpt.meta";
    let error = try_freeze(&fixture(model), to_y()).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::WrittenVariable);
    assert!(error.to_string().contains("--set is_training:0=false"), "{error}");
    let (graph, report) = frozen(model, to_y().set("is_training", "false"));
    assert!(!graph.has_variables() && graph.with_op("Switch").is_empty());
    assert_eq!(report.inputs.len(), 1);
}

#[test]
fn keep_leaves_only_the_written_variable() {
    let (graph, report) = frozen("counter/model", FreezeOptions::new().mutable(Mutable::Keep));
    assert_eq!(
        (report.kept_variables, graph.with_op("VarHandleOp").len()),
        (vec!["count".to_owned()], 1)
    );
    assert_eq!(graph.node(&report.init_ops[0]).input.len(), 1);
}

#[test]
fn promote_gives_a_pure_graph_with_the_saved_state() {
    let (graph, report) = frozen("counter/model", FreezeOptions::new().mutable(Mutable::Promote));
    let state = &report.state[0];
    assert_eq!(
        [&state.input, &state.output, &state.initial],
        ["count:0", "count/next:0", "count/initial:0"]
    );
    assert_eq!(graph.constant("count/initial").integers().unwrap(), [10]);
    assert!(!graph.has_variables());
}

#[test]
fn a_refusal_names_the_writer_and_leaves_the_old_output() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("frozen.pb");
    fs::write(&out, "old").unwrap();
    run(&[&"freeze", &fixture("counter/model"), &"-o", &out])
        .exits(2)
        .says("\"count\"")
        .says("AssignAddVariableOp")
        .says("--mutable");
    assert_eq!(fs::read(&out).unwrap(), b"old");
}

#[test]
fn the_report_has_the_promised_keys_and_the_bytes_do_not_vary() {
    let folder = tempfile::tempdir().unwrap();
    let written = ["a.pb", "b.pb"].map(|name| {
        let out = folder.path().join(name);
        let report = run(&[&"freeze", &fixture("control-flow/model"), &"-o", &out, &"--json"])
            .exits(0)
            .json();
        assert!(
            ["inputs", "outputs", "init_ops", "state"].iter().all(|key| report.get(key).is_some())
        );
        fs::read(out).unwrap()
    });
    assert_eq!(written[0], written[1]);
}
