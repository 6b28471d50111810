//! Proves that a value is the path of one of the model's assets.
//!
//! A value is followed back through identities, parameters and variables. It is an asset's path only
//! if every way back ends at one. The graph need not be sound.

use graphfrost_base::{HashMap, HashSet};
use graphfrost_ir::calls::{self, CallKind, Callee};
use graphfrost_ir::names::{NodesByName, split_tensor};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{FuncId, NodeId, ValueId, key, op, order};
use graphfrost_ops::{Effect, Trait, row};
use graphfrost_proto::tf::saved_object::Kind;

use super::Subject;

type Value = (FuncId, ValueId);

pub struct AssetTracer<'a> {
    subject: Subject<'a>,
    /// The graph's nodes that a loader feeds with an asset's path, and that only it runs.
    fed: HashSet<&'a str>,
    /// The graph's nodes that callers feed, with whatever they like.
    inputs: HashSet<&'a str>,
    callers: HashMap<FuncId, Vec<CallSite>>,
    /// How many nodes open each variable.
    openers: HashMap<VariableId, usize>,
    known: HashMap<Value, bool>,
}

struct CallSite {
    func: FuncId,
    node: NodeId,
    callee: Callee,
    /// In a loop, the function whose results are the next round's operands.
    body: Option<FuncId>,
}

impl<'a> AssetTracer<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        let (mut callers, mut openers) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
        for (id, func) in subject.module.functions() {
            for (node, call) in calls::calls_in(subject.module, func) {
                let body = if call.kind == CallKind::Loop { call.callees.last() } else { None };
                let body = body.map(|body| body.func);
                for callee in call.callees {
                    let sites = callers.entry(callee.func).or_default();
                    sites.push(CallSite { func: id, node, callee, body });
                }
            }
            for (_, variable) in variable::opened_in(func) {
                *openers.entry(variable).or_default() += 1;
            }
        }
        let feeds = subject.loaded.into_iter().flat_map(|it| &it.assets);
        let signatures = subject.loaded.into_iter().flat_map(|it| &it.signatures);
        let mut fed: HashSet<_> = feeds.map(|feed| split_tensor(&feed.tensor).0).collect();
        // A loader feeds the paths only as it loads. A signature sees whatever the node itself holds.
        if let Some(graph) = subject.module.graph.map(|id| &subject.module[id]) {
            let (by_name, outputs) =
                (NodesByName::of(graph), signatures.clone().flat_map(|it| &it.outputs));
            let outputs = outputs.filter_map(|it| by_name.get(graph, split_tensor(&it.tensor).0));
            let is_served = order::ancestors(graph, outputs);
            fed.retain(|name| by_name.get(graph, name).is_some_and(|node| !is_served[node]));
        }
        let inputs = signatures.flat_map(|it| &it.inputs).map(|it| split_tensor(&it.tensor).0);
        Self { subject, fed, inputs: inputs.collect(), callers, openers, known: HashMap::default() }
    }

    /// Whether a constant, or a name on the way from it to `value`, is an input that callers feed.
    pub fn can_be_fed(&self, id: FuncId, value: ValueId) -> bool {
        let func = &self.subject.module[id];
        let source = |&node: &NodeId| func.operands(node).first().map(|&it| func.producer(it));
        let mut way = std::iter::successors(Some(func.producer(value)), source);
        self.subject.module.graph == Some(id)
            && way.any(|node| self.inputs.contains(func[node].name.as_str()))
    }

    pub fn is_asset(&mut self, func: FuncId, value: ValueId) -> bool {
        // Each value that is reached, and the one that it is a source of.
        let mut users = HashMap::<Value, Option<Value>>::from_iter([((func, value), None)]);
        let mut pending = vec![(func, value)];
        while let Some(value) = pending.pop() {
            let sources = match self.known.get(&value) {
                Some(true) => continue,
                Some(false) => None,
                None => self.sources(value),
            };
            let Some(sources) = sources else {
                let spoiled = std::iter::successors(Some(value), |value| users[value]);
                self.known.extend(spoiled.map(|value| (value, false)));
                return false;
            };
            for source in sources {
                users.entry(source).or_insert_with(|| {
                    pending.push(source);
                    Some(value)
                });
            }
        }
        self.known.extend(users.into_keys().map(|value| (value, true)));
        true
    }

    /// The values that this one may be, of which an asset's path has none. `None` if it may be
    /// anything else.
    fn sources(&self, (id, value): Value) -> Option<Vec<Value>> {
        let func = &self.subject.module[id];
        let node = func.producer(value);
        let (name, row) = (func[node].name.as_str(), row(func.op(node)));
        let is_in_graph = self.subject.module.graph == Some(id);
        let operand = |index: usize| func.operands(node).get(index).copied();
        match func.op(node) {
            _ if is_in_graph && self.inputs.contains(name) => None,
            _ if is_in_graph && self.fed.contains(name) => Some(Vec::new()),
            op::PARAM => self.arguments(id, node),
            _ if row.is_identity() || row.is(Trait::Reshapes) => {
                Some(vec![(id, operand(func.port_index(value)?)?)])
            }
            _ if row.is(Trait::ReadsWhole) => {
                self.assigned((id, operand(func.port_index(value)?)?))
            }
            _ => None,
        }
    }

    /// What a parameter is given: by calls, and by a loader that binds it to a saved object.
    fn arguments(&self, id: FuncId, param: NodeId) -> Option<Vec<Value>> {
        let Subject { module, objects, .. } = self.subject;
        let func = &module[id];
        if let Some(symbol) = func[param].attrs.func(key::BOUND_INPUT) {
            return module.assets.get(symbol).map(|_| Vec::new());
        }
        if func.public {
            return None;
        }
        let index = func.param_index(param)?;
        if let Some(objects) = objects
            && let Some(trace) = objects.concrete_functions.get(func.name().as_str())
        {
            let bound = trace.bound_inputs.iter().rev().nth(func.params().len() - 1 - index)?;
            let object = objects.nodes.get(usize::try_from(*bound).ok()?)?;
            if !matches!(object.kind, Some(Kind::Asset(_))) {
                return None;
            }
        }
        let mut given = Vec::new();
        for site in self.callers.get(&id).into_iter().flatten() {
            let operand = site.callee.operand_for(module, index)?;
            given.push((site.func, *module[site.func].operands(site.node).get(operand)?));
            if let Some(body) = site.body {
                given.push((body, *module[body].returned().get(index)?));
            }
        }
        Some(given)
    }

    /// What is assigned to a variable that is otherwise only read. TensorFlow 2 passes an asset's
    /// path through one.
    fn assigned(&self, (id, handle): Value) -> Option<Vec<Value>> {
        let func = &self.subject.module[id];
        let opener = func.producer(handle);
        if !variable::is_variable_op(func.op(opener))
            || self.openers.get(&VariableId::opened_by(func, opener)) != Some(&1)
        {
            return None;
        }
        let mut values = Vec::new();
        for site in func.uses(handle) {
            let user = row(func.op(site.node));
            if user.is(Trait::Assigns) {
                values.push((id, *func.operands(site.node).get(1)?));
            } else if user.effect != Effect::Read {
                return None;
            }
        }
        // With no assignment in the graph, its value comes from the checkpoint.
        if values.is_empty() { None } else { Some(values) }
    }
}
