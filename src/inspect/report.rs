//! What an inspection reports. Serialised, these types are the output of `inspect --json`.

use std::collections::BTreeMap;
use std::fmt;

use graphfrost_ir::{Shape, Type};
use serde::Serialize;

use super::page::Page;
use crate::Error;

/// What a model or a checkpoint holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The graph's file, or the checkpoint's prefix.
    pub path: String,
    /// The kind of file that was read.
    pub kind: FileKind,
    /// One for each MetaGraph of a SavedModel, none for a checkpoint, and otherwise one.
    pub graphs: Vec<GraphSummary>,
    /// The checkpoint, if there is one that is needed and can be opened.
    pub checkpoint: Option<CheckpointSummary>,
    /// What is odd, or could not be described.
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(super) page: Page,
}

/// The kinds of file that TensorFlow keeps a model in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileKind {
    /// Tagged graphs with signatures, a checkpoint and assets.
    SavedModel,
    /// A graph with its saver and collections: a `.meta` file.
    MetaGraph,
    /// A bare graph.
    GraphDef,
    /// MLIR text.
    Mlir,
    /// Saved tensors, without a graph.
    Checkpoint,
}

/// One graph and its function library.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct GraphSummary {
    /// The tags that select it in a SavedModel.
    pub tags: Vec<String>,
    /// The release that wrote it, if it says.
    pub tensorflow_version: Option<String>,
    /// The version of the graph format.
    pub producer: i32,
    /// Whether it has an object graph, which makes it a TensorFlow 2 model.
    pub has_object_graph: bool,
    /// Its nodes, those of its functions included.
    pub nodes: usize,
    /// Its signatures, sorted by key.
    pub signatures: Vec<SignatureSummary>,
    /// If it has no signatures, the placeholders that look like its inputs.
    pub likely_inputs: Vec<TensorSummary>,
    /// If it has no signatures, the tensors that look like its outputs.
    pub likely_outputs: Vec<TensorSummary>,
    /// What [`parameters`](Self::parameters), [`macs`](Self::macs) and
    /// [`node_list`](Self::node_list) describe.
    pub subject: Subject,
    /// The elements of the variables that the subject's outputs need. In a graph without variables,
    /// those of its float constants of rank 1 or more.
    pub parameters: u64,
    /// The multiply-adds of the convolutions, matrix products and einsums in one call of the subject.
    /// An unknown batch counts as 1. `None` if another size, or the length of a loop, is unknown.
    pub macs: Option<u64>,
    /// The subject's top-level nodes in running order, if
    /// [`InspectOptions::nodes`](crate::InspectOptions::nodes) asks for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_list: Option<Vec<NodeSummary>>,
    /// The nodes that a loader runs once.
    pub init_ops: Vec<String>,
    /// How many nodes there are of each op.
    pub op_counts: BTreeMap<String, usize>,
    /// How many nodes of each op the signatures, or the likely outputs, and the init ops need.
    pub needed_op_counts: BTreeMap<String, usize>,
    /// The ops that TensorFlow does not have built in.
    pub unknown_ops: Vec<String>,
    /// The ops that reach outside the graph when they run.
    pub external_ops: Vec<ExternalOp>,
    /// Its functions, in the file's order.
    pub functions: Vec<FunctionSummary>,
    /// Its variables: those that are needed, and then the others, each sorted by name.
    pub variables: Vec<VariableSummary>,
    /// The files that it reads when it is loaded.
    pub assets: Vec<AssetSummary>,
    /// What would stop `freeze`, with default options, before it reads any weight.
    pub obstacles: Vec<Obstacle>,
}

/// The part of a graph that `freeze` would take, given the same choices.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Subject {
    /// The key of its signature; `None` if its outputs were chosen, or are the likely ones.
    pub signature: Option<String>,
    /// How far it could be frozen.
    pub form: GraphForm,
    /// Its inputs, with the tensors that they are in [`GraphSummary::node_list`].
    pub inputs: Vec<TensorSummary>,
    /// Its outputs, likewise.
    pub outputs: Vec<TensorSummary>,
}

/// How near a [`Subject`] is to frozen. Short of that, an [`Obstacle`] says why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GraphForm {
    /// As `freeze` would write it.
    Frozen,
    /// As under [`Mutable::Keep`](crate::Mutable::Keep), and even if it could not run alone.
    PartlyFrozen,
    /// Cut out and inlined, but with all its variables, as when there is no checkpoint.
    Unfrozen,
    /// The whole graph, as the file has it.
    #[default]
    AsSaved,
}

/// A node of a [`Subject`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeSummary {
    /// Its name, which `freeze` and `export` take as an input or an output.
    pub name: String,
    /// Its op, or the function that it calls directly.
    pub op: String,
    /// As in a GraphDef: `node`, `node:port`, or `^node` for one that only has to run first.
    pub inputs: Vec<String>,
    /// The type of each result, with its inferred shape.
    pub outputs: Vec<TensorType>,
    /// Its multiply-adds in one call, with those of its functions and of all rounds of its loop.
    /// `None` if they are not known.
    pub macs: Option<u64>,
}

