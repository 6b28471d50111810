//! Replaces each op whose results are known by constants: ops on constants, and those that ask
//! for a shape that is static.
//!
//! Takes either kind of body. A constant waits for whatever tied the op to an effect, a branch or
//! a loop frame. An op stays if its result would add a large tensor to the model, or is an output of
//! the model's graph.

use graphfrost_base::Result;
use graphfrost_ir::{BodyKind, Builder, Module, NodeId, Tensor, op};

use super::body::{Body, Source, remove_unused, rewrite_nodes};
use crate::registry::Pass;
use crate::{Changed, eval};

pub const PASS: Pass = Pass {
    name: "fold-constants",
    tensorflow_name: None,
    summary: "Replace ops on constants, and static shapes, by their values",
    options: &[("approximate", "also fold Sqrt, Rsqrt and Reciprocal, whose last bit may differ")],
    run: |module, options, _| {
        run(module, if options.flag("approximate")? { eval::approximate } else { eval::evaluate })
    },
};

/// Past this many control inputs, a chain of folds would hand ever longer lists down.
const MOST_CONTROLS: usize = 16;

pub fn run(module: &mut Module, evaluate: eval::Evaluator) -> Result<Changed> {
    rewrite_nodes(module, |body, node| fold(body, node, evaluate))
}

fn fold(body: &mut Body, node: NodeId, evaluate: eval::Evaluator) -> Option<()> {
    let func = &*body.func;
    // Folding an identity would copy its constant.
    if matches!(func.op(node), "Const" | "Identity")
        || func.operands(node).is_empty()
        || computes_output(body, node)
    {
        return None;
    }
    let results = known_results(body, node).or_else(|| computed_results(body, node, evaluate))?;
    let controls = controls(body, node)?;
    if let [Some(tensor)] = &results[..] {
        body.rewire(node, |func| {
            func.make_constant(node, tensor.clone());
            func.set_controls(node, &controls);
        });
        return Some(());
    }
    let values = func.results(node).to_vec();
    for (&value, tensor) in values.iter().zip(results) {
        let Some(tensor) = tensor.filter(|_| !body.func.uses(value).is_empty()) else { continue };
        let constant = Builder::before(body.func, node).constant(tensor);
        body.func.set_controls(body.func.producer(constant), &controls);
        body.anchors[body.func.producer(constant)] = !controls.is_empty();
        body.func.replace_all_uses(value, constant);
    }
    remove_unused(body.func, values[..1].to_vec());
    Some(())
}

/// Whether the node makes an output of the model from constants. It stays, and so do they, so that
/// a model without inputs still shows its weights.
fn computes_output(body: &Body, node: NodeId) -> bool {
    let func = &*body.func;
    body.is_graph
        && func.kind == BodyKind::Graph
        && func.successors(node).any(|user| user == func.ret())
        && func.operands(node).iter().all(|&operand| Source::of(func, operand).is_some())
}

/// The results that shape inference found, if any of them is used.
fn known_results(body: &Body, node: NodeId) -> Option<Vec<Option<Tensor>>> {
    let results = Some(body.func.results(node)).filter(|_| eval::supports(body.func.op(node)))?;
    let known = |&value| body.facts[value].constant().cloned();
    let helps = |value| known(value).is_some() && !body.func.uses(*value).is_empty();
    results.iter().any(helps).then(|| results.iter().map(known).collect())
}

fn computed_results(
    body: &Body,
    node: NodeId,
    evaluate: eval::Evaluator,
) -> Option<Vec<Option<Tensor>>> {
    let func = &*body.func;
    let is_known =
        |&value| Source::of(func, value).is_some() || body.facts[value].constant().is_some();
    let is_used = |&value| !func.uses(value).is_empty();
    (func.operands(node).iter().all(is_known) && func.results(node).iter().any(is_used))
        .then_some(())?;
    let operand = |&value| match Source::of(func, value) {
        Some(source) => source.expendable(func),
        None => body.facts[value].constant().cloned(),
    };
    let operands = func.operands(node).iter().map(operand).collect::<Option<Vec<_>>>()?;
    let results = evaluate(&func[node], &operands)?;
    (results.len() == func.results(node).len()).then(|| results.into_iter().map(Some).collect())
}

/// What a constant in the place of `node` must wait for, if control edges can say it.
fn controls(body: &Body, node: NodeId) -> Option<Vec<NodeId>> {
    let func = &*body.func;
    let mut controls: Vec<_> = func.controls(node).collect();
    for &operand in func.operands(node).iter().filter(|&&operand| body.is_anchored(operand)) {
        let producer = func.producer(operand);
        match op::without_ref(func.op(producer)) {
            "Const" => controls.extend(func.controls(producer)),
            // A control edge cannot tell one side from the other.
            "Switch" | "_SwitchN" => return None,
            _ => controls.push(producer),
        }
    }
    controls.sort_unstable();
    controls.dedup();
    (controls.len() <= MOST_CONTROLS).then_some(controls)
}
