//! What makes two variable nodes the same variable.

use std::fmt;
use std::sync::Arc;

use graphfrost_base::quoted;

use crate::{Attr, Attrs, Function, Id, Name, Node, NodeId, key};

pub const HANDLE_OP: &str = "VarHandleOp";

/// The `shared_name` that gives each handle a variable of its own.
pub const ANONYMOUS: &str = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

/// Whether the op is a variable of the older kind, whose result is a ref.
pub fn is_ref_op(op: &str) -> bool {
    matches!(op, "VariableV2" | "Variable")
}

pub fn is_variable_op(op: &str) -> bool {
    op == HANDLE_OP || is_ref_op(op)
}

/// Each node that opens a variable, with that variable.
pub fn opened_in(func: &Function) -> impl Iterator<Item = (NodeId, VariableId)> {
    let openers = func.nodes().filter(|&node| is_variable_op(func.op(node)));
    openers.map(|node| (node, VariableId::opened_by(func, node)))
}

/// A variable, as TensorFlow's resource manager knows it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId {
    /// Empty for the default container.
    pub container: Name,
    pub name: Name,
    /// For a variable that no other node can open: the function and number of the node that does.
    private_to: Option<Arc<(Name, usize)>>,
}

impl VariableId {
    pub fn new(container: &str, name: impl Into<Name>) -> Self {
        let container =
            if matches!(container, "" | "localhost") { Name::default() } else { container.into() };
        Self { container, name: name.into(), private_to: None }
    }

    /// The variable that a variable op opens. A ref variable without a `shared_name` goes by its node's
    /// name, whereas all handles without one share a variable.
    pub fn opened_by(func: &Function, id: NodeId) -> Self {
        let node = &func[id];
        let text = |key| String::from_utf8_lossy(node.attrs.bytes(key));
        let name = match &*text("shared_name") {
            "" if is_ref_op(&node.op) => node.name.clone(),
            shared if shared == node.name => node.name.clone(),
            shared => shared.into(),
        };
        let is_private = name == ANONYMOUS || name.is_empty() && is_ref_op(&node.op);
        Self {
            private_to: is_private.then(|| Arc::new((func.name().clone(), id.index()))),
            ..Self::new(&text("container"), name)
        }
    }

    /// The variable that a parameter or an output says it stands for.
    pub fn recorded_in(attrs: &Attrs) -> Option<Self> {
        Some(Self::new(
            attrs.str(key::CONTAINER).unwrap_or_default(),
            attrs.str(key::RESOURCE_NAME)?,
        ))
    }

    /// Says, on a parameter or an output, that it stands for this variable.
    pub fn record_in(&self, attrs: &mut Attrs) {
        attrs.set(key::RESOURCE_NAME, Attr::string(&self.name));
        if !self.container.is_empty() {
            attrs.set(key::CONTAINER, Attr::string(&self.container));
        }
    }

    pub fn is_anonymous(&self) -> bool {
        self.private_to.is_some() || self.name == ANONYMOUS
    }

    /// `node`, a variable op, made to open this variable.
    #[must_use]
    pub fn opener(&self, node: Node) -> Node {
        node.with_attr("container", Attr::string(&self.container))
            .with_attr("shared_name", Attr::string(&self.name))
    }
}

impl fmt::Display for VariableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_anonymous() {
            return f.write_str("(anonymous)");
        }
        write!(f, "{}", quoted(&self.name))?;
        if self.container.is_empty() {
            Ok(())
        } else {
            write!(f, " in container {}", quoted(&self.container))
        }
    }
}
