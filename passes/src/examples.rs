//! Advice for a model that takes serialized `tf.Example`s, which no other format can parse.

use graphfrost_base::{Error, ErrorKind, escaped, quoted};
use graphfrost_ir::{Function, Module, NodeId};
use graphfrost_ops::{Literal, NodeView, Trait, having, parsed_tensors};

/// If the graph parses examples, makes the help of an export's refusal name the parsed tensors.
pub fn advise_on_examples(module: &Module, mut error: Error) -> Error {
    if error.kind() != ErrorKind::Unsupported {
        return error;
    }
    let Some(id) = module.graph else { return error };
    let (graph, mut names) = (&module[id], Vec::new());
    for node in graph.nodes_where(having(Trait::ParsesExamples)) {
        let results = graph.results(node);
        let tensors = parsed_tensors(&graph[node], results.len()).unwrap_or_default();
        for (port, (tensor, &result)) in tensors.iter().zip(results).enumerate() {
            if graph.uses(result).is_empty() {
                continue;
            }
            let name = format!("{}:{port}", escaped(&graph[node].name));
            if let Some(key) = feature_keys(graph, node, tensor.group).get(tensor.feature) {
                let (group, part) = (tensor.group.replace('_', " "), tensor.part);
                error = error
                    .note(format!("{name} has the {part} of the {group} feature {}", quoted(key)));
            }
            names.push(name);
        }
    }
    if names.is_empty() {
        return error;
    }
    error.help_instead(format!(
        "the model parses serialized tf.Examples; to feed their features instead, pass --inputs {}",
        names.join(",")
    ))
}

/// Parsers have their keys in an attribute, a list of scalars or a vector. Empty if they are computed.
fn feature_keys(graph: &Function, node: NodeId, group: &str) -> Vec<String> {
    let (op, name) = (NodeView::of(graph, node), format!("{group}_keys"));
    if !op.has_operand(&name) {
        return op.attrs().strings(&name);
    }
    let mut keys = Vec::new();
    for &operand in op.list(&name) {
        let tensor = Literal::tensor_behind(graph, operand);
        let Some(Ok(strings)) = tensor.as_ref().map(|it| it.strings()) else { return Vec::new() };
        keys.extend(strings.iter().map(|key| String::from_utf8_lossy(key).into_owned()));
    }
    keys
}
