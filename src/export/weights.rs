//! Exporting only the weights.

use std::path::Path;

use graphfrost_base::{Result, listing};
use graphfrost_checkpoint::OBJECT_GRAPH_KEY;
use graphfrost_export::Rope;
use graphfrost_export::weights::{npz, safetensors};
use graphfrost_ir::{DType, Tensor};

use super::{ExportOptions, ExportReport, ExportedWeights, LeftOutTensor, Stage};
use crate::Weights;
use crate::guard::{Destination, OutputGuard};

/// A format that holds no graph.
#[derive(Clone, Copy)]
pub struct WeightsFormat {
    pub extension: &'static str,
    dtype_name: fn(DType) -> Option<&'static str>,
    encode: fn(Vec<(&str, Tensor)>) -> Result<Rope>,
}

pub const SAFETENSORS: WeightsFormat = WeightsFormat {
    extension: "safetensors",
    dtype_name: safetensors::dtype_name,
    encode: safetensors::encode,
};
pub const NPZ: WeightsFormat =
    WeightsFormat { extension: "npz", dtype_name: npz::type_string, encode: npz::encode };

pub fn export(
    model: &Path,
    out: &Path,
    format: WeightsFormat,
    options: &ExportOptions,
) -> Result<ExportReport> {
    options.check_for_weights()?;
    let weights = Weights::open_with(model, &options.freezing.request)?;
    let (mut tensors, mut left_out) = (Vec::new(), Vec::new());
    for (name, entry) in &weights.all {
        if (format.dtype_name)(entry.dtype).is_some() {
            tensors.push((name.as_str(), weights.tensor(entry)?));
        } else {
            left_out.push(LeftOutTensor { name: name.clone(), dtype: entry.dtype.to_string() });
        }
    }

    let mut warnings = weights.notes.clone();
    // Every TensorFlow 2 checkpoint has an object graph, which nobody would miss.
    let missed = Vec::from_iter(left_out.iter().filter(|it| it.name != OBJECT_GRAPH_KEY));
    if !missed.is_empty() {
        let (extension, names) = (format.extension, listing(missed.iter().map(|it| &it.name)));
        warnings.push(format!("left out, since .{extension} lacks their dtypes: {names}"));
    }
    if tensors.is_empty() {
        warnings.push(match weights.checkpoint {
            Some(_) => {
                "the checkpoint has no weights; for a model's constants, freeze it first".into()
            }
            None => "the graph has no float constants, so the file holds no weights".into(),
        });
    }
    let checkpoint = weights.checkpoint.as_ref();
    let written = ExportedWeights {
        tensors: tensors.len(),
        checkpoint: checkpoint.map(|it| it.prefix().to_string_lossy().into_owned()),
        left_out,
    };
    let mut report = ExportReport::of_weights(written, warnings);

    let rope = (format.encode)(tensors).map_err(|error| error.in_file(model))?;
    let guard = OutputGuard::new(options.freezing.force)
        .reading(&weights.reads)
        .writing(Some(format.extension));
    guard.write(Destination::file(out), |outputs| {
        let inputs = checkpoint.iter().flat_map(|it| it.open_files()).chain(weights.graph.clone());
        for file in inputs {
            outputs.made_from(&file);
        }
        Stage { outputs, guard: &guard, out, options, report: &mut report }.rope(out, &rope)
    })?;
    Ok(report)
}
