//! The facts of a node's results, from those of its operands.

use std::ops::Range;

use graphfrost_base::limits;
use graphfrost_ir::{DType, Shape, Tensor, op};

use super::fact::{Contents, Fact, GAP};
use super::site::{Inferred, OrStop, Site, Stop};
use super::{geometry, ranks, rules};
use crate::eval;

/// The facts of the leading results.
pub fn results(site: &Site) -> Inferred<Vec<Fact>> {
    match op::without_ref(site.op()) {
        "Const" => Ok(vec![constant(site).known()?]),
        "Enter" | "Exit" | "Identity" | "LoopCond" | "NextIteration" | "PreventGradient"
        | "Snapshot" | "StopGradient" | "Switch" => {
            Ok(vec![site.operand(0)?.clone(); site.results])
        }
        "IdentityN" => Ok(site.operands.iter().map(|&operand| operand.clone()).collect()),
        "Rank" | "Shape" | "ShapeN" | "Size" => {
            Ok(site.operands.iter().map(|operand| measure(site, &operand.shape)).collect())
        }
        op if op.starts_with("TensorList") => Ok(vec![list(site)?]),
        op if op.starts_with("TensorArray") => array(site),
        _ => {
            ranks::check(site)?;
            match evaluated(site).or_else(|| partly_evaluated(site)) {
                Some(facts) => Ok(facts),
                None => Ok(rules::shapes(site)?.into_iter().map(Fact::shaped).collect()),
            }
        }
    }
}

fn constant(site: &Site) -> Option<Fact> {
    let value = site.attrs().get("value")?;
    let shape = value.tensor_shape()?;
    let is_small = shape.element_count()? <= limits::RANK as u64;
    Some(if is_small { Fact::of(value.to_tensor().ok()?) } else { Fact::shaped(shape) })
}

fn measure(site: &Site, shape: &Shape) -> Fact {
    let or_gap = |size: i64| if size < 0 { GAP } else { size };
    let (dims, values) = match (site.op(), shape.dims()) {
        ("Rank" | "Size", None) => return Fact::shaped(Shape::scalar()),
        (_, None) => return Fact::shaped(Shape::of([-1])),
        ("Rank", Some(dims)) => (vec![], vec![dims.len() as i64]),
        ("Size", Some(dims)) => (vec![], vec![or_gap(geometry::product(dims))]),
        (_, Some(dims)) => (vec![dims.len() as i64], dims.iter().copied().map(or_gap).collect()),
    };
    site.dtype.and_then(|dtype| Fact::of_integers(dtype, &dims, &values)).unwrap_or_default()
}

fn evaluated(site: &Site) -> Option<Vec<Fact>> {
    let operands = site.operands.iter().map(|operand| operand.constant().cloned());
    let results = eval::evaluate(site.node, &operands.collect::<Option<Vec<_>>>()?)?;
    Some(results.into_iter().map(Fact::of).collect())
}

/// An op that only moves integers about moves the gaps among them just the same.
fn partly_evaluated(site: &Site) -> Option<Vec<Fact>> {
    let dtype = site.dtype.filter(|&dtype| dtype == DType::INT32 || dtype == DType::INT64)?;
    let moved: Range<usize> = match site.op() {
        "Cast" => {
            let source = site.operands.first()?;
            let Contents::Partial(wide) = &source.contents else { return None };
            let values = wide.integers().ok()?;
            let fits = values.iter().all(|&value| value == GAP || i32::try_from(value).is_ok());
            return fits.then(|| vec![(*source).clone()]);
        }
        "ExpandDims" | "Gather" | "GatherV2" | "Reshape" | "Slice" | "Squeeze" | "StridedSlice"
        | "Unpack" => 0..1,
        "ConcatV2" => 0..site.operands.len().checked_sub(1)?,
        "Pack" => 0..site.operands.len(),
        _ => return None,
    };
    let operand = |(index, fact): (usize, &&Fact)| match moved.contains(&index) {
        true => Tensor::from_values(fact.shape.dims()?, &fact.with_gaps()?).ok(),
        false => fact.constant().cloned(),
    };
    let operands = site.operands.iter().enumerate().map(operand).collect::<Option<Vec<_>>>()?;
    let fact = |result: Tensor| Fact::of_integers(dtype, result.dims(), &result.integers().ok()?);
    eval::evaluate(site.node, &operands)?.into_iter().map(fact).collect()
}

