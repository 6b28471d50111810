//! Facts that several passes need. None of these edits the module, and an edit outdates them.

mod anchors;
pub mod buffers;
pub mod callers;
pub mod constants;
pub mod effects;
pub mod liveness;
pub mod regions;
pub mod resources;
mod untouchable;

pub use anchors::anchors;
pub use untouchable::{differentiated, untouchable};
