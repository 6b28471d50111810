//! How a rewrite or a kernel says that it leaves a node alone.

use std::borrow::Cow;

use graphfrost_base::{Error, ErrorKind};

/// The outcome of a rewrite or a kernel that may decline.
pub type Attempt<T> = Result<T, Declined>;

#[derive(Debug)]
pub enum Declined {
    /// The node is not of the kind that the rewrite is for.
    NoMatch,
    /// The node is of that kind, and stays for this reason.
    Because(Cow<'static, str>),
    /// A weight could not be read. That ends the run: it is no reason to leave a node alone.
    Failed(Error),
}

impl Declined {
    pub fn because(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::Because(reason.into())
    }

    /// The value of an attempt, or `None` if it was declined for any reason but a failed read.
    pub fn optional<T>(attempt: Attempt<T>) -> Result<Option<T>, Error> {
        match attempt {
            Ok(value) => Ok(Some(value)),
            Err(Self::Failed(error)) => Err(error),
            Err(_) => Ok(None),
        }
    }
}

impl From<Error> for Declined {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Damaged | ErrorKind::Io | ErrorKind::NotFound => Self::Failed(error),
            _ => Self::because(error.message().to_owned()),
        }
    }
}

pub fn decline_unless(holds: bool, reason: &'static str) -> Attempt<()> {
    if holds { Ok(()) } else { Err(Declined::because(reason)) }
}

/// Says what the lack of a value means to a rewrite.
pub trait OrDecline<T> {
    fn or_decline(self, reason: &'static str) -> Attempt<T>;
    fn or_no_match(self) -> Attempt<T>;
}

impl<T> OrDecline<T> for Option<T> {
    fn or_decline(self, reason: &'static str) -> Attempt<T> {
        self.ok_or(Declined::because(reason))
    }

    fn or_no_match(self) -> Attempt<T> {
        self.ok_or(Declined::NoMatch)
    }
}
