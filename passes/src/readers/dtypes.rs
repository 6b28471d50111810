//! The dtypes on which a reader fails an op or gets it wrong, and a way around the narrow ones.
//!
//! The tables in `dtypes/` are written by `oracle/readers.py --tables`. Each has a dtype and a colon,
//! then the ops that fail on it, and so on.

use std::sync::OnceLock;

use graphfrost_base::{HashSet, Result};
use graphfrost_ir::{Attr, Builder, DType, Function, Module, NodeId, ValueId, signature};
use graphfrost_ops::OrDecline;

use crate::rewriter::{Rewriter, rewrite_nodes};
use crate::{Changed, Context, Step};

pub const STEP: Step = Step {
    name: "widen-dtypes",
    summary: "Run each op that the reader fails on a narrow dtype on a wider one, between casts",
};

pub struct Failures {
    table: &'static str,
    pairs: OnceLock<HashSet<(&'static str, DType)>>,
}

impl Failures {
    pub const fn new(table: &'static str) -> Self {
        Self { table, pairs: OnceLock::new() }
    }

    fn contains(&self, op: &str, dtype: DType) -> bool {
        let pairs: &HashSet<(&str, DType)> = self.pairs.get_or_init(|| parse(self.table));
        pairs.contains(&(op, dtype))
    }

    /// The dtype of the node's data, if the reader fails on it.
    pub fn failure(&self, func: &Function, node: NodeId) -> Option<DType> {
        const KEYS: [&str; 6] = ["T", "Tparams", "Ta", "SrcT", "dtype", "Tidx"];
        let dtype = KEYS.iter().find_map(|key| func[node].attrs.dtype(key));
        dtype.filter(|&dtype| self.contains(func.op(node), dtype))
    }
}

fn parse(table: &str) -> HashSet<(&str, DType)> {
    let (mut pairs, mut dtype) = (HashSet::default(), None);
    for word in table.split_ascii_whitespace() {
        match word.strip_suffix(':') {
            Some(name) => dtype = DType::ALL.iter().copied().find(|it| it.to_string() == name),
            None => _ = pairs.insert((word, dtype.expect("each row starts with a dtype"))),
        }
    }
    pairs
}

/// Runs each op that fails on a narrow dtype on `float32` or `int32`, between casts. Integers wrap
/// and floats are rounded at the cast back, as they would have been by the op.
pub fn widen(module: &mut Module, failures: &Failures, context: &mut Context) -> Result<Changed> {
    let fails = |func: &Function| func.nodes().any(|node| failures.failure(func, node).is_some());
    if !module.functions().any(|(_, func)| fails(func)) {
        return Ok(Changed::No);
    }
    rewrite_nodes(module, context, |rewriter, node| {
        let (narrow, op) =
            (failures.failure(rewriter.func, node).or_no_match()?, rewriter.func.op(node));
        let wide = wider(op, narrow).filter(|&wide| !failures.contains(op, wide));
        widen_node(rewriter, node, narrow, wide.or_decline("no wider dtype would serve")?);
        Ok(())
    })
}

fn wider(op: &str, dtype: DType) -> Option<DType> {
    match (op, dtype) {
        ("Cast", _) => None,
        // TensorFlow Lite's converter moves the casts past these, and they cancel.
        ("BroadcastTo" | "Gather" | "GatherV2" | "Unique", DType::HALF) => None,
        (_, DType::HALF | DType::BFLOAT16) => Some(DType::FLOAT),
        // What these give depends on where their own steps overflow.
        ("EuclideanNorm" | "LeftShift" | "Mean" | "RightShift" | "SegmentMean", _) => None,
        // tf2onnx does not fold the casts of their values rightly.
        ("Fill" | "OneHot", DType::BOOL) => None,
        // Readers take these through floats, which do not wrap.
        ("BatchMatMulV2" | "BatchMatMulV3" | "Prod", _) => None,
        // An empty segment gives the end of the dtype's range.
        ("UnsortedSegmentMax" | "UnsortedSegmentMin", _) => None,
        (_, DType::BOOL | DType::INT8 | DType::INT16 | DType::UINT8 | DType::UINT16) => {
            Some(DType::INT32)
        }
        _ => None,
    }
}

fn widen_node(rewriter: &mut Rewriter, node: NodeId, narrow: DType, wide: DType) {
    let func = &mut *rewriter.func;
    // The condition of a `Select` is no part of its data.
    let first = usize::from(func.op(node).starts_with("Select"));
    for (index, operand) in func.operands(node).to_vec().into_iter().enumerate().skip(first) {
        if func.ty(operand).dtype == Some(narrow) {
            let widened = cast(&mut Builder::before(func, node), operand, wide);
            func.set_operand(node, index, widened);
        }
    }
    let gives_flags = narrow == DType::BOOL && func.op(node).ends_with("Equal");
    for result in func.results(node).to_vec() {
        if func.ty(result).dtype == Some(narrow) && !gives_flags {
            let (users, mut ty) = (func.uses(result).to_vec(), func.ty(result).clone());
            ty.dtype = Some(wide);
            func.set_type(result, ty);
            let narrowed = cast(&mut Builder::after(func, node), result, narrow);
            for site in &users {
                func.set_operand(site.node, site.index(), narrowed);
            }
        }
    }
    signature::derive_attrs(func, node);
}

pub fn cast(builder: &mut Builder, value: ValueId, dtype: DType) -> ValueId {
    builder.op("Cast", &[value], &[("DstT", Attr::dtype(dtype))])
}
