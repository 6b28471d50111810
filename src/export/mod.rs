//! Exporting, from a model's path to a file in another runtime's format.

mod names;
mod options;
mod report;
mod weights;

use std::path::{Path, PathBuf};

use graphfrost_base::{Result, err};
use graphfrost_export::{Outputs, Rope, is_standard_output, onnx, stablehlo, tflite};
use graphfrost_ir::saved_model::DEFAULT_SIGNATURE;
use graphfrost_passes::freeze::WritePolicy;
use graphfrost_passes::readers::Reader;
use graphfrost_passes::{Context, exporting};
use graphfrost_portable::Graph;
use options::GraphFormat;

use crate::freeze::{self, Prepared};
use crate::guard::{Destination, OutputGuard};
use crate::mlir;

pub use options::{ExportFormat, ExportOptions, Quantize};
pub use report::{ExportReport, ExportedSignature, ExportedState, ExportedWeights, LeftOutTensor};

/// Writes a model in another runtime's format, or only its [`Weights`](crate::Weights), for which
/// `model` may be a checkpoint. On any error `out` stays as it was.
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
    let (model, out) = (model.as_ref(), out.as_ref());
    Ok(match options.format_for(out)? {
        ExportFormat::Onnx => export_graph(model, out, GraphFormat::Onnx, options),
        ExportFormat::TfLite => export_graph(model, out, GraphFormat::TfLite, options),
        ExportFormat::StableHlo => export_graph(model, out, GraphFormat::StableHlo, options),
        ExportFormat::Safetensors => weights::export(model, out, weights::SAFETENSORS, options),
        ExportFormat::Npz => weights::export(model, out, weights::NPZ, options),
    }?)
}

fn export_graph(
    model: &Path,
    out: &Path,
    format: GraphFormat,
    options: &ExportOptions,
) -> Result<ExportReport> {
    options.check_for_graph(format)?;
    let mut freezing = options.freezing.clone();
    (freezing.settings.target, freezing.settings.optimize) = (Reader::TensorFlow, false);
    // State is promoted in any case. A writer makes variables of it again.
    if options.keeps_state() {
        freezing.settings.mutable = WritePolicy::Promote;
    }
    let mut all = if options.takes_all_signatures() {
        freeze::prepare_all(model, &freezing)?
    } else {
        vec![freeze::prepare(model, &freezing)?]
    };
    // Runtimes take a file's first signature for its usual one.
    all.sort_by_key(|it| it.signature.as_ref().is_some_and(|it| it.key != DEFAULT_SIGNATURE));
    let fitted = all.iter_mut().map(|prepared| translate(prepared, format, options));
    let (graphs, reports): (Vec<_>, Vec<_>) =
        fitted.collect::<Result<_>>().map_err(|error| error.in_file(model))?;
    let keys = Vec::from_iter(
        reports.iter().map(|it| it.signature.clone().unwrap_or(DEFAULT_SIGNATURE.into())),
    );
    let mut report = ExportReport::of_all(reports, options.takes_all_signatures());

    let extension = if options.is_portable { None } else { Some(format.extension()) };
    let guard = OutputGuard::new(freezing.force).reading(&all[0].reads).writing(extension);
    guard.write(Destination::file(out), |outputs| {
        for file in all[0].saved_files.iter().chain([&all[0].input]) {
            outputs.made_from(file);
        }
        let mut stage = Stage { outputs, guard: &guard, out, options, report: &mut report };
        let encoded = match format {
            _ if options.is_portable => {
                Ok(Rope::from(String::from_iter(graphs.iter().map(Graph::to_string)).into_bytes()))
            }
            GraphFormat::Onnx => stage.onnx(&graphs[0]),
            GraphFormat::TfLite => tflite::encode(
                &Vec::from_iter(keys.iter().map(String::as_str).zip(&graphs)),
                options.quantization,
            ),
            GraphFormat::StableHlo => stablehlo::encode(&graphs[0]),
        };
        stage.rope(out, &encoded.map_err(|error| error.in_file(model))?)
    })?;
    Ok(report)
}

fn translate(
    prepared: &mut Prepared,
    format: GraphFormat,
    options: &ExportOptions,
) -> Result<(Graph, ExportReport)> {
    let show = options.freezing.after_each_pass.as_ref();
    let observer = show.map(mlir::observer);
    let mut context = Context::observed_by(observer.as_deref());
    exporting::prepare(&mut prepared.frozen.module, &mut context)?;
    prepared.warnings.extend(context.warnings);

    let interface = names::interface(&mut prepared.frozen, format, options)?;
    let translated = graphfrost_translate::translate(&prepared.frozen.module, &interface)
        .map_err(|error| exporting::advise_on_examples(&prepared.frozen.module, error))?;
    if let Some(show) = show {
        show.0(&format!("// -----// The Portable Graph //----- //\n{translated}"));
    }
    if format == GraphFormat::StableHlo {
        stablehlo::check_inputs(&translated)?;
    }
    Ok((translated.fit(format.profile())?, ExportReport::new(prepared, &interface)))
}

/// The files of one export, on their way out.
struct Stage<'a> {
    outputs: &'a mut Outputs,
    guard: &'a OutputGuard,
    out: &'a Path,
    options: &'a ExportOptions,
    report: &'a mut ExportReport,
}

impl Stage<'_> {
    fn rope(&mut self, path: &Path, rope: &Rope) -> Result<()> {
        let freezing = &self.options.freezing;
        self.report.output_bytes += rope.len();
        self.outputs.rope(path, rope, &|done, total| freezing.report_progress(done, total))
    }

    /// Stages the file of weights, if there is one, and returns the model.
    fn onnx(&mut self, graph: &Graph) -> Result<Rope> {
        let mut data_file = self.out.as_os_str().to_owned();
        data_file.push(".data");
        let data_file = PathBuf::from(data_file);
        let name_data_file = || {
            let is_file = !self.out.exists() || self.out.is_file();
            match data_file.file_name().and_then(|name| name.to_str()) {
                Some(name) if is_file && !is_standard_output(self.out) => Ok(name.to_owned()),
                _ => Err(err!(
                    Limit,
                    "the model is past 2 GiB, so its weights need a file beside it"
                )
                .in_file(self.out)
                .help("give -o the name of a file, in UTF-8")),
            }
        };
        let encoded = onnx::encode(graph, self.options.quantization, name_data_file)?;
        if let Some(data) = &encoded.data {
            self.guard.check(Destination::file(&data_file))?;
            self.rope(&data_file, data)?;
            self.report.data_file = Some(data_file.to_string_lossy().into());
        }
        Ok(encoded.model)
    }
}
