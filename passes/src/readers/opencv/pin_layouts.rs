//! Adds ops that compute nothing, where OpenCV's importer would guess wrongly without them.
//!
//! OpenCV keeps images channels-first, and guesses from a tensor's neighbours whether it is one. A
//! 1x1 `MaxPool` says that it is, and a `Transpose` that moves nothing says that it is not. The
//! importer also merges some pairs of nodes without checking that it may, and a product with 1
//! keeps them apart. It miscounts its inputs unless each has a user.

use graphfrost_base::Result;
use graphfrost_ir::{Attr, Builder, DType, Function, NodeId, Place, Table, Tensor, ValueId};
use graphfrost_ops::{Attempt, Declined, Literal, NodeView, decline_unless, geometry};

use super::channel_ops::{absorbed_op, is_vector};
use super::image_views::reshaped;
use crate::rewriter::{Rewriter, rewrite_functions};
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "pin-layouts",
    tensorflow_name: None,
    summary: "Add the ops that keep OpenCV from mistaking a layout or merging the wrong nodes",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| rewrite_functions(module, context, pin),
};

fn pin(rewriter: &mut Rewriter, order: &[NodeId]) -> Result<Changed> {
    let nodes = rewriter.func.nodes().count();
    let unanchored: Vec<_> =
        order.iter().copied().filter(|&node| !rewriter.anchors[node]).collect();
    let mut is_old = Table::<ValueId, bool>::default();
    for &node in rewriter.func.params().iter().chain(order) {
        for &value in rewriter.func.results(node) {
            is_old[value] = true;
        }
    }
    rewriter.try_each(&unanchored, |rewriter, node| {
        if rewriter.func.op(node) != "Reshape" {
            return Err(Declined::NoMatch);
        }
        prepare_row(rewriter, node).or_else(|_| prepare_reshape(rewriter, node))
    })?;
    for node in rewriter.func.params().to_vec().into_iter().chain(unanchored) {
        if rewriter.func.is_param(node) && rewriter.func.is_unused(node) {
            use_idly(rewriter.func, node);
            continue;
        }
        // OpenCV takes no other dtype, as the check of the target goes on to say.
        let is_float = |&&value: &&ValueId| rewriter.func.ty(value).dtype == Some(DType::FLOAT);
        let Some(&value) = rewriter.func.results(node).first().filter(is_float) else { continue };
        let is_image = rewriter.facts[value].shape.rank() == Some(4);
        // An input of unknown rank has no label to pass on.
        let is_unranked = |&operand: &ValueId| is_old[operand] && rewriter.dims(operand).is_err();
        let is_unlabelled = rewriter.func.is_param(node)
            || rewriter.func.op(node) == "Reshape"
            || !is_window(rewriter.func.op(node))
                && rewriter.func.operands(node).iter().any(is_unranked);
        if is_image && is_unlabelled && !only_feeds_windows(rewriter.func, value) {
            interpose(rewriter.func, value, mark_as_image);
        } else if would_be_merged_wrongly(rewriter.func, value) {
            interpose(rewriter.func, value, keep_apart);
        }
    }
    let params = rewriter.func.params().to_vec();
    if rewriter.func.nodes().any(|node| is_product_of_tensors(rewriter.func, node)) {
        for &param in &params {
            let func = &mut *rewriter.func;
            if params.len() > 1
                || func.successors(param).any(|user| is_product_of_tensors(func, user))
            {
                use_at_once(func, param);
            }
        }
    }
    Ok((rewriter.func.nodes().count() != nodes).into())
}

pub(super) fn is_product_of_tensors(func: &Function, node: NodeId) -> bool {
    matches!(func.op(node), "Mul" | "RealDiv")
        && func.operands(node).iter().all(|&operand| Literal::behind(func, operand).is_none())
}

/// The importer counts the users of its inputs at each product of two tensors, so the first user of
/// each must wait for nothing else, not even a constant.
fn use_at_once(func: &mut Function, param: NodeId) {
    let input = func.result(param, 0);
    let is_ready = matches!(func.uses(input), [site] if func.operands(site.node).len() == 1);
    if !is_ready && func.ty(input).dtype == Some(DType::FLOAT) {
        interpose(func, input, |builder, x| {
            builder.op("LeakyRelu", &[x], &[("alpha", Attr::float(1.0))])
        });
    }
}

