//! Names for people, in place of keys like `layer_with_weights-0/kernel/.ATTRIBUTES/VARIABLE_VALUE`.

use graphfrost_base::{HashMap, IndexMap, Result};

use crate::Checkpoint;

const VARIABLE_SUFFIX: &str = "/.ATTRIBUTES/VARIABLE_VALUE";

impl Checkpoint {
    /// A distinct, readable name for every key, in the keys' order.
    ///
    /// It is the variable's own name, such as `dense/kernel`, if that tells it from the others;
    /// else the path of attributes that leads to it; else the key.
    pub fn layer_names(&self) -> Result<IndexMap<String, String>> {
        let graph = self.object_graph()?.unwrap_or_default();
        let own_names: HashMap<&str, &str> = (graph.nodes.iter())
            .flat_map(|node| &node.attributes)
            .filter(|attribute| is_telling(&attribute.full_name))
            .map(|attribute| (&*attribute.checkpoint_key, &*attribute.full_name))
            .collect();
        let candidates = |key| [own_names.get(key).map(|&name| name.to_owned()), path(key)];
        let candidates: Vec<_> = self.keys().map(candidates).collect();

        // A name is taken only if no other key could take it, or is it.
        let mut claims = HashMap::<&str, Option<&str>>::default();
        for (key, names) in self.keys().zip(&candidates) {
            for name in names.iter().flatten().map(String::as_str).chain([key]) {
                let claim = claims.entry(name).or_insert(Some(key));
                *claim = claim.filter(|&claimant| claimant == key);
            }
        }
        let named = self.keys().zip(&candidates).map(|(key, names)| {
            let name = names.iter().flatten().find(|name| claims[name.as_str()].is_some());
            (key.to_owned(), name.map_or(key, String::as_str).to_owned())
        });
        Ok(named.collect())
    }
}

/// A variable that was given no name is called `Variable`, `Variable_1` and so on.
fn is_telling(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    !matches!(stem, "" | "Variable" | "variable")
}

/// The object path in a TensorFlow 2 key, without its markers and escapes.
fn path(key: &str) -> Option<String> {
    let path = match key.strip_suffix(VARIABLE_SUFFIX) {
        Some(path) => path.to_owned(),
        None => key.split_once("/.ATTRIBUTES/").map(|(object, part)| format!("{object}/{part}"))?,
    };
    let path = path.replace("/.OPTIMIZER_SLOT/", "/");
    Some(path.split("..").map(|part| part.replace(".S", "/")).collect::<Vec<_>>().join("."))
}
