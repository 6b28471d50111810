//! On random models, renaming and reordering is never reported, and any one edit always is.
//!
//! The models draw on few ops and constants, so that they are full of nodes that look alike.

use graphfrost_base::{HashMap, HashSet};
use graphfrost_ir::{Attr, Tensor};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::sketch::{Sketch, SketchBody, SketchNode};
use super::{compare, compare_with, entries};
use crate::{ChangeKind, CompareOptions, DiffVerdict};

const SEEDS: u64 = 200;

struct Random(TestRng);

impl Random {
    fn new(seed: u64) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)))
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn shuffle<T>(&mut self, items: &mut [T]) {
        for index in 1..items.len() {
            items.swap(index, self.below(index + 1));
        }
    }

    fn model(&mut self) -> Sketch {
        let mut sketch = Sketch::default();
        for index in 0..self.below(4) {
            let params = vec![format!("p{index}"), format!("q{index}")];
            let mut body =
                SketchBody { name: format!("f{index}"), params, ..SketchBody::default() };
            self.fill(&mut body, index);
            body.results.push(body.nodes.last().unwrap().name.clone());
            sketch.functions.push(body);
        }
        sketch.graph.add("x", "Placeholder", &[]);
        self.fill(&mut sketch.graph, sketch.functions.len());
        sketch
    }

    /// Adds nodes that may call the first `callable` functions.
    fn fill(&mut self, body: &mut SketchBody, callable: usize) {
        for step in 0..3 + self.below(30) {
            let name = format!("{}n{step}", body.name);
            let known: Vec<_> = names(body).collect();
            let [a, b] = [(); 2].map(|()| self.pick(&known));
            match self.below(10) {
                0 | 1 => body.constant(&name, Tensor::vector(&[1.0, self.below(2) as f32])),
                2 => {
                    let variable = Attr::string(format!("v{}", self.below(3)));
                    body.add(&name, "VarHandleOp", &[]).set("shared_name", variable);
                }
                3 if callable > 0 => {
                    let callee = Attr::func(&format!("f{}", self.below(callable)));
                    body.add(&name, "PartitionedCall", &[&a, &b]).set("f", callee);
                }
                4 => add_loop(body, &name, &a),
                5 => add_twins(body, &name, &a, 2 + self.below(3)),
                6 | 7 => drop(body.add(&name, self.pick(&["Relu", "Tanh"]), &[&a])),
                _ => drop(body.add(&name, self.pick(&["MatMul", "Sub"]), &[&a, &b])),
            }
            if self.below(5) == 0 {
                body.node(&name).controls.push(self.pick(&known));
            }
        }
    }

    /// Shuffles all that has no order, and deals the inner names out anew among their owners.
    fn disguise(&mut self, sketch: &Sketch) -> Sketch {
        let mut sketch = sketch.clone();
        let graph = &sketch.graph;
        let used = graph.nodes.iter().flat_map(|node| node.inputs.iter().chain(&node.controls));
        let used: HashSet<_> = used.filter(|name| *name != "x").cloned().collect();
        let mut groups = vec![names(graph).filter(|name| used.contains(name)).collect()];
        groups.extend(sketch.functions.iter().map(|body| names(body).collect()));
        groups.push(sketch.functions.iter().map(|body| body.name.clone()).collect());
        groups.push(["v0", "v1", "v2"].map(String::from).to_vec());
        let mut renamed = HashMap::default();
        for group in groups {
            let mut dealt: Vec<String> = Vec::clone(&group);
            self.shuffle(&mut dealt);
            renamed.extend(group.into_iter().zip(dealt));
        }
        let rename = |name: &mut String| *name = renamed.get(name).unwrap_or(name).clone();
        self.shuffle(&mut sketch.functions);
        for body in sketch.bodies() {
            body.params
                .iter_mut()
                .chain(&mut body.results)
                .chain([&mut body.name])
                .for_each(rename);
            self.shuffle(&mut body.nodes);
            for SketchNode { name, inputs, controls, attrs, .. } in &mut body.nodes {
                inputs.iter_mut().chain(&mut *controls).chain([name]).for_each(rename);
                self.shuffle(controls);
                for (_, attr) in attrs {
                    *attr = match attr.as_str() {
                        Some(name) => {
                            Attr::string(renamed.get(name).cloned().unwrap_or(format!("{name}_1")))
                        }
                        None => attr.with_function_names(rename),
                    };
                }
            }
        }
        sketch
    }
}

fn names(body: &SketchBody) -> impl Iterator<Item = String> {
    body.params.iter().chain(body.nodes.iter().map(|node| &node.name)).cloned()
}

/// A TensorFlow 1 loop.
fn add_loop(body: &mut SketchBody, name: &str, input: &str) {
    let [enter, limit, merge, step, next] =
        ["enter", "limit", "merge", "step", "next"].map(|part| format!("{name}/{part}"));
    for enter in [&enter, &limit] {
        body.add(enter, "Enter", &[input]).set("frame_name", Attr::string(format!("{name}/frame")));
    }
    body.add(&merge, "Merge", &[&enter, &next]);
    body.add(&step, "Sub", &[&merge, &limit]);
    body.add(&next, "NextIteration", &[&step]);
    body.add(name, "Exit", &[&merge]);
}

