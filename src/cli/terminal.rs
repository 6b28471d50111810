//! Results to standard output, and messages to standard error. Colour appears only on a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use graphfrost_base::err;

use crate::{Error, ErrorKind, Result};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();

/// Writes a result. A reader that has gone, such as `head`, is no error.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_ref().as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(err!(Io, "cannot write to standard output: {cause}").into())
        }
        _ => Ok(()),
    }
}

pub fn print_json(report: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(report)
        .map_err(|cause| err!(Io, "cannot write the report: {cause}"))?;
    print(json + "\n")
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
pub fn message(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn notes(notes: &[String]) {
    for note in notes {
        message(format_args!("note: {note}"));
    }
}

pub fn warnings<W: Display>(warnings: impl IntoIterator<Item = W>) {
    for warning in warnings {
        message(format_args!("{YELLOW}warning:{YELLOW:#} {warning}"));
    }
}

/// Tells a program of an error. If standard output fails, the exit status still tells it.
pub fn error_json(error: &Error) {
    let mut fields = serde_json::json!(error);
    // No file is at fault in a usage error, though its message may name one.
    if error.kind() == ErrorKind::Usage {
        fields["file"] = serde_json::Value::Null;
    }
    let _ = print_json(&serde_json::json!({ "error": fields }));
}

pub fn error(error: &Error) {
    message(format_args!("{RED}error:{RED:#} {error}"));
}
