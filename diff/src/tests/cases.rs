//! One kind of difference, or of sameness, to a test.

use graphfrost_base::Result;
use graphfrost_ir::{Attr, DType, FuncId, NodeId, Shape, Tensor};

use super::sketch::{Sketch, SketchBody};
use super::{compare, compare_with, entries};
use crate::ChangeKind::{Added, Changed, Removed, Renamed, Rewired};
use crate::{CompareOptions, Comparison, DiffVerdict, NamedTensor, Program, Values};

/// Dense layers that differ only in their names and in the one value of their kernels.
fn stack(layers: &[(impl AsRef<str>, f32)]) -> Sketch {
    let mut graph = SketchBody::default();
    let mut last = graph.add("x", "Placeholder", &[]).name.clone();
    for (layer, value) in layers {
        let [kernel, product, relu] =
            ["kernel", "MatMul", "Relu"].map(|part| format!("{}/{part}", layer.as_ref()));
        graph.constant(&kernel, Tensor::scalar(*value));
        graph.add(&product, "MatMul", &[&last, &kernel]);
        graph.add(&relu, "Relu", &[&product]);
        last = relu;
    }
    graph.add("y", "Identity", &[&last]);
    Sketch { graph, functions: Vec::new() }
}

fn edited(edit: impl FnOnce(&mut SketchBody)) -> Sketch {
    let mut sketch = stack(&[("d", 1.0)]);
    edit(&mut sketch.graph);
    sketch
}

#[track_caller]
fn expect(a: &Sketch, b: &Sketch, expected: &[(crate::ChangeKind, &str)]) {
    assert_eq!(entries(&compare(&a.module(), &b.module())), expected);
}

#[test]
fn weights_tell_which_block_was_inserted_when_layers_are_renumbered() {
    let a = stack(&[("d0", 1.0), ("d1", 2.0), ("d2", 3.0)]);
    let b = stack(&[("d0", 1.0), ("d1", 9.0), ("d2", 2.0), ("d3", 3.0)]);
    let added = [(Added, "d1/kernel"), (Added, "d1/MatMul"), (Added, "d1/Relu")];
    expect(&a, &b, &[&[(Rewired, "d2/MatMul")], &added[..]].concat());
}

#[test]
fn names_tell_which_block_was_removed_when_all_are_retrained() {
    let a = stack(&[("a", 1.0), ("b", 2.0), ("c", 3.0), ("d", 4.0), ("e", 5.0)]);
    let b = stack(&[("a", 6.0), ("c", 7.0), ("d", 8.0), ("e", 9.0)]);
    let report = compare(&a.module(), &b.module());
    let removed = [(Removed, "b/kernel"), (Removed, "b/MatMul"), (Removed, "b/Relu")];
    assert_eq!(entries(&report)[..4], [&removed[..], &[(Rewired, "c/MatMul")]].concat());
    assert_eq!(report.weights.len(), 4);
}

#[test]
fn exchanged_weights_are_no_change_of_structure() {
    let (a, b) = (stack(&[("a", 1.0), ("b", 2.0)]), stack(&[("a", 2.0), ("b", 1.0)]));
    assert_eq!(compare(&a.module(), &b.module()).verdict(), DiffVerdict::Retrained);
}

#[test]
fn a_deep_graph_with_every_activation_changed_has_one_entry_for_each() {
    let layers =
        |prefix, value| (0..1000).map(|n| (format!("{prefix}{n}"), value)).collect::<Vec<_>>();
    let (a, mut b) = (stack(&layers("a", 1.0)), stack(&layers("b", 2.0)));
    for node in b.graph.nodes.iter_mut().filter(|node| node.op == "Relu") {
        node.op = "Tanh";
    }
    let report = compare(&a.module(), &b.module());
    assert_eq!((report.structure.len(), report.weights.len()), (1000, 1000));
    assert!(report.text(false).lines().count() < 45, "the summary fits a screen");
    assert!(report.text(true).lines().count() > 2000);
}

#[test]
fn a_default_may_be_left_out() {
    let with = |flag| edited(|g| _ = g.node("d/MatMul").set("transpose_b", Attr::bool(flag)));
    expect(&edited(|_| {}), &with(false), &[]);
    let text = compare(&edited(|_| {}).module(), &with(true).module()).text(false);
    assert!(text.contains("transpose_b false -> true"), "{text}");
}

#[test]
fn the_encoding_of_a_list_does_not_count() {
    let with = |attr| edited(|g| _ = g.node("d/Relu").set("sizes", attr));
    let unpacked = Attr::Encoded([0x0a, 4, 0x18, 1, 0x18, 2].into());
    expect(&with(Attr::ints([1, 2])), &with(unpacked), &[]);
}

#[test]
fn a_small_integer_constant_is_structure() {
    let with = |axis| {
        edited(|graph| {
            graph.constant("axis", Tensor::scalar::<i32>(axis));
            graph.add("sum", "Sum", &["y", "axis"]);
        })
    };
    let report = compare(&with(0).module(), &with(1).module());
    assert_eq!((report.structure.len(), report.weights.len()), (1, 0));
}

