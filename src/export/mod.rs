//! Exporting, from a model's path to a file in another runtime's format.

mod names;
mod report;

use std::path::Path;

use graphfrost_base::{Result, err};
use graphfrost_export::onnx;
use graphfrost_passes::freeze::WritePolicy;
use graphfrost_passes::readers::Reader;
use graphfrost_passes::{Context, exporting};
use graphfrost_portable::Graph;

use crate::freeze::{self, FreezeOptions, Prepared};
use crate::guard::{Destination, OutputGuard};
use crate::mlir;
pub use report::{ExportReport, ExportedState};

/// A format that [`export`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// ONNX, opset 18.
    Onnx,
    /// The graph that every format is written from, as text. It is for reading, and may change.
    Portable,
}

impl ExportFormat {
    fn extension(self) -> Option<&'static str> {
        match self {
            Self::Onnx => Some("onnx"),
            Self::Portable => None,
        }
    }

    fn named_by(out: &Path) -> Result<Self> {
        if out.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("onnx")) {
            return Ok(Self::Onnx);
        }
        Err(err!(Usage, "this name does not say which format to write")
            .in_file(out)
            .help("give a name that ends in .onnx, or pass --to onnx"))
    }
}

/// The options of [`export`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ExportOptions {
    freezing: FreezeOptions,
    format: Option<ExportFormat>,
    channels_first: Vec<String>,
}

impl ExportOptions {
    /// The defaults: a SavedModel's usual signature, in the format that the output's name asks for.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses what to export, as it would choose what to freeze. Its options for the form of a
    /// frozen graph, such as the target, do not apply.
    pub fn freezing(mut self, options: FreezeOptions) -> Self {
        self.freezing = options;
        self
    }

    /// The keys of the images that the file is to take or give as NCHW, where the model has NHWC.
    pub fn channels_first(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.channels_first = keys.into_iter().map(Into::into).collect();
        self
    }

    /// The format, whatever the output is called.
    pub fn format(mut self, format: ExportFormat) -> Self {
        self.format = Some(format);
        self
    }
}

/// Writes a model in another runtime's format. On any error `out` stays as it was.
///
/// Fails with [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported), and names the ops and their
/// nodes, if the file could not compute what the model does.
///
/// ```
/// use graphfrost::{ExportOptions, export};
///
/// # let folder = tempfile::tempdir()?;
/// # let out = folder.path().join("model.onnx");
/// let report = export("fixtures/dense/model", &out, &ExportOptions::new())?;
/// assert_eq!(report.outputs["logits"], "logits");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn export(
    model: impl AsRef<Path>,
    out: impl AsRef<Path>,
    options: &ExportOptions,
) -> crate::Result<ExportReport> {
    let (model, out, mut freezing) = (model.as_ref(), out.as_ref(), options.freezing.clone());
    let format = options.format.map_or_else(|| ExportFormat::named_by(out), Ok)?;
    if freezing.settings.mutable == WritePolicy::Keep {
        let error = err!(Usage, "ONNX has no variables to keep");
        return Err(error.help("pass --mutable promote, so that state goes in and out").into());
    }
    (freezing.settings.target, freezing.settings.optimize) = (Reader::TensorFlow, false);
    let mut prepared = freeze::prepare(model, &freezing)?;
    let in_model = |error: graphfrost_base::Error| error.in_file(model);
    let (graph, mut report) = translate(&mut prepared, options).map_err(in_model)?;

    let progress = |done, total| freezing.progress.iter().for_each(|report| report.0(done, total));
    let guard = OutputGuard::new(freezing.force).reading(&prepared.reads);
    report.output_bytes =
        guard.writing(format.extension()).write(Destination::file(out), |outputs| {
            prepared
                .saved_files
                .iter()
                .chain([&prepared.input])
                .for_each(|it| outputs.made_from(it));
            match format {
                ExportFormat::Onnx => {
                    outputs.message(out, &onnx::encode(&graph).map_err(in_model)?, &progress)?;
                }
                ExportFormat::Portable => outputs.stream(out, |text| {
                    write!(text, "{graph}")
                        .map_err(|cause| graphfrost_base::Error::io("write", out, &cause))
                })?,
            }
            Ok(outputs.last_file_bytes())
        })?;
    Ok(report)
}

fn translate(prepared: &mut Prepared, options: &ExportOptions) -> Result<(Graph, ExportReport)> {
    let show = options.freezing.after_each_pass.as_ref().map(mlir::observer);
    let mut context = Context::observed_by(show.as_deref());
    exporting::prepare(&mut prepared.frozen.module, &mut context)?;
    prepared.warnings.extend(context.warnings);

    let interface = names::interface(&prepared.frozen, &options.channels_first)?;
    let graph = graphfrost_translate::translate(&prepared.frozen.module, &interface)
        .map_err(|error| exporting::advise_on_examples(&prepared.frozen.module, error))?;
    if let Some(show) = &options.freezing.after_each_pass {
        show.0(&format!("// -----// The Portable Graph //----- //\n{graph}"));
    }
    Ok((graph, ExportReport::new(prepared, &interface)))
}
