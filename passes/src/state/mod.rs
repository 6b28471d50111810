//! The passes that make state explicit, so that it goes in and out of a graph as tensors.

pub mod convert_refs;
pub mod decompose;
mod gate;
pub mod lifting;
mod loops;
mod paths;
pub(crate) mod pipeline;
pub mod promote_resources;
pub mod sequence;
pub mod unsequence;

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::{
    BodyKind, Builder, FuncId, Function, Module, Node, NodeId, Place, Type, ValueId, key,
};

pub use self::pipeline::{Promoted, promote};
use crate::Changed;
use crate::analysis::resources::Resource;

/// Runs a pass that can refuse midway on a copy, so that a refusal leaves the module untouched.
pub(crate) fn atomically(
    module: &mut Module,
    pass: impl FnOnce(&mut Module) -> Result<Changed>,
) -> Result<Changed> {
    let mut copy = module.clone();
    let changed = pass(&mut copy)?;
    *module = copy;
    Ok(changed)
}

fn main_function(module: &Module) -> Option<FuncId> {
    module.graph.or_else(|| module.find("main"))
}

fn require_sequence(func: &Function) -> Result<()> {
    if func.kind == BodyKind::Sequence {
        return Ok(());
    }
    Err(err!(Refused, "function {} is a graph, whose nodes have no one order", quoted(func.name()))
        .help("run the pass sequence first"))
}

/// A variable as messages name it.
fn describe(func: &Function, resource: &Resource) -> String {
    match resource {
        Resource::Variable(variable) => format!("variable {variable}"),
        &Resource::Param(index) => match func[func.params()[index]].attrs.str(key::RESOURCE_NAME) {
            Some(name) => format!("variable {}", quoted(name)),
            None => format!("the variable of argument {index}"),
        },
        Resource::Other(_) => "a variable of unknown origin".to_owned(),
    }
}

/// `value` as a `ty`, by way of an `Identity` just before `user` if its own type differs.
fn conform(func: &mut Function, value: ValueId, ty: &Type, user: NodeId) -> ValueId {
    if func.ty(value) == ty {
        return value;
    }
    let mut builder = Builder::new(func, Place::Before(user), Node::default());
    let copy = builder.typed("Identity", &[value], &[], ty.clone());
    builder.scaffold(copy)
}
