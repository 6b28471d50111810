//! What a graph and its collections declare about each variable.

use graphfrost_base::{HashMap, HashSet, IndexMap, Result};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Module, Name, Type};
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

/// What matching by name needs from the `VariableDef`s, by node name.
#[derive(Default)]
pub struct Collected {
    /// Where each part of a partitioned variable lies in the whole.
    pub parts: HashMap<Name, Read>,
    /// Variables that no saver would save.
    pub locals: HashSet<Name>,
}

impl Collected {
    pub fn of(graph: &MetaGraph) -> Result<Self> {
        let defs = |name| -> Result<_> {
            let encoded = match collection(graph, name)? {
                Some(Kind::BytesList(list)) => list.value,
                _ => Vec::new(),
            };
            Ok(encoded.into_iter().filter_map(|bytes| tf::VariableDef::decode(&bytes[..]).ok()))
        };
        let node = |def: &tf::VariableDef| Name::from(node_of(&def.variable_name));
        let part =
            |def: tf::VariableDef| Some((node(&def), part_of(def.save_slice_info_def.as_ref()?)));
        Ok(Self {
            parts: defs("variables")?.filter_map(part).collect(),
            locals: defs("local_variables")?.map(|def| node(&def)).collect(),
        })
    }
}

fn part_of(slice: &tf::SaveSliceInfoDef) -> Read {
    let full: String = slice.full_shape.iter().map(|size| format!("{size} ")).collect();
    let extents = slice.var_offset.iter().zip(&slice.var_shape);
    let extents: Vec<_> = extents.map(|(start, length)| format!("{start},{length}")).collect();
    Read { slice: (full + &extents.join(":")).into(), ..Read::whole(&slice.full_name) }
}
