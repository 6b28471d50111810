//! The passes that move variables to TensorFlow Lite's own ops, and store them as integers.

pub mod analyze;
pub mod legalize;
pub mod quantize;

use graphfrost_ir::{Function, NodeId, ValueId, op};

/// On a module: whether its variables may become TensorFlow Lite's.
const VERDICT: &str = "tfl._legalize_tfl_variables";

const HANDLE: &str = "tfl.var_handle";
const READ: &str = "tfl.read_variable";
const WRITE: &str = "tfl.assign_variable";

/// Whether TensorFlow Lite's converter lets the op take a handle.
fn may_take_handle(op: &str) -> bool {
    op.starts_with("tfl.")
        || matches!(
            op,
            "ReadVariableOp"
                | "AssignVariableOp"
                | "LookupTableFindV2"
                | "LookupTableImportV2"
                | "LookupTableSizeV2"
                | "If"
                | "StatelessIf"
                | "While"
                | "StatelessWhile"
                | "MapDataset"
                | "ReduceDataset"
                | "CacheDatasetV2"
                | "TakeWhileDataset"
                | "SentencepieceTokenizeOp"
        )
}

/// Each handle that goes to an op which may not take one, with that op. Terminators are ops too.
fn unsupported_uses(func: &Function) -> Vec<(NodeId, ValueId)> {
    if func.nodes().next().is_some_and(|first| func.op(first) == op::EXTERNAL) {
        return Vec::new();
    }
    let with_terminators = func.nodes().flat_map(|node| {
        let terminators = func.regions(node).iter().map(|&region| func.terminator(region));
        [node].into_iter().chain(terminators)
    });
    let users =
        with_terminators.chain([func.ret()]).filter(|&node| !may_take_handle(func.op(node)));
    let uses = users.flat_map(|node| func.operands(node).iter().map(move |&value| (node, value)));
    uses.filter(|&(_, value)| func.ty(value).is_handle()).collect()
}
