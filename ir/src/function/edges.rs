//! Data and control edges. Each knows its place in its value's use list, so that removing one
//! takes constant time however many uses the value has.

use super::{Function, Port, Use};
use crate::{Id, NodeId, Type, ValueId};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    position_in_uses: u32,
    respelled: bool,
}

impl Function {
    #[inline]
    pub fn operands(&self, node: NodeId) -> &[ValueId] {
        let data = self.data(node);
        &data.inputs[..data.operand_count as usize]
    }

    #[inline]
    pub fn operand(&self, node: NodeId, index: usize) -> ValueId {
        self.operands(node)[index]
    }

    /// Where a value is an operand, in an order that is arbitrary but the same on every run.
    #[inline]
    pub fn uses(&self, value: ValueId) -> &[Use] {
        &self.values[value.index()].uses
    }

    /// The nodes that `node` waits for.
    pub fn controls(&self, node: NodeId) -> impl ExactSizeIterator<Item = NodeId> + Clone {
        let data = self.data(node);
        data.inputs[data.operand_count as usize..].iter().map(|&token| self.producer(token))
    }

    /// The nodes that wait for `node`.
    pub fn control_users(&self, node: NodeId) -> impl ExactSizeIterator<Item = NodeId> + Clone {
        self.token_uses(node).iter().map(|site| site.node)
    }

    /// The source of each data and control edge into `node`.
    #[inline]
    pub fn predecessors(
        &self,
        node: NodeId,
    ) -> impl ExactSizeIterator<Item = NodeId> + DoubleEndedIterator + Clone {
        self.data(node).inputs.iter().map(|&value| self.producer(value))
    }

    /// The target of each data and control edge out of `node`.
    pub fn successors(&self, node: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        let data = self.data(node);
        data.results
            .iter()
            .chain(&data.token)
            .flat_map(|&value| self.uses(value))
            .map(|site| site.node)
    }

    pub fn is_unused(&self, node: NodeId) -> bool {
        self.successors(node).next().is_none()
    }

    /// Whether an operand was spelled the less usual way: `a:0` in a graph, `a:out` in a function.
    pub fn is_respelled(&self, node: NodeId, index: usize) -> bool {
        self.data(node).slots[index].respelled
    }

    pub fn set_respelled(&mut self, node: NodeId, index: usize) {
        self.data_mut(node).slots[index].respelled = true;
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
        let last = self.data(node).inputs.len() - 1;
        if index < last {
            self.swap_inputs(node, index, last);
        }
        self.data_mut(node).operand_count += 1;
    }

    /// Replaces all operands and keeps the control inputs.
    pub fn set_operands(&mut self, node: NodeId, operands: &[ValueId]) {
        let tokens = self.data(node).inputs[self.operands(node).len()..].to_vec();
        self.clear_inputs(node);
        for &value in operands.iter().chain(&tokens) {
            self.push_input(node, value);
        }
        self.data_mut(node).operand_count = operands.len() as u32;
    }

    pub fn retain_operands(&mut self, node: NodeId, keep: impl Fn(usize) -> bool) {
        let mut operands = self.operands(node).to_vec();
        super::retain_by_index(&mut operands, keep);
        self.set_operands(node, &operands);
    }

    /// Makes `node` wait for `before`, even if it already does: files may repeat a control input.
    pub fn push_control(&mut self, node: NodeId, before: NodeId) {
        let token = self
            .data(before)
            .token
            .unwrap_or_else(|| self.new_value(before, Port::Index(u32::MAX), Type::UNKNOWN));
        self.data_mut(before).token = Some(token);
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
            self.swap_inputs(site.node, site.index(), self.data(site.node).inputs.len() - 1);
            self.pop_input(site.node);
            users.push(site.node);
        }
        users.reverse();
        users
    }

    pub fn replace_all_uses(&mut self, old: ValueId, new: ValueId) {
        for site in std::mem::take(&mut self.values[old.index()].uses) {
            self.attach(site.node, site.index(), new);
        }
    }

    pub(super) fn clear_inputs(&mut self, node: NodeId) {
        while !self.data(node).inputs.is_empty() {
            self.pop_input(node);
        }
        self.data_mut(node).operand_count = 0;
    }

    fn token_uses(&self, node: NodeId) -> &[Use] {
        self.data(node).token.map_or(&[], |token| self.uses(token))
    }

    fn push_input(&mut self, node: NodeId, value: ValueId) {
        let data = self.data_mut(node);
        data.inputs.push(value);
        data.slots.push(Slot::default());
        let index = data.inputs.len() - 1;
        self.attach(node, index, value);
    }

    fn pop_input(&mut self, node: NodeId) {
        self.detach(node, self.data(node).inputs.len() - 1);
        let data = self.data_mut(node);
        data.inputs.pop();
        data.slots.pop();
    }

    fn swap_inputs(&mut self, node: NodeId, a: usize, b: usize) {
        let data = &mut self.nodes[node.index()];
        data.inputs.swap(a, b);
        data.slots.swap(a, b);
        for index in [a, b] {
            let position = data.slots[index].position_in_uses as usize;
            self.values[data.inputs[index].index()].uses[position].index = index as u32;
        }
    }

    fn attach(&mut self, node: NodeId, index: usize, value: ValueId) {
        let uses = &mut self.values[value.index()].uses;
        let data = &mut self.nodes[node.index()];
        data.inputs[index] = value;
        data.slots[index] = Slot { position_in_uses: uses.len() as u32, respelled: false };
        uses.push(Use { node, index: index as u32 });
    }

    fn detach(&mut self, node: NodeId, index: usize) {
        let data = &self.nodes[node.index()];
        let position = data.slots[index].position_in_uses;
        let uses = &mut self.values[data.inputs[index].index()].uses;
        uses.swap_remove(position as usize);
        if let Some(moved) = uses.get(position as usize) {
            self.nodes[moved.node.index()].slots[moved.index()].position_in_uses = position;
        }
    }
}
