//! Products of matrices.

use graphfrost_base::{Result, err};

use super::Builder;

use crate::{Op, Value};

impl Builder {
    pub fn matmul(&mut self, x: Value, y: Value) -> Result<Value> {
        let (left, right) = (self.sizes(x), self.sizes(y));
        let ([left @ .., rows, inner], [right @ .., other, columns]) = (&left[..], &right[..])
        else {
            return Err(err!(Invalid, "it needs matrices"));
        };
        self.agreed(*inner, *other)?;
        let batch = self.common_sizes(&[left.to_vec(), right.to_vec()])?;
        let sizes = batch.into_iter().chain([*rows, *columns]);
        Ok(self.add(Op::MatMul, &[x, y], self.dtype(x), sizes))
    }
}
