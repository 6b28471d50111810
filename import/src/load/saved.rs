//! The values that a loader would restore, checked against the variables that they are for.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;

use graphfrost_base::{Background, Error, IndexMap, InputFile, Result, err, listing, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_ir::loaded::{SavedState, SavedVariable};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{FuncId, Module, Name, Node, Tensor, Type};
use graphfrost_proto::tf;

use super::Home;
use super::keys::{Evidence, Keys};
use super::labels::{Labels, is_object_key};
use super::objects;
use super::resource::ResourceId;
use super::restore::{Read, Restored, Restores};
use super::variables::{Collected, Declaration, declared_variables};

const OTHER_MODEL: &str = "the checkpoint is not this model's: use the one that was saved with it";

pub struct Saved {
    home: Home,
    /// The prefix, if the user chose one.
    chosen: Option<PathBuf>,
    /// Nothing needs this until the signature has been cut out, which takes about as long.
    survey: Background<Survey>,
    assets_read: RefCell<Vec<Arc<InputFile>>>,
    checkpoint: OnceCell<Result<Checkpoint>>,
    objects: OnceCell<Result<tf::TrackableObjectGraph>>,
    labels: OnceCell<Result<Labels>>,
}

/// What the graph says of its variables.
struct Survey {
    /// An error here is kept until a value is asked for.
    keys: Result<Keys>,
    declared: IndexMap<VariableId, Declaration>,
}

impl Saved {
    pub fn new(
        home: Home,
        chosen: Option<PathBuf>,
        module: &Module,
        graph: FuncId,
        evidence: Result<Evidence>,
    ) -> Self {
        let (module, path) = (module.clone(), home.graph.clone());
        let survey = Background::new(move || {
            let keys = evidence.and_then(|evidence| evidence.keys(&module, graph));
            let keys = keys.map_err(|error| error.in_file(path));
            Survey { keys, declared: declared_variables(&module) }
        });
        let (assets_read, checkpoint, objects, labels) = Default::default();
        Self { home, chosen, survey, assets_read, checkpoint, objects, labels }
    }

    /// With no saver, gives each variable the key that is its node's name, if there is one.
    /// Returns a warning if the graph's own restore ops would take another.
    pub fn prefer_names(&mut self) -> Option<String> {
        self.checkpoint().ok()?;
        let checkpoint = self.checkpoint.get()?.as_ref().ok()?;
        let Survey { keys: Ok(Keys::Loose { restores, .. }), declared } = &mut *self.survey else {
            return None;
        };
        let is_held = |key: &str| checkpoint.entry(key).is_some();
        let mut overruled = Vec::new();
        for (variable, Declaration { node, .. }) in &*declared {
            if is_held(node) {
                let ways = restores.variables.insert(variable.clone(), vec![Ok(Read::whole(node))]);
                let keys: Vec<_> = ways.iter().flatten().flatten().map(|read| &read.key).collect();
                if !keys.contains(&node) && keys.iter().any(|key| is_held(key)) {
                    overruled.push(node);
                }
            }
        }
        (!overruled.is_empty()).then(|| {
            let names = listing(overruled);
            format!("taking {names} from the checkpoint by name, though the graph's saver has other keys; --input_saver or --input_meta_graph would follow it")
        })
    }

    fn checkpoint(&self) -> Result<&Checkpoint> {
        cached(&self.checkpoint, || self.home.open_checkpoint(self.chosen.as_deref()))
    }

    fn saved_objects(&self) -> Result<&tf::TrackableObjectGraph> {
        cached(&self.objects, || {
            let checkpoint = self.checkpoint()?;
            let missing = || err!(Invalid, "the checkpoint has no object graph").help(OTHER_MODEL);
            checkpoint.object_graph()?.ok_or_else(|| missing().in_file(checkpoint.prefix()))
        })
    }

    fn keys(&self) -> Result<&Keys> {
        self.survey.keys.as_ref().map_err(Error::clone)
    }

    /// Where a variable's value is, and whether that is a guess.
    fn locate(&self, variable: &VariableId, name: &str) -> Result<(Read, bool)> {
        let what = || format!("variable {}", quoted(name));
        let unsaved = || {
            err!(Invalid, "{} has no value: the model does not restore it", what())
                .in_file(&self.home.graph)
                .help("save the model again with this variable in its checkpoint")
        };
        match self.keys()? {
            Keys::Saver(restores) => {
                let ways = restores.variables.get(variable).ok_or_else(unsaved)?;
                Ok((self.only(ways, what)?.clone(), false))
            }
            Keys::Objects(bound) => {
                let &number = bound.variables.get(variable).ok_or_else(unsaved)?;
                let read = objects::variable_in(self.saved_objects()?, number);
                Ok((read.ok_or_else(|| self.absent(&what()))?, false))
            }
            Keys::Loose { restores, collected } => match self.among(restores, variable, name)? {
                Some(found) => Ok(found),
                None => Ok((self.by_name(collected, variable, name)?, true)),
            },
        }
    }

    /// The one way in which the model's own saver restores something.
    fn only<'a, T>(&self, ways: &'a [Restored<T>], what: impl Fn() -> String) -> Result<&'a T> {
        let cause = match (ways, ways.iter().find_map(|way| way.as_ref().err())) {
            ([Ok(only)], _) => return Ok(only),
            (_, Some(culprit)) => format!("restoring it involves {culprit}"),
            (_, None) => "it is restored more than once, from different tensors".to_owned(),
        };
        Err(err!(Unsupported, "cannot tell the saved value of {}", what())
            .in_file(&self.home.graph)
            .note(cause)
            .help("load the model in TensorFlow, and save it again with a plain saver"))
    }

    /// Of the tensors that any saver of the graph restores to a variable, the one that the
    /// checkpoint holds. If it holds several, the variable's own name makes the best guess.
    fn among(
        &self,
        restores: &Restores,
        variable: &VariableId,
        name: &str,
    ) -> Result<Option<(Read, bool)>> {
        let Some(ways) = restores.variables.get(variable) else { return Ok(None) };
        if ways.iter().all(Result::is_err) {
            self.only(ways, || format!("variable {}", quoted(name)))?;
        }
        let checkpoint = self.checkpoint()?;
        let held: Vec<_> =
            ways.iter().flatten().filter(|read| checkpoint.entry(&read.key).is_some()).collect();
        match (&held[..], held.iter().find(|read| read.key == name)) {
            ([], _) => Ok(None),
            (&[only], _) => Ok(Some((only.clone(), false))),
            (_, Some(&own)) => Ok(Some((own.clone(), true))),
            (_, None) => {
                Err(err!(Refused, "the graph's savers disagree on variable {}", quoted(name))
                    .in_file(&self.home.graph)
                    .note(format!(
                        "they restore it from {}",
                        listing(held.iter().map(|read| &read.key))
                    ))
                    .help("use the .meta file that was saved with the checkpoint"))
            }
        }
    }

    fn by_name(&self, collected: &Collected, variable: &VariableId, name: &str) -> Result<Read> {
        let node = self.survey.declared.get(variable).map_or(name, |declared| &declared.node);
        let checkpoint = self.checkpoint()?;
        let part = collected.parts.get(node).cloned();
        let mut candidates = part.into_iter().chain([node, name].map(Read::whole));
        let held = candidates.find(|read| checkpoint.entry(&read.key).is_some());
        held.ok_or_else(|| self.absent(&format!("variable {}", quoted(name))))
    }

    /// Each way in which the resource that `node` opens is restored.
    fn ways_into(&self, node: &Node) -> Result<Option<Vec<Restored<[Read; 2]>>>> {
        let id = ResourceId::opened_by(node, true);
        let (ways, is_doubtful) = match self.keys()? {
            Keys::Saver(restores) | Keys::Loose { restores, .. } => (
                restores.resources.get(&id).cloned().or_else(|| self.table_by_name(node)),
                ResourceId::may_be_unnamed(&restores.resources, node),
            ),
            Keys::Objects(bound) => match bound.resources.get(&id) {
                Some(&number) => {
                    let way = objects::table_in(self.checkpoint()?, self.saved_objects()?, number);
                    return Ok(way.map(|way| vec![way]));
                }
                None => (None, ResourceId::may_be_unnamed(&bound.resources, node)),
            },
        };
        let doubt = || vec![Err("a resource that a function makes without a name".to_owned())];
        Ok(ways.or_else(|| is_doubtful.then(doubt)))
    }

    /// With no saver, the keys that one would have given a mutable table, if the checkpoint has them.
    fn table_by_name(&self, node: &Node) -> Option<Vec<Restored<[Read; 2]>>> {
        if !node.op.starts_with("Mutable") || !matches!(self.survey.keys, Ok(Keys::Loose { .. })) {
            return None;
        }
        let checkpoint = self.checkpoint().ok()?;
        let halves =
            |name: &str| ["keys", "values"].map(|half| Read::whole(&format!("{name}-{half}")));
        let candidates = [node.name.as_str(), node.name.rsplit('/').next()?].map(halves);
        let held = candidates.into_iter().find(|[keys, _]| checkpoint.entry(&keys.key).is_some());
        Some(vec![Ok(held?)])
    }

    fn absent(&self, what: &str) -> Error {
        self.misfit(err!(Invalid, "the checkpoint has no value for {what}"))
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
            Err(_) => true,
            Ok(Keys::Saver(restores)) => restores.variables.contains_key(variable),
            Ok(Keys::Objects(bound)) => bound.variables.contains_key(variable),
            Ok(Keys::Loose { restores, collected }) => {
                let node =
                    self.survey.declared.get(variable).map_or(&variable.name, |found| &found.node);
                restores.variables.contains_key(variable) || !collected.locals.contains(node)
            }
        }
    }

    fn table(&self, node: &Node) -> Result<Option<(Tensor, Tensor)>> {
        let Some(ways) = self.ways_into(node)? else { return Ok(None) };
        let what = || format!("resource {}", quoted(&node.name));
        let fetch = |read: &Read| {
            self.fetch(read, &read.dtype.map(Type::unranked).unwrap_or_default(), what)
        };
        let [keys, values] = self.only(&ways, what)?;
        Ok(Some((fetch(keys)?, fetch(values)?)))
    }

    fn asset(&self, file: &str) -> Result<Vec<u8>> {
        let file = self.home.open_asset(file)?;
        self.assets_read.borrow_mut().push(file.clone());
        file.read_all()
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
