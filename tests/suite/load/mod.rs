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

use crate::text_models::{FLOAT, T_FLOAT, node, shape, string};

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

fn variable(name: &str, dtype: &str, dims: &[i64]) -> String {
    node(&format!("{name} VariableV2"), &[("dtype", dtype), ("shape", &shape(dims))])
}

/// The node `name`, which reads `key` with a restore op of any age.
fn restore(name: &str, op: &str, key: &str, slice: &str) -> String {
    let (key_node, slice_node) = (format!("{name}/key"), format!("{name}/slice"));
    let mut head = format!("{name} {op} {key_node} {key_node}");
    if op != "Restore" {
        head += &format!(" {slice_node}");
    }
    let attrs = [("dt", FLOAT), ("dtypes", "list { type: DT_FLOAT }")];
    string(&key_node, key) + &string(&slice_node, slice) + &node(&head, &attrs)
}

fn assign(name: &str, variable: &str, value: &str) -> String {
    node(&format!("{name} Assign {variable} {value}"), &[T_FLOAT])
}

fn with_saver(nodes: &[String], restore_op: &str) -> String {
    format!("graph_def {{ {} }} saver_def {{ restore_op_name: {restore_op:?} }}", nodes.concat())
}
