//! On which side of which TensorFlow 1 conds each node of a graph runs.

use graphfrost_base::{Error, IndexSet, Result, err, limits};
use graphfrost_ir::{Function, NodeId, Table, ValueId, op};

/// A place in the tree of conds. The default is outside them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Guard {
    pub depth: usize,
    side: usize,
}

/// One side of a predicate, within an outer guard.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Side {
    outer: Guard,
    pub predicate: ValueId,
    pub taken: bool,
}

/// A `Merge` that ends a cond.
#[derive(Clone, Copy)]
pub(super) struct Join {
    pub predicate: ValueId,
    /// Which of its two operands comes from the true side.
    pub true_operand: usize,
}

#[derive(Default)]
pub(super) struct Guards {
    sides: IndexSet<Side>,
    of_node: Table<NodeId, Guard>,
    /// For a copy of a value, that value.
    sources: Table<ValueId, Option<ValueId>>,
    pub joins: Table<NodeId, Option<Join>>,
}

impl Guards {
    /// `order` is topological. Refuses loops, and `Switch`es and `Merge`s that do not nest as conds.
    pub fn of(func: &Function, order: &[NodeId]) -> Result<Self> {
        let mut guards = Self::default();
        for &node in order {
            let op = op::without_ref(func.op(node));
            guards.of_node[node] = match op {
                "Merge" if func.operands(node).len() > 1 => guards.join(func, node)?,
                "Merge" => guards.innermost(func, node, false)?,
                "Enter" | "Exit" | "NextIteration" | "LoopCond" => return Err(in_loop(func, node)),
                "_SwitchN" | "ControlTrigger" => return Err(not_a_cond(func, node)),
                _ => guards.innermost(func, node, true)?,
            };
            if let ("Identity" | "Switch", Some(&copied)) = (op, func.operands(node).first())
                && !func.ty(copied).is_ref
            {
                for &result in func.results(node) {
                    guards.sources[result] = guards.sources[copied].or(Some(copied));
                }
            }
        }
        for &value in func.returned() {
            if guards.of_value(func, value).depth > 0 {
                let source = func.producer(value);
                let what = func.describe(source);
                let error = err!(Refused, "the output {what} exists on only one side of a cond");
                return Err(func.blame(source, error).help("take the cond's result instead"));
            }
        }
        Ok(guards)
    }

    pub fn of_node(&self, node: NodeId) -> Guard {
        self.of_node[node]
    }

    /// The side that `guard` is on, of the cond that has `depth` others around it.
    pub fn side(&self, guard: Guard, depth: usize) -> Option<Side> {
        (guard.depth > depth).then(|| self.sides[self.at_depth(guard, depth + 1).side])
    }

    /// Whether `outer` holds whenever `inner` does.
    pub fn covers(&self, outer: Guard, inner: Guard) -> bool {
        self.at_depth(inner, outer.depth) == outer
    }

    /// Whether the two never hold in the same run.
    pub fn excludes(&self, a: Guard, b: Guard) -> bool {
        let opposed = |a: Side, b: Side| a.predicate == b.predicate && a.taken != b.taken;
        self.sides_of(a).any(|a| self.sides_of(b).any(|b| opposed(a, b)))
    }

    fn sides_of(&self, guard: Guard) -> impl Iterator<Item = Side> {
        let own = |guard: Guard| (guard.depth > 0).then(|| self.sides[guard.side]);
        std::iter::successors(own(guard), move |side| own(side.outer))
    }

    fn at_depth(&self, mut guard: Guard, depth: usize) -> Guard {
        while guard.depth > depth {
            guard = self.sides[guard.side].outer;
        }
        guard
    }

    fn of_value(&mut self, func: &Function, value: ValueId) -> Guard {
        let node = func.producer(value);
        let outer = self.of_node[node];
        if op::without_ref(func.op(node)) != "Switch" {
            return outer;
        }
        let given = func.operand(node, 1);
        let predicate = self.sources[given].unwrap_or(given);
        let side = Side { outer, predicate, taken: func.port_index(value) == Some(1) };
        Guard { depth: outer.depth + 1, side: self.sides.insert_full(side).0 }
    }

    /// A node runs where all its inputs do. A `Merge` does not count its control inputs.
    fn innermost(&mut self, func: &Function, node: NodeId, controls: bool) -> Result<Guard> {
        let mut inputs: Vec<_> =
            func.operands(node).iter().map(|&value| self.of_value(func, value)).collect();
        if controls {
            inputs.extend(func.controls(node).map(|it| self.of_node[it]));
        }
        let guard = inputs.iter().copied().max_by_key(|guard| guard.depth).unwrap_or_default();
        if guard.depth > limits::NESTING {
            let error = err!(Limit, "conds are nested more than {} deep", limits::NESTING);
            return Err(func.blame(node, error));
        }
        let nests = inputs.iter().all(|&input| self.covers(input, guard));
        if nests { Ok(guard) } else { Err(not_a_cond(func, node)) }
    }

    fn join(&mut self, func: &Function, node: NodeId) -> Result<Guard> {
        let &[first, second] = func.operands(node) else { return Err(not_a_cond(func, node)) };
        let guards = [first, second].map(|value| self.of_value(func, value));
        match guards.map(|guard| self.sides_of(guard).next()) {
            [Some(first), Some(second)] if first == Side { taken: !second.taken, ..second } => {
                let true_operand = usize::from(second.taken);
                self.joins[node] = Some(Join { predicate: first.predicate, true_operand });
                Ok(first.outer)
            }
            _ => Err(not_a_cond(func, node)),
        }
    }
}

fn in_loop(func: &Function, node: NodeId) -> Error {
    let what = func.describe(node);
    let error = err!(Refused, "cannot put a TensorFlow 1 loop in sequence: {what} belongs to one");
    func.blame(node, error).help("export the model with tf.compat.v1.enable_control_flow_v2()")
}

fn not_a_cond(func: &Function, node: NodeId) -> Error {
    let what = func.describe(node);
    let error = err!(Refused, "the Switch and Merge nodes around {what} do not form a cond");
    func.blame(node, error).help("build the branches with tf.cond")
}
