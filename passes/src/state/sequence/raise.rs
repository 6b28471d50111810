//! Laying a graph out in order, with an `IfRegion` for each cond.

use graphfrost_base::{HashMap, Result, err};
use graphfrost_ir::{
    Attr, BlockId, BodyKind, Builder, DType, Function, Node, NodeId, Place, Shape, Tensor, Type,
    ValueId, op, variable,
};

use super::guards::Guards;
use super::schedule::{ScheduleStep, schedule};
use crate::state::conform;

pub(super) fn run(func: &mut Function, order: Vec<NodeId>, guards: &Guards) -> Result<()> {
    let mut joins = Vec::new();
    let mut pending = vec![(func.body(), order.clone(), 0)];
    while let Some((block, nodes, depth)) = pending.pop() {
        for step in schedule(func, guards, &nodes, depth) {
            let (predicate, members) = match step {
                ScheduleStep::Node(node) => {
                    func.move_node(node, Place::End(block));
                    continue;
                }
                ScheduleStep::Cond(predicate, members) => (predicate, members),
            };
            let choice = add_if(func, block, predicate);
            let mut sides = [Vec::new(), Vec::new()];
            for node in members {
                if let Some(side) = guards.side(guards.of_node(node), depth) {
                    sides[usize::from(!side.taken)].push(node);
                } else {
                    func.move_node(node, Place::End(block));
                    joins.extend(guards.joins[node].map(|join| (choice, node, join.true_operand)));
                }
            }
            let regions = func.regions(choice).iter().zip(sides);
            pending.extend(regions.map(|(&region, nodes)| (region, nodes, depth + 1)));
        }
    }

    func.kind = BodyKind::Sequence;
    for &node in order.iter().chain(&[func.ret()]) {
        func.set_controls(node, &[]);
    }
    let has_conds = order.iter().any(|&node| op::is_v1_control_flow(func.op(node)));
    for (choice, merge, true_operand) in joins {
        yield_merged(func, choice, merge, true_operand);
    }
    for &node in order.iter().rev() {
        remove_plumbing(func, node);
    }
    if has_conds { Exports::default().make_all_visible(func) } else { Ok(()) }
}

fn add_if(func: &mut Function, block: BlockId, predicate: ValueId) -> NodeId {
    let model = func[func.producer(predicate)].part("If").recast("IfRegion");
    let node = model.with_attr("is_stateless", Attr::bool(false));
    let choice = func.add_node(Place::End(block), node, &[predicate], []);
    let scalar = conform(func, predicate, &Type::new(DType::BOOL, Shape::scalar()), choice);
    func.set_operand(choice, 0, scalar);
    for _ in 0..2 {
        let region = func.push_region(choice);
        let terminator = func.terminator(region);
        func[terminator].op = "Yield".into();
    }
    choice
}

/// Gives an `IfRegion` one more result: the first value if its predicate holds, else the second.
fn push_result(func: &mut Function, choice: NodeId, values: [ValueId; 2]) -> ValueId {
    let [first, second] = values.map(|value| func.ty(value).clone());
    for (index, value) in values.into_iter().enumerate() {
        func.push_operand(func.terminator(func.regions(choice)[index]), value);
    }
    let shape = first.shape.join(&second.shape);
    func.push_result(choice, if first.dtype.is_some() { first } else { second }.with_shape(shape))
}

/// Turns a `Merge` into an `Identity` of a result of the cond, so that its name survives.
fn yield_merged(func: &mut Function, choice: NodeId, merge: NodeId, true_operand: usize) {
    let operands = [true_operand, 1 - true_operand];
    let merged = push_result(func, choice, operands.map(|index| func.operand(merge, index)));
    let which = func.result(merge, 1);
    if !func.uses(which).is_empty() {
        let indices = [0, 1].map(|side| {
            let (place, model) = (Place::End(func.regions(choice)[side]), func[merge].clone());
            Builder::new(func, place, model).constant(Tensor::scalar(operands[side] as i32))
        });
        let index = push_result(func, choice, indices);
        func.replace_all_uses(which, index);
    }
    become_identity(func, merge, merged);
}

