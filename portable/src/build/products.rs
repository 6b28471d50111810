//! Products of matrices.

use graphfrost_base::{Result, err};

use super::Builder;
use crate::{Op, Size, Value};

impl Builder {
    pub fn matmul(&mut self, x: Value, y: Value) -> Result<Value> {
        let (left, right) = (self.sizes(x), self.sizes(y));
        let ([left @ .., rows, inner], [right @ .., other, columns]) = (&left[..], &right[..])
        else {
            return Err(err!(Invalid, "it needs matrices"));
        };
        let is_empty = self.agreed(*inner, *other)? == Size::Known(0);
        let batch = self.common_sizes(&[left.to_vec(), right.to_vec()])?;
        let sizes = batch.into_iter().chain([*rows, *columns]);
        if is_empty {
            return self.filled(self.dtype(x), 0.0, &Vec::from_iter(sizes));
        }
        Ok(self.add_node(Op::MatMul, &[x, y], self.dtype(x), sizes))
    }
}
