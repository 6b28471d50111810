//! The op names and attribute keys that are ours, or that several crates must agree on.
//!
//! TensorFlow's ops go by their plain names (`AddV2`), and those of other MLIR dialects by their
//! full ones (`tf_device.cluster`). A name that starts with `$` never reaches a file.

pub mod op {
    /// Stands for a parameter of a function or region. It has one result and is in no node list.
    pub const PARAM: &str = "$param";
    /// Ends a function or region. Its control inputs are what must run: `control_ret`.
    pub const RETURN: &str = "$return";
    /// What a GraphDef writes as a node whose op is a function's name, here [`super::key::CALLEE`].
    pub const CALL: &str = "$call";
    /// MLIR's own call, to the function in its `callee` attribute.
    pub const FUNC_CALL: &str = "func.call";
    /// The one op in the body of a function that MLIR text only declares.
    pub const EXTERNAL: &str = "func.external";

    /// The op without the `Ref` of `RefSwitch` and its kin.
    pub fn without_ref(op: &str) -> &str {
        match op.strip_prefix("Ref") {
            Some(
                plain @ ("Enter" | "Exit" | "Switch" | "Merge" | "NextIteration" | "Identity"),
            ) => plain,
            _ => op,
        }
    }

    /// Whether the op belongs to a TensorFlow 1 loop or cond, and so deals in frames or dead tensors.
    pub fn is_v1_control_flow(op: &str) -> bool {
        let plain = without_ref(op);
        matches!(
            plain,
            "Enter"
                | "Exit"
                | "Switch"
                | "_SwitchN"
                | "Merge"
                | "NextIteration"
                | "LoopCond"
                | "ControlTrigger"
        )
    }

    /// Whether the op gives its operand at one result and makes the others dead.
    pub fn is_switch(op: &str) -> bool {
        matches!(without_ref(op), "Switch" | "_SwitchN")
    }

    /// Whether to wait for a node of the op may be less than to wait for one of its results, so that
    /// a control edge needs an `Identity` of that result to start from. A `Switch` runs whichever of
    /// its results is dead. Of a branch or a call, TensorFlow runs for a control edge only what
    /// `control_ret` lists, and TensorFlow 1 graphs list nothing there.
    pub fn needs_pivot(op: &str) -> bool {
        is_switch(op) || matches!(op, "If" | "Case" | "StatefulPartitionedCall")
    }

    pub fn is_placeholder(op: &str) -> bool {
        matches!(op, "Placeholder" | "PlaceholderV2" | "PlaceholderWithDefault")
    }
}

/// MLIR text writes a key with no dot as `tf.KEY` on functions, parameters and results.
pub mod key {
    /// Whether the key has a meaning only in the IR, and so never reaches a protobuf.
    #[inline]
    pub fn is_internal(key: &str) -> bool {
        ["$", "tf_saved_model.", "graphfrost."].iter().any(|prefix| key.starts_with(prefix))
    }

    /// On a module: starts the key of each `ml_program.global`, which ends in the global's name. The
    /// value is the dictionary of its attributes, as it was spelled.
    pub const PROGRAM_GLOBAL_PREFIX: &str = "$ml_program.global ";
    /// On an op of another dialect: the keys that MLIR text had between `<{` and `}>`.
    pub const PROPERTIES: &str = "$properties";
    /// On any node: the shapes that its TensorFlow inferred, which may be stale.
    pub const OUTPUT_SHAPES: &str = "_output_shapes";
    /// On [`super::op::CALL`]: the function.
    pub const CALLEE: &str = "$callee";
    /// On a function: a list of the names it is exported under.
    pub const EXPORTED_NAMES: &str = "tf_saved_model.exported_names";
    /// On a parameter or output: a list that holds its signature key.
    pub const INDEX_PATH: &str = "tf_saved_model.index_path";
    /// On a parameter: a function-valued attribute that names a global tensor or an asset.
    pub const BOUND_INPUT: &str = "tf_saved_model.bound_input";
    /// On a function that [`crate::Module::initializers`] lists: `init_op` or `restore_op`.
    pub const INITIALIZER_TYPE: &str = "tf_saved_model.initializer_type";
    /// On a parameter or output: the name of the variable that it stands for.
    pub const RESOURCE_NAME: &str = "resource_name";
    /// On a parameter: the index of the output that is its new value.
    pub const ALIASING_OUTPUT: &str = "aliasing_output";
    /// On an output: true if it is fetched with nothing fed, and so waits for no effect.
    pub const STANDS_ALONE: &str = "graphfrost.stands_alone";
    /// On a table: the name under which the model's loader shares it, if not its `shared_name`.
    pub const TABLE_NAME: &str = "graphfrost.table_name";
    /// Beside [`RESOURCE_NAME`]: the variable's container, unless it is the default one.
    pub const CONTAINER: &str = "graphfrost.container";
    /// Beside [`RESOURCE_NAME`]: the variable's device, if it has one.
    pub const DEVICE: &str = "graphfrost.device";
}

/// `tf_device.replicate`, which runs its region once for each replica, and its attributes.
pub mod replicate {
    pub const OP: &str = "tf_device.replicate";
    /// An integer: the number of replicas.
    pub const REPLICAS: &str = "n";
    /// Two integers: how many operands are replicated, and how many after those are packed.
    pub const SEGMENTS: &str = "operandSegmentSizes";
    /// Starts the key of each device alias. The value lists a device for each replica.
    pub const DEVICES_PREFIX: &str = "$devices ";
}

/// The names that a SavedModel's loader looks for.
pub mod saved_model {
    pub const DEFAULT_TAG: &str = "serve";
    pub const DEFAULT_SIGNATURE: &str = "serving_default";
    /// The one spelling of the init op that every release's loader knows.
    pub const MAIN_OP_COLLECTION: &str = "saved_model_main_op";
    /// The init op that freezing adds to give kept variables their saved values.
    pub const KEPT_VARIABLES_INIT_OP: &str = "init_variables";
    /// The files that can hold its graphs, in order of preference.
    pub const GRAPH_FILES: [&str; 2] = ["saved_model.pb", "saved_model.pbtxt"];
    /// The folders that are parts of it.
    pub const FOLDERS: [&str; 4] = ["variables", "assets", "assets.extra", "debug"];
}