/// The `TensorList` ops of a recurrent layer. An item that was never set reads as zeros, shaped
/// as declared or else as the other items are.
fn list(site: &Site) -> Inferred<Fact> {
    let held = || held_in(site, 0);
    let read = |asked: usize| {
        let (asked, items) = (site.operand(asked)?, held()?.1.unwrap_or_default());
        let Some(sizes) = asked.with_gaps().filter(|_| asked.shape.rank() == Some(1)) else {
            // Only a scalar asks for nothing.
            return if asked.shape.rank() == Some(0) { Ok(items) } else { Err(Stop::Unknown) };
        };
        let agreed = asked.as_shape().refine(&items).known()?;
        // A size that is asked for at run time is that of an item that was never set.
        let dims = agreed.dims().known()?.iter().zip(sizes);
        Ok(Shape::of(dims.map(|(&size, asked)| if asked == GAP { -1 } else { size })))
    };
    match site.op() {
        "TensorListReserve" => {
            let items = Some(site.operand(0)?.as_shape()).filter(Shape::is_static);
            Ok(Fact::list(site.integer(1).unwrap_or(-1), items))
        }
        "TensorListFromTensor" => {
            let (&len, each) = site.dims(0)?.split_first().valid()?;
            Ok(Fact::list(len, Some(Shape::of(each.iter().copied()))))
        }
        "TensorListSetItem" => {
            let ((len, items), item) = (held()?, site.shape(2)?);
            let len = if site.attrs().flag("resize_if_index_out_of_bounds") { -1 } else { len };
            Ok(Fact::list(len, Some(items.map_or(item.clone(), |items| items.join(&item)))))
        }
        "TensorListGetItem" => Ok(Fact::shaped(read(2)?)),
        "TensorListStack" => {
            let len = held()?.0.max(site.attrs().int("num_elements").unwrap_or(-1));
            Ok(Fact::shaped(Shape::of([&[len], read(1)?.dims().known()?].concat())))
        }
        _ => None.known(),
    }
}

/// The `TensorArray` ops of a TensorFlow 1 recurrent layer. The array's scalar flow, which orders
/// its reads after its writes, carries what is known of the items.
fn array(site: &Site) -> Inferred<Vec<Fact>> {
    let written = |item: Shape| {
        let items = held_in(site, 3)?.1;
        Ok(vec![Fact::list(-1, Some(items.map_or(item.clone(), |items| items.join(&item))))])
    };
    match site.op() {
        "TensorArrayV3" => {
            let items = site.attrs().shape("element_shape").filter(Shape::is_static);
            Ok(vec![Fact::UNKNOWN, Fact::list(-1, items)])
        }
        "TensorArrayWriteV3" => written(site.shape(2)?),
        "TensorArrayScatterV3" => {
            let each = site.dims(2).ok().and_then(|dims| dims.get(1..));
            written(each.map_or(Shape::UNKNOWN, |dims| Shape::of(dims.iter().copied())))
        }
        "TensorArrayReadV3" => Ok(vec![Fact::shaped(held_in(site, 2)?.1.known()?)]),
        "TensorArrayGatherV3" => {
            let items = held_in(site, 2)?.1.known()?;
            let dims = [&site.ranked(1, 1)?, items.dims().known()?].concat();
            Ok(vec![Fact::shaped(Shape::of(dims))])
        }
        _ => Err(Stop::Unknown),
    }
}

/// The length of the list that an operand is, and the shape of its items if any is set.
fn held_in(site: &Site, operand: usize) -> Inferred<(i64, Option<Shape>)> {
    match &site.operand(operand)?.contents {
        Contents::List { len, items } => Ok((*len, items.clone())),
        _ => Ok((-1, Some(Shape::UNKNOWN))),
    }
}
