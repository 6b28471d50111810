//! Turns each TensorFlow 1 loop into a `While` of two functions, innermost first.
//!
//! It takes loops as `tf.while_loop` builds them, and refuses any other, and one that carries a ref.
//! Conds within a loop move into its functions as they are.

use graphfrost_base::{Error, HashSet, IndexMap, Result, err};
use graphfrost_ir::frames::Frames;
use graphfrost_ir::order::{self, NodeSet};
use graphfrost_ir::{
    Attr, BodyKind, FuncId, Function, Mapping, Module, Node, NodeId, Place, Shape, Type, ValueId,
    op, signature,
};
use graphfrost_ops::NodeView;

use crate::analysis::effects::{Impact, Impacts};
use crate::{Bodies, Changed, Pass, state};

pub const PASS: Pass = Pass {
    name: "raise-loops",
    tensorflow_name: None,
    summary: "Turn each TensorFlow 1 loop into a While",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, _, _| {
        if !module.has_op(|op| op::without_ref(op) == "Enter") {
            return Ok(Changed::No);
        }
        state::atomically(module, run)
    },
};

fn is(func: &Function, node: NodeId, wanted: &str) -> bool {
    op::without_ref(func.op(node)) == wanted
}

fn run(module: &mut Module) -> Result<Changed> {
    let mut changed = Changed::No;
    for id in module.function_ids() {
        loop {
            let frames = innermost_frames(&module[id])?;
            if frames.is_empty() {
                break;
            }
            let impacts = Impacts::of(module)?;
            for nodes in frames {
                let frame = LoopFrame::of(&module[id], nodes)?;
                frame.raise(module, id, &impacts)?;
            }
            changed = Changed::Yes;
        }
    }
    Ok(changed)
}

/// The nodes of each loop that holds no other, with its `Enter`s and `Exit`s, in running order.
fn innermost_frames(func: &Function) -> Result<Vec<Vec<NodeId>>> {
    let frames = Frames::of(func)?;
    let frame_of = |node| func[frames.innermost(node)?].attrs.str("frame_name");
    let (mut members, mut outer) = (IndexMap::<_, Vec<_>>::default(), HashSet::default());
    for node in order::topological(func)? {
        let source = func.operands(node).first().map(|&operand| func.producer(operand));
        if is(func, node, "Enter") {
            outer.extend(source.and_then(frame_of));
        }
        let frame = if is(func, node, "Exit") { source.and_then(frame_of) } else { frame_of(node) };
        if let Some(frame) = frame {
            members.entry(frame).or_default().push(node);
        }
    }
    members.retain(|frame, _| !outer.contains(frame));
    Ok(members.into_values().collect())
}

/// A value that a loop carries from round to round.
struct LoopVariable {
    enter: NodeId,
    merge: NodeId,
    next: NodeId,
    switches: Vec<NodeId>,
}

struct LoopFrame {
    nodes: Vec<NodeId>,
    condition: NodeId,
    variables: Vec<LoopVariable>,
    /// The `Enter`s of the values that are the same in every round.
    invariants: Vec<NodeId>,
}

fn unusual(func: &Function, node: NodeId) -> Error {
    let error =
        err!(Refused, "{} is no part of a loop as tf.while_loop builds it", func.describe(node));
    func.blame(node, error).help("export the model with tf.compat.v1.enable_control_flow_v2()")
}

impl LoopFrame {
    fn of(func: &Function, nodes: Vec<NodeId>) -> Result<Self> {
        let all = |wanted| nodes.iter().copied().filter(move |&node| is(func, node, wanted));
        let [condition] = all("LoopCond").collect::<Vec<_>>()[..] else {
            return Err(unusual(func, nodes[0]));
        };
        let (mut variables, mut invariants) = (Vec::new(), Vec::new());
        for enter in all("Enter") {
            if func.ty(func.operand(enter, 0)).is_ref && func.op(enter) != "Enter" {
                return Err(unusual(func, enter));
            } else if NodeView::of(func, enter).flag("is_constant") {
                invariants.push(enter);
            } else {
                variables.push(
                    LoopVariable::of(func, enter, condition).ok_or_else(|| unusual(func, enter))?,
                );
            }
        }
        let switches = HashSet::<_>::from_iter(variables.iter().flat_map(|it| it.switches.clone()));
        let is_stray = |&node: &NodeId| !switches.contains(&node);
        let leaves_otherwise = |&exit: &NodeId| {
            let left = func.operand(exit, 0);
            is_stray(&func.producer(left))
                || func.port_index(left) != Some(0)
                || func.controls(exit).len() > 0
        };
        let members = HashSet::<_>::from_iter(nodes.iter().copied());
        let inner = nodes.iter().copied().filter(|&node| !is(func, node, "Exit"));
        let stray = inner.flat_map(|node| func.successors(node)).find(|it| !members.contains(it));
        let stray = stray.or(func.successors(condition).find(is_stray));
        match stray.or(all("Exit").find(leaves_otherwise)) {
            Some(node) => Err(unusual(func, node)),
            None => Ok(Self { nodes, condition, variables, invariants }),
        }
    }

    fn enters(&self) -> impl Iterator<Item = NodeId> {
        self.variables.iter().map(|variable| variable.enter).chain(self.invariants.iter().copied())
    }

