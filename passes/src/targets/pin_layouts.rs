//! Adds ops that compute nothing, where OpenCV's importer would guess wrongly without them.
//!
//! Takes either kind of body. OpenCV keeps images channels-first, and guesses from a tensor's
//! neighbours whether it is one. A 1x1 `MaxPool` says that it is, and a `Transpose` that moves nothing
//! says that it is not. The importer also merges some pairs of nodes without checking that it may, and
//! a product with 1 keeps them apart.

use graphfrost_ir::{Attr, Builder, DType, Function, NodeId, Place, Tensor, ValueId};

use super::channel_ops::{absorbed_op, is_vector};
use crate::optimize::body::{Body, rewrite_bodies};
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
    for &node in &unanchored {
        if body.func.op(node) == "Reshape" {
            prepare_reshape(body, node);
        }
    }
    for node in body.func.params().to_vec().into_iter().chain(unanchored) {
        // OpenCV takes no other dtype, as the check of the target goes on to say.
        let is_float = |&&value: &&ValueId| body.func.ty(value).dtype == Some(DType::FLOAT);
        let Some(&value) = body.func.results(node).first().filter(is_float) else { continue };
        let is_image = body.dims(value).is_some_and(|dims| dims.len() == 4);
        let is_unlabelled = body.func.is_param(node) || body.func.op(node) == "Reshape";
        if is_image && is_unlabelled && !only_feeds_windows(body.func, value) {
            interpose(body.func, value, mark_as_image);
        } else if would_be_merged_wrongly(body.func, value) {
            interpose(body.func, value, |builder, value| {
                let one = builder.constant(Tensor::scalar(1f32));
                builder.op("Mul", &[value, one], &[])
            });
        }
    }
    body.func.nodes().count() != nodes
}

fn mark_as_image(builder: &mut Builder, value: ValueId) -> ValueId {
    let window = Attr::ints([1; 4]);
    let attrs = [
        ("data_format", Attr::string("NHWC")),
        ("ksize", window.clone()),
        ("padding", Attr::string("VALID")),
        ("strides", window),
    ];
    builder.op("MaxPool", &[value], &attrs)
}

/// Gives all the users of `value` what `build` makes of it.
fn interpose(func: &mut Function, value: ValueId, build: fn(&mut Builder, ValueId) -> ValueId) {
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

/// Such ops say what their operand is.
fn only_feeds_windows(func: &Function, value: ValueId) -> bool {
    let is_window = |op| is_convolution(op) || matches!(op, "AvgPool" | "MaxPool");
    func.uses(value).iter().all(|site| is_window(func.op(site.node)))
}

fn would_be_merged_wrongly(func: &Function, value: ValueId) -> bool {
    let (node, uses) = (func.producer(value), func.uses(value));
    let has_user = |test: fn(&str) -> bool| uses.iter().any(|site| test(func.op(site.node)));
    let only_user = if let [site] = uses { Some(site.node) } else { None };
    if func.op(node) == "Pad" {
        // The padding replaces the convolution's own.
        let is_sound =
            only_user.is_some_and(|user| func[user].attrs.str("padding") == Some("VALID"));
        return has_user(is_convolution) && !is_sound;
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
    let input = body.func.operand(node, 0);
    let (rank, result) = (body.dims(input)?.len(), body.dims(body.func.result(node, 0))?);
    (rank != 4 && (result.len() != 4 || geometry::product(&result[1..]) > 0)).then_some(())?;
    let order = body.sizes(node, &Vec::from_iter(0..rank as i64));
    let mut input = body.op(node, "Transpose", &[input, order]);
    if result.len() == 4 {
        let shape = body.sizes(node, &[-1, 1, 1, geometry::product(&result[1..])]);
        if result[1..3] == [1, 1] {
            body.set_operand(node, 1, shape);
        } else {
            let pixel = body.op(node, "Reshape", &[input, shape]);
            input = mark_as_image(&mut Builder::before(body.func, node), pixel);
        }
    }
    body.func.set_operand(node, 0, input);
    Some(())
}
