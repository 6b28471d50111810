//! TensorFlow's messages, in binary and text.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

pub mod wire;
