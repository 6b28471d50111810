//! The public face of the inner crates' error.

use std::fmt;
use std::path::Path;

use serde::ser::{Serialize, SerializeStruct, Serializer};

pub use graphfrost_base::ErrorKind;

/// The result of anything that graphfrost does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. It displays as what failed and where, then why, then what to try.
#[derive(Clone, Debug)]
pub struct Error(graphfrost_base::Error);

impl Error {
    /// What went wrong. Match on this: the wording may change in any release.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind()
    }

    /// The file at fault, if there is one.
    pub fn file(&self) -> Option<&Path> {
        self.0.file()
    }
}

#[doc(hidden)]
impl From<graphfrost_base::Error> for Error {
    fn from(inner: graphfrost_base::Error) -> Self {
        Self(inner)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// As `{"kind": "NotFound", "file": ..., "message": ...}`, where the message is all that displays.
impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Error", 3)?;
        fields.serialize_field("kind", self.kind().name())?;
        fields.serialize_field("file", &self.file().map(Path::to_string_lossy))?;
        fields.serialize_field("message", &format_args!("{self}"))?;
        fields.end()
    }
}

impl std::error::Error for Error {}
