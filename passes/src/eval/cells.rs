//! Elements of any dtype as byte strings, and walks over their positions.

use std::borrow::Cow;

use graphfrost_base::limits;
use graphfrost_ir::{DType, Tensor};

use super::Operation;

pub fn is_readable(tensor: &Tensor) -> bool {
    let spanned = tensor.dims().iter().fold(1i64, |count, &size| count.saturating_mul(size.max(1)));
    spanned as u64 <= limits::FOLDED_ELEMENTS
}

pub enum Cells<'a> {
    Raw(Cow<'a, [u8]>, usize),
    Strings(Cow<'a, [Vec<u8>]>),
}

impl<'a> Cells<'a> {
    pub fn of(tensor: &'a Tensor) -> Option<Self> {
        match tensor.dtype().width() {
            _ if !is_readable(tensor) => None,
            Some(width) => Some(Self::Raw(tensor.bytes().ok()?, width)),
            None if tensor.byte_len() > limits::FOLDED_ELEMENTS => None,
            None => Some(Self::Strings(tensor.strings().ok()?)),
        }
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
    pub(super) fn tabulate<'c>(
        &self,
        dtype: DType,
        dims: &[i64],
        cell: impl Fn(usize) -> &'c [u8],
    ) -> Option<Tensor> {
        let cells = (0..self.admit(dtype, dims)?).map(cell);
        if let Some(width) = dtype.width() {
            let mut raw = Vec::with_capacity(cells.len() * width);
            cells.for_each(|cell| raw.extend_from_slice(cell));
            return Tensor::from_bytes(dtype, dims, raw).ok();
        }
        let given: u64 = self.operands.iter().map(Tensor::byte_len).fold(0, u64::saturating_add);
        let cells: Vec<_> = cells.collect();
        let bytes: u64 = cells.iter().map(|cell| cell.len() as u64).sum();
        (bytes <= given.max(limits::GROWN_CONSTANT_BYTES)).then_some(())?;
        Tensor::from_strings(dims, cells.into_iter().map(<[u8]>::to_vec).collect()).ok()
    }
}

/// A row-major walk over some of a tensor's elements.
pub struct View {
    pub start: i64,
    /// The length and the stride of each axis of the walk.
    pub axes: Vec<(i64, i64)>,
}

impl View {
    pub fn whole(tensor: &Tensor) -> Option<Self> {
        let dims = Some(tensor.dims()).filter(|_| is_readable(tensor))?;
        let axis = |index: usize| (dims[index], dims[index + 1..].iter().product());
        Some(Self { start: 0, axes: (0..dims.len()).map(axis).collect() })
    }

    /// The tensor repeated to fill `dims`, to which its own must broadcast.
    pub fn broadcast(tensor: &Tensor, dims: &[i64]) -> Option<Self> {
        let mut own = Self::whole(tensor)?.axes;
        let repeated = |&size: &i64| match own.pop() {
            None | Some((1, _)) => Some((size, 0)),
            Some((len, stride)) => (len == size).then_some((len, stride)),
        };
        let mut axes = dims.iter().rev().map(repeated).collect::<Option<Vec<_>>>()?;
        axes.reverse();
        own.is_empty().then_some(Self { start: 0, axes })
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
