//! Turns ref variables that nothing writes into resource variables.
//!
//! The handle goes wherever the ref went, through `RefSwitch` and its kin. An `Identity` becomes
//! the read, and any other consumer gets a scaffold read. A variable is named by its `shared_name`,
//! else by its node, and only else by `_class`, which merely tells of colocation.

use std::cell::LazyCell;

use graphfrost_base::{Error, HashSet, IndexSet, Result, err, quoted};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{
    Attr, Builder, FuncId, Function, Module, NodeId, Type, ValueId, op, signature,
};

use crate::analysis::effects;
use crate::analysis::resources::{FunctionResources, Resource, Resources, Site};
use crate::{Bodies, Changed, Options, Pass};

pub const PASS: Pass = Pass {
    name: "readonly-references-to-resources",
    tensorflow_name: Some("tf-readonly-references-to-resources"),
    summary: "Turn ref variables that nothing writes into resource variables",
    takes: Bodies::Either,
    options: &[],
    apply: |module, options, _| run(module, options),
};

/// Refuses if a wanted ref variable is written.
fn run(module: &mut Module, mut options: Options) -> Result<Changed> {
    let has_refs = |func: &Function| func.nodes().any(|node| variable::is_ref_op(func.op(node)));
    if !module.functions().any(|(_, func)| has_refs(func)) {
        return Ok(Changed::No);
    }
    let resources = options.resources.take().map_or_else(|| Resources::of(module), Ok)?;
    let mut plans = Vec::new();
    for id in module.function_ids() {
        plans.push((id, plan(module, &resources[id], id, &options)?));
    }
    check_unwritten(module, &resources, &plans)?;
    drop(resources);

    let changed = plans.iter().any(|(_, plan)| !plan.variables.is_empty());
    for (id, plan) in plans {
        convert(&mut module[id], plan);
    }
    Ok(changed.into())
}

#[derive(Default)]
struct ReadOnlyPlan {
    /// Each variable node, with the variable that its handle is to open.
    variables: Vec<(NodeId, VariableId)>,
    /// The refs that become handles.
    refs: Vec<ValueId>,
    converted: IndexSet<Resource>,
}

fn plan(
    module: &Module,
    facts: &FunctionResources,
    id: FuncId,
    options: &Options,
) -> Result<ReadOnlyPlan> {
    let func = &module[id];
    let (mut plan, mut guessed) = (ReadOnlyPlan::default(), HashSet::default());
    for node in func.nodes().filter(|&node| variable::is_ref_op(func.op(node))) {
        let mut variable = VariableId::opened_by(func, node);
        if !options.wants(&variable) {
            continue;
        }
        if variable.name.is_empty() && !func.is_unused(node) {
            variable = VariableId::new(
                &variable.container,
                name_from_class(func, node).map_err(|error| func.blame(node, error))?,
            );
            if !guessed.insert(variable.clone()) {
                let error = err!(
                    Refused,
                    "_class gives two variables the name {variable}, which would make them one"
                );
                return Err(func.blame(node, error).help("give each a shared_name"));
            }
        }
        plan.converted.extend(facts.targets(func.result(node, 0)).iter().cloned());
        plan.variables.push((node, variable));
    }
    for &value in &facts.values {
        let targets = facts.targets(value);
        let converted = targets.iter().filter(|&target| plan.converted.contains(target)).count();
        if converted == 0 {
            continue;
        }
        if converted < targets.len() {
            let node = func.producer(value);
            let error = err!(
                Refused,
                "{} chooses between a read-only ref variable and another ref",
                func.describe(node)
            );
            return Err(func
                .blame(node, error)
                .help("read each of them first, and choose between the values"));
        }
        plan.refs.push(value);
    }
    Ok(plan)
}

