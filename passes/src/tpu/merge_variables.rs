//! Lets a TPU program read and update variables in place, instead of copying values in and out.
//!
//! Takes each `TPUExecute` that a launch wraps, alone or as a whole region of a `parallel_execute`.
//! A read that feeds it merges if the variable is on the launch's device, which directly in a replicate
//! is not asked. A write of one of its results merges if its variable's read does. Either must be in
//! the block that holds the execute, with nothing in between that may touch the variable, in regions
//! and called functions too. Nothing merges in an execute that would take one handle twice.
//!
//! Refuses an execute that merges and has another operand that is a handle already.

use graphfrost_base::{HashMap, HashSet, Result, err};
use graphfrost_ir::{Attr, Function, Module, Name, NodeId, ValueId, replicate, signature};
use graphfrost_ops::{Effect, row};

use super::device_ops::{self, PARALLEL_EXECUTE, device, parent};
use super::touches::Touches;
use super::{EXECUTE, EXECUTE_AND_UPDATE, READ_INDICES, UPDATE_INDICES};
use crate::state::atomically;
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "merge-tpu-variables",
    tensorflow_name: Some("tf-tpu-merge-variables-with-execute"),
    summary: "Let each TPU program read and update its variables in place",
    takes: Bodies::Sequences,
    options: &[],
    apply: |module, _, _| atomically(module, run),
};

fn run(module: &mut Module) -> Result<Changed> {
    device_ops::check(module)?;
    let mut changed = Changed::No;
    for (id, mut touches) in Touches::where_found(module, EXECUTE)? {
        let func = &mut module[id];
        for node in func.nodes_where(|op| op == EXECUTE) {
            let Some(execute) = Execute::of(func, node) else { continue };
            let variables = execute.variables(func, &touches).unwrap_or_default();
            if !variables.is_empty() {
                execute.check_operands(func)?;
                execute.merge(func, &variables, &mut touches);
                changed = Changed::Yes;
            }
        }
    }
    Ok(changed)
}

struct Execute {
    node: NodeId,
    launch: NodeId,
    /// The op that reads and writes stand beside: the launch, or the `parallel_execute` around it.
    outermost: NodeId,
    /// Where the execute's results start among those of `outermost`.
    offset: usize,
}

/// A variable that merges.
struct Variable {
    handle: ValueId,
    operand: usize,
    read: NodeId,
    /// The position of the new value among the execute's results, and the write that takes it.
    write: Option<(usize, NodeId)>,
}

impl Execute {
    fn of(func: &Function, node: NodeId) -> Option<Self> {
        let launch = device_ops::launch_around(func, node)?;
        let Some(parallel) = parent(func, launch).filter(|&it| func.op(it) == PARALLEL_EXECUTE)
        else {
            return Some(Self { node, launch, outermost: launch, offset: 0 });
        };
        let region = func.block_of(launch);
        device_ops::wrapped(func, region)?;
        let earlier = func.regions(parallel).iter().take_while(|&&other| other != region);
        let offset = earlier.map(|&other| func.operands(func.terminator(other)).len()).sum();
        Some(Self { node, launch, outermost: parallel, offset })
    }

