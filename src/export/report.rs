//! What exporting tells its caller. This is the JSON of `export --json`: fields may only be added.

use std::collections::BTreeMap;

use graphfrost_base::IndexSet;
use graphfrost_translate::{Interface, StateForm};
use serde::Serialize;

use crate::freeze::Prepared;

/// How to run an exported file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExportReport {
    /// The file's input for each signature key, or for each input as it was named.
    pub inputs: BTreeMap<String, String>,
    /// The file's output for each signature key, or for each output as it was named.
    pub outputs: BTreeMap<String, String>,
    /// The promoted variables.
    pub state: Vec<ExportedState>,
    /// The signature that was exported, if one was.
    pub signature: Option<String>,
    /// With all signatures: the inputs and outputs of each, by its key. The fields above are then
    /// those of [`Self::signature`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub signatures: BTreeMap<String, ExportedSignature>,
    /// The size of all that was written.
    pub output_bytes: u64,
    /// The file of weights beside an ONNX model that is past 2 GiB. The two must move together.
    pub data_file: Option<String>,
    /// What a file of weights alone holds. It has no inputs, outputs or state.
    #[serde(flatten)]
    pub weights: Option<ExportedWeights>,
    /// What was guessed or chosen, or may not work as expected.
    pub warnings: Vec<String>,
}

/// The contents of a safetensors or `.npz` file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExportedWeights {
    /// How many tensors it holds.
    pub tensors: usize,
    /// The prefix of the checkpoint that they came from; `None` if they are a graph's constants.
    pub checkpoint: Option<String>,
    /// The tensors whose dtypes the format lacks.
    pub left_out: Vec<LeftOutTensor>,
}

/// A tensor that a file of weights cannot hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LeftOutTensor {
    /// The name that it would have had.
    pub name: String,
    /// Its dtype, such as `string`.
    pub dtype: String,
}

/// One of several signatures in a file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExportedSignature {
    /// The signature's input for each key.
    pub inputs: BTreeMap<String, String>,
    /// The signature's output for each key.
    pub outputs: BTreeMap<String, String>,
    /// The promoted variables that it touches.
    pub state: Vec<ExportedState>,
}

/// A promoted variable. After the first call, feed `input` the last call's `output`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExportedState {
    /// The variable's name.
    pub variable: String,
    /// The input for its value. In ONNX its default is its saved value.
    pub input: String,
    /// The output that is its value after the call.
    pub output: String,
    /// In a format without defaults, the output that is always its saved value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial: Option<String>,
}

impl ExportReport {
    pub(super) fn new(prepared: &Prepared, interface: &Interface) -> Self {
        let frozen = &prepared.frozen;
        let inputs = interface.inputs.iter().map(|(_, name)| name.clone());
        let (outputs, of_state) = interface.outputs.split_at(frozen.outputs.len());
        let output_at =
            |index| of_state.iter().find(|(it, _)| *it == index).map(|(_, name)| name.clone());
        let promoted =
            if interface.state_form == StateForm::Variable { &[] } else { &interface.state[..] };
        let state = promoted.iter().map(|state| ExportedState {
            variable: state.variable.clone(),
            input: interface.inputs[state.input].1.clone(),
            output: output_at(state.next).unwrap_or_default(),
            initial: output_at(state.first),
        });
        Self {
            inputs: frozen.inputs.iter().map(|input| input.key.clone()).zip(inputs).collect(),
            outputs: outputs
                .iter()
                .map(|(index, name)| (frozen.outputs[*index].clone(), name.clone()))
                .collect(),
            state: state.collect(),
            signature: prepared.signature.as_ref().map(|signature| signature.key.clone()),
            signatures: BTreeMap::new(),
            output_bytes: 0,
            data_file: None,
            weights: None,
            warnings: prepared.warnings.clone(),
        }
    }

    pub(super) fn of_weights(weights: ExportedWeights, warnings: Vec<String>) -> Self {
        let weights = Some(weights);
        Self {
            inputs: BTreeMap::new(),
            outputs: BTreeMap::new(),
            state: Vec::new(),
            signature: None,
            signatures: BTreeMap::new(),
            output_bytes: 0,
            data_file: None,
            weights,
            warnings,
        }
    }

    /// The report of a file from those of its signatures, of which the first is its usual one.
    pub(super) fn of_all(reports: Vec<Self>, lists_each: bool) -> Self {
        let warnings = IndexSet::from_iter(reports.iter().flat_map(|it| it.warnings.clone()));
        let mut whole = Self { warnings: warnings.into_iter().collect(), ..reports[0].clone() };
        if lists_each {
            let entry = |Self { inputs, outputs, state, signature, .. }| {
                (signature.unwrap_or_default(), ExportedSignature { inputs, outputs, state })
            };
            whole.signatures = reports.into_iter().map(entry).collect();
        }
        whole
    }
}
