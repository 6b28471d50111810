//! Data and control edges. Each knows its place in its value's use list, so that removing one
//! takes constant time however many uses the value has.

use super::{Function, Port, Use};
use crate::{Id, NodeId, Type, ValueId};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct InputSlot {
    position_in_uses: u32,
    respelled: bool,
}

impl Function {
    #[inline]
    pub fn operands(&self, node: NodeId) -> &[ValueId] {
        &self.inputs(node)[..self.links(node).operand_count as usize]
    }

    #[inline]
    pub fn operand(&self, node: NodeId, index: usize) -> ValueId {
        self.operands(node)[index]
    }

    /// Where a value is an operand, in an order that is arbitrary but the same on every run.
    #[inline]
    pub fn uses(&self, value: ValueId) -> &[Use] {
        &self.uses[self.values[value.index()].uses]
    }

    /// The nodes that `node` waits for.
    pub fn controls(&self, node: NodeId) -> impl ExactSizeIterator<Item = NodeId> + Clone {
        self.tokens(node).iter().map(|&token| self.producer(token))
    }

    /// The nodes that wait for `node`.
    pub fn control_users(&self, node: NodeId) -> impl ExactSizeIterator<Item = NodeId> + Clone {
        self.token_uses(node).iter().map(|site| site.node)
    }

    /// Whether `node` waits for any node, or any waits for it.
    pub fn has_control_edges(&self, node: NodeId) -> bool {
        self.controls(node).len() + self.control_users(node).len() > 0
    }

    /// The node that uses `value`, if it has exactly one use.
    pub fn only_user(&self, value: ValueId) -> Option<NodeId> {
        if let [site] = self.uses(value) { Some(site.node) } else { None }
    }

    /// Whether `value` is one of the function's results.
    pub fn is_returned(&self, value: ValueId) -> bool {
        self.uses(value).iter().any(|site| site.node == self.ret())
    }

    /// The source of each data and control edge into `node`.
    #[inline]
    pub fn predecessors(
        &self,
        node: NodeId,
    ) -> impl ExactSizeIterator<Item = NodeId> + DoubleEndedIterator + Clone {
        self.inputs(node).iter().map(|&value| self.producer(value))
    }

    /// The target of each data and control edge out of `node`.
    pub fn successors(&self, node: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        self.results(node)
            .iter()
            .chain(&self.links(node).token)
            .flat_map(|&value| self.uses(value))
            .map(|site| site.node)
    }

    pub fn is_unused(&self, node: NodeId) -> bool {
        self.successors(node).next().is_none()
    }

    /// Whether an operand was spelled the less usual way: `a:0` in a graph, `a:out` in a function.
    pub fn is_respelled(&self, node: NodeId, index: usize) -> bool {
        self.slots[self.links(node).inputs][index].respelled
    }

    pub fn set_respelled(&mut self, node: NodeId, index: usize) {
        self.slots[self.links[node.index()].inputs][index].respelled = true;
    }

    pub fn set_operand(&mut self, node: NodeId, index: usize, value: ValueId) {
        assert!(index < self.operands(node).len(), "no such operand");
        self.detach(node, index);
        self.attach(node, index, value);
    }

    pub fn push_operand(&mut self, node: NodeId, value: ValueId) {
        let index = self.operands(node).len();
        self.push_input(node, value);
        // Operands come first, so the new one changes places with the first control input.
        let last = self.inputs(node).len() - 1;
        if index < last {
            self.swap_inputs(node, index, last);
        }
        self.links_mut(node).operand_count += 1;
    }

    /// Replaces all operands and keeps the control inputs.
    pub fn set_operands(&mut self, node: NodeId, operands: &[ValueId]) {
        let tokens = self.tokens(node).to_vec();
        self.clear_inputs(node);
        for &value in operands.iter().chain(&tokens) {
            self.push_input(node, value);
        }
        self.links_mut(node).operand_count = operands.len() as u32;
    }

    pub fn retain_operands(&mut self, node: NodeId, keep: impl Fn(usize) -> bool) {
        let mut operands = self.operands(node).to_vec();
        super::retain_by_index(&mut operands, keep);
        self.set_operands(node, &operands);
    }

