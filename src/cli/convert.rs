//! `graphfrost convert`.

use std::path::PathBuf;

use crate::cli::flags::named;
use crate::cli::words::Extract;
use crate::cli::{Status, report, terminal};
use crate::{ConvertOptions, Result};

/// Change a model's encoding, between binary, text and MLIR
///
/// A GraphDef, MetaGraph or SavedModel message stays that kind, and loses nothing. Only the graph's
/// file is read and written: a SavedModel's variables and assets stay where they are.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A SavedModel folder, or a file of any encoding
    model: PathBuf,
    /// The file to write: text if it ends in .pbtxt, MLIR if in .mlir, and otherwise binary; - is standard output
    #[arg(short, long = "output", value_name = "OUT")]
    out: PathBuf,
    /// Write only this part of the model
    #[arg(long, value_name = "KIND")]
    to: Option<Extract>,
    /// The tags of the graph that --to takes [default: the only graph, else serve]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// Let the output replace an input, a checkpoint, a MetaGraph or a trained SavedModel
    #[arg(long)]
    force: bool,
    /// Print a report in JSON
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  graphfrost convert frozen.pb -o frozen.pbtxt
  graphfrost convert edited.pbtxt -o edited.pb
  graphfrost convert frozen.pb -o frozen.mlir
  graphfrost convert model/ --to graphdef --tags serve -o graph.pb";

pub fn run(args: Args) -> Result<Status> {
    let mut options =
        ConvertOptions::new().graph_only(args.to == Some(Extract::Graphdef)).force(args.force);
    if let Some(tags) = args.tags {
        options = options.tags(named(&tags));
    }
    let report = crate::convert(args.model, &args.out, &options)?;
    terminal::notes(&report.notes);
    terminal::warnings(&report.warnings);
    if args.json {
        report::deliver_json(&report, Some(&args.out))?;
    }
    Ok(Status::Success)
}
