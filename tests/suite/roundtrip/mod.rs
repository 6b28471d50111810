//! Models through the IR and back. To add a case, add a graph file to `tests/roundtrip`.

mod command;
mod edits;
mod generated;
mod large;
mod message;
mod reading;

use std::fs;
use std::path::{Path, PathBuf};

use graphfrost::{ConvertOptions, convert};
use graphfrost_base::Result;
use graphfrost_import::{ContainerKind, ImportScope, ModelFile};
use graphfrost_ir::Module;
use graphfrost_proto::{Message, text, tf};
use walkdir::WalkDir;

use crate::support::fixture;

fn case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/roundtrip").join(name)
}

fn open(contents: impl Into<Vec<u8>>) -> Result<ModelFile> {
    ModelFile::from_bytes("graph", contents.into())
}

fn import(contents: impl Into<Vec<u8>>) -> Result<Module> {
    Ok(open(contents)?.import(0, ImportScope::All)?.module)
}

fn through_ir(contents: impl Into<Vec<u8>>) -> Result<Vec<u8>> {
    graphfrost_export::container(&open(contents)?.import_container()?.0)?.to_vec()
}

/// The message as prost sees it, which is blind to encoding and to unknown fields.
fn as_message(wire: &[u8], kind: ContainerKind) -> Vec<u8> {
    match kind {
        ContainerKind::GraphDef => tf::GraphDef::decode(wire).unwrap().encode_to_vec(),
        ContainerKind::MetaGraph => tf::MetaGraphDef::decode(wire).unwrap().encode_to_vec(),
        ContainerKind::SavedModel => tf::SavedModel::decode(wire).unwrap().encode_to_vec(),
    }
}

fn graph_files() -> Vec<PathBuf> {
    let is_graph = |path: &PathBuf| {
        let ending = path.extension().unwrap_or_default();
        path.ends_with("saved_model.pb") || ending == "meta" || ending == "pbtxt"
    };
    let files = |folder| WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    files(fixture(""))
        .filter(is_graph)
        .chain(files(case("")).filter(|path| path.is_file()))
        .collect()
}

#[test]
fn every_graph_file_survives_binary_and_text() {
    let folder = tempfile::tempdir().unwrap();
    let [binary, text, back] = ["a.pb", "a.pbtxt", "b.pb"].map(|name| folder.path().join(name));
    let files = graph_files();
    assert!(files.len() > 20);
    for path in files {
        let (file, contents) = (ModelFile::open(&path).unwrap(), fs::read(&path).unwrap());
        let kind = file.kind();
        let wire =
            if file.is_text() { text::parse(&contents, kind.root()).unwrap() } else { contents };
        for (from, to) in [(&path, &binary), (&path, &text), (&text, &back)] {
            convert(from, to, &ConvertOptions::new().force(true)).unwrap();
        }
        assert!(fs::read(&binary).unwrap() == wire, "{path:?} changed");
        let by_text = as_message(&fs::read(&back).unwrap(), kind);
        assert!(by_text == as_message(&wire, kind), "{path:?} changed by way of text");
    }
}
