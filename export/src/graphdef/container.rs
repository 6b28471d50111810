//! Whole model files: rebuilding one around its graphs, and writing it as binary or text.

use std::io::Write;
use std::path::Path;

use graphfrost_base::{Result, count};
use graphfrost_ir::container::{Container, ContainerKind, MetaGraphParts, Part};
use graphfrost_proto::spine::{meta_graph, saved_model};
use graphfrost_proto::text::{self, Printed};

use super::write_graph;
use crate::{Outputs, Progress, Rope, limit_text};

/// Encodes the message of the container's kind.
pub fn container(container: &Container) -> Result<Rope> {
    let meta_graph = |parts: &MetaGraphParts, rope: &mut Rope| {
        write_parts(parts, meta_graph::GRAPH, rope, |module, rope| write_graph(module, rope))
    };
    let mut rope = Rope::new();
    match container {
        Container::GraphDef(module) => write_graph(module, &mut rope),
        Container::MetaGraph(parts) => meta_graph(parts, &mut rope),
        Container::SavedModel(parts) => {
            write_parts(parts, saved_model::META_GRAPH, &mut rope, meta_graph)
        }
    }?;
    Ok(rope)
}

fn write_parts<T>(
    parts: &[Part<T>],
    number: u32,
    rope: &mut Rope,
    write: impl Fn(&T, &mut Rope) -> Result<()>,
) -> Result<()> {
    for part in parts {
        match part {
            Part::Fields(fields) => rope.bytes().extend_from_slice(fields),
            Part::Held(held) => rope.message(number, |rope| write(held, rope))?,
        }
    }
    Ok(())
}

/// Whether a file of this name is written in protobuf's text format.
pub fn is_text_name(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pbtxt"))
}

/// Stages a model file, as text if its name ends in `.pbtxt`. Returns warnings of what text lost.
pub fn stage_model(
    outputs: &mut Outputs,
    path: &Path,
    rope: &Rope,
    kind: ContainerKind,
    progress: Progress<'_>,
) -> Result<Vec<String>> {
    if !is_text_name(path) {
        return outputs.message(path, rope, progress).map(|()| Vec::new());
    }
    for (_, tensor) in rope.largest_tensors() {
        for file in &tensor.files() {
            outputs.made_from(file);
        }
    }
    let wire = rope.to_vec()?;
    let print = |mut out: &mut dyn Write| text::print(&wire, kind.root(), &mut out);
    outputs.stream(path, |out| limit_text(out, 0, print)).map(losses)
}

fn losses(printed: Printed) -> Vec<String> {
    let losses = [(printed.unknown_fields, "unknown field"), (printed.nan_payloads, "NaN payload")];
    let lost = losses.into_iter().filter(|&(lost, _)| lost > 0);
    lost.map(|(lost, what)| {
        format!("dropped {}, which text cannot hold and a .pb would keep", count(lost, what))
    })
    .collect()
}
