//! TensorFlow's ops into the portable graph. One rule knows what an op means, so that no back end
//! sees a TensorFlow op or attribute.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod control;
mod interface;
mod loops;
mod node;
mod rules;
mod tables;
mod walk;

pub use interface::{Interface, StateForm, StateSlots};
pub use rules::ops_by_family;
pub use walk::translate;
