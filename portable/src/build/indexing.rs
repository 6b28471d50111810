//! Ops that choose elements by index. Indices of any integer dtype are cast to `int64`.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;

use super::{Builder, require};
use crate::Size::Known;
use crate::{Combine, Distribution, Op, Real, Size, Value};

impl Builder {
    pub fn iota(&mut self, len: Size) -> Value {
        let operand = self.size_value(len);
        self.add_node(Op::Iota, &[operand], DType::INT64, [len])
    }

    pub fn draw(
        &mut self,
        distribution: Distribution,
        dtype: DType,
        sizes: &[Size],
    ) -> Result<Value> {
        let (op, shape) = (Op::Draw { distribution, number: self.draws }, self.size_vector(sizes)?);
        self.draws += 1;
        Ok(self.add_node(op, &[shape], dtype, sizes.to_vec()))
    }

    pub fn gather(&mut self, x: Value, indices: Value, axis: usize) -> Result<Value> {
        let (indices, sizes) = (self.cast(indices, DType::INT64)?, self.sizes(x));
        if let (Some(carried), Some(places)) =
            (self.carried_sizes(x)?, self.carried_sizes(indices)?)
        {
            let pick = |place: Size| carried.get(usize::try_from(place.known()?).ok()?).copied();
            if let Some(picked) = places.into_iter().map(pick).collect::<Option<Vec<_>>>() {
                return self.size_tensor(self.dtype(x), self.rank(indices) == 0, &picked);
            }
        }
        if self.rank(indices) == 1
            && let Some(image) = self.image_behind(x)
        {
            let picked = self.gather(image, indices, self.outward(sizes.len())[axis])?;
            return self.turn_outward(picked);
        }
        let sizes = [&sizes[..axis], &self.sizes(indices), &sizes[axis + 1..]].concat();
        Ok(self.add_node(Op::Gather { axis }, &[x, indices], self.dtype(x), sizes))
    }

    pub fn gather_nd(&mut self, x: Value, indices: Value, batch_axes: usize) -> Result<Value> {
        let sizes = self.indexed_sizes(x, indices, batch_axes)?;
        let operands = [x, self.cast(indices, DType::INT64)?];
        Ok(self.add_node(Op::GatherNd { batch_axes }, &operands, self.dtype(x), sizes))
    }

    pub fn scatter_nd(
        &mut self,
        x: Value,
        indices: Value,
        updates: Value,
        combine: Option<Combine>,
    ) -> Result<Value> {
        let sizes = self.indexed_sizes(x, indices, 0)?;
        require(sizes.len() == self.rank(updates), "it needs one update for each index")?;
        for (&wanted, given) in sizes.iter().zip(self.sizes(updates)) {
            self.agreed(wanted, given)?;
        }
        if combine.is_none() && self.sizes(indices) == [Known(1); 2] {
            return self.set_row(x, indices, updates);
        }
        let operands = [x, self.cast(indices, DType::INT64)?, updates];
        Ok(self.add_node(Op::ScatterNd(combine), &operands, self.dtype(x), self.sizes(x)))
    }

    fn set_row(&mut self, x: Value, index: Value, row: Value) -> Result<Value> {
        if self.sizes(x)[0] == Known(1) {
            return self.reshape(row, &self.sizes(x));
        }
        let index = self.reshape(index, &[]).and_then(|it| self.cast(it, DType::INT64))?;
        Ok(self.add_node(Op::SetRow, &[x, index, row], self.dtype(x), self.sizes(x)))
    }

    /// The sizes of all the slices of `x` that the rows of `indices` name.
    fn indexed_sizes(&self, x: Value, indices: Value, batch_axes: usize) -> Result<Vec<Size>> {
        let (sizes, listed) = (self.sizes(x), self.sizes(indices));
        let Some((&Known(depth @ 1..), outer)) = listed.split_last() else {
            return Err(err!(Unsupported, "the length of its indices is not known, or is zero"));
        };
        require(batch_axes + depth as usize <= sizes.len(), "its indices are too long")?;
        Ok([outer, &sizes[batch_axes + depth as usize..]].concat())
    }

    pub fn nonzero(&mut self, x: Value) -> Result<Value> {
        require(self.rank(x) > 0, "it needs at least a vector")?;
        let (flags, rank) = (self.cast(x, DType::BOOL)?, Known(self.rank(x) as i64));
        Ok(self.add_node(Op::NonZero, &[flags], DType::INT64, [None, Some(rank)]))
    }

    /// `keys` is a constant vector of distinct elements.
    pub fn lookup(&mut self, x: Value, keys: Value) -> Result<Value> {
        require(self.dtype(x) == self.dtype(keys), "its keys have another dtype than the table's")?;
        if self.sizes(keys) == [Known(0)] {
            return self.filled(DType::INT64, 0.0, &self.sizes(x));
        }
        Ok(self.add_node(Op::Lookup, &[x, keys], DType::INT64, self.sizes(x)))
    }

    /// `boxes` and `scores` are as [`Op::Suppress`] takes them, and `thresholds` are the overlap and
    /// the least score.
    pub fn suppress(
        &mut self,
        [boxes, scores]: [Value; 2],
        most: Size,
        thresholds: [Value; 2],
        softness: f32,
    ) -> Result<Value> {
        let operands = [boxes, scores, self.size_value(most), thresholds[0], thresholds[1]];
        let ranks = operands.map(|x| self.rank(x));
        require(ranks == [3, 3, 0, 0, 0], "it needs corners, their scores and two thresholds")?;
        require(self.dtype(scores) == self.dtype(thresholds[0]), "its dtypes differ")?;
        self.agreed(self.sizes(boxes)[1], self.sizes(scores)[2])?;
        self.agreed(self.sizes(boxes)[2], Known(4))?;
        let op = Op::Suppress { softness: Real::new(softness) };
        Ok(self.add_node(op, &operands, self.dtype(scores), self.sizes(scores)))
    }

    pub fn unique(&mut self, x: Value) -> Result<Vec<Value>> {
        require(self.rank(x) == 1, "it needs a vector")?;
        let results = vec![
            (self.dtype(x), vec![None]),
            (DType::INT64, vec![Some(self.sizes(x)[0])]),
            (DType::INT64, vec![None]),
        ];
        Ok(self.add_with_results(Op::Unique, &[x], results))
    }
}
