//! Arithmetic on sizes, and the small tensors of integers that carry them.

use graphfrost_base::{Result, err};
use graphfrost_ir::{DType, Tensor};

use super::{Builder, ConstantKey};
use crate::Size::{Dynamic, Known};
use crate::{Binary, Op, Size, Value};

/// Longer tensors of integers are data, and no shapes.
pub(super) const MOST_SIZES: usize = 64;

/// How far into a size's arithmetic a question about it looks.
const MOST_DEPTH: usize = 8;

/// A product is taken apart into no more factors, so that shared ones cannot multiply the work.
const MOST_FACTORS: usize = 8;

impl Builder {
    /// A size as an `int64` scalar.
    pub fn size_value(&mut self, size: Size) -> Value {
        match size {
            Known(size) => {
                let key = ConstantKey::Small(DType::INT64, Vec::new(), size.to_le_bytes().into());
                self.keyed_constant(key, Tensor::scalar(size))
            }
            Dynamic(value) => value,
        }
    }

    pub fn plus(&mut self, x: impl Into<Size>, y: impl Into<Size>) -> Size {
        let (x, y) = (x.into(), y.into());
        // A number goes last, so that numbers meet and equal sums are one node.
        match (x.max(y), x.min(y)) {
            (Known(x), Known(y)) => Known(x.wrapping_add(y)),
            (x, Known(0)) => x,
            (x, Known(y)) => match self.computed_by(x, Binary::Add) {
                Some([inner, Known(first)]) => self.plus(inner, first.wrapping_add(y)),
                _ => self.computed(Binary::Add, x, Known(y)),
            },
            (x, y) => match self.computed_by(x, Binary::Sub) {
                // As in padding to a fixed length.
                Some([whole, part]) if part == y => whole,
                _ => self.computed(Binary::Add, x, y),
            },
        }
    }

    pub fn minus(&mut self, x: impl Into<Size>, y: impl Into<Size>) -> Size {
        match (x.into(), y.into()) {
            (x, y) if x == y => Known(0),
            (x, Known(y)) => self.plus(x, y.wrapping_neg()),
            (x, y) => self.computed(Binary::Sub, x, y),
        }
    }

    pub fn times(&mut self, x: impl Into<Size>, y: impl Into<Size>) -> Size {
        self.product(&[x.into(), y.into()])
    }

    pub fn product(&mut self, sizes: &[Size]) -> Size {
        let (number, factors) = self.factors(sizes);
        self.multiplied(number, factors)
    }

    /// The quotient of `x`, rounded down. Neither may be negative.
    pub fn over(&mut self, x: impl Into<Size>, y: impl Into<Size>) -> Size {
        self.quotient(&[x.into()], &[y.into()])
    }

    /// The quotient of two products, once their common factors are gone. A divisor of 0 counts as 1.
    pub fn quotient(&mut self, above: &[Size], below: &[Size]) -> Size {
        let ((mut number, mut factors), (divisor, mut rest)) =
            (self.factors(above), self.factors(below));
        rest.retain(|factor| match factors.iter().position(|other| other == factor) {
            Some(index) => {
                factors.remove(index);
                false
            }
            None => true,
        });
        let mut divisor = divisor.max(1);
        if number % divisor == 0 || factors.is_empty() {
            (number, divisor) = (number / divisor, 1);
        }
        match (self.multiplied(number, factors), self.multiplied(divisor, rest)) {
            (x, Known(1)) => x,
            (x, y) => {
                let y = self.larger(y, 1);
                let operands = [self.size_value(x), self.size_value(y)];
                Dynamic(self.add_size(Op::Quotient, &operands))
            }
        }
    }

    pub fn larger(&mut self, x: impl Into<Size>, y: impl Into<Size>) -> Size {
        match (x.into(), y.into()) {
            (Known(x), Known(y)) => Known(x.max(y)),
            (x, y) if x == y => x,
            (x, Known(..=0)) | (Known(..=0), x) if self.is_natural(x) => x,
            (x, y) => self.computed(Binary::Max, x, y),
        }
    }

