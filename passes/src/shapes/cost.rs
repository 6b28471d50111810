//! How many multiply-adds one run of a graph takes, as far as its shapes tell.
//!
//! Only products count. A loop is its body times its rounds, and an `If` or a `Case` its dearest
//! branch. Nothing groups the sides of a TensorFlow 1 `cond`, so each of their nodes counts.

use graphfrost_base::{HashMap, Result};
use graphfrost_ir::calls::{self, Call, CallKind};
use graphfrost_ir::frames::Frames;
use graphfrost_ir::{FuncId, Function, Module, NodeId, Table, op};
use graphfrost_ops::{Trait, infer, row};

use super::{Facts, rounds};

/// A number of multiply-adds; `None` if it is not known.
pub type Macs = Option<u64>;

/// The multiply-adds of each node in one run of its function. Fails on recursion.
pub fn of_nodes(
    module: &Module,
    facts: &Table<FuncId, Facts>,
) -> Result<Table<FuncId, Table<NodeId, Macs>>> {
    let mut costs = Table::<FuncId, Table<NodeId, Macs>>::default();
    let mut totals = Table::<FuncId, Macs>::default();
    for id in calls::callees_first(module, module.function_ids())? {
        let func = &module[id];
        for node in func.nodes() {
            costs[id][node] = of_product(module, func, node, &facts[id]);
        }
        for (node, call) in calls::calls_in(module, func) {
            let each = Vec::from_iter(call.callees.iter().map(|callee| totals[callee.func]));
            costs[id][node] =
                of_call(&call, &each, || rounds::of_while(module, id, node, &call, facts));
        }
        repeat_in_frames(func, &facts[id], &mut costs[id])?;
        totals[id] = sum(func.nodes().map(|node| costs[id][node]));
    }
    Ok(costs)
}

pub fn sum(costs: impl IntoIterator<Item = Macs>) -> Macs {
    costs.into_iter().try_fold(0u64, |total, cost| total.checked_add(cost?))
}

/// What costs nothing does so however often it runs.
fn repeated(cost: Macs, times: Option<u64>) -> Macs {
    if cost == Some(0) { cost } else { cost?.checked_mul(times?) }
}

fn of_product(module: &Module, func: &Function, node: NodeId, facts: &Facts) -> Macs {
    if !row(func.op(node)).is(Trait::Product) {
        return Some(0);
    }
    let operands = Vec::from_iter(func.operands(node).iter().map(|&value| &facts[value]));
    let once = infer::multiply_adds(&func[node], &operands, module.producer());
    // How often a region runs is not worked out.
    if func.block_of(node) == func.body() { once } else { repeated(once, None) }
}

/// `each` has the cost of one run of each callee.
fn of_call(call: &Call, each: &[Macs], rounds: impl FnOnce() -> Option<u64>) -> Macs {
    match (call.kind, each) {
        (CallKind::Plain, &[body]) => body,
        (CallKind::Branch, _) => each.iter().try_fold(0, |most, &cost| Some(cost?.max(most))),
        (CallKind::Loop, &[condition, body]) => {
            sum([condition, repeated(sum([condition, body]), rounds())])
        }
        _ => repeated(sum(each.iter().copied()), None),
    }
}

/// Multiplies the cost of each node in a TensorFlow 1 loop by the rounds of the loops around it.
fn repeat_in_frames(func: &Function, facts: &Facts, costs: &mut Table<NodeId, Macs>) -> Result<()> {
    let frames = Frames::of(func)?;
    if !frames.has_loops() {
        return Ok(());
    }
    let name_of = |enter: NodeId| func[enter].attrs.str("frame_name");
    let mut rounds = HashMap::default();
    for condition in func.nodes_where(|kind| op::without_ref(kind) == "LoopCond") {
        let frame = frames.innermost(condition).and_then(name_of);
        rounds.insert(frame, rounds::of_frame(func, condition, facts));
    }
    for node in func.nodes() {
        if costs[node] == Some(0) {
            continue;
        }
        for enter in frames.entrances(func, node) {
            costs[node] = repeated(costs[node], rounds.get(&name_of(enter)).copied().flatten());
        }
    }
    Ok(())
}
