//! Ops that work element by element.

use graphfrost_base::{Result, err};
use graphfrost_ir::{DType, Tensor};

use super::{Builder, require};
use crate::Size::Known;
use crate::{Binary, Comparison, Op, Size, Unary, Value};

/// A value, or a number that takes the dtype of the value beside it.
#[derive(Clone, Copy)]
pub enum Operand {
    Value(Value),
    Number(f64),
    Size(Size),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<f64> for Operand {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<Size> for Operand {
    fn from(size: Size) -> Self {
        Self::Size(size)
    }
}

macro_rules! shorthands {
    ($($name:ident => $method:ident($op:expr)),* $(,)?) => {$(
        pub fn $name(&mut self, x: impl Into<Operand>, y: impl Into<Operand>) -> Result<Value> {
            self.$method($op, x, y)
        }
    )*};
}

impl Builder {
    shorthands! {
        sum => binary(Binary::Add),
        sub => binary(Binary::Sub),
        mul => binary(Binary::Mul),
        div => binary(Binary::Div),
        max => binary(Binary::Max),
        min => binary(Binary::Min),
        and => binary(Binary::And),
        or => binary(Binary::Or),
        equal => compare(Comparison::Equal),
        less => compare(Comparison::Less),
        at_most => compare(Comparison::LessOrEqual),
    }

    /// A scalar. An integer dtype takes the nearest number that it has.
    pub fn number(&mut self, dtype: DType, number: f64) -> Result<Value> {
        let bits = dtype.bits().unwrap_or(0);
        let raw = if dtype.is_float() {
            dtype.narrow(number)
        } else if dtype == DType::BOOL {
            Some(vec![u8::from(number != 0.0)])
        } else if dtype.is_integer() && bits >= 8 {
            let least = if dtype.is_signed() { -1i128 << (bits - 1) } else { 0 };
            let whole = (number as i128).clamp(least, least + (1 << bits) - 1);
            Some(whole.to_le_bytes()[..bits as usize / 8].to_vec())
        } else {
            None
        };
        let raw = raw.ok_or_else(|| err!(Unsupported, "it computes with {dtype}"))?;
        self.constant(Tensor::from_bytes(dtype, &[], raw)?)
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Result<Value> {
        let is_test = matches!(op, Unary::IsInf | Unary::IsNan);
        self.elementwise(Op::Unary(op), &[x], if is_test { DType::BOOL } else { self.dtype(x) })
    }

    pub fn not(&mut self, x: Value) -> Result<Value> {
        self.unary(Unary::Not, x)
    }

    pub fn binary(
        &mut self,
        op: Binary,
        x: impl Into<Operand>,
        y: impl Into<Operand>,
    ) -> Result<Value> {
        let [x, y] = self.alike([x.into(), y.into()])?;
        match self.binary_on_sizes(op, x, y)? {
            Some(sizes) => Ok(sizes),
            None => self.elementwise(Op::Binary(op), &[x, y], self.dtype(x)),
        }
    }

    fn binary_on_sizes(&mut self, op: Binary, x: Value, y: Value) -> Result<Option<Value>> {
        let (Some(left), Some(right)) = (self.carried_sizes(x)?, self.carried_sizes(y)?) else {
            return Ok(None);
        };
        let len = match self.broadcast_sizes(&[x, y])?[..] {
            [Some(Known(len))] => len as usize,
            _ => 1,
        };
        let pairs = left.into_iter().cycle().zip(right.into_iter().cycle()).take(len);
        let sizes: Option<Vec<_>> = pairs.map(|(x, y)| self.combine_sizes(op, x, y)).collect();
        let is_scalar = self.rank(x) + self.rank(y) == 0;
        sizes.map(|sizes| self.size_tensor(self.dtype(x), is_scalar, &sizes)).transpose()
    }

    pub fn compare(
        &mut self,
        op: Comparison,
        x: impl Into<Operand>,
        y: impl Into<Operand>,
    ) -> Result<Value> {
        let operands = self.alike([x.into(), y.into()])?;
        self.elementwise(Op::Compare(op), &operands, DType::BOOL)
    }

    pub fn select(
        &mut self,
        condition: Value,
        then: impl Into<Operand>,
        otherwise: impl Into<Operand>,
    ) -> Result<Value> {
        let [then, otherwise] = self.alike([then.into(), otherwise.into()])?;
        self.elementwise(Op::Select, &[condition, then, otherwise], self.dtype(then))
    }

    pub fn clamp(&mut self, x: Value, least: f64, most: f64) -> Result<Value> {
        let operands = self.alike([x.into(), least.into(), most.into()])?;
        self.elementwise(Op::Clamp, &operands, self.dtype(x))
    }

    pub fn cast(&mut self, x: Value, dtype: DType) -> Result<Value> {
        if self.dtype(x) == dtype {
            return Ok(x);
        }
        if matches!(dtype, DType::INT32 | DType::INT64)
            && let Some(sizes) = self.carried_sizes(x)?
        {
            return self.size_tensor(dtype, self.rank(x) == 0, &sizes);
        }
        self.elementwise(Op::Cast(dtype), &[x], dtype)
    }

    /// The operands as values of one dtype, which is `int64` if none of them is a value.
    fn alike<const N: usize>(&mut self, operands: [Operand; N]) -> Result<[Value; N]> {
        let dtype = operands.iter().find_map(|operand| match operand {
            &Operand::Value(value) => Some(self.dtype(value)),
            _ => None,
        });
        let (dtype, mut values) = (dtype.unwrap_or(DType::INT64), [Value(0); N]);
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = match operand {
                Operand::Value(value) => value,
                Operand::Number(number) => self.number(dtype, number)?,
                Operand::Size(size) => {
                    let size = self.size_value(size);
                    self.cast(size, dtype)?
                }
            };
            require(self.dtype(*value) == dtype, "its operands have different dtypes")?;
        }
        Ok(values)
    }

    fn elementwise(&mut self, op: Op, operands: &[Value], dtype: DType) -> Result<Value> {
        let sizes = self.broadcast_sizes(operands)?;
        let Some(operands) = self.with_channels_first(operands, sizes.len())? else {
            return Ok(self.add(op, operands, dtype, sizes));
        };
        let sizes = self.broadcast_sizes(&operands)?;
        let result = self.add(op, &operands, dtype, sizes);
        self.to_channels_last(result)
    }

    fn broadcast_sizes(&self, operands: &[Value]) -> Result<Vec<Option<Size>>> {
        broadcast(operands.iter().map(|&operand| &self.ty(operand).sizes[..]))
    }
}

/// `None` where either of two unknown sizes may be the one that is stretched.
pub(super) fn broadcast<'a>(shapes: impl Iterator<Item = &'a [Size]>) -> Result<Vec<Option<Size>>> {
    let mut reversed = Vec::new();
    for sizes in shapes {
        reversed.resize(reversed.len().max(sizes.len()), Some(Known(1)));
        for (common, &size) in reversed.iter_mut().zip(sizes.iter().rev()) {
            *common = match (*common, size) {
                (common, Known(1)) => common,
                (Some(Known(1)), size) => Some(size),
                (Some(Known(x)), Known(y)) if x != y => {
                    return Err(err!(Invalid, "the sizes {x} and {y} do not broadcast"));
                }
                (Some(Known(known)), _) | (_, Known(known)) => Some(Known(known)),
                (common, size) => common.filter(|&common| common == size),
            };
        }
    }
    reversed.reverse();
    Ok(reversed)
}
