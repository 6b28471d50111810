//! What is the same on every run, found on demand and across calls: the values of small tensors,
//! and the branches that those rule out.
//!
//! The two feed each other, so that a chain of branches, each decided by the one before, is settled
//! in one walk. Questions wait on a stack for the answers that they need; nothing recurses.

use graphfrost_base::{Error, HashMap, IndexMap, Result};
use graphfrost_ir::calls::{self, Call, CallKind, Callee};
use graphfrost_ir::{FuncId, Module, NodeId, Table, Tensor, Use, ValueId, op, order};
use graphfrost_ops::{Declined, Literal, NodeView, Passing, eval, row, through_identities};

use super::buffers::Buffers;
use super::callers::{CallSite, callers};
use super::effects;

/// Predicates and file names are made of small tensors; this keeps weights from being read.
const MOST_ELEMENTS: u64 = 4096;

/// Functions that call one another twice each have exponentially many calls. Past this many answers,
/// no more calls are looked into.
const MOST_ANSWERS: usize = 1 << 21;

pub struct Constants<'m> {
    module: &'m Module,
    callers: Table<FuncId, Vec<CallSite>>,
    buffers: Buffers,
    /// The calls that have been looked into: the caller's scope, the node, and the function it runs.
    entered: IndexMap<(CallScope, NodeId), Callee>,
    answers: HashMap<Question, Answer>,
    stack: Vec<Question>,
}

/// A function as one call runs it, or as any does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CallScope {
    func: FuncId,
    /// An index into [`Constants::entered`].
    call: Option<usize>,
}

impl From<FuncId> for CallScope {
    fn from(func: FuncId) -> Self {
        Self { func, call: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Value(CallScope, ValueId),
    /// Whether the executor finds the node dead on every run.
    IsDead(CallScope, NodeId),
    /// Whether each call of the function is in a branch that is never taken.
    IsNeverCalled(FuncId),
}

#[derive(Clone)]
enum Answer {
    Value(Option<Tensor>),
    Holds(bool),
}

/// Why a question has no answer yet.
enum Halt {
    /// It needs the answer to another, which has been put on the stack.
    Waiting,
    /// A constant could not be read.
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Answered<T> = Result<T, Halt>;

/// Asks all the questions before it waits, so that a node with many is not tried once for each.
fn all<T>(attempts: impl IntoIterator<Item = Answered<T>>) -> Answered<Vec<T>> {
    Vec::from_iter(attempts).into_iter().collect()
}

impl<'m> Constants<'m> {
    /// The module must be verified and free of recursion.
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            callers: callers(module),
            buffers: Buffers::of(module),
            entered: IndexMap::default(),
            answers: HashMap::default(),
            stack: Vec::new(),
        }
    }

    /// What `value` is whenever it is computed at all.
    pub fn value(&mut self, func: FuncId, value: ValueId) -> Result<Option<Tensor>> {
        self.solve(|this| this.try_value(func.into(), value))
    }

    /// The one result of a `Switch` that is ever live.
    pub fn live_port(&mut self, func: FuncId, switch: NodeId) -> Result<Option<usize>> {
        self.solve(|this| this.try_live_port(func.into(), switch))
    }

    /// The one function that an `If` or a `Case` ever runs, as an index among its `count`.
    pub fn chosen_branch(
        &mut self,
        func: FuncId,
        node: NodeId,
        count: usize,
    ) -> Result<Option<usize>> {
        self.solve(|this| this.try_chosen_branch(func.into(), node, count))
    }

    /// Whether TensorFlow's executor finds the node dead on every run.
    pub fn is_dead(&mut self, func: FuncId, node: NodeId) -> Result<bool> {
        self.solve(|this| this.try_holds(Question::IsDead(func.into(), node)))
    }

    fn solve<T>(&mut self, ask: impl Fn(&mut Self) -> Answered<T>) -> Result<T> {
        loop {
            match ask(self) {
                Ok(outcome) => return Ok(outcome),
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::Waiting) => self.empty_stack()?,
            }
        }
    }

