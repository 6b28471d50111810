//! MLIR text, printed and parsed, for TensorFlow's dialects.
//!
//! Reading has two steps: `syntax` makes a tree of generic ops from the text, whichever syntax it
//! uses, and `lower` makes a module from that tree. `print` goes the other way in one.
//!
//! Internal to `graphfrost`: nothing here is a stable API.

mod dialect;
mod exportable;
mod lower;
mod print;
mod replicate;
mod spelling;
mod syntax;

use std::path::Path;

use graphfrost_base::{Result, err};
use graphfrost_ir::Module;
use syntax::MlirParser;

pub use exportable::make_exportable;
pub use print::{PrintOptions, print, write};

/// The line that parts the independent modules of one file.
pub const SPLIT_MARKER: &str = "// -----";

/// Reads the one module of a file. It is not verified.
pub fn parse(source: &[u8], file: &Path) -> Result<Module> {
    match <[_; 1]>::try_from(parse_splits(source, file)?) {
        Ok([module]) => Ok(module),
        Err(modules) => Err(err!(Unsupported, "the file holds {} modules", modules.len())
            .in_file(file)
            .help(format!(
                "only opt takes several: give each part between {SPLIT_MARKER} lines a file"
            ))),
    }
}

/// Reads the modules between a file's [`SPLIT_MARKER`]s, of which there is at least one.
pub fn parse_splits(source: &[u8], file: &Path) -> Result<Vec<Module>> {
    let read = || {
        let (mut parser, mut modules) = (MlirParser::new(source, file), Vec::new());
        for end in split_ends(source) {
            let ops = parser.split(end)?;
            if !ops.is_empty() {
                modules.push(lower::module(&parser, ops)?);
            }
        }
        if modules.is_empty() {
            return Err(err!(Damaged, "the file is empty: it holds no module and no function"));
        }
        Ok(modules)
    };
    read().map_err(|error| error.in_file(file))
}

fn split_ends(source: &[u8]) -> impl Iterator<Item = usize> {
    let mut end = 0;
    let markers =
        source.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')).filter_map(move |line| {
            end += line.len();
            (line.trim_ascii() == SPLIT_MARKER.as_bytes()).then_some(end)
        });
    markers.chain([source.len()])
}

/// Whether the decoded text that starts with `head` is MLIR, and not protobuf's text format.
pub fn looks_like_mlir(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let mut text = text.trim_start();
    while text.starts_with("//") {
        match text.split_once(['\n', '\r']).map_or("", |(_, rest)| rest.trim_start()) {
            "" => return true,
            rest => text = rest,
        }
    }
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
    // To protobuf, `#` starts a comment. Here it starts an alias, which a definition follows.
    if let Some(alias) = text.strip_prefix(['#', '!']) {
        return alias.starts_with(is_name)
            && alias.trim_start_matches(is_name).trim_start().starts_with('=');
    }
    let word = text.trim_start_matches('"').split(|c| !is_name(c)).next().unwrap_or_default();
    matches!(word, "module" | "builtin.module" | "func" | "func.func" | "builtin.func")
}