    /// Makes `node` wait for `before`, even if it already does: files may repeat a control input.
    pub fn push_control(&mut self, node: NodeId, before: NodeId) {
        let token = self
            .links(before)
            .token
            .unwrap_or_else(|| self.new_value(before, Port::Index(u32::MAX), Type::UNKNOWN));
        self.links_mut(before).token = Some(token);
        self.push_input(node, token);
    }

    /// Makes `node` wait for `before`, unless it already does.
    pub fn add_control(&mut self, node: NodeId, before: NodeId) {
        // Either end may have a great many edges, but seldom both.
        let present = if self.controls(node).len() < self.control_users(before).len() {
            self.controls(node).any(|control| control == before)
        } else {
            self.control_users(before).any(|user| user == node)
        };
        if !present {
            self.push_control(node, before);
        }
    }

    /// Replaces all control inputs.
    pub fn set_controls(&mut self, node: NodeId, controls: &[NodeId]) {
        while self.controls(node).len() > 0 {
            self.pop_input(node);
        }
        for &before in controls {
            self.add_control(node, before);
        }
    }

    /// Removes every control edge out of `node`, and returns their targets.
    pub fn take_control_users(&mut self, node: NodeId) -> Vec<NodeId> {
        let mut users = Vec::new();
        while let Some(&site) = self.token_uses(node).last() {
            self.swap_inputs(site.node, site.index(), self.inputs(site.node).len() - 1);
            self.pop_input(site.node);
            users.push(site.node);
        }
        users.reverse();
        users
    }

    pub fn replace_all_uses(&mut self, old: ValueId, new: ValueId) {
        let uses = std::mem::take(&mut self.values[old.index()].uses);
        for position in 0..uses.len() {
            let site = self.uses[uses][position];
            self.attach(site.node, site.index(), new);
        }
    }

    pub(super) fn clear_inputs(&mut self, node: NodeId) {
        while !self.inputs(node).is_empty() {
            self.pop_input(node);
        }
        self.links_mut(node).operand_count = 0;
    }

    fn token_uses(&self, node: NodeId) -> &[Use] {
        self.links(node).token.map_or(&[], |token| self.uses(token))
    }

    #[inline]
    fn inputs(&self, node: NodeId) -> &[ValueId] {
        &self.inputs[self.links(node).inputs]
    }

    fn tokens(&self, node: NodeId) -> &[ValueId] {
        &self.inputs(node)[self.links(node).operand_count as usize..]
    }

    fn push_input(&mut self, node: NodeId, value: ValueId) {
        let inputs = &mut self.links[node.index()].inputs;
        let (index, mut slots) = (inputs.len(), *inputs);
        // The two pools grow in step, so one list serves for both.
        self.slots.push(&mut slots, InputSlot::default());
        self.inputs.push(inputs, value);
        self.attach(node, index, value);
    }

    fn pop_input(&mut self, node: NodeId) {
        let last = self.inputs(node).len() - 1;
        self.detach(node, last);
        self.links_mut(node).inputs.truncate(last);
    }

    fn swap_inputs(&mut self, node: NodeId, a: usize, b: usize) {
        let inputs = self.links(node).inputs;
        self.inputs[inputs].swap(a, b);
        self.slots[inputs].swap(a, b);
        for index in [a, b] {
            let uses = self.values[self.inputs[inputs][index].index()].uses;
            let position = self.slots[inputs][index].position_in_uses as usize;
            self.uses[uses][position].index = index as u32;
        }
    }

    fn attach(&mut self, node: NodeId, index: usize, value: ValueId) {
        let (inputs, uses) = (self.links(node).inputs, &mut self.values[value.index()].uses);
        self.inputs[inputs][index] = value;
        self.slots[inputs][index] =
            InputSlot { position_in_uses: uses.len() as u32, respelled: false };
        self.uses.push(uses, Use::new(node, index));
    }

    /// The value's last use takes the place of this one.
    fn detach(&mut self, node: NodeId, index: usize) {
        let inputs = self.links(node).inputs;
        let position = self.slots[inputs][index].position_in_uses;
        let uses = &mut self.values[self.inputs[inputs][index].index()].uses;
        let last = uses.len() - 1;
        let moved = self.uses[*uses][last];
        self.uses[*uses][position as usize] = moved;
        uses.truncate(last);
        self.slots[self.links[moved.node.index()].inputs][moved.index()].position_in_uses =
            position;
    }
}
