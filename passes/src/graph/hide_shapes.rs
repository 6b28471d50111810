//! Hides the operands of each node whose shapes clash, behind a `PlaceholderWithDefault` of unknown shape.
//!
//! Takes a module's graph. TensorFlow's importer checks every node, even in a branch that never runs.
//! Its own library code has branches for shapes that a model may not have, and freezing can show the
//! importer that the model has not.

use graphfrost_base::Result;
use graphfrost_ir::{Module, op};

use crate::analysis::effects;
use crate::{Bodies, Changed, Pass, edit, shapes};

pub const PASS: Pass = Pass {
    name: "hide-shapes",
    tensorflow_name: None,
    summary: "Hide shapes that would stop TensorFlow from loading a branch that never runs",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    let Some(id) = module.graph else { return Ok(Changed::No) };
    if module[id].nodes_where(op::is_switch).is_empty() {
        return Ok(Changed::No);
    }
    let clashing = shapes::conditional_clashes(module)?;
    let graph = &mut module[id];
    for &node in &clashing {
        for (index, operand) in graph.operands(node).to_vec().into_iter().enumerate() {
            if !effects::is_resource(graph, operand) && graph.ty(operand).dtype.is_some() {
                edit::hide_shape(graph, node, index, operand);
            }
        }
    }
    Ok((!clashing.is_empty()).into())
}
