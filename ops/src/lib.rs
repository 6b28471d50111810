//! What is known of each TensorFlow op beyond its signature: its traits, its shape rule and its
//! constant kernel. An op has one [`Row`], in the file of its family. Passes ask the row, and keep no
//! lists of their own.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod declined;
pub mod dialects;
pub mod eval;
mod families;
pub mod geometry;
pub mod infer;
mod literal;
mod row;
mod traits;
mod view;

pub use declined::{Attempt, Declined, OrDecline, decline_unless};
pub use families::{ALL as FAMILIES, ParsedTensor, parsed_tensors};
pub use literal::{Literal, through_identities};
pub use row::{Row, WeightLayout, all_rows, having, row};
pub use traits::{Effect, Outside, Passing, Trait};
pub use view::NodeView;
