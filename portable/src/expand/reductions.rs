//! Ops that combine the elements along axes.

use graphfrost_base::Result;

use crate::Size::Known;
use crate::{Binary, Builder, Combine, Unary, Value};

/// The last of the running sums or products, for runtimes that reduce integers by way of floats.
pub fn reduce_integers(
    b: &mut Builder,
    combine: Combine,
    mut x: Value,
    axes: &[usize],
    keeps_axes: bool,
) -> Result<Option<Value>> {
    if !b.dtype(x).is_integer() || !matches!(combine, Combine::Sum | Combine::Product) {
        return Ok(None);
    }
    for &axis in axes.iter().rev() {
        let (last, margin) = (b.size_value(b.sizes(x)[axis]), [Known(1), Known(0)]);
        let running = if combine == Combine::Sum {
            b.pad_axis(x, axis, margin, 0.0).map(|it| b.cumulative_sum(it, axis, false, false))?
        } else {
            b.pad_axis(x, axis, margin, 1.0).and_then(|it| b.running(Binary::Mul, it, axis))?
        };
        x = b.gather(running, last, axis)?;
        if keeps_axes {
            x = b.insert_axis(x, axis)?;
        }
    }
    Ok(Some(x))
}

pub fn mean(b: &mut Builder, x: Value, axes: &[usize], keeps_axes: bool) -> Result<Value> {
    let (sum, count) = (b.reduce(Combine::Sum, x, axes, keeps_axes)?, b.count_along(x, axes));
    b.div(sum, count)
}

pub fn arg_extreme(b: &mut Builder, x: Value, axis: usize, is_greatest: bool) -> Result<Value> {
    let (combine, len) = (if is_greatest { Combine::Max } else { Combine::Min }, b.sizes(x)[axis]);
    let is_extreme = b.reduce(combine, x, &[axis], true).and_then(|it| b.equal(x, it))?;
    let places = b.iota(len);
    let places =
        b.append_axes(places, b.rank(x) - axis).and_then(|it| b.select(is_extreme, it, len))?;
    b.reduce(Combine::Min, places, &[axis], false)
}

pub fn softmax(b: &mut Builder, x: Value, is_log: bool) -> Result<Value> {
    let last = [b.rank(x) - 1];
    let shifted = b.reduce(Combine::Max, x, &last, true).and_then(|most| b.sub(x, most))?;
    let exp = b.unary(Unary::Exp, shifted)?;
    let sum = b.reduce(Combine::Sum, exp, &last, true)?;
    if is_log {
        b.unary(Unary::Log, sum).and_then(|log| b.sub(shifted, log))
    } else {
        b.div(exp, sum)
    }
}

pub fn layer_norm(b: &mut Builder, x: Value, epsilon: f32) -> Result<Value> {
    let last = [b.rank(x) - 1];
    let deviation = b.mean(x, &last, true).and_then(|mean| b.sub(x, mean))?;
    let variance = b.mul(deviation, deviation).and_then(|squares| b.mean(squares, &last, true))?;
    let factor = b.add(variance, f64::from(epsilon)).and_then(|it| b.unary(Unary::Rsqrt, it))?;
    b.mul(deviation, factor)
}

pub fn matmul_of_integers(b: &mut Builder, x: Value, y: Value) -> Result<Option<Value>> {
    if !b.dtype(x).is_integer() {
        return Ok(None);
    }
    let (x, y) = (b.insert_axis(x, b.rank(x))?, b.insert_axis(y, b.rank(y) - 2)?);
    let products = b.mul(x, y)?;
    b.reduce(Combine::Sum, products, &[b.rank(products) - 2], false).map(Some)
}
