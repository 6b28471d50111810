//! The field numbers of the messages that are read and written by hand, with [`crate::wire`].

pub mod saved_model {
    pub const SCHEMA_VERSION: u32 = 1;
    pub const META_GRAPH: u32 = 2;
}

pub mod meta_graph {
    pub const INFO: u32 = 1;
    pub const GRAPH: u32 = 2;
    pub const SAVER: u32 = 3;
    pub const COLLECTION: u32 = 4;
    pub const SIGNATURE: u32 = 5;
    pub const ASSET_FILE: u32 = 6;
    pub const OBJECT_GRAPH: u32 = 7;
}

pub mod meta_info {
    pub const OP_LIST: u32 = 2;
    pub const TAG: u32 = 4;
    pub const TENSORFLOW_VERSION: u32 = 5;
}

pub mod graph {
    pub const NODE: u32 = 1;
    pub const LIBRARY: u32 = 2;
    pub const OBSOLETE_VERSION: u32 = 3;
    pub const VERSIONS: u32 = 4;
    pub const DEBUG_INFO: u32 = 5;
}

pub mod node {
    pub const NAME: u32 = 1;
    pub const OP: u32 = 2;
    pub const INPUT: u32 = 3;
    pub const DEVICE: u32 = 4;
    pub const ATTR: u32 = 5;
    pub const FULL_TYPE: u32 = 7;
}

pub mod library {
    pub const FUNCTION: u32 = 1;
    pub const GRADIENT: u32 = 2;
    pub const REGISTERED_GRADIENT: u32 = 3;
}

pub mod function {
    pub const SIGNATURE: u32 = 1;
    pub const NODE: u32 = 3;
    pub const RET: u32 = 4;
    pub const ATTR: u32 = 5;
    pub const CONTROL_RET: u32 = 6;
    pub const ARG_ATTR: u32 = 7;
    pub const UNIQUE_ID: u32 = 8;
}

pub mod arg_attrs {
    pub const ATTR: u32 = 1;
}

pub mod op_def {
    pub const NAME: u32 = 1;
    pub const INPUT: u32 = 2;
    pub const OUTPUT: u32 = 3;
    /// The other fields that come before [`IS_STATEFUL`].
    pub const EARLY: [u32; 5] = [4, 5, 6, 8, 16];
    pub const IS_STATEFUL: u32 = 17;
    /// The fields between that and [`CONTROL_OUTPUT`].
    pub const MIDDLE: [u32; 2] = [18, 19];
    pub const CONTROL_OUTPUT: u32 = 20;
}

pub mod arg_def {
    pub const NAME: u32 = 1;
}

pub mod tensor {
    pub const DTYPE: u32 = 1;
    pub const SHAPE: u32 = 2;
    pub const CONTENT: u32 = 4;
}

/// An entry of any map.
pub mod entry {
    pub const KEY: u32 = 1;
    pub const VALUE: u32 = 2;
}
