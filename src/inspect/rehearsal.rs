//! Runs `freeze`'s pipeline, short of reading and writing weights. That shows what would stop it,
//! and gives the graph to describe.

use graphfrost_base::{Error, HashSet, Result, err};
use graphfrost_ir::loaded::{Loaded, Signature};
use graphfrost_ir::names::NodesByName;
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Function, Module, ValueId, order};
use graphfrost_passes::Context;
use graphfrost_passes::freeze::{self, Settings, WritePolicy};
use graphfrost_passes::graph::lower_entry;

use super::GraphForm;

/// One signature, or some outputs, as near to frozen as they can be brought.
pub struct Rehearsal {
    /// It has a graph.
    pub module: Module,
    pub form: GraphForm,
    /// The key and the tensor of each.
    pub inputs: Vec<(String, String)>,
    pub outputs: Vec<(String, String)>,
    /// The variables that the outputs need, whether or not they became constants.
    pub variables: HashSet<VariableId>,
    /// The error that `freeze` would give.
    pub obstacle: Option<Error>,
}

impl Rehearsal {
    /// If `freeze` would stop, this keeps the written variables, then all variables, and at last
    /// takes the graph as it was saved.
    pub fn of(model: &Loaded, signature: Option<&Signature>, settings: &Settings) -> Self {
        if signature.is_none() && settings.outputs.is_empty() {
            let obstacle = graphfrost_ir::verify::check(&model.module).err();
            let obstacle = obstacle.unwrap_or_else(|| {
                err!(Usage, "nothing in the graph looks like an output")
                    .help("name one with --outputs")
            });
            return Self::as_saved(model, signature, settings, obstacle);
        }
        let obstacle = match Self::frozen(model, signature, settings) {
            Ok(frozen) => return Self { obstacle: frozen.check_size().err(), ..frozen },
            Err(obstacle) => obstacle,
        };
        let lenient = Settings { may_need_its_process: true, ..settings.clone() };
        let keeping_written = Settings {
            mutable: WritePolicy::Keep,
            always_drop_unseen_writes: true,
            ..lenient.clone()
        };
        let keeping_all =
            Settings { spared: freeze::opened_variables(&model.module).collect(), ..lenient };
        for (settings, form) in
            [(keeping_written, GraphForm::PartlyFrozen), (keeping_all, GraphForm::Unfrozen)]
        {
            if let Ok(nearest) = Self::frozen(model, signature, &settings) {
                return Self { form, obstacle: Some(obstacle), ..nearest };
            }
        }
        Self::as_saved(model, signature, settings, obstacle)
    }

    fn frozen(model: &Loaded, signature: Option<&Signature>, settings: &Settings) -> Result<Self> {
        let mut frozen = freeze::run(model, signature, settings, &mut Context::default())?;
        let constants = frozen.variables.into_iter().filter_map(|it| it.variable);
        let kept = variable::opened_in(frozen.module.graph_body()).map(|(_, variable)| variable);
        let variables = constants.chain(kept).collect();
        let lowered = lower_entry::lower(&mut frozen.module, &mut Context::default())?;
        let inputs =
            frozen.inputs.into_iter().map(|it| (it.key, lowered.inputs[&it.param].clone()));
        Ok(Self {
            module: frozen.module,
            form: GraphForm::Frozen,
            inputs: inputs.collect(),
            outputs: frozen.outputs.into_iter().zip(lowered.outputs).collect(),
            variables,
            obstacle: None,
        })
    }

    fn as_saved(
        model: &Loaded,
        signature: Option<&Signature>,
        settings: &Settings,
        obstacle: Error,
    ) -> Self {
        let (inputs, mut outputs) = match signature {
            Some(signature) => [&signature.inputs, &signature.outputs]
                .map(|ends| ends.iter().map(|it| (it.key.clone(), it.tensor.clone())).collect())
                .into(),
            None => (Vec::new(), Vec::new()),
        };
        outputs.extend(settings.outputs.iter().map(|name| (name.clone(), name.clone())));
        let mut saved = Self {
            module: model.module.clone(),
            form: GraphForm::AsSaved,
            inputs,
            outputs,
            variables: HashSet::default(),
            obstacle: Some(obstacle),
        };
        let graph = model.module.graph_body();
        let outputs = saved.values(&saved.outputs).into_iter().flatten();
        let is_needed = order::ancestors(graph, outputs.map(|value| graph.producer(value)));
        let needed = variable::opened_in(graph).filter(|&(node, _)| is_needed[node]);
        saved.variables = needed.map(|(_, variable)| variable).collect();
        saved
    }

    fn check_size(&self) -> Result<()> {
        graphfrost_export::container(&self.module.clone().into())?.check_size()
    }

    pub fn graph(&self) -> &Function {
        self.module.graph_body()
    }

    /// The value of each of [`Self::inputs`] or [`Self::outputs`], if the graph has it.
    pub fn values(&self, ends: &[(String, String)]) -> Vec<Option<ValueId>> {
        let nodes = NodesByName::of(self.graph());
        ends.iter().map(|(_, tensor)| nodes.value(self.graph(), tensor)).collect()
    }
}
