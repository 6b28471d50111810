//! The words that flags take. Python's keyword arguments take the same.

use clap::ValueEnum;

use crate::{ExportFormat, Format, Mutable, Quantize, Section, Target};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum MutableArg {
    /// Drop the writes that no output can see, and refuse any other
    Error,
    /// Leave them in the graph, with an init op for their saved values
    Keep,
    /// Make the graph pure: state goes in and out as tensors
    Promote,
}

impl From<MutableArg> for Mutable {
    fn from(word: MutableArg) -> Self {
        match word {
            MutableArg::Error => Self::Error,
            MutableArg::Keep => Self::Keep,
            MutableArg::Promote => Self::Promote,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum FormatArg {
    /// One file
    Graphdef,
    /// A folder with no variables, which keeps the signature and the init op
    SavedModel,
}

impl From<FormatArg> for Format {
    fn from(word: FormatArg) -> Self {
        match word {
            FormatArg::Graphdef => Self::GraphDef,
            FormatArg::SavedModel => Self::SavedModel,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum TargetArg {
    /// TensorFlow itself
    Tensorflow,
    /// OpenCV's dnn module
    Opencv,
    /// OpenVINO
    Openvino,
    /// tf2onnx, and through it any ONNX runtime
    Onnx,
    /// TensorFlow Lite's converter
    Tflite,
}

impl From<TargetArg> for Target {
    fn from(word: TargetArg) -> Self {
        match word {
            TargetArg::Tensorflow => Self::TensorFlow,
            TargetArg::Opencv => Self::OpenCv,
            TargetArg::Openvino => Self::OpenVino,
            TargetArg::Onnx => Self::Onnx,
            TargetArg::Tflite => Self::TfLite,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum ExportFormatArg {
    /// ONNX, opset 20
    Onnx,
    /// TensorFlow Lite, with built-in ops only
    Tflite,
    /// StableHLO text, with static shapes
    Stablehlo,
    /// Only the weights, as a safetensors file
    Safetensors,
    /// Only the weights, as NumPy's archive
    Npz,
}

impl From<ExportFormatArg> for ExportFormat {
    fn from(word: ExportFormatArg) -> Self {
        match word {
            ExportFormatArg::Onnx => Self::Onnx,
            ExportFormatArg::Tflite => Self::TfLite,
            ExportFormatArg::Stablehlo => Self::StableHlo,
            ExportFormatArg::Safetensors => Self::Safetensors,
            ExportFormatArg::Npz => Self::Npz,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum QuantizeArg {
    /// Half the size
    Float16,
    /// A quarter of the size, with a scale for each channel
    Int8,
}

impl From<QuantizeArg> for Quantize {
    fn from(word: QuantizeArg) -> Self {
        match word {
            QuantizeArg::Float16 => Self::Float16,
            QuantizeArg::Int8 => Self::Int8,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Extract {
    Graphdef,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum SectionArg {
    /// Signatures, inputs and outputs
    Interface,
    /// Nodes and functions too: a retrained model passes
    Structure,
    /// Any difference
    Weights,
}

impl From<SectionArg> for Section {
    fn from(word: SectionArg) -> Self {
        match word {
            SectionArg::Interface => Self::Interface,
            SectionArg::Structure => Self::Structure,
            SectionArg::Weights => Self::Weights,
        }
    }
}
