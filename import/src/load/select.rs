//! Chooses the MetaGraph and the signatures that a request means.

use std::collections::BTreeMap;

use graphfrost_base::{Error, Result, did_you_mean, err, listing, quoted};
use graphfrost_ir::loaded::{Endpoint, Signature};
use graphfrost_ir::saved_model::{DEFAULT_SIGNATURE, DEFAULT_TAG};
use graphfrost_ir::{DType, Shape, Type};
use graphfrost_proto::tf;
use graphfrost_proto::tf::tensor_info::Encoding;

use super::Signatures;
use crate::MetaGraph;

pub const INIT_OP_SIGNATURE: &str = "__saved_model_init_op";
const TRAIN_OP_SIGNATURE: &str = "__saved_model_train_op";

pub fn meta_graph(graphs: &[MetaGraph], tags: Option<&[String]>) -> Result<usize> {
    let wanted = match tags {
        None if graphs.len() == 1 => return Ok(0),
        None => DEFAULT_TAG.to_owned(),
        Some(tags) => tag_set(tags),
    };
    let choices: Vec<_> = graphs.iter().map(|graph| tag_set(graph.tags())).collect();
    choices.iter().position(|choice| *choice == wanted).ok_or_else(|| {
        let error = match tags {
            None => err!(Usage, "the model has several graphs, and none is tagged just \"serve\""),
            Some(_) => err!(Usage, "no graph has the tags {}", quoted(&wanted)),
        };
        offer(error, &wanted, &choices, "--tags")
    })
}

fn tag_set(tags: &[String]) -> String {
    let mut tags: Vec<_> = tags.iter().map(String::as_str).filter(|tag| !tag.is_empty()).collect();
    tags.sort_unstable();
    tags.dedup();
    tags.join(",")
}

fn offer(error: Error, wanted: &str, choices: &[String], flag: &str) -> Error {
    let near = did_you_mean(wanted, choices.iter().map(String::as_str));
    let advice = near.unwrap_or_else(|| format!("choose one with {flag}"));
    error.note(format!("the choices are {}", listing(choices))).help(advice)
}

pub fn signatures(
    mut all: BTreeMap<String, tf::SignatureDef>,
    wanted: &Signatures,
) -> Result<Vec<Signature>> {
    all.retain(|key, _| key != INIT_OP_SIGNATURE && key != TRAIN_OP_SIGNATURE);
    let key = match wanted {
        Signatures::None => return Ok(Vec::new()),
        Signatures::Default if all.len() > 1 => DEFAULT_SIGNATURE,
        Signatures::Named(key) => key,
        Signatures::Default | Signatures::All => {
            return Ok(all.iter().map(|(key, def)| signature(key, def)).collect());
        }
    };
    if let Some(def) = all.get(key) {
        return Ok(vec![signature(key, def)]);
    }
    let error = err!(Usage, "the model has no signature {}", quoted(key));
    if all.is_empty() {
        return Err(error.note("it has no signatures at all").help("name tensors with --outputs"));
    }
    Err(offer(error, key, &all.into_keys().collect::<Vec<_>>(), "--signature"))
}

fn signature(key: &str, def: &tf::SignatureDef) -> Signature {
    Signature {
        key: key.to_owned(),
        method_name: def.method_name.clone(),
        inputs: endpoints(&def.inputs),
        outputs: endpoints(&def.outputs),
        def: def.clone(),
    }
}

fn endpoints<'a>(
    infos: impl IntoIterator<Item = (&'a String, &'a tf::TensorInfo)>,
) -> Vec<Endpoint> {
    let mut pending: Vec<_> = infos.into_iter().map(|(key, info)| (key.clone(), info)).collect();
    let mut flat = Vec::new();
    while let Some((key, info)) = pending.pop() {
        match &info.encoding {
            Some(Encoding::CooSparse(sparse)) => {
                flat.extend(sparse_parts(&key, sparse, type_of(info)))
            }
            Some(Encoding::CompositeTensor(composite)) => {
                let parts = composite.components.iter().enumerate();
                pending.extend(parts.map(|(index, part)| (format!("{key}/{index}"), part)));
            }
            _ => flat.push(Endpoint { key, tensor: tensor_of(info).to_owned(), ty: type_of(info) }),
        }
    }
    flat.sort_by(|a, b| a.key.cmp(&b.key));
    flat
}

fn sparse_parts(key: &str, sparse: &tf::tensor_info::CooSparse, dense: Type) -> [Endpoint; 3] {
    let rank = dense.shape.rank().map_or(-1, |rank| rank as i64);
    let parts = [
        ("indices", &sparse.indices_tensor_name, Type::new(DType::INT64, Shape::of([-1, rank]))),
        ("values", &sparse.values_tensor_name, dense.with_shape(Shape::of([-1]))),
        (
            "dense_shape",
            &sparse.dense_shape_tensor_name,
            Type::new(DType::INT64, Shape::of([rank])),
        ),
    ];
    parts.map(|(part, tensor, ty)| Endpoint {
        key: format!("{key}/{part}"),
        tensor: tensor.clone(),
        ty,
    })
}

pub fn tensor_of(info: &tf::TensorInfo) -> &str {
    if let Some(Encoding::Name(name)) = &info.encoding { name } else { "" }
}

fn type_of(info: &tf::TensorInfo) -> Type {
    let shape = info.tensor_shape.as_ref().and_then(Shape::from_proto);
    Type::from_proto(info.dtype).with_ref(false).with_shape(shape.unwrap_or_default())
}
