//! `graphfrost freeze`.

use std::path::PathBuf;
use std::process::ExitCode;

use graphfrost::{Format, FreezeOptions, Mutable, Result, Target};

use crate::flags::named;
use crate::progress::ProgressDisplay;
use crate::{report, terminal};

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
    /// The tags of the graph to freeze [default: the only graph, else serve]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// The signature to freeze [default: the only one, else serving_default]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// A checkpoint's prefix, any of its files, or its folder [default: the one beside the graph]
    #[arg(long, value_name = "PATH")]
    checkpoint: Option<PathBuf>,
    /// The tensors to compute, in place of a signature's; y means y:0
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    outputs: Vec<String>,
    /// The tensors to feed; one in mid-graph cuts the graph there
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    inputs: Vec<String>,
    /// Fix an input to a constant; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Narrow an input's shape; may be repeated
    #[arg(long, value_name = "NAME=1,224,224,3", value_parser = shape)]
    input_shape: Vec<(String, Vec<i64>)>,
    /// What to do with variables that the graph writes
    #[arg(long, value_name = "MODE", default_value = "error")]
    mutable: MutableArg,
    /// Leave nodes on their devices
    #[arg(long)]
    keep_devices: bool,
    /// Fold constants and batch norm, and remove Identity and dead nodes
    #[arg(long)]
    optimize: bool,
    /// Rewrite the graph for a reader; any but tensorflow implies --optimize
    #[arg(long, value_name = "READER", default_value = "tensorflow")]
    target: TargetArg,
    /// Let the output replace an input, a checkpoint, a MetaGraph or a trained SavedModel
    #[arg(long)]
    force: bool,
    /// Read assets through links that lead outside the model
    #[arg(long)]
    trust_links: bool,
    /// Print a report in JSON, in place of the summary
    #[arg(long)]
    json: bool,
    /// Show the module as MLIR text after each pass, on standard error
    #[arg(long)]
    print_after_all: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatArg {
    /// One file
    Graphdef,
    /// A folder with no variables, which keeps the signature and the init op
    SavedModel,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MutableArg {
    /// Drop the writes that no output can see, and refuse any other
    Error,
    /// Leave them in the graph, with an init op for their saved values
    Keep,
    /// Make the graph pure: state goes in and out as tensors
    Promote,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TargetArg {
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

const EXAMPLES: &str = "\
Examples:
  graphfrost freeze model/ -o frozen.pb
  graphfrost freeze model/ --signature classify --set training=false -o frozen.pb
  graphfrost freeze model/ --to saved-model -o frozen/
  graphfrost freeze large/ --external-weights weights/ -o frozen.pb
  graphfrost freeze model.ckpt.meta --outputs logits -o frozen.pb
  graphfrost freeze model/ --target opencv --input-shape x=1,224,224,3 -o frozen.pb
  graphfrost freeze rnn/ --mutable promote --json -o frozen.pb";

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn shape(text: &str) -> Result<(String, Vec<i64>), String> {
    let (name, dims) = text.rsplit_once('=').ok_or("write it as NAME=1,224,224,3")?;
    let size = |dim: &str| match dim.trim() {
        "?" | "-1" | "None" => Ok(-1),
        dim => dim
            .parse()
            .ok()
            .filter(|&size: &i64| size >= 0)
            .ok_or(format!("{dim:?} is not a size; use ? for one that is unknown")),
    };
    let dims = dims.trim_matches(['[', ']', '(', ')']);
    Ok((name.to_owned(), dims.split_terminator(',').map(size).collect::<Result<_, _>>()?))
}

impl Args {
    fn options(&self) -> FreezeOptions {
        let mutable = match self.mutable {
            MutableArg::Error => Mutable::Error,
            MutableArg::Keep => Mutable::Keep,
            MutableArg::Promote => Mutable::Promote,
        };
        let target = match self.target {
            TargetArg::Tensorflow => Target::TensorFlow,
            TargetArg::Opencv => Target::OpenCv,
            TargetArg::Openvino => Target::OpenVino,
            TargetArg::Onnx => Target::Onnx,
            TargetArg::Tflite => Target::TfLite,
        };
        let mut options = FreezeOptions::new()
            .inputs(named(&self.inputs))
            .outputs(named(&self.outputs))
            .mutable(mutable)
            .optimize(self.optimize)
            .target(target)
            .force(self.force)
            .trust_links(self.trust_links)
            .keep_devices(self.keep_devices);
        if self.print_after_all {
            options = options.after_each_pass(|text| terminal::message(text));
        }
        options = self.tags.iter().fold(options, |options, tags| options.tags(named(tags)));
        options = options.format(match self.to {
            FormatArg::Graphdef => Format::GraphDef,
            FormatArg::SavedModel => Format::SavedModel,
        });
        options = self.external_weights.iter().fold(options, FreezeOptions::external_weights);
        options = self.signature.iter().fold(options, FreezeOptions::signature);
        options = self.checkpoint.iter().fold(options, FreezeOptions::checkpoint);
        options = self.set.iter().fold(options, |options, (name, value)| options.set(name, value));
        self.input_shape
            .iter()
            .fold(options, |options, (name, dims)| options.input_shape(name, dims.iter().copied()))
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let progress = ProgressDisplay::new();
    let report = graphfrost::freeze(
        &args.model,
        &args.out,
        &args.options().on_progress(progress.reporter()),
    );
    drop(progress);
    report::show(&report?, &args.out, args.json)
}
