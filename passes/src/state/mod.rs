//! The passes that make state explicit, so that it goes in and out of a graph as tensors.

mod aliases;
pub mod decompose;
mod gate;
mod regions;
pub mod unsequence;
