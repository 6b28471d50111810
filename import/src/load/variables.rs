//! What a graph and its collections declare about each variable.

use graphfrost_base::{HashMap, IndexMap, Result, err};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Function, Module, Name, Type};
use graphfrost_proto::tf::collection_def::Kind;
use graphfrost_proto::{Message, tf};

use super::restore::Read;
use super::startup::{collection, node_of};
use crate::MetaGraph;

#[derive(Clone, Debug)]
pub struct Declaration {
    /// The first node that opens the variable.
    pub node: Name,
    /// The type of its value.
    pub ty: Type,
}

impl Declaration {
    /// What the graph calls the variable.
    pub fn name<'a>(&'a self, variable: &'a VariableId) -> &'a Name {
        if variable.is_anonymous() || variable.name.is_empty() {
            &self.node
        } else {
            &variable.name
        }
    }
}

/// Every variable of a module, in the order of its nodes.
pub fn declared_variables(module: &Module) -> IndexMap<VariableId, Declaration> {
    let mut variables = IndexMap::default();
    for (_, func) in module.functions() {
        for (node, variable) in variable::opened_in(func) {
            let stored = func.results(node).first().and_then(|&result| func.ty(result).stored());
            let declaration =
                Declaration { node: func[node].name.clone(), ty: stored.unwrap_or_default() };
            variables.entry(variable).or_insert(declaration);
        }
    }
    variables
}

/// What a new `tf.train.Saver` would restore: each variable of the collection, under its node's
/// name or as a part of a larger one.
pub fn listed_variables(meta: &MetaGraph, graph: &Function) -> Result<IndexMap<VariableId, Read>> {
    let Some(Kind::BytesList(list)) = collection(meta, "variables")? else {
        return Ok(IndexMap::default());
    };
    let mut reads = HashMap::default();
    for encoded in list.value {
        let def = tf::VariableDef::decode(&encoded[..])
            .map_err(|_| err!(Damaged, "the list of variables cannot be parsed"))?;
        let node = node_of(&def.variable_name);
        let read = def.save_slice_info_def.as_ref().map_or_else(|| Read::whole(node), part_of);
        reads.insert(Name::from(node), read);
    }
    let opened = variable::opened_in(graph);
    Ok(opened.filter_map(|(node, it)| Some((it, reads.remove(&graph[node].name)?))).collect())
}

fn part_of(slice: &tf::SaveSliceInfoDef) -> Read {
    let full: String = slice.full_shape.iter().map(|size| format!("{size} ")).collect();
    let extents = slice.var_offset.iter().zip(&slice.var_shape);
    let extents: Vec<_> = extents.map(|(start, length)| format!("{start},{length}")).collect();
    Read { slice: (full + &extents.join(":")).into(), ..Read::whole(&slice.full_name) }
}