    /// In the order of the operands. `None` if a handle would be read twice, or written twice.
    fn variables(&self, func: &Function, touches: &Touches) -> Option<Vec<Variable>> {
        let span = touches.span(self.outermost);
        let is_beside =
            |node, op| func.op(node) == op && func.block_of(node) == func.block_of(self.outermost);
        let (mut variables, mut handles) = (Vec::new(), HashSet::default());
        // The last operand is the program's key.
        let (_, arguments) = func.operands(self.node).split_last()?;
        for (operand, &value) in arguments.iter().enumerate() {
            let read = func.producer(value);
            if !is_beside(read, "ReadVariableOp") || !self.is_local(func, func.operand(read, 0)) {
                continue;
            }
            let handle = func.operand(read, 0);
            if !handles.insert(handle) {
                return None;
            }
            let mut between = touches.possible(handle, touches.span(read).end..span.start);
            // The other regions of a `parallel_execute` run at the same time.
            let mut beside = touches.possible(handle, span.clone());
            if between.next().is_none() && beside.all(|it| only_reads(func, touches, it, handle)) {
                variables.push(Variable { handle, operand, read, write: None });
            }
        }

        let by_handle =
            HashMap::from_iter(variables.iter().enumerate().map(|(index, it)| (it.handle, index)));
        let mut written = HashSet::default();
        for result in 0..func.results(self.node).len() {
            let &[site] = func.uses(func.result(self.outermost, self.offset + result)) else {
                continue;
            };
            if !is_beside(site.node, "AssignVariableOp") || site.index() != 1 {
                continue;
            }
            let handle = func.operand(site.node, 0);
            let Some(&index) = by_handle.get(&handle) else { continue };
            if !written.insert(handle) {
                return None;
            }
            if touches.possible(handle, span.start..touches.span(site.node).start).next().is_none()
            {
                variables[index].write = Some((result, site.node));
            }
        }
        Some(variables)
    }

    /// Whether the variable is where the program runs. A composite device stands for all.
    fn is_local(&self, func: &Function, handle: ValueId) -> bool {
        let own = device(func, func.producer(handle));
        parent(func, self.outermost).is_some_and(|owner| func.op(owner) == replicate::OP)
            || own.contains("COMPOSITE")
            || !own.is_empty() && own == device(func, self.launch)
    }

    fn check_operands(&self, func: &Function) -> Result<()> {
        let operands = func.operands(self.node);
        let Some(index) = operands.iter().position(|&it| func.ty(it).is_handle()) else {
            return Ok(());
        };
        let error = err!(
            Refused,
            "operand {index} of {} is a resource that was neither read nor written to",
            func.describe(self.node)
        );
        Err(func.blame(self.node, error).help("pass the variable's value, from a ReadVariableOp"))
    }

    fn merge(&self, func: &mut Function, variables: &[Variable], touches: &mut Touches) {
        let mut merged = HashSet::default();
        for &Variable { handle, operand, read, write } in variables {
            func.set_operand(self.node, operand, handle);
            touches.add(func, self.node, handle);
            merged.extend(write.map(|(result, _)| result));
            for node in write.map(|(_, write)| write).into_iter().chain([read]) {
                if func.is_unused(node) {
                    touches.remove(node, handle);
                    func.remove_node(node);
                }
            }
        }
        let is_kept = |result| !merged.contains(&result);
        func.retain_results(self.outermost, |it| it.checked_sub(self.offset).is_none_or(is_kept));
        for inner in [self.launch, self.node].into_iter().filter(|&it| it != self.outermost) {
            func.retain_operands(func.terminator(func.block_of(inner)), is_kept);
            func.retain_results(inner, is_kept);
        }

        let reads = variables.iter().map(|variable| variable.operand as i64);
        let updates = variables.iter().map(|it| it.write.map_or(-1, |(result, _)| result as i64));
        func[self.node] = func[self.node]
            .recast(EXECUTE_AND_UPDATE)
            .with_attr(READ_INDICES, Attr::ints(reads))
            .with_attr(UPDATE_INDICES, Attr::ints(updates));
        func[self.node].device = Name::default();
        signature::derive_attrs(func, self.node);
        func[self.launch].attrs.retain(|key| key == device_ops::DEVICE);
    }
}

/// Whether `node` leaves the variable behind `handle` as it is.
fn only_reads(func: &Function, touches: &Touches, node: NodeId, handle: ValueId) -> bool {
    let indices = |key| func[node].attrs.ints(key);
    let is_other = |operand: i64| {
        func.operands(node).get(operand as usize).is_some_and(|&it| !touches.may_alias(it, handle))
    };
    match func.op(node) {
        // It takes no handle, or else is refused.
        EXECUTE => true,
        EXECUTE_AND_UPDATE => {
            let mut variables = indices(READ_INDICES).into_iter().zip(indices(UPDATE_INDICES));
            variables.all(|(operand, update)| update < 0 || is_other(operand))
        }
        op => row(op).effect == Effect::Read,
    }
}
