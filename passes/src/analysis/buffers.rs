//! Which tensors an op changes in place.
//!
//! `InplaceUpdate` and its kin write into their first operand's buffer. Many ops hand a buffer on
//! without copying it, so the change shows in tensors computed earlier, and even in a variable.

use graphfrost_base::{IndexMap, Result, err};
use graphfrost_ir::calls::{Call, CallKind};
use graphfrost_ir::{FuncId, Function, Module, NodeId, Table, Use, ValueId};
use graphfrost_ops::{Trait, having, row};

use super::callers::{CallSite, callers};
use super::effects;
use super::resources::Site;

/// Each entry holds an op that makes the change.
#[derive(Debug, Default)]
pub struct Buffers {
    /// The tensors that the changed buffers may have come through.
    changed: IndexMap<(FuncId, ValueId), Site>,
    /// Those among them whose op makes the buffer.
    origins: Vec<(FuncId, ValueId)>,
    /// The uses of a handle or a ref that may give out the variable's own buffer for such a change.
    lent: IndexMap<(FuncId, Use), Site>,
}

impl Buffers {
    pub fn of(module: &Module) -> Self {
        let mut pending = Vec::new();
        for (id, func) in module.functions() {
            for node in func.nodes_where(having(Trait::ChangesInPlace)) {
                if !has_private_buffer(func, node) {
                    pending.push((id, Use::new(node, 0), Site { func: id, node }));
                }
            }
        }
        let mut buffers = Self::default();
        if pending.is_empty() {
            return buffers;
        }
        let callers = callers(module);
        while let Some((id, site, changer)) = pending.pop() {
            let Some(&value) = module[id].operands(site.node).get(site.index()) else { continue };
            if effects::is_resource(&module[id], value) {
                buffers.lent.insert((id, site), changer);
            } else if buffers.changed.insert((id, value), changer).is_none() {
                let sources = sources(module, &callers, id, value);
                if sources.is_empty() {
                    buffers.origins.push((id, value));
                }
                pending.extend(sources.into_iter().map(|(id, site)| (id, site, changer)));
            }
        }
        buffers
    }

    /// Whether no change in place can be seen through any other tensor.
    pub fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.lent.is_empty()
    }

    pub fn is_changed(&self, func: FuncId, value: ValueId) -> bool {
        self.changed.contains_key(&(func, value))
    }

    /// The tensors in which the changed buffers first appear.
    pub fn origins(&self) -> &[(FuncId, ValueId)] {
        &self.origins
    }

    /// The functions that hold a tensor which is changed, or that lend out a variable for that.
    pub fn functions(&self) -> impl Iterator<Item = FuncId> {
        self.changed.keys().map(|&(id, _)| id).chain(self.lent.keys().map(|&(id, _)| id))
    }

    /// The op that may change a variable by way of this use of its handle or ref.
    pub fn changer_through(&self, func: FuncId, site: Use) -> Option<Site> {
        self.lent.get(&(func, site)).copied()
    }

    pub fn changes_a_variable(&self) -> bool {
        !self.lent.is_empty()
    }

    /// Fails if any change can be seen elsewhere, for a rewrite that keeps no such order.
    pub fn check_empty(&self, module: &Module) -> Result<()> {
        let Some(site) = self.lent.values().chain(self.changed.values()).next() else {
            return Ok(());
        };
        let func = &module[site.func];
        let error = err!(
            Refused,
            "{} changes a buffer in place, which a variable or another tensor may share",
            func.describe(site.node)
        );
        Err(func.blame(site.node, error).help("give it a DeepCopy of its operand"))
    }
}

/// Whether nothing but this op ever sees the buffer that it changes.
fn has_private_buffer(func: &Function, node: NodeId) -> bool {
    let Some(&value) = func.operands(node).first() else { return true };
    let maker = func.op(func.producer(value));
    let is_fresh = row(maker).is(Trait::MakesNewBuffer) || row(maker).is(Trait::ChangesInPlace);
    is_fresh && func.uses(value).len() == 1
}

/// The operands whose buffer `value` may be.
fn sources(
    module: &Module,
    callers: &Table<FuncId, Vec<CallSite>>,
    id: FuncId,
    value: ValueId,
) -> Vec<(FuncId, Use)> {
    let func = &module[id];
    let (node, port) = (func.producer(value), func.port_index(value).unwrap_or(0));
    if let Some(index) = func.param_index(node) {
        let passed = callers[id].iter().flat_map(|caller| {
            let operand = caller.callee().operand_for(module, index);
            let argument = operand.map(|it| (caller.site.func, Use::new(caller.site.node, it)));
            let is_loop = caller.call.kind == CallKind::Loop;
            let carried = is_loop.then(|| returned(module, &caller.call, index));
            argument.into_iter().chain(carried.into_iter().flatten())
        });
        return passed.collect();
    }
    if let Some(call) = Call::of(module, func, node).filter(|call| call.kind.is_lined_up()) {
        let first_round = (call.kind == CallKind::Loop).then_some((id, Use::new(node, port)));
        return returned(module, &call, port).chain(first_round).collect();
    }
    let operands_of =
        |node: NodeId| (0..func.operands(node).len()).map(move |index| Use::new(node, index));
    let owner = if func.is_param(node) { func.owner(func.block_of(node)) } else { Some(node) };
    if let Some(owner) = owner.filter(|&owner| !func.regions(owner).is_empty()) {
        let ends = func.regions(owner).iter().map(|&region| func.terminator(region));
        return ends.chain([owner]).flat_map(operands_of).map(|site| (id, site)).collect();
    }
    let is_source = |&site: &Use| match effects::forwarded(func, site) {
        Some(results) => results.contains(&port),
        None => effects::may_share_buffer(func, site) || effects::hands_on_buffer(func, site),
    };
    operands_of(node).filter(is_source).map(|site| (id, site)).collect()
}

/// Where a call's functions return their result number `index`.
fn returned(module: &Module, call: &Call, index: usize) -> impl Iterator<Item = (FuncId, Use)> {
    let returning = call.callees.iter().filter(|callee| callee.returns);
    returning.map(move |callee| (callee.func, Use::new(module[callee.func].ret(), index)))
}
