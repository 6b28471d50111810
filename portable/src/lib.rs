//! The portable graph: few ops, nothing implied, and a dtype and a rank for every value. TensorFlow's
//! ops are translated into it once, and [`Graph::fit`] brings it to what a back end has.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod analysis;
mod build;
mod expand;
mod fit;
mod fold;
mod gaps;
mod graph;
mod op;
mod print;
mod prune;
mod raise;
mod rewrite;
mod verify;
mod window;

pub use analysis::{Activation, Uses};
pub use build::{Builder, Operand, Span, channels_first, channels_last};
pub use fit::{Kernels, Profile, Site};
pub use gaps::Gaps;
pub use graph::{Graph, Input, Node, NodeId, Origin, Region, Size, State, Type, Value};
pub use op::{Binary, Cell, Combine, Comparison, Distribution, Op, Real, Sampling, Unary};
pub use window::{Layout, Padding, Window};
