//! Folded weights that stay on disk: the op is run once to see that it can be, and again when its
//! result is written. So only one such weight is in memory at a time.

use std::sync::Arc;

use graphfrost_base::{InputFile, Result, err};
use graphfrost_ir::tensor::{Buffered, Cost, Stream, TensorSource};
use graphfrost_ir::{Node, Tensor};

use super::Kernel;
use crate::Declined;

/// A result of at most so many bytes is cheaper to keep than to make again.
const KEPT_BYTES: u64 = 4 << 10;
/// Each fold of a chain runs all those before it, so after so many a result is kept.
const MOST_DEPTH: usize = 8;
/// Each result of an op runs the whole op, so those of an op with more are kept.
const MOST_RESULTS: usize = 16;

/// Replaces those `results` that were computed from weights on disk by views that compute them again.
pub(super) fn defer(node: &Node, operands: &[Tensor], kernel: Kernel, results: &mut [Tensor]) {
    let is_on_disk = |tensor: &Tensor| !tensor.files().is_empty();
    if results.iter().all(|result| result.byte_len() <= KEPT_BYTES)
        || results.len() > MOST_RESULTS
        || !operands.iter().any(is_on_disk)
    {
        return;
    }
    let held = operands.iter().chain(&*results).map(Tensor::byte_len).fold(0, u64::saturating_add);
    let cost = Cost::of_view(operands, held);
    if cost.depth > MOST_DEPTH {
        return;
    }
    for (index, result) in results.iter_mut().enumerate() {
        if result.byte_len() > KEPT_BYTES && !is_on_disk(result) && !result.is_splat() {
            let (node, operands) = (node.clone(), operands.to_vec());
            let source = Deferred { kernel, node, operands, index, cost };
            // Strings cannot be views, and are kept.
            if let Ok(view) = Tensor::from_source(result.dtype(), result.dims(), source) {
                *result = view;
            }
        }
    }
}

struct Deferred {
    kernel: Kernel,
    node: Node,
    operands: Vec<Tensor>,
    /// Which of the op's results this is.
    index: usize,
    cost: Cost,
}

impl TensorSource for Deferred {
    fn open(&self) -> Result<Box<dyn Stream + '_>> {
        match Declined::optional(self.kernel.run(&self.node, &self.operands))? {
            Some(mut results) => {
                Ok(Box::new(Buffered::new(results.swap_remove(self.index).into_bytes()?)))
            }
            // The kernel took these operands before.
            None => Err(err!(Io, "a weight changed between two reads of it")),
        }
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.operands.iter().flat_map(Tensor::files).collect()
    }

    fn cost(&self) -> Cost {
        self.cost
    }
}
