//! A loaded model as a `tf_saved_model` module, for `opt`: each signature an exported function, each
//! variable a global tensor, each asset a bound input and the init op an initializer.

use graphfrost_base::{IndexSet, Result};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Attr, FuncId, Module, key, names, verify};
use graphfrost_ops::Literal;

use super::select::WholeModel;
use super::starts::Starts;
use super::{Settings, assets, init, settle};
use crate::analysis::resources::Resources;
use crate::graph::prune;
use crate::{Context, edit};

pub fn saved_model_view(loaded: &Loaded, context: &mut Context) -> Result<Module> {
    let source = WholeModel::of(loaded)?;
    let mut module = edit::module_for(&loaded.module);
    for signature in &loaded.signatures {
        let part = source.signature(Some(signature), &Settings::default())?.module;
        let id = edit::adopt(&mut module, &part, part[part.graph_id()].clone())?;
        module.graph = if loaded.signatures.len() == 1 { Some(id) } else { None };
    }
    let part = source.init_op()?;
    let graph = part.graph_body();
    if graph.nodes().any(|node| !matches!(graph.op(node), "NoOp" | "Const")) {
        let id = edit::adopt(&mut module, &part, graph.clone())?;
        init::make_initializer(&mut module, id);
    }
    verify::check(&module)?;
    prune::PASS.run(&mut module, context)?;

    let starts = Starts::new(loaded);
    let saved: IndexSet<_> =
        settle::opened_variables(&module).filter(|variable| starts.get(variable).is_ok()).collect();
    let (resources, mut read_only) = (Resources::of(&module)?, saved.clone());
    for id in module.function_ids() {
        let is_read_only = resources[id].read_only();
        read_only.retain(|variable| is_read_only(&variable.into()));
    }
    settle::lift(&mut module, resources, &starts, &saved, &read_only, context)?;
    for id in module.function_ids() {
        bind_assets(&mut module, id);
    }
    starts.warn_of_guesses(context);
    Ok(module)
}

fn bind_assets(module: &mut Module, id: FuncId) {
    if !module[id].public {
        return;
    }
    for node in module[id].nodes_where(|op| op == "Const") {
        let path = module[id].result(node, 0);
        let Some(file) =
            Literal::tensor_behind(&module[id], path).as_ref().and_then(assets::marked_file)
        else {
            continue;
        };
        let known = module
            .assets
            .iter()
            .find(|(_, known)| **known == file)
            .map(|(symbol, _)| symbol.clone());
        let symbol = known.unwrap_or_else(|| module.free_symbol(names::legal(&file).into()));
        module.assets.insert(symbol.clone(), file);
        let func = &mut module[id];
        let bound = func
            .params()
            .iter()
            .copied()
            .find(|&param| func[param].attrs.func(key::BOUND_INPUT) == Some(&symbol));
        let param = bound
            .unwrap_or_else(|| func.push_param(func[node].name.clone(), func.ty(path).clone()));
        func[param].attrs.set(key::BOUND_INPUT, Attr::func(&symbol));
        func.replace_node_keeping_order(node, &[func.result(param, 0)]);
    }
}
