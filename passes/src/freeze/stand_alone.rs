//! What a graph may need from the process that saved it, and no file holds: Python functions, and
//! input pipelines that other code starts or feeds.

use graphfrost_base::{Error, HashSet, Result, err};
use graphfrost_ir::Module;
use graphfrost_ir::variable::VariableId;

use crate::analysis::resources::{Opened, Resource, Resources, Site};

/// An op's part in an input pipeline.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Fills,
    Takes,
}

/// The role of an op that is given an iterator, a queue or a barrier.
fn role_by_handle(op: &str) -> Option<Role> {
    match op.strip_suffix("V2").unwrap_or(op) {
        "MakeIterator"
        | "DeserializeIterator"
        | "MultiDeviceIteratorInit"
        | "QueueEnqueue"
        | "QueueEnqueueMany"
        | "BarrierInsertMany" => Some(Role::Fills),
        "IteratorGetNext"
        | "IteratorGetNextAsOptional"
        | "IteratorGetNextSync"
        | "IteratorToStringHandle"
        | "MultiDeviceIteratorGetNextFromShard"
        | "MultiDeviceIteratorToStringHandle"
        | "QueueDequeue"
        | "QueueDequeueMany"
        | "QueueDequeueUpTo"
        | "ReaderRead"
        | "ReaderReadUpTo"
        | "BarrierTakeMany" => Some(Role::Takes),
        _ => None,
    }
}

/// For an op that finds its source by name, the op that fills that, and the attribute they share.
fn filler_by_name(op: &str) -> Option<(&'static [&'static str], Option<&'static str>)> {
    let shared_name = Some("shared_name");
    Some(match op.strip_suffix("V2").unwrap_or(op) {
        "Unstage" | "StagePeek" => (&["Stage"], shared_name),
        "MapUnstage" | "MapUnstageNoKey" | "MapPeek" => (&["MapStage"], shared_name),
        "OrderedMapUnstage" | "OrderedMapUnstageNoKey" | "OrderedMapPeek" => {
            (&["OrderedMapStage"], shared_name)
        }
        "IteratorFromStringHandle" => (&["IteratorToStringHandle"], None),
        "MultiDeviceIteratorFromStringHandle" => (&["MultiDeviceIteratorToStringHandle"], None),
        "GetSessionTensor" => (&["GetSessionHandle", "GetSessionHandleV2"], None),
        _ => return None,
    })
}

fn calls_python(op: &str) -> bool {
    matches!(op, "PyFunc" | "PyFuncStateless" | "EagerPyFunc")
}

/// Whether the op makes an iterator, a queue or a barrier that starts out with nothing to give.
fn starts_empty(op: &str) -> bool {
    let op = op.strip_suffix("V2").or(op.strip_suffix("V3")).unwrap_or(op);
    matches!(
        op.strip_prefix("Anonymous").unwrap_or(op),
        "Iterator"
            | "MultiDeviceIterator"
            | "FIFOQueue"
            | "PaddingFIFOQueue"
            | "PriorityQueue"
            | "RandomShuffleQueue"
            | "Barrier"
    )
}

/// An error for each node that would fail, or wait for ever, in a process that has only this module.
pub fn unmet_needs(module: &Module) -> Result<Vec<Error>> {
    let (mut needs, mut by_name, mut has_pipelines) = (Vec::new(), Vec::new(), false);
    for (id, func) in module.functions() {
        for node in func.nodes() {
            let (op, site) = (func.op(node), Site { func: id, node });
            if calls_python(op) {
                needs.push(needs_python(module, site));
            } else if filler_by_name(op).is_some() {
                by_name.push(site);
            } else if starts_empty(op) {
                has_pipelines = true;
            }
        }
    }
    let mut starved = starved_by_name(module, by_name);
    if has_pipelines {
        starved.extend(starved_by_handle(module)?);
    }
    needs.extend(starved.into_iter().map(|site| needs_filling(module, site)));
    Ok(needs)
}

/// Those of the `takers` whose filler the module lacks.
fn starved_by_name(module: &Module, mut takers: Vec<Site>) -> Vec<Site> {
    if takers.is_empty() {
        return takers;
    }
    let mut present = HashSet::default();
    for (_, func) in module.functions() {
        for node in func.nodes() {
            present.insert((func.op(node), None));
            present.insert((func.op(node), func[node].attrs.str("shared_name")));
        }
    }
    takers.retain(|site| {
        let node = &module[site.func][site.node];
        let Some((fillers, key)) = filler_by_name(&node.op) else { return false };
        let name = key.and_then(|key| node.attrs.str(key));
        !fillers.iter().any(|&filler| present.contains(&(filler, name)))
    });
    takers
}

/// The ops that take from an iterator, a queue or a barrier that no op fills.
fn starved_by_handle(module: &Module) -> Result<Vec<Site>> {
    let resources = Resources::of(module)?;
    let arguments = resources.arguments(module);
    let (mut filled, mut takers) = (HashSet::<Opened>::default(), Vec::new());
    for (id, func) in module.functions() {
        for access in resources[id].accesses.iter().filter(|access| access.origin.func == id) {
            let Some(role) = role_by_handle(func.op(access.node)) else { continue };
            for resource in arguments.resolve(module, id, &access.resource) {
                let Resource::Other(maker) = resource else { continue };
                let home = &module[maker.func];
                if !starts_empty(home.op(maker.node)) {
                    continue;
                }
                // An op with a second result, such as a deleter, has no name to be opened by.
                let source = Opened::by(home, maker.node).unwrap_or_else(|| Opened {
                    op: home[maker.node].op.clone(),
                    id: VariableId::new(home.name(), home[maker.node].name.clone()),
                });
                match role {
                    Role::Fills => _ = filled.insert(source),
                    Role::Takes => takers.push((access.origin, source)),
                }
            }
        }
    }
    takers.retain(|(_, source)| !filled.contains(source));
    Ok(takers.into_iter().map(|(site, _)| site).collect())
}

fn needs_python(module: &Module, Site { func, node }: Site) -> Error {
    let func = &module[func];
    let error = err!(
        Refused,
        "the graph cannot run alone: {} calls a Python function, which no file holds",
        func.describe(node)
    );
    func.blame(node, error)
        .help("cut it off with --inputs or --outputs, or write that function with TensorFlow's ops")
}

fn needs_filling(module: &Module, Site { func, node }: Site) -> Error {
    let func = &module[func];
    let error = err!(
        Refused,
        "the graph cannot run alone: {} reads an input pipeline that nothing in the graph fills",
        func.describe(node)
    );
    func.blame(node, error).help("list the tensors that the pipeline gives in --inputs")
}
