//! Rewrites compound operations on variables as reads, pure arithmetic and writes.
//!
//! Takes either kind of body, and refuses nothing: an op with no exact expansion stays, and a
//! warning lists it. The new nodes keep the op's device, and one of them keeps its name.

mod counters;
mod expansion;
mod indexed;
mod optimizers;

use graphfrost_base::{IndexSet, Result, listing};
use graphfrost_ir::{BodyKind, DType, Function, Module, NodeId};
use graphfrost_ops::{Declined, NodeView, Trait, having, row};

use self::expansion::{Expansion, Op};
use crate::{Bodies, Changed, Context, Pass, edit};

pub const PASS: Pass = Pass {
    name: "decompose-resource-ops",
    tensorflow_name: Some("tf-device-decompose-resource-ops"),
    summary: "Rewrite optimizer updates, scatters and the like as reads, arithmetic and writes",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

/// Builds what an op computes.
type Decomposition = for<'k> fn(Op<'k>);

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let outcome = decompose(module)?;
    if !outcome.unlocked.is_empty() {
        context.warn(format!(
            "these updates are no longer atomic, so use_locking is lost: {}",
            listing(&outcome.unlocked)
        ));
    }
    if !outcome.left.is_empty() {
        context.warn(format!("these compound ops were not decomposed: {}", listing(&outcome.left)));
    }
    Ok(outcome.changed.into())
}

#[derive(Default)]
struct Outcome {
    changed: bool,
    /// The kinds of op that held a lock on their variables.
    unlocked: IndexSet<String>,
    /// The kinds of compound op that remain.
    left: IndexSet<String>,
}

fn decompose(module: &mut Module) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    for id in module.function_ids() {
        let func = &mut module[id];
        let has_frames = edit::has_v1_control_flow(func);
        for node in func.nodes_where(having(Trait::Compound)) {
            let name = func.op(node).to_owned();
            let Some((rule, dtype)) = rule(func, node)?.zip(variable_dtype(func, node)) else {
                outcome.left.insert(name);
                continue;
            };
            // These always lock, which matters where nothing else orders two of them.
            let counts = matches!(&*name, "AssignAddVariableOp" | "AssignSubVariableOp");
            if func[node].attrs.flag("use_locking") || counts && func.kind == BodyKind::Graph {
                outcome.unlocked.insert(name);
            }
            let expansion = Expansion::new(func, node, dtype, has_frames);
            rule(&expansion);
            expansion.finish();
            outcome.changed = true;
        }
    }
    Ok(outcome)
}

fn rule(func: &Function, node: NodeId) -> Result<Option<Decomposition>> {
    let op = NodeView::of(func, node);
    if op.is(Trait::UsesGenerator) {
        return Declined::optional(counters::generator_rule(func, &op));
    }
    let optimizer = Declined::optional(optimizers::rule(func, &op))?;
    Ok(optimizer.or(indexed::rule(&op)).or(counters::rule(&op)))
}

/// The dtype that the op's variables hold: the handle's subtype, or else what the op implies.
fn variable_dtype(func: &Function, node: NodeId) -> Option<DType> {
    let attrs = &func[node].attrs;
    let implied = || match func.op(node) {
        "VariableShape" => None,
        op if row(op).is(Trait::UsesGenerator) => Some(DType::INT64),
        _ => attrs.dtype("dtype").or(attrs.dtype("T")),
    };
    let stored = func.ty(*func.operands(node).first()?).subtype().and_then(|stored| stored.dtype);
    // Variants are added by a kernel of their own, which no pure op exposes.
    stored.or_else(implied).filter(|&dtype| dtype != DType::VARIANT)
}
