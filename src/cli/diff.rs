//! `graphfrost diff`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use graphfrost_base::{decode_text, err, escaped};
use graphfrost_proto::text;
use similar::TextDiff;

use crate::cli::flags::named;
use crate::cli::terminal::{self, BOLD};
use crate::cli::words::SectionArg;
use crate::cli::{Status, report};
use crate::{DiffOptions, Result};

/// Tell whether two models are the same, only retrained, or changed, and where
///
/// Inner names and the order of nodes do not count. SavedModels are compared on all that a
/// loader can run, and bare graphs whole. A SavedModel is the same as its own frozen graph.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The old model or checkpoint
    #[arg(required_unless_present = "git")]
    a: Option<PathBuf>,
    /// The new model or checkpoint
    #[arg(required_unless_present = "git")]
    b: Option<PathBuf>,
    /// Compare only the graph with these tags [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// Compare only this signature [default: all, the saved functions and the init op]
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
    /// Exit with 1 only for a difference in this section or an earlier one
    #[arg(long, value_name = "SECTION", default_value = "weights")]
    fail_on: SectionArg,
    /// List every entry, however many there are
    #[arg(long)]
    all: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Let the page replace a compared file, a checkpoint or a MetaGraph
    #[arg(long)]
    force: bool,
    /// Read assets through links that lead outside the model
    #[arg(long)]
    trust_links: bool,
    /// Take the arguments that git gives a diff driver, and exit with 0. Put it last
    #[arg(long, value_name = "ARG", num_args = 1..=9, allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["a", "b", "html", "json"])]
    git: Vec<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  graphfrost diff old/ new/
  graphfrost diff old/ new/ --fail-on structure
  graphfrost diff model/ frozen.pb
  graphfrost diff old.pb new.pb --atol 1e-6 --html report.html
  graphfrost diff run/ckpt-10 run/ckpt-20 --json
  git config diff.graphfrost.command 'graphfrost diff --git'

Exit status: 1 for a difference that --fail-on covers, 2 for any error, and otherwise 0.";

pub fn run(args: Args) -> Result<Status> {
    let (Some(a), Some(b)) = (&args.a, &args.b) else { return drive_git(&args) };
    Ok(if compare(a, b, &args)? { Status::Success } else { Status::Finding })
}

/// Says whether the two pass.
fn compare(a: &Path, b: &Path, args: &Args) -> Result<bool> {
    let mut options = DiffOptions::new()
        .tolerance(args.atol, args.rtol)
        .strict(args.strict)
        .fail_on(args.fail_on.into())
        .force(args.force)
        .trust_links(args.trust_links);
    if let Some(tags) = &args.tags {
        options = options.tags(named(tags));
    }
    if let Some(key) = &args.signature {
        options = options.signature(key);
    }
    let diff = crate::diff(a, b, &options)?;
    terminal::notes(diff.notes());
    terminal::warnings(diff.warnings());
    if let Some(page) = &args.html {
        diff.write_html(page)?;
    }
    report::deliver(&diff, || diff.styled(args.all), args.html.as_deref(), args.json)?;
    Ok(diff.passes())
}

/// Git stops at any status but 0, so a file that cannot be read is only reported. Label maps and
/// many tools' settings are `.pbtxt` files too, and get the diff that git would have shown.
fn drive_git(args: &Args) -> Result<Status> {
    let (path, files) = match &args.git[..] {
        [path] => (path, None),
        [path, old, _, _, new, _, _] | [_, old, _, _, new, _, _, path, ..] => {
            (path, Some([old, new]))
        }
        _ => return Err(err!(Usage, "--git takes the 1, 7 or 9 arguments that git passes").into()),
    };
    terminal::print(format!("{BOLD}{}{BOLD:#}\n", escaped(&path.to_string_lossy())))?;
    let Some([old, new]) = files else {
        terminal::print("Unmerged\n")?;
        return Ok(Status::Success);
    };
    let is_absent = |file: &Path| file == Path::new("/dev/null");
    let texts = text_of(old).zip(text_of(new));
    let is_other = |text: &str, file| !is_absent(file) && !is_graph(text);
    let mut shows_text = texts.as_ref().is_some_and(|(a, b)| is_other(a, old) || is_other(b, new));
    if is_absent(old) {
        terminal::print("Added\n")?;
    } else if is_absent(new) {
        terminal::print("Removed\n")?;
    } else if !shows_text && let Err(error) = compare(old, new, args) {
        terminal::error(&error);
        shows_text = true;
    }
    if shows_text && let Some((a, b)) = texts {
        terminal::print(text_diff(&a, &b))?;
    }
    Ok(Status::Success)
}

/// The contents of a file, unless it is binary.
fn text_of(path: &Path) -> Option<String> {
    const HEAD_BYTES: u64 = 4 << 10;
    let mut file = File::open(path).ok()?;
    let mut bytes = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    if !bytes.is_empty() && !text::looks_like_text(&bytes) {
        return None;
    }
    file.read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&decode_text(&bytes)).into_owned())
}

/// Other text can have a field that a GraphDef has too, such as `version` or `node`, but no ops.
fn is_graph(source: &str) -> bool {
    let has_op =
        || source.match_indices("op").any(|(at, _)| source[at + 2..].trim_start().starts_with(':'));
    text::guess_root(source.as_bytes()).is_some() && has_op() || source.contains("func.func")
}

fn text_diff(old: &str, new: &str) -> String {
    // Past this, the diff is still right, but may be longer than it need be.
    const PATIENCE: Duration = Duration::from_secs(5);
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    let mut shown = String::new();
    for line in diff.unified_diff().to_string().lines() {
        let parts = line.split('\t').map(|part| escaped(part).to_string());
        shown += &(Vec::from_iter(parts).join("\t") + "\n");
    }
    shown
}
