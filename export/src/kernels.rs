//! The sets of dtypes that the profiles are written in.

use graphfrost_ir::DType;
use graphfrost_portable::Kernels;

pub const NONE: Kernels = &[];
pub const FLAGS: Kernels = &[DType::BOOL];
pub const FLOAT32: Kernels = &[DType::FLOAT];
pub const FLOATS: Kernels = &[DType::FLOAT, DType::DOUBLE];
pub const INTEGERS: Kernels = &[DType::INT32, DType::INT64];
pub const BITS: Kernels = &[DType::BOOL, DType::INT32, DType::INT64];
pub const NUMBERS: Kernels = &[DType::FLOAT, DType::DOUBLE, DType::INT32, DType::INT64];

/// Every dtype that any back end has. Those that some lack come first, to be split off below.
pub const ALL: Kernels = &[
    DType::STRING,
    DType::BFLOAT16,
    DType::UINT64,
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
];
pub const ALL_BUT_STRINGS: Kernels = ALL.split_at(1).1;
/// What TensorFlow Lite can hold and cast: no strings, `bfloat16` or `uint64`.
pub const ALL_IN_LITE: Kernels = ALL.split_at(3).1;

/// `kernels`, if the op is in a form that the runtime has.
pub fn provided(holds: bool, kernels: Kernels) -> Kernels {
    if holds { kernels } else { NONE }
}
