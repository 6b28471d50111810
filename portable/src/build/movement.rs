//! Ops that only move elements about.

use graphfrost_base::Result;
use graphfrost_ir::DType;

use super::sizes::MOST_SIZES;
use super::{Builder, ConstantKey, require};
use crate::Size::Known;
use crate::{Graph, Node, Op, Size, Value};

/// `len` elements of an axis, from `start` on, `step` apart. All of them lie within the axis.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub axis: usize,
    pub start: Size,
    pub len: Size,
    pub step: i64,
}

impl Span {
    pub fn new(axis: usize, start: impl Into<Size>, len: impl Into<Size>) -> Self {
        Self { axis, start: start.into(), len: len.into(), step: 1 }
    }
}

fn require_sizes(sizes: &[Size]) -> Result<()> {
    require(!sizes.iter().any(|size| matches!(size, Known(..0))), "a size is negative")
}

impl Builder {
    pub fn reshape(&mut self, x: Value, sizes: &[Size]) -> Result<Value> {
        let old = self.sizes(x);
        if old == sizes {
            return Ok(x);
        }
        require_sizes(sizes)?;
        let counts = [self.product(&old), self.product(sizes)];
        self.agreed(counts[0], counts[1])?;
        let dims = Size::all_known(sizes);
        if let (Some(tensor), Some(dims)) = (self.tensor(x), &dims) {
            return self.view(ConstantKey::Reshaped(x, dims.clone()), tensor.reshaped(dims)?);
        }
        if let (Some(carried), Some([] | [_])) = (self.carried_sizes(x)?, dims.as_deref()) {
            return self.size_tensor(self.dtype(x), sizes.is_empty(), &carried);
        }
        if let Some(reshaped) = self.reshape_behind(x, sizes)? {
            return Ok(reshaped);
        }
        if self.number_in(x).is_some() && self.producer(x).op == Op::Broadcast {
            let source = self.producer(x).operands[0];
            if self.rank(source) == 0 {
                return self.broadcast(source, sizes);
            }
        }
        if self.producer(x).op == Op::Reshape || self.is_idle_transpose(x) {
            return self.reshape(self.producer(x).operands[0], sizes);
        }
        let shape = self.size_vector(sizes)?;
        Ok(self.add_node(Op::Reshape, &[x, shape], self.dtype(x), sizes.to_vec()))
    }

    pub fn flatten(&mut self, x: Value) -> Result<Value> {
        let count = self.product(&self.sizes(x));
        self.reshape(x, &[count])
    }

    /// Inserts an axis of length 1.
    pub fn insert_axis(&mut self, x: Value, axis: usize) -> Result<Value> {
        let mut sizes = self.sizes(x);
        sizes.insert(axis, Known(1));
        self.reshape(x, &sizes)
    }

    /// Adds axes of length 1 at the end, up to `rank`.
    pub fn append_axes(&mut self, x: Value, rank: usize) -> Result<Value> {
        let mut sizes = self.sizes(x);
        sizes.resize(rank.max(sizes.len()), Known(1));
        self.reshape(x, &sizes)
    }

    pub fn broadcast(&mut self, x: Value, sizes: &[Size]) -> Result<Value> {
        let old = self.sizes(x);
        if old == sizes {
            return Ok(x);
        }
        require_sizes(sizes)?;
        require(old.len() <= sizes.len(), "it would lose axes")?;
        for (&from, &to) in old.iter().rev().zip(sizes.iter().rev()) {
            if from != Known(1) {
                self.agreed(from, to)?;
            }
        }
        let shape = self.size_vector(sizes)?;
        Ok(self.add_node(Op::Broadcast, &[x, shape], self.dtype(x), sizes.to_vec()))
    }

    pub fn filled(&mut self, dtype: DType, number: f64, sizes: &[Size]) -> Result<Value> {
        let number = self.number(dtype, number)?;
        self.broadcast(number, sizes)
    }

