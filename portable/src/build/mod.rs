//! The builder. Each method infers its result's type, refuses operands that cannot fit, and may give
//! a simpler value than it was asked for. Equal nodes are made once.

mod arithmetic;
mod broadcasting;
mod control;
mod einsum;
mod indexing;
mod layout;
mod movement;
mod products;
mod reductions;
mod signals;
mod sizes;
mod windows;

use std::ops::Deref;

use graphfrost_base::{HashMap, HashSet, Result, err};
use graphfrost_ir::{DType, Tensor};

use crate::prune::UnusedSizes;
use crate::{Graph, Input, Layout, Node, NodeId, Op, Origin, Region, Size, State, Type, Value};

pub use arithmetic::Operand;
pub use layout::{channels_first, channels_last};
pub use movement::Span;

/// Constants up to this size are told apart by their elements, and larger ones by identity.
const SMALL_BYTES: u64 = 128;

#[derive(PartialEq, Eq, Hash)]
enum ConstantKey {
    Small(DType, Vec<i64>, Vec<u8>),
    Large(usize),
    /// A large constant under other sizes.
    Reshaped(Value, Vec<i64>),
    Transposed(Value, Vec<usize>),
}

#[derive(Default)]
struct OpenRegion {
    region: Region,
    made: HashMap<(Op, Vec<Value>), NodeId>,
}

pub struct Builder {
    graph: Graph,
    /// The body, and each region within it that is being built.
    open: Vec<OpenRegion>,
    constants: HashMap<ConstantKey, Value>,
    /// If transposes are being moved: the values that have the order of axes that windows take.
    images: Option<HashSet<Value>>,
    /// For a size that several unknown sizes broadcast to, the list of them.
    stretched_from: HashMap<Size, Vec<Size>>,
    draws: usize,
    /// What the nodes that are added now are a part of.
    pub origin: Origin,
}

impl Deref for Builder {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            graph: Graph::default(),
            open: vec![OpenRegion::default()],
            constants: HashMap::default(),
            images: None,
            stretched_from: HashMap::default(),
            draws: 0,
            origin: Origin::default(),
        }
    }
}

fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(err!(Invalid, "{otherwise}")) }
}

impl Builder {
    /// A builder whose windows take `layout`, and that moves the transposes around them.
    pub(crate) fn laying_out(layout: Layout) -> Self {
        let graph = Graph { layout, ..Graph::default() };
        Self { graph, images: Some(HashSet::default()), ..Self::default() }
    }

    /// A negative one of `dims` is unknown.
    pub fn input(&mut self, input: Input, dtype: DType, dims: &[i64]) -> Value {
        self.graph.inputs.push(input);
        self.param(dtype, dims.iter().map(|&size| (size >= 0).then_some(size.into())).collect())
    }

    pub fn set_state(&mut self, input: usize, state: State) {
        self.graph.inputs[input].state = Some(state);
    }

    /// Leaves out the nodes that no output needs.
    pub fn finish(mut self, outputs: Vec<(String, Value)>) -> Graph {
        let mut body = self.open.swap_remove(0).region;
        (self.graph.outputs, body.results) = outputs.into_iter().unzip();
        Graph { body, ..self.graph }.pruned(UnusedSizes::Keep)
    }

    pub fn sizes(&self, value: Value) -> Vec<Size> {
        self.ty(value).sizes.clone()
    }

    pub fn constant(&mut self, tensor: Tensor) -> Result<Value> {
        if tensor.byte_len() > SMALL_BYTES || tensor.dtype().width().is_none() {
            return Ok(self.keyed_constant(ConstantKey::Large(tensor.address()), tensor));
        }
        let (dtype, dims, bytes) = (tensor.dtype(), tensor.dims(), tensor.bytes()?.into_owned());
        let in_memory = Tensor::from_bytes(dtype, dims, bytes.clone())?;
        Ok(self.keyed_constant(ConstantKey::Small(dtype, dims.to_vec(), bytes), in_memory))
    }

