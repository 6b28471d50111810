//! `graphfrost inspect`.

pub mod layout;

use std::path::PathBuf;

use graphfrost_base::escaped;

use crate::cli::flags::named;
use crate::cli::terminal::{self, BOLD};
use crate::cli::{Status, report, selection};
use crate::{InspectOptions, Result, TensorValues};

const EXAMPLES: &str = "\
Examples:
  graphfrost inspect model/
  graphfrost inspect model/ --html model.html
  graphfrost inspect model/ --nodes --input-shape image=1,224,224,3
  graphfrost inspect frozen.pb --json
  graphfrost inspect model.ckpt --tensor dense/bias";

/// Describe a model or a checkpoint
///
/// Shows signatures (or a bare graph's likely inputs and outputs), size and cost, variables, assets
/// and ops, and what would stop a freeze. No weights are read, and nothing is run.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A model, or a checkpoint
    path: PathBuf,
    /// Describe only the graph with these tags
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// The model's checkpoint: a prefix, any of its files, or its folder [default: beside the graph]
    #[arg(long, value_name = "PATH")]
    checkpoint: Option<PathBuf>,
    /// Describe only this signature [default: list all, and measure serving_default]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// Measure what these tensors need, in place of a signature's outputs; y means y:0
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    outputs: Vec<String>,
    /// Narrow an input's shape; may be repeated
    #[arg(long, value_name = "NAME=1,224,224,3", value_parser = selection::shape)]
    input_shape: Vec<(String, Vec<i64>)>,
    /// List the nodes that freeze would write, with their shapes and multiply-adds
    #[arg(long)]
    nodes: bool,
    /// Also draw the graph, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Let the page replace an inspected file, a checkpoint or a MetaGraph
    #[arg(long)]
    force: bool,
    /// Print the values of one variable, checkpoint tensor or constant
    #[arg(long, value_name = "NAME", conflicts_with_all = ["signature", "outputs", "input_shape", "nodes", "html"])]
    tensor: Option<String>,
    /// Do not cut long lists and large tensors short
    #[arg(long)]
    all: bool,
    /// Read assets through links that lead outside the model
    #[arg(long)]
    trust_links: bool,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let mut options = InspectOptions::new()
        .outputs(named(&args.outputs))
        .nodes(args.nodes)
        .force(args.force)
        .trust_links(args.trust_links);
    if let Some(key) = &args.signature {
        options = options.signature(key);
    }
    for (input, dims) in &args.input_shape {
        options = options.input_shape(input, dims.iter().copied());
    }
    if let Some(tags) = &args.tags {
        options = options.tags(named(tags));
    }
    if let Some(checkpoint) = &args.checkpoint {
        options = options.checkpoint(checkpoint);
    }
    match &args.tensor {
        Some(name) => show_tensor(&args, name, &options)?,
        None => show_summary(&args, &options)?,
    }
    Ok(Status::Success)
}

fn show_summary(args: &Args, options: &InspectOptions) -> Result<()> {
    let report = crate::inspect(&args.path, options)?;
    if let Some(page) = &args.html {
        report.write_html(page)?;
    }
    let text = || layout::render(&report, args.all);
    report::deliver(&report, text, args.html.as_deref(), args.json)?;
    if !args.json {
        terminal::warnings(&report.warnings);
    }
    Ok(())
}

fn show_tensor(args: &Args, name: &str, options: &InspectOptions) -> Result<()> {
    let tensor = crate::inspect_tensor(&args.path, name, options)?;
    if args.json {
        terminal::print_json(&tensor)
    } else {
        terminal::print(tensor_text(name, &tensor, args.all))
    }
}

pub fn tensor_text(name: &str, tensor: &TensorValues, all: bool) -> String {
    let values = if all { format!("{tensor:#}") } else { tensor.to_string() };
    format!("{BOLD}{}{BOLD:#}  {}\n{values}\n", escaped(name), tensor.ty())
}
