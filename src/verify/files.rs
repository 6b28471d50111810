//! Checks the files that go with a graph: its own name, assets, external weights and debug information.

use std::path::Path;

use graphfrost_base::{
    Error, ErrorKind, HashSet, IndexSet, InputFile, Result, err, foreign, quoted,
};
use graphfrost_ir::Module;
use graphfrost_ir::saved_model::GRAPH_FILES;
use graphfrost_proto::{Message, tf};

use super::Verification;
use crate::files::{Model, OpenedModel};
use crate::{FileKind, mapped};

/// TensorFlow's loaders tell what a file holds by its name, and not by its content.
pub fn check_name(file: &OpenedModel, is_folder: bool) -> Result<()> {
    let (path, kind) = (file.input.path(), file.model.kind());
    let is_text = !matches!(&file.model, Model::Protobuf(file) if !file.is_text());
    let is_meta = path.as_os_str().as_encoded_bytes().ends_with(b".meta");
    let problem = if is_folder && kind != FileKind::SavedModel {
        format!("this holds a {kind}, not a SavedModel")
    } else if is_meta && kind != FileKind::MetaGraph {
        format!("this holds a {kind}, not a MetaGraph")
    } else if is_folder && is_text != path.ends_with(GRAPH_FILES[1]) {
        let (form, name) =
            if is_text { ("text", GRAPH_FILES[1]) } else { ("binary", GRAPH_FILES[0]) };
        format!("this is {form}, so it must be called {name}")
    } else {
        return Ok(());
    };
    Err(err!(Invalid, "{problem}").in_file(path).note("TensorFlow goes by the file's name"))
}

/// Only a SavedModel is meant to carry its assets with it.
pub fn check_assets<'a>(
    model: &OpenedModel,
    files: impl Iterator<Item = &'a String>,
    report: &mut Verification,
) {
    let (home, is_saved_model) = (model.home(), model.model.kind() == FileKind::SavedModel);
    let read = |file: &String| home.open_asset(file)?.read_all();
    for error in IndexSet::from_iter(files).into_iter().filter_map(|file| read(file).err()) {
        let is_fault = is_saved_model || error.kind() != ErrorKind::NotFound;
        report.add(error, is_fault);
    }
}

pub fn check_external_weights(model: &OpenedModel, module: &Module) -> Vec<Error> {
    let (mut faults, mut read) = (Vec::new(), HashSet::default());
    for (_, func) in module.functions() {
        for node in func.nodes_where(|op| op == mapped::OP) {
            let checked = mapped::tensor(model, func, node, true).and_then(|tensor| {
                let file = tensor.file_range().map(|range| range.file().path().to_owned());
                if read.insert(file) { tensor.check() } else { Ok(()) }
            });
            faults.extend(checked.err());
        }
    }
    faults
}

/// `tf.saved_model.load` reads this file, if there is one. For a model with objects, it also splits
/// each key into a node and a function.
pub fn check_debug_info(folder: &Path, has_objects: bool) -> Result<()> {
    const ADVICE: &str = "copy or download it again, or delete it: the model runs without it";
    let path = folder.join("debug").join("saved_model_debug_info.pb");
    if !path.is_file() {
        return Ok(());
    }
    let file = InputFile::open(&path)?;
    foreign::check_not_pointer(&file)?;
    let Ok(info) = tf::GraphDebugInfo::decode(&file.read_all()?[..]) else {
        return Err(err!(Damaged, "the file is truncated or damaged").in_file(path).help(ADVICE));
    };
    match info.traces.keys().find(|key| has_objects && key.matches('@').count() != 1) {
        Some(key) => Err(err!(Invalid, "the key {} is not NODE@FUNCTION", quoted(key))
            .in_file(path)
            .help(ADVICE)),
        None => Ok(()),
    }
}
