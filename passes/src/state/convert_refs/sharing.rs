//! Which tensors of a graph share a ref variable's buffer.
//!
//! A write to a ref variable changes its buffer in place, and `Identity` does not copy. So
//! `var/read` is no snapshot: each of its consumers sees what the variable holds when that consumer
//! runs, and a fetch sees what it holds at the end.

use graphfrost_base::{HashMap, HashSet, IndexMap, IndexSet, Result, err};
use graphfrost_ir::{BodyKind, DType, Function, NodeId, Type, Use, ValueId, op, order};

use crate::analysis::effects;
use crate::analysis::resources::{Facts, Resource};
use crate::state::paths::Paths;

/// The variables that may be given a value of another shape, and with it another buffer.
pub(super) fn reshaped<'a>(func: &Function, facts: &'a Facts) -> HashSet<&'a Resource> {
    let is_free = |node| func[node].attrs.bool("validate_shape") == Some(false);
    let accesses = facts.accesses.iter().filter(|it| it.effect.may_write() && is_free(it.node));
    accesses.map(|access| &access.resource).collect()
}

/// The plain tensors that stand for a variable as its `refs` do, each with the ref it comes from.
pub(super) fn find(
    func: &Function,
    facts: &Facts,
    refs: &IndexMap<ValueId, Type>,
    reshaped: &HashSet<&Resource>,
) -> IndexMap<ValueId, ValueId> {
    let mut shared = IndexMap::default();
    if func.kind == BodyKind::Sequence {
        return shared;
    }
    let entered = refs.keys().filter(|&&it| op::without_ref(func.op(func.producer(it))) == "Enter");
    let in_loops: HashSet<_> = entered.flat_map(|&value| facts.targets(value)).collect();
    let is_steady = |value| !facts.targets(value).iter().any(|it| reshaped.contains(it));
    // Every `Switch` of a cond must get one and the same predicate, so a flag is read once.
    let is_flag = |value| func.ty(value).dtype == Some(DType::BOOL);
    let mut pending: Vec<_> =
        refs.keys().filter(|&&it| is_steady(it) && !is_flag(it)).map(|&it| (it, it)).collect();
    while let Some((value, source)) = pending.pop() {
        for site in func.uses(value).iter().filter(|site| site.index() == 0) {
            let shares = match func.op(site.node) {
                "Identity" | "Switch" => true,
                "Enter" => {
                    func[site.node].attrs.flag("is_constant")
                        && facts.targets(source).iter().any(|it| in_loops.contains(it))
                }
                _ => false,
            };
            for &result in func.results(site.node).iter().filter(|_| shares) {
                if !refs.contains_key(&result) && shared.insert(result, source).is_none() {
                    pending.push((result, source));
                }
            }
        }
    }
    shared
}

/// Whether a node's result may be its operand's buffer. Those of loops are left out: what a loop
/// carries is used before the loop ends.
fn is_view(func: &Function, node: NodeId, operand: usize) -> bool {
    match func.op(node) {
        "Reshape" | "Squeeze" | "ExpandDims" | "EnsureShape" | "Bitcast" => operand == 0,
        "Enter" => false,
        _ => effects::forwarded(func, Use::new(node, operand)).is_some(),
    }
}

/// A reader that passes the buffer on gets a snapshot from us. Refuses if a write could change the
/// buffer after that and before a use of it. `readers` has each reader with the ref that it reads.
pub(super) fn check_views(
    func: &Function,
    facts: &Facts,
    readers: impl Iterator<Item = (NodeId, ValueId)>,
) -> Result<()> {
    if func.kind == BodyKind::Sequence {
        return Ok(());
    }
    let mut writes = HashMap::<_, Vec<_>>::default();
    for access in facts.accesses.iter().filter(|access| access.effect.may_write()) {
        writes.entry(&access.resource).or_default().push(access.node);
    }
    let (mut suspects, mut pairs) = (Vec::new(), Vec::new());
    for (view, source) in readers.filter(|&(node, _)| is_view(func, node, 0)) {
        let users = final_users(func, view);
        for resource in facts.targets(source) {
            for &write in writes.get(resource).into_iter().flatten() {
                suspects.extend(users.iter().map(|&user| (resource, view, write, user)));
                pairs.extend(users.iter().flat_map(|&user| [(view, write), (user, write)]));
            }
        }
    }
    if pairs.is_empty() {
        return Ok(());
    }
    let ordered = Paths::new(func, &order::topological(func)?).connect(&pairs);
    let Some(index) = ordered.chunks(2).position(|pair| pair == [true, false]) else {
        return Ok(());
    };
    let (resource, view, write, user) = suspects[index];
    let variable = crate::state::describe(func, resource);
    let [made, changed, used] = [view, write, user].map(|node| func.describe(node));
    let error = err!(Refused, "the graph has a race on {variable}")
        .note(format!(
            "{made} shares its buffer, which {changed} may change before {used} reads it"
        ))
        .help("export the model with resource variables, or freeze it with --mutable keep");
    Err(func.blame(write, error))
}

/// The nodes that compute something from a view, or return it.
fn final_users(func: &Function, view: NodeId) -> IndexSet<NodeId> {
    let (mut views, mut users) = (IndexSet::from_iter([view]), IndexSet::default());
    let mut next = 0;
    while let Some(&node) = views.get_index(next) {
        next += 1;
        for site in func.results(node).iter().flat_map(|&result| func.uses(result)) {
            let found =
                if is_view(func, site.node, site.index()) { &mut views } else { &mut users };
            found.insert(site.node);
        }
    }
    users
}
