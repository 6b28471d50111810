//! Ops that sort rows into numbered segments.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;
use graphfrost_portable::Size::Known;
use graphfrost_portable::{Builder, Combine, Size, Span, Unary, Value};

use super::Translation::{self, Many, One};
use crate::node::{TfNode, require};

pub const RULES: &[Translation] = &[
    One("UnsortedSegmentSum", |b, op| unsorted(b, op, Combine::Sum)),
    One("UnsortedSegmentProd", |b, op| unsorted(b, op, Combine::Product)),
    One("UnsortedSegmentMax", |b, op| unsorted(b, op, Combine::Max)),
    One("UnsortedSegmentMin", |b, op| unsorted(b, op, Combine::Min)),
    One("SegmentSum", |b, op| Segments::sorted(b, op)?.combine(b, op["data"], Combine::Sum)),
    One("SegmentProd", |b, op| Segments::sorted(b, op)?.combine(b, op["data"], Combine::Product)),
    One("SegmentMax", |b, op| sorted_extreme(b, op, Combine::Max)),
    One("SegmentMin", |b, op| sorted_extreme(b, op, Combine::Min)),
    One("SegmentMean", |b, op| mean(b, op, op["data"], false)),
    One("SparseSegmentSum", |b, op| {
        let rows = picked_rows(b, op)?;
        Segments::sorted(b, op)?.combine(b, rows, Combine::Sum)
    }),
    One("SparseSegmentMean", |b, op| picked_rows(b, op).and_then(|rows| mean(b, op, rows, false))),
    One("SparseSegmentSqrtN", |b, op| picked_rows(b, op).and_then(|rows| mean(b, op, rows, true))),
    One("Bincount DenseBincount", count_bins),
    Many("DynamicPartition", partition),
    One("DynamicStitch ParallelDynamicStitch", stitch),
];

struct Segments {
    /// The segment of each row, as `int64`. A row with a negative one is dropped.
    ids: Value,
    count: Size,
}

impl Segments {
    /// As many as the greatest id needs.
    fn of(b: &mut Builder, ids: Value) -> Result<Self> {
        Ok(Self { count: length_for(b, ids)?, ids: b.cast(ids, DType::INT64)? })
    }

    fn sorted(b: &mut Builder, op: &TfNode) -> Result<Self> {
        Self::of(b, op["segment_ids"])
    }

    /// An empty segment has the value that `combine` starts from.
    fn combine(&self, b: &mut Builder, rows: Value, combine: Combine) -> Result<Value> {
        let dtype = b.dtype(rows);
        let start = match combine {
            Combine::Sum => 0.0,
            Combine::Product => 1.0,
            Combine::Max => -greatest(dtype),
            Combine::Min => greatest(dtype),
        };
        self.combine_from(b, rows, start, combine)
    }

    /// A NaN wins a maximum or a minimum. A sum of squares is NaN only if an element is.
    fn combine_from(
        &self,
        b: &mut Builder,
        rows: Value,
        start: f64,
        combine: Combine,
    ) -> Result<Value> {
        let combined = self.scatter(b, rows, start, Some(combine))?;
        if !b.dtype(rows).is_float() || matches!(combine, Combine::Sum | Combine::Product) {
            return Ok(combined);
        }
        let squares =
            b.mul(rows, rows).and_then(|it| self.scatter(b, it, 0.0, Some(Combine::Sum)))?;
        b.unary(Unary::IsNan, squares).and_then(|has_nan| b.select(has_nan, squares, combined))
    }

    /// The rows that are dropped go to one more segment, which is cut off.
    fn scatter(
        &self,
        b: &mut Builder,
        rows: Value,
        start: f64,
        combine: Option<Combine>,
    ) -> Result<Value> {
        let (sizes, listed) = (b.sizes(rows), b.rank(self.ids));
        require(listed <= sizes.len(), "it needs an id for each row")?;
        let ids = b
            .less(self.ids, 0.0)
            .and_then(|is_dropped| b.select(is_dropped, self.count, self.ids))?;
        let (number, with_spare) = (b.product(&b.sizes(ids)), b.plus(self.count, 1));
        let ids = b.reshape(ids, &[number, Known(1)])?;
        let rows = b.reshape(rows, &[&[number], &sizes[listed..]].concat())?;
        let empty = b.filled(b.dtype(rows), start, &[&[with_spare], &sizes[listed..]].concat())?;
        let filled = b.scatter_nd(empty, ids, rows, combine)?;
        b.slice(filled, &[Span::new(0, 0, self.count)])
    }

    /// How many rows each segment has, shaped to broadcast over `result`.
    fn lens(&self, b: &mut Builder, result: Value) -> Result<Value> {
        let ones = b.filled(DType::INT32, 1.0, &b.sizes(self.ids))?;
        self.combine(b, ones, Combine::Sum).and_then(|lens| b.append_axes(lens, b.rank(result)))
    }
}

/// The length of the shortest axis that has all of `indices`.
pub fn length_for(b: &mut Builder, indices: Value) -> Result<Size> {
    if let Some(known) = b.tensor(indices) {
        return Ok(Known(known.integers()?.into_iter().fold(-1, i64::max).saturating_add(1)));
    }
    let flat = b.cast(indices, DType::INT64).and_then(|wide| b.flatten(wide))?;
    let listed = b.pad_axis(flat, 0, [Known(1), Known(0)], -1.0)?;
    let last = b.reduce(Combine::Max, listed, &[0], false)?;
    Ok(b.plus(Size::Dynamic(last), 1))
}

