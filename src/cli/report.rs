//! Shows a report to people or as JSON, and words those of `freeze` and `export`.

use std::path::Path;

use graphfrost_base::{byte_size, count, escaped, listing};
use graphfrost_export::is_standard_output;
use serde::Serialize;

use crate::cli::Status;
use crate::cli::terminal::{self, BOLD, GREEN};
use crate::{ExportReport, ExternalWeights, FreezeReport, Result};

pub fn show_freeze(report: &FreezeReport, out: &Path, as_json: bool) -> Result<Status> {
    terminal::warnings(&report.warnings);
    deliver(report, || freeze_summary(report, out), Some(out), as_json)?;
    Ok(Status::Success)
}

pub fn show_export(report: &ExportReport, out: &Path, as_json: bool) -> Result<Status> {
    terminal::warnings(&report.warnings);
    deliver(report, || export_summary(report, out), Some(out), as_json)?;
    Ok(Status::Success)
}

pub fn export_summary(report: &ExportReport, out: &Path) -> String {
    let (path, size) = (out.to_string_lossy(), byte_size(report.output_bytes));
    let heading = format!("{GREEN}Exported{GREEN:#} {BOLD}{}{BOLD:#} ({size})\n", escaped(&path));
    let inputs = report.inputs.iter().map(|(key, name)| ("input", keyed(key, name)));
    let outputs = report.outputs.iter().map(|(key, name)| ("output", keyed(key, name)));
    let state = report
        .state
        .iter()
        .map(|state| ("state", format!("{} -> {}", escaped(&state.input), escaped(&state.output))));
    let data = report.data_file.iter().map(|file| ("weights", escaped(file).to_string()));
    let weights = report.weights.iter().map(|weights| {
        let source = weights.checkpoint.as_deref().unwrap_or("the graph's constants");
        ("weights", format!("{} from {}", count(weights.tensors, "tensor"), escaped(source)))
    });
    heading + &table(inputs.chain(outputs).chain(state).chain(data).chain(weights))
}

/// Shows a report as `text` or as JSON. If the file that the run has `written` went to standard
/// output, nothing else may, and the report goes to standard error.
pub fn deliver(
    report: &impl Serialize,
    text: impl FnOnce() -> String,
    written: Option<&Path>,
    as_json: bool,
) -> Result<()> {
    if as_json {
        deliver_json(report, written)
    } else if written.is_some_and(is_standard_output) {
        terminal::message(text().trim_end());
        Ok(())
    } else {
        terminal::print(text())
    }
}

pub fn deliver_json(report: &impl Serialize, written: Option<&Path>) -> Result<()> {
    if written.is_some_and(is_standard_output) {
        terminal::message(serde_json::json!(report));
        return Ok(());
    }
    terminal::print_json(report)
}

pub fn freeze_summary(report: &FreezeReport, out: &Path) -> String {
    let (variables, nodes) =
        (count(report.frozen_variables, "variable"), count(report.nodes, "node"));
    let (path, size) = (out.to_string_lossy(), byte_size(report.output_bytes));
    let heading = format!(
        "{GREEN}Froze{GREEN:#} {variables} into {BOLD}{}{BOLD:#} ({nodes}, {size})\n",
        escaped(&path)
    );
    let weights = report.external_weights.as_ref().map(weights_row);
    let source = report
        .checkpoint
        .iter()
        .map(|prefix| ("from", escaped(&prefix.to_string_lossy()).to_string()));
    heading + &table(source.chain(tensor_rows(report)).chain(weights).chain(list_rows(report, out)))
}

type ReportRow = (&'static str, String);

fn table(rows: impl Iterator<Item = ReportRow>) -> String {
    rows.map(|(label, value)| format!("  {label:<9} {value}\n")).collect()
}

fn tensor_rows(report: &FreezeReport) -> impl Iterator<Item = ReportRow> {
    let inputs = report.inputs.iter().map(|(key, tensor)| ("input", keyed(key, tensor)));
    let outputs = report.outputs.iter().map(|(key, tensor)| ("output", keyed(key, tensor)));
    let state = report.state.iter().map(|state| {
        let (input, output) = (escaped(&state.input), escaped(&state.output));
        ("state", format!("{input} -> {output}, first {}", escaped(&state.initial)))
    });
    inputs.chain(outputs).chain(state)
}

/// A tensor's name, and its key if the name does not tell it.
fn keyed(key: &str, tensor: &str) -> String {
    if tensor == key || tensor.strip_suffix(":0") == Some(key) {
        escaped(tensor).to_string()
    } else {
        format!("{} ({})", escaped(tensor), escaped(key))
    }
}

fn weights_row(ExternalWeights { folder, files, bytes, .. }: &ExternalWeights) -> ReportRow {
    let (files, size) = (count(*files, "file"), byte_size(*bytes));
    let start = if folder.is_relative() { ", from the reader's working directory" } else { "" };
    ("weights", format!("{files} ({size}) in {}{start}", escaped(&folder.to_string_lossy())))
}

fn list_rows(report: &FreezeReport, out: &Path) -> Vec<ReportRow> {
    let (init_label, init_remark) = if out.is_dir() {
        ("init op", ", which the loader runs")
    } else {
        ("run first", ", once after loading")
    };
    let dropped: Vec<_> = report.dropped_writes.iter().map(|write| write.node.clone()).collect();
    let signatures = Vec::from_iter(report.signatures.keys().cloned());
    let lists = [
        ("serves", &signatures, ""),
        ("kept", &report.kept_variables, ""),
        ("tables", &report.tables, ""),
        ("embedded", &report.assets, ""),
        ("dropped", &dropped, ", writes that no output can see"),
        (init_label, &report.init_ops, init_remark),
    ];
    let lists = lists.into_iter().filter(|(_, names, _)| !names.is_empty());
    lists.map(|(label, names, remark)| (label, listing(names) + remark)).collect()
}
