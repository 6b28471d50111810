//! Lets the compiler choose the layout of a TPU program's inputs, and has the host copy them in it.
//!
//! Takes each compile whose program keys each have one use, by a `TPUExecute` that a launch wraps.
//! An operand qualifies if it is directly a result of an `IteratorGetNext`, outside any replicate
//! around the execute, whose iterator is known to be on a CPU. An input of that replicate qualifies if
//! every replica's value does, and the layout and the devices are known before the replicate. Each
//! goes through a `TPUCopyWithLayout`, and the metadata leaves its layout open.
//!
//! Refuses metadata that has no entry for such an operand.

use graphfrost_base::{HashMap, HashSet, Result};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{
    Attr, DType, FuncId, Function, Module, Node, NodeId, Place, Shape, Type, Use, ValueId,
};

use super::EXECUTE;
use super::device_ops::{self, LAUNCH, Replicate, device, is_within};
use super::metadata::Metadata;
use crate::analysis::resources::{FunctionResources, Resource, Resources};
use crate::state::atomically;
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "copy-tpu-inputs-with-layout",
    tensorflow_name: Some("tf-tpu-dynamic-layout-pass"),
    summary: "Copy what an iterator gives to the TPU in the layout that the program prefers",
    takes: Bodies::Sequences,
    options: &[],
    apply: |module, _, _| atomically(module, run),
};

fn run(module: &mut Module) -> Result<Changed> {
    device_ops::check(module)?;
    let (resources, mut changed) = (Resources::of(module)?, Changed::No);
    for id in module.function_ids() {
        let on_host = host_values(&module[id], id, &resources[id]);
        for launch in module[id].nodes_where(|op| op == LAUNCH && !on_host.is_empty()) {
            changed |= rewrite_program(&mut module[id], launch, &on_host)?;
        }
    }
    Ok(changed)
}

/// The results of each `IteratorGetNext` whose iterator can only be on a CPU.
fn host_values(func: &Function, id: FuncId, facts: &FunctionResources) -> HashSet<ValueId> {
    let is_on_cpu = |node| is_cpu(device(func, node));
    let mut variables = HashMap::<VariableId, bool>::default();
    for (node, variable) in variable::opened_in(func) {
        *variables.entry(variable).or_insert(true) &= is_on_cpu(node);
    }
    let is_source_on_cpu = |source: &Resource| match source {
        &Resource::Param(index) => is_on_cpu(func.params()[index]),
        Resource::Variable(variable) => variables.get(&**variable) == Some(&true),
        Resource::Other(site) => {
            site.func == id && func.operands(site.node).is_empty() && is_on_cpu(site.node)
        }
    };
    let mut nodes = func.nodes_where(|op| op == "IteratorGetNext");
    nodes.retain(|&node| {
        let sources = facts.targets(func.operand(node, 0));
        !sources.is_empty() && sources.iter().all(is_source_on_cpu)
    });
    nodes.into_iter().flat_map(|node| func.results(node)).copied().collect()
}

/// Whether this is the full name of a CPU: `/job:worker/device:CPU:0`, or the older `/cpu:0`.
fn is_cpu(device: &str) -> bool {
    let names_cpu = |part: &str| {
        let fields = Vec::from_iter(part.split(':'));
        matches!(fields[..], ["device", "CPU", ..] | ["cpu" | "CPU", _])
    };
    device.starts_with('/') && device.split('/').any(names_cpu)
}

fn rewrite_program(
    func: &mut Function,
    compiler: NodeId,
    on_host: &HashSet<ValueId>,
) -> Result<Changed> {
    let Some(compile) = device_ops::compile_in(func, compiler) else { return Ok(Changed::No) };
    let keys = func.results(compiler).iter().skip(1);
    let Some(executes) = keys.map(|&key| Execute::of(func, key)).collect::<Option<Vec<_>>>() else {
        return Ok(Changed::No);
    };
    let (mut metadata, mut changed) = (Metadata::of(func, compile)?, Changed::No);
    if metadata.cores() == 0 {
        return Ok(Changed::No);
    }
    for (core, execute) in (0..).zip(executes) {
        let entries = metadata.entries_on(core);
        for operand in 0..func.operands(execute.node).len() - 1 {
            let Some(copies) = execute.copies(func, operand, on_host) else { continue };
            metadata.entry(func, entries.get(operand).copied(), operand)?.free_layout();
            execute.copy_with_layout(func, operand, copies);
            changed = Changed::Yes;
        }
    }
    if changed == Changed::Yes {
        metadata.store(func);
    }
    Ok(changed)
}

struct Execute {
    node: NodeId,
    launch: NodeId,
    key: ValueId,
    replicate: Option<Replicate>,
}

/// The copies that one operand needs.
struct Copies {
    before: NodeId,
    /// Each use that is to take a copy, and the device to copy to.
    sites: Vec<(Use, String)>,
}

impl Execute {
    /// The execute that is the only user of a program key.
    fn of(func: &Function, key: ValueId) -> Option<Self> {
        let &[Use { node, .. }] = func.uses(key) else { return None };
        if func.op(node) != EXECUTE || func.operands(node).last() != Some(&key) {
            return None;
        }
        let launch = device_ops::launch_around(func, node)?;
        let replicate = device_ops::ancestors(func, launch).find_map(|it| Replicate::of(func, it));
        Some(Self { node, launch, key, replicate })
    }

    /// `None` if the operand does not qualify.
    fn copies(
        &self,
        func: &Function,
        operand: usize,
        on_host: &HashSet<ValueId>,
    ) -> Option<Copies> {
        let (value, target) = (func.operand(self.node, operand), device(func, self.launch));
        let is_replicated =
            |value| self.replicate.is_some_and(|it| is_within(func, func.producer(value), it.node));
        if on_host.contains(&value) && !is_replicated(value) {
            let sites = vec![(Use::new(self.node, operand), target.to_owned())];
            return Some(Copies { before: self.launch, sites });
        }
        let (replicate, input) = Replicate::giving(func, value)?;
        let positions = replicate.operands(input);
        let qualifies = self.replicate.is_some_and(|innermost| innermost.node == replicate.node)
            && !is_replicated(self.key)
            // The copies take the place of the replicate's operands, so nothing may share them.
            && func.uses(value).len() == 1
            && input < replicate.replicated
            && func.operands(replicate.node)[positions.clone()]
                .iter()
                .all(|it| on_host.contains(it));
        if !qualifies {
            return None;
        }
        let sites = positions.map(|position| Use::new(replicate.node, position));
        Some(Copies {
            before: replicate.node,
            sites: sites.zip(replicate.devices(func, target)?).collect(),
        })
    }

    fn copy_with_layout(&self, func: &mut Function, operand: usize, copies: Copies) {
        let compiler = func.producer(self.key);
        let node = func[compiler]
            .part("TPUGetLayoutOp")
            .with_attr("index", Attr::int(operand as i64))
            .with_attr("is_output", Attr::bool(false));
        let ty = Type::new(DType::INT64, Shape::of([-1]));
        let layout = func.add_node(Place::After(compiler), node, &[self.key], [ty]);
        for (site, device) in copies.sites {
            let value = func.operand(site.node, site.index());
            let node =
                Node { device: device.into(), ..func[self.launch].part("TPUCopyWithLayout") };
            let (operands, ty) = ([value, func.result(layout, 0)], func.ty(value).clone());
            let copy = func.add_node(Place::Before(copies.before), node, &operands, [ty]);
            func.set_operand(site.node, site.index(), func.result(copy, 0));
        }
    }
}
