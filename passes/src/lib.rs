//! Analyses and passes over the IR.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

pub mod analysis;
mod context;
pub mod eval;
pub mod registry;
pub mod shapes;
pub mod state;

pub use context::{Changed, Context};
