//! Freeze, convert, inspect and compare TensorFlow models, without TensorFlow.

#![warn(missing_docs)]

mod convert;
mod error;
mod files;
mod freeze;

pub use convert::{ConvertOptions, Converted, convert};
pub use error::{Error, ErrorKind, Result};
pub use freeze::{
    DroppedWrite, FreezeOptions, FreezeReport, Mutable, StateTensors, Target, freeze,
};
mod opt;
mod text;

pub use opt::{OptOptions, OptReport, opt};
