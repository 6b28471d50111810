//! Lookups in the Python objects of a TensorFlow 2 model, for `diff` and `verify`.

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::{Function, Module};
use graphfrost_proto::tf;
use graphfrost_proto::tf::saved_object::Kind;

pub fn object(graph: &tf::SavedObjectGraph, number: impl Into<i64>) -> Result<&tf::SavedObject> {
    let number = number.into();
    let found = usize::try_from(number).ok().and_then(|number| graph.nodes.get(number));
    found.ok_or_else(|| err!(Invalid, "the object graph refers to object {number}, which it lacks"))
}

/// The library's function for a trace.
pub fn function<'m>(module: &'m Module, name: &str) -> Result<&'m Function> {
    let missing = || err!(Invalid, "the saved function {} is not in the library", quoted(name));
    Ok(&module[module.find(name).ok_or_else(missing)?])
}

/// The names of an object's traces; none unless it is a function.
pub fn trace_names(object: &tf::SavedObject) -> &[String] {
    match &object.kind {
        Some(Kind::Function(function)) => &function.concrete_functions,
        Some(Kind::BareConcreteFunction(bare)) => {
            std::slice::from_ref(&bare.concrete_function_name)
        }
        _ => &[],
    }
}

/// The number of the object that an attribute leads to.
pub fn child(object: &tf::SavedObject, name: &str) -> Option<i32> {
    object.children.iter().find(|child| child.local_name == name).map(|child| child.node_id)
}

/// The number of the function that makes a resource.
pub fn maker(resource: &tf::SavedObject) -> Result<i32> {
    child(resource, "_create_resource")
        .ok_or_else(|| err!(Invalid, "a saved resource has no function that makes it"))
}
