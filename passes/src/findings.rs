//! What passes find out on the way, for the pipeline that runs them.

use graphfrost_base::HashMap;
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{Name, NodeId};

/// Each field is set by one pass, each time that it runs.
#[derive(Default)]
pub struct Findings {
    /// By `drop-unseen-writes`.
    pub dropped_writes: Vec<UnseenWrite>,
    /// By `promote-resources-to-args`, for the last function that it rewrote.
    pub promotions: Vec<Promotion>,
    /// By `lower-entry`.
    pub lowered: Lowered,
}

#[derive(Clone, Debug)]
pub struct UnseenWrite {
    pub variable: VariableId,
    pub node: Name,
    pub op: Name,
}

/// What became of one of a function's variables.
pub struct Promotion {
    pub variable: Option<VariableId>,
    pub param: Option<NodeId>,
    pub output: Option<usize>,
    /// Whether the function relies on the variable's having a value when it starts.
    pub is_needed: bool,
}

/// The names by which a caller reaches a graph.
#[derive(Debug, Default)]
pub struct Lowered {
    /// The tensor to feed for each former parameter.
    pub inputs: HashMap<NodeId, String>,
    /// The tensor to fetch for each former result.
    pub outputs: Vec<String>,
    pub init_ops: Vec<String>,
}
