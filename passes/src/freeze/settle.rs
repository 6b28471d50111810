//! The heart of freezing. A frozen variable can decide a branch that holds the only write to
//! another, so the passes repeat until nothing changes.

use graphfrost_base::{HashMap, IndexSet, Result, limits};
use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Initial, Module, key};

use super::FrozenVariable;
use super::starts::Starts;
use crate::analysis::resources::Resources;
use crate::findings::UnseenWrite;
use crate::graph::{fold_branches, inline, prune, remove_scaffolding};
use crate::pass::run_all;
use crate::variables::{
    bind_globals, drop_idle_reads, drop_unseen_writes, freeze_globals, optimize_globals,
    promote_var_handles, readonly_references, unstack_handles,
};
use crate::{Changed, Context, Options};

pub struct Settler<'a> {
    starts: &'a Starts<'a>,
    drops_unseen_writes: bool,
    /// See [`super::Settings::keeps_branches`].
    pub keeps_branches: bool,
    /// See [`super::Settings::keeps_idle_reads`].
    pub keeps_idle_reads: bool,
    /// The variables frozen so far.
    pub frozen: Vec<FrozenVariable>,
    pub dropped_writes: Vec<UnseenWrite>,
}

impl<'a> Settler<'a> {
    pub fn new(starts: &'a Starts<'a>, drops_unseen_writes: bool) -> Self {
        Self {
            starts,
            drops_unseen_writes,
            keeps_branches: false,
            keeps_idle_reads: false,
            frozen: Vec::new(),
            dropped_writes: Vec::new(),
        }
    }

    /// Leaves the variables that are written, and those that have no value, as they are.
    pub fn settle(&mut self, module: &mut Module, context: &mut Context) -> Result<()> {
        let mut rounds = 0;
        loop {
            self.simplify(module, context)?;
            rounds += 1;
            if !has_variables(module) || rounds > limits::FREEZING_ROUNDS {
                return Ok(());
            }
            let mut changed = unstack_handles::PASS.run(module, context)?;
            changed |= self.freeze_read_only(module, context)?;
            if changed == Changed::No && self.drops_unseen_writes {
                changed = drop_unseen_writes::PASS.run(module, context)?;
                self.dropped_writes.append(&mut context.findings.dropped_writes);
            }
            if changed == Changed::No {
                return Ok(());
            }
        }
    }

    /// Stops counting the frozen variables whose constants are not in `module`.
    pub fn forget_cut_off(&mut self, module: &Module) {
        let constants = module.functions().flat_map(|(_, func)| {
            func.nodes_where(|op| op == "Const").into_iter().map(move |node| &func[node].name)
        });
        let names: IndexSet<_> = constants.collect();
        self.frozen.retain(|it| names.contains(&it.name));
    }

    fn simplify(&self, module: &mut Module, context: &mut Context) -> Result<()> {
        if self.keeps_branches {
            inline::PASS.run(module, context)?;
            tidy(module, context)?;
        } else {
            simplify(module, context)?;
        }
        if !self.keeps_idle_reads && drop_idle_reads::PASS.run(module, context)? == Changed::Yes {
            tidy(module, context)?;
        }
        Ok(())
    }

    fn freeze_read_only(&mut self, module: &mut Module, context: &mut Context) -> Result<Changed> {
        let resources = Resources::of(module)?;
        let freezable = read_only_variables(module, &resources, self.starts);
        if freezable.is_empty() {
            return Ok(Changed::No);
        }
        lift(module, resources, self.starts, &freezable, &freezable, context)?;
        optimize_globals::PASS.run(module, context)?;
        self.frozen.extend(globals(module));
        freeze_globals::PASS.run(module, context)?;
        // A handle that cannot be promoted stays, and must not keep the loop going.
        let remains = |variable: &VariableId| freezable.contains(variable);
        Ok((opened_variables(module).filter(remains).collect::<IndexSet<_>>().len()
            < freezable.len())
        .into())
    }
}

/// What each global tensor of the module will be, once it is frozen.
fn globals(module: &Module) -> impl Iterator<Item = FrozenVariable> {
    let graph = module.graph_body();
    let params = graph.params().iter().map(|&param| &graph[param].attrs);
    let bound: HashMap<_, _> =
        params.filter_map(|attrs| Some((attrs.func(key::BOUND_INPUT)?, attrs))).collect();
    module.globals.iter().map(move |(symbol, global)| FrozenVariable {
        name: symbol.clone(),
        variable: bound.get(symbol.as_str()).and_then(|attrs| VariableId::recorded_in(attrs)),
        bytes: match &global.value {
            Some(Initial::Tensor(value)) => value.byte_len(),
            _ => 0,
        },
    })
}

/// Inlines, folds branches and prunes, until none is left to fold.
pub fn simplify(module: &mut Module, context: &mut Context) -> Result<()> {
    loop {
        inline::PASS.run(module, context)?;
        let folded = fold_branches::PASS.run(module, context)?;
        tidy(module, context)?;
        if folded == Changed::No {
            return Ok(());
        }
    }
}

fn tidy(module: &mut Module, context: &mut Context) -> Result<()> {
    run_all(&[remove_scaffolding::PASS, prune::PASS], module, context).map(drop)
}

/// Makes global tensors of the `wanted` variables. Those that are refs must be `read_only` too.
pub fn lift(
    module: &mut Module,
    resources: Resources,
    starts: &Starts,
    wanted: &IndexSet<VariableId>,
    read_only: &IndexSet<VariableId>,
    context: &mut Context,
) -> Result<()> {
    let options =
        Options { variables: Some(read_only), resources: Some(resources), ..Options::default() };
    readonly_references::PASS.run_with(module, options, context)?;
    let options = Options { variables: Some(wanted), ..Options::default() };
    promote_var_handles::PASS.run_with(module, options, context)?;
    bind_globals::STEP.run(module, context, |module, _| {
        bind_globals::bind(module, &mut |module, variable| {
            starts.get(variable).and_then(|start| Ok((start.label.clone(), start.initial(module)?)))
        })
    })?;
    if starts.loaded.has_object_graph {
        name_after_globals(module);
    }
    Ok(())
}

/// TensorFlow 2 numbers its variables' nodes arbitrarily, so their constants take the variables' names.
fn name_after_globals(module: &mut Module) {
    for id in module.function_ids() {
        for param in module[id].params().to_vec() {
            let node = &mut module[id][param];
            if let Some(symbol) = node.attrs.func(key::BOUND_INPUT) {
                node.name = symbol.into();
            }
        }
    }
}

/// The variable of each node that opens one.
pub fn opened_variables(module: &Module) -> impl Iterator<Item = VariableId> {
    module.functions().flat_map(|(_, func)| variable::opened_in(func)).map(|(_, variable)| variable)
}

fn has_variables(module: &Module) -> bool {
    opened_variables(module).next().is_some()
}

/// The variables that have a value and keep it.
fn read_only_variables(
    module: &Module,
    resources: &Resources,
    starts: &Starts,
) -> IndexSet<VariableId> {
    let is_read_only = resources[module.graph_id()].read_only();
    opened_variables(module)
        .filter(|variable| {
            is_read_only(&variable.into())
                && !starts.is_spared(variable)
                && starts.get(variable).is_ok()
        })
        .collect()
}
