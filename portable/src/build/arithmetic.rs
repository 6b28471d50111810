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
        add => binary(Binary::Add),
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

    /// A scalar. An integer dtype takes the nearest number that it has, and the zero of strings is empty.
    pub fn number(&mut self, dtype: DType, number: f64) -> Result<Value> {
        if dtype == DType::STRING && number == 0.0 {
            return self.constant(Tensor::string(""));
        }
        self.constant(Tensor::from_bytes(dtype, &[], dtype.nearest(number)?)?)
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Result<Value> {
        self.elementwise(Op::Unary(op), &[x])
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
        for (least, other) in [(x, y), (y, x)] {
            if op == Binary::Min && self.is_surely_least(least, other) {
                return Ok(least);
            }
        }
        match self.binary_on_sizes(op, x, y)? {
            Some(sizes) => Ok(sizes),
            None => self.elementwise(Op::Binary(op), &[x, y]),
        }
    }

    /// Whether `x` is an integer constant, and `y` a maximum of a constant that is no smaller.
    /// `tf.math.bincount` bounds its length from both sides, and equal bounds thus give a known size.
    fn is_surely_least(&self, x: Value, y: Value) -> bool {
        let (dtype, maximum) = (self.dtype(x), self.producer(y));
        let are_scalars = self.rank(x) + self.rank(y) == 0;
        if maximum.op != Op::Binary(Binary::Max)
            || !are_scalars
            || !matches!(dtype, DType::INT32 | DType::INT64)
        {
            return false;
        }
        let integer = |value| self.tensor(value)?.integers().ok()?.first().copied();
        integer(x).is_some_and(|bound| {
            maximum.operands.iter().any(|&floor| integer(floor) >= Some(bound))
        })
    }

    fn binary_on_sizes(&mut self, op: Binary, x: Value, y: Value) -> Result<Option<Value>> {
        let (Some(left), Some(right)) = (self.carried_sizes(x)?, self.carried_sizes(y)?) else {
            return Ok(None);
        };
        let len = match self.broadcast_sizes(&[x, y])?[..] {
            [Known(len)] => len as usize,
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
        if self.rank(operands[0]) + self.rank(operands[1]) == 0
            && let (Some(x), Some(y)) =
                (self.carried_sizes(operands[0])?, self.carried_sizes(operands[1])?)
            && let (Known(x), Known(y)) = (x[0], y[0])
        {
            return self.constant(Tensor::scalar(match op {
                Comparison::Equal => x == y,
                Comparison::Less => x < y,
                Comparison::LessOrEqual => x <= y,
            }));
        }
        self.elementwise(Op::Compare(op), &operands)
    }

    pub fn select(
        &mut self,
        condition: Value,
        then: impl Into<Operand>,
        otherwise: impl Into<Operand>,
    ) -> Result<Value> {
        let [then, otherwise] = self.alike([then.into(), otherwise.into()])?;
        self.elementwise(Op::Select, &[condition, then, otherwise])
    }

    /// Whether a remainder is not zero, and has another sign than its divisor.
    pub fn opposes(&mut self, remainder: Value, divisor: Value) -> Result<Value> {
        let (is_below, is_above) = (self.less(remainder, 0.0)?, self.less(0.0, remainder)?);
        let (falls, rises) = (self.less(divisor, 0.0)?, self.less(0.0, divisor)?);
        let cases = [self.and(is_below, rises)?, self.and(is_above, falls)?];
        self.or(cases[0], cases[1])
    }

    /// The nearest whole number, and at a half the greater.
    pub fn rounded_half_up(&mut self, x: Value) -> Result<Value> {
        let whole = self.unary(Unary::Floor, x)?;
        let (fraction, next) = (self.sub(x, whole)?, self.add(whole, 1.0)?);
        self.less(fraction, 0.5).and_then(|is_nearer| self.select(is_nearer, whole, next))
    }

    /// The point that lies a `fraction` of the way from one value to another.
    pub fn between(&mut self, [from, to]: [Value; 2], fraction: Value) -> Result<Value> {
        let step = self.sub(to, from).and_then(|distance| self.mul(distance, fraction))?;
        self.add(from, step)
    }

    pub fn clamp(&mut self, x: Value, least: f64, most: f64) -> Result<Value> {
        let operands = self.alike([x.into(), least.into(), most.into()])?;
        self.elementwise(Op::Clamp, &operands)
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
        if let (DType::FLOAT | DType::DOUBLE, DType::INT32, 0) =
            (dtype, self.dtype(x), self.rank(x))
            && let Some(number) = self.number_in(x)
        {
            return self.number(dtype, number);
        }
        self.elementwise(Op::Cast(dtype), &[x])
    }

    pub fn bitcast(&mut self, x: Value, dtype: DType) -> Result<Value> {
        let (Some(from), Some(to)) = (self.dtype(x).width(), dtype.width()) else {
            return Err(err!(Unsupported, "its elements have no one width"));
        };
        if self.dtype(x) == dtype {
            return Ok(x);
        }
        let mut sizes = self.sizes(x);
        if from > to {
            sizes.push(Known((from / to) as i64));
        } else if from < to {
            let parts = Known((to / from) as i64);
            self.agreed(sizes.pop().unwrap_or(Known(1)), parts)?;
        }
        if let Some(tensor) = self.tensor(x) {
            let dims = Vec::from_iter(sizes.iter().filter_map(|size| size.known()));
            return self.constant(Tensor::from_bytes(dtype, &dims, tensor.bytes()?.into())?);
        }
        Ok(self.add_node(Op::Bitcast(dtype), &[x], dtype, sizes))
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

    pub(crate) fn elementwise(&mut self, op: Op, operands: &[Value]) -> Result<Value> {
        let dtype = match op {
            Op::Cast(dtype) => dtype,
            _ if op.gives_data() => self.dtype(operands[operands.len() - 1]),
            _ => DType::BOOL,
        };
        let sizes = self.broadcast_sizes(operands)?;
        if let Some(kept) = self.operand_that_is_the_result(&op, operands)
            && self.sizes(kept) == sizes
        {
            return Ok(kept);
        }
        let Some(operands) = self.turned_inward(operands, sizes.len())? else {
            return Ok(self.add_node(op, operands, dtype, sizes));
        };
        let sizes = self.broadcast_sizes(&operands)?;
        let result = self.add_node(op, &operands, dtype, sizes);
        self.turn_outward(result)
    }

    /// Such as `x` in `x · 1`, but for broadcasting. Like TensorFlow, this takes `-0 + 0` for `-0`.
    fn operand_that_is_the_result(&self, op: &Op, operands: &[Value]) -> Option<Value> {
        let is = |index: usize, number: f64| self.number_in(operands[index]) == Some(number);
        let (neutral, commutes) = match op {
            Op::Select if is(0, 1.0) => return Some(operands[1]),
            Op::Select if is(0, 0.0) => return Some(operands[2]),
            Op::Binary(Binary::And | Binary::Or) if operands[0] == operands[1] => {
                return Some(operands[0]);
            }
            Op::Binary(Binary::Add | Binary::Or) => (0.0, true),
            Op::Binary(Binary::Sub) => (0.0, false),
            Op::Binary(Binary::Mul) => (1.0, true),
            Op::Binary(Binary::And) if self.dtype(operands[0]) == DType::BOOL => (1.0, true),
            Op::Binary(Binary::Div) => (1.0, false),
            _ => return None,
        };
        if is(1, neutral) {
            Some(operands[0])
        } else if commutes && is(0, neutral) {
            Some(operands[1])
        } else {
            None
        }
    }

    fn broadcast_sizes(&mut self, operands: &[Value]) -> Result<Vec<Size>> {
        self.common_sizes(&Vec::from_iter(operands.iter().map(|&operand| self.sizes(operand))))
    }
}
