//! Writes ops in terms of commoner ones.
//!
//! Takes either kind of body. `Erfc`, `Expm1` and `Log1p` keep their absolute accuracy but not their
//! relative accuracy near zero. Only floats are sliced. An op stays if its expansion needs a constant
//! or a shape that is not known.

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::{Attr, Builder, DType, Module, NodeId, Tensor, ValueId};

use crate::Changed;
use crate::optimize::body::{Body, is_expressible, rewrite_nodes};
use crate::registry::Pass;
use crate::shapes::geometry;

pub const PASS: Pass = Pass {
    name: "expand-ops",
    tensorflow_name: None,
    summary: "Write ops such as Erfc, Rsqrt and Squeeze in terms of commoner ones",
    options: &[("ops", "the ops to expand, with commas between them; by default, all that can be")],
    run: |module, options, _| {
        let all = || EXPANSIONS.iter().map(|&(op, _)| op).collect();
        run(module, &options.get("ops").map_or_else(all, |ops| Vec::from_iter(ops.split(','))))
    },
};

type Expansion = fn(&mut Body, NodeId, ValueId) -> Option<()>;

/// Each is given the node and its first operand.
const EXPANSIONS: &[(&str, Expansion)] = &[
    ("Erfc", |body, node, x| {
        let (one, erf) = (scalar(body, node, 1.0)?, body.op(node, "Erf", &[x]));
        finish(body, node, "Sub", &[one, erf])
    }),
    ("ExpandDims", reshape),
    ("Expm1", |body, node, x| {
        let (one, exp) = (scalar(body, node, 1.0)?, body.op(node, "Exp", &[x]));
        finish(body, node, "Sub", &[exp, one])
    }),
    ("Log1p", |body, node, x| {
        let one = scalar(body, node, 1.0)?;
        let sum = body.op(node, "AddV2", &[x, one]);
        finish(body, node, "Log", &[sum])
    }),
    ("Maximum", clip),
    ("Minimum", clip),
    ("Neg", |body, node, x| {
        let minus_one = scalar(body, node, -1.0)?;
        finish(body, node, "Mul", &[x, minus_one])
    }),
    ("Pow", power),
    ("Rsqrt", |body, node, x| {
        let root = body.op(node, "Sqrt", &[x]);
        finish(body, node, "Reciprocal", &[root])
    }),
    ("SplitV", split),
    ("SquaredDifference", |body, node, x| {
        float_type(body, node)?;
        let difference = body.op(node, "Sub", &[x, body.func.operand(node, 1)]);
        finish(body, node, "Square", &[difference])
    }),
    ("Squeeze", reshape),
    ("StridedSlice", slice),
    ("Tile", upsample),
];

pub fn run(module: &mut Module, ops: &[&str]) -> Result<Changed> {
    let find = |op: &str| EXPANSIONS.iter().find(|(known, _)| *known == op);
    if let Some(unknown) = ops.iter().find(|op| find(op).is_none()) {
        let known: Vec<_> = EXPANSIONS.iter().map(|&(op, _)| op).collect();
        return Err(err!(Usage, "cannot expand {}", quoted(unknown))
            .help(format!("the ops are {}", known.join(", "))));
    }
    // A split's results are replaced by new values, whose shapes its users' expansions need.
    let (splits, others) = ops.iter().partition::<Vec<&str>, _>(|&&op| op == "SplitV");
    let mut changed = Changed::No;
    for ops in [splits, others] {
        let is_wanted = |op: &str| ops.contains(&op);
        if module.functions().any(|(_, func)| func.nodes().any(|node| is_wanted(func.op(node)))) {
            changed |= rewrite_nodes(module, |body, node| {
                let (_, expand) = find(body.func.op(node)).filter(|(op, _)| is_wanted(op))?;
                // The parts of an op would not wait for what it waits for.
                (body.func.controls(node).len() == 0).then_some(())?;
                expand(body, node, body.func.operand(node, 0))
            })?;
        }
    }
    Ok(changed)
}

fn finish(body: &mut Body, node: NodeId, op: &str, operands: &[ValueId]) -> Option<()> {
    body.recast(node, op, operands);
    Some(())
}

fn float_type(body: &Body, node: NodeId) -> Option<DType> {
    body.func.ty(body.func.result(node, 0)).dtype.filter(|dtype| dtype.is_float())
}

/// A constant of the type of the node's result, if that is a float.
fn scalar(body: &mut Body, node: NodeId, value: f64) -> Option<ValueId> {
    let dtype = float_type(body, node)?;
    Some(body.constant(node, Tensor::from_bytes(dtype, &[], dtype.narrow(value)?).ok()?))
}

/// The value of a real scalar. Widening a complex one would give its modulus.
fn known_scalar(body: &Body, value: ValueId) -> Option<f64> {
    let tensor = body.facts[value].constant()?;
    (tensor.dims().is_empty() && !tensor.dtype().is_complex()).then_some(())?;
    Some(tensor.dtype().widen(&tensor.bytes().ok()?))
}