/// The greatest finite number of a dtype. The builder brings a larger one into an integer's range.
pub fn greatest(dtype: DType) -> f64 {
    match dtype {
        DType::HALF => 65504.0,
        DType::BFLOAT16 => f32::from_bits(0x7f7f_0000).into(),
        DType::FLOAT => f32::MAX.into(),
        _ => f64::MAX,
    }
}

fn unsorted(b: &mut Builder, op: &TfNode, combine: Combine) -> Result<Value> {
    let (ids, count) = (b.cast(op["segment_ids"], DType::INT64)?, op.size(b, "num_segments")?);
    Segments { ids, count }.combine(b, op["data"], combine)
}

/// An empty segment is zero.
fn sorted_extreme(b: &mut Builder, op: &TfNode, combine: Combine) -> Result<Value> {
    let segments = Segments::sorted(b, op)?;

    let extremes = segments.combine_from(b, op["data"], combine.neutral(), combine)?;
    let is_empty = segments.lens(b, extremes).and_then(|lens| b.equal(lens, 0.0))?;
    b.select(is_empty, 0.0, extremes)
}

fn picked_rows(b: &mut Builder, op: &TfNode) -> Result<Value> {
    op.ignore(&["sparse_gradient"]);
    require(b.rank(op["data"]) > 0, "it needs rows")?;
    b.gather(op["data"], op["indices"], 0)
}

/// The sum of each segment over the number of its rows, or over the root of that.
fn mean(b: &mut Builder, op: &TfNode, rows: Value, takes_root: bool) -> Result<Value> {
    let segments = Segments::sorted(b, op)?;
    let sums = segments.combine(b, rows, Combine::Sum)?;
    let lens = segments.lens(b, sums).and_then(|lens| b.max(lens, 1.0))?;
    let lens = b.cast(lens, b.dtype(sums))?;
    let divisors = if takes_root { b.unary(Unary::Sqrt, lens)? } else { lens };
    b.div(sums, divisors)
}

/// A number past the last bin is left out. Empty weights stand for ones. The rows of a matrix may
/// each be counted apart.
fn count_bins(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (bins, count) = (b.cast(op.first(), DType::INT64)?, op.size(b, "size")?);
    let (weights, all) = (b.flatten(op["weights"])?, b.product(&b.sizes(bins)));
    let (dtype, is_binary) =
        (op.dtype("T")?, op.has_attr("binary_output") && op.flag("binary_output"));
    let weights = if is_binary || b.sizes(weights) == [Known(0)] {
        // More runtimes can sum segments of these, and a plain count fits in them.
        let narrow = if dtype == DType::INT64 { DType::INT32 } else { dtype };
        b.filled(narrow, 1.0, &b.sizes(bins))?
    } else {
        let lacking = b.minus(all, b.sizes(weights)[0]);
        let padded = b.pad_axis(weights, 0, [Known(0), lacking], 1.0)?;
        b.reshape(padded, &b.sizes(bins))?
    };
    let (mut ids, mut sizes) = (bins, vec![count]);
    if op.op() == "DenseBincount" && b.rank(bins) == 2 {
        sizes.insert(0, b.sizes(bins)[0]);
        let rows = b.iota(sizes[0]);
        ids = b
            .mul(rows, count)
            .and_then(|it| b.insert_axis(it, 1))
            .and_then(|it| b.add(it, bins))?;
    }
    let ids = b.less(bins, count).and_then(|is_within| b.select(is_within, ids, -1.0))?;
    let counts = Segments { ids, count: b.product(&sizes) }.combine(b, weights, Combine::Sum)?;
    let counts = if is_binary { b.min(counts, 1.0)? } else { counts };
    b.cast(counts, dtype).and_then(|counts| b.reshape(counts, &sizes))
}

fn partition(b: &mut Builder, op: &TfNode) -> Result<Vec<Value>> {
    let part = |index| {
        let places = b.equal(op["partitions"], index as f64).and_then(|is_in| b.nonzero(is_in))?;
        b.gather_nd(op["data"], places, 0)
    };
    (0..op.result_count).map(part).collect()
}

/// Of two rows for one place the later wins, so each place takes the greatest number of a row.
fn stitch(b: &mut Builder, op: &TfNode) -> Result<Value> {
    let (mut places, mut rows) = (Vec::new(), Vec::new());
    for (&indices, &data) in op.list("indices").iter().zip(op.list("data")) {
        let (flat, sizes) = (b.flatten(indices)?, b.sizes(data));
        let row = sizes
            .get(b.rank(indices)..)
            .ok_or_else(|| err!(Invalid, "it needs a row for each index"))?;
        rows.push(b.reshape(data, &[&b.sizes(flat), row].concat())?);
        places.push(flat);
    }
    let (places, rows) = (b.concat(&places, 0)?, b.concat(&rows, 0)?);
    let numbers = b.iota(b.sizes(places)[0]);
    let numbers = b.cast(numbers, DType::INT32)?;
    let chosen = Segments::of(b, places)?.scatter(b, numbers, 0.0, Some(Combine::Max))?;
    b.gather(rows, chosen, 0)
}
