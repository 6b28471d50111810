//! Portable graphs as the signatures of one TensorFlow Lite model, of built-in ops alone.

mod compound;
mod control;
mod flat;
mod lower;
mod model;
mod profile;
mod schema;
mod sizes;
mod versions;
mod windows;
mod writer;

use flat::Field;
use graphfrost_base::{IndexMap, Result, err};
use graphfrost_ir::{DType, Tensor};
use graphfrost_portable::Graph;
use model::{Model, Slot, Subgraph};
use writer::{Shared, Writer};

use crate::{Quantization, Rope};

pub use profile::PROFILE;

/// Each graph comes with its signature's key, and must [fit](Graph::fit) the [`PROFILE`]. Their state
/// stays in the model, as variables that those of one name share.
pub fn encode(signatures: &[(&str, &Graph)], quantization: Option<Quantization>) -> Result<Rope> {
    let mut model = Model { subgraphs: Vec::new(), signature_count: signatures.len() };
    model.subgraphs.resize_with(signatures.len(), Subgraph::default);
    let inputs = signatures.iter().flat_map(|(_, graph)| &graph.inputs);
    let variables = IndexMap::from_iter(
        inputs.filter_map(|it| it.state.as_ref()).map(|it| (it.variable.as_str(), &it.first)),
    );
    if !variables.is_empty() {
        let init = init_subgraph(&variables, &mut model);
        model.subgraphs.push(init);
    }
    for (index, &(key, graph)) in signatures.iter().enumerate() {
        let mut shared = Shared::new(graph, quantization, &mut model);
        let mut writer = Writer::new(&mut shared, key.to_owned());
        if !variables.is_empty() {
            let options = vec![("init_subgraph_index", Field::Int(signatures.len() as i32))];
            writer.push(schema::CALL_ONCE, &[], options, Vec::new());
        }
        writer.signature()?;
        model.subgraphs[index] = writer.subgraph;
    }
    model.encode()
}

/// Gives each variable its saved value.
fn init_subgraph(variables: &IndexMap<&str, &Tensor>, model: &mut Model) -> Subgraph {
    let graph = Graph::default();
    let mut shared = Shared::new(&graph, None, model);
    let mut writer = Writer::new(&mut shared, "init".into());
    for (name, &first) in variables {
        let inputs = [writer.handle(name), writer.constant(first.clone())];
        writer.push(schema::ASSIGN_VARIABLE, &inputs, Vec::new(), Vec::new());
    }
    writer.subgraph
}

impl Writer<'_, '_> {
    fn signature(&mut self) -> Result<()> {
        let (graph, mut outputs) = (self.graph, IndexMap::default());
        let mut written = Vec::new();
        outputs.extend(graph.outputs.iter().zip(&graph.body.results).enumerate());
        for (input, &param) in graph.inputs.iter().zip(&graph.body.params) {
            let slot = self.declare(param);
            self.rename(slot, &input.name);
            if let Some(state) = &input.state {
                let handle = self.handle(&state.variable);
                self.push(schema::READ_VARIABLE, &[handle], Vec::new(), vec![slot]);
                written.extend(
                    outputs.shift_remove(&state.next).map(|(_, &next)| (handle, param, next)),
                );
            } else {
                self.subgraph.inputs.push(slot);
            }
        }
        self.nodes(&graph.body)?;
        self.give(&Vec::from_iter(outputs.values().map(|(_, result)| **result)))?;
        for (slot, (name, _)) in self.subgraph.outputs.clone().into_iter().zip(outputs.values()) {
            self.rename(slot, name);
        }
        for (handle, _, next) in written.into_iter().filter(|(_, old, next)| old != next) {
            let inputs = [handle, self.slot(next)?];
            self.push(schema::ASSIGN_VARIABLE, &inputs, Vec::new(), Vec::new());
        }
        Ok(())
    }

    fn handle(&mut self, variable: &str) -> Slot {
        self.origin = variable.into();
        let options = vec![
            ("container", Field::Text(String::new())),
            ("shared_name", Field::Text(variable.into())),
        ];
        self.op(schema::VAR_HANDLE, &[], options, DType::RESOURCE, Vec::new())
    }
}

/// Sizes and indices, as the format and its kernels hold them.
fn to_int32(wide: &[i64]) -> Result<Vec<i32>> {
    let too_large =
        |number| err!(Limit, "TensorFlow Lite cannot hold a size or an index of {number}");
    wide.iter().map(|&number| i32::try_from(number).map_err(|_| too_large(number))).collect()
}
