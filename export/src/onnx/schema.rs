//! The ONNX messages that hold no weight, with the fields that we write.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;
use prost::Message;

/// The fields of the messages around weights, which are written into a rope.
pub mod field {
    pub const MODEL_GRAPH: u32 = 7;
    pub const GRAPH_INITIALIZER: u32 = 5;
    pub const TENSOR_RAW_DATA: u32 = 9;
}

/// A `ModelProto` without its graph.
#[derive(Message)]
pub struct ModelHeader {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
}

/// The one op that we take from another domain than the default, and that domain.
pub const LABEL_ENCODER: &str = "LabelEncoder";
pub const ML_DOMAIN: &str = "ai.onnx.ml";

#[derive(Message)]
pub struct OperatorSet {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

/// A `GraphProto` without its initializers.
#[derive(Message)]
pub struct GraphProto {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<NodeProto>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
}

#[derive(Message)]
pub struct NodeProto {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

impl NodeProto {
    /// A node that is named after its first output.
    pub fn new(op: &str, input: Vec<String>, output: Vec<String>) -> Self {
        let domain = if op == LABEL_ENCODER { ML_DOMAIN.into() } else { String::new() };
        let name = output[0].clone();
        Self { input, output, name, op_type: op.to_owned(), attribute: Vec::new(), domain }
    }
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(float, optional, tag = "2")]
    f: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    i: Option<i64>,
    #[prost(string, optional, tag = "4")]
    s: Option<String>,
    #[prost(message, optional, tag = "6")]
    pub g: Option<GraphProto>,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    ints: Vec<i64>,
    #[prost(string, repeated, tag = "9")]
    strings: Vec<String>,
    /// Which of the fields holds the value.
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    fn of_kind(name: &str, kind: i32) -> Self {
        Self { name: name.to_owned(), kind, ..Self::default() }
    }

    pub fn float(name: &str, value: f32) -> Self {
        Self { f: Some(value), ..Self::of_kind(name, 1) }
    }

    pub fn int(name: &str, value: impl Into<i64>) -> Self {
        Self { i: Some(value.into()), ..Self::of_kind(name, 2) }
    }

    pub fn string(name: &str, value: &str) -> Self {
        Self { s: Some(value.to_owned()), ..Self::of_kind(name, 3) }
    }

    pub fn graph(name: &str, value: GraphProto) -> Self {
        Self { g: Some(value), ..Self::of_kind(name, 5) }
    }

    pub fn ints(name: &str, values: impl IntoIterator<Item = i64>) -> Self {
        Self { ints: values.into_iter().collect(), ..Self::of_kind(name, 7) }
    }

    pub fn strings(name: &str, strings: Vec<String>) -> Self {
        Self { strings, ..Self::of_kind(name, 8) }
    }
}

/// A `TensorProto` without its raw elements.
#[derive(Message)]
pub struct TensorHeader {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, repeated, tag = "6")]
    pub string_data: Vec<String>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(message, repeated, tag = "13")]
    pub external_data: Vec<Entry>,
    /// 1 if the elements are in another file.
    #[prost(int32, tag = "14")]
    pub data_location: i32,
}

#[derive(Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, required, tag = "2")]
    ty: TypeProto,
}

impl ValueInfo {
    pub fn new(name: String, elem_type: i32, dim: Vec<Dimension>) -> Self {
        let tensor_type = TypeOfTensor { elem_type, shape: ShapeProto { dim } };
        Self { name, ty: TypeProto { tensor_type } }
    }
}

#[derive(Message)]
struct TypeProto {
    #[prost(message, required, tag = "1")]
    tensor_type: TypeOfTensor,
}

#[derive(Message)]
struct TypeOfTensor {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: ShapeProto,
}

#[derive(Message)]
struct ShapeProto {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

/// With neither field, nothing is said of it.
#[derive(Message)]
pub struct Dimension {
    #[prost(int64, optional, tag = "1")]
    pub dim_value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    pub dim_param: Option<String>,
}

/// ONNX's number for a dtype that runtimes can compute with.
pub fn data_type(dtype: DType) -> Result<i32> {
    Ok(match dtype {
        DType::FLOAT => 1,
        DType::UINT8 => 2,
        DType::INT8 => 3,
        DType::UINT16 => 4,
        DType::INT16 => 5,
        DType::INT32 => 6,
        DType::INT64 => 7,
        DType::STRING => 8,
        DType::BOOL => 9,
        DType::HALF => 10,
        DType::DOUBLE => 11,
        DType::UINT32 => 12,
        DType::UINT64 => 13,
        DType::BFLOAT16 => 16,
        _ => return Err(err!(Unsupported, "ONNX runtimes have no {dtype}")),
    })
}
