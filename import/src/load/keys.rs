//! Which checkpoint key each variable has. That is told by the first of these that a model has:
//!
//! 1. the restore op that its `SaverDef` names;
//! 2. its object graph, which only TensorFlow 2 writes;
//! 3. its `variables` collection, from which TensorFlow builds a saver.
//!
//! A [bare graph](super::bare) has none of them.

use graphfrost_base::{IndexMap, Result, err, quoted};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{FuncId, Module};

use super::bare::Bare;
use super::objects::Objects;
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
}

/// What follows from the evidence and the graph.
pub enum Keys {
    Saver {
        restores: Restores,
        /// The variables under their own names, by which an object-based checkpoint serves a
        /// TensorFlow 1 model.
        listed: Result<IndexMap<VariableId, Read>>,
    },
    Objects(Objects),
    Bare(Bare),
}

impl Evidence {
    pub fn keys(&self, module: &Module, graph: FuncId) -> Result<Keys> {
        let func = &module[graph];
        let listed =
            || self.meta.as_ref().map_or(Ok(IndexMap::default()), |it| listed_variables(it, func));
        if let Some(name) = &self.restore_op {
            let node = func.nodes().find(|&node| func[node].name == *name).ok_or_else(|| {
                err!(Invalid, "the saver's restore op {} is not in the graph", quoted(name))
                    .help("save the model again, without removing the saver's nodes")
            })?;
            let restores = Restores::by_saver(module, graph, node)?;
            return Ok(Keys::Saver { restores, listed: listed() });
        }
        let Some(meta) = &self.meta else {
            return Bare::of(module, graph, &self.init_ops).map(Keys::Bare);
        };
        if let Some(objects) = meta.object_graph()? {
            return Objects::bound_in(module, graph, &objects).map(Keys::Objects);
        }
        let listed = listed()?;
        let variables = listed.iter().map(|(id, read)| (id.clone(), vec![Ok(read.clone())]));
        let restores = Restores { variables: variables.collect(), ..Restores::default() };
        Ok(Keys::Saver { restores, listed: Ok(listed) })
    }
}

impl Keys {
    pub fn restores(&self) -> Option<&Restores> {
        match self {
            Self::Saver { restores, .. } | Self::Bare(Bare { restores, .. }) => Some(restores),
            Self::Objects(_) => None,
        }
    }
}
