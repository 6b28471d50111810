//! Shape inference: the shape of each value of a module and, for small tensors, their elements.
//!
//! It believes the parameters of entry points, placeholders and constants, and nothing else that a
//! model declares, since real files have stale shapes. A fact holds whenever its value is computed.
//! An op without a rule gives results of which nothing is known.

pub mod cost;
mod rounds;
mod solver;

use graphfrost_base::{Error, HashMap, Result, err};
use graphfrost_ir::calls::{Call, CallKind};
use graphfrost_ir::{FuncId, Function, Module, NodeId, Table, ValueId, op, order};

use crate::{Bodies, Changed, Pass};

pub use graphfrost_ops::infer::Fact;

pub const PASS: Pass = Pass {
    name: "infer-shapes",
    tensorflow_name: None,
    summary: "Give each value the shape that follows from the inputs' shapes",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, _| annotate(module),
};

/// The facts of one function. They stay true under edits that change no value.
#[derive(Debug, Default)]
pub struct Facts {
    values: Table<ValueId, Option<Fact>>,
    /// Why TensorFlow would reject each node whose operands do not fit it.
    clashes: HashMap<NodeId, String>,
}

impl std::ops::Index<ValueId> for Facts {
    type Output = Fact;

    fn index(&self, value: ValueId) -> &Fact {
        static UNKNOWN: Fact = Fact::UNKNOWN;
        self.values[value].as_ref().unwrap_or(&UNKNOWN)
    }
}

/// What is usually so, though nothing proves it. Facts that rest on it may describe a graph, but
/// must not justify a rewrite.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assumptions {
    /// Each variable always has the shape that it declares.
    pub variables_keep_shapes: bool,
    /// Where the first size of an input is unknown, it is 1.
    pub batch_is_one: bool,
}

/// Fails on recursion.
pub fn infer(module: &Module) -> Result<Table<FuncId, Facts>> {
    solver::solve(module, Assumptions::default())
}

pub fn infer_assuming(module: &Module, assumed: Assumptions) -> Result<Table<FuncId, Facts>> {
    solver::solve(module, assumed)
}

/// An error for each node of the model's graph whose operands' shapes cannot fit, whether or not
/// anything runs it. Nodes after TensorFlow 1 control flow are left out, since they may be dead.
pub fn clashes(module: &Module) -> Result<Vec<Error>> {
    let Some(id) = module.graph else { return Ok(Vec::new()) };
    let (func, facts) = (&module[id], &infer(module)?[id]);
    let optional = order::descendants(func, func.nodes_where(op::is_v1_control_flow));
    let clashing =
        func.nodes().filter(|&node| facts.clashes.contains_key(&node) && !optional[node]);
    Ok(clashing.map(|node| clash(func, node, facts)).collect())
}

/// The nodes that [`clashes`] leaves out because they may be dead.
pub fn conditional_clashes(module: &Module) -> Result<Vec<NodeId>> {
    let Some(id) = module.graph else { return Ok(Vec::new()) };
    let (func, facts) = (&module[id], &infer(module)?[id]);
    let optional = order::descendants(func, func.nodes_where(op::is_v1_control_flow));
    Ok(func.nodes().filter(|&node| facts.clashes.contains_key(&node) && optional[node]).collect())
}

/// Fails if the graph is sure to run a node whose operands' shapes do not fit.
pub fn check(module: &Module) -> Result<()> {
    let facts = infer(module)?;
    let (mut pending, mut seen) = (Vec::from_iter(module.graph), Table::<FuncId, bool>::default());
    while let Some(id) = pending.pop() {
        let func = &module[id];
        let needed = order::ancestors(func, [func.ret()]);
        let optional = order::descendants(func, func.nodes_where(op::is_v1_control_flow));
        for node in
            order::of_body(func)?.into_iter().filter(|&node| needed[node] && !optional[node])
        {
            if facts[id].clashes.contains_key(&node) {
                return Err(clash(func, node, &facts[id]));
            }
            let call = Call::of(module, func, node).filter(|call| call.kind == CallKind::Plain);
            pending.extend(
                call.map(|call| call.callees[0].func).filter(|&callee| seen.insert(callee)),
            );
        }
    }
    Ok(())
}

fn clash(func: &Function, node: NodeId, facts: &Facts) -> Error {
    let operand =
        |&value: &ValueId| match facts[value].constant().and_then(|known| known.integers().ok()) {
            Some(elements) => format!("the values {elements:?}"),
            None => format!("shape {}", facts[value].shape),
        };
    let operands: Vec<_> = func.operands(node).iter().map(operand).collect();
    let error = err!(Invalid, "{} cannot take its operands", func.describe(node))
        .note(format!("they have {}", operands.join(" and ")))
        .note(&facts.clashes[&node]);
    func.blame(node, error)
}

fn annotate(module: &mut Module) -> Result<Changed> {
    let (facts, mut changed) = (infer(module)?, Changed::No);
    for id in module.function_ids() {
        let func = &mut module[id];
        for value in func.nodes().flat_map(|node| func.results(node)).copied().collect::<Vec<_>>() {
            let ty = func.ty(value);
            if let Some(shape) =
                ty.shape.refine(&facts[id][value].shape).filter(|shape| *shape != ty.shape)
            {
                func.set_type(value, ty.clone().with_shape(shape));
                changed = Changed::Yes;
            }
        }
    }
    Ok(changed)
}
