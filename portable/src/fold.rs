//! Computes masks, indices and windows that follow from sizes alone, since not every runtime does.
//!
//! Elements are held as `f64`, and each result is rounded to its dtype. Weights are left alone.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Tensor};

use crate::{Binary, Builder, Comparison, Graph, Op, Unary, Value};

/// A larger result would grow the file by more than it saves a run.
const MOST_ELEMENTS: i64 = 1 << 16;

/// Up to here an `f64` holds every integer.
const MOST_INTEGER: f64 = (1u64 << 53) as f64;

/// `value` as a constant, if its node can be computed now.
pub(crate) fn fold(b: &mut Builder, value: Value) -> Result<Value> {
    let (dtype, Some(dims)) = (b.dtype(value), b.ty(value).dims()) else { return Ok(value) };
    let len = dims.iter().fold(1i64, |len, &size| len.saturating_mul(size));
    if !(1..=MOST_ELEMENTS).contains(&len) || !is_plain(dtype) {
        return Ok(value);
    }
    let Some(numbers) = computed(b, value, &dims, len as usize) else { return Ok(value) };
    let mut raw = Vec::new();
    for number in numbers {
        let element = dtype.nearest(number)?;
        // An integer that would wrap is left to the runtime.
        if dtype.is_integer() && (dtype.widen(&element) != number || number.abs() >= MOST_INTEGER) {
            return Ok(value);
        }
        raw.extend(element);
    }
    b.constant(Tensor::from_bytes(dtype, &dims, raw)?)
}

fn is_plain(dtype: DType) -> bool {
    matches!(dtype, DType::BOOL | DType::FLOAT | DType::DOUBLE | DType::INT32 | DType::INT64)
}

struct Elements {
    dims: Vec<i64>,
    numbers: Vec<f64>,
}

impl Elements {
    /// A constant that is in memory, or a broadcast of one, which is then not yet stretched.
    fn of(graph: &Graph, value: Value) -> Option<Self> {
        let node = graph.producer(value);
        let tensor =
            graph.tensor(if node.op == Op::Broadcast { node.operands[0] } else { value })?;
        let dtype = tensor.dtype();
        if !is_plain(dtype) || tensor.len() > MOST_ELEMENTS as u64 || !tensor.files().is_empty() {
            return None;
        }
        let bytes = tensor.bytes().ok()?;
        let numbers = Vec::from_iter(bytes.chunks(dtype.width()?).map(|raw| dtype.widen(raw)));
        let is_exact = dtype.is_float() || numbers.iter().all(|number| number.abs() < MOST_INTEGER);
        if is_exact { Some(Self { dims: tensor.dims().to_vec(), numbers }) } else { None }
    }

    /// The element at an index into a tensor that this is broadcast to.
    fn at(&self, index: &[i64]) -> f64 {
        let own = index[index.len() - self.dims.len()..].iter().zip(&self.dims);
        self.numbers[own.fold(0, |place, (&at, &size)| place * size + at % size) as usize]
    }
}

fn computed(graph: &Graph, value: Value, dims: &[i64], len: usize) -> Option<Vec<f64>> {
    let (node, dtype) = (graph.producer(value), graph.dtype(value));
    let moves =
        matches!(node.op, Op::Concat { .. } | Op::Slice { .. } | Op::Pad | Op::Gather { .. });
    if !(node.op.is_elementwise() || node.op == Op::Iota || moves) {
        return None;
    }
    let operands =
        node.operands.iter().map(|&it| Elements::of(graph, it)).collect::<Option<Vec<_>>>()?;
    let mut index = vec![0; dims.len()];
    let element = |mut place: usize| {
        for (at, &size) in index.iter_mut().zip(dims).rev() {
            (*at, place) = (place as i64 % size, place / size as usize);
        }
        match &node.op {
            Op::Iota => Some(index[0] as f64),
            &Op::Concat { axis } => {
                node.operands.iter().zip(&operands).find_map(|(&part, elements)| {
                    let len = graph.ty(part).sizes[axis].known()?;
                    if index[axis] < len {
                        return Some(elements.at(&index));
                    }
                    index[axis] -= len;
                    None
                })
            }
            Op::Slice { axes, steps } => {
                for ((&axis, step), &start) in axes.iter().zip(steps).zip(&operands[1].numbers) {
                    index[axis] = start as i64 + index[axis] * step;
                }
                Some(operands[0].at(&index))
            }
            Op::Pad => {
                for (at, before) in index.iter_mut().zip(&operands[1].numbers) {
                    *at -= *before as i64;
                }
                let sizes = graph.ty(node.operands[0]).dims()?;
                let is_within = index.iter().zip(sizes).all(|(at, size)| (0..size).contains(at));
                Some(if is_within { operands[0].at(&index) } else { operands[2].at(&[]) })
            }
            &Op::Gather { axis } => {
                let (before, rest) = index.split_at(axis);
                let (listed, after) = rest.split_at(graph.rank(node.operands[1]));
                let (at, size) = (
                    operands[1].at(listed) as i64,
                    graph.ty(node.operands[0]).sizes[axis].known()?,
                );
                if (0..size).contains(&at) {
                    Some(operands[0].at(&[before, &[at], after].concat()))
                } else {
                    None
                }
            }
            op => elementwise(op, dtype, |operand| operands[operand].at(&index)),
        }
    };
    (0..len).map(element).collect()
}

fn elementwise(op: &Op, dtype: DType, operand: impl Fn(usize) -> f64) -> Option<f64> {
    let (x, flag) = (operand(0), |holds: bool| f64::from(u8::from(holds)));
    Some(match op {
        Op::Unary(Unary::Neg) => -x,
        Op::Unary(Unary::Abs) => x.abs(),
        Op::Unary(Unary::Floor) => x.floor(),
        Op::Unary(Unary::Ceil) => x.ceil(),
        Op::Unary(Unary::Sqrt) => x.sqrt(),
        Op::Unary(Unary::Exp) => x.exp(),
        Op::Unary(Unary::Log) => x.ln(),
        Op::Unary(Unary::Sin) => x.sin(),
        Op::Unary(Unary::Cos) => x.cos(),
        Op::Unary(Unary::Not) if dtype == DType::BOOL => flag(x == 0.0),
        Op::Binary(Binary::Add) => x + operand(1),
        Op::Binary(Binary::Sub) => x - operand(1),
        Op::Binary(Binary::Mul) => x * operand(1),
        Op::Binary(Binary::Div) if dtype.is_float() => x / operand(1),
        Op::Binary(Binary::Max | Binary::Min) if x.is_nan() || operand(1).is_nan() => f64::NAN,
        Op::Binary(Binary::Max) => x.max(operand(1)),
        Op::Binary(Binary::Min) => x.min(operand(1)),
        Op::Binary(Binary::And) if dtype == DType::BOOL => x.min(operand(1)),
        Op::Binary(Binary::Or) if dtype == DType::BOOL => x.max(operand(1)),
        Op::Compare(Comparison::Equal) => flag(x == operand(1)),
        Op::Compare(Comparison::Less) => flag(x < operand(1)),
        Op::Compare(Comparison::LessOrEqual) => flag(x <= operand(1)),
        Op::Select => operand(if x == 0.0 { 2 } else { 1 }),
        Op::Cast(_) if dtype.is_integer() => x.trunc(),
        Op::Cast(_) => x,
        _ => return None,
    })
}