    fn empty_stack(&mut self) -> Result<()> {
        while let Some(&question) = self.stack.last() {
            if self.answers.contains_key(&question) {
                self.stack.pop();
                continue;
            }
            match self.work_out(question) {
                Ok(answer) => _ = self.answers.insert(question, answer),
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::Waiting) => {}
            }
        }
        Ok(())
    }

    fn try_answer(&mut self, question: Question) -> Answered<Answer> {
        let answer = self.answers.get(&question).cloned();
        if answer.is_none() {
            self.stack.push(question);
        }
        answer.ok_or(Halt::Waiting)
    }

    fn try_value(&mut self, scope: CallScope, value: ValueId) -> Answered<Option<Tensor>> {
        match self.try_answer(Question::Value(scope, value))? {
            Answer::Value(tensor) => Ok(tensor),
            Answer::Holds(_) => Ok(None),
        }
    }

    fn try_holds(&mut self, question: Question) -> Answered<bool> {
        Ok(matches!(self.try_answer(question)?, Answer::Holds(true)))
    }

    fn try_operand(
        &mut self,
        scope: CallScope,
        node: NodeId,
        index: usize,
    ) -> Answered<Option<Tensor>> {
        match self.module[scope.func].operands(node).get(index) {
            Some(&operand) => self.try_value(scope, operand),
            None => Ok(None),
        }
    }

    fn try_live_port(&mut self, scope: CallScope, node: NodeId) -> Answered<Option<usize>> {
        if op::without_ref(self.module[scope.func].op(node)) != "Switch" {
            return Ok(None);
        }
        let predicate = NodeView::of(&self.module[scope.func], node)["pred"];
        let Some(predicate) = self.try_value(scope, predicate)? else { return Ok(None) };
        Ok(truth(&predicate)?.map(usize::from))
    }

    fn try_chosen_branch(
        &mut self,
        scope: CallScope,
        node: NodeId,
        count: usize,
    ) -> Answered<Option<usize>> {
        let Some(selector) = self.try_operand(scope, node, 0)? else { return Ok(None) };
        Ok(choice(self.module[scope.func].op(node), &selector, count)?)
    }

    fn try_is_dead_value(&mut self, scope: CallScope, value: ValueId) -> Answered<bool> {
        let func = &self.module[scope.func];
        let node = func.producer(value);
        let is_dead = self.try_holds(Question::IsDead(scope, node));
        let live_port = self.try_live_port(scope, node)?;
        Ok(is_dead? || live_port.is_some_and(|live| func.port_index(value) != Some(live)))
    }

    /// Whether this caller is sure not to run its callee.
    fn try_is_idle(&mut self, caller: &CallSite) -> Answered<bool> {
        let (site, callees) = (caller.site, &caller.call.callees);
        let is_never_called = self.try_holds(Question::IsNeverCalled(site.func));
        let mut is_passed_over = false;
        if caller.call.kind == CallKind::Branch {
            let chosen = self.try_chosen_branch(site.func.into(), site.node, callees.len())?;
            is_passed_over = chosen.is_some_and(|it| callees[it].func != caller.callee().func);
        }
        Ok(is_never_called? || is_passed_over)
    }

    fn work_out(&mut self, question: Question) -> Answered<Answer> {
        Ok(match question {
            Question::Value(scope, value) => {
                let tensor = self.work_out_value(scope, value)?;
                Answer::Value(tensor.filter(|tensor| tensor.len() <= MOST_ELEMENTS))
            }
            Question::IsDead(scope, node) => Answer::Holds(self.work_out_deadness(scope, node)?),
            Question::IsNeverCalled(id) => {
                let callers = self.callers[id].clone();
                let idle = all(callers.iter().map(|caller| self.try_is_idle(caller)))?;
                let is_entry = self.module[id].public || callers.is_empty();
                Answer::Holds(!is_entry && !idle.contains(&false))
            }
        })
    }

    fn work_out_deadness(&mut self, scope: CallScope, node: NodeId) -> Answered<bool> {
        let func = &self.module[scope.func];
        if func.op(node) == "ControlTrigger" {
            return Ok(false);
        }
        let is_forward = |source: NodeId| !order::is_back_edge_source(func, source);
        let entries = func.operands(node).iter().filter(|&&it| is_forward(func.producer(it)));
        let operands = all(entries.map(|&operand| self.try_is_dead_value(scope, operand)));
        if op::without_ref(func.op(node)) == "Merge" {
            return Ok(!operands?.contains(&false));
        }
        let controls = func.controls(node).filter(|&before| is_forward(before));
        let controls = all(controls.map(|before| self.try_holds(Question::IsDead(scope, before))))?;
        Ok(operands?.contains(&true) || controls.contains(&true))
    }

    fn work_out_value(&mut self, scope: CallScope, value: ValueId) -> Answered<Option<Tensor>> {
        let func = &self.module[scope.func];
        let node = func.producer(value);
        let Some(port) = func.port_index(value) else { return Ok(None) };
        if self.buffers.is_changed(scope.func, value) {
            return Ok(None);
        }
        match op::without_ref(func.op(node)) {
            "Const" => Ok(Literal::tensor_behind(func, value)),
            op::PARAM => self.argument(scope, node),
            op if row(op).passing == Some(Passing::Each) => self.try_operand(scope, node, port),
            "Merge" if port == 0 => self.merged(scope, node),
            // What a loop carries is another value in each round.
            "Merge" | "NextIteration" => Ok(None),
            op if calls::structure(op).is_some() => self.call_result(scope, node, port),
            _ if effects::forwarded(func, Use::new(node, 0)).is_some() => {
                self.try_operand(scope, node, 0)
            }
            op if row(op).has_kernel() => {
                let operands =
                    all(func.operands(node).iter().map(|&it| self.try_value(scope, it)))?;
                let Some(operands) = operands.into_iter().collect::<Option<Vec<_>>>() else {
                    return Ok(None);
                };
                let results = Declined::optional(eval::evaluate(&func[node], &operands))?;
                Ok(results.and_then(|results| results.into_iter().nth(port)))
            }
            _ => Ok(None),
        }
    }

    /// The value that all of `sources` have, if they have one.
    fn common(&mut self, sources: Vec<(CallScope, ValueId)>) -> Answered<Option<Tensor>> {
        let values = all(sources.into_iter().map(|(scope, value)| self.try_value(scope, value)))?;
        let Some(Some(first)) = values.first() else { return Ok(None) };
        for other in &values[1..] {
            match other {
                Some(other) if first.same_contents(other)? => {}
                _ => return Ok(None),
            }
        }
        Ok(Some(first.clone()))
    }

    fn merged(&mut self, scope: CallScope, merge: NodeId) -> Answered<Option<Tensor>> {
        let func = &self.module[scope.func];
        let operands = func.operands(merge);
        if operands.iter().any(|&it| order::is_back_edge_source(func, func.producer(it))) {
            return Ok(None);
        }
        let dead = all(operands.iter().map(|&operand| self.try_is_dead_value(scope, operand)))?;
        let live = operands.iter().zip(dead).filter(|(_, is_dead)| !is_dead);
        self.common(live.map(|(&operand, _)| (scope, operand)).collect())
    }

    fn call_result(
        &mut self,
        scope: CallScope,
        node: NodeId,
        port: usize,
    ) -> Answered<Option<Tensor>> {
        let module = self.module;
        let Some(Call { kind, callees }) = Call::of(module, &module[scope.func], node) else {
            return Ok(None);
        };
        let chosen = match kind {
            CallKind::Plain => Some(0),
            CallKind::Branch => self.try_chosen_branch(scope, node, callees.len())?,
            _ => None,
        };
        let Some(callee) = chosen.map(|index| &callees[index]) else { return Ok(None) };
        let Some(&returned) = module[callee.func].returned().get(port) else { return Ok(None) };
        if self.answers.len() > MOST_ANSWERS && !self.entered.contains_key(&(scope, node)) {
            return Ok(None);
        }
        let (index, _) = self.entered.insert_full((scope, node), callee.clone());
        self.try_value(CallScope { func: callee.func, call: Some(index) }, returned)
    }

    fn argument(&mut self, scope: CallScope, param: NodeId) -> Answered<Option<Tensor>> {
        let (module, func) = (self.module, &self.module[scope.func]);
        let Some(index) = func.param_index(param) else { return Ok(None) };
        if let Some((&(outer, node), callee)) = scope.call.and_then(|it| self.entered.get_index(it))
        {
            let operand = callee.operand_for(module, index);
            return operand.map_or(Ok(None), |operand| self.try_operand(outer, node, operand));
        }
        if func.public {
            return Ok(None);
        }
        let callers = self.callers[scope.func].clone();
        let idle = all(callers.iter().map(|caller| self.try_is_idle(caller)))?;
        let active = callers.iter().zip(idle).filter(|(_, is_idle)| !is_idle);
        let passed: Option<Vec<_>> =
            active.map(|(caller, _)| passed_by(module, caller, index)).collect();
        passed.map_or(Ok(None), |sources| self.common(sources))
    }
}

