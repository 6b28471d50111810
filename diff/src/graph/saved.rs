//! Gives the variables, tables and asset feeds of a graph the values that were saved beside it.

use graphfrost_base::{HashMap, Result};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Name, Tensor, names};

use super::{Graph, Weight};
use crate::Program;

pub fn attach_saved(graph: &mut Graph, program: &Program) -> Result<()> {
    let Some(saved) = program.saved else { return Ok(()) };
    let assets: HashMap<_, _> =
        program.assets.iter().map(|feed| (names::split_tensor(&feed.tensor).0, feed)).collect();
    for &(vertex, id, node) in &graph.holders {
        let func = &program.module[id];
        let (name, op) = (&func[node].name, func.op(node));
        let is_top = program.module.graph == Some(id);
        let mut attach = |key: &str, saved_as: String, tensor| {
            let weight = Weight { tensor, key: key.into(), saved_as: Some(Name::from(saved_as)) };
            graph.weights.entry(vertex).or_default().push(weight);
        };
        if variable::is_variable_op(op) {
            let variable = VariableId::opened_by(func, node);
            if saved.restores(&variable) {
                let found = saved.variable(&variable)?;
                attach("saved value", found.label, found.value);
            }
        } else if is_top && let Some(feed) = assets.get(name.as_str()) {
            let contents = Tensor::string(saved.asset(&feed.file)?);
            attach("asset", format!("assets/{}", feed.file), contents);
        } else if op.contains("Table")
            && let Some((keys, values)) = saved.table(&func[node])?
        {
            attach("saved keys", format!("{name}/keys"), keys);
            attach("saved values", format!("{name}/values"), values);
        }
    }
    Ok(())
}
