//! What the builder cannot hold by construction: that no value is used outside its region.

use graphfrost_base::{HashSet, Result, err};

use crate::{Graph, Region, Value};

impl Graph {
    pub fn verify(&self) -> Result<()> {
        self.verify_region(&self.body, &mut HashSet::default())
    }

    fn verify_region(&self, region: &Region, visible: &mut HashSet<Value>) -> Result<()> {
        visible.extend(&region.params);
        for node in region.nodes.iter().map(|&node| &self[node]) {
            self.verify_uses(&node.operands, visible)?;
            node.regions.iter().try_for_each(|inner| self.verify_region(inner, visible))?;
            visible.extend(&node.results);
        }
        self.verify_uses(&region.results, visible)?;
        let results = region.nodes.iter().flat_map(|&node| &self[node].results);
        for value in region.params.iter().chain(results) {
            visible.remove(value);
        }
        Ok(())
    }

    fn verify_uses(&self, used: &[Value], visible: &HashSet<Value>) -> Result<()> {
        match used.iter().find(|&&value| !visible.contains(&value) && self.tensor(value).is_none())
        {
            None => Ok(()),
            Some(&value) => {
                let origin = &self.producer(value).origin.name;
                Err(err!(Invalid, "a value of {origin} is used outside its region"))
            }
        }
    }
}
