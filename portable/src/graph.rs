//! Nodes, values and their types.

use std::ops::Index;
use std::sync::Arc;

use graphfrost_base::Result;
use graphfrost_ir::{DType, Location, Name, Tensor};

use crate::{Layout, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(crate) u32);

/// The length of an axis, or another integer that a shape is computed from.
///
/// An unknown size is a value of the graph, so a back end computes it as it does any other. The
/// builder reuses equal nodes, and so two sizes that are computed alike compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    Known(i64),
    /// An `int64` scalar.
    Dynamic(Value),
}

impl Size {
    pub fn known(self) -> Option<i64> {
        match self {
            Self::Known(size) => Some(size),
            Self::Dynamic(_) => None,
        }
    }

    /// The sizes as numbers, if every one is known.
    pub fn all_known(sizes: &[Self]) -> Option<Vec<i64>> {
        sizes.iter().map(|size| size.known()).collect()
    }
}

impl From<i64> for Size {
    fn from(size: i64) -> Self {
        Self::Known(size)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    pub dtype: DType,
    pub sizes: Vec<Size>,
}

impl Type {
    /// Whether it is an `int64` scalar, as an unknown size is.
    pub fn is_size(&self) -> bool {
        self.dtype == DType::INT64 && self.sizes.is_empty()
    }

    /// The sizes, if all are known.
    pub fn dims(&self) -> Option<Vec<i64>> {
        Size::all_known(&self.sizes)
    }

    /// The sizes, with -1 for each that is not known.
    pub fn partial_dims(&self) -> Vec<i64> {
        self.sizes.iter().map(|size| size.known().unwrap_or(-1)).collect()
    }
}

#[derive(Debug)]
pub struct Node {
    pub op: Op,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub regions: Vec<Region>,
    pub origin: Origin,
}

/// The TensorFlow node that a node is a part of. It is for names and messages alone.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub name: Name,
    pub op: Name,
    pub location: Option<Arc<Location>>,
}

/// Nodes in running order, which is that of their ids. They may use the values of the regions
/// around them, and any constant.
#[derive(Debug, Default)]
pub struct Region {
    pub params: Vec<Value>,
    pub nodes: Vec<NodeId>,
    pub results: Vec<Value>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub state: Option<State>,
}

/// What makes an input a variable.
#[derive(Clone, Debug)]
pub struct State {
    /// Its name, which other graphs of the model share.
    pub variable: String,
    /// Its value before the first call.
    pub first: Tensor,
    /// The index of the output that is its value after a call.
    pub next: usize,
}

/// A pure function of tensors. A [`Builder`](crate::Builder) makes it, and nothing edits it.
#[derive(Debug, Default)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) values: Vec<(NodeId, Type)>,
    pub(crate) constants: Vec<Tensor>,
    pub layout: Layout,
    pub body: Region,
    /// One for each parameter of the body.
    pub inputs: Vec<Input>,
    /// The name of each result of the body.
    pub outputs: Vec<String>,
}

impl Graph {
    pub fn ty(&self, value: Value) -> &Type {
        &self.values[value.index()].1
    }

    pub fn dtype(&self, value: Value) -> DType {
        self.ty(value).dtype
    }

    pub fn rank(&self, value: Value) -> usize {
        self.ty(value).sizes.len()
    }

    pub fn producer(&self, value: Value) -> &Node {
        &self[self.values[value.index()].0]
    }

    /// An `int64` scalar as a size.
    pub fn as_size(&self, scalar: Value) -> Size {
        // A scalar constant is in memory, since the builder tells those apart by their elements.
        let known = self.tensor(scalar).and_then(|tensor| tensor.integers().ok());
        known.map_or(Size::Dynamic(scalar), |known| Size::Known(known[0]))
    }

    /// The elements of an operand that lists sizes, starts or margins.
    pub fn listed(&self, value: Value) -> Result<Vec<Size>> {
        if let Some(tensor) = self.tensor(value) {
            return Ok(tensor.integers()?.into_iter().map(Size::Known).collect());
        }
        Ok(self.producer(value).operands.iter().map(|&size| self.as_size(size)).collect())
    }

    /// The dtype of the operands that [hold data](Op::takes_data_at).
    pub fn data_dtype(&self, node: &Node) -> DType {
        match node.op {
            Op::Select | Op::Draw { .. } => self.dtype(node.results[0]),
            _ => self.dtype(node.operands[0]),
        }
    }

    /// Every node, those in regions included, each before the nodes of its regions.
    pub fn all_nodes(&self) -> Vec<&Node> {
        let (mut nodes, mut pending) = (Vec::new(), Vec::from_iter(self.body.nodes.iter().rev()));
        while let Some(&node) = pending.pop() {
            nodes.push(&self[node]);
            pending.extend(self[node].regions.iter().flat_map(|region| &region.nodes).rev());
        }
        nodes
    }

    pub fn tensor(&self, value: Value) -> Option<&Tensor> {
        match self.producer(value).op {
            Op::Constant(index) => Some(&self.constants[index]),
            _ => None,
        }
    }
}

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.0 as usize]
    }
}
