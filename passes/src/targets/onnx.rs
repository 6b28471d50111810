//! What tf2onnx 1.17 needs, and what it or ONNX Runtime cannot take.

use std::sync::LazyLock;

use graphfrost_base::Result;
use graphfrost_ir::calls::Call;
use graphfrost_ir::{
    Attr, Builder, DType, Function, Node, NodeId, Shape, ValueId, op, order, signature,
};

use super::gaps::{Gap, OpList, Verdict, Verdicts, ops_in, require};
use super::subject::{Scope, Subject};
use super::{Profile, dtypes, loops, outputs, seed_draws};
use crate::optimize::body::{Body, is_expressible, rewrite_nodes};
use crate::registry::Pass;
use graphfrost_ir::frames::Frames;

pub(super) static PROFILE: Profile = Profile {
    flag: "onnx",
    reader: "tf2onnx",
    first: &[],
    expanded: "Erfc Expm1 FloorDiv FloorMod Log1p ScatterNd",
    is_spared: |_, _| false,
    dtypes: &DTYPES,
    passes: &[PASS, seed_draws::PASS],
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
    options: &[],
    run: |module, _, _| rewrite_nodes(module, guard),
};

/// The ops that it has a handler for.
static OPS: OpList = LazyLock::new(|| ops_in(include_str!("ops/onnx.txt")));
static DTYPES: dtypes::Failures = dtypes::Failures::new(include_str!("dtypes/onnx.txt"));

fn guard(body: &mut Body, node: NodeId) -> Option<()> {
    let shielded = shield_convolutions(body, node);
    replace_operand(body, node).or(shielded)
}

/// tf2onnx folds a scaling within a branch into the convolution before the branch, whatever the
/// other branch does. It does not look past two negations.
fn shield_convolutions(body: &mut Body, node: NodeId) -> Option<()> {
    let op = body.func.op(node);
    if !matches!(op, "Enter" | "If" | "StatelessIf" | "Switch") && !is_loop(op) {
        return None;
    }
    let mut changed = None;
    for (index, operand) in body.func.operands(node).to_vec().into_iter().enumerate() {
        if is_convolved(body.func, operand) {
            let opposite = body.op(node, "Neg", &[operand]);
            let same = body.op(node, "Neg", &[opposite]);
            body.func.set_operand(node, index, same);
            changed = Some(());
        }
    }
    changed
}

