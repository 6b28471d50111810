//! The shapes of the results of general ops.

use graphfrost_ir::Shape;

use super::geometry::{self, Dims};
use super::site::{Inferred, OrStop, Site, Stop, require};
use super::{layers, products};

/// The shapes of the leading results.
pub fn shapes(site: &Site) -> Inferred<Vec<Shape>> {
    let dims = match site.op() {
        "Split" | "SplitV" => split(site)?,
        "Unpack" => {
            let axis = [site.attrs().int("axis").unwrap_or(0)];
            let dims = site.dims(0)?;
            let count = dims[geometry::axis(axis[0], dims.len()).valid()?];
            geometry::unify(count, site.results as i64).valid()?;
            vec![geometry::reduce(dims, &axis, false).valid()?; site.results]
        }
        "TopKV2" => {
            let ((&len, outer), k) = (site.dims(0)?.split_last().valid()?, site.integer(1).ok());
            require(k.is_none_or(|k| k >= 0 && (len < 0 || k <= len)))?;
            vec![[outer, &[k.unwrap_or(-1)]].concat(); 2]
        }
        _ => vec![single(site)?],
    };
    Ok(dims.into_iter().map(Shape::of).collect())
}

/// Whether the op works on each element of its one operand alone.
pub fn is_unary(op: &str) -> bool {
    const OPS: &str = "Abs Acos Acosh Asin Asinh Atan Atanh Cast Ceil Cos Cosh Elu Erf Erfc Exp \
        Expm1 Floor Invert IsFinite IsInf IsNan LeakyRelu Log Log1p LogicalNot Neg Reciprocal Relu \
        Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Square Tan Tanh";
    OPS.split(' ').any(|listed| listed == op)
}

/// Whether the op works on each pair of elements of two operands, which it broadcasts.
fn is_binary(op: &str) -> bool {
    const OPS: &str = "Add AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor Div DivNoNan Equal FloorDiv \
        FloorMod Greater GreaterEqual Less LessEqual LogicalAnd LogicalOr Maximum Minimum Mod Mul \
        MulNoNan NotEqual Pow RealDiv SquaredDifference Sub TruncateDiv";
    OPS.split(' ').any(|listed| listed == op)
}

