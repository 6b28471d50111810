//! One side of a comparison: a model or a checkpoint, and whether its values are at hand.

use std::path::Path;

use graphfrost_base::{ErrorKind, Result, escaped};
use graphfrost_checkpoint::{Checkpoint, OBJECT_GRAPH_KEY};
use graphfrost_diff::{Comparison, Interface, NamedTensor, Program, may_open_resource, origin};
use graphfrost_import::{self as import, Kind, Request, Signatures};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Module, Tensor};

use super::DiffOptions;
use crate::files::{self, Opened, Subject};

pub const NO_CHECKPOINT: &str = "has variables, but no checkpoint";
pub const NO_ASSETS: &str = "has assets, which are not beside it";

pub enum Side {
    Model(Box<Model>),
    Checkpoint(Vec<NamedTensor>),
}

pub struct Model {
    pub opened: Opened,
    pub notes: Vec<String>,
    /// The keys of its signatures, sorted.
    pub signatures: Vec<String>,
    tags: Option<Vec<String>>,
    was_given_as_file: bool,
}

impl Side {
    pub fn open(path: &Path, options: &DiffOptions) -> Result<Self> {
        let mut opened = match Subject::open(path)? {
            Subject::Model(opened) => opened,
            Subject::Checkpoint(checkpoint) => {
                return tensors(&checkpoint, options.comparing.strict).map(Self::Checkpoint);
            }
        };
        let notes = std::mem::take(&mut opened.notes);
        let (signatures, tags) = match &opened.model {
            files::Model::Protobuf(file) => {
                // The tags are meant for the other side, if this one has none to choose by.
                let tags = options.tags.clone().filter(|_| file.kind() == Kind::SavedModel);
                let graph = &file.meta_graphs()[import::tagged(file, tags.as_deref())?];
                (import::signature_keys(graph)?, tags)
            }
            files::Model::Mlir(_) => Default::default(),
        };
        let was_given_as_file = !path.is_dir();
        Ok(Self::Model(Box::new(Model { opened, notes, signatures, tags, was_given_as_file })))
    }

    pub fn model(&self) -> Option<&Model> {
        if let Self::Model(model) = self { Some(model) } else { None }
    }
}

/// The object graph holds nothing but names, and what the keys tell too.
fn tensors(checkpoint: &Checkpoint, strict: bool) -> Result<Vec<NamedTensor>> {
    let labels = checkpoint.layer_names()?;
    let keys = checkpoint.keys().filter(|&key| strict || key != OBJECT_GRAPH_KEY);
    keys.map(|key| {
        let label = labels.get(key).map_or(key, String::as_str).to_owned();
        Ok(NamedTensor { key: key.to_owned(), label, tensor: checkpoint.tensor(key)? })
    })
    .collect()
}

impl Model {
    pub fn load(&self, signatures: Signatures) -> Result<Loaded> {
        self.opened.load(&Request { tags: self.tags.clone(), signatures, ..Request::default() })
    }

    /// Like [`Self::load`], with its nodes marked to be known again once they are inlined.
    pub fn load_marked(&self, signatures: Signatures) -> Result<Loaded> {
        let mut loaded = self.load(signatures)?;
        origin::mark(&mut loaded.module);
        Ok(loaded)
    }

    /// Whether `--tags` can choose in it.
    pub fn has_tags(&self) -> bool {
        self.kind() == Kind::SavedModel
    }

    /// The contents of some of its assets.
    pub fn assets<'a>(&self, files: impl Iterator<Item = &'a String>) -> Result<Vec<NamedTensor>> {
        let home = self.opened.home();
        let read = |file: &String| {
            let tensor = Tensor::string(home.open_asset(file)?.read_all()?);
            Ok(NamedTensor { key: file.clone(), label: format!("assets/{file}"), tensor })
        };
        files.map(read).collect()
    }

    /// Its module as it is written, if it is MLIR text.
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
        warnings.iter().for_each(|warning| out.warn(format!("{}: {warning}", self.name())));
    }

    pub fn skip_values(&self, lack: &str, out: &mut Comparison) {
        out.warn(format!("{} {lack}: only the structure is compared", self.name()));
        out.skip_variables();
    }

    fn kind(&self) -> Kind {
        match &self.opened.model {
            files::Model::Protobuf(file) => file.kind(),
            files::Model::Mlir(_) => Kind::GraphDef,
        }
    }

    /// Whether it is a graph's file with no checkpoint near it, as git hands them over.
    /// A SavedModel's folder that lacks its variables is damaged instead.
    pub fn is_lone_file(&self) -> bool {
        let path = self.opened.input.path();
        self.was_given_as_file
            && match self.kind() {
                Kind::SavedModel => !path.with_file_name("variables").is_dir(),
                _ => !matches!(Checkpoint::beside(path), Ok(Some(_))),
            }
    }

    /// Why the values that it needs cannot be had, if that is no fault of its files.
    fn missing_values(&self, loaded: &Loaded) -> Result<Option<&'static str>> {
        let variables = import::declared_variables(&loaded.module);
        let first = variables.keys().find(|variable| loaded.saved.restores(variable));
        let lacks_asset =
            || loaded.assets.iter().any(|feed| loaded.saved.asset(&feed.file).is_err());
        let lacks_table = || {
            let Some(graph) = loaded.module.graph.map(|id| &loaded.module[id]) else {
                return false;
            };
            let mut tables = graph.nodes().filter(|&node| may_open_resource(graph, node));
            tables.any(|node| loaded.saved.table(&graph[node]).is_err())
        };
        if self.is_lone_file() {
            return Ok(match first {
                Some(_) => Some(NO_CHECKPOINT),
                None if lacks_table() => Some("has saved tables, but no checkpoint"),
                None => lacks_asset().then_some(NO_ASSETS),
            });
        }
        // Whatever checkpoint shares a folder with a GraphDef need not be its own.
        match first.filter(|_| self.kind() == Kind::GraphDef).map(|id| loaded.saved.variable(id)) {
            Some(Err(error)) if error.kind() == ErrorKind::Invalid => {
                Ok(Some("has variables that the checkpoint beside it does not fit"))
            }
            other => other.transpose().map(|_| None),
        }
    }
}

/// Whether saved values can be compared. If not, the report says so.
pub fn have_values(sides: &[(&Model, &Loaded)], out: &mut Comparison) -> Result<bool> {
    let mut have_all = true;
    for (model, loaded) in sides {
        model.pass_on(&loaded.warnings, out);
        if let Some(lack) = model.missing_values(loaded)? {
            model.skip_values(lack, out);
            have_all = false;
        }
    }
    Ok(have_all)
}

pub fn program<'a>(loaded: &'a Loaded, interface: Interface<'a>, with_values: bool) -> Program<'a> {
    let saved = with_values.then_some(&*loaded.saved as _);
    Program { module: &loaded.module, interface, saved, assets: &loaded.assets }
}