    fn raise(self, module: &mut Module, id: FuncId, impacts: &Impacts) -> Result<()> {
        let func = &module[id];
        let nexts = Vec::from_iter(self.variables.iter().map(|variable| variable.next));
        let (in_test, in_body) =
            (self.needed_by(func, &[self.condition])?, self.needed_by(func, &nexts)?);
        // What both need is computed twice.
        let acts_twice = |&&node: &&NodeId| {
            in_test[node] && in_body[node] && impacts.node(module, func, node) != Impact::Pure
        };
        if let Some(&node) = self.nodes.iter().find(acts_twice) {
            return Err(unusual(func, node));
        }
        let test = self.outline(func, "while_cond", &in_test, &[self.condition]);
        let mut body = self.outline(func, "while_body", &in_body, &nexts);
        for index in nexts.len()..body.params().len() {
            body.push_output("", body.param(index));
        }
        let mut node = Node::new("While")
            .named(func[self.condition].part("While").name, func[self.condition].naming);
        for (key, callee) in [("cond", test), ("body", body)] {
            let callee = module.add_function(callee);
            node.attrs.set(key, Attr::func(module[callee].name()));
        }
        self.replace(&mut module[id], node);
        Ok(())
    }

    /// The nodes within the loop that `ends` need, short of those that only carry values.
    fn needed_by(&self, func: &Function, ends: &[NodeId]) -> Result<NodeSet> {
        let mut is_carrier = NodeSet::default();
        let carriers = self.variables.iter().flat_map(|it| it.switches.iter().chain([&it.merge]));
        for node in carriers.copied().chain(self.enters()) {
            is_carrier[node] = true;
        }
        let inner = |node| func.predecessors(node).filter(|&before| !is_carrier[before]);
        let needed = order::reach(ends.iter().flat_map(|&end| inner(end)), inner);
        match self.nodes.iter().find(|&&node| needed[node] && is(func, node, "NextIteration")) {
            Some(&node) => Err(unusual(func, node)),
            None => Ok(needed),
        }
    }

    /// A function of all the loop's values, which returns the operand of each of `ends`.
    fn outline(&self, func: &Function, name: &str, needed: &NodeSet, ends: &[NodeId]) -> Function {
        let (mut callee, mut mapping) = (Function::new(name, BodyKind::Graph), Mapping::default());
        for (index, enter) in self.enters().enumerate() {
            let param = callee.push_param("", carried_type(func, enter));
            let seen_as = match self.variables.get(index) {
                Some(variable) => {
                    let taken = variable.switches.iter().map(|&switch| func.result(switch, 1));
                    taken.chain([func.result(variable.merge, 0)]).collect()
                }
                None => vec![func.result(enter, 0)],
            };
            for value in seen_as {
                mapping.values.insert(value, callee.result(param, 0));
            }
        }
        let nodes = Vec::from_iter(self.nodes.iter().copied().filter(|&node| needed[node]));
        callee.copy_nodes(func, &nodes, callee.end(), &mut mapping);
        for &end in ends {
            callee.push_output("", mapping.values[&func.operand(end, 0)]);
            for before in func.controls(end).filter(|&before| needed[before]) {
                callee.add_control(callee.ret(), mapping.nodes[&before]);
            }
        }
        for node in callee.nodes().collect::<Vec<_>>() {
            // Colocation is by name, with nodes that stay behind.
            callee[node].attrs.remove("_class");
        }
        callee
    }

    fn replace(self, func: &mut Function, node: Node) {
        let operands = Vec::from_iter(self.enters().map(|enter| func.operand(enter, 0)));
        let types = Vec::from_iter(self.enters().map(|enter| carried_type(func, enter)));
        let raised = func.add_node(Place::Before(self.condition), node, &operands, types);
        for enter in self.enters() {
            func.copy_controls(enter, raised);
        }
        for (index, variable) in self.variables.iter().enumerate() {
            let left = variable.switches.iter().flat_map(|&it| func.uses(func.result(it, 0)));
            for exit in Vec::from_iter(left.map(|site| site.node)) {
                // An `Identity` keeps the name, and whatever waits for it.
                func.make_op(exit, "Identity", &[func.result(raised, index)]);
            }
        }
        signature::derive_attrs(func, raised);
        let is_exit = |node: NodeId| func.predecessors(node).any(|before| before == raised);
        let inner = Vec::from_iter(self.nodes.iter().copied().filter(|&node| !is_exit(node)));
        func.remove_nodes(&inner);
    }
}

/// A value's shape may change from round to round.
fn carried_type(func: &Function, enter: NodeId) -> Type {
    func.ty(func.result(enter, 0)).clone().with_shape(Shape::UNKNOWN)
}

impl LoopVariable {
    fn of(func: &Function, enter: NodeId, condition: NodeId) -> Option<Self> {
        let users = |value: ValueId| func.uses(value).iter().map(|site| site.node);
        let [merge] = func.successors(enter).collect::<Vec<_>>()[..] else { return None };
        let next =
            func.operands(merge).iter().map(|&it| func.producer(it)).find(|&it| it != enter)?;
        let is_round = is(func, merge, "Merge")
            && func.operands(merge).len() == 2
            && is(func, next, "NextIteration");
        if !is_round
            || users(func.result(merge, 1)).next().is_some()
            || func.controls(merge).len() > 0
        {
            return None;
        }
        let is_gate = |&node: &NodeId| {
            is(func, node, "Switch") && func.producer(NodeView::of(func, node)["pred"]) == condition
        };
        let switches = Vec::from_iter(users(func.result(merge, 0)).filter(is_gate));
        let is_plain = |&switch: &NodeId| {
            func.controls(switch).len() == 0
                && users(func.result(switch, 0)).all(|it| is(func, it, "Exit"))
        };
        if switches.iter().all(is_plain) {
            Some(Self { enter, merge, next, switches })
        } else {
            None
        }
    }
}
