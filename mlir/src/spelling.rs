//! How MLIR spells element types, and the names that the printer and the parser agree on.

use graphfrost_ir::{Attr, DType};

pub const CONTROL_TYPE: &str = "!tf_executor.control";
/// Stands for an element type that nothing in the model tells. No real tensor has it.
pub const UNKNOWN_ELEMENT: &str = "i0";
/// What starts a string that holds a `TensorProto`, a shape or a dtype in protobuf's text format.
pub const TENSOR_PREFIX: &str = "tftensor$";
pub const SHAPE_PREFIX: &str = "tfshape$";
pub const DTYPE_PREFIX: &str = "tfdtype$";

pub const ENTRY_FUNCTION: &str = "tf.entry_function";
pub const SEMANTICS: &str = "tf_saved_model.semantics";
pub const VERSIONS: &str = "tf.versions";
/// On a function: the function that is its gradient.
pub const GRADIENT: &str = "tf.gradient";
/// Marks the function that is the graph, unless that is `main`.
pub const GRAPH: &str = "graphfrost.graph";
/// Marks an `Identity` that is only in the text, before an op that cannot take a ref there.
pub const IMPLICIT_READ: &str = "graphfrost.implicit_read";
/// On a global tensor without a value: the function that computes it.
pub const COMPUTED_BY: &str = "graphfrost.computed_by";
/// On an op whose signature is unknown: each result's `argument:index`.
pub const PORTS: &str = "graphfrost.ports";
/// On a load or store of `ml_program`: the global's symbol.
pub const GLOBAL: &str = "global";
/// On `tfl.quantize`: the type of its result, once more.
pub const QUANTIZED_TYPE: &str = "qtype";
pub const OPERAND_SEGMENTS: &str = "operandSegmentSizes";
pub const RESULT_SEGMENTS: &str = "resultSegmentSizes";

/// Each dtype, its element type, and the name of its ref type in the `tf_type` dialect.
const ELEMENTS: &[(DType, &str, &str)] = &[
    (DType::FLOAT, "f32", "f32ref"),
    (DType::INT32, "i32", "int32ref"),
    (DType::INT64, "i64", "int64ref"),
    (DType::BOOL, "i1", "boolref"),
    (DType::STRING, "!tf_type.string", "stringref"),
    (DType::RESOURCE, "!tf_type.resource", "resourceref"),
    (DType::VARIANT, "!tf_type.variant", "variantref"),
    (DType::DOUBLE, "f64", "f64ref"),
    (DType::HALF, "f16", "halfref"),
    (DType::BFLOAT16, "bf16", "bfloat16ref"),
    (DType::INT2, "i2", "int2ref"),
    (DType::INT4, "i4", "int4ref"),
    (DType::INT8, "i8", "int8ref"),
    (DType::INT16, "i16", "int16ref"),
    (DType::UINT2, "ui2", "uint2ref"),
    (DType::UINT4, "ui4", "uint4ref"),
    (DType::UINT8, "ui8", "uint8ref"),
    (DType::UINT16, "ui16", "uint16ref"),
    (DType::UINT32, "ui32", "uint32ref"),
    (DType::UINT64, "ui64", "uint64ref"),
    (DType::COMPLEX64, "complex<f32>", "complex64ref"),
    (DType::COMPLEX128, "complex<f64>", "complex128ref"),
    (DType::QINT8, "!tf_type.qint8", "qint8ref"),
    (DType::QINT16, "!tf_type.qint16", "qint16ref"),
    (DType::QINT32, "!tf_type.qint32", "qint32ref"),
    (DType::QUINT8, "!tf_type.quint8", "quint8ref"),
    (DType::QUINT16, "!tf_type.quint16", "quint16ref"),
    (DType::FLOAT8_E5M2, "f8E5M2", "float8e5m2ref"),
    (DType::FLOAT8_E4M3FN, "f8E4M3FN", "float8e4m3fnref"),
    (DType::FLOAT8_E4M3FNUZ, "f8E4M3FNUZ", "float8e4m3fnuzref"),
    (DType::FLOAT8_E4M3B11FNUZ, "f8E4M3B11FNUZ", "float8e4m3b11fnuzref"),
    (DType::FLOAT8_E5M2FNUZ, "f8E5M2FNUZ", "float8e5m2fnuzref"),
    (DType::FLOAT4_E2M1FN, "f4E2M1FN", "float4e2m1fnref"),
];

/// The element type for `dtype`, unless it is from a later TensorFlow.
pub fn element(dtype: DType) -> Option<&'static str> {
    ELEMENTS.iter().find(|row| row.0 == dtype).map(|row| row.1)
}

/// The name that follows `!tf_type.` for a ref to `dtype`.
pub fn ref_element(dtype: DType) -> Option<&'static str> {
    ELEMENTS.iter().find(|row| row.0 == dtype).map(|row| row.2)
}

/// The dtype for one of MLIR's own element types.
pub fn builtin_dtype(name: &str) -> Option<DType> {
    ELEMENTS.iter().find(|row| row.1 == name).map(|row| row.0)
}

/// The dtype for the name that follows `!tf_type.`, and whether it is a ref type.
pub fn dialect_dtype(name: &str) -> Option<(DType, bool)> {
    ELEMENTS.iter().find_map(|&(dtype, plain, reference)| {
        let is_ref = reference == name;
        (is_ref || plain.strip_prefix("!tf_type.") == Some(name)).then_some((dtype, is_ref))
    })
}

/// The value of [`OPERAND_SEGMENTS`] or [`RESULT_SEGMENTS`].
pub fn segment_sizes(sizes: &[i64]) -> Attr {
    let sizes: Vec<_> = sizes.iter().map(i64::to_string).collect();
    Attr::Foreign(format!("array<i32: {}>", sizes.join(", ")).into())
}

pub fn starts_identifier(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

pub fn continues_identifier(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_dtype_has_an_element_type() {
        for &dtype in DType::ALL {
            assert_eq!(ref_element(dtype).and_then(dialect_dtype), Some((dtype, true)));
        }
    }
}
