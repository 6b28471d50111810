//! One side of a comparison: a model or a checkpoint, and whether its values are at hand.

use std::path::Path;

use graphfrost_base::{ErrorKind, Result, escaped};
use graphfrost_checkpoint::{Checkpoint, OBJECT_GRAPH_KEY};
use graphfrost_diff::{Comparison, NamedTensor, origin};
use graphfrost_import::{self as import, ContainerKind, MetaGraph, Request, Signatures};
use graphfrost_ir::Module;
use graphfrost_ir::loaded::{Endpoint, Loaded, Signature};
use graphfrost_proto::tf;

use super::{DiffOptions, gradients, values};
use crate::files::{self, ModelOrCheckpoint, OpenedModel};

pub const NO_CHECKPOINT: &str = "has variables, but no checkpoint";
pub const NO_ASSETS: &str = "has assets, which are not beside it";

pub enum DiffSide {
    Model(Box<ComparedModel>),
    Checkpoint(Vec<NamedTensor>),
}

pub struct ComparedModel {
    pub opened: OpenedModel,
    pub notes: Vec<String>,
    was_given_as_file: bool,
}

/// One MetaGraph of a model. Any other kind of file has just one.
#[derive(Clone, Copy)]
pub struct SideGraph<'a> {
    pub model: &'a ComparedModel,
    index: usize,
}

impl DiffSide {
    pub fn open(path: &Path, options: &DiffOptions) -> Result<Self> {
        let mut opened = match ModelOrCheckpoint::open(path)? {
            ModelOrCheckpoint::Model(opened) => opened.trusting_links(options.trust_links),
            ModelOrCheckpoint::Checkpoint(checkpoint) => {
                return tensors(&checkpoint, options.comparing.strict).map(Self::Checkpoint);
            }
        };
        let notes = std::mem::take(&mut opened.notes);
        Ok(Self::Model(Box::new(ComparedModel {
            opened,
            notes,
            was_given_as_file: !path.is_dir(),
        })))
    }

    pub fn model(&self) -> Option<&ComparedModel> {
        if let Self::Model(model) = self { Some(model) } else { None }
    }
}

/// The object graph holds nothing but names, and what the keys tell too.
pub fn tensors(checkpoint: &Checkpoint, strict: bool) -> Result<Vec<NamedTensor>> {
    let labels = checkpoint.layer_names()?;
    let keys = checkpoint.keys().filter(|&key| strict || key != OBJECT_GRAPH_KEY);
    keys.map(|key| {
        let label = labels.get(key).map_or(key, String::as_str).to_owned();
        Ok(NamedTensor { key: key.to_owned(), label, tensor: checkpoint.tensor(key)? })
    })
    .collect()
}

impl<'a> SideGraph<'a> {
    /// The graph with every function, since a gradient is named by no node.
    pub fn load(self, signatures: Signatures) -> Result<Loaded> {
        let access = self.model.opened.access.clone();
        let request = Request { signatures, every_function: true, access, ..Request::default() };
        let mut loaded = match &self.model.opened.model {
            files::Model::Protobuf(file) => import::load_graph(file, self.index, &request)?,
            files::Model::Mlir(_) => self.model.opened.load(&request)?,
        };
        gradients::attach(&mut loaded.module);
        Ok(loaded)
    }

    /// Like [`Self::load`], with its nodes marked to be known again once they are inlined.
    pub fn load_marked(self, signatures: Signatures) -> Result<Loaded> {
        let mut loaded = self.load(signatures)?;
        origin::mark(&mut loaded.module);
        Ok(loaded)
    }

    /// The graph's tags as a set: sorted, and joined by commas.
    pub fn tags(self) -> String {
        let tags = self.meta().into_iter().flat_map(MetaGraph::tags).map(String::as_str);
        Vec::from_iter(std::collections::BTreeSet::from_iter(tags)).join(",")
    }

    /// Sorted.
    pub fn signature_keys(self) -> Result<Vec<String>> {
        self.meta().map_or(Ok(Vec::new()), import::signature_keys)
    }

    /// Empty for a TensorFlow 1 model.
    pub fn object_graph(self) -> Result<tf::SavedObjectGraph> {
        Ok(self.meta().map(MetaGraph::object_graph).transpose()?.flatten().unwrap_or_default())
    }

    /// The op that a loader offers for training, as a signature with one output.
    pub fn train_op(self) -> Result<Option<Signature>> {
        const KEY: &str = "__saved_model_train_op";
        let Some(meta) = self.meta() else { return Ok(None) };
        let signed =
            meta.signatures()?.remove(KEY).and_then(|mut def| def.outputs.remove(KEY)?.encoding);
        let collected = meta.collection("saved_model_train_op")?.and_then(|found| found.kind);
        let tensor = match (signed, collected) {
            (Some(tf::tensor_info::Encoding::Name(name)), _) => Some(name),
            (_, Some(tf::collection_def::Kind::NodeList(nodes))) => nodes.value.into_iter().next(),
            _ => None,
        };
        let output =
            tensor.map(|tensor| Endpoint { key: KEY.into(), tensor, ..Endpoint::default() });
        Ok(output.map(|output| Signature {
            key: KEY.into(),
            outputs: vec![output],
            ..Signature::default()
        }))
    }

    pub fn saver(self) -> Result<Option<tf::SaverDef>> {
        self.meta().map_or(Ok(None), MetaGraph::saver)
    }

