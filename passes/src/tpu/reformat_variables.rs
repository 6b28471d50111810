//! Lets a training loop keep its variables in the layout and sharding that its TPU program prefers.
//!
//! Takes a `WhileRegion` whose body holds one replicate, with one `TPUExecuteAndUpdateVariables` whose
//! key comes from a compile. A mirrored variable qualifies if its elements are not 64 bits wide, it
//! comes from outside the loop, and nothing in the loop but that execute uses it. The compile is
//! allowed to shard those. They are resharded before each step, and put back after the loop. A new
//! variable on each replica holds their current format. Any other loop is left as it is.
//!
//! Refuses metadata that has no entry for a variable.

use graphfrost_base::{HashSet, Result, err};
use graphfrost_ir::names::Namer;
use graphfrost_ir::replicate::{self, DEVICES_PREFIX, REPLICAS, SEGMENTS};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{
    Builder, DType, Function, Module, Node, NodeId, Place, Shape, Tensor, Type, ValueId, signature,
};

use super::device_ops::{self, LAUNCH, Replicate, is_within};
use super::metadata::Metadata;
use super::touches::Touches;
use super::{EXECUTE_AND_UPDATE, READ_INDICES, UPDATE_INDICES};
use crate::analysis::regions;
use crate::state::atomically;
use crate::{Bodies, Changed, Context, Pass};

pub const PASS: Pass = Pass {
    name: "reformat-tpu-variables",
    tensorflow_name: Some("tf-tpu-variable-runtime-reformatting"),
    summary: "Keep a training loop's variables in the format that its TPU program prefers",
    takes: Bodies::Sequences,
    options: &[],
    apply: |module, _, context| atomically(module, |module| run(module, context)),
};

const FIRST_CORE: &str = "TPU_REPLICATED_CORE_0";
const RESHARD: &str = "TPUReshardVariables";
const STATE_NAME: &str = "VariablesFormatState";

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    device_ops::check(module)?;
    let mut namer = Namer::default();
    namer.claim(&STATE_NAME.into());
    for (_, func) in module.functions() {
        for (_, variable) in variable::opened_in(func) {
            namer.claim(&variable.name);
        }
    }
    let mut changed = Changed::No;
    for (id, touches) in Touches::where_found(module, EXECUTE_AND_UPDATE)? {
        let func = &mut module[id];
        // Inner loops come first. One that changes leaves the loops around it with two replicates.
        let mut loops = func.nodes_where(|op| op == "WhileRegion");
        loops.sort_by_key(|&node| {
            (touches.span(node).end, std::cmp::Reverse(touches.span(node).start))
        });
        for node in loops {
            let Some(training) = TrainingLoop::of(func, node) else { continue };
            let variables = training.variables(func, &touches);
            if variables.is_empty() {
                continue;
            }
            let Some(devices) = training.replicate.devices(func, FIRST_CORE) else {
                let replicate = func.locate(training.replicate.node);
                context.warn(format!("{replicate} has no devices for {FIRST_CORE}, so its variables keep their format"));
                continue;
            };
            training.allow_sharding(func, &variables)?;
            let states = training.add_states(func, &devices, &mut namer);
            training.reshard(func, &variables, &states)?;
            changed = Changed::Yes;
        }
    }
    Ok(changed)
}

struct TrainingLoop {
    node: NodeId,
    replicate: Replicate,
    execute: NodeId,
    launch: NodeId,
    compile: NodeId,
    /// The compile's first program key.
    key: ValueId,
}

/// A variable that qualifies.
struct Mirrored {
    /// Its position among the execute's operands.
    operand: usize,
    /// One for each replica, or one for all if it is packed.
    handles: Vec<ValueId>,
}

impl TrainingLoop {
    fn of(func: &Function, node: NodeId) -> Option<Self> {
        let only = |region, op| {
            let mut found = func.nodes_within(region).filter(|&inner| func.op(inner) == op);
            let first = found.next();
            if found.next().is_none() { first } else { None }
        };
        regions::kind(func, node)?;
        let replicate = Replicate::of(func, only(func.regions(node)[1], replicate::OP)?)?;
        let execute = only(replicate.region, EXECUTE_AND_UPDATE)?;
        let launch = device_ops::parent(func, execute).filter(|&it| func.op(it) == LAUNCH)?;
        let key = *func.operands(execute).last()?;
        let compiler = func.producer(names(func, key).last()?);
        let compile = device_ops::compile_in(func, compiler)?;
        if is_within(func, compiler, launch) {
            return None;
        }
        let key = *func.results(compiler).get(1)?;
        Some(Self { node, replicate, execute, launch, compile, key })
    }

    fn variables(&self, func: &Function, touches: &Touches) -> Vec<Mirrored> {
        let mirrored = func[self.replicate.node].attrs.ints("_mirrored_variable_indices");
        let mirrored = HashSet::from_iter(mirrored);
        let variable = |(operand, &value): (usize, &ValueId)| {
            let (argument, _) = sole_source(func, value);
            let (replicate, input) = Replicate::giving(func, argument)?;
            if !func.ty(value).is_handle() {
                return None;
            }
            let stored = func.ty(value).subtype()?;
            let qualifies = replicate.node == self.replicate.node
                && mirrored.contains(&(input as i64))
                && func.uses(argument).len() == 1
                && stored.dtype.and_then(DType::bits) != Some(64)
                // The reshard goes before the launch, and takes this value too.
                && !is_within(func, func.producer(value), self.launch);
            if !qualifies {
                return None;
            }
            let given = func.operands(replicate.node)[replicate.operands(input)].iter();
            let handles =
                given.map(|&it| self.captured(func, touches, it)).collect::<Option<_>>()?;
            Some(Mirrored { operand, handles })
        };
        func.operands(self.execute).iter().enumerate().filter_map(variable).collect()
    }

