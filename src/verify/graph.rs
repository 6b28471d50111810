//! Checks one graph: its structure and its calls, and then what TensorFlow's importer checks.

use std::collections::BTreeSet;
use std::path::Path;

use graphfrost_base::{Error, err, listing, quoted};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Function, Module, NodeId, calls, op, verify};
use graphfrost_proto::ops;

use super::{Verification, nodes, shapes};

/// Checks a graph from a protobuf file. Returns whether it is sound.
pub fn check(model: &Loaded, file: &Path, report: &mut Verification) -> bool {
    let whole = &model.module;
    survey(whole, report);
    // `tf.saved_model.load` imports every function. Any other loader leaves one alone until it runs.
    let mut used = whole.clone();
    if !model.has_object_graph {
        let is_used = calls::reachable(whole, whole.graph);
        for id in whole.function_ids().into_iter().filter(|&id| !is_used[id]) {
            used.remove_function(id);
        }
    }
    let mut faults = structure_faults(&used);
    faults.extend(nodes::check_graph(whole));
    faults.extend(used.functions().flat_map(|(_, func)| nodes::check_function(&used, func)));
    let recursion = calls::callees_first(&used, used.function_ids()).err();
    if faults.is_empty() && recursion.is_none() {
        // No loader of a model with objects infers the shapes of its graph.
        for (_, func) in
            used.functions().filter(|(_, func)| !(func.public && model.has_object_graph))
        {
            faults.extend(shapes::check(&used, func).unwrap_or_else(|error| vec![error]));
        }
    }
    let is_sound = faults.is_empty() && recursion.is_none();
    report.add_faults(faults.into_iter().map(|fault| fault.in_file(file)));
    // `tf.saved_model.load` needs an order of the functions. Other loaders take most recursion.
    if let Some(error) = recursion {
        report.add(error.in_file(file), model.has_object_graph || shapes::never_ends(&used));
    }
    is_sound
}

/// Checks a module of MLIR text, which need not be one that a GraphDef could hold.
pub fn check_text(module: &Module, file: &Path, report: &mut Verification) {
    survey(module, report);
    let recursion = calls::callees_first(module, module.function_ids()).err();
    report.add_faults(
        structure_faults(module).into_iter().chain(recursion).map(|fault| fault.in_file(file)),
    );
}

/// Counts the nodes, and warns of unknown ops.
fn survey(module: &Module, report: &mut Verification) {
    let mut unknown = BTreeSet::new();
    for (_, func) in module.functions() {
        for op in func.nodes().map(|node| func.op(node)) {
            report.nodes += 1;
            if calls::structure(op).is_none() && module.op_def(op).is_none() {
                unknown.insert(op);
            }
        }
    }
    if !unknown.is_empty() {
        report
            .warnings
            .push(format!("nodes of unknown ops were not checked: {}", listing(unknown)));
    }
}

fn structure_faults(module: &Module) -> Vec<Error> {
    let mut faults: Vec<_> = verify::faults(module).collect();
    for (_, func) in module.functions() {
        faults.extend(func.nodes().filter_map(|node| missing_callee(module, func, node)));
    }
    faults
}

fn missing_callee(module: &Module, func: &Function, node: NodeId) -> Option<Error> {
    let op = func.op(node);
    let is_known = matches!(op, op::CALL | op::FUNC_CALL) || ops::builtin(op).is_some();
    let attrs = func[node].attrs.iter().filter(|(key, _)| is_known && !key.starts_with('_'));
    // An op may stand in for a function, and one that is optional has no name.
    let is_missing = |name: &String| {
        !name.is_empty() && !module.has_symbol(name) && ops::builtin(name).is_none()
    };
    let missing = attrs.flat_map(|(_, attr)| attr.function_names()).find(is_missing)?;
    let (caller, missing) = (func.describe(node), quoted(&missing));
    Some(func.blame(node, err!(Invalid, "{caller} calls {missing}, which is not in the library")))
}
