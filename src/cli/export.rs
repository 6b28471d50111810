//! `graphfrost export`.

use std::path::PathBuf;

use crate::cli::flags::named;
use crate::cli::progress::ProgressDisplay;
use crate::cli::selection::ModelSelection;
use crate::cli::words::{ExportFormatArg, QuantizeArg};
use crate::cli::{Status, report};
use crate::{ExportOptions, Result};

/// Write a model as ONNX, TensorFlow Lite or StableHLO, or its weights as safetensors or .npz
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A SavedModel folder, a MetaGraph, a GraphDef or MLIR text; for weights, also a checkpoint
    model: PathBuf,
    /// The file to write; - is standard output
    #[arg(short, long = "output", value_name = "OUT")]
    out: PathBuf,
    /// The format of OUT [default: the one that its name ends in]
    #[arg(long, value_name = "FORMAT")]
    to: Option<ExportFormatArg>,
    /// The image inputs and outputs that are to be NCHW
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    channels_first: Vec<String>,
    /// Store float weights of 1,024 elements or more in fewer bits
    #[arg(long, value_name = "DTYPE")]
    quantize: Option<QuantizeArg>,
    /// For TensorFlow Lite: every signature, over one copy of each weight
    #[arg(long, conflicts_with = "signature")]
    all_signatures: bool,
    /// Write the graph that the file would be made from, as text to read
    #[arg(long)]
    portable: bool,
    #[command(flatten)]
    selection: ModelSelection,
    /// Print a report in JSON, in place of the summary
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  graphfrost export model/ -o model.onnx
  graphfrost export model/ --quantize int8 -o model.tflite
  graphfrost export model/ --input-shape x=1,224,224,3 -o model.mlir
  graphfrost export model.ckpt.meta --outputs logits --input-shape x=?,224,224,3 -o model.onnx
  graphfrost export counter/ --mutable promote --json -o model.onnx
  graphfrost export run/ckpt-20 -o weights.safetensors";

pub fn run(args: Args) -> Result<Status> {
    let progress = ProgressDisplay::new();
    let mut freezing = args.selection.options().on_progress(progress.reporter());
    if args.all_signatures {
        freezing = freezing.all_signatures();
    }
    let mut options = ExportOptions::new()
        .freezing(freezing)
        .channels_first(named(&args.channels_first))
        .portable(args.portable);
    if let Some(dtype) = args.quantize {
        options = options.quantize(dtype.into());
    }
    if let Some(format) = args.to {
        options = options.format(format.into());
    }
    let report = crate::export(&args.model, &args.out, &options);
    drop(progress);
    report::show_export(&report?, &args.out, args.json)
}
