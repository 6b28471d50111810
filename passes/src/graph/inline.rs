//! Replaces each plain call by a copy of its function's body.
//!
//! Takes either kind of body, where caller and callee have the same. `If`, `Case` and `While` stay,
//! and so does a call that is marked for XLA or `_noinline`. In a graph, scaffolds keep the call's
//! order: its effects start after what it waited for, and its results and whatever waited for it
//! come after its effects.

use graphfrost_base::{HashMap, Result, err, limits, quoted};
use graphfrost_ir::calls::{self, Call, CallKind};
use graphfrost_ir::{
    Attr, Attrs, BodyKind, Builder, FuncId, Function, Mapping, Module, Naming, NodeId, Place,
    Table, ValueId, op, order, variable,
};

use super::prune;
use crate::analysis::buffers::Buffers;
use crate::analysis::effects::{Impact, Impacts};
use crate::{Bodies, Changed, Context, Pass, analysis, edit};

pub const PASS: Pass = Pass {
    name: "inline",
    tensorflow_name: None,
    summary: "Replace each call by its function's body, unless the function must stay one",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let mut pending = calls::entry_points(module);
    let order = calls::callees_first(module, pending.iter().copied())?;
    if order.len() == pending.len() && pending.len() == 1 {
        return Ok(Changed::No);
    }
    let mut inliner = Inliner {
        impacts: Impacts::of(module)?,
        inlinable: Table::default(),
        bodies: HashMap::default(),
        changes_in_place: !Buffers::of(module).is_empty(),
        inlined: 0,
    };
    for &id in &order {
        inliner.inlinable[id] = can_inline(&module[id], context);
    }
    inliner.check_growth(module, &order)?;
    // From the top down, so that no function grows only to be copied and dropped. A function that
    // is differentiated counts as done.
    let mut visited = analysis::differentiated(module)?;
    while let Some(id) = pending.pop() {
        if visited.insert(id) {
            pending.extend(inliner.flatten(module, id));
        }
    }
    Ok((inliner.inlined > 0).into())
}

/// The attributes, of a function or a call, that ask for it to stay one.
pub const PINS: [&str; 3] = ["_noinline", "_XlaMustCompile", "_XlaCompile"];

pub(super) fn is_pinned(attrs: &Attrs) -> bool {
    PINS.iter().any(|key| attrs.flag(key))
}

fn can_inline(func: &Function, context: &mut Context) -> bool {
    let is_generic =
        func.params().iter().any(|&param| func.ty(func.result(param, 0)).dtype.is_none())
            || func.nodes().any(|node| func[node].is_generic());
    // Such a variable goes by its node's name, which a copy would not have.
    let has_ref_variable = func.nodes().any(|node| variable::is_ref_op(func.op(node)));
    if func.public || is_pinned(&func.attrs) || is_generic || has_ref_variable {
        return false;
    }
    let unplaced = func
        .nodes()
        .find(|&node| func.results(node).iter().any(|&result| func.port_index(result).is_none()));
    if let Some(node) = unplaced {
        let (name, node) = (quoted(func.name()), func.describe(node));
        context.warn(format!("function {name} is not inlined: the model has no definition of the op of {node}, to number its outputs by"));
    }
    unplaced.is_none()
}

struct Inliner {
    impacts: Impacts,
    inlinable: Table<FuncId, bool>,
    /// By function, and by whether the call runs effects that `control_ret` does not cover.
    bodies: HashMap<(FuncId, bool), Body>,
    /// Whether some tensor is changed in place, so that even pure ops must keep their order.
    changes_in_place: bool,
    inlined: usize,
}

/// The part of a function that a call runs.
struct Body {
    nodes: Vec<NodeId>,
    impure: Vec<NodeId>,
    must_run: Vec<NodeId>,
    /// If so, an edge from or to the caller may touch only the body's first and last nodes.
    has_v1_control_flow: bool,
}

/// How much of a call's order the caller may depend on.
#[derive(Clone, Copy)]
struct Caller {
    has_v1_control_flow: bool,
    writes: bool,
}

impl Inliner {
    fn target(
        &self,
        module: &Module,
        func: &Function,
        node: NodeId,
        call: &Call,
    ) -> Option<FuncId> {
        if call.kind != CallKind::Plain {
            return None;
        }
        let callee = call.callees.first()?.func;
        let fits = module[callee].kind == func.kind
            && func.results(node).len() == module[callee].returned().len();
        (self.inlinable[callee] && fits && !is_pinned(&func[node].attrs)).then_some(callee)
    }

