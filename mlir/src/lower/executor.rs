//! Bodies in executor form. Islands dissolve into their ops, and the two halves of a
//! `NextIteration` join.

use graphfrost_base::{Result, err, escaped};
use graphfrost_ir::{BodyKind, Naming, Node, NodeId, ValueId, op, signature};

use super::function::FunctionLowering;
use super::scope::Bound;
use crate::syntax::MlirOp;

/// The ops and the copies of a [`graphfrost_ir::Island`].
pub(super) type Dissolved = (Vec<NodeId>, Vec<NodeId>);

impl<'s> FunctionLowering<'_, '_, 's> {
    /// Returns the nodes whose control tokens are fetched.
    pub(super) fn graph(&mut self, graph: &mut MlirOp<'s>) -> Result<Vec<NodeId>> {
        self.func.kind = BodyKind::Graph;
        let (ops, fetch) = contents(graph, "tf_executor.fetch");
        let mark = self.scope.open();
        for mut op in ops {
            let results = self.executor_op(&mut op);
            let results = results.map_err(|error| self.lowering.parser.blame(op.at, error))?;
            self.scope.define_results(&op, &results)?;
        }
        let (values, controls) = self.scope.inputs(&self.func, &fetch.operands)?;
        self.scope.close(mark);
        self.scope.define_results(graph, &Vec::from_iter(values.into_iter().map(Bound::Value)))?;
        Ok(controls)
    }

    fn executor_op(&mut self, op: &mut MlirOp<'s>) -> Result<Vec<Bound>> {
        match op.name.strip_prefix("tf_executor.") {
            Some("island") => self.island(op),
            Some("NextIteration.Source") => self.source(op),
            Some("NextIteration.Sink") => self.sink(op).map(|()| Vec::new()),
            Some("SwitchN") => self.control_flow(op, "_SwitchN"),
            Some(kind) if op::is_v1_control_flow(kind) => {
                self.control_flow(op, &String::from(kind))
            }
            _ => Err(err!(Invalid, "{} cannot stand directly in a graph", escaped(&op.name))
                .help("put it in a tf_executor.island")),
        }
    }

    /// Each op of an island waits for the one before, and its results for the last.
    fn island(&mut self, island: &mut MlirOp<'s>) -> Result<Vec<Bound>> {
        let (inputs, mut before) = self.scope.inputs(&self.func, &island.operands)?;
        if !inputs.is_empty() {
            return Err(err!(Invalid, "an island's operands must all be control tokens"));
        }
        let (ops, end) = contents(island, "tf_executor.yield");
        let (mark, mut nodes) = (self.scope.open(), Vec::new());
        for mut op in ops {
            let node = self.op(&mut op, self.func.body())?;
            self.func.set_controls(node, &before);
            before = vec![node];
            nodes.push(node);
        }
        let mut yielded = self.scope.values(&self.func, &end.operands)?;
        self.scope.close(mark);
        let last = match nodes.last() {
            Some(&last) => last,
            None => self.fill_empty_island(island, &before, &mut yielded)?,
        };
        let wraps = nodes.len() <= 1 && yielded == self.func.results(last);
        let values = Vec::from_iter(yielded.into_iter().map(|value| self.after(last, value)));
        if !wraps && !nodes.is_empty() {
            let producers = values.iter().map(|&value| self.func.producer(value));
            self.islands.push((nodes, producers.filter(|&node| node != last).collect()));
        }
        Ok(values.into_iter().map(Bound::Value).chain([Bound::Control(last)]).collect())
    }

