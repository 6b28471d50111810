//! The passes that put a model's variables into a checkpoint, and take them out again.

pub mod insert_restore;
pub mod insert_save;
pub mod merge_save;

use graphfrost_base::{IndexMap, Result, err, quoted};
use graphfrost_ir::variable::{HANDLE_OP, VariableId};
use graphfrost_ir::{
    Attr, BodyKind, Builder, DType, FuncId, Function, Module, Name, Naming, NodeId, Shape, Tensor,
    Type, ValueId, key,
};
use graphfrost_ops::through_identities;

use crate::{Context, edit};

const SAVE_FUNCTION: &str = "tf_quant__save";
/// The node that saves when it is fetched. It is for a saver to run, and not for each call.
pub(crate) const SAVE_OP: &str = "tf_quant__save_op";
/// The signature key of the argument that says where the checkpoint is.
const FILE_PREFIX: &str = "__tf_file_prefix";

/// The variables that the `restore_op` initializer sets to constants.
struct Saved {
    initializer: FuncId,
    /// A `VarHandleOp` for each key in the checkpoint, in the order of the assignments.
    handles: IndexMap<Name, NodeId>,
}

impl Saved {
    /// `None` if there are none. Warns of the variables that are left out.
    fn find(module: &Module, context: &mut Context) -> Result<Option<Self>> {
        let restores =
            |&id: &FuncId| module[id].attrs.str(key::INITIALIZER_TYPE) == Some("restore_op");
        let mut initializers = module.initializers.iter().filter_map(|name| module.find(name));
        let Some(initializer) = initializers.find(restores) else { return Ok(None) };
        let func = &module[initializer];
        if func.kind == BodyKind::Graph {
            let name = quoted(func.name());
            context.warn(format!(
                "the initializer {name} is a graph, and is skipped: run sequence first"
            ));
            return Ok(None);
        }
        let (mut handles, mut left_out) = (IndexMap::default(), IndexMap::default());
        for write in func.nodes_where(|op| op == "AssignVariableOp") {
            let handle = through_identities(func, func.operand(write, 0));
            let handle = func.producer(handle);
            if func.op(handle) != HANDLE_OP {
                continue;
            }
            let variable = VariableId::opened_by(func, handle);
            if let Some(reason) = reason_to_leave_out(func, write, &variable) {
                left_out.entry(variable).or_insert((write, reason));
                continue;
            }
            let first = VariableId::opened_by(
                func,
                *handles.entry(variable.name.clone()).or_insert(handle),
            );
            if first != variable {
                let error = err!(
                    Refused,
                    "variables {first} and {variable} would have one key in the checkpoint"
                );
                return Err(func.blame(handle, error).help("give each its own shared_name"));
            }
        }
        for (variable, (write, reason)) in left_out {
            let listed = handles.get(&variable.name).map(|&it| VariableId::opened_by(func, it));
            if listed.as_ref() != Some(&variable) {
                let write = func.locate(write);
                context.warn(format!(
                    "variable {variable} is left out of the checkpoint: {write} {reason}"
                ));
            }
        }
        Ok(if handles.is_empty() { None } else { Some(Self { initializer, handles }) })
    }

    /// Adds the operands `tensor_names` and `shape_and_slices` of a `SaveV2` or `RestoreV2`.
    fn add_keys(&self, builder: &mut Builder) -> Result<[ValueId; 2]> {
        let dims = [self.handles.len() as i64];
        let keys = self.handles.keys().map(|key| key.as_bytes().to_vec()).collect();
        let tensors = [
            ("tensor_names", Tensor::from_strings(&dims, keys)?),
            ("shape_and_slices", Tensor::splat(DType::STRING, &dims, "")?),
        ];
        Ok(tensors.map(|(name, tensor)| {
            let value = builder.constant(tensor);
            let node = builder.func.producer(value);
            builder.func[node].name = name.into();
            value
        }))
    }
}

fn reason_to_leave_out(
    func: &Function,
    write: NodeId,
    variable: &VariableId,
) -> Option<&'static str> {
    let source = |index| func.op(func.producer(func.operand(write, index)));
    if variable.is_anonymous() || variable.name.is_empty() {
        Some("sets a variable that has no name for a key")
    } else if func.block_of(write) != func.body() {
        Some("is inside a region")
    } else if source(0) != HANDLE_OP {
        Some("does not take its handle directly")
    } else if source(1) != "Const" {
        Some("does not take a constant directly")
    } else {
        None
    }
}

fn prefix_type() -> Type {
    Type::new(DType::STRING, Shape::scalar())
}

/// The argument that is the checkpoint's prefix.
fn find_prefix(func: &Function) -> Option<NodeId> {
    let is_prefix = |path: &Attr| {
        path.as_strings().is_some_and(|path| path.first().is_some_and(|it| it == FILE_PREFIX))
    };
    func.params()
        .iter()
        .copied()
        .find(|&param| func[param].attrs.get(key::INDEX_PATH).is_some_and(is_prefix))
}

/// Adds an argument for the checkpoint's prefix, after the caller's and before the bound ones.
fn add_prefix(func: &mut Function, name: &str) -> NodeId {
    let bound = func.params().iter().position(|&it| func[it].attrs.contains(key::BOUND_INPUT));
    let position = bound.unwrap_or(func.params().len());
    let param = edit::insert_param(func, func.body(), position, prefix_type());
    (func[param].name, func[param].naming) = (name.into(), Naming::Interface);
    func[param].attrs.set(key::INDEX_PATH, Attr::strings([FILE_PREFIX]));
    edit::forget_input_shapes(func);
    param
}
