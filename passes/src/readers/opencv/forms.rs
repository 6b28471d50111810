//! The nodes that OpenCV reads right, once the target's passes have run. Each op is allowed only in
//! the forms that `oracle/readers.py` and `oracle/recipes.py` have seen it get right.

use graphfrost_ir::{DType, NodeId, op, order};
use graphfrost_ops::{Literal, geometry};

use super::broadcasts::is_native;
use super::channel_ops::is_vector;
use super::channels_last::is_boundary;
use super::pin_layouts::{is_absorbed, is_product_of_tensors};
use crate::readers::gaps::{Gap, Verdict, Verdicts, require};
use crate::readers::judged::{JudgedFunction, JudgedNode};

const UNARY: &str = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor Identity \
    LeakyRelu Log Reciprocal Relu Relu6 Round Selu Sigmoid Sign Sin Sinh Softsign Sqrt Square Tan \
    Tanh";

pub fn judge(scope: &JudgedFunction) -> graphfrost_base::Result<Verdicts> {
    let labels = scope.func.nodes().filter(|&node| scope.func[node].attrs.contains("data_format"));
    let is_labelled = order::ancestors(scope.func, labels);
    // To multiply two tensors, the importer wants the shapes of all its inputs or of none.
    let is_sized = |index| match scope.facts[scope.func.param(index)].shape.dims() {
        Some([_, image @ ..]) if image.len() == 3 => !image.contains(&-1),
        dims => dims.is_some_and(|dims| !dims.is_empty() && !dims.contains(&-1)),
    };
    let has_mixed_inputs =
        (1..scope.func.params().len()).any(|index| is_sized(index) != is_sized(0));
    let is_open =
        |index| matches!(scope.facts[scope.func.param(index)].shape.dims(), Some([-1, _, _, _]));
    let has_open_batch =
        (0..scope.func.params().len()).any(|index| is_sized(index) && is_open(index));
    Ok(scope.judge_each(|it| {
        if it.func.is_param(it.node) {
            // The importer takes a `bool` for a training flag, and drops it.
            let dtype = it.result_dtype().filter(|dtype| !dtype.is_float() && !dtype.is_integer());
            return dtype.map_or(Ok(()), |dtype| Err(Gap::DType(dtype)));
        }
        if it.func.is_unused(it.node) {
            return Ok(());
        }
        layer(it)?;
        if it.op() == "Reshape" && is_labelled[it.node] {
            // Nothing can tell the importer that a vector is no image.
            require(it.first_dims()?.len() > 1, "of a vector")?;
        }
        if is_product_of_tensors(it.func, it.node) {
            // OpenCV works the factors' shapes out as it loads, with 1 for an open batch size.
            let has_fixed_batch = !it.dims_of(it.result())?.contains(&-1);
            if has_mixed_inputs || has_open_batch && has_fixed_batch {
                return Err(Gap::Shape);
            }
        }
        Ok(())
    }))
}

