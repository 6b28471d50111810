//! `graphfrost inspect`.

mod layout;

use std::path::PathBuf;
use std::process::ExitCode;

use graphfrost::{InspectOptions, Result};
use graphfrost_base::escaped;

use crate::flags::named;
use crate::terminal::{self, BOLD};

const EXAMPLES: &str = "\
Examples:
  graphfrost inspect model/
  graphfrost inspect frozen.pb --json
  graphfrost inspect model.ckpt --tensor dense/bias";

/// Describe a model or a checkpoint
///
/// Shows signatures (or a bare graph's likely inputs and outputs), variables, assets and ops, and
/// what would stop a freeze. No weights are read, and nothing is run.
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
    /// Print the values of one variable, checkpoint tensor or constant
    #[arg(long, value_name = "NAME")]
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

pub fn run(args: Args) -> Result<ExitCode> {
    let mut options = InspectOptions::new().trust_links(args.trust_links);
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
    Ok(ExitCode::SUCCESS)
}

fn show_summary(args: &Args, options: &InspectOptions) -> Result<()> {
    let report = graphfrost::inspect(&args.path, options)?;
    if args.json {
        return terminal::print_json(&report);
    }
    terminal::print(layout::render(&report, args.all))?;
    terminal::warnings(&report.warnings);
    Ok(())
}

fn show_tensor(args: &Args, name: &str, options: &InspectOptions) -> Result<()> {
    let tensor = graphfrost::inspect_tensor(&args.path, name, options)?;
    if args.json {
        return terminal::print_json(&tensor);
    }
    let values = if args.all { format!("{tensor:#}") } else { tensor.to_string() };
    terminal::print(format!("{BOLD}{}{BOLD:#}  {}\n{values}\n", escaped(name), tensor.ty()))
}
