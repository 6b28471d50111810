//! TensorFlow 1 starts one variable from another by way of "its value if it has one, else its initial
//! value". In an init op that sets both, that test races with the assignment, but to no effect.

use graphfrost_base::{HashMap, Result};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Function, Module, NodeId, order};
use graphfrost_ops::{Trait, having, row};

use super::starts::Starts;
use crate::analysis::resources::{Resource, Resources};

/// Puts each such test after the one write to its variable, if no checkpoint gives that a value.
pub fn order_after_writes(init: &mut Module, starts: &Starts) -> Result<()> {
    let id = init.graph_id();
    let guards = init[id].nodes_where(having(Trait::AsksIfInitialized));
    if guards.is_empty() {
        return Ok(());
    }
    let mut writes = HashMap::<_, Vec<_>>::default();
    for access in &Resources::of(init)?[id].accesses {
        if let Resource::Variable(variable) = &access.resource
            && access.effect.may_write()
        {
            writes.entry(VariableId::clone(variable)).or_default().push(access.node);
        }
    }
    let graph = &mut init[id];
    for guard in guards {
        if let Some(variable) = direct_target(graph, guard)
            && !starts.is_initialized(&variable)
            && let Some(&[write]) = writes.get(&variable).map(Vec::as_slice)
            && row(graph.op(write)).is(Trait::Assigns)
            && direct_target(graph, write).is_some()
            && !order::ancestors(graph, [write])[guard]
        {
            graph.add_control(guard, write);
        }
    }
    Ok(())
}

/// The variable that is a node's first operand with no `Switch` or `Enter` between.
fn direct_target(graph: &Function, node: NodeId) -> Option<VariableId> {
    let opener = graph.producer(graph.operand(node, 0));
    variable::is_variable_op(graph.op(opener)).then(|| VariableId::opened_by(graph, opener))
}
