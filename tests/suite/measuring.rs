//! What `inspect` works out about the graph that would be frozen: shapes, size, cost and nodes.

use std::fs;
use std::path::Path;

use graphfrost::{ErrorKind, GraphForm, GraphSummary, InspectOptions, inspect};

use crate::scratch::Scratch;
use crate::support::{fixture, run};
use crate::text_models::{DTYPE_FLOAT, T_FLOAT, constant, node, placeholder, shape};

const T_INT32: (&str, &str) = ("T", "type: DT_INT32");

fn described(path: &Path, options: InspectOptions) -> GraphSummary {
    inspect(path, &options.nodes(true)).unwrap().graphs.remove(0)
}

fn of_text(name: &str, text: &str, options: InspectOptions) -> GraphSummary {
    described(&Scratch::empty().write(name, text), options)
}

fn weight(name: &str, sizes: &[i64]) -> String {
    constant(name, "DT_FLOAT", &format!("tensor_{} float_val: 1", shape(sizes)))
}

/// The multiply-adds of `y`, a node that takes the input `x` and the weight `w`.
fn macs(y: &str, attrs: &[(&str, &str)], x: &[i64], w: &[i64]) -> Option<u64> {
    let sizes =
        constant("sizes", "DT_INT32", "tensor_shape { dim { size: 4 } } int_val: [1,8,8,7]");
    let text = [placeholder("x", x), weight("w", w), sizes, node(y, &[attrs, &[T_FLOAT]].concat())];
    of_text("g.pbtxt", &text.concat(), InspectOptions::new().outputs(["y"])).macs
}

#[test]
fn each_kind_of_product_counts_its_multiply_adds_for_a_batch_of_one() {
    let window = &[("strides", "list { i: [1,2,2,1] }"), ("padding", "s: 'SAME'")];
    let image = &[-1, 4, 4, 6];
    assert_eq!(macs("y Conv2D x w", window, image, &[3, 3, 6, 5]), Some(4 * 5 * 9 * 6));
    assert_eq!(macs("y Conv2D x w", window, image, &[3, 3, 2, 9]), Some(4 * 9 * 9 * 2));
    assert_eq!(macs("y DepthwiseConv2dNative x w", window, image, &[3, 3, 6, 2]), Some(4 * 12 * 9));
    assert_eq!(
        macs("y Conv2DBackpropInput sizes w x", window, image, &[3, 3, 7, 6]),
        Some(96 * 63)
    );
    assert_eq!(macs("y MatMul x w", &[("transpose_b", "b: true")], &[-1, 7], &[3, 7]), Some(21));
    assert_eq!(macs("y BatchMatMulV2 x w", &[], &[5, 1, 2, 3], &[4, 3, 7]), Some(20 * 42));
    let equation = &[("equation", "s: '...c,cde->...de'"), ("N", "i: 2")];
    assert_eq!(macs("y Einsum x w", equation, &[-1, 5, 6], &[6, 2, 4]), Some(5 * 48));
    assert_eq!(macs("y Conv2D x w", window, &[-1, -1, 4, 6], &[3, 3, 6, 5]), None);
}

#[test]
fn a_batch_norm_gives_statistics_and_takes_only_the_rank_of_its_format() {
    let types = |x: &[i64]| {
        let norm = node("y FusedBatchNorm x c c c c", &[T_FLOAT]);
        let text = placeholder("x", x) + &weight("c", &[3]) + &norm;
        let nodes = of_text("g.pbtxt", &text, InspectOptions::new()).node_list.unwrap();
        let norm = nodes.iter().find(|node| node.name == "y").unwrap();
        Vec::from_iter(norm.outputs.iter().map(ToString::to_string))
    };
    assert_eq!(types(&[1, 2, 2, 3])[..2], ["float32[1,2,2,3]", "float32[3]"]);
    assert_eq!(types(&[1, 2, 2, 2, 3])[0], "float32[...]");
}

