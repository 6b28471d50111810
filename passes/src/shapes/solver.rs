//! Carries facts through a whole module, to a fixed point.
//!
//! A value has no fact until something reaches it, and its fact only widens after that. Loops of
//! both kinds thus keep whatever every round agrees on, and a function's parameters whatever all
//! its callers agree on. A fact can widen only a few times, and a call hands on just the fact that
//! did, so the work follows the number of edges.

use std::collections::BTreeSet;

use graphfrost_base::{HashMap, Result};
use graphfrost_ir::calls::{self, Call, CallKind};
use graphfrost_ir::{
    FuncId, Function, Module, NodeId, Port, Shape, Table, ValueId, op, order, variable,
};
use graphfrost_ops::infer::{self, Results, Stop};
use graphfrost_ops::{Passing, Trait, row};

use super::{Assumptions, Fact, Facts};
use crate::analysis::buffers::Buffers;

/// A node with many operands that widen one by one would be worked out once for each. After this
/// many times, nothing is known of its results.
const MOST_VISITS: u8 = 64;

/// A value of some function.
type ModuleValue = (FuncId, ValueId);

struct Solver<'m> {
    module: &'m Module,
    assumed: Assumptions,
    buffers: Buffers,
    facts: Table<FuncId, Facts>,
    /// Every node, callees first, so that a loop settles before its results are looked at.
    schedule: Vec<(FuncId, NodeId)>,
    turns: Table<FuncId, Table<NodeId, usize>>,
    /// For each turn, how often its node has been worked out.
    visits: Vec<u8>,
    pending: BTreeSet<usize>,
    /// The values that are copies of each value, by way of the calls that have been reached.
    copies: HashMap<ModuleValue, Vec<ModuleValue>>,
}

pub fn solve(module: &Module, assumed: Assumptions) -> Result<Table<FuncId, Facts>> {
    let mut solver = Solver {
        module,
        assumed,
        buffers: Buffers::of(module),
        facts: Table::default(),
        schedule: Vec::new(),
        turns: Table::default(),
        visits: Vec::new(),
        pending: BTreeSet::new(),
        copies: HashMap::default(),
    };
    for id in calls::callees_first(module, module.function_ids())? {
        for node in order::of_body(&module[id])? {
            solver.turns[id][node] = solver.schedule.len();
            solver.schedule.push((id, node));
        }
    }
    solver.visits = vec![0; solver.schedule.len()];
    solver.pending = (0..solver.schedule.len()).collect();
    solver.seed();
    while let Some(turn) = solver.pending.pop_first() {
        solver.visit(turn)?;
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
                self.learn((id, value), Fact::shaped(func.ty(value).shape.clone()));
            }
        }
        for (id, func) in module.functions() {
            for &region in func.nodes().flat_map(|node| func.regions(node)) {
                for &param in func.block_params(region) {
                    self.learn((id, func.result(param, 0)), Fact::UNKNOWN);
                }
            }
            for (node, call) in calls::calls_in(module, func) {
                if is_followed(module, func, node, &call) {
                    continue;
                }
                for callee in &call.callees {
                    for index in 0..module[callee.func].params().len() {
                        self.learn((callee.func, module[callee.func].param(index)), Fact::UNKNOWN);
                    }
                }
            }
        }
    }

    fn visit(&mut self, turn: usize) -> Result<()> {
        let (id, node) = self.schedule[turn];
        let (func, known) = (&self.module[id], &self.facts[id].values);
        let is_merge = row(func.op(node)).passing == Some(Passing::Any);
        let operands: Vec<_> =
            func.operands(node).iter().filter_map(|&value| known[value].as_ref()).collect();
        let is_reached = if is_merge {
            !operands.is_empty()
        } else {
            operands.len() == func.operands(node).len()
        };
        if !is_reached {
            return Ok(());
        }
        if let Some(copies) = copies_made_by(self.module, id, node) {
            self.visits[turn] = MOST_VISITS;
            self.connect(copies);
            return Ok(());
        }
        self.visits[turn] += 1;
        let inferred = if self.visits[turn] == MOST_VISITS {
            Err(Stop::Unknown)
        } else if is_merge {
            Ok(Vec::from_iter(infer::join(&operands)))
        } else {
            let results = func.results(node);
            let first_dtype = results.first().and_then(|&result| func.ty(result).dtype);
            let results = Results { count: results.len(), first_dtype };
            infer::facts(&func[node], &operands, results, self.module.producer())
        };
        let clashes = &mut self.facts[id].clashes;
        clashes.remove(&node);
        let results = match inferred {
            Ok(results) => results,
            Err(Stop::Unknown) => Vec::new(),
            Err(Stop::Clash(reason)) => {
                clashes.insert(node, reason);
                Vec::new()
            }
            Err(Stop::Failed(error)) => return Err(func.blame(node, error)),
        };
        for &value in func.results(node) {
            let fact = func.port_index(value).and_then(|index| results.get(index));
            self.learn((id, value), fact.cloned().unwrap_or_default());
        }
        // A read may be given an older flow than the write that it sees, so each flow covers all.
        if let Some(flow) = first_flow_of_written_array(func, node) {
            self.learn((id, flow), results.first().cloned().unwrap_or_default());
        }
        Ok(())
    }

    /// From now on, each second value of a pair covers all that the first may be.
    fn connect(&mut self, pairs: Vec<(ModuleValue, ModuleValue)>) {
        for (source, copy) in pairs {
            self.copies.entry(source).or_default().push(copy);
            if let Some(fact) = self.facts[source.0].values[source.1].clone() {
                self.learn(copy, fact);
            }
        }
    }

    fn learn(&mut self, place: ModuleValue, fact: Fact) {
        let (mut next, mut later) = (Some((place, fact)), Vec::new());
        while let Some(((id, value), fact)) = next.take().or_else(|| later.pop()) {
            let func = &self.module[id];
            let fact = self.assumed.fact_of(func, value, fact);
            let fact = if func.ty(value).is_ref && !self.assumed.variables_keep_shapes {
                // What a ref points to may be assigned another shape.
                Fact::UNKNOWN
            } else if self.buffers.is_changed(id, value) {
                Fact::shaped(fact.shape)
            } else {
                fact
            };
            let changed = match &mut self.facts[id].values[value] {
                Some(known) => known.widen(&fact),
                unreached => unreached.replace(fact).is_none(),
            };
            if !changed {
                continue;
            }
            for &copy in self.copies.get(&(id, value)).into_iter().flatten() {
                later.push((copy, self.facts[id][value].clone()));
            }
            let users = func.uses(value).iter().map(|site| site.node);
            let users = users.filter(|&user| user != func.terminator(func.block_of(user)));
            let turns = users.map(|user| self.turns[id][user]);
            self.pending.extend(turns.filter(|&turn| self.visits[turn] < MOST_VISITS));
        }
    }
}

