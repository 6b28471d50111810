//! The sizes that tensors are stretched to when they meet.

use graphfrost_base::{Result, err};

use super::Builder;
use crate::Size::{Dynamic, Known};
use crate::{Op, Region, Size, Value};

/// How far into a size's arithmetic [`Builder::hoisted`] goes.
const MOST_DEPTH: usize = 12;

impl Builder {
    pub fn common_sizes(&mut self, shapes: &[Vec<Size>]) -> Result<Vec<Size>> {
        let mut reversed = Vec::new();
        for sizes in shapes {
            reversed.resize(reversed.len().max(sizes.len()), Known(1));
            for (common, &size) in reversed.iter_mut().zip(sizes.iter().rev()) {
                *common = self.stretched(*common, size)?;
            }
        }
        reversed.reverse();
        Ok(reversed)
    }

    /// Whichever of two sizes is not 1. Unknown ones give one size in whatever order they meet.
    pub fn stretched(&mut self, x: Size, y: Size) -> Result<Size> {
        match (x, y) {
            (size, Known(1)) | (Known(1), size) => return Ok(size),
            _ if x == y => return Ok(x),
            (Known(x), Known(y)) => {
                return Err(err!(Invalid, "the sizes {x} and {y} do not broadcast"));
            }
            (size @ Known(_), _) | (_, size @ Known(_)) => return Ok(size),
            _ => {}
        }
        let members = |size| self.stretched_from.get(&size).cloned().unwrap_or_else(|| vec![size]);
        let mut members = [members(x), members(y)].concat();
        members.sort();
        members.dedup();
        let mut common = members[0];
        for &size in &members[1..] {
            common = Dynamic(
                self.equal(common, 1.0).and_then(|is_one| self.select(is_one, size, common))?,
            );
        }
        self.stretched_from.insert(common, members);
        Ok(common)
    }

    /// A size of a closed region as it is in the first round, if it follows from values outside it and
    /// from the sizes of its parameters. Those are given the values `first`.
    pub fn hoisted(
        &mut self,
        size: Size,
        region: &Region,
        first: &[Value],
    ) -> Result<Option<Size>> {
        let size = self.size_value(size);
        Ok(self.hoist(size, region, first, MOST_DEPTH)?.map(|hoisted| self.as_size(hoisted)))
    }

    fn hoist(
        &mut self,
        value: Value,
        region: &Region,
        first: &[Value],
        depth: usize,
    ) -> Result<Option<Value>> {
        if region.params.contains(&value) {
            return Ok(None);
        }
        if region.nodes.binary_search(&self.values[value.index()].0).is_err() {
            return Ok(Some(value));
        }
        let node = self.producer(value);
        let (op, mut operands) = (node.op.clone(), node.operands.clone());
        if let Op::Measure { axis } = op {
            let place = region.params.iter().position(|&param| param == operands[0]);
            return Ok(place.map(|place| self.size_value(self.sizes(first[place])[axis])));
        }
        let is_plain =
            node.results.len() == 1 && node.regions.is_empty() && !matches!(op, Op::Draw { .. });
        if depth == 0 || !is_plain || self.ty(value).dims().is_none() {
            return Ok(None);
        }
        for operand in &mut operands {
            let Some(hoisted) = self.hoist(*operand, region, first, depth - 1)? else {
                return Ok(None);
            };
            *operand = hoisted;
        }
        Ok(Some(self.add_node(op, &operands, self.dtype(value), self.sizes(value))))
    }
}
