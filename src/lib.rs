//! Freeze, convert, inspect and compare TensorFlow models, without TensorFlow.

#![warn(missing_docs)]

mod convert;
mod error;
mod files;
mod freeze;

pub use convert::{ConvertOptions, Converted, convert};
pub use error::{Error, ErrorKind, Result};
mod opt;
mod text;

pub use freeze::{
    DroppedWrite, ExternalWeights, Format, FreezeOptions, FreezeReport, Mutable, StateTensors,
    Target, freeze,
};
pub use opt::{OptOptions, OptReport, opt};

#[doc(hidden)]
pub use freeze::Script;
