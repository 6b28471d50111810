//! A graph body as a `tf_executor.graph` with one op in each island.

use graphfrost_base::Result;
use graphfrost_ir::{DType, Function, NodeId, Shape, Type, op, order};

use super::MlirPrinter;
use super::function::node_entries;
use super::tokens::{put_string, put_type};

impl MlirPrinter<'_> {
    pub(super) fn graph(&mut self, func: &Function) -> Result<()> {
        let (order, returned) = (order::topological(func)?, func.returned());
        self.line()?;
        if !returned.is_empty() {
            put!(self.text, "%graph:{} = ", returned.len());
        }
        self.text.push_str("tf_executor.graph");
        self.open();
        for &node in order.iter().filter(|&&node| order::is_back_edge_source(func, node)) {
            self.source(func, node)?;
        }
        for node in order {
            self.line()?;
            self.graph_op(func, node)?;
        }
        self.line()?;
        self.terminator("tf_executor.fetch", func, returned, &controls(func, func.ret()))?;
        self.close();
        self.line()?;
        self.text.push_str("func.return");
        if !returned.is_empty() {
            let results =
                Vec::from_iter((0..returned.len()).map(|index| format!("%graph#{index}")));
            put!(self.text, " {} : ", results.join(", "));
            self.types(func, returned, 0);
        }
        Ok(())
    }

    /// `%3, %c3 = `, with `%t3` between them for a source.
    fn define_with_control(&mut self, func: &Function, node: NodeId, has_token: bool) {
        let (number, has_results) = self.define_results(func, node);
        self.text.push_str(if has_results { ", " } else { "" });
        if has_token {
            put!(self.text, "%t{number}, ");
        }
        put!(self.text, "%c{number} = ");
        self.controls[node] = format!("%c{number}");
    }

    fn source(&mut self, func: &Function, node: NodeId) -> Result<()> {
        self.line()?;
        self.define_with_control(func, node, true);
        self.text.push_str("tf_executor.NextIteration.Source");
        self.short_tail(func, node, &[])
    }

    fn graph_op(&mut self, func: &Function, node: NodeId) -> Result<()> {
        let (kind, controls) = (op::without_ref(func.op(node)), controls(func, node));
        if kind == "NextIteration" {
            let token = self.controls[node].replace('c', "t");
            put!(self.text, "tf_executor.NextIteration.Sink[{token}] ");
            self.operands(func.operands(node), &controls);
            return self.short_tail(func, node, &[]);
        }
        self.define_with_control(func, node, false);
        if op::is_v1_control_flow(kind) {
            return self.control_flow(func, node, kind, &controls);
        }
        self.text.push_str("tf_executor.island");
        if !controls.is_empty() {
            self.text.push('(');
            self.operands(&[], &controls);
            self.text.push(')');
        }
        self.text.push_str(" wraps ");
        self.op(func, node)
    }

    fn control_flow(
        &mut self,
        func: &Function,
        node: NodeId,
        kind: &str,
        controls: &[NodeId],
    ) -> Result<()> {
        let name = format!("tf_executor.{kind}");
        if !has_one_type(func, node, kind) {
            return self.generic(&name, func, node, Some(controls));
        }
        put!(self.text, "{name} ");
        self.operands(func.operands(node), controls);
        if kind != "Enter" {
            return self.short_tail(func, node, &[]);
        }
        let attrs = &func[node].attrs;
        self.text.push_str(" frame ");
        put_string(
            &mut self.text,
            attrs.get("frame_name").and_then(|name| name.as_bytes()).unwrap_or_default(),
        );
        if let Some(iterations) = attrs.int("parallel_iterations") {
            put!(self.text, " parallel_iterations {iterations}");
        }
        self.text.push_str(if attrs.flag("is_constant") { " constant" } else { "" });
        self.short_tail(func, node, &["frame_name", "parallel_iterations", "is_constant"])
    }

    /// `: type {attributes} loc(...)`, without the attributes that have been `said`.
    fn short_tail(&mut self, func: &Function, node: NodeId, said: &[&str]) -> Result<()> {
        self.text.push_str(" : ");
        let result = func.results(node).first();
        put_type(&mut self.text, result.map_or(&Type::UNKNOWN, |&value| func.ty(value)));
        let mut entries = node_entries(&func[node].attrs);
        entries.retain(|(key, _)| !said.contains(&key.as_str()));
        self.dict(" ", entries)?;
        self.location(&func[node]);
        Ok(())
    }
}

/// A parameter has no token, and is ready before any node runs.
fn controls(func: &Function, node: NodeId) -> Vec<NodeId> {
    func.controls(node).filter(|&control| !func.is_param(control)).collect()
}

/// Whether the op's custom syntax, which states one type, says all there is.
fn has_one_type(func: &Function, node: NodeId, kind: &str) -> bool {
    let values = func.operands(node).iter().chain(func.results(node));
    let mut types: Vec<_> = values.map(|&value| func.ty(value)).collect();
    let is_scalar = |ty: &Type, dtype| *ty == Type::new(dtype, Shape::scalar());
    let others_fit = match kind {
        "Switch" => types.len() == 4 && is_scalar(types.remove(1), DType::BOOL),
        "Merge" => types.pop().is_some_and(|index| is_scalar(index, DType::INT32)),
        "Enter" => func[node].attrs.int("parallel_iterations").is_none_or(|count| count > 0),
        _ => matches!(kind, "Exit" | "LoopCond"),
    };
    others_fit && types.windows(2).all(|pair| pair[0] == pair[1])
}