impl Assumptions {
    /// The fact of a value of which `proved` is known.
    fn fact_of(self, func: &Function, value: ValueId, proved: Fact) -> Fact {
        let node = func.producer(value);
        if self.variables_keep_shapes && variable::is_variable_op(func.op(node)) {
            let shape = func.ty(value).stored().unwrap_or_default().shape;
            return if func.ty(value).is_ref {
                Fact::shaped(shape)
            } else {
                Fact::handle_to(shape)
            };
        }
        if self.batch_is_one
            && op::is_placeholder(func.op(node))
            && let Some(&[-1, ref rest @ ..]) = proved.shape.dims()
        {
            return Fact::shaped(Shape::of([&[1], rest].concat()));
        }
        proved
    }
}

/// Whether a call's operands and results pair off with those of its functions.
fn is_followed(module: &Module, func: &Function, node: NodeId, call: &Call) -> bool {
    let (operands, results) = (func.operands(node), func.results(node));
    let fits = |callee: &calls::Callee| {
        let inner = &module[callee.func];
        let is_returned = |&result: &ValueId| {
            func.port_index(result).is_some_and(|it| it < inner.returned().len())
        };
        inner.params().len() == callee.operands.len()
            && (!callee.returns || results.iter().all(is_returned))
    };
    call.kind.is_lined_up()
        && call.callees.iter().all(fits)
        && (call.kind != CallKind::Loop || results.len() == operands.len())
}

/// For a node that only hands values on, each value with one that is a copy of it.
fn copies_made_by(
    module: &Module,
    id: FuncId,
    node: NodeId,
) -> Option<Vec<(ModuleValue, ModuleValue)>> {
    let func = &module[id];
    let (operands, results) = (func.operands(node), func.results(node));
    let own = || operands.iter().zip(results).map(|(&from, &to)| ((id, from), (id, to))).collect();
    if row(func.op(node)).passing == Some(Passing::Each) && operands.len() == results.len() {
        return Some(own());
    }
    calls::structure(func.op(node))?;
    let call = Call::of(module, func, node).filter(|call| is_followed(module, func, node, call))?;
    // A loop's results cover what it carries in every round, so they are what its functions receive.
    let (mut pairs, arguments) =
        if call.kind == CallKind::Loop { (own(), results) } else { (Vec::new(), operands) };
    for callee in &call.callees {
        let inner = &module[callee.func];
        for (index, &argument) in arguments[callee.operands.clone()].iter().enumerate() {
            pairs.push(((id, argument), (callee.func, inner.param(index))));
        }
        if callee.returns {
            for (index, &returned) in (0..).zip(inner.returned()) {
                let result = func.find_result(node, &Port::Index(index));
                pairs.extend(result.map(|result| ((callee.func, returned), (id, result))));
            }
        }
    }
    Some(pairs)
}

/// For an op that writes to a `TensorArray`, the flow with which that array starts.
fn first_flow_of_written_array(func: &Function, node: NodeId) -> Option<ValueId> {
    if !row(func.op(node)).is(Trait::WritesArray) {
        return None;
    }
    let mut maker = func.producer(*func.operands(node).first()?);
    while row(func.op(maker)).passing == Some(Passing::First) {
        maker = func.producer(*func.operands(maker).first()?);
    }
    if func.op(maker) == "TensorArrayV3" { func.results(maker).get(1).copied() } else { None }
}
