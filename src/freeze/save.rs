//! Writes a frozen graph in the form that was asked for. Its parts appear together or not at all.

use std::path::{Path, PathBuf};

use graphfrost_base::{Result, err, quoted};
use graphfrost_export::{self as export, Outputs, Progress};
use graphfrost_ir::Module;
use graphfrost_ir::container::Container;
use graphfrost_ir::saved_model::{FOLDERS, GRAPH_FILES};
use graphfrost_passes::graph::externalize::{self, WeightFile};
use graphfrost_passes::targets::Target;

use super::{ExternalWeights, Format, FreezeOptions, FreezeReport, Standalone, serving};
use crate::files;

/// The other files at the top of a SavedModel's folder.
const METADATA_FILES: [&str; 2] = ["fingerprint.pb", "keras_metadata.pb"];

/// Refuses what no model could be written as.
pub fn check_form(options: &FreezeOptions) -> Result<()> {
    if options.external_weights.is_some() && options.settings.target != Target::TensorFlow {
        return Err(err!(Usage, "only TensorFlow can read external weights")
            .note("they need the op ImmutableConst, which the other targets lack")
            .help("leave out either --target or --external-weights"));
    }
    Ok(())
}

pub fn save(graph: Standalone, out: &Path, options: &FreezeOptions) -> Result<FreezeReport> {
    let Standalone { mut module, mut report, signature, tags, mut outputs } = graph;
    let graph_file = match options.format {
        Format::GraphDef => out.to_owned(),
        Format::SavedModel => stage_saved_model(&mut outputs, out, &module)?,
    };
    let weights = match &options.external_weights {
        Some(folder) => stage_weights(&mut outputs, folder, &graph_file, &mut module)?,
        None => Vec::new(),
    };
    let container = match options.format {
        Format::GraphDef => module.into(),
        Format::SavedModel => {
            let serving = serving::describe(&mut module, signature.as_ref(), tags, &mut report);
            export::saved_model(module, serving)
        }
    };

    let progress = |done, total| options.progress.iter().for_each(|report| report.0(done, total));
    if let Some(folder) = &options.external_weights {
        check_size(&container)?;
        report.external_weights = Some(write_weights(&mut outputs, folder, &weights, &progress)?);
    }
    report.warnings.extend(files::save(&mut outputs, &graph_file, &container, &progress)?);
    report.output_bytes = outputs.last_file_bytes();
    outputs.commit()?;
    super::drop_aside(container);
    Ok(report)
}

/// Returns the path of the graph's file.
fn stage_saved_model(outputs: &mut Outputs, folder: &Path, module: &Module) -> Result<PathBuf> {
    check_not_mapped(module, folder)?;
    let is_saved_model = GRAPH_FILES.iter().any(|name| folder.join(name).is_file());
    outputs.folder(folder, move |file| {
        let mut parts = GRAPH_FILES.iter().chain(&FOLDERS).chain(&METADATA_FILES);
        is_saved_model
            && (parts.any(|part| file.starts_with(part)) || externalize::is_weight_file(file))
    })?;
    Ok(folder.join(GRAPH_FILES[0]))
}

fn stage_weights(
    outputs: &mut Outputs,
    folder: &Path,
    graph_file: &Path,
    module: &mut Module,
) -> Result<Vec<WeightFile>> {
    let spelled = folder.to_str().filter(|text| !text.is_empty()).ok_or_else(|| {
        err!(Usage, "a graph cannot name this folder for its weights")
            .in_file(folder)
            .help("give --external-weights a path in UTF-8")
    })?;
    check_not_mapped(module, folder)?;
    // The graph may lie among its weights.
    let old_graph = within(graph_file, folder);
    outputs.folder(folder, move |file| {
        old_graph.as_deref() == Some(file)
            || externalize::is_weight_file(file) && file.components().count() == 1
    })?;
    externalize::run(module, spelled)
}

/// The path from `folder` down to `file`, if both exist.
fn within(file: &Path, folder: &Path) -> Option<PathBuf> {
    let (file, folder) = (file.canonicalize().ok()?, folder.canonicalize().ok()?);
    Some(file.strip_prefix(folder).ok()?.to_owned())
}

/// A model that was frozen with external weights goes on needing them.
fn check_not_mapped(module: &Module, folder: &Path) -> Result<()> {
    match externalize::mapped_files(module).find(|file| within(file.as_ref(), folder).is_some()) {
        Some(file) => Err(err!(Usage, "will not replace it: the graph reads {}", quoted(file))
            .in_file(folder)
            .help("name another folder")),
        None => Ok(()),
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
