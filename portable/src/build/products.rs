//! Products of tensors, and windows over images whose channels are first.

use graphfrost_base::{HashMap, Result, err};

use super::arithmetic::broadcast;
use super::{Builder, require};
use crate::Size::Known;
use crate::{Op, Padding, Sampling, Size, Span, Value, Window};

impl Builder {
    pub fn matmul(&mut self, x: Value, y: Value) -> Result<Value> {
        let (left, right) = (self.sizes(x), self.sizes(y));
        let ([left @ .., rows, inner], [right @ .., other, columns]) = (&left[..], &right[..])
        else {
            return Err(err!(Invalid, "it needs matrices"));
        };
        self.agreed(*inner, *other)?;
        let batch = broadcast([left, right].into_iter())?;
        let sizes = batch.into_iter().chain([Some(*rows), Some(*columns)]);
        Ok(self.add(Op::MatMul, &[x, y], self.dtype(x), sizes))
    }

    /// Each term has a lower-case letter for each of its axes, and a letter stands for one size.
    pub fn einsum(&mut self, terms: &[(Value, String)], output: &str) -> Result<Value> {
        let mut lens = HashMap::<char, Size>::default();
        for (term, letters) in terms {
            for (letter, size) in letters.chars().zip(self.sizes(*term)) {
                let agreed = self.agreed(size, *lens.get(&letter).unwrap_or(&size))?;
                lens.insert(letter, agreed);
            }
        }
        let sizes: Option<Vec<_>> = output.chars().map(|it| lens.get(&it).copied()).collect();
        let sizes =
            sizes.ok_or_else(|| err!(Invalid, "its result has an axis that no term has"))?;
        let (operands, letters): (Vec<_>, Vec<_>) = terms.iter().cloned().unzip();
        let equation = format!("{}->{output}", letters.join(","));
        Ok(self.add(Op::Einsum { equation }, &operands, self.dtype(operands[0]), sizes))
    }

    pub fn conv(&mut self, x: Value, filter: Value, window: Window, groups: i64) -> Result<Value> {
        let sizes = self.slid(x, self.sizes(filter)[0], &window)?;
        Ok(self.add(Op::Conv { window, groups }, &[x, filter], self.dtype(x), sizes))
    }

    /// The result is as large as the windows reach. `window` has no padding.
    pub fn conv_transpose(&mut self, x: Value, filter: Value, window: Window) -> Result<Value> {
        let (mut sizes, taps) = (self.sizes(x), self.sizes(filter));
        self.agreed(sizes[1], taps[0])?;
        sizes[1] = taps[1];
        for (axis, size) in sizes[2..].iter_mut().enumerate() {
            let spread = self.times(*size, window.strides[axis]);
            *size = self.plus(spread, window.reach(axis) - window.strides[axis]);
        }
        Ok(self.add(Op::ConvTranspose { window }, &[x, filter], self.dtype(x), sizes))
    }

    pub fn max_pool(&mut self, x: Value, window: Window) -> Result<Value> {
        self.pool(x, window, |window| Op::MaxPool { window })
    }

    pub fn average_pool(&mut self, x: Value, window: Window) -> Result<Value> {
        self.pool(x, window, |window| Op::AveragePool { window })
    }

    /// On an image that is smaller than the window, a runtime may round the number of steps up to
    /// one. Where that can happen, the result is cut to its size.
    fn pool(&mut self, x: Value, window: Window, op: fn(Window) -> Op) -> Result<Value> {
        let sizes = self.slid(x, self.sizes(x)[1], &window)?;
        let may_overshoot = |axis: usize| {
            axis >= 2
                && sizes[axis].known().is_none()
                && window.strides[axis - 2] > 1
                && window.padding != Padding::Same
        };
        let (mut pooled_sizes, mut spans) = (Vec::new(), Vec::new());
        for (axis, &size) in sizes.iter().enumerate() {
            if may_overshoot(axis) {
                pooled_sizes.push(None);
                spans.push(Span::new(axis, 0, size));
            } else {
                pooled_sizes.push(Some(size));
            }
        }
        let pooled = self.add(op(window), &[x], self.dtype(x), pooled_sizes);
        self.slice(pooled, &spans)
    }

    /// The sizes of a result with a pixel for each place of a window.
    fn slid(&mut self, x: Value, channels: Size, window: &Window) -> Result<Vec<Size>> {
        let mut sizes = self.sizes(x);
        sizes[1] = channels;
        for (axis, size) in sizes[2..].iter_mut().enumerate() {
            let stride = window.strides[axis];
            let room = match &window.padding {
                Padding::Same => stride - 1,
                Padding::Fixed(margins) => {
                    margins[axis][0] + margins[axis][1] - window.reach(axis) + stride
                }
            };
            let span = self.plus(*size, room);
            let is_too_small = matches!(span, Known(span) if span < stride);
            require(!is_too_small, "its window is larger than the image")?;
            *size = self.over(span, stride);
        }
        Ok(sizes)
    }

    pub fn fourier(&mut self, z: Value, axis: usize, is_inverse: bool) -> Result<Value> {
        let batch = self.expand(z, 0)?;
        let op = Op::Fourier { axis: axis + 1, is_inverse };
        let transformed = self.add(op, &[batch], self.dtype(z), self.sizes(batch));
        self.reshape(transformed, &self.sizes(z))
    }

    pub fn resize_linear(&mut self, x: Value, to: [Size; 2], sampling: Sampling) -> Result<Value> {
        require(self.rank(x) == 4, "it needs a batch of two-dimensional images")?;
        let sizes = [&self.sizes(x)[..2], &to].concat();
        let operands = [x, self.size_vector(&sizes)?];
        Ok(self.add(Op::ResizeLinear(sampling), &operands, self.dtype(x), sizes))
    }
}
