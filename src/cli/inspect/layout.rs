//! An inspection laid out for people: a headline, then short sections of aligned rows.

use std::cmp::Reverse;
use std::fmt::Display;

use graphfrost_base::{byte_size, count, escaped, quoted};

use crate::cli::terminal::{BOLD, GREEN, RED};
use crate::{CheckpointSummary, GraphForm, GraphSummary, Inspection, NodeSummary, TensorSummary};

const ROWS: usize = 20;
const LINE_WIDTH: usize = 100;
/// One longer cell does not push the whole column out.
const COLUMN_WIDTH: usize = 60;

pub fn render(report: &Inspection, all: bool) -> String {
    let mut page = Page { text: String::new(), rows: if all { usize::MAX } else { ROWS } };
    page.line(format_args!("{BOLD}{}{BOLD:#}: {}", escaped(&report.path), report.kind));
    for (index, graph) in report.graphs.iter().enumerate() {
        if index > 0 {
            page.line("");
        }
        page.graph(graph, report.checkpoint.as_ref());
    }
    if let (Some(checkpoint), []) = (&report.checkpoint, &report.graphs[..]) {
        page.checkpoint(checkpoint);
    }
    page.text
}

struct Page {
    text: String,
    rows: usize,
}

impl Page {
    fn graph(&mut self, graph: &GraphSummary, checkpoint: Option<&CheckpointSummary>) {
        self.line(facts(graph));
        for signature in &graph.signatures {
            self.heading(format_args!("Signature {}", quoted(&signature.key)), "");
            self.interface(&signature.inputs, &signature.outputs);
        }
        if !graph.likely_inputs.is_empty() || !graph.likely_outputs.is_empty() {
            self.heading("Likely inputs and outputs", "");
            self.interface(&graph.likely_inputs, &graph.likely_outputs);
        }
        self.size(graph);
        self.variables(graph, checkpoint);
        if !graph.assets.is_empty() {
            self.heading("Assets", "");
            self.table(
                graph
                    .assets
                    .iter()
                    .map(|asset| [cell(&asset.file), size(asset.bytes, "unreadable")]),
            );
        }
        self.ops(graph);
        if self.rows > ROWS && !graph.functions.is_empty() {
            self.heading("Functions", "");
            self.table(
                graph.functions.iter().map(|func| [cell(&func.name), count(func.nodes, "node")]),
            );
        }
        if let Some(nodes) = &graph.node_list {
            self.heading("Nodes", format_args!(" of {}, {}", subject(graph), graph.subject.form));
            self.nodes(nodes);
        }
        self.obstacles(graph);
    }

    fn size(&mut self, graph: &GraphSummary) {
        let (inputs, outputs) = (&graph.subject.inputs, &graph.subject.outputs);
        if outputs.is_empty() {
            return;
        }
        if has_chosen_outputs(graph) {
            self.heading("Chosen outputs and their inputs", "");
            self.interface(inputs, outputs);
        }
        let has_open_batch = |it: &TensorSummary| matches!(it.ty.shape.as_deref(), Some([-1, ..]));
        let has_open_size = |it: &TensorSummary| {
            it.ty.shape.as_ref().is_none_or(|dims| dims.iter().skip(1).any(|&size| size < 0))
        };
        let macs = match graph.macs {
            Some(macs) if inputs.iter().any(has_open_batch) => {
                format!("{} for a batch of 1", grouped(macs))
            }
            Some(macs) => grouped(macs),
            None if graph.subject.form != GraphForm::AsSaved
                && inputs.iter().any(has_open_size) =>
            {
                "unknown without --input-shape".to_owned()
            }
            None => "unknown".to_owned(),
        };
        self.heading("Size", format_args!(" of {}", subject(graph)));
        let rows = [("parameters", grouped(graph.parameters)), ("multiply-adds", macs)];
        self.table(rows.into_iter().map(|(title, number)| [title.to_owned(), number]));
    }

