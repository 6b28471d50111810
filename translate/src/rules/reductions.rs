//! Ops that combine or rank the elements along axes.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Combine, Size, Span, Unary, Value};

use super::Translation::{self, Many, One};
use crate::node::TfNode;

pub const RULES: &[Translation] = &[
    One("Sum", |b, op| reduce(b, op, Combine::Sum, op["input"])),
    One("Prod", product),
    One("Max", |b, op| reduce(b, op, Combine::Max, op["input"])),
    One("Min", |b, op| reduce(b, op, Combine::Min, op["input"])),
    One("Mean", |b, op| {
        let axes = op.axes(b, "reduction_indices", op["input"])?;
        b.mean(op["input"], &axes, op.flag("keep_dims"))
    }),
    One("Any", |b, op| count(b, op, op["input"]).and_then(|set| b.less(0.0, set))),
    One("All", |b, op| {
        let unset = b.not(op["input"]).and_then(|is_unset| count(b, op, is_unset))?;
        b.equal(unset, 0.0)
    }),
    One("ArgMax ArgMin", |b, op| {
        let axis = op.axis(b, "dimension", op["input"])?;
        let (mut x, is_greatest) = (op["input"], op.op() == "ArgMax");
        if b.dtype(x).is_float() {
            // TensorFlow passes over a NaN, even in the first place.
            let worst = if is_greatest { f64::NEG_INFINITY } else { f64::INFINITY };
            x = b.unary(Unary::IsNan, x).and_then(|is_nan| b.select(is_nan, worst, x))?;
        }
        let places = b.arg_extreme(x, axis, is_greatest);
        b.cast(places, op.dtype("output_type")?)
    }),
    One("Cumsum", |b, op| {
        let axis = op.axis(b, "axis", op["x"])?;
        Ok(b.cumulative_sum(op["x"], axis, op.flag("exclusive"), op.flag("reverse")))
    }),
    One("Cumprod", |b, op| {
        let axis = op.axis(b, "axis", op["x"])?;
        let reversed = if op.flag("reverse") { vec![axis] } else { vec![] };
        let x = b.reverse(op["x"], &reversed)?;
        let x = shifted(b, x, axis, Known(op.flag("exclusive").into()))?;
        running_products(b, x, axis).and_then(|products| b.reverse(products, &reversed))
    }),
    Many("TopKV2", |b, op| {
        // Any order will do if none is asked for.
        op.ignore(&["sorted"]);
        let top = op.size(b, "k").and_then(|k| b.top_k(op["input"], k))?;
        Ok(vec![top[0], b.cast(top[1], op.dtype("index_type")?)?])
    }),
];

fn reduce(b: &mut Builder, op: &TfNode, combine: Combine, x: Value) -> Result<Value> {
    let axes = op.axes(b, "reduction_indices", x)?;
    b.reduce(combine, x, &axes, op.flag("keep_dims"))
}

/// Only whether this is zero matters, so it need not be exact.
fn count(b: &mut Builder, op: &TfNode, flags: Value) -> Result<Value> {
    b.cast(flags, DType::FLOAT).and_then(|ones| reduce(b, op, Combine::Sum, ones))
}

/// Runtimes multiply integers along an axis as doubles, which neither wrap nor hold every `int64`.
fn product(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let mut x = op["input"];
    if !b.dtype(x).is_integer() || b.has_natural_elements(x)? {
        return reduce(b, op, Combine::Product, x);
    }
    let mut axes = op.axes(b, "reduction_indices", x)?;
    axes.reverse();
    let keeps_axes = op.flag("keep_dims");
    for axis in axes {
        let len = b.sizes(x)[axis];
        let from_one = after_ones(b, x, axis, Known(1))?;
        let (products, last) = (running_products(b, from_one, axis)?, b.size_value(len));
        x = b.gather(products, last, axis)?;
        if keeps_axes {
            x = b.expand(x, axis)?;
        }
    }
    Ok(x)
}

fn after_ones(b: &mut Builder, x: Value, axis: usize, count: Size) -> Result<Value> {
    let mut margins = vec![[Known(0); 2]; b.rank(x)];
    margins[axis][0] = count;
    b.pad_with(x, &margins, 1.0)
}

/// `x` moved towards the end of an axis, with ones in the places that it leaves.
fn shifted(b: &mut Builder, x: Value, axis: usize, distance: Size) -> Result<Value> {
    let (len, longer) = (b.sizes(x)[axis], after_ones(b, x, axis, distance)?);
    b.slice(longer, &[Span::new(axis, 0, len)])
}

/// Each round multiplies by the products that end twice as far back as in the round before.
fn running_products(b: &mut Builder, mut x: Value, axis: usize) -> Result<Value> {
    let sizes = b.sizes(x);
    if let Known(len) = sizes[axis] {
        for distance in (0..63).map(|round| 1 << round).take_while(|&distance| distance < len) {
            x = shifted(b, x, axis, Known(distance)).and_then(|earlier| b.mul(x, earlier))?;
        }
        return Ok(x);
    }
    let types =
        vec![(DType::INT64, Vec::new()), (b.dtype(x), sizes.iter().copied().map(Some).collect())];
    let [distance, products] = b.open_region(&types)[..] else { unreachable!("one for each type") };
    let round = (|| {
        let (earlier, doubled) =
            (shifted(b, products, axis, Size::Dynamic(distance))?, b.mul(distance, 2.0)?);
        Result::Ok(vec![b.less(doubled, sizes[axis])?, doubled, b.mul(products, earlier)?])
    })();
    let body = b.close_region(round.clone().unwrap_or_default());
    round?;
    let (starts, one) = (b.less(Known(1), sizes[axis])?, b.size_value(Known(1)));
    Ok(b.repeat(starts, &[one, x], types, body)[1])
}
