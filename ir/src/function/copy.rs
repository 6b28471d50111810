//! Copying nodes from one function into another.

use super::{Function, Place};
use crate::{IdMap, NodeId, Type, ValueId};

/// What each node and value of the source became. Seed it with whatever the copied nodes use
/// from outside their own set.
#[derive(Debug, Default)]
pub struct Mapping {
    pub nodes: IdMap<NodeId>,
    pub values: IdMap<ValueId>,
}

impl Function {
    /// Copies `nodes` of `source`, with their regions, keeping their order. `place` is before a
    /// node or at the end of a block. Control edges from unmapped nodes are left out.
    pub fn copy_nodes(
        &mut self,
        source: &Function,
        nodes: &[NodeId],
        place: Place,
        mapping: &mut Mapping,
    ) {
        debug_assert!(matches!(place, Place::Before(_) | Place::End(_)));
        // Passes go on to add nodes, such as one for each variable.
        self.reserve(2 * nodes.len());
        let mut pending: Vec<_> = nodes.iter().map(|&node| (node, place)).collect();
        let mut copied = Vec::with_capacity(nodes.len());
        let mut next = 0;
        while let Some(&(node, place)) = pending.get(next) {
            next += 1;
            let copy = self.add_node(place, source[node].clone(), &[], []);
            self.copy_results(source, node, copy, mapping);
            copied.push((node, copy));
            for &region in source.regions(node) {
                let block = self.push_region(copy);
                for &param in source.block_params(region) {
                    let new = self.push_block_param(block, Type::UNKNOWN);
                    self[new] = source[param].clone();
                    self.copy_results(source, param, new, mapping);
                }
                let (old, new) = (source.terminator(region), self.terminator(block));
                self[new] = source[old].clone();
                self.copy_results(source, old, new, mapping);
                copied.push((old, new));
                pending.extend(source.block_nodes(region).map(|inner| (inner, Place::End(block))));
            }
        }
        // Edges come last, since those of a graph may point forwards.
        for (node, copy) in copied {
            for operand in source.operands(node) {
                self.push_operand(copy, mapping.values[operand]);
            }
            for &before in source.controls(node).filter_map(|before| mapping.nodes.get(&before)) {
                self.add_control(copy, before);
            }
        }
    }

    fn copy_results(
        &mut self,
        source: &Function,
        node: NodeId,
        copy: NodeId,
        mapping: &mut Mapping,
    ) {
        mapping.nodes.insert(node, copy);
        for &result in source.results(node) {
            let value = self.result_at(copy, source.port(result));
            self.set_type(value, source.ty(result).clone());
            mapping.values.insert(result, value);
        }
    }
}