fn clip(body: &mut Body, node: NodeId, _: ValueId) -> Option<()> {
    let &[a, b] = body.func.operands(node) else { return None };
    let (x, bound) =
        [(a, b), (b, a)].into_iter().find(|&(_, bound)| known_scalar(body, bound).is_some())?;
    let operands = match body.func.op(node) {
        "Maximum" => [x, bound, scalar(body, node, f64::INFINITY)?],
        _ => [x, scalar(body, node, f64::NEG_INFINITY)?, bound],
    };
    finish(body, node, "ClipByValue", &operands)
}

fn power(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let factor = match known_scalar(body, body.func.operand(node, 1))? {
        2.0 => x,
        3.0 => body.op(node, "Square", &[x]),
        _ => return None,
    };
    finish(body, node, "Mul", &[factor, x])
}

fn reshape(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let dims = body.dims(body.func.result(node, 0)).filter(|dims| is_expressible(dims))?;
    let shape = body.sizes(node, dims);
    finish(body, node, "Reshape", &[x, shape])
}

fn slice(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    float_type(body, node)?;
    let [begin, end, strides] =
        [1, 2, 3].map(|index| body.integers(body.func.operand(node, index)));
    let [begin, end] = [begin?, end?].map(|bounds| Vec::from_iter(bounds.into_iter().map(Some)));
    let (strides, dims, attrs) = (strides?, body.dims(x)?, &body.func[node].attrs);
    // With any size at all in place of an unknown one, only a whole axis keeps that size.
    const ANY: i64 = 1 << 40;
    let sized: Vec<_> = dims.iter().map(|&size| if size < 0 { ANY } else { size }).collect();
    let bounds = geometry::Bounds { begin: &begin, end: &end, strides: &strides };
    let (runs, _) = geometry::strided_slice(&sized, bounds, attrs)?;
    let size = |(run, &size): (&geometry::Run, &i64)| match size {
        _ if run.step != 1 => None,
        ..0 => (run.len == ANY).then_some(-1),
        _ => Some(run.len),
    };
    let sizes = runs.iter().zip(dims).map(size).collect::<Option<Vec<_>>>()?;
    let result = body
        .dims(body.func.result(node, 0))
        .filter(|&dims| dims == sizes || is_expressible(dims))?;
    let starts: Vec<_> = runs.iter().map(|run| if run.len == 0 { 0 } else { run.start }).collect();
    let operands = [x, body.sizes(node, &starts), body.sizes(node, &sizes)];
    if result == sizes {
        return finish(body, node, "Slice", &operands);
    }
    let sliced = body.op(node, "Slice", &operands);
    reshape(body, node, sliced)
}

/// Keras 3 upsamples an image by tiling a new axis after its height, and one after its width.
fn upsample(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let multiples = body.integers(body.func.operand(node, 1))?;
    let (image, [down, across]) = match (body.dims(x)?, &multiples[..]) {
        (&[n, h @ (1..), 1, w @ (1..), c], &[1, 1, times, 1, 1]) => ([n, h, w, c], [times, 1]),
        (&[n, h @ (1..), w @ (1..), 1, c], &[1, 1, 1, times, 1]) => ([n, h, w, c], [1, times]),
        _ => return None,
    };
    // The resize finds each source pixel in float32.
    let size = [image[1].checked_mul(down)?, image[2].checked_mul(across)?];
    let is_exact = size.iter().all(|size| (1..1 << 16).contains(size));
    (is_exact && is_expressible(&image) && float_type(body, node)? == DType::FLOAT).then_some(())?;
    let (shape, size) = (body.sizes(node, &image), body.sizes(node, &size));
    let image = body.op(node, "Reshape", &[x, shape]);
    let centred = [("half_pixel_centers", Attr::bool(true))];
    let resized =
        Builder::before(body.func, node).op("ResizeNearestNeighbor", &[image, size], &centred);
    reshape(body, node, resized)
}

fn split(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let (dims, axis) = (body.dims(x)?, *body.integers(body.func.operand(node, 2))?.first()?);
    let axis = geometry::axis(axis, dims.len())?;
    let lens = geometry::split_by(dims[axis], &body.integers(body.func.operand(node, 1))?)?;
    (!lens.contains(&-1) && body.func.control_users(node).len() == 0).then_some(())?;
    let (mut starts, mut sizes) = (vec![0; dims.len()], vec![-1; dims.len()]);
    for (result, len) in body.func.results(node).to_vec().into_iter().zip(lens) {
        sizes[axis] = len;
        let operands = [x, body.sizes(node, &starts), body.sizes(node, &sizes)];
        let part = body.op(node, "Slice", &operands);
        body.func.replace_all_uses(result, part);
        starts[axis] = starts[axis].saturating_add(len);
    }
    body.rewire(node, |func| func.remove_node(node));
    Some(())
}