#[test]
fn a_while_counts_its_body_once_for_each_round() {
    let text = r#"
        func.func @main(%x: tensor<?x?x4xf32>, %h: tensor<4x4xf32>) -> tensor<4x4xf32> {
          %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
          %r:3 = "tf.While"(%zero, %x, %h) {cond = @more, body = @step, is_stateless = true}
            : (tensor<i32>, tensor<?x?x4xf32>, tensor<4x4xf32>) -> (tensor<i32>, tensor<?x?x4xf32>, tensor<4x4xf32>)
          func.return %r#2 : tensor<4x4xf32>
        }
        func.func private @more(%i: tensor<i32>, %x: tensor<?x?x4xf32>, %h: tensor<4x4xf32>) -> tensor<i1> {
          %size = "tf.Size"(%x) : (tensor<?x?x4xf32>) -> tensor<i32>
          %r = "tf.Less"(%i, %size) : (tensor<i32>, tensor<i32>) -> tensor<i1>
          func.return %r : tensor<i1>
        }
        func.func private @step(%i: tensor<i32>, %x: tensor<?x?x4xf32>, %h: tensor<4x4xf32>)
            -> (tensor<i32>, tensor<?x?x4xf32>, tensor<4x4xf32>) {
          %three = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
          %next = "tf.AddV2"(%i, %three) : (tensor<i32>, tensor<i32>) -> tensor<i32>
          %square = "tf.MatMul"(%h, %h) : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
          func.return %next, %x, %square : tensor<i32>, tensor<?x?x4xf32>, tensor<4x4xf32>
        }"#;
    let folder = Scratch::empty();
    let path = folder.path("g.pb");
    run(&[&"convert", &folder.write("g.mlir", text), &"-o", &path]).exits(0);
    let open = described(&path, InspectOptions::new());
    assert_eq!(open.macs, None);
    let x = open.subject.inputs.iter().find(|it| it.ty.to_string() == "float32[?,?,4]").unwrap();
    // 20 elements, in steps of 3.
    let sized = described(&path, InspectOptions::new().input_shape(&x.key, [-1, 5, 4]));
    assert_eq!(sized.macs, Some(7 * 64));
}

#[test]
fn a_node_in_a_tensorflow_1_loop_counts_once_for_each_round() {
    let frame = ("frame_name", "s: 'f'");
    let (fixed, two) = (("is_constant", "b: true"), ("N", "i: 2"));
    let mut text = placeholder("x", &[2, 2]);
    for (name, value) in [("zero", 0), ("one", 1), ("five", 5)] {
        text += &constant(name, "DT_INT32", &format!("int_val: {value}"));
    }
    let nodes = [
        node("step Enter one", &[T_INT32, frame, fixed]),
        node("limit Enter five", &[T_INT32, frame, fixed]),
        node("i0 Enter zero", &[T_INT32, frame]),
        node("h0 Enter x", &[T_FLOAT, frame]),
        node("i Merge i0 i2", &[T_INT32, two]),
        node("h Merge h0 h2", &[T_FLOAT, two]),
        node("less Less i limit", &[T_INT32]),
        node("more LoopCond less", &[]),
        node("i1 Switch i more", &[T_INT32]),
        node("h1 Switch h more", &[T_FLOAT]),
        node("sum AddV2 i1:1 step", &[T_INT32]),
        node("square MatMul h1:1 h1:1", &[T_FLOAT]),
        node("i2 NextIteration sum", &[T_INT32]),
        node("h2 NextIteration square", &[T_FLOAT]),
        node("y Exit h1", &[T_FLOAT]),
    ];
    let graph = of_text("g.pbtxt", &(text + &nodes.concat()), InspectOptions::new());
    assert_eq!(graph.macs, Some(5 * 8));
    let square = graph.node_list.iter().flatten().find(|node| node.name == "square").unwrap();
    assert_eq!((square.macs, square.inputs.join(" ").as_str()), (Some(40), "h1:1 h1:1"));
}

#[test]
fn the_nodes_are_those_of_the_frozen_graph_which_has_the_same_size() {
    let (folder, model) = (Scratch::empty(), fixture("dense/model"));
    run(&[&"freeze", &model, &"-o", &folder.path("frozen.pb")]).exits(0);
    let [saved, frozen] =
        [model, folder.path("frozen.pb")].map(|it| described(&it, InspectOptions::new()));
    for graph in [&saved, &frozen] {
        assert_eq!(
            (graph.parameters, graph.macs, graph.subject.form),
            (67, Some(56), GraphForm::Frozen)
        );
    }
    let nodes = |graph: &GraphSummary| {
        let mut nodes = graph.node_list.clone().unwrap();
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        serde_json::json!(nodes)
    };
    assert_eq!(nodes(&saved), nodes(&frozen));
    assert_eq!(frozen.likely_outputs[0].ty.to_string(), "float32[?,3]");
}

