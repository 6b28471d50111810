//! Ops that combine the elements along an axis.

use graphfrost_base::Result;
use graphfrost_ir::DType;

use super::{Builder, require};
use crate::Size::Known;
use crate::{Binary, Combine, Op, Real, Size, Span, Value};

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
        // A back end that widens the dtype would give the wider one's bound for no elements.
        let dtype = self.dtype(x);
        let is_narrow = dtype.is_integer() && !matches!(dtype, DType::INT32 | DType::INT64);
        match combine {
            Combine::Max if is_narrow => self.unless_empty(x, axes, reduced, f64::MIN),
            Combine::Min if is_narrow => self.unless_empty(x, axes, reduced, f64::MAX),
            _ => Ok(reduced),
        }
    }

    /// How many elements of `x` go into each of a reduction along `axes`.
    pub(crate) fn count_along(&mut self, x: Value, axes: &[usize]) -> Size {
        let sizes = self.sizes(x);
        self.product(&Vec::from_iter(axes.iter().map(|&axis| sizes[axis])))
    }

    /// `reduced`, or `number` if `x` has no elements along `axes`.
    fn unless_empty(
        &mut self,
        x: Value,
        axes: &[usize],
        reduced: Value,
        number: f64,
    ) -> Result<Value> {
        match self.count_along(x, axes) {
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
        let (count, wide) = (self.count_along(x, axes), self.cast(x, DType::INT64)?);
        let (sum, count) =
            (self.reduce(Combine::Sum, wide, axes, keeps_axes)?, self.larger(count, 1));
        let mean = self.div(sum, count)?;
        self.cast(mean, self.dtype(x))
    }

    pub(crate) fn reduced(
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
            return Ok(self.add_node(op(axes.to_vec(), keeps_axes), &[x], self.dtype(x), sizes));
        };
        let mut axes = Vec::from_iter(axes.iter().map(|&axis| self.outward(self.rank(x))[axis]));
        axes.sort_unstable();
        let kept = reduced_sizes(&self.sizes(image), &axes, true);
        let reduced = self.add_node(op(axes, true), &[image], self.dtype(x), kept);
        let reduced = self.turn_outward(reduced)?;
        self.reshape(reduced, &sizes)
    }

    pub fn arg_extreme(&mut self, x: Value, axis: usize, is_greatest: bool) -> Value {
        let sizes = reduced_sizes(&self.sizes(x), &[axis], false);
        self.add_node(Op::ArgExtreme { axis, is_greatest }, &[x], DType::INT64, sizes)
    }

    pub fn cumulative_sum(
        &mut self,
        x: Value,
        axis: usize,
        is_exclusive: bool,
        is_reversed: bool,
    ) -> Value {
        let op = Op::CumulativeSum { axis, is_exclusive, is_reversed };
        self.add_node(op, &[x], self.dtype(x), self.sizes(x))
    }

    /// The running sums or products, which may leave out each element itself, or run backwards.
    pub fn running_from(
        &mut self,
        op: Binary,
        x: Value,
        axis: usize,
        [is_exclusive, is_reversed]: [bool; 2],
    ) -> Result<Value> {
        let reversed = if is_reversed { vec![axis] } else { Vec::new() };
        let x = self.reverse(x, &reversed)?;
        let x = self.shifted(x, axis, Known(is_exclusive.into()), op)?;
        self.running(op, x, axis).and_then(|results| self.reverse(results, &reversed))
    }

    /// The running sums or products along an axis. Each round takes in those that end twice as far back
    /// as in the round before.
    pub(crate) fn running(&mut self, op: Binary, x: Value, axis: usize) -> Result<Value> {
        let round = |b: &mut Self, x: Value, distance: Size| {
            let earlier = b.shifted(x, axis, distance, op)?;
            b.binary(op, x, earlier)
        };
        let len = self.sizes(x)[axis];
        if let Known(len) = len {
            let mut distances = (0..63).map(|it| 1 << it).take_while(|&distance| distance < len);
            return distances.try_fold(x, |x, distance| round(self, x, Known(distance)));
        }
        let (starts, one) = (self.less(Known(1), len)?, self.size_value(Known(1)));
        let last = self.repeat_while(starts, &[one, x], |b, carried| {
            let doubled = b.mul(carried[0], 2.0)?;
            Ok(vec![
                b.less(doubled, len)?,
                doubled,
                round(b, carried[1], Size::Dynamic(carried[0]))?,
            ])
        })?;
        Ok(last[1])
    }

    /// `x` moved towards the end of an axis, with what `op` starts from in the places that it leaves.
    fn shifted(&mut self, x: Value, axis: usize, distance: Size, op: Binary) -> Result<Value> {
        let number = if op == Binary::Mul { 1.0 } else { 0.0 };
        let (len, longer) =
            (self.sizes(x)[axis], self.pad_axis(x, axis, [distance, Known(0)], number)?);
        self.slice(longer, &[Span::new(axis, 0, len)])
    }

    pub(crate) fn layer_norm(&mut self, x: Value, epsilon: Real) -> Value {
        self.add_node(Op::LayerNorm { epsilon }, &[x], self.dtype(x), self.sizes(x))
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
        Ok(self.add_node(Op::Softmax { is_log }, &[x], self.dtype(x), self.sizes(x)))
    }
}

fn reduced_sizes(sizes: &[Size], axes: &[usize], keeps_axes: bool) -> Vec<Size> {
    let left = |(axis, &size)| {
        if !axes.contains(&axis) {
            Some(size)
        } else if keeps_axes {
            Some(Known(1))
        } else {
            None
        }
    };
    sizes.iter().enumerate().filter_map(left).collect()
}
