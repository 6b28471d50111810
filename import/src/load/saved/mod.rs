//! The values that a loader would restore, checked against the variables that they are for.

mod tables;
mod variables;

use std::cell::{Cell, OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;

use graphfrost_base::{
    Background, Error, ErrorKind, HashMap, IndexMap, InputFile, Result, err, quoted,
};
use graphfrost_checkpoint::{Checkpoint, OBJECT_GRAPH_KEY};
use graphfrost_ir::loaded::{SavedState, SavedVariable};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{FuncId, Module, Name, Node, Tensor, Type};

use super::keys::{Evidence, Keys, Loader};
use super::labels::{Labels, is_object_key};
use super::matching::ObjectMatching;
use super::objects::HandleObjects;
use super::resource::ResourceId;
use super::restore::{Read, Restored, Restores};
use super::variables::{Declaration, declared_variables};
use super::{Home, Request};

const OTHER_MODEL: &str = "the checkpoint is not this model's: use the one that was saved with it";

pub struct Saved {
    home: Home,
    /// The prefix, if the user chose one.
    chosen: Option<PathBuf>,
    prefers_names: bool,
    /// Nothing needs this until the signature has been cut out, which takes about as long.
    survey: Background<VariableSurvey>,
    assets_read: RefCell<Vec<Arc<InputFile>>>,
    checkpoint: OnceCell<Result<Checkpoint>>,
    has_checkpoint: OnceCell<Result<bool>>,
    is_checkpoint_used: Cell<bool>,
    /// Whether the checkpoint is object-based, and lacks some of the saver's keys.
    has_other_keys: OnceCell<bool>,
    matching: OnceCell<Result<ObjectMatching>>,
    /// The keys of an object-based checkpoint, by the names that their variables had.
    by_full_name: OnceCell<Result<HashMap<String, Vec<String>>>>,
    labels: OnceCell<Result<Labels>>,
}

/// What the graph says of its variables.
struct VariableSurvey {
    /// An error here is kept until a value is asked for.
    keys: Result<Keys>,
    declared: IndexMap<VariableId, Declaration>,
}

impl Saved {
    /// A checkpoint that was asked for must exist, even if it turns out not to be needed.
    pub fn new(
        home: Home,
        request: &Request,
        module: &Module,
        graph: FuncId,
        evidence: Evidence,
    ) -> Result<Self> {
        let chosen = request.checkpoint.as_deref().map(Checkpoint::locate).transpose()?;
        let (module, path) = (module.clone(), home.graph.clone());
        let survey = Background::new(move || {
            let keys = evidence.keys(&module, graph).map_err(|error| error.in_file(path));
            VariableSurvey { keys, declared: declared_variables(&module) }
        });
        Ok(Self {
            home,
            chosen,
            prefers_names: request.prefers_names,
            survey,
            assets_read: RefCell::default(),
            checkpoint: OnceCell::new(),
            has_checkpoint: OnceCell::new(),
            is_checkpoint_used: Cell::new(false),
            has_other_keys: OnceCell::new(),
            matching: OnceCell::new(),
            by_full_name: OnceCell::new(),
            labels: OnceCell::new(),
        })
    }

    fn checkpoint(&self) -> Result<&Checkpoint> {
        cached(&self.checkpoint, || self.home.open_checkpoint(self.chosen.as_deref()))
    }

    fn matching(&self, objects: &HandleObjects) -> Result<&ObjectMatching> {
        cached(&self.matching, || {
            let checkpoint = self.checkpoint()?;
            let missing = || self.misfit(err!(Invalid, "the checkpoint has no object graph"));
            let saved = checkpoint.object_graph()?.ok_or_else(missing)?;
            // A SavedModel's own checkpoint is restored from its root, or not at all.
            let may_be_nested = self.chosen.is_some() || !self.home.is_saved_model;
            ObjectMatching::new(&objects.model, saved, checkpoint, may_be_nested)
                .map_err(|error| error.in_file(checkpoint.prefix()))
        })
    }

    /// TensorFlow decides this once for all variables, so that no two come by different routes.
    fn has_other_keys(&self, restores: &Restores) -> Result<bool> {
        let checkpoint = self.checkpoint()?;
        Ok(*self.has_other_keys.get_or_init(|| {
            checkpoint.entry(OBJECT_GRAPH_KEY).is_some()
                && restores.reads().any(|read| checkpoint.entry(&read.key).is_none())
        }))
    }

    fn keys(&self) -> Result<&Keys> {
        self.survey.keys.as_ref().map_err(Error::clone)
    }

    /// The one way in which the model's own saver restores something.
    fn only<'a, T>(&self, ways: &'a [Restored<T>], what: &str) -> Result<&'a T> {
        let cause = match (ways, ways.iter().find_map(|way| way.as_ref().err())) {
            ([Ok(only)], _) => return Ok(only),
            (_, Some(culprit)) => format!("restoring it involves {culprit}"),
            (_, None) => "it is restored more than once, from different tensors".to_owned(),
        };
        Err(err!(Unsupported, "cannot tell the saved value of {what}")
            .in_file(&self.home.graph)
            .note(cause)
            .help("load the model in TensorFlow, and save it again with a plain saver"))
    }

    fn absent(&self, what: &str) -> Error {
        let error = err!(Invalid, "the checkpoint has no value for {what}");
        match (self.keys(), self.checkpoint()) {
            (Ok(Keys::Loader(Loader { objects: Some(objects), .. })), Ok(checkpoint))
                if self.chosen.is_some() && objects.model.is_keras_export() =>
            {
                error
                    .in_file(checkpoint.prefix())
                    .note(
                        "Keras's export drops the names by which a checkpoint knows its variables",
                    )
                    .help("restore the checkpoint in Keras, and export the model again")
            }
            _ => self.misfit(error),
        }
    }

    fn misfit(&self, error: Error) -> Error {
        match self.checkpoint() {
            Ok(checkpoint) => error.in_file(checkpoint.prefix()).help(OTHER_MODEL),
            Err(cause) => cause,
        }
    }

    /// Reads a tensor for `what`, which must be able to hold it.
    fn fetch(&self, read: &Read, expected: &Type, what: impl Fn() -> String) -> Result<Tensor> {
        let (checkpoint, key) = (self.checkpoint()?, quoted(&read.key));
        if checkpoint.entry(&read.key).is_none() {
            return Err(self.absent(&what()).note(format!("the model restores it from {key}")));
        }
        self.is_checkpoint_used.set(true);
        let mut value = checkpoint.slice(&read.key, &read.slice)?;
        if let Some(dims) = &read.reshape {
            value = value
                .reshaped(dims)
                .map_err(|error| self.misfit(error.note(format!("for {}", what()))))?;
        }
        let mut dtypes = [expected.dtype, read.dtype].into_iter().flatten();
        if dtypes.any(|dtype| dtype != value.dtype())
            || !expected.shape.is_compatible_with(&value.shape())
        {
            let error =
                err!(Invalid, "{} is {expected}, but the checkpoint has {value} for it", what());
            return Err(self.misfit(error.note(format!("the model restores it from {key}"))));
        }
        Ok(value)
    }

    fn label(&self, read: &Read, name: &str) -> Result<Name> {
        if !is_object_key(&read.key) {
            return Ok(name.into());
        }
        let labels = cached(&self.labels, || {
            let ways =
                self.keys()?.restores().into_iter().flat_map(|found| found.variables.values());
            Labels::new(self.checkpoint()?, ways.flatten().flatten().map(|read| &read.key))
        })?;
        Ok(labels.of(&read.key, name).into())
    }
}

