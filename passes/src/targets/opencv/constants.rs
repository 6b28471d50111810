//! Gives nodes the constants that OpenCV can read: sizes and axes as `int32`, and weights that no
//! other kind of op shares, since the importer frees them once it has laid them out for one kind.
//!
//! Takes either kind of body.

use graphfrost_ir::{DType, NodeId, Tensor};

use crate::optimize::body::{Body, rewrite_nodes};
use crate::registry::Pass;

pub const PASS: Pass = Pass {
    name: "adapt-constants",
    tensorflow_name: None,
    summary: "Narrow the sizes and axes of float ops to int32, and copy weights that unlike ops share",
    options: &[],
    run: |module, _, _| rewrite_nodes(module, adapt),
};

fn adapt(body: &mut Body, node: NodeId) -> Option<()> {
    let func = &*body.func;
    if func.ty(*func.results(node).first()?).dtype != Some(DType::FLOAT) || func.op(node) == "Cast"
    {
        return None;
    }
    let mut replaced = Vec::new();
    for (index, &operand) in func.operands(node).iter().enumerate() {
        let is_shared = func.op(func.uses(operand)[0].node) != func.op(node);
        match (func.ty(operand).dtype, func.constant(operand)) {
            // Such operands may have to agree in type, so it is all or none.
            (Some(DType::INT64), tensor) => replaced.push((index, narrowed(&tensor?)?)),
            (Some(DType::FLOAT), Some(weights)) if is_shared && weights.dims().len() > 1 => {
                replaced.push((index, weights));
            }
            _ => {}
        }
    }
    if replaced.is_empty() {
        return None;
    }
    for (index, tensor) in replaced {
        let constant = body.constant(node, tensor);
        body.set_operand(node, index, constant);
    }
    Some(())
}

fn narrowed(wide: &Tensor) -> Option<Tensor> {
    let values: Result<Vec<i32>, _> =
        wide.integers().ok()?.into_iter().map(i32::try_from).collect();
    Tensor::from_values(wide.dims(), &values.ok()?).ok()
}
