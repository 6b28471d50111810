//! When a conversion may replace a file that the guard protects: only if nothing in it is lost.

use std::path::Path;

use graphfrost_base::{InputFile, Result};
use graphfrost_export::{self as export, FileId};
use graphfrost_ir::container::{Container, ContainerKind};
use graphfrost_proto::text::print;

use super::ConvertOptions;
use crate::files::{Model, OpenedModel};
use crate::mlir;

/// The file that `container`, written to `out`, may take the place of.
pub fn replaceable<'a>(
    opened: &'a OpenedModel,
    container: &Container,
    out: &'a Path,
    options: &ConvertOptions,
) -> Result<Option<&'a Path>> {
    // A loader passes over the text graph that lies beside a binary one.
    let is_text_of_input = export::is_text_name(out)
        && FileId::of(&out.with_extension("pb"))
            .is_some_and(|id| Some(id) == FileId::of(opened.input.path()));
    let may_repeat = container.kind() == ContainerKind::MetaGraph
        || out.extension().is_none()
        || is_text_of_input;
    Ok(if may_repeat && holds_already(out, container) {
        Some(out)
    } else if is_whole_copy(opened, out, options)? {
        Some(opened.input.path())
    } else {
        None
    })
}

/// Whether `out` is what this very conversion wrote, so that it may be run again.
fn holds_already(out: &Path, container: &Container) -> bool {
    let compare = || -> Result<bool> {
        let mut new = export::container(container)?.to_vec()?;
        if export::is_text_name(out) {
            let wire = std::mem::take(&mut new);
            print(&wire, container.kind().root(), &mut new)?;
        }
        let old = InputFile::open(out)?;
        Ok(old.len() == new.len() as u64 && old.read_all()? == new)
    };
    out.is_file() && compare().unwrap_or(false)
}

/// Whether `out`, if it is the input, is asked to hold all that the input does.
fn is_whole_copy(opened: &OpenedModel, out: &Path, options: &ConvertOptions) -> Result<bool> {
    // Through a link of another name, text could go into a file that is read as binary.
    if out.exists() && out.extension() != opened.input.path().extension() {
        return Ok(false);
    }
    let has_comments = |marker| -> Result<bool> {
        let is_input =
            FileId::of(out).is_some() && FileId::of(out) == FileId::of(opened.input.path());
        Ok(is_input && has_comment(&opened.input.read_text()?, marker))
    };
    let is_lossy = match &opened.model {
        Model::Mlir(_) => !mlir::is_asked_for(out) || has_comments(b"//".as_slice())?,
        Model::Protobuf(file) => {
            mlir::is_asked_for(out)
                || options.graph_only && file.kind() != ContainerKind::GraphDef
                || file.is_text() && has_comments(b"#".as_slice())?
        }
    };
    Ok(!is_lossy)
}

/// Whether `marker` stands anywhere outside a string.
fn has_comment(mut text: &[u8], marker: &[u8]) -> bool {
    let mut quote = None;
    loop {
        text = match (text, quote) {
            ([], _) => return false,
            (_, None) if text.starts_with(marker) => return true,
            ([b'\\', _, rest @ ..], Some(_)) => rest,
            ([byte, rest @ ..], _) => {
                if quote == Some(byte) {
                    quote = None;
                } else if quote.is_none() && matches!(byte, b'"' | b'\'') {
                    quote = Some(byte);
                }
                rest
            }
        };
    }
}
