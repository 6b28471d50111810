//! Which tensors are a model's weights, and what they are called.

use std::path::Path;

use graphfrost_base::{IndexMap, Reads, Result, err, quoted};
use graphfrost_checkpoint::Checkpoint;
use graphfrost_import::{Request, Signatures, declared_variables};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::saved_model::KEPT_VARIABLES_INIT_OP;
use graphfrost_ir::{DType, Initial, Module, Tensor};
use graphfrost_ops::{Trait, having};

use super::{Entry, Source, Weights};
use crate::files::{Model, ModelOrCheckpoint, OpenedModel};
use crate::{FileKind, mapped};

impl Weights {
    /// Only the request's tags and checkpoint count.
    pub(crate) fn open_with(path: &Path, request: &Request) -> Result<Self> {
        match ModelOrCheckpoint::open(path)? {
            ModelOrCheckpoint::Checkpoint(_)
                if request.tags.is_some() || request.checkpoint.is_some() =>
            {
                Err(err!(Usage, "this is a checkpoint, and no model").in_file(path).help(
                    "leave out --tags and --checkpoint, or give the model that it belongs to",
                ))
            }
            ModelOrCheckpoint::Checkpoint(checkpoint) => Self::of_checkpoint(checkpoint),
            ModelOrCheckpoint::Model(model) => {
                let weights = Self::of_model(&model, request)
                    .map_err(|error| error.in_file(model.input.path()))?;
                for file in &model.access.reads.paths() {
                    weights.reads.add(file);
                }
                Ok(Self { graph: Some(model.input), notes: model.notes, ..weights })
            }
        }
    }

    fn empty() -> Self {
        Self {
            all: IndexMap::default(),
            checkpoint: None,
            graph: None,
            reads: Reads::default(),
            notes: Vec::new(),
        }
    }

    fn of_checkpoint(checkpoint: Checkpoint) -> Result<Self> {
        let mut weights = Self::empty();
        for file in &checkpoint.files() {
            weights.reads.add(file);
        }
        for ((key, name), (_, header)) in
            checkpoint.layer_names()?.into_iter().zip(checkpoint.entries())
        {
            let (dtype, shape) = (header.dtype, header.shape.clone());
            weights.all.insert(name, Entry { dtype, shape, source: Source::Saved(key) });
        }
        Ok(Self { checkpoint: Some(checkpoint), ..weights })
    }

    fn of_model(model: &OpenedModel, request: &Request) -> Result<Self> {
        let home = model.home();
        let chosen = request.checkpoint.as_deref().map(Checkpoint::locate).transpose()?;
        let is_saved_model = model.model.kind() == FileKind::SavedModel;
        // All graphs of a SavedModel share its checkpoint, so none need be chosen or read. A
        // TensorFlow 2 model with no variables still has one, with only strings about its objects.
        if is_saved_model
            && request.tags.is_none()
            && let Ok(checkpoint) = home.open_checkpoint(chosen.as_deref())
            && checkpoint.entries().any(|(_, header)| header.dtype != DType::STRING)
        {
            return Self::of_checkpoint(checkpoint);
        }
        let (modules, has_saved_variables) = match &model.model {
            Model::Mlir(source) => {
                let modules = source.modules()?;
                let has_variables = modules.iter().any(|it| !declared_variables(it).is_empty());
                (modules, has_variables)
            }
            Model::Protobuf(_) => {
                let loaded = model.load(&Request {
                    signatures: Signatures::None,
                    every_function: true,
                    ..request.clone()
                })?;
                // As in `inspect`, a SavedModel's checkpoint counts if it has any variable at all.
                let has_own = is_saved_model
                    && !declared_variables(&loaded.module).is_empty()
                    && home.open_checkpoint(None).is_ok();
                let has_variables = has_own || chosen.is_none() && is_restored(&loaded)?;
                (vec![loaded.module], has_variables)
            }
        };
        if has_saved_variables || chosen.is_some() {
            return Self::of_checkpoint(home.open_checkpoint(chosen.as_deref())?);
        }
        let mut weights = Self::empty();
        modules.iter().try_for_each(|module| weights.add_constants(model, module))?;
        Ok(weights)
    }

    /// Adds the global tensors of MLIR text, and the float constants.
    fn add_constants(&mut self, model: &OpenedModel, module: &Module) -> Result<()> {
        for (name, global) in &module.globals {
            if let Some(Initial::Tensor(tensor)) = &global.value {
                self.add_constant(name.to_string(), tensor.clone())?;
            }
        }
        for (id, func) in module.functions() {
            let is_graph =
                module.graph == Some(id) || crate::mlir::main_function(module) == Some(id);
            for (index, node) in func.nodes_where(mapped::is_constant).into_iter().enumerate() {
                let tensor = mapped::constant(model, func, node)?;
                // A function's scalars are a part of its formula.
                if !tensor.dtype().is_float() || !is_graph && tensor.dims().is_empty() {
                    continue;
                }
                let own = match func[node].name.as_str() {
                    "" => format!("{}_{index}", func.op(node)),
                    name => name.to_owned(),
                };
                let name = if is_graph { own } else { format!("{}/{own}", func.name()) };
                self.add_constant(name, tensor)?;
            }
        }
        Ok(())
    }

    fn add_constant(&mut self, name: String, tensor: Tensor) -> Result<()> {
        if self.all.contains_key(&name) {
            return Err(err!(Invalid, "two constants are called {}", quoted(&name))
                .help("rename one, or freeze the graph first"));
        }
        let (dtype, shape) = (tensor.dtype(), tensor.shape());
        self.all.insert(name, Entry { dtype, shape, source: Source::Constant(tensor) });
        Ok(())
    }
}

/// Whether the graph takes variables from a checkpoint. One that merely lies beside it, and has
/// none of them, is another model's.
fn is_restored(loaded: &Loaded) -> Result<bool> {
    if is_frozen_with_state(&loaded.module) {
        return Ok(false);
    }
    let mut first_error = None;
    for variable in declared_variables(&loaded.module).keys().filter(|it| loaded.saved.restores(it))
    {
        match loaded.saved.variable(variable) {
            Ok(_) => return Ok(true),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    first_error.map_or(Ok(false), Err)
}

/// Whether `freeze --mutable keep` wrote the graph, whose constants then hold its variables' values.
fn is_frozen_with_state(module: &Module) -> bool {
    let graph = module.graph_body();
    let has_init_op = graph.nodes().any(|node| graph[node].name == KEPT_VARIABLES_INIT_OP);
    has_init_op && !module.has_op(having(Trait::Restores))
}
