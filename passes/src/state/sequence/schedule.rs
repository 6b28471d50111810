//! Ordering the nodes of one level of conds, so that each cond's nodes stand together.
//!
//! A gradient's cond uses values from inside the forward cond, and so is joined to it, yet needs
//! that cond's results first. Such a group is run in several steps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use graphfrost_base::{HashMap, IndexMap};
use graphfrost_ir::{Function, NodeId, ValueId};

use super::guards::Guards;

pub(super) enum ScheduleStep {
    Node(NodeId),
    /// The nodes on both sides of a predicate, and the `Merge`s after them, in topological order.
    Cond(ValueId, Vec<NodeId>),
}

/// Orders `nodes`, which are in topological order and have `depth` conds around them all.
pub(super) fn schedule(
    func: &Function,
    guards: &Guards,
    nodes: &[NodeId],
    depth: usize,
) -> Vec<ScheduleStep> {
    let mut queue = Queue::new(func, guards, nodes, depth);
    let mut steps = Vec::new();
    loop {
        if let Some(Reverse(index)) = queue.plain.pop() {
            steps.push(ScheduleStep::Node(nodes[index]));
            for next in std::mem::take(&mut queue.items[index].outer_users) {
                queue.satisfy(next);
            }
        } else if let Some((predicate, groups)) = queue.next_cond() {
            let taken = queue.take(&groups);
            steps.push(ScheduleStep::Cond(
                predicate,
                taken.iter().map(|&index| nodes[index]).collect(),
            ));
        } else {
            return steps;
        }
    }
}

#[derive(Default)]
struct ScheduleItem {
    /// The predicate of the cond that the node belongs to.
    predicate: Option<ValueId>,
    /// An item of the same cond; in the end, the one that stands for it.
    group: usize,
    inputs_left: usize,
    is_taken: bool,
    /// Users that can run in the same step, and those that cannot.
    inner_users: Vec<usize>,
    outer_users: Vec<usize>,
    /// For the item that stands for a cond: its unmet edges from outside, and what could run now.
    group_inputs_left: usize,
    group_ready: Vec<usize>,
}

#[derive(Default)]
struct Queue {
    items: Vec<ScheduleItem>,
    plain: BinaryHeap<Reverse<usize>>,
    /// The conds that can run whole.
    complete: IndexMap<ValueId, Vec<usize>>,
    /// The nodes of conds that could run now.
    partial: BinaryHeap<Reverse<usize>>,
}

impl Queue {
    fn new(func: &Function, guards: &Guards, nodes: &[NodeId], depth: usize) -> Self {
        let indices: HashMap<_, _> = nodes.iter().copied().zip(0..).collect();
        let side = |node| guards.side(guards.of_node(node), depth).map(|side| side.predicate);
        let mut queue = Self::default();
        for (index, &node) in nodes.iter().enumerate() {
            let predicate = side(node).or(guards.joins[node].map(|join| join.predicate));
            queue.items.push(ScheduleItem { predicate, group: index, ..ScheduleItem::default() });
            for &source in func.predecessors(node).filter_map(|before| indices.get(&before)) {
                queue.items[index].inputs_left += 1;
                if predicate.is_some() && side(nodes[source]) == predicate {
                    queue.items[source].inner_users.push(index);
                    let group = queue.find(source);
                    queue.items[group].group = index;
                } else {
                    queue.items[source].outer_users.push(index);
                    queue.items[index].group_inputs_left += 1;
                }
            }
        }
        for index in 0..nodes.len() {
            let group = queue.find(index);
            queue.items[index].group = group;
            queue.items[group].group_inputs_left +=
                std::mem::take(&mut queue.items[index].group_inputs_left);
            // A group's own item is its last, so its count is final here.
            queue.notice(index, group == index);
        }
        queue
    }

    fn find(&mut self, mut index: usize) -> usize {
        while self.items[index].group != index {
            self.items[index].group = self.items[self.items[index].group].group;
            index = self.items[index].group;
        }
        index
    }

    /// Meets one edge into an item from outside its step.
    fn satisfy(&mut self, index: usize) {
        let group = self.items[index].group;
        self.items[index].inputs_left -= 1;
        self.items[group].group_inputs_left -= 1;
        self.notice(index, true);
    }

    /// Queues an item, and its cond, if they can now run.
    fn notice(&mut self, index: usize, group_too: bool) {
        let ScheduleItem { predicate, group, inputs_left, .. } = self.items[index];
        match (predicate, inputs_left) {
            (None, 0) => self.plain.push(Reverse(index)),
            (Some(_), 0) => {
                self.items[group].group_ready.push(index);
                self.partial.push(Reverse(index));
            }
            _ => {}
        }
        if let Some(predicate) = predicate
            && group_too
            && self.items[group].group_inputs_left == 0
        {
            self.complete.entry(predicate).or_default().push(group);
        }
    }

    fn next_cond(&mut self) -> Option<(ValueId, Vec<usize>)> {
        self.complete.pop().or_else(|| {
            let mut ready = std::iter::from_fn(|| self.partial.pop());
            let item = ready.find_map(|it| Some(&self.items[it.0]).filter(|it| !it.is_taken))?;
            Some((item.predicate?, vec![item.group]))
        })
    }

    /// Takes all of these conds that can run.
    fn take(&mut self, groups: &[usize]) -> Vec<usize> {
        let mut taken = Vec::new();
        for &group in groups {
            taken.append(&mut self.items[group].group_ready);
        }
        let mut next = 0;
        while let Some(&index) = taken.get(next) {
            next += 1;
            self.items[index].is_taken = true;
            for user in std::mem::take(&mut self.items[index].inner_users) {
                self.items[user].inputs_left -= 1;
                if self.items[user].inputs_left == 0 {
                    taken.push(user);
                }
            }
        }
        taken.sort_unstable();
        for &index in &taken {
            for user in std::mem::take(&mut self.items[index].outer_users) {
                self.satisfy(user);
            }
        }
        taken
    }
}
