//! MLIR text, printed and parsed.
//!
//! Internal to `graphfrost`: nothing here is a stable API.
