//! Expansions of products, convolutions and normalizations.

use graphfrost_base::limits;
use graphfrost_ir::{Attr, Builder, DType, NodeId, Tensor, ValueId, signature};
use graphfrost_ops::{Attempt, Declined, Literal, OrDecline, decline_unless};

use super::formula::Formula;
use crate::readers::dtypes::cast;
use crate::rewriter::Rewriter;

/// Casts the factors to the type of the product, if that is another.
pub fn mixed_product(rewriter: &mut Rewriter, node: NodeId, _: ValueId) -> Attempt<()> {
    let (func, mut outcome) = (&mut *rewriter.func, Err(Declined::NoMatch));
    let dtype = func.ty(func.result(node, 0)).dtype.or_no_match()?;
    for (index, factor) in func.operands(node).to_vec().into_iter().enumerate() {
        if func.ty(factor).dtype != Some(dtype) {
            let wide = cast(&mut Builder::before(func, node), factor, dtype);
            func.set_operand(node, index, wide);
            outcome = Ok(());
        }
    }
    signature::derive_attrs(func, node);
    outcome
}

/// Leaves a product of matrices that transposes neither, with any constant on the right.
pub fn plain_product(rewriter: &mut Rewriter, node: NodeId, a: ValueId) -> Attempt<()> {
    let op = rewriter.view(node);
    let (b, flips_a, flips_b) = (op["b"], op.flag("transpose_a"), op.flag("transpose_b"));
    let swaps =
        Literal::behind(rewriter.func, a).is_some() && Literal::behind(rewriter.func, b).is_none();
    if !(flips_a || flips_b || swaps) {
        return Err(Declined::NoMatch);
    }
    let order = rewriter.sizes(node, &[1, 0]);
    let factors = if swaps { [(b, !flips_b), (a, !flips_a)] } else { [(a, flips_a), (b, flips_b)] };
    let factors =
        factors.map(
            |(factor, flips)| {
                if flips { rewriter.op(node, "Transpose", &[factor, order]) } else { factor }
            },
        );
    if !swaps {
        return super::finish(rewriter, node, "MatMul", &factors);
    }
    let product = rewriter.op(node, "MatMul", &factors);
    super::finish(rewriter, node, "Transpose", &[product, order])
}

/// Puts zeros between the taps of a constant filter, in place of a `dilations` attribute.
pub fn dilate(rewriter: &mut Rewriter, node: NodeId, _: ValueId) -> Attempt<()> {
    let op = rewriter.view(node);
    let [1, down @ 1..=1024, across @ 1..=1024, 1] = op.ints("dilations")[..] else {
        return Err(Declined::NoMatch);
    };
    if down * across == 1 || op.channel_axis(4) != Some(3) {
        return Err(Declined::NoMatch);
    }
    let filter = rewriter.literal(op["filter"])?.tensor;
    let &[height @ 1..=1024, width @ 1..=1024, inputs, outputs] = filter.dims() else {
        return Err(Declined::NoMatch);
    };
    let dims = [(height - 1) * down + 1, (width - 1) * across + 1, inputs, outputs];
    let len = Tensor::count_elements(&dims)?;
    decline_unless((1..=limits::FOLDED_ELEMENTS).contains(&len), "its filter would be too large")?;
    let (taps, tap_len) = (filter.values::<f32>()?, (inputs * outputs) as usize);
    let mut spread = vec![0f32; len as usize];
    for (index, tap) in (0..).zip(taps.chunks(tap_len)) {
        let place = index / width * down * dims[1] + index % width * across;
        spread[place as usize * tap_len..][..tap_len].copy_from_slice(tap);
    }
    let filter = rewriter.constant(node, Tensor::from_values(&dims, &spread)?);
    rewriter.set_operand(node, "filter", filter);
    rewriter.func[node].attrs.set("dilations", Attr::ints([1; 4]));
    Ok(())
}

/// `x · (bias + alpha · s)^-beta`, where `s` sums the squares of the neighbouring channels.
pub fn local_response(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let &[_, _, _, channels @ 1..=0xffff] = rewriter.dims(x)? else {
        return Err(Declined::NoMatch);
    };
    let op = rewriter.view(node);
    let radius = op.int("depth_radius").or_no_match()?.clamp(0, channels - 1);
    let number = |key| op.float(key).map(f64::from).or_no_match();
    let (bias, alpha, beta) = (number("bias")?, number("alpha")?, number("beta")?);
    let margins = Tensor::from_values(&[4, 2], &[0, 0, 0, 0, 0, 0, radius as i32, radius as i32]);
    let margins = rewriter.constant(node, margins?);
    let size = rewriter.sizes(node, &[-1, -1, -1, channels]);
    let starts: Vec<_> =
        (0..=2 * radius).map(|start| rewriter.sizes(node, &[0, 0, 0, start])).collect();
    Formula::replace(rewriter, node, x, |f, x| {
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
pub fn batch_statistics(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let (func, op) = (&*rewriter.func, rewriter.view(node));
    let gives_statistics = func.results(node)[1..].iter().any(|&it| !func.uses(it).is_empty());
    let is_plain = op.flag("is_training")
        && op.channel_axis(4) == Some(3)
        && func.ty(x).dtype == Some(DType::FLOAT);
    let &[batch, _, _, _] = rewriter.dims(x)? else { return Err(Declined::NoMatch) };
    if !is_plain || gives_statistics {
        return Err(Declined::NoMatch);
    }
    let (scale, offset) = (op["scale"], op["offset"]);
    let epsilon = op.float("epsilon").or_no_match()?;
    let axes = rewriter.sizes(node, if batch == 1 { &[1, 2] } else { &[0, 1, 2] });
    rewriter.func.retain_results(node, |index| index == 0);
    Formula::replace(rewriter, node, x, |f, x| {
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
pub fn unfuse_resize(rewriter: &mut Rewriter, node: NodeId, x: ValueId) -> Attempt<()> {
    let op = rewriter.view(node);
    let (size, filter) = (op["size"], op["filter"]);
    let attr = |key| op.attr(key).or_no_match();
    let (corners, padding, strides) =
        (attr("resize_align_corners")?, attr("padding")?, attr("strides")?);
    decline_unless(rewriter.func.ty(x).dtype == Some(DType::FLOAT), "it is not of float32")?;
    decline_unless(rewriter.integers(op["paddings"])? == [0; 8], "it pads")?;
    let corners = [("align_corners", corners)];
    let image = Builder::before(rewriter.func, node).op("ResizeBilinear", &[x, size], &corners);
    super::finish(rewriter, node, "Conv2D", &[image, filter])?;
    rewriter.func[node].attrs.set("padding", padding);
    rewriter.func[node].attrs.set("strides", strides);
    Ok(())
}
