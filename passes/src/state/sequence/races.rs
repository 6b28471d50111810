//! Finding accesses to a variable that a graph leaves in no particular order.

use graphfrost_base::{Error, IndexMap, Result, err};
use graphfrost_ir::{FuncId, Function, Module, Naming, NodeId, order};

use super::Analyses;
use super::guards::{Guard, Guards};
use crate::analysis::effects::{Effect, Impact};
use crate::analysis::resources::Resource;
use crate::state::paths::Paths;

#[derive(Clone, Copy)]
struct Touch {
    node: NodeId,
    writes: bool,
}

/// Two accesses of which the graph must run `first` first.
struct Conflict<'a> {
    resource: &'a Resource,
    first: Touch,
    second: Touch,
}

/// Requires a path between each write and every other access that can run with it.
pub(super) fn check(
    module: &Module,
    id: FuncId,
    order: &[NodeId],
    guards: &Guards,
    known: &Analyses,
) -> Result<()> {
    let func = &module[id];
    let paths = Paths::new(func, order);
    let mut conflicts = Vec::new();
    for (resource, mut touches) in touches(module, id, known) {
        touches.sort_by_key(|touch| (paths.position(touch.node), !touch.writes));
        touches.dedup_by_key(|touch| touch.node);
        find_conflicts(resource, &touches, guards, &mut conflicts);
    }
    let pairs: Vec<_> = conflicts.iter().map(|it| (it.first.node, it.second.node)).collect();
    match paths.connect(&pairs).iter().position(|&is_ordered| !is_ordered) {
        Some(index) => Err(race(func, &conflicts[index])),
        None => Ok(()),
    }
}

/// The nodes that touch each variable. A read that nothing needs cannot matter.
fn touches<'a>(
    module: &Module,
    id: FuncId,
    known: &'a Analyses,
) -> IndexMap<&'a Resource, Vec<Touch>> {
    let (func, accesses) = (&module[id], &known.resources[id].accesses);
    let class = |resource| known.aliases.class(id, resource);
    let mut touches = IndexMap::<_, Vec<_>>::default();
    for access in accesses {
        // A handle that is passed in may be a table's or a queue's, whose ops need no order.
        let op = module[access.origin.func].op(access.origin.node);
        let is_variable_op = access.effect != Effect::Unknown && !op.contains("Table");
        if is_variable_op || matches!(access.resource, Resource::Variable(_)) {
            touches.entry(class(&access.resource)).or_default();
        }
    }
    let effects =
        func.nodes().filter(|&node| known.impacts.node(module, func, node) >= Impact::Signals);
    let needed = order::ancestors(func, effects.chain([func.ret()]));
    // A graph with no outputs may be asked for any of its nodes.
    let may_run = |node| needed[node] || func.public && func.returned().is_empty();
    for access in accesses.iter().filter(|it| it.node != func.ret() && may_run(it.node)) {
        if let Some(touches) = touches.get_mut(class(&access.resource)) {
            touches.push(Touch { node: access.node, writes: access.effect.may_write() });
        }
    }
    touches
}

/// Pairs each access with the latest ones before it; paths between those imply all the others.
fn find_conflicts<'a>(
    resource: &'a Resource,
    touches: &[Touch],
    guards: &Guards,
    conflicts: &mut Vec<Conflict<'a>>,
) {
    let guard = |index: usize| guards.of_node(touches[index].node);
    // What each write came after. That still counts for an access on the write's opposite side.
    let mut hidden = vec![Vec::new(); touches.len()];
    // The reads go by their guards, so that a write passes over all on its opposite side at once.
    let (mut writes, mut reads) = (Vec::new(), IndexMap::<Guard, Vec<usize>>::default());
    for (index, &second) in touches.iter().enumerate() {
        let is_opposite = |other: usize| guards.excludes(guard(other), guard(index));
        let overtaken = second.writes.then(|| {
            let beside = reads.extract_if(.., |&theirs, _| !guards.excludes(theirs, guard(index)));
            beside.flat_map(|(_, reads)| reads).collect()
        });
        let overtaken: Vec<_> = overtaken.unwrap_or_default();
        let mut earlier = [&writes[..], &overtaken].concat();
        while let Some(other) = earlier.pop() {
            let first = touches[other];
            if is_opposite(other) {
                earlier.extend(&hidden[other]);
            } else if first.writes || second.writes {
                conflicts.push(Conflict { resource, first, second });
            }
        }
        if !second.writes {
            reads.entry(guard(index)).or_default().push(index);
            continue;
        }
        for other in writes.extract_if(.., |&mut other| !is_opposite(other)).chain(overtaken) {
            if guards.covers(guard(index), guard(other)) {
                let mut inherited = std::mem::take(&mut hidden[other]);
                inherited.append(&mut hidden[index]);
                hidden[index] = inherited;
            } else {
                hidden[index].push(other);
            }
        }
        writes.push(index);
    }
}

fn race(func: &Function, conflict: &Conflict) -> Error {
    let variable = crate::state::describe(func, conflict.resource);
    let [first, second] = [conflict.first, conflict.second].map(|Touch { node, writes }| {
        // A read that a pass added is known to users by the node that it serves.
        let is_added = func[node].naming == Naming::Scaffold;
        let reader = if is_added { func.successors(node).next() } else { None };
        let verb = if writes { "writes" } else { "reads" };
        format!("{}, which {verb} it", func.describe(reader.unwrap_or(node)))
    });
    let error = err!(Refused, "the graph has a race on {variable}")
        .note(format!("nothing orders {first}, and {second}"));
    func.blame(conflict.second.node, error)
        .help("order them with tf.control_dependencies and export the model again")
}
