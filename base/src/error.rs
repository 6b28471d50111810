//! The one error type: what failed, where, why, and what to try.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::escaped;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Programs match on this, never on an error's wording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file that is needed does not exist.
    NotFound,
    /// The operating system could not read or write a file.
    Io,
    /// A file is truncated, fails its checksum or cannot be parsed.
    Damaged,
    /// A file is sound, but of a format or with a feature that is not handled.
    Unsupported,
    /// A graph breaks TensorFlow's rules, or does not fit its checkpoint.
    Invalid,
    /// An option is malformed, or names something that the model lacks.
    Usage,
    /// The outputs depend on a variable that the graph writes.
    WrittenVariable,
    /// A rewrite could not be proved safe.
    Refused,
    /// The input or the result is past one of the stated limits.
    Limit,
    /// A model holds something that `verify` was told to deny.
    Denied,
}

impl ErrorKind {
    /// The `kind` of an error in JSON, such as `NotFound`. It stays the same in every release.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotFound => "NotFound",
            Self::Io => "Io",
            Self::Damaged => "Damaged",
            Self::Unsupported => "Unsupported",
            Self::Invalid => "Invalid",
            Self::Usage => "Usage",
            Self::WrittenVariable => "WrittenVariable",
            Self::Refused => "Refused",
            Self::Limit => "Limit",
            Self::Denied => "Denied",
        }
    }
}

/// A place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Byte(u64),
    /// A place in text. Lines and columns count from 1.
    Line {
        line: u32,
        column: u32,
    },
}

/// One pointer wide, so that `Result` stays cheap in the readers' inner loops.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, thiserror::Error)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<PathBuf>,
    position: Option<Position>,
    notes: Vec<String>,
    help: Option<String>,
}

/// Makes an [`Error`] from a kind and a format string: `err!(Damaged, "bad tag {tag}")`.
#[macro_export]
macro_rules! err {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            kind,
            message,
            file: None,
            position: None,
            notes: Vec::new(),
            help: None,
        }))
    }

    /// A failure to do `action` ("read", "write", ...) to `path`.
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::NotFound => err!(NotFound, "cannot {action} it: no such file or folder"),
            _ => err!(Io, "cannot {action} it: {cause}"),
        }
        .in_file(path)
    }

    /// Names the file, unless a deeper level already has.
    #[must_use]
    pub fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.0.file.get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    /// Gives the position, unless a deeper level already has.
    #[must_use]
    pub fn at(mut self, position: Position) -> Self {
        self.0.position.get_or_insert(position);
        self
    }

    /// Adds a line of context below the message.
    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    /// Says what to try, unless a deeper level, which knows more, already has.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help.get_or_insert_with(|| help.into());
        self
    }

    /// Says what to try, in place of a deeper level's advice that does not hold here.
    #[must_use]
    pub fn help_instead(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    pub fn position(&self) -> Option<Position> {
        self.0.position
    }

    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    pub fn advice(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_ref().map(|path| escaped(&path.to_string_lossy()).to_string());
        match (file, self.position) {
            (Some(file), Some(Position::Line { line, column })) => {
                write!(f, "{file}:{line}:{column}: ")?
            }
            (None, Some(Position::Line { line, column })) => write!(f, "{line}:{column}: ")?,
            (Some(file), _) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)?;
        if let Some(Position::Byte(offset)) = self.position {
            write!(f, " (at byte {offset})")?;
        }
        for line in self.notes.iter().flat_map(|note| note.lines()) {
            write!(f, "\n  {line}")?;
        }
        match &self.help {
            Some(help) => write!(f, "\nhelp: {help}"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_place_cause_and_advice() {
        let error = err!(Damaged, "bad token")
            .at(Position::Line { line: 3, column: 7 })
            .in_file("g.pbtxt")
            .in_file("outer")
            .note("in node \"a\"")
            .help("mend it");
        assert_eq!(error.to_string(), "g.pbtxt:3:7: bad token\n  in node \"a\"\nhelp: mend it");
    }

    #[test]
    fn is_one_pointer_wide() {
        assert_eq!(size_of::<Result<()>>(), size_of::<usize>());
    }
}
