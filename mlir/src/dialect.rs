//! Where the `tf` dialect departs from TensorFlow's op definitions.
//!
//! The dialect defines some of the ops. Those leave out the attributes that their types imply, and
//! insist on some that have defaults. `dialect/make.py` makes the table.

use std::str::SplitAsciiWhitespace;
use std::sync::LazyLock;

use graphfrost_base::HashMap;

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
    OPS.get(op).map(|keys| keys.split_ascii_whitespace())
}
