//! Analyses and passes over the IR.
//!
//! Internal to `graphfrost`: nothing here is a stable API.
