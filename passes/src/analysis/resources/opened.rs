//! What makes nodes of different graphs open the same variable, table or the like.

use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Function, Name, Naming, Node, NodeId, calls};

use crate::analysis::effects;

/// A resource by the name that TensorFlow's resource manager has for it, which, unlike a
/// [`super::Resource`], means the same in every copy of a graph.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Opened {
    pub op: Name,
    pub id: VariableId,
}

impl Opened {
    /// What a node opens, if it is a variable, a table or the like.
    pub fn by(func: &Function, id: NodeId) -> Option<Self> {
        let node = &func[id];
        if variable::is_variable_op(&node.op) {
            return Some(Self { op: node.op.clone(), id: VariableId::opened_by(func, id) });
        }
        let &[result] = func.results(id) else { return None };
        let takes_resource =
            || func.operands(id).iter().any(|&operand| effects::is_resource(func, operand));
        let is_opener = effects::is_resource(func, result)
            && !takes_resource()
            && calls::structure(&node.op).is_none();
        is_opener.then(|| Self { op: node.op.clone(), id: identity(func, node) })
    }
}

/// Without a `shared_name`, a resource belongs to its node, and no name that another node gives
/// opens it. Only a node of the model's own graph is the same node in each copy of that graph.
fn identity(func: &Function, node: &Node) -> VariableId {
    let container = node.attrs.str("container").unwrap_or_default();
    match node.attrs.bytes("shared_name") {
        [] if node.attrs.flag("use_node_name_sharing") => {
            VariableId::new(container, node.name.clone())
        }
        [] if func.public && node.naming < Naming::Suggested => {
            VariableId::new("<graph>", node.name.clone())
        }
        [] => VariableId::new(&format!("<function {}>", func.name()), node.name.clone()),
        name => VariableId::new(container, &*String::from_utf8_lossy(name)),
    }
}
