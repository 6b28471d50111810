//! `--external-weights`. `oracle/external_weights.py` has TensorFlow run the results.

use graphfrost_proto::tf::attr_value::Value;

use super::*;

const FREEZE: &str = "freeze g.pbtxt --outputs y -o out.pb --external-weights w";

fn holding(graph: String) -> Scratch {
    let scratch = Scratch::empty();
    scratch.write("g.pbtxt", graph);
    scratch
}

/// The path that each node maps, by the node's name.
fn paths(graph: &tf::GraphDef) -> BTreeMap<&str, &str> {
    let mapping =
        graph.node.iter().filter_map(|node| match &node.attr.get("memory_region_name")?.value {
            Some(Value::S(path)) => Some((node.name.as_str(), str::from_utf8(path).unwrap())),
            _ => None,
        });
    mapping.collect()
}

#[test]
fn each_weight_has_a_file_of_its_own_whatever_its_node_is_called() {
    let (a, b) = ("../../w", ".././-w");
    let scratch = holding(weight(a, "a") + &weight(b, "b") + &float_op("y", "MatMul", a, b));
    let report = run_in(&scratch, &format!("{FREEZE} --json")).exits(0).json();
    assert_eq!(
        report["external_weights"],
        serde_json::json!({"folder": "w", "files": 2, "bytes": 8192})
    );
    let graph = decode(&scratch.path("out.pb"));
    for (node, fill) in [(a, b'a'), (b, b'b')] {
        let path = paths(&graph)[node];
        assert_eq!(Path::new(path).parent(), Some(Path::new("w")));
        assert_eq!(fs::read(scratch.path(path)).unwrap(), [fill; 4096]);
    }
    let first = contents(&scratch.path(""));
    assert!(run_in(&scratch, FREEZE).exits(0).stdout.contains("working directory"));
    assert!(contents(&scratch.path("")) == first);
}

#[test]
fn an_op_that_may_compute_in_place_gets_a_copy() {
    let operations = float_op("p", "MatMul", "a", "a") + &float_op("y", "Mul", "p", "b");
    let scratch = holding(weight("a", "a") + &weight("b", "b") + &operations);
    run_in(&scratch, FREEZE).exits(0);
    let graph = decode(&scratch.path("out.pb"));
    let ops = ops(&graph);
    assert_eq!(
        [ops["a"], ops["b"], ops["b/mapped"]],
        ["ImmutableConst", "DeepCopy", "ImmutableConst"]
    );
}

#[test]
fn strings_stay_in_the_graph() {
    let scratch = holding(chain(2, "a"));
    run_in(&scratch, &FREEZE.replace("outputs y", "outputs y,text")).exits(0);
    assert_eq!(ops(&decode(&scratch.path("out.pb")))["text"], "Const");
}

#[test]
fn other_weights_never_take_the_place_of_a_graphs_own() {
    let scratch = holding(chain(2, "a"));
    run_in(&scratch, FREEZE).exits(0);
    let old = decode(&scratch.path("out.pb"));
    scratch.write("g.pbtxt", chain(2, "b"));
    run_in(&scratch, FREEZE).exits(0);
    assert!(!scratch.path(paths(&old)["w1"]).exists());
}

#[test]
fn the_weights_and_the_graph_may_share_a_folder() {
    let scratch = holding(chain(2, "a"));
    for (flags, graph) in [
        ("-o a/g.pb --external-weights a", "a/g.pb"),
        ("-o b --to saved-model --external-weights b/w", "b/saved_model.pb"),
        ("-o c --to saved-model --external-weights c", "c/saved_model.pb"),
    ] {
        for _ in ["new", "replaced"] {
            run_in(&scratch, &format!("freeze g.pbtxt --outputs y {flags}")).exits(0);
        }
        let files = contents(scratch.path(graph).parent().unwrap());
        assert_eq!(files.values().filter(|bytes| !bytes.is_empty()).count(), 3, "{flags}");
    }
}

#[test]
fn a_folder_with_other_files_is_not_replaced() {
    let scratch = holding(chain(2, "a"));
    run_in(&scratch, FREEZE).exits(0);
    scratch.write("w/notes.txt", "mine");
    run_in(&scratch, FREEZE).exits(2).says("notes.txt");
}

#[test]
fn a_target_that_cannot_read_them_is_refused() {
    let scratch = holding(chain(2, "a"));
    run_in(&scratch, &format!("{FREEZE} --target onnx")).exits(2).says("ImmutableConst");
    assert_eq!(contents(&scratch.path("")).len(), 1);
}
