//! The IR into TensorFlow's formats.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod container;
mod graph;
mod output;
mod rope;
mod saved_model;
mod text_limit;

pub use container::{container, is_text_name};
pub use output::{
    FileId, Lock, Outputs, Progress, before_first_stage, discard_outputs_and_exit,
    is_standard_output,
};
pub use rope::Rope;
pub use saved_model::{Serving, saved_model};
pub use text_limit::limit_text;
