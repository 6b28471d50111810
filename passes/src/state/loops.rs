//! Putting each TensorFlow 1 loop of a graph into a function of its own, so that the rest of the
//! graph can be put in sequence. Inlining brings the loop back.

use graphfrost_base::{IndexMap, IndexSet, Result, err, listing, quoted};
use graphfrost_ir::frames::Frames;
use graphfrost_ir::{
    Attr, BodyKind, FuncId, Function, Mapping, Module, Name, Node, NodeId, Place, ValueId, order,
    signature,
};

/// The nodes of one outermost loop, those of its inner loops included.
#[derive(Default)]
struct Loop {
    nodes: Vec<NodeId>,
    enters: Vec<NodeId>,
    exits: Vec<NodeId>,
}

/// Whether a variable's handle enters a loop. Only such handles may have subtypes.
pub(super) fn takes_variable(func: &Function) -> bool {
    func.nodes_where(|op| op == "Enter").into_iter().any(|enter| {
        let ty = func.ty(func.operand(enter, 0));
        ty.is_handle() && ty.stored().is_some()
    })
}

/// Says whether there was a loop. None may [take a variable](takes_variable), and one that takes a
/// ref is refused.
pub(super) fn enclose(module: &mut Module, id: FuncId) -> Result<bool> {
    let loops = find(&module[id])?;
    for (frame, members) in &loops {
        let callee = copy_out(&module[id], frame, members)?;
        let callee = module.add_function(callee);
        let name = module[callee].name().clone();
        replace_by_call(&mut module[id], members, &name);
    }
    if !loops.is_empty() && order::topological(&module[id]).is_err() {
        let frames = listing(loops.keys());
        return Err(err!(Refused, "a TensorFlow 1 loop needs one of its own results to start")
            .note(format!("it is among {frames}")));
    }
    Ok(!loops.is_empty())
}

/// The outermost loops, by the names of their frames.
fn find(func: &Function) -> Result<IndexMap<Name, Loop>> {
    let (frames, mut loops) = (Frames::of(func)?, IndexMap::<Name, Loop>::default());
    let frame_name = |enter: NodeId| func[enter].attrs.str("frame_name").unwrap_or_default();
    for node in order::topological(func)? {
        let Some(enter) = frames.outermost(func, node) else { continue };
        let members = loops.entry(frame_name(enter).into()).or_default();
        members.nodes.push(node);
        if node == enter {
            members.enters.push(node);
        } else if !frames.is_in_loop(node) {
            members.exits.push(node);
        }
    }
    Ok(loops)
}

/// The loop as a function of what enters it.
fn copy_out(func: &Function, frame: &str, members: &Loop) -> Result<Function> {
    let (mut callee, mut mapping) = (Function::new("loop", BodyKind::Graph), Mapping::default());
    for value in entering(func, members) {
        let param = callee.push_param("", func.ty(value).clone());
        mapping.values.insert(value, callee.result(param, 0));
    }
    callee.copy_nodes(func, &members.nodes, callee.end(), &mut mapping);
    for &exit in &members.exits {
        callee.push_output("", mapping.values[&func.result(exit, 0)]);
    }
    for index in 0..callee.params().len() {
        let param = callee.param(index);
        if callee.ty(param).is_ref
            && let Some(site) = callee.uses(param).first()
        {
            let user = site.node;
            let (what, frame) = (callee.describe(user), quoted(frame));
            callee.public = true;
            let error = err!(Refused, "{what} uses state within the TensorFlow 1 loop {frame}");
            return Err(callee.blame(user, error).help(
                "freeze with --mutable keep, or export the model with tf.compat.v1.enable_control_flow_v2()",
            ));
        }
    }
    Ok(callee)
}

fn entering(func: &Function, members: &Loop) -> IndexSet<ValueId> {
    members.enters.iter().map(|&enter| func.operand(enter, 0)).collect()
}

fn replace_by_call(func: &mut Function, members: &Loop, callee: &str) {
    let operands: Vec<_> = entering(func, members).into_iter().collect();
    let types: Vec<_> =
        members.exits.iter().map(|&it| func.ty(func.result(it, 0)).clone()).collect();
    let node = Node::new("StatefulPartitionedCall").with_attr("f", Attr::func(callee));
    let call = func.add_node(Place::Before(members.nodes[0]), node, &operands, types);
    for &enter in &members.enters {
        func.copy_controls(enter, call);
    }
    for (index, &exit) in members.exits.iter().enumerate() {
        func.replace_all_uses(func.result(exit, 0), func.result(call, index));
        func.redirect_control_users(exit, &[call]);
    }
    func.remove_nodes(&members.nodes);
    signature::derive_attrs(func, call);
}
