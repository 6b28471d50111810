//! Finds the checkpoint entries that a loader would restore to a table, or to any other resource
//! that is not a variable.

use graphfrost_base::{Result, quoted};
use graphfrost_ir::Node;

use super::{Saved, cached};
use crate::load::bare::Bare;
use crate::load::keys::{Keys, Loader};
use crate::load::objects::{self, HandleObjects};
use crate::load::resource::ResourceId;
use crate::load::restore::{Read, Restored, Restores};

/// Each way in which a resource is restored: from its keys and its values.
type Ways = Vec<Restored<[Read; 2]>>;

impl Saved {
    /// Where the contents of the resource that `node` opens are, if it is restored at all.
    pub(super) fn locate_table(&self, node: &Node) -> Result<Option<[Read; 2]>> {
        let what = format!("resource {}", quoted(&node.name));
        let ways = match self.keys()? {
            Keys::Loader(Loader { saver: Some(restores), objects, .. }) => {
                self.table_by_saver(restores, objects.as_ref(), node, &what)?
            }
            Keys::Loader(Loader { objects: Some(objects), .. }) => {
                self.table_by_object(objects, node, &what)?
            }
            Keys::Loader(_) => Vec::new(),
            Keys::Bare(bare) => self.table_in_bare_graph(bare, node)?,
        };
        if ways.is_empty() { Ok(None) } else { self.only(&ways, &what).cloned().map(Some) }
    }

    fn table_by_saver(
        &self,
        restores: &Restores,
        objects: Option<&HandleObjects>,
        node: &Node,
        what: &str,
    ) -> Result<Ways> {
        let Some(ways) = restores.resources.get(&ResourceId::opened_by(node, true)) else {
            return Ok(doubt(ResourceId::may_be_unnamed(&restores.resources, node)));
        };
        let Some(objects) = objects else { return Ok(ways.clone()) };
        let [keys, values] = self.only(ways, what)?;
        if !self.has_other_keys(restores)? {
            return Ok(ways.clone());
        }
        let matching = self.matching(objects)?;
        let translate =
            |read| matching.translate(&objects.model, read).ok_or_else(|| self.absent(what));
        Ok(vec![Ok([translate(keys)?, translate(values)?])])
    }

    fn table_by_object(&self, objects: &HandleObjects, node: &Node, what: &str) -> Result<Ways> {
        let Some(&number) = objects.resources.get(&ResourceId::opened_by(node, true)) else {
            return Ok(doubt(ResourceId::may_be_unnamed(&objects.resources, node)));
        };
        let (partner, checkpoint) = (self.matching(objects)?.partner(number), self.checkpoint()?);
        match partner.and_then(|partner| objects::table_in(checkpoint, partner)) {
            None if objects.model.saves_itself(number) => Err(self.absent(what)),
            way => Ok(Vec::from_iter(way)),
        }
    }

    fn table_in_bare_graph(&self, bare: &Bare, node: &Node) -> Result<Ways> {
        let has_saver = bare.restores.resources.contains_key(&ResourceId::opened_by(node, true));
        if has_saver || bare.may_be_saved(node) && self.has_checkpoint()? {
            let ways = bare.ways_into(node, self.checkpoint()?);
            let ways = ways.map_err(|error| error.in_file(&self.home.graph))?;
            if !ways.is_empty() {
                return Ok(ways);
            }
        }
        Ok(doubt(ResourceId::may_be_unnamed(&bare.restores.resources, node)))
    }

    /// Whether any checkpoint was chosen or lies beside the graph, be it sound or not.
    fn has_checkpoint(&self) -> Result<bool> {
        let look = || Ok(self.chosen.is_some() || self.home.checkpoint_beside()?.is_some());
        cached(&self.has_checkpoint, look).copied()
    }
}

fn doubt(may_be_unnamed: bool) -> Ways {
    if may_be_unnamed {
        vec![Err("a resource that a function makes without a name".to_owned())]
    } else {
        Vec::new()
    }
}
