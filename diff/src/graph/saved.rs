//! Gives the variables, tables and asset feeds of a graph the values that were saved beside it.

use graphfrost_base::{Error, ErrorKind, HashMap, Result};
use graphfrost_ir::loaded::SavedState;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Function, NodeId, Tensor, names, op};

use super::{Graph, Weight};
use crate::Program;

/// Returns why some values cannot be told, where that is no fault of the files.
pub fn attach_saved(graph: &mut Graph, program: &Program) -> Result<Vec<Error>> {
    let Some(saved) = program.saved else { return Ok(Vec::new()) };
    let assets: HashMap<_, _> =
        program.assets.iter().map(|feed| (names::split_tensor(&feed.tensor).0, feed)).collect();
    let mut untold = Vec::new();
    for &(vertex, id, node) in &graph.holders {
        let func = &program.module[id];
        let feed =
            assets.get(func[node].name.as_str()).filter(|_| program.module.graph == Some(id));
        let found = match feed {
            Some(feed) => saved.asset(&feed.file).map(|contents| {
                vec![weight("asset", format!("assets/{}", feed.file), Tensor::string(contents))]
            }),
            None => restored(saved, func, node),
        };
        match found {
            Ok(weights) if weights.is_empty() => {}
            Ok(weights) => graph.weights.entry(vertex).or_default().extend(weights),
            Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Refused) => {
                untold.push(error);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(untold)
}

/// What a loader restores to the variable or other resource that a node opens.
fn restored(saved: &dyn SavedState, func: &Function, node: NodeId) -> Result<Vec<Weight>> {
    let mut weights = Vec::new();
    if variable::is_variable_op(func.op(node)) {
        let variable = VariableId::opened_by(func, node);
        if saved.restores(&variable) {
            let found = saved.variable(&variable)?;
            weights.push(weight("saved value", found.label.into(), found.value));
        }
    } else if may_open_resource(func, node)
        && let Some((keys, values)) = saved.table(&func[node])?
    {
        let name = &func[node].name;
        weights.push(weight("saved keys", format!("{name}/keys"), keys));
        weights.push(weight("saved values", format!("{name}/values"), values));
    }
    Ok(weights)
}

/// Whether a node may open a table, or anything else but a variable that a checkpoint can hold.
pub fn may_open_resource(func: &Function, node: NodeId) -> bool {
    let op = func.op(node);
    let is_plain = matches!(op, "Const" | "NoOp" | op::PARAM) || op::is_placeholder(op);
    func.operands(node).is_empty() && !is_plain && !variable::is_variable_op(op)
}

fn weight(key: &str, saved_as: String, tensor: Tensor) -> Weight {
    Weight { tensor, key: key.into(), saved_as: Some(saved_as.into()) }
}