fn layer(it: &JudgedNode) -> Verdict {
    let JudgedNode { func, node, .. } = *it;
    // The operand that is computed, with all the others constant, and what else must hold.
    let (input, form): (Option<usize>, fn(&JudgedNode) -> Verdict) = match it.op() {
        "Const" => return constant(it),
        "MaxPool" | "Transpose" if is_boundary(func, node) => return Ok(()),
        "Add" | "AddN" | "AddV2" | "BiasAdd" | "Mul" | "RealDiv" | "Sub" => (None, arithmetic),
        "ConcatV2" => (None, concat),
        "AvgPool" | "MaxPool" => (Some(0), |it| it.pools_within_images()),
        "Conv2D" | "DepthwiseConv2dNative" => (Some(0), convolution),
        "Conv2DBackpropInput" => (Some(it.view().position("out_backprop")), convolution),
        "ArgMax" | "ArgMin" => return position(it),
        "AvgPool3D" | "Conv3D" | "MaxPool3D" => {
            return Err(Gap::Form("on a volume whose channels are last"));
        }
        "BatchMatMul" => (None, batch_product),
        "BatchToSpaceND" | "SpaceToBatchND" => (Some(0), dilation),
        "ClipByValue" => (Some(0), |it| {
            let has_vector = ["clip_value_min", "clip_value_max"]
                .iter()
                .any(|bound| is_vector(it.func, it.operand(bound)));
            require(!has_vector, "with bounds that are not scalars")
        }),
        "LRN" | "Pad" | "ResizeBilinear" | "ResizeNearestNeighbor" => (Some(0), |_| Ok(())),
        "MatMul" => (Some(0), |it| {
            let transposes = it.view().flag("transpose_a") || it.view().flag("transpose_b");
            require(!transposes, "with a transposed operand")
        }),
        "Max" | "Mean" | "Sum" => (Some(0), reduction),
        "MirrorPad" => (Some(0), |it| {
            require(it.view().str("mode") == Some("REFLECT"), "that is symmetric")?;
            let is_spatial = matches!(it.integers("paddings")[..], [0, 0, _, _, _, _, 0, 0]);
            require(is_spatial, "of other axes than an image's height and width")
        }),
        "Reshape" => (Some(0), reshape),
        "Slice" => (Some(0), |it| it.first_dims().map(drop)),
        "Softmax" => {
            (Some(0), |it| if it.first_dims()?.len() < 4 { Ok(()) } else { Err(Gap::Shape) })
        }
        "Split" => {
            (Some(it.view().position("value")), |it| axis(it, "split_dim", it.dims("value")?.len()))
        }
        "StridedSlice" => (Some(0), strided_slice),
        "Transpose" => {
            (Some(0), |it| if it.first_dims()?.len() == 4 { Err(Gap::Shape) } else { Ok(()) })
        }
        op if UNARY.split(' ').any(|listed| listed == op) => (Some(0), |_| Ok(())),
        _ => return Err(Gap::Op),
    };
    require(it.result_dtype() == Some(DType::FLOAT), "on other types than float32")?;
    require(func.controls(node).len() == 0, "with a control input")?;
    let format = func[node].attrs.str("data_format");
    require(format.is_none_or(|format| format.ends_with('C')), "with channels first")?;
    for (index, &operand) in func.operands(node).iter().enumerate() {
        let is_expected = input.is_none_or(|input| it.is_constant(operand) != (index == input));
        require(is_expected, "with computed weights or parameters")?;
    }
    require(!it.dims_of(it.result()).is_ok_and(|dims| dims.contains(&0)), "with an empty result")?;
    // OpenCV holds a vector as a matrix, on which its layers disagree.
    let is_vector = it.dims_of(it.result()).is_ok_and(|dims| dims.len() == 1);
    require(
        !is_vector || it.op() == "Reshape" || it.source(it.first()) == op::PARAM,
        "of a vector",
    )?;
    form(it)
}

fn constant(it: &JudgedNode) -> Verdict {
    let tensor = Literal::tensor_behind(it.func, it.result()).ok_or(Gap::Op)?;
    let is_output = it.func.is_returned(it.result());
    require(
        matches!(tensor.dtype(), DType::FLOAT | DType::INT32),
        "of other types than float32 and int32",
    )?;
    require(!tensor.is_splat() || tensor.len() == 1, "that is large and stored as one element")?;
    require(!is_output, "as an output")
}

fn arithmetic(it: &JudgedNode) -> Verdict {
    let operands = it.func.operands(it.node);
    if operands.iter().any(|&operand| it.is_constant(operand)) {
        let is_scaling = operands.len() == 2 && !it.is_constant(operands[0]);
        let fits = is_scaling
            && match (it.dims_of(operands[1])?, it.op()) {
                ([], op) => op != "AddN",
                ([_], "Mul") => matches!(it.first_dims()?.len(), 2 | 4),
                ([_], _) => is_absorbed(it.func, it.node),
                _ => false,
            };
        return require(fits, "with a constant that is not one value, or one for each channel");
    }
    let result = it.dims_of(it.result())?;
    for (index, &operand) in operands.iter().enumerate() {
        let fits = is_native(it.op(), index, it.dims_of(operand)?, result);
        require(fits && it.op() != "BiasAdd", "of tensors that differ in shape")?;
    }
    Ok(())
}

