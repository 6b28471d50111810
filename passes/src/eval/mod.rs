//! The constant evaluator: what an op gives on known operands, bit for bit as TensorFlow's CPU
//! kernel gives it.
//!
//! It declines whatever it cannot promise that for: operands that TensorFlow rejects, subnormal
//! floats (which TensorFlow may flush to zero), NaNs in arithmetic, and sums of floats (whose order
//! is the kernel's choice). It also declines to read a large tensor, and to make a result that is
//! both large and larger than its operands. `oracle/folding.py` holds it to TensorFlow.

mod arithmetic;
mod cells;
mod deferred;
mod dequantize;
mod movement;
mod number;
#[cfg(test)]
mod tests;

use graphfrost_base::limits;
use graphfrost_ir::{Attrs, DType, Node, Tensor, verify};
use graphfrost_proto::ops;

/// [`evaluate`] or [`approximate`].
pub type Evaluator = fn(&Node, &[Tensor]) -> Option<Vec<Tensor>>;

/// The results of `node` on `operands`, or `None` if the node is best left to run.
pub fn evaluate(node: &Node, operands: &[Tensor]) -> Option<Vec<Tensor>> {
    run(node, operands, kernel(&node.op)?)
}

/// Whether [`evaluate`] knows the op. It may still decline particular operands.
pub fn supports(op: &str) -> bool {
    kernel(op).is_some()
}

/// Like [`evaluate`], and also for ops such as `Rsqrt`, whose last bit differs from one processor
/// to another, and for a `Dequantize` however much it grows. For rewrites that round differently
/// anyway, and for readers that lack these ops.
pub fn approximate(node: &Node, operands: &[Tensor]) -> Option<Vec<Tensor>> {
    let kernel = arithmetic::rounded_kernel(&node.op).or_else(|| kernel(&node.op))?;
    run(node, operands, kernel)
}

fn run(node: &Node, operands: &[Tensor], kernel: Kernel) -> Option<Vec<Tensor>> {
    if operands.iter().any(Tensor::is_opaque) || is_generic(&node.attrs) {
        return None;
    }
    verify::attributes::check(ops::builtin(&node.op)?, &node.attrs).ok()?;
    let op = Operation { attrs: &node.attrs, operands };
    let mut results = kernel.run(&op)?;
    deferred::defer(&op, kernel, &mut results);
    Some(results)
}

/// Whether some attribute is left to a function's caller, and so is not at its default.
pub(crate) fn is_generic(attrs: &Attrs) -> bool {
    attrs.iter().any(|(_, value)| value.as_placeholder().is_some())
}

#[derive(Clone, Copy)]
enum Kernel {
    Single(fn(&Operation) -> Option<Tensor>),
    Multiple(fn(&Operation) -> Option<Vec<Tensor>>),
}

impl Kernel {
    fn run(self, op: &Operation) -> Option<Vec<Tensor>> {
        match self {
            Self::Single(kernel) => Some(vec![kernel(op)?]),
            Self::Multiple(kernel) => kernel(op),
        }
    }
}

fn kernel(op: &str) -> Option<Kernel> {
    movement::kernel(op).or_else(|| arithmetic::kernel(op))
}

/// One node with its operands.
struct Operation<'a> {
    attrs: &'a Attrs,
    operands: &'a [Tensor],
}

impl<'a> Operation<'a> {
    fn operand(&self, index: usize) -> Option<&'a Tensor> {
        self.operands.get(index)
    }

    /// The elements of an operand that holds indices or sizes.
    fn integers(&self, index: usize) -> Option<Vec<i64>> {
        self.operand(index).filter(|tensor| cells::is_readable(tensor))?.integers().ok()
    }

    fn vector(&self, index: usize) -> Option<Vec<i64>> {
        self.integers(index).filter(|_| self.operands[index].dims().len() == 1)
    }

    fn integer(&self, index: usize) -> Option<i64> {
        self.integers(index).filter(|_| self.operands[index].dims().is_empty())?.pop()
    }

    /// The number of elements of a result, unless making it would blow the operands up.
    fn admit(&self, dtype: DType, dims: &[i64]) -> Option<usize> {
        let len = Tensor::count_elements(dims).ok()?;
        let width = |dtype: DType| dtype.width().unwrap_or(size_of::<usize>()) as u64;
        let stored = self.operands.iter().filter(|operand| !operand.is_splat());
        let given: u64 = stored.map(|operand| operand.len() * width(operand.dtype())).sum();
        let modest = len * width(dtype) <= given.max(limits::GROWN_CONSTANT_BYTES);
        // An empty tensor may have other dimensions whose product overflows.
        let spanned = dims.iter().try_fold(1i64, |count, &size| count.checked_mul(size.max(1)));
        (modest && spanned? as u64 <= limits::FOLDED_ELEMENTS).then_some(len as usize)
    }
}
