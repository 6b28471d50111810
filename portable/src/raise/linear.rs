//! Takes away the reshapes that stand around products, and between them and their biases.

use graphfrost_base::Result;

use crate::{Binary, Builder, Op, Value};

/// A product with one matrix, or a layer norm, works on the rows of a tensor of any rank.
pub fn op_between_reshapes(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let Some(&[inner, _]) = b.operands_of(value, &Op::Reshape) else { return Ok(None) };
    let (op, operands) = (b.producer(inner).op.clone(), b.producer(inner).operands.clone());
    let Some(&rows) = operands.first() else { return Ok(None) };
    let x = b.operands_of(rows, &Op::Reshape).map_or(rows, |operands| operands[0]);
    let [before, flat, made, after] = [x, rows, inner, value].map(|it| b.sizes(it));
    let keeps_rows = before.len() >= 2
        && before.len() == after.len()
        && before[..before.len() - 1] == after[..after.len() - 1]
        && before.last() == flat.last()
        && after.last() == made.last();
    match op {
        Op::MatMul if keeps_rows && b.rank(operands[1]) == 2 => b.matmul(x, operands[1]).map(Some),
        Op::LayerNorm { epsilon } if keeps_rows => Ok(Some(b.layer_norm(x, epsilon))),
        _ => Ok(None),
    }
}

/// Moves a bias or an activation up to its convolution or product, so that a writer can fuse them.
pub fn epilogue_after_reshape(b: &mut Builder, value: Value) -> Result<Option<Value>> {
    let node = b.producer(value);
    let (op, mut operands) = (node.op.clone(), node.operands.clone());
    let is_activation = b.activation(node).is_some();
    if !is_activation && op != Op::Binary(Binary::Add) {
        return Ok(None);
    }
    let Some(&[source, _]) = b.operands_of(operands[0], &Op::Reshape) else { return Ok(None) };
    let is_product = |it| matches!(b.producer(it).op, Op::Conv { .. } | Op::MatMul);
    let is_biased = b.pair_of(source, Binary::Add).is_some_and(|[it, _]| is_product(it));
    if !(is_product(source) || is_activation && is_biased) {
        return Ok(None);
    }
    let sizes = b.sizes(value);
    if !is_activation {
        // The bias may span several axes, into which the product's last has been split.
        let (bias, width) = (b.sizes(operands[1]), b.sizes(source)[b.rank(source) - 1]);
        let spans_last = b.sizes(operands[0]) == sizes && sizes.ends_with(&bias);
        if b.tensor(operands[1]).is_none() || !spans_last || b.product(&bias) != width {
            return Ok(None);
        }
        operands[1] = b.flatten(operands[1])?;
    }
    operands[0] = source;
    b.elementwise(op, &operands).and_then(|result| b.reshape(result, &sizes)).map(Some)
}
