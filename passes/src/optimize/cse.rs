//! Common subexpression elimination, as MLIR does it.
//!
//! An op without effects is replaced by an equal one that comes before it, in its block or one around
//! it. A read is replaced by an equal one in its block, if nothing between them may write to any
//! resource. Ops that are unused to begin with go, unless they have effects or draw random numbers.
//! A merged op's name is lost, so freezing never runs this. It leaves alone the functions in which
//! equal values are not interchangeable, such as those that change a tensor in place.

use std::hash::{BuildHasher, Hash, Hasher};

use graphfrost_base::{HashMap, RandomState, Result};
use graphfrost_ir::calls::Call;
use graphfrost_ir::{
    Attr, Attrs, BlockId, BodyKind, DType, FuncId, Function, Module, Name, NodeId, Tensor, Type,
    ValueId, key, op,
};
use graphfrost_ops::{Trait, dialects, row};

use crate::analysis::effects::{self, Impact, Impacts};
use crate::analysis::resources::Opened;
use crate::analysis::untouchable;
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "merge-duplicates",
    tensorflow_name: Some("cse"),
    summary: "Replace each op by an equal one before it, and remove unused ones",
    takes: Bodies::Sequences,
    options: &[],
    apply: |module, _, _| run(module),
};

fn run(module: &mut Module) -> Result<Changed> {
    let (impacts, untouchable) = (Impacts::of(module)?, untouchable(module)?);
    let mut plans = Vec::new();
    for (id, func) in module.functions() {
        if func.kind == BodyKind::Sequence && !untouchable[id] {
            plans.push((id, Search::new(module, &impacts, id).run()?));
        }
    }
    let mut changed = Changed::No;
    for (id, plan) in plans.into_iter().filter(|(_, plan)| !plan.removed.is_empty()) {
        let func = &mut module[id];
        for node in plan.removed {
            for result in func.results(node).to_vec() {
                if let Some(&earlier) = plan.replacements.get(&result) {
                    func.replace_all_uses(result, earlier);
                }
            }
            func.remove_node(node);
        }
        changed = Changed::Yes;
    }
    Ok(changed)
}

#[derive(Clone, Copy, PartialEq)]
enum Behavior {
    Pure,
    Reads,
    /// It opens a resource. It can go if it is unused, but is never merged.
    Opens,
    /// It must stay, though it changes nothing that a read could see.
    Stays,
    MayWrite,
}

#[derive(Default)]
struct Plan {
    removed: Vec<NodeId>,
    replacements: HashMap<ValueId, ValueId>,
}

/// All that two ops must share to be equal, but for the attributes, of which it has a hash.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    op: Name,
    device: Name,
    operands: Vec<ValueId>,
    results: Vec<Type>,
    attrs: u64,
}

type Seen = HashMap<Key, NodeId>;

struct Search<'a> {
    module: &'a Module,
    impacts: &'a Impacts,
    func: &'a Function,
    hasher: RandomState,
    /// The pure ops that are in sight.
    pure: Seen,
    plan: Plan,
}

impl<'a> Search<'a> {
    fn new(module: &'a Module, impacts: &'a Impacts, id: FuncId) -> Self {
        Self {
            module,
            impacts,
            func: &module[id],
            hasher: RandomState::default(),
            pure: Seen::default(),
            plan: Plan::default(),
        }
    }

    fn run(mut self) -> Result<Plan> {
        self.block(self.func.body())?;
        Ok(self.plan)
    }

    /// Recurses as deep as regions nest, which the parser limits.
    fn block(&mut self, block: BlockId) -> Result<()> {
        let (func, mut reads, mut own) = (self.func, Seen::default(), Vec::new());
        for node in func.block_nodes(block) {
            for &region in func.regions(node) {
                // The regions of another dialect's op may be unable to see what is around them.
                let op = func.op(node);
                let is_isolated = op.contains('.') && !op.starts_with("tf_device.");
                let around = if is_isolated { Some(std::mem::take(&mut self.pure)) } else { None };
                self.block(region)?;
                if let Some(around) = around {
                    self.pure = around;
                }
            }
            match self.behavior(node) {
                Behavior::MayWrite => reads = Seen::default(),
                Behavior::Stays => {}
                _ if func.is_unused(node) => self.plan.removed.push(node),
                Behavior::Opens => {}
                Behavior::Reads => {
                    let earlier = *reads.entry(self.key(node)?).or_insert(node);
                    self.merge(node, earlier)?;
                }
                Behavior::Pure => {
                    let key = self.key(node)?;
                    if let Some(&earlier) = self.pure.get(&key) {
                        self.merge(node, earlier)?;
                    } else {
                        self.pure.insert(key.clone(), node);
                        own.push(key);
                    }
                }
            }
        }
        for key in &own {
            self.pure.remove(key);
        }
        Ok(())
    }

