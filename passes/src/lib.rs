//! Analyses and passes over the IR.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

pub mod analysis;
mod context;
mod edit;
pub mod eval;
pub mod freeze;
pub mod graph;
pub mod optimize;
pub mod pipeline;
pub mod registry;
pub mod shapes;
pub mod state;
pub mod targets;
pub mod variables;

pub use context::{Changed, Context};
