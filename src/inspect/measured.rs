//! The shapes and the cost of a rehearsed graph.

use graphfrost_ir::{
    FuncId, Function, NodeId, Port, Shape, Table, Type, ValueId, op, order, verify,
};
use graphfrost_passes::shapes::cost::{self, Macs};
use graphfrost_passes::shapes::{self, Assumptions, Facts};

use super::rehearsal::Rehearsal;
use super::{GraphForm, NodeSummary, TensorSummary, TensorType};

/// A graph with the shape of each value.
pub struct Shaped {
    pub rehearsal: Rehearsal,
    /// `None` for a graph that is unsound or recursive.
    facts: Option<Table<FuncId, Facts>>,
}

/// A graph with the multiply-adds of each node too.
pub struct Measured {
    pub shaped: Shaped,
    pub costs: Table<FuncId, Table<NodeId, Macs>>,
}

const AS_DECLARED: Assumptions = Assumptions { variables_keep_shapes: true, batch_is_one: false };

impl Shaped {
    pub fn of(rehearsal: Rehearsal) -> Self {
        let module = &rehearsal.module;
        let is_sound = rehearsal.form != GraphForm::AsSaved || verify::check(module).is_ok();
        let facts = if is_sound { shapes::infer_assuming(module, AS_DECLARED).ok() } else { None };
        Self { rehearsal, facts }
    }

    pub fn graph_id(&self) -> FuncId {
        self.rehearsal.module.graph_id()
    }

    pub fn ty(&self, id: FuncId, value: ValueId) -> TensorType {
        let shape = self.facts.as_ref().map(|facts| facts[id][value].shape.clone());
        let declared = self.rehearsal.module[id].ty(value).clone();
        TensorType::of(&declared.with_shape(shape.unwrap_or_default()))
    }

    /// Describes the rehearsal's inputs or outputs.
    pub fn tensors(&self, ends: &[(String, String)]) -> Vec<TensorSummary> {
        let describe =
            |((key, tensor), value): (&(String, String), Option<ValueId>)| TensorSummary {
                key: key.clone(),
                tensor: tensor.clone(),
                ty: value.map_or(TensorType::of(&Type::UNKNOWN), |it| self.ty(self.graph_id(), it)),
            };
        ends.iter().zip(self.rehearsal.values(ends)).map(describe).collect()
    }

    pub fn measure(self) -> Measured {
        let module = &self.rehearsal.module;
        let costs = self.facts.as_ref().and_then(|facts| {
            let costs = cost::of_nodes(module, facts).ok()?;
            let (id, graph) = (self.graph_id(), self.rehearsal.graph());
            if graph.nodes().all(|node| costs[id][node].is_some()) {
                return Some(costs);
            }
            let of_one = Assumptions { batch_is_one: true, ..AS_DECLARED };
            cost::of_nodes(module, &shapes::infer_assuming(module, of_one).ok()?).ok()
        });
        Measured { shaped: self, costs: costs.unwrap_or_default() }
    }
}

impl Measured {
    /// The multiply-adds of what the outputs need.
    pub fn macs(&self) -> Macs {
        let (rehearsal, costs) = (&self.shaped.rehearsal, &self.costs[self.shaped.graph_id()]);
        let graph = rehearsal.graph();
        let outputs = rehearsal.values(&rehearsal.outputs).into_iter();
        let roots: Vec<_> = outputs.map(|it| Some(graph.producer(it?))).collect::<Option<_>>()?;
        if roots.is_empty() {
            return None;
        }
        let is_needed = order::ancestors(graph, roots);
        cost::sum(graph.nodes().filter(|&node| is_needed[node]).map(|node| costs[node]))
    }

    /// The elements of the float constants of rank 1 or more, in the graph and its functions.
    pub fn float_elements(&self) -> u64 {
        let functions = self.shaped.rehearsal.module.functions();
        let each =
            functions.flat_map(|(_, func)| func.nodes().map(|node| float_elements(func, node)));
        each.fold(0, u64::saturating_add)
    }

    pub fn node_list(&self) -> Vec<NodeSummary> {
        let (id, graph) = (self.shaped.graph_id(), self.shaped.rehearsal.graph());
        let describe = |node| NodeSummary {
            name: graph[node].name.to_string(),
            op: op_name(graph, node).to_owned(),
            inputs: inputs(graph, node),
            outputs: graph.results(node).iter().map(|&it| self.shaped.ty(id, it)).collect(),
            macs: self.costs[id][node],
        };
        running_order(graph).into_iter().map(describe).collect()
    }
}

/// A graph with a cycle has no such order, and stays as it is listed.
pub fn running_order(func: &Function) -> Vec<NodeId> {
    order::of_body(func).unwrap_or_else(|_| func.nodes().collect())
}

/// A GraphDef spells a direct call as the name of its function.
pub fn op_name(func: &Function, node: NodeId) -> &str {
    let callee = match (func.op(node), graphfrost_ir::calls::structure(func.op(node))) {
        (op::CALL | op::FUNC_CALL, Some((_, &[key]))) => func[node].attrs.func(key),
        _ => None,
    };
    callee.unwrap_or(func.op(node))
}

/// The shape of a constant that is in the graph, or in a file beside it.
pub fn constant_shape(func: &Function, node: NodeId) -> Option<Shape> {
    match func.op(node) {
        "Const" => func[node].attrs.get("value")?.tensor_shape(),
        "ImmutableConst" => func[node].attrs.shape("shape"),
        _ => None,
    }
}

/// The elements of a float constant of rank 1 or more, and 0 for any other node.
pub fn float_elements(func: &Function, node: NodeId) -> u64 {
    let is_float = |&value: &ValueId| func.ty(value).dtype.is_some_and(|dtype| dtype.is_float());
    match constant_shape(func, node) {
        Some(shape) if shape.rank() > Some(0) && func.results(node).iter().any(is_float) => {
            shape.element_count().unwrap_or(0)
        }
        _ => 0,
    }
}

fn inputs(func: &Function, node: NodeId) -> Vec<String> {
    let tensor = |&value: &ValueId| {
        let name = &func[func.producer(value)].name;
        match func.port(value) {
            Port::Index(0) => name.to_string(),
            Port::Index(port) => format!("{name}:{port}"),
            Port::Named(argument, None) => format!("{name}:{argument}"),
            Port::Named(argument, Some(index)) => format!("{name}:{argument}:{index}"),
        }
    };
    let controls = func.controls(node).map(|before| format!("^{}", func[before].name));
    func.operands(node).iter().map(tensor).chain(controls).collect()
}
