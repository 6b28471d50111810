//! The portable graph as an ONNX model, of the standard domains alone.

mod compound;
mod control;
mod lower;
mod profile;
mod schema;
mod writer;

use graphfrost_base::{HashSet, Result, limits};
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::{Graph, Op};
use graphfrost_proto::{Message, wire};
use schema::{Entry, GraphProto, ModelHeader, OperatorSet, TensorHeader, field};
use writer::OnnxWriter;

use crate::{Quantization, Rope};

pub use profile::PROFILE;

/// The first that has `Gelu`.
const OPSET: i64 = 20;
const ML_OPSET: i64 = 2;
const IR_VERSION: i64 = 9;

/// A smaller tensor stays in the model, where shape inference may need it.
const EXTERNAL_BYTES: u64 = 1 << 12;
/// A runtime can map a tensor that starts at a multiple of this, on any system.
const MAPPED_ALIGNMENT: u64 = 1 << 16;

pub struct Encoded {
    pub model: Rope,
    /// The weights of a model that they would make too large.
    pub data: Option<Rope>,
}

/// The graph must [fit](Graph::fit) the [`PROFILE`], and the names of its inputs and outputs must all
/// differ. `data_file` gives the name of the file beside the model, if it comes to need one.
pub fn encode(
    graph: &Graph,
    quantization: Option<Quantization>,
    data_file: impl FnOnce() -> Result<String>,
) -> Result<Encoded> {
    let (mut body, mut initializers) = OnnxWriter::write(graph, quantization)?;
    let mut needed = HashSet::from_iter(body.input.iter().map(|input| input.name.clone()));
    prune(&mut body, &mut needed);
    initializers.retain(|(name, _)| needed.contains(name));

    let mut opset_import = vec![OperatorSet { domain: String::new(), version: OPSET }];
    if graph.all_nodes().iter().any(|node| node.op == Op::Lookup) {
        opset_import.push(OperatorSet { domain: schema::ML_DOMAIN.into(), version: ML_OPSET });
    }
    let header =
        ModelHeader { ir_version: IR_VERSION, producer_name: "graphfrost".into(), opset_import };
    let assemble = |mut external: Option<&mut External>| {
        let mut rope = Rope::from(header.encode_to_vec());
        rope.message(field::MODEL_GRAPH, |rope| {
            rope.bytes().extend(body.encode_to_vec());
            initializers.iter().try_for_each(|(name, tensor)| {
                rope.message(field::GRAPH_INITIALIZER, |rope| {
                    put_tensor(rope, name, tensor, external.as_deref_mut())
                })
            })
        })?;
        Result::Ok(rope)
    };
    let whole = assemble(None)?;
    if whole.len() <= limits::MESSAGE_BYTES {
        return Ok(Encoded { model: whole, data: None });
    }
    let mut external = External { file: data_file()?, data: Rope::new() };
    let model = assemble(Some(&mut external))?;
    model.check_size_advising("export a part of the model, with --inputs and --outputs")?;
    Ok(Encoded { model, data: Some(external.data) })
}

struct External {
    file: String,
    data: Rope,
}

fn put_tensor(
    rope: &mut Rope,
    name: &str,
    tensor: &Tensor,
    external: Option<&mut External>,
) -> Result<()> {
    let (dims, data_type) = (tensor.dims().to_vec(), schema::data_type(tensor.dtype())?);
    let mut header = TensorHeader { dims, data_type, name: name.into(), ..TensorHeader::default() };
    match external {
        _ if tensor.dtype() == DType::STRING => header.string_data = compound::text_of(tensor)?,
        Some(External { file, data }) if tensor.byte_len() >= EXTERNAL_BYTES => {
            data.align(if tensor.byte_len() >= 16 * MAPPED_ALIGNMENT {
                MAPPED_ALIGNMENT
            } else {
                64
            });
            let entries = [
                ("location", file.clone()),
                ("offset", data.len().to_string()),
                ("length", tensor.byte_len().to_string()),
            ];
            header.external_data =
                entries.map(|(key, value)| Entry { key: key.into(), value }).into();
            header.data_location = 1;
            data.elements(tensor, Some(name));
        }
        _ => {
            rope.bytes().extend(header.encode_to_vec());
            wire::put_header(rope.bytes(), field::TENSOR_RAW_DATA, tensor.byte_len());
            rope.elements(tensor, Some(name));
            return Ok(());
        }
    }
    rope.bytes().extend(header.encode_to_vec());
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
            for inner in node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut()) {
                prune(inner, needed);
            }
        }
        is_needed
    });
    graph.node.reverse();
}
