//! The constant that a value is, as far as its own function shows.

use graphfrost_ir::{Function, NodeId, Tensor, ValueId};

use crate::{Passing, row};

/// Enough for any variable's read. A bound keeps a long chain from being walked by each of its
/// users, and ends a cycle in a graph that has not been verified.
const MOST_IDENTITIES: usize = 64;

/// The `Const` that a value comes from, by way of identities at most.
#[derive(Clone, Debug)]
pub struct Literal {
    pub node: NodeId,
    pub tensor: Tensor,
    /// Whether the value has one use, and the `Const` no other.
    pub is_exclusive: bool,
}

impl Literal {
    /// Reads no weight. A `Const` that holds no sound tensor is none; the verifier reports it.
    pub fn behind(func: &Function, value: ValueId) -> Option<Self> {
        let (mut source, mut is_exclusive) = (value, true);
        for step in identities(func, value) {
            (source, is_exclusive) = (step, is_exclusive && func.uses(step).len() == 1);
        }
        let node = func.producer(source);
        if func.op(node) != "Const" {
            return None;
        }
        Some(Self { node, tensor: func[node].attrs.get("value")?.to_tensor().ok()?, is_exclusive })
    }

    pub fn tensor_behind(func: &Function, value: ValueId) -> Option<Tensor> {
        Some(Self::behind(func, value)?.tensor)
    }
}

/// The value that a chain of identities starts from.
pub fn through_identities(func: &Function, value: ValueId) -> ValueId {
    identities(func, value).last().unwrap_or(value)
}

/// `value`, and then each value that the one before is another name for.
fn identities(func: &Function, value: ValueId) -> impl Iterator<Item = ValueId> {
    let source = |&value: &ValueId| {
        let (node, row) = (func.producer(value), row(func.op(func.producer(value))));
        // An `IdentityN` waits for all its operands, so one result is more than a name for one.
        let is_name = row.passing == Some(Passing::First) && row.is_identity();
        if is_name { func.operands(node).first().copied() } else { None }
    };
    std::iter::successors(Some(value), source).take(MOST_IDENTITIES)
}
