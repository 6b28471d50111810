//! Uses inferred shapes to simplify ops that are not constant themselves.
//!
//! An op that provably gives its operand back becomes an `Identity`, a `Reshape` to a shape with
//! one unknown size gets a constant with -1 there, two reshapes in a row become one, and an
//! `Assert` that holds becomes a `NoOp`.

use graphfrost_ir::NodeId;
use graphfrost_ops::{Attempt, Declined, OrDecline, Trait, decline_unless, row};

use crate::rewriter::{Rewriter, rewrite_nodes};
use crate::{Bodies, Pass};

pub const PASS: Pass = Pass {
    name: "simplify-shapes",
    tensorflow_name: None,
    summary: "Remove reshapes and casts that change nothing, and make other reshapes constant",
    takes: Bodies::Either,
    options: &[],
    apply: |module, _, context| rewrite_nodes(module, context, simplify),
};

fn simplify(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let [input, ref others @ ..] = *rewriter.func.operands(node) else {
        return Err(Declined::NoMatch);
    };
    // Each rewrite stops depending on the operands after the first.
    if others.iter().any(|&operand| rewriter.is_anchored(operand)) {
        return Err(Declined::NoMatch);
    }
    if Declined::optional(changes_nothing(rewriter, node))? == Some(true) {
        rewriter.recast(node, "Identity", &[input]);
        return Ok(());
    }
    match rewriter.func.op(node) {
        "Assert" => drop_assertion(rewriter, node),
        "Reshape" => {
            let fixed = fix_reshape(rewriter, node);
            skip_reshape(rewriter, node).or(fixed)
        }
        _ => Err(Declined::NoMatch),
    }
}

fn changes_nothing(rewriter: &Rewriter, node: NodeId) -> Attempt<bool> {
    let op = rewriter.view(node);
    let (input, result) = (*op.first(), *rewriter.func.results(node).first().or_no_match()?);
    let keeps_shape = |unknown_sizes: usize| -> Attempt<bool> {
        let dims = rewriter.dims(input)?;
        let unknown = dims.iter().filter(|&&size| size < 0).count();
        Ok(dims == rewriter.dims(result)? && unknown <= unknown_sizes)
    };
    let rank = || rewriter.dims(input).map(<[_]>::len);
    Ok(match op.op() {
        "Cast" => op.dtype("SrcT").or_no_match()? == op.dtype("DstT").or_no_match()?,
        // With the other sizes equal and not zero, the number of elements settles the last.
        "Reshape" => keeps_shape(usize::from(!rewriter.dims(input)?.contains(&0)))?,
        "BroadcastTo" => keeps_shape(0)?,
        "Slice" => keeps_shape(0)? && rewriter.integers(op["begin"])?.iter().all(|&it| it == 0),
        "Transpose" => rewriter.integers(op["perm"])?.into_iter().eq(0..rank()? as i64),
        "Tile" => rewriter.integers(op["multiples"])? == vec![1; rank()?],
        "Pad" => rewriter.integers(op["paddings"])? == vec![0; 2 * rank()?],
        "EnsureShape" => {
            let known = &rewriter.facts[input].shape;
            known.refine(&op.shape("shape").or_no_match()?).as_ref() == Some(known)
        }
        _ => false,
    })
}

fn drop_assertion(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let condition = rewriter.operand(node, "condition");
    let flags = rewriter.facts[condition].constant().or_no_match()?.values::<bool>()?;
    decline_unless(flags == [true], "it always fails")?;
    decline_unless(!rewriter.is_anchored(condition), "its condition waits for an effect")?;
    rewriter.recast(node, "NoOp", &[]);
    Ok(())
}

fn fix_reshape(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    if rewriter.facts[rewriter.operand(node, "shape")].constant().is_some() {
        return Err(Declined::NoMatch);
    }
    let dims = rewriter.expressible_dims(rewriter.func.result(node, 0))?;
    let shape = rewriter.sizes(node, dims);
    rewriter.set_operand(node, "shape", shape);
    Ok(())
}

/// A `Reshape` needs no other before it.
fn skip_reshape(rewriter: &mut Rewriter, node: NodeId) -> Attempt<()> {
    let before = rewriter.func.producer(rewriter.operand(node, "tensor"));
    if !row(rewriter.func.op(before)).is(Trait::Reshapes) || rewriter.anchors[before] {
        return Err(Declined::NoMatch);
    }
    rewriter.set_operand(node, "tensor", *rewriter.view(before).first());
    Ok(())
}
