//! Removes assertions, numeric checks and printing, which other runtimes do not have.
//!
//! An input that would have failed a check gives some result instead, which a warning says. What is
//! left of a check keeps its loop frame, and is dead when it was.

use graphfrost_base::{Result, listing};
use graphfrost_ir::calls::Call;
use graphfrost_ir::order::NodeSet;
use graphfrost_ir::{Function, Module, NodeId, ValueId, op};
use graphfrost_ops::{Trait, having};

use crate::analysis::effects::{self, Impact};
use crate::{Bodies, Changed, Context, Pass, analysis, edit};

pub const PASS: Pass = Pass {
    name: "strip-checks",
    tensorflow_name: None,
    summary: "Remove assertions, numeric checks and printing",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let (anchors, mut names) = (analysis::anchors(module)?, Vec::new());
    let differentiated = analysis::differentiated(module)?;
    for id in module.function_ids().into_iter().filter(|&id| !differentiated[id]) {
        for node in module[id].nodes_where(having(Trait::OnlyChecks)) {
            let has_result = !module[id].results(node).is_empty();
            let (replacement, kept) = if has_result { ("Identity", 1) } else { ("NoOp", 0) };
            let (values, nodes) = ties(module, &module[id], &anchors[id], node, kept);
            let func = &mut module[id];
            let pivots: Vec<_> =
                values.into_iter().map(|value| edit::anchor(func, value)).collect();
            let operands = func.operands(node)[..kept].to_vec();
            func.make_op(node, replacement, &operands);
            for before in pivots.into_iter().chain(nodes) {
                func.add_control(node, before);
            }
            names.push(func[node].name.clone());
        }
    }
    if !names.is_empty() {
        context.warn(format!("checks and printing were removed: {}", listing(&names)));
    }
    Ok((!names.is_empty()).into())
}

/// The values and the nodes that tie a check to a frame, a branch or an effect through the operands
/// that it will lose. The arithmetic that only the check needs is stepped over, so that it can go.
fn ties(
    module: &Module,
    func: &Function,
    anchors: &NodeSet,
    check: NodeId,
    kept: usize,
) -> (Vec<ValueId>, Vec<NodeId>) {
    let (mut values, mut nodes) = (Vec::new(), Vec::new());
    let mut pending = func.operands(check)[kept..].to_vec();
    while let Some(value) = pending.pop() {
        let node = func.producer(value);
        if !anchors[node] {
            continue;
        }
        let is_arithmetic = !op::is_v1_control_flow(func.op(node))
            && effects::own_impact(module, func, node) == Impact::Pure
            && Call::of(module, func, node).is_none();
        if is_arithmetic && func.successors(node).nth(1).is_none() {
            pending.extend(func.operands(node));
            nodes.extend(func.controls(node));
        } else {
            values.push(value);
        }
    }
    (values, nodes)
}
