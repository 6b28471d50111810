//! The questions that patterns are written in. Each gives the operands, if a value is made so.

use crate::{Binary, Graph, Op, Unary, Value};

/// Constants were rounded to their dtype, and some were typed with few digits.
const TOLERANCE: f64 = 1e-6;

/// No pattern has a longer product.
const MOST_FACTORS: usize = 8;

pub(super) fn is_near(number: f64, wanted: f64) -> bool {
    (number - wanted).abs() <= TOLERANCE * wanted.abs()
}

impl Graph {
    pub(super) fn operands_of(&self, value: Value, op: &Op) -> Option<&[Value]> {
        let node = self.producer(value);
        if node.op == *op { Some(&node.operands) } else { None }
    }

    pub(super) fn argument_of(&self, value: Value, op: Unary) -> Option<Value> {
        Some(self.operands_of(value, &Op::Unary(op))?[0])
    }

    pub(super) fn pair_of(&self, value: Value, op: Binary) -> Option<[Value; 2]> {
        self.operands_of(value, &Op::Binary(op))?.try_into().ok()
    }

    /// What `find` makes of the operands of an op that commutes, in either order.
    pub(super) fn either_way<T>(
        &self,
        value: Value,
        op: Binary,
        find: impl Fn(Value, Value) -> Option<T>,
    ) -> Option<T> {
        let [x, y] = self.pair_of(value, op)?;
        find(x, y).or_else(|| find(y, x))
    }

    pub(super) fn scalar_in(&self, value: Value) -> Option<f64> {
        if self.rank(value) == 0 { self.number_in(value) } else { None }
    }

    /// `x`, if `value` is `x + number`.
    pub(super) fn beside_term(&self, value: Value, number: f64) -> Option<Value> {
        self.either_way(value, Binary::Add, |x, y| {
            if self.scalar_in(y) == Some(number) { Some(x) } else { None }
        })
    }

    /// `value` as a number times factors, which are sorted. It looks into none of `whole`.
    pub(super) fn as_product(&self, value: Value, whole: &[Value]) -> (f64, Vec<Value>) {
        let (mut number, mut factors, mut pending) = (1.0, Vec::new(), vec![value]);
        for _ in 0..4 * MOST_FACTORS {
            let Some(value) = pending.pop() else { break };
            let node = self.producer(value);
            let last = node.operands.last().and_then(|&it| self.scalar_in(it));
            match (&node.op, self.scalar_in(value), last) {
                _ if whole.contains(&value) => factors.push(value),
                (_, Some(scalar), _) => number *= scalar,
                (Op::Binary(Binary::Mul), ..) => pending.extend(&node.operands),
                (Op::Binary(Binary::Pow), _, Some(3.0)) => pending.extend([node.operands[0]; 3]),
                (Op::Binary(Binary::Div), _, Some(divisor)) => {
                    number /= divisor;
                    pending.push(node.operands[0]);
                }
                (Op::Unary(Unary::Neg), ..) => {
                    number = -number;
                    pending.push(node.operands[0]);
                }
                _ => factors.push(value),
            }
        }
        factors.extend(pending);
        factors.sort();
        (number, factors)
    }

    /// Whether `value` is `number` times these factors, however it is bracketed.
    pub(super) fn is_product(&self, value: Value, number: f64, factors: &[Value]) -> bool {
        let ((found, others), mut factors) = (self.as_product(value, factors), factors.to_vec());
        factors.sort();
        is_near(found, number) && others == factors
    }

    /// `x`, if `value` is `x` times `number`, in one step or two.
    pub(super) fn beside_factor(&self, value: Value, number: f64) -> Option<Value> {
        let direct = &self.producer(value).operands;
        let deeper = direct.iter().flat_map(|&operand| &self.producer(operand).operands);
        direct.iter().chain(deeper).copied().find(|&x| self.is_product(value, number, &[x]))
    }
}
