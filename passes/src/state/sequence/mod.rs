//! Turns graphs into sequences.
//!
//! The nodes are sorted, control edges and `NoOp`s go, and each TensorFlow 1 cond becomes an
//! `IfRegion`. Refuses a TensorFlow 1 loop, and a race: a write with no path to or from another
//! access to its variable.

mod guards;
mod races;
mod raise;
mod schedule;

use graphfrost_base::Result;
use graphfrost_ir::{BodyKind, FuncId, Module, order};

use self::guards::Guards;
use crate::analysis::aliases::{Aliases, CallerHandles};
use crate::analysis::effects::Impacts;
use crate::analysis::resources::Resources;
use crate::{Bodies, Changed, Pass};

pub const PASS: Pass = Pass {
    name: "sequence",
    tensorflow_name: Some("tf-executor-to-functional-conversion"),
    summary: "Turn graphs into functional form, and TensorFlow 1 conds into IfRegion",
    takes: Bodies::Graphs,
    options: &[],
    apply: |module, options, _| {
        let functions = options.functions.map_or_else(|| module.function_ids(), <[_]>::to_vec);
        super::atomically(module, |module| run(module, &functions))
    },
};

struct Analyses {
    resources: Resources,
    impacts: Impacts,
    aliases: Aliases,
}

/// Converts those of `functions` that are graphs. A refusal may leave some converted.
fn run(module: &mut Module, functions: &[FuncId]) -> Result<Changed> {
    let resources = Resources::of(module)?;
    let aliases = Aliases::of(module, &resources, CallerHandles::Distinct);
    let known = Analyses { resources, aliases, impacts: Impacts::of(module)? };
    let mut plans = Vec::new();
    for &id in functions.iter().filter(|&&id| module[id].kind == BodyKind::Graph) {
        let order = order::topological(&module[id])?;
        let guards = Guards::of(&module[id], &order)?;
        races::check(module, id, &order, &guards, &known)?;
        plans.push((id, order, guards));
    }
    let changed = !plans.is_empty();
    for (id, order, guards) in plans {
        raise::run(&mut module[id], order, &guards)?;
    }
    Ok(changed.into())
}
