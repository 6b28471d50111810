//! Removes the branches that a constant predicate rules out, writes and all.
//!
//! An `If` or `Case`, in either kind of body, becomes a call of the chosen function. A `Switch`
//! becomes an `Identity`; all that its other result would have made dead goes, up to the `Merge`.

use graphfrost_base::{Result, err};
use graphfrost_ir::calls::{self, Call, CallKind};
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{
    Attr, BodyKind, Builder, FuncId, Function, Module, Name, NodeId, Table, Tensor, ValueId, key,
    op,
};
use graphfrost_ops::NodeView;

use super::separate_draws;
use crate::analysis::constants::Constants;
use crate::{Bodies, Changed, Context, Pass, analysis, edit};

pub const PASS: Pass = Pass {
    name: "fold-branches",
    tensorflow_name: None,
    summary: "Remove the branches of If, Case and Switch that a constant predicate rules out",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

/// What is to be done in one function.
#[derive(Default)]
struct Folding {
    /// Each `If` or `Case`, and the function that it runs.
    calls: Vec<(NodeId, Name)>,
    /// Each `Switch`, and the index of its live result.
    switches: Vec<(NodeId, usize)>,
    dead: Deadness,
}

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let mut foldings = plan_all(module)?;
    // A branch that becomes a call is inlined next, and so copied for each way to reach it.
    if foldings.iter().any(|(_, folding)| !folding.calls.is_empty())
        && separate_draws::PASS.run(module, context)? == Changed::Yes
    {
        foldings = plan_all(module)?;
    }

    let mut changed = false;
    for (id, Folding { calls, switches, dead }) in foldings {
        if calls.is_empty() && switches.is_empty() {
            continue;
        }
        let func = &mut module[id];
        changed = true;
        for (node, callee) in calls.into_iter().filter(|&(node, _)| !dead.nodes[node]) {
            fold_call(func, node, &callee);
        }
        if !switches.is_empty() {
            remove_dead(func, &dead);
        }
        for (switch, live) in switches.into_iter().filter(|&(switch, _)| !dead.nodes[switch]) {
            fold_switch(func, switch, live);
        }
    }
    Ok(changed.into())
}

fn plan_all(module: &Module) -> Result<Vec<(FuncId, Folding)>> {
    calls::callees_first(module, module.function_ids())?;
    let differentiated = analysis::differentiated(module)?;
    let mut constants = Constants::new(module);
    let ids = module.function_ids().into_iter().filter(|&id| !differentiated[id]);
    ids.map(|id| Ok((id, plan(module, id, &mut constants)?))).collect()
}

fn plan(module: &Module, id: FuncId, constants: &mut Constants) -> Result<Folding> {
    let func = &module[id];
    let mut folding = Folding::default();
    for node in func.nodes() {
        if op::without_ref(func.op(node)) == "Switch" {
            folding.switches.extend(constants.live_port(id, node)?.map(|live| (node, live)));
        } else if let Some((CallKind::Branch, _)) = calls::structure(func.op(node))
            && let Some(Call { kind: CallKind::Branch, callees }) = Call::of(module, func, node)
            && let Some(chosen) = constants.chosen_branch(id, node, callees.len())?
        {
            folding.calls.push((node, module[callees[chosen].func].name().clone()));
        }
    }
    if !folding.switches.is_empty() {
        folding.dead = Deadness::of(func, &folding.switches, |node| constants.is_dead(id, node))?;
        folding.dead.check(func)?;
    }
    Ok(folding)
}

/// Keeps `node` behind the predicate that it no longer takes, which may be dead or have effects.
fn wait_for_predicate(func: &mut Function, node: NodeId, predicate: ValueId) {
    if func.kind == BodyKind::Graph {
        let anchor = edit::anchor(func, predicate);
        let barrier = edit::barrier(func, node, [anchor]);
        func.add_control(node, barrier);
    }
}

fn fold_call(func: &mut Function, node: NodeId, callee: &str) {
    // The two kinds of call differ as the lowered and the plain op do, on effects that
    // `control_ret` does not cover.
    let is_lowered = func[node].attrs.flag("_lower_using_switch_merge");
    let (op, key) =
        if is_lowered { ("StatefulPartitionedCall", "f") } else { (op::CALL, key::CALLEE) };
    let operands = func.operands(node).to_vec();
    func.make_op(node, op, &operands[1..]);
    func[node].attrs.set(key, Attr::func(callee));
    wait_for_predicate(func, node, operands[0]);
}

