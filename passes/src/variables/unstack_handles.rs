//! Turns a handle that is picked out of a stack of handles into the result of a `Case`.
//!
//! A handle inside a tensor cannot be followed, but one that a branch returns can. The op that
//! picked it stays, to pick the branch out of `0, 1, 2, ...`, so that negative and invalid indices
//! behave as before.

use graphfrost_base::Result;
use graphfrost_ir::{
    Attr, BodyKind, Builder, DType, FuncId, Function, Module, Name, NodeId, Shape, Tensor, Type,
    ValueId,
};
use graphfrost_ops::{Trait, row};

use crate::{Bodies, Changed, Pass, edit};

pub const PASS: Pass = Pass {
    name: "unstack-handles",
    tensorflow_name: None,
    summary: "Turn a handle picked from a stack of handles into the result of a Case",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, _| run(module),
};

/// Each branch takes every handle, so the cost is the square of this.
const MOST_HANDLES: usize = 256;

fn run(module: &mut Module) -> Result<Changed> {
    let mut changed = false;
    for id in module.function_ids() {
        for stack in module[id].nodes_where(|op| op == "Pack") {
            if is_only_picked_from(&module[id], stack) {
                unstack(module, id, stack);
                changed = true;
            }
        }
    }
    Ok(changed.into())
}

fn is_only_picked_from(func: &Function, stack: NodeId) -> bool {
    let is_one_handle = |&value: &ValueId| {
        func.ty(value).is_handle() && func.ty(value).shape.rank().is_none_or(|rank| rank == 0)
    };
    // These ops take the first handle of any tensor, and are never given more than one.
    let gives_one = |pick: NodeId| {
        func.uses(func.result(pick, 0))
            .iter()
            .all(|site| row(func.op(site.node)).is(Trait::TakesVariable))
    };
    let (handles, picks) =
        (func.operands(stack), func.results(stack).iter().flat_map(|&stacked| func.uses(stacked)));
    (1..=MOST_HANDLES).contains(&handles.len())
        && handles.iter().all(is_one_handle)
        && picks.into_iter().all(|site| {
            site.index() == 0 && row(func.op(site.node)).is(Trait::Picks) && gives_one(site.node)
        })
}

fn unstack(module: &mut Module, id: FuncId, stack: NodeId) {
    let (func, kind) = (&module[id], module[id].kind);
    let handles = func.operands(stack).to_vec();
    let types: Vec<_> = handles.iter().map(|&handle| func.ty(handle).clone()).collect();
    let branches: Vec<_> =
        (0..handles.len()).map(|chosen| add_branch(module, kind, &types, chosen)).collect();
    let attrs = [
        ("branches", Attr::funcs(branches.iter().map(Name::as_str))),
        ("Tout", Attr::dtypes([DType::RESOURCE])),
    ];

    let func = &mut module[id];
    func.make_constant(stack, Tensor::vector(&(0..handles.len() as i32).collect::<Vec<_>>()));
    // New constants have to be in the frame and the branch of the handles.
    let anchor = edit::has_v1_control_flow(func).then(|| edit::anchor(func, handles[0]));
    let mut constants = vec![stack];
    for pick in func.uses(func.result(stack, 0)).iter().map(|site| site.node).collect::<Vec<_>>() {
        let index = func.result(pick, 0);
        let readers = func.uses(index).to_vec();
        func.set_type(index, Type::unranked(DType::INT32));
        edit::refresh_attrs(func, pick);
        let mut builder = Builder::after(func, pick);
        let scalar = builder.constant(Tensor::vector::<i32>(&[]));
        let index = builder.typed(
            "Reshape",
            &[index, scalar],
            &[],
            Type::new(DType::INT32, Shape::scalar()),
        );
        let handle = builder.op("StatelessCase", &[&[index], &handles[..]].concat(), &attrs);
        constants.push(func.producer(scalar));
        for site in readers {
            func.set_operand(site.node, site.index(), handle);
        }
    }
    if let Some(anchor) = anchor {
        for constant in constants {
            func.add_control(constant, anchor);
        }
    }
}

fn add_branch(module: &mut Module, kind: BodyKind, types: &[Type], chosen: usize) -> Name {
    let mut branch = Function::new("pick_handle", kind);
    for ty in types {
        branch.push_param("handle", ty.clone());
    }
    branch.push_output("chosen", branch.param(chosen));
    let id = module.add_function(branch);
    module[id].name().clone()
}
