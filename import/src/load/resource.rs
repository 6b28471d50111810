//! What makes two nodes open the same table, or other resource that is not a variable.

use graphfrost_base::HashMap;
use graphfrost_ir::variable::VariableId;
use graphfrost_ir::{Name, Node, key};

/// An identity that survives inlining, as far as the resource has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ResourceId {
    /// A resource known by its container and `shared_name`.
    Shared(VariableId),
    /// A resource known by the name of the graph's one node that opens it.
    Private(Name),
    /// One without a name that a node of this op makes inside a function. It cannot be told from
    /// any other such once the function is inlined.
    Unnamed(Name),
}

impl ResourceId {
    pub fn opened_by(node: &Node, is_in_graph: bool) -> Self {
        let text = |key| node.attrs.str(key).unwrap_or_default();
        let name = match text("shared_name") {
            _ if node.attrs.contains(key::TABLE_NAME) => text(key::TABLE_NAME),
            "" if is_in_graph && node.attrs.flag("use_node_name_sharing") => &node.name,
            name => name,
        };
        let shared = VariableId::new(text("container"), name);
        if !name.is_empty() && !shared.is_anonymous() {
            Self::Shared(shared)
        } else if is_in_graph {
            Self::Private(node.name.clone())
        } else {
            Self::Unnamed(node.op.clone())
        }
    }

    /// Whether `node` may be one that made an [unnamed](Self::Unnamed) resource of `known`.
    pub fn may_be_unnamed<T>(known: &HashMap<Self, T>, node: &Node) -> bool {
        let id = Self::opened_by(node, false);
        matches!(id, Self::Unnamed(_)) && known.contains_key(&id)
    }
}
