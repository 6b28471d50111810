//! What a model's files say beside its graph. Import fills this in, and the passes consult it.

use std::path::PathBuf;
use std::sync::Arc;

use graphfrost_base::{InputFile, Result};
use graphfrost_proto::tf;

use crate::variable::VariableId;
use crate::{Module, Name, Node, Tensor, Type};

/// A model, ready to be frozen or compared.
pub struct Loaded {
    /// Has a [`Module::graph`].
    pub module: Module,
    /// The signatures that were asked for, sorted by key; none for a bare graph.
    pub signatures: Vec<Signature>,
    /// The graph's tags, if it comes from a SavedModel.
    pub tags: Option<Vec<String>>,
    /// Whether there is an object graph, which is what makes a TensorFlow 2 model.
    pub has_object_graph: bool,
    /// The nodes that a loader runs once, after it has restored the checkpoint.
    pub init_ops: Vec<String>,
    pub assets: Vec<AssetFeed>,
    pub saved: Box<dyn SavedState>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub key: String,
    pub method_name: String,
    /// Sorted by key, with a composite tensor flattened to `KEY/indices`, ... or `KEY/0`, ...
    pub inputs: Vec<Endpoint>,
    pub outputs: Vec<Endpoint>,
    /// The signature as the model has it, which tells how flattened tensors belong together.
    pub def: tf::SignatureDef,
}

#[derive(Clone, Debug, Default)]
pub struct Endpoint {
    pub key: String,
    /// `node` or `node:port`.
    pub tensor: String,
    /// What the signature claims, which old models get wrong.
    pub ty: Type,
}

/// A tensor that a loader feeds with the path of an asset.
#[derive(Clone, Debug)]
pub struct AssetFeed {
    pub tensor: String,
    /// Relative to the model's `assets` folder.
    pub file: String,
}

/// The checkpoint and the assets. Nothing is an error until it is asked for, since most models
/// hold much that a signature never needs.
pub trait SavedState: Send {
    /// The value that a loader restores to a variable, checked against its dtype and shape.
    /// The error, if it restores none or the checkpoint does not fit, says why and what to try.
    fn variable(&self, variable: &VariableId) -> Result<SavedVariable>;

    /// Whether the model means a variable to be restored, even if that would fail.
    fn restores(&self, variable: &VariableId) -> bool;

    /// Whether the model goes without a saved value for a variable, as for a local one.
    fn is_unsaved(&self, variable: &VariableId) -> bool {
        !self.restores(variable)
    }

    /// The tensors from which a loader restores the resource that this node opens, if that is no
    /// table but, say, an iterator.
    fn serialized(&self, _node: &Node) -> Result<Vec<Tensor>> {
        Ok(Vec::new())
    }

    /// The keys and values that a loader restores to the table that this node opens. It may be in
    /// a function, or have been inlined from one.
    /// `None` if it restores nothing there; an error if it does so in a way that is not understood.
    fn table(&self, node: &Node) -> Result<Option<(Tensor, Tensor)>>;

    /// The contents of an [`AssetFeed::file`], which must lie within the model.
    fn asset(&self, file: &str) -> Result<Vec<u8>>;

    /// The prefix of the checkpoint that values have come from so far, if any have.
    fn checkpoint_used(&self) -> Option<PathBuf> {
        None
    }

    /// The files that the answers so far came from.
    fn files(&self) -> Vec<Arc<InputFile>> {
        Vec::new()
    }
}

#[derive(Clone, Debug)]
pub struct SavedVariable {
    pub value: Tensor,
    /// What its user calls it: `dense/kernel`.
    pub label: Name,
    /// Whether it was matched to the checkpoint by its name alone.
    pub is_guess: bool,
}
