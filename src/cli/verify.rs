//! `graphfrost verify`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use graphfrost_base::{count, escaped};

use crate::cli::Status;
use crate::cli::terminal::{self, GREEN, RED, YELLOW};
use crate::{Result, Risk, Verification, VerifyOptions};

const EXAMPLES: &str = "\
Examples:
  graphfrost verify model/
  graphfrost verify model.ckpt frozen.pb
  graphfrost verify model/ --deny non-finite,file-writes,network,code
  graphfrost verify /srv/models --json

Exit status: 0 if all is sound, 1 for a fault, 2 if a path does not exist.";

/// One cause can make a fault of every variable.
const SHOWN: usize = 10;

/// Check that models and checkpoints are whole, and that TensorFlow would load them
///
/// Checks each graph as TensorFlow's importer would, every checksum, that the variables fit the
/// checkpoint, the saved functions, assets, external weights and fingerprint.pb. A folder is
/// searched for models, and a bad one does not stop the rest.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Models, checkpoints, or folders to search for both
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Make faults of these too; a model's own saver and assets do not count
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = risk())]
    deny: Vec<Risk>,
    /// Read assets through links that lead outside the model
    #[arg(long)]
    trust_links: bool,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
}

fn risk() -> impl TypedValueParser<Value = Risk> {
    PossibleValuesParser::new(Risk::ALL.iter().map(|risk| risk.name())).try_map(|word| word.parse())
}

#[derive(Debug, serde::Serialize)]
pub struct VerifyJson {
    sound: bool,
    models: Vec<Verification>,
}

impl From<Vec<Verification>> for VerifyJson {
    fn from(models: Vec<Verification>) -> Self {
        Self { sound: models.iter().all(Verification::is_sound), models }
    }
}

pub fn run(args: Args) -> Result<Status> {
    let options = VerifyOptions::new().trust_links(args.trust_links).deny(args.deny);
    let mut models = Vec::new();
    for model in verify_all(&args.paths, &options)? {
        if !args.json {
            terminal::print(render(&model))?;
        }
        models.push(model);
    }
    let faulty = models.iter().filter(|model| !model.is_sound()).count();
    if args.json {
        terminal::print_json(&VerifyJson::from(models))?;
    } else if models.len() > 1 {
        terminal::print(format!("{} sound, {faulty} with faults\n", models.len() - faulty))?;
    }
    Ok(if faulty > 0 { Status::Finding } else { Status::Success })
}

/// Finds what each path holds first, so that a mistyped one stops the run before any long reading.
pub fn verify_all(
    paths: &[PathBuf],
    options: &VerifyOptions,
) -> Result<impl Iterator<Item = Verification>> {
    let pending = paths.iter().map(|path| crate::verify_with(path, options));
    Ok(pending.collect::<Result<Vec<_>>>()?.into_iter().flatten())
}

pub fn render(model: &Verification) -> String {
    let (style, verdict) = if model.is_sound() { (GREEN, "ok  ") } else { (RED, "FAIL") };
    let amount = |n, noun| (n > 0).then(|| count(n, noun));
    let facts = [
        model.kind.map(|kind| kind.to_string()),
        amount(model.nodes, "node"),
        amount(model.tensors, "tensor"),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let colon = if facts.is_empty() { "" } else { ": " };
    let mut text = format!("{style}{verdict}{style:#} {}{colon}{facts}\n", escaped(&model.path));
    list(&mut text, &format!("{RED}fault:{RED:#}"), &model.faults);
    list(&mut text, &format!("{YELLOW}warning:{YELLOW:#}"), &model.warnings);
    text
}

fn list(text: &mut String, label: &str, items: &[impl ToString]) {
    for item in items.iter().take(SHOWN) {
        let _ = writeln!(text, "  {label} {}", item.to_string().replace('\n', "\n  "));
    }
    if items.len() > SHOWN {
        let _ = writeln!(text, "  ... and {} more (--json shows them)", items.len() - SHOWN);
    }
}
