//! Comparison of two models.
//!
//! Internal to `graphfrost`: nothing here is a stable API.
