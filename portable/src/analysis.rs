//! Who uses a value, and what it goes on to.

use graphfrost_base::{HashMap, HashSet};

use crate::{Binary, Graph, Node, NodeId, Op, Region, Size, Unary, Value};

/// Which values have just one use, so that a writer may fuse their user into their producer.
pub struct Uses<'g> {
    graph: &'g Graph,
    /// `None` for a value with several uses, or with one that is no node of its own region.
    users: HashMap<Value, Option<NodeId>>,
}

/// An activation that runtimes can apply within another op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Relu,
    Relu6,
}

impl<'g> Uses<'g> {
    pub fn of(graph: &'g Graph) -> Self {
        let mut uses = Self { graph, users: HashMap::default() };
        uses.visit(&graph.body);
        uses
    }

    fn visit(&mut self, region: &Region) {
        let mut own = HashSet::<Value>::from_iter(region.params.iter().copied());
        for &id in &region.nodes {
            let node = &self.graph[id];
            for operand in &node.operands {
                let is_only = own.contains(operand) && !self.users.contains_key(operand);
                self.users.insert(*operand, if is_only { Some(id) } else { None });
            }
            for inner in &node.regions {
                self.visit(inner);
            }
            own.extend(&node.results);
        }
        self.users.extend(region.results.iter().map(|&result| (result, None)));
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.users.contains_key(&value)
    }

    pub fn only_user(&self, value: Value) -> Option<&'g Node> {
        Some(&self.graph[(*self.users.get(&value)?)?])
    }

    /// If `value` only goes into `op`, with a constant for each place along `axis`: that constant,
    /// and the result.
    pub fn by_channel(&self, value: Value, op: Binary, axis: usize) -> Option<(Value, Value)> {
        let user = self.only_user(value).filter(|user| user.op == Op::Binary(op))?;
        let &other = user.operands.iter().find(|&&operand| operand != value)?;
        if self.graph.is_by_channel(other, value, axis) {
            Some((other, user.results[0]))
        } else {
            None
        }
    }

    /// The activation that is the only user of `value`, and its result.
    pub fn activation(&self, value: Value) -> Option<(Activation, Value)> {
        let user = self.only_user(value)?;
        Some((self.graph.activation(user)?, user.results[0]))
    }
}

impl Graph {
    /// Whether `constant` has an element for each place along an axis of `x`, and broadcasts so.
    pub(crate) fn is_by_channel(&self, constant: Value, x: Value, axis: usize) -> bool {
        let (Some(tensor), sizes) = (self.tensor(constant), &self.ty(x).sizes) else {
            return false;
        };
        let mut dims = tensor.dims().iter().rev();
        tensor.dims().len() <= sizes.len()
            && sizes[axis] == Size::Known(tensor.len() as i64)
            && *dims.nth(sizes.len() - 1 - axis).unwrap_or(&1) == tensor.len() as i64
    }

    pub fn activation(&self, node: &Node) -> Option<Activation> {
        let bound = |index: usize| self.number_in(node.operands[index]);
        match node.op {
            Op::Unary(Unary::Relu) => Some(Activation::Relu),
            Op::Clamp if (bound(1), bound(2)) == (Some(0.0), Some(6.0)) => Some(Activation::Relu6),
            _ => None,
        }
    }

    /// The number that every element of `value` is, if it is a small constant or a broadcast of one.
    pub fn number_in(&self, value: Value) -> Option<f64> {
        const MOST_READ: u64 = 16;
        let node = self.producer(value);
        if node.op == Op::Broadcast {
            return self.number_in(node.operands[0]);
        }
        // A constant that cannot be read is no number here, and fails when it is written.
        let tensor = self.tensor(value).filter(|it| it.stored_len() <= MOST_READ)?.leading();
        let (dtype, bytes) = (tensor.dtype(), tensor.bytes().ok()?);
        let mut elements = bytes.chunks(dtype.width()?);
        let first = elements.next()?;
        if elements.all(|other| other == first) { Some(dtype.widen(first)) } else { None }
    }

    /// Whether a convolution or a product of matrices lies shortly before `value`.
    pub fn follows_product(&self, value: Value) -> bool {
        const MOST_VISITS: usize = 64;
        let mut pending = vec![value];
        for _ in 0..MOST_VISITS {
            let Some(node) = pending.pop().map(|value| self.producer(value)) else { break };
            if matches!(node.op, Op::Conv { .. } | Op::ConvTranspose { .. } | Op::MatMul) {
                return true;
            }
            let data =
                node.operands.iter().enumerate().filter(|&(index, _)| node.op.takes_data_at(index));
            pending.extend(data.map(|(_, &operand)| operand));
        }
        false
    }

    /// The values in which an error that is tiny, but large beside the value, would show: what reaches
    /// a logarithm, a root or a divisor other than through a product of tensors.
    pub(crate) fn magnified_values(&self) -> HashSet<Value> {
        let mut found = HashSet::default();
        self.find_magnified(&self.body, &mut found);
        found
    }

    fn find_magnified(&self, region: &Region, found: &mut HashSet<Value>) {
        for node in region.nodes.iter().rev().map(|&node| &self[node]) {
            let is_magnified = node.results.iter().any(|result| found.contains(result));
            match node.op {
                Op::Unary(Unary::Log | Unary::Reciprocal | Unary::Rsqrt | Unary::Sqrt)
                | Op::Binary(Binary::Pow) => found.extend([node.operands[0]]),
                Op::Binary(Binary::Div) if !is_magnified => found.extend([node.operands[1]]),
                Op::Conv { .. } | Op::ConvTranspose { .. } | Op::MatMul | Op::Measure { .. } => {}
                _ if is_magnified => found.extend(&node.operands),
                _ => {}
            }
            for inner in &node.regions {
                if is_magnified {
                    found.extend(&inner.results);
                }
                self.find_magnified(inner, found);
            }
        }
    }

    /// The values that become a window's images by way of ops that keep their axes in place.
    pub(crate) fn values_before_windows(&self) -> HashSet<Value> {
        let mut found = HashSet::default();
        for node in self.all_nodes().into_iter().rev() {
            match node.op {
                Op::Conv { .. } | Op::ConvTranspose { .. } | Op::ResizeLinear(_) => {
                    found.insert(node.operands[0]);
                }
                Op::MaxPool { .. } | Op::AveragePool { .. } => found.extend(&node.operands),
                _ if !found.contains(&node.results[0]) => {}
                Op::Concat { .. } | Op::Pad | Op::Slice { .. } => found.extend(&node.operands),
                _ if node.op.is_elementwise() => found.extend(&node.operands),
                _ => {}
            }
        }
        found
    }
}