/// What a caller passes as the parameter `index`, unless a loop changes it from round to round.
fn passed_by(module: &Module, caller: &CallSite, index: usize) -> Option<(CallScope, ValueId)> {
    let operand = caller.callee().operand_for(module, index)?;
    if caller.call.kind == CallKind::Loop {
        let body = &module[caller.call.callees.last()?.func];
        if through_identities(body, *body.returned().get(index)?) != body.param(index) {
            return None;
        }
    }
    let site = caller.site;
    Some((site.func.into(), module[site.func].operand(site.node, operand)))
}

fn truth(predicate: &Tensor) -> Result<Option<bool>> {
    let dtype = predicate.dtype();
    if !predicate.dims().is_empty() || dtype.is_complex() || dtype.width().is_none() {
        return Ok(None);
    }
    Ok(Some(dtype.widen(&predicate.bytes()?) != 0.0))
}

fn choice(op: &str, selector: &Tensor, branches: usize) -> Result<Option<usize>> {
    if op.ends_with("If") {
        return Ok(truth(selector)?.map(|holds| usize::from(!holds)));
    }
    if !selector.dims().is_empty() || !selector.dtype().is_integral() {
        return Ok(None);
    }
    let index = selector.integers()?[0];
    // The last branch is the default.
    Ok(Some(usize::try_from(index).unwrap_or(usize::MAX).min(branches - 1)))
}
