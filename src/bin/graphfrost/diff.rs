//! `graphfrost diff`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use graphfrost::{DiffOptions, Result};
use graphfrost_base::{err, escaped};

use crate::flags::named;
use crate::terminal::{self, BOLD};

/// Tell whether two models are the same, only retrained, or changed, and where
///
/// Inner names and the order of nodes do not count. SavedModels are compared on what their
/// signatures reach, and bare graphs whole. A SavedModel is the same as its own frozen graph.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The old model or checkpoint
    #[arg(required_unless_present = "git")]
    a: Option<PathBuf>,
    /// The new model or checkpoint
    #[arg(required_unless_present = "git")]
    b: Option<PathBuf>,
    /// The tags of a SavedModel's graph [default: the only graph, else serve]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// Compare only this signature [default: all]
    #[arg(long, value_name = "KEY")]
    signature: Option<String>,
    /// Take two floats of a weight for equal if |a - b| <= ATOL + RTOL * |a|
    #[arg(long, default_value_t = 0.0, allow_negative_numbers = true)]
    atol: f64,
    /// See --atol. With neither, floats must agree bit for bit
    #[arg(long, default_value_t = 0.0, allow_negative_numbers = true)]
    rtol: f64,
    /// Count inner names and devices too
    #[arg(long)]
    strict: bool,
    /// List every entry, however many there are
    #[arg(long)]
    all: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Take the arguments that git gives a diff driver, and exit with 0. Put it last
    #[arg(long, value_name = "ARG", num_args = 1..=9, allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["a", "b", "html", "json"])]
    git: Vec<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  graphfrost diff old/ new/
  graphfrost diff model/ frozen.pb
  graphfrost diff old.pb new.pb --atol 1e-6 --html report.html
  graphfrost diff run/ckpt-10 run/ckpt-20 --json
  git config diff.graphfrost.command 'graphfrost diff --git'

Exit status: 0 if they are the same, 1 if they differ, 2 for any error.";

pub fn run(args: Args) -> Result<ExitCode> {
    let (Some(a), Some(b)) = (&args.a, &args.b) else { return drive_git(&args) };
    Ok(if compare(a, b, &args)? { ExitCode::SUCCESS } else { ExitCode::from(1) })
}

/// Says whether the two are the same.
fn compare(a: &Path, b: &Path, args: &Args) -> Result<bool> {
    let mut options = DiffOptions::new().tolerance(args.atol, args.rtol).strict(args.strict);
    if let Some(tags) = &args.tags {
        options = options.tags(named(tags));
    }
    if let Some(key) = &args.signature {
        options = options.signature(key);
    }
    let diff = graphfrost::diff(a, b, &options)?;
    terminal::notes(diff.notes());
    terminal::warnings(diff.warnings());
    if let Some(page) = &args.html {
        diff.write_html(page)?;
    }
    if args.json {
        terminal::print_json(&diff)?
    } else {
        terminal::print(diff.styled(args.all))?
    }
    Ok(diff.is_same())
}

/// Git stops at any status but 0, so a file that cannot be read is only reported.
fn drive_git(args: &Args) -> Result<ExitCode> {
    let (path, files) = match &args.git[..] {
        [path] => (path, None),
        [path, old, _, _, new, _, _] | [_, old, _, _, new, _, _, path, ..] => {
            (path, Some([old, new]))
        }
        _ => return Err(err!(Usage, "--git takes the 1, 7 or 9 arguments that git passes").into()),
    };
    terminal::print(format!("{BOLD}{}{BOLD:#}\n", escaped(&path.to_string_lossy())))?;
    let is_absent = |file: &Path| file == Path::new("/dev/null");
    match files {
        None => terminal::print("Unmerged\n")?,
        Some([old, _]) if is_absent(old) => terminal::print("Added\n")?,
        Some([_, new]) if is_absent(new) => terminal::print("Removed\n")?,
        Some([old, new]) => {
            if let Err(error) = compare(old, new, args) {
                terminal::error(&error);
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
