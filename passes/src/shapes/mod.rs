//! Shape inference.

pub(crate) mod geometry;
