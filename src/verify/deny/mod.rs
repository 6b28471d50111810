//! What `--deny` makes a fault of, in a model that may be sound.

mod assets;
mod numbers;
mod ops;

use std::fmt;
use std::str::FromStr;

use graphfrost_base::{Error, err, listing, quoted};
use serde::{Serialize, Serializer};

pub use numbers::{check_checkpoint, check_constants};
pub use ops::{Subject, check_ops};

/// Something that a sound model may hold, and that [`VerifyOptions::deny`](super::VerifyOptions::deny)
/// makes a fault. It displays, parses and serialises as its word after `--deny`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Risk {
    /// A NaN or an infinity in the checkpoint, or a NaN in a constant. Masks and bounds are often
    /// infinite constants.
    NonFinite,
    /// An op that writes files, outside the model's own saver.
    FileWrites,
    /// An op that reads files other than the model's assets, outside its own saver.
    FileReads,
    /// An op that uses the network.
    Network,
    /// An op that runs code which the graph's nodes do not show.
    Code,
    /// An op that TensorFlow does not have built in, and that could do anything.
    UnknownOps,
}

impl Risk {
    /// Every risk that this release knows.
    pub const ALL: &[Self] = &[
        Self::NonFinite,
        Self::FileWrites,
        Self::FileReads,
        Self::Network,
        Self::Code,
        Self::UnknownOps,
    ];

    /// Its word after `--deny`, such as `non-finite`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NonFinite => "non-finite",
            Self::FileWrites => "file-writes",
            Self::FileReads => "file-reads",
            Self::Network => "network",
            Self::Code => "code",
            Self::UnknownOps => "unknown-ops",
        }
    }

    /// The fault for one place that has this risk.
    fn found(self, what: impl fmt::Display) -> Error {
        err!(Denied, "{self}: {what}")
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Risk {
    type Err = crate::Error;

    fn from_str(word: &str) -> crate::Result<Self> {
        Self::ALL.iter().copied().find(|risk| risk.name() == word).ok_or_else(|| {
            let known = listing(Self::ALL.iter().map(|risk| risk.name()));
            err!(Usage, "cannot deny {}", quoted(word)).help(format!("choose among {known}")).into()
        })
    }
}

impl Serialize for Risk {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
