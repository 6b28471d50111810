//! Finds a tensor by any name that `inspect` shows for it.

use graphfrost_base::{Error, ErrorKind, Result, did_you_mean, err, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::declared_variables;
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::{Tensor, names};

/// Remembers what it passed, in order to offer near names.
pub struct TensorSearch<'a> {
    name: &'a str,
    passed: Vec<String>,
    /// Why a variable that might be the one could not be read.
    failure: Option<Error>,
}

impl<'a> TensorSearch<'a> {
    pub fn new(name: &'a str) -> Self {
        Self { name, passed: Vec::new(), failure: None }
    }

    fn is(&mut self, candidate: &str) -> bool {
        self.passed.push(candidate.to_owned());
        candidate == self.name || (candidate, 0) == names::split_tensor(self.name)
    }

    pub fn in_graph(&mut self, model: &Loaded) -> Result<Option<Tensor>> {
        let mut by_node = None;
        for (variable, declared) in declared_variables(&model.module) {
            let saved = model.saved.variable(&variable);
            match &saved {
                Ok(saved) if self.is(&saved.label) => return Ok(Some(saved.value.clone())),
                Err(error) if error.kind() != ErrorKind::Invalid => {
                    self.failure = Some(error.clone())
                }
                _ => {}
            }
            if self.is(&declared.node) || self.is(declared.name(&variable)) {
                by_node.get_or_insert(saved.map(|saved| saved.value));
            }
        }
        let Some(graph) = model.module.graph.map(|graph| &model.module[graph]) else {
            return Ok(None);
        };
        let mut constants =
            graph.nodes().map(|node| &graph[node]).filter(|node| node.op == "Const");
        let constant =
            || Some(constants.find(|node| self.is(&node.name))?.attrs.get("value")?.to_tensor());
        by_node.or_else(constant).transpose()
    }

    pub fn in_checkpoint(&mut self, checkpoint: &Checkpoint) -> Result<Option<Tensor>> {
        if checkpoint.entry(self.name).is_some() {
            return checkpoint.tensor(self.name).map(Some);
        }
        let names = checkpoint.layer_names()?;
        let found = names.iter().find(|(_, name)| self.is(name));
        found.map(|(key, _)| checkpoint.tensor(key)).transpose()
    }

    pub fn into_error(self) -> Error {
        self.failure.unwrap_or_else(|| {
            let near = did_you_mean(self.name, self.passed.iter().map(String::as_str));
            err!(Usage, "there is no tensor {}", quoted(self.name))
                .help(near.unwrap_or_else(|| "inspect without --tensor lists them".into()))
        })
    }
}