fn name_from_class(func: &Function, node: NodeId) -> Result<String> {
    let refuse = |fault: &str| {
        err!(Refused, "{} {fault}", func.describe(node)).help("give the variable a shared_name")
    };
    let readers = func.uses(func.result(node, 0)).iter().map(|site| site.node);
    let class = [node]
        .into_iter()
        .chain(readers)
        .find_map(|node| func[node].attrs.get("_class").and_then(Attr::as_strings));
    let class = class.ok_or_else(|| {
        refuse("has no '_class' and 'shared_name' attributes, and no name of its own")
    })?;
    match class.iter().filter_map(|entry| entry.strip_prefix("loc:@")).collect::<Vec<_>>()[..] {
        [name] => Ok(name.to_owned()),
        [] => Err(refuse("expects variable name in '_class' attribute, as \"loc:@name\"")),
        _ => Err(refuse("expects only one named location in '_class' attribute")),
    }
}

/// A variable is converted everywhere or nowhere, so no function may write it.
fn check_unwritten(
    module: &Module,
    resources: &Resources,
    plans: &[(FuncId, ReadOnlyPlan)],
) -> Result<()> {
    let converted = LazyCell::new(|| {
        plans.iter().flat_map(|(_, plan)| &plan.converted).collect::<HashSet<_>>()
    });
    for (id, func) in module.functions() {
        let facts = &resources[id];
        if let Some(access) = facts
            .accesses
            .iter()
            .find(|access| access.effect.may_write() && converted.contains(&access.resource))
        {
            return Err(written(module, &access.resource, access.origin));
        }
        if let Some(resource) =
            func.returned().iter().flat_map(|&value| facts.targets(value)).find(|&resource| {
                converted.contains(resource) && !facts.returned_at(resource).is_empty()
            })
        {
            return Err(written(module, resource, Site { func: id, node: func.ret() }));
        }
    }
    Ok(())
}

fn written(module: &Module, resource: &Resource, Site { func, node }: Site) -> Error {
    let name =
        if let Resource::Variable(variable) = resource { variable.name.as_str() } else { "" };
    let error = err!(
        Refused,
        "ref variable {} is not read-only: {} may write to it",
        quoted(name),
        module[func].describe(node)
    );
    module[func]
        .blame(node, error.note("TensorFlow's pass expects all users to be 'tf.Identity'"))
        .help("use convert-ref-variables, which takes writes too")
}

fn convert(func: &mut Function, plan: ReadOnlyPlan) {
    // Which uses read can only be told while the refs still have their types.
    let reads = |&value: &ValueId| {
        func.uses(value)
            .iter()
            .copied()
            .filter(|&site| effects::passes_on(func, site).is_none())
            .collect::<Vec<_>>()
    };
    let reads: Vec<_> = plan.refs.iter().map(reads).collect();
    for &value in &plan.refs {
        func.set_type(value, Type::handle_to(func.ty(value).clone().with_ref(false)));
    }
    for (node, variable) in &plan.variables {
        func[*node] = variable.opener(func[*node].recast(variable::HANDLE_OP));
    }
    for (&handle, reads) in plan.refs.iter().zip(reads) {
        let producer = func.producer(handle);
        if func.op(producer) != op::without_ref(func.op(producer)) {
            func[producer].op = op::without_ref(func.op(producer)).into();
        }
        signature::derive_attrs(func, producer);
        let mut scaffold = None;
        for site in reads {
            match func.op(site.node) {
                "Identity" => func.make_op(site.node, "ReadVariableOp", &[handle]),
                "IsVariableInitialized" => func.make_op(site.node, "VarIsInitializedOp", &[handle]),
                _ => {
                    let value = *scaffold.get_or_insert_with(|| {
                        let mut builder = Builder::after(func, producer);
                        let value = builder.read(handle, None);
                        builder.scaffold(value)
                    });
                    func.set_operand(site.node, site.index(), value);
                }
            }
        }
    }
    let unused: Vec<_> =
        plan.variables.iter().map(|&(node, _)| node).filter(|&node| func.is_unused(node)).collect();
    func.remove_nodes(&unused);
}
