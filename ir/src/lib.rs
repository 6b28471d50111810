//! The intermediate representation.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod dtype;
mod shape;
pub mod tensor;

pub use dtype::DType;
pub use shape::Shape;
pub use tensor::{Element, Payload, Tensor};
