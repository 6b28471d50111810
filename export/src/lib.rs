//! The IR into files.
//!
//! Each format has a folder for its writer, which encodes a graph as a [`Rope`] without reading a
//! weight. `rope` and `output` know no format: they copy the weights in, and make the file appear
//! whole or not at all.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod graphdef;
mod kernels;
pub mod onnx;
mod output;
mod quantize;
mod rope;
pub mod stablehlo;
pub mod tflite;
pub mod weights;

pub use graphdef::{Serving, container, is_text_name, saved_model, stage_model};
pub use output::{
    FileId, Lock, Outputs, Progress, before_first_stage, discard_outputs_and_exit,
    is_standard_output, limit_text,
};
pub use quantize::Quantization;
pub use rope::Rope;
