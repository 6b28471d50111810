//! Analyses and passes over the IR.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod context;
pub mod registry;

pub use context::{Changed, Context};