fn single(site: &Site) -> Inferred<Dims> {
    let attrs = site.attrs();
    match site.op() {
        "AddN" => Ok(common_shape(site)?.dims().known()?.to_vec()),
        "CheckNumerics"
        | "ClipByValue"
        | "Cumprod"
        | "Cumsum"
        | "Dequantize"
        | "LRN"
        | "LogSoftmax"
        | "FakeQuantWithMinMaxArgs"
        | "FakeQuantWithMinMaxVars"
        | "MatrixBandPart"
        | "OnesLike"
        | "ReverseSequence"
        | "Softmax"
        | "ZerosLike" => Ok(site.dims(0)?.to_vec()),
        "ReverseV2" => {
            let (dims, axes) = (site.dims(0)?, site.integers(1).unwrap_or_default());
            let mask = geometry::axis_mask(&axes, dims.len()).valid()?;
            require(mask.iter().filter(|&&is_reversed| is_reversed).count() == axes.len())?;
            Ok(dims.to_vec())
        }
        "Select" => select(site),
        "Equal" | "NotEqual" if attrs.bool("incompatible_shape_error") == Some(false) => {
            // Operands that turn out not to fit give a scalar.
            let is_static = site.operands.iter().all(|operand| operand.shape.is_static());
            let has_scalar = site.operands.iter().any(|operand| operand.shape.rank() == Some(0));
            broadcast(site).ok().filter(|_| is_static || has_scalar).known()
        }
        "SelectV2" => broadcast(site),
        "EnsureShape" => {
            let shape = site.shape(0)?.refine(&attrs.shape("shape").known()?).valid()?;
            Ok(shape.dims().known()?.to_vec())
        }
        "Fill"
        | "RandomStandardNormal"
        | "RandomUniform"
        | "StatelessRandomNormalV2"
        | "StatelessRandomUniformV2"
        | "TruncatedNormal" => site.sizes(0),
        "BroadcastTo" => {
            let (sizes, dims) = (site.sizes(1)?, site.dims(0).unwrap_or_default());
            let fits = |(&from, &to)| from == 1 || geometry::unify(from, to).is_some();
            require(
                dims.len() <= sizes.len() && dims.iter().rev().zip(sizes.iter().rev()).all(fits),
            )?;
            Ok(sizes)
        }
        "Range" => Ok(vec![range_len(site).unwrap_or(-1)]),
        "Reshape" => {
            let stated = site.operand(1)?.elements().into_iter().flatten().flatten();
            require(matches!(stated.filter(|&size| size < 0).collect::<Dims>()[..], [] | [-1]))?;
            let count = site.dims(0).map_or(-1, geometry::product);
            geometry::reshape(count, &site.wanted_sizes(1)?).valid()
        }
        "Squeeze" => {
            let (dims, axes) = (site.dims(0)?, site.list_attr("squeeze_dims"));
            (!axes.is_empty() || !dims.contains(&-1)).then_some(()).known()?;
            geometry::squeeze(dims, &axes).valid()
        }
        "ExpandDims" => geometry::insert(site.dims(0)?, site.integer(1)?, 1).valid(),
        "Transpose" => {
            let order = site.integers(1)?;
            geometry::permute(&site.ranked(0, order.len())?, &order).valid()
        }
        "All" | "Any" | "EuclideanNorm" | "Max" | "Mean" | "Min" | "Prod" | "Sum" => {
            geometry::reduce(site.dims(0)?, &site.integers(1)?, attrs.flag("keep_dims")).valid()
        }
        "ArgMax" | "ArgMin" => geometry::reduce(site.dims(0)?, &[site.integer(1)?], false).known(),
        "Concat" => concat(site, 1..site.operands.len(), 0),
        "ConcatV2" => {
            let last = site.operands.len().checked_sub(1).known()?;
            concat(site, 0..last, last)
        }
        "Pack" => {
            let (axis, count) = (attrs.int("axis").unwrap_or(0), site.operands.len() as i64);
            geometry::insert(common_shape(site)?.dims().known()?, axis, count).valid()
        }
        "Slice" => slice(site),
        "StridedSlice" => strided_slice(site),
        "Tile" => {
            let multiples = site.sizes(1)?;
            let dims = site.ranked(0, multiples.len())?;
            Ok(dims
                .iter()
                .zip(multiples)
                .map(|(&size, times)| geometry::product(&[size, times]))
                .collect())
        }
        "MirrorPad" | "Pad" | "PadV2" => {
            let dims = site.dims(0)?;
            let Ok(pads) = site.integers(1) else { return Ok(vec![-1; dims.len()]) };
            require(pads.len() == 2 * dims.len() && pads.iter().all(|&pad| pad >= 0))?;
            Ok(dims
                .iter()
                .zip(pads.chunks(2))
                .map(|(&size, pad)| geometry::sum([size, pad[0], pad[1]]))
                .collect())
        }
        "Gather" => gather(site, 0),
        "GatherV2" => gather(site, site.integer(2)?),
        "OneHot" => {
            require(!site.integer(1).is_ok_and(|depth| depth < 0))?;
            let depth = site.integer(1).unwrap_or(-1);
            geometry::insert(site.dims(0)?, attrs.int("axis").unwrap_or(-1), depth).valid()
        }
        "BatchMatMul" | "BatchMatMulV2" | "BatchMatMulV3" | "MatMul" => products::matrix(site),
        "Einsum" => products::einsum(site),
        op if is_unary(op) => Ok(site.dims(0)?.to_vec()),
        op if is_binary(op) => broadcast(site),
        _ => layers::single(site),
    }
}

