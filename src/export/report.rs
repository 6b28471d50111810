//! What exporting tells its caller. This is the JSON of `export --json`: fields may only be added.

use std::collections::BTreeMap;
use std::path::PathBuf;

use graphfrost_translate::Interface;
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
    /// The size of all that was written.
    pub output_bytes: u64,
    /// The file of weights beside an ONNX model that is past 2 GiB. The two must move together.
    pub data_file: Option<PathBuf>,
    /// What was guessed or chosen, or may not work as expected.
    pub warnings: Vec<String>,
}

/// A promoted variable. Leave `input` out at first, and then feed it the last call's `output`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExportedState {
    /// The variable's name.
    pub variable: String,
    /// The input for its value, whose default is its saved value.
    pub input: String,
    /// The output that is its value after the call.
    pub output: String,
}

impl ExportReport {
    pub(super) fn new(prepared: &Prepared, interface: &Interface) -> Self {
        let frozen = &prepared.frozen;
        let mut inputs = interface.inputs.iter().map(|(_, name)| name.clone());
        let mut outputs = interface.outputs.iter().map(|(_, name)| name.clone());
        Self {
            inputs: frozen.inputs.iter().map(|input| input.key.clone()).zip(&mut inputs).collect(),
            outputs: frozen.outputs.iter().cloned().zip(&mut outputs).collect(),
            state: (frozen.state.iter().zip(inputs.zip(outputs)))
                .map(|(state, (input, output))| ExportedState {
                    variable: state.variable.to_string(),
                    input,
                    output,
                })
                .collect(),
            signature: prepared.signature.as_ref().map(|signature| signature.key.clone()),
            output_bytes: 0,
            data_file: None,
            warnings: prepared.warnings.clone(),
        }
    }
}
