//! Follows a value back to the node that computes it, through identities and in and out of calls.

use graphfrost_base::{HashMap, Result, err, limits};
use graphfrost_ir::calls::{Call, CallKind};
use graphfrost_ir::{FuncId, Function, Module, NodeId, ValueId, op};
use graphfrost_ops::{Trait, row};

/// One run of a function. A function has one for each chain of calls that leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Activation(u32);

impl Activation {
    pub const GRAPH: Self = Self(0);
}

struct ActivationData {
    func: FuncId,
    caller: Option<(Activation, NodeId)>,
    depth: usize,
}

pub struct CallTracer<'m> {
    pub module: &'m Module,
    runs: Vec<ActivationData>,
    entered: HashMap<(Activation, NodeId), Option<Activation>>,
    origins: HashMap<(Activation, ValueId), (Activation, ValueId)>,
    nodes_entered: usize,
}

impl<'m> CallTracer<'m> {
    pub fn new(module: &'m Module, graph: FuncId) -> Self {
        Self {
            module,
            runs: vec![ActivationData { func: graph, caller: None, depth: 0 }],
            entered: HashMap::default(),
            origins: HashMap::default(),
            nodes_entered: 0,
        }
    }

    pub fn func(&self, run: Activation) -> &'m Function {
        &self.module[self.data(run).func]
    }

    pub fn func_id(&self, run: Activation) -> FuncId {
        self.data(run).func
    }

    /// The run that `node` starts, if it is a plain call that fits its function.
    pub fn enter(&mut self, run: Activation, node: NodeId) -> Result<Option<Activation>> {
        let func = self.func(run);
        if !is_plain_call(func.op(node)) {
            return Ok(None);
        }
        if let Some(&known) = self.entered.get(&(run, node)) {
            return Ok(known);
        }
        let callee = Call::of(self.module, func, node)
            .filter(|call| call.kind == CallKind::Plain)
            .map(|call| call.callees[0].func)
            .filter(|&callee| self.module[callee].params().len() == func.operands(node).len());
        let started = callee.map(|callee| self.start(callee, run, node)).transpose()?;
        self.entered.insert((run, node), started);
        Ok(started)
    }

    fn start(&mut self, func: FuncId, run: Activation, call: NodeId) -> Result<Activation> {
        let depth = self.data(run).depth + 1;
        self.nodes_entered += self.module[func].nodes().count() + self.module[func].params().len();
        if depth > limits::CALL_DEPTH || self.nodes_entered > limits::INLINED_NODES {
            return Err(err!(Limit, "the restore op's calls are recursive or nested too deeply"));
        }
        self.runs.push(ActivationData { func, caller: Some((run, call)), depth });
        Ok(Activation(self.runs.len() as u32 - 1))
    }

    /// Where a value really comes from. On a cycle of identities, that is one of them.
    pub fn origin(&mut self, run: Activation, value: ValueId) -> Result<(Activation, ValueId)> {
        let (mut at, mut path) = ((run, value), Vec::new());
        while let Some(next) = self.step(at.0, at.1)? {
            // A value on the path stands for itself until the end is known, which stops a cycle.
            if let Some(&known) = self.origins.get(&at) {
                at = known;
                break;
            }
            self.origins.insert(at, at);
            path.push(std::mem::replace(&mut at, next));
        }
        self.origins.extend(path.into_iter().map(|passed| (passed, at)));
        Ok(at)
    }

    /// The origin of an operand, if the node has it.
    pub fn operand(
        &mut self,
        run: Activation,
        node: NodeId,
        index: usize,
    ) -> Result<Option<(Activation, ValueId)>> {
        let operand = self.func(run).operands(node).get(index);
        operand.map(|&operand| self.origin(run, operand)).transpose()
    }

    fn step(&mut self, run: Activation, value: ValueId) -> Result<Option<(Activation, ValueId)>> {
        let func = self.func(run);
        let (node, port) = (func.producer(value), func.port_index(value));
        let pick =
            |run, values: &[ValueId], index: Option<usize>| Some((run, *values.get(index?)?));
        Ok(match func.op(node) {
            op if row(op).is_identity() || row(op).is(Trait::CopiesBuffer) => {
                pick(run, func.operands(node), port)
            }
            op::PARAM => self.data(run).caller.and_then(|(outer, call)| {
                pick(outer, self.func(outer).operands(call), func.param_index(node))
            }),
            _ => (self.enter(run, node)?)
                .and_then(|inner| pick(inner, self.func(inner).returned(), port)),
        })
    }

    fn data(&self, run: Activation) -> &ActivationData {
        &self.runs[run.0 as usize]
    }
}

pub fn is_plain_call(op: &str) -> bool {
    graphfrost_ir::calls::structure(op).is_some_and(|(kind, _)| kind == CallKind::Plain)
}
