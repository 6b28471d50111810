//! Expansions of products, convolutions and normalizations.

use graphfrost_base::limits;
use graphfrost_ir::{Attr, Builder, DType, NodeId, Tensor, ValueId, signature};
use graphfrost_proto::ops;

use super::formula::Formula;
use crate::optimize::body::{Body, Source};
use crate::shapes;
use crate::targets::dtypes::cast;

/// Casts the factors to the type of the product, if that is another.
pub fn mixed_product(body: &mut Body, node: NodeId, _: ValueId) -> Option<()> {
    let (func, mut changed) = (&mut *body.func, None);
    let dtype = func.ty(func.result(node, 0)).dtype?;
    for (index, factor) in func.operands(node).to_vec().into_iter().enumerate() {
        if func.ty(factor).dtype != Some(dtype) {
            let wide = cast(&mut Builder::before(func, node), factor, dtype);
            func.set_operand(node, index, wide);
            changed = Some(());
        }
    }
    signature::derive_attrs(func, node);
    changed
}

/// Leaves a product of matrices that transposes neither, with any constant on the right.
pub fn plain_product(body: &mut Body, node: NodeId, a: ValueId) -> Option<()> {
    let (b, attrs) = (body.func.operand(node, 1), &body.func[node].attrs);
    let (flips_a, flips_b) = (attrs.flag("transpose_a"), attrs.flag("transpose_b"));
    let swaps = Source::of(body.func, a).is_some() && Source::of(body.func, b).is_none();
    if !(flips_a || flips_b || swaps) {
        return None;
    }
    let order = body.sizes(node, &[1, 0]);
    let factors = if swaps { [(b, !flips_b), (a, !flips_a)] } else { [(a, flips_a), (b, flips_b)] };
    let factors =
        factors.map(
            |(factor, flips)| {
                if flips { body.op(node, "Transpose", &[factor, order]) } else { factor }
            },
        );
    if !swaps {
        return super::finish(body, node, "MatMul", &factors);
    }
    let product = body.op(node, "MatMul", &factors);
    super::finish(body, node, "Transpose", &[product, order])
}

/// Puts zeros between the taps of a constant filter, in place of a `dilations` attribute.
pub fn dilate(body: &mut Body, node: NodeId, _: ValueId) -> Option<()> {
    let attrs = &body.func[node].attrs;
    let rates =
        attrs.get("dilations")?.as_ints().filter(|_| shapes::channel_axis(attrs, 4) == Some(3))?;
    let [1, down @ 1..=1024, across @ 1..=1024, 1] = rates[..] else { return None };
    let filter = Source::of(body.func, body.func.operand(node, 1))?.tensor(body.func)?;
    let &[height @ 1..=1024, width @ 1..=1024, inputs, outputs] = filter.dims() else {
        return None;
    };
    let dims = [(height - 1) * down + 1, (width - 1) * across + 1, inputs, outputs];
    let len = Tensor::count_elements(&dims).ok()?;
    if down * across == 1 || !(1..=limits::FOLDED_ELEMENTS).contains(&len) {
        return None;
    }
    let (taps, tap_len) = (filter.values::<f32>().ok()?, (inputs * outputs) as usize);
    let mut spread = vec![0f32; len as usize];
    for (index, tap) in (0..).zip(taps.chunks(tap_len)) {
        let place = index / width * down * dims[1] + index % width * across;
        spread[place as usize * tap_len..][..tap_len].copy_from_slice(tap);
    }
    let filter = body.constant(node, Tensor::from_values(&dims, &spread).ok()?);
    body.set_operand(node, 1, filter);
    body.func[node].attrs.set("dilations", Attr::ints([1; 4]));
    Some(())
}