/// Equal branches that only control edges join, so that nothing but a choice can pair them.
fn add_twins(body: &mut SketchBody, name: &str, input: &str, count: usize) {
    let mut ends = Vec::new();
    for twin in 0..count {
        let [weight, product, end] = ["w", "product", "end"].map(|p| format!("{name}/{p}{twin}"));
        body.constant(&weight, Tensor::vector(&[1.0f32, 0.0]));
        body.add(&product, "MatMul", &[input, &weight]);
        body.add(&end, "Relu", &[&product]);
        ends.push(end);
    }
    body.add(name, "Identity", &[input]).controls = ends;
}

/// Applies `edit` to one random node that it takes, and checks the report. Both a node of the graph
/// and one of a function must have had their turn.
fn for_one_edit(
    edit: impl Fn(&mut SketchNode, &SketchBody) -> bool,
    check: impl Fn(&[(ChangeKind, &str)]) -> bool,
) {
    let mut edited_in = [0; 2];
    for seed in 0..SEEDS {
        let mut random = Random::new(seed);
        let original = random.model();
        let mut edited = original.clone();
        let which = random.below(1 + original.functions.len());
        let body = edited.bodies().nth(which).unwrap();
        let before = body.clone();
        random.shuffle(&mut body.nodes);
        if body.nodes.iter_mut().any(|node| edit(node, &before)) {
            edited_in[which.min(1)] += 1;
            let report = compare(&original.module(), &random.disguise(&edited).module());
            assert!(check(&entries(&report)), "seed {seed}:\n{}", report.text(true));
        }
    }
    assert!(edited_in.iter().all(|&count| count > 20), "{edited_in:?}");
}

fn is_one_change(entries: &[(ChangeKind, &str)]) -> bool {
    matches!(entries, [(ChangeKind::Changed, _)])
}

fn is_reported(entries: &[(ChangeKind, &str)]) -> bool {
    !entries.is_empty()
}

fn op_named<'a>(body: &'a SketchBody, name: &str) -> &'a str {
    body.nodes.iter().find(|node| node.name == name).map_or("", |node| node.op)
}

#[test]
fn renaming_and_reordering_is_never_reported() {
    for seed in 0..SEEDS {
        let mut random = Random::new(seed);
        let model = random.model();
        let report = compare(&model.module(), &random.disguise(&model).module());
        assert_eq!(report.verdict(), DiffVerdict::Same, "seed {seed}:\n{}", report.text(true));
    }
}

#[test]
fn reordering_alone_is_not_reported_when_names_count() {
    for seed in 0..SEEDS {
        let mut random = Random::new(seed);
        let model = random.model();
        let mut other = model.clone();
        for body in other.bodies() {
            random.shuffle(&mut body.nodes);
        }
        let strict = CompareOptions { strict: true, ..CompareOptions::default() };
        let report = compare_with(&model.module(), &other.module(), strict);
        assert_eq!(report.verdict(), DiffVerdict::Same, "seed {seed}:\n{}", report.text(true));
    }
}

#[test]
fn another_op_is_one_entry() {
    let edit = |node: &mut SketchNode, _: &SketchBody| {
        let twin = match node.op {
            "Relu" => "Tanh",
            "Tanh" => "Relu",
            "Sub" => "AddV2",
            _ => return false,
        };
        node.op = twin;
        true
    };
    for_one_edit(edit, is_one_change);
}

#[test]
fn another_attribute_is_one_entry() {
    let edit = |node: &mut SketchNode, _: &SketchBody| {
        let fits = node.op == "MatMul";
        if fits {
            node.set("transpose_a", Attr::bool(true));
        }
        fits
    };
    for_one_edit(edit, is_one_change);
}

#[test]
fn another_weight_is_one_entry() {
    let edit = |node: &mut SketchNode, _: &SketchBody| {
        let weight = Attr::Tensor(Tensor::vector(&[1.0f32, 1e-30]));
        let fits = node.op == "Const";
        if fits {
            node.set("value", weight);
        }
        fits
    };
    for_one_edit(edit, is_one_change);
}

#[test]
fn a_moved_edge_is_reported() {
    let edit = |node: &mut SketchNode, body: &SketchBody| {
        let source = names(body).next().unwrap();
        let fits = node
            .inputs
            .first()
            .is_some_and(|old| !op_named(body, old).is_empty() && *old != source);
        if fits {
            node.inputs[0] = source;
        }
        fits
    };
    for_one_edit(edit, is_reported);
}

#[test]
fn swapped_operands_are_reported() {
    let edit = |node: &mut SketchNode, body: &SketchBody| {
        let fits = matches!(&node.inputs[..], [a, b] if op_named(body, a) != op_named(body, b));
        if fits {
            node.inputs.reverse();
        }
        fits
    };
    for_one_edit(edit, is_reported);
}

#[test]
fn a_dropped_control_edge_is_reported() {
    for_one_edit(|node, _| node.controls.pop().is_some(), is_reported);
}
