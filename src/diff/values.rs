//! The tensors that lie beside a loaded graph: saved variables and tables, assets, external weights.

use graphfrost_base::{HashMap, HashSet, Result};
use graphfrost_diff::{NamedTensor, Values};
use graphfrost_ir::loaded::{Loaded, SavedState};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{FuncId, Function, Module, Node, NodeId, Tensor, names, op};

use super::side::ComparedModel;
use crate::mapped;

/// Only the external weights of a module.
pub struct Mapped<'a> {
    pub model: &'a ComparedModel,
    pub module: &'a Module,
}

impl Values for Mapped<'_> {
    fn of(&self, id: FuncId, node: NodeId) -> Result<Vec<NamedTensor>> {
        let func = &self.module[id];
        if func.op(node) != mapped::OP {
            return Ok(Vec::new());
        }
        // A file that no longer fits its name is still what TensorFlow would compute with.
        let tensor = mapped::tensor(&self.model.opened, func, node, false)?;
        Ok(vec![named("value", func[node].name.to_string(), tensor)])
    }
}

/// All that a loader gives to the nodes of a graph.
pub struct RestoredValues<'a> {
    mapped: Mapped<'a>,
    /// `None` if only the structure is compared.
    saved: Option<&'a dyn SavedState>,
    /// The file of each node that is fed an asset's path.
    assets: HashMap<&'a str, &'a str>,
}

impl<'a> RestoredValues<'a> {
    /// `module` is `loaded`'s, or a rewrite of it. The `listed` assets are left out.
    pub fn new(
        model: &'a ComparedModel,
        module: &'a Module,
        loaded: Option<&'a Loaded>,
        listed: &HashSet<String>,
    ) -> Self {
        let feeds = loaded.iter().flat_map(|loaded| &loaded.assets);
        let feeds = feeds.filter(|feed| !listed.contains(&feed.file));
        Self {
            mapped: Mapped { model, module },
            saved: loaded.map(|loaded| &*loaded.saved),
            assets: feeds.map(|feed| (names::split_tensor(&feed.tensor).0, &*feed.file)).collect(),
        }
    }
}

impl Values for RestoredValues<'_> {
    fn of(&self, id: FuncId, node: NodeId) -> Result<Vec<NamedTensor>> {
        let module = self.mapped.module;
        let (func, name) = (&module[id], &module[id][node].name);
        let saved = match self.saved {
            Some(saved) if func.op(node) != mapped::OP => saved,
            _ => return self.mapped.of(id, node),
        };
        if let Some(file) = self.assets.get(name.as_str())
            && module.graph == Some(id)
        {
            return Ok(vec![asset(file, saved.asset(file)?)]);
        }
        if variable::is_variable_op(func.op(node)) {
            let variable = VariableId::opened_by(func, node);
            if !saved.is_unsaved(&variable) {
                let found = saved.variable(&variable)?;
                return Ok(vec![named("saved value", found.label.into(), found.value)]);
            }
        } else if may_open_resource(func, node) {
            return resource(saved, &func[node]);
        }
        Ok(Vec::new())
    }
}

/// What is restored to a table, or to any other resource that is no variable.
fn resource(saved: &dyn SavedState, node: &Node) -> Result<Vec<NamedTensor>> {
    let part = |part: &str, tensor| {
        named(&format!("saved {part}"), format!("{}/{part}", node.name), tensor)
    };
    let states = saved.serialized(node)?;
    if !states.is_empty() {
        let states = states.into_iter().enumerate();
        return Ok(states.map(|(index, state)| part(&format!("state_{index}"), state)).collect());
    }
    let table = saved.table(node)?;
    Ok(table
        .map_or_else(Vec::new, |(keys, values)| vec![part("keys", keys), part("values", values)]))
}

/// Whether a node may open a table, or anything else but a variable that a checkpoint can hold.
pub fn may_open_resource(func: &Function, node: NodeId) -> bool {
    let op = func.op(node);
    let is_plain = matches!(op, "Const" | "NoOp" | op::PARAM) || op::is_placeholder(op);
    func.operands(node).is_empty() && !is_plain && !variable::is_variable_op(op)
}

pub fn asset(file: &str, contents: Vec<u8>) -> NamedTensor {
    named("asset", format!("assets/{file}"), Tensor::string(contents))
}

pub fn named(key: &str, label: String, tensor: Tensor) -> NamedTensor {
    NamedTensor { key: key.to_owned(), label, tensor }
}
