//! The IR into TensorFlow's formats.
//!
//! Internal to `graphfrost`: nothing here is a stable API.