#[test]
fn inputs_and_outputs_are_the_interface() {
    let shaped = edited(|g| _ = g.node("x").set("shape", Attr::shape(&Shape::of([2]))));
    let report = compare(&edited(|_| {}).module(), &shaped.module());
    assert_eq!((entries(&report), report.interface.len()), (vec![(Changed, "x")], 1));
    expect(&edited(|_| {}), &edited(|g| g.node("y").name = "z".into()), &[(Renamed, "z")]);
}

#[test]
fn which_nodes_share_a_variable_counts_but_not_its_name() {
    let with = |names: [&str; 2]| {
        edited(|graph| {
            for (node, name) in ["u", "v"].into_iter().zip(names) {
                graph.add(node, "VarHandleOp", &[]).set("shared_name", Attr::string(name));
            }
        })
    };
    expect(&with(["a", "a"]), &with(["b", "b"]), &[]);
    expect(&with(["a", "a"]), &with(["a", "b"]), &[(Rewired, "u"), (Rewired, "v")]);
}

#[test]
fn recorded_shapes_show_only_where_nothing_explains_them() {
    let recorded = |size| Attr::shapes([&Shape::of([size])]);
    let with = |size| edited(|g| _ = g.node("d/Relu").set("_output_shapes", recorded(size)));
    expect(&edited(|_| {}), &with(1), &[]);
    expect(&with(1), &with(2), &[(Changed, "d/Relu")]);
    let mut explained = with(2);
    explained.graph.node("x").set("dtype", Attr::dtype(DType::HALF));
    expect(&with(1), &explained, &[(Changed, "x")]);
}

#[test]
fn names_and_devices_count_when_strict() {
    let (a, mut b) = (stack(&[("d", 1.0)]).module(), stack(&[("e", 1.0)]).module());
    let top = b.graph.unwrap();
    let output = b[top].nodes().last().unwrap();
    b[top][output].device = "/device:GPU:0".into();
    assert_eq!(compare(&a, &b).verdict(), DiffVerdict::Same);
    let report = compare_with(&a, &b, CompareOptions { strict: true, ..CompareOptions::default() });
    let renamed = [(Renamed, "e/kernel"), (Renamed, "e/MatMul"), (Renamed, "e/Relu")];
    assert_eq!(entries(&report), [&renamed[..], &[(Changed, "y")]].concat());
}

#[test]
fn a_recursive_function_is_compared() {
    let with = |name: &str, op| {
        let mut body =
            SketchBody { name: name.into(), params: vec!["p".into()], ..SketchBody::default() };
        body.add("step", op, &["p"]);
        body.add("again", "PartitionedCall", &["step"]).set("f", Attr::func(name));
        body.results.push("again".into());
        let calls =
            edited(|g| _ = g.add("call", "PartitionedCall", &["y"]).set("f", Attr::func(name)));
        Sketch { functions: vec![body], ..calls }
    };
    expect(&with("f", "Relu"), &with("g", "Relu"), &[]);
    expect(&with("f", "Relu"), &with("g", "Tanh"), &[(Changed, "step")]);
}

#[test]
fn names_from_a_model_stay_text() {
    let hostile = edited(|g| _ = g.add("</script><b>\x1b[2J", "Neg", &["y"]));
    let report = compare(&edited(|_| {}).module(), &hostile.module());
    assert!(!report.html().contains("</script><b>"));
    assert!(!report.text(true).contains("\x1b[2J"));
}

/// A checkpoint that gives every node a table of one entry.
struct SavedTable(f32);

impl Values for SavedTable {
    fn of(&self, _: FuncId, _: NodeId) -> Result<Vec<NamedTensor>> {
        let halves = [("keys", Tensor::scalar(7i64)), ("values", Tensor::scalar(self.0))];
        let named = |(half, tensor): (&str, _)| NamedTensor {
            key: half.into(),
            label: half.into(),
            tensor,
        };
        Ok(halves.map(named).into())
    }
}

#[test]
fn half_of_a_saved_table_does_not_repeat_the_constant_that_it_was_frozen_into() {
    let frozen = [1.0, 2.0].map(|value| stack(&[("d", value)]).module());
    let mut table = Sketch::default();
    table.graph.add("table", "MutableHashTableV2", &[]);
    let (table, saved) = (table.module(), [SavedTable(1.0), SavedTable(2.0)]);

    let mut comparison = Comparison::new(["a".into(), "b".into()], CompareOptions::default());
    comparison.programs(frozen.each_ref().map(Program::whole)).unwrap();
    let restored =
        [0, 1].map(|side| Program { values: Some(&saved[side]), ..Program::whole(&table) });
    comparison.programs(restored).unwrap();
    assert_eq!(entries(&comparison.finish().unwrap()), [(Changed, "d/kernel")]);
}
