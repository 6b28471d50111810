//! The portable graph as an ONNX model, of the standard domain alone.

mod compound;
mod dtypes;
mod exact;
mod lower;
mod schema;
mod writer;

use graphfrost_base::{HashSet, Result};
use graphfrost_ir::Tensor;
use graphfrost_portable::Graph;
use graphfrost_proto::{Message, wire};

use crate::Rope;
use schema::{GraphProto, ModelHeader, OperatorSet, TensorHeader, field};
use writer::OnnxWriter;

/// The first in which scatters can take a maximum, and integers have bitwise ops.
const OPSET: i64 = 18;
const IR_VERSION: i64 = 8;

/// Reads no weight. The names of the graph's inputs and outputs must all differ.
pub fn encode(graph: &Graph) -> Result<Rope> {
    let (mut body, initializers) = OnnxWriter::write(graph)?;
    let mut needed = HashSet::from_iter(body.input.iter().map(|input| input.name.clone()));
    prune(&mut body, &mut needed);

    let header = ModelHeader {
        ir_version: IR_VERSION,
        producer_name: "graphfrost".into(),
        opset_import: vec![OperatorSet { version: OPSET }],
    };
    let mut rope = Rope::from(header.encode_to_vec());
    rope.message(field::MODEL_GRAPH, |rope| {
        rope.bytes().extend(body.encode_to_vec());
        for (name, tensor) in initializers.into_iter().filter(|(name, _)| needed.contains(name)) {
            rope.message(field::GRAPH_INITIALIZER, |rope| put_tensor(rope, name, &tensor))?;
        }
        Ok(())
    })?;
    rope.check_size_advising("export a part of the model, with --inputs and --outputs")?;
    Ok(rope)
}

fn put_tensor(rope: &mut Rope, name: String, tensor: &Tensor) -> Result<()> {
    let data_type = dtypes::number(tensor.dtype())?;
    let header = TensorHeader { dims: tensor.dims().to_vec(), data_type, name };
    rope.bytes().extend(header.encode_to_vec());
    wire::put_header(rope.bytes(), field::TENSOR_RAW_DATA, tensor.byte_len());
    rope.elements(tensor, Some(&header.name));
    Ok(())
}

/// Removes the nodes that nothing uses, such as the sizes of a `Reshape` that a constant can name.
fn prune(graph: &mut GraphProto, needed: &mut HashSet<String>) {
    needed.extend(graph.output.iter().map(|output| output.name.clone()));
    graph.node.reverse();
    graph.node.retain_mut(|node| {
        let is_needed = node.output.iter().any(|output| needed.contains(output));
        if is_needed {
            needed.extend(node.input.iter().cloned());
            let inner = node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut());
            inner.for_each(|inner| prune(inner, needed));
        }
        is_needed
    });
    graph.node.reverse();
}
