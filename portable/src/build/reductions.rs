//! Ops that combine the elements along an axis.

use graphfrost_base::Result;
use graphfrost_ir::DType;

use super::{Builder, channels_last, require};
use crate::Size::Known;
use crate::{Combine, Op, Size, Value};

impl Builder {
    /// `axes` are distinct, and there may be none.
    pub fn reduce(
        &mut self,
        combine: Combine,
        x: Value,
        axes: &[usize],
        keeps_axes: bool,
    ) -> Result<Value> {
        if let (Combine::Product, Some(carried), [0]) = (combine, self.carried_sizes(x)?, axes) {
            let product = self.product(&carried);
            return self.size_tensor(self.dtype(x), !keeps_axes, &[product]);
        }
        let op = |axes, keeps_axes| Op::Reduce { combine, axes, keeps_axes };
        let reduced = self.reduced(x, axes, keeps_axes, op)?;
        // A backend that computes in a wider dtype starts from the bounds of that.
        let dtype = self.dtype(x);
        let is_narrow = dtype.is_integer() && !matches!(dtype, DType::INT32 | DType::INT64);
        match combine {
            Combine::Max if is_narrow => self.unless_empty(x, axes, reduced, f64::MIN),
            Combine::Min if is_narrow => self.unless_empty(x, axes, reduced, f64::MAX),
            _ => Ok(reduced),
        }
    }

    /// `reduced`, or `number` if `x` has no elements along `axes`.
    fn unless_empty(
        &mut self,
        x: Value,
        axes: &[usize],
        reduced: Value,
        number: f64,
    ) -> Result<Value> {
        let sizes = self.sizes(x);
        match self.product(&Vec::from_iter(axes.iter().map(|&axis| sizes[axis]))) {
            Known(1..) => Ok(reduced),
            count => {
                let is_empty = self.equal(count, 0.0)?;
                self.select(is_empty, number, reduced)
            }
        }
    }

    /// The mean of integers is rounded towards zero.
    pub fn mean(&mut self, x: Value, axes: &[usize], keeps_axes: bool) -> Result<Value> {
        if self.dtype(x).is_float() {
            let op = |axes, keeps_axes| Op::Mean { axes, keeps_axes };
            let mean = self.reduced(x, axes, keeps_axes, op)?;
            return self.unless_empty(x, axes, mean, f64::NAN);
        }
        let (sizes, wide) = (self.sizes(x), self.cast(x, DType::INT64)?);
        let count = self.product(&Vec::from_iter(axes.iter().map(|&axis| sizes[axis])));
        let (sum, count) =
            (self.reduce(Combine::Sum, wide, axes, keeps_axes)?, self.larger(count, 1));
        let mean = self.div(sum, count)?;
        self.cast(mean, self.dtype(x))
    }

    fn reduced(
        &mut self,
        x: Value,
        axes: &[usize],
        keeps_axes: bool,
        op: impl Fn(Vec<usize>, bool) -> Op,
    ) -> Result<Value> {
        if axes.is_empty() {
            return Ok(x);
        }
        let sizes = reduced_sizes(&self.sizes(x), axes, keeps_axes);
        let Some(image) = self.image_behind(x) else {
            return Ok(self.add(op(axes.to_vec(), keeps_axes), &[x], self.dtype(x), sizes));
        };
        let mut axes = Vec::from_iter(axes.iter().map(|&axis| channels_last(self.rank(x))[axis]));
        axes.sort_unstable();
        let kept = reduced_sizes(&self.sizes(image), &axes, true);
        let reduced = self.add(op(axes, true), &[image], self.dtype(x), kept);
        let reduced = self.to_channels_last(reduced)?;
        self.reshape(reduced, &sizes)
    }

    pub fn arg_extreme(&mut self, x: Value, axis: usize, is_greatest: bool) -> Value {
        let sizes = reduced_sizes(&self.sizes(x), &[axis], false);
        self.add(Op::ArgExtreme { axis, is_greatest }, &[x], DType::INT64, sizes)
    }

    pub fn cumulative_sum(
        &mut self,
        x: Value,
        axis: usize,
        is_exclusive: bool,
        is_reversed: bool,
    ) -> Value {
        let op = Op::CumulativeSum { axis, is_exclusive, is_reversed };
        self.add(op, &[x], self.dtype(x), self.sizes(x))
    }

    pub fn top_k(&mut self, x: Value, k: Size) -> Result<Vec<Value>> {
        let mut sizes = Vec::from_iter(self.sizes(x).into_iter().map(Some));
        require(sizes.pop().is_some(), "it needs at least a vector")?;
        sizes.push(Some(k));
        let operands = [x, self.size_vector(&[k])?];
        let results = vec![(self.dtype(x), sizes.clone()), (DType::INT64, sizes)];
        Ok(self.add_with_results(Op::TopK, &operands, results))
    }

    pub fn softmax(&mut self, x: Value, is_log: bool) -> Result<Value> {
        require(self.rank(x) > 0, "it needs at least a vector")?;
        Ok(self.add(Op::Softmax { is_log }, &[x], self.dtype(x), self.sizes(x)))
    }
}

fn reduced_sizes(sizes: &[Size], axes: &[usize], keeps_axes: bool) -> Vec<Size> {
    let left = |(axis, &size)| match (axes.contains(&axis), keeps_axes) {
        (false, _) => Some(size),
        (true, true) => Some(Known(1)),
        (true, false) => None,
    };
    sizes.iter().enumerate().filter_map(left).collect()
}
