//! A whole model file: its graphs as modules, and the rest as it was encoded.

use std::fmt;

use crate::Module;
use crate::stored::Fields;

/// The message that a model file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContainerKind {
    GraphDef,
    MetaGraph,
    SavedModel,
}

impl ContainerKind {
    pub fn root(self) -> graphfrost_proto::text::Root {
        use graphfrost_proto::text::Root;
        match self {
            Self::GraphDef => Root::GraphDef,
            Self::MetaGraph => Root::MetaGraphDef,
            Self::SavedModel => Root::SavedModel,
        }
    }
}

impl fmt::Display for ContainerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Debug)]
pub enum Container {
    GraphDef(Box<Module>),
    MetaGraph(MetaGraphParts),
    SavedModel(Vec<Part<MetaGraphParts>>),
}

pub type MetaGraphParts = Vec<Part<Box<Module>>>;

/// A stretch of a message, in the order of its file.
#[derive(Clone, Debug)]
pub enum Part<T> {
    Fields(Fields),
    /// A MetaGraph's graph, or a SavedModel's MetaGraph.
    Held(T),
}

impl Container {
    pub fn kind(&self) -> ContainerKind {
        match self {
            Self::GraphDef(_) => ContainerKind::GraphDef,
            Self::MetaGraph(_) => ContainerKind::MetaGraph,
            Self::SavedModel(_) => ContainerKind::SavedModel,
        }
    }
}

impl From<Module> for Container {
    fn from(module: Module) -> Self {
        Self::GraphDef(Box::new(module))
    }
}