    pub fn smaller(&mut self, x: impl Into<Size>, y: impl Into<Size>) -> Size {
        match (x.into(), y.into()) {
            (Known(x), Known(y)) => Known(x.min(y)),
            (x, y) if x == y => x,
            (x, Known(y @ ..=0)) | (Known(y @ ..=0), x) if self.is_natural(x) => Known(y),
            (x, y) => self.computed(Binary::Min, x, y),
        }
    }

    /// Whether a size is sure not to be negative.
    pub fn is_natural(&self, size: Size) -> bool {
        self.is_natural_within(size, MOST_DEPTH)
    }

    fn is_natural_within(&self, size: Size, depth: usize) -> bool {
        let node = match size {
            Known(size) => return size >= 0,
            Dynamic(_) if depth == 0 => return false,
            Dynamic(value) => self.producer(value),
        };
        let mut operands =
            node.operands.iter().map(|&it| self.is_natural_within(self.as_size(it), depth - 1));
        match node.op {
            Op::Measure { .. } => true,
            Op::Select => operands.skip(1).all(|is_natural| is_natural),
            Op::Binary(Binary::Max) => operands.any(|is_natural| is_natural),
            Op::Quotient | Op::Binary(Binary::Add | Binary::Mul | Binary::Min) => {
                operands.all(|is_natural| is_natural)
            }
            _ => false,
        }
    }

    /// Of two sizes that must be equal for the graph to run, the one that says more.
    pub fn agreed(&self, x: Size, y: Size) -> Result<Size> {
        match (x, y) {
            (Known(x), Known(y)) if x != y => Err(err!(Invalid, "the sizes {x} and {y} differ")),
            _ => Ok(x.min(y)),
        }
    }

    fn computed(&mut self, op: Binary, x: Size, y: Size) -> Size {
        let operands = [self.size_value(x), self.size_value(y)];
        Dynamic(self.add_size(Op::Binary(op), &operands))
    }

    fn computed_by(&self, size: Size, op: Binary) -> Option<[Size; 2]> {
        let Dynamic(value) = size else { return None };
        let node = self.producer(value);
        if node.op != Op::Binary(op) {
            return None;
        }
        Some([self.as_size(node.operands[0]), self.as_size(node.operands[1])])
    }

    /// A product as a number and its unknown factors, in order.
    fn factors(&self, sizes: &[Size]) -> (i64, Vec<Size>) {
        let (mut number, mut factors, mut pending) = (1i64, Vec::new(), sizes.to_vec());
        while let Some(size) = pending.pop() {
            match (size, self.computed_by(size, Binary::Mul)) {
                (Known(size), _) => number = number.wrapping_mul(size),
                (_, Some(parts)) if factors.len() + pending.len() < MOST_FACTORS => {
                    pending.extend(parts);
                }
                _ => factors.push(size),
            }
        }
        factors.sort();
        (number, factors)
    }

    fn multiplied(&mut self, number: i64, factors: Vec<Size>) -> Size {
        match factors.into_iter().reduce(|x, y| self.computed(Binary::Mul, x, y)) {
            Some(product) if number == 1 => product,
            Some(product) if number != 0 => self.computed(Binary::Mul, product, Known(number)),
            _ => Known(number),
        }
    }

    /// An `int64` vector.
    pub fn size_vector(&mut self, sizes: &[Size]) -> Result<Value> {
        self.size_tensor(DType::INT64, false, sizes)
    }

    /// A vector or a scalar of `int32` or `int64`, whose elements [`Self::elements`] can give back.
    pub fn size_tensor(&mut self, dtype: DType, is_scalar: bool, sizes: &[Size]) -> Result<Value> {
        let dims = if is_scalar { Vec::new() } else { vec![sizes.len() as i64] };
        match Size::all_known(sizes) {
            Some(known) if dtype == DType::INT64 => {
                self.constant(Tensor::from_values(&dims, &known)?)
            }
            Some(known) => {
                let narrow = Vec::from_iter(known.into_iter().map(|size| size as i32));
                self.constant(Tensor::from_values(&dims, &narrow)?)
            }
            None => {
                let operands = Vec::from_iter(sizes.iter().map(|&size| self.size_value(size)));
                let sizes = dims.into_iter().map(Known);
                Ok(self.add_node(Op::Sizes { dtype, is_scalar }, &operands, dtype, sizes))
            }
        }
    }

