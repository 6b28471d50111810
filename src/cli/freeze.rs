//! `graphfrost freeze`.

use std::path::PathBuf;

use crate::cli::progress::ProgressDisplay;
use crate::cli::selection::ModelSelection;
use crate::cli::words::{FormatArg, TargetArg};
use crate::cli::{Status, report};
use crate::{FreezeOptions, Result};

/// Turn a model and its weights into one graph that needs no other file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A SavedModel folder, a MetaGraph, a GraphDef or MLIR text
    model: PathBuf,
    /// The file to write: text if it ends in .pbtxt, MLIR if in .mlir, and otherwise binary; - is standard output
    #[arg(short, long = "output", value_name = "OUT")]
    out: PathBuf,
    /// The form of OUT
    #[arg(long, value_name = "FORM", default_value = "graphdef")]
    to: FormatArg,
    /// Put large tensors in files in DIR, which the graph names as typed: the way past 2 GiB
    #[arg(long, value_name = "DIR")]
    external_weights: Option<PathBuf>,
    #[command(flatten)]
    selection: ModelSelection,
    /// With --to saved-model, keep every signature, over one copy of each weight
    #[arg(long, conflicts_with = "signature")]
    all_signatures: bool,
    /// Leave nodes on their devices
    #[arg(long)]
    keep_devices: bool,
    /// Fold constants and batch norm, and remove Identity and dead nodes
    #[arg(long)]
    optimize: bool,
    /// Rewrite the graph for a reader; any but tensorflow implies --optimize
    #[arg(long, value_name = "READER", default_value = "tensorflow")]
    target: TargetArg,
    /// Print a report in JSON, in place of the summary
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  graphfrost freeze model/ -o frozen.pb
  graphfrost freeze model/ --signature classify --set training=false -o frozen.pb
  graphfrost freeze model/ --to saved-model -o frozen/
  graphfrost freeze large/ --external-weights weights/ -o frozen.pb
  graphfrost freeze model.ckpt.meta --outputs logits -o frozen.pb
  graphfrost freeze model/ --target opencv --input-shape x=1,224,224,3 -o frozen.pb
  graphfrost freeze rnn/ --mutable promote --json -o frozen.pb";

impl Args {
    fn options(&self) -> FreezeOptions {
        let target = self.target.into();
        let format = self.to.into();
        let mut options = self.selection.options().format(format).target(target);
        if self.all_signatures {
            options = options.all_signatures();
        }
        if let Some(folder) = &self.external_weights {
            options = options.external_weights(folder);
        }
        options.optimize(self.optimize).keep_devices(self.keep_devices)
    }
}

pub fn run(args: Args) -> Result<Status> {
    let progress = ProgressDisplay::new();
    let report =
        crate::freeze(&args.model, &args.out, &args.options().on_progress(progress.reporter()));
    drop(progress);
    report::show_freeze(&report?, &args.out, args.json)
}
