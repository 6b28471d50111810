//! Replaces by plain values the anonymous variables that functions make for their own use.

use graphfrost_base::Result;
use graphfrost_ir::{BodyKind, Module};

use super::{Atlas, Lifter, Variable, refuse_user};
use crate::Changed;
use crate::state::describe;

pub(in crate::state) fn remove_temporaries(module: &mut Module) -> Result<Changed> {
    let mut changed = Changed::No;
    // A function that lifting has edited waits for a new atlas.
    loop {
        let atlas = Atlas::of(module)?;
        let (mut lifter, mut is_done) = (Lifter::new(module, &atlas), true);
        for &id in atlas.resources.callees_first.iter().rev() {
            let func = &module[id];
            if lifter.edited[id] || func.kind != BodyKind::Sequence {
                continue;
            }
            let mut variables = Vec::new();
            for (resource, opener) in atlas.temporaries(func, id) {
                let usage = &atlas.whole(id)[resource];
                if let Some(user) = usage.other_user {
                    return Err(refuse_user(module, &describe(func, resource), user));
                } else if let Some(fault) = &usage.fault {
                    return Err(fault.clone());
                } else if atlas.resources[id].returned_at(resource).is_empty() {
                    let ty = func.ty(func.result(opener, 0)).stored().unwrap_or_default();
                    variables.push(Variable { resources: vec![resource.clone()], ty, value: None });
                }
            }
            if !variables.is_empty() {
                let scope: Vec<_> = func.block_nodes(func.body()).collect();
                lifter.lift(module, id, &scope, &mut variables)?;
                (changed, is_done) = (Changed::Yes, false);
            }
        }
        if is_done {
            return Ok(changed);
        }
    }
}
