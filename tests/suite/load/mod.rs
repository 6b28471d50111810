//! Loading: what is chosen, where saved values are found, and what is refused.

mod keys;
#[cfg(unix)]
mod links;
mod objects;
mod startup;

use std::path::Path;

use graphfrost_base::{Error, Result};
use graphfrost_import::{ModelFile, Request, load_file, locate};
use graphfrost_ir::loaded::Loaded;
use graphfrost_proto::{Message, tf};

use crate::scratch::Scratch;

fn load(path: &Path, request: &Request) -> Result<Loaded> {
    load_file(&ModelFile::open(&locate(path)?.file)?, request)
}

fn loaded(path: &Path) -> Loaded {
    load(path, &Request::default()).unwrap()
}

#[track_caller]
fn refused<T>(result: Result<T>, fragment: &str) -> Error {
    let error = result.err().expect("it was not refused");
    assert!(error.to_string().contains(fragment), "{fragment:?} is not in:\n{error}");
    error
}

/// A copy of a SavedModel fixture, with its MetaGraph changed.
pub fn edited(name: &str, change: impl FnOnce(&mut tf::MetaGraphDef)) -> Scratch {
    let copy = Scratch::of(name);
    copy.edit("model/saved_model.pb", |bytes| {
        let mut model = tf::SavedModel::decode(&bytes[..]).unwrap();
        change(&mut model.meta_graphs[0]);
        *bytes = model.encode_to_vec();
    });
    copy
}

fn node(name: &str, op: &str, inputs: &[&str], attrs: &[(&str, &str)]) -> String {
    let attrs =
        attrs.iter().map(|(key, value)| format!("attr {{ key: {key:?} value {{ {value} }} }}"));
    format!(
        "node {{ name: {name:?} op: {op:?} input: {inputs:?} {} }}\n",
        attrs.collect::<String>()
    )
}

fn string(name: &str, value: &str) -> String {
    let tensor = format!("tensor {{ dtype: DT_STRING string_val: {value:?} }}");
    node(name, "Const", &[], &[("dtype", "type: DT_STRING"), ("value", &tensor)])
}
