//! A function under local rewrites: what is known of its values, and the edits they share.

use graphfrost_base::{Result, limits};
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{
    BodyKind, Builder, FuncId, Function, Module, NodeId, Table, Tensor, ValueId, op, signature,
};

use crate::analysis::effects::{self, Impact, Impacts};
use crate::shapes::{self, Facts};
use crate::{Changed, analysis, edit, eval};

/// The nodes whose outgoing edges say more than a value: when, whether or in which loop frame
/// something may run. They are those after an effect, or after TensorFlow 1 control flow. To stop
/// depending on any other node is safe.
pub fn anchors(module: &Module) -> Result<Table<FuncId, NodeSet>> {
    let (impacts, mut anchors) = (Impacts::of(module)?, Table::default());
    for (id, func) in module.functions().filter(|(_, func)| func.kind == BodyKind::Graph) {
        // When a read happens matters only beside a write, and so for files. The clock always moves.
        let impact = impacts.function(module, id);
        let least = if impact == Impact::Writes { Impact::Observes } else { Impact::Signals };
        let roots = func.nodes().filter(|&node| {
            let op = func.op(node);
            op::is_v1_control_flow(op)
                || impacts.node(module, func, node) >= least
                || effects::reads_outside(op) && (impact >= Impact::Signals || op == "Timestamp")
        });
        anchors[id] = order::descendants(func, roots);
    }
    Ok(anchors)
}

/// A function being edited, with what was known of it before the first edit.
pub struct Body<'a> {
    pub func: &'a mut Function,
    pub facts: &'a Facts,
    pub anchors: &'a mut NodeSet,
    /// Whether it is the model's own graph, whose results are the model's outputs.
    pub is_graph: bool,
}

/// Offers `rewrite` each function that is not [`analysis::untouchable`], with its nodes, each after
/// those that it needs. `rewrite` says whether it changed anything.
pub fn rewrite_bodies(
    module: &mut Module,
    mut rewrite: impl FnMut(&mut Body, &[NodeId]) -> bool,
) -> Result<Changed> {
    let (facts, mut anchors, mut changed) = (shapes::infer(module)?, anchors(module)?, false);
    let untouchable = analysis::untouchable(module)?;
    for id in module.function_ids().into_iter().filter(|&id| !untouchable[id]) {
        let (is_graph, func) = (module.graph == Some(id), &mut module[id]);
        if !func.nodes().any(|node| eval::is_generic(&func[node].attrs)) {
            let order = order::of_body(func)?;
            changed |= rewrite(
                &mut Body { func, facts: &facts[id], anchors: &mut anchors[id], is_graph },
                &order,
            );
            edit::forget_missing_colocations(func);
        }
    }
    Ok(changed.into())
}

/// Offers each node to `rewrite` in turn, which gives `None` if it leaves the node alone.
pub fn rewrite_nodes(
    module: &mut Module,
    mut rewrite: impl FnMut(&mut Body, NodeId) -> Option<()>,
) -> Result<Changed> {
    rewrite_bodies(module, |body, order| {
        let rewritten =
            |&&node: &&NodeId| !body.func.is_removed(node) && rewrite(body, node).is_some();
        order.iter().filter(rewritten).count() > 0
    })
}

