//! Ops that combine or rank the elements along axes.

use graphfrost_base::Result;
use graphfrost_ir::DType;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Combine, Size, Span, Value};

use super::Translation::{self, Many, One};
use crate::node::TfNode;

pub const RULES: &[Translation] = &[
    One("Sum", |b, op| reduce(b, op, Combine::Sum, op["input"])),
    One("Prod", |b, op| reduce(b, op, Combine::Product, op["input"])),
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
        let places = b.arg_extreme(op["input"], axis, op.op() == "ArgMax");
        b.cast(places, op.dtype("output_type")?)
    }),
    One("Cumsum", |b, op| {
        let axis = op.axis(b, "axis", op["x"])?;
        Ok(b.cumulative_sum(op["x"], axis, op.flag("exclusive"), op.flag("reverse")))
    }),
    One("Cumprod", cumulative_product),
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

fn count(b: &mut Builder, op: &TfNode, flags: Value) -> Result<Value> {
    b.cast(flags, DType::INT32).and_then(|ones| reduce(b, op, Combine::Sum, ones))
}

/// Each round multiplies by the products that end twice as far back as in the round before.
fn cumulative_product(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let axis = op.axis(b, "axis", op["x"])?;
    let (sizes, reversed) =
        (b.sizes(op["x"]), if op.flag("reverse") { vec![axis] } else { vec![] });
    let shifted = |b: &mut Builder, x, by| {
        let mut margins = vec![[Known(0); 2]; sizes.len()];
        margins[axis][0] = by;
        b.pad_with(x, &margins, 1.0).and_then(|it| b.slice(it, &[Span::new(axis, 0, sizes[axis])]))
    };
    let x = b.reverse(op["x"], &reversed)?;
    let x = shifted(b, x, Known(op.flag("exclusive").into()))?;

    let types =
        vec![(DType::INT64, Vec::new()), (b.dtype(x), sizes.iter().copied().map(Some).collect())];
    let [distance, products] = b.open_region(&types)[..] else { unreachable!("one for each type") };
    let round = (|| {
        let (earlier, doubled) =
            (shifted(b, products, Size::Dynamic(distance))?, b.mul(distance, 2.0)?);
        Result::Ok(vec![b.less(doubled, sizes[axis])?, doubled, b.mul(products, earlier)?])
    })();
    let body = b.close_region(round.clone().unwrap_or_default());
    round?;
    let (starts, one) = (b.less(Known(1), sizes[axis])?, b.size_value(Known(1)));
    let products = b.repeat(starts, &[one, x], types, body)[1];
    b.reverse(products, &reversed)
}
