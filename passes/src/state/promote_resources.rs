//! Turns a function's variables into tensors that go in as arguments and come out as results.
//!
//! Takes sequences, with compound updates decomposed. Accesses are lifted out of calls and regions,
//! and then each read gets the value last written. Separate handle arguments are assumed never to
//! lead to one variable, unless their `resource_name`s say so.

use graphfrost_base::{Error, IndexMap, Result, did_you_mean, err, quoted};
use graphfrost_ir::order::NodeSet;
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{Attr, FuncId, Function, Module, NodeId, ValueId, key};

use super::lifting::{self, Atlas, Lifter, Usage, Variable};
use crate::analysis::callers::callers;
use crate::analysis::resources::{Resource, Site};
use crate::findings::Promotion;
use crate::graph::separate_draws;
use crate::variables::promote_var_handles::push_argument;
use crate::{Bodies, Changed, Context, Options, Pass, edit};

pub const PASS: Pass = Pass {
    name: "promote-resources-to-args",
    tensorflow_name: Some("tf-promote-resources-to-args"),
    summary: "Turn a function's variables into tensor arguments and results",
    takes: Bodies::Sequences,
    options: &[(
        "functions",
        "the functions to rewrite, with commas between them; by default, main",
    )],
    apply: |module, options, context| {
        super::atomically(module, |module| run(module, &options, context))
    },
};

const PREPARATION: &str = "decompose-resource-ops removes compound updates, and \
    promote-var-handles-to-args the handles of callees; no other user can be promoted";

fn run(module: &mut Module, options: &Options, context: &mut Context) -> Result<Changed> {
    let find = |name: &str| {
        module.find(name).ok_or_else(|| {
            let error = err!(Usage, "the module has no function {}", quoted(name));
            let names = module.functions().map(|(_, func)| func.name().as_str());
            match did_you_mean(name, names) {
                Some(advice) => error.help(advice),
                None => error,
            }
        })
    };
    let named = options.get("functions").filter(|names| !names.is_empty());
    let ids: Vec<_> = match (options.functions, named) {
        (Some(ids), _) => ids.to_vec(),
        (_, Some(names)) => {
            names.split(',').map(|name| find(name.trim())).collect::<Result<_>>()?
        }
        _ => super::main_function(module).into_iter().collect(),
    };
    separate_draws::PASS.run(module, context)?;
    // A pipeline that picks the functions itself has prepared them, and has its own advice.
    let advise =
        |error: Error| if options.functions.is_some() { error } else { error.help(PREPARATION) };
    for &id in &ids {
        context.findings.promotions = promote(module, id, options).map_err(advise)?;
    }
    Ok((!ids.is_empty()).into())
}

/// A variable of the function, by all the handles that are known to lead to it.
struct Candidate {
    resources: Vec<Resource>,
    handle: ValueId,
    usage: Usage,
    is_temporary: bool,
}

/// A refusal may leave the module half edited.
fn promote(module: &mut Module, id: FuncId, options: &Options) -> Result<Vec<Promotion>> {
    super::require_sequence(&module[id])?;
    let atlas = Atlas::of(module)?;
    let candidates = candidates(&module[id], id, &atlas);
    if let Some(caller) = callers(module)[id].first()
        && !candidates.is_empty()
    {
        let (Site { func, node }, name) = (caller.site, quoted(module[id].name()));
        let error = err!(Refused, "cannot change the signature of {name}, which is called");
        return Err(module[func].blame(node, error).help("promote its outermost caller instead"));
    }
    let assigned = atlas.assigned_first(&module[id], id);
    let mut asks_early = Vec::new();
    for candidate in &candidates {
        let is_known = candidate.is_temporary
            || lifting::is_initialized(
                &module[id],
                candidate.handle,
                &candidate.resources,
                &assigned,
            );
        let asked = if is_known { None } else { candidate.usage.asked };
        // Only lifting answers the question, and it leaves the function's own body alone.
        let func = &module[id];
        let is_own = |site: &Site| site.func == id && func.block_of(site.node) == func.body();
        let unanswered = if options.are_initialized {
            None
        } else {
            asked.or(candidate.usage.asked.filter(is_own))
        };
        check(module, id, &atlas, candidate, unanswered)?;
        asks_early.push(asked.is_some());
    }

    let func = &mut module[id];
    let mut variables: Vec<_> = candidates.iter().map(|it| take_value(func, it)).collect();
    let params: Vec<_> = variables.iter().map(|it| Some(func.producer(it.value?))).collect();
    let scope: Vec<_> = func.block_nodes(func.body()).collect();
    Lifter::new(module, &atlas).lift(module, id, &scope, &mut variables)?;

    let (func, mut promotions) = (&mut module[id], Vec::new());
    // One variable's last value may be another's first, so all are returned before any use counts.
    let mut outputs = Vec::new();
    for ((candidate, variable), &param) in candidates.iter().zip(&variables).zip(&params) {
        let last = if candidate.usage.written { variable.value } else { None };
        outputs.push(param.zip(last).map(|(param, value)| give_value(func, param, value)));
    }
    let mut spare = NodeSet::default();
    for (index, candidate) in candidates.iter().enumerate() {
        let (Some(param), output) = (params[index], outputs[index]) else { continue };
        let variable = match &candidate.resources[0] {
            Resource::Variable(variable) => Some(VariableId::clone(variable)),
            _ => VariableId::recorded_in(&func[param].attrs),
        };
        let is_carried =
            options.carried.zip(variable.as_ref()).is_some_and(|(all, it)| all.contains(it));
        let is_needed = !func.is_unused(param) || asks_early[index] || is_carried;
        spare[param] = !is_needed && !matches!(candidate.resources[0], Resource::Param(_));
        if spare[param]
            && let (Some(output), Some(variable)) = (output, &variable)
        {
            variable.record_in(&mut func.outputs_mut()[output].attrs);
        }
        let param = if spare[param] { None } else { Some(param) };
        promotions.push(Promotion { variable, param, output, is_needed });
    }
    let params = func.params().to_vec();
    func.retain_params(|index| !spare[params[index]]);
    edit::forget_input_shapes(func);
    Ok(promotions)
}

