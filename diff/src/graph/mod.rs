//! A model as one labelled graph, in which all that is compared is a vertex, an edge or a weight.
//!
//! A function is a vertex whose operands are its results, and a reference to it is an edge. So is
//! the use of a name that several nodes share, such as a variable's. Inner names thus carry no
//! meaning, and two models are the same when their graphs are isomorphic.

mod build;
mod label;
mod tables;
mod value;

use graphfrost_base::{Error, HashMap, HashSet};
use graphfrost_ir::{FuncId, Name, Node, NodeId, Tensor, Type, variable};

use crate::origin::Origin;
use crate::{NamedTensor, Values};

pub use build::build;
pub use label::Label;
pub use value::LabelValue;

pub type VertexId = u32;

/// The vertex that stands for the module, and is the scope of its top graph.
pub const ROOT: VertexId = 0;

/// Freezing and inlining leave a few reads of a weight in a row. A bound keeps the cost linear.
const MOST_READS: usize = 4;

#[derive(Default)]
pub struct Graph<'m> {
    pub vertices: Vec<Vertex<'m>>,
    pub labels: Vec<Label>,
    /// Sorted by target, then by slot.
    edges: Vec<Edge>,
    /// A copy of `edges`, sorted by source.
    reversed: Vec<Edge>,
    /// Where each vertex's edges start in those two lists.
    starts: Vec<(u32, u32)>,
    pub endpoints: Vec<NamedVertex>,
    pub weights: HashMap<VertexId, Vec<VertexWeight>>,
    /// The vertices whose saved values could not be read.
    pub unread: HashSet<VertexId>,
    /// Where in the module each node's vertex comes from.
    places: Vec<(VertexId, FuncId, NodeId)>,
}

pub struct Vertex<'m> {
    pub role: VertexRole,
    pub name: Name,
    pub label: u32,
    /// The function or region that it is in.
    pub scope: VertexId,
    pub node: Option<&'m Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VertexRole {
    Node,
    Function,
    /// A name that ties several nodes together.
    Shared,
    /// An input or output of a signature that is not a node of its own.
    Endpoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub to: VertexId,
    pub slot: Slot,
    pub from: VertexId,
    pub port: u32,
}

/// What an edge is to its target. Only the numbered kinds have an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    Operand(u32),
    /// A function, region, global or asset that the target refers to.
    Symbol(u32),
    Param(u32),
    Shared,
    Control,
    /// Ties an unused node to its function. It guides the matching and is not compared.
    Member,
}

/// A vertex that callers know by name.
pub struct NamedVertex {
    pub vertex: VertexId,
    pub kind: EndpointKind,
    /// The position of its signature; 0 if there are none.
    pub signature: usize,
    pub key: Name,
    /// What the signature claims, if there is one.
    pub ty: Option<Type>,
}

