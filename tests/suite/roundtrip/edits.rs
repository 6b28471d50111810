//! Export of modules that were edited, or made from nothing.

use graphfrost_base::Result;
use graphfrost_ir::{
    Attr, BodyKind, DType, Function, Module, Naming, Node, Port, Shape, Type, key, op,
};
use graphfrost_proto::text::{self, Root};
use graphfrost_proto::{Message, tf};

use super::import;

const FLOAT: DType = DType::FLOAT;

fn export(module: &Module) -> Result<tf::GraphDef> {
    Ok(tf::GraphDef::decode(&*graphfrost_export::container(&module.clone().into())?.to_vec()?)
        .unwrap())
}

#[track_caller]
fn assert_exports(module: &Module, expected: &str) {
    let expected = text::parse(expected.as_bytes(), Root::GraphDef).unwrap();
    assert_eq!(export(module).unwrap(), tf::GraphDef::decode(&*expected).unwrap());
}

/// A module whose graph `build` fills.
fn module_with(build: impl FnOnce(&mut Function)) -> Module {
    let (mut module, mut graph) = (Module::default(), Function::new("main", BodyKind::Graph));
    build(&mut graph);
    module.graph = Some(module.add_function(graph));
    module
}

fn named(op: &str, name: &str) -> Node {
    Node::new(op).named(name, Naming::Suggested)
}

const READER: &str = r#"library { function {
    signature { name: "f" is_stateful: true control_output: "read"
      input_arg { name: "unused" type: DT_INT32 }
      input_arg { name: "h" type: DT_RESOURCE handle_data { dtype: DT_FLOAT shape { dim { size: 2 } } } }
      input_arg { name: "x" type: DT_BOOL description: "kept" }
      output_arg { name: "gone" type: DT_BOOL } output_arg { name: "r" type: DT_FLOAT } }
    node_def { name: "read" op: "ReadVariableOp" input: "h" attr { key: "dtype" value { type: DT_FLOAT } } }
    node_def { name: "same" op: "Identity" input: "h" attr { key: "T" value { type: DT_RESOURCE } }
      experimental_debug_info { original_node_names: "old" } experimental_type { type_id: TFT_PRODUCT } }
    ret { key: "gone" value: "x" } ret { key: "r" value: "read:value:0" }
    attr { key: "_input_shapes" value { list { shape { } shape { } shape { dim { size: 7 } } } } }
    control_ret { key: "read" value: "read" }
    arg_attr { key: 1 value { attr { key: "_output_shapes" value { list { shape { } } } } attr { key: "_k" value { i: 1 } } } }
    arg_attr { key: 2 value { attr { key: "_k" value { i: 2 } } } }
    resource_arg_unique_id { key: 1 value: 0 }
} }"#;

#[test]
fn what_a_function_says_of_its_arguments_follows_them() {
    let mut module = import(READER).unwrap();
    let id = module.find("f").unwrap();
    let func = &mut module[id];
    let [read, same] = func.nodes().collect::<Vec<_>>()[..] else { panic!("two nodes") };
    func.retain_params(|index| index > 0);
    func.retain_outputs(|index| index > 0);
    func.set_controls(func.ret(), &[]);
    for value in [func.param(0), func.result(same, 0)] {
        func.set_type(value, Type::new(FLOAT, Shape::of([2])));
    }
    func[same].attrs.set("T", Attr::dtype(FLOAT));
    func.make_op(read, "Identity", &[func.param(0)]);
    assert_exports(
        &module,
        r#"library { function {
            signature { name: "f" output_arg { name: "r" type: DT_FLOAT }
              input_arg { name: "h" type: DT_FLOAT } input_arg { name: "x" type: DT_BOOL description: "kept" } }
            node_def { name: "read" op: "Identity" input: "h" attr { key: "T" value { type: DT_FLOAT } } }
            node_def { name: "same" op: "Identity" input: "h" attr { key: "T" value { type: DT_FLOAT } }
              experimental_debug_info { original_node_names: "old" } }
            ret { key: "r" value: "read:output:0" }
            attr { key: "_input_shapes" value { list { shape { dim { size: 2 } } shape { dim { size: 7 } } } } }
            arg_attr { key: 0 value { attr { key: "_k" value { i: 1 } } } }
            arg_attr { key: 1 value { attr { key: "_k" value { i: 2 } } } }
        } }"#,
    );
}

