//! The readers that are judged by op alone.

use std::sync::LazyLock;

use graphfrost_base::HashSet;
use graphfrost_ir::{Function, NodeId, op};

use super::gaps::Gap;
use crate::shapes::Facts;

/// The ops that OpenVINO 2026.5's TensorFlow front end has a translator for.
static OPENVINO: OpList = LazyLock::new(|| ops_in(include_str!("ops/openvino.txt")));
/// The ops that tf2onnx 1.17 has a handler for.
static ONNX: OpList = LazyLock::new(|| ops_in(include_str!("ops/onnx.txt")));
/// Ops that TensorFlow 2.22's converter lowers to built-in ones, and ops that it does not. It has
/// no list to take these from, so neither is complete.
static TFLITE: OpList = LazyLock::new(|| ops_in(include_str!("ops/tflite.txt")));
static NOT_TFLITE: OpList = LazyLock::new(|| ops_in(include_str!("ops/not-tflite.txt")));

type OpList = LazyLock<HashSet<&'static str>>;

fn ops_in(list: &str) -> HashSet<&str> {
    list.split_ascii_whitespace().collect()
}

pub fn openvino(func: &Function, _: &Facts, node: NodeId) -> Option<Gap> {
    match func.op(node) {
        op if OPENVINO.contains(op) => None,
        // The openvino-tokenizers extension adds these.
        op if op.contains("String") || op.contains("Regex") || op.starts_with("Ragged") => {
            Some(Gap::Doubt)
        }
        _ => Some(Gap::Op),
    }
}

pub fn onnx(func: &Function, _: &Facts, node: NodeId) -> Option<Gap> {
    match func.op(node) {
        op if ONNX.contains(op) => None,
        // It rewrites these as a part of patterns that it knows.
        op if op::is_v1_control_flow(op) || op.starts_with("TensorArray") => Some(Gap::Doubt),
        "FakeQuantWithMinMaxVarsPerChannel"
        | "QuantizeAndDequantizeV2"
        | "QuantizeAndDequantizeV3"
        | "QuantizeAndDequantizeV4"
        | "Rank"
        | "ShapeN"
        | "GRUBlockCell"
        | "Real"
        | "Imag" => Some(Gap::Doubt),
        _ => Some(Gap::Op),
    }
}

pub fn tflite(func: &Function, facts: &Facts, node: NodeId) -> Option<Gap> {
    match func.op(node) {
        "TensorListReserve" if !facts[func.operand(node, 0)].as_shape().is_static() => {
            Some(Gap::Shape)
        }
        // The converter finds GELU as a whole.
        "Erf" | "Erfc"
            if matches!(func.op(func.producer(func.operand(node, 0))), "Mul" | "RealDiv") =>
        {
            None
        }
        op if TFLITE.contains(op) => None,
        op if NOT_TFLITE.contains(op) => Some(Gap::Op),
        _ => Some(Gap::Doubt),
    }
}