    /// A view of a constant. Two that are made alike are one value, so a weight is written once.
    fn view(&mut self, key: ConstantKey, tensor: Tensor) -> Result<Value> {
        if let Some(&value) = self.constants.get(&key) {
            return Ok(value);
        }
        let value = self.constant(tensor)?;
        self.constants.insert(key, value);
        Ok(value)
    }

    fn keyed_constant(&mut self, key: ConstantKey, tensor: Tensor) -> Value {
        if let Some(&value) = self.constants.get(&key) {
            return value;
        }
        let sizes = tensor.dims().iter().map(|&size| size.into()).collect();
        let types = vec![Type { dtype: tensor.dtype(), sizes }];
        let node = self.new_node(Op::Constant(self.graph.constants.len()), &[], types);
        self.graph.constants.push(tensor);
        self.constants.insert(key, self.graph[node].results[0]);
        self.graph[node].results[0]
    }

    fn innermost(&mut self) -> &mut OpenRegion {
        self.open.last_mut().expect("the body stays open")
    }

    /// A size that is `None` is measured.
    fn param(&mut self, dtype: DType, sizes: Vec<Option<Size>>) -> Value {
        let node = self.new_node(Op::Param, &[], vec![Type { dtype, sizes: Vec::new() }]);
        let value = self.graph[node].results[0];
        self.innermost().region.params.push(value);
        self.set_sizes(value, sizes);
        value
    }

    /// Adds a node with one result. A size that is `None` is measured on that result.
    pub(crate) fn add_node<S: Into<Option<Size>>>(
        &mut self,
        op: Op,
        operands: &[Value],
        dtype: DType,
        sizes: impl IntoIterator<Item = S>,
    ) -> Value {
        self.add_with_results(op, operands, vec![(dtype, sizes.into_iter().map(S::into).collect())])
            [0]
    }

    pub(crate) fn add_with_results(
        &mut self,
        op: Op,
        operands: &[Value],
        results: Vec<(DType, Vec<Option<Size>>)>,
    ) -> Vec<Value> {
        let key = (op.clone(), operands.to_vec());
        if let Some(&node) = self.open.iter().find_map(|open| open.made.get(&key)) {
            return self.graph[node].results.clone();
        }
        let node = self.append(op, operands, results);
        self.innermost().made.insert(key, node);
        self.graph[node].results.clone()
    }

    fn append(
        &mut self,
        op: Op,
        operands: &[Value],
        results: Vec<(DType, Vec<Option<Size>>)>,
    ) -> NodeId {
        let types = results.iter().map(|&(dtype, _)| Type { dtype, sizes: Vec::new() });
        let node = self.new_node(op, operands, types.collect());
        self.innermost().region.nodes.push(node);
        for (index, (_, sizes)) in results.into_iter().enumerate() {
            self.set_sizes(self.graph[node].results[index], sizes);
        }
        node
    }

    fn set_sizes(&mut self, value: Value, sizes: Vec<Option<Size>>) {
        for (axis, size) in sizes.into_iter().enumerate() {
            let measure = Op::Measure { axis };
            let size = size.unwrap_or_else(|| Size::Dynamic(self.add_size(measure, &[value])));
            self.graph.values[value.index()].1.sizes.push(size);
        }
    }

    fn add_size(&mut self, op: Op, operands: &[Value]) -> Value {
        self.add_node::<Size>(op, operands, DType::INT64, [])
    }

    fn new_node(&mut self, op: Op, operands: &[Value], types: Vec<Type>) -> NodeId {
        let (id, first) = (NodeId(self.graph.nodes.len() as u32), self.graph.values.len());
        self.graph.values.extend(types.into_iter().map(|ty| (id, ty)));
        self.graph.nodes.push(Node {
            op,
            operands: operands.to_vec(),
            results: (first..self.graph.values.len()).map(|index| Value(index as u32)).collect(),
            regions: Vec::new(),
            origin: self.origin.clone(),
        });
        id
    }
}
