//! TensorFlow's formats into the IR.
//!
//! Internal to `graphfrost`: nothing here is a stable API.