impl NamedVertex {
    /// What pairs it with the other side's.
    pub fn identity(&self) -> (usize, EndpointKind, &str) {
        (self.signature, self.kind, &self.key)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EndpointKind {
    Input,
    Output,
    Function,
}

#[derive(Clone)]
pub struct VertexWeight {
    pub tensor: Tensor,
    /// The attribute that holds it, or else what it is to its node.
    pub key: Name,
    /// What the checkpoint calls it; `None` if it is in the graph.
    pub saved_as: Option<Name>,
}

impl<'m> Graph<'m> {
    pub fn ids(&self) -> std::ops::Range<VertexId> {
        0..self.vertices.len() as VertexId
    }

    pub fn size(&self) -> usize {
        self.vertices.len() + self.edges.len()
    }

    #[inline]
    pub fn vertex(&self, id: VertexId) -> &Vertex<'m> {
        &self.vertices[id as usize]
    }

    #[inline]
    pub fn label(&self, id: VertexId) -> &Label {
        &self.labels[self.vertex(id).label as usize]
    }

    #[inline]
    pub fn inputs(&self, id: VertexId) -> &[Edge] {
        &self.edges[self.starts[id as usize].0 as usize..self.starts[id as usize + 1].0 as usize]
    }

    #[inline]
    pub fn outputs(&self, id: VertexId) -> &[Edge] {
        &self.reversed[self.starts[id as usize].1 as usize..self.starts[id as usize + 1].1 as usize]
    }

    pub fn neighbours(&self, id: VertexId) -> impl Iterator<Item = VertexId> {
        let sources = self.inputs(id).iter().map(|edge| edge.from);
        sources.chain(self.outputs(id).iter().map(|edge| edge.to))
    }

    pub fn operand_count(&self, id: VertexId) -> usize {
        self.inputs(id).partition_point(|edge| matches!(edge.slot, Slot::Operand(_)))
    }

    pub fn weights(&self, id: VertexId) -> &[VertexWeight] {
        self.weights.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Gives each node the tensors that lie beside the graph. Returns why some could not be read.
    pub fn attach(&mut self, values: &dyn Values) -> Vec<Error> {
        let weight = |NamedTensor { key, label, tensor }| VertexWeight {
            tensor,
            key: key.into(),
            saved_as: Some(label.into()),
        };
        let mut errors = Vec::new();
        for &(vertex, func, node) in &self.places {
            match values.of(func, node) {
                Ok(found) if found.is_empty() => {}
                Ok(found) => {
                    self.weights.entry(vertex).or_default().extend(found.into_iter().map(weight))
                }
                Err(error) => {
                    self.unread.insert(vertex);
                    errors.push(error);
                }
            }
        }
        errors
    }

    /// The constant or variable that a vertex is, or only passes on.
    pub fn parameter(&self, mut id: VertexId) -> Option<VertexId> {
        for _ in 0..MOST_READS {
            match (self.label(id).op.as_str(), self.inputs(id)) {
                ("Identity" | "ReadVariableOp", [source, ..]) => id = source.from,
                (op, _) if op == "Const" || variable::is_variable_op(op) => return Some(id),
                _ => break,
            }
        }
        None
    }

    pub fn is_parameter(&self, id: VertexId) -> bool {
        self.parameter(id).is_some()
    }

    /// For each vertex, the position of the first signature that reaches it; 0 if none does.
    pub fn owners(&self) -> Vec<usize> {
        let mut owners = vec![None; self.vertices.len()];
        for end in &self.endpoints {
            let mut pending = vec![end.vertex];
            while let Some(id) = pending.pop() {
                if owners[id as usize].is_none() {
                    owners[id as usize] = Some(end.signature);
                    pending.extend(self.inputs(id).iter().map(|edge| edge.from));
                }
            }
        }
        owners.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// Where a vertex comes in a report: a parameter goes with its first user, wherever the file has it.
    pub fn position(&self, mut id: VertexId) -> VertexId {
        for _ in 0..MOST_READS {
            match self.outputs(id) {
                [first, ..] if self.is_parameter(id) => id = first.to,
                _ => break,
            }
        }
        id
    }

    pub fn origin(&self, id: VertexId) -> Origin {
        let vertex = self.vertex(id);
        let unmarked = || Origin { node: vertex.name.clone(), function: 0 };
        vertex.node.and_then(Origin::of).unwrap_or_else(unmarked)
    }

    /// The name of the function that a vertex is in, unless that is the top graph.
    pub fn function_of(&self, id: VertexId) -> Option<&Name> {
        let scope = self.vertex(id).scope;
        (scope != ROOT).then(|| &self.vertex(scope).name)
    }

    /// Sorts the edges, drops repeated ones and indexes the rest.
    fn index_edges(&mut self) {
        self.edges.sort();
        self.edges.dedup();
        self.starts = vec![(0, 0); self.vertices.len() + 1];
        for edge in &self.edges {
            self.starts[edge.to as usize + 1].0 += 1;
            self.starts[edge.from as usize + 1].1 += 1;
        }
        for id in 1..self.starts.len() {
            self.starts[id].0 += self.starts[id - 1].0;
            self.starts[id].1 += self.starts[id - 1].1;
        }
        let mut next: Vec<_> = self.starts.iter().map(|start| start.1 as usize).collect();
        self.reversed = self.edges.clone();
        for &edge in &self.edges {
            self.reversed[next[edge.from as usize]] = edge;
            next[edge.from as usize] += 1;
        }
    }
}
