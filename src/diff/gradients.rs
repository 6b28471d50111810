//! Ties the gradients that a library lists to where they are used, so that they are compared as any
//! other function that a node or a function refers to.

use graphfrost_base::HashMap;
use graphfrost_ir::{Attr, FuncId, Module, Table, calls};
use graphfrost_proto::{Message, tf};

/// On a function or a node: the function that computes its gradient.
pub const KEY: &str = "_gradient";

/// The lists of gradients in a module's library.
pub fn listed(module: &Module) -> tf::FunctionDefLibrary {
    let mut library = tf::FunctionDefLibrary::default();
    for gradient in &module.stored.gradients {
        library.merge(&gradient.field[..]).expect("the importer has decoded it");
    }
    library
}

/// Gives [`KEY`] to each function that a `SymbolicGradient` differentiates with a gradient of the
/// library's. Inlining such a function would lose its gradient.
pub fn attach(module: &mut Module) {
    let listed = listed(module).gradient;
    let gradients: HashMap<_, _> =
        listed.iter().map(|def| (def.function_name.as_str(), def.gradient_func.as_str())).collect();
    if gradients.is_empty() {
        return;
    }
    let mut differentiated = Vec::new();
    for id in module.function_ids() {
        for node in module[id].nodes_where(|op| op == "SymbolicGradient") {
            let target = module[id][node].attrs.func("f").unwrap_or_default();
            match (module.find(target), gradients.get(target)) {
                (Some(target), _) => differentiated.push(target),
                // The library can also stand in for the gradient of an op.
                (None, Some(gradient)) => {
                    module[id][node].attrs.set(KEY, Attr::func(gradient));
                    differentiated.extend(module.find(gradient));
                }
                (None, None) => {}
            }
        }
    }
    let mut seen = Table::<FuncId, bool>::default();
    while let Some(id) = differentiated.pop() {
        if !seen.insert(id) {
            continue;
        }
        let calls = calls::calls_in(module, &module[id]).into_iter();
        differentiated.extend(calls.flat_map(|(_, call)| call.callees).map(|callee| callee.func));
        if let Some(gradient) = gradients.get(module[id].name().as_str()) {
            module[id].attrs.set(KEY, Attr::func(gradient));
            differentiated.extend(module.find(gradient));
        }
        for node in module[id].nodes_where(|op| gradients.contains_key(op)) {
            let gradient = gradients[module[id].op(node)];
            module[id][node].attrs.set(KEY, Attr::func(gradient));
        }
    }
}
