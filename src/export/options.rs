//! What a caller may choose about exporting.

use std::path::Path;

use graphfrost_base::{Result, err};
use graphfrost_export::{Quantization, onnx, stablehlo, tflite};
use graphfrost_import::Signatures;
use graphfrost_passes::freeze::WritePolicy;
use graphfrost_portable::Profile;
use graphfrost_translate::StateForm;

use super::weights::{NPZ, SAFETENSORS};
use crate::FreezeOptions;

/// A format that [`export`](crate::export()) writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// ONNX, opset 20.
    Onnx,
    /// A TensorFlow Lite flatbuffer, of built-in ops.
    TfLite,
    /// StableHLO text, with static shapes.
    StableHlo,
    /// Only the weights, as a safetensors file.
    Safetensors,
    /// Only the weights, as NumPy's archive.
    Npz,
}

/// A format that holds what a model computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GraphFormat {
    Onnx,
    TfLite,
    StableHlo,
}

impl GraphFormat {
    pub(super) const fn extension(self) -> &'static str {
        match self {
            Self::Onnx => "onnx",
            Self::TfLite => "tflite",
            Self::StableHlo => "mlir",
        }
    }

    pub(super) fn profile(self) -> &'static Profile {
        match self {
            Self::Onnx => &onnx::PROFILE,
            Self::TfLite => &tflite::PROFILE,
            Self::StableHlo => &stablehlo::PROFILE,
        }
    }
}

impl ExportFormat {
    const BY_EXTENSION: [(&str, Self); 5] = [
        (GraphFormat::Onnx.extension(), Self::Onnx),
        (GraphFormat::TfLite.extension(), Self::TfLite),
        (GraphFormat::StableHlo.extension(), Self::StableHlo),
        (SAFETENSORS.extension, Self::Safetensors),
        (NPZ.extension, Self::Npz),
    ];

    fn named_by(out: &Path) -> Result<Self> {
        let ending = out.extension().unwrap_or_default();
        let found = Self::BY_EXTENSION.into_iter().find(|(it, _)| ending.eq_ignore_ascii_case(it));
        found.map(|(_, format)| format).ok_or_else(|| {
            let endings = Self::BY_EXTENSION.map(|(it, _)| format!(".{it}")).join(", ");
            err!(Usage, "this name does not say which format to write")
                .in_file(out)
                .help(format!("give a name that ends in one of {endings}, or pass --to"))
        })
    }
}

/// How large float weights are stored. The file still computes in `float32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantize {
    /// In half the space.
    Float16,
    /// In a quarter of the space, with a scale for each channel.
    Int8,
}

/// The options of [`export`](crate::export()).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ExportOptions {
    pub(super) freezing: FreezeOptions,
    format: Option<ExportFormat>,
    pub(super) channels_first: Vec<String>,
    pub(super) quantization: Option<Quantization>,
    pub(super) is_portable: bool,
}

impl ExportOptions {
    /// The defaults: a SavedModel's usual signature, in the format that the output's name asks for.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses what to export, as it would choose what to freeze. Its options for the form of a
    /// frozen graph, such as the target, do not apply. Weights are chosen by the tags and the
    /// checkpoint alone, and an option that would shape a graph is then refused.
    pub fn freezing(mut self, options: FreezeOptions) -> Self {
        self.freezing = options;
        self
    }

    /// The keys of the images that the file is to take or give as NCHW, where the model has NHWC.
    pub fn channels_first(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.channels_first = keys.into_iter().map(Into::into).collect();
        self
    }

    /// The format, whatever the output is called.
    pub fn format(mut self, format: ExportFormat) -> Self {
        self.format = Some(format);
        self
    }

    /// Stores the float weights of 1,024 elements or more in fewer bits.
    pub fn quantize(mut self, quantize: Quantize) -> Self {
        self.quantization = Some(match quantize {
            Quantize::Float16 => Quantization::Float16,
            Quantize::Int8 => Quantization::Int8,
        });
        self
    }

    /// Whether to write, in place of the file, the graph that it would be written from. That text is
    /// for reading, and may change.
    pub fn portable(mut self, is_portable: bool) -> Self {
        self.is_portable = is_portable;
        self
    }

    pub(super) fn format_for(&self, out: &Path) -> Result<ExportFormat> {
        self.format.map_or_else(|| ExportFormat::named_by(out), Ok)
    }

    /// Refuses the options that only a graph could follow.
    pub(super) fn check_for_weights(&self) -> Result<()> {
        let FreezeOptions { request, settings, after_each_pass, .. } = &self.freezing;
        let flags = [
            ("--signature", matches!(request.signatures, Signatures::Named(_))),
            ("--all-signatures", self.takes_all_signatures()),
            ("--inputs", !settings.inputs.is_empty()),
            ("--outputs", !settings.outputs.is_empty()),
            ("--set", !settings.constants.is_empty()),
            ("--input-shape", !settings.input_shapes.is_empty()),
            ("--rename", !settings.renames.is_empty()),
            ("--mutable", settings.mutable != WritePolicy::Error),
            ("--print-after-all", after_each_pass.is_some()),
            ("--channels-first", !self.channels_first.is_empty()),
            ("--quantize", self.quantization.is_some()),
            ("--portable", self.is_portable),
        ];
        match flags.into_iter().find(|&(_, is_given)| is_given) {
            Some((flag, _)) => {
                Err(err!(Usage, "{flag} does not apply to weights, which are all written as saved")
                    .help(
                        "leave it out, or freeze the model first and export that graph's weights",
                    ))
            }
            None => Ok(()),
        }
    }

    /// Refuses the options that this format cannot follow.
    pub(super) fn check_for_graph(&self, format: GraphFormat) -> Result<()> {
        if format == GraphFormat::Onnx && self.keeps_state() {
            let error = err!(Usage, "ONNX has no variables to keep");
            return Err(error.help("pass --mutable promote, so that state goes in and out"));
        }
        if format == GraphFormat::StableHlo && self.quantization.is_some() {
            return Err(
                err!(Usage, "--quantize is for ONNX and TensorFlow Lite").help("leave it out")
            );
        }
        if format != GraphFormat::TfLite && self.takes_all_signatures() {
            return Err(err!(Usage, "only TensorFlow Lite holds several signatures")
                .help("leave out --all-signatures, and export each with --signature"));
        }
        Ok(())
    }

    pub(super) fn keeps_state(&self) -> bool {
        self.freezing.settings.mutable == WritePolicy::Keep
    }

    pub(super) fn takes_all_signatures(&self) -> bool {
        self.freezing.request.signatures == Signatures::All
    }

    /// How a file of this format holds written variables.
    pub(super) fn state_form(&self, format: GraphFormat) -> StateForm {
        match format {
            GraphFormat::Onnx => StateForm::InputWithDefault,
            _ if self.keeps_state() => StateForm::Variable,
            _ => StateForm::Input,
        }
    }
}
