//! Which tensors of a graph share a ref variable's buffer.
//!
//! A write to a ref variable changes its buffer in place, and `Identity` does not copy. So
//! `var/read` is no snapshot: each of its consumers sees what the variable holds when that consumer
//! runs, and a fetch sees what it holds at the end.

use graphfrost_base::{HashSet, IndexMap};
use graphfrost_ir::{BodyKind, DType, Function, Type, ValueId, op};

use crate::analysis::resources::{FunctionResources, Resource};

/// The variables that may be given a value of another shape, and with it another buffer.
pub(super) fn reshaped<'a>(func: &Function, facts: &'a FunctionResources) -> HashSet<&'a Resource> {
    let is_free = |node| func[node].attrs.bool("validate_shape") == Some(false);
    let accesses = facts.accesses.iter().filter(|it| it.effect.may_write() && is_free(it.node));
    accesses.map(|access| &access.resource).collect()
}

/// The plain tensors that stand for a variable as its `refs` do, each with the ref it comes from.
pub(super) fn find(
    func: &Function,
    facts: &FunctionResources,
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
            if !shares {
                continue;
            }
            for &result in func.results(site.node) {
                if !refs.contains_key(&result) && shared.insert(result, source).is_none() {
                    pending.push((result, source));
                }
            }
        }
    }
    shared
}
