//! Ops that choose elements by index. Indices of any integer dtype are cast to `int64`.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;

use super::{Builder, channels_last, require};
use crate::Size::Known;
use crate::{Combine, Op, Size, Value};

impl Builder {
    pub fn iota(&mut self, len: Size) -> Value {
        let operand = self.size_value(len);
        self.add(Op::Iota, &[operand], DType::INT64, [len])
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
        if let Some(image) = self.image_behind(x).filter(|_| self.rank(indices) == 1) {
            let picked = self.gather(image, indices, channels_last(sizes.len())[axis])?;
            return self.to_channels_last(picked);
        }
        let sizes = [&sizes[..axis], &self.sizes(indices), &sizes[axis + 1..]].concat();
        Ok(self.add(Op::Gather { axis }, &[x, indices], self.dtype(x), sizes))
    }

    pub fn gather_nd(&mut self, x: Value, indices: Value, batch_axes: usize) -> Result<Value> {
        let sizes = self.indexed_sizes(x, indices, batch_axes)?;
        let operands = [x, self.cast(indices, DType::INT64)?];
        Ok(self.add(Op::GatherNd { batch_axes }, &operands, self.dtype(x), sizes))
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
        let operands = [x, self.cast(indices, DType::INT64)?, updates];
        Ok(self.add(Op::ScatterNd(combine), &operands, self.dtype(x), self.sizes(x)))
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
        Ok(self.add(Op::NonZero, &[flags], DType::INT64, [None, Some(rank)]))
    }

    /// `thresholds` are the overlap and the least score.
    pub fn suppress_overlaps(
        &mut self,
        boxes: Value,
        scores: Value,
        most: Size,
        thresholds: [Value; 2],
    ) -> Result<Value> {
        let ranks = [boxes, scores, thresholds[0], thresholds[1]].map(|x| self.rank(x));
        require(
            ranks == [2, 1, 0, 0],
            "it needs rows of corners, their scores and two thresholds",
        )?;
        let operands = [boxes, scores, self.size_value(most), thresholds[0], thresholds[1]];
        Ok(self.add(Op::SuppressOverlaps, &operands, DType::INT64, [None::<Size>]))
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
