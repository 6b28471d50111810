//! What becomes of the variables that could not be frozen: an error, or state kept or promoted.

use graphfrost_base::{Error, IndexMap, Result, count, err, escaped, listing, quoted};
use graphfrost_ir::loaded::Signature;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{
    Attr, BodyKind, Builder, DType, Function, Initial, Module, Name, Naming, Node, Tensor, Type,
    key,
};

use super::settle::{self, Settler};
use super::starts::Starts;
use super::{Input, State, graph_of, init};
use crate::Context;
use crate::analysis::effects::Effect;
use crate::analysis::resources::{Access, Facts, Resource, Resources, Site};
use crate::variables::freeze_globals::materialize;

pub struct Subject<'a> {
    pub signature: Option<&'a Signature>,
    pub inputs: &'a [Input],
    pub starts: &'a Starts<'a>,
}

impl Subject<'_> {
    /// Fails if any variable is left.
    pub fn refuse(&self, module: &Module) -> Result<()> {
        let mut remaining = remaining(module);
        if remaining.is_empty() {
            return check_no_stray_access(module);
        }
        remaining.retain(|variable, _| !self.starts.is_spared(variable));
        if remaining.is_empty() {
            return Ok(());
        }
        let resources = Resources::of(module)?;
        let facts = &resources[graph_of(module)];
        self.check_starts(module, facts, &remaining)?;
        let written: Vec<_> = remaining
            .keys()
            .filter(|variable| facts.writer(&resource(variable)).is_some())
            .collect();
        match written.split_first() {
            Some((first, others)) => Err(self.written(module, facts, first, others)),
            None => Err(untraceable(
                module,
                remaining[0],
                "hands out a variable's handle, so that it cannot be frozen",
            )),
        }
    }

    /// Adds an initializer that gives each variable its saved value. Returns their names.
    pub fn keep(&self, module: &mut Module, context: &mut Context) -> Result<Vec<Name>> {
        let mut remaining = remaining(module);
        self.check_starts(module, &Resources::of(module)?[graph_of(module)], &remaining)?;
        remaining.retain(|variable, _| !variable.is_anonymous());
        // From here on nodes may be renamed, and a ref variable would go by its new name.
        for id in module.function_ids() {
            let func = &mut module[id];
            for node in func.nodes_where(variable::is_ref_op) {
                func[node] = VariableId::opened_by(func, node).opener(func[node].clone());
            }
        }
        let mut init = Function::new("init_variables", BodyKind::Graph);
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
        let (id, remaining) = (graph_of(module), remaining(module));
        if remaining.is_empty() {
            return check_no_stray_access(module).map(|()| Vec::new());
        }
        self.check_starts(module, &Resources::of(module)?[id], &remaining)?;
        let mut state = Vec::new();
        for promoted in init::promote(module, context)? {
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
    fn check_starts(
        &self,
        module: &Module,
        facts: &Facts,
        remaining: &IndexMap<VariableId, Site>,
    ) -> Result<()> {
        for (variable, site) in remaining {
            let is_assigned = facts
                .effects_on(&resource(variable))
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

    fn written(
        &self,
        module: &Module,
        facts: &Facts,
        variable: &VariableId,
        others: &[&VariableId],
    ) -> Error {
        let is_write =
            |access: &&Access| access.effect.may_write() && access.resource == resource(variable);
        let access = facts.accesses.iter().find(is_write).expect("the variable has a writer");
        let name = if variable.is_anonymous() {
            "an anonymous variable".into()
        } else {
            format!("variable {}", quoted(&self.starts.label(variable)))
        };
        let subject = self.signature.map_or("the graph".into(), |signature| {
            format!("signature {}", quoted(&signature.key))
        });
        let (verb, noun) = if access.effect == Effect::Unknown {
            ("may write", "its handle is taken")
        } else {
            ("writes", "written")
        };
        let (graph, writer) = (&module[graph_of(module)], &module[access.origin.func]);

        let mut error = err!(WrittenVariable, "cannot freeze {name}: {subject} {verb} to it")
            .note(format!("{noun} by {}", writer.describe(access.origin.node)));
        error = writer.blame(access.origin.node, error);
        if access.origin.func != graph_of(module) {
            error = error.note(format!("reached through {}", graph.describe(access.node)));
        }
        if !others.is_empty() {
            let names = listing(others.iter().map(|variable| self.starts.label(variable)));
            error = error.note(format!(
                "the same goes for {}: {names}",
                count(others.len(), "more variable")
            ));
        }
        error.help(match self.flags_that_stop_writes(module) {
            Some(flags) => format!("pass {flags}, which leaves nothing written; or, to keep the writes, --mutable keep or --mutable promote"),
            None => "export the model with training=False, or pass --mutable keep or --mutable promote".into(),
        })
    }

    /// Finds a `--set` that would do by trying it: each flag among the inputs alone, then all at once.
    fn flags_that_stop_writes(&self, module: &Module) -> Option<String> {
        const MOST_FLAGS: usize = 8;
        let graph = &module[graph_of(module)];
        let choices = |input: &Input| flag_values(graph.ty(graph.result(input.param, 0)));
        let flags = self.inputs.iter().filter_map(|input| Some((input, choices(input)?)));
        let flags: Vec<_> = flags.take(MOST_FLAGS).collect();
        let alone = (0..2).flat_map(|choice| {
            flags.iter().map(move |(input, values)| vec![(*input, &values[choice])])
        });
        let together = (flags.len() > 1)
            .then(|| flags.iter().map(|(input, values)| (*input, &values[0])).collect());
        let trial = alone.chain(together).find(|trial| {
            self.freezes_with(
                module.clone(),
                trial.iter().map(|&(input, (_, value))| (input, value)),
            )
        })?;
        let spelled =
            trial.iter().map(|(input, (text, _))| format!("--set {}={text}", escaped(&input.key)));
        Some(spelled.collect::<Vec<_>>().join(" "))
    }

    fn freezes_with<'t>(
        &self,
        mut module: Module,
        trial: impl Iterator<Item = (&'t Input, &'t Tensor)>,
    ) -> bool {
        let id = graph_of(&module);
        let graph = &mut module[id];
        for (input, value) in trial {
            let constant =
                Builder::new(graph, graph.start(), Node::default()).constant(value.clone());
            graph.replace_all_uses(graph.result(input.param, 0), constant);
        }
        Settler::new(self.starts, true).settle(&mut module, &mut Context::default()).is_ok()
            && remaining(&module).is_empty()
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

/// Off and then on, as text and as a tensor, if an input of this type could be a flag.
fn flag_values(ty: &Type) -> Option<[(&'static str, Tensor); 2]> {
    let is_single = ty.shape.rank().is_none() || ty.shape.element_count() == Some(1);
    let dtype = ty.dtype.filter(|_| is_single)?;
    let value = |text| Some((text, Tensor::parse(text, dtype, &ty.shape).ok()?));
    match dtype {
        DType::BOOL => Some([value("false")?, value("true")?]),
        DType::INT32 | DType::INT64 => Some([value("0")?, value("1")?]),
        _ => None,
    }
}

fn resource(variable: &VariableId) -> Resource {
    Resource::Variable(variable.clone().into())
}

/// Each variable, with the first node that opens it.
fn remaining(module: &Module) -> IndexMap<VariableId, Site> {
    let mut remaining = IndexMap::default();
    for (id, func) in module.functions() {
        for node in func.nodes_where(variable::is_variable_op) {
            remaining.entry(VariableId::opened_by(func, node)).or_insert(Site { func: id, node });
        }
    }
    remaining
}

/// With every variable gone, what still works on one has a handle that was fed or unpacked from a tensor.
fn check_no_stray_access(module: &Module) -> Result<()> {
    let needs_variable = |op: &str| {
        op.ends_with("VariableOp")
            || op.starts_with("ResourceGather")
            || op.starts_with("ResourceScatter")
            || op == "_VarHandlesOp"
    };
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

fn untraceable(module: &Module, Site { func, node }: Site, fault: &str) -> Error {
    let error = err!(Refused, "{} {fault}", module[func].describe(node));
    module[func]
        .blame(node, error)
        .help("choose inputs and outputs that are plain tensors, or pass --mutable keep")
}