/// OpenCV gives the result of an `ArgMax` as floats, and counts its axis in its own layout.
fn position(it: &JudgedNode) -> Verdict {
    let is_output = it.users().eq([op::RETURN]);
    require(
        is_output && matches!(it.first_dims()?.len(), 2 | 3),
        "of an image, or that is no output",
    )?;
    require(it.view().dtype("T") == Some(DType::FLOAT), "on other types than float32")?;
    require(it.is_constant(it.operand("dimension")), "along a computed axis")
}

fn batch_product(it: &JudgedNode) -> Verdict {
    let is_plain = |(name, key)| !it.view().flag(key) && !it.is_constant(it.operand(name));
    let fits =
        [("x", "adj_x"), ("y", "adj_y")].into_iter().all(is_plain) && it.first_dims()?.len() == 3;
    require(fits, "of other than two computed batches of matrices")
}

fn strided_slice(it: &JudgedNode) -> Verdict {
    let masks = ["begin_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"];
    let is_plain = masks.iter().all(|mask| it.view().int(mask) == Some(0))
        && it.integers("strides").len() == it.first_dims()?.len()
        && ["begin", "end", "strides"]
            .iter()
            .all(|operand| it.integers(operand).iter().all(|&value| value >= 0));
    require(is_plain, "that goes backwards, or along an axis of unknown size")
}

fn concat(it: &JudgedNode) -> Verdict {
    require(it.is_constant(it.operand("axis")), "along a computed axis")?;
    axis(it, "axis", it.first_dims()?.len())
}

/// The importer may take any axis but the first for an image's, which only -1 of a matrix survives.
fn axis(it: &JudgedNode, operand: &str, rank: usize) -> Verdict {
    let fits = matches!((rank, &it.integers(operand)[..]), (4, [0..=3]) | (2, [-1]) | (_, [0]));
    require(fits, "of what is neither an image nor a matrix")
}

fn convolution(it: &JudgedNode) -> Verdict {
    require(it.view().ints("dilations").iter().all(|&rate| rate == 1), "with a dilations attribute")
}

/// The importer turns the three nodes of a dilated convolution into one, which pads evenly.
fn dilation(it: &JudgedNode) -> Verdict {
    let func = it.func;
    let only_user = |node: NodeId| func.only_user(func.result(node, 0));
    let source = |node| func.operands(node).first().map(|&value| func.producer(value));
    let is_whole = || {
        let first =
            if func.op(it.node) == "SpaceToBatchND" { it.node } else { source(source(it.node)?)? };
        if func.op(first) != "SpaceToBatchND" {
            return None;
        }
        let middle = only_user(first)
            .filter(|&node| matches!(func.op(node), "Conv2D" | "DepthwiseConv2dNative"))?;
        let last = only_user(middle).filter(|&node| func.op(node) == "BatchToSpaceND")?;
        let [pads, crops] = [(first, "paddings"), (last, "crops")]
            .map(|(node, name)| JudgedNode { node, ..*it }.integers(name));
        let is_even = |(pad, crop): (&[i64], &[i64])| {
            crop[0] == 0 && geometry::sum([pad[0], crop[1]]) == pad[1]
        };
        let is_image = pads.len() == 4
            && crops.len() == 4
            && func[middle].attrs.str("padding") == Some("VALID");
        Some(is_image && pads.chunks(2).zip(crops.chunks(2)).all(is_even))
    };
    require(is_whole() == Some(true), "outside an evenly padded, dilated 2-D convolution")
}

fn reduction(it: &JudgedNode) -> Verdict {
    let fits = it.first_dims()?.len() == 4
        && matches!(it.integers("reduction_indices")[..], [1, 2] | [1..=3]);
    require(fits, "over other axes than an image's height, width or channels")
}

fn reshape(it: &JudgedNode) -> Verdict {
    // Without the operand's rank, nothing says whether it is an image.
    it.first_dims()?;
    match *it.dims_of(it.result())? {
        [] => Err(Gap::Form("to a scalar")),
        [_, height, width, channels] if [height, width, channels].contains(&-1) => Err(Gap::Shape),
        [_, 1, width, channels] => {
            require(width == 1 || channels == 1, "to an image one pixel high")
        }
        _ => Ok(()),
    }
}