    /// The handle from outside the loop that an operand of the replicate is, if nothing else in the
    /// loop uses it, or reaches its variable by another way.
    fn captured(&self, func: &Function, touches: &Touches, operand: ValueId) -> Option<ValueId> {
        let (handle, identities) = sole_source(func, operand);
        let is_inside = |node| is_within(func, node, self.node);
        let is_other_user =
            |user| is_inside(user) && user != self.replicate.node && !identities.contains(&user);
        let is_other_access = |node| {
            ![self.node, self.replicate.node, self.execute].contains(&node)
                && !is_identity(func, node)
        };
        let is_shared = func.uses(handle).iter().any(|site| is_other_user(site.node))
            || touches.traced(handle, touches.span(self.node)).any(is_other_access);
        if is_inside(func.producer(handle)) || is_shared { None } else { Some(handle) }
    }

    fn allow_sharding(&self, func: &mut Function, variables: &[Mirrored]) -> Result<()> {
        let indices = |key| func[self.execute].attrs.ints(key);
        let (reads, updates) = (indices(READ_INDICES), indices(UPDATE_INDICES));
        if reads.len() != updates.len() || reads.iter().any(|&operand| operand < 0) {
            let error = err!(
                Invalid,
                "{READ_INDICES} must list operands, and {UPDATE_INDICES} as many results"
            );
            return Err(func.blame(self.execute, error));
        }
        let mut metadata = Metadata::of(func, self.compile)?;
        for &Mirrored { operand, .. } in variables {
            metadata.entry(func, Some(operand), operand)?.allow_sharding();
        }
        for (operand, result) in reads.into_iter().map(|it| it as usize).zip(updates) {
            let entry = metadata.entry(func, Some(operand), operand)?;
            if entry.allows_sharding() {
                entry.set_result_for_sharding(result);
            }
        }
        metadata.store(func);
        Ok(())
    }

    /// Opens, on each device, the variable that holds the key of the format that the others are in.
    fn add_states(
        &self,
        func: &mut Function,
        devices: &[String],
        namer: &mut Namer,
    ) -> Vec<ValueId> {
        let ty = Type::handle_to(Type::new(DType::STRING, Shape::of([2])));
        let open = |device: &String| {
            let variable = VariableId::new("", namer.fresh(STATE_NAME.into()));
            let node = Node { device: device.into(), ..func[self.node].part(variable::HANDLE_OP) };
            let node =
                func.add_node(Place::Before(self.node), variable.opener(node), &[], [ty.clone()]);
            signature::derive_attrs(func, node);
            func.result(node, 0)
        };
        devices.iter().map(open).collect()
    }

    fn reshard(
        mut self,
        func: &mut Function,
        variables: &[Mirrored],
        states: &[ValueId],
    ) -> Result<()> {
        // The new input shifts the others, so what the attributes say of them no longer holds.
        func[self.replicate.node]
            .attrs
            .retain(|key| matches!(key, REPLICAS | SEGMENTS) || key.starts_with(DEVICES_PREFIX));
        let state = self.replicate.push_input(func, states);
        let handles = variables.iter().map(|variable| func.operand(self.execute, variable.operand));
        let operands = Vec::from_iter(handles.chain([self.key, state]));
        device_ops::add_launch(func, Place::Before(self.launch), self.launch, RESHARD, &operands);

        // A key of empty strings asks for the format that the variables had before the loop.
        let plain =
            Builder::after(func, self.node).constant(Tensor::splat(DType::STRING, &[3], "")?);
        let constant = func.producer(plain);
        func[constant].device.clear();
        let mut after = self.replicate.add_twin(func, Place::After(constant));
        let (packed, replicated): (Vec<_>, Vec<_>) =
            variables.iter().partition(|it| it.handles.len() == 1);
        let mut operands =
            Vec::from_iter(replicated.iter().map(|it| after.push_input(func, &it.handles)));
        let state = after.push_input(func, states);
        operands.extend(packed.iter().map(|it| after.push_input(func, &it.handles)));
        operands.extend([plain, state]);
        device_ops::add_launch(func, Place::End(after.region), self.launch, RESHARD, &operands);
        Ok(())
    }
}

fn is_identity(func: &Function, node: NodeId) -> bool {
    matches!(func.op(node), "Identity" | "IdentityN")
}

/// `value`, and then each value that the one before is an identity of.
fn names(func: &Function, value: ValueId) -> impl Iterator<Item = ValueId> {
    std::iter::successors(Some(value), |&value| {
        let identity = Some(func.producer(value)).filter(|&node| is_identity(func, node))?;
        func.operands(identity).get(func.port_index(value)?).copied()
    })
}

/// The value behind the identities whose results have one use, and those identities.
fn sole_source(func: &Function, value: ValueId) -> (ValueId, Vec<NodeId>) {
    let (mut source, mut identities) = (value, Vec::new());
    for earlier in names(func, value).skip(1) {
        if func.uses(source).len() != 1 {
            break;
        }
        identities.push(func.producer(source));
        source = earlier;
    }
    (source, identities)
}