impl SavedState for Saved {
    fn variable(&self, variable: &VariableId) -> Result<SavedVariable> {
        let declared = self.survey.declared.get(variable);
        let name = declared.map_or(&variable.name, |declared| declared.name(variable));
        let (read, is_guess) = self.locate(variable, name)?;
        let expected = declared.map(|declared| declared.ty.clone()).unwrap_or_default();
        let value = self.fetch(&read, &expected, || format!("variable {}", quoted(name)))?;
        Ok(SavedVariable { value, label: self.label(&read, name)?, is_guess })
    }

    fn restores(&self, variable: &VariableId) -> bool {
        match &self.survey.keys {
            Err(_) | Ok(Keys::Bare(_)) => true,
            Ok(Keys::Loader(loader)) => loader.restores(variable),
        }
    }

    fn is_unsaved(&self, variable: &VariableId) -> bool {
        let Ok(Keys::Bare(bare)) = self.keys() else { return !self.restores(variable) };
        let declared = self.survey.declared.get(variable);
        let name = declared.map_or(&variable.name, |declared| declared.name(variable));
        !bare.restores.variables.contains_key(variable)
            && self.checkpoint().is_ok()
            && self.locate(variable, name).is_err_and(|error| error.kind() == ErrorKind::Invalid)
    }

    fn serialized(&self, node: &Node) -> Result<Vec<Tensor>> {
        let id = ResourceId::opened_by(node, true);
        let reads = self.keys()?.restores().and_then(|restores| restores.serialized.get(&id));
        let what = || format!("resource {}", quoted(&node.name));
        let fetch = |read| {
            let read = self.only(std::slice::from_ref(read), &what())?;
            self.fetch(read, &Type::UNKNOWN, what)
        };
        reads.into_iter().flatten().map(fetch).collect()
    }

    fn table(&self, node: &Node) -> Result<Option<(Tensor, Tensor)>> {
        let Some([keys, values]) = self.locate_table(node)? else { return Ok(None) };
        let what = || format!("resource {}", quoted(&node.name));
        let fetch = |read: &Read| {
            self.fetch(read, &read.dtype.map(Type::unranked).unwrap_or_default(), what)
        };
        Ok(Some((fetch(&keys)?, fetch(&values)?)))
    }

    fn asset(&self, file: &str) -> Result<Vec<u8>> {
        let file = self.home.open_asset(file)?;
        self.assets_read.borrow_mut().push(file.clone());
        file.read_all()
    }

    fn checkpoint_used(&self) -> Option<PathBuf> {
        if !self.is_checkpoint_used.get() {
            return None;
        }
        let checkpoint = self.checkpoint.get()?;
        Some(checkpoint.as_ref().ok()?.prefix().to_owned())
    }

    fn files(&self) -> Vec<Arc<InputFile>> {
        let checkpoint = self.checkpoint.get().into_iter().flatten();
        checkpoint
            .flat_map(Checkpoint::open_files)
            .chain(self.assets_read.borrow().clone())
            .collect()
    }
}

fn cached<T>(cell: &OnceCell<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(make).as_ref().map_err(Error::clone)
}
