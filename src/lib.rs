//! Export, freeze, inspect and compare TensorFlow models, without TensorFlow.
//!
//! The subcommands [`export()`], [`freeze()`], [`convert()`], [`opt()`], [`inspect()`], [`verify()`]
//! and [`diff()`] are functions here, which take paths and any options, and return a report.
//! Nothing in a model is ever run, and an output appears whole or not at all.
//!
//! What these pages show stays compatible from one release to the next, though reports may gain
//! fields and enums variants. Items hidden from them serve the command, and may change.
//!
//! # Freezing a model
//!
//! The examples run from the root of the repository, whose `fixtures` folder has small models.
//!
//! ```
//! use graphfrost::{FreezeOptions, freeze};
//!
//! let folder = tempfile::tempdir()?;
//! let options = FreezeOptions::new().input_shape("x", [1, -1]).optimize(true);
//! let report = freeze("fixtures/dense/model", folder.path().join("frozen.pb"), &options)?;
//!
//! // The report says which tensors to feed and to fetch.
//! assert_eq!(report.inputs["x"], "x:0");
//! assert_eq!(report.outputs["logits"], "logits:0");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Handling a refusal
//!
//! A model that cannot be frozen correctly is an [`Error`], whose text says what to try. Programs
//! match on its [`ErrorKind`].
//!
//! ```
//! use graphfrost::{ErrorKind, Format, FreezeOptions, Mutable, freeze};
//!
//! let folder = tempfile::tempdir()?;
//! let (model, out) = ("fixtures/counter/model", folder.path().join("frozen"));
//! let options = FreezeOptions::new().format(Format::SavedModel);
//! let error = freeze(model, &out, &options).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::WrittenVariable);
//!
//! let report = freeze(model, &out, &options.mutable(Mutable::Keep))?;
//! assert_eq!(report.kept_variables, ["count"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Looking at a model
//!
//! ```
//! use graphfrost::{InspectOptions, inspect, verify};
//!
//! let model = inspect("fixtures/vocabulary/model", &InspectOptions::new())?;
//! assert_eq!(model.graphs[0].signatures[0].key, "serving_default");
//! assert!(verify("fixtures/vocabulary/model")?.all(|checked| checked.faults.is_empty()));
//! # Ok::<(), graphfrost::Error>(())
//! ```

#![warn(missing_docs, missing_debug_implementations, unnameable_types)]

mod callback;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod convert;
mod diff;
mod error;
mod export;
mod files;
mod freeze;
mod guard;
mod inspect;
mod mapped;
mod mlir;
mod opt;
mod saved_objects;
mod saver;
mod verify;
mod weights;

pub use convert::{ConvertOptions, ConvertReport, convert};
pub use diff::{Diff, DiffOptions, Difference, Section, Verdict, diff};
pub use error::{Error, ErrorKind, Result};
pub use export::{
    ExportFormat, ExportOptions, ExportReport, ExportedSignature, ExportedState, ExportedWeights,
    LeftOutTensor, Quantize, export,
};
#[doc(hidden)]
pub use freeze::Script;
pub use freeze::{
    DroppedWrite, ExternalWeights, Format, FreezeOptions, FreezeReport, Mutable, SignatureTensors,
    StateTensors, Target, freeze,
};
pub use inspect::{
    AssetSummary, CheckpointSummary, ExternalEffect, ExternalOp, FileKind, FunctionSummary,
    GraphForm, GraphSummary, InspectOptions, Inspection, NodeSummary, Obstacle, SavedTensorSummary,
    SignatureSummary, Subject, TensorSummary, TensorType, TensorValues, VariableSummary, inspect,
    inspect_tensor,
};
pub use opt::{OptOptions, OptReport, opt};
pub use verify::{Risk, Verification, VerifyOptions, verify, verify_with};
pub use weights::{Weight, Weights};
