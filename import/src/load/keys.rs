//! What a model's file says of the checkpoint key that each variable has. That is told by the first
//! of these that it has:
//!
//! 1. its object graph, which only TensorFlow 2 writes;
//! 2. the restore op that its `SaverDef` names;
//! 3. its `variables` collection, from which TensorFlow builds a saver.
//!
//! A [bare graph](super::bare) has none of them.

use graphfrost_base::{IndexMap, Result, err, quoted};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{FuncId, Module};

use super::bare::Bare;
use super::objects::HandleObjects;
use super::restore::{Read, Restores};
use super::variables::listed_variables;
use crate::MetaGraph;

/// What a model's file says beside its graph.
#[derive(Default)]
pub struct Evidence {
    /// `None` for a bare graph.
    pub meta: Option<MetaGraph>,
    pub restore_op: Option<String>,
    pub init_ops: Vec<String>,
    /// The nodes of the signatures and outputs that were asked for.
    pub wanted: Vec<String>,
}

/// What follows from the evidence and the graph.
pub enum Keys {
    Loader(Loader),
    Bare(Bare),
}

/// What the loader of a MetaGraph or a SavedModel goes by.
pub struct Loader {
    pub objects: Option<HandleObjects>,
    pub saver: Option<Restores>,
    /// The variables under their own names, by which an object-based checkpoint serves a
    /// TensorFlow 1 model.
    pub listed: Result<IndexMap<VariableId, Read>>,
}

impl Evidence {
    pub fn keys(&self, module: &Module, graph: FuncId) -> Result<Keys> {
        if self.meta.is_none() && self.restore_op.is_none() {
            return Bare::of(module, graph, &self.init_ops).map(Keys::Bare);
        }
        let objects =
            self.meta.as_ref().map(MetaGraph::object_graph_outline).transpose()?.flatten();
        let objects = objects
            .map(|it| HandleObjects::bound_in(module, graph, it, &self.wanted))
            .transpose()?;
        let listed = match (&self.meta, &objects) {
            (Some(meta), None) => listed_variables(meta, &module[graph]),
            _ => Ok(IndexMap::default()),
        };
        let saver = match &self.restore_op {
            Some(name) => Some(named_saver(module, graph, name)?),
            None if objects.is_some() => None,
            None => Some(default_saver(listed.clone()?)),
        };
        Ok(Keys::Loader(Loader { objects, saver, listed }))
    }
}

fn named_saver(module: &Module, graph: FuncId, restore_op: &str) -> Result<Restores> {
    let func = &module[graph];
    let node = func.nodes().find(|&node| func[node].name == restore_op).ok_or_else(|| {
        err!(Invalid, "the saver's restore op {} is not in the graph", quoted(restore_op))
            .help("save the model again, without removing the saver's nodes")
    })?;
    Restores::by_saver(module, graph, node)
}

fn default_saver(listed: IndexMap<VariableId, Read>) -> Restores {
    let variables = listed.into_iter().map(|(variable, read)| (variable, vec![Ok(read)]));
    Restores { variables: variables.collect(), ..Restores::default() }
}

impl Loader {
    pub fn restores(&self, variable: &VariableId) -> bool {
        self.objects.as_ref().is_some_and(|objects| objects.variables.contains_key(variable))
            || self.saver.as_ref().is_some_and(|saver| saver.variables.contains_key(variable))
    }
}

impl Keys {
    /// What the graph's restore ops do, as far as they count.
    pub fn restores(&self) -> Option<&Restores> {
        match self {
            Self::Loader(loader) => loader.saver.as_ref(),
            Self::Bare(bare) => Some(&bare.restores),
        }
    }
}
