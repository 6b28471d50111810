//! Adds ops that compute nothing, where OpenCV's importer would guess wrongly without them.
//!
//! Takes either kind of body. OpenCV keeps images channels-first, and guesses from a tensor's
//! neighbours whether it is one. A 1x1 `MaxPool` says that it is, and a `Transpose` that moves nothing
//! says that it is not. The importer also merges some pairs of nodes without checking that it may, and
//! a product with 1 keeps them apart. It miscounts its inputs unless each has a user.

use graphfrost_ir::{Attr, Builder, DType, Function, NodeId, Place, Table, Tensor, ValueId};

use super::channel_ops::{absorbed_op, is_vector};
use super::image_views::reshaped;
use crate::optimize::body::{Body, Source, rewrite_bodies};
use crate::registry::Pass;
use crate::shapes::geometry;

pub const PASS: Pass = Pass {
    name: "pin-layouts",
    tensorflow_name: None,
    summary: "Add the ops that keep OpenCV from mistaking a layout or merging the wrong nodes",
    options: &[],
    run: |module, _, _| rewrite_bodies(module, pin),
};

fn pin(body: &mut Body, order: &[NodeId]) -> bool {
    let nodes = body.func.nodes().count();
    let unanchored: Vec<_> = order.iter().copied().filter(|&node| !body.anchors[node]).collect();
    let mut is_old = Table::<ValueId, bool>::default();
    for &node in body.func.params().iter().chain(order) {
        body.func.results(node).iter().for_each(|&value| is_old[value] = true);
    }
    for &node in &unanchored {
        if body.func.op(node) == "Reshape" {
            prepare_row(body, node).or_else(|| prepare_reshape(body, node));
        }
    }
    for node in body.func.params().to_vec().into_iter().chain(unanchored) {
        if body.func.is_param(node) && body.func.is_unused(node) {
            use_idly(body.func, node);
            continue;
        }
        // OpenCV takes no other dtype, as the check of the target goes on to say.
        let is_float = |&&value: &&ValueId| body.func.ty(value).dtype == Some(DType::FLOAT);
        let Some(&value) = body.func.results(node).first().filter(is_float) else { continue };
        let is_image = body.dims(value).is_some_and(|dims| dims.len() == 4);
        // An input of unknown rank has no label to pass on.
        let is_unranked = |&operand: &ValueId| is_old[operand] && body.dims(operand).is_none();
        let is_unlabelled = body.func.is_param(node)
            || body.func.op(node) == "Reshape"
            || !is_window(body.func.op(node)) && body.func.operands(node).iter().any(is_unranked);
        if is_image && is_unlabelled && !only_feeds_windows(body.func, value) {
            interpose(body.func, value, mark_as_image);
        } else if would_be_merged_wrongly(body.func, value) {
            interpose(body.func, value, keep_apart);
        }
    }
    let params = body.func.params().to_vec();
    let has_products = body.func.nodes().any(|node| is_product_of_tensors(body.func, node));
    for &param in params.iter().filter(|_| has_products) {
        let func = &mut *body.func;
        if params.len() > 1 || func.successors(param).any(|user| is_product_of_tensors(func, user))
        {
            use_at_once(func, param);
        }
    }
    body.func.nodes().count() != nodes
}

