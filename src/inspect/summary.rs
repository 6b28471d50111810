//! Sums up one loaded graph, or one checkpoint.

use std::path::Path;

use graphfrost_base::{HashSet, IndexSet, Result, count};
use graphfrost_checkpoint::{Checkpoint, CheckpointFormat};
use graphfrost_import::{MetaGraph, declared_variables};
use graphfrost_ir::loaded::{Endpoint, Loaded, Signature};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{Function, Type, ValueId, key, names, op, signature};
use graphfrost_passes::freeze::likely;

use super::measured::Measured;
use super::report::*;
use super::subject::{self, Rehearsed};
use super::{InspectOptions, ops};

/// Also returns the graph of the summary's subject.
pub fn graph(
    mut model: Loaded,
    meta: Option<&MetaGraph>,
    options: &InspectOptions,
    file: &Path,
    warnings: &mut Vec<String>,
) -> Result<(GraphSummary, Measured)> {
    warnings.append(&mut model.warnings);
    let mut summary = GraphSummary {
        producer: model.module.producer(),
        has_object_graph: model.has_object_graph,
        signatures: model.signatures.iter().map(signature).collect(),
        init_ops: model.init_ops.clone(),
        ..GraphSummary::default()
    };
    let graph = model.module.graph_body();
    if model.signatures.is_empty() {
        let outputs = likely::outputs(&model);
        let describe = |&value: &ValueId| likely_tensor(graph, value, summary.producer);
        summary.likely_inputs = likely::inputs(graph, &outputs).iter().map(describe).collect();
        summary.likely_outputs = outputs.iter().map(describe).collect();
    }
    let outputs =
        summary.signatures.iter().flat_map(|found| &found.outputs).chain(&summary.likely_outputs);
    let outputs = outputs.map(|output| names::split_tensor(&output.tensor).0);
    let roots: HashSet<_> = outputs.chain(model.init_ops.iter().map(String::as_str)).collect();
    let roots = graph.nodes().filter(|&node| roots.contains(graph[node].name.as_str())).collect();
    ops::count(&model, meta, roots, &mut summary);

    let Rehearsed { measured, needed } = subject::rehearse(&model, options, file, &mut summary)?;
    let variables = variables(&model, &needed, warnings);
    summary.parameters = if variables.is_empty() {
        measured.float_elements()
    } else {
        let used =
            variables.iter().filter(|(id, _)| measured.shaped.rehearsal.variables.contains(id));
        used.filter_map(|(_, it)| it.ty.elements()).fold(0, u64::saturating_add)
    };
    summary.variables = variables.into_iter().map(|(_, variable)| variable).collect();
    summary.assets = assets(&model, warnings);
    summary.macs = measured.macs();
    if options.lists_nodes {
        summary.node_list = Some(measured.node_list());
    }
    Ok((summary, measured))
}

fn signature(signature: &Signature) -> SignatureSummary {
    let tensor = |endpoint: &Endpoint| TensorSummary {
        key: endpoint.key.clone(),
        tensor: endpoint.tensor.clone(),
        ty: TensorType::of(&endpoint.ty),
    };
    SignatureSummary {
        key: signature.key.clone(),
        method: signature.method_name.clone(),
        inputs: signature.inputs.iter().map(tensor).collect(),
        outputs: signature.outputs.iter().map(tensor).collect(),
    }
}

/// A shape that the node's attributes do not fix is taken from what the producer recorded.
fn likely_tensor(graph: &Function, value: ValueId, producer: i32) -> TensorSummary {
    let (node, port) = (&graph[graph.producer(value)], graph.port_index(value).unwrap_or(0));
    let mut ty = graph.ty(value).clone();
    if ty.shape.rank().is_none() && op::is_placeholder(&node.op) {
        ty.shape = signature::placeholder_shape(&node.op, &node.attrs, producer);
    }
    if ty.shape.rank().is_none() {
        let recorded = node.attrs.get(key::OUTPUT_SHAPES).and_then(|shapes| shapes.as_shapes());
        ty.shape = recorded.and_then(|shapes| shapes.into_iter().nth(port)).unwrap_or_default();
    }
    let tensor = format!("{}:{port}", node.name);
    let key = if port == 0 { node.name.to_string() } else { tensor.clone() };
    TensorSummary { key, tensor, ty: TensorType::of(&ty) }
}

/// Only the first variable that lacks its value gets a warning, since one cause explains most.
fn variables(
    model: &Loaded,
    needed: &HashSet<VariableId>,
    warnings: &mut Vec<String>,
) -> Vec<(VariableId, VariableSummary)> {
    let (mut variables, mut failures) = (Vec::new(), IndexSet::default());
    for (variable, declared) in declared_variables(&model.module) {
        let (name, ty, bytes) = match model.saved.variable(&variable) {
            Ok(saved) => (saved.label.into(), Type::of(&saved.value), Some(saved.value.byte_len())),
            Err(error) => {
                if model.saved.restores(&variable) {
                    failures.insert(error.to_string());
                }
                (declared.name(&variable).to_string(), declared.ty, None)
            }
        };
        let (node, ty, needed) =
            (declared.node.to_string(), TensorType::of(&ty), needed.contains(&variable));
        variables.push((variable, VariableSummary { name, node, ty, bytes, needed }));
    }
    warnings.extend(failures.first().cloned());
    if failures.len() > 1 {
        warnings.push(format!("likewise for {}", count(failures.len() - 1, "more variable")));
    }
    variables.sort_by(|(_, a), (_, b)| (!a.needed, &a.name).cmp(&(!b.needed, &b.name)));
    variables
}

fn assets(model: &Loaded, warnings: &mut Vec<String>) -> Vec<AssetSummary> {
    let files: IndexSet<_> = model.assets.iter().map(|asset| &asset.file).collect();
    let describe = |file: &String| {
        let contents = model.saved.asset(file).map_err(|error| warnings.push(error.to_string()));
        AssetSummary { file: file.clone(), bytes: contents.ok().map(|bytes| bytes.len() as u64) }
    };
    files.into_iter().map(describe).collect()
}

pub fn checkpoint(checkpoint: &Checkpoint, warnings: &mut Vec<String>) -> CheckpointSummary {
    let names = checkpoint.layer_names().map_err(|error| warnings.push(error.to_string()));
    let names = names.unwrap_or_default();
    let tensors = checkpoint.entries().map(|(key, entry)| SavedTensorSummary {
        name: names.get(key).map_or(key, String::as_str).to_owned(),
        key: key.to_owned(),
        ty: TensorType::of(&Type::new(entry.dtype, entry.shape.clone())),
        bytes: entry.byte_len(),
    });
    CheckpointSummary {
        prefix: checkpoint.prefix().to_string_lossy().into_owned(),
        version: if checkpoint.format() == CheckpointFormat::V1 { 1 } else { 2 },
        tensors: tensors.collect(),
    }
}
