//! The one door to a pass: `opt`, `freeze` and the tests all go through its [`Pass`].

use graphfrost_base::{IndexMap, IndexSet, Result, err, quoted};
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{FuncId, Module, NodeId};

use crate::analysis::resources::Resources;
use crate::rewriter::Rewriter;
use crate::{Changed, Context};

pub struct Pass {
    pub name: &'static str,
    /// TensorFlow's name for it, if TensorFlow has it.
    pub tensorflow_name: Option<&'static str>,
    pub summary: &'static str,
    pub takes: Bodies,
    /// The name and meaning of each option.
    pub options: &'static [(&'static str, &'static str)],
    /// Only [`Self::run_with`] calls it.
    pub(crate) apply: fn(&mut Module, Options, &mut Context) -> Result<Changed>,
}

/// The kind of function body that a pass works on. It leaves a body of the other kind as it is,
/// and refuses if that is the one that it was asked to edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bodies {
    Graphs,
    Sequences,
    Either,
}

impl Pass {
    pub fn run(&self, module: &mut Module, context: &mut Context) -> Result<Changed> {
        self.run_with(module, Options::default(), context)
    }

    pub fn run_with(
        &self,
        module: &mut Module,
        options: Options,
        context: &mut Context,
    ) -> Result<Changed> {
        let changed = (self.apply)(module, options, context)?;
        context.finish_step(self.name, module, changed)?;
        Ok(changed)
    }
}

pub fn run_all(passes: &[Pass], module: &mut Module, context: &mut Context) -> Result<Changed> {
    let mut changed = Changed::No;
    for pass in passes {
        changed |= pass.run(module, context)?;
    }
    Ok(changed)
}

/// A step of freezing that is no pass, since it needs more than a module: `opt` cannot run it.
pub struct Step {
    pub name: &'static str,
    pub summary: &'static str,
}

impl Step {
    pub(crate) fn run<T>(
        &self,
        module: &mut Module,
        context: &mut Context,
        edit: impl FnOnce(&mut Module, &mut Context) -> Result<T>,
    ) -> Result<T> {
        let outcome = edit(module, context)?;
        context.finish_step(self.name, module, Changed::Yes)?;
        Ok(outcome)
    }
}

/// What a pass is told. Users give the named options; the rest is for pipelines, which know more.
#[derive(Default)]
pub struct Options<'a> {
    /// Each `{name=value}`. All are among those that the pass declares.
    pub(crate) named: IndexMap<String, String>,
    /// The only variables to work on.
    pub(crate) variables: Option<&'a IndexSet<VariableId>>,
    /// The only functions to work on.
    pub(crate) functions: Option<&'a [FuncId]>,
    /// The nodes to leave as they are.
    pub(crate) spares: Option<fn(&Rewriter, NodeId) -> bool>,
    /// Whether each variable that becomes a parameter is sure to hold a value.
    pub(crate) are_initialized: bool,
    /// The variables that get a parameter even if their first values are not read.
    pub(crate) carried: Option<&'a IndexSet<VariableId>>,
    /// The analysis of the module as it is, so that the pass need not repeat it.
    pub(crate) resources: Option<Resources>,
}

impl Options<'_> {
    pub(crate) fn one(name: &str, value: impl ToString) -> Self {
        Self { named: IndexMap::from_iter([(name.into(), value.to_string())]), ..Self::default() }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.named.get(name).map(String::as_str)
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool> {
        match self.get(name) {
            None | Some("false" | "0") => Ok(false),
            Some("" | "true" | "1") => Ok(true),
            Some(other) => {
                Err(err!(Usage, "option {name} is true or false, not {}", quoted(other)))
            }
        }
    }

    pub(crate) fn wants(&self, variable: &VariableId) -> bool {
        self.variables.is_none_or(|wanted| wanted.contains(variable))
    }
}
