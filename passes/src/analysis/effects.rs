//! What nodes do besides computing their results, from the rows of their ops.
//!
//! TensorFlow's `is_stateful` cannot serve alone: it is false for `Assign` and true for
//! `ReadVariableOp`. An op whose row says nothing is assumed to do the worst it could.

use std::ops::Range;

use graphfrost_base::Result;
use graphfrost_ir::calls::{self, Call};
use graphfrost_ir::{
    DType, FuncId, Function, Module, Node, NodeId, Table, Use, ValueId, op, signature,
};
pub use graphfrost_ops::Effect;
use graphfrost_ops::{NodeView, Passing, Trait, row};
use graphfrost_proto::ops;
use graphfrost_proto::tf::OpDef;

use super::regions;

/// The effect at a use of a handle or a ref, other than by a call or a plain [`forwarded`].
pub fn effect(module: &Module, func: &Function, site: Use) -> Effect {
    let is_ref = func.ty(func.operand(site.node, site.index())).is_ref;
    if is_ref && is_dereferenced(module, func, site) {
        return Effect::Read;
    }
    row(func.op(site.node)).effect
}

/// Whether a ref operand goes to an input that takes a plain tensor.
fn is_dereferenced(module: &Module, func: &Function, site: Use) -> bool {
    let op = func.op(site.node);
    let Some(def) = module.op_def(op) else {
        let returns_value = || site.node == func.ret() && !func.outputs()[site.index()].ty.is_ref;
        return op == op::CALL || returns_value();
    };
    if !def.input_arg.iter().any(|arg| arg.is_ref) {
        return true;
    }
    let ranges = signature::actual_ranges(
        def,
        &def.input_arg,
        &func[site.node].attrs,
        func.operands(site.node).len(),
    );
    ranges.is_some_and(|ranges| {
        ranges
            .iter()
            .zip(&def.input_arg)
            .any(|(range, arg)| range.contains(&site.index()) && !arg.is_ref)
    })
}

/// The results that are the operand itself, for an op that does nothing else with it.
pub fn forwarded(func: &Function, site: Use) -> Option<Range<usize>> {
    let (row, count) = (row(func.op(site.node)), func.results(site.node).len());
    let results = match (row.passing?, site.index()) {
        _ if row.is(Trait::CopiesBuffer) => return None,
        (Passing::First, 0) => 0..count,
        (Passing::First, _) => return None,
        (Passing::Each, index) => index..index + 1,
        (Passing::Any, _) => 0..1,
    };
    if results.is_empty() || results.end > count { None } else { Some(results) }
}

/// Whether a kernel may give out its operand's buffer, or a part of it, in place of a copy.
pub fn may_share_buffer(func: &Function, site: Use) -> bool {
    let node = NodeView::of(func, site.node);
    node.row().may_lend(&node, site.index())
}

/// Whether the op may put its operand's buffer into a container, or take one out of its operand:
/// a variable, or a variant such as a list.
pub fn hands_on_buffer(func: &Function, site: Use) -> bool {
    let is_variant = |value: &ValueId| func.ty(*value).dtype == Some(DType::VARIANT);
    row(func.op(site.node)).is(Trait::ReadsWhole)
        || is_variant(&func.operand(site.node, site.index()))
        || func.results(site.node).iter().any(is_variant)
}

/// The most that running a node or a function can matter to others, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// Its results follow from its operands.
    #[default]
    Pure,
    /// It opens or reads state, or draws random numbers. If its results are unused, it can go.
    Observes,
    /// It acts on the world outside the graph, as `Assert` and `PrintV2` do.
    Signals,
    /// It may change a resource.
    Writes,
}

/// The impact of every function that is called.
#[derive(Debug, Default)]
pub struct Impacts {
    impacts: Table<FuncId, Impact>,
    /// Which functions read files or the like, which an op that is not stateful may do too.
    read_outside: Table<FuncId, bool>,
}

