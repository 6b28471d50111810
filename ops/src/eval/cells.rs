//! Elements of any dtype as byte strings, and walks over their positions.

use std::borrow::Cow;

use graphfrost_base::limits;
use graphfrost_ir::{DType, Tensor};

use super::{Operation, REJECTED};
use crate::{Attempt, Declined, decline_unless};

/// An empty tensor counts by its other dimensions, whose product may overflow.
pub fn fits_in_memory(dims: &[i64]) -> bool {
    let spanned = dims.iter().fold(1i64, |count, &size| count.saturating_mul(size.max(1)));
    spanned as u64 <= limits::FOLDED_ELEMENTS
}

pub fn check_readable(tensor: &Tensor) -> Attempt<()> {
    decline_unless(fits_in_memory(tensor.dims()), "an operand has too many elements")
}

pub enum Cells<'a> {
    Raw(Cow<'a, [u8]>, usize),
    Strings(Cow<'a, [Vec<u8>]>),
}

impl<'a> Cells<'a> {
    pub fn of(tensor: &'a Tensor) -> Attempt<Self> {
        check_readable(tensor)?;
        if let Some(width) = tensor.dtype().width() {
            return Ok(Self::Raw(tensor.bytes()?, width));
        }
        decline_unless(tensor.byte_len() <= limits::FOLDED_ELEMENTS, "its strings are too long")?;
        Ok(Self::Strings(tensor.strings()?))
    }

    pub fn get(&self, index: usize) -> &[u8] {
        match self {
            Self::Raw(bytes, width) => &bytes[index * width..][..*width],
            Self::Strings(strings) => &strings[index],
        }
    }
}

impl Operation<'_> {
    /// A tensor whose element at each position is `cell(position)`.
    pub(crate) fn tabulate<'c>(
        &self,
        dtype: DType,
        dims: &[i64],
        cell: impl Fn(usize) -> &'c [u8],
    ) -> Attempt<Tensor> {
        let cells = (0..self.admit(dtype, dims)?).map(cell);
        if let Some(width) = dtype.width() {
            let mut raw = Vec::with_capacity(cells.len() * width);
            for cell in cells {
                raw.extend_from_slice(cell);
            }
            return Ok(Tensor::from_bytes(dtype, dims, raw)?);
        }
        let given: u64 = self.operands().iter().map(Tensor::byte_len).fold(0, u64::saturating_add);
        let cells: Vec<_> = cells.collect();
        let bytes: u64 = cells.iter().map(|cell| cell.len() as u64).sum();
        if bytes > given.max(limits::GROWN_CONSTANT_BYTES) {
            return Err(Declined::because("its result would be larger than its operands"));
        }
        Ok(Tensor::from_strings(dims, cells.into_iter().map(<[u8]>::to_vec).collect())?)
    }

    /// A tensor of the elements of `input` that a walk visits.
    pub(crate) fn take(&self, input: &Tensor, walk: &Walk, dims: &[i64]) -> Attempt<Tensor> {
        self.admit(input.dtype(), dims)?;
        let cells = Cells::of(input)?;
        self.tabulate(input.dtype(), dims, |position| cells.get(walk.at(position)))
    }
}

/// A row-major walk over some of a tensor's elements.
pub struct Walk {
    pub start: i64,
    /// The length and the stride of each axis of the walk.
    pub axes: Vec<(i64, i64)>,
}

impl Walk {
    pub fn whole(tensor: &Tensor) -> Attempt<Self> {
        check_readable(tensor)?;
        let dims = tensor.dims();
        let axis = |index: usize| (dims[index], dims[index + 1..].iter().product());
        Ok(Self { start: 0, axes: (0..dims.len()).map(axis).collect() })
    }

    /// The tensor repeated to fill `dims`, to which its own must broadcast.
    pub fn broadcast(tensor: &Tensor, dims: &[i64]) -> Attempt<Self> {
        let (mut own, mut axes) = (Self::whole(tensor)?.axes, Vec::new());
        for &size in dims.iter().rev() {
            axes.push(match own.pop() {
                None | Some((1, _)) => (size, 0),
                Some((len, stride)) if len == size => (len, stride),
                Some(_) => return Err(Declined::because(REJECTED)),
            });
        }
        decline_unless(own.is_empty(), REJECTED)?;
        axes.reverse();
        Ok(Self { start: 0, axes })
    }

    /// Keeps `len` elements of an axis, `step` apart, from `start` on.
    pub fn narrow(&mut self, axis: usize, start: i64, step: i64, len: i64) {
        let stride = self.axes[axis].1;
        self.start += start * stride;
        self.axes[axis] = (len, stride * step);
    }

    /// Where in the tensor the walk is at its step `position`.
    pub fn at(&self, position: usize) -> usize {
        let (mut rest, mut index) = (position as i64, self.start);
        for &(len, stride) in self.axes.iter().rev() {
            index += rest % len * stride;
            rest /= len;
        }
        index as usize
    }
}
