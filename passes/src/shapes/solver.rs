//! Carries facts through a whole module, to a fixed point.
//!
//! A value has no fact until something reaches it, and its fact only widens after that. Loops of
//! both kinds thus keep whatever every round agrees on, and a function's parameters whatever all
//! its callers agree on. A fact can widen only a few times, which bounds the work.

use std::collections::BTreeSet;

use graphfrost_base::Result;
use graphfrost_ir::calls::{self, Call, CallKind};
use graphfrost_ir::{FuncId, Function, Module, NodeId, Table, ValueId, op, order, signature};

use super::site::{Site, Stop};
use super::{Fact, Facts, transfer};

struct Solver<'m> {
    module: &'m Module,
    facts: Table<FuncId, Facts>,
    /// Every node, callees first, so that a loop settles before its results are looked at.
    schedule: Vec<(FuncId, NodeId)>,
    turns: Table<FuncId, Table<NodeId, usize>>,
    pending: BTreeSet<usize>,
    /// The turns of the nodes that call each function.
    callers: Table<FuncId, Vec<usize>>,
}

pub fn solve(module: &Module) -> Result<Table<FuncId, Facts>> {
    let mut solver = Solver {
        module,
        facts: Table::default(),
        schedule: Vec::new(),
        turns: Table::default(),
        pending: BTreeSet::new(),
        callers: Table::default(),
    };
    for id in calls::callees_first(module, module.function_ids())? {
        let func = &module[id];
        for node in order::of_body(func)?.into_iter().chain([func.ret()]) {
            solver.turns[id][node] = solver.schedule.len();
            solver.schedule.push((id, node));
        }
    }
    solver.pending = (0..solver.schedule.len()).collect();
    solver.seed();
    while let Some(turn) = solver.pending.pop_first() {
        solver.visit(solver.schedule[turn]);
    }
    Ok(solver.facts)
}

impl Solver<'_> {
    /// Gives a fact to each parameter that gets its values from out of sight.
    fn seed(&mut self) {
        let module = self.module;
        for id in calls::entry_points(module) {
            let func = &module[id];
            for value in func.params().iter().map(|&param| func.result(param, 0)) {
                let shape = Some(func.ty(value)).filter(|ty| !ty.is_ref).map(|ty| ty.shape.clone());
                self.learn(id, value, Fact::shaped(shape.unwrap_or_default()));
            }
        }
        for (id, func) in module.functions() {
            for &region in func.nodes().flat_map(|node| func.regions(node)) {
                for &param in func.block_params(region) {
                    self.learn(id, func.result(param, 0), Fact::UNKNOWN);
                }
            }
            for (node, call) in calls::calls_in(module, func) {
                for callee in &call.callees {
                    if call.kind.is_lined_up() {
                        self.callers[callee.func].push(self.turns[id][node]);
                    } else {
                        self.pass(callee.func, &[]);
                    }
                }
            }
        }
    }

    fn visit(&mut self, (id, node): (FuncId, NodeId)) {
        let func = &self.module[id];
        if node == func.ret() {
            self.pending.extend(&self.callers[id]);
            return;
        }
        let known = &self.facts[id].values;
        let operands: Vec<_> =
            func.operands(node).iter().filter_map(|&value| known[value].as_ref()).collect();
        let call = calls::structure(func.op(node)).and_then(|_| Call::of(self.module, func, node));
        let results = match call.filter(|call| call.kind.is_lined_up()) {
            _ if op::without_ref(func.op(node)) == "Merge" => {
                join(operands.into_iter().map(|fact| vec![fact.clone()]))
            }
            _ if operands.len() < func.operands(node).len() => None,
            Some(call) => self.call(&call, operands.into_iter().cloned().collect()),
            None => {
                let inferred = self.infer(func, node, &operands);
                self.facts[id].contradictions[node] = matches!(inferred, Err(Stop::Contradiction));
                Some(inferred.unwrap_or_default())
            }
        };
        let Some(results) = results else { return };
        for &value in func.results(node) {
            // What a ref points to may be assigned another shape.
            let index = func.port_index(value).filter(|_| !func.ty(value).is_ref);
            self.learn(
                id,
                value,
                index.and_then(|index| results.get(index).cloned()).unwrap_or_default(),
            );
        }
    }

    fn infer(&self, func: &Function, id: NodeId, operands: &[&Fact]) -> Result<Vec<Fact>, Stop> {
        let (node, results) = (&func[id], func.results(id));
        if op::is_placeholder(&node.op) {
            let shape = signature::placeholder_shape(&node.op, &node.attrs, self.module.producer());
            return Ok(vec![Fact::shaped(shape)]);
        }
        if crate::eval::is_generic(&node.attrs) {
            return Err(Stop::Unknown);
        }
        let dtype = results.first().and_then(|&result| func.ty(result).dtype);
        transfer::results(&Site { node, operands, results: results.len(), dtype })
    }

    /// The facts of a call's results, once its functions have any.
    fn call(&mut self, call: &Call, operands: Vec<Fact>) -> Option<Vec<Fact>> {
        let returning = call.callees.iter().filter(|callee| callee.returns);
        let returned: Vec<_> = returning.filter_map(|callee| self.returned(callee.func)).collect();
        let (operands, results) = if call.kind == CallKind::Loop {
            let state = join([operands].into_iter().chain(returned))?;
            (state.clone(), Some(state))
        } else {
            (operands, join(returned))
        };
        for callee in &call.callees {
            self.pass(callee.func, operands.get(callee.operands.clone()).unwrap_or_default());
        }
        results
    }

    /// Gives a function its arguments, of which nothing is known unless there is one for each.
    fn pass(&mut self, id: FuncId, arguments: &[Fact]) {
        let func = &self.module[id];
        for index in 0..func.params().len() {
            let argument = arguments.get(index).filter(|_| arguments.len() == func.params().len());
            self.learn(id, func.param(index), argument.cloned().unwrap_or_default());
        }
    }

    fn returned(&self, id: FuncId) -> Option<Vec<Fact>> {
        self.module[id]
            .returned()
            .iter()
            .map(|&value| self.facts[id].values[value].clone())
            .collect()
    }

    fn learn(&mut self, id: FuncId, value: ValueId, fact: Fact) {
        let changed = match &mut self.facts[id].values[value] {
            Some(known) => known.widen(&fact),
            unreached => unreached.replace(fact).is_none(),
        };
        if changed {
            self.pending
                .extend(self.module[id].uses(value).iter().map(|site| self.turns[id][site.node]));
        }
    }
}

/// What several lists of facts agree on, place by place.
fn join(lists: impl IntoIterator<Item = Vec<Fact>>) -> Option<Vec<Fact>> {
    lists.into_iter().reduce(|mut joined, list| {
        joined.truncate(list.len());
        for (fact, other) in joined.iter_mut().zip(&list) {
            fact.widen(other);
        }
        joined
    })
}
