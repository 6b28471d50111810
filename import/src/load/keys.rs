//! Which checkpoint key each variable has. That is told by the first of these that a model has:
//!
//! 1. the restore op that its `SaverDef` names;
//! 2. its object graph, which only TensorFlow 2 writes;
//! 3. any restore op in the graph;
//! 4. its name, which is a guess, and never made for TensorFlow 2.

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::{FuncId, Module};
use graphfrost_proto::tf;

use super::objects::Objects;
use super::restore::Restores;
use super::variables::Collected;
use crate::MetaGraph;

/// What a model's file says beside its graph.
pub enum Evidence {
    RestoreOp(String),
    Objects(tf::SavedObjectGraph),
    Loose(Collected),
}

/// What follows from the evidence and the graph.
pub enum Keys {
    Saver(Restores),
    Objects(Objects),
    Loose { restores: Restores, collected: Collected },
}

impl Evidence {
    pub fn of(meta: &MetaGraph, restore_op: Option<String>) -> Result<Self> {
        if let Some(name) = restore_op {
            return Ok(Self::RestoreOp(name));
        }
        Ok(match meta.object_graph()? {
            Some(objects) => Self::Objects(objects),
            None => Self::Loose(Collected::of(meta)?),
        })
    }

    pub fn keys(self, module: &Module, graph: FuncId) -> Result<Keys> {
        let func = &module[graph];
        Ok(match self {
            Self::RestoreOp(name) => {
                let node = func.nodes().find(|&node| func[node].name == name).ok_or_else(|| {
                    err!(Invalid, "the saver's restore op {} is not in the graph", quoted(&name))
                        .help("save the model again, without removing the saver's nodes")
                })?;
                Keys::Saver(Restores::by_saver(module, graph, node)?)
            }
            Self::Objects(objects) => Keys::Objects(Objects::bound_in(module, graph, &objects)?),
            Self::Loose(collected) => {
                Keys::Loose { restores: Restores::by_any_op(module, graph)?, collected }
            }
        })
    }
}

impl Keys {
    pub fn restores(&self) -> Option<&Restores> {
        match self {
            Self::Saver(restores) | Self::Loose { restores, .. } => Some(restores),
            Self::Objects(_) => None,
        }
    }
}
