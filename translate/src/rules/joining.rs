//! Ops that join tensors along an axis, or split one.

use graphfrost_base::Result;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Size, Span, Value};

use super::Translation::{self, Many, One};
use crate::node::{TfNode, axis, require};

pub const RULES: &[Translation] = &[
    One("Concat", |b, op| concat(b, op, "concat_dim")),
    One("ConcatV2", |b, op| concat(b, op, "axis")),
    One("Pack", |b, op| {
        let (rank, parts) = (b.rank(op.first()), op.list("values"));
        require(parts.iter().all(|&part| b.rank(part) == rank), "its operands differ in rank")?;
        let axis = axis(op.int("axis")?, rank + 1)?;
        let parts =
            parts.iter().map(|&part| b.insert_axis(part, axis)).collect::<Result<Vec<_>>>()?;
        b.concat(&parts, axis)
    }),
    Many("Unpack", |b, op| {
        let (axis, mut sizes) = (axis(op.int("axis")?, b.rank(op["value"]))?, b.sizes(op["value"]));
        sizes.remove(axis);
        let parts = cut(b, op["value"], axis, &vec![Known(1); op.result_count])?;
        parts.into_iter().map(|part| b.reshape(part, &sizes)).collect()
    }),
    Many("Split", |b, op| {
        let axis = op.axis(b, "split_dim", op["value"])?;
        let len = b.over(b.sizes(op["value"])[axis], op.result_count as i64);
        cut(b, op["value"], axis, &vec![len; op.result_count])
    }),
    Many("SplitV", split_unevenly),
];

fn concat(b: &mut Builder, op: &TfNode, axis: &str) -> Result<Value> {
    let parts = op.list("values");
    op.axis(b, axis, parts[0]).and_then(|axis| b.concat(parts, axis))
}

fn split_unevenly(b: &mut Builder, op: &TfNode) -> Result<Vec<Value>> {
    let (axis, mut lens) = (op.axis(b, "split_dim", op["value"])?, b.elements(op["size_splits"])?);
    require(lens.len() == op.result_count, "it needs a size for each part")?;
    // One size may be -1, and then takes what the others leave.
    let mut left = b.sizes(op["value"])[axis];
    for &len in &lens {
        let taken = b.larger(len, 0);
        left = b.minus(left, taken);
    }
    for len in &mut lens {
        *len = super::slicing::unless_negative(b, *len, left)?;
    }
    cut(b, op["value"], axis, &lens)
}

fn cut(b: &mut Builder, x: Value, axis: usize, lens: &[Size]) -> Result<Vec<Value>> {
    let (mut start, mut parts) = (Known(0), Vec::new());
    for &len in lens {
        parts.push(b.slice(x, &[Span::new(axis, start, len)])?);
        start = b.plus(start, len);
    }
    b.agreed(start, b.sizes(x)[axis])?;
    Ok(parts)
}
