//! Replacing one node without losing the order that its edges gave.

use super::Function;
use crate::{NodeId, ValueId};

impl Function {
    /// Replaces `old` by `new`, which has the same results and takes over all its control edges.
    pub fn replace_node(&mut self, old: NodeId, new: NodeId) {
        for (result, replacement) in
            self.results(old).to_vec().into_iter().zip(self.results(new).to_vec())
        {
            self.replace_all_uses(result, replacement);
        }
        self.copy_controls(old, new);
        self.redirect_control_users(old, &[new]);
        self.remove_node(old);
    }

    /// Replaces a node's results by existing values, and removes it. Its users now wait for what it
    /// waited for, and what waited for it now waits for that and for the values' producers.
    pub fn replace_node_keeping_order(&mut self, node: NodeId, values: &[ValueId]) {
        let mut before: Vec<_> = self.controls(node).collect();
        for (result, &value) in self.results(node).to_vec().into_iter().zip(values) {
            if !before.is_empty() {
                for site in self.uses(result).to_vec() {
                    self.copy_controls(node, site.node);
                }
            }
            self.replace_all_uses(result, value);
        }
        before.extend(
            values
                .iter()
                .map(|&value| self.producer(value))
                .filter(|&producer| !self.is_param(producer)),
        );
        self.redirect_control_users(node, &before);
        self.remove_node(node);
    }

    /// Makes `to` wait for all that `from` waits for.
    pub fn copy_controls(&mut self, from: NodeId, to: NodeId) {
        for before in self.controls(from).collect::<Vec<_>>() {
            self.add_control(to, before);
        }
    }

    /// Makes whatever waits for `node` wait for `instead`.
    pub fn redirect_control_users(&mut self, node: NodeId, instead: &[NodeId]) {
        for user in self.take_control_users(node) {
            for &before in instead {
                self.add_control(user, before);
            }
        }
    }
}
