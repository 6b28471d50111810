//! A module from MLIR text as a loaded model, ready to be frozen or compared.
//!
//! The chosen function is the graph, and its arguments and results are a signature. A global
//! tensor becomes a variable with a saved value, and an asset lies beside the file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphfrost_base::{HashMap, InputFile, Result, err, listing, quoted};
use graphfrost_import::{Request, Signatures, load_module};
use graphfrost_ir::loaded::{AssetFeed, Endpoint, Loaded, SavedState, SavedVariable, Signature};
use graphfrost_ir::variable::{HANDLE_OP, VariableId};
use graphfrost_ir::{
    Attr, Attrs, FuncId, Function, Initial, Module, Name, Naming, Node, Tensor, key, names,
    saved_model, signature,
};

use crate::files::without_effect;

/// Keeps global tensors apart from the variables that functions open by name.
const CONTAINER: &str = "global_tensors";

pub fn load_each(
    module: Module,
    path: &Path,
    request: &Request,
    mut visit: impl FnMut(Loaded),
) -> Result<()> {
    if super::main_function(&module).is_some() || super::entries(&module).next().is_none() {
        return load(module, path, request).map(visit);
    }
    for id in super::entries(&module) {
        let signatures = Signatures::Named(keys(&module[id]).swap_remove(0));
        visit(load(module.clone(), path, &Request { signatures, ..request.clone() })?);
    }
    Ok(())
}

pub fn load(mut module: Module, path: &Path, request: &Request) -> Result<Loaded> {
    let (id, key) = choose(&module, &request.signatures)?;
    let has_globals = module.globals.values().any(|global| global.value.is_some());
    module.graph = Some(id);
    for other in module.function_ids() {
        if other != id
            && module[other].is_exported()
            && !module.initializers.contains(module[other].name())
        {
            module.remove_function(other);
        }
    }
    let assets = unbind(&mut module);
    let values = std::mem::take(&mut module.globals).into_iter();
    let values = values.map(|(name, global)| (VariableId::new(CONTAINER, name), global.value));

    name_after_keys(&mut module[id]);
    let func = &module[id];
    let params = func.params().to_vec();
    let inputs = params.iter().map(|&param| (&func[param].attrs, func.ty(func.result(param, 0))));
    let outputs = func.outputs().iter().map(|output| (&output.attrs, &output.ty));
    let end = |(attrs, ty): (&Attrs, &graphfrost_ir::Type)| Endpoint {
        key: index_path(attrs),
        tensor: String::new(),
        ty: ty.clone(),
    };
    let (inputs, outputs) = (inputs.map(end).collect(), outputs.map(end).collect());

    let (lowered, warnings) = super::lower(&mut module)?;
    let signature = Signature {
        key,
        inputs: placed(inputs, params.iter().map(|param| &lowered.inputs[param])),
        outputs: placed(outputs, &lowered.outputs),
        ..Signature::default()
    };
    let mut loaded = load_module(module, path, request)?;
    if !signature.outputs.is_empty() && request.signatures != Signatures::None {
        loaded.signatures.push(signature);
    }
    if !lowered.init_ops.is_empty() {
        loaded.init_ops = lowered.init_ops;
    }
    loaded.assets.extend(assets);
    loaded.warnings.extend(warnings);
    loaded.warnings.extend(without_effect(&[("--tags", request.tags.is_some())], super::ON_TEXT));
    let is_shadowed = request.checkpoint.is_some() && has_globals;
    let condition = "on global tensors, whose values are in the text";
    loaded.warnings.extend(without_effect(&[("--checkpoint", is_shadowed)], condition));
    Ok(Loaded {
        saved: Box::new(Globals { values: values.collect(), rest: loaded.saved }),
        ..loaded
    })
}

/// A function's signature keys: its exported names, or else its own.
fn keys(func: &Function) -> Vec<String> {
    let exported = func.attrs.get(key::EXPORTED_NAMES).and_then(Attr::as_strings);
    exported.filter(|names| !names.is_empty()).unwrap_or_else(|| vec![func.name().to_string()])
}

