//! The dtypes on which ONNX Runtime has a kernel for an op, and gets it right.

use graphfrost_base::{Result, err};
use graphfrost_ir::DType;

use super::schema;

pub type Kernels = &'static [DType];

pub const FLOAT32: Kernels = &[DType::FLOAT];
pub const FLOATS: Kernels = &[DType::FLOAT, DType::DOUBLE];
pub const INTEGERS: Kernels = &[DType::INT32, DType::INT64];
pub const NUMBERS: Kernels = &[DType::FLOAT, DType::DOUBLE, DType::INT32, DType::INT64];
pub const FLAGS: Kernels = &[DType::BOOL];

/// For ops that only move elements.
pub const ALL: Kernels = &[
    DType::BOOL,
    DType::DOUBLE,
    DType::FLOAT,
    DType::HALF,
    DType::INT8,
    DType::INT16,
    DType::INT32,
    DType::INT64,
    DType::UINT8,
    DType::UINT16,
    DType::UINT32,
    DType::UINT64,
];

pub fn number(dtype: DType) -> Result<i32> {
    schema::data_type(dtype).ok_or_else(|| err!(Unsupported, "ONNX runtimes have no {dtype}"))
}

/// The first of `kernels` that holds every value of `dtype`. Integers wrap and floats are rounded
/// at the cast back, as they would have been by the op. `bfloat16` is left out: one rounding that
/// differs from TensorFlow's already changes the third digit.
pub fn computed_as(dtype: DType, kernels: Kernels) -> Result<DType> {
    let wider: &[DType] = match dtype {
        DType::HALF => &[DType::FLOAT],
        DType::BOOL | DType::INT8 | DType::INT16 | DType::UINT8 | DType::UINT16 => INTEGERS,
        DType::INT32 | DType::UINT32 => &[DType::INT64],
        _ => &[],
    };
    let found = [dtype].into_iter().chain(wider.iter().copied()).find(|it| kernels.contains(it));
    found.ok_or_else(|| err!(Unsupported, "ONNX Runtime does not compute it on {dtype}"))
}
