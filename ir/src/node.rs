//! What a node is. Where it stands and what it is wired to belong to its function.

use std::sync::Arc;

use crate::stored::StoredNode;
use crate::{Attr, Attrs, Location, Name};

#[derive(Clone, Debug, Default)]
pub struct Node {
    /// May be empty or shared with another node until [`crate::names::assign`] has run.
    pub name: Name,
    pub naming: Naming,
    pub op: Name,
    pub device: Name,
    pub attrs: Attrs,
    pub location: Option<Arc<Location>>,
    pub stored: StoredNode,
}

/// How strong a node's claim to its name is. Earlier variants win a clash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// An input or output, which callers feed or fetch by this name.
    Interface,
    /// The name came with the model.
    #[default]
    Original,
    /// A pass chose the name.
    Suggested,
    /// A pass added the node only to hold an order or to read a variable; it goes when it can.
    Scaffold,
}

impl Node {
    pub fn new(op: impl Into<Name>) -> Self {
        Self { op: op.into(), naming: Naming::Suggested, ..Self::default() }
    }

    #[must_use]
    pub fn named(self, name: impl Into<Name>, naming: Naming) -> Self {
        Self { name: name.into(), naming, ..self }
    }

    #[must_use]
    pub fn with_attr(mut self, key: &str, value: Attr) -> Self {
        self.attrs.set(key, value);
        self
    }

    /// Whether some attribute is left to a function's caller, and so is not at its default.
    pub fn is_generic(&self) -> bool {
        self.attrs.iter().any(|(_, value)| value.as_placeholder().is_some())
    }

    /// A node of another op with this one's name, device and location, to take its place.
    #[must_use]
    pub fn recast(&self, op: impl Into<Name>) -> Self {
        Self {
            op: op.into(),
            attrs: Attrs::default(),
            stored: StoredNode::default(),
            name: self.name.clone(),
            naming: self.naming,
            device: self.device.clone(),
            location: self.location.clone(),
        }
    }

    /// A node that does a part of this one's work, named within its scope.
    #[must_use]
    pub fn part(&self, op: &str) -> Self {
        let name = if self.name.is_empty() {
            Name::default()
        } else {
            format!("{}/{op}", self.name).into()
        };
        self.recast(op).named(name, Naming::Suggested)
    }
}
