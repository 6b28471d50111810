//! What tf2onnx 1.17 needs, and what it or ONNX Runtime cannot take.

use std::sync::LazyLock;

use graphfrost_base::Result;
use graphfrost_ir::calls::{self, Call, CallKind};
use graphfrost_ir::frames::Frames;
use graphfrost_ir::{
    Attr, Builder, DType, Function, Node, NodeId, Shape, ValueId, op, order, signature,
};
use graphfrost_ops::{
    Attempt, Declined, Literal, NodeView, OrDecline, Trait, row, through_identities,
};

use super::gaps::{Gap, OpList, Verdict, Verdicts, ops_in, require};
use super::judged::{JudgedFunction, JudgedNode};
use super::{Profile, dtypes, loops, outputs, seed_draws};
use crate::pass::run_all;
use crate::rewriter::{Rewriter, is_expressible, rewrite_nodes};
use crate::{Bodies, Pass};

pub(super) static PROFILE: Profile = Profile {
    flag: "onnx",
    name: "tf2onnx",
    first: &[],
    expanded: "Erfc Expm1 FloorDiv FloorMod Log1p ScatterNd",
    is_spared: |_, _| false,
    dtypes: &DTYPES,
    adapt: |module, context| run_all(&[PASS, seed_draws::PASS], module, context),
    outputs: outputs::Needs {
        keeps: |_, _| true,
        copy: |builder, value| builder.identity(value),
        has_no_ports: false,
    },
    last: &[],
    folds: |func, node| {
        func.operands(node).iter().all(|&it| func.ty(it).dtype != Some(DType::STRING))
    },
    judge,
};

pub const PASS: Pass = Pass {
    name: "guard-onnx-operands",
    tensorflow_name: None,
    summary: "Rewrite the operands of Select, OneHot, Roll and control flow that tf2onnx would mistranslate",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| rewrite_nodes(module, context, guard),
};

/// The ops that tf2onnx has a handler for.
static OPS: OpList = LazyLock::new(|| ops_in(include_str!("ops/onnx.txt")));
static DTYPES: dtypes::Failures = dtypes::Failures::new(include_str!("dtypes/onnx.txt"));

fn guard(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let shielded = shield_convolutions(rewriter, node);
    replace_operand(rewriter, node).or(shielded)
}

/// tf2onnx folds a scaling within a branch into the convolution before the branch, whatever the
/// other branch does. It does not look past two negations.
fn shield_convolutions(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let op = rewriter.func.op(node);
    if !matches!(op, "Enter" | "If" | "StatelessIf" | "Switch") && !is_loop(op) {
        return Err(Declined::NoMatch);
    }
    let mut outcome = Err(Declined::NoMatch);
    for (index, operand) in rewriter.func.operands(node).to_vec().into_iter().enumerate() {
        if is_convolved(rewriter.func, operand) {
            let opposite = rewriter.op(node, "Neg", &[operand]);
            let same = rewriter.op(node, "Neg", &[opposite]);
            rewriter.func.set_operand(node, index, same);
            outcome = Ok(());
        }
    }
    outcome
}

/// Whether a convolution makes the value, with at most a few ops after it that may be folded in.
fn is_convolved(func: &Function, value: ValueId) -> bool {
    const MOST_STEPS: usize = 8;
    let before = |&node: &NodeId| {
        let op = func.op(node);
        let is_affine = matches!(op, "Add" | "AddV2" | "BiasAdd" | "Identity" | "Mul");
        if is_affine || row(op).is(Trait::FusedBatchNorm) {
            func.operands(node)
                .iter()
                .map(|&it| func.producer(it))
                .find(|&it| func.op(it) != "Const")
        } else {
            None
        }
    };
    let mut chain = std::iter::successors(Some(func.producer(value)), before).take(MOST_STEPS);
    chain.any(|node| func.op(node).contains("Conv"))
}

fn replace_operand(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let (name, operand) = match rewriter.func.op(node) {
        "Select" | "SelectV2" => ("condition", as_test_for_infinity(rewriter, node)?),
        "OneHot" => ("indices", without_negative_indices(rewriter, node)?),
        // tf2onnx loses shapes at a `Merge`, and then puts the larger margin on the wrong side.
        "Conv2DBackpropInput" if rewriter.anchors[node] => {
            let image = rewriter.operand(node, "out_backprop");
            let shape = rewriter.sizes(node, rewriter.expressible_dims(image)?);
            ("out_backprop", rewriter.op(node, "Reshape", &[image, shape]))
        }
        // tf2onnx adds an axis to a lone shift, even if that has one.
        "Roll" if rewriter.dims(rewriter.operand(node, "shift"))? == [1] => {
            let scalar = rewriter.sizes(node, &[]);
            for name in ["axis", "shift"] {
                let element = rewriter.op(node, "Reshape", &[rewriter.operand(node, name), scalar]);
                rewriter.func.set_operand(node, rewriter.view(node).position(name), element);
            }
            return Ok(());
        }
        op if is_loop(op) => return copy_limit(rewriter, node),
        _ => return Err(Declined::NoMatch),
    };
    rewriter.set_operand(node, name, operand);
    Ok(())
}

