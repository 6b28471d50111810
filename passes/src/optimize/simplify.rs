//! Uses inferred shapes to simplify ops that are not constant themselves.
//!
//! Takes either kind of body. An op that provably gives its operand back becomes an `Identity`, a
//! `Reshape` to a shape with one unknown size gets a constant with -1 there, two reshapes in a row
//! become one, and an `Assert` that holds becomes a `NoOp`.

use graphfrost_base::Result;
use graphfrost_ir::{Module, NodeId};

use super::body::{Body, is_expressible, rewrite_nodes};
use crate::Changed;
use crate::registry::Pass;

pub const PASS: Pass = Pass {
    name: "simplify-shapes",
    tensorflow_name: None,
    summary: "Remove reshapes and casts that change nothing, and make other reshapes constant",
    options: &[],
    run: |module, _, _| run(module),
};

pub fn run(module: &mut Module) -> Result<Changed> {
    rewrite_nodes(module, |body, node| {
        let operands = body.func.operands(node);
        // Each rewrite stops depending on the operands after the first.
        if operands.iter().skip(1).any(|&operand| body.is_anchored(operand)) {
            return None;
        }
        match (body.func.op(node), operands.first().copied()) {
            (_, Some(input)) if changes_nothing(body, node) == Some(true) => {
                body.recast(node, "Identity", &[input]);
                Some(())
            }
            ("Assert", Some(condition)) => {
                let flags = body.facts[condition].constant().and_then(|flags| flags.values().ok());
                let holds = flags == Some(vec![true]) && !body.is_anchored(condition);
                holds.then(|| body.recast(node, "NoOp", &[]))
            }
            ("Reshape", _) => fix_reshape(body, node).or(skip_reshape(body, node)),
            _ => None,
        }
    })
}

fn changes_nothing(body: &Body, node: NodeId) -> Option<bool> {
    let (func, attrs) = (&*body.func, &body.func[node].attrs);
    let (input, result) = (*func.operands(node).first()?, *func.results(node).first()?);
    let integers = |index| body.integers(func.operand(node, index));
    let keeps_shape = |unknown_sizes: usize| {
        let dims = body.dims(input).filter(|&dims| Some(dims) == body.dims(result))?;
        Some(dims.iter().filter(|&&size| size < 0).count() <= unknown_sizes)
    };
    match func.op(node) {
        "Cast" => Some(attrs.dtype("SrcT")? == attrs.dtype("DstT")?),
        // With the other sizes equal and not zero, the number of elements settles the last.
        "Reshape" => keeps_shape(usize::from(!body.dims(input)?.contains(&0))),
        "BroadcastTo" => keeps_shape(0),
        "Slice" => Some(keeps_shape(0)? && integers(1)?.iter().all(|&begin| begin == 0)),
        "Transpose" => Some(integers(1)?.into_iter().eq(0..body.dims(input)?.len() as i64)),
        "Tile" => Some(integers(1)? == vec![1; body.dims(input)?.len()]),
        "Pad" => Some(integers(1)? == vec![0; 2 * body.dims(input)?.len()]),
        "EnsureShape" => {
            let known = &body.facts[input].shape;
            Some(known.refine(&attrs.shape("shape")?)? == *known)
        }
        _ => None,
    }
}

fn fix_reshape(body: &mut Body, node: NodeId) -> Option<()> {
    let dims = body.dims(body.func.result(node, 0)).filter(|dims| is_expressible(dims))?;
    body.facts[body.func.operand(node, 1)].constant().is_none().then_some(())?;
    let shape = body.sizes(node, dims);
    body.set_operand(node, 1, shape);
    Some(())
}

/// A `Reshape` needs no other before it.
fn skip_reshape(body: &mut Body, node: NodeId) -> Option<()> {
    let input = body.func.operand(node, 0);
    let before = body.func.producer(input);
    let is_reshape = matches!(body.func.op(before), "ExpandDims" | "Reshape" | "Squeeze");
    (is_reshape && !body.anchors[before]).then_some(())?;
    body.set_operand(node, 0, body.func.operand(before, 0));
    Some(())
}
