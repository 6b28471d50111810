//! `graphfrost export`.

use std::path::PathBuf;
use std::process::ExitCode;

use graphfrost::{ExportFormat, ExportOptions, Result};

use crate::flags::named;
use crate::progress::ProgressDisplay;
use crate::report;
use crate::selection::ModelSelection;

/// Write a model as ONNX, with no TensorFlow and no other converter
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A SavedModel folder, a MetaGraph, a GraphDef or MLIR text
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
    #[command(flatten)]
    selection: ModelSelection,
    /// Print a report in JSON, in place of the summary
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExportFormatArg {
    /// ONNX, opset 18
    Onnx,
    /// The graph that every format is written from, as text to read
    Portable,
}

const EXAMPLES: &str = "\
Examples:
  graphfrost export model/ -o model.onnx
  graphfrost export model.ckpt.meta --outputs logits --input-shape x=?,224,224,3 -o model.onnx
  graphfrost export counter/ --mutable promote --json -o model.onnx";

pub fn run(args: Args) -> Result<ExitCode> {
    let progress = ProgressDisplay::new();
    let mut options = ExportOptions::new()
        .freezing(args.selection.options().on_progress(progress.reporter()))
        .channels_first(named(&args.channels_first));
    if let Some(format) = args.to {
        options = options.format(match format {
            ExportFormatArg::Onnx => ExportFormat::Onnx,
            ExportFormatArg::Portable => ExportFormat::Portable,
        });
    }
    let report = graphfrost::export(&args.model, &args.out, &options);
    drop(progress);
    report::show_export(&report?, &args.out, args.json)
}
