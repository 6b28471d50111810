//! The readers that are judged by op alone.

use graphfrost_ir::{Function, NodeId, op};

use super::gaps::Gap;
use crate::shapes::Facts;

/// The ops that OpenVINO 2026.5's TensorFlow front end has a translator for.
const OPENVINO: &str = include_str!("ops/openvino.txt");
/// The ops that tf2onnx 1.17 has a handler for.
const ONNX: &str = include_str!("ops/onnx.txt");
/// Ops that TensorFlow 2.22's converter lowers to built-in ones, and ops that it does not. It has
/// no list to take these from, so neither is complete.
const TFLITE: &str = include_str!("ops/tflite.txt");
const NOT_TFLITE: &str = include_str!("ops/not-tflite.txt");

fn lists(list: &str, op: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == op)
}

pub fn openvino(func: &Function, _: &Facts, node: NodeId) -> Option<Gap> {
    match func.op(node) {
        op if lists(OPENVINO, op) => None,
        // The openvino-tokenizers extension adds these.
        op if op.contains("String") || op.contains("Regex") || op.starts_with("Ragged") => {
            Some(Gap::Doubt)
        }
        _ => Some(Gap::Op),
    }
}

pub fn onnx(func: &Function, _: &Facts, node: NodeId) -> Option<Gap> {
    match func.op(node) {
        op if lists(ONNX, op) => None,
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
        op if lists(TFLITE, op) => None,
        op if lists(NOT_TFLITE, op) => Some(Gap::Op),
        _ => Some(Gap::Doubt),
    }
}
