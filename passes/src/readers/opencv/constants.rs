//! Gives nodes the constants that OpenCV can read: sizes and axes as `int32`, and weights that no
//! other kind of op shares, since the importer frees them once it has laid them out for one kind.

use graphfrost_ir::{DType, NodeId, Tensor};
use graphfrost_ops::{Attempt, Declined, Literal, OrDecline};

use crate::rewriter::{Rewriter, rewrite_nodes};
use crate::{Bodies, Pass};

pub const PASS: Pass = Pass {
    name: "adapt-constants",
    tensorflow_name: None,
    summary: "Narrow the sizes and axes of float ops to int32, and copy weights that unlike ops share",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| rewrite_nodes(module, context, adapt),
};

fn adapt(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let func = &*rewriter.func;
    let result = *func.results(node).first().or_no_match()?;
    if func.ty(result).dtype != Some(DType::FLOAT) || func.op(node) == "Cast" {
        return Err(Declined::NoMatch);
    }
    let mut replaced = Vec::new();
    for (index, &operand) in func.operands(node).iter().enumerate() {
        let is_shared = func.op(func.uses(operand)[0].node) != func.op(node);
        match (func.ty(operand).dtype, Literal::tensor_behind(func, operand)) {
            // Such operands may have to agree in type, so it is all or none.
            (Some(DType::INT64), tensor) => {
                replaced.push((index, narrowed(&tensor.or_no_match()?)?))
            }
            (Some(DType::FLOAT), Some(weights)) if is_shared && weights.dims().len() > 1 => {
                replaced.push((index, weights));
            }
            _ => {}
        }
    }
    if replaced.is_empty() {
        return Err(Declined::NoMatch);
    }
    for (index, tensor) in replaced {
        let constant = rewriter.constant(node, tensor);
        rewriter.set_operand_at(node, index, constant);
    }
    Ok(())
}

fn narrowed(wide: &Tensor) -> Attempt<Tensor> {
    let values: Result<Vec<i32>, _> = wide.integers()?.into_iter().map(i32::try_from).collect();
    Ok(Tensor::from_values(
        wide.dims(),
        &values.ok().or_decline("int32 cannot hold its constant")?,
    )?)
}
