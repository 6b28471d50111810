//! Writes ops in terms of commoner ones.
//!
//! Each expansion keeps the relative precision of its op. An op stays if its expansion needs a
//! constant or a shape that is not known.

mod arithmetic;
mod formula;
mod layers;
mod movement;
mod special;

use graphfrost_base::{Result, err, quoted};
use graphfrost_ir::{Module, NodeId, ValueId};
use graphfrost_ops::{Attempt, OrDecline, decline_unless};

use crate::rewriter::{Rewriter, rewrite_nodes};
use crate::{Bodies, Changed, Context, Pass};

pub const PASS: Pass = Pass {
    name: "expand-ops",
    tensorflow_name: None,
    summary: "Write ops such as Erfc, Rsqrt and Squeeze in terms of commoner ones",
    takes: Bodies::Either,
    options: &[("ops", "the ops to expand, with commas between them; by default, all that can be")],
    apply: |module, options, context| {
        // `ClipByValue` would undo what `Maximum` and `Minimum` become.
        let all = || known_ops().into_iter().filter(|&op| op != "ClipByValue").collect();
        let ops = options.get("ops").map_or_else(all, |ops| Vec::from_iter(ops.split(',')));
        run(module, &ops, options.spares.unwrap_or(|_, _| false), context)
    },
};

/// Rewrites one op. It is given the node and its first operand.
type Expander = fn(&mut Rewriter, NodeId, ValueId) -> Attempt<()>;

/// An expansion may use the ops of a later stage. Shapes are inferred anew for each stage.
const STAGES: [&[(&str, Expander)]; 3] = [
    &[
        ("Concat", movement::concat),
        ("FusedBatchNorm", layers::batch_statistics),
        ("FusedBatchNormV2", layers::batch_statistics),
        ("FusedBatchNormV3", layers::batch_statistics),
        ("FusedResizeAndPadConv2D", layers::unfuse_resize),
        ("Split", movement::split),
        ("SplitV", movement::split),
        ("Unpack", movement::unpack),
        ("Xlog1py", special::xlog1py),
    ],
    &[
        ("Erf", special::erf),
        ("Erfc", special::erfc),
        ("Expm1", special::expm1),
        ("Log1p", special::log1p),
        ("Min", arithmetic::least),
        ("Pack", movement::pack),
        ("Softplus", special::softplus),
    ],
    &[
        ("BatchMatMulV3", layers::mixed_product),
        ("ClipByValue", arithmetic::unclip),
        ("Conv2D", layers::dilate),
        ("DepthwiseConv2dNative", layers::dilate),
        ("ExpandDims", movement::reshape),
        ("FloorDiv", arithmetic::floor_division),
        ("FloorMod", arithmetic::floor_division),
        ("LRN", layers::local_response),
        ("MatMul", layers::plain_product),
        ("Maximum", arithmetic::clip),
        ("Minimum", arithmetic::clip),
        ("Neg", arithmetic::negate),
        ("Pow", arithmetic::power),
        ("RealDiv", arithmetic::divide_constant),
        ("Rsqrt", arithmetic::reciprocal_root),
        ("ScatterNd", movement::scatter),
        ("SquaredDifference", arithmetic::squared_difference),
        ("Squeeze", movement::reshape),
        ("StridedSlice", movement::slice),
        ("Tile", movement::upsample),
    ],
];

fn known_ops() -> Vec<&'static str> {
    let mut ops: Vec<_> = STAGES.into_iter().flatten().map(|&(op, _)| op).collect();
    ops.sort_unstable();
    ops
}

fn run(
    module: &mut Module,
    ops: &[&str],
    is_spared: fn(&Rewriter, NodeId) -> bool,
    context: &mut Context,
) -> Result<Changed> {
    let known = known_ops();
    if let Some(unknown) = ops.iter().find(|op| !known.contains(op)) {
        return Err(err!(Usage, "cannot expand {}", quoted(unknown))
            .help(format!("the ops are {}", known.join(", "))));
    }
    let mut changed = Changed::No;
    for stage in STAGES {
        let wanted: Vec<_> = stage.iter().filter(|(op, _)| ops.contains(op)).collect();
        let find = |op: &str| wanted.iter().find(|(known, _)| *known == op);
        if module.has_op(|op| find(op).is_some()) {
            changed |= rewrite_nodes(module, context, |rewriter, node| {
                let (_, expand) = find(rewriter.func.op(node)).or_no_match()?;
                decline_unless(!is_spared(rewriter, node), "the reader has it in this form")?;
                // Only the last part of an op waits for what it waited for.
                let is_ref = |&operand: &ValueId| rewriter.func.ty(operand).is_ref;
                let takes_ref = rewriter.func.operands(node).iter().any(is_ref);
                decline_unless(!takes_ref, "it takes a ref, which may change between its parts")?;
                expand(rewriter, node, rewriter.func.operand(node, 0))
            })?;
        }
    }
    Ok(changed)
}

/// Makes `node` the last op of its expansion.
fn finish(rewriter: &mut Rewriter, node: NodeId, op: &str, operands: &[ValueId]) -> Attempt<()> {
    rewriter.recast(node, op, operands);
    Ok(())
}
