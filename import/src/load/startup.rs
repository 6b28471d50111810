//! What a loader does once it has restored the checkpoint: the ops it runs and the paths it feeds.

use graphfrost_base::{Result, err, listing};
use graphfrost_ir::loaded::AssetFeed;
use graphfrost_ir::{Function, names, saved_model};
use graphfrost_proto::tf::collection_def::Kind;
use graphfrost_proto::{Message, tf};

use super::select::{INIT_OP_SIGNATURE, tensor_of};
use crate::MetaGraph;

/// What a SavedModel's loader runs: the first spelling of the init op that is present. Without any,
/// people run the table initializers.
pub fn init_ops(graph: &MetaGraph, signature: Option<&tf::SignatureDef>) -> Result<Vec<String>> {
    if let Some(info) = signature.and_then(|def| def.outputs.get(INIT_OP_SIGNATURE)) {
        return Ok(vec![node_of(tensor_of(info)).to_owned()]);
    }
    for name in [saved_model::MAIN_OP_COLLECTION, "legacy_init_op"] {
        match listed_nodes(graph, name)? {
            nodes if nodes.is_empty() => {}
            nodes if nodes.len() == 1 => return Ok(nodes),
            nodes => {
                return Err(err!(Invalid, "the model has several init ops: {}", listing(nodes))
                    .help("TensorFlow's loader takes only one: group them, and save it again"));
            }
        }
    }
    table_initializers(graph)
}

/// All that is run after `import_meta_graph`, which knows of no init op.
pub fn table_initializers(graph: &MetaGraph) -> Result<Vec<String>> {
    listed_nodes(graph, "table_initializer")
}

fn listed_nodes(graph: &MetaGraph, name: &str) -> Result<Vec<String>> {
    let Some(Kind::NodeList(nodes)) = collection(graph, name)? else { return Ok(Vec::new()) };
    Ok(nodes.value.iter().map(|name| node_of(name).to_owned()).collect())
}

pub fn collection(graph: &MetaGraph, name: &str) -> Result<Option<Kind>> {
    Ok(graph.collection(name)?.and_then(|collection| collection.kind))
}

/// The node in `node`, `node:port` or `^node`.
pub fn node_of(name: &str) -> &str {
    names::split_tensor(name.strip_prefix('^').unwrap_or(name)).0
}

/// The nodes that `tf.tables_initializer()` made, in a graph that has no collections.
pub fn init_all_tables(graph: &Function) -> Vec<String> {
    let is_numbered = |rest: &str| rest.strip_prefix('_').is_some_and(|n| n.parse::<u32>().is_ok());
    let names = graph.nodes().map(|node| graph[node].name.as_str()).filter(|name| {
        name.strip_prefix("init_all_tables")
            .is_some_and(|rest| rest.is_empty() || is_numbered(rest))
    });
    names.map(str::to_owned).collect()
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
