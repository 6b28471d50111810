//! A function under local rewrites: what is known of its values, and the edits that they share.

use graphfrost_base::{Result, limits};
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{Builder, Function, Module, NodeId, Tensor, ValueId, signature};
use graphfrost_ops::{
    Attempt, Declined, Literal, NodeView, OrDecline, Trait, decline_unless, geometry, row,
};

use crate::shapes::{self, Facts};
use crate::{Changed, Context, analysis, edit};

const NOT_CONSTANT: &str = "an operand is not constant";

/// A function being edited, with what was known of it before the first edit.
pub struct Rewriter<'a> {
    pub func: &'a mut Function,
    pub facts: &'a Facts,
    /// See [`analysis::anchors`].
    pub anchors: &'a mut NodeSet,
    /// Whether it is the model's own graph, whose results are the model's outputs.
    pub is_graph: bool,
    note_declined: &'a mut dyn FnMut(&Function, NodeId, &str),
}

/// Offers `rewrite` each function that is not [`analysis::untouchable`], with its nodes, each after
/// those that it needs.
pub fn rewrite_functions(
    module: &mut Module,
    context: &mut Context,
    mut rewrite: impl FnMut(&mut Rewriter, &[NodeId]) -> Result<Changed>,
) -> Result<Changed> {
    let (facts, mut anchors) = (shapes::infer(module)?, analysis::anchors(module)?);
    let (untouchable, mut changed) = (analysis::untouchable(module)?, Changed::No);
    for id in module.function_ids().into_iter().filter(|&id| !untouchable[id]) {
        let (is_graph, func) = (module.graph == Some(id), &mut module[id]);
        if func.nodes().any(|node| func[node].is_generic()) {
            continue;
        }
        let order = order::of_body(func)?;
        let mut rewriter = Rewriter {
            func,
            facts: &facts[id],
            anchors: &mut anchors[id],
            is_graph,
            note_declined: &mut |func, node, reason| context.note_declined(func, node, reason),
        };
        changed |= rewrite(&mut rewriter, &order)?;
        edit::forget_missing_colocations(func);
    }
    Ok(changed)
}

/// Offers each node of the module to `rewrite` in turn.
pub fn rewrite_nodes(
    module: &mut Module,
    context: &mut Context,
    mut rewrite: impl FnMut(&mut Rewriter, NodeId) -> Attempt<()>,
) -> Result<Changed> {
    rewrite_functions(module, context, |rewriter, order| rewriter.try_each(order, &mut rewrite))
}

impl<'a> Rewriter<'a> {
    /// Offers `rewrite` each of `nodes` that is still there. One that declines must have edited nothing.
    pub fn try_each(
        &mut self,
        nodes: &[NodeId],
        mut rewrite: impl FnMut(&mut Self, NodeId) -> Attempt<()>,
    ) -> Result<Changed> {
        let mut changed = Changed::No;
        for &node in nodes {
            if self.func.is_removed(node) {
                continue;
            }
            match rewrite(self, node) {
                Ok(()) => changed = Changed::Yes,
                Err(Declined::NoMatch) => {}
                Err(Declined::Because(reason)) => (self.note_declined)(self.func, node, &reason),
                Err(Declined::Failed(error)) => return Err(self.func.blame(node, error)),
            }
        }
        Ok(changed)
    }

    pub fn view(&self, node: NodeId) -> NodeView<'_> {
        NodeView::of(self.func, node)
    }

    /// The operand that the op's definition calls `name`.
    pub fn operand(&self, node: NodeId, name: &str) -> ValueId {
        self.view(node)[name]
    }

    pub fn dims(&self, value: ValueId) -> Attempt<&'a [i64]> {
        self.facts[value].shape.dims().or_decline("a rank is not known")
    }

    /// The dimensions of a value, if a `Reshape` can name them.
    pub fn expressible_dims(&self, value: ValueId) -> Attempt<&'a [i64]> {
        let dims = self.dims(value)?;
        require_expressible(dims)?;
        Ok(dims)
    }

    pub fn is_anchored(&self, value: ValueId) -> bool {
        self.anchors[self.func.producer(value)]
    }

    /// The elements of a value that shape inference has found to be a small constant.
    pub fn integers(&self, value: ValueId) -> Attempt<Vec<i64>> {
        Ok(self.facts[value].constant().or_decline(NOT_CONSTANT)?.integers()?)
    }

    /// The axis that a constant names among `rank`, counted from the start.
    pub fn axis(&self, value: ValueId, rank: usize) -> Attempt<usize> {
        let given = self.integers(value)?.first().copied();
        given.and_then(|axis| geometry::axis(axis, rank)).or_decline("its axis is out of range")
    }

    pub fn literal(&self, value: ValueId) -> Attempt<Literal> {
        Literal::behind(self.func, value).or_decline(NOT_CONSTANT)
    }

    /// The tensor of a literal, unless a result computed from it would add a large copy to the model.
    pub fn expendable(&self, value: ValueId) -> Attempt<Tensor> {
        let Literal { tensor, is_exclusive, .. } = self.literal(value)?;
        let is_small = tensor.is_splat() || tensor.byte_len() <= limits::GROWN_CONSTANT_BYTES;
        decline_unless(is_exclusive || is_small, "other nodes need its large operand as it is")?;
        Ok(tensor)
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
    pub fn set_operand(&mut self, node: NodeId, name: &str, value: ValueId) {
        self.set_operand_at(node, self.view(node).position(name), value);
    }

    pub fn set_operand_at(&mut self, node: NodeId, index: usize, value: ValueId) {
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

/// Removes the producers of `values` if they are plain arithmetic that nothing uses, and so on up.
pub fn remove_unused(func: &mut Function, mut values: Vec<ValueId>) {
    while let Some(value) = values.pop() {
        let node = func.producer(value);
        let row = row(func.op(node));

        let is_arithmetic = row.has_kernel() && !row.is(Trait::OnlyChecks) || row.is(Trait::Unary);
        let is_plain = func.op(node) == "Const" || is_arithmetic;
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

pub fn require_expressible(dims: &[i64]) -> Attempt<()> {
    decline_unless(is_expressible(dims), "too many sizes are unknown, or one is zero")
}
