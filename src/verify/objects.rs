//! Checks the Python objects of a TensorFlow 2 model, which `tf.saved_model.load` makes anew.

use graphfrost_base::{Error, HashMap, HashSet, Result, err, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::{Function, Module, Shape, Type};
use graphfrost_proto::tf;
use graphfrost_proto::tf::saved_object::Kind;

use crate::saved_objects;

struct ObjectChecker<'a> {
    graph: &'a tf::SavedObjectGraph,
    module: &'a Module,
    top: &'a Function,
    by_name: NodesByName,
    assets: usize,
}

/// `assets` is the length of the MetaGraph's list of them.
pub fn check(graph: &tf::SavedObjectGraph, module: &Module, assets: usize) -> Vec<Error> {
    let top = module.graph_body();
    let objects = ObjectChecker { graph, module, top, by_name: NodesByName::of(top), assets };
    let nodes = graph.nodes.iter().enumerate().map(|(number, object)| {
        objects
            .check_object(object)
            .map_err(|error| error.note(format!("in object {number} of the object graph")))
    });
    let traces =
        graph.concrete_functions.iter().map(|(name, trace)| objects.check_trace(name, trace));
    nodes.chain(traces).filter_map(Result::err).collect()
}

impl ObjectChecker<'_> {
    fn check_object(&self, object: &tf::SavedObject) -> Result<()> {
        let edges = object.children.iter().chain(&object.dependencies).map(|edge| edge.node_id);
        let slots = object
            .slot_variables
            .iter()
            .flat_map(|it| [it.original_variable_node_id, it.slot_variable_node_id]);
        let savers =
            object.saveable_objects.values().flat_map(|it| [it.save_function, it.restore_function]);
        edges
            .chain(slots)
            .chain(savers)
            .try_for_each(|number| saved_objects::object(self.graph, number).map(drop))?;
        self.check_run_on_load(object)?;
        match &object.kind {
            None if object.registered_name.is_empty() => {
                Err(err!(Invalid, "a saved object is of no kind"))
            }
            Some(Kind::Function(_) | Kind::BareConcreteFunction(_)) => {
                saved_objects::trace_names(object)
                    .iter()
                    .try_for_each(|name| self.check_listed(name))
            }
            Some(Kind::CapturedTensor(saved)) => {
                saved_objects::function(self.module, &saved.concrete_function).map(drop)
            }
            Some(Kind::Asset(saved)) if saved.asset_file_def_index as usize >= self.assets => {
                Err(err!(
                    Invalid,
                    "the model's list of assets has no entry {}",
                    saved.asset_file_def_index
                ))
            }
            Some(Kind::Constant(saved)) => match self.by_name.get(self.top, &saved.operation) {
                Some(node) if self.top[node].attrs.contains("value") => Ok(()),
                _ => Err(err!(
                    Invalid,
                    "the saved constant {} is not in the graph",
                    quoted(&saved.operation)
                )),
            },
            Some(Kind::Variable(saved)) if Type::from_proto(saved.dtype).dtype.is_none() => {
                Err(err!(Invalid, "the saved variable {} has no dtype", quoted(&saved.name)))
            }
            _ => Ok(()),
        }
    }

    /// The loader calls the functions that make, fill, save and restore an object.
    fn check_run_on_load(&self, object: &tf::SavedObject) -> Result<()> {
        let savers = object.saveable_objects.values();
        let mut run = Vec::from_iter(savers.flat_map(|it| [it.save_function, it.restore_function]));
        if matches!(object.kind, Some(Kind::Resource(_))) && object.registered_name.is_empty() {
            run.push(saved_objects::maker(object)?);
            run.extend(saved_objects::child(object, "_initialize"));
        }
        for number in run {
            for name in saved_objects::trace_names(saved_objects::object(self.graph, number)?) {
                if let Some(trace) = self.graph.concrete_functions.get(name)
                    && let Some(arguments) =
                        trace.canonicalized_input_signature.as_ref().and_then(count_tensors)
                    && arguments + trace.bound_inputs.len()
                        < saved_objects::function(self.module, name)?.params().len()
                {
                    let name = quoted(name);
                    return Err(err!(
                        Invalid,
                        "the saved function {name} takes more than it is given"
                    ));
                }
            }
        }
        Ok(())
    }

    fn check_listed(&self, name: &str) -> Result<()> {
        if !self.graph.concrete_functions.contains_key(name) {
            saved_objects::function(self.module, name)?;
            return Err(err!(
                Invalid,
                "the object graph does not describe the saved function {}",
                quoted(name)
            ));
        }
        Ok(())
    }

    fn check_trace(&self, name: &str, trace: &tf::SavedConcreteFunction) -> Result<()> {
        let (func, name) = (saved_objects::function(self.module, name)?, quoted(name));
        let signatures = [&trace.canonicalized_input_signature, &trace.output_signature];
        if signatures.iter().any(|it| it.as_ref().is_none_or(|it| it.kind.is_none())) {
            return Err(err!(
                Invalid,
                "the saved function {name} does not describe its arguments and results"
            ));
        }
        if trace.bound_inputs.len() > func.params().len() {
            return Err(err!(Invalid, "the saved function {name} captures more than it takes"));
        }
        for &number in &trace.bound_inputs {
            let object = saved_objects::object(self.graph, number)
                .map_err(|error| error.note(format!("{name} captures it")))?;
            if matches!(object.kind, Some(Kind::Function(_) | Kind::BareConcreteFunction(_))) {
                return Err(err!(
                    Invalid,
                    "the saved function {name} captures object {number}, which is no tensor"
                ));
            }
        }
        Ok(())
    }
}

