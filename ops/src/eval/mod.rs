//! The constant evaluator: what an op gives on known operands, bit for bit as TensorFlow's CPU
//! kernel gives it.
//!
//! It declines whatever it cannot promise that for: operands that TensorFlow rejects, subnormal
//! floats (which TensorFlow may flush to zero), NaNs in arithmetic, and sums of floats (whose order
//! is the kernel's choice). It also declines to read a large tensor, and to make a result that is
//! both large and larger than its operands. `oracle/folding.py` holds it to TensorFlow.

pub(crate) mod cells;
mod deferred;
pub(crate) mod number;
#[cfg(test)]
mod tests;

use std::ops::Deref;

use graphfrost_base::limits;
use graphfrost_ir::{DType, Node, Tensor, verify};
use graphfrost_proto::ops;

use crate::{Attempt, Declined, NodeView, OrDecline, decline_unless, row};

/// The reason to decline operands that do not fit one another, or the node's attributes.
pub(crate) const REJECTED: &str = "TensorFlow would reject its operands";

/// [`evaluate`] or [`approximate`].
pub type Evaluator = fn(&Node, &[Tensor]) -> Attempt<Vec<Tensor>>;

/// The results of `node` on `operands`.
pub fn evaluate(node: &Node, operands: &[Tensor]) -> Attempt<Vec<Tensor>> {
    run(node, operands, row(&node.op).kernel.or_no_match()?)
}

/// Like [`evaluate`], and also for ops such as `Rsqrt`, whose last bit differs from one processor
/// to another, and for a `Dequantize` however much it grows. For rewrites that round differently
/// anyway, and for readers that lack these ops.
pub fn approximate(node: &Node, operands: &[Tensor]) -> Attempt<Vec<Tensor>> {
    let row = row(&node.op);
    run(node, operands, row.rough_kernel.or(row.kernel).or_no_match()?)
}

fn run(node: &Node, operands: &[Tensor], kernel: Kernel) -> Attempt<Vec<Tensor>> {
    decline_unless(!node.is_generic(), "its function's caller chooses an attribute")?;
    decline_unless(!operands.iter().any(Tensor::is_opaque), "an operand is a variant or the like")?;
    verify::attributes::check(ops::builtin(&node.op).or_no_match()?, &node.attrs)?;
    let mut results = kernel.run(node, operands)?;
    deferred::defer(node, operands, kernel, &mut results);
    Ok(results)
}

#[derive(Clone, Copy)]
pub(crate) enum Kernel {
    Single(fn(&Operation) -> Attempt<Tensor>),
    Multiple(fn(&Operation) -> Attempt<Vec<Tensor>>),
}

impl Kernel {
    fn run(self, node: &Node, operands: &[Tensor]) -> Attempt<Vec<Tensor>> {
        let op = Operation(NodeView::new(node, operands).or_decline(REJECTED)?);
        match self {
            Self::Single(kernel) => Ok(vec![kernel(&op)?]),
            Self::Multiple(kernel) => kernel(&op),
        }
    }
}

/// One node as a kernel sees it.
pub struct Operation<'a>(NodeView<'a, Tensor>);

impl<'a> Deref for Operation<'a> {
    type Target = NodeView<'a, Tensor>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Operation<'_> {
    /// The elements of an operand that holds indices or sizes.
    pub(crate) fn integers(&self, name: &str) -> Attempt<Vec<i64>> {
        cells::check_readable(&self[name])?;
        Ok(self[name].integers()?)
    }

    pub(crate) fn vector(&self, name: &str) -> Attempt<Vec<i64>> {
        decline_unless(self[name].dims().len() == 1, REJECTED)?;
        self.integers(name)
    }

    pub(crate) fn scalar(&self, name: &str) -> Attempt<i64> {
        decline_unless(self[name].dims().is_empty(), REJECTED)?;
        Ok(self.integers(name)?[0])
    }

    /// An attribute that the op's definition has been seen to hold for.
    pub(crate) fn int_attr(&self, key: &str) -> Attempt<i64> {
        self.int(key).or_decline(REJECTED)
    }

    /// The number of elements of a result, unless making it would blow the operands up.
    pub(crate) fn admit(&self, dtype: DType, dims: &[i64]) -> Attempt<usize> {
        let len = Tensor::count_elements(dims)?;
        let width = |dtype: DType| dtype.width().unwrap_or(size_of::<usize>()) as u64;
        let stored = self.operands().iter().filter(|operand| !operand.is_splat());
        let given: u64 = stored.map(|operand| operand.len() * width(operand.dtype())).sum();
        if len * width(dtype) > given.max(limits::GROWN_CONSTANT_BYTES) {
            return Err(Declined::because("its result would be larger than its operands"));
        }
        decline_unless(cells::fits_in_memory(dims), "its result has too many elements")?;
        Ok(len as usize)
    }
}
