//! Finds the shapes that cannot fit, from no more than TensorFlow's importer knows.
//!
//! Each function is taken alone, and only the graph's own plain calls are followed. Unlike the
//! passes, the importer believes what variables declare and what `_output_shapes` records.

use graphfrost_base::{Error, HashSet, Result, err};
use graphfrost_ir::calls::{self, CallKind};
use graphfrost_ir::{
    Attr, DType, FuncId, Function, Module, Node, NodeId, Place, Shape, ValueId, key, op, order,
    variable,
};
use graphfrost_ops::NodeView;
use graphfrost_passes::shapes;

/// `source` must have passed the verifier, and have no recursion.
pub fn check(source: &Module, func: &Function) -> Result<Vec<Error>> {
    let mut alone = func.clone();
    believe_declarations(&mut alone);
    let mut module = Module::default();
    (module.versions, module.declared_ops) = (source.versions.clone(), source.declared_ops.clone());
    let id = module.add_function(alone);
    module.graph = Some(id);
    if func.public {
        share_direct_callees(source, func, &mut module);
    }

    let mut faults = shapes::clashes(&module)?;
    let (alone, facts) = (&module[id], &shapes::infer(&module)?[id]);
    // The importer meets a loop's nodes before it has seen the way back.
    let is_unsure = order::descendants(alone, alone.nodes_where(op::is_v1_control_flow));
    for node in
        alone.nodes().filter(|&node| !alone.predecessors(node).any(|before| is_unsure[before]))
    {
        let described = || alone.describe(node);
        for (&result, recorded) in alone.results(node).iter().zip(recorded_shapes(alone, node)) {
            let inferred =
                declared_shape(alone, result).unwrap_or_else(|| facts[result].shape.clone());
            if !inferred.is_compatible_with(&recorded) {
                let error = err!(
                    Invalid,
                    "{} gives shape {inferred}, but its _output_shapes has {recorded}",
                    described()
                );
                faults
                    .push(alone.blame(node, error.help("graphfrost freeze drops _output_shapes")));
            }
        }
        if let Some((held, value)) = assignment(alone, node)
            && !held.is_compatible_with(&facts[value].shape)
        {
            let given = &facts[value].shape;
            faults.push(alone.blame(
                node,
                err!(Invalid, "{} gives shape {given} to a variable of shape {held}", described()),
            ));
        }
    }
    Ok(faults)
}

/// The functions that the importer looks into for the shapes of `func`'s nodes: those of plain calls.
fn direct_callees(module: &Module, func: &Function) -> Vec<FuncId> {
    let calls = calls::calls_in(module, func).into_iter().filter(|(node, call)| {
        call.kind == CallKind::Plain && !func[*node].attrs.flag("_disable_call_shape_inference")
    });
    calls.map(|(_, call)| call.callees[0].func).collect()
}

fn share_direct_callees(source: &Module, graph: &Function, module: &mut Module) {
    let mut pending = direct_callees(source, graph);
    while let Some(id) = pending.pop() {
        if module.share_function(source, id).is_some() {
            pending.extend(direct_callees(source, &source[id]));
        }
    }
}

/// Whether the importer would look into functions without end, and crash.
pub fn never_ends(module: &Module) -> bool {
    let visit = |id: FuncId| (id, direct_callees(module, &module[id]));
    let mut path = Vec::from_iter(module.graph.map(visit));
    let (mut opened, mut done) = (HashSet::default(), HashSet::default());
    while let Some((id, callees)) = path.last_mut() {
        match callees.pop() {
            Some(callee) if done.contains(&callee) => {}
            Some(callee) if !opened.insert(callee) => return true,
            Some(callee) => path.push(visit(callee)),
            None => {
                done.insert(*id);
                path.pop();
            }
        }
    }
    false
}

/// Hands each declared shape to the value's users, by way of a placeholder.
fn believe_declarations(func: &mut Function) {
    for node in Vec::from_iter(func.params().iter().copied().chain(func.nodes())) {
        let mut recorded = recorded_shapes(func, node).into_iter();
        for result in func.results(node).to_vec() {
            let (ty, recorded) = (func.ty(result).clone(), recorded.next());
            let Some(shape) =
                declared_shape(func, result).or(recorded).filter(|it| it.rank().is_some())
            else {
                continue;
            };
            // The elements of an integer tensor may be sizes, which a placeholder would hide.
            let may_be_sizes =
                matches!(ty.dtype, Some(DType::INT32 | DType::INT64)) && shape.rank() < Some(3);
            if ty.is_handle() || may_be_sizes && !ty.is_ref && !func.is_param(node) {
                continue;
            }
            let users: Vec<_> = func
                .uses(result)
                .iter()
                .copied()
                .filter(|site| !(site.index() == 0 && func.op(site.node) == "Assign"))
                .collect();
            let declared = Node::new("PlaceholderV2").with_attr("shape", Attr::shape(&shape));
            let declared = func.add_node(Place::After(node), declared, &[], [ty.with_ref(false)]);
            for site in users {
                func.set_operand(site.node, site.index(), func.result(declared, 0));
            }
        }
    }
}

fn recorded_shapes(func: &Function, node: NodeId) -> Vec<Shape> {
    let recorded = func[node].attrs.get(key::OUTPUT_SHAPES).and_then(Attr::as_shapes);
    let is_numbered = |&result| func.port_index(result).is_some();
    match recorded {
        Some(shapes) if func.results(node).iter().all(is_numbered) => shapes,
        _ => Vec::new(),
    }
}

/// The shape of a variable's value or of a parameter, if the graph says.
fn declared_shape(func: &Function, value: ValueId) -> Option<Shape> {
    let node = func.producer(value);
    let shape = match (func.op(node), func.operands(node)) {
        (op, _) if variable::is_ref_op(op) => Some(func.ty(value).shape.clone()),
        ("ReadVariableOp", &[handle]) => func.ty(handle).subtype().map(|held| held.shape.clone()),
        (op::PARAM, _) => func[node].stored.arg()?.input_shape.clone(),
        _ => None,
    };
    shape.filter(|shape| shape.rank().is_some())
}

/// The shape of the variable that a node assigns to, and the value, if the two must fit.
fn assignment(func: &Function, node: NodeId) -> Option<(Shape, ValueId)> {
    let &[variable, value] = func.operands(node) else { return None };
    let held = match func.op(node) {
        "Assign" if NodeView::of(func, node).flag("validate_shape") => {
            declared_shape(func, variable)?
        }
        "AssignVariableOp" | "AssignAddVariableOp" | "AssignSubVariableOp" => {
            func.ty(variable).subtype()?.shape.clone()
        }
        _ => return None,
    };
    Some((held, value))
}
