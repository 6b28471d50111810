//! Gives an output a node of its own where a reader would lose its name or overwrite its value.

use graphfrost_ir::{Builder, Function, Module, ValueId, names};

use crate::{Changed, Step};

pub const STEP: Step = Step {
    name: "separate-outputs",
    summary: "Give an output a node of its own where the reader would lose its name or its value",
};

/// What a reader asks of the node that gives an output.
pub struct Needs {
    /// Whether the reader keeps the name of the node that makes this value, and keeps the value.
    pub keeps: fn(&Function, ValueId) -> bool,
    /// Adds a node that changes nothing, and that the reader keeps.
    pub copy: fn(&mut Builder, ValueId) -> ValueId,
    /// Whether outputs are asked for by node, so that `split:1` must become `split_1`.
    pub has_no_ports: bool,
}

pub fn separate(module: &mut Module, needs: &Needs) -> Changed {
    let Some(id) = module.graph else { return Changed::No };
    let (graph, mut changed) = (&mut module[id], Changed::No);
    let returned = graph.returned().to_vec();
    let is_kept: Vec<_> = returned.iter().map(|&value| (needs.keeps)(graph, value)).collect();
    for (index, value) in returned.into_iter().enumerate() {
        let name = graph.outputs()[index].name.clone();
        if let (node, port @ 1..) = names::split_tensor(&name)
            && needs.has_no_ports
        {
            graph.outputs_mut()[index].name = format!("{node}_{port}").into();
            changed = Changed::Yes;
        }
        if !is_kept[index] && graph.ty(value).dtype.is_some() {
            let (place, model) = (graph.end(), graph[graph.producer(value)].clone());
            let copy = (needs.copy)(&mut Builder::new(graph, place, model), value);
            graph.set_operand(graph.ret(), index, copy);
            changed = Changed::Yes;
        }
    }
    changed
}

/// Whether a value is all that its node makes, and an output is all that it is used for.
pub fn is_leaf(func: &Function, value: ValueId) -> bool {
    let node = func.producer(value);
    !func.is_param(node) && func.results(node).len() == 1 && func.uses(value).len() == 1
}
