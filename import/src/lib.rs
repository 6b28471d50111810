//! TensorFlow's formats into the IR.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod file;
mod graph;
mod identify;
mod load;
mod locate;
mod meta_graph;
mod window;

pub use file::{ImportScope, Imported, ModelFile, kind_of};
pub use graphfrost_ir::container::ContainerKind;
pub use load::{
    Declaration, FileAccess, Home, Request, Signatures, attach_locations, declared_variables,
    load_file, load_graph, load_module, signature_keys, tagged,
};
pub use locate::{Located, locate, saved_model_file};
pub use meta_graph::MetaGraph;
