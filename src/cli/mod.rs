//! The `graphfrost` command. Each subcommand is a module that parses its flags, calls the library
//! and shows the result. It is part of the library so that the Python package can hold it too.

#![allow(missing_docs)]

mod convert;
mod diff;
mod export;
mod flags;
mod freeze;
mod freeze_graph;
mod inspect;
mod opt;
mod progress;
mod report;
mod selection;
mod signals;
mod terminal;
mod verify;
pub mod words;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};
use graphfrost_base::err;

use crate::{Error, Result};

pub use inspect::layout::render as inspection_text;
pub use inspect::tensor_text;
pub use report::{export_summary, freeze_summary};
pub use terminal::message;
pub use verify::{VerifyJson, render as verification_text, verify_all};

/// The exit status.
#[derive(Clone, Copy, Debug)]
pub enum Status {
    Success = 0,
    /// A difference or a fault.
    Finding = 1,
    Error = 2,
}

/// Export, freeze, inspect and compare TensorFlow models, without TensorFlow.
#[derive(Parser)]
#[command(name = "graphfrost", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Examples:
  graphfrost inspect model/
  graphfrost export model/ -o model.onnx
  graphfrost freeze model/ -o frozen.pb
  graphfrost diff model/ frozen.pb

Exit status: 0 for success, 1 when diff finds a difference or verify a fault, 2 for any error.";

#[derive(Subcommand)]
enum Command {
    Freeze(freeze::Args),
    Export(export::Args),
    Convert(convert::Args),
    Opt(opt::Args),
    #[command(name = "freeze_graph")]
    FreezeGraph(Box<freeze_graph::Args>),
    Inspect(inspect::Args),
    Verify(verify::Args),
    Diff(diff::Args),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

fn run(command: Command) -> Result<Status> {
    match command {
        Command::Freeze(args) => freeze::run(args),
        Command::Export(args) => export::run(args),
        Command::Convert(args) => convert::run(args),
        Command::Opt(args) => opt::run(args),
        Command::FreezeGraph(args) => freeze_graph::run(*args),
        Command::Inspect(args) => inspect::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Completions { shell } => completions(shell),
    }
}

fn completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "graphfrost", &mut script);
    terminal::print(String::from_utf8_lossy(&script))?;
    Ok(Status::Success)
}

/// Runs the command line `words`, whose first is the program. It takes over the process's signals.
pub fn main(words: &[OsString]) -> Status {
    signals::install();
    let error = match Cli::try_parse_from(words).map(|cli| run(cli.command)) {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => {
            terminal::error(&error);
            error
        }
        // Clap gives `--help` and `--version` as errors too.
        Err(shown) if !shown.use_stderr() => shown.exit(),
        Err(misuse) => {
            let _ = misuse.print();
            usage_error(&misuse)
        }
    };
    if asks_for_json(words) {
        terminal::error_json(&error);
    }
    Status::Error
}

fn usage_error(misuse: &clap::Error) -> Error {
    let text = misuse.to_string();
    err!(Usage, "{}", text.strip_prefix("error: ").unwrap_or(&text).trim_end()).into()
}

/// Looks at the words themselves, since they need not parse.
fn asks_for_json(words: &[OsString]) -> bool {
    words.iter().skip(1).take_while(|&word| word != "--").any(|word| word == "--json")
}
