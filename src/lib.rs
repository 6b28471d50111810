//! Freeze, convert, inspect and compare TensorFlow models, without TensorFlow.

#![warn(missing_docs)]

mod convert;
mod error;
mod files;
mod freeze;
mod inspect;
mod opt;
mod text;
mod verify;

pub use convert::{ConvertOptions, Converted, convert};
pub use error::{Error, ErrorKind, Result};
pub use freeze::{
    DroppedWrite, ExternalWeights, Format, FreezeOptions, FreezeReport, Mutable, StateTensors,
    Target, freeze,
};
pub use inspect::{
    AssetSummary, CheckpointSummary, ExternalEffect, ExternalOp, FileKind, FunctionSummary,
    GraphSummary, InspectOptions, Inspection, Obstacle, SavedTensorSummary, SignatureSummary,
    TensorSummary, TensorType, TensorValues, VariableSummary, inspect, inspect_tensor,
};
pub use opt::{OptOptions, OptReport, opt};
pub use verify::{Verification, verify};

#[doc(hidden)]
pub use freeze::Script;
