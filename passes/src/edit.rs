//! Small edits that several passes make.

use graphfrost_base::{HashMap, HashSet, Result};
use graphfrost_ir::calls::{self, Call};
use graphfrost_ir::order::NodeSet;
use graphfrost_ir::{
    Attr, BlockId, Builder, FuncId, Function, Mapping, Module, Name, Naming, NodeId, Shape, Type,
    ValueId, key, op, signature,
};

/// Whether a node's frame, and whether it is dead, may hang on its control edges.
pub fn has_v1_control_flow(func: &Function) -> bool {
    func.nodes().any(|node| op::is_v1_control_flow(func.op(node)))
}

/// A node to wait for in order to wait for `value`, and to be dead when it is. That is its
/// producer, unless that [needs a pivot](op::needs_pivot).
pub fn anchor(func: &mut Function, value: ValueId) -> NodeId {
    let producer = func.producer(value);
    if !op::needs_pivot(func.op(producer)) {
        return producer;
    }
    let mut builder = Builder::before(func, producer);
    let identity = builder.identity(value);
    builder.scaffold(identity);
    func.producer(identity)
}

/// A scaffold `NoOp` before `node` that waits for `controls`.
pub fn barrier(
    func: &mut Function,
    node: NodeId,
    controls: impl IntoIterator<Item = NodeId>,
) -> NodeId {
    let barrier = Builder::before(func, node).node("NoOp", &[], &[]);
    func[barrier].naming = Naming::Scaffold;
    for before in controls {
        func.add_control(barrier, before);
    }
    barrier
}

/// Makes `node` take `value` at `index` by way of an op that hides its shape from TensorFlow.
pub fn hide_shape(func: &mut Function, node: NodeId, index: usize, value: ValueId) {
    let unknown = [("shape", Attr::shape(&Shape::UNKNOWN))];
    let hidden = Builder::before(func, node).op("PlaceholderWithDefault", &[value], &unknown);
    func.set_operand(node, index, hidden);
}

/// Adds a parameter at `position`. The later ones keep their uses, but become other nodes.
pub fn insert_param(func: &mut Function, block: BlockId, position: usize, ty: Type) -> NodeId {
    let later = func.block_params(block)[position..].to_vec();
    let param = func.push_block_param(block, ty);
    for &old in &later {
        let new = func.push_block_param(block, func.ty(func.result(old, 0)).clone());
        func[new] = func[old].clone();
        func.replace_all_uses(func.result(old, 0), func.result(new, 0));
        func.redirect_control_users(old, &[new]);
    }
    func.retain_block_params(block, |index| !(position..position + later.len()).contains(&index));
    param
}

/// Brings a node's attributes in line with operands and results that were retyped, added or removed.
pub fn refresh_attrs(func: &mut Function, node: NodeId) {
    signature::derive_attrs(func, node);
    func[node].attrs.retain(|key| {
        !matches!(
            key,
            "_read_only_resource_inputs" | key::OUTPUT_SHAPES | "_handle_dtypes" | "_handle_shapes"
        )
    });
}

/// Edits the `output_shapes` of an `If`, `Case` or `While`, if it lists any.
pub fn edit_output_shapes(func: &mut Function, node: NodeId, edit: impl FnOnce(&mut Vec<Shape>)) {
    if let Some(mut shapes) = func[node]
        .attrs
        .get("output_shapes")
        .and_then(Attr::as_shapes)
        .filter(|shapes| !shapes.is_empty())
    {
        edit(&mut shapes);
        func[node].attrs.set("output_shapes", Attr::shapes(&shapes));
    }
}

/// Drops what a function's attributes say of parameters that have changed.
pub fn forget_input_shapes(func: &mut Function) {
    func.attrs.remove("_input_shapes");
}

/// Drops colocation with nodes that are gone, which would stop the graph from loading.
pub fn forget_missing_colocations(func: &mut Function) {
    let colocated: Vec<_> =
        func.nodes().filter(|&node| func[node].attrs.contains("_class")).collect();
    let names: HashSet<_> = func
        .nodes()
        .take_while(|_| !colocated.is_empty())
        .map(|node| func[node].name.clone())
        .collect();
    for node in colocated {
        let attrs = &mut func[node].attrs;
        let mut class = attrs.strings("_class");
        class.retain(|entry| entry.strip_prefix("loc:@").is_some_and(|name| names.contains(name)));
        if class.is_empty() {
            attrs.remove("_class");
        } else {
            attrs.set("_class", Attr::strings(class));
        }
    }
}

/// Copies the `wanted` nodes of `source` that `mapping` does not have yet to the end of `target`.
pub fn copy_subgraph(
    target: &mut Function,
    source: &Function,
    wanted: &NodeSet,
    mapping: &mut Mapping,
) {
    let nodes: Vec<_> = source
        .block_nodes(source.body())
        .filter(|&node| wanted[node] && !mapping.nodes.contains_key(&node))
        .collect();
    target.copy_nodes(source, &nodes, target.end(), mapping);
}

/// Adds `func`, whose calls name functions of `source`, to `module`, with copies of all that it reaches.
pub fn adopt(module: &mut Module, source: &Module, func: Function) -> Result<FuncId> {
    let called = calls::calls_in(source, &func)
        .into_iter()
        .flat_map(|(_, call)| call.callees)
        .map(|callee| callee.func);
    let mut renamed = HashMap::default();
    for id in calls::callees_first(source, called)? {
        let fits = renamed.is_empty() && !source[id].public;
        if !(fits && module.share_function(source, id).is_some()) {
            let copy =
                module.add_function(retargeted(private(source[id].clone()), source, &renamed));
            renamed.insert(id, module[copy].name().clone());
        }
    }
    Ok(module.add_function(retargeted(func, source, &renamed)))
}

fn retargeted(mut func: Function, source: &Module, names: &HashMap<FuncId, Name>) -> Function {
    for (node, Call { callees, .. }) in calls::calls_in(source, &func) {
        for (callee, name) in
            callees.iter().filter_map(|callee| Some((callee, names.get(&callee.func)?)))
        {
            callee.retarget(&mut func, node, name);
        }
    }
    func
}

/// A SavedModel module with no functions yet, for those of `source`.
pub fn module_for(source: &Module) -> Module {
    let mut module = Module::default();
    (module.versions, module.declared_ops, module.is_saved_model) =
        (source.versions.clone(), source.declared_ops.clone(), true);
    module
}

/// A SavedModel module whose graph is `func`, with the functions of `source` that it calls.
pub fn module_around(func: Function, source: &Module) -> Result<Module> {
    let mut module = module_for(source);
    module.graph = Some(adopt(&mut module, source, func)?);
    Ok(module)
}

/// `func`, no longer callable from outside its module.
pub fn private(mut func: Function) -> Function {
    func.public = false;
    func.attrs.remove(key::EXPORTED_NAMES);
    for output in func.outputs_mut() {
        output.attrs.remove(key::INDEX_PATH);
    }
    func
}
