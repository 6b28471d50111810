//! `--optimize`: the passes that make a frozen graph smaller and keep what it computes.

pub(crate) mod affine;
pub mod cse;
pub mod fold_batch_norm;
pub mod fold_constants;
pub mod fold_dropout;
pub mod remove_identities;
pub mod simplify;

use graphfrost_base::Result;
use graphfrost_ir::{Module, names};

use crate::analysis::effects::{self, Impact};
use crate::graph::{fold_branches, inline, prune};
use crate::pass::run_all;
use crate::{Changed, Context, Pass};

const ROUND: &[Pass] = &[
    remove_identities::PASS,
    prune::PASS,
    fold_constants::PASS,
    fold_dropout::PASS,
    simplify::PASS,
    fold_branches::PASS,
    inline::PASS,
    fold_batch_norm::PASS,
];

/// A pass follows a whole chain at once, so that more rounds are needed only where one pass feeds
/// another. Models take two or three.
const MOST_ROUNDS: usize = 8;

pub fn run(module: &mut Module, context: &mut Context) -> Result<()> {
    shrink(module, context)?;
    name_outputs(module);
    Ok(())
}

/// Gives the op that computes each output the output's name, so that it needs no `Identity`.
pub(crate) fn name_outputs(module: &mut Module) {
    let Some(id) = module.graph else { return };
    for (index, output) in module[id].outputs().to_vec().into_iter().enumerate().rev() {
        let (graph, (name, port)) = (&module[id], names::split_tensor(&output.name));
        let value = graph.returned()[index];
        let node = graph.producer(value);
        // Variables and tables may go by their nodes' names.
        let is_plain =
            !graph.is_param(node) && effects::own_impact(module, graph, node) == Impact::Pure;
        if is_plain && !name.is_empty() && graph.port_index(value) == Some(port as usize) {
            module[id][node].name = name.into();
        }
    }
}

pub(crate) fn shrink(module: &mut Module, context: &mut Context) -> Result<()> {
    for _ in 0..MOST_ROUNDS {
        if run_all(ROUND, module, context)? == Changed::No {
            return Ok(());
        }
    }
    run_all(&[remove_identities::PASS, prune::PASS], module, context).map(drop)
}
