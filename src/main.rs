//! The `graphfrost` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    let words = Vec::from_iter(std::env::args_os());
    ExitCode::from(graphfrost::cli::main(&words) as u8)
}
