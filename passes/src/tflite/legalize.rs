//! Moves variables from the `tf` dialect to TensorFlow Lite's.
//!
//! Does nothing if the module's verdict is false. Otherwise each handle, read and write of an element
//! type that TensorFlow Lite stores is replaced by its `tfl` op, which keeps only the variable's
//! container and name. A variable stays whole, with a warning, if it is anonymous or has a user that
//! cannot take such a handle. So does any that shares a value with one that stays.

use std::collections::VecDeque;

use graphfrost_base::{HashMap, HashSet, Result};
use graphfrost_ir::variable::HANDLE_OP;
use graphfrost_ir::{Attr, DType, FuncId, Function, Module, Name, NodeId, Type, ValueId};

use super::{HANDLE, READ, VERDICT, WRITE, unsupported_uses};
use crate::analysis::regions;
use crate::analysis::resources::{Resource, Resources};
use crate::{Bodies, Changed, Context, Pass};

pub const PASS: Pass = Pass {
    name: "legalize-tflite-variables",
    tensorflow_name: Some("tfl-legalize-variables-tf"),
    summary: "Replace handles, reads and writes by TensorFlow Lite's own",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    if module.attrs.bool(VERDICT) == Some(false) {
        return Ok(Changed::No);
    }
    let origins = origins(module)?;
    let staying = staying(module, &origins, context);
    // TensorFlow has two spellings of its default container, which TensorFlow Lite would tell apart.
    let (mut changed, mut containers) = (Changed::No, HashMap::default());
    for id in module.function_ids() {
        for node in Vec::from_iter(module[id].nodes()) {
            let Some((op, handle)) = replacement(&module[id], node) else { continue };
            if !origins.get(&(id, handle)).into_iter().flatten().any(|it| staying.contains(it)) {
                replace(&mut module[id], node, op);
                if op == HANDLE
                    && let Some(origin) = origins.get(&(id, handle))
                {
                    let attrs = &mut module[id][node].attrs;
                    let first =
                        containers.entry(origin).or_insert_with(|| attrs.get("container").cloned());
                    attrs.set("container", first.clone().expect("a new handle has a container"));
                }
                changed = Changed::Yes;
            }
        }
    }
    Ok(changed)
}

/// What each handle may stand for, traced through the callers of its function.
type Origins = HashMap<(FuncId, ValueId), Vec<Resource>>;

fn origins(module: &Module) -> Result<Origins> {
    let resources = Resources::of(module)?;
    let (arguments, mut origins) = (resources.arguments(module), Origins::default());
    for id in module.function_ids() {
        for &value in &resources[id].values {
            let targets = resources[id].targets(value).iter();
            let resolved = targets.flat_map(|target| arguments.resolve(module, id, target));
            origins.insert((id, value), resolved.collect());
        }
        // Handles are not traced through a region of another dialect, so any that goes in may be any
        // within, and any that comes out.
        let func = &module[id];
        for node in func
            .nodes()
            .filter(|&node| !func.regions(node).is_empty() && regions::kind(func, node).is_none())
        {
            let given = func.operands(node).iter().filter_map(|&it| origins.get(&(id, it)));
            let given = Vec::from_iter(given.flatten().cloned());
            let params = func.regions(node).iter().flat_map(|&region| func.block_params(region));
            let values = params.chain([&node]).flat_map(|&maker| func.results(maker));
            for &value in values.filter(|&&value| func.ty(value).is_handle()) {
                origins.entry((id, value)).or_default().extend(given.iter().cloned());
            }
        }
    }
    Ok(origins)
}

/// The resources whose ops must all stay in the `tf` dialect.
fn staying(module: &Module, origins: &Origins, context: &mut Context) -> HashSet<Resource> {
    let converted: HashSet<_> = module
        .functions()
        .flat_map(|(id, func)| {
            func.nodes().filter_map(move |it| Some((id, replacement(func, it)?.1)))
        })
        .filter_map(|handle| origins.get(&handle))
        .flatten()
        .collect();
    let mut pending = VecDeque::new();
    for (id, func) in module.functions() {
        let of = |handle| origins.get(&(id, handle)).into_iter().flatten();
        for (user, handle) in unsupported_uses(func) {
            let reason = format!("{} cannot take TensorFlow Lite's handles", func.locate(user));
            pending.extend(of(handle).map(|origin| (origin, reason.clone())));
        }
        for node in func.nodes_where(|op| op == HANDLE_OP) {
            let anonymous = of(func.result(node, 0))
                .filter(|origin| matches!(origin, Resource::Variable(it) if it.is_anonymous()));
            let reason =
                || format!("TensorFlow Lite needs a name, and {} has none", func.locate(node));
            pending.extend(anonymous.map(|origin| (origin, reason())));
        }
    }
    // A read or write is of one dialect, whichever of several variables its handle stands for.
    let mut mixed = HashMap::<&Resource, Vec<&[Resource]>>::default();
    for group in origins.values().filter(|group| group.len() > 1) {
        for origin in group {
            mixed.entry(origin).or_default().push(group);
        }
    }
    let (mut staying, mut warnings) = (HashSet::default(), Vec::new());

    while let Some((origin, reason)) = pending.pop_front() {
        if !staying.insert(origin.clone()) {
            continue;
        }
        if converted.contains(origin) {
            let name = describe(module, origin);
            warnings.push(format!("{name} stays in the tf dialect: {reason}"));
        }
        for other in mixed.remove(origin).into_iter().flatten().flatten() {
            pending.push_back((other, "it shares a handle with a variable that does".into()));
        }
    }
    warnings.sort();
    context.warnings.extend(warnings);
    staying
}

fn describe(module: &Module, origin: &Resource) -> String {
    match origin {
        Resource::Variable(variable) => format!("variable {variable}"),
        Resource::Other(site) => format!("the variable of {}", module[site.func].locate(site.node)),
        Resource::Param(index) => format!("the variable of argument {index}"),
    }
}

/// The op that can take a node's place, and the handle that the node gives or takes.
fn replacement(func: &Function, node: NodeId) -> Option<(&'static str, ValueId)> {
    let (op, handle, stored) = match (func.op(node), func.operands(node), func.results(node)) {
        (HANDLE_OP, [], &[handle]) => (HANDLE, handle, func.ty(handle).subtype()?),
        ("ReadVariableOp", &[handle], &[value]) => (READ, handle, func.ty(value)),
        ("AssignVariableOp", &[handle, value], []) => (WRITE, handle, func.ty(value)),
        _ => return None,
    };
    if is_storable(stored) { Some((op, handle)) } else { None }
}

fn is_storable(ty: &Type) -> bool {
    const DTYPES: [DType; 10] = [
        DType::FLOAT,
        DType::DOUBLE,
        DType::BOOL,
        DType::INT8,
        DType::UINT8,
        DType::INT32,
        DType::UINT32,
        DType::INT64,
        DType::COMPLEX64,
        DType::COMPLEX128,
    ];
    match ty.quantized().map(|element| element.storage) {
        Some(storage) => storage.bits == 8 || storage.is_signed && matches!(storage.bits, 16 | 32),
        None => ty.dtype.is_some_and(|dtype| DTYPES.contains(&dtype)),
    }
}

fn replace(func: &mut Function, node: NodeId, op: &str) {
    let mut new = func[node].recast(op);
    new.device = Name::default();
    if op == HANDLE {
        for key in ["container", "shared_name"] {
            new.attrs.set(key, func[node].attrs.get(key).cloned().unwrap_or(Attr::string("")));
        }
    }
    func[node] = new;
}
