//! The nodes of a graph and of its functions, in the one list that the page draws.

use std::collections::VecDeque;

use graphfrost_ir::calls::{self, Call, CallKind, Callee};
use graphfrost_ir::{Attr, FuncId, Function, NodeId, Table, ValueId, op, spelling, variable};
use graphfrost_ops::{Passing, Trait, row, through_identities};
use serde::Serialize;

use crate::inspect::measured::{Measured, constant_shape, float_elements, op_name, running_order};
use crate::{CheckpointSummary, TensorType};

/// A tensor with more elements shows only its type, and is not read.
const MOST_ELEMENTS: u64 = 16;
const MOST_CHARACTERS: usize = 400;

#[derive(Default)]
pub struct Drawing {
    /// Each function's nodes are in running order, and come after those of its caller.
    pub nodes: Vec<DrawnNode>,
    pub bodies: Vec<Body>,
}

/// A function, which is drawn once: at the first node that calls it.
#[derive(Serialize)]
pub struct Body {
    /// The attribute that names it, such as `then_branch`.
    role: String,
    caller: usize,
}

#[derive(Default, Serialize)]
pub struct DrawnNode {
    name: String,
    op: String,
    kind: Kind,
    /// The index of the [`Body`] that it is in.
    body: Option<usize>,
    /// A node and a port for each operand.
    inputs: Vec<(usize, usize)>,
    /// The nodes that only have to run first.
    controls: Vec<usize>,
    types: Vec<String>,
    attrs: Vec<(String, String)>,
    parameters: u64,
    macs: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Input,
    Output,
    /// A constant or a variable, which is listed with its users instead of being drawn.
    Weight,
    /// It gives its operand unchanged, and so is not drawn either if that is a weight.
    Alias,
    Product,
    #[default]
    Other,
}

/// A function that is yet to be added, with the tensor that each of its parameters receives and
/// whether it always holds just that.
struct Pending {
    id: FuncId,
    body: Option<usize>,
    arguments: Vec<Option<((usize, usize), bool)>>,
}

impl Drawing {
    pub fn of_checkpoint(checkpoint: &CheckpointSummary) -> Self {
        let nodes = checkpoint.tensors.iter().map(|tensor| DrawnNode {
            name: tensor.name.clone(),
            op: tensor.ty.to_string(),
            kind: Kind::Weight,
            types: vec![tensor.ty.to_string()],
            attrs: vec![("key".into(), tensor.key.clone())],
            parameters: tensor.ty.elements().unwrap_or(0),
            macs: Some(0),
            ..DrawnNode::default()
        });
        Self { nodes: nodes.collect(), bodies: Vec::new() }
    }

    pub fn of_graph(measured: &Measured) -> Self {
        let (rehearsal, graph) = (&measured.shaped.rehearsal, measured.shaped.graph_id());
        let (mut drawing, mut is_drawn) = (Self::default(), Table::<FuncId, bool>::default());
        let mut pending =
            VecDeque::from([Pending { id: graph, body: None, arguments: Vec::new() }]);
        is_drawn.insert(graph);
        while let Some(next) = pending.pop_front() {
            let func = &rehearsal.module[next.id];
            let indices = drawing.add_function(measured, &next);
            if next.id == graph {
                for value in rehearsal.values(&rehearsal.outputs).into_iter().flatten() {
                    if let Some((node, _)) = tensor(func, &indices, value) {
                        drawing.nodes[node].kind = Kind::Output;
                    }
                }
            }
            for (node, call) in calls::calls_in(&rehearsal.module, func) {
                let Some(caller) = indices[node] else { continue };
                for callee in call.callees.iter().filter(|callee| is_drawn.insert(callee.func)) {
                    let argument = |param| {
                        let operand = callee.operand_for(&rehearsal.module, param)?;
                        let given = tensor(func, &indices, func.operand(node, operand))?;
                        Some((given, is_invariant(measured, &call, operand)))
                    };
                    let arguments = (0..rehearsal.module[callee.func].params().len()).map(argument);
                    let body = Some(drawing.bodies.len());
                    pending.push_back(Pending {
                        id: callee.func,
                        body,
                        arguments: arguments.collect(),
                    });
                    drawing.bodies.push(Body { role: role(callee), caller });
                }
            }
        }
        drawing
    }

