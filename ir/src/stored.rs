//! What a file held that the IR does not model, kept so that it is written back as read.
//! Only import and export look inside.
//!
//! Passes need not keep any of it up to date. Each part records what it was true of, and export
//! leaves it out once that has changed.

use std::sync::Arc;

use crate::{DType, Function, Module, Name, NodeId, Shape, Type, op};

/// Whole fields of a message, tags included, as they were encoded.
pub type Fields = Vec<u8>;

/// One pointer wide: most nodes have nothing to keep.
#[derive(Clone, Debug, Default)]
pub struct StoredNode(Option<Arc<NodeExtras>>);

#[derive(Clone, Debug, Default)]
pub struct NodeExtras {
    /// Debug information, the full type, and unknown fields.
    pub fields: Fields,
    /// The dtypes of the results that the full type describes, if the op gives them.
    pub result_dtypes: Option<Vec<Option<DType>>>,
    /// The op is written as it stands, where export would rename or refuse a pass's node.
    pub op_is_verbatim: bool,
    /// On a parameter.
    pub arg: Option<Arc<StoredArg>>,
}

impl StoredNode {
    pub fn get(&self) -> Option<&NodeExtras> {
        self.0.as_deref()
    }

    pub fn edit(&mut self) -> &mut NodeExtras {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    pub fn arg(&self) -> Option<&StoredArg> {
        self.get()?.arg.as_deref()
    }
}

/// What a function said of one parameter or output.
#[derive(Clone, Debug, Default)]
pub struct StoredArg {
    pub name: Name,
    /// The type that the rest is true of.
    pub ty: Type,
    /// The `ArgDef` without its name.
    pub fields: Fields,
    /// If `arg_attr` had an entry for it, even an empty one, the unknown fields there.
    pub attr_entry: Option<Fields>,
    pub unique_id: Option<u64>,
    /// The argument's element of the function's [`INPUT_SHAPES`].
    pub input_shape: Option<Shape>,
}

/// A function's attribute that lists a shape for each parameter.
pub const INPUT_SHAPES: &str = "_input_shapes";

impl StoredArg {
    /// Whether a signature would state `ty` as it stated the original.
    pub fn describes(&self, ty: &Type) -> bool {
        (self.ty.dtype, self.ty.is_ref, self.ty.subtypes()) == (ty.dtype, ty.is_ref, ty.subtypes())
    }
}

/// `None` for a function that was not read from a `FunctionDef`.
pub type StoredFunction = Option<Arc<FunctionExtras>>;

#[derive(Clone, Debug, Default)]
pub struct FunctionExtras {
    pub name: Name,
    pub param_count: usize,
    pub is_stateful: bool,
    /// The [`stateful_parts`] that `is_stateful` was true of.
    pub stateful_parts: usize,
    /// The signature's other fields: before `is_stateful`, before `control_output`, and after.
    pub signature: [Fields; 3],
    /// The name of each control output, and of its node.
    pub control_outputs: Vec<(Name, Name)>,
    pub ret_order: Vec<Name>,
    pub control_ret_order: Vec<Name>,
    pub arg_attr_order: Vec<u64>,
    pub unique_id_order: Vec<u64>,
    pub unknown: Fields,
}

/// How many of a function's parameters and nodes have, or may have, to do with state.
pub fn stateful_parts(module: &Module, func: &Function) -> usize {
    let refers =
        |node| func.results(node).iter().any(|&v| func.ty(v).is_ref || func.ty(v).is_handle());
    let may_act = |node| {
        func.op(node) == op::CALL || module.op_def(func.op(node)).is_none_or(|def| def.is_stateful)
    };
    func.params().iter().filter(|&&param| refers(param)).count()
        + func.nodes().filter(|&node| refers(node) || may_act(node)).count()
}

pub fn result_dtypes(func: &Function, node: NodeId) -> impl Iterator<Item = Option<DType>> {
    let numbered = func.results(node).iter().filter(|&&value| func.port_index(value).is_some());
    numbered.map(|&value| func.ty(value).dtype)
}

#[derive(Clone, Debug, Default)]
pub struct StoredGraph {
    /// Whether there was a library with no function in it.
    pub has_bare_library: bool,
    pub gradients: Vec<Gradient>,
    /// The key and the owner of the first attribute that held a ref type, which import replaced.
    pub ref_typed_attr: Option<(Name, Name)>,
    pub library_unknown: Fields,
    pub obsolete_version: Fields,
    /// The `VersionDef`, which may hold more than [`Module::versions`].
    pub versions: Vec<u8>,
    pub debug_info: Option<DebugInfo>,
    pub unknown: Fields,
}

/// A `GradientDef` or a `RegisteredGradient`.
#[derive(Clone, Debug)]
pub struct Gradient {
    pub field: Fields,
    /// The functions of the library that it names, the gradient last.
    pub functions: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct DebugInfo {
    /// A `GraphDebugInfo`.
    pub encoded: Arc<[u8]>,
    /// The [`node_count`] of the module that it describes.
    pub node_count: usize,
}

pub fn node_count(module: &Module) -> usize {
    module.functions().map(|(_, func)| func.nodes().count()).sum()
}
