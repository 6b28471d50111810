//! Files that hold named tensors and no graph.

pub mod npz;
pub mod safetensors;
