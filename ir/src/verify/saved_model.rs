//! The invariants of a module that follows `tf_saved_model`'s rules.

use graphfrost_base::{Error, HashSet, Result, err, quoted};

use crate::{
    Attr, DType, Function, GlobalTensor, Initial, Module, NodeId, Shape, Type, calls, key,
};

/// The faults of a module; none unless it is a SavedModel's.
pub(super) fn faults(module: &Module) -> Vec<Error> {
    if !module.is_saved_model {
        return Vec::new();
    }
    let globals = module.globals.iter().map(|(name, global)| check_global(name, global));
    let functions = module.functions().flat_map(|(_, func)| {
        let signature = check_function(module, func).map_err(|error| func.blame(func.ret(), error));
        [check_params(module, func), signature, check_calls(module, func)]
    });
    let initializers = module.initializers.iter().map(|name| check_initializer(module, name));
    let checks = globals.chain(functions).chain(initializers).chain([check_names(module)]);
    checks.filter_map(Result::err).collect()
}

fn check_names(module: &Module) -> Result<()> {
    let functions = module.functions().filter_map(|(_, func)| func.attrs.get(key::EXPORTED_NAMES));
    let globals = module.globals.values().map(|global| global.exported_names.clone());
    let mut seen = HashSet::default();
    let mut names = functions.filter_map(Attr::as_strings).chain(globals).flatten();
    match names.find(|name| !seen.insert(name.clone())) {
        Some(name) => Err(err!(Invalid, "duplicate exported name {}", quoted(&name))),
        None => Ok(()),
    }
}

fn check_global(name: &str, global: &GlobalTensor) -> Result<()> {
    let (name, ty) = (quoted(name), &global.ty);
    match &global.value {
        Some(Initial::Tensor(value))
            if ty.dtype != Some(value.dtype()) || !ty.shape.is_compatible_with(&value.shape()) =>
        {
            Err(err!(Invalid, "global tensor {name} is {ty}, but holds {value}"))
        }
        Some(Initial::Computed(_)) => Ok(()),
        _ if !global.is_mutable && !ty.shape.is_static() => Err(err!(
            Invalid,
            "global tensor {name} is immutable, so it should have a static shape"
        )),
        _ => Ok(()),
    }
}

fn check_function(module: &Module, func: &Function) -> Result<()> {
    let name = quoted(func.name());
    let unplaced = func.outputs().iter().position(|output| !output.attrs.contains(key::INDEX_PATH));
    match (func.is_exported(), func.public, unplaced) {
        (true, false, _) => Err(err!(Invalid, "exported function {name} should be public")),
        (true, _, Some(index)) => Err(err!(
            Invalid,
            "result {index} of exported function {name} should have {}",
            key::INDEX_PATH
        )),
        (false, true, _) if !module.initializers.contains(func.name()) => {
            Err(err!(Invalid, "non-exported function {name} should be private"))
        }
        _ => Ok(()),
    }
}

fn check_params(module: &Module, func: &Function) -> Result<()> {
    let mut bound = HashSet::default();
    for (index, &param) in func.params().iter().enumerate() {
        let attrs = &func[param].attrs;
        let problem = match attrs.func(key::BOUND_INPUT) {
            Some(symbol) if !bound.insert(symbol) => {
                Some(format!("is a duplicate binding of {}", quoted(symbol)))
            }
            Some(symbol) => binding_problem(module, func, param, symbol),
            None if attrs.contains(key::INDEX_PATH) && !bound.is_empty() => {
                Some("is the caller's, and so should precede all bound inputs".into())
            }
            None if attrs.contains(key::INDEX_PATH) || attrs.contains(key::RESOURCE_NAME) => None,
            None => func.is_exported().then(|| {
                format!("should have {}, {} or tf.resource_name", key::INDEX_PATH, key::BOUND_INPUT)
            }),
        };
        if let Some(problem) = problem {
            let error = err!(Invalid, "argument {index} of {} {problem}", quoted(func.name()));
            return Err(func.blame(param, error));
        }
    }
    Ok(())
}

fn binding_problem(
    module: &Module,
    func: &Function,
    param: NodeId,
    symbol: &str,
) -> Option<String> {
    let (ty, name) = (func.ty(func.result(param, 0)), quoted(symbol));
    match module.globals.get(symbol) {
        Some(global) => (*ty != Type::handle_to(global.ty.clone())).then(|| {
            format!("is bound to {name}, and so must be a scalar handle to {}", global.ty)
        }),
        None if module.assets.contains_key(symbol) => (*ty
            != Type::new(DType::STRING, Shape::scalar()))
        .then(|| format!("is bound to the asset {name}, and so must be a scalar string")),
        None => Some(format!("is bound to {name}, which is no global tensor or asset")),
    }
}

fn check_calls(module: &Module, func: &Function) -> Result<()> {
    for (node, call) in calls::calls_in(module, func) {
        if let Some(callee) = call.callees.iter().find(|callee| module[callee.func].is_exported()) {
            let name = quoted(module[callee.func].name());
            let error = err!(Invalid, "exported function {name} cannot be internally referenced");
            return Err(func.blame(node, error));
        }
    }
    Ok(())
}

fn check_initializer(module: &Module, name: &str) -> Result<()> {
    let error = |problem| err!(Invalid, "the initializer function {} {problem}", quoted(name));
    let func = &module[module.find(name).ok_or_else(|| error("does not exist"))?];
    if func.outputs().is_empty() {
        Ok(())
    } else {
        Err(func.blame(func.ret(), error("should have no output")))
    }
}