    fn check_growth(&self, module: &Module, callees_first: &[FuncId]) -> Result<()> {
        let mut sizes = Table::<FuncId, usize>::default();
        let mut stays = Table::<FuncId, bool>::default();
        for &id in callees_first {
            let func = &module[id];
            sizes[id] = func.nodes().count();
            for (node, call) in calls::calls_in(module, func) {
                match self.target(module, func, node, &call) {
                    Some(callee) => sizes[id] = sizes[id].saturating_add(sizes[callee]),
                    None => {
                        for callee in &call.callees {
                            stays[callee.func] = true;
                        }
                    }
                }
            }
        }
        let growth = callees_first
            .iter()
            .filter(|&&id| stays[id] || module[id].public)
            .map(|&id| sizes[id] - module[id].nodes().count());
        if growth.fold(0, usize::saturating_add) > limits::INLINED_NODES {
            return Err(err!(Limit, "the model is too large once its calls are inlined: they add more than {} nodes", limits::INLINED_NODES)
                .help("mark the functions that are called most with _noinline, or use a loop in place of repeated calls"));
        }
        Ok(())
    }

    /// Inlines into one function until no call is left that can be. Returns what it still calls.
    fn flatten(&mut self, module: &mut Module, id: FuncId) -> Vec<FuncId> {
        let mut caller = Caller {
            has_v1_control_flow: edit::has_v1_control_flow(&module[id]),
            writes: self.changes_in_place || self.impacts.function(module, id) == Impact::Writes,
        };
        let mut pending = calls::calls_in(module, &module[id]);
        pending.reverse();
        let mut still_called = Vec::new();
        while let Some((node, call)) = pending.pop() {
            let Some(callee) = self.target(module, &module[id], node, &call) else {
                still_called.extend(call.callees.iter().map(|callee| callee.func));
                continue;
            };
            let copies = self.inline(module, id, node, callee, caller);
            let func = &module[id];
            caller.has_v1_control_flow |=
                copies.iter().any(|&copy| op::is_v1_control_flow(func.op(copy)));
            pending.extend(
                copies
                    .into_iter()
                    .rev()
                    .filter_map(|copy| Some((copy, Call::of(module, func, copy)?))),
            );
        }
        for runs_uncovered in [false, true] {
            self.bodies.remove(&(id, runs_uncovered));
        }
        still_called
    }

    fn inline(
        &mut self,
        module: &mut Module,
        id: FuncId,
        call: NodeId,
        callee: FuncId,
        caller: Caller,
    ) -> Vec<NodeId> {
        let runs_uncovered = !module[id].op(call).ends_with("PartitionedCall")
            || module[id].kind == BodyKind::Sequence;
        let body = self
            .bodies
            .entry((callee, runs_uncovered))
            .or_insert_with(|| Body::of(module, &self.impacts, callee, runs_uncovered));
        let (func, source) = module.edit_from(id, callee);
        self.inlined += 1;

        let mut mapping = Mapping::default();
        for (&param, mut argument) in source.params().iter().zip(func.operands(call).to_vec()) {
            if func.ty(argument).is_ref {
                let mut builder = Builder::before(func, call);
                argument = builder.identity(argument);
                builder.scaffold(argument);
            }
            mapping.values.insert(source.result(param, 0), argument);
            if source.control_users(param).len() > 0 {
                mapping.nodes.insert(param, edit::anchor(func, argument));
            }
        }
        func.copy_nodes(source, &body.nodes, Place::Before(call), &mut mapping);
        let with_regions = |&node: &NodeId| {
            source
                .regions(node)
                .iter()
                .flat_map(|&region| source.nodes_within(region))
                .chain([node])
        };
        let copies: Vec<_> =
            body.nodes.iter().flat_map(with_regions).map(|node| mapping.nodes[&node]).collect();
        for &copy in &copies {
            settle_in(func, copy, call, self.inlined);
        }

        let mut results: Vec<_> =
            source.returned().iter().map(|value| mapping.values[value]).collect();
        if func.kind == BodyKind::Graph {
            let is_root =
                |&&node: &&NodeId| source.predecessors(node).all(|before| source.is_param(before));
            // In a loop or a cond even a constant must wait, to be in the call's frame and branch.
            let is_framed = caller.has_v1_control_flow || body.has_v1_control_flow;
            let gated: Vec<_> = if is_framed || self.changes_in_place {
                body.nodes.iter().filter(is_root).collect()
            } else {
                body.impure.iter().collect()
            };
            let start = start_barrier(
                func,
                call,
                caller,
                gated.into_iter().map(|node| mapping.nodes[node]),
            );
            let effects = body
                .must_run
                .iter()
                .filter_map(|node| mapping.nodes.get(node).copied())
                .chain(start);
            finish_after(func, call, effects.collect(), &mut results);
        }
        for (old, new) in func.results(call).to_vec().into_iter().zip(results) {
            func.replace_all_uses(old, new);
        }
        func.remove_node(call);
        copies
    }
}

