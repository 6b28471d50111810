//! The intermediate representation: a [`Module`] of [`Function`]s, each an arena of nodes and
//! values. It models TensorFlow's graphs as they are, with names, devices and control edges.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

pub mod attr;
mod attrs;
mod builder;
pub mod calls;
pub mod container;
mod dtype;
pub mod frames;
mod function;
mod ids;
pub mod loaded;
mod location;
mod module;
pub mod names;
mod node;
pub mod order;
pub mod quantized;
mod shape;
pub mod signature;
pub mod spelling;
pub mod stored;
pub mod tensor;
mod types;
pub mod variable;
pub mod verify;
pub mod vocabulary;

pub use attr::Attr;
pub use attrs::Attrs;
pub use builder::Builder;
pub use dtype::DType;
pub use function::{BodyKind, Function, Mapping, Output, Place, Port, Use};
pub use ids::{BlockId, FuncId, Id, IdMap, NodeId, Table, ValueId};
pub use location::{Frame, Location};
pub use module::{GlobalTensor, Initial, Island, Module};
pub use node::{Naming, Node};
pub use shape::Shape;
pub use tensor::{Element, Payload, Tensor};
pub use types::Type;
pub use vocabulary::{key, op, replicate, saved_model};

/// A name, an op or a key: cheap to clone, and held in place if it is short.
pub type Name = ecow::EcoString;
/// Bytes that are cheap to clone, and held in place if they are few.
pub type Bytes = ecow::EcoBytes;
