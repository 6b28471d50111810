//! `graphfrost opt`.

use std::fmt::Write;
use std::path::PathBuf;

use graphfrost_passes::registry::PASSES;

use crate::cli::Status;
use crate::cli::flags::named;
use crate::cli::terminal::{self, BOLD};
use crate::{OptOptions, Result};

/// Run passes by name, and print the result as MLIR text
///
/// A model with signatures is shown as a tf_saved_model module, with a function for each signature
/// and a global tensor for each variable. Each part of a file between `// -----` lines is run alone.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// MLIR text, a SavedModel folder, a MetaGraph or a GraphDef
    #[arg(required_unless_present = "list")]
    model: Option<PathBuf>,
    /// The passes to run, in TensorFlow's syntax: func.func(a),b{option=value}
    #[arg(short, long, alias = "pass-pipeline", value_name = "PASSES")]
    pipeline: Option<String>,
    /// Write to a file: MLIR if it ends in .mlir, and otherwise a GraphDef (text for .pbtxt)
    #[arg(short, long = "output", value_name = "OUT")]
    out: Option<PathBuf>,
    /// Describe the passes
    #[arg(long, exclusive = true)]
    list: bool,
    /// Show the module after each pass, on standard error
    #[arg(long)]
    print_after_all: bool,
    /// Leave out locations, and with them the nodes' names
    #[arg(long)]
    no_locations: bool,
    /// Leave out tensors of more than 100 elements
    #[arg(long)]
    elide_tensors: bool,
    /// The tags of the graph to take [default: the only graph, else serve]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// The one signature to take [default: all]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// A checkpoint's prefix, any of its files, or its folder [default: the one beside the graph]
    #[arg(long, value_name = "PATH")]
    checkpoint: Option<PathBuf>,
    /// Let the output replace an input, a checkpoint, a MetaGraph or a trained SavedModel
    #[arg(long)]
    force: bool,
    /// Read assets through links that lead outside the model
    #[arg(long)]
    trust_links: bool,
}

const EXAMPLES: &str = "\
Examples:
  graphfrost opt --list
  graphfrost opt model/ --elide-tensors
  graphfrost opt model/ --pipeline optimize-global-tensors,freeze-global-tensors -o frozen.mlir
  graphfrost opt step.mlir --pipeline 'func.func(tf-device-decompose-resource-ops)'";

pub fn run(args: Args) -> Result<Status> {
    let Some(model) = args.model else {
        return terminal::print(list()).map(|()| Status::Success);
    };
    let mut options = OptOptions::new()
        .locations(!args.no_locations)
        .elide_tensors(args.elide_tensors)
        .force(args.force)
        .trust_links(args.trust_links);
    if let Some(out) = args.out {
        options = options.output(out);
    }
    if let Some(signature) = args.signature {
        options = options.signature(signature);
    }
    if let Some(checkpoint) = args.checkpoint {
        options = options.checkpoint(checkpoint);
    }
    if let Some(tags) = args.tags {
        options = options.tags(named(&tags));
    }
    if args.print_after_all {
        options = options.after_each_pass(|text| terminal::message(text));
    }
    let report = crate::opt(model, &args.pipeline.unwrap_or_default(), &options)?;
    terminal::notes(&report.notes);
    terminal::warnings(report.warnings);
    terminal::print(report.text).map(|()| Status::Success)
}

fn list() -> String {
    let mut text = String::new();
    for pass in PASSES {
        let alias = pass.tensorflow_name.map(|name| format!(" ({name})")).unwrap_or_default();
        let _ = writeln!(text, "{BOLD}{}{BOLD:#}{alias}\n    {}", pass.name, pass.summary);
        for (option, meaning) in pass.options {
            let _ = writeln!(text, "    {{{option}}}: {meaning}");
        }
    }
    text
}
