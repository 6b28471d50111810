//! What the judges ask about loops.

use graphfrost_ir::frames::Frames;
use graphfrost_ir::{Function, NodeId, ValueId};
use graphfrost_ops::{Literal, NodeView, through_identities};

pub fn is_integer(func: &Function, value: ValueId, number: i64) -> bool {
    let tensor = Literal::tensor_behind(func, value).filter(|tensor| tensor.len() == 1);
    tensor.and_then(|tensor| tensor.integers().ok()) == Some(vec![number])
}

/// Whether `next` is `counter + 1`.
pub fn is_successor(func: &Function, next: ValueId, counter: ValueId) -> bool {
    let node = func.producer(through_identities(func, next));
    let (&[a, b], "Add" | "AddV2") = (func.operands(node), func.op(node)) else { return false };
    let adds_one = |(x, one)| through_identities(func, x) == counter && is_integer(func, one, 1);
    [(a, b), (b, a)].into_iter().any(adds_one)
}

/// Whether a value in the body of a TensorFlow 1 loop is the number of the iteration.
pub fn counts_iterations(func: &Function, value: ValueId) -> bool {
    let made_by = |op, value| Some(func.producer(value)).filter(|&node| func.op(node) == op);
    let counts = || {
        let counter = through_identities(func, value);
        let merge = made_by("Merge", NodeView::of(func, made_by("Switch", counter)?)["data"])?;
        let passed_by = |op| {
            let node = func.operands(merge).iter().find_map(|&operand| made_by(op, operand))?;
            Some(NodeView::of(func, node)["data"])
        };
        let (first, next) = (passed_by("Enter")?, passed_by("NextIteration")?);
        Some(is_integer(func, first, 0) && is_successor(func, next, counter))
    };
    counts() == Some(true)
}

/// Whether the node is the condition of a TensorFlow 1 loop that lies within another.
pub fn is_nested(func: &Function, frames: &Frames, node: NodeId) -> bool {
    func.op(node) == "LoopCond" && frames.entrances(func, node).len() > 1
}
