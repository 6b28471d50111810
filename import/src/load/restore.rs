//! Reads from a model's restore ops which checkpoint entry goes into which variable or table.
//!
//! The graph has not been verified, so any node may lack operands or lie on a cycle. Whatever
//! touches a resource in a way that is not understood is recorded too, to be refused on demand.

use std::rc::Rc;

use graphfrost_base::{HashMap, HashSet, IndexMap, Result, limits};
use graphfrost_ir::calls::Call;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{DType, FuncId, Function, Module, Name, NodeId, Tensor, ValueId, op, order};
use graphfrost_ops::{Effect, Trait, row};

use super::resource::ResourceId;
use super::trace::{Activation, CallTracer, is_plain_call};

/// A tensor that a restore op reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Read {
    pub key: Name,
    /// As in `RestoreV2`'s `shape_and_slices`: empty for the whole tensor.
    pub slice: Name,
    pub dtype: Option<DType>,
    /// The shape that a saver with `reshape=True` gives it.
    pub reshape: Option<Vec<i64>>,
}

impl Read {
    pub fn whole(key: &str) -> Self {
        Self { key: key.into(), ..Self::default() }
    }
}

/// What goes into a resource, or else the node that does something not understood to it.
pub type Restored<T> = Result<T, String>;

/// Every distinct way in which each resource is restored.
#[derive(Default)]
pub struct Restores {
    pub variables: IndexMap<VariableId, Vec<Restored<Read>>>,
    /// The keys and the values of tables.
    pub resources: HashMap<ResourceId, Vec<Restored<[Read; 2]>>>,
    /// What is handed, just as it was saved, to an op that restores any other resource.
    pub serialized: HashMap<ResourceId, Vec<Restored<Read>>>,
}

impl Restores {
    /// Every tensor that is read into anything.
    pub fn reads(&self) -> impl Iterator<Item = &Read> {
        let into_tables = self.resources.values().flatten().flatten().flatten();
        self.variables.values().flatten().flatten().chain(into_tables)
    }

    /// What running the node `restore_op` restores.
    pub fn by_saver(module: &Module, graph: FuncId, restore_op: NodeId) -> Result<Self> {
        let needed = order::ancestors(&module[graph], [restore_op]);
        RestoreWalk::new(module, graph).run(module[graph].nodes().filter(|&node| needed[node]))
    }

    /// What all restore ops of the graph restore, whichever savers they belong to.
    pub fn by_any_op(module: &Module, graph: FuncId) -> Result<Self> {
        let func = &module[graph];
        let restoring: HashSet<_> = (module.functions())
            .filter(|&(id, func)| {
                id != graph && func.nodes().any(|n| row(func.op(n)).is(Trait::Restores))
            })
            .map(|(id, _)| id)
            .collect();
        let calls_restore = |node| {
            is_plain_call(func.op(node))
                && Call::of(module, func, node)
                    .is_some_and(|call| restoring.contains(&call.callees[0].func))
        };
        let reads_own =
            |node| row(func.op(node)).is(Trait::Restores) && !is_warm_start(&func[node].name);
        let sources = func.nodes().filter(|&node| reads_own(node) || calls_restore(node));
        let fed = order::reach(sources, |node| {
            let is_sink = resource_operands(module, func, node).next().is_some();
            let results = if is_sink { &[] } else { func.results(node) };
            results.iter().flat_map(|&value| func.uses(value)).map(|site| site.node)
        });
        RestoreWalk::new(module, graph).run(func.nodes().filter(|&node| fed[node]))
    }
}

/// Whether `tf.train.init_from_checkpoint` made the restore op, which then has another model's keys.
fn is_warm_start(node: &str) -> bool {
    node.rsplit('/').next().is_some_and(|last| last.starts_with("checkpoint_initializer"))
}

/// The operands through which `node` could change a resource.
fn resource_operands(
    module: &Module,
    func: &Function,
    node: NodeId,
) -> impl Iterator<Item = (usize, ValueId)> {
    let op = func.op(node);
    let is_harmless = row(op).is_identity() || row(op).effect == Effect::Read || op == op::RETURN;
    let takes_refs =
        move || module.op_def(op).is_none_or(|def| def.input_arg.iter().any(|arg| arg.is_ref));
    let operands = if is_harmless { &[] } else { func.operands(node) };
    operands.iter().copied().enumerate().filter(move |&(_, operand)| {
        func.ty(operand).is_handle() || func.ty(operand).is_ref && takes_refs()
    })
}

struct RestoreWalk<'m> {
    tracer: CallTracer<'m>,
    found: Restores,
    /// One list of keys serves every variable, so it is decoded once.
    strings: HashMap<(Activation, ValueId), Option<Rc<[Name]>>>,
}

impl<'m> RestoreWalk<'m> {
    fn new(module: &'m Module, graph: FuncId) -> Self {
        Self {
            tracer: CallTracer::new(module, graph),
            found: Restores::default(),
            strings: HashMap::default(),
        }
    }

    fn run(mut self, nodes: impl Iterator<Item = NodeId>) -> Result<Restores> {
        let mut pending = vec![(Activation::GRAPH, nodes.collect::<Vec<_>>())];
        while let Some((run, nodes)) = pending.pop() {
            for node in nodes {
                match self.tracer.enter(run, node)? {
                    Some(inner) => pending.push((inner, self.nodes_run_by(run, node, inner))),
                    None => self.visit(run, node)?,
                }
            }
        }
        Ok(self.found)
    }

