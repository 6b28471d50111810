//! What makes nodes of different graphs open the same variable, table or the like.

use graphfrost_ir::variable::{self, VariableId};
use graphfrost_ir::{Function, Name, NodeId, calls};

use crate::analysis::effects;

/// A resource by the name that TensorFlow's resource manager has for it, which, unlike a
/// [`super::Resource`], means the same in every copy of a graph.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Opened {
    pub op: Name,
    pub id: VariableId,
}

impl Opened {
    /// What a node opens, if it is a variable, a table or the like. Without a `shared_name`, a
    /// table belongs to its node.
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
        is_opener.then(|| {
            let name =
                node.attrs.str("shared_name").filter(|name| !name.is_empty()).unwrap_or(&node.name);
            Self {
                op: node.op.clone(),
                id: VariableId::new(node.attrs.str("container").unwrap_or_default(), name),
            }
        })
    }
}
