//! The built-in op table: the signature of every op that TensorFlow registers.
//!
//! `proto/ops/make.py` makes the table. A model uses few of its ops, so each is decoded when it is
//! first asked for.

use std::sync::{LazyLock, OnceLock};

use graphfrost_base::HashMap;
use prost::Message;

use crate::tf::OpDef;
use crate::wire::FieldReader;

/// The release that the table was taken from.
pub const TENSORFLOW_VERSION: &str = include_str!("../ops/VERSION").trim_ascii();

/// The graph format's version in [`TENSORFLOW_VERSION`], which `min_consumer` is held against.
pub const GRAPH_VERSION: i32 =
    match i32::from_str_radix(include_str!("../ops/GRAPH_VERSION").trim_ascii(), 10) {
        Ok(version) => version,
        Err(_) => panic!("ops/GRAPH_VERSION holds a number"),
    };

/// An `OpList`, sorted by name.
static TABLE: &[u8] = include_bytes!("../ops/ops.pb");

static ENTRIES: LazyLock<Vec<OpTableEntry>> = LazyLock::new(|| {
    let entries = FieldReader::new(TABLE).map(|op| OpTableEntry::new(op.ok()?.bytes()));
    entries.collect::<Option<_>>().expect("the op table is sound")
});

/// Passes look an op up for nearly every node, which a search by name would make their largest cost.
static BY_NAME: LazyLock<HashMap<&str, &OpTableEntry>> =
    LazyLock::new(|| ENTRIES.iter().map(|entry| (entry.name, entry)).collect());

struct OpTableEntry {
    name: &'static str,
    encoded: &'static [u8],
    decoded: OnceLock<Box<OpDef>>,
}

impl OpTableEntry {
    fn new(encoded: &'static [u8]) -> Option<Self> {
        // The name is field 1, so it comes first.
        let name = FieldReader::new(encoded).next()?.ok()?.str().ok()?;
        Some(Self { name, encoded, decoded: OnceLock::new() })
    }
}

/// The signature of the op called `name`, if TensorFlow has one.
pub fn builtin(name: &str) -> Option<&'static OpDef> {
    let entry = *BY_NAME.get(name)?;
    let decode = || Box::new(OpDef::decode(entry.encoded).expect("the op table is sound"));
    Some(entry.decoded.get_or_init(decode))
}

/// The name of every built-in op, sorted.
pub fn names() -> impl ExactSizeIterator<Item = &'static str> + Clone {
    ENTRIES.iter().map(|entry| entry.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_op_is_found_under_its_name() {
        assert!(names().len() > 1800);
        for name in names() {
            assert_eq!(builtin(name).map(|op| op.name.as_str()), Some(name));
        }
        assert_eq!(builtin("matmul"), None);
    }

    #[test]
    fn holds_signatures_and_hidden_ops() {
        let outputs = builtin("Unique").unwrap().output_arg.iter().map(|arg| &arg.name);
        assert_eq!(Vec::from_iter(outputs), ["y", "idx"]);
        for name in ["_Arg", "_Retval", "_ReadVariablesOp", "_VarHandlesOp", "_FusedConv2D"] {
            assert!(builtin(name).is_some_and(|op| op.summary.is_empty()), "{name}");
        }
    }
}
