//! Finds the graphs that a model holds in strings, which `DatasetFromGraph` can run.

use graphfrost_base::limits;
use graphfrost_import::declared_variables;
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Attr, DType, Tensor};
use graphfrost_proto::{Message, ops, tf};

/// A node of a graph in a string.
pub struct HeldNode {
    pub name: String,
    pub op: String,
}

/// The nodes of the graphs in an attribute's strings, and of the graphs in theirs.
pub fn in_attr(attr: &Attr) -> Vec<HeldNode> {
    in_strings(candidates(attr))
}

/// The nodes of the graphs in each variable and asset, by its name. One that cannot be read is left
/// out here, and has a warning in the summary.
pub fn in_saved_values(model: &Loaded) -> Vec<(String, Vec<HeldNode>)> {
    let variables = declared_variables(&model.module).into_iter();
    let strings = variables.filter(|(_, declared)| declared.ty.dtype == Some(DType::STRING));
    let variables = strings.filter_map(|(variable, _)| model.saved.variable(&variable).ok());
    let variables =
        variables.map(|saved| (saved.label.into(), in_strings(in_tensor(&saved.value))));
    let assets = model.assets.iter().filter_map(|feed| {
        Some((feed.file.clone(), in_strings(vec![model.saved.asset(&feed.file).ok()?])))
    });
    variables.chain(assets).collect()
}

fn in_strings(mut strings: Vec<Vec<u8>>) -> Vec<HeldNode> {
    let mut found = Vec::new();
    // A graph deeper still is run by a `DatasetFromGraph` that has been found.
    for _ in 0..limits::NESTING {
        for string in std::mem::take(&mut strings) {
            let Some(nodes) = nodes_of(&string) else {
                // `ParseTensor` can unwrap a graph.
                strings.extend(Tensor::decode(&string).iter().flat_map(in_tensor));
                continue;
            };
            for node in nodes {
                strings.extend(node.attr.values().flat_map(|value| candidates(&value.into())));
                found.push(HeldNode { name: node.name, op: node.op });
            }
        }
    }
    found
}

/// The nodes of a `GraphDef` and of its functions, but for calls to those. Other messages may parse
/// as one too, but have no op of TensorFlow's.
fn nodes_of(encoded: &[u8]) -> Option<Vec<tf::NodeDef>> {
    let tf::GraphDef { node: mut nodes, library, .. } = Message::decode(encoded).ok()?;
    let mut functions = graphfrost_base::HashSet::default();
    for function in library.into_iter().flat_map(|library| library.function) {
        functions.extend(function.signature.map(|signature| signature.name));
        nodes.extend(function.node_def);
    }
    let is_builtin = |node: &tf::NodeDef| ops::builtin(&node.op).is_some();
    nodes.retain(|node| is_builtin(node) || !functions.contains(&node.op));
    nodes.iter().any(is_builtin).then_some(nodes)
}

fn candidates(attr: &Attr) -> Vec<Vec<u8>> {
    if let Some(bytes) = attr.as_bytes() {
        return Vec::from_iter(may_be_message(bytes).then(|| bytes.to_vec()));
    }
    if attr.is_tensor() {
        return attr.to_tensor().iter().flat_map(in_tensor).collect();
    }
    let mut listed = attr.as_list().unwrap_or_default().s;
    listed.retain(|bytes| may_be_message(bytes));
    listed
}

fn in_tensor(tensor: &Tensor) -> Vec<Vec<u8>> {
    if tensor.dtype() != DType::STRING {
        return Vec::new();
    }
    let stored = tensor.leading();
    let strings = stored.strings().unwrap_or_default();
    strings.iter().filter(|bytes| may_be_message(bytes)).cloned().collect()
}

/// The tag of a node's op is a control character, which spares a vocabulary's words the parser.
fn may_be_message(bytes: &[u8]) -> bool {
    const OP_TAG: u8 = 0x12;
    bytes.contains(&OP_TAG)
}
