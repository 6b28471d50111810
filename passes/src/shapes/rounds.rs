//! How many rounds a loop runs, if it counts up to known limits.

use graphfrost_base::HashSet;
use graphfrost_ir::calls::Call;
use graphfrost_ir::{FuncId, Function, Module, NodeId, Table, ValueId, op};
use graphfrost_ops::{Passing, row};

use super::Facts;

/// An integer that a loop raises by the same amount in each round.
struct Counter {
    start: i64,
    step: i64,
}

/// The rounds of the `While` that makes `call`.
pub fn of_while(
    module: &Module,
    id: FuncId,
    node: NodeId,
    call: &Call,
    facts: &Table<FuncId, Facts>,
) -> Option<u64> {
    let (condition_id, body_id) = (call.callees[0].func, call.callees[1].func);
    let (condition, body) = (&module[condition_id], &module[body_id]);
    let counter = |value| {
        let index = condition.param_index(condition.producer(value))?;
        let current = body.result(*body.params().get(index)?, 0);
        Some(Counter {
            start: integer(&facts[id], *module[id].operands(node).get(index)?)?,
            step: step(body, &facts[body_id], current, *body.returned().get(index)?)?,
        })
    };
    until_false(condition, &facts[condition_id], *condition.returned().first()?, counter)
}

/// The rounds of the TensorFlow 1 loop that has this `LoopCond`.
pub fn of_frame(func: &Function, condition: NodeId, facts: &Facts) -> Option<u64> {
    let counter = |value| {
        let merge = func.producer(value);
        let &[first, next] = func.operands(merge) else { return None };
        if op::without_ref(func.op(merge)) != "Merge" {
            return None;
        }
        Some(Counter { start: integer(facts, first)?, step: step(func, facts, value, next)? })
    };
    until_false(func, facts, *func.operands(condition).first()?, counter)
}

/// How often `verdict` holds, if it is a conjunction of counters that are below their limits.
fn until_false(
    func: &Function,
    facts: &Facts,
    verdict: ValueId,
    counter: impl Fn(ValueId) -> Option<Counter>,
) -> Option<u64> {
    let (mut pending, mut seen, mut bounds) = (vec![verdict], HashSet::default(), Vec::new());
    while let Some(term) = pending.pop() {
        let node = func.producer(source(func, term));
        if !seen.insert(node) {
            continue;
        }
        match (func.op(node), func.operands(node)) {
            ("LogicalAnd", &[left, right]) => pending.extend([left, right]),
            (comparison @ ("Less" | "LessEqual"), &[count, limit]) => {
                let Counter { start, step } = counter(source(func, count))?;
                let end = integer(facts, limit)?.checked_add((comparison == "LessEqual").into())?;
                let distance = u64::try_from(end.checked_sub(start)?).unwrap_or(0);
                bounds.push(distance.div_ceil(step.unsigned_abs()));
            }
            _ => return None,
        }
    }
    bounds.into_iter().min()
}

/// The positive constant that `next` adds to `current`.
fn step(func: &Function, facts: &Facts, current: ValueId, next: ValueId) -> Option<i64> {
    let sum = func.producer(source(func, next));
    let ("Add" | "AddV2", &[left, right]) = (func.op(sum), func.operands(sum)) else { return None };
    let (_, added) =
        [(left, right), (right, left)].into_iter().find(|it| source(func, it.0) == current)?;
    integer(facts, added).filter(|&step| step > 0)
}

/// The value behind identities, and the ops that carry it into a loop or round it.
fn source(func: &Function, mut value: ValueId) -> ValueId {
    let mut seen = HashSet::default();
    while row(func.op(func.producer(value))).passing == Some(Passing::First)
        && let Some(&first) = func.operands(func.producer(value)).first()
        && seen.insert(value)
    {
        value = first;
    }
    value
}

fn integer(facts: &Facts, value: ValueId) -> Option<i64> {
    if let [only] = facts[value].integers().ok()?[..] { Some(only) } else { None }
}
