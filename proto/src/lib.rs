//! TensorFlow's messages, in binary and text.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod generated;
pub mod ops;
pub mod outline;
pub mod spine;
pub mod text;
pub mod wire;

pub use generated::{google, tensorflow as tf};
pub use prost::Message;
