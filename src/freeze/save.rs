//! Writes a frozen graph in the form that was asked for. Its parts appear together or not at all.

use std::path::Path;

use graphfrost_base::{Result, err, quoted};
use graphfrost_export::{self as export, Outputs, Progress};
use graphfrost_import::Signatures;
use graphfrost_ir::Module;
use graphfrost_ir::container::Container;
use graphfrost_passes::freeze::WritePolicy;
use graphfrost_passes::graph::externalize::{self, WeightFile};
use graphfrost_passes::readers::Reader;

use super::{ExternalWeights, Format, FreezeOptions, FreezeReport, Standalone, serving};
use crate::files;
use crate::guard::Destination;

/// Refuses what no model could be written as.
pub fn check_form(options: &FreezeOptions) -> Result<()> {
    if options.external_weights.is_some() && options.settings.target != Reader::TensorFlow {
        return Err(err!(Usage, "only TensorFlow can read external weights")
            .note("they need the op ImmutableConst, which the other targets lack")
            .help("leave out either --target or --external-weights"));
    }
    if options.request.signatures == Signatures::All {
        if options.format != Format::SavedModel {
            return Err(err!(Usage, "a GraphDef has no signatures")
                .help("pass --to saved-model with --all-signatures"));
        }
        if options.settings.mutable == WritePolicy::Promote {
            return Err(err!(Usage, "the signatures of one graph cannot share promoted state")
                .help("pass --mutable keep, or freeze each with --signature"));
        }
    }
    Ok(())
}

pub fn save(graph: Standalone, out: &Path, options: &FreezeOptions) -> Result<FreezeReport> {
    let destination = Destination {
        out,
        is_saved_model: options.format == Format::SavedModel,
        weights: options.external_weights.as_deref(),
    };
    let guard = graph.guard(options.force);
    let (report, container) =
        guard.write(destination, |outputs| stage(graph, outputs, destination, options))?;
    super::drop_aside(container);
    Ok(report)
}

fn stage(
    graph: Standalone,
    outputs: &mut Outputs,
    destination: Destination<'_>,
    options: &FreezeOptions,
) -> Result<(FreezeReport, Container)> {
    let Standalone { mut module, mut report, signatures, tags, inputs, .. } = graph;
    for file in &inputs {
        outputs.made_from(file);
    }
    let weights = match destination.weights {
        Some(folder) => move_weights(&mut module, folder)?,
        None => Vec::new(),
    };
    let container = match options.format {
        Format::GraphDef => module.into(),
        Format::SavedModel => {
            let serving = serving::describe(&mut module, &signatures, tags, &mut report);
            export::saved_model(module, serving)
        }
    };

    let progress = |done, total| options.report_progress(done, total);
    if let Some(folder) = destination.weights {
        check_size(&container)?;
        report.external_weights = Some(write_weights(outputs, folder, &weights, &progress)?);
    }
    report.warnings.extend(files::save(outputs, &destination.graph_file(), &container, &progress)?);
    report.output_bytes = outputs.last_file_bytes();
    Ok((report, container))
}

fn move_weights(module: &mut Module, folder: &Path) -> Result<Vec<WeightFile>> {
    let spelled = folder.to_str().filter(|text| !text.is_empty()).ok_or_else(|| {
        err!(Usage, "a graph cannot name this folder for its weights")
            .in_file(folder)
            .help("give --external-weights a path in UTF-8")
    })?;
    let is_astray = |file: &&str| Path::new(file).is_relative() && !Path::new(file).exists();
    let astray = externalize::mapped_files(module).find(is_astray).map(str::to_owned);
    let weights = externalize::run(module, spelled)?;
    match astray {
        // The old paths and the new would start from different folders, so none could run the graph.
        Some(file) if folder.is_relative() && !weights.is_empty() => Err(err!(
            Usage,
            "the graph's weights, such as {}, are not found from here",
            quoted(&file)
        )
        .help("freeze from the folder that the graph is run from")),
        _ => Ok(weights),
    }
}

/// Finds out before any weight is copied. The usual advice would be the flag that was given.
fn check_size(container: &Container) -> Result<()> {
    export::container(container)?.check_size_advising(
        "strings, and the weights of functions compiled with XLA, cannot be external: \
         export the model without jit_compile, or with smaller tables",
    )
}

fn write_weights(
    outputs: &mut Outputs,
    folder: &Path,
    weights: &[WeightFile],
    progress: Progress<'_>,
) -> Result<ExternalWeights> {
    let (bytes, mut before) = (weights.iter().map(|file| file.tensor.byte_len()).sum(), 0);
    for WeightFile { name, tensor } in weights {
        outputs.elements(&folder.join(name), tensor, &|done, _| progress(before + done, bytes))?;
        before += tensor.byte_len();
    }
    Ok(ExternalWeights { folder: folder.to_owned(), files: weights.len(), bytes })
}