impl<'a> Body<'a> {
    pub fn dims(&self, value: ValueId) -> Option<&'a [i64]> {
        self.facts[value].shape.dims()
    }

    pub fn is_anchored(&self, value: ValueId) -> bool {
        self.anchors[self.func.producer(value)]
    }

    /// The elements of a small constant.
    pub fn integers(&self, value: ValueId) -> Option<Vec<i64>> {
        self.facts[value].constant()?.integers().ok()
    }

    /// Adds an op that does a part of the work of `node`.
    pub fn op(&mut self, node: NodeId, op: &str, operands: &[ValueId]) -> ValueId {
        let value = Builder::before(self.func, node).op(op, operands, &[]);
        self.anchors[self.func.producer(value)] = self.anchors[node];
        value
    }

    /// Adds a constant for `node` to use, in its loop frame.
    pub fn constant(&mut self, node: NodeId, tensor: Tensor) -> ValueId {
        let constant = Builder::before(self.func, node).constant(tensor);
        let operands = self.func.operands(node);
        if let Some(&operand) = operands.iter().find(|&&operand| self.is_anchored(operand)) {
            let anchor = edit::anchor(self.func, operand);
            self.func.add_control(self.func.producer(constant), anchor);
        }
        self.func.copy_controls(node, self.func.producer(constant));
        constant
    }

    /// Adds a constant that lists sizes or axes, which must be `int32` for most readers.
    pub fn sizes(&mut self, node: NodeId, sizes: &[i64]) -> ValueId {
        let narrow: Result<Vec<i32>, _> = sizes.iter().map(|&size| size.try_into()).collect();
        self.constant(
            node,
            narrow.map_or_else(|_| Tensor::vector(sizes), |sizes| Tensor::vector(&sizes)),
        )
    }

    /// Turns `node` into another op, and removes what only its old operands needed.
    pub fn recast(&mut self, node: NodeId, op: &str, operands: &[ValueId]) {
        self.rewire(node, |func| func.make_op(node, op, operands));
    }

    /// Replaces one operand, and removes what only the old one needed.
    pub fn set_operand(&mut self, node: NodeId, index: usize, value: ValueId) {
        self.rewire(node, |func| func.set_operand(node, index, value));
        signature::derive_attrs(self.func, node);
    }

    /// Gives a node other operands, and removes what only the old ones needed.
    pub fn rewire(&mut self, node: NodeId, edit: impl FnOnce(&mut Function)) {
        let old = self.func.operands(node).to_vec();
        edit(self.func);
        remove_unused(self.func, old);
    }
}

/// The `Const` that a value comes from.
pub struct Source {
    pub node: NodeId,
    /// Whether the value has one use, and the `Const` no other.
    pub is_exclusive: bool,
}

impl Source {
    pub fn of(func: &Function, mut value: ValueId) -> Option<Self> {
        // Enough for a variable's read; a bound keeps a long chain from being walked by each user.
        const IDENTITIES: usize = 8;
        let mut is_exclusive = true;
        for _ in 0..IDENTITIES {
            let node = func.producer(value);
            is_exclusive &= func.uses(value).len() == 1;
            match (func.op(node), func.operands(node)) {
                ("Const", _) => return Some(Self { node, is_exclusive }),
                ("Identity", &[source]) => value = source,
                _ => break,
            }
        }
        None
    }

    pub fn tensor(&self, func: &Function) -> Option<Tensor> {
        func[self.node].attrs.get("value")?.to_tensor().ok()
    }

    /// The tensor, unless a result computed from it would add a large copy to the model.
    pub fn expendable(&self, func: &Function) -> Option<Tensor> {
        let is_small = |tensor: &Tensor| {
            tensor.is_splat() || tensor.byte_len() <= limits::GROWN_CONSTANT_BYTES
        };
        self.tensor(func).filter(|tensor| self.is_exclusive || is_small(tensor))
    }
}

/// Removes the producers of `values` if they are plain arithmetic that nothing uses, and so on up.
pub fn remove_unused(func: &mut Function, mut values: Vec<ValueId>) {
    while let Some(value) = values.pop() {
        let node = func.producer(value);
        let is_plain = func.op(node) == "Const"
            || eval::supports(func.op(node))
            || shapes::is_unary(func.op(node));
        if is_plain && !func.is_removed(node) && func.is_unused(node) {
            values.extend(func.operands(node));
            func.remove_node(node);
            // The arena keeps a removed node, which need not keep its tensor in memory.
            func[node].attrs = Default::default();
        }
    }
}

/// Whether a `Reshape` can name these dimensions with a constant, in which -1 is whatever is left.
pub fn is_expressible(dims: &[i64]) -> bool {
    !dims.contains(&0) && dims.iter().filter(|&&size| size < 0).count() <= 1
}
