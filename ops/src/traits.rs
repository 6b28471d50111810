//! The words in which a row describes its op.

/// Which of an op's results are its operands, unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// Each result is the first operand, as with `Identity` and `Switch`.
    First,
    /// Each result is the operand in the same position.
    Each,
    /// The first result is whichever operand is live.
    Any,
}

/// What an op does to the resource behind a handle or a ref.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Read,
    /// Replaces the contents, whatever they were.
    Write,
    /// Changes the contents, by what they were.
    Update,
    /// May do any of these, or keep the handle for later.
    Unknown,
}

impl Effect {
    pub fn may_write(self) -> bool {
        self != Self::Read
    }
}

/// How an op can reach outside the graph, whatever attributes a node gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outside {
    ReadsFiles,
    WritesFiles,
    UsesNetwork,
    /// It runs code that the graph's nodes do not show.
    RunsCode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    // What it computes.
    /// Each element of its result follows from the elements in the same place of its operands,
    /// which it broadcasts.
    Elementwise,
    /// It is elementwise, with one operand.
    Unary,
    /// Its operands may come in any order.
    Commutative,
    /// It gives its first operand's elements in the same order, under another shape.
    Reshapes,
    /// It only moves the elements of its first argument, and graphs use it to take shapes apart and
    /// put them together. So it can move sizes that are not known.
    MovesSizes,
    /// It multiplies matrices or convolves: it is what makes a layer.
    Product,
    /// It normalises each channel by a scale, an offset, a mean and a variance.
    FusedBatchNorm,
    /// It draws floats from [0, 1).
    DrawsUniformly,
    /// It takes the elements of its first operand at positions that its other operands give.
    Picks,
    /// It passes a value into or out of a branch or a round of TensorFlow 1 control flow.
    Steers,

    // Buffers.
    /// It passes a value on, but in a new buffer. So it passes on no handle, and is no mere name.
    CopiesBuffer,
    /// Its result is a buffer that nothing else holds, and that is never folded into a constant.
    MakesNewBuffer,
    /// It writes into its first operand's buffer, whoever else holds that. Other kernels do so only
    /// when they hold the last reference, which nothing can observe.
    ChangesInPlace,
    /// Its kernel never takes over an operand's buffer for its result, so that may be read-only.
    LeavesOperandsIntact,

    // State.
    /// Though it is stateful, it only opens or reads state, or draws random numbers. If its results
    /// are unused, it can go.
    Observes,
    /// Its results follow the world outside the graph: its files, or the time.
    ReadsOutside,
    /// It only checks or shows its operands. Any result is its first operand.
    OnlyChecks,
    /// Each run makes a resource of its own, which no other node can open by name.
    MakesNewResource,

    // Variables.
    /// It works on a resource variable.
    TakesVariable,
    /// Its result is the variable's value, and may be the variable's own buffer.
    ReadsWhole,
    /// Its result holds elements of the variable.
    ReadsElements,
    /// It gives a variable its operand `value`.
    Assigns,
    AsksIfInitialized,
    /// It does the work of a read, some arithmetic, and perhaps a write.
    Compound,
    /// Its variable is the state of a random generator.
    UsesGenerator,
    /// It puts items into a `TensorArray`.
    WritesArray,

    // Tables and files.
    MakesTable,
    /// The table that it makes is filled once, and then only read.
    MakesStaticTable,
    /// It gives a table all its entries.
    FillsTable,
    /// It is how a checkpoint gives a table its entries.
    ImportsTable,
    /// It reads the file in its operand `filename` whole, so the contents can take the file's place.
    ReadsWholeFile,
    /// It reads tensors from a checkpoint.
    Restores,
    /// It is a part of what saves or restores a checkpoint.
    BelongsToSaver,

    // Input pipelines.
    /// It makes an iterator, a queue or a barrier that starts with nothing to give.
    StartsEmpty,
    /// It gives the iterator, queue or barrier behind its handle something to give.
    FillsPipeline,
    /// It fails or waits unless the iterator, queue or barrier behind its handle has been filled.
    DrainsPipeline,
    /// It parses serialized `tf.Example`s into tensors.
    ParsesExamples,
    /// It calls a function of the Python process that built the graph.
    CallsPython,
}
