//! Loading: what TensorFlow's loader would do with a model, worked out without running anything.
//!
//! The module is not verified here, so that a fault in a part that nothing needs stops nothing.

mod assets;
mod bare;
mod home;
mod keys;
mod labels;
mod locations;
mod matching;
mod objects;
mod resource;
mod restore;
mod saved;
mod select;
mod shared_tables;
mod startup;
mod trace;
mod variables;

use std::path::{Path, PathBuf};

use assets::Assets;
use graphfrost_base::{Result, err};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{FuncId, Module};
use keys::Evidence;
use saved::Saved;
use startup::node_of;

use crate::{ContainerKind, ImportScope, Imported, MetaGraph, ModelFile};

pub use home::{FileAccess, Home};
pub use locations::attach_locations;
pub use variables::{Declaration, declared_variables};

/// Which part of a model to load.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The tags of the MetaGraph to load. By default: the only MetaGraph, else the one tagged `serve`.
    pub tags: Option<Vec<String>>,
    pub signatures: Signatures,
    /// More tensors or nodes whose functions are needed. They need not exist.
    pub outputs: Vec<String>,
    /// A prefix, any of its files or its folder. By default: the one beside the graph.
    pub checkpoint: Option<PathBuf>,
    /// Imports the functions that nothing reaches too, as happens with no signature and no output.
    pub every_function: bool,
    /// A restore op to use in place of the one that the model's saver names.
    pub restore_op: Option<String>,
    /// Whether, in a bare graph, a variable takes the tensor of its name whatever any saver says.
    pub prefers_names: bool,
    pub access: FileAccess,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Signatures {
    /// The only one, else `serving_default`; none if the model has none.
    #[default]
    Default,
    Named(String),
    All,
    None,
}

/// Loads the graph that has the request's tags.
pub fn load_file(file: &ModelFile, request: &Request) -> Result<Loaded> {
    load_graph(file, tagged(file, request.tags.as_deref())?, request)
}

/// The index of the MetaGraph with exactly these tags. By default: the only one, else `serve`.
pub fn tagged(file: &ModelFile, tags: Option<&[String]>) -> Result<usize> {
    select::meta_graph(file.meta_graphs(), tags).map_err(|error| error.in_file(file.path()))
}

/// The keys that [`Signatures::Named`] may name, sorted.
pub fn signature_keys(meta: &MetaGraph) -> Result<Vec<String>> {
    let all = select::signatures(meta.signatures()?, &Signatures::All)?;
    Ok(all.into_iter().map(|signature| signature.key).collect())
}

/// Loads one of a file's MetaGraphs, whatever tags the request has.
pub fn load_graph(file: &ModelFile, index: usize, request: &Request) -> Result<Loaded> {
    let (meta, home) = (&file.meta_graphs()[index], Home::of(file).with(&request.access));
    let in_file = |error: graphfrost_base::Error| error.in_file(file.path());
    let (defs, restore_op) = (meta.signatures()?, restore_op(meta, request)?);
    let mut init_ops = match file.kind() {
        ContainerKind::SavedModel => startup::init_ops(meta, defs.get(select::INIT_OP_SIGNATURE)),
        _ => startup::table_initializers(meta),
    }
    .map_err(in_file)?;
    let signatures = select::signatures(defs, &request.signatures).map_err(in_file)?;

    let endpoints = signatures.iter().flat_map(|found| found.inputs.iter().chain(&found.outputs));
    let wanted = endpoints.map(|endpoint| &endpoint.tensor).chain(&request.outputs);
    let mut roots: Vec<_> = wanted.map(|tensor| node_of(tensor)).collect();
    let wanted = roots.iter().map(|&node| node.to_owned()).collect();
    // A bare graph names neither its init ops nor the function that restores, so they could be any.
    let is_loose = file.kind() == ContainerKind::GraphDef;
    let is_whole = request.every_function || roots.is_empty() || is_loose;
    roots.extend(init_ops.iter().map(String::as_str).chain(restore_op.as_deref()));
    let scope = if is_whole { ImportScope::All } else { ImportScope::ReachableFrom(&roots) };
    let Imported { mut module, warnings } = file.import(index, scope)?;
    attach_locations(&home, &mut module);

    let graph = graph_of(&module)?;
    if file.kind() == ContainerKind::GraphDef {
        init_ops = startup::init_all_tables(&module[graph]);
    }
    let mut assets = startup::asset_feeds(meta).map_err(in_file)?;
    assets.extend(Assets::of(&home).undeclared(&module[graph], &assets)?);
    let has_object_graph = meta.has_object_graph();
    shared_tables::mark(&mut module, graph, has_object_graph);
    let meta_graph = (file.kind() != ContainerKind::GraphDef).then(|| meta.clone());
    let evidence = Evidence { meta: meta_graph, restore_op, init_ops: init_ops.clone(), wanted };
    let saved = Saved::new(home, request, &module, graph, evidence)?;
    Ok(Loaded {
        module,
        signatures,
        tags: (file.kind() == ContainerKind::SavedModel).then(|| meta.tags().to_vec()),
        has_object_graph,
        init_ops,
        assets,
        saved: Box::new(saved),
        warnings,
    })
}

/// Treats a module that was read from `path`, and has a [`Module::graph`], as a bare graph.
pub fn load_module(mut module: Module, path: &Path, request: &Request) -> Result<Loaded> {
    let home = Home::loose(path).with(&request.access);
    let graph = graph_of(&module).map_err(|error| error.in_file(path))?;
    shared_tables::mark(&mut module, graph, false);
    let init_ops = startup::init_all_tables(&module[graph]);
    let evidence = Evidence { init_ops: init_ops.clone(), ..Evidence::default() };
    Ok(Loaded {
        signatures: Vec::new(),
        tags: None,
        has_object_graph: false,
        init_ops,
        assets: Assets::of(&home).undeclared(&module[graph], &[])?,
        saved: Box::new(Saved::new(home, request, &module, graph, evidence)?),
        module,
        warnings: Vec::new(),
    })
}

fn graph_of(module: &Module) -> Result<FuncId> {
    module.graph.ok_or_else(|| err!(Invalid, "the module has no main graph"))
}

fn restore_op(meta: &MetaGraph, request: &Request) -> Result<Option<String>> {
    let name = request.restore_op.clone().or(meta.saver()?.map(|saver| saver.restore_op_name));
    Ok(name.map(|name| node_of(&name).to_owned()).filter(|name| !name.is_empty()))
}
