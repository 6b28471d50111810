//! The forms in which a frozen graph is written, and what becomes of them when a run goes wrong.

mod external_weights;
mod freeze_graph;
#[cfg(unix)]
mod guard;
#[cfg(target_os = "linux")]
mod interruptions;
mod saved_model;
mod weights;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use graphfrost_proto::{Message, tf};
use walkdir::WalkDir;

use crate::scratch::Scratch;
use crate::support::{CommandOutput, run_in};

fn decode<M: Message + Default>(path: &Path) -> M {
    M::decode(&fs::read(path).unwrap()[..]).unwrap()
}

/// Each node's op, by the node's name.
fn ops(graph: &tf::GraphDef) -> BTreeMap<&str, &str> {
    graph.node.iter().map(|node| (node.name.as_str(), node.op.as_str())).collect()
}

/// Every entry under `folder`, hidden ones too, with each file's contents.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths =
        WalkDir::new(folder).min_depth(1).into_iter().map(|entry| entry.unwrap().into_path());
    paths
        .map(|path| {
            (path.strip_prefix(folder).unwrap().into(), fs::read(&path).unwrap_or_default())
        })
        .collect()
}

/// A float matrix of 4 KiB, each byte of which is `fill`.
fn weight(name: &str, fill: &str) -> String {
    format!(
        r#"node {{ name: "{name}" op: "Const" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
             attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT tensor_content: "{}"
               tensor_shape {{ dim {{ size: 32 }} dim {{ size: 32 }} }} }} }} }} }}
        "#,
        fill.repeat(4096)
    )
}

fn float_op(name: &str, op: &str, a: &str, b: &str) -> String {
    format!(
        r#"node {{ name: "{name}" op: "{op}" input: "{a}" input: "{b}"
             attr {{ key: "T" value {{ type: DT_FLOAT }} }} }}
        "#
    )
}

/// A graph whose output `y` is the product of `weights` matrices, and whose output `text` is a
/// string larger than any pipe's buffer.
fn chain(weights: usize, fill: &str) -> String {
    let mut graph = weight("p0", fill);
    for index in 1..weights {
        let name = if index + 1 == weights { "y".into() } else { format!("p{index}") };
        graph += &weight(&format!("w{index}"), fill);
        graph += &float_op(&name, "MatMul", &format!("p{}", index - 1), &format!("w{index}"));
    }
    graph
        + &format!(
            r#"node {{ name: "text" op: "Const" attr {{ key: "dtype" value {{ type: DT_STRING }} }}
                 attr {{ key: "value" value {{ tensor {{ dtype: DT_STRING string_val: "{}" }} }} }} }}"#,
            fill.repeat(2 << 20)
        )
}
