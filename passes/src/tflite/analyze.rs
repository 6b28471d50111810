//! Decides whether a module may switch to TensorFlow Lite's variables, which only its own ops can use.
//!
//! Sets the module's verdict, and changes nothing else. It is false if any op, in any function, takes
//! a handle of any kind and is not one that the converter allows. A note names the first such op.

use graphfrost_base::Result;
use graphfrost_ir::{Attr, BodyKind, Function, Module, NodeId};

use super::{VERDICT, unsupported_uses};
use crate::{Bodies, Changed, Context, Pass};

pub const PASS: Pass = Pass {
    name: "analyze-tflite-variables",
    tensorflow_name: Some("tfl-analyze-variables-pass"),
    summary: "Record whether the module's variables can become TensorFlow Lite's",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| run(module, context),
};

fn run(module: &mut Module, context: &mut Context) -> Result<Changed> {
    let obstacle = module.functions().find_map(|(_, func)| obstacle(func));
    let verdict = obstacle.is_none();
    if let Some(obstacle) = obstacle {
        context.note(format!("no variable can become TensorFlow Lite's: {obstacle}"));
    }
    let changed = module.attrs.bool(VERDICT) != Some(verdict);
    module.attrs.set(VERDICT, Attr::bool(verdict));
    Ok(changed.into())
}

fn obstacle(func: &Function) -> Option<String> {
    if let Some(&(user, _)) = unsupported_uses(func).first() {
        return Some(format!("{} takes a handle", func.locate(user)));
    }
    // In the text of a graph, each result is an operand of its island's `tf_executor.yield`.
    let gives_handle = |&node: &NodeId| {
        func.kind == BodyKind::Graph && func.results(node).iter().any(|&it| func.ty(it).is_handle())
    };
    let maker = func.nodes().find(gives_handle)?;
    Some(format!("the island of {} yields a handle; run sequence first", func.locate(maker)))
}
