//! Checks one graph: its structure, its calls, and the names that its MetaGraph uses.

use std::collections::BTreeSet;
use std::path::Path;

use graphfrost_base::{Error, err, listing, quoted};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::{Function, Module, NodeId, Port, calls, names, verify};

use super::Verification;

pub fn check(model: &Loaded, file: &Path, report: &mut Verification) {
    check_module(&model.module, file, report);
    let missing = model.module.graph.map(|graph| missing_names(model, &model.module[graph]));
    report.add_faults(missing.into_iter().flatten().map(|fault| fault.in_file(file)));
}

pub fn check_module(module: &Module, file: &Path, report: &mut Verification) {
    let mut faults: Vec<_> = verify::faults(module).collect();
    faults.extend(calls::callees_first(module, module.function_ids()).err());
    let mut unknown = BTreeSet::new();
    for (_, func) in module.functions() {
        for node in func.nodes() {
            report.nodes += 1;
            if calls::structure(func.op(node)).is_some() {
                faults.extend(missing_callee(module, func, node));
            } else if module.op_def(func.op(node)).is_none() {
                unknown.insert(func.op(node));
            }
        }
    }
    report.add_faults(faults.into_iter().map(|fault| fault.in_file(file)));
    if !unknown.is_empty() {
        report
            .warnings
            .push(format!("nodes of unknown ops were not checked: {}", listing(unknown)));
    }
}

fn missing_callee(module: &Module, func: &Function, node: NodeId) -> Option<Error> {
    let mut callees = func[node].attrs.iter().flat_map(|(_, attr)| attr.function_names());
    let missing = callees.find(|name| module.find(name).is_none())?;
    let (caller, missing) = (func.describe(node), quoted(&missing));
    Some(func.blame(node, err!(Invalid, "{caller} calls {missing}, which is not in the library")))
}

/// The tensors and nodes that signatures, assets and init ops name but the graph lacks.
fn missing_names(model: &Loaded, graph: &Function) -> Vec<Error> {
    let nodes = NodesByName::of(graph);
    // Some signatures have a node with no result, such as a training op, as an output.
    let exists = |tensor: &str| {
        let (name, port) = names::split_tensor(tensor);
        nodes.get(graph, name).is_some_and(|node| {
            let is_unknown = model.module.op_def(graph.op(node)).is_none();
            name == tensor || is_unknown || graph.find_result(node, &Port::Index(port)).is_some()
        })
    };
    let by_signatures = model.signatures.iter().flat_map(|signature| {
        let endpoints = signature.inputs.iter().chain(&signature.outputs);
        endpoints
            .map(|endpoint| (format!("signature {}", quoted(&signature.key)), &endpoint.tensor))
    });
    let by_assets =
        model.assets.iter().map(|asset| (format!("asset {}", quoted(&asset.file)), &asset.tensor));
    let by_loader = model.init_ops.iter().map(|name| ("the list of init ops".to_owned(), name));
    let missing = by_signatures.chain(by_assets).chain(by_loader).filter(|(_, name)| !exists(name));
    missing
        .map(|(user, name)| {
            err!(Invalid, "{user} names {}, which is not in the graph", quoted(name))
        })
        .collect()
}