fn fold_switch(func: &mut Function, switch: NodeId, live: usize) {
    let view = NodeView::of(func, switch);
    let (data, predicate) = (view["data"], view["pred"]);
    func.retain_results(switch, |index| index == live);
    forward(func, switch, data);
    wait_for_predicate(func, switch, predicate);
}

/// Turns a `Switch` or a `Merge` that has one result left into a copy of `value`.
fn forward(func: &mut Function, node: NodeId, value: ValueId) {
    let is_ref = func.ty(func.result(node, 0)).is_ref;
    func.make_op(node, if is_ref { "RefIdentity" } else { "Identity" }, &[value]);
}

fn is_merge(func: &Function, node: NodeId) -> bool {
    op::without_ref(func.op(node)) == "Merge"
}

/// The nodes and values that TensorFlow's executor would find dead on every run.
#[derive(Default)]
struct Deadness {
    nodes: NodeSet,
    values: Table<ValueId, bool>,
    /// The nodes after a `Switch` that stays, which may be dead on some runs.
    conditional: NodeSet,
}

impl Deadness {
    fn of(
        func: &Function,
        switches: &[(NodeId, usize)],
        mut is_dead: impl FnMut(NodeId) -> Result<bool>,
    ) -> Result<Self> {
        let (mut dead, mut folded) = (Self::default(), NodeSet::default());
        for &(switch, live) in switches {
            dead.values[func.result(switch, 1 - live)] = true;
            folded[switch] = true;
        }
        for node in func.nodes() {
            if is_dead(node)? {
                dead.nodes[node] = true;
                for &result in func.results(node) {
                    dead.values[result] = true;
                }
            }
        }
        let staying = func.nodes_where(op::is_switch).into_iter().filter(|&it| !folded[it]);
        dead.conditional = order::descendants(func, staying);
        Ok(dead)
    }

    fn check(&self, func: &Function) -> Result<()> {
        if let Some(&output) = func.returned().iter().find(|&&output| self.values[output]) {
            let node = func.producer(output);
            let error = err!(
                Invalid,
                "the output {} is in a branch that can never run",
                func.describe(node)
            );
            return Err(func.blame(node, error).help("ask for the Merge that ends the branch, or give its predicate the other value with --set"));
        }
        for node in func.nodes().filter(|&node| !self.nodes[node]) {
            let live = func.operands(node).iter().filter(|&&operand| !self.values[operand]).count();
            // Dropping inputs would renumber the others, and only a Merge can do without any.
            if live < func.operands(node).len()
                && !(is_merge(func, node)
                    && (live == 1 || func.uses(func.result(node, 1)).is_empty()))
            {
                let error = err!(
                    Refused,
                    "cannot remove the inputs of {} that can never run: it relies on their positions",
                    func.describe(node)
                );
                return Err(func
                    .blame(node, error)
                    .help("list the predicate in --inputs, so that it is not a constant"));
            }
        }
        Ok(())
    }
}

fn remove_dead(func: &mut Function, dead: &Deadness) {
    let (gone, kept): (Vec<_>, Vec<_>) = func.nodes().partition(|&node| dead.nodes[node]);
    for node in kept {
        if func.operands(node).iter().any(|&operand| dead.values[operand]) {
            narrow_merge(func, node, dead);
        }
    }
    for &node in &gone {
        func.take_control_users(node);
    }
    func.remove_nodes(&gone);
}

fn narrow_merge(func: &mut Function, merge: NodeId, dead: &Deadness) {
    let live: Vec<_> = func
        .operands(merge)
        .iter()
        .copied()
        .enumerate()
        .filter(|&(_, operand)| !dead.values[operand])
        .collect();
    let [(index, only)] = live[..] else {
        func.set_operands(merge, &live.into_iter().map(|(_, operand)| operand).collect::<Vec<_>>());
        return edit::refresh_attrs(func, merge);
    };
    let value_index = func.result(merge, 1);
    if !func.uses(value_index).is_empty() {
        let constant = Builder::before(func, merge).constant(Tensor::scalar(index as i32));
        func.add_control(func.producer(constant), merge);
        func.replace_all_uses(value_index, constant);
    }
    // A `Merge` runs even if a control input is dead, whereas an `Identity` would be dead too.
    if func.controls(merge).any(|before| dead.conditional[before] && !dead.nodes[before]) {
        func.set_operands(merge, &[only]);
        return edit::refresh_attrs(func, merge);
    }
    func.retain_results(merge, |index| index == 0);
    forward(func, merge, only);
}
