//! The values of small tensors that are the same on every run, found on demand and across calls.

use graphfrost_base::HashMap;
use graphfrost_ir::calls::CallKind;
use graphfrost_ir::{FuncId, Module, NodeId, Table, Tensor, Use, ValueId, op};

use super::callers::{CallSite, callers};
use super::effects;
use crate::eval;

/// Predicates and file names are made of small tensors; this keeps weights from being read.
const MOST_ELEMENTS: u64 = 4096;

type Key = (FuncId, ValueId);

pub struct Constants<'m> {
    module: &'m Module,
    callers: Table<FuncId, Vec<CallSite>>,
    known: HashMap<Key, Option<Tensor>>,
}

/// How a value follows from others.
enum Rule {
    Is(Option<Tensor>),
    /// It is one of these, so it is constant if they all are the same.
    AnyOf(Vec<Key>),
    Evaluate(NodeId),
}

impl<'m> Constants<'m> {
    /// The module must be verified and free of recursion.
    pub fn new(module: &'m Module) -> Self {
        Self { module, callers: callers(module), known: HashMap::default() }
    }

    /// What `value` is whenever it is computed at all.
    pub fn value(&mut self, func: FuncId, value: ValueId) -> Option<Tensor> {
        let mut path = vec![self.open((func, value))];
        while let Some((key, rule, needs, found)) = path.last_mut() {
            let outcome = match needs.get(found.len()).map(|need| (*need, self.known.get(need))) {
                Some((_, Some(Some(tensor)))) => {
                    found.push(tensor.clone());
                    continue;
                }
                Some((need, None)) => {
                    path.push(self.open(need));
                    continue;
                }
                Some((_, Some(None))) => None,
                None => self.apply(*key, rule, found),
            };
            self.known.insert(*key, outcome.filter(|tensor| tensor.len() <= MOST_ELEMENTS));
            path.pop();
        }
        self.known[&(func, value)].clone()
    }

    fn open(&self, key: Key) -> (Key, Rule, Vec<Key>, Vec<Tensor>) {
        let rule =
            self.known.get(&key).map_or_else(|| self.rule(key), |known| Rule::Is(known.clone()));
        let needs = match &rule {
            Rule::Is(_) => Vec::new(),
            Rule::AnyOf(sources) => sources.clone(),
            Rule::Evaluate(node) => {
                self.module[key.0].operands(*node).iter().map(|&operand| (key.0, operand)).collect()
            }
        };
        (key, rule, needs, Vec::new())
    }

    fn apply(&self, (id, value): Key, rule: &Rule, found: &[Tensor]) -> Option<Tensor> {
        match rule {
            Rule::Is(known) => known.clone(),
            Rule::AnyOf(_) => {
                let (first, rest) = found.split_first()?;
                rest.iter()
                    .all(|other| first.same_contents(other).unwrap_or(false))
                    .then(|| first.clone())
            }
            Rule::Evaluate(node) => eval::evaluate(&self.module[id][*node], found)?
                .get(self.module[id].port_index(value)?)
                .cloned(),
        }
    }

    fn rule(&self, (id, value): Key) -> Rule {
        let func = &self.module[id];
        let node = func.producer(value);
        let copy_of = |index| {
            func.operands(node)
                .get(index)
                .map_or(Rule::Is(None), |&source| Rule::AnyOf(vec![(id, source)]))
        };
        match func.op(node) {
            "Const" => Rule::Is(func.constant(value)),
            op::PARAM => self.arguments(id, node).map_or(Rule::Is(None), Rule::AnyOf),
            "IdentityN" => func.port_index(value).map_or(Rule::Is(None), copy_of),
            // These are what a value is in some round of a loop, or down some branch.
            "Merge" | "RefMerge" | "NextIteration" | "RefNextIteration" => Rule::Is(None),
            _ if effects::forwarded(func, Use::new(node, 0)).is_some() => copy_of(0),
            op if eval::supports(op) => Rule::Evaluate(node),
            _ => Rule::Is(None),
        }
    }

    /// All that is ever passed for a parameter, if that is known.
    fn arguments(&self, id: FuncId, param: NodeId) -> Option<Vec<Key>> {
        let module = self.module;
        let index = module[id].param_index(param).filter(|_| !module[id].public)?;
        let argument = |caller: &CallSite| {
            let body = &module[caller.call.callees.last()?.func];
            let is_invariant = || {
                body.returned()
                    .get(index)
                    .is_some_and(|&next| body.through_identities(next) == body.param(index))
            };
            let operand = caller
                .callee()
                .operand_for(module, index)
                .filter(|_| caller.call.kind != CallKind::Loop || is_invariant())?;
            Some((caller.site.func, module[caller.site.func].operand(caller.site.node, operand)))
        };
        self.callers[id].iter().map(argument).collect()
    }
}