/// An entry point of a model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SignatureSummary {
    /// Its name, such as `serving_default`.
    pub key: String,
    /// The kind of request that it serves.
    pub method: String,
    /// Sorted by key.
    pub inputs: Vec<TensorSummary>,
    /// Sorted by key.
    pub outputs: Vec<TensorSummary>,
}

/// A dtype and a shape. It displays as `float32[?,224,224,3]`, or `float32[...]` if the rank is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TensorType {
    /// As in NumPy: `float32`.
    pub dtype: Option<String>,
    /// `None` if the rank is unknown. An unknown size is -1.
    pub shape: Option<Vec<i64>>,
}

/// An input or an output.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TensorSummary {
    /// Its key in the signature or, without one, what to pass to `--inputs` or `--outputs`.
    pub key: String,
    /// `node:port`.
    pub tensor: String,
    /// Its type, with the shape that the model declares or that can be inferred.
    #[serde(flatten)]
    pub ty: TensorType,
}

/// The nodes of one op that touches files, uses the network or runs code. An op with two effects has
/// an entry for each. Nodes of graphs that are held in strings count too.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExternalOp {
    /// The op's name.
    pub op: String,
    /// What it can do.
    pub effect: ExternalEffect,
    /// How many nodes have it.
    pub count: usize,
    /// Whether a signature, a likely output or an init op needs one of them.
    pub needed: bool,
    /// How many of them are the model's own saver, which using the model does not run.
    pub in_saver: usize,
    /// The name of one of them: a needed one if there is any, or else one outside the saver.
    pub example: String,
}

/// What an op can do outside the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ExternalEffect {
    /// Reads or lists files.
    ReadsFiles,
    /// Can create or overwrite files.
    WritesFiles,
    /// Can talk to other machines.
    UsesNetwork,
    /// Runs code that the graph's nodes do not show.
    RunsCode,
}

/// A function of the library.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FunctionSummary {
    /// Its name.
    pub name: String,
    /// How many nodes it has.
    pub nodes: usize,
}

/// A variable of the graph.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct VariableSummary {
    /// What its user calls it: `dense/kernel`.
    pub name: String,
    /// The node that opens it.
    pub node: String,
    /// The type of its saved value, or else the declared one.
    #[serde(flatten)]
    pub ty: TensorType,
    /// The size of its value; `None` if the checkpoint gives it none.
    pub bytes: Option<u64>,
    /// Whether a signature or the subject needs it, as none does an optimizer's slot.
    pub needed: bool,
}

/// A file that comes with a model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AssetSummary {
    /// Its name within the model.
    pub file: String,
    /// Its size; `None` if it cannot be read.
    pub bytes: Option<u64>,
}

/// A reason why `freeze` would stop.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Obstacle {
    /// The signature that it stops; `None` for outputs that were chosen, or the likely ones.
    pub signature: Option<String>,
    /// The error that `freeze` would give.
    pub error: Error,
}

/// A checkpoint.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckpointSummary {
    /// The path that its files' names start with.
    pub prefix: String,
    /// Its format: 1, or 2 for a tensor bundle.
    pub version: u32,
    /// Its tensors, sorted by key.
    pub tensors: Vec<SavedTensorSummary>,
}

/// A tensor of a checkpoint.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SavedTensorSummary {
    /// What its user calls it: `dense/kernel`.
    pub name: String,
    /// What the checkpoint calls it.
    pub key: String,
    /// Its type.
    #[serde(flatten)]
    pub ty: TensorType,
    /// Its size; `None` for strings and variants.
    pub bytes: Option<u64>,
}

impl TensorType {
    /// How many elements it has, if every size is known.
    pub fn elements(&self) -> Option<u64> {
        Shape::of(self.shape.clone()?).element_count()
    }

    pub(super) fn of(ty: &Type) -> Self {
        Self {
            dtype: ty.dtype.map(|dtype| dtype.to_string()),
            shape: ty.shape.dims().map(<[i64]>::to_vec),
        }
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = self.shape.clone().map(|dims| Shape::of(dims).to_string());
        let dtype = self.dtype.as_deref().unwrap_or("unknown");
        f.pad(&format!("{dtype}{}", shape.as_deref().unwrap_or("[...]")))
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::SavedModel => "SavedModel",
            Self::MetaGraph => "MetaGraph",
            Self::GraphDef => "GraphDef",
            Self::Mlir => "MLIR text",
            Self::Checkpoint => "checkpoint",
        })
    }
}

impl fmt::Display for GraphForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Frozen => "as frozen",
            Self::PartlyFrozen => "as far as it can be frozen",
            Self::Unfrozen => "with its variables",
            Self::AsSaved => "as saved",
        })
    }
}

impl fmt::Display for ExternalEffect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ReadsFiles => "reads files",
            Self::WritesFiles => "can write files",
            Self::UsesNetwork => "uses the network",
            Self::RunsCode => "runs code",
        })
    }
}