    /// A direct call runs every write in its function; any other only what the results need.
    fn nodes_run_by(&self, run: Activation, call: NodeId, inner: Activation) -> Vec<NodeId> {
        let (is_direct, callee) =
            (self.tracer.func(run).op(call) == op::CALL, self.tracer.func(inner));
        let needed = order::ancestors(callee, [callee.ret()]);
        callee.nodes().filter(|&node| is_direct || needed[node]).collect()
    }

    fn visit(&mut self, run: Activation, node: NodeId) -> Result<()> {
        let func = self.tracer.func(run);
        for (index, operand) in resource_operands(self.tracer.module, func, node) {
            let (home, handle) = self.tracer.origin(run, operand)?;
            let (owner, op) = (self.tracer.func(home), func.op(node));
            let opener = owner.producer(handle);
            if variable::is_variable_op(owner.op(opener)) {
                let restored = match (op, index) {
                    (op, 0) if row(op).is(Trait::Assigns) => self.read(run, node, 1)?,
                    _ => Err(func.describe(node)),
                };
                let variable = VariableId::opened_by(owner, opener);
                add(self.found.variables.entry(variable).or_default(), restored);
                continue;
            }
            let restored = if row(op).is(Trait::ImportsTable) && index == 0 {
                let (keys, values) = (self.read(run, node, 1)?, self.read(run, node, 2)?);
                keys.and_then(|keys| Ok([keys, values?]))
            } else {
                Err(func.describe(node))
            };
            let id = ResourceId::opened_by(&owner[opener], home == Activation::GRAPH);
            if !row(op).is(Trait::ImportsTable) {
                for other in (0..func.operands(node).len()).filter(|&other| other != index) {
                    let read = self.read(run, node, other)?;
                    add(self.found.serialized.entry(id.clone()).or_default(), read);
                }
            }
            add(self.found.resources.entry(id).or_default(), restored);
        }
        Ok(())
    }

    /// The checkpoint entry that an operand of `user` is.
    fn read(&mut self, run: Activation, user: NodeId, index: usize) -> Result<Restored<Read>> {
        let (mut at, mut reshape) = (self.tracer.operand(run, user, index)?, None);
        let mut culprit = (run, user);
        if let Some((run, value)) = at
            && let node = self.tracer.func(run).producer(value)
            && self.tracer.func(run).op(node) == "Reshape"
        {
            culprit = (run, node);
            reshape = self.constant(run, node, 1)?.and_then(static_dims);
            let reshaped = self.tracer.operand(run, node, 0)?;
            at = if reshape.is_some() { reshaped } else { None };
        }
        if let Some((run, value)) = at {
            if let Some(read) = self.restored_as(run, value)? {
                return Ok(Ok(Read { reshape, ..read }));
            }
            culprit = (run, self.tracer.func(run).producer(value));
        }
        Ok(Err(self.tracer.func(culprit.0).describe(culprit.1)))
    }

    /// All three restore ops take the file, the keys and, but for `Restore`, the slices.
    fn restored_as(&mut self, run: Activation, value: ValueId) -> Result<Option<Read>> {
        let func = self.tracer.func(run);
        let node = func.producer(value);
        if !row(func.op(node)).is(Trait::Restores) {
            return Ok(None);
        }
        let Some(port) = func.port_index(value) else { return Ok(None) };
        let key = self.string(run, node, 1, port)?;
        let slice = match func.op(node) {
            "Restore" => Some(Name::default()),
            _ => self.string(run, node, 2, port)?,
        };
        let dtype = func.ty(value).dtype;
        Ok(key.zip(slice).map(|(key, slice)| Read { key, slice, dtype, reshape: None }))
    }

    /// One element of a constant operand.
    fn string(
        &mut self,
        run: Activation,
        node: NodeId,
        index: usize,
        at: usize,
    ) -> Result<Option<Name>> {
        let Some(origin) = self.tracer.operand(run, node, index)? else { return Ok(None) };
        if !self.strings.contains_key(&origin) {
            let decoded = self.constant(run, node, index)?.and_then(names);
            self.strings.insert(origin, decoded);
        }
        Ok(self.strings[&origin].as_ref().and_then(|strings| strings.get(at).cloned()))
    }

    fn constant(&mut self, run: Activation, node: NodeId, index: usize) -> Result<Option<Tensor>> {
        let origin = self.tracer.operand(run, node, index)?;
        Ok(origin.and_then(|(run, value)| constant(self.tracer.func(run), value)))
    }
}

/// The tensor that `value` is, if a sound `Const` gives it.
pub fn constant(func: &Function, value: ValueId) -> Option<Tensor> {
    let node = &func[func.producer(value)];
    if node.op != "Const" {
        return None;
    }
    node.attrs.get("value")?.to_tensor().ok()
}

fn names(tensor: Tensor) -> Option<Rc<[Name]>> {
    if tensor.len() > limits::NODE_OUTPUTS as u64 {
        return None;
    }
    let strings = tensor.strings().ok()?;
    Some(strings.iter().map(|bytes| Name::from(&*String::from_utf8_lossy(bytes))).collect())
}

fn static_dims(shape: Tensor) -> Option<Vec<i64>> {
    if shape.len() > limits::RANK as u64 {
        return None;
    }
    shape.integers().ok().filter(|dims| dims.iter().all(|&size| size >= 0))
}

/// Adds a way of restoring a resource unless it is known. A few are enough to show a conflict.
fn add<T: PartialEq>(ways: &mut Vec<Restored<T>>, way: Restored<T>) {
    const KEPT: usize = 16;
    if ways.len() < KEPT && !ways.contains(&way) {
        ways.reserve_exact(1);
        ways.push(way);
    }
}