/// The handle arguments, and then the variables that the function opens.
fn candidates(func: &Function, id: FuncId, atlas: &Atlas) -> Vec<Candidate> {
    let params = (0..func.params().len()).map(|index| (Resource::Param(index), func.param(index)));
    let openers = atlas.openers(func, id);
    let opened = openers.iter().map(|(&it, &node)| (it.clone(), func.result(node, 0)));
    let temporaries = atlas.temporaries(func, id);
    let mut found = IndexMap::<Resource, Candidate>::default();
    for (resource, handle) in params.filter(|&(_, it)| func.ty(it).is_handle()).chain(opened) {
        if lifting::is_marked_initialized(func, handle) == Some(false) {
            continue;
        }
        let class = atlas.aliases.class(id, &resource).clone();
        let candidate = found.entry(class).or_insert_with(|| Candidate {
            resources: Vec::new(),
            handle,
            usage: Usage::default(),
            is_temporary: temporaries.contains_key(&resource),
        });
        if let Some(usage) = atlas.whole(id).get(&resource) {
            candidate.usage.include(usage);
        }
        candidate.resources.push(resource);
    }
    found.into_values().collect()
}

fn check(
    module: &Module,
    id: FuncId,
    atlas: &Atlas,
    candidate: &Candidate,
    unanswered: Option<Site>,
) -> Result<()> {
    let (func, resources) = (&module[id], &candidate.resources);
    let (source, name) = (func.producer(candidate.handle), super::describe(func, &resources[0]));
    let refuse = |why: &str| err!(Refused, "cannot promote {name}: {why}");
    if func.ty(candidate.handle).stored().is_none() {
        let error = refuse("its type needs to have one subtype, which its value will have");
        Err(func.blame(source, error).help("write it as tensor<!tf_type.resource<tensor<...>>>"))
    } else if let Some(user) = candidate.usage.other_user.or(unanswered) {
        Err(lifting::refuse_user(module, &name, user))
    } else if let Some(fault) = &candidate.usage.fault {
        Err(fault.clone())
    } else if resources.iter().any(|it| !atlas.resources[id].returned_at(it).is_empty()) {
        let error = refuse("the function returns its handle").help("return its value instead");
        Err(func.blame(func.ret(), error))
    } else if resources.iter().filter(|it| matches!(it, Resource::Param(_))).count() > 1 {
        Err(func.blame(source, refuse("several arguments have its resource_name").help("keep one")))
    } else {
        Ok(())
    }
}

/// Gives the function a parameter for the variable's incoming value.
fn take_value(func: &mut Function, candidate: &Candidate) -> Variable {
    let ty = func.ty(candidate.handle).stored().unwrap_or_default();
    let value = match &candidate.resources[0] {
        &Resource::Param(index) => Some(lifting::receive_value(func, index, &ty)),
        Resource::Variable(variable) if !candidate.is_temporary => {
            let handle = (func[func.producer(candidate.handle)].clone(), ty.clone());
            Some(push_argument(func, variable, &handle))
        }
        _ => None,
    };
    Variable { resources: candidate.resources.clone(), ty, value }
}

/// Returns `value` as the new value of `param`.
pub(super) fn give_value(func: &mut Function, param: NodeId, value: ValueId) -> usize {
    let (index, name) = (func.outputs().len(), &func[param].name);
    let name = if name.is_empty() { String::new() } else { format!("{name}/next") };
    func.push_output(name, value);
    func[param].attrs.set(key::ALIASING_OUTPUT, Attr::int(index as i64));
    index
}
