//! Standing in for the moment at which a node of a graph can run.

use graphfrost_ir::{Builder, Function, Naming, NodeId, op};

/// Adds a `NoOp` that runs when, where and if `node` could: after all its inputs, in its loop frame
/// and on its side of a `Switch`. What is split off from `node` waits for it.
pub(super) fn before(func: &mut Function, node: NodeId) -> NodeId {
    let mut waits: Vec<_> = func.controls(node).collect();
    let mut builder = Builder::before(func, node);
    for mut operand in builder.func.operands(node).to_vec() {
        // A control edge from a `Switch` is live whichever side is taken.
        let producer = builder.func.op(builder.func.producer(operand));
        if matches!(op::without_ref(producer), "Switch" | "_SwitchN") {
            operand = builder.identity(operand);
            builder.scaffold(operand);
        }
        waits.push(builder.func.producer(operand));
    }
    let gate = builder.node("NoOp", &[], &[]);
    waits.retain(|&before| !func.is_param(before));
    func.set_controls(gate, &waits);
    func[gate].naming = Naming::Scaffold;
    gate
}
