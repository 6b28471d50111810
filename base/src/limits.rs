//! Every limit on what is read or made. `docs/limits.md` has the same table for users.

/// Protobuf readers refuse a message of 2 GiB or more, in binary or as text.
pub const MESSAGE_BYTES: u64 = (1 << 31) - 1;

/// Messages, MLIR regions, types or attributes inside one another. Protobuf's own limit.
pub const NESTING: usize = 100;

/// Dimensions of a tensor. TensorFlow's own limit.
pub const RANK: usize = 254;

/// Elements of a tensor, however compactly it is stored.
pub const TENSOR_ELEMENTS: u64 = 1 << 40;

/// Bytes of one tensor that must be held in memory whole, rather than streamed.
pub const LOADED_TENSOR_BYTES: u64 = 1 << 31;

/// Files that one checkpoint is split into. Their names have five digits for the count.
pub const CHECKPOINT_SHARDS: u32 = 99_999;

/// Bytes of keys and entries in a checkpoint's index, once decompressed.
pub const CHECKPOINT_INDEX_BYTES: u64 = 1 << 29;

/// Edges between objects that are followed to find a model in an object-based checkpoint.
pub const MATCHED_EDGES: usize = 20_000_000;

/// Bytes from which `--external-weights` gives a tensor a file. A mapping takes a page anyway.
pub const EXTERNAL_TENSOR_BYTES: u64 = 1 << 12;

/// Files that `--external-weights` writes. Linux lets a process map about twice as many.
pub const EXTERNAL_FILES: usize = 30_000;

/// Bytes of the list of tensors in a safetensors file. Its readers refuse more.
pub const SAFETENSORS_HEADER_BYTES: u64 = 100_000_000;

/// Outputs that a node may declare through a count attribute such as `num_split`.
pub const NODE_OUTPUTS: usize = 1 << 20;

/// Outputs that all the nodes of a graph may declare, beyond one for each byte of its file. They
/// may take as many inputs by naming whole lists.
pub const DECLARED_OUTPUTS: u64 = 1 << 21;

/// Functions calling one another, from the graph down.
pub const CALL_DEPTH: usize = 1_000;

/// Nodes that inlining and copying of functions may add to a model.
pub const INLINED_NODES: usize = 5_000_000;

/// Rounds of freezing. Each takes a pass over the model, and another is needed only if a variable
/// decides a branch with the only write to the next. Models take two or three.
pub const FREEZING_ROUNDS: usize = 32;

/// Elements of a tensor that constant folding reads or computes. Larger ones are left unfolded.
pub const FOLDED_ELEMENTS: u64 = 1 << 20;

/// Bytes that all threads together hold while they write transposed or computed weights. One
/// folded op may need more, and is then written by one thread.
pub const VIEW_BUFFER_BYTES: u64 = 1 << 24;

/// Bytes of a folded constant that is larger than the constants it was computed from.
pub const GROWN_CONSTANT_BYTES: u64 = 1 << 14;

/// How many times its own size MLIR text may stand for, through aliases and counts.
pub const ALIAS_GROWTH: usize = 100;
