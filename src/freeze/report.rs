//! What freezing tells its caller. This is the JSON of `freeze --json`: fields may only be added.

use std::collections::BTreeMap;
use std::path::PathBuf;

use graphfrost_ir::Module;
use graphfrost_passes::findings::Lowered;
use graphfrost_passes::freeze::Frozen;
use serde::{Serialize, Serializer};

/// How to run a frozen graph, and what went into it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FreezeReport {
    /// The tensor to feed for each signature key, or for each input as it was named.
    pub inputs: BTreeMap<String, String>,
    /// The tensor to fetch for each signature key, or for each output as it was named.
    pub outputs: BTreeMap<String, String>,
    /// The nodes to run once after loading the graph.
    pub init_ops: Vec<String>,
    /// The promoted variables.
    pub state: Vec<StateTensors>,
    /// The signature that was frozen, if one was.
    pub signature: Option<String>,
    /// The tensors of each signature, if all were asked for. [`Self::inputs`] and [`Self::outputs`]
    /// are then those of [`Self::signature`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub signatures: BTreeMap<String, SignatureTensors>,
    /// The prefix of the checkpoint that the values came from, if any did.
    #[serde(serialize_with = "lossy")]
    pub checkpoint: Option<PathBuf>,
    /// The nodes of the graph, outside its functions.
    pub nodes: usize,
    /// The functions that remain.
    pub functions: usize,
    /// The size of the file that was written.
    pub output_bytes: u64,
    /// The tensors that went to files of their own, if that was asked for.
    pub external_weights: Option<ExternalWeights>,
    /// How many variables became constants.
    pub frozen_variables: usize,
    /// The size of those.
    pub weight_bytes: u64,
    /// The variables that are still in the graph.
    pub kept_variables: Vec<String>,
    /// The lookup tables that the init ops fill.
    pub tables: Vec<String>,
    /// The asset files whose contents are now in the graph.
    pub assets: Vec<String>,
    /// The writes that were removed because no output could see them.
    pub dropped_writes: Vec<DroppedWrite>,
    /// What was guessed or chosen, or may not work as expected.
    pub warnings: Vec<String>,
}

/// The tensors of one signature, by their keys.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SignatureTensors {
    /// The tensors to feed.
    pub inputs: BTreeMap<String, String>,
    /// The tensors to fetch.
    pub outputs: BTreeMap<String, String>,
}

impl SignatureTensors {
    /// Those of the signature with this index among the ones that were frozen together.
    pub(crate) fn of(frozen: &Frozen, lowered: &Lowered, index: usize) -> Self {
        let inputs = frozen.inputs.iter().filter(|input| input.signature == index);
        let outputs = frozen.outputs.iter().cloned().zip(lowered.outputs.iter().cloned());
        let outputs = outputs.zip(&frozen.output_signatures).filter(|&(_, &it)| it == index);
        Self {
            inputs: inputs.map(|it| (it.key.clone(), lowered.inputs[&it.param].clone())).collect(),
            outputs: outputs.map(|(output, _)| output).collect(),
        }
    }
}

/// A promoted variable. Feed `input` with `initial` at first, and then with the last call's `output`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StateTensors {
    /// The variable's name.
    pub variable: String,
    /// The tensor to feed with its value.
    pub input: String,
    /// The tensor that is its value after the call.
    pub output: String,
    /// The tensor that is its saved value.
    pub initial: String,
    /// In a SavedModel, its key in the signature's inputs and in the outputs of `initial_state`.
    /// The signature's output `KEY/next` is its value after the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// The files that a graph needs beside it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExternalWeights {
    /// The folder as the graph names it. If relative, it starts at the reader's working directory.
    pub folder: PathBuf,
    /// The number of files: one for each tensor.
    pub files: usize,
    /// The size of all the files together.
    pub bytes: u64,
}

/// A write that no output could see.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DroppedWrite {
    /// The variable that it wrote.
    pub variable: String,
    /// The node that wrote it.
    pub node: String,
    /// The op of the node that wrote it.
    pub op: String,
}

impl FreezeReport {
    pub(crate) fn new(frozen: &Frozen, lowered: Lowered) -> Self {
        let first = SignatureTensors::of(frozen, &lowered, 0);
        let Lowered { inputs, outputs, init_ops } = lowered;
        let strings =
            |names: &[graphfrost_ir::Name]| names.iter().map(ToString::to_string).collect();
        let state = frozen.state.iter().map(|state| StateTensors {
            variable: state.variable.to_string(),
            input: inputs[&state.param].clone(),
            output: outputs[state.next].clone(),
            initial: outputs[state.initial].clone(),
            key: None,
        });
        let dropped_writes = frozen.dropped_writes.iter().map(|write| DroppedWrite {
            variable: write.variable.name.to_string(),
            node: write.node.to_string(),
            op: write.op.to_string(),
        });
        Self {
            inputs: first.inputs,
            outputs: first.outputs,
            state: state.collect(),
            init_ops,
            signature: None,
            signatures: BTreeMap::new(),
            checkpoint: None,
            nodes: graph_nodes(&frozen.module),
            functions: frozen.module.functions().count() - 1,
            output_bytes: 0,
            external_weights: None,
            frozen_variables: frozen.variables.len(),
            weight_bytes: frozen.variables.iter().map(|it| it.bytes).sum(),
            kept_variables: strings(&frozen.kept_variables),
            tables: strings(&frozen.tables),
            assets: frozen.assets.clone(),
            dropped_writes: dropped_writes.collect(),
            warnings: Vec::new(),
        }
    }
}

fn graph_nodes(module: &Module) -> usize {
    module.graph.map_or(0, |graph| module[graph].nodes().count())
}

/// A path that is not UTF-8 must not cost the caller the whole report.
fn lossy<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(|path| path.to_string_lossy()).serialize(serializer)
}
