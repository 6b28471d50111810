//! Removes dropout that keeps everything, as it does once `--set` has fixed its rate.
//!
//! Dropout scales its input, draws from [0, 1), and selects or multiplies by a mask of the draws.
//! It goes if the mask is true for every draw and does not broadcast the input to a larger shape.

use graphfrost_base::Result;
use graphfrost_ir::{Module, NodeId, ValueId};
use graphfrost_ops::{OrDecline, Trait, having, row};

use crate::rewriter::{Rewriter, rewrite_nodes};
use crate::{Bodies, Changed, Context, Pass};

pub const PASS: Pass = Pass {
    name: "fold-dropout",
    tensorflow_name: None,
    summary: "Remove dropout that keeps everything",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    if !module.has_op(having(Trait::DrawsUniformly)) {
        return Ok(Changed::No);
    }
    rewrite_nodes(module, context, |rewriter, node| {
        let input = Matcher { rewriter }.dropout_input(node).or_no_match()?;
        rewriter.recast(node, "Identity", &[input]);
        Ok(())
    })
}

/// Matches only ops and constants that wait for nothing, so that dropping them loses no order.
struct Matcher<'a, 'f> {
    rewriter: &'a Rewriter<'f>,
}

impl<'a> Matcher<'a, '_> {
    /// The input of the dropout that ends in `node`.
    fn dropout_input(&self, node: NodeId) -> Option<ValueId> {
        let func = &*self.rewriter.func;
        match (func.op(node), func.operands(node)) {
            ("Select" | "SelectV2", &[mask, scaled, zero]) => {
                let input = self.kept_input(scaled, mask)?;
                let fits = self.scalar(zero).is_some()
                    || matches!(self.op(zero), ("ZerosLike", &[like]) if self.unscaled(like) == input);
                fits.then_some(input)
            }
            ("Mul", &[left, right]) => {
                self.kept_input(left, right).or_else(|| self.kept_input(right, left))
            }
            _ => None,
        }
    }

    fn kept_input(&self, scaled: ValueId, mask: ValueId) -> Option<ValueId> {
        let (sizes, input) = (self.full_mask(mask)?, self.unscaled(scaled));
        self.fits_within(sizes, input).then_some(input)
    }

    /// The shape of a mask that is true, or 1, for every draw.
    fn full_mask(&self, mask: ValueId) -> Option<ValueId> {
        let uncast = if let ("Cast", &[flags]) = self.op(mask) { flags } else { mask };
        match self.op(uncast) {
            ("GreaterEqual", &[draw, rate]) if self.scalar(rate)? <= 0.0 => self.uniform(draw),
            ("Less", &[draw, keep]) if self.scalar(keep)? >= 1.0 => self.uniform(draw),
            // A draw has so few bits that adding 1 is exact, and never gives 2.
            ("Floor", &[sum]) => self.uniform(self.other_operand(sum, &["Add", "AddV2"], 1.0)?),
            _ => None,
        }
    }

    /// The shape of a draw from [0, 1), which Python spells as `draw * (1 - 0) + 0`.
    fn uniform(&self, value: ValueId) -> Option<ValueId> {
        let unshifted = self.other_operand(value, &["Add", "AddV2"], 0.0).unwrap_or(value);
        match self.op(self.unscaled(unshifted)) {
            (op, &[sizes, ref seeds @ ..])
                if row(op).is(Trait::DrawsUniformly)
                    && !seeds.iter().any(|&seed| self.rewriter.is_anchored(seed)) =>
            {
                Some(sizes)
            }
            _ => None,
        }
    }

    /// `value` without a product with 1 or a quotient by it.
    fn unscaled(&self, value: ValueId) -> ValueId {
        match self.op(value) {
            ("Div" | "RealDiv", &[input, by]) if self.scalar(by) == Some(1.0) => input,
            _ => self.other_operand(value, &["Mul"], 1.0).unwrap_or(value),
        }
    }

    /// Whether a tensor of the shape `sizes` broadcasts to that of `input`, on every run.
    fn fits_within(&self, sizes: ValueId, input: ValueId) -> bool {
        if self.is_shape_of(sizes, input) {
            return true;
        }
        let (Some(dims), Some(known)) =
            (self.rewriter.facts[input].shape.dims(), self.rewriter.facts[sizes].elements())
        else {
            return false;
        };
        let Some(missing) = dims.len().checked_sub(known.len()) else { return false };
        let parts = if let ("Pack", parts) = self.op(sizes) { parts } else { &[] };
        known.iter().enumerate().all(|(index, &size)| {
            let (axis, source) = (missing + index, *parts.get(index).unwrap_or(&sizes));
            let fits = size.is_some_and(|size| size == 1 || size >= 0 && size == dims[axis]);
            fits && self.follows_only(source, input) || self.is_size_of(source, input, axis)
        })
    }

    /// Whether a value waits for no effect and no branch, but for those that `input` waits for. A
    /// shape that was folded from the input's is a constant that waits for the input.
    fn follows_only(&self, value: ValueId, input: ValueId) -> bool {
        let (func, maker) = (&*self.rewriter.func, self.rewriter.func.producer(value));
        !self.rewriter.is_anchored(value)
            || func.op(maker) == "Const"
                && func.controls(maker).all(|it| it == func.producer(input))
    }

    fn is_shape_of(&self, sizes: ValueId, input: ValueId) -> bool {
        matches!(self.op(sizes), ("Shape", &[measured]) if self.unscaled(measured) == input)
    }

    /// Whether `size` is `shape(input)[axis]`.
    fn is_size_of(&self, size: ValueId, input: ValueId, axis: usize) -> bool {
        let ("StridedSlice", &[sizes, begin, ..]) = self.op(size) else { return false };
        self.is_shape_of(sizes, input)
            && self.rewriter.facts[size].shape.rank() == Some(0)
            && self.rewriter.integers(begin).is_ok_and(|begin| begin == [axis as i64])
    }

    /// The operand of one of the commutative `ops` whose other operand is `constant`.
    fn other_operand(&self, value: ValueId, ops: &[&str], constant: f64) -> Option<ValueId> {
        match self.op(value) {
            (op, _) if !ops.contains(&op) => None,
            (_, &[left, right]) if self.scalar(right) == Some(constant) => Some(left),
            (_, &[left, right]) if self.scalar(left) == Some(constant) => Some(right),
            _ => None,
        }
    }

    fn scalar(&self, value: ValueId) -> Option<f64> {
        let tensor = self.rewriter.facts[value].constant()?;
        if !tensor.dims().is_empty()
            || !tensor.dtype().is_float()
            || self.rewriter.is_anchored(value)
        {
            return None;
        }
        Some(tensor.dtype().widen(&tensor.bytes().ok()?))
    }

    /// The op that makes `value`, and its operands; none if it has control inputs.
    fn op(&self, value: ValueId) -> (&'a str, &'a [ValueId]) {
        let func = &*self.rewriter.func;
        let node = func.producer(value);
        if func.controls(node).len() > 0 { ("", &[]) } else { (func.op(node), func.operands(node)) }
    }
}