pub(super) fn is_product_of_tensors(func: &Function, node: NodeId) -> bool {
    matches!(func.op(node), "Mul" | "RealDiv")
        && func.operands(node).iter().all(|&operand| Source::of(func, operand).is_none())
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
        && func.constant(shape).is_some_and(|shape| shape.len() == 1)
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

/// Such ops say what their operand and their result are.
fn is_window(op: &str) -> bool {
    is_convolution(op) || matches!(op, "AvgPool" | "MaxPool")
}

fn only_feeds_windows(func: &Function, value: ValueId) -> bool {
    func.uses(value).iter().all(|site| is_window(func.op(site.node)))
}

fn would_be_merged_wrongly(func: &Function, value: ValueId) -> bool {
    let (node, uses) = (func.producer(value), func.uses(value));
    let has_user = |test: fn(&str) -> bool| uses.iter().any(|site| test(func.op(site.node)));
    let only_user = if let [site] = uses { Some(site.node) } else { None };
    if func.op(node) == "Pad" {
        // The padding of the height and the width replaces the convolution's own, and any other is lost.
        let margins = func.constant(func.operand(node, 1)).and_then(|pads| pads.integers().ok());
        let is_sound = matches!(margins.as_deref(), Some([0, 0, .., 0, 0]))
            && only_user.is_some_and(|user| func[user].attrs.str("padding") == Some("VALID"));
        return has_user(is_convolution) && !is_sound;
    }
    if func.is_param(node) {
        // It may have the parts written straight into the whole, which an input never is.
        return has_user(|op| op == "ConcatV2");
    }
    if func.op(node) == "Max" {
        // It takes a softmax that is spelled out for one along its own choice of axis.
        return has_user(|op| op == "Sub");
    }
    if absorbed_op(func, value).is_some() {
        return has_user(|op| matches!(op, "Add" | "AddV2" | "BiasAdd"))
            && !only_user.is_some_and(|user| is_absorbed(func, user));
    }
    // A node that is merged into another cannot be asked for by name.
    is_absorbed(func, node) && uses.iter().any(|site| site.node == func.ret())
}

/// Whether the node adds a bias that OpenCV rightly makes a part of the layer before it.
pub(super) fn is_absorbed(func: &Function, node: NodeId) -> bool {
    let &[input, bias] = func.operands(node) else { return false };
    absorbed_op(func, input) == Some(func.op(node))
        && (func.op(node) == "BiasAdd" || is_vector(func, bias))
}

/// A `Reshape` undoes the channels-first layout of whatever it takes for an image, and gives that
/// layout to its result only if it does so, or if the shape is `[-1, 1, 1, channels]`.
fn prepare_reshape(body: &mut Body, node: NodeId) -> Option<()> {
    let (input, result) = (body.func.operand(node, 0), body.dims(body.func.result(node, 0))?);
    let input = match (body.dims(input)?.len(), result) {
        // It reads past the end of a shape that has one size.
        (4, [_]) => {
            let row = reshaped(body, node, input, &[1, -1]);
            mark_as_plain(body, node, row, 2)
        }
        (4, _) => return None,
        (rank, &[_, 1, 1, channels @ (1..)]) => {
            let shape = body.sizes(node, &[-1, 1, 1, channels]);
            body.set_operand(node, 1, shape);
            mark_as_plain(body, node, input, rank)
        }
        (rank, [_, _, _, _]) => as_pixel(body, node, input, rank, &result[1..])?,
        (rank, _) => mark_as_plain(body, node, input, rank),
    };
    body.func.set_operand(node, 0, input);
    Some(())
}

/// OpenCV holds a vector as a matrix, and so cannot transpose one.
fn mark_as_plain(body: &mut Body, node: NodeId, x: ValueId, rank: usize) -> ValueId {
    if rank < 2 {
        return x;
    }
    let order = body.sizes(node, &Vec::from_iter(0..rank as i64));
    body.op(node, "Transpose", &[x, order])
}

/// A batch of images of one pixel, each of which holds a tensor of `dims`.
fn as_pixel(
    body: &mut Body,
    node: NodeId,
    x: ValueId,
    rank: usize,
    dims: &[i64],
) -> Option<ValueId> {
    let channels = Some(geometry::product(dims)).filter(|&channels| channels > 0)?;
    let x = if rank == 4 { x } else { mark_as_plain(body, node, x, rank) };
    let pixel = reshaped(body, node, x, &[-1, 1, 1, channels]);
    Some(mark_as_image(&mut Builder::before(body.func, node), pixel))
}

/// A `Reshape` to an image one pixel high scrambles it. So this makes one with the row twice, and
/// cuts off the second.
fn prepare_row(body: &mut Body, node: NodeId) -> Option<()> {
    let &[batch, 1, width @ (2..), channels @ (2..)] = body.dims(body.func.result(node, 0))? else {
        return None;
    };
    let input = body.func.operand(node, 0);
    let pixel = as_pixel(body, node, input, body.dims(input)?.len(), &[width, channels])?;
    let axis = body.constant(node, Tensor::scalar(3));
    let twice = body.op(node, "ConcatV2", &[pixel, pixel, axis]);
    let rows = reshaped(body, node, twice, &[batch, 2, width, channels]);
    let rows = mark_as_image(&mut Builder::before(body.func, node), rows);
    let operands = [rows, body.sizes(node, &[0; 4]), body.sizes(node, &[-1, 1, -1, -1])];
    body.recast(node, "Slice", &operands);
    Some(())
}
