//! Checks that the graph has every node and tensor that a loader looks up by name.

use graphfrost_base::{Error, Result, count, err, quoted};
use graphfrost_import::MetaGraph;
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::{Port, names, saved_model};
use graphfrost_proto::tf::collection_def::Kind;
use graphfrost_proto::wire::{FieldReader, Value};

/// The collections of encoded messages that are loaded with a graph, and their fields that hold names.
const NAMING_FIELDS: [(&str, &[u32]); 4] = [
    // `VariableDef`: the variable, its initializer, its snapshot and its initial value.
    (
        "variables trainable_variables local_variables metric_variables model_variables \
         moving_average_variables global_step",
        &[1, 2, 3, 6],
    ),
    // `CondContextDef`: the predicate and the pivot.
    ("cond_context", &[2, 3]),
    // `WhileContextDef`: three pivots, the exits, the enters and the most iterations.
    ("while_context", &[5, 6, 7, 8, 10, 11]),
    // `QueueRunnerDef`: the queue, and the ops that fill, close and cancel it.
    ("queue_runners", &[1, 2, 3, 4]),
];

/// Who names a node or a tensor, and the name.
type Reference = (String, String);

pub fn check(model: &Loaded, meta: Option<&MetaGraph>) -> Vec<Error> {
    let Some(graph) = model.module.graph.map(|id| &model.module[id]) else { return Vec::new() };
    let (mut references, mut faults) = (Vec::new(), Vec::new());
    for signature in &model.signatures {
        let user = format!("signature {}", quoted(&signature.key));
        let endpoints = signature.inputs.iter().chain(&signature.outputs);
        references.extend(endpoints.map(|endpoint| (user.clone(), endpoint.tensor.clone())));
    }
    references.extend(
        model.assets.iter().map(|it| (format!("asset {}", quoted(&it.file)), it.tensor.clone())),
    );
    references.extend(
        model.init_ops.iter().map(|name| ("the list of init ops".to_owned(), name.clone())),
    );
    if let Some(meta) = meta {
        faults.extend(of_saver(meta, &mut references).err());
        // `tf.saved_model.load` reads no collection of a model that has objects.
        if !model.has_object_graph {
            faults.extend(of_collections(model, meta, &mut references).err());
        }
    }

    let nodes = NodesByName::of(graph);
    // Some signatures have a node with no result, such as a training op, as an output.
    let exists = |tensor: &str| {
        let (name, port) = names::split_tensor(tensor);
        nodes.get(graph, name).is_some_and(|node| {
            let is_unknown = model.module.op_def(graph.op(node)).is_none();
            name == tensor || is_unknown || graph.find_result(node, &Port::Index(port)).is_some()
        })
    };
    let missing = references.into_iter().filter(|(_, name)| !exists(name));
    faults.extend(missing.map(|(user, name)| {
        err!(Invalid, "{user} names {}, which is not in the graph", quoted(&name))
    }));
    faults
}

fn of_saver(meta: &MetaGraph, references: &mut Vec<Reference>) -> Result<()> {
    if let Some(saver) = meta.saver()? {
        let names = [saver.filename_tensor_name, saver.restore_op_name];
        references.extend(names.map(|name| ("the saver".to_owned(), name)));
        if saver.save_tensor_name.is_empty() {
            return Err(err!(Invalid, "the saver names no tensor to save with"));
        }
    }
    Ok(())
}

fn of_collections(model: &Loaded, meta: &MetaGraph, references: &mut Vec<Reference>) -> Result<()> {
    for (key, collection) in meta.collections()? {
        let user = format!("collection {}", quoted(&key));
        let naming =
            NAMING_FIELDS.iter().find(|(keys, _)| keys.split(' ').any(|listed| listed == key));
        match (collection.kind, naming) {
            (Some(Kind::NodeList(nodes)), _) => {
                let is_main_op =
                    matches!(&*key, saved_model::MAIN_OP_COLLECTION | "legacy_init_op");
                if is_main_op && model.tags.is_some() && nodes.value.len() != 1 {
                    return Err(err!(
                        Invalid,
                        "{user} has {}, but must have one",
                        count(nodes.value.len(), "node")
                    ));
                }
                references.extend(nodes.value.into_iter().map(|name| (user.clone(), name)));
            }
            (Some(Kind::BytesList(messages)), Some((_, fields))) => {
                for field in messages.value.iter().flat_map(|message| FieldReader::new(message)) {
                    let field = field.map_err(|_| err!(Damaged, "{user} cannot be parsed"))?;
                    if fields.contains(&field.number)
                        && let Value::Bytes(name @ [_, ..]) = field.value
                    {
                        references.push((user.clone(), String::from_utf8_lossy(name).into_owned()));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}