    /// Returns the index that each node gets.
    fn add_function(&mut self, measured: &Measured, added: &Pending) -> Indices {
        let func = &measured.shaped.rehearsal.module[added.id];
        let params = func.params().iter().copied().filter(|&param| !func.is_unused(param));
        let (nodes, mut indices) =
            (Vec::from_iter(params.chain(running_order(func))), Indices::default());
        for (index, &node) in (self.nodes.len()..).zip(&nodes) {
            indices[node] = Some(index);
        }
        for node in nodes {
            let operands = func.operands(node).iter();
            let mut drawn = DrawnNode {
                body: added.body,
                inputs: operands.filter_map(|&value| tensor(func, &indices, value)).collect(),
                controls: func.controls(node).filter_map(|before| indices[before]).collect(),
                ..describe(measured, added.id, node)
            };
            if let Some(index) = func.param_index(node) {
                (drawn.op, drawn.macs) = ("argument".into(), Some(0));
                if let Some(&Some((given, is_invariant))) = added.arguments.get(index) {
                    drawn.inputs.push(given);
                    drawn.kind = if is_invariant { Kind::Alias } else { Kind::Other };
                }
            }
            self.nodes.push(drawn);
        }
        indices
    }
}

type Indices = Table<NodeId, Option<usize>>;

fn tensor(func: &Function, indices: &Indices, value: ValueId) -> Option<(usize, usize)> {
    Some((indices[func.producer(value)]?, func.port_index(value).unwrap_or(0)))
}

fn role(callee: &Callee) -> String {
    match callee.position {
        0 => callee.key.to_string(),
        position => format!("{} {position}", callee.key),
    }
}

/// Whether a call's functions get the same value for an operand each time that they run.
fn is_invariant(measured: &Measured, call: &Call, operand: usize) -> bool {
    if call.kind != CallKind::Loop {
        return true;
    }
    let body = &measured.shaped.rehearsal.module[call.callees[1].func];
    let next = body.returned().get(operand).map(|&next| through_identities(body, next));
    next.is_some_and(|next| body.param_index(body.producer(next)) == Some(operand))
}

/// All of a node but its place in the graph.
fn describe(measured: &Measured, id: FuncId, node: NodeId) -> DrawnNode {
    let func = &measured.shaped.rehearsal.module[id];
    let attrs = func[node].attrs.iter().filter(|(key, _)| !key.starts_with(['_', '$']));
    let types = func.results(node).iter().map(|&value| measured.shaped.ty(id, value).to_string());
    let mut drawn = DrawnNode {
        name: func[node].name.to_string(),
        op: op_name(func, node).to_owned(),
        kind: kind(func, node),
        types: types.collect(),
        attrs: attrs.map(|(key, attr)| (key.to_string(), spell(attr))).collect(),
        parameters: float_elements(func, node),
        macs: measured.costs[id][node],
        ..DrawnNode::default()
    };
    if variable::is_variable_op(func.op(node))
        && let Some(stored) = func.results(node).first().and_then(|&it| func.ty(it).stored())
    {
        drawn.types = vec![TensorType::of(&stored).to_string()];
        drawn.parameters = stored.shape.element_count().unwrap_or(0);
    }
    drawn
}

fn kind(func: &Function, node: NodeId) -> Kind {
    let (name, row) = (func.op(node), row(func.op(node)));
    if op::is_placeholder(name) {
        Kind::Input
    } else if variable::is_variable_op(name) || constant_shape(func, node).is_some() {
        Kind::Weight
    } else if row.passing == Some(Passing::First) && func.operands(node).len() == 1
        || row.is(Trait::ReadsWhole)
    {
        Kind::Alias
    } else if row.is(Trait::Product) {
        Kind::Product
    } else {
        Kind::Other
    }
}

fn spell(attr: &Attr) -> String {
    let text = match attr {
        Attr::Foreign(text) => text.to_string(),
        _ if attr.is_tensor() => return spell_tensor(attr).unwrap_or_default(),
        _ => spelling::attr(attr),
    };
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// The elements, if they are numbers, are few and can be read.
fn spell_tensor(attr: &Attr) -> Option<String> {
    if attr.tensor_shape()?.element_count()? > MOST_ELEMENTS {
        return None;
    }
    let tensor = attr.to_tensor().ok().filter(|tensor| tensor.dtype().width().is_some())?;
    spelling::elements(&tensor).ok()
}