/// How many tensors a Python value is passed as; `None` if only its class knows.
fn count_tensors(value: &tf::StructuredValue) -> Option<usize> {
    use tf::structured_value::Kind as Structure;
    match value.kind.as_ref()? {
        Structure::TensorSpecValue(_) | Structure::BoundedTensorSpecValue(_) => Some(1),
        Structure::ListValue(list) => list.values.iter().map(count_tensors).sum(),
        Structure::TupleValue(tuple) => tuple.values.iter().map(count_tensors).sum(),
        Structure::DictValue(dict) => dict.fields.values().map(count_tensors).sum(),
        Structure::NamedTupleValue(_)
        | Structure::TypeSpecValue(_)
        | Structure::TensorValue(_)
        | Structure::NumpyValue(_) => None,
        _ => Some(0),
    }
}

/// Checks that the checkpoint has a value for each variable. As in TensorFlow, the objects of the two
/// are matched by the attributes that lead to them.
pub fn check_checkpoint(graph: &tf::SavedObjectGraph, checkpoint: &Checkpoint) -> Result<()> {
    let misfit = |error: Error| {
        error
            .in_file(checkpoint.prefix())
            .help("the checkpoint is not this model's: use the one that was saved with it")
    };
    let saved = checkpoint
        .object_graph()?
        .ok_or_else(|| misfit(err!(Invalid, "the checkpoint has no object graph")))?;
    let (mut pending, mut partners) = (vec![(0, 0)], HashMap::default());
    while let Some((ours, theirs)) = pending.pop() {
        if let (Some(object), Some(partner)) = (graph.nodes.get(ours), saved.nodes.get(theirs))
            && !partners.contains_key(&ours)
        {
            partners.insert(ours, partner);
            let children: HashMap<_, _> =
                partner.children.iter().map(|it| (&it.local_name, it.node_id)).collect();
            let shared = object
                .children
                .iter()
                .filter_map(|it| Some((it.node_id, *children.get(&it.local_name)?)));
            pending.extend(shared.map(|(ours, theirs)| (ours as usize, theirs as usize)));
        }
    }
    let attached: HashSet<_> =
        graph.nodes.iter().flat_map(|it| &it.children).map(|it| it.node_id as usize).collect();
    for (number, object) in
        graph.nodes.iter().enumerate().filter(|(number, _)| attached.contains(number))
    {
        let Some(Kind::Variable(variable)) = &object.kind else { continue };
        let name = quoted(&variable.name);
        let missing = || misfit(err!(Invalid, "the checkpoint has no value for variable {name}"));
        let attributes = &partners.get(&number).ok_or_else(missing)?.attributes;
        let Some(attribute) =
            attributes.iter().find(|attribute| attribute.name == "VARIABLE_VALUE")
        else {
            continue;
        };
        let entry = checkpoint.entry(&attribute.checkpoint_key).ok_or_else(missing)?;
        let shape = variable.shape.as_ref().and_then(Shape::from_proto).unwrap_or_default();
        let (declared, found) = (
            Type::from_proto(variable.dtype).with_shape(shape),
            Type::new(entry.dtype, entry.shape.clone()),
        );
        if declared.dtype != found.dtype || !declared.shape.is_compatible_with(&found.shape) {
            return Err(misfit(err!(
                Invalid,
                "variable {name} is {declared}, but the checkpoint has {found} for it"
            )));
        }
    }
    Ok(())
}
