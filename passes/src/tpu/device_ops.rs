//! The ops of `tf_device` that place a TPU program: launch, parallel_execute and replicate.

use std::ops::Range;

use graphfrost_base::{Result, err};
use graphfrost_ir::replicate::{self, DEVICES_PREFIX, REPLICAS, SEGMENTS};
use graphfrost_ir::{Attr, BlockId, Function, Module, Node, NodeId, Place, ValueId, signature};

use crate::analysis::regions;
use crate::edit;

pub const LAUNCH: &str = "tf_device.launch";
pub const PARALLEL_EXECUTE: &str = "tf_device.parallel_execute";
/// On a launch or an argument: its device, which an op of TensorFlow has in a field of its own.
pub const DEVICE: &str = "device";

/// Refuses a malformed op of these kinds, so that the rest of this file can rely on their form.
pub fn check(module: &Module) -> Result<()> {
    for (_, func) in module.functions() {
        for node in func.nodes() {
            let yielded =
                func.regions(node).iter().map(|&it| func.operands(func.terminator(it)).len());
            let needs = match func.op(node) {
                LAUNCH
                    if regions::kind(func, node).is_none()
                        || func[node].attrs.str(DEVICE).is_none() =>
                {
                    "a device, and one region that returns its results"
                }
                PARALLEL_EXECUTE if yielded.sum::<usize>() != func.results(node).len() => {
                    "a result for each value that its regions return"
                }
                replicate::OP if Replicate::of(func, node).is_none() => {
                    "an n of at least 2, and n values for each replicated input and each device alias"
                }
                _ => continue,
            };
            return Err(func.blame(node, err!(Invalid, "{} needs {needs}", func.describe(node))));
        }
    }
    Ok(())
}

/// The op in whose region `node` directly stands.
pub fn parent(func: &Function, node: NodeId) -> Option<NodeId> {
    func.owner(func.block_of(node))
}

/// The ops around `node`, innermost first.
pub fn ancestors(func: &Function, node: NodeId) -> impl Iterator<Item = NodeId> {
    std::iter::successors(parent(func, node), |&node| parent(func, node))
}

pub fn is_within(func: &Function, node: NodeId, owner: NodeId) -> bool {
    ancestors(func, node).any(|ancestor| ancestor == owner)
}

/// The op that a region wraps: the only one in it, whose results it returns in order.
pub fn wrapped(func: &Function, region: BlockId) -> Option<NodeId> {
    let only = func.block_nodes(region).next().filter(|&it| func.next_in_block(it).is_none())?;
    if func.results(only) == func.operands(func.terminator(region)) { Some(only) } else { None }
}

/// The launch that wraps `node`.
pub fn launch_around(func: &Function, node: NodeId) -> Option<NodeId> {
    let is_wrapped = wrapped(func, func.block_of(node)) == Some(node);
    parent(func, node).filter(|&launch| is_wrapped && func.op(launch) == LAUNCH)
}

/// The `_TPUCompileMlir` that `launch` wraps, if it is a launch that does.
pub fn compile_in(func: &Function, launch: NodeId) -> Option<NodeId> {
    if func.op(launch) != LAUNCH {
        return None;
    }
    let region = func.regions(launch).first()?;
    wrapped(func, *region).filter(|&node| func.op(node) == "_TPUCompileMlir")
}

/// The device that a node or an argument names; empty if it names none.
pub fn device(func: &Function, node: NodeId) -> &str {
    func[node].attrs.str(DEVICE).unwrap_or(&func[node].device)
}

/// Adds a launch on the device of the launch `model`, around an op without results.
pub fn add_launch(
    func: &mut Function,
    place: Place,
    model: NodeId,
    op: &str,
    operands: &[ValueId],
) {
    let node = func[model].part(op);
    let launch = node.recast(LAUNCH).with_attr(DEVICE, Attr::string(device(func, model)));
    let launch = func.add_node(place, launch, &[], []);
    let region = func.push_region(launch);
    let inner = func.add_node(Place::End(region), node, operands, []);
    signature::derive_attrs(func, inner);
}

