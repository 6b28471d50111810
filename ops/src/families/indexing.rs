//! Ops that choose elements, by index or by a condition.

use graphfrost_base::IndexSet;
use graphfrost_ir::{DType, Shape, Tensor};

use super::{NO_SUCH_AXIS, broadcast, common_shape};
use crate::Trait::{LeavesOperandsIntact, MovesSizes, Picks};
use crate::eval::cells::{Cells, Walk};
use crate::eval::number::Number::{Float, Int};
use crate::eval::number::Numbers;
use crate::eval::{Operation, REJECTED};
use crate::geometry::{self, Dims};
use crate::infer::{Inference, Inferred, OrStop, SCALAR, Stop, VECTOR, at_least, require};
use crate::{Attempt, Declined, NodeView, OrDecline, Row, decline_unless};

pub const ROWS: &[Row] = &[
    Row::of("Gather")
        .with(&[Picks, MovesSizes, LeavesOperandsIntact])
        .shape(|op| gather_dims(op, 0, 0))
        .kernel(|op| gather(op, 0)),
    Row::of("GatherV2")
        .with(&[Picks, MovesSizes, LeavesOperandsIntact])
        .ranks(&[("axis", SCALAR)])
        .shape(|op| gather_dims(op, op["axis"].integer()?, op.int("batch_dims").known()?))
        .kernel(|op| {
            decline_unless(op.int("batch_dims") == Some(0), "it has batch dimensions")?;
            gather(op, op.scalar("axis")?)
        }),
    Row::of("GatherNd")
        .with(&[LeavesOperandsIntact])
        .ranks(&[("indices", at_least(1))])
        .shape(gather_nd_dims)
        .kernel(gather_nd),
    Row::of("ScatterNd")
        .ranks(&[("indices", at_least(1)), ("updates", at_least(1)), ("shape", VECTOR)])
        .shape(scatter_nd_dims)
        .kernel(scatter_nd),
    Row::of("Where")
        .shape(|op| Ok(vec![-1, op["input"].shape.rank().map_or(-1, |rank| rank as i64)]))
        .kernel(find_nonzero),
    Row::of("Select").lends(is_a_choice).shape(select_dims).kernel(select),
    Row::of("SelectV2")
        .lends(is_a_choice)
        .shape(broadcast)
        .kernel(|op| choose(op, &op["condition"])),
    Row::of("TopKV2").ranks(&[("input", at_least(1)), ("k", SCALAR)]).shapes(top_k_dims),
    Row::of("Unique")
        .ranks(&[("x", VECTOR)])
        .shapes(|op| Ok(vec![vec![-1], op["x"].ranked(1)?]))
        .kernels(unique),
];

fn gather_dims(op: &Inference, axis: i64, batch_dims: i64) -> Inferred<Dims> {
    let (dims, indices) = (op["params"].dims()?, op["indices"].dims()?);
    let axis = geometry::axis(axis, dims.len()).or_clash(NO_SUCH_AXIS)?;
    match usize::try_from(batch_dims) {
        Ok(batch) if batch <= axis && batch <= indices.len() => {
            Ok([&dims[..axis], &indices[batch..], &dims[axis + 1..]].concat())
        }
        _ => Err(Stop::Unknown),
    }
}

fn gather(op: &Operation, axis: i64) -> Attempt<Tensor> {
    let (input, indices) = (&op["params"], op.integers("indices")?);
    let axis = geometry::axis(axis, input.dims().len()).or_decline(REJECTED)?;
    let (before, size, after) =
        (&input.dims()[..axis], input.dims()[axis], &input.dims()[axis + 1..]);
    decline_unless(indices.iter().all(|index| (0..size).contains(index)), REJECTED)?;
    let dims = [before, op["indices"].dims(), after].concat();
    op.admit(input.dtype(), &dims)?;
    let (cells, inner) = (Cells::of(input)?, geometry::product(after) as usize);
    op.tabulate(input.dtype(), &dims, |position| {
        let (row, index) = (position / inner / indices.len(), position / inner % indices.len());
        cells.get((row * size as usize + indices[index] as usize) * inner + position % inner)
    })
}

fn gather_nd_dims(op: &Inference) -> Inferred<Dims> {
    sliced_dims(op, op["params"].dims()?)
}

