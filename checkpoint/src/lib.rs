//! Readers for TensorFlow checkpoints.
//!
//! Internal to `graphfrost`: nothing here is a stable API.
