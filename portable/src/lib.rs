//! The portable graph: few ops, nothing implied, and a dtype and a rank for every value. TensorFlow's
//! ops are translated into it once, and each back end takes it from there.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod build;
mod gaps;
mod graph;
mod op;
mod print;
mod verify;

pub use build::{Builder, Operand, Span, channels_first, channels_last};
pub use gaps::Gaps;
pub use graph::{Graph, Input, Node, NodeId, Region, Size, Type, Value};
pub use op::{Binary, Combine, Comparison, Op, Padding, Real, Sampling, Unary, Window};