fn scatter_nd_dims(op: &Inference) -> Inferred<Dims> {
    let dims = op["shape"].sizes()?;
    let has_elements = |name| op[name].shape.element_count() > Some(0);
    let is_given_any = has_elements("indices") || has_elements("updates");
    require(!(dims.contains(&0) && is_given_any), "an empty result has no place for an update")?;
    match sliced_dims(op, &dims) {
        Ok(sliced) => {
            let fits = op["updates"].shape.is_compatible_with(&Shape::of(sliced));
            require(fits, "its updates are not one slice for each index")?;
        }
        Err(Stop::Unknown) => {}
        Err(stop) => return Err(stop),
    }
    Ok(dims)
}

/// The dimensions of the slices of `whole` that the rows of the operand `indices` name.
fn sliced_dims(op: &Inference, whole: &[i64]) -> Inferred<Dims> {
    let (&depth, outer) = op["indices"].dims()?.split_last().known()?;
    let inner = whole.get(usize::try_from(depth).ok().known()?..);
    Ok([outer, inner.or_clash("an index has more parts than there are axes")?].concat())
}

/// The slices of a tensor that the rows of the operand `indices` name.
struct Slices {
    /// Where each starts among the tensor's elements.
    starts: Vec<usize>,
    len: usize,
    /// The dimensions of all of them together.
    dims: Dims,
}

impl Slices {
    fn of(op: &Operation, whole: &[i64]) -> Attempt<Self> {
        /// TensorFlow has a kernel for each length of an index up to this.
        const MOST_PARTS: usize = 7;
        let (&depth, outer) = op["indices"].dims().split_last().or_decline(REJECTED)?;
        decline_unless(
            matches!(op.str("bad_indices_policy"), Some("" | "DEFAULT" | "ERROR" | "IGNORE")),
            REJECTED,
        )?;
        let (depth, is_empty) = (depth as usize, whole.contains(&0));
        decline_unless((1..=MOST_PARTS.min(whole.len())).contains(&depth) && !is_empty, REJECTED)?;
        let (len, mut starts) = (geometry::product(&whole[depth..]) as usize, Vec::new());
        for index in op.integers("indices")?.chunks(depth) {
            let mut slice = 0;
            for (&part, &size) in index.iter().zip(whole) {
                decline_unless((0..size).contains(&part), "an index is out of range")?;
                slice = slice * size + part;
            }
            starts.push(slice as usize * len);
        }
        Ok(Self { starts, len, dims: [outer, &whole[depth..]].concat() })
    }

    /// Where in the tensor the element at `position` among all the slices is.
    fn at(&self, position: usize) -> usize {
        self.starts[position / self.len] + position % self.len
    }
}

fn gather_nd(op: &Operation) -> Attempt<Tensor> {
    let (input, cells) = (&op["params"], Cells::of(&op["params"])?);
    let slices = Slices::of(op, input.dims())?;
    op.tabulate(input.dtype(), &slices.dims, |position| cells.get(slices.at(position)))
}

fn scatter_nd(op: &Operation) -> Attempt<Tensor> {
    let (updates, dims) = (&op["updates"], op.vector("shape")?);
    let (dtype, numbers) = (updates.dtype(), Numbers::of(updates)?);
    let mut sums = vec![None; op.admit(dtype, &dims)?];
    let slices = Slices::of(op, &dims)?;
    decline_unless(op["indices"].dims().len() > 1 && slices.dims == updates.dims(), REJECTED)?;
    decline_unless(dtype != DType::BOOL, "only numbers are summed")?;
    let zero = if dtype.is_float() { Float(0.0) } else { Int(0) };
    for position in 0..updates.len() as usize {
        let sum = &mut sums[slices.at(position)];
        decline_unless(sum.is_none() || !dtype.is_float(), "it would sum floats")?;
        *sum = sum.unwrap_or(zero).sum(numbers.get(position));
    }
    op.compute(dtype, &dims, |position| sums[position].or(Some(zero)))
}