    /// Adds the op of an island that has none, and makes `yielded` its results. The island is done
    /// when the values that it passes on are ready.
    fn fill_empty_island(
        &mut self,
        island: &MlirOp<'s>,
        controls: &[NodeId],
        yielded: &mut Vec<ValueId>,
    ) -> Result<NodeId> {
        let (located, func) =
            (self.lowering.located(&island.position, &island.loc)?, &mut self.func);
        let types = Vec::from_iter(yielded.iter().map(|&value| func.ty(value).clone()));
        // An identity would read a ref, which has to stay one.
        if types.is_empty() || types.iter().any(|ty| ty.is_ref) {
            let producers = yielded.iter().map(|&value| func.producer(value));
            let waits = producers.filter(|&producer| !func.is_param(producer));
            let waits = Vec::from_iter(controls.iter().copied().chain(waits));
            let node = func.add_node(func.end(), located.recast("NoOp"), &[], []);
            func.set_controls(node, &waits);
            return Ok(node);
        }
        let identity = located.recast(if types.len() == 1 { "Identity" } else { "IdentityN" });
        let node = func.add_node(func.end(), identity, yielded, types);
        signature::derive_attrs(func, node);
        func.set_controls(node, controls);
        *yielded = func.results(node).to_vec();
        Ok(node)
    }

    /// `value`, once `node` has run.
    fn after(&mut self, node: NodeId, value: ValueId) -> ValueId {
        let func = &mut self.func;
        if func.producer(value) == node {
            return value;
        }
        let ty = func.ty(value).clone();
        let copy = func[node].part(if ty.is_ref { "RefIdentity" } else { "Identity" });
        let copy =
            func.add_node(func.end(), Node { naming: Naming::Scaffold, ..copy }, &[value], [ty]);
        signature::derive_attrs(func, copy);
        func.push_control(copy, node);
        func.result(copy, 0)
    }

    fn control_flow(&mut self, op: &mut MlirOp<'s>, kind: &str) -> Result<Vec<Bound>> {
        let (operands, controls) = self.scope.inputs(&self.func, &op.operands)?;
        op.result_types.pop();
        let is_ref = matches!(kind, "Enter" | "Exit" | "Switch" | "Merge")
            && op.result_types.first().is_some_and(|ty| ty.is_ref);
        op.name = format!("tf.{}{kind}", if is_ref { "Ref" } else { "" });
        let end = self.func.end();
        let node = self.lowering.add_node(&mut self.func, end, op, &operands)?;
        self.func.set_controls(node, &controls);
        let results = self.func.results(node).iter().map(|&value| Bound::Value(value));
        Ok(results.chain([Bound::Control(node)]).collect())
    }

    fn source(&mut self, op: &mut MlirOp<'s>) -> Result<Vec<Bound>> {
        op.name = "tf.NextIteration".into();
        let ty = op.result_types.first().cloned().unwrap_or_default();
        let node = self.func.add_node(self.func.end(), self.lowering.node(op)?, &[], [ty]);
        Ok(vec![Bound::Value(self.func.result(node, 0)), Bound::Token(node), Bound::Control(node)])
    }

    /// The node takes the sink's place, name and inputs.
    fn sink(&mut self, op: &mut MlirOp<'s>) -> Result<()> {
        let token =
            op.operands.first().map(|token| self.scope.find(&self.func, token)).transpose()?;
        let id = match token {
            Some(Bound::Token(id)) if self.func.operands(id).is_empty() => id,
            _ => {
                return Err(err!(
                    Invalid,
                    "a NextIteration.Sink needs the token of a source of its own"
                ));
            }
        };
        let (operands, controls) = self.scope.inputs(&self.func, &op.operands[1..])?;
        let is_ref = operands.first().is_some_and(|&value| self.func.ty(value).is_ref);
        op.name = if is_ref { "tf.RefNextIteration" } else { "tf.NextIteration" }.into();
        let (mut node, func) = (self.lowering.node(op)?, &mut self.func);
        if node.name.is_empty() {
            node.name = func[id].name.clone();
        }
        func[id] = node;
        func.set_operands(id, &operands);
        func.set_controls(id, &controls);
        func.move_node(id, func.end());
        signature::derive_attrs(func, id);
        Ok(())
    }
}

/// The ops in a graph or an island, and its terminator, which may be left out if it has no operands.
fn contents<'s>(op: &mut MlirOp<'s>, terminator: &str) -> (Vec<MlirOp<'s>>, MlirOp<'s>) {
    let mut ops = op.regions.pop().flatten().unwrap_or_default().ops;
    let end = ops.pop_if(|last| last.name == terminator).unwrap_or_default();
    (ops, end)
}