    pub fn reverse(&mut self, x: Value, axes: &[usize]) -> Result<Value> {
        if axes.is_empty() {
            return Ok(x);
        }
        if let Some(mut carried) = self.carried_sizes(x)? {
            carried.reverse();
            return self.size_tensor(self.dtype(x), false, &carried);
        }
        if let Some(image) = self.image_behind(x) {
            let outward = self.outward(self.rank(x));
            let reversed =
                self.reverse(image, &Vec::from_iter(axes.iter().map(|&it| outward[it])))?;
            return self.turn_outward(reversed);
        }
        Ok(self.add_node(Op::Reverse { axes: axes.to_vec() }, &[x], self.dtype(x), self.sizes(x)))
    }

    pub fn concat(&mut self, parts: &[Value], axis: usize) -> Result<Value> {
        let (dtype, sizes) = (self.dtype(parts[0]), self.sizes(parts[0]));
        let fits = |&part: &Value| self.dtype(part) == dtype && self.rank(part) == sizes.len();
        require(parts.iter().all(fits), "its operands differ in rank or dtype")?;
        if let &[only] = parts {
            return Ok(only);
        }
        let carried = parts.iter().map(|&part| self.carried_sizes(part));
        if let Some(carried) = carried.collect::<Result<Option<Vec<_>>>>()?
            && carried.iter().map(Vec::len).sum::<usize>() <= MOST_SIZES
        {
            return self.size_tensor(dtype, false, &carried.concat());
        }
        if let Some(images) = self.turned_inward(parts, sizes.len())? {
            let axis = self.outward(sizes.len())[axis];
            let joined = self.join(&images, axis, self.sizes(images[0]))?;
            return self.turn_outward(joined);
        }
        self.join(parts, axis, sizes)
    }

    /// `sizes` are those of the first part.
    fn join(&mut self, parts: &[Value], axis: usize, mut sizes: Vec<Size>) -> Result<Value> {
        for &part in &parts[1..] {
            for (index, size) in self.sizes(part).into_iter().enumerate() {
                let so_far = sizes[index];
                sizes[index] = if index == axis {
                    self.plus(so_far, size)
                } else {
                    self.agreed(so_far, size)?
                };
            }
        }
        Ok(self.add_node(Op::Concat { axis }, parts, self.dtype(parts[0]), sizes))
    }

    /// The spans are of different axes.
    pub fn slice(&mut self, x: Value, spans: &[Span]) -> Result<Value> {
        let mut sizes = self.sizes(x);
        let is_whole =
            |span: &Span| span.start == Known(0) && span.step == 1 && span.len == sizes[span.axis];
        let mut spans = Vec::from_iter(spans.iter().copied().filter(|span| !is_whole(span)));
        if spans.is_empty() {
            return Ok(x);
        }
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for &Span { axis, start, len, step } in &spans {
            require_sizes(&[start, len])?;
            if let (Known(start), Known(len @ 1..), Known(size)) = (start, len, sizes[axis]) {
                let last = start.saturating_add((len - 1).saturating_mul(step));
                require(last < size, "it reaches past the end of an axis")?;
            }
            let reach = self.times(len, step);
            starts.push(start);
            ends.push(self.plus(start, reach));
        }
        if let (Some(carried), &[Span { start: Known(start), len: Known(len), step, .. }]) =
            (self.carried_sizes(x)?, &spans[..])
        {
            let taken = carried.into_iter().skip(start as usize).step_by(step as usize);
            let taken = Vec::from_iter(taken.take(len as usize));
            return self.size_tensor(self.dtype(x), false, &taken);
        }
        if let Some(image) = self.image_behind(x) {
            for span in &mut spans {
                span.axis = self.outward(sizes.len())[span.axis];
            }
            let part = self.slice(image, &spans)?;
            return self.turn_outward(part);
        }
        for span in &spans {
            sizes[span.axis] = span.len;
        }
        let (axes, steps) = spans.iter().map(|span| (span.axis, span.step)).unzip();
        let operands = [x, self.size_vector(&starts)?, self.size_vector(&ends)?];
        Ok(self.add_node(Op::Slice { axes, steps }, &operands, self.dtype(x), sizes))
    }

