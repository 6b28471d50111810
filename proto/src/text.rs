//! Protobuf's text format, as a transcoder to and from the wire format.
//!
//! No message is ever built: both directions stream, guided by the schema's descriptors. So text
//! and binary files share one importer and one exporter, and memory is the input plus the output.

mod check;
mod descriptor;
mod lexer;
mod merge;
mod number;
mod parse;
mod print;
mod source;
#[cfg(test)]
mod tests;

pub use check::check;
use descriptor::{MessageType, schema};
pub use parse::parse;
pub use print::{Printed, print};
pub use source::{guess_root, looks_like_text};

/// The type of the message that a whole text holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    GraphDef,
    MetaGraphDef,
    SavedModel,
    CheckpointState,
    OpList,
    OpDef,
    NodeDef,
    FunctionDef,
    AttrValue,
    TensorProto,
    FullTypeDef,
    SaverDef,
    SignatureDef,
    GraphDebugInfo,
}

impl Root {
    fn descriptor(self) -> &'static MessageType {
        match self {
            Self::GraphDef => &schema::GRAPH_DEF,
            Self::MetaGraphDef => &schema::META_GRAPH_DEF,
            Self::SavedModel => &schema::SAVED_MODEL,
            Self::CheckpointState => &schema::CHECKPOINT_STATE,
            Self::OpList => &schema::OP_LIST,
            Self::OpDef => &schema::OP_DEF,
            Self::NodeDef => &schema::NODE_DEF,
            Self::FunctionDef => &schema::FUNCTION_DEF,
            Self::AttrValue => &schema::ATTR_VALUE,
            Self::TensorProto => &schema::TENSOR_PROTO,
            Self::FullTypeDef => &schema::FULL_TYPE_DEF,
            Self::SaverDef => &schema::SAVER_DEF,
            Self::SignatureDef => &schema::SIGNATURE_DEF,
            Self::GraphDebugInfo => &schema::GRAPH_DEBUG_INFO,
        }
    }
}
