//! Turns ref variables into resource variables, written ones included.
//!
//! Takes either kind of body, and converts a variable everywhere or refuses. The handle goes
//! wherever the ref went. Each write becomes its resource twin, and each other consumer gets a read
//! of its own, at the moment it runs. In a graph, that goes for consumers behind an `Identity` too:
//! see [`sharing`].

mod sharing;
mod views;

use graphfrost_base::{Error, HashSet, IndexMap, IndexSet, Result, err};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{
    Attr, BodyKind, Builder, FuncId, Function, Module, NodeId, Place, Shape, Table, Type, Use,
    ValueId, op, signature,
};
use graphfrost_ops::{Trait, row};
use graphfrost_proto::ops;
use views::Views;

use super::gate;
use crate::analysis::effects::{self, Effect};
use crate::analysis::resources::{FunctionResources, Resource, Resources};
use crate::variables::readonly_references;
use crate::{Bodies, Changed, Context, Pass, edit, shapes};

pub const PASS: Pass = Pass {
    name: "convert-ref-variables",
    tensorflow_name: Some("tfrt-convert-ref-variables"),
    summary: "Turn ref variables into resource variables, with their writes",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| super::atomically(module, |module| run(module, context)),
};

/// A refusal may leave some variables converted.
fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let resources = Resources::of(module)?;
    // A read-only variable that shares a ref with another may be written through it.
    let written: HashSet<_> = (module.functions().map(|(id, _)| &resources[id]))
        .flat_map(|facts| {
            let writes = facts.accesses.iter().filter(|access| access.effect.may_write());
            writes.map(|access| &access.resource).chain(&facts.mixed)
        })
        .collect();
    let has_refs = module.has_op(variable::is_ref_op);
    let shapes = if has_refs { shapes::infer(module)? } else { Table::default() };
    let mut changed = Changed::No;
    for id in module.function_ids() {
        let plan = ConversionPlan::of(module, id, (&resources[id], &shapes[id]), &written)?;
        changed |= (!plan.variables.is_empty()).into();
        plan.apply(&mut module[id]);
    }
    changed |= readonly_references::PASS.run(module, context)?;
    Ok(changed)
}

#[derive(Default)]
struct ConversionPlan {
    variables: Vec<(NodeId, VariableId)>,
    /// The values that become handles, each with the type that its variable holds.
    handles: IndexMap<ValueId, Type>,
    /// The refs that become plain tensors.
    values: IndexSet<ValueId>,
    /// The ops that take a ref as such, each with its twin that takes a handle.
    twins: IndexMap<NodeId, String>,
    /// The operands of each consumer that are to be read.
    readers: IndexMap<NodeId, Vec<usize>>,
}

impl ConversionPlan {
    fn of(
        module: &Module,
        id: FuncId,
        (facts, shapes): (&FunctionResources, &shapes::Facts),
        written: &HashSet<&Resource>,
    ) -> Result<Self> {
        let (func, mut plan) = (&module[id], Self::default());
        let mut stored = IndexMap::<&Resource, Type>::default();
        for node in func.nodes_where(variable::is_ref_op) {
            let (variable, value) = (VariableId::opened_by(func, node), func.result(node, 0));
            if variable.name.is_empty() && !func.is_unused(node) {
                let error = err!(Refused, "{} has no name", func.describe(node))
                    .note("TensorFlow's pass refuses variables with empty shared_names too");
                return Err(func.blame(node, error).help("give the variable a shared_name"));
            }
            if let Some(resource) = facts.targets(value).first().filter(|it| written.contains(it)) {
                stored.entry(resource).or_insert(func.ty(value).clone().with_ref(false));
                plan.variables.push((node, variable));
            }
        }
        let reshaped = sharing::reshaped(func, facts);
        plan.values = choices_only_read(module, func, facts);
        for &value in facts.values.iter().filter(|&value| !plan.values.contains(value)) {
            let targets = facts.targets(value);
            let Some(ty) = targets.iter().find_map(|it| stored.get(it)) else { continue };
            if !targets.iter().all(|target| stored.contains_key(target)) {
                return Err(unexpected(func, func.producer(value), "it takes another kind of ref"));
            }
            let is_fixed = targets.len() == 1 && !reshaped.contains(&targets[0]);
            let shape = if is_fixed { ty.shape.clone() } else { Shape::UNKNOWN };
            plan.handles.insert(value, ty.clone().with_shape(shape));
        }
        let shared = sharing::find(func, facts, &plan.handles, &reshaped);
        let variable_of = |value| shared.get(&value).copied().unwrap_or(value);
        for (&value, source) in &shared {
            plan.handles.insert(value, plan.handles[source].clone());
        }
        for value in plan.handles.keys().copied().collect::<Vec<_>>() {
            for &site in func.uses(value) {
                plan.classify(module, func, site)?;
            }
        }
        let readers = plan.readers.iter().flat_map(|(&node, operands)| {
            operands
                .iter()
                .map(move |&index| (Use::new(node, index), variable_of(func.operand(node, index))))
        });
        Views { func, stored: &plan.handles, shapes }.check(facts, readers)?;
        Ok(plan)
    }

