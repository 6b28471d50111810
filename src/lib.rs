//! Freeze, convert, inspect and compare TensorFlow models, without TensorFlow.

#![warn(missing_docs)]

mod convert;
mod error;
mod files;

pub use convert::{ConvertOptions, Converted, convert};
pub use error::{Error, ErrorKind, Result};
