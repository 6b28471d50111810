//! What OpenVINO 2026.5's TensorFlow front end needs, and what it cannot take.

use std::sync::LazyLock;

use graphfrost_base::Result;
use graphfrost_ir::frames::Frames;
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{DType, Function, NodeId, Tensor, ValueId, calls};
use graphfrost_ops::{Attempt, Declined, NodeView, OrDecline};

use super::gaps::{Gap, OpList, Verdict, Verdicts, ops_in, require};
use super::judged::{JudgedFunction, JudgedNode};
use super::{Profile, dtypes, gelu, list_shapes, loops, outputs, seed_draws};
use crate::pass::run_all;
use crate::rewriter::{Rewriter, rewrite_nodes};
use crate::{Bodies, Pass};

pub(super) static PROFILE: Profile = Profile {
    flag: "openvino",
    name: "OpenVINO",
    first: &[],
    expanded: "BatchMatMulV3 Erfc Expm1 FloorMod LRN Log1p ScatterNd StridedSlice Xlog1py",
    is_spared,
    dtypes: &DTYPES,
    adapt: |module, context| run_all(&[list_shapes::PASS, seed_draws::PASS], module, context),
    outputs: outputs::Needs {
        // It takes for outputs the nodes that nothing uses.
        keeps: |func, value| outputs::is_leaf(func, value) && takes_name(func, value),
        copy: |builder, value| match builder.func.ty(value).dtype {
            Some(dtype) if dtype != DType::STRING && !takes_name(builder.func, value) => {
                dtypes::cast(builder, value, dtype)
            }
            _ => builder.identity(value),
        },
        has_no_ports: false,
    },
    last: &[PASS],
    folds: |_, _| false,
    judge,
};

pub const PASS: Pass = Pass {
    name: "cast-bfloat16-constants",
    tensorflow_name: None,
    summary: "Write each bfloat16 constant of one value as a cast of a float32 one",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| rewrite_nodes(module, context, cast_constant),
};

/// OpenVINO cannot decode the field in which such a constant is stored.
fn cast_constant(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    if rewriter.func.op(node) != "Const" {
        return Err(Declined::NoMatch);
    }
    let narrow = rewriter.literal(rewriter.func.result(node, 0))?.tensor;
    let element = match narrow.splat_element() {
        _ if narrow.dtype() != DType::BFLOAT16 => return Err(Declined::NoMatch),
        Some(element) => element.to_vec(),
        None if narrow.len() == 1 => narrow.bytes()?.into(),
        None => return Err(Declined::NoMatch),
    };
    let element = DType::FLOAT.narrow(DType::BFLOAT16.widen(&element)).or_no_match()?;
    let wide = rewriter.constant(node, Tensor::splat(DType::FLOAT, narrow.dims(), element)?);
    rewriter.recast(node, "Cast", &[wide]);
    Ok(())
}

/// Whether the value comes from a node that OpenVINO keeps, to which an `Identity` can pass its name.
fn takes_name(func: &Function, value: ValueId) -> bool {
    const DROPPED: &str =
        "AddN Const EnsureShape Exit Identity PreventGradient Snapshot StopGradient";
    let (node, op) = (func.producer(value), func.op(func.producer(value)));
    let is_call = calls::structure(op).is_some() || op == "Merge";
    let is_dropped = op.starts_with("Tensor") || DROPPED.split(' ').any(|listed| listed == op);
    !(func.is_param(node) || is_call || is_dropped)
}

/// The ops that OpenVINO has a translator for.
static OPS: OpList = LazyLock::new(|| ops_in(include_str!("ops/openvino.txt")));
static DTYPES: dtypes::Failures = dtypes::Failures::new(include_str!("dtypes/openvino.txt"));

fn is_spared(rewriter: &Rewriter, node: NodeId) -> bool {
    let func = &*rewriter.func;
    match func.op(node) {
        // `x[i]` fails in a loop.
        "StridedSlice" => {
            !adds_and_drops_axes(&rewriter.view(node))
                && rewriter.integers(rewriter.operand(node, "begin")).is_ok()
        }
        _ => gelu::holds(func, node),
    }
}

/// OpenVINO takes the wrong elements of a slice that both adds and drops axes, with no ellipsis.
fn adds_and_drops_axes(slice: &NodeView) -> bool {
    let has = |mask| slice.int(mask) != Some(0);
    has("new_axis_mask") && has("shrink_axis_mask") && !has("ellipsis_mask")
}