/// Whether a convolution makes the value, with at most a few ops after it that may be folded in.
fn is_convolved(func: &Function, value: ValueId) -> bool {
    const MOST_STEPS: usize = 8;
    let before = |&node: &NodeId| {
        let op = func.op(node);
        let is_affine = matches!(op, "Add" | "AddV2" | "BiasAdd" | "Identity" | "Mul");
        if is_affine || op.starts_with("FusedBatchNorm") {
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

fn replace_operand(body: &mut Body, node: NodeId) -> Option<()> {
    let (index, operand) = match body.func.op(node) {
        "Select" | "SelectV2" => (0, as_test_for_infinity(body, node)?),
        "OneHot" => (0, without_negative_indices(body, node)?),
        // It loses shapes at a `Merge`, and without one it puts the larger margin on the wrong side.
        "Conv2DBackpropInput" if body.anchors[node] => {
            let image = body.func.operand(node, 2);
            let shape = body.sizes(node, body.dims(image).filter(|dims| is_expressible(dims))?);
            (2, body.op(node, "Reshape", &[image, shape]))
        }
        // It adds an axis to a lone shift, even if that has one.
        "Roll" if body.dims(body.func.operand(node, 1))? == [1] => {
            let scalar = body.sizes(node, &[]);
            for index in [2, 1] {
                let vector = body.func.operand(node, index);
                let element = body.op(node, "Reshape", &[vector, scalar]);
                body.func.set_operand(node, index, element);
            }
            return Some(());
        }
        // It makes the limit on iterations an `int64` in place, whoever else uses the constant.
        "StatelessWhile" | "While" => {
            let limit = body.facts[*body.func.operands(node).get(1)?].constant()?.clone();
            (1, body.constant(node, limit))
        }
        _ => return None,
    };
    body.set_operand(node, index, operand);
    Some(())
}

/// tf2onnx selects by multiplying, so that a NaN or an infinity on the side not taken spoils the
/// result. It does not if the condition is a test for one, and `1 / !c` is infinite just when `c`.
fn as_test_for_infinity(body: &mut Body, node: NodeId) -> Option<ValueId> {
    let (condition, dtype) = (body.func.operand(node, 0), body.func[node].attrs.dtype("T")?);
    let is_test = matches!(body.func.op(body.func.producer(condition)), "IsInf" | "IsNan");
    if is_test || !matches!(dtype, DType::FLOAT | DType::DOUBLE) {
        return None;
    }
    let opposite = body.op(node, "LogicalNot", &[condition]);
    let number = dtypes::cast(&mut Builder::before(body.func, node), opposite, DType::FLOAT);
    let reciprocal = body.op(node, "Reciprocal", &[number]);
    Some(body.op(node, "IsInf", &[reciprocal]))
}

/// ONNX counts a negative index from the end, where TensorFlow sets nothing. Both set nothing for an
/// index that is too large.
fn without_negative_indices(body: &mut Body, node: NodeId) -> Option<ValueId> {
    let (indices, depth) = (body.func.operand(node, 0), body.func.operand(node, 1));
    let dtype = body.func.ty(indices).dtype.filter(|dtype| dtype.is_signed())?;
    let zero = body.op(node, "ZerosLike", &[indices]);
    let is_negative = body.op(node, "Less", &[indices, zero]);
    let depth = dtypes::cast(&mut Builder::before(body.func, node), depth, dtype);
    Some(body.op(node, "SelectV2", &[is_negative, depth, indices]))
}

fn judge(scope: &Scope) -> Result<Verdicts> {
    let (func, frames) = (scope.func, Frames::of(scope.func)?);
    let scalar = Node::new("Placeholder").with_attr("shape", Attr::shape(&Shape::scalar()));
    let declared = signature::placeholder_shape(&scalar.op, &scalar.attrs, scope.module.producer());
    let is_ambiguous = declared.rank().is_none();
    let is_merged = order::descendants(func, func.nodes_where(|op| op == "Merge"));
    Ok(scope.judge_each(|it| {
        let attrs = it.attrs();
        let is_complex = |&value: &ValueId| func.ty(value).dtype.is_some_and(DType::is_complex);
        let is_exposed = |value: &ValueId| {
            func.is_param(it.node) || func.uses(*value).iter().any(|site| site.node == func.ret())
        };
        let mut exposed = func.results(it.node).iter().filter(|value| is_exposed(value));
        require(!exposed.any(is_complex), "of complex numbers")?;
        // It casts to `float16` in its place, which overflows, and clashes with the constants.
        if it.result_dtype() == Some(DType::BFLOAT16)
            && (func.is_param(it.node) || it.op() == "Cast")
        {
            return Err(Gap::DType(DType::BFLOAT16));
        }
        match it.op() {
            // It takes an input of unknown rank for a scalar, in a graph from before the two differed.
            _ if func.is_param(it.node) && is_ambiguous && it.dims_of(it.result()).is_err() => {
                Err(Gap::Doubt)
            }
            _ if func.is_param(it.node) => Ok(()),
            "AvgPool" | "AvgPool3D" | "MaxPool" | "MaxPool3D" => it.pools_within_images(),
            // Its guard needs the shape that tf2onnx has lost.
            "Conv2DBackpropInput"
                if is_merged[it.node]
                    && attrs.str("padding") == Some("SAME")
                    && !it.dims(2).is_ok_and(is_expressible) =>
            {
                Err(Gap::Shape)
            }
            "Conv2DBackpropInput" => transposed_convolution(it),
            "CropAndResize" => {
                require(attrs.str("method") == Some("bilinear"), "that is not bilinear")
            }
            "FakeQuantWithMinMaxArgs" | "FakeQuantWithMinMaxVars" => {
                require(!attrs.flag("narrow_range"), "with a narrow range")?;
                require(attrs.int("num_bits") == Some(8), "to other than 8 bits")
            }
            "ResizeBicubic" => {
                require(attrs.flag("half_pixel_centers"), "without half-pixel centers")?;
                let (from, to) = (it.dims(0)?, it.dims_of(it.result())?);
                let shrinks = |(&from, &to): (&i64, &i64)| (0..from).contains(&to);
                require(!from.iter().zip(to).any(shrinks), "to a smaller size")
            }
            "LoopCond" if loops::is_nested(func, &frames, it.node) => {
                Err(Gap::Form("within another loop"))
            }
            "StatelessWhile" | "While" => fills_lists_in_order(scope, it),
            "TensorListFromTensor" | "TensorListReserve" => {
                require(it.users().any(is_loop), "that no loop takes")
            }
            "TensorListSetItem" => require(it.source(0) == op::PARAM, "outside a loop"),
            "TensorListStack" => require(is_loop(it.source(0)), "of a list that no loop fills"),
            "TensorArrayReadV3" => {
                require(frames.is_in_loop(it.node) || it.source(2) == "Exit", "outside a loop")
            }
            "TensorArrayWriteV3" => {
                require(loops::counts_iterations(func, it.operand(1)), OUT_OF_ORDER)
            }
            op if OPS.contains(op) => Ok(()),
            // It rewrites these as a part of patterns that it knows.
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
    matches!(op, "StatelessWhile" | "While")
}

/// tf2onnx ignores the index at which a loop sets an item, and stacks one item for each iteration.
fn fills_lists_in_order(scope: &Scope, it: &Subject) -> Verdict {
    let call = Call::of(scope.module, it.func, it.node).ok_or(Gap::Op)?;
    let body = &scope.module[call.callees.last().ok_or(Gap::Op)?.func];
    let position = |value| body.param_index(body.producer(body.through_identities(value)));
    for write in body.nodes_where(|op| op == "TensorListSetItem") {
        let (list, index) = (body.operand(write, 0), body.operand(write, 1));
        let counts = position(index).is_some_and(|at| {
            loops::is_integer(it.func, it.operand(at), 0)
                && loops::is_successor(body, body.returned()[at], body.param(at))
        });
        // A recurrent layer that gives only its last output keeps it in a list of one.
        let keeps_last = loops::is_integer(body, index, 0)
            && position(list)
                .is_some_and(|at| only_last_is_used(it.func, it.func.result(it.node, at)));
        require(counts || keeps_last, OUT_OF_ORDER)?;
    }
    // Its names for the tensors of an inner loop may clash with those of the outer one.
    if body.nodes().any(|node| is_loop(body.op(node))) { Err(Gap::Doubt) } else { Ok(()) }
}

fn only_last_is_used(func: &Function, list: ValueId) -> bool {
    let takes_last = |node| {
        func.op(node) == "StridedSlice"
            && func
                .constant(func.operand(node, 1))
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
fn transposed_convolution(it: &Subject) -> Verdict {
    require(!it.has_explicit_padding(), "with explicit padding")?;
    let (Ok(result), Ok(window), Ok(input)) = (it.dims_of(it.result()), it.dims(1), it.dims(2))
    else {
        return Ok(());
    };
    let first = if it.attrs().str("data_format") == Some("NCHW") { 2 } else { 1 };
    let is_open = |dims: &[i64]| dims.iter().skip(first).take(2).any(|&size| size < 0);
    if is_open(input) && !is_open(result) && it.attrs().str("padding") == Some("SAME") {
        return Err(Gap::Shape);
    }
    let (strides, dilations) = (it.list("strides"), it.list("dilations"));
    let overshoots = |axis: usize| {
        let at = |sizes: &[i64], index: usize| sizes.get(index).map(|&size| i128::from(size));
        let (steps, span) = (at(input, first + axis)? - 1, at(window, axis)? - 1);
        let covered =
            steps * at(&strides, first + axis)? + span * at(&dilations, first + axis)? + 1;
        Some(steps >= 0 && span >= 0 && at(result, first + axis)? > covered)
    };
    require(!(0..2).any(|axis| overshoots(axis) == Some(true)), "that its windows do not cover")
}
