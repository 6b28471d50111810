//! The intermediate representation.
//!
//! Internal to `graphfrost`: nothing here is a stable API.