fn become_identity(func: &mut Function, merge: NodeId, value: ValueId) {
    func.retain_results(merge, |index| index == 0);
    let is_ref = func.ty(func.result(merge, 0)).is_ref;
    func.make_op(merge, if is_ref { "RefIdentity" } else { "Identity" }, &[value]);
}

/// Removes a node that only steered the graph. Its users have been seen to already.
fn remove_plumbing(func: &mut Function, node: NodeId) {
    let is_switch = |node| op::without_ref(func.op(node)) == "Switch";
    match op::without_ref(func.op(node)) {
        "NoOp" => func.remove_node(node),
        "Identity" if func.is_unused(node) && func.predecessors(node).all(is_switch) => {
            func.remove_node(node);
        }
        "Switch" => func.replace_node_keeping_order(node, &[func.operand(node, 0); 2]),
        "Merge" => {
            if !func.uses(func.result(node, 1)).is_empty() {
                let zero = Builder::before(func, node).constant(Tensor::scalar(0i32));
                func.replace_all_uses(func.result(node, 1), zero);
            }
            become_identity(func, node, func.operand(node, 0));
        }
        _ => {}
    }
}

/// For a value made in one step of a cond, the result through which later steps get it.
#[derive(Default)]
struct Exports(HashMap<ValueId, ValueId>);

impl Exports {
    fn make_all_visible(&mut self, func: &mut Function) -> Result<()> {
        let regions = func.nodes().flat_map(|node| func.regions(node));
        let users: Vec<_> = func.nodes().chain(regions.map(|&it| func.terminator(it))).collect();
        for user in users {
            for index in 0..func.operands(user).len() {
                let visible = self.visible(func, func.operand(user, index), user)?;
                if visible != func.operand(user, index) {
                    func.set_operand(user, index, visible);
                }
            }
        }
        Ok(())
    }

    fn visible(
        &mut self,
        func: &mut Function,
        mut value: ValueId,
        user: NodeId,
    ) -> Result<ValueId> {
        loop {
            let source = func.producer(value);
            let outward = |&block: &BlockId| Some(func.block_of(func.owner(block)?));
            let mut in_sight = std::iter::successors(Some(func.block_of(user)), outward);
            if in_sight.any(|block| block == func.block_of(source)) {
                return Ok(value);
            }
            value = match func.op(source) {
                "Identity" if !func.ty(func.operand(source, 0)).is_ref => func.operand(source, 0),
                "Const" | variable::HANDLE_OP
                    if func[source].attrs.str("shared_name") != Some(variable::ANONYMOUS) =>
                {
                    let (copy, ty) = (func[source].clone(), func.ty(value).clone());
                    let copy = func.add_node(Place::Before(user), copy, &[], [ty]);
                    func.result(copy, 0)
                }
                _ => self.export(func, value)?,
            };
        }
    }

    /// Yields a value from its region. The other side yields a filler, which nothing uses.
    fn export(&mut self, func: &mut Function, value: ValueId) -> Result<ValueId> {
        if let Some(&result) = self.0.get(&value) {
            return Ok(result);
        }
        let (source, ty) = (func.producer(value), func.ty(value).clone());
        let region = func.block_of(source);
        let (Some(choice), Some(filler)) = (func.owner(region), filler(&ty)) else {
            let what = func.describe(source);
            let error = err!(Refused, "{what} is made in one cond and used in a later one")
                .note(format!("a value of type {ty} cannot be carried between them"));
            return Err(func.blame(source, error));
        };
        let side = usize::from(func.regions(choice)[0] != region);
        let place = Place::End(func.regions(choice)[1 - side]);
        let mut values = [Builder::new(func, place, Node::default()).constant(filler); 2];
        values[side] = value;
        let result = push_result(func, choice, values);
        self.0.insert(value, result);
        Ok(result)
    }
}

fn filler(ty: &Type) -> Option<Tensor> {
    if ty.is_ref {
        return None;
    }
    let dtype = ty.dtype?;
    let dims = ty.shape.static_dims().unwrap_or_default();
    let width = if dtype == DType::STRING { 0 } else { dtype.width()? };
    Tensor::splat(dtype, dims, vec![0; width]).ok()
}
