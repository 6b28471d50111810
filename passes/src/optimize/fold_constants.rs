//! Replaces each op whose results are known by constants: ops on constants, and those that ask
//! for a shape that is static.
//!
//! A constant waits for whatever tied the op to an effect, a branch or a loop frame. An op stays if
//! its result would add a large tensor to the model.

use graphfrost_ir::{Builder, NodeId, Tensor, op};
use graphfrost_ops::eval::{self, Evaluator};
use graphfrost_ops::{Attempt, Declined, Literal, decline_unless, row};

use crate::rewriter::{Rewriter, remove_unused, rewrite_nodes};
use crate::{Bodies, Pass, edit};

pub const PASS: Pass = Pass {
    name: "fold-constants",
    tensorflow_name: None,
    summary: "Replace ops on constants, and static shapes, by their values",
    takes: Bodies::Either,
    options: &[("approximate", "also fold Sqrt, Rsqrt and Reciprocal, whose last bit may differ")],
    apply: |module, options, context| {
        let evaluate =
            if options.flag("approximate")? { eval::approximate } else { eval::evaluate };
        rewrite_nodes(module, context, |rewriter, node| fold(rewriter, node, evaluate))
    },
};

/// Past this many control inputs, a chain of folds would hand ever longer lists down.
const MOST_CONTROLS: usize = 16;

/// A tensor for each result of a node, if it is known.
type Folded = Vec<Option<Tensor>>;

fn fold(rewriter: &mut Rewriter, node: NodeId, evaluate: Evaluator) -> Attempt<()> {
    let func = &*rewriter.func;
    // Folding an identity would copy its constant.
    if func.op(node) == "Identity" || func.operands(node).is_empty() {
        return Err(Declined::NoMatch);
    }
    let results = match inferred_results(rewriter, node) {
        Some(results) => results,
        None => computed_results(rewriter, node, evaluate)?,
    };
    let controls = controls(rewriter, node)?;
    if let [Some(tensor)] = &results[..] {
        rewriter.rewire(node, |func| {
            func.make_constant(node, tensor.clone());
            func.set_controls(node, &controls);
        });
        return Ok(());
    }
    let (values, func) = (rewriter.func.results(node).to_vec(), &mut *rewriter.func);
    for (&value, tensor) in values.iter().zip(results) {
        if func.uses(value).is_empty() {
            continue;
        }
        let Some(tensor) = tensor else { continue };
        let constant = Builder::before(func, node).constant(tensor);
        func.set_controls(func.producer(constant), &controls);
        rewriter.anchors[func.producer(constant)] = !controls.is_empty();
        func.replace_all_uses(value, constant);
    }
    remove_unused(func, values[..1].to_vec());
    Ok(())
}

/// The results that shape inference found, if any of them is used.
fn inferred_results(rewriter: &Rewriter, node: NodeId) -> Option<Folded> {
    let (func, results) = (&*rewriter.func, rewriter.func.results(node));
    let known = |&value| rewriter.facts[value].constant().cloned();
    let helps = |value| known(value).is_some() && !func.uses(*value).is_empty();
    if row(func.op(node)).has_kernel() && results.iter().any(helps) {
        Some(results.iter().map(known).collect())
    } else {
        None
    }
}

fn computed_results(rewriter: &Rewriter, node: NodeId, evaluate: Evaluator) -> Attempt<Folded> {
    let (func, row) = (&*rewriter.func, row(rewriter.func.op(node)));
    let inferred = |value| rewriter.facts[value].constant();
    let is_known = |&value| inferred(value).is_some() || Literal::behind(func, value).is_some();
    let is_used = |&value| !func.uses(value).is_empty();
    if !(row.has_kernel() || row.has_rough_kernel())
        || !func.operands(node).iter().all(is_known)
        || !func.results(node).iter().any(is_used)
    {
        return Err(Declined::NoMatch);
    }
    let operand =
        |&value| inferred(value).map_or_else(|| rewriter.expendable(value), |it| Ok(it.clone()));
    let operands = func.operands(node).iter().map(operand).collect::<Attempt<Vec<_>>>()?;
    let results = evaluate(&func[node], &operands)?;
    decline_unless(results.len() == func.results(node).len(), "it lacks some of its results")?;
    Ok(results.into_iter().map(Some).collect())
}

/// What a constant in the place of `node` must wait for.
fn controls(rewriter: &mut Rewriter, node: NodeId) -> Attempt<Vec<NodeId>> {
    let func = &*rewriter.func;
    let (mut controls, mut pivoted) = (Vec::from_iter(func.controls(node)), Vec::new());
    for &operand in func.operands(node).iter().filter(|&&operand| rewriter.is_anchored(operand)) {
        let producer = func.producer(operand);
        match func.op(producer) {
            op if op::is_switch(op) => {
                return Err(Declined::because("a control edge cannot follow one side of a Switch"));
            }
            op if op::needs_pivot(op) => pivoted.push(operand),
            "Const" => controls.extend(func.controls(producer)),
            _ => controls.push(producer),
        }
    }
    controls.sort_unstable();
    controls.dedup();
    decline_unless(controls.len() + pivoted.len() <= MOST_CONTROLS, "it waits for too many nodes")?;
    controls.extend(pivoted.into_iter().map(|operand| edit::anchor(rewriter.func, operand)));
    Ok(controls)
}
