//! Freeze, convert, inspect and compare TensorFlow models, without TensorFlow.

#![warn(missing_docs)]

mod error;

pub use error::{Error, ErrorKind, Result};
