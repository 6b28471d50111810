//! Keeps or promotes the variables that could not be frozen.

use graphfrost_base::{Error, IndexMap, Result, err};
use graphfrost_ir::loaded::Signature;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{
    Attr, BodyKind, Builder, Function, Initial, Module, Name, Naming, Node, Type, key, saved_model,
};
use graphfrost_ops::{Trait, having};

use super::starts::Starts;
use super::{Input, State, init, settle};
use crate::Context;
use crate::analysis::effects::Effect;
use crate::analysis::resources::{FunctionResources, Resources, Site};
use crate::variables::freeze_globals::materialize;

pub struct WrittenVariables<'a> {
    pub signature: Option<&'a Signature>,
    pub inputs: &'a [Input],
    pub starts: &'a Starts<'a>,
}

impl WrittenVariables<'_> {
    /// Adds an initializer that gives each variable its saved value. Returns their names.
    pub fn keep(&self, module: &mut Module, context: &mut Context) -> Result<Vec<Name>> {
        let mut remaining = remaining(module);
        self.check_starts(module, &Resources::of(module)?[module.graph_id()], &remaining)?;
        remaining.retain(|variable, _| !variable.is_anonymous());
        // From here on nodes may be renamed, and a ref variable would go by its new name.
        for id in module.function_ids() {
            let func = &mut module[id];
            for node in func.nodes_where(variable::is_ref_op) {
                func[node] = VariableId::opened_by(func, node).opener(func[node].clone());
            }
        }
        let mut init = Function::new(saved_model::KEPT_VARIABLES_INIT_OP, BodyKind::Graph);
        for (variable, site) in &remaining {
            let Ok(start) = self.starts.get(variable) else { continue };
            let func = &module[site.func];
            let (opener, ty) =
                (func[site.node].clone(), func.ty(func.result(site.node, 0)).clone());
            add_assignment(&mut init, opener, ty, &start.initial(module)?);
        }
        if init.nodes().next().is_some() {
            let id = module.add_function(init);
            init::make_initializer(module, id);
            settle::simplify(module, context)?;
        }
        Ok(remaining.keys().map(|variable| self.starts.label(variable)).collect())
    }

    /// Makes each variable an input, an output with its next value, and an output with its first.
    pub fn promote(&self, module: &mut Module, context: &mut Context) -> Result<Vec<State>> {
        let (id, remaining) = (module.graph_id(), remaining(module));
        if remaining.is_empty() {
            return check_no_stray_access(module).map(|()| Vec::new());
        }
        self.check_starts(module, &Resources::of(module)?[id], &remaining)?;
        let mut state = Vec::new();
        // Another signature may read what this one only assigns.
        let is_shared = |it: &VariableId| self.starts.is_spared(it) && self.starts.get(it).is_ok();
        let shared = remaining.into_keys().filter(is_shared).collect();
        for promoted in init::promote(module, &shared, context)? {
            let start = self.starts.get(&promoted.variable)?;
            let (value, label) = (start.initial(module)?, start.label);
            let graph = &mut module[id];
            let (ty, initial) =
                (graph.ty(graph.result(promoted.param, 0)).clone(), format!("{label}/initial"));
            graph[promoted.param].name = label.clone();
            graph.outputs_mut()[promoted.output].name = format!("{label}/next").into();
            let value = materialize(
                graph,
                graph.end(),
                &Node::new("Const").named(initial.as_str(), Naming::Suggested),
                &value,
                &ty,
            );
            graph.push_output(initial, value).attrs.set(key::STANDS_ALONE, Attr::bool(true));
            state.push(State {
                variable: label,
                param: promoted.param,
                next: promoted.output,
                initial: graph.outputs().len() - 1,
            });
        }
        for output in module[id]
            .outputs_mut()
            .iter_mut()
            .filter(|output| !output.attrs.contains(key::INDEX_PATH))
        {
            output.attrs.set(key::INDEX_PATH, Attr::strings([&output.name]));
        }
        settle::simplify(module, context)?;
        check_no_stray_access(module)?;
        Ok(state)
    }

    /// Fails for a variable that needs a value and has none. One that the model never initialises
    /// and that the graph assigns is scratch space, and needs none.
    pub(super) fn check_starts(
        &self,
        module: &Module,
        facts: &FunctionResources,
        remaining: &IndexMap<VariableId, Site>,
    ) -> Result<()> {
        for (variable, site) in remaining {
            let is_assigned = facts
                .effects_on(&variable.into())
                .iter()
                .any(|&(effect, _)| effect == Effect::Write);
            if !is_assigned || self.starts.is_initialized(variable) {
                self.starts
                    .get(variable)
                    .map_err(|error| module[site.func].blame(site.node, error))?;
            }
        }
        Ok(())
    }
}

/// Makes `init` open a variable, whose handle or ref has the type `ty`, and give it a value.
fn add_assignment(init: &mut Function, opener: Node, ty: Type, value: &Initial) {
    let (end, stored) = (init.end(), ty.stored().unwrap_or_default());
    let value = materialize(init, end, &opener.part("initial"), value, &stored);
    let (op, attrs) = if ty.is_ref {
        ("Assign", vec![("validate_shape", Attr::bool(false))])
    } else {
        ("AssignVariableOp", Vec::new())
    };
    let handle = init.add_node(end, opener.clone(), &[], [ty]);
    let handle = init.result(handle, 0);
    let assign = Builder::new(init, end, opener).node(op, &[handle, value], &attrs);
    init.add_control(init.ret(), assign);
}

/// Each variable, with the first node that opens it.
pub(super) fn remaining(module: &Module) -> IndexMap<VariableId, Site> {
    let mut remaining = IndexMap::default();
    for (id, func) in module.functions() {
        for (node, variable) in variable::opened_in(func) {
            remaining.entry(variable).or_insert(Site { func: id, node });
        }
    }
    remaining
}

/// With every variable gone, what still works on one has a handle that was fed or unpacked from a tensor.
pub(super) fn check_no_stray_access(module: &Module) -> Result<()> {
    let needs_variable = having(Trait::TakesVariable);
    let stray = module.functions().find_map(|(id, func)| {
        Some(Site { func: id, node: func.nodes().find(|&node| needs_variable(func.op(node)))? })
    });
    stray.map_or(Ok(()), |site| {
        Err(untraceable(
            module,
            site,
            "works on a variable that cannot be traced to one of the model's",
        ))
    })
}

pub(super) fn untraceable(module: &Module, Site { func, node }: Site, fault: &str) -> Error {
    let error = err!(Refused, "{} {fault}", module[func].describe(node));
    module[func]
        .blame(node, error)
        .help("choose inputs and outputs that are plain tensors, or freeze with --mutable keep")
}