#[test]
fn chosen_outputs_count_only_what_they_need_and_its_variables_come_first() {
    let model = fixture("dense/model");
    let nodes = described(&model, InspectOptions::new()).node_list.unwrap();
    let hidden = &nodes.iter().find(|node| node.op == "Relu").unwrap().name;
    let graph = described(&model, InspectOptions::new().outputs([hidden]).input_shape("x", [2, 4]));
    assert_eq!((graph.parameters, graph.macs), (40, Some(64)));
    assert_eq!(graph.subject.outputs[0].ty.to_string(), "float32[2,8]");
    let variables = Vec::from_iter(graph.variables.iter().map(|it| (it.name.as_str(), it.needed)));
    assert_eq!(
        variables,
        [
            ("hidden/bias", true),
            ("hidden/kernel", true),
            ("head/bias", false),
            ("head/kernel", false)
        ]
    );
}

#[test]
fn a_choice_that_the_model_cannot_meet_is_an_error() {
    let new = InspectOptions::new;
    for options in [new().signature("other"), new().outputs(["z"]), new().input_shape("x", [1, 9])]
    {
        assert_eq!(inspect(fixture("dense/model"), &options).unwrap_err().kind(), ErrorKind::Usage);
    }
}

#[test]
fn a_model_that_cannot_be_frozen_is_measured_all_the_same() {
    let counter = described(&fixture("counter/model"), InspectOptions::new());
    assert_eq!((counter.subject.form, counter.parameters), (GraphForm::PartlyFrozen, 3));

    let copy = Scratch::of("dense");
    fs::remove_dir_all(copy.path("model/variables")).unwrap();
    let bare = described(&copy.path("model"), InspectOptions::new());
    assert_eq!(
        (bare.subject.form, bare.parameters, bare.macs),
        (GraphForm::Unfrozen, 67, Some(56))
    );

    let cycle =
        node("a Neg b", &[T_FLOAT]) + &node("b Neg a", &[T_FLOAT]) + &node("y Neg b", &[T_FLOAT]);
    let broken = of_text("g.pbtxt", &cycle, InspectOptions::new());
    assert_eq!((broken.subject.form, broken.macs), (GraphForm::AsSaved, None));
    assert_eq!(broken.node_list.unwrap().len(), 3);
}

#[test]
fn the_saver_is_no_likely_input_or_output_and_freeze_suggests_the_same() {
    let folder = Scratch::empty();
    let path = folder.path("graph.pb");
    run(&[&"convert", &fixture("dense/model"), &"--to", &"graphdef", &"-o", &path]).exits(0);
    let graph = described(&path, InspectOptions::new());
    let ends = graph.likely_inputs.iter().chain(&graph.likely_outputs);
    let keys = Vec::from_iter(ends.map(|it| it.key.as_str()));
    assert_eq!(keys, ["serving_default_x", "StatefulPartitionedCall"]);

    for (model, likely) in [(path, "StatefulPartitionedCall"), (fixture("v1-ref/graph.pbtxt"), "y")]
    {
        let refusal = run(&[&"freeze", &model, &"-o", &folder.path("out.pb")]).exits(2);
        refusal.says(&format!("the likely outputs are \"{likely}\"\n"));
    }
}

#[test]
fn the_text_shows_sizes_nodes_and_unknown_ranks() {
    let text = run(&[&"inspect", &fixture("dense/model"), &"--nodes", &"--input-shape=x=100,4"]);
    let text = text.exits(0).stdout;
    for part in ["float32[100,3]", "multiply-adds  5,600\n", "float32[100,8]  3,200 multiply-adds"]
    {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
    let folder = Scratch::empty();
    let path = folder
        .write("g.pbtxt", node("x Placeholder", &[DTYPE_FLOAT]) + &node("y Neg x", &[T_FLOAT]));
    assert_eq!(run(&[&"inspect", &path]).exits(0).stdout.matches("float32[...]").count(), 2);
}

#[test]
fn the_page_holds_names_as_data_and_replaces_no_input() {
    let folder = Scratch::empty();
    let nodes = placeholder("x", &[2]) + &node("</script><b> Neg x", &[T_FLOAT]);
    let path = folder.write("g.pbtxt", nodes + &node("y Neg </script><b>", &[T_FLOAT]));
    let page = run(&[&"inspect", &path, &"--html", &"-"]).exits(0).stdout;
    assert_eq!(page, inspect(&path, &InspectOptions::new()).unwrap().html());
    assert!(page.contains("\\u003cb>") && !page.contains("<b>"));
    run(&[&"inspect", &path, &"--html", &path]).exits(2).says("this run reads it");
}