    /// The list was asked for, so none of it is left out.
    fn nodes(&mut self, nodes: &[NodeSummary]) {
        let row = |node: &NodeSummary| {
            let types = Vec::from_iter(node.outputs.iter().map(ToString::to_string));
            let macs = match node.macs {
                Some(0) => String::new(),
                Some(macs) => format!("{} multiply-adds", grouped(macs)),
                None => "? multiply-adds".to_owned(),
            };
            [cell(&node.name), cell(&node.op), format!("{}  {macs}", types.join(" "))]
        };
        self.aligned(&Vec::from_iter(nodes.iter().map(row)), nodes.len());
    }

    fn interface(&mut self, inputs: &[TensorSummary], outputs: &[TensorSummary]) {
        let row = |side: &str, found: &TensorSummary| {
            let is_implied = found.tensor.strip_suffix(":0").unwrap_or(&found.tensor) == found.key;
            let tensor = if is_implied { String::new() } else { cell(&found.tensor) };
            [side.to_owned(), cell(&found.key), found.ty.to_string(), tensor]
        };
        let sides = [("input", inputs), ("output", outputs)];
        let shown = sides
            .iter()
            .flat_map(|(side, all)| all.iter().take(self.rows).map(|one| row(side, one)));
        let shown: Vec<_> = shown.collect();
        self.aligned(&shown, inputs.len() + outputs.len());
    }

    fn variables(&mut self, graph: &GraphSummary, checkpoint: Option<&CheckpointSummary>) {
        if graph.variables.is_empty() {
            return;
        }
        let bytes = byte_size(total(graph.variables.iter().map(|variable| variable.bytes)));
        let source = checkpoint.map(|found| format!("{bytes} from {}", escaped(&found.prefix)));
        let source = source.unwrap_or_else(|| "with no checkpoint".to_owned());
        self.heading("Variables", format_args!(": {}, {source}", graph.variables.len()));
        let unsaved = if checkpoint.is_some() { "no saved value" } else { "" };
        let has_outputs = !graph.subject.outputs.is_empty();
        self.table(graph.variables.iter().map(|one| {
            let note = if has_outputs && !one.needed { "not needed" } else { "" };
            [cell(&one.name), one.ty.to_string(), size(one.bytes, unsaved), note.to_owned()]
        }));
    }

    fn ops(&mut self, graph: &GraphSummary) {
        let (counts, whose) = match (&graph.needed_op_counts, &graph.signatures[..]) {
            (needed, _) if needed.is_empty() => (&graph.op_counts, ""),
            (needed, []) => (needed, " that the likely outputs need"),
            (needed, _) => (needed, " that the signatures need"),
        };
        let mut counts: Vec<_> = counts.iter().collect();
        counts.sort_by_key(|&(_, nodes)| Reverse(nodes));
        self.heading("Ops", whose);
        self.wrapped(counts.iter().map(|(op, nodes)| format!("{} {nodes}", escaped(op))));
        if !graph.unknown_ops.is_empty() {
            self.heading("Ops that TensorFlow does not have built in", "");
            self.wrapped(graph.unknown_ops.iter().map(|op| cell(op)));
        }
        // Nearly every model has a saver, so its ops are not worth a mention.
        let external = graph.external_ops.iter();
        let external: Vec<_> = external.filter(|one| one.count > one.in_saver).collect();
        if !external.is_empty() {
            self.heading("Ops that reach outside the graph", "");
            self.table(external.iter().map(|one| {
                let others = one.count - one.in_saver - 1;
                let more = if others > 0 { format!(" and {others} more") } else { String::new() };
                let unused = if one.needed { "" } else { ", not needed by the outputs" };
                [
                    cell(&one.op),
                    one.effect.to_string(),
                    format!("{}{more}{unused}", quoted(&one.example)),
                ]
            }));
        }
    }

    fn obstacles(&mut self, graph: &GraphSummary) {
        if graph.obstacles.is_empty() {
            self.heading("Freezing", format_args!(": {GREEN}nothing would stop it{GREEN:#}"));
        }
        for obstacle in &graph.obstacles {
            let signature =
                obstacle.signature.as_deref().map(|key| format!("signature {}", quoted(key)));
            let what = signature.unwrap_or_else(|| subject(graph));
            self.heading(format_args!("Freezing {what}"), format_args!(" {RED}would stop{RED:#}"));
            for line in obstacle.error.to_string().lines() {
                self.line(format_args!("  {line}"));
            }
        }
    }