impl Impacts {
    /// Fails on recursion.
    pub fn of(module: &Module) -> Result<Self> {
        let calls = module.functions().flat_map(|(_, func)| calls::calls_in(module, func));
        let called = calls.flat_map(|(_, call)| call.callees).map(|callee| callee.func);
        let mut impacts = Self::default();
        for id in calls::callees_first(module, called)? {
            impacts.impacts[id] = impacts.function(module, id);
            impacts.read_outside[id] =
                module[id].nodes().any(|node| impacts.reads_outside(module, &module[id], node));
        }
        Ok(impacts)
    }

    /// Looks at each of the function's nodes.
    pub fn function(&self, module: &Module, id: FuncId) -> Impact {
        let func = &module[id];
        func.block_nodes(func.body())
            .map(|node| self.node(module, func, node))
            .max()
            .unwrap_or_default()
    }

    /// The impact of a node, with its regions and the functions that it calls.
    pub fn node(&self, module: &Module, func: &Function, node: NodeId) -> Impact {
        let inner = func.regions(node).iter().flat_map(|&region| func.nodes_within(region));
        inner
            .chain([node])
            .map(|node| self.with_callees(module, func, node))
            .max()
            .unwrap_or_default()
    }

    /// Whether a node, or a function that it calls, reads what lies outside the graph.
    pub fn reads_outside(&self, module: &Module, func: &Function, node: NodeId) -> bool {
        let calls_reader =
            |call: Call| call.callees.iter().any(|callee| self.read_outside[callee.func]);
        row(func.op(node)).is(Trait::ReadsOutside)
            || Call::of(module, func, node).is_some_and(calls_reader)
    }

    fn with_callees(&self, module: &Module, func: &Function, node: NodeId) -> Impact {
        let Some(call) = Call::of(module, func, node) else {
            return own_impact(module, func, node);
        };
        let own =
            if call.kind.is_lined_up() { Impact::Pure } else { own_impact(module, func, node) };
        call.callees.iter().map(|callee| self.impacts[callee.func]).fold(own, Impact::max)
    }
}

/// The impact of a node that calls no function.
pub fn own_impact(module: &Module, func: &Function, node: NodeId) -> Impact {
    let op = func.op(node);
    if op == op::PARAM || regions::kind(func, node).is_some() {
        return Impact::Pure;
    }
    let mut touched = None;
    for (index, &operand) in func.operands(node).iter().enumerate() {
        let site = Use::new(node, index);
        if is_resource(func, operand) && passes_on(func, site).is_none() {
            touched = touched.max(Some(if effect(module, func, site).may_write() {
                Impact::Writes
            } else {
                Impact::Observes
            }));
        }
    }
    let only_observes =
        row(op).is(Trait::Observes) || row(op).effect == Effect::Read && touched.is_some();
    match module.op_def(op) {
        Some(def) if !def.is_stateful => touched.unwrap_or(Impact::Pure),
        Some(_) if only_observes => touched.unwrap_or(Impact::Observes),
        _ => touched.unwrap_or_default().max(Impact::Signals),
    }
}

/// Whether the node's kernel draws from a random stream that starts alike in every copy of the node.
/// Two seeds of zero ask for a different start each time.
pub fn is_seeded(node: &Node) -> bool {
    let has_seed =
        ["seed", "seed2"].iter().any(|key| node.attrs.int(key).is_some_and(|it| it != 0));
    let takes_seed = |def: &OpDef| def.attr.iter().any(|attr| attr.name == "seed2");
    has_seed && ops::builtin(&node.op).is_some_and(takes_seed) && !node.op.ends_with("Dataset")
}

/// Whether a value is a handle or a ref.
pub fn is_resource(func: &Function, value: ValueId) -> bool {
    func.ty(value).is_ref || func.ty(value).is_handle()
}

/// Like [`forwarded`], for a handle or a ref: a ref that comes out as a plain tensor has been read.
pub fn passes_on(func: &Function, site: Use) -> Option<Range<usize>> {
    let is_ref = func.ty(func.operand(site.node, site.index())).is_ref;
    forwarded(func, site).filter(|results| {
        !is_ref
            || func.results(site.node)[results.clone()].iter().all(|&result| func.ty(result).is_ref)
    })
}
