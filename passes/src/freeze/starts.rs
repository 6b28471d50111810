//! The value that each variable has once the model is loaded: the init op's, or else the checkpoint's.

use std::cell::RefCell;
use std::rc::Rc;

use graphfrost_base::{HashMap, HashSet, IndexMap, Result, count, err};
use graphfrost_ir::loaded::Loaded;
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{Initial, Module, Name, Tensor, names};

use crate::{Context, edit};

#[derive(Clone, Debug)]
pub struct Start {
    /// What the variable's user calls it, fit to name a node.
    pub label: Name,
    pub value: StartValue,
    is_guess: bool,
}

#[derive(Clone, Debug)]
pub enum StartValue {
    Tensor(Tensor),
    /// The result of this module's graph, which is pure and takes nothing.
    Computed(Rc<Module>),
}

impl Start {
    /// The value, as `module` can use it.
    pub fn initial(&self, module: &mut Module) -> Result<Initial> {
        match &self.value {
            StartValue::Tensor(tensor) => Ok(Initial::Tensor(tensor.clone())),
            StartValue::Computed(source) => {
                let id =
                    edit::adopt(module, source, edit::private(source[source.graph_id()].clone()))?;
                Ok(Initial::Computed(module[id].name().clone()))
            }
        }
    }
}

/// A failure is kept until the variable turns out to be needed.
pub struct Starts<'a> {
    pub loaded: &'a Loaded,
    saved: RefCell<IndexMap<VariableId, Result<Start>>>,
    set_by_init: HashMap<VariableId, Result<Start>>,
    spared: HashSet<VariableId>,
}

impl<'a> Starts<'a> {
    pub fn new(loaded: &'a Loaded) -> Self {
        Self {
            loaded,
            saved: RefCell::default(),
            set_by_init: HashMap::default(),
            spared: HashSet::default(),
        }
    }

    /// Keeps these variables from being frozen from now on.
    pub fn spare(&mut self, variables: &HashSet<VariableId>) {
        self.spared.clone_from(variables);
    }

    pub fn is_spared(&self, variable: &VariableId) -> bool {
        self.spared.contains(variable)
    }

    pub fn get(&self, variable: &VariableId) -> Result<Start> {
        if let Some(start) = self.set_by_init.get(variable) {
            return start.clone();
        }
        let look_up = || {
            if variable.is_anonymous() {
                return Err(err!(
                    Invalid,
                    "an anonymous variable is read, but nothing gives it a value"
                ));
            }
            let saved = self.loaded.saved.variable(variable)?;
            Ok(Start {
                label: label(&saved.label),
                value: StartValue::Tensor(saved.value),
                is_guess: saved.is_guess,
            })
        };
        self.saved.borrow_mut().entry(variable.clone()).or_insert_with(look_up).clone()
    }

    /// Whether loading the model gives the variable a value, or is meant to.
    pub fn is_initialized(&self, variable: &VariableId) -> bool {
        self.set_by_init.contains_key(variable) || self.loaded.saved.restores(variable)
    }

    pub fn label(&self, variable: &VariableId) -> Name {
        self.get(variable).map_or_else(|_| label(&variable.name), |start| start.label)
    }

    pub fn set_by_init(&mut self, variable: VariableId, value: Result<StartValue>) {
        let label = self.label(&variable);
        self.set_by_init
            .insert(variable, value.map(|value| Start { label, value, is_guess: false }));
    }

    pub fn warn_of_guesses(&self, context: &mut Context) {
        let guessed = self.saved.borrow().values().flatten().filter(|start| start.is_guess).count();
        if guessed > 0 {
            let variables = count(guessed, "variable");
            context.warn(format!("the graph does not say how it is restored, so the checkpoint's tensors of the same names are taken for {variables}"));
        }
    }
}

fn label(name: &str) -> Name {
    names::legal(if name.is_empty() { "variable" } else { name }).into()
}
