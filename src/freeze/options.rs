//! What a caller may choose about freezing.

use std::path::PathBuf;
use std::sync::Arc;

use graphfrost_import::{Request, Signatures};
use graphfrost_ir::Shape;
use graphfrost_passes::freeze::{self, Constant, Settings};
use graphfrost_passes::readers::Reader;

use crate::callback::Callback;
use crate::mlir::ShowText;

/// What to do with a variable that the outputs depend on and that the graph writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mutable {
    /// Fail with [`ErrorKind::WrittenVariable`](crate::ErrorKind::WrittenVariable).
    #[default]
    Error,
    /// Leave it in the graph, with an init op that assigns its saved value.
    Keep,
    /// Make the graph pure: its value goes in and comes out as tensors.
    Promote,
}

/// The program that is to read the frozen graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// TensorFlow itself, which needs no rewrites.
    #[default]
    TensorFlow,
    /// OpenCV 4's `dnn` module.
    OpenCv,
    /// OpenVINO's TensorFlow front end.
    OpenVino,
    /// tf2onnx, and through it any ONNX runtime.
    Onnx,
    /// TensorFlow Lite's converter, with built-in ops only.
    TfLite,
}

/// The form in which the frozen graph is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One file.
    #[default]
    GraphDef,
    /// A folder with no variables, which keeps the signature and the init op.
    SavedModel,
}

/// The options of [`freeze`](crate::freeze()). The defaults freeze a SavedModel's usual signature.
///
/// An input or an output is named by its signature key, or as `node` or `node:port`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FreezeOptions {
    pub(crate) request: Request,
    pub(crate) settings: Settings,
    pub(crate) format: Format,
    pub(crate) external_weights: Option<PathBuf>,
    pub(crate) force: bool,
    pub(crate) trust_links: bool,
    pub(crate) after_each_pass: Option<Callback<ShowText>>,
    pub(crate) progress: Option<Callback<dyn Fn(u64, u64) + Send + Sync>>,
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

impl FreezeOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The tags of the graph to freeze. By default: the only graph, else the one tagged `serve`.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.request.tags = Some(strings(tags));
        self
    }

    /// The signature to freeze. By default: the only one, else `serving_default`.
    pub fn signature(mut self, key: impl Into<String>) -> Self {
        self.request.signatures = Signatures::Named(key.into());
        self
    }

    /// A checkpoint's prefix, any of its files, or its folder. By default: the one beside the graph.
    pub fn checkpoint(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.checkpoint = Some(path.into());
        self
    }

    /// The tensors to feed. One in mid-graph cuts the graph there.
    pub fn inputs(mut self, inputs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.inputs = strings(inputs);
        self
    }

    /// The tensors to compute, in place of a signature's.
    pub fn outputs(mut self, outputs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.outputs = strings(outputs);
        self
    }

    /// Fixes an input to a value, written as `false`, `0.5`, `1,2,3` or `[[1,2],[3,4]]`.
    pub fn set(mut self, input: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.constants.push((input.into(), Constant::Typed(value.into())));
        self
    }

    /// Fixes an input to one string, which is never taken for a list.
    pub fn set_string(mut self, input: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        self.settings.constants.push((input.into(), Constant::String(value.into())));
        self
    }

    /// Narrows an input's shape. A size of -1 stays as the model has it.
    pub fn input_shape(
        mut self,
        input: impl Into<String>,
        dims: impl IntoIterator<Item = i64>,
    ) -> Self {
        self.settings.input_shapes.push((input.into(), Shape::of(dims)));
        self
    }

    /// Gives the input or output with the key `old` another key, and its node that name.
    pub fn rename(mut self, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.settings.renames.push((old.into(), new.into()));
        self
    }

    /// Takes every signature, over one copy of each weight. Freezing then needs [`Format::SavedModel`].
    pub fn all_signatures(mut self) -> Self {
        self.request.signatures = Signatures::All;
        self
    }

    /// The form of the output.
    pub fn format(mut self, format: Format) -> Self {
        self.format = format;
        self
    }

    /// Puts large tensors in files in `folder`, which is how a graph gets past 2 GiB.
    ///
    /// The graph holds the path as it is given here, so a relative one starts at the working
    /// directory of whatever runs the graph.
    pub fn external_weights(mut self, folder: impl Into<PathBuf>) -> Self {
        self.external_weights = Some(folder.into());
        self
    }

    /// What to do with written variables.
    pub fn mutable(mut self, mutable: Mutable) -> Self {
        self.settings.mutable = match mutable {
            Mutable::Error => freeze::WritePolicy::Error,
            Mutable::Keep => freeze::WritePolicy::Keep,
            Mutable::Promote => freeze::WritePolicy::Promote,
        };
        self
    }

    /// Whether nodes keep their devices. By default those are cleared.
    pub fn keep_devices(mut self, keep: bool) -> Self {
        self.settings.keep_devices = keep;
        self
    }

    /// Whether to fold constants and batch norm, and remove `Identity` and dead nodes.
    pub fn optimize(mut self, optimize: bool) -> Self {
        self.settings.optimize = optimize;
        self
    }

    /// Rewrites the graph for a reader, and fails with
    /// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if it needs what that lacks.
    /// Any target but TensorFlow implies [`Self::optimize`].
    pub fn target(mut self, target: Target) -> Self {
        self.settings.target = match target {
            Target::TensorFlow => Reader::TensorFlow,
            Target::OpenCv => Reader::OpenCv,
            Target::OpenVino => Reader::OpenVino,
            Target::Onnx => Reader::Onnx,
            Target::TfLite => Reader::TfLite,
        };
        self
    }

    /// Whether the output may replace an input, a checkpoint, a MetaGraph or a trained SavedModel.
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Whether an asset may be a link to any file, and not only to one that lies with the model.
    pub fn trust_links(mut self, trust: bool) -> Self {
        self.trust_links = trust;
        self
    }

    pub(crate) fn report_progress(&self, done: u64, total: u64) {
        if let Some(report) = &self.progress {
            report.0(done, total);
        }
    }

    /// Calls `report`, from any thread, with the bytes written so far and in all.
    pub fn on_progress(mut self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        self.progress = Some(Callback(Arc::new(report)));
        self
    }

    /// Is given the module as MLIR text after each pass, without its large tensors.
    pub fn after_each_pass(mut self, show: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.after_each_pass = Some(Callback(Arc::new(show)));
        self
    }
}