/// tf2onnx makes a loop's limit on iterations an `int64` in place, whoever else uses the constant.
fn copy_limit(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    /// Python passes the counter first, and the limit after it.
    const LIMIT: usize = 1;
    let given = *rewriter.func.operands(node).get(LIMIT).or_no_match()?;
    let copy = rewriter.constant(node, rewriter.facts[given].constant().or_no_match()?.clone());
    rewriter.set_operand_at(node, LIMIT, copy);
    Ok(())
}

/// tf2onnx selects by multiplying, so that a NaN or an infinity on the side not taken spoils the
/// result. It does not if the condition is a test for one, and `1 / !c` is infinite just when `c`.
fn as_test_for_infinity(rewriter: &mut Rewriter, node: NodeId) -> Attempt<ValueId> {
    let (condition, dtype) = (rewriter.operand(node, "condition"), rewriter.view(node).dtype("T"));
    let is_test = matches!(rewriter.func.op(rewriter.func.producer(condition)), "IsInf" | "IsNan");
    if is_test || !matches!(dtype, Some(DType::FLOAT | DType::DOUBLE)) {
        return Err(Declined::NoMatch);
    }
    let opposite = rewriter.op(node, "LogicalNot", &[condition]);
    let number = dtypes::cast(&mut Builder::before(rewriter.func, node), opposite, DType::FLOAT);
    let reciprocal = rewriter.op(node, "Reciprocal", &[number]);
    Ok(rewriter.op(node, "IsInf", &[reciprocal]))
}

/// ONNX counts a negative index from the end, where TensorFlow sets nothing. Both set nothing for an
/// index that is too large.
fn without_negative_indices(rewriter: &mut Rewriter, node: NodeId) -> Attempt<ValueId> {
    let (indices, depth) = (rewriter.operand(node, "indices"), rewriter.operand(node, "depth"));
    let dtype = rewriter.func.ty(indices).dtype.filter(|dtype| dtype.is_signed()).or_no_match()?;
    let zero = rewriter.op(node, "ZerosLike", &[indices]);
    let is_negative = rewriter.op(node, "Less", &[indices, zero]);
    let depth = dtypes::cast(&mut Builder::before(rewriter.func, node), depth, dtype);
    Ok(rewriter.op(node, "SelectV2", &[is_negative, depth, indices]))
}

fn judge(scope: &JudgedFunction) -> Result<Verdicts> {
    let (func, frames) = (scope.func, Frames::of(scope.func)?);
    let scalar = Node::new("Placeholder").with_attr("shape", Attr::shape(&Shape::scalar()));
    let declared = signature::placeholder_shape(&scalar.op, &scalar.attrs, scope.module.producer());
    let is_ambiguous = declared.rank().is_none();
    let is_merged = order::descendants(func, func.nodes_where(|op| op == "Merge"));
    Ok(scope.judge_each(|it| {
        let view = it.view();
        let is_complex = |&value: &ValueId| func.ty(value).dtype.is_some_and(DType::is_complex);
        let is_exposed = |value: &ValueId| func.is_param(it.node) || func.is_returned(*value);
        let mut exposed = func.results(it.node).iter().filter(|value| is_exposed(value));
        require(!exposed.any(is_complex), "of complex numbers")?;
        // tf2onnx takes `float16` for `bfloat16`, which overflows, and clashes with the constants.
        if it.result_dtype() == Some(DType::BFLOAT16)
            && (func.is_param(it.node) || it.op() == "Cast")
        {
            return Err(Gap::DType(DType::BFLOAT16));
        }
        match it.op() {
            // tf2onnx takes an input of unknown rank for a scalar, in graphs that spell both alike.
            _ if func.is_param(it.node) && is_ambiguous && it.dims_of(it.result()).is_err() => {
                Err(Gap::Doubt)
            }
            _ if func.is_param(it.node) => Ok(()),
            "AvgPool" | "AvgPool3D" | "MaxPool" | "MaxPool3D" => it.pools_within_images(),
            // `replace_operand` can restore the shape lost at a `Merge` only if a `Reshape` can name it.
            "Conv2DBackpropInput"
                if is_merged[it.node]
                    && view.str("padding") == Some("SAME")
                    && !it.dims("out_backprop").is_ok_and(is_expressible) =>
            {
                Err(Gap::Shape)
            }
            "Conv2DBackpropInput" => transposed_convolution(it),
            "CropAndResize" => {
                require(view.str("method") == Some("bilinear"), "that is not bilinear")
            }
            "FakeQuantWithMinMaxArgs" | "FakeQuantWithMinMaxVars" => {
                require(!view.flag("narrow_range"), "with a narrow range")?;
                require(view.int("num_bits") == Some(8), "to other than 8 bits")
            }
            "ResizeBicubic" => {
                require(view.flag("half_pixel_centers"), "without half-pixel centers")?;
                let (from, to) = (it.first_dims()?, it.dims_of(it.result())?);
                let shrinks = |(&from, &to): (&i64, &i64)| (0..from).contains(&to);
                require(!from.iter().zip(to).any(shrinks), "to a smaller size")
            }
            "LoopCond" if loops::is_nested(func, &frames, it.node) => {
                Err(Gap::Form("within another loop"))
            }
            op if is_loop(op) => fills_lists_in_order(scope, it),
            "TensorListFromTensor" | "TensorListReserve" => {
                require(it.users().any(is_loop), "that no loop takes")
            }
            "TensorListSetItem" => require(it.source(it.first()) == op::PARAM, "outside a loop"),
            "TensorListStack" => {
                require(is_loop(it.source(it.first())), "of a list that no loop fills")
            }
            "TensorArrayReadV3" => require(
                frames.is_in_loop(it.node) || it.source(view["flow_in"]) == "Exit",
                "outside a loop",
            ),
            "TensorArrayWriteV3" => {
                require(loops::counts_iterations(func, view["index"]), OUT_OF_ORDER)
            }
            op if OPS.contains(op) => Ok(()),
            // tf2onnx rewrites these as a part of patterns that it knows.
            op if op::is_v1_control_flow(op) || op.starts_with("TensorArray") => Err(Gap::Doubt),
            "QuantizeAndDequantizeV2"
            | "QuantizeAndDequantizeV3"
            | "QuantizeAndDequantizeV4"
            | "Rank"
            | "ShapeN"
            | "GRUBlockCell"
            | "Real"
            | "Imag" => Err(Gap::Doubt),
            _ => Err(Gap::Op),
        }
    }))
}