/// A well-formed `tf_device.replicate`. Its region takes the replicated inputs, and then the packed.
#[derive(Clone, Copy)]
pub struct Replicate {
    pub node: NodeId,
    pub region: BlockId,
    pub replicas: usize,
    /// The number of inputs that have a value for each replica.
    pub replicated: usize,
}

impl Replicate {
    pub fn of(func: &Function, node: NodeId) -> Option<Self> {
        let (replicate::OP, &[region]) = (func.op(node), func.regions(node)) else { return None };
        let attrs = &func[node].attrs;
        let replicas = usize::try_from(attrs.int(REPLICAS)?).ok().filter(|&count| count >= 2)?;
        let [listed, packed] = attrs.get(SEGMENTS)?.as_ints()?[..] else { return None };
        let (listed, packed) = (usize::try_from(listed).ok()?, usize::try_from(packed).ok()?);
        let mut aliases = attrs.iter().filter(|(key, _)| key.starts_with(DEVICES_PREFIX));
        let fits = listed % replicas == 0
            && listed + packed == func.operands(node).len()
            && listed / replicas + packed == func.block_params(region).len()
            && aliases.all(|(_, it)| it.as_strings().is_some_and(|it| it.len() == replicas));
        if fits {
            Some(Self { node, region, replicas, replicated: listed / replicas })
        } else {
            None
        }
    }

    /// The replicate whose region has `value` as an argument, and which input that is.
    pub fn giving(func: &Function, value: ValueId) -> Option<(Self, usize)> {
        let param = Some(func.producer(value)).filter(|&node| func.is_param(node))?;
        let replicate = Self::of(func, parent(func, param)?)?;
        Some((replicate, func.block_params(replicate.region).binary_search(&param).ok()?))
    }

    /// Adds a replicate with no inputs, for the replicas and devices of `self`.
    pub fn add_twin(self, func: &mut Function, place: Place) -> Self {
        let mut node = func[self.node].recast(replicate::OP);
        node.attrs = func[self.node].attrs.clone();
        let node = func.add_node(place, Node { name: Default::default(), ..node }, &[], []);
        let twin = Self { node, region: func.push_region(node), replicated: 0, ..self };
        twin.count_operands(func);
        twin
    }

    /// The positions of the operands for an input: one for each replica, or one for all.
    pub fn operands(self, input: usize) -> Range<usize> {
        if input < self.replicated {
            return input * self.replicas..(input + 1) * self.replicas;
        }
        let position = self.replicated * self.replicas + input - self.replicated;
        position..position + 1
    }

    /// Each replica's device for an alias.
    pub fn devices(self, func: &Function, alias: &str) -> Option<Vec<String>> {
        func[self.node].attrs.get(&format!("{DEVICES_PREFIX}{alias}"))?.as_strings()
    }

    /// Adds the last replicated input or, given one value, the last packed one. Returns its argument.
    /// The arguments of the packed inputs become other values.
    pub fn push_input(&mut self, func: &mut Function, values: &[ValueId]) -> ValueId {
        let ty = func.ty(values[0]).clone();
        let is_last = values.len() == 1 || self.replicated == func.block_params(self.region).len();
        let param = if is_last {
            for &value in values {
                func.push_operand(self.node, value);
            }
            func.push_block_param(self.region, ty)
        } else {
            let (listed, packed) =
                func.operands(self.node).split_at(self.replicated * self.replicas);
            func.set_operands(self.node, &[listed, values, packed].concat());
            edit::insert_param(func, self.region, self.replicated, ty)
        };
        self.replicated += usize::from(values.len() > 1);
        self.count_operands(func);
        func.result(param, 0)
    }

    fn count_operands(self, func: &mut Function) {
        let listed = self.replicated * self.replicas;
        let sizes = [listed, func.operands(self.node).len() - listed];
        func[self.node].attrs.set(SEGMENTS, Attr::ints(sizes.map(|size| size as i64)));
    }
}