    /// The elements of a scalar or a short vector, if they are constants or follow from shapes.
    pub(super) fn carried_sizes(&self, value: Value) -> Result<Option<Vec<Size>>> {
        let node = self.producer(value);
        if let Op::Sizes { .. } = node.op {
            return Ok(Some(node.operands.iter().map(|&it| self.as_size(it)).collect()));
        }
        match self.tensor(value) {
            Some(tensor)
                if matches!(tensor.dtype(), DType::INT32 | DType::INT64)
                    && tensor.dims().len() <= 1
                    && tensor.len() <= MOST_SIZES as u64 =>
            {
                Ok(Some(tensor.integers()?.into_iter().map(Known).collect()))
            }
            _ => Ok(None),
        }
    }

    /// The elements of any small tensor of integers. Those that are not known are read from it.
    pub fn elements(&mut self, value: Value) -> Result<Vec<Size>> {
        let count = match self.product(&self.sizes(value)) {
            Known(count) if (0..=MOST_SIZES as i64).contains(&count) => count,
            _ => return Err(err!(Unsupported, "the number of its axes or sizes is not known")),
        };
        let flat = self.reshape(value, &[Known(count)])?;
        if let Some(sizes) = self.carried_sizes(flat)? {
            return Ok(sizes);
        }
        // A matrix of margins is stacked from its rows.
        if self.rank(value) > 1 && self.producer(value).op == (Op::Concat { axis: 0 }) {
            let rows =
                self.producer(value).operands.clone().into_iter().map(|row| self.elements(row));
            return Ok(rows.collect::<Result<Vec<_>>>()?.concat());
        }
        let (flat, mut sizes) = (self.cast(flat, DType::INT64)?, Vec::new());
        for index in 0..count {
            let index = self.size_value(Known(index));
            sizes.push(Dynamic(self.add_size(Op::Gather { axis: 0 }, &[flat, index])));
        }
        Ok(sizes)
    }

    /// `op` on two sizes, if it is one that shapes are computed with. A large number makes it
    /// arithmetic on data, which may wrap where a size does not.
    pub(super) fn combine_sizes(&mut self, op: Binary, x: Size, y: Size) -> Option<Size> {
        const MOST_NUMBER: u64 = 1 << 22;
        let numbers = [self.factors(&[x]).0, self.factors(&[y]).0].map(i64::unsigned_abs);
        let reach = if op == Binary::Mul {
            numbers[0].saturating_mul(numbers[1])
        } else {
            numbers[0].max(numbers[1])
        };
        if reach > MOST_NUMBER && (x.known().is_none() || y.known().is_none()) {
            return None;
        }
        Some(match op {
            Binary::Add => self.plus(x, y),
            Binary::Sub => self.minus(x, y),
            Binary::Mul => self.times(x, y),
            Binary::Div if self.is_natural(x) && y.known() > Some(0) => self.over(x, y),
            Binary::Modulo | Binary::Remainder if self.is_natural(x) && y.known() > Some(0) => {
                let quotient = self.over(x, y);
                let multiple = self.times(quotient, y);
                self.minus(x, multiple)
            }
            Binary::Max => self.larger(x, y),
            Binary::Min => self.smaller(x, y),
            _ => return None,
        })
    }

    /// Whether no element of a tensor can be negative, as none of a shape is.
    pub fn has_natural_elements(&self, value: Value) -> Result<bool> {
        let sizes = self.carried_sizes(value)?;
        Ok(sizes.is_some_and(|sizes| sizes.into_iter().all(|size| self.is_natural(size))))
    }
}
