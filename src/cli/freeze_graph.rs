//! `graphfrost freeze_graph`. Flags are read as the script's `argparse` reads them: by any unique
//! prefix, with the last value winning, and with an empty value meaning none.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ArgAction;
use graphfrost_base::err;

use crate::cli::progress::ProgressDisplay;
use crate::cli::{Status, report};
use crate::{Result, Script};

/// Stand in for TensorFlow's freeze_graph.py, with its flags
#[derive(clap::Args)]
#[command(rename_all = "snake_case", infer_long_args = true, args_override_self = true)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A GraphDef, whose variables are matched to the checkpoint by name
    #[arg(long, value_name = "FILE")]
    input_graph: Option<OsString>,
    /// A MetaGraph, whose own saver restores the checkpoint
    #[arg(long, value_name = "FILE")]
    input_meta_graph: Option<OsString>,
    /// A SavedModel, which brings its own checkpoint and init op
    #[arg(long, value_name = "DIR")]
    input_saved_model_dir: Option<OsString>,
    /// The tags of the SavedModel's graph
    #[arg(long, value_name = "A,B", default_value = "serve")]
    saved_model_tags: String,
    /// The checkpoint's prefix
    #[arg(long, value_name = "PREFIX")]
    input_checkpoint: Option<OsString>,
    /// A SaverDef, whose restore op restores the checkpoint
    #[arg(long, value_name = "FILE")]
    input_saver: Option<OsString>,
    /// The binary GraphDef to write
    #[arg(long, value_name = "FILE")]
    output_graph: Option<OsString>,
    /// The nodes to keep, with all that they need
    #[arg(long, value_name = "A,B")]
    output_node_names: Option<String>,
    /// Nodes that give variables their values, after the checkpoint
    #[arg(long, value_name = "A,B")]
    initializer_nodes: Option<String>,
    /// The only variables to freeze
    #[arg(long, value_name = "A,B")]
    variable_names_whitelist: Option<String>,
    /// Variables to leave as they are
    #[arg(long, visible_alias = "variable_names_blacklist", value_name = "A,B")]
    variable_names_denylist: Option<String>,
    /// Whether to take nodes off their devices
    #[arg(long, value_name = "BOOL", default_value = "True", default_missing_value = "True")]
    #[arg(num_args = 0..=1, action = ArgAction::Set)]
    clear_devices: String,
    /// Has no effect: the encoding is told from the content
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "True")]
    input_binary: Option<String>,
    /// Has no effect: the version is told from the content
    #[arg(long, value_name = "N", value_parser = ["1", "2"])]
    checkpoint_version: Option<String>,
    /// Has no effect, as in the script
    #[arg(long, value_name = "NODE")]
    restore_op_name: Option<String>,
    /// Has no effect, as in the script
    #[arg(long, value_name = "TENSOR")]
    filename_tensor_name: Option<String>,
    /// Let the output replace an input, a checkpoint, a MetaGraph or a trained SavedModel
    #[arg(long)]
    force: bool,
    /// Read assets through links that lead outside the model
    #[arg(long = "trust-links", alias = "trust_links")]
    trust_links: bool,
}

const EXAMPLES: &str = "\
Examples:
  graphfrost freeze_graph --input_graph=graph.pbtxt --input_checkpoint=model.ckpt \\
      --output_node_names=softmax --output_graph=frozen.pb
  graphfrost freeze_graph --input_saved_model_dir=model/ \\
      --output_node_names=logits,init_all_tables --output_graph=frozen.pb";

fn path(given: Option<OsString>) -> Option<PathBuf> {
    given.filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn list(given: Option<String>) -> Vec<String> {
    let text = given.unwrap_or_default().replace(' ', "");
    text.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

pub fn run(args: Args) -> Result<Status> {
    let script = Script {
        input_graph: path(args.input_graph),
        input_meta_graph: path(args.input_meta_graph),
        input_saved_model_dir: path(args.input_saved_model_dir),
        saved_model_tags: list(Some(args.saved_model_tags)),
        input_saver: path(args.input_saver),
        input_checkpoint: path(args.input_checkpoint),
        initializer_nodes: list(args.initializer_nodes),
        output_node_names: list(args.output_node_names),
        whitelist: list(args.variable_names_whitelist),
        denylist: list(args.variable_names_denylist),
        clear_devices: args.clear_devices.eq_ignore_ascii_case("true"),
        force: args.force,
        trust_links: args.trust_links,
    };
    if script.output_node_names.is_empty() {
        let error = err!(Usage, "no output is named");
        return Err(error
            .help("pass --output_node_names; graphfrost inspect lists likely ones")
            .into());
    }
    let out = path(args.output_graph)
        .ok_or_else(|| err!(Usage, "there is no file to write").help("pass --output_graph"))?;
    let progress = ProgressDisplay::new();
    let report = script.run(&out, progress.reporter());
    drop(progress);
    report::show_freeze(&report?, &out, false)
}
