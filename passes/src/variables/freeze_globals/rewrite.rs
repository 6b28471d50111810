//! Carries out the plan for one function. Nothing here can fail.

use graphfrost_base::{IndexMap, IndexSet};
use graphfrost_ir::{
    Attr, BodyKind, Builder, Function, GlobalTensor, Initial, Name, Node, NodeId, Place, Tensor,
    Type, ValueId, key, op,
};
use graphfrost_ops::{Effect, NodeView, Trait, row};

use super::plan::{CallPlan, Instance, Key};
use crate::edit;

pub fn can_read_constant(op: &str) -> bool {
    row(op).is(Trait::TakesVariable) && row(op).effect == Effect::Read
}

/// `names` has the name of each instance's function.
pub fn apply(
    func: &mut Function,
    key: &Key,
    instance: &Instance,
    globals: &IndexMap<Name, GlobalTensor>,
    names: &[Name],
) {
    retype(func, instance);
    let constants = make_constants(func, key, globals);
    for plan in &instance.calls {
        for &index in &plan.dropped_results {
            let result = func.result(plan.node, index);
            func.replace_all_uses(
                result,
                constants[instance.bindings[&result]
                    .global
                    .as_ref()
                    .expect("only constants are dropped")],
            );
        }
        rewrite_call(func, plan, instance, names);
    }
    let is_framed = !instance.readers.is_empty() && edit::has_v1_control_flow(func);
    for &reader in &instance.readers {
        rewrite_reader(func, reader, is_framed);
    }
    if !key.dropped_results.is_empty() {
        func.retain_outputs(|index| key.dropped_results.binary_search(&index).is_err());
    }
    let unused: Vec<_> = constants
        .values()
        .map(|&value| func.producer(value))
        .filter(|&node| func.is_unused(node))
        .collect();
    func.remove_nodes(&unused);
}

/// Gives the path of each frozen handle the type of its value.
fn retype(func: &mut Function, instance: &Instance) {
    for (&value, binding) in &instance.bindings {
        func.set_type(value, binding.ty.clone());
    }
    let producers: IndexSet<_> =
        instance.bindings.keys().map(|&value| func.producer(value)).collect();
    for node in producers {
        edit::refresh_attrs(func, node);
    }
    for index in 0..func.returned().len() {
        if let Some(binding) = instance.bindings.get(&func.returned()[index]) {
            func.outputs_mut()[index].ty = binding.ty.clone();
        }
    }
    if !instance.bindings.is_empty() {
        edit::forget_input_shapes(func);
    }
}

/// Replaces the parameters that are always one global, and returns the constant for each global.
fn make_constants(
    func: &mut Function,
    key: &Key,
    globals: &IndexMap<Name, GlobalTensor>,
) -> IndexMap<Name, ValueId> {
    let (mut constants, mut replaced, mut place) =
        (IndexMap::default(), vec![false; func.params().len()], func.start());
    for (index, binding) in &key.params {
        let Some((symbol, value)) = binding
            .global
            .as_ref()
            .and_then(|symbol| Some((symbol, globals[symbol].value.as_ref()?)))
        else {
            continue;
        };
        let param = func.params()[*index];
        let constant = *constants.entry(symbol.clone()).or_insert_with(|| {
            let device = func[param].attrs.str(key::DEVICE).map_or_else(Name::default, Name::from);
            let constant = materialize(
                func,
                place,
                &Node { device, ..func[param].recast("Const") },
                value,
                &binding.ty,
            );
            place = Place::After(func.producer(constant));
            constant
        });
        func.replace_all_uses(func.result(param, 0), constant);
        func.redirect_control_users(param, &[func.producer(constant)]);
        replaced[*index] = true;
    }
    func.retain_params(|index| !replaced[index]);
    constants
}

/// Adds a node that gives a variable's initial value, with the name and location of `model`.
pub fn materialize(
    func: &mut Function,
    place: Place,
    model: &Node,
    value: &Initial,
    ty: &Type,
) -> ValueId {
    let node = match value {
        Initial::Tensor(tensor) => {
            let node = func.add_node(place, model.clone(), &[], [Type::UNKNOWN]);
            func.make_constant(node, tensor.clone());
            node
        }
        Initial::Computed(callee) => func.add_node(
            place,
            model.recast(op::CALL).with_attr(key::CALLEE, Attr::func(callee)),
            &[],
            [ty.clone()],
        ),
    };
    func.result(node, 0)
}

fn rewrite_call(func: &mut Function, plan: &CallPlan, instance: &Instance, names: &[Name]) {
    let node = plan.node;
    for (callee, &index) in plan.call.callees.iter().zip(&plan.instances) {
        callee.retarget(func, node, &names[index]);
    }
    let is_kept = |index: usize| plan.dropped_results.binary_search(&index).is_err();
    let retyped: Vec<_> =
        func.results(node).iter().map(|result| instance.bindings.get(result)).collect();
    if retyped.iter().any(Option::is_some) {
        edit::edit_output_shapes(func, node, |shapes| {
            let updated = shapes
                .iter()
                .zip(retyped)
                .map(|(old, new)| new.map_or(old, |binding| &binding.ty.shape).clone());
            *shapes = updated
                .enumerate()
                .filter(|&(index, _)| is_kept(index))
                .map(|(_, shape)| shape)
                .collect();
        });
    }
    if !plan.dropped_operands.is_empty() {
        func.retain_operands(node, |index| plan.dropped_operands.binary_search(&index).is_err());
        func.retain_results(node, is_kept);
    }
    if !instance.bindings.is_empty() {
        edit::refresh_attrs(func, node);
    }
}

/// Makes an op that read a handle work on the value that its operand now is.
fn rewrite_reader(func: &mut Function, node: NodeId, is_framed: bool) {
    let (operands, attrs) = (func.operands(node).to_vec(), func[node].attrs.clone());
    // A new constant has to be in the frame and the branch of the value.
    let hold = |func: &mut Function, constant: NodeId| {
        if is_framed {
            let anchor = edit::anchor(func, operands[0]);
            func.add_control(constant, anchor);
        }
    };
    match func.op(node) {
        op if row(op).is(Trait::ReadsWhole) && func.kind == BodyKind::Sequence => {
            func.replace_node_keeping_order(node, &operands)
        }
        "ReadVariableOp" => {
            func.set_type(func.result(node, 0), func.ty(operands[0]).clone());
            func.make_op(node, "Identity", &operands);
        }
        "_ReadVariablesOp" => func.make_op(node, "IdentityN", &operands),
        "ResourceGather" => {
            let batch_dims = NodeView::of(func, node).int("batch_dims").unwrap_or_default();
            let axis = Builder::before(func, node).constant(Tensor::scalar(batch_dims as i32));
            let constant = func.producer(axis);
            // As TensorFlow's freezer names it.
            func[constant].name = func[node].part("axis").name;
            hold(func, constant);
            func.make_op(node, "GatherV2", &[operands[0], operands[1], axis]);
            func[node].attrs.set("batch_dims", Attr::int(batch_dims));
        }
        "ResourceGatherNd" => {
            func.make_op(node, "GatherNd", &operands);
            if let Some(policy) = attrs.get("bad_indices_policy") {
                func[node].attrs.set("bad_indices_policy", policy.clone());
            }
        }
        "VariableShape" => func.make_op(node, "Shape", &operands),
        "VarIsInitializedOp" => {
            func.make_constant(node, Tensor::scalar(true));
            hold(func, node);
        }
        _ => {
            func.make_op(node, "NoOp", &[]);
            hold(func, node);
        }
    }
}
