//! Elements as wide numbers.
//!
//! A sum, difference, product or quotient of narrower floats that is computed in `f64` and then
//! rounded is the one that the narrower type would give. Integers wrap as they are stored.

use graphfrost_ir::{DType, Tensor};

use super::Operation;
use super::cells::Cells;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    /// Also a `bool`, as 0 or 1.
    Int(i128),
    Float(f64),
}

impl From<bool> for Number {
    fn from(flag: bool) -> Self {
        Self::Int(flag.into())
    }
}

/// The least magnitude that TensorFlow is sure not to flush to zero, if `dtype` is a float that it
/// computes with.
fn least_normal(dtype: DType) -> Option<f64> {
    match dtype {
        DType::HALF | DType::BFLOAT16 | DType::FLOAT => Some(f32::MIN_POSITIVE.into()),
        DType::DOUBLE => Some(f64::MIN_POSITIVE),
        _ => None,
    }
}

fn unless_subnormal(value: f64, dtype: DType) -> Option<f64> {
    let is_subnormal = value != 0.0 && value.abs() < least_normal(dtype)?;
    least_normal(dtype).filter(|_| !is_subnormal).map(|_| value)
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
    pub fn of(tensor: &'a Tensor) -> Option<Self> {
        let (dtype, is_whole) = (tensor.dtype(), is_whole(tensor.dtype()));
        if !is_whole && !dtype.is_float() {
            return None;
        }
        let cells = Cells::of(tensor)?;
        for index in (0..tensor.len() as usize).filter(|_| !is_whole) {
            unless_subnormal(dtype.widen(cells.get(index)), dtype)?;
        }
        Some(Self { cells, dtype, is_whole })
    }

    pub fn get(&self, index: usize) -> Number {
        let raw = self.cells.get(index);
        if self.is_whole {
            Number::Int(self.dtype.integer(raw))
        } else {
            Number::Float(self.dtype.widen(raw))
        }
    }
}

impl Operation<'_> {
    /// A tensor whose element at each position is `number(position)`, rounded or wrapped.
    pub(super) fn compute(
        &self,
        dtype: DType,
        dims: &[i64],
        number: impl Fn(usize) -> Option<Number>,
    ) -> Option<Tensor> {
        let len = self.admit(dtype, dims)?;
        let mut raw = Vec::with_capacity(len * dtype.width()?);
        for position in 0..len {
            match number(position)? {
                Number::Int(value) if is_whole(dtype) => dtype.put_bits(value as u64, &mut raw),
                Number::Float(value) if !value.is_nan() => {
                    let value = unless_subnormal(value, dtype)?;
                    // TensorFlow reaches the 16-bit types by way of float32.
                    let value = if dtype == DType::DOUBLE { value } else { (value as f32).into() };
                    raw.extend(dtype.narrow(value)?);
                }
                _ => return None,
            }
        }
        Tensor::from_bytes(dtype, dims, raw).ok()
    }
}
