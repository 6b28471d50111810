//! Finds the checkpoint entry that a loader would restore to a variable.

use graphfrost_base::{Error, HashMap, Result, err, listing, quoted};
use graphfrost_checkpoint::OBJECT_GRAPH_KEY;
use graphfrost_ir::variable::VariableId;

use super::{Saved, cached};
use crate::load::bare::Bare;
use crate::load::keys::{Keys, Loader};
use crate::load::objects;
use crate::load::restore::Read;

impl Saved {
    /// Where a variable's value is, and whether only its name says so.
    pub(super) fn locate(&self, variable: &VariableId, name: &str) -> Result<(Read, bool)> {
        let what = format!("variable {}", quoted(name));
        let found = match self.keys()? {
            Keys::Bare(bare) => return self.in_bare_graph(bare, variable, name),
            Keys::Loader(loader) if !loader.restores(variable) => {
                return Err(err!(Invalid, "{what} has no value: the model does not restore it")
                    .in_file(&self.home.graph)
                    .help("save the model again with this variable in its checkpoint"));
            }
            Keys::Loader(loader) => match self.by_object(loader, variable)? {
                Some(read) => Some(read),
                None => self.by_saver(loader, variable, &what)?,
            },
        };
        Ok((found.ok_or_else(|| self.absent(&what))?, false))
    }

    /// `tf.saved_model.load` goes by objects alone. Keras 3 may even aim the saver at other variables.
    fn by_object(&self, loader: &Loader, variable: &VariableId) -> Result<Option<Read>> {
        let Some(objects) = &loader.objects else { return Ok(None) };
        let Some(&number) = objects.variables.get(variable) else { return Ok(None) };
        if objects.model.saves_itself(number)
            || self.checkpoint()?.entry(OBJECT_GRAPH_KEY).is_none()
        {
            return Ok(None);
        }
        Ok(self.matching(objects)?.partner(number).and_then(objects::variable_in))
    }

    fn by_saver(&self, loader: &Loader, variable: &VariableId, what: &str) -> Result<Option<Read>> {
        let Some(restores) = &loader.saver else { return Ok(None) };
        let Some(ways) = restores.variables.get(variable) else { return Ok(None) };
        let own = self.only(ways, what)?;
        if !self.has_other_keys(restores)? {
            return Ok(Some(own.clone()));
        }
        if let Some(objects) = &loader.objects {
            return Ok(self.matching(objects)?.translate(&objects.model, own));
        }
        let listed = loader.listed.as_ref().map_err(Error::clone)?;
        self.by_full_name(listed.get(variable).unwrap_or(own))
    }

    fn in_bare_graph(
        &self,
        bare: &Bare,
        variable: &VariableId,
        name: &str,
    ) -> Result<(Read, bool)> {
        let what = format!("variable {}", quoted(name));
        let (checkpoint, in_graph) = (self.checkpoint()?, |e: Error| e.in_file(&self.home.graph));
        let node = self.survey.declared.get(variable).map_or(name, |declared| &declared.node);
        if checkpoint.entry(node).is_some() {
            if let Some(read) = bare.read_from(variable, node) {
                return Ok((read.clone(), false));
            }
            if !self.prefers_names {
                bare.check_name(variable, node, checkpoint).map_err(in_graph)?;
            }
            return Ok((Read::whole(node), true));
        }
        if let Some(read) = bare.by_restore_op(variable, name, checkpoint).map_err(in_graph)? {
            return Ok((read, false));
        }
        if let Some(ways) = bare.restores.variables.get(variable)
            && ways.iter().all(Result::is_err)
        {
            self.only(ways, &what)?;
        }
        // A graph from MLIR text may know a variable only by its `shared_name`.
        if checkpoint.entry(name).is_some() && !bare.has_variable_node(name) {
            return Ok((Read::whole(name), true));
        }
        let savers = &bare.restores.variables;
        match self.by_full_name(&Read::whole(node))? {
            Some(read) => Ok((read, true)),
            None if savers.is_empty() || savers.contains_key(variable) => Err(self.absent(&what)),
            None => Err(err!(Invalid, "the checkpoint has no value for {what}")
                .in_file(checkpoint.prefix())
                .note("no saver in the graph covers it")
                .help("save the model again with this variable in its checkpoint")),
        }
    }

    /// Where an object-based checkpoint has the variable that was called `read.key`.
    fn by_full_name(&self, read: &Read) -> Result<Option<Read>> {
        let keys = cached(&self.by_full_name, || {
            let mut keys = HashMap::<_, Vec<_>>::default();
            let objects = self.checkpoint()?.object_graph()?.unwrap_or_default().nodes;
            for attribute in objects.into_iter().flat_map(|object| object.attributes) {
                keys.entry(attribute.full_name).or_default().push(attribute.checkpoint_key);
            }
            Ok(keys)
        })?;
        match keys.get(read.key.as_str()).map_or(&[][..], Vec::as_slice) {
            [] => Ok(None),
            [key] => Ok(Some(Read { key: key.into(), ..read.clone() })),
            several => {
                let name = quoted(&read.key);
                Err(err!(Refused, "the checkpoint has several variables called {name}")
                    .in_file(self.checkpoint()?.prefix())
                    .note(format!("they are {}", listing(several)))
                    .help("give the variables distinct names, or freeze a SavedModel"))
            }
        }
    }
}