fn use_idly(func: &mut Function, param: NodeId) {
    let input = func.result(param, 0);
    if func.ty(input).dtype.is_some_and(|dtype| dtype.is_float() || dtype.is_integer()) {
        let (place, model) = (func.end(), func[param].clone());
        Builder::new(func, place, model).op("Relu", &[input], &[]);
    }
}

/// Adds a layer that changes nothing. OpenCV drops an `Identity`, which serves for the dtypes that it
/// does not take anyway.
pub(super) fn keep_apart(builder: &mut Builder, value: ValueId) -> ValueId {
    if builder.func.ty(value).dtype != Some(DType::FLOAT) {
        return builder.identity(value);
    }
    // No arithmetic is safe on a vector, so it is made again.
    let (func, maker) = (&*builder.func, builder.func.producer(value));
    if let ("Reshape", &[x, shape]) = (func.op(maker), func.operands(maker))
        && Literal::tensor_behind(func, shape).is_some_and(|shape| shape.len() == 1)
    {
        return builder.op("Reshape", &[x, shape], &[]);
    }
    if func.is_param(maker) && func.ty(value).shape.rank() == Some(1) {
        let shape = builder.constant(Tensor::vector(&[-1]));
        return builder.op("Reshape", &[value, shape], &[]);
    }
    let one = builder.constant(Tensor::scalar(1f32));
    builder.op("Mul", &[value, one], &[])
}

fn mark_as_image(builder: &mut Builder, value: ValueId) -> ValueId {
    label(builder, value, "NHWC")
}

/// Says what layout an image has.
pub(super) fn label(builder: &mut Builder, value: ValueId, format: &str) -> ValueId {
    let window = Attr::ints([1; 4]);
    let attrs = [
        ("data_format", Attr::string(format)),
        ("ksize", window.clone()),
        ("padding", Attr::string("VALID")),
        ("strides", window),
    ];
    builder.op("MaxPool", &[value], &attrs)
}

/// Gives all the users of `value` what `build` makes of it.
pub(super) fn interpose(
    func: &mut Function,
    value: ValueId,
    build: fn(&mut Builder, ValueId) -> ValueId,
) {
    let (users, producer) = (func.uses(value).to_vec(), func.producer(value));
    let model = func[producer].clone();
    let replacement = build(&mut Builder::new(func, Place::After(producer), model), value);
    for site in users {
        func.set_operand(site.node, site.index(), replacement);
    }
}

fn is_convolution(op: &str) -> bool {
    matches!(op, "Conv2D" | "DepthwiseConv2dNative")
}

/// The ops whose operand and result OpenCV is sure to take for images.
fn is_window(op: &str) -> bool {
    is_convolution(op) || matches!(op, "AvgPool" | "MaxPool")
}

fn only_feeds_windows(func: &Function, value: ValueId) -> bool {
    func.uses(value).iter().all(|site| is_window(func.op(site.node)))
}

fn would_be_merged_wrongly(func: &Function, value: ValueId) -> bool {
    let (node, uses) = (func.producer(value), func.uses(value));
    let has_user = |test: fn(&str) -> bool| uses.iter().any(|site| test(func.op(site.node)));
    let only_user = func.only_user(value);
    if func.op(node) == "Pad" {
        // The padding of the height and the width replaces the convolution's own, and any other is lost.
        let margins = Literal::tensor_behind(func, NodeView::of(func, node)["paddings"])
            .and_then(|pads| pads.integers().ok());
        let is_sound = matches!(margins.as_deref(), Some([0, 0, .., 0, 0]))
            && only_user.is_some_and(|user| func[user].attrs.str("padding") == Some("VALID"));
        return has_user(is_convolution) && !is_sound;
    }
    if func.is_param(node) {
        // OpenCV may have the parts written straight into the whole, which an input never is.
        return has_user(|op| op == "ConcatV2");
    }
    if func.op(node) == "Max" {
        // OpenCV takes a softmax that is spelled out for one along its own choice of axis.
        return has_user(|op| op == "Sub");
    }
    if absorbed_op(func, value).is_some() {
        return has_user(|op| matches!(op, "Add" | "AddV2" | "BiasAdd"))
            && !only_user.is_some_and(|user| is_absorbed(func, user));
    }
    // A node that is merged into another cannot be asked for by name.
    is_absorbed(func, node) && func.is_returned(value)
}