    /// Whether it needs neither a checkpoint nor assets, as a frozen model does not.
    pub fn stands_alone(self, loaded: &Loaded) -> Result<bool> {
        Ok(self.saver()?.is_none() && !loaded.has_object_graph && loaded.assets.is_empty())
    }

    fn meta(self) -> Option<&'a MetaGraph> {
        match &self.model.opened.model {
            files::Model::Protobuf(file) => Some(&file.meta_graphs()[self.index]),
            files::Model::Mlir(_) => None,
        }
    }
}

impl ComparedModel {
    pub fn graphs(&self) -> Vec<SideGraph<'_>> {
        let count = match &self.opened.model {
            files::Model::Protobuf(file) => file.meta_graphs().len(),
            files::Model::Mlir(_) => 1,
        };
        (0..count).map(|index| SideGraph { model: self, index }).collect()
    }

    /// The graph with these tags. By default: the only one, else `serve`.
    pub fn tagged(&self, tags: Option<&[String]>) -> Result<SideGraph<'_>> {
        let index = match &self.opened.model {
            files::Model::Protobuf(file) if self.is_saved_model() => import::tagged(file, tags)?,
            // The tags are meant for the other side, since this one has none to choose by.
            _ => 0,
        };
        Ok(SideGraph { model: self, index })
    }

    pub fn is_saved_model(&self) -> bool {
        self.kind() == ContainerKind::SavedModel
    }

    /// Whether its file holds nothing but a graph: no signature, init op or saved function.
    pub fn is_bare(&self) -> bool {
        self.kind() == ContainerKind::GraphDef
    }

    /// The contents of some of its assets, by their names.
    pub fn assets<'a>(&self, files: impl Iterator<Item = &'a String>) -> Result<Vec<NamedTensor>> {
        let home = self.opened.home();
        let read = |file: &String| {
            let contents = home.open_asset(file)?.read_all()?;
            Ok(NamedTensor { key: file.clone(), ..values::asset(file, contents) })
        };
        files.map(read).collect()
    }

    /// The model's module as it is written, if it is MLIR text.
    pub fn text(&self) -> Result<Option<Module>> {
        match &self.opened.model {
            files::Model::Protobuf(_) => Ok(None),
            files::Model::Mlir(source) => source.module().map(Some),
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.opened.model, files::Model::Mlir(_))
    }

    pub fn name(&self) -> String {
        escaped(&self.opened.input.path().to_string_lossy()).to_string()
    }

    pub fn pass_on(&self, warnings: &[String], out: &mut Comparison) {
        for warning in warnings {
            out.warn(format!("{}: {warning}", self.name()));
        }
    }

    pub fn skip_values(&self, lack: &str, out: &mut Comparison) {
        out.warn(format!("{} {lack}: only the structure is compared", self.name()));
        out.skip_variables();
    }

    fn kind(&self) -> ContainerKind {
        match &self.opened.model {
            files::Model::Protobuf(file) => file.kind(),
            files::Model::Mlir(_) => ContainerKind::GraphDef,
        }
    }

    /// Whether it is a graph's file with no checkpoint near it, as git hands them over. A SavedModel's
    /// folder that lacks its variables is damaged instead, and so is a step that has lost its own.
    fn is_lone_file(&self) -> bool {
        let path = self.opened.input.path();
        self.was_given_as_file
            && match self.kind() {
                ContainerKind::SavedModel => {
                    !["variables", "assets"].iter().any(|part| path.with_file_name(part).is_dir())
                }
                // Of several checkpoints that merely share its folder, none is its own.
                _ => Checkpoint::beside(path)
                    .map_or_else(|error| error.kind() == ErrorKind::Usage, |own| own.is_none()),
            }
    }

    /// Why the values that it needs cannot be had, if that is no fault of its files.
    fn missing_values(&self, loaded: &Loaded) -> Option<&'static str> {
        let is_lone = self.is_lone_file();
        if !is_lone && !self.is_bare() {
            return None;
        }
        let variables = import::declared_variables(&loaded.module);
        let mut restored =
            variables.keys().filter(|variable| loaded.saved.restores(variable)).peekable();
        let has_variables = restored.peek().is_some();
        if !is_lone {
            // Whatever checkpoint shares a folder with a GraphDef need not be its own.
            let is_absent = |variable| {
                loaded
                    .saved
                    .variable(variable)
                    .is_err_and(|error| error.kind() == ErrorKind::Invalid)
            };
            let is_foreign = has_variables && restored.all(is_absent);
            return is_foreign
                .then_some("has variables that the checkpoint beside it does not fit");
        }
        let lacks_table = || {
            let graph = loaded.module.graph_body();
            let mut tables = graph.nodes().filter(|&node| values::may_open_resource(graph, node));
            tables.any(|node| loaded.saved.table(&graph[node]).is_err())
        };
        let is_missing =
            |file| loaded.saved.asset(file).is_err_and(|error| error.kind() == ErrorKind::NotFound);
        if has_variables {
            Some(NO_CHECKPOINT)
        } else if lacks_table() {
            Some("has saved tables, but no checkpoint")
        } else {
            loaded.assets.iter().any(|feed| is_missing(&feed.file)).then_some(NO_ASSETS)
        }
    }
}

/// Whether saved values can be compared. If not, the report says so.
pub fn have_values(sides: [(&ComparedModel, &Loaded); 2], out: &mut Comparison) -> bool {
    let mut have_all = true;
    for (model, loaded) in sides {
        model.pass_on(&loaded.warnings, out);
        if let Some(lack) = model.missing_values(loaded) {
            model.skip_values(lack, out);
            have_all = false;
        }
    }
    have_all
}
