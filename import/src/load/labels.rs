//! The names by which users know their variables.
//!
//! TensorFlow 2 numbers its nodes anew at each save, so there the checkpoint's names are better.

use graphfrost_base::{HashMap, HashSet, IndexMap, Result};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_ir::Name;

pub struct Labels {
    by_key: IndexMap<String, String>,
    taken: HashSet<String>,
}

impl Labels {
    /// `restored` has a key for each variable. One that several share names none of them.
    pub fn new<'a>(
        checkpoint: &Checkpoint,
        restored: impl Iterator<Item = &'a Name>,
    ) -> Result<Self> {
        let mut readers = HashMap::<&str, usize>::default();
        for key in restored {
            *readers.entry(key).or_default() += 1;
        }
        let mut by_key = checkpoint.layer_names()?;
        by_key.retain(|key, _| readers.get(key.as_str()).is_none_or(|&count| count == 1));
        Ok(Self { taken: by_key.values().cloned().collect(), by_key })
    }

    /// The label of the variable that has `key` in the checkpoint and `name` in the graph.
    pub fn of<'a>(&'a self, key: &str, name: &'a str) -> &'a str {
        let label = self.by_key.get(key);
        label
            .filter(|label| !is_bookkeeping(label) || self.taken.contains(name))
            .map_or(name, |l| l)
    }
}

pub fn is_object_key(key: &str) -> bool {
    key.contains("/.ATTRIBUTES/")
}

/// Whether a path leads through attributes that Keras keeps for itself.
fn is_bookkeeping(path: &str) -> bool {
    ["_", "keras_api/", "layer_with_weights-", "layer-"].iter().any(|start| path.starts_with(start))
}