    fn checkpoint(&mut self, checkpoint: &CheckpointSummary) {
        let tensors = &checkpoint.tensors;
        let bytes = byte_size(total(tensors.iter().map(|tensor| tensor.bytes)));
        let tensor_count = count(tensors.len(), "tensor");
        self.line(format_args!("V{} format, {tensor_count}, {bytes}\n", checkpoint.version));
        // The tensors are all that there is to show, so none is left out.
        self.rows = usize::MAX;
        self.table(
            tensors.iter().map(|one| [cell(&one.name), one.ty.to_string(), size(one.bytes, "")]),
        );
    }

    fn line(&mut self, line: impl Display) {
        self.text += line.to_string().trim_end_matches(' ');
        self.text.push('\n');
    }

    fn heading(&mut self, title: impl Display, rest: impl Display) {
        self.line(format_args!("\n{BOLD}{title}{BOLD:#}{rest}"));
    }

    fn table<const N: usize>(&mut self, rows: impl ExactSizeIterator<Item = [String; N]>) {
        let all = rows.len();
        self.aligned(&rows.take(self.rows).collect::<Vec<_>>(), all);
    }

    /// Shows `rows`, and says how many of `all` that leaves out.
    fn aligned<const N: usize>(&mut self, rows: &[[String; N]], all: usize) {
        let widths: [usize; N] = std::array::from_fn(|column| {
            let widths = rows.iter().map(|row| row[column].chars().count());
            widths.max().unwrap_or(0).min(COLUMN_WIDTH)
        });
        for row in rows {
            let cells = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}"));
            self.line(cells.collect::<String>());
        }
        if all > rows.len() {
            self.line(format_args!("  ... and {} more (--all shows them)", all - rows.len()));
        }
    }

    fn wrapped(&mut self, items: impl Iterator<Item = String>) {
        let mut line = String::new();
        for item in items {
            if !line.is_empty() && line.len() + item.len() + ", ,".len() > LINE_WIDTH {
                self.line(std::mem::take(&mut line) + ",");
            }
            line += if line.is_empty() { "  " } else { ", " };
            line += &item;
        }
        self.line(line);
    }
}

fn facts(graph: &GraphSummary) -> String {
    let version = graph.tensorflow_version.as_deref();
    let facts = [
        (!graph.tags.is_empty()).then(|| format!("tags {}", quoted(&graph.tags.join(",")))),
        version.map(|version| format!("TensorFlow {}", escaped(version))),
        Some(format!("producer {}", graph.producer)),
        Some(count(graph.nodes, "node")),
        (!graph.functions.is_empty()).then(|| count(graph.functions.len(), "function")),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn has_chosen_outputs(graph: &GraphSummary) -> bool {
    let keys = |tensors: &[TensorSummary]| Vec::from_iter(tensors.iter().map(|it| it.key.clone()));
    graph.subject.signature.is_none() && keys(&graph.subject.outputs) != keys(&graph.likely_outputs)
}

fn subject(graph: &GraphSummary) -> String {
    match &graph.subject.signature {
        Some(key) => format!("signature {}", quoted(key)),
        None if has_chosen_outputs(graph) => "the chosen outputs".to_owned(),
        None if graph.subject.outputs.is_empty() => "the graph".to_owned(),
        None => "the likely outputs".to_owned(),
    }
}

/// A number with commas between its thousands.
fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn cell(name: &str) -> String {
    escaped(name).to_string()
}

fn size(bytes: Option<u64>, otherwise: &str) -> String {
    bytes.map_or_else(|| otherwise.to_owned(), byte_size)
}

fn total(sizes: impl Iterator<Item = Option<u64>>) -> u64 {
    sizes.flatten().fold(0, u64::saturating_add)
}