    fn behavior(&self, node: NodeId) -> Behavior {
        let (func, op) = (self.func, self.func.op(node));
        if !func.regions(node).is_empty() {
            return Behavior::MayWrite;
        }
        let mut uses = func.results(node).iter().flat_map(|&result| func.uses(result));
        if dialects::is_pure(op)
            && uses.any(|site| dialects::keeps_state_in_operands(func.op(site.node)))
        {
            return Behavior::Stays;
        }
        if dialects::is_pure(op) {
            return Behavior::Pure;
        }
        if dialects::only_reads(op) {
            return Behavior::Reads;
        }
        let takes_resource = func.operands(node).iter().any(|&it| effects::is_resource(func, it));
        let impact = self.impacts.node(self.module, func, node);
        if Call::of(self.module, func, node).is_some() {
            // MLIR looks into no function. It believes only these calls to be pure, and we check.
            let is_pure = matches!(op, "PartitionedCall" | op::CALL)
                && impact == Impact::Pure
                && !self.impacts.reads_outside(self.module, func, node);
            return if is_pure { Behavior::Pure } else { Behavior::MayWrite };
        }
        match impact {
            // Each is fed on its own.
            Impact::Pure if op::is_placeholder(op) => Behavior::Stays,
            Impact::Pure if row(op).is(Trait::ReadsOutside) => Behavior::Stays,
            Impact::Pure if row(op).outside.is_empty() => Behavior::Pure,
            Impact::Observes if takes_resource => Behavior::Reads,
            Impact::Observes if Opened::by(func, node).is_some() => Behavior::Opens,
            Impact::Observes => Behavior::Stays,
            Impact::Pure | Impact::Signals | Impact::Writes => Behavior::MayWrite,
        }
    }

    fn key(&self, node: NodeId) -> Result<Key> {
        let (func, op) = (self.func, self.func.op(node));
        let current = |value: &ValueId| *self.plan.replacements.get(value).unwrap_or(value);
        let mut operands = Vec::from_iter(func.operands(node).iter().map(current));
        if row(op).is(Trait::Commutative) || dialects::is_commutative(op) {
            operands.sort();
        }
        let mut hasher = self.hasher.build_hasher();
        for (key, attr) in self.attrs(node).iter() {
            key.hash(&mut hasher);
            match attr {
                _ if attr.is_tensor() => hash_tensor(&attr.to_tensor()?, &mut hasher)?,
                Attr::Foreign(spelled) => spelled.hash(&mut hasher),
                _ => attr.encoded().hash(&mut hasher),
            }
        }
        Ok(Key {
            op: op.into(),
            device: func[node].device.clone(),
            operands,
            results: func.results(node).iter().map(|&value| func.ty(value).clone()).collect(),
            attrs: hasher.finish(),
        })
    }

    /// A node's attributes in the order of their keys. As in MLIR, a default that is spelled out
    /// differs from one that is not.
    fn attrs(&self, node: NodeId) -> Attrs {
        let mut entries = self.func[node].attrs.as_slice().to_vec();
        entries.retain(|(key, _)| key != key::PROPERTIES);
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        entries.into_iter().collect()
    }

    /// Plans to replace `node` by `earlier`, which has the same key, if their attributes do agree.
    fn merge(&mut self, node: NodeId, earlier: NodeId) -> Result<()> {
        if node != earlier && same_attrs(&self.attrs(node), &self.attrs(earlier))? {
            let results = |node| self.func.results(node).iter().copied();
            self.plan.replacements.extend(results(node).zip(results(earlier)));
            self.plan.removed.push(node);
        }
        Ok(())
    }
}

fn same_attrs(a: &Attrs, b: &Attrs) -> Result<bool> {
    for ((key, a), (other_key, b)) in a.iter().zip(b.iter()) {
        let are_tensors = a.is_tensor() && b.is_tensor();
        let is_same = a == b || are_tensors && a.to_tensor()?.same_contents(&b.to_tensor()?)?;
        if key != other_key || !is_same {
            return Ok(false);
        }
    }
    Ok(a.iter().len() == b.iter().len())
}

/// Hashes the elements without the repeats of the last, which a tensor may or may not store.
fn hash_tensor(tensor: &Tensor, hasher: &mut impl Hasher) -> Result<()> {
    let stored = tensor.leading();
    match tensor.dtype().width() {
        _ if tensor.is_opaque() => {}
        _ if tensor.dtype() == DType::STRING => {
            let mut strings = stored.strings()?.into_owned();
            strings.dedup();
            strings.hash(hasher);
        }
        Some(width) => {
            let bytes = stored.bytes()?;
            let last = bytes.rchunks(width).next().unwrap_or_default();
            let repeats = bytes.rchunks(width).skip(1).take_while(|&it| it == last).count();
            bytes[..bytes.len() - repeats * width].hash(hasher);
        }
        None => {}
    }
    Ok(())
}
