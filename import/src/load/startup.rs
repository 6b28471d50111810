//! What a loader does once it has restored the checkpoint: the ops it runs and the paths it feeds.

use graphfrost_base::{HashSet, Result, err};
use graphfrost_ir::loaded::AssetFeed;
use graphfrost_ir::{Function, Name, names, order, saved_model, variable};
use graphfrost_proto::tf::collection_def::Kind;
use graphfrost_proto::{Message, tf};

use super::restore::{is_restore, is_table_import};
use super::select::{INIT_OP_SIGNATURE, tensor_of};
use crate::MetaGraph;

/// The first spelling of the init op that is present, as in TensorFlow's loader. Without any,
/// people run the table initializers.
pub fn init_ops(graph: &MetaGraph, signature: Option<&tf::SignatureDef>) -> Result<Vec<String>> {
    if let Some(info) = signature.and_then(|def| def.outputs.get(INIT_OP_SIGNATURE)) {
        return Ok(vec![node_of(tensor_of(info)).to_owned()]);
    }
    for name in [saved_model::MAIN_OP_COLLECTION, "legacy_init_op", "table_initializer"] {
        if let Some(Kind::NodeList(nodes)) = collection(graph, name)?
            && !nodes.value.is_empty()
        {
            return Ok(nodes.value.iter().map(|name| node_of(name).to_owned()).collect());
        }
    }
    Ok(Vec::new())
}

pub fn collection(graph: &MetaGraph, name: &str) -> Result<Option<Kind>> {
    Ok(graph.collection(name)?.and_then(|collection| collection.kind))
}

/// The node in `node`, `node:port` or `^node`.
pub fn node_of(name: &str) -> &str {
    names::split_tensor(name.strip_prefix('^').unwrap_or(name)).0
}

/// The nodes that fill tables, in a graph that has no collections to list them.
pub fn table_initializers(graph: &Function) -> Vec<String> {
    let fills = |op: &str| op.starts_with("InitializeTable");
    let mut nodes = graph.nodes_where(|op| fills(op) || is_table_import(op));
    // An import is also how a saver, or a caller, replaces a mutable table's contents.
    if nodes.iter().any(|&node| !fills(graph.op(node))) {
        let outside =
            graph.nodes_where(|op| is_restore(op) || matches!(op, "Placeholder" | "PlaceholderV2"));
        let is_fed = order::descendants(graph, outside);
        nodes.retain(|&node| fills(graph.op(node)) || !is_fed[node]);
    }
    nodes.into_iter().map(|node| graph[node].name.to_string()).collect()
}

/// The variable nodes to which the init ops assign a value that owes nothing to any variable.
pub fn set_to_constants(graph: &Function, init_ops: &[String]) -> Vec<Name> {
    if init_ops.is_empty() {
        return Vec::new();
    }
    let init_ops: HashSet<_> = init_ops.iter().map(String::as_str).collect();
    let roots = graph.nodes().filter(|&node| init_ops.contains(graph[node].name.as_str()));
    let run = order::ancestors(graph, roots);
    let varies = order::descendants(graph, graph.nodes_where(variable::is_variable_op));
    let assignments = graph.nodes_where(|op| matches!(op, "Assign" | "AssignVariableOp"));
    let assigned = assignments.into_iter().filter(|&node| run[node]).filter_map(|node| {
        let &[variable, value] = graph.operands(node) else { return None };
        (!varies[graph.producer(value)]).then(|| graph[graph.producer(variable)].name.clone())
    });
    assigned.collect()
}

pub fn asset_feeds(graph: &MetaGraph) -> Result<Vec<AssetFeed>> {
    let mut assets = graph.asset_files()?;
    if assets.is_empty()
        && let Some(Kind::AnyList(list)) = collection(graph, "saved_model_assets")?
    {
        let decoded = list.value.iter().map(|any| tf::AssetFileDef::decode(&any.value[..]));
        let damaged = |_| err!(Damaged, "the list of assets cannot be parsed");
        assets = decoded.collect::<Result<_, _>>().map_err(damaged)?;
    }
    let feeds = assets.into_iter().map(|asset| AssetFeed {
        tensor: asset.tensor_info.as_ref().map(tensor_of).unwrap_or_default().to_owned(),
        file: asset.filename,
    });
    Ok(feeds.collect())
}
