//! The one analysis of where handles and refs lead, and of what is done through them.
//!
//! Each function is analysed once, callees first, in terms of its own parameters. A caller applies
//! that summary to what it passes, so two calls of one function do not blur into each other.

mod arguments;
mod opened;
mod trace;

use std::rc::Rc;

use graphfrost_base::{IndexMap, IndexSet, Result};
use graphfrost_ir::calls::{self, Call, CallKind};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{FuncId, Function, Module, NodeId, Table, ValueId};
use smallvec::SmallVec;

use super::buffers::Buffers;
use super::effects::Effect;

pub use arguments::Arguments;
pub use opened::Opened;

/// What a handle or a ref may stand for, as seen from one function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    /// Whatever the caller passes as this parameter.
    Param(usize),
    Variable(Rc<VariableId>),
    /// What some other node gives: a table, a queue, or a handle that came out of a tensor.
    Other(Site),
}

impl From<&VariableId> for Resource {
    fn from(variable: &VariableId) -> Self {
        Self::Variable(Rc::new(variable.clone()))
    }
}

/// A node of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub func: FuncId,
    pub node: NodeId,
}

#[derive(Clone, Debug)]
pub struct Access {
    /// The node of this function: the op itself, or a call that leads to it.
    pub node: NodeId,
    pub resource: Resource,
    pub effect: Effect,
    /// The op itself; for a call, the first that has this effect on this resource.
    pub origin: Site,
}

/// What is known of one function.
#[derive(Debug, Default)]
pub struct FunctionResources {
    /// Where a value is in `values`, and so in `targets`. Most values are in neither.
    positions: Table<ValueId, Option<u32>>,
    targets: Vec<SmallVec<[Resource; 1]>>,
    /// The values that have targets, in the order found.
    pub values: Vec<ValueId>,
    pub accesses: Vec<Access>,
    /// The resources that share a value with another, here or in a callee: which of them the value
    /// stands for is chosen at run time.
    pub mixed: IndexSet<Resource>,
    pub calls: IndexMap<NodeId, Call>,
    summary: Summary,
}

#[derive(Debug, Default)]
struct Summary {
    effects: IndexMap<Resource, SmallVec<[(Effect, Site); 1]>>,
    returned_at: IndexMap<Resource, SmallVec<[usize; 1]>>,
}

impl FunctionResources {
    /// What a value may stand for; nothing, unless it is a handle or a ref.
    pub fn targets(&self, value: ValueId) -> &[Resource] {
        self.positions[value].map_or(&[], |position| &self.targets[position as usize])
    }

    /// The distinct effects on a resource, here or in a callee, each with an op that has it.
    pub fn effects_on(&self, resource: &Resource) -> &[(Effect, Site)] {
        self.summary.effects.get(resource).map_or(&[], |effects| effects)
    }

    /// Each resource that has an access, once.
    pub fn accessed(&self) -> impl Iterator<Item = &Resource> {
        self.summary.effects.keys()
    }

    /// An op that may write the resource.
    pub fn writer(&self, resource: &Resource) -> Option<Site> {
        self.effects_on(resource)
            .iter()
            .find(|(effect, _)| effect.may_write())
            .map(|&(_, site)| site)
    }

    /// The results through which the resource may be returned.
    pub fn returned_at(&self, resource: &Resource) -> &[usize] {
        self.summary.returned_at.get(resource).map_or(&[], |indices| indices)
    }

    /// Tells which resources keep their value when the function is run from outside the module, and
    /// can be told apart from all that do not.
    pub fn read_only(&self) -> impl Fn(&Resource) -> bool {
        let is_untouched = |resource: &Resource| {
            self.writer(resource).is_none() && self.returned_at(resource).is_empty()
        };
        let can_mix = self
            .mixed
            .iter()
            .all(|resource| matches!(resource, Resource::Other(_)) || is_untouched(resource));
        move |resource| is_untouched(resource) && (can_mix || !self.mixed.contains(resource))
    }
}

/// The [`FunctionResources`] of every function.
#[derive(Debug)]
pub struct Resources {
    facts: Table<FuncId, FunctionResources>,
    /// Each function after all that it calls.
    pub callees_first: Vec<FuncId>,
}

impl Resources {
    /// Fails on recursion.
    pub fn of(module: &Module) -> Result<Self> {
        let mut known = Self {
            facts: Table::default(),
            callees_first: calls::callees_first(module, module.function_ids())?,
        };
        let buffers = Buffers::of(module);
        for id in known.callees_first.clone() {
            known.facts[id] = trace::facts_of(module, &known, &buffers, id);
        }
        Ok(known)
    }

    pub fn arguments(&self, module: &Module) -> Arguments {
        Arguments::of(module, self)
    }
}

/// The value that covers all that a callee may receive as an operand. A loop's result does: it
/// is the operand of whichever round comes last.
pub fn passed_value(func: &Function, node: NodeId, call: &Call, operand: usize) -> ValueId {
    if call.kind == CallKind::Loop
        && let Some(&carried) = func.results(node).get(operand)
    {
        return carried;
    }
    func.operand(node, operand)
}

impl std::ops::Index<FuncId> for Resources {
    type Output = FunctionResources;

    fn index(&self, id: FuncId) -> &FunctionResources {
        &self.facts[id]
    }
}