#[test]
fn a_new_function_gets_legal_and_distinct_names() {
    let mut module = module_with(|graph| {
        let call = named(op::FUNC_CALL, "call").with_attr("callee", Attr::func("Relu"));
        graph.add_node(graph.end(), call, &[], []);
        graph.add_node(
            graph.end(),
            named("Map", "call").with_attr("f", Attr::func("Relu")),
            &[],
            [],
        );
    });
    let mut func = Function::new("Relu", BodyKind::Graph);
    let handle = func.push_param("Dense/W", Type::handle_to(Type::new(FLOAT, Shape::scalar())));
    func[handle].attrs.set(key::BOUND_INPUT, Attr::func("w"));
    func.push_param("", Type::unranked(FLOAT));
    let unique = func.add_node(
        func.end(),
        named("Unique", "dense_w"),
        &[func.param(1)],
        [FLOAT, DType::INT32].map(Type::unranked),
    );
    func.push_output("arg", func.result(unique, 1));
    func.push_output("0", func.param(1));
    (0..2).for_each(|_| func.push_control(func.ret(), unique));
    module.add_function(func);
    assert_exports(
        &module,
        r#"node { name: "call" op: "Relu_function" }
        node { name: "call_1" op: "Map" attr { key: "f" value { func { name: "Relu_function" } } } }
        library { function {
            signature { name: "Relu_function" is_stateful: true control_output: "dense_w"
              input_arg { name: "dense_w_1" type: DT_RESOURCE handle_data { dtype: DT_FLOAT shape { } } }
              input_arg { name: "arg" type: DT_FLOAT }
              output_arg { name: "arg_1" type: DT_INT32 } output_arg { name: "output_0" type: DT_FLOAT } }
            node_def { name: "dense_w" op: "Unique" input: "arg" }
            ret { key: "arg_1" value: "dense_w:idx:0" } ret { key: "output_0" value: "arg" }
            control_ret { key: "dense_w" value: "dense_w" }
        } }"#,
    );
}

#[test]
fn control_flow_over_a_ref_becomes_ref_ops_with_plain_types() {
    const FLOAT_REF: i32 = 101;
    let ops = ["VariableV2", "Enter", "Merge", "Switch", "NextIteration", "Exit", "Identity"];
    let module = module_with(|graph| {
        let mut operands = Vec::new();
        for op in ops {
            let node = Node::new(op)
                .with_attr("T", Attr::from_proto(tf::attr_value::Value::Type(FLOAT_REF)));
            let node = graph.add_node(graph.end(), node, &operands, [Type::from_proto(FLOAT_REF)]);
            operands = vec![graph.result(node, 0)];
        }
    });
    let nodes = export(&module).unwrap().node;
    let written: Vec<_> = nodes.iter().map(|node| node.op.as_str()).collect();
    assert_eq!(
        written,
        [
            "VariableV2",
            "RefEnter",
            "RefMerge",
            "RefSwitch",
            "RefNextIteration",
            "RefExit",
            "Identity"
        ]
    );
    assert!(nodes.iter().all(|node| Attr::from(&node.attr["T"]) == Attr::dtype(FLOAT)));
}

#[test]
fn gradients_and_debug_info_go_with_what_they_describe() {
    let library = r#"library { function { signature { name: "f" } } function { signature { name: "g" } node_def { name: "n" op: "NoOp" } }
        gradient { function_name: "f" gradient_func: "g" } } debug_info { files: "a.py" }"#;
    let without_g = |text: &str| {
        let mut module = import(text).unwrap();
        module.remove_function(module.find("g").unwrap());
        module
    };
    assert_exports(&without_g(library), r#"library { function { signature { name: "f" } } }"#);
    let user = r#"node { name: "d" op: "SymbolicGradient" attr { key: "f" value { func { name: "f" } } } }"#;
    assert!(
        export(&without_g(&[user, library].concat()))
            .unwrap_err()
            .message()
            .contains(r#"needs function "g""#)
    );
}

#[test]
fn what_a_graph_def_cannot_hold_is_refused() {
    let adding = |node: Node| module_with(|graph| _ = graph.add_node(graph.end(), node, &[], []));
    let with_region = module_with(|graph| {
        let node = graph.add_node(graph.end(), Node::new("IfRegion"), &[], []);
        graph.push_region(node);
    });
    let with_named_port = module_with(|graph| {
        let node = graph.add_node(graph.end(), Node::new("Unheard"), &[], []);
        let value = graph.result_at(node, Port::Named("out".into(), Some(0)));
        graph.add_node(graph.end(), Node::new("Neg"), &[value], []);
    });
    let mut with_asset = module_with(|_| {});
    with_asset.assets.insert("words".into(), "words.txt".into());
    for (module, fragment) in [
        (Module::default(), "no function"),
        (module_with(|graph| graph.kind = BodyKind::Sequence), "sequence"),
        (module_with(|graph| _ = graph.push_param("x", Type::UNKNOWN)), "arguments"),
        (adding(Node::new("tfl.add")), "no TensorFlow op"),
        (adding(Node::new("NoOp").with_attr("k", Attr::Foreign("#a.b".into()))), "only MLIR"),
        (
            adding(Node::new(op::CALL).with_attr(key::CALLEE, Attr::func("lost"))),
            "not in the library",
        ),
        (with_region, "region"),
        (with_named_port, "unknown"),
        (with_asset, "\"words\""),
    ] {
        let error = export(&module).unwrap_err();
        assert!(error.message().contains(fragment), "{error}");
    }
}
