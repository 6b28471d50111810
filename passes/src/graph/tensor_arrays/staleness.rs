//! Proves that a list holds all that its array would.
//!
//! An op on an array sees every write that ran before it, whichever flow it takes. An op on a list
//! sees only the writes that its operand has been through. So whatever runs after a write, by any
//! path of edges, must take a flow that comes from that write. Any other is *stale*.

use graphfrost_base::{HashMap, IndexSet, Result};
use graphfrost_ir::{FuncId, Function, Module, NodeId, ValueId, calls, op, order};
use graphfrost_ops::{Trait, row};

use super::trace::Arrays;
use super::{ArrayOp, refusal};

pub fn check(module: &Module, arrays: &Arrays) -> Result<()> {
    // By function: each op or call that writes, with its array.
    let mut writers = HashMap::<FuncId, IndexSet<(NodeId, usize)>>::default();
    for &(site, _, array) in &arrays.accesses {
        if row(module[site.func].op(site.node)).is(Trait::WritesArray) {
            writers.entry(site.func).or_default().insert((site.node, array));
        }
    }
    for id in calls::callees_first(module, module.function_ids())? {
        let (func, mut own) = (&module[id], writers.remove(&id).unwrap_or_default());
        for (node, call) in calls::calls_in(module, func) {
            let below = call.callees.iter().filter_map(|callee| writers.get(&callee.func));
            let is_passed =
                |array| func.operands(node).iter().any(|&it| arrays.flow_of(id, it) == Some(array));
            let written = below.flatten().map(|&(_, array)| array);
            own.extend(written.filter(|&array| is_passed(array)).map(|array| (node, array)));
        }
        for &(node, array) in &own {
            // The check of the next write covers one that nothing else comes after.
            let is_covered = |next| {
                own.contains(&(next, array))
                    && func.successors(node).count() == 1
                    && row(func.op(next)).is(Trait::WritesArray)
                    && func.control_users(node).len() == 0
            };
            if !func.successors(node).next().is_some_and(is_covered) {
                Write { arrays, id, func, node, array }.check()?;
            }
        }
        writers.insert(id, own);
    }
    Ok(())
}

struct Write<'a> {
    arrays: &'a Arrays,
    id: FuncId,
    func: &'a Function,
    node: NodeId,
    array: usize,
}

impl Write<'_> {
    fn flows<'v>(&self, values: &'v [ValueId]) -> impl Iterator<Item = &'v ValueId> {
        values.iter().filter(|&&value| self.arrays.flow_of(self.id, value) == Some(self.array))
    }

    /// The flows that come from the write, each with the number of conds that it has entered since.
    fn fresh_flows(&self) -> HashMap<ValueId, usize> {
        let (func, mut fresh) = (self.func, HashMap::default());
        let mut pending = vec![(self.node, 0)];
        while let Some((node, depth)) = pending.pop() {
            for &flow in self.flows(func.results(node)) {
                if fresh.insert(flow, depth).is_some() {
                    continue;
                }
                pending.extend(func.uses(flow).iter().map(|site| match func.op(site.node) {
                    "Switch" => (site.node, depth + 1),
                    "Merge" => (site.node, usize::saturating_sub(depth, 1)),
                    _ => (site.node, depth),
                }));
            }
        }
        fresh
    }

    fn check(&self) -> Result<()> {
        let (func, array) = (self.func, &self.arrays.arrays[self.array]);
        let (fresh, later) = (self.fresh_flows(), order::descendants(func, [self.node]));
        let is_later = |&node: &NodeId| later[node] && node != self.node;
        for node in func.nodes().filter(is_later).chain([func.ret()]) {
            let mut flows = self.flows(func.operands(node));
            let matters = match func.op(node) {
                // If the write is within this cond, the other branch does not run with it.
                "Merge" => self.flows(func.operands(node)).any(|it| fresh.get(it) > Some(&0)),
                op if ArrayOp::named(op) == Some(ArrayOp::Size) => array.grows,
                op => !op::is_switch(op) && op != "Identity",
            };
            if matters && flows.any(|flow| !fresh.contains_key(flow)) {
                let reader = func.describe(node);
                let reader = if node == func.ret() { "the function's caller" } else { &reader };
                return Err(refusal(func, self.node, "writes it")
                    .note(format!("{reader} runs later, but takes a flow from before the write")));
            }
        }
        if array.maker.func != self.id && self.flows(func.returned()).next().is_none() {
            return Err(refusal(func, self.node, "writes it, but its function returns no flow"));
        }
        Ok(())
    }
}