/// The shape of operands that must all have the same one.
fn common_shape(site: &Site) -> Inferred<Shape> {
    site.operands.iter().try_fold(Shape::UNKNOWN, |each, part| each.refine(&part.shape)).valid()
}

fn broadcast(site: &Site) -> Inferred<Dims> {
    let widen = |dims: Dims, index| geometry::broadcast(&dims, site.dims(index)?).valid();
    (0..site.operands.len()).try_fold(Dims::new(), widen)
}

/// The older op does not broadcast, but its condition may be a scalar, or a vector that chooses rows.
fn select(site: &Site) -> Inferred<Dims> {
    let shape = site.shape(1)?.refine(&site.shape(2)?).valid()?;
    let dims = shape.dims().known()?;
    match site.dims(0) {
        Ok([]) | Err(_) => {}
        Ok(&[rows]) => {
            require(dims.first().is_some_and(|&it| geometry::unify(it, rows).is_some()))?
        }
        Ok(_) => require(shape.is_compatible_with(&site.shape(0)?))?,
    }
    Ok(dims.to_vec())
}

fn range_len(site: &Site) -> Option<i64> {
    let [start, limit, step] = [0, 1, 2].map(|index| site.integer(index).ok());
    geometry::range_len(start?, limit?, step?)
}

fn concat(site: &Site, parts: std::ops::Range<usize>, axis: usize) -> Inferred<Dims> {
    let rank = parts.clone().find_map(|part| site.dims(part).ok()).known()?.len();
    // Old graphs join scalars as if they were vectors.
    let axis = geometry::axis(site.integer(axis)?, rank).known()?;
    let parts = parts.map(|part| site.ranked(part, rank)).collect::<Inferred<Vec<_>>>()?;
    geometry::concat(&parts.iter().map(Vec::as_slice).collect::<Vec<_>>(), axis).valid()
}

fn split(site: &Site) -> Inferred<Vec<Dims>> {
    let is_even = site.op() == "Split";
    let (dims, axis) = if is_even { (1, 0) } else { (0, 2) };
    let dims = site.dims(dims)?;
    let axis = geometry::axis(site.integer(axis)?, dims.len()).valid()?;
    let sizes = match site.integers(1) {
        _ if is_even => geometry::split_evenly(dims[axis], site.results).valid()?,
        Ok(sizes) => geometry::split_by(dims[axis], &sizes).valid()?,
        Err(_) => vec![-1; site.results],
    };
    require(sizes.len() == site.results)?;
    Ok(sizes.into_iter().map(|size| [&dims[..axis], &[size], &dims[axis + 1..]].concat()).collect())
}

fn slice(site: &Site) -> Inferred<Dims> {
    match (site.integers(1), site.integers(2)) {
        (Ok(begin), Ok(sizes)) => {
            geometry::slice(&site.ranked(0, begin.len())?, &begin, &sizes).valid()
        }
        _ => site.wanted_sizes(2),
    }
}

/// Unknown bounds, as in `x[i]`, still leave the rank and the other axes known.
fn strided_slice(site: &Site) -> Inferred<Dims> {
    let (begin, end) = (site.operand(1)?.elements().known()?, site.operand(2)?.elements().known()?);
    let bounds = geometry::Bounds { begin: &begin, end: &end, strides: &site.integers(3)? };
    Ok(geometry::strided_slice(site.dims(0)?, bounds, site.attrs()).valid()?.1)
}

fn gather(site: &Site, axis: i64) -> Inferred<Dims> {
    let (dims, indices) = (site.dims(0)?, site.dims(1)?);
    let axis = geometry::axis(axis, dims.len()).valid()?;
    match usize::try_from(site.attrs().int("batch_dims").unwrap_or(0)) {
        Ok(batch) if batch <= axis && batch <= indices.len() => {
            Ok([&dims[..axis], &indices[batch..], &dims[axis + 1..]].concat())
        }
        _ => Err(Stop::Unknown),
    }
}