/// A row with the index of each element that is not zero.
fn find_nonzero(op: &Operation) -> Attempt<Tensor> {
    /// TensorFlow has a kernel for each rank up to this.
    const MOST_AXES: usize = 5;
    let (input, numbers) = (&op["input"], Numbers::of(&op["input"])?);
    let (axes, rank) = (Walk::whole(input)?.axes, input.dims().len());
    decline_unless((1..=MOST_AXES).contains(&rank) && input.dtype() != DType::HALF, REJECTED)?;
    let found = Vec::from_iter((0..input.len() as usize).filter(|&it| !numbers.get(it).is_zero()));
    op.compute(DType::INT64, &[found.len() as i64, rank as i64], |position| {
        let (len, stride) = axes[position % rank];
        Some(Int((found[position / rank] as i64 / stride % len).into()))
    })
}

fn unique(op: &Operation) -> Attempt<Vec<Tensor>> {
    let (input, cells) = (&op["x"], Cells::of(&op["x"])?);
    let &[len] = input.dims() else { return Err(Declined::because(REJECTED)) };
    if input.dtype() != DType::STRING {
        let numbers = Numbers::of(input)?;
        // Elements are told apart by their bytes here, and by their values in TensorFlow.
        let is_odd = |it| matches!(it, Float(x) if x.is_nan() || x == 0.0 && x.is_sign_negative());
        let has_odd = (0..len as usize).any(|position| is_odd(numbers.get(position)));
        decline_unless(!has_odd, "it has a NaN or a negative zero")?;
    }
    let mut distinct = IndexSet::default();
    let places = Vec::from_iter((0..len as usize).map(|it| distinct.insert_full(cells.get(it)).0));
    let index_dtype = op.dtype("out_idx").or_decline(REJECTED)?;
    Ok(vec![
        op.tabulate(input.dtype(), &[distinct.len() as i64], |position| distinct[position])?,
        op.compute(index_dtype, &[len], |position| Some(Int(places[position] as i128)))?,
    ])
}

fn is_a_choice(op: &NodeView, index: usize) -> bool {
    index != op.position("condition")
}

/// The older op does not broadcast, but its condition may be a scalar, or a vector that chooses rows.
fn select_dims(op: &Inference) -> Inferred<Dims> {
    let (shape, condition) = (common_shape(&[op["t"], op["e"]])?, &op["condition"].shape);
    let dims = shape.dims().known()?;
    let fits = match condition.dims() {
        Some([]) | None => true,
        Some(&[rows]) => dims.first().is_some_and(|&size| geometry::unify(size, rows).is_some()),
        Some(_) => shape.is_compatible_with(condition),
    };
    require(fits, "its condition has another shape")?;
    Ok(dims.to_vec())
}

fn select(op: &Operation) -> Attempt<Tensor> {
    let (condition, dims) = (&op["condition"], op["t"].dims());
    decline_unless(dims == op["e"].dims(), REJECTED)?;
    match *condition.dims() {
        [rows] if dims.first() == Some(&rows) => {
            let mut column = vec![1; dims.len()];
            column[0] = rows;
            choose(op, &condition.reshaped(&column)?)
        }
        ref own if own.is_empty() || own == dims => choose(op, condition),
        _ => Err(Declined::because(REJECTED)),
    }
}

fn choose(op: &Operation, condition: &Tensor) -> Attempt<Tensor> {
    let (then, otherwise) = (&op["t"], &op["e"]);
    decline_unless(then.dtype() == otherwise.dtype(), REJECTED)?;
    let dims = geometry::broadcast(then.dims(), otherwise.dims())
        .and_then(|dims| geometry::broadcast(condition.dims(), &dims))
        .or_decline(REJECTED)?;
    op.admit(then.dtype(), &dims)?;
    let spread = |tensor| Attempt::Ok((Walk::broadcast(tensor, &dims)?, Cells::of(tensor)?));
    let ((walk, flags), sides) = (spread(condition)?, [spread(otherwise)?, spread(then)?]);
    op.tabulate(then.dtype(), &dims, |position| {
        let (walk, cells) = &sides[usize::from(flags.get(walk.at(position)) != [0])];
        cells.get(walk.at(position))
    })
}

fn top_k_dims(op: &Inference) -> Inferred<Vec<Dims>> {
    let ((&len, outer), k) = (op["input"].dims()?.split_last().known()?, op["k"].integer().ok());
    require(
        k.is_none_or(|k| k >= 0 && (len < 0 || k <= len)),
        "a row has no such number of elements",
    )?;
    Ok(vec![[outer, &[k.unwrap_or(-1)]].concat(); 2])
}