const OUT_OF_ORDER: &str = "that does not set item i in iteration i";

fn is_loop(op: &str) -> bool {
    calls::structure(op).is_some_and(|(kind, _)| kind == CallKind::Loop)
}

/// tf2onnx ignores the index at which a loop sets an item, and stacks one item for each iteration.
fn fills_lists_in_order(scope: &JudgedFunction, it: &JudgedNode) -> Verdict {
    let call = Call::of(scope.module, it.func, it.node).ok_or(Gap::Op)?;
    let body = &scope.module[call.callees.last().ok_or(Gap::Op)?.func];
    let position = |value| body.param_index(body.producer(through_identities(body, value)));
    for write in body.nodes_where(|op| op == "TensorListSetItem") {
        let write = NodeView::of(body, write);
        let counts = position(write["index"]).is_some_and(|at| {
            loops::is_integer(it.func, it.func.operand(it.node, at), 0)
                && loops::is_successor(body, body.returned()[at], body.param(at))
        });
        // A recurrent layer that gives only its last output keeps it in a list of one.
        let keeps_last = loops::is_integer(body, write["index"], 0)
            && position(write["input_handle"])
                .is_some_and(|at| only_last_is_used(it.func, it.func.result(it.node, at)));
        require(counts || keeps_last, OUT_OF_ORDER)?;
    }
    // tf2onnx's names for the tensors of an inner loop may clash with those of the outer one.
    if body.nodes().any(|node| is_loop(body.op(node))) { Err(Gap::Doubt) } else { Ok(()) }
}

fn only_last_is_used(func: &Function, list: ValueId) -> bool {
    let takes_last = |node| {
        func.op(node) == "StridedSlice"
            && Literal::tensor_behind(func, NodeView::of(func, node)["begin"])
                .and_then(|begin| begin.integers().ok())
                .is_some_and(|begin| begin.first() == Some(&-1))
    };
    func.uses(list).iter().all(|site| {
        func.op(site.node) == "TensorListStack"
            && func.uses(func.result(site.node, 0)).iter().all(|site| takes_last(site.node))
    })
}

/// ONNX cannot give more rows or columns than the windows cover, and to reach a fixed size from an
/// unknown one it may cut the wrong margin.
fn transposed_convolution(it: &JudgedNode) -> Verdict {
    require(!it.has_explicit_padding(), "with explicit padding")?;
    let (Ok(result), Ok(window), Ok(input)) =
        (it.dims_of(it.result()), it.dims("filter"), it.dims("out_backprop"))
    else {
        return Ok(());
    };
    let first = if it.view().str("data_format") == Some("NCHW") { 2 } else { 1 };
    let is_open = |dims: &[i64]| dims.iter().skip(first).take(2).any(|&size| size < 0);
    if is_open(input) && !is_open(result) && it.view().str("padding") == Some("SAME") {
        return Err(Gap::Shape);
    }
    let (strides, dilations) = (it.view().ints("strides"), it.view().ints("dilations"));
    let overshoots = |axis: usize| {
        let at = |sizes: &[i64], index: usize| sizes.get(index).map(|&size| i128::from(size));
        let (steps, span) = (at(input, first + axis)? - 1, at(window, axis)? - 1);
        let covered =
            steps * at(&strides, first + axis)? + span * at(&dilations, first + axis)? + 1;
        Some(steps >= 0 && span >= 0 && at(result, first + axis)? > covered)
    };
    require(!(0..2).any(|axis| overshoots(axis) == Some(true)), "that its windows do not cover")
}
