//! Small models written as text.

use std::fs;

use crate::scratch::Scratch;
use crate::support::run_in;

pub const FLOAT: &str = "type: DT_FLOAT";
pub const T_FLOAT: (&str, &str) = ("T", FLOAT);
pub const DTYPE_FLOAT: (&str, &str) = ("dtype", FLOAT);

/// `head` is the node's name, its op and then its inputs, separated by spaces.
pub fn node(head: &str, attrs: &[(&str, &str)]) -> String {
    let mut words = head.split(' ');
    let (name, op) = (words.next().unwrap(), words.next().unwrap());
    let inputs: String = words.map(|input| format!("input: '{input}' ")).collect();
    let attr =
        |(key, value): &(&str, &str)| format!("attr {{ key: '{key}' value {{ {value} }} }} ");
    format!(
        "node {{ name: '{name}' op: '{op}' {inputs}{} }}\n",
        String::from_iter(attrs.iter().map(attr))
    )
}

pub fn shape(sizes: &[i64]) -> String {
    format!(
        "shape {{ {} }}",
        String::from_iter(sizes.iter().map(|size| format!("dim {{ size: {size} }} ")))
    )
}

pub fn placeholder(name: &str, sizes: &[i64]) -> String {
    node(&format!("{name} Placeholder"), &[DTYPE_FLOAT, ("shape", &shape(sizes))])
}

/// `elements` is a field of a `TensorProto`, with its shape if it is no scalar.
pub fn constant(name: &str, dtype: &str, elements: &str) -> String {
    let value = format!("tensor {{ dtype: {dtype} {elements} }}");
    node(&format!("{name} Const"), &[("dtype", &format!("type: {dtype}")), ("value", &value)])
}

pub fn string(name: &str, text: &str) -> String {
    constant(name, "DT_STRING", &format!("string_val: {text:?}"))
}

/// A function of the float `x`, which returns the tensor `result`.
pub fn function(name: &str, nodes: &str, result: &str) -> String {
    format!(
        "function {{ signature {{ name: '{name}' input_arg {{ name: 'x' type: DT_FLOAT }} output_arg {{ name: 'r' type: DT_FLOAT }} }}
         {} ret {{ key: 'r' value: '{result}' }} }}",
        nodes.replace("node {", "node_def {")
    )
}

/// A library of one function, which returns its argument `x` whatever its nodes compute.
pub fn library(name: &str, nodes: &str) -> String {
    format!("library {{ {} }}", function(name, nodes, "x"))
}

/// A signature from the node `x` to the node that is named `key`.
pub fn signature(key: &str, more: &str) -> String {
    let end =
        |key, node| format!("{{ key: '{key}' value {{ name: '{node}:0' dtype: DT_FLOAT }} }}");
    let (x, y) = (end("x", "x"), end("y", key));
    format!("signature_def {{ key: '{key}' value {{ inputs {x} outputs {y} {more} }} }}")
}

/// One MetaGraph of a SavedModel.
pub fn meta_graph(tag: &str, nodes: &str, rest: &str) -> String {
    format!("meta_graphs {{ meta_info_def {{ tags: '{tag}' }} graph_def {{ {nodes} }} {rest} }}")
}

pub fn node_list(collection: &str, node: &str) -> String {
    format!("collection_def {{ key: '{collection}' value {{ node_list {{ value: '{node}' }} }} }}")
}

/// A folder with `graph.pb`, and the name of the file from which that maps its one weight.
pub fn with_external_weights() -> (Scratch, String) {
    let folder = Scratch::empty();
    let elements =
        format!("tensor_shape {{ dim {{ size: 2048 }} }} tensor_content: '{}'", "a".repeat(8192));
    let nodes = [
        placeholder("x", &[2048]),
        constant("k", "DT_FLOAT", &elements),
        node("y Mul x k", &[T_FLOAT]),
    ];
    folder.write("whole.pbtxt", nodes.concat());
    run_in(&folder, "freeze whole.pbtxt --outputs y --external-weights w -o graph.pb").exits(0);
    let files = fs::read_dir(folder.path("w")).unwrap().map(|entry| entry.unwrap().file_name());
    let file =
        files.filter_map(|name| name.into_string().ok()).find(|name| name.ends_with(".weights"));
    (folder, format!("w/{}", file.unwrap()))
}