    fn classify(&mut self, module: &Module, func: &Function, site: Use) -> Result<()> {
        let (node, op) = (site.node, func.op(site.node));
        let copy = effects::forwarded(func, site).map(|results| func.result(node, results.start));
        let is_fetch = node == func.ret() && func.public;
        let is_value = !func.ty(func.operand(node, site.index())).is_ref
            || copy.is_some_and(|copy| self.values.contains(&copy));
        if copy.is_some_and(|copy| self.handles.contains_key(&copy)) {
            return Ok(());
        } else if !row(op).is(Trait::AsksIfInitialized)
            && (is_fetch || is_value || effects::effect(module, func, site) == Effect::Read)
        {
            self.readers.entry(node).or_default().push(site.index());
            return Ok(());
        }
        let Some(twin) = twin(op) else {
            return Err(unexpected(func, node, "no op does the same through a handle"));
        };
        let is_left = |value: &ValueId| func.ty(*value).is_ref && !self.handles.contains_key(value);
        let mut slots = func.operands(node).iter().zip(&twin.input_arg);
        if slots.any(|(value, arg)| Type::from_proto(arg.r#type).is_handle() && is_left(value)) {
            return Err(unexpected(func, node, "it takes another kind of ref"));
        }
        self.twins.insert(node, twin.name.clone());
        Ok(())
    }

    fn apply(self, func: &mut Function) {
        let mut forwarders = IndexSet::default();
        for (&value, stored) in &self.handles {
            func.set_type(value, Type::handle_to(stored.clone()));
            forwarders.insert(func.producer(value));
        }
        for &value in &self.values {
            func.set_type(value, func.ty(value).clone().with_ref(false));
            let node = func.producer(value);
            func[node].op = op::without_ref(func.op(node)).into();
        }
        for (node, variable) in &self.variables {
            func[*node] = variable.opener(func[*node].recast(variable::HANDLE_OP));
        }
        for node in forwarders.into_iter().filter(|node| !self.twins.contains_key(node)) {
            func[node].op = op::without_ref(func.op(node)).into();
            edit::refresh_attrs(func, node);
        }
        for (&node, operands) in &self.readers {
            add_reads(func, node, operands);
        }
        for (&node, twin) in &self.twins {
            make_twin(func, node, twin);
        }
    }
}

/// The refs that a cond chooses among several variables, if nothing writes through any of them.
/// Choosing between the values instead lets the variables be promoted.
fn choices_only_read(
    module: &Module,
    func: &Function,
    facts: &FunctionResources,
) -> IndexSet<ValueId> {
    let is_variable = |target: &Resource| matches!(target, Resource::Variable(_));
    let is_choice = |value: &ValueId| {
        let targets = facts.targets(*value);
        func.ty(*value).is_ref && targets.len() > 1 && targets.iter().all(is_variable)
    };
    let choices: IndexSet<_> = facts.values.iter().copied().filter(is_choice).collect();
    let only_reads = |&site: &Use| match effects::passes_on(func, site) {
        Some(results) => {
            matches!(op::without_ref(func.op(site.node)), "Merge" | "Switch" | "Identity")
                && choices.contains(&func.result(site.node, results.start))
        }
        None => {
            !row(func.op(site.node)).is(Trait::AsksIfInitialized)
                && effects::effect(module, func, site) == Effect::Read
        }
    };
    let is_from_cond = |&value: &ValueId| func.regions(func.producer(value)).is_empty();
    let mut uses = choices.iter().flat_map(|&value| func.uses(value));
    if choices.iter().all(is_from_cond) && uses.all(only_reads) {
        choices
    } else {
        IndexSet::default()
    }
}

fn twin(op: &str) -> Option<&'static graphfrost_proto::tf::OpDef> {
    ops::builtin(&match op {
        "Assign" | "AssignAdd" | "AssignSub" => format!("{op}VariableOp"),
        "IsVariableInitialized" => "VarIsInitializedOp".to_owned(),
        _ => format!("Resource{op}"),
    })
}

fn unexpected(func: &Function, node: NodeId, why: &str) -> Error {
    let error = err!(Refused, "cannot convert the ref variable that {} uses", func.describe(node));
    func.blame(node, error.note(format!("it is among the variable's unexpected users: {why}")))
        .help("export the model with resource variables, or freeze it with --mutable keep")
}

fn add_reads(func: &mut Function, node: NodeId, operands: &[usize]) {
    if func.op(node) == "Identity" {
        return func.make_op(node, "ReadVariableOp", &[func.operand(node, 0)]);
    }
    // A `Merge` does not wait for its other inputs.
    let waits = func.kind == BodyKind::Graph && op::without_ref(func.op(node)) != "Merge";
    let gate = (waits && func.predecessors(node).len() > 1).then(|| gate::before(func, node));
    for &index in operands {
        let handle = func.operand(node, index);
        let mut builder = Builder::before(func, node);
        let value = builder.read(handle, None);
        builder.scaffold(value);
        if let Some(gate) = gate {
            func.add_control(func.producer(value), gate);
        }
        func.set_operand(node, index, value);
        if node == func.ret() {
            func.outputs_mut()[index].ty.is_ref = false;
        }
    }
}

fn make_twin(func: &mut Function, node: NodeId, twin: &str) {
    let given = func.results(node).first().copied().filter(|&it| func.ty(it).is_handle());
    if let Some(given) = given {
        let mut handle = func.operand(node, 0);
        if func.kind == BodyKind::Graph && !func.uses(given).is_empty() {
            let mut builder = Builder::new(func, Place::After(node), func[node].clone());
            handle = builder.identity(handle);
            func.add_control(func.producer(handle), node);
        }
        func.replace_all_uses(given, handle);
        func.retain_results(node, |_| false);
    }
    if func.op(node) == "Assign" && !func[node].attrs.contains("validate_shape") {
        func[node].attrs.set("validate_shape", Attr::bool(true));
    }
    let known = ops::builtin(twin).map_or(&[][..], |def| &def.attr);
    func[node].attrs.retain(|key| known.iter().any(|attr| attr.name == key));
    func[node].op = twin.into();
    signature::derive_attrs(func, node);
}
