//! Goes through a module's graph and the functions that it calls, and gives each node to its rule.
//!
//! A node that cannot be translated has no values, and nor has anything after it. The walk goes on,
//! so that the refusal names every op that has no rule.

use graphfrost_base::{HashMap, Result, err, escaped};
use graphfrost_ir::{DType, FuncId, Function, Module, NodeId, Table, ValueId, order};
use graphfrost_ops::{Declined, NodeView, Trait, row};
use graphfrost_portable::{Builder, Gaps, Graph, Origin, Value};

use crate::interface::{self, Interface};
use crate::loops::LoopHistory;
use crate::node::{TfNode, require};
use crate::rules::{Translation, complex};
use crate::{control, rules};

/// What each value of one call of a function has become.
pub(crate) type Translated = Table<ValueId, Option<Value>>;

pub(crate) struct Translator<'m> {
    pub module: &'m Module,
    pub interface: &'m Interface,
    pub builder: Builder,
    gaps: Gaps,
    pub loops: HashMap<(FuncId, NodeId), LoopHistory>,
    /// How many calls and regions are open.
    pub depth: usize,
    pub is_in_branch: bool,
    pub is_in_init_op: bool,
    /// The keys and the values of each table that the init op fills.
    pub tables: HashMap<usize, [Value; 2]>,
}

/// The module must be frozen, so that its graph has no effects.
pub fn translate(module: &Module, interface: &Interface) -> Result<Graph> {
    let id = module.graph_id();
    let mut translator = Translator {
        module,
        interface,
        builder: Builder::default(),
        gaps: Gaps::default(),
        loops: HashMap::default(),
        depth: 0,
        is_in_branch: false,
        is_in_init_op: true,
        tables: HashMap::default(),
    };
    for init in module.initializers.iter().filter_map(|name| module.find(name)) {
        translator.call(init, &[])?;
    }
    translator.is_in_init_op = false;
    let func = &module[id];
    let mut values = interface.declare_inputs(&mut translator.builder, func)?;
    translator.nodes(id, &order::of_body(func)?, &mut values)?;
    let Translator { mut builder, gaps, .. } = translator;
    gaps.check()?;
    interface::check_dtypes(func)?;

    let result = |index: usize| values[func.returned()[index]].expect("there was no gap");
    interface.attach_state(&mut builder, result)?;
    let outputs = interface.name_outputs(&mut builder, result)?;
    let graph = builder.finish(outputs);
    graph.verify()?;
    Ok(graph)
}

pub(crate) fn origin(func: &Function, node: NodeId) -> Origin {
    let node = &func[node];
    Origin { name: node.name.clone(), op: node.op.clone(), location: node.location.clone() }
}

impl Translator<'_> {
    /// Fails only if a weight cannot be read.
    pub(crate) fn nodes(
        &mut self,
        id: FuncId,
        nodes: &[NodeId],
        values: &mut Translated,
    ) -> Result<()> {
        let func = &self.module[id];
        for &node in nodes.iter().filter(|&&node| !func.is_param(node)) {
            self.builder.origin = origin(func, node);
            let results = match self.node(id, node, values).map_err(Declined::from) {
                Ok(results) => results.unwrap_or_default(),
                Err(Declined::Failed(error)) => return Err(func.blame(node, error)),
                Err(Declined::Because(reason)) => {
                    self.gaps
                        .add(format!("{}: {reason}", escaped(func.op(node))), &func[node].name);
                    Vec::new()
                }
                Err(Declined::NoMatch) => Vec::new(),
            };
            for &result in func.results(node) {
                values[result] = func.port_index(result).and_then(|it| results.get(it)).copied();
                if values[result].is_none() && !results.is_empty() && !func.uses(result).is_empty()
                {
                    let what = format!("{}: a result other than its first is used", func.op(node));
                    self.gaps.add(what, &func[node].name);
                }
            }
        }
        Ok(())
    }

    /// The node's leading results. `None` if it has a gap, or comes after one.
    fn node(
        &mut self,
        id: FuncId,
        node: NodeId,
        values: &mut Translated,
    ) -> Result<Option<Vec<Value>>> {
        let func = &self.module[id];
        let operands: Option<Vec<_>> = func.operands(node).iter().map(|&it| values[it]).collect();
        if let Some(form) = control::Form::of(self.module, func, node) {
            return operands
                .map_or(Ok(None), |operands| self.control(id, node, form, &operands, values));
        }
        let (op, row) = (func.op(node), row(func.op(node)));
        if row.passing.is_some() && !row.is(Trait::Steers) || op == "NoOp" {
            return Ok(operands);
        }
        if row.is(Trait::MakesTable) {
            return Ok(Some(vec![self.open_table(id, node)?]));
        }
        if self.fills_table(op) {
            return self.fill_table(id, node, values).map(|()| Some(Vec::new()));
        }
        let Some(rule) = rules::find(op) else {
            self.gaps.add(escaped(op).to_string(), &func[node].name);
            return Ok(None);
        };
        let Some(operands) = operands else { return Ok(None) };
        let is_complex = |&value: &ValueId| func.ty(value).dtype.is_some_and(DType::is_complex);
        if !func.operands(node).iter().chain(func.results(node)).any(is_complex) {
            return self.apply(rule, func, node, &operands).map(Some);
        }
        if let Some(rule) = rules::find_complex(op) {
            return self.apply(rule, func, node, &operands).map(Some);
        }
        require(complex::BY_PARTS.split_whitespace().any(|it| it == op), "it has complex numbers")?;
        let (mut real, mut imaginary) = (operands.clone(), operands);
        for (index, _) in func.operands(node).iter().enumerate().filter(|(_, it)| is_complex(it)) {
            [real[index], imaginary[index]] = self.builder.parts(real[index])?;
        }
        let mut results = self.apply(rule, func, node, &real)?;
        if func.results(node).iter().any(is_complex) {
            for (result, other) in results.iter_mut().zip(self.apply(rule, func, node, &imaginary)?)
            {
                *result = complex::complex(&mut self.builder, [*result, other])?;
            }
        }
        Ok(Some(results))
    }

    fn apply(
        &mut self,
        rule: &Translation,
        func: &Function,
        node: NodeId,
        operands: &[Value],
    ) -> Result<Vec<Value>> {
        let view = match NodeView::new(&func[node], operands) {
            Some(view) if !func[node].is_generic() => view,
            _ => return Err(err!(Unsupported, "its caller chooses an attribute")),
        };
        let node = TfNode::new(view, func.results(node).len(), self.is_in_branch);
        let results = rule.apply(&mut self.builder, &node)?;
        node.check_all_read()?;
        Ok(results)
    }
}