/// The function to take, and its signature's key.
fn choose(module: &Module, wanted: &Signatures) -> Result<(FuncId, String)> {
    let choices: Vec<_> = super::entries(module)
        .flat_map(|id| keys(&module[id]).into_iter().map(move |key| (id, key)))
        .collect();
    let named = |name: &str| choices.iter().find(|(_, key)| key == name).cloned();
    let (found, error) = match wanted {
        Signatures::Named(key) => {
            (named(key), err!(Usage, "the module has no function {}", quoted(key)))
        }
        _ => {
            let usual =
                super::main_function(module).map(|id| (id, keys(&module[id]).swap_remove(0)));
            (
                usual.or_else(|| named(saved_model::DEFAULT_SIGNATURE)),
                err!(Usage, "the module has no function called \"main\""),
            )
        }
    };
    let offered = listing(choices.iter().map(|(_, key)| key));
    found.ok_or_else(|| {
        error
            .note(format!("its public functions are {offered}"))
            .help("choose one with --signature")
    })
}

/// Puts a node in the place of each bound input, and returns those that stand for assets.
fn unbind(module: &mut Module) -> Vec<AssetFeed> {
    let (files, mut feeds) = (std::mem::take(&mut module.assets), Vec::new());
    for id in module.function_ids() {
        let func = &mut module[id];
        let symbols = func.params().iter().map(|&param| func[param].attrs.func(key::BOUND_INPUT));
        let symbols: Vec<_> = symbols.map(|symbol| symbol.map(Name::from)).collect();
        for (index, symbol) in symbols.iter().enumerate() {
            let Some(symbol) = symbol else { continue };
            let node = match files.get(symbol) {
                Some(file) => {
                    let tensor = format!("assets/{}/{}", feeds.len(), names::legal(symbol));
                    feeds.push(AssetFeed { tensor: tensor.clone(), file: file.clone() });
                    let path = Attr::Tensor(Tensor::string(file.as_str()));
                    Node::new("Const").named(tensor, Naming::Interface).with_attr("value", path)
                }
                None => VariableId::new(CONTAINER, symbol.clone())
                    .opener(Node::new(HANDLE_OP).named(symbol.clone(), Naming::Suggested)),
            };
            let bound = func.param(index);
            let node = func.add_node(func.start(), node, &[], [func.ty(bound).clone()]);
            signature::derive_attrs(func, node);
            func.replace_all_uses(bound, func.result(node, 0));
        }
        func.retain_params(|index| symbols[index].is_none());
    }
    feeds
}

fn name_after_keys(func: &mut Function) {
    let name = |name: &mut Name, attrs: &Attrs| {
        if name.is_empty() {
            *name = index_path(attrs).into();
        }
    };
    for param in func.params().to_vec() {
        let param = &mut func[param];
        name(&mut param.name, &param.attrs);
    }
    for output in func.outputs_mut().iter_mut() {
        name(&mut output.name, &output.attrs);
    }
}

/// An argument's or a result's key, if its path is made of names.
fn index_path(attrs: &Attrs) -> String {
    attrs.strings(key::INDEX_PATH).join("/")
}

/// `ends` with their tensors, which are also the keys of those that have none.
fn placed<'t>(
    mut ends: Vec<Endpoint>,
    tensors: impl IntoIterator<Item = &'t String>,
) -> Vec<Endpoint> {
    for (end, tensor) in ends.iter_mut().zip(tensors) {
        end.tensor.clone_from(tensor);
        if end.key.is_empty() {
            end.key = tensor.strip_suffix(":0").unwrap_or(tensor).to_owned();
        }
    }
    ends.sort_by(|a, b| a.key.cmp(&b.key));
    ends
}

/// The module's global tensors, in front of whatever a checkpoint beside the file holds.
struct Globals {
    values: HashMap<VariableId, Option<Initial>>,
    rest: Box<dyn SavedState>,
}

impl SavedState for Globals {
    fn variable(&self, variable: &VariableId) -> Result<SavedVariable> {
        match self.values.get(variable) {
            None => self.rest.variable(variable),
            Some(Some(Initial::Tensor(value))) => Ok(SavedVariable {
                value: value.clone(),
                label: variable.name.clone(),
                is_guess: false,
            }),
            Some(_) => Err(err!(Invalid, "global tensor {} has no value", quoted(&variable.name))
                .help("give it one, or freeze the model that this text was made from")),
        }
    }

    fn restores(&self, variable: &VariableId) -> bool {
        self.values.contains_key(variable) || self.rest.restores(variable)
    }

    fn table(&self, node: &Node) -> Result<Option<(Tensor, Tensor)>> {
        self.rest.table(node)
    }

    fn asset(&self, file: &str) -> Result<Vec<u8>> {
        self.rest.asset(file)
    }

    fn checkpoint_used(&self) -> Option<PathBuf> {
        self.rest.checkpoint_used()
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        self.rest.files()
    }
}