/// Whether the node adds a bias that OpenCV rightly makes a part of the layer before it.
pub(super) fn is_absorbed(func: &Function, node: NodeId) -> bool {
    let &[input, bias] = func.operands(node) else { return false };
    absorbed_op(func, input) == Some(func.op(node))
        && (func.op(node) == "BiasAdd" || is_vector(func, bias))
}

/// A `Reshape` undoes the channels-first layout of whatever it takes for an image, and gives that
/// layout to its result only if it does so, or if the shape is `[-1, 1, 1, channels]`.
fn prepare_reshape(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let (input, result) =
        (rewriter.operand(node, "tensor"), rewriter.dims(rewriter.func.result(node, 0))?);
    let input = match (rewriter.dims(input)?.len(), result) {
        // OpenCV reads past the end of a shape that has one size.
        (4, [_]) => {
            let row = reshaped(rewriter, node, input, &[1, -1]);
            mark_as_plain(rewriter, node, row, 2)
        }
        (4, _) => return Err(Declined::NoMatch),
        (rank, &[_, 1, 1, channels @ (1..)]) => {
            let shape = rewriter.sizes(node, &[-1, 1, 1, channels]);
            rewriter.set_operand(node, "shape", shape);
            mark_as_plain(rewriter, node, input, rank)
        }
        (rank, [_, _, _, _]) => as_pixel(rewriter, node, input, rank, &result[1..])?,
        (rank, _) => mark_as_plain(rewriter, node, input, rank),
    };
    rewriter.func.set_operand(node, 0, input);
    Ok(())
}

/// OpenCV holds a vector as a matrix, and so cannot transpose one.
fn mark_as_plain(rewriter: &mut Rewriter, node: NodeId, x: ValueId, rank: usize) -> ValueId {
    if rank < 2 {
        return x;
    }
    let order = rewriter.sizes(node, &Vec::from_iter(0..rank as i64));
    rewriter.op(node, "Transpose", &[x, order])
}

/// A batch of images of one pixel, each of which holds a tensor of `dims`.
fn as_pixel(
    rewriter: &mut Rewriter,
    node: NodeId,
    x: ValueId,
    rank: usize,
    dims: &[i64],
) -> Attempt<ValueId> {
    let channels = geometry::product(dims);
    decline_unless(channels > 0, "the size of an image is not known")?;
    let x = if rank == 4 { x } else { mark_as_plain(rewriter, node, x, rank) };
    let pixel = reshaped(rewriter, node, x, &[-1, 1, 1, channels]);
    Ok(mark_as_image(&mut Builder::before(rewriter.func, node), pixel))
}

/// A `Reshape` to an image one pixel high scrambles it. So this makes one with the row twice, and
/// cuts off the second.
fn prepare_row(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let &[batch, 1, width @ (2..), channels @ (2..)] =
        rewriter.dims(rewriter.func.result(node, 0))?
    else {
        return Err(Declined::NoMatch);
    };
    let input = rewriter.operand(node, "tensor");
    let pixel = as_pixel(rewriter, node, input, rewriter.dims(input)?.len(), &[width, channels])?;
    let axis = rewriter.constant(node, Tensor::scalar(3));
    let twice = rewriter.op(node, "ConcatV2", &[pixel, pixel, axis]);
    let rows = reshaped(rewriter, node, twice, &[batch, 2, width, channels]);
    let rows = mark_as_image(&mut Builder::before(rewriter.func, node), rows);
    let operands = [rows, rewriter.sizes(node, &[0; 4]), rewriter.sizes(node, &[-1, 1, -1, -1])];
    rewriter.recast(node, "Slice", &operands);
    Ok(())
}
