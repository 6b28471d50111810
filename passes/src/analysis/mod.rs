//! Facts that several passes need. None of these edits the module, and an edit outdates them.

pub(crate) mod aliases;
mod anchors;
pub mod buffers;
pub mod callers;
pub mod constants;
pub mod effects;
pub mod liveness;
pub(crate) mod ordering;
pub mod regions;
pub mod resources;
mod untouchable;

pub use anchors::anchors;
pub use untouchable::{differentiated, untouchable};