/// `x · (bias + alpha · s)^-beta`, where `s` sums the squares of the neighbouring channels.
pub fn local_response(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let &[_, _, _, channels @ 1..=0xffff] = body.dims(x)? else { return None };
    let attr = |key| attr(body, node, key);
    let radius = attr("depth_radius")?.as_int()?.clamp(0, channels - 1);
    let [bias, alpha, beta] =
        ["bias", "alpha", "beta"].map(|key| attr(key)?.as_float().map(f64::from));
    let (bias, alpha, beta) = (bias?, alpha?, beta?);
    let margins = Tensor::from_values(&[4, 2], &[0, 0, 0, 0, 0, 0, radius as i32, radius as i32]);
    let margins = body.constant(node, margins.ok()?);
    let size = body.sizes(node, &[-1, -1, -1, channels]);
    let starts: Vec<_> =
        (0..=2 * radius).map(|start| body.sizes(node, &[0, 0, 0, start])).collect();
    Formula::replace(body, node, x, |f, x| {
        let squares = f.op("Square", &[x]);
        let padded = f.op("Pad", &[squares, margins]);
        let shifted: Vec<_> =
            starts.iter().map(|&start| f.op("Slice", &[padded, start, size])).collect();
        let sum = f.op("AddN", &shifted);
        let base = f.polynomial(sum, &[bias, alpha]);
        let scale = f.with("Pow", base, -beta);
        f.op("Mul", &[x, scale])
    })
}

/// A batch norm that takes its statistics from its input, as image-to-image networks keep doing
/// after training.
pub fn batch_statistics(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let func = &*body.func;
    let gives_statistics = func.results(node)[1..].iter().any(|&it| !func.uses(it).is_empty());
    let is_plain = attr(body, node, "is_training")?.as_bool()?
        && shapes::channel_axis(&func[node].attrs, 4) == Some(3)
        && func.ty(x).dtype == Some(DType::FLOAT);
    let &[batch, _, _, _] = body.dims(x)? else { return None };
    if !is_plain || gives_statistics {
        return None;
    }
    let (scale, offset) = (func.operand(node, 1), func.operand(node, 2));
    let epsilon = attr(body, node, "epsilon")?.as_float()?;
    let axes = body.sizes(node, if batch == 1 { &[1, 2] } else { &[0, 1, 2] });
    body.func.retain_results(node, |index| index == 0);
    Formula::replace(body, node, x, |f, x| {
        let mean = f.mean(x, axes);
        let deviation = f.op("Sub", &[x, mean]);
        let squares = f.op("Square", &[deviation]);
        let variance = f.mean(squares, axes);
        let variance = f.with("AddV2", variance, epsilon.into());
        let factor = f.op("Rsqrt", &[variance]);
        let normal = f.op("Mul", &[deviation, factor]);
        let scaled = f.op("Mul", &[normal, scale]);
        f.op("AddV2", &[scaled, offset])
    })
}

/// Undoes a fusion that TensorFlow 1's `optimize_for_inference` made, if it pads nothing.
pub fn unfuse_resize(body: &mut Body, node: NodeId, x: ValueId) -> Option<()> {
    let &[_, size, margins, filter] = body.func.operands(node) else { return None };
    let [corners, padding, strides] =
        ["resize_align_corners", "padding", "strides"].map(|key| attr(body, node, key));
    let (corners, padding, strides) = (corners?, padding?, strides?);
    if body.func.ty(x).dtype != Some(DType::FLOAT) || body.integers(margins)? != [0; 8] {
        return None;
    }
    let corners = [("align_corners", corners)];
    let image = Builder::before(body.func, node).op("ResizeBilinear", &[x, size], &corners);
    super::finish(body, node, "Conv2D", &[image, filter])?;
    body.func[node].attrs.set("padding", padding);
    body.func[node].attrs.set("strides", strides);
    Some(())
}

fn attr(body: &Body, node: NodeId, key: &str) -> Option<Attr> {
    signature::attr_or_default(ops::builtin(body.func.op(node)), &body.func[node].attrs, key)
}