fn judge(scope: &JudgedFunction) -> Result<Verdicts> {
    let (func, frames) = (scope.func, Frames::of(scope.func)?);
    let gathers = func.nodes_where(|op| op == "TensorArrayGatherV3");
    let unranked =
        order::descendants(func, gathers.into_iter().filter(|&node| !ranks_items(func, node)));
    Ok(scope.judge_each(|it| {
        let view = it.view();
        if func.is_param(it.node) {
            it.dims_of(it.result())?;
            return require(
                !it.result_dtype().is_some_and(DType::is_complex),
                "of complex numbers",
            );
        }
        match it.op() {
            "Const" => holds_in_32_bits(it),
            "AvgPool" | "AvgPool3D" | "MaxPool" | "MaxPool3D" => it.pools_within_images(),
            "CropAndResize" => {
                let is_plain = view.str("method") == Some("bilinear")
                    && view.float("extrapolation_value") == Some(0.0);
                require(is_plain, "that is not bilinear with zeros outside")
            }
            "DepthwiseConv2dNative" => require(!it.has_explicit_padding(), "with explicit padding"),
            "FakeQuantWithMinMaxArgs" | "FakeQuantWithMinMaxVars" => {
                require(view.int("num_bits") != Some(16), "to 16 bits")
            }
            // An `LRN` is left only if its depth is unknown: any other has been expanded.
            "LRN" => Err(Gap::Shape),
            "MutableHashTable" | "MutableHashTableV2" => Err(Gap::Op),
            "LoopCond" => require(!loops::is_nested(func, &frames, it.node), "within another loop"),
            "MaxPoolWithArgmax" => require(
                it.view().ints("ksize") == it.view().ints("strides"),
                "whose windows do not tile",
            ),
            // The rank of its result must not hang on a size that is unknown.
            "Squeeze" if it.view().ints("squeeze_dims").is_empty() => match it.first_dims() {
                Ok(dims) if dims.contains(&-1) => Err(Gap::Shape),
                _ => Ok(()),
            },
            "StridedSlice" => require(!adds_and_drops_axes(&view), "that both adds and drops axes"),
            "TensorListSetItem" => {
                require(!view.flag("resize_if_index_out_of_bounds"), "that grows")
            }
            "TensorArrayV3" => finds_rank_of_items(it, &unranked),
            op if OPS.contains(op) => Ok(()),
            // The openvino-tokenizers extension adds these.
            op if op.contains("String") || op.contains("Regex") || op.starts_with("Ragged") => {
                Err(Gap::Doubt)
            }
            _ => Err(Gap::Op),
        }
    }))
}

fn ranks_items(func: &Function, node: NodeId) -> bool {
    NodeView::of(func, node).shape("element_shape").is_some_and(|shape| shape.rank().is_some())
}

/// An array that does not state the rank of its items takes it from the tensor that is scattered
/// into it, or from a write in a loop.
fn finds_rank_of_items(array: &JudgedNode, unranked: &NodeSet) -> Verdict {
    let func = array.func;
    let hides_rank = |user: NodeId| match func.op(user) {
        "TensorArrayScatterV3" => unranked[func.producer(NodeView::of(func, user)["value"])],
        op => op == "TensorArrayWriteV3",
    };
    let is_hidden = func.uses(array.result()).iter().any(|site| hides_rank(site.node));
    require(ranks_items(func, array.node) || !is_hidden, "whose items have no known rank")
}

/// OpenVINO computes 64-bit numbers in 32 bits, so a larger constant is sure to give wrong results.
/// The bounds of slices and clips may be cut short.
fn holds_in_32_bits(constant: &JudgedNode) -> Verdict {
    let is_bound = |op| matches!(op, "ClipByValue" | "Maximum" | "Minimum" | "StridedSlice");
    let fits = |tensor: &Tensor| match tensor.dtype() {
        DType::INT64 => {
            tensor.values::<i64>().is_ok_and(|all| all.iter().all(|&it| i32::try_from(it).is_ok()))
        }
        DType::DOUBLE => tensor.values::<f64>().is_ok_and(|all| {
            let is_added = constant.users().any(|op| matches!(op, "Add" | "AddV2" | "Sub"));
            // A term past this size leaves no room for a fraction beside it.
            let most = if is_added { f64::from(1 << 24) } else { f32::MAX.into() };
            all.iter().all(|&it| it.abs() <= most || !it.is_finite())
        }),
        _ => true,
    };
    let small = constant.facts[constant.result()].constant();
    require(small.is_none_or(fits) || constant.users().all(is_bound), "that 32 bits cannot hold")
}
