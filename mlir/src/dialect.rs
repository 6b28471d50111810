//! Where the `tf` dialect departs from TensorFlow's op definitions.
//!
//! The dialect defines some of the ops. Those leave out the attributes that their types imply, and
//! insist on some that have defaults. `dialect/make.py` makes the table.

use std::str::SplitAsciiWhitespace;
use std::sync::LazyLock;

use graphfrost_base::HashMap;
use graphfrost_ir::{Attr, Type};
use graphfrost_proto::tf::OpDef;

/// Ops with a `Stateless` twin, which the dialect tells apart by an attribute.
pub const FUNCTIONAL_OPS: [&str; 3] = ["If", "Case", "While"];
pub const IS_STATELESS: &str = "is_stateless";
/// Marks a `While` whose result types are its `output_shapes`.
pub const SHAPE_INVARIANT: &str = "shape_invariant";

static OPS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("../dialect/ops.txt").lines();
    lines.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect()
});

/// The attributes that `op` must have, if the dialect defines it.
pub fn required_attrs(op: &str) -> Option<SplitAsciiWhitespace<'static>> {
    OPS.get(op).map(|keys| keys.trim_end_matches('=').split_ascii_whitespace())
}

/// Whether `op` must give the very type that it takes, and so cannot take a ref.
pub fn refuses_refs(op: &str) -> bool {
    OPS.get(op).is_some_and(|keys| keys.ends_with('='))
}

/// The attributes without a default that only repeat the results' shapes, or the dtype of a list's
/// elements. The op's definition does not say so, but the dialect knows.
pub fn told_by_results<'d>(def: &'d OpDef, results: &[&Type]) -> Vec<(&'d str, Attr)> {
    let value = |key| match (key, results) {
        ("output_shapes" | "shapes", [_, ..]) => {
            Some(Attr::shapes(results.iter().map(|ty| &ty.shape)))
        }
        ("shape", [only]) if !only.is_handle() => Some(Attr::shape(&only.shape)),
        ("element_dtype", [only]) => only.subtype()?.dtype.map(Attr::dtype),
        _ => None,
    };
    let keys = def.attr.iter().filter(|attr| attr.default_value.is_none());
    keys.filter_map(|attr| Some((attr.name.as_str(), value(attr.name.as_str())?))).collect()
}
