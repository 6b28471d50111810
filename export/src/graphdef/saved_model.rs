//! A SavedModel around a graph that needs no checkpoint.
//!
//! It has no saver and no object graph, so TensorFlow 2 loads it as it does a TensorFlow 1 model.

use std::collections::{BTreeMap, BTreeSet};

use graphfrost_ir::Module;
use graphfrost_ir::container::{Container, Part};
use graphfrost_ir::saved_model::MAIN_OP_COLLECTION;
use graphfrost_proto::tf::collection_def::{Kind, NodeList};
use graphfrost_proto::tf::meta_graph_def::MetaInfoDef;
use graphfrost_proto::{Message, ops, tf};

/// What a loader needs to know of a graph.
pub struct Serving {
    pub tags: Vec<String>,
    pub signatures: BTreeMap<String, tf::SignatureDef>,
    pub init_op: Option<String>,
}

pub fn saved_model(module: Module, serving: Serving) -> Container {
    let info = MetaInfoDef {
        tags: serving.tags,
        stripped_op_list: custom_ops(&module),
        ..Default::default()
    };
    let collection = |init_op| {
        let kind = Some(Kind::NodeList(NodeList { value: vec![init_op] }));
        (MAIN_OP_COLLECTION.to_owned(), tf::CollectionDef { kind })
    };
    let before_graph = tf::MetaGraphDef { meta_info_def: Some(info), ..Default::default() };
    let after_graph = tf::MetaGraphDef {
        collection_def: serving.init_op.map(collection).into_iter().collect(),
        signature_def: serving.signatures,
        ..Default::default()
    };
    Container::SavedModel(vec![
        fields(&tf::SavedModel { saved_model_schema_version: 1, ..Default::default() }),
        Part::Held(vec![fields(&before_graph), Part::Held(Box::new(module)), fields(&after_graph)]),
    ])
}

fn fields<T>(message: &impl Message) -> Part<T> {
    Part::Fields(message.encode_to_vec())
}

/// The definitions that came with the model, of the ops that it still uses.
fn custom_ops(module: &Module) -> Option<tf::OpList> {
    let used = module.nodes().map(|node| node.op.as_str());
    let is_custom = |op: &&str| module.declared_ops.contains_key(*op) && ops::builtin(op).is_none();
    let names: BTreeSet<_> = used.filter(is_custom).collect();
    let op: Vec<_> = names.into_iter().filter_map(|name| module.op_def(name).cloned()).collect();
    (!op.is_empty()).then_some(tf::OpList { op })
}