impl Body {
    fn of(module: &Module, impacts: &Impacts, id: FuncId, runs_uncovered: bool) -> Self {
        let func = &module[id];
        let needed = prune::needed_nodes(module, impacts, func, runs_uncovered);
        let nodes: Vec<_> = func.block_nodes(func.body()).filter(|&node| needed[node]).collect();
        let at_least = |least| {
            nodes.iter().copied().filter(move |&node| impacts.node(module, func, node) >= least)
        };
        let has_v1_control_flow = edit::has_v1_control_flow(func);
        let covered = order::ancestors(func, has_v1_control_flow.then(|| func.ret()));
        let uncovered = at_least(Impact::Signals).filter(|&node| runs_uncovered && !covered[node]);
        let must_run = func.controls(func.ret()).chain(uncovered).collect();
        Self { impure: at_least(Impact::Observes).collect(), must_run, nodes, has_v1_control_flow }
    }
}

/// Gives a copied node the call's scope and device, and its loop a frame of its own.
fn settle_in(func: &mut Function, copy: NodeId, call: NodeId, serial: usize) {
    let (call_name, device) = (func[call].name.clone(), func[call].device.clone());
    // A call that is only named after its op adds nothing to a name.
    let (parent, last) = call_name.rsplit_once('/').unwrap_or(("", &call_name));
    let scope = if last.contains("PartitionedCall") { parent } else { &call_name };
    let node = &mut func[copy];
    node.naming = node.naming.max(Naming::Suggested);
    if !scope.is_empty() && !node.name.is_empty() {
        node.name = format!("{scope}/{}", node.name).into();
    }
    if node.device.is_empty() {
        node.device = device;
    }
    // Colocation is by name, and these names are of another function.
    node.attrs.remove("_class");
    if let Some(frame) = node.attrs.str("frame_name")
        && op::without_ref(&node.op) == "Enter"
    {
        node.attrs.set("frame_name", Attr::string(format!("{frame}/{call_name}/{serial}")));
    }
}

/// Makes the `gated` nodes wait for what the call waited for, if that is anything.
fn start_barrier(
    func: &mut Function,
    call: NodeId,
    caller: Caller,
    gated: impl Iterator<Item = NodeId>,
) -> Option<NodeId> {
    let mut before: Vec<_> = func.controls(call).collect();
    if caller.has_v1_control_flow || caller.writes {
        for operand in func.operands(call).to_vec() {
            before.push(edit::anchor(func, operand));
        }
    }
    if before.is_empty() {
        return None;
    }
    let start = edit::barrier(func, call, before);
    for node in gated {
        func.add_control(node, start);
    }
    Some(start)
}

/// Makes the results wait for the `effects`, and whatever waited for the call wait for both.
fn finish_after(func: &mut Function, call: NodeId, effects: Vec<NodeId>, results: &mut [ValueId]) {
    let done = (!effects.is_empty()).then(|| edit::barrier(func, call, effects));
    if let Some(done) = done {
        for result in results.iter_mut() {
            let mut builder = Builder::before(func, call);
            *result = builder.identity(*result);
            builder.scaffold(*result);
            func.add_control(func.producer(*result), done);
        }
    }
    if func.control_users(call).len() > 0 {
        let mut before: Vec<_> = results.iter().map(|&result| edit::anchor(func, result)).collect();
        before.extend(done);
        let finished = edit::barrier(func, call, before);
        func.redirect_control_users(call, &[finished]);
    }
}
