//! Leaves out the nodes that no output needs.

use graphfrost_base::HashSet;

use crate::{Graph, Region, Size, Value};

/// What becomes of the nodes that only compute a size in some value's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnusedSizes {
    /// A rewrite may yet need them.
    Keep,
    Drop,
}

impl Graph {
    pub(crate) fn pruned(mut self, sizes: UnusedSizes) -> Self {
        let mut body = std::mem::take(&mut self.body);
        self.prune(&mut body, sizes, &mut HashSet::default());
        Self { body, ..self }
    }

    fn prune(&mut self, region: &mut Region, sizes: UnusedSizes, needed: &mut HashSet<Value>) {
        needed.extend(&region.results);
        let mut kept = Vec::new();
        for &node in region.nodes.iter().rev() {
            if !self[node].results.iter().any(|result| needed.contains(result)) {
                continue;
            }
            kept.push(node);
            needed.extend(&self[node].operands);
            if sizes == UnusedSizes::Keep {
                for size in self[node].results.iter().flat_map(|&result| &self.ty(result).sizes) {
                    if let Size::Dynamic(size) = size {
                        needed.insert(*size);
                    }
                }
            }
            let mut regions = std::mem::take(&mut self.nodes[node.0 as usize].regions);
            for inner in &mut regions {
                self.prune(inner, sizes, needed);
            }
            self.nodes[node.0 as usize].regions = regions;
        }
        kept.reverse();
        region.nodes = kept;
    }
}
