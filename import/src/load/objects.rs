//! Finds checkpoint keys through a TensorFlow 2 object graph.
//!
//! A traced function lists the objects that are its last arguments.

use graphfrost_base::{HashMap, Result};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{FuncId, Module, key, order};
use graphfrost_proto::outline::ObjectGraphOutline;
use graphfrost_proto::tf::trackable_object_graph::TrackableObject;

use super::matching::ObjectGraph;
use super::resource::ResourceId;
use super::restore::{Read, Restored};
use super::trace::{Activation, CallTracer};

/// The number of the object behind each handle that the graph passes to a function.
pub struct HandleObjects {
    pub model: ObjectGraph,
    pub variables: HashMap<VariableId, usize>,
    pub resources: HashMap<ResourceId, usize>,
}

impl HandleObjects {
    /// `wanted` names the nodes that will be run. If it is empty, any may be.
    pub fn bound_in(
        module: &Module,
        graph: FuncId,
        objects: ObjectGraphOutline,
        wanted: &[String],
    ) -> Result<Self> {
        let (mut variables, mut resources) = (HashMap::default(), HashMap::default());
        let mut tracer = CallTracer::new(module, graph);
        let graph = &module[graph];
        let by_name = NodesByName::of(graph);
        let is_run = order::ancestors(graph, wanted.iter().filter_map(|it| by_name.get(graph, it)));
        let mut captured = Vec::new();
        for call in graph.nodes() {
            let attrs = &graph[call].attrs;
            let callee = attrs.func("f").or(attrs.func(key::CALLEE)).unwrap_or(graph.op(call));
            let Some(traced) = objects.concrete_functions.get(callee) else { continue };
            if wanted.is_empty() || is_run[call] {
                captured.extend(traced.bound_inputs.iter().map(|&number| number as usize));
            }
            let captures = graph.operands(call).iter().rev().zip(traced.bound_inputs.iter().rev());
            for (&operand, &number) in captures {
                let (run, handle) = tracer.origin(Activation::GRAPH, operand)?;
                let owner = tracer.func(run);
                let (node, number) = (owner.producer(handle), number as usize);
                match objects.nodes.get(number) {
                    Some(object)
                        if object.variable.is_some()
                            && variable::is_variable_op(owner.op(node)) =>
                    {
                        variables.insert(VariableId::opened_by(owner, node), number);
                    }
                    Some(object) if object.resource.is_some() => {
                        resources.insert(
                            ResourceId::opened_by(&owner[node], run == Activation::GRAPH),
                            number,
                        );
                    }
                    _ => {}
                }
            }
        }
        Ok(Self { model: ObjectGraph::new(objects.nodes, captured), variables, resources })
    }
}

pub fn variable_in(object: &TrackableObject) -> Option<Read> {
    let attributes = &object.attributes;
    let value = attributes.iter().find(|attribute| attribute.name == "VARIABLE_VALUE")?;
    Some(Read::whole(&value.checkpoint_key))
}

/// `None` if the object saved nothing.
pub fn table_in(checkpoint: &Checkpoint, object: &TrackableObject) -> Option<Restored<[Read; 2]>> {
    let has_own_saver =
        object.registered_saver.as_ref().is_some_and(|saver| !saver.name.is_empty());
    if object.attributes.is_empty() && !has_own_saver {
        return None;
    }
    // Some releases list one attribute for the table, and others one for each half.
    let half = |suffix: &str| {
        let keys = object.attributes.iter().map(|attribute| &attribute.checkpoint_key);
        keys.map(|key| format!("{}{suffix}", key.strip_suffix(suffix).unwrap_or(key)))
            .find(|key| checkpoint.entry(key).is_some())
            .map(|key| Read::whole(&key))
    };
    let halves = half("-keys").zip(half("-values"));
    Some(halves.map(Into::into).ok_or_else(|| "the object's own Python code".to_owned()))
}
