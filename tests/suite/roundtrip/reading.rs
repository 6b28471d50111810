//! What import makes of a file, and each way in which it refuses one.

use std::fs;

use graphfrost::ErrorKind;
use graphfrost_import::{ContainerKind, ImportScope, ModelFile};
use graphfrost_ir::{Attr, DType, Module, Port, Shape, Type, key, op};

use super::message::Message;
use super::{case, import, open, through_ir};
use crate::support::fixture;

const X: &str = r#"node { name: "input" op: "Placeholder" } "#;

#[track_caller]
fn assert_refused(contents: impl Into<Vec<u8>>, kind: ErrorKind, fragment: &str) {
    let error = through_ir(contents).unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().contains(fragment),
        "{:?}: {error}",
        error.kind()
    );
}

fn function_names(module: &Module) -> Vec<&str> {
    module.functions().map(|(_, func)| func.name().as_str()).collect()
}

#[test]
fn a_broken_graph_is_refused_by_name() {
    for (nodes, fragment) in [
        (X, r#"two nodes are named "input""#),
        (r#"node { name: "y" op: "Neg" input: "inptu" }"#, r#"did you mean "input"?"#),
        (r#"node { name: "y" op: "NoOp" input: "^ghost" }"#, r#"no node named "ghost""#),
        (
            r#"node { name: "y" op: "Neg" input: "input:1" }"#,
            r#""input" has 1 output, so no output 1"#,
        ),
        (r#"node { name: "y" op: "Neg" input: ["^input", "input"] }"#, "follows a control input"),
        (r#"node { op: "NoOp" }"#, "has no name"),
        (r#"node { name: "y" op: "$param" }"#, "no valid name"),
        (r#"node { name: "y" op: "NoOp" attr { key: "$callee" } }"#, "no valid name"),
    ] {
        assert_refused([X, nodes].concat(), ErrorKind::Invalid, fragment);
    }
}

#[test]
fn a_broken_function_is_refused_by_name() {
    let head = r#"library { function { signature { name: "f" output_arg { name: "r" type: DT_FLOAT } } node_def { name: "n" op: "Neg" }"#;
    for (rest, fragment) in [
        ("", r#"output "r" has no entry in ret"#),
        (r#"ret { key: "r" value: "n:0" }"#, "node:output:index"),
        (r#"ret { key: "r" value: "n:z:0" }"#, r#"no output named "z""#),
        (r#"ret { key: "r" value: "n:y:1" }"#, "none at 1"),
        (r#"ret { key: "r" value: "m:y:0" }"#, r#"in function "f""#),
        (r#"} function { signature { name: "f" }"#, r#"two different functions are named "f""#),
    ] {
        assert_refused(format!("{head} {rest} }} }}"), ErrorKind::Invalid, fragment);
    }
}

#[test]
fn a_few_bytes_cannot_declare_endless_outputs() {
    let node = |n| {
        format!(
            r#"node {{ name: "n{n}" op: "Unpack" attr {{ key: "num" value {{ i: 1000000 }} }} }}"#
        )
    };
    assert_refused((0..1000).map(node).collect::<String>(), ErrorKind::Limit, "too many outputs");
}

#[test]
fn a_file_cut_anywhere_inside_a_graph_is_called_truncated() {
    for name in ["dense/model/saved_model.pb", "v1-ref/model.ckpt.meta"] {
        let wire = fs::read(fixture(name)).unwrap();
        for len in (5..wire.len() / 2).step_by(97) {
            assert_refused(&wire[..len], ErrorKind::Damaged, "truncated");
        }
    }
}

#[test]
fn damage_inside_an_attribute_is_found() {
    let node = |value: &[u8]| {
        let entry = Message::default().bytes(1, "k").bytes(2, value);
        let node = Message::default().bytes(1, "n").bytes(2, "NoOp").single(5, entry);
        Message::default().single(1, node).encode()
    };
    assert_refused(node(b"\x3a\x02\x12\x05"), ErrorKind::Damaged, r#"attribute "k" of "n""#);
    assert_refused(node(b"\x4a\x01\xff"), ErrorKind::Damaged, "UTF-8");
}

#[test]
fn kind_and_encoding_come_from_the_content() {
    for (text, kind) in [
        (X, ContainerKind::GraphDef),
        ("versions { producer: 1 }", ContainerKind::GraphDef),
        (r#"library { function { signature { name: "f" } } }"#, ContainerKind::GraphDef),
        (&format!("graph_def {{ {X} }}"), ContainerKind::MetaGraph),
        (
            r#"meta_info_def { stripped_op_list { op { name: "A" } } } graph_def { }"#,
            ContainerKind::MetaGraph,
        ),
        (&format!("meta_graphs {{ graph_def {{ {X} }} }}"), ContainerKind::SavedModel),
    ] {
        let files = [open(text), open(through_ir(text).unwrap())].map(Result::unwrap);
        assert_eq!(
            files.map(|file| (file.kind(), file.is_text())),
            [(kind, true), (kind, false)],
            "{text}"
        );
    }
    let fingerprint = fs::read(fixture("dense/model/fingerprint.pb")).unwrap();
    assert_refused(fingerprint, ErrorKind::Unsupported, "no TensorFlow graph");
    assert_refused("# nothing\n", ErrorKind::Damaged, "empty");
}

#[test]
fn a_comment_ends_with_its_line_however_lines_end() {
    for ending in ["\n", "\r\n", "\r"] {
        let text = [X, "# versions { producer: 1 }", "version: 2"].join(ending);
        assert_eq!(through_ir(text).unwrap(), through_ir([X, "version: 2"].concat()).unwrap());
    }
}

#[test]
fn a_ref_type_in_an_attribute_is_stripped_with_a_warning() {
    let graph = |dtype| {
        format!(
            r#"node {{ name: "n" op: "A" attr {{ key: "T" value {{ type: {dtype} }} }} attr {{ key: "Tin" value {{ list {{ type: [DT_BOOL, {dtype}] }} }} }} }}"#
        )
    };
    assert_eq!(through_ir(graph("DT_INT32_REF")).unwrap(), through_ir(graph("DT_INT32")).unwrap());
    let (_, warnings) = open(graph("DT_INT32_REF")).unwrap().import_container().unwrap();
    assert!(matches!(&warnings[..], [only] if only.contains(r#""T" of "n""#)), "{warnings:?}");
}

#[test]
fn a_function_has_typed_params_and_numbered_ports() {
    let module = import(fs::read(case("function-spellings.pbtxt")).unwrap()).unwrap();
    assert_eq!(function_names(&module), ["main_1", "main"]);
    let func = &module[module.find("main").unwrap()];
    assert_eq!(func.ty(func.param(1)).subtypes(), [Type::new(DType::FLOAT, Shape::of([2]))]);
    assert_eq!(func[func.params()[0]].attrs.str("_user_specified_name"), Some("x"));
    let ports: Vec<_> = func.returned().iter().map(|&value| func.port(value)).collect();
    assert_eq!(ports, [Port::Named("second".into(), Some(1)), Port::Index(1)]);
    assert_eq!(func.operands(func.nodes_where(|op| op == "AddN")[0]).len(), 3);
    assert_eq!(
        func.controls(func.ret()).map(|node| func.op(node)).collect::<Vec<_>>(),
        ["NobodysOp", "Unique"]
    );
}

#[test]
fn a_direct_call_has_the_results_that_its_attributes_choose() {
    let module = import(fs::read(case("generic-function.pbtxt")).unwrap()).unwrap();
    let graph = &module[module.graph.unwrap()];
    let call = graph.nodes_where(|op| op == op::CALL)[0];
    assert_eq!(graph[call].attrs.func(key::CALLEE), Some("Spread"));
    let dtypes: Vec<_> = graph.results(call).iter().map(|&value| graph.ty(value).dtype).collect();
    assert_eq!(dtypes, [Some(DType::FLOAT); 3]);
}

#[test]
fn a_function_that_the_roots_do_not_reach_is_not_read() {
    let file = open(
        r#"node { name: "call" op: "outer" }
           node { name: "y" op: "NoOp" input: "^call" }
           node { name: "other" op: "broken" }
           library {
             function { signature { name: "inner" } }
             function { signature { name: "broken" } node_def { name: "n" op: "Neg" input: "ghost" } }
             function { signature { name: "outer" }
               node_def { name: "n" op: "Case" attr { key: "branches" value { list { func { name: "inner" } } } } } }
           }"#,
    )
    .unwrap();
    let module = file.import(0, ImportScope::ReachableFrom(&["y", "no such node"])).unwrap().module;
    assert_eq!(function_names(&module), ["main", "inner", "outer"]);
    assert_eq!(module[module.graph.unwrap()].nodes().count(), 3);
    assert!(file.import(0, ImportScope::All).is_err());
}

#[test]
fn a_large_tensor_stays_in_its_file_unless_that_would_change_it() {
    let stays = |extra: &str| {
        let content = "abcd".repeat(2000);
        let tensor = format!(
            r#"dtype: DT_FLOAT tensor_shape {{ dim {{ size: 2000 {extra} }} }} tensor_content: "{content}""#
        );
        let text = format!(
            r#"node {{ name: "c" op: "Const" attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }} }}"#
        );
        let module = import(through_ir(text).unwrap()).unwrap();
        let graph = &module[module.graph.unwrap()];
        let value = graph[graph.nodes().next().unwrap()].attrs.get("value").unwrap();
        assert_eq!(value.to_tensor().unwrap().bytes().unwrap(), content.as_bytes());
        matches!(value, Attr::Tensor(tensor) if tensor.file_range().is_some())
    };
    assert!(stays("") && !stays(r#"name: "rows""#));
}

#[test]
fn a_meta_graph_gives_its_parts_on_demand() {
    let file = ModelFile::open(case("two-meta-graphs.pbtxt")).unwrap();
    let [train, serve] = file.meta_graphs() else { panic!("two graphs") };
    assert_eq!(train.tags(), ["train", "gpu"]);
    assert!(
        train.collection("train_op").unwrap().is_some()
            && train.collection("other").unwrap().is_none()
    );
    assert_eq!(Vec::from_iter(serve.signatures().unwrap().into_keys()), ["serving_default"]);
    assert!(serve.saver().unwrap().is_none() && !serve.has_object_graph());
    assert!(file.import(1, ImportScope::All).unwrap().module.declared_ops.contains_key("Pair"));
}