    /// `margins` has the sizes before and after each axis, and `fill` is a scalar.
    pub fn pad(&mut self, x: Value, margins: &[[Size; 2]], fill: Value) -> Result<Value> {
        let mut sizes = self.sizes(x);
        require(margins.len() == sizes.len(), "it needs two margins for each axis")?;
        require_sizes(margins.as_flattened())?;
        if margins.iter().all(|&pair| pair == [Known(0); 2]) {
            return Ok(x);
        }
        if let Some(image) = self.image_behind(x) {
            let margins = self.inward(sizes.len()).into_iter().map(|axis| margins[axis]);
            let padded = self.pad(image, &Vec::from_iter(margins), fill)?;
            return self.turn_outward(padded);
        }
        for (size, &[before, after]) in sizes.iter_mut().zip(margins) {
            let added = self.plus(before, after);
            *size = self.plus(*size, added);
        }
        let listed = [0, 1].into_iter().flat_map(|side| margins.iter().map(move |pair| pair[side]));
        let listed = self.size_vector(&Vec::from_iter(listed))?;
        Ok(self.add_node(Op::Pad, &[x, listed, fill], self.dtype(x), sizes))
    }

    /// The margins that the second operand of an [`Op::Pad`] lists.
    pub(crate) fn margins_in(&mut self, listed: Value) -> Result<Vec<[Size; 2]>> {
        let listed = self.elements(listed)?;
        let (before, after) = listed.split_at(listed.len() / 2);
        Ok(before.iter().zip(after).map(|(&before, &after)| [before, after]).collect())
    }

    /// `x` with copies of `number` before and after one axis.
    pub fn pad_axis(
        &mut self,
        x: Value,
        axis: usize,
        margin: [Size; 2],
        number: f64,
    ) -> Result<Value> {
        let mut margins = vec![[Known(0); 2]; self.rank(x)];
        margins[axis] = margin;
        self.pad_with(x, &margins, number)
    }

    /// `x` with copies of `number` at the end of an axis, if that is shorter than `len`.
    pub fn pad_to(&mut self, x: Value, axis: usize, len: Size, number: f64) -> Result<Value> {
        let lacking = self.minus(len, self.sizes(x)[axis]);
        let margin = [Known(0), self.larger(lacking, 0)];
        self.pad_axis(x, axis, margin, number)
    }

    /// The block has a side for each of some axes after the first, which it divides.
    pub fn space_to_batch(&mut self, x: Value, block: &[i64]) -> Value {
        let mut sizes = self.sizes(x);
        for (axis, &side) in (1..).zip(block) {
            (sizes[0], sizes[axis]) = (self.times(sizes[0], side), self.over(sizes[axis], side));
        }
        self.add_node(Op::SpaceToBatch { block: block.to_vec() }, &[x], self.dtype(x), sizes)
    }

    pub fn batch_to_space(&mut self, x: Value, block: &[i64]) -> Value {
        let mut sizes = self.sizes(x);
        for (axis, &side) in (1..).zip(block) {
            (sizes[0], sizes[axis]) = (self.over(sizes[0], side), self.times(sizes[axis], side));
        }
        self.add_node(Op::BatchToSpace { block: block.to_vec() }, &[x], self.dtype(x), sizes)
    }

    /// Splits the axes of `x`, puts the parts in `order`, and joins them again.
    pub fn rearrange(
        &mut self,
        x: Value,
        split: &[Size],
        order: &[usize],
        joined: &[Size],
    ) -> Result<Value> {
        let parts = self.reshape(x, split)?;
        self.transpose(parts, order).and_then(|moved| self.reshape(moved, joined))
    }

    pub fn pad_with(&mut self, x: Value, margins: &[[Size; 2]], number: f64) -> Result<Value> {
        let fill = self.number(self.dtype(x), number)?;
        self.pad(x, margins, fill)
    }
}

impl Graph {
    /// Whether the node moves no element, and a constant with at most one -1 can name its result's shape.
    pub fn is_plain_reshape(&self, node: &Node) -> bool {
        let sizes = &self.ty(node.results[0]).sizes;
        (node.op == Op::Reshape || self.is_idle_transpose(node.results[0]))
            && sizes.iter().filter(|size| size.known().is_none()).count() <= 1
            && !sizes.contains(&Known(0))
    }

    /// Whether `x` comes from a transpose that moves only axes of length 1, and so no element.
    fn is_idle_transpose(&self, x: Value) -> bool {
        let Op::Transpose { order } = &self.producer(x).op else { return false };
        let moved = order.iter().zip(&self.ty(x).sizes).filter(|&(_, &size)| size != Known(1));
        moved.map(|(axis, _)| axis).is_sorted()
    }
}
