//! Analyses and passes over the IR.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

pub mod analysis;
pub mod checkpoints;
mod context;
mod edit;
mod examples;
pub mod exporting;
pub mod findings;
pub mod freeze;
pub mod graph;
pub mod optimize;
mod pass;
pub mod pipeline;
pub mod readers;
pub mod registry;
mod rewriter;
pub mod shapes;
pub mod state;
pub mod tflite;
pub mod tpu;
pub mod variables;

pub use context::{Changed, Context, Snapshot};
pub use pass::{Bodies, Options, Pass, Step};
