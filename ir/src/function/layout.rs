//! Where nodes stand: blocks, regions and the linked list that orders each block.

use super::Function;
use crate::{BlockId, Id, Node, NodeId, Type, op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Start(BlockId),
    End(BlockId),
    /// Before a terminator is the end of its block.
    Before(NodeId),
    /// After a parameter is the start of its block.
    After(NodeId),
}

impl Function {
    pub fn start(&self) -> Place {
        Place::Start(self.body())
    }

    pub fn end(&self) -> Place {
        Place::End(self.body())
    }

    /// Every node in order, each before those in its regions; no parameters or terminators.
    /// To edit on the way, collect them first, and skip those that [`Self::is_removed`].
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.nodes_within(self.body())
    }

    /// Like [`Self::nodes`], for one block and the regions in it.
    pub fn nodes_within(&self, block: BlockId) -> impl Iterator<Item = NodeId> + Clone {
        std::iter::successors(self.blocks[block.index()].first, move |&node| {
            self.next_within(node, block)
        })
    }

    /// The nodes directly in a block.
    pub fn block_nodes(&self, block: BlockId) -> impl Iterator<Item = NodeId> + Clone {
        std::iter::successors(self.blocks[block.index()].first, |&node| self.next_in_block(node))
    }

    pub fn next_in_block(&self, node: NodeId) -> Option<NodeId> {
        self.links(node).next
    }

    /// The nodes whose op passes `test`, ready for editing.
    pub fn nodes_where(&self, test: impl Fn(&str) -> bool) -> Vec<NodeId> {
        self.nodes().filter(|&node| test(self.op(node))).collect()
    }

    pub fn is_removed(&self, node: NodeId) -> bool {
        self.links(node).block.is_none()
    }

    pub fn block_of(&self, node: NodeId) -> BlockId {
        self.links(node).block.expect("the node has been removed")
    }

    /// The node that a region belongs to; `None` for the body.
    pub fn owner(&self, block: BlockId) -> Option<NodeId> {
        self.blocks[block.index()].owner
    }

    #[inline]
    pub fn regions(&self, node: NodeId) -> &[BlockId] {
        // Only a sequence has any, so a walk over a graph need not look.
        if self.regions.is_empty() {
            return &[];
        }
        self.regions.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn block_params(&self, block: BlockId) -> &[NodeId] {
        &self.blocks[block.index()].params
    }

    /// The node that ends a block. In a region, its op may be a dialect's own (`Yield`).
    pub fn terminator(&self, block: BlockId) -> NodeId {
        self.blocks[block.index()].terminator
    }

    /// Gives `node` one more region, empty.
    pub fn push_region(&mut self, node: NodeId) -> BlockId {
        let block = self.new_block(Some(node));
        self.regions.entry(node).or_default().push(block);
        block
    }

    pub fn push_block_param(&mut self, block: BlockId, ty: Type) -> NodeId {
        let param = self.new_node(Node { op: op::PARAM.into(), ..Node::default() });
        self.links_mut(param).block = Some(block);
        self.push_result(param, ty);
        self.blocks[block.index()].params.push(param);
        param
    }

    /// Removes the unused parameters whose index `keep` refuses.
    pub fn retain_block_params(&mut self, block: BlockId, keep: impl Fn(usize) -> bool) {
        let params = std::mem::take(&mut self.blocks[block.index()].params);
        for (index, param) in params.into_iter().enumerate() {
            if keep(index) {
                self.blocks[block.index()].params.push(param);
            } else {
                debug_assert!(self.is_unused(param), "a removed parameter is still used");
                self.links_mut(param).block = None;
            }
        }
    }

    pub fn retain_params(&mut self, keep: impl Fn(usize) -> bool) {
        self.retain_block_params(self.body(), keep);
    }

    pub fn move_node(&mut self, node: NodeId, place: Place) {
        if place != Place::Before(node) && place != Place::After(node) {
            self.unlink(node);
            self.link(node, place);
        }
    }

    /// Removes a node that nothing uses, with its regions.
    pub fn remove_node(&mut self, node: NodeId) {
        self.remove_nodes(&[node]);
    }

    /// Removes nodes that only one another use.
    pub fn remove_nodes(&mut self, nodes: &[NodeId]) {
        let mut removed = Vec::with_capacity(nodes.len());
        for &node in nodes {
            if !self.is_removed(node) {
                self.unlink(node);
                self.forget(node, &mut removed);
            }
        }
        debug_assert!(
            removed.iter().all(|&node| self.is_unused(node)),
            "a removed node is still used"
        );
    }

    fn forget(&mut self, outermost: NodeId, removed: &mut Vec<NodeId>) {
        let mut next = removed.len();
        removed.push(outermost);
        while let Some(&node) = removed.get(next) {
            next += 1;
            for &region in self.regions(node) {
                let ends =
                    self.block_params(region).iter().copied().chain([self.terminator(region)]);
                removed.extend(self.block_nodes(region).chain(ends));
            }
            self.clear_inputs(node);
            self.links_mut(node).block = None;
        }
    }

    #[inline]
    fn next_within(&self, node: NodeId, outermost: BlockId) -> Option<NodeId> {
        match self.links(node).next {
            Some(next) if self.regions(node).is_empty() => Some(next),
            _ => self.next_across_regions(node, outermost),
        }
    }

    fn next_across_regions(&self, mut node: NodeId, outermost: BlockId) -> Option<NodeId> {
        let first_in = |regions: &[BlockId]| {
            regions.iter().find_map(|region| self.blocks[region.index()].first)
        };
        let mut regions = self.regions(node);
        loop {
            if let Some(next) = first_in(regions).or(self.links(node).next) {
                return Some(next);
            }
            let block = self.block_of(node);
            if block == outermost {
                return None;
            }
            node = self.owner(block)?;
            regions = self.regions(node);
            regions = &regions[regions.iter().position(|&region| region == block)? + 1..];
        }
    }

    pub(super) fn link(&mut self, node: NodeId, place: Place) {
        let (block, previous) = match place {
            Place::Start(block) => (block, None),
            Place::End(block) => (block, self.blocks[block.index()].last),
            Place::Before(anchor) if anchor == self.terminator(self.block_of(anchor)) => {
                return self.link(node, Place::End(self.block_of(anchor)));
            }
            Place::Before(anchor) => (self.block_of(anchor), self.links(anchor).previous),
            Place::After(anchor) => {
                (self.block_of(anchor), Some(anchor).filter(|&anchor| !self.is_param(anchor)))
            }
        };
        let next = self.forward_link(block, previous).replace(node);
        *self.backward_link(block, next) = Some(node);
        let links = self.links_mut(node);
        (links.block, links.previous, links.next) = (Some(block), previous, next);
    }

    fn unlink(&mut self, node: NodeId) {
        let (block, previous, next) =
            (self.block_of(node), self.links(node).previous, self.links(node).next);
        *self.forward_link(block, previous) = next;
        *self.backward_link(block, next) = previous;
    }

    fn forward_link(&mut self, block: BlockId, from: Option<NodeId>) -> &mut Option<NodeId> {
        match from {
            Some(node) => &mut self.links[node.index()].next,
            None => &mut self.blocks[block.index()].first,
        }
    }

    fn backward_link(&mut self, block: BlockId, from: Option<NodeId>) -> &mut Option<NodeId> {
        match from {
            Some(node) => &mut self.links[node.index()].previous,
            None => &mut self.blocks[block.index()].last,
        }
    }
}
