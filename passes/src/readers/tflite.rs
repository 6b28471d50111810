//! What TensorFlow 2.22's converter to TensorFlow Lite needs, and what it cannot take.

use std::sync::LazyLock;

use graphfrost_ir::{DType, op};

use super::gaps::{Gap, OpList, Verdict, ops_in, require};
use super::judged::JudgedNode;
use super::{Profile, dtypes, gelu, list_shapes, outputs};
use crate::pass::run_all;

pub(super) static PROFILE: Profile = Profile {
    flag: "tflite",
    name: "TensorFlow Lite",
    first: &[],
    expanded: "ClipByValue Erf Erfc Expm1 Log1p Softplus Xlog1py",
    is_spared: |rewriter, node| gelu::holds(rewriter.func, node),
    dtypes: &DTYPES,
    adapt: |module, context| run_all(&[list_shapes::PASS], module, context),
    outputs: outputs::Needs {
        // The converter makes an `If` or a `While` of these before it looks for the outputs.
        keeps: |func, value| !op::is_v1_control_flow(func.op(func.producer(value))),
        copy: |builder, value| builder.identity(value),
        has_no_ports: true,
    },
    last: &[],
    folds: |_, _| true,
    judge: |scope| Ok(scope.judge_each(judge)),
};

/// Ops that the converter lowers to built-in ones, and ops that it does not. It has no list to take
/// these from, so neither is complete.
static OPS: OpList = LazyLock::new(|| ops_in(include_str!("ops/tflite.txt")));
static NOT_OPS: OpList = LazyLock::new(|| ops_in(include_str!("ops/not-tflite.txt")));
static DTYPES: dtypes::Failures = dtypes::Failures::new(include_str!("dtypes/tflite.txt"));

fn judge(it: &JudgedNode) -> Verdict {
    let view = it.view();
    match it.op() {
        _ if it.func.is_param(it.node) => Ok(()),
        "AvgPool" | "Conv2DBackpropInput" | "MaxPool" => {
            it.pools_within_images()?;
            require(!it.has_explicit_padding(), "with explicit padding")
        }
        // With one constant matrix it becomes a dense layer, which takes bytes as quantized.
        "BatchMatMulV3"
            if view.dtype("Tb") == Some(DType::INT8) && it.is_constant(it.operand("y")) =>
        {
            let batch = it.dims("y")?.iter().rev().skip(2).any(|&size| size != 1);
            if batch { Ok(()) } else { Err(Gap::DType(DType::INT8)) }
        }
        "Einsum" => einsum(view.str("equation").unwrap_or_default()),
        "Erf" | "Erfc" if gelu::holds(it.func, it.node) => Ok(()),
        "FakeQuantWithMinMaxArgs" | "FakeQuantWithMinMaxVars" => {
            require(!view.flag("narrow_range"), "with a narrow range")?;
            require(view.int("num_bits") <= Some(8), "to more than 8 bits")
        }
        "Cast" if it.result_dtype() == Some(DType::COMPLEX128) => {
            Err(Gap::DType(DType::COMPLEX128))
        }
        "Pad" | "PadV2" => require(
            !it.first_dims().is_ok_and(|dims| dims.len() > 5),
            "of more than five dimensions",
        ),
        "RFFT" | "RFFT2D" => {
            let is_power = |&len: &i64| len.count_ones() == 1;
            require(
                it.integers("fft_length").iter().all(is_power),
                "whose length is no power of two",
            )
        }
        "TensorListReserve" if !it.facts[it.operand("element_shape")].as_shape().is_static() => {
            // Outside a loop, the converter takes the shape from the first item that is set.
            if it.users().all(|user| user == "TensorListSetItem") && it.users().count() > 0 {
                return Err(Gap::Doubt);
            }
            Err(Gap::Shape)
        }
        "TensorListSetItem" => require(!view.flag("resize_if_index_out_of_bounds"), "that grows"),
        op if OPS.contains(op) => Ok(()),
        op if NOT_OPS.contains(op) || op.starts_with("TensorArray") => Err(Gap::Op),
        _ => Err(Gap::Doubt),
    }
}

/// The converter makes a product of matrices of it, so each axis must be in two of the three terms.
fn einsum(equation: &str) -> Verdict {
    let terms: Vec<_> = equation.split([',', '>']).collect();
    if terms.len() != 3 {
        return Err(Gap::Doubt);
    }
    let fits = |axis: char| {
        let counts = terms.iter().map(|term| term.matches(axis).count());
        counts.clone().all(|count| count <= 1) && counts.sum::<usize>() >= 2
    };
    let mut axes = equation.chars().filter(char::is_ascii_alphabetic);
    require(axes.all(fits), "that is no product of matrices")
}
