//! Elements as wide numbers.
//!
//! A sum, difference, product or quotient of narrower floats that is computed in `f64` and then
//! rounded is the one that the narrower type would give. Integers wrap as they are stored.

use std::cmp::Ordering;

use Number::{Float, Int};
use graphfrost_ir::{DType, Tensor};

use super::Operation;
use super::cells::Cells;
use crate::{Attempt, Declined, OrDecline, decline_unless};

const NOT_EXACT: &str = "its result would depend on the processor or the kernel";

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    /// Also a `bool`, as 0 or 1.
    Int(i128),
    Float(f64),
}

impl From<bool> for Number {
    fn from(flag: bool) -> Self {
        Int(flag.into())
    }
}

/// Each of these gives `None` where kernels may differ.
impl Number {
    /// Applies one of two functions, by the kind of both numbers.
    pub fn combine(
        self,
        other: Self,
        ints: fn(i128, i128) -> Option<i128>,
        floats: fn(f64, f64) -> Option<f64>,
    ) -> Option<Self> {
        match (self, other) {
            (Int(x), Int(y)) => ints(x, y).map(Int),
            (Float(x), Float(y)) => floats(x, y).map(Float),
            _ => None,
        }
    }

    pub fn sum(self, other: Self) -> Option<Self> {
        self.combine(other, i128::checked_add, |x, y| Some(x + y))
    }

    pub fn product(self, other: Self) -> Option<Self> {
        self.combine(other, |x, y| Some(x.wrapping_mul(y)), |x, y| Some(x * y))
    }

    pub fn maximum(self, other: Self) -> Option<Self> {
        Some(if self.order(other)?.is_ge() { self } else { other })
    }

    pub fn minimum(self, other: Self) -> Option<Self> {
        Some(if self.order(other)?.is_le() { self } else { other })
    }

    /// Which operand wins between NaNs, or zeros of both signs, depends on the processor.
    fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Float(x), Float(y)) if x == y && x.to_bits() != y.to_bits() => None,
            _ => self.partial_cmp(&other),
        }
    }

    pub fn is_zero(self) -> bool {
        self == Int(0) || self == Float(0.0)
    }
}

/// Whether TensorFlow computes with floats of `dtype`, and is sure not to flush `value` to zero.
fn is_safe_float(value: f64, dtype: DType) -> bool {
    let least_normal = match dtype {
        DType::HALF | DType::BFLOAT16 | DType::FLOAT => f32::MIN_POSITIVE.into(),
        DType::DOUBLE => f64::MIN_POSITIVE,
        _ => return false,
    };
    value == 0.0 || value.is_nan() || value.abs() >= least_normal
}

fn is_whole(dtype: DType) -> bool {
    (dtype.is_integer() || dtype == DType::BOOL) && dtype.bits() >= Some(8)
}

/// The elements of a tensor of ordinary integers, floats or `bool`.
pub struct Numbers<'a> {
    cells: Cells<'a>,
    dtype: DType,
    is_whole: bool,
}

impl<'a> Numbers<'a> {
    pub fn of(tensor: &'a Tensor) -> Attempt<Self> {
        let (dtype, is_whole) = (tensor.dtype(), is_whole(tensor.dtype()));
        decline_unless(is_whole || dtype.is_float(), "only integers and real floats are computed")?;
        let cells = Cells::of(tensor)?;
        let is_safe = |index| is_safe_float(dtype.widen(cells.get(index)), dtype);
        decline_unless(is_whole || (0..tensor.len() as usize).all(is_safe), NOT_EXACT)?;
        Ok(Self { cells, dtype, is_whole })
    }

    pub fn get(&self, index: usize) -> Number {
        let raw = self.cells.get(index);
        if self.is_whole { Int(self.dtype.integer(raw)) } else { Float(self.dtype.widen(raw)) }
    }
}

impl Operation<'_> {
    /// A tensor whose element at each position is `number(position)`, rounded or wrapped.
    pub(crate) fn compute(
        &self,
        dtype: DType,
        dims: &[i64],
        number: impl Fn(usize) -> Option<Number>,
    ) -> Attempt<Tensor> {
        let len = self.admit(dtype, dims)?;
        let mut raw =
            Vec::with_capacity(len * dtype.width().or_decline("its result is no number")?);
        for position in 0..len {
            match number(position) {
                Some(Int(value)) if is_whole(dtype) => dtype.put_bits(value as u64, &mut raw),
                Some(Float(value)) if !value.is_nan() && is_safe_float(value, dtype) => {
                    // TensorFlow reaches the 16-bit types by way of float32.
                    let value = if dtype == DType::DOUBLE { value } else { (value as f32).into() };
                    raw.extend(dtype.narrow(value).or_decline(NOT_EXACT)?);
                }
                _ => return Err(Declined::because(NOT_EXACT)),
            }
        }
        Ok(Tensor::from_bytes(dtype, dims, raw)?)
    }
}
